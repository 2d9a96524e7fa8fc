// A table of any length. Only the rows on the screen are elements.

const LIST_ROW = 20;

/**
 * A column has a `title`, a CSS `width`, and `cell(row)`, which gives text or a list of text and elements. It may have
 * a `style`, `fill(row)` from 0 to 1 for a bar, and a `key` by which it is sorted.
 */
class List {
  /** `on` may have select(row, isStep), open(row), sort(key) and tip(row). */
  constructor(root, label, on) {
    this.root = root;
    this.on = on;
    this.rows = [];
    this.cursor = -1;
    this.headings = element("div", { className: "row headings", role: "row" });
    this.content = element("div", { role: "rowgroup" });
    this.scroller = element("div", { className: "rows", tabIndex: 0, role: "grid", ariaLabel: label }, this.content);
    root.classList.add("list");
    root.append(this.headings, this.scroller);

    const indexAt = event => Math.floor((event.clientY - this.content.getBoundingClientRect().top) / LIST_ROW);
    const rowAt = event => (event.target === this.scroller ? null : this.rows[indexAt(event)]);
    this.scroller.onscroll = () => this.draw();
    this.scroller.onclick = event => {
      if (!rowAt(event)) return;
      if (event.detail === 2) on.open?.(rowAt(event));
      else this.move(indexAt(event), false);
    };
    this.scroller.onpointermove = event => showTip(event, rowAt(event) ? on.tip?.(rowAt(event)) : []);
    this.scroller.onpointerleave = event => showTip(event);
    this.scroller.onkeydown = event => this.press(event);
  }

  focus(options) {
    this.scroller.focus(options);
  }

  /** `sort` is the key of a column, after a "-" if the order is descending. `empty` is shown if there are no rows. */
  show({ columns, rows, cursor = this.cursor, sort = "", empty = "", classOf = () => "" }) {
    const hasMoved = cursor !== this.cursor;
    Object.assign(this, { columns, rows, empty, classOf, cursor: Math.min(cursor, rows.length - 1) });
    this.root.style.setProperty("--columns", columns.map(column => column.width).join(" "));
    this.showHeadings(sort);
    this.content.style.height = `${rows.length * LIST_ROW}px`;
    this.scroller.ariaRowCount = rows.length;
    if (hasMoved) this.reveal(this.cursor);
    this.draw();
  }

  showHeadings(sort) {
    const titles = this.columns.map(column => column.title).join("\n");
    if (titles !== this.titles) {
      this.titles = titles;
      this.headings.replaceChildren(...this.columns.map(({ title, key, style = "" }) =>
        element("div", { className: style, role: "columnheader" },
                key && this.on.sort ? element("button", { value: key, onclick: () => this.on.sort(key) }, title) : title)));
    }
    this.columns.forEach(({ key }, i) => {
      this.headings.children[i].ariaSort = sort === key ? "ascending" : sort === `-${key}` ? "descending" : null;
    });
  }

  reveal(index) {
    const { scrollTop, clientHeight } = this.scroller;
    const top = Math.max(0, index) * LIST_ROW;
    const nearest = clamp(scrollTop, top + LIST_ROW - clientHeight, top);
    this.scroller.scrollTop = Math.abs(nearest - scrollTop) > LIST_ROW ? top - clientHeight / 2 : nearest;
  }

  move(index, isStep) {
    this.cursor = clamp(index, 0, this.rows.length - 1);
    this.reveal(this.cursor);
    this.draw();
    this.on.select?.(this.rows[this.cursor], isStep);
  }

  press(event) {
    if (this.rows.length === 0 || event.altKey) return;
    const page = Math.floor(this.scroller.clientHeight / LIST_ROW);
    const step = { ArrowUp: -1, ArrowDown: 1, PageUp: -page, PageDown: page, Home: -Infinity, End: Infinity }[event.key];
    if (step) this.move(this.cursor + step, true);
    else if (event.key === "Enter") this.on.open?.(this.rows[Math.max(0, this.cursor)]);
    else return;
    event.preventDefault();
  }

  draw() {
    if (this.rows.length === 0) return this.content.replaceChildren(element("p", { className: "empty" }, this.empty));
    const first = Math.max(0, Math.floor(this.scroller.scrollTop / LIST_ROW));
    const shown = this.rows.slice(first, first + Math.ceil(this.scroller.clientHeight / LIST_ROW) + 1);
    this.content.replaceChildren(...shown.map((row, i) => this.drawRow(row, first + i)));
    this.scroller.setAttribute("aria-activedescendant", this.cursor < 0 ? "" : `${this.root.id}-${this.cursor}`);
  }

  drawRow(row, index) {
    const line = element("div", {
      id: `${this.root.id}-${index}`,
      className: `row ${this.classOf(row)}`,
      role: "row",
      ariaRowIndex: index + 1,
      ariaSelected: index === this.cursor,
    });
    line.style.top = `${index * LIST_ROW}px`;
    for (const { cell, style = "", fill } of this.columns) {
      const made = line.appendChild(element("div", { className: style, role: "gridcell" }, ...[cell(row)].flat()));
      if (!fill) continue;
      made.classList.add("bar");
      made.style.setProperty("--fill", `${100 * fill(row) || 0}%`);
    }
    return line;
  }
}

function swatch(colour) {
  const made = element("span", { className: "swatch" });
  made.style.background = `var(--${colour}-mark, var(--${colour}))`;
  return made;
}
