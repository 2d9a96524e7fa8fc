// A flame graph on a canvas. Callees are above their callers in every graph, so a tree of callers hangs from the top.

const FLAME_ROW = 18;
const NARROWEST_BOX = 0.8;
const LAYOUT_MILLISECONDS = 40; // What is not laid out by then follows in the next frames.

class Flame {
  /** The URL keeps the path to the zoomed box under `key`. A graph of one function doesn't choose another by itself. */
  constructor(root, view, { key, label, isRising, isOfFunction = false }) {
    Object.assign(this, { view, key, isRising, isOfFunction, rows: [], cursor: null });
    this.canvas = element("canvas");
    this.extent = element("div");
    this.sheet = element("div", { className: "sheet", tabIndex: 0, role: "application", ariaLabel: label }, this.extent);
    this.sheet.classList.toggle("rising", isRising);
    root.classList.add("drawn");
    root.append(this.canvas, this.sheet);

    this.sheet.onscroll = () => this.draw();
    this.sheet.onpointermove = event => {
      const box = this.boxAt(event);
      this.sheet.style.cursor = box ? "pointer" : "";
      showTip(event, box ? this.describe(box) : []);
    };
    this.sheet.onpointerleave = event => showTip(event);
    this.sheet.onclick = event => this.boxAt(event) && this.zoomTo(this.boxAt(event));
    this.sheet.onkeydown = event => this.press(event);
  }

  focus(options) {
    this.sheet.focus(options);
  }

  /** `tree` is null if there is nothing to draw but the words of `empty`. */
  show(tree, empty) {
    const zoomed = tree?.follow(this.view.state[this.key]?.split(".").map(Number) ?? []);
    const width = this.sheet.clientWidth;
    const hasMoved = zoomed && pathOf(zoomed).join() !== (this.zoomed ? pathOf(this.zoomed).join() : "");
    if (tree !== this.tree) this.cursor = tree && this.cursor && tree.follow(pathOf(this.cursor));
    if (zoomed !== this.zoomed || width !== this.width) {
      this.rows = [];
      for (let box = zoomed; box?.weight[tree.side] > 0; box = box.parent) this.rows.unshift([{ box, x: 0, width }]);
      this.pending = this.rows.length ? { row: [], next: 0 } : null;
    }
    Object.assign(this, { tree, empty, zoomed, width });
    if (hasMoved) {
      this.cursor = zoomed.parent ? zoomed : null;
      this.reveal(zoomed.depth, 0.6);
    }
    this.draw();
  }

  get scrolled() {
    return Math.abs(this.sheet.scrollTop);
  }

  /** Scrolls until a row is on the screen, with that share of the screen to spare beyond it. */
  reveal(depth, spare) {
    const height = this.sheet.clientHeight;
    const start = depth * FLAME_ROW;
    const scrolled = clamp(this.scrolled, start + FLAME_ROW - height * (1 - spare), Math.max(0, start - 2 * FLAME_ROW));
    this.extent.style.height = `${Math.max(this.extent.offsetHeight, scrolled + height)}px`;
    this.sheet.scrollTop = this.isRising ? -scrolled : scrolled;
  }

  /** Adds rows until there are `wanted`, or the time is up. Says whether it got that far. */
  layOut(wanted, milliseconds) {
    const { tree, view } = this;
    const deadline = performance.now() + milliseconds;
    const least = (view.whole(tree.side) * view.profile.leastPercent) / 100;
    while (this.pending && this.rows.length < wanted) {
      const last = this.rows.at(-1);
      const { row } = this.pending;
      while (this.pending.next < last.length) {
        if (performance.now() > deadline) return false;
        let { box, x } = last[this.pending.next++];
        for (const child of tree.childrenOf(box)) {
          const width = (this.width * child.weight[tree.side]) / this.zoomed.weight[tree.side];
          if (width < NARROWEST_BOX || child.weight[tree.side] < least) break;
          row.push({ box: child, x, width });
          x += width;
        }
      }
      if (row.length) this.rows.push(row);
      this.pending = row.length ? { row: [], next: 0 } : null;
    }
    return true;
  }

  yOf(depth) {
    const y = depth * FLAME_ROW - this.scrolled;
    return this.isRising ? this.sheet.clientHeight - y - FLAME_ROW : y;
  }

  boxAt(event) {
    const { left, top } = this.sheet.getBoundingClientRect();
    const x = event.clientX - left, y = event.clientY - top;
    const depth = Math.floor(((this.isRising ? this.sheet.clientHeight - y : y) + this.scrolled) / FLAME_ROW);
    return this.rows[depth]?.find(cell => x >= cell.x && x < cell.x + cell.width)?.box;
  }

