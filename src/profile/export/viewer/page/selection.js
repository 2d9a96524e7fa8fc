// The samples that the event, the threads and the range of time select, added up as `pmukit report` does.
//
// A weight is an array of four numbers: the period and the samples of the profile, and then of its baseline.
// Loops over nodes or samples may have a million turns within one click, so they keep to typed arrays.

const PERIOD = 0, SAMPLES = 1, BASELINE = 2;

/** A weight for each of many things, end to end. */
class Weights {
  constructor(count) {
    this.values = new Float64Array(4 * count);
  }

  has(index) {
    return this.values[4 * index + SAMPLES] > 0 || this.values[4 * index + BASELINE + SAMPLES] > 0;
  }

  get(index) {
    const { values } = this;
    return [values[4 * index], values[4 * index + 1], values[4 * index + 2], values[4 * index + 3]];
  }
}

/**
 * For each node, the weight of all before it. Nodes are in preorder, so a node's own weight and its total are each one
 * difference. Without a baseline it stores two numbers for each, which halves the work.
 */
class RunningSums {
  constructor(profile) {
    this.width = 2 * profile.sides.length;
    this.values = new Float64Array((profile.nodes.count + 1) * this.width);
  }

  /** Until this is called, each node's own weight is in the next node's place. */
  accumulate() {
    const { width, values } = this;
    for (let at = width; at < values.length; at++) values[at] += values[at - width];
  }

  /** Whether the nodes from `first` up to `end` have samples. */
  has(first, end) {
    const { width, values } = this;
    const from = first * width + SAMPLES, to = end * width + SAMPLES;
    return values[to] > values[from] || (width > 2 && values[to + BASELINE] > values[from + BASELINE]);
  }

  /** Adds their weight to that at target[at]. */
  addTo(target, at, first, end) {
    const { width, values } = this;
    const from = first * width, to = end * width;
    target[at] += values[to] - values[from];
    target[at + 1] += values[to + 1] - values[from + 1];
    if (width === 2) return;
    target[at + 2] += values[to + 2] - values[from + 2];
    target[at + 3] += values[to + 3] - values[from + 3];
  }
}

/** Adds up nodes, given in preorder, by key. A sample counts once in a key's total, however many of its frames have it. */
class Groups {
  constructor(selection, keyCount) {
    this.sums = selection.sums;
    this.end = selection.profile.nodes.end;
    this.self = new Weights(keyCount);
    this.total = new Weights(keyCount);
    this.countedUpTo = new Int32Array(keyCount);
  }

  add(key, node) {
    this.sums.addTo(this.self.values, 4 * key, node, node + 1);
    if (node < this.countedUpTo[key]) return;
    this.countedUpTo[key] = this.end[node];
    this.sums.addTo(this.total.values, 4 * key, node, this.end[node]);
  }

  row(key) {
    return { key, self: this.self.get(key), total: this.total.get(key) };
  }

  /** Those that have samples. */
  rows() {
    return [...this.countedUpTo.keys()].filter(key => this.total.has(key)).map(key => this.row(key));
  }
}

class Selection {
  /** `range` is null or its two ends, which are included. A side with none of `threads` keeps all of its own. */
  constructor(profile, event, range, threads) {
    this.profile = profile;
    this.events = profile.sides.map(side => side.events[event]);
    [this.from, this.to] = range ?? [-Infinity, Infinity];
    this.tracks = profile.sides.map(side => {
      const isNarrowed = side.threads.some(thread => threads.has(thread.key));
      return side.tracks.filter(track => track.event === event && (!isNarrowed || threads.has(track.thread.key)));
    });

    this.sums = new RunningSums(profile);
    const { width, values } = this.sums;
    this.tracks.forEach((tracks, side) => {
      for (const track of tracks) this.addSamples(track, track.node, values, width, width + side * BASELINE);
    });
    this.sums.accumulate();
    this.weight = new Float64Array(4);
    this.sums.addTo(this.weight, 0, 0, profile.nodes.count);
  }

