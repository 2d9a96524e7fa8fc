// The profile, as payload.cpp writes it: a line of JSON, and then columns of numbers.
//
//   function  A row of `pmukit report`, or the name of a thread.
//   frame     A function, with its kind and one line of its source.
//   node      A frame under its callers. Nodes are in preorder, so node n's descendants are n + 1 up to end[n].
//             Node 0 is the root.
//   side      The profile, and then any baseline. Both have their stacks among the same nodes.
//   track     The samples of one event in one thread, in order of time.
//
// Times are nanoseconds from the recording's first sample, or from the start of the time that it stands for.

const KINDS = ["user", "inlined", "kernel", "jit", "runnable", "waiting", "other"]; // As FrameKind.
const INLINED = KINDS.indexOf("inlined");
const USER = KINDS.indexOf("user");

async function inflate(base64) {
  const text = atob(base64);
  const packed = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
  const stream = new Response(packed).body.pipeThrough(new DecompressionStream("gzip"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

/** A column has all its numbers' lowest bytes, then all their second bytes, and so on. */
function readColumn(bytes, start, count, planes) {
  const numbers = new (planes > 3 ? Float64Array : Int32Array)(count);
  for (let plane = 0; plane < planes; plane++) {
    const scale = 256 ** plane;
    const first = start + plane * count;
    for (let i = 0; i < count; i++) numbers[i] += bytes[first + i] * scale;
  }
  return numbers;
}

/** Differences have their sign in the lowest bit. */
const signed = number => (number & 1 ? -(number + 1) / 2 : number / 2);

/** Lists, end to end: list i is items[starts[i]] up to items[starts[i + 1]]. */
function readLists(counts, steps) {
  const starts = new Int32Array(counts.length + 1);
  const items = new Int32Array(steps.length);
  for (let list = 0, at = 0; list < counts.length; list++) {
    starts[list + 1] = at + counts[list];
    for (let item = 0; at < starts[list + 1]; at++) items[at] = item += signed(steps[at]);
  }
  return { starts, items };
}

function readNodes(climbs, choices, callees, frames) {
  const count = climbs.length + 1;
  const frame = new Int32Array(count);
  const fn = new Int32Array(count);
  const parent = new Int32Array(count);
  const end = new Int32Array(count).fill(count);
  const kind = new Uint8Array(count).fill(frames.kind[0]);
  for (let node = 1; node < count; node++) {
    let caller = node - 1;
    for (let climb = climbs[node - 1]; climb > 0; climb--, caller = parent[caller]) end[caller] = node;
    parent[node] = caller;
    frame[node] = callees.items[callees.starts[frame[caller]] + choices[node - 1]];
    fn[node] = frames.fn[frame[node]];
    kind[node] = frames.kind[frame[node]];
  }
  return { count, frame, fn, parent, end, kind };
}

/** A function is inlined only if it always is. */
function kindsOfFunctions({ names, frames, nodes }) {
  const isInStack = new Uint8Array(frames.fn.length);
  for (let node = 0; node < nodes.count; node++) isInStack[nodes.frame[node]] = 1;
  const kinds = new Uint8Array(names.length).fill(INLINED);
  frames.kind.forEach((kind, frame) => {
    if (isInStack[frame] && kind !== INLINED) kinds[frames.fn[frame]] = kind;
  });
  return kinds;
}

/** A sample's node and period are differences from the last one's, and so is its time, or a span's start. */
function readTrack(track, first, column, isSpan, tick) {
  const part = name => column[name].subarray(first, first + track.count);
  const [times, periods, nodes] = ["sampleTime", "samplePeriod", "sampleNode"].map(part);
  const time = new Float64Array(track.count);
  const period = new Float64Array(track.count);
  const node = new Int32Array(track.count);
  let lastTime = 0, lastPeriod = 0, lastNode = 0, total = 0, longest = 0;
  for (let i = 0; i < track.count; i++) {
    period[i] = lastPeriod += signed(periods[i]);
    node[i] = lastNode += signed(nodes[i]);
    lastTime += signed(times[i]) + (isSpan ? lastPeriod : 0);
    time[i] = isSpan ? lastTime : (lastTime * tick) / 2;
    total += lastPeriod;
    longest = Math.max(longest, lastPeriod);
  }
  Object.assign(track, { time, period, node, site: part("sampleSite"), total, longest });
}

async function readProfile(base64) {
  const bytes = await inflate(base64);
  let at = bytes.indexOf(10);
  const profile = JSON.parse(new TextDecoder().decode(bytes.subarray(0, at++)));
  const column = {};
  for (const [name, count, planes] of profile.columns) {
    column[name] = readColumn(bytes, at, count, planes);
    at += count * planes;
  }
  const lists = name => readLists(column[`${name}Counts`], column[`${name}Steps`]);
  profile.frames = { fn: column.frameFunction, kind: column.frameKind, file: column.frameFile, line: column.frameLine };
  profile.nodes = readNodes(column.nodeClimb, column.nodeChoice, lists("callee"), profile.frames);
  profile.kinds = kindsOfFunctions(profile);
  profile.sites = lists("site"); // For each frame, its sampled instructions. A sample's site counts them from 1.
  profile.chains = lists("chain"); // The frames of an instruction, innermost first.
  profile.instructionOffsets = column.instructionOffset;
  let chain = 0;
  profile.instructionChains = Int32Array.from(column.instructionChain, step => (chain += signed(step)));

  profile.isDiff = profile.sides.length > 1;
  let first = 0;
  for (const [index, side] of profile.sides.entries()) {
    for (const thread of side.threads) {
      thread.side = index;
      thread.key = `${index ? "old" : ""}${thread.recording ? `${thread.recording}.` : ""}${thread.tid}`;
    }
    for (const track of side.tracks) {
      track.isSpan = side.events[track.event].isSpan;
      track.thread = side.threads[track.thread];
      readTrack(track, first, column, track.isSpan, profile.tick);
      first += track.count;
    }
  }
  profile.end = Math.max(profile.duration, profile.tick);
  return profile;
}

/** The root and the names of threads have no binary. */
const isCode = (profile, fn) => profile.binaries[fn] !== "";

/** How many of a track's samples are before `time`. */
function samplesBefore(track, time) {
  let low = 0, high = track.count;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (track.time[middle] < time) low = middle + 1;
    else high = middle;
  }
  return low;
}
