// The trees that flame graphs draw. A box stands for all the nodes that have its path of functions. Its children are
// found when they are first wanted, so the cost of a graph follows what is on the screen.

class Tree {
  /** Widths are of `side`: 0, or BASELINE. The other options leave out threads' names, and a function's calls of itself. */
  constructor(selection, { side, mergesThreads, foldsRecursion }) {
    Object.assign(this, { selection, nodes: selection.profile.nodes, side, mergesThreads, foldsRecursion });
    this.boxOfFunction = new Array(selection.profile.names.length).fill(null);
  }

  makeBox(fn, parent) {
    const depth = parent ? parent.depth + 1 : 0;
    return { fn, parent, depth, kind: INLINED, weight: [0, 0, 0, 0], members: [], children: null };
  }

  /** Adds a node to a box, which gains the weight that `weights` has at `index`. */
  join(box, node, weights, index) {
    const { width, values } = weights;
    for (let k = 0; k < width; k++) box.weight[k] += values[index * width + k];
    if (box.kind === INLINED) box.kind = this.selection.profile.frames.kind[this.nodes.frame[node]];
  }

  /** The child of `box`, whose children are being found, that a node belongs to. */
  childFor(box, node) {
    const fn = this.nodes.fn[node];
    if (this.boxOfFunction[fn]?.parent !== box) box.children.push((this.boxOfFunction[fn] = this.makeBox(fn, box)));
    return this.boxOfFunction[fn];
  }

  /** Whether a node gets no box beside `box`, which then leads straight to what is beyond the node. */
  skips(box, node) {
    const fn = this.nodes.fn[node];
    return (this.foldsRecursion && fn === box.fn) || (this.mergesThreads && !isCode(this.selection.profile, fn));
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

  outermostNodesOf(fn) {
    return this.selection.nodesOf(fn).filter(node => this.nodes.isOutermost[node]);
  }
}

/** From callers to their callees: those of everything, or of one function. A box's members are nodes. */
class CalleeTree extends Tree {
  constructor(selection, options, fn) {
    super(selection, options);
    this.root = this.makeBox(fn, null);
    this.root.members = fn ? this.outermostNodesOf(fn) : [0];
    for (const node of this.root.members) this.join(this.root, node, selection.total, node);
  }

  findChildren(box) {
    const { end } = this.nodes;
    const { total } = this.selection;
    for (const member of box.members) {
      for (let node = member + 1; node < end[member]; node = end[node]) {
        if (!total.has(node)) continue;
        if (this.skips(box, node)) {
          box.members.push(node);
          continue;
        }
        const child = this.childFor(box, node);
        child.members.push(node);
        this.join(child, node, total, node);
      }
    }
  }
}

/**
 * From callees to their callers: from the function of each sample, or from all the calls of one function. A box's
 * members are pairs: the next node to go to, and the node that the weight came from.
 */
class CallerTree extends Tree {
  constructor(selection, options, fn) {
    super(selection, options);
    const root = (this.root = this.makeBox(fn, null));
    this.weights = fn ? selection.total : selection.self;
    if (fn) {
      for (const node of this.outermostNodesOf(fn)) {
        root.members.push(this.nodes.parent[node], node);
        this.join(root, node, this.weights, node);
      }
    } else {
      for (let node = 1; node < this.nodes.count; node++) {
        if (this.weights.has(node)) root.members.push(node, node);
      }
      this.join(root, 0, selection.total, 0);
    }
  }

  findChildren(box) {
    const { members } = box;
    for (let i = 0; i < members.length; i += 2) {
      const origin = members[i + 1];
      let node = members[i];
      while (node !== 0 && this.skips(box, node)) node = this.nodes.parent[node];
      if (node === 0) continue;
      const child = this.childFor(box, node);
      child.members.push(this.nodes.parent[node], origin);
      this.join(child, node, this.weights, origin);
    }
  }
}

function pathOf(box) {
  const path = [];
  for (; box.parent; box = box.parent) path.unshift(box.fn);
  return path;
}
