// The trees that flame graphs draw. A box stands for all the nodes that have its path of functions. Its children are
// found when they are first wanted, so the cost of a graph follows what is on the screen.

class Tree {
  /** Widths are of `side`: 0, or BASELINE. The other options leave out threads' names, and a function's calls of itself. */
  constructor(selection, { side, mergesThreads, foldsRecursion }) {
    Object.assign(this, { selection, sums: selection.sums, nodes: selection.profile.nodes, side, mergesThreads, foldsRecursion });
    this.boxOfFunction = new Array(selection.profile.names.length).fill(null);
  }

  makeBox(fn, parent) {
    const depth = parent ? parent.depth + 1 : 0;
    return { fn, parent, depth, kind: INLINED, weight: new Float64Array(4), members: null, children: null };
  }

  /** Adds a node to a box, which gains the weight of the nodes from `first` up to `end`. */
  join(box, node, first, end) {
    this.sums.addTo(box.weight, 0, first, end);
    if (box.kind === INLINED) box.kind = this.nodes.kind[node];
  }

  /** The child of `box`, whose children are being found, that a node belongs to. */
  childFor(box, node) {
    const fn = this.nodes.fn[node];
    if (this.boxOfFunction[fn]?.parent !== box) box.children.push((this.boxOfFunction[fn] = this.makeBox(fn, box)));
    return this.boxOfFunction[fn];
  }

  /** Whether a node gets no box beside `box`, which then leads straight to what is beyond the node. */
  skips(box, node) {
    const { fn } = this.nodes;
    return (this.foldsRecursion && fn[node] === box.fn) || (this.mergesThreads && !isCode(this.selection.profile, fn[node]));
  }

  /** The heaviest first. */
  childrenOf(box) {
    if (box.children) return box.children;
    box.children = [];
    this.findChildren(box);
    box.members = null;
    return box.children.sort((a, b) => b.weight[this.side] - a.weight[this.side] || a.fn - b.fn);
  }

  /** The box at the end of a path of functions, or as far along it as there is one. */
  follow(path) {
    let box = this.root;
    for (const fn of path) {
      const child = this.childrenOf(box).find(each => each.fn === fn && each.weight[this.side] > 0);
      if (!child) break;
      box = child;
    }
    return box;
  }

  /** Those with samples that no call of the same function leads to. */
  outermostNodesOf(wanted) {
    const { count, fn, end } = this.nodes;
    const nodes = [];
    for (let node = 1; node < count; node = fn[node] === wanted ? end[node] : node + 1) {
      if (fn[node] === wanted && this.sums.has(node, end[node])) nodes.push(node);
    }
    return nodes;
  }
}

/** From callers to their callees: those of everything, or of one function. A box's members are nodes. */
class CalleeTree extends Tree {
  constructor(selection, options, fn) {
    super(selection, options);
    this.root = this.makeBox(fn, null);
    this.root.members = fn ? this.outermostNodesOf(fn) : [0];
    for (const node of this.root.members) this.join(this.root, node, node, this.nodes.end[node]);
  }

  findChildren(box) {
    const { end } = this.nodes;
    for (const member of box.members) {
      for (let node = member + 1; node < end[member]; node = end[node]) {
        if (!this.sums.has(node, end[node])) continue;
        if (this.skips(box, node)) {
          box.members.push(node);
          continue;
        }
        const child = this.childFor(box, node);
        (child.members ??= []).push(node);
        this.join(child, node, node, end[node]);
      }
    }
  }
}

/**
 * From callees to their callers: from the function of each sample, or from all the calls of one function.
 *
 * A walker starts at each such node, and goes up one caller for each row. A box's members are the walkers from its
 * `first` up to its `end`, which are sorted by child when its children are found.
 */
class CallerTree extends Tree {
  constructor(selection, options, fn) {
    super(selection, options);
    this.root = this.makeBox(fn, null);
    this.isOfFunction = fn !== 0;
    this.origin = fn ? Int32Array.from(this.outermostNodesOf(fn)) : this.sampledNodes();
    this.next = fn ? this.origin.map(node => this.nodes.parent[node]) : this.origin.slice();
    this.spare = [this.origin.slice(), this.origin.slice(), this.origin.slice()];
    this.root.members = { first: 0, end: this.origin.length };
    for (const node of fn ? this.origin : [0]) this.join(this.root, node, node, this.nodes.end[node]);
  }

  sampledNodes() {
    const { sums, nodes: { count } } = this;
    const nodes = new Int32Array(count);
    let size = 0;
    for (let node = 1; node < count; node++) {
      if (sums.has(node, node + 1)) nodes[size++] = node;
    }
    return nodes.subarray(0, size);
  }

  findChildren(box) {
    const { origin, next, isOfFunction, boxOfFunction } = this;
    const { parent, fn, end } = this.nodes;
    const [origins, nexts, functions] = this.spare;
    const { members } = box;
    let size = 0;
    for (let walker = members.first; walker < members.end; walker++) {
      let node = next[walker];
      while (node !== 0 && this.skips(box, node)) node = parent[node];
      if (node === 0) continue;
      const child = this.childFor(box, node);
      const from = origin[walker];
      this.join(child, node, from, isOfFunction ? end[from] : from + 1);
      (child.members ??= { first: 0, end: 0 }).end++;
      origins[size] = from;
      nexts[size] = parent[node];
      functions[size++] = fn[node];
    }
    let { first } = members;
    for (const { members: own } of box.children) {
      const count = own.end;
      own.first = own.end = first;
      first += count;
    }
    for (let i = 0; i < size; i++) {
      const walker = boxOfFunction[functions[i]].members.end++;
      origin[walker] = origins[i];
      next[walker] = nexts[i];
    }
  }
}

function pathOf(box) {
  const path = [];
  for (; box.parent; box = box.parent) path.unshift(box.fn);
  return path;
}