  draw() {
    cancelAnimationFrame(this.drawing);
    const { colours, fn, search } = this.view;
    const height = this.sheet.clientHeight;
    const context = clearedContext(this.canvas, this.width, height);
    if (this.rows.length === 0) {
      this.extent.style.height = "0";
      context.fillStyle = colours.faint;
      return context.fillText(this.empty, 10, 20);
    }
    const end = Math.ceil((this.scrolled + height) / FLAME_ROW);
    const isDone = this.layOut(end + 1, LAYOUT_MILLISECONDS);
    this.sheet.ariaBusy = !isDone;
    if (!isDone) this.drawing = requestAnimationFrame(() => this.sheet.clientHeight && this.draw());
    // The depth is unknown until it is reached, so there is always room to scroll on.
    const known = this.rows.length * FLAME_ROW;
    this.extent.style.height = `${Math.max(this.pending ? known + height : known, this.scrolled + height)}px`;

    const paint = this.painter();
    const outlined = [];
    for (let depth = Math.floor(this.scrolled / FLAME_ROW); depth < Math.min(end, this.rows.length); depth++) {
      const y = this.yOf(depth);
      for (const { box, x, width } of this.rows[depth]) {
        const isMatch = search?.matches[box.fn];
        const strength = depth < this.zoomed.depth || (search && !isMatch) ? 0.45 : 1;
        const size = width > 3 ? width - 1 : width * 0.8;
        for (const [colour, alpha] of isMatch ? [[colours.match, 1]] : paint(box)) {
          context.fillStyle = colour;
          context.globalAlpha = alpha * strength;
          context.fillRect(x, y, size, FLAME_ROW - 1);
        }
        context.globalAlpha = 1;
        if (box === this.cursor || (fn && box.fn === fn && width > 3)) outlined.push([box, x, y, size]);
        if (width < 24) continue;
        context.fillStyle = colours.text;
        context.fillText(this.fitted(context, box.fn, width - 7), x + 3, y + FLAME_ROW / 2, width - 5);
      }
    }
    context.strokeStyle = colours.text;
    for (const [box, x, y, size] of outlined) {
      const inset = (context.lineWidth = box === this.cursor ? 2 : 1) / 2;
      context.strokeRect(x + inset, y + inset, size - 2 * inset, FLAME_ROW - 1 - 2 * inset);
    }
  }

  /** Returns what gives a box its layers of [colour, opacity]. */
  painter() {
    const { view } = this;
    const { colours, state } = view;
    if (!view.profile.isDiff || state.colours === "kind") {
      // Neighbours differ a little in shade, and a function has the same shade everywhere.
      return box => [[colours[KINDS[box.kind]], 0.76 + 0.04 * ((box.fn * 5) % 7)]];
    }
    const scale = state.colours === "share" ? view.whole() / (view.whole(BASELINE) || 1) : 1;
    return ({ weight }) => {
      const { change, verdict } = changeOf(weight, scale);
      const size = Math.abs(change) / Math.max(weight[PERIOD], weight[BASELINE] * scale);
      return verdict === "unclear" ? [[colours.unclear, 1]] : [[colours.unclear, 1], [colours[verdict], 0.25 + 0.75 * size]];
    };
  }

  /** A function's name; if need be without its arguments, then without its scopes, and then cut. */
  fitted(context, fn, room) {
    const fits = text => text.length * 4 < room && context.measureText(text).width <= room;
    const name = this.view.profile.names[fn];
    if (fits(name)) return name;
    const brief = this.view.briefName(fn);
    if (fits(brief)) return brief;
    const parts = this.view.nameParts(fn);
    const [two, one] = [parts.slice(-2).join(""), parts.at(-1)];
    if (fits(two)) return two;
    const text = two.includes("::") ? one : two;
    if (fits(text)) return text;
    const kept = Math.floor((text.length * (room - 9)) / context.measureText(text).width);
    return kept > 1 ? `${text.slice(0, kept)}…` : "";
  }

  describe(box) {
    const { view } = this;
    const { names, binaries, isDiff } = view.profile;
    const lines = [names[box.fn]];
    if (isCode(view.profile, box.fn)) lines.push(`${box.kind === INLINED ? "Inlined in" : "In"} ${binaries[box.fn]}`);
    lines.push(view.describe(box.weight));
    if (isDiff) lines.push(`Baseline: ${view.describe(box.weight, BASELINE)}`, `Change: ${view.describeChange(box.weight)}`);
    return lines;
  }

  point(box) {
    this.cursor = box;
    byId("detail").textContent = this.describe(box).join(" · ");
  }

  zoomTo(box) {
    this.point(box);
    this.view.set({ [this.key]: pathOf(box).join("."), ...(this.isOfFunction ? {} : this.view.choosing(box.fn)) });
  }

  press(event) {
    if (this.rows.length === 0 || event.altKey) return;
    const isShown = box => this.rows[box?.depth]?.some(cell => cell.box === box);
    const at = isShown(this.cursor) ? this.cursor : this.zoomed;
    this.layOut(at.depth + 2, Infinity);
    const row = this.rows[at.depth].map(cell => cell.box);
    const child = this.rows[at.depth + 1]?.find(cell => cell.box.parent === at)?.box;
    const moves = {
      ArrowLeft: row[row.indexOf(at) - 1],
      ArrowRight: row[row.indexOf(at) + 1],
      ArrowUp: this.isRising ? child : at.parent,
      ArrowDown: this.isRising ? at.parent : child,
      Home: this.zoomed,
    };
    if (event.key === "Enter") {
      this.zoomTo(at);
    } else if (event.key in moves) {
      const box = moves[event.key] ?? at;
      this.point(box);
      this.reveal(box.depth, 0.1);
      this.view.set(this.isOfFunction ? {} : this.view.choosing(box.fn), { isStep: true });
    } else {
      return;
    }
    event.preventDefault();
  }
}