  /** Adds each selected sample i to the period and samples at values[keys[i] * width + offset]. */
  addSamples(track, keys, values, width, offset) {
    const { from, to } = this;
    const { time, period, isSpan } = track;
    const end = samplesBefore(track, to + (isSpan ? track.longest : 1));
    for (let i = samplesBefore(track, from); i < end; i++) {
      // A wall-clock sample stands for the time up to it, and counts for the part of that within the range.
      const part = isSpan ? Math.min(time[i], to) - Math.max(time[i] - period[i], from) : period[i];
      if (isSpan && part <= 0) continue;
      values[keys[i] * width + offset] += part;
      values[keys[i] * width + offset + 1]++;
    }
  }

  /** Groups by function. */
  get functions() {
    if (this.functionGroups) return this.functionGroups;
    const { sums, profile } = this;
    const { count, fn, end } = profile.nodes;
    const groups = new Groups(this, profile.names.length);
    for (let node = 1; node < count; ) {
      if (sums.has(node, end[node])) groups.add(fn[node], node++);
      else node = end[node];
    }
    return (this.functionGroups = groups);
  }

  /** Groups the nodes of one function by the key that `keyOfFrame` has for each one's frame. */
  groupFrames(wanted, keyOfFrame, keyCount) {
    const { count, fn, frame } = this.profile.nodes;
    const groups = new Groups(this, keyCount);
    for (let node = 1; node < count; node++) {
      if (fn[node] === wanted) groups.add(keyOfFrame[frame[node]], node);
    }
    return groups;
  }

  /** As `report --callers` and `--callees`: each row's self is the callee's own part of those calls. */
  callsOf(wanted) {
    const { profile } = this;
    const { count, fn, parent } = profile.nodes;
    const callers = new Groups(this, profile.names.length);
    const callees = new Groups(this, profile.names.length);
    for (let node = 1; node < count; node++) {
      const caller = fn[parent[node]];
      if (fn[node] === wanted) callers.add(caller, node);
      if (caller === wanted) callees.add(fn[node], node);
    }
    return { callers: callers.rows().filter(row => isCode(profile, row.key)), callees: callees.rows() };
  }

  /** The weight of the samples that have any of these nodes, which must each have their descendants marked. */
  weightUnder(marks) {
    const { count, end } = this.profile.nodes;
    const weight = new Float64Array(4);
    for (let node = 1; node < count; node = marks[node] ? end[node] : node + 1) {
      if (marks[node]) this.sums.addTo(weight, 0, node, end[node]);
    }
    return weight;
  }

  /** The weight of each instruction that the page holds. The baseline has none. */
  get instructions() {
    if (this.instructionWeights) return this.instructionWeights;
    const weights = new Weights(this.profile.instructions.length + 1);
    for (const track of this.tracks[0]) this.addSamples(track, instructionsOf(this.profile, track), weights.values, 4, 0);
    return (this.instructionWeights = weights);
  }
}

/** Each sample's instruction; or one past the last, if the page lacks it. */
function instructionsOf(profile, track) {
  if (track.instruction) return track.instruction;
  const { starts, items } = profile.sites;
  const { frame } = profile.nodes;
  const { count, node, site } = track;
  const instruction = new Int32Array(count).fill(profile.instructions.length);
  for (let i = 0; i < count; i++) {
    if (site[i]) instruction[i] = items[starts[frame[node[i]]] + site[i] - 1];
  }
  return (track.instruction = instruction);
}

/** Marks each node that is, or is called by, a function which `isWanted` has. */
function markNodes(profile, isWanted) {
  const { count, fn, end } = profile.nodes;
  const marks = new Uint8Array(count);
  for (let node = 1; node < count; node = marks[node] ? end[node] : node + 1) {
    if (isWanted[fn[node]]) marks.fill(1, node, end[node]);
  }
  return marks;
}

/** A change of amount, with the noise and the verdict that `pmukit diff` gives it. `scale` weighs the baseline. */
function changeOf([period, samples, oldPeriod, oldSamples], scale = 1) {
  const variance = (amount, count) => (count ? (amount * amount) / count : 0);
  const change = period - oldPeriod * scale;
  const noise = 3 * Math.sqrt(variance(period, samples) + variance(oldPeriod * scale, oldSamples));
  return { change, noise, verdict: Math.abs(change) <= noise ? "unclear" : change > 0 ? "higher" : "lower" };
}
