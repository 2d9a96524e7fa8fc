// The samples that the event, the threads and the range of time select, added up as `pmukit report` does.
//
// A weight is an array of four numbers: the period and the samples of the profile, and then of its baseline.

const PERIOD = 0, SAMPLES = 1, BASELINE = 2;

/** A weight for each of many things. Without a baseline it stores two numbers for each, which halves the work. */
class Weights {
  constructor(profile, count) {
    this.width = 2 * profile.sides.length;
    this.values = new Float64Array(count * this.width);
  }

  add(index, from, fromIndex) {
    const { width, values } = this;
    for (let k = 0; k < width; k++) values[index * width + k] += from.values[fromIndex * width + k];
  }

  has(index) {
    const at = index * this.width;
    return this.values[at + SAMPLES] > 0 || (this.width > 2 && this.values[at + BASELINE + SAMPLES] > 0);
  }

  get(index) {
    const { width, values } = this;
    const at = index * width;
    return [values[at], values[at + 1], width > 2 ? values[at + 2] : 0, width > 2 ? values[at + 3] : 0];
  }
}

class Selection {
  /** `range` is null or its two ends, which are included. A side with none of `threads` keeps all of its own. */
  constructor(profile, event, range, threads) {
    this.profile = profile;
    this.events = profile.sides.map(side => side.events[event]);
    this.from = range ? range[0] : -Infinity;
    this.to = range ? range[1] : Infinity;
    this.tracks = profile.sides.map(side => {
      const isNarrowed = side.threads.some(thread => threads.has(thread.key));
      return side.tracks.filter(track => track.event === event && (!isNarrowed || threads.has(track.thread.key)));
    });

    const { count, parent } = profile.nodes;
    this.self = new Weights(profile, count);
    const { width, values } = this.self;
    this.tracks.forEach((tracks, side) => {
      for (const track of tracks) this.addSamples(track, track.node, values, width, 2 * side);
    });
    this.total = new Weights(profile, count);
    const totals = this.total.values;
    totals.set(values);
    for (let node = count - 1; node > 0; node--) {
      const from = node * width, to = parent[node] * width;
      for (let k = 0; k < width; k++) totals[to + k] += totals[from + k];
    }
    this.weight = this.total.get(0);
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

  /** The self and total weights of each function, and its kind. It is inlined only if it always is. */
  get functions() {
    if (this.functionWeights) return this.functionWeights;
    const { profile } = this;
    const { count, fn, frame, end, isOutermost } = profile.nodes;
    const self = new Weights(profile, profile.names.length);
    const total = new Weights(profile, profile.names.length);
    const kind = new Uint8Array(profile.names.length).fill(INLINED);
    for (let node = 1; node < count; node = this.total.has(node) ? node + 1 : end[node]) {
      if (!this.total.has(node)) continue;
      if (this.self.has(node)) self.add(fn[node], this.self, node);
      if (isOutermost[node]) total.add(fn[node], this.total, node);
      if (kind[fn[node]] === INLINED) kind[fn[node]] = profile.frames.kind[frame[node]];
    }
    return (this.functionWeights = { self, total, kind });
  }

  /** The nodes of a function that have samples. */
  nodesOf(wanted) {
    const { count, fn } = this.profile.nodes;
    const nodes = [];
    for (let node = 1; node < count; node++) {
      if (fn[node] === wanted && this.total.has(node)) nodes.push(node);
    }
    return nodes;
  }

  /**
   * Adds up nodes, given in preorder, by the key that each has. A sample counts once in a key's total, however
   * many of its frames have that key. Returns rows of {key, self, total}.
   */
  group(nodes, keyOf) {
    const { end } = this.profile.nodes;
    const self = new Weights(this.profile, nodes.length);
    const total = new Weights(this.profile, nodes.length);
    const groups = new Map();
    for (const node of nodes) {
      const key = keyOf(node);
      let group = groups.get(key);
      if (!group) groups.set(key, (group = { index: groups.size, countedUpTo: 0 }));
      self.add(group.index, this.self, node);
      if (node < group.countedUpTo) continue;
      total.add(group.index, this.total, node);
      group.countedUpTo = end[node];
    }
    return Array.from(groups, ([key, { index }]) => ({ key, self: self.get(index), total: total.get(index) }));
  }

  /** As `report --callers` and `--callees`: each row's self is the callee's own part of those calls. */
  callsOf(wanted) {
    const { fn, parent, end } = this.profile.nodes;
    const nodes = this.nodesOf(wanted);
    const children = [];
    for (const node of nodes) {
      for (let child = node + 1; child < end[node]; child = end[child]) {
        if (this.total.has(child)) children.push(child);
      }
    }
    return {
      callers: this.group(nodes, node => fn[parent[node]]).filter(row => isCode(this.profile, row.key)),
      callees: this.group(Int32Array.from(children).sort(), node => fn[node]),
    };
  }

  /** The weight of the samples that have any of these nodes, which must each have their descendants marked. */
  weightUnder(marks) {
    const { count, end } = this.profile.nodes;
    const sum = new Weights(this.profile, 1);
    for (let node = 1; node < count; node = marks[node] ? end[node] : node + 1) {
      if (marks[node]) sum.add(0, this.total, node);
    }
    return sum.get(0);
  }

  /** The weight of each instruction that the page holds. The baseline has none. */
  get instructions() {
    if (this.instructionWeights) return this.instructionWeights;
    const { nodes, sites, instructions } = this.profile;
    const weights = new Weights(this.profile, instructions.length + 1);
    for (const track of this.tracks[0]) {
      track.instruction ??= track.node.map((node, i) =>
        track.site[i] ? sites.items[sites.starts[nodes.frame[node]] + track.site[i] - 1] : instructions.length);
      this.addSamples(track, track.instruction, weights.values, weights.width, 0);
    }
    return (this.instructionWeights = weights);
  }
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
