// Plots the results that follow this script in the page. Each is the JSON of one interval, or of the totals:
//
//   time     The interval's end, in seconds; null for totals.
//   series   Those that are new: an event or a metric, in one CPU, thread or other aggregate.
//   values   [series, number or null], and then its doubts if it is not simply exact.

const HEIGHT = 150, LEFT = 58, RIGHT = 8, TOP = 8, BOTTOM = 20;
const precise = new Intl.NumberFormat("en-US", { maximumFractionDigits: 2, maximumSignificantDigits: 3, roundingPriority: "morePrecision" }).format;
const compact = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 }).format;
const secondsText = time => `${+time.toFixed(4)} s`;

function readResults() {
  const series = [], intervals = [], notes = new Set();
  for (const { textContent } of document.querySelectorAll(".results")) {
    let results;
    try {
      results = JSON.parse(textContent);
    } catch {
      notes.add("The file is cut short, and its last interval is left out.");
      continue;
    }
    for (const each of results.series) series.push({ ...each, points: [] });
    for (const note of results.notes) notes.add(note);
    const start = Math.max(intervals.at(-1)?.end ?? 0, results.elapsed > 0 ? results.time - results.elapsed : 0);
    for (const [index, value, doubts = null] of results.values) {
      if (results.time === null) series[index].total = { value, doubts };
      else series[index].points[intervals.length] = { value, doubts };
    }
    if (results.time !== null) intervals.push({ start, end: results.time });
  }
  return { series, intervals, notes };
}

const isDoubtful = ({ doubts }) => doubts !== null && (doubts.status !== "exact" || doubts.isPartial || doubts.isOutOfRange);

/** `scale` turns a count into what is plotted. */
function describePoint({ value, doubts }, scale, unit) {
  const reason = doubts?.reason ? `: ${doubts.reason}` : "";
  if (value === null) return `${{ unsupported: "not supported", not_counted: "not counted" }[doubts?.status] ?? "no value"}${reason}`;
  const words = [
    doubts?.status === "estimated" && `estimated from ${(100 * doubts.coverage).toFixed(1)}% of the time`,
    doubts?.status === "simulated" && "simulated",
    doubts?.isPartial && "partial",
    doubts?.isOutOfRange && "out of range",
  ].filter(Boolean);
  const error = doubts?.error ? ` ± ${precise(doubts.error * scale)}` : "";
  return [`${precise(value * scale)}${error} ${unit}`.trim(), ...words].join(", ") + reason;
}

/** One event or metric, with a line for each aggregate. An interval's value is a step as wide as the interval. */
class Chart {
  constructor(page, series) {
    Object.assign(this, { page, series });
    const [{ name, isSystemWide }] = series;
    this.unit = element("span", { className: "faint" });
    this.readout = element("div", { className: "readout" });
    this.canvas = element("canvas", { role: "img", ariaLabel: `${name} over time` });
    this.root = element("section", {}, element("h2", {}, isSystemWide ? `${name} (system-wide) ` : `${name} `, this.unit));
    const points = series.flatMap(each => each.points);
    this.hasValues = points.some(point => point.value !== null);
    if (!this.hasValues) {
      this.root.append(element("div", { className: "reason" }, points.length ? describePoint(points[0]) : "no value"));
      return;
    }
    this.root.append(this.readout, this.canvas);

    const timeAt = event => page.from + (clamp(event.offsetX - LEFT, 0, this.width) * (page.to - page.from)) / this.width;
    this.canvas.onpointerdown = event => {
      page.anchor = timeAt(event);
      this.canvas.setPointerCapture(event.pointerId);
    };
    this.canvas.onpointermove = event => {
      page.point(timeAt(event));
      showTip(event, this.describe());
    };
    this.canvas.onpointerup = event => page.endDrag(timeAt(event));
    this.canvas.onpointercancel = () => (page.anchor = null);
    this.canvas.onpointerleave = event => showTip(event);
  }

  get shown() {
    return this.series.filter(each => !this.page.state.only || each.label === this.page.state.only || each.label === "");
  }

  get isRate() {
    return this.series[0].addsUp && this.page.state.per !== "interval";
  }

  get unitText() {
    return this.series[0].unit + (this.isRate ? "/s" : "");
  }

  scaleOf({ start, end }) {
    return this.isRate && end > start ? 1 / (end - start) : 1;
  }

  /** The interval under the cursor, and its largest values. */
  describe() {
    const { cursor, intervals } = this.page;
    const interval = intervals[cursor];
    const present = this.shown.filter(each => each.points[cursor]);
    present.sort((a, b) => (b.points[cursor].value ?? -Infinity) - (a.points[cursor].value ?? -Infinity) || 0);
    return [`${secondsText(interval.start)} to ${secondsText(interval.end)}`, ...present.slice(0, 12).map(({ label, points }) =>
      (label && `${label}: `) + describePoint(points[cursor], this.scaleOf(interval), this.unitText))];
  }

  summary() {
    const points = this.shown.flatMap(each => each.points);
    const count = (isOne, what) => points.some(isOne) && `${points.filter(isOne).length} of ${points.length} ${what}`;
    const [{ total, unit }] = this.series;
    return [
      this.series.length === 1 && total && `In all: ${describePoint(total, 1, unit)}`,
      count(point => point.value !== null && isDoubtful(point), "values are not exact"),
      count(point => point.value === null, "values are missing"),
    ].filter(Boolean);
  }

  xOf(time) {
    return LEFT + clamp((time - this.page.from) / (this.page.to - this.page.from), 0, 1) * this.width;
  }

  /** Draws the plot, and keeps a copy to put the cursor on. */
  draw() {
    if (!this.hasValues) return;
    const { page } = this;
    this.unit.textContent = this.unitText === "/s" ? "per second" : this.unitText;
    this.width = this.root.clientWidth - LEFT - RIGHT;
    this.plot = element("canvas");
    const context = clearedContext(this.plot, this.root.clientWidth, HEIGHT);
    const visible = [...page.intervals.entries()].filter(([, { start, end }]) => end > page.from && start < page.to);
    let least = 0, most = 0;
    for (const { points } of this.shown) {
      for (const [i, interval] of visible) {
        const value = (points[i]?.value ?? 0) * this.scaleOf(interval);
        least = Math.min(least, value);
        most = Math.max(most, value);
      }
    }
    const step = roundStep((most - least || 1) / 4);
    least = Math.floor(least / step) * step;
    most = Math.max(Math.ceil(most / step) * step, least + step);
    const yOf = value => TOP + clamp((most - value) / (most - least), 0, 1) * (HEIGHT - TOP - BOTTOM);
    this.drawAxes(context, yOf, least, most, step);
    for (const each of this.shown) this.drawSeries(context, each, visible, yOf);
    this.drawCursor();
  }

  drawAxes(context, yOf, least, most, step) {
    const { colours, from, to } = this.page;
    context.textAlign = "right";
    for (let line = Math.round(least / step); line <= Math.round(most / step); line++) {
      context.fillStyle = colours.rule;
      context.fillRect(LEFT, Math.round(yOf(line * step)), this.width, 1);
      context.fillStyle = colours.faint;
      context.fillText(compact(line * step || 0), LEFT - 6, yOf(line * step));
    }
    context.textAlign = "center";
    const stride = roundStep(((to - from) * 80) / this.width);
    for (let time = Math.ceil(from / stride) * stride; time <= to; time += stride) {
      context.fillRect(this.xOf(time), HEIGHT - BOTTOM, 1, 4);
      if (this.xOf(time) < LEFT + this.width - 12) context.fillText(secondsText(time), this.xOf(time), HEIGHT - 8);
    }
  }

  drawSeries(context, { label, points }, visible, yOf) {
    const [exact, doubtful, errors, gaps] = [new Path2D(), new Path2D(), new Path2D(), new Path2D()];
    // Among several lines, one line's gap is a strip and leaves the others clear.
    const gapTop = this.shown.length > 1 ? HEIGHT - BOTTOM - 8 : TOP;
    let last = null;
    for (const [i, interval] of visible) {
      const point = points[i];
      const left = this.xOf(interval.start), right = this.xOf(interval.end);
      if (point?.value === null) gaps.rect(left, gapTop, Math.max(right - left, 2), HEIGHT - BOTTOM - gapTop);
      if (!point || point.value === null) {
        last = null;
        continue;
      }
      const scale = this.scaleOf(interval);
      const y = yOf(point.value * scale);
      const path = isDoubtful(point) ? doubtful : exact;
      const isJoined = last !== null && left - last.right < 0.5;
      if (!isJoined || last.path !== path) path.moveTo(left, isJoined ? last.y : y);
      path.lineTo(left, y);
      path.lineTo(right, y);
      last = { path, right, y };
      const error = point.doubts?.error;
      if (!error) continue;
      const top = yOf((point.value + error) * scale);
      errors.rect(left, top, right - left, yOf((point.value - error) * scale) - top);
    }
    context.strokeStyle = context.fillStyle = this.page.colourOf(label);
    context.globalAlpha = 0.18;
    context.fill(errors);
    context.globalAlpha = 1;
    context.lineWidth = 1.5;
    context.stroke(exact);
    context.setLineDash([2, 3]);
    context.stroke(doubtful);
    context.setLineDash([]);
    context.fillStyle = hatching(context, this.shown.length > 1 ? context.strokeStyle : this.page.colours.faint);
    context.fill(gaps);
  }

  drawCursor() {
    if (!this.hasValues) return;
    const { cursor, anchor, time, intervals, colours } = this.page;
    const context = clearedContext(this.canvas, this.root.clientWidth, HEIGHT);
    context.drawImage(this.plot, 0, 0, this.root.clientWidth, HEIGHT);
    this.readout.textContent = (cursor === null ? this.summary() : this.describe()).join(" · ");
    if (cursor === null) return;
    const [start, end] = (anchor === null ? [intervals[cursor].start, intervals[cursor].end] : [anchor, time]).map(at => this.xOf(at));
    context.fillStyle = colours.accent;
    context.globalAlpha = 0.16;
    context.fillRect(Math.min(start, end), TOP, Math.max(2, Math.abs(end - start)), HEIGHT - TOP - BOTTOM);
  }
}

function hatching(context, colour) {
  const tile = element("canvas", { width: 6, height: 6 }).getContext("2d");
  tile.fillStyle = colour;
  for (let i = 0; i < 6; i++) tile.fillRect(i, 5 - i, 1, 1);
  return context.createPattern(tile.canvas, "repeat");
}

/** What is being looked at is in the URL: `time`, `per`, `only` and `theme`. */
class Plots {
  constructor({ series, intervals, notes }) {
    Object.assign(this, { intervals, cursor: null, anchor: null });
    this.labels = [...new Set(series.map(each => each.label).filter(Boolean))];
    const subjects = new Map();
    for (const each of [...series].sort((a, b) => b.isMetric - a.isMetric || a.subject - b.subject)) {
      if (!subjects.has(each.subject)) subjects.set(each.subject, []);
      subjects.get(each.subject).push(each);
    }
    this.charts = [...subjects.values()].map(own => new Chart(this, own));

    byId("title").textContent = document.title;
    byId("heading").textContent = `${intervals.length} interval${intervals.length === 1 ? "" : "s"} in ${secondsText(intervals.at(-1)?.end ?? 0)}`;
    byId("notes").append(...[...notes].map(note => element("li", {}, note)));
    byId("notes").hidden = notes.size === 0;
    byId("aggregates").hidden = this.labels.length === 0;
    byId("aggregates").append(...this.labels.map(label =>
      element("button", { onclick: () => this.set({ only: this.state.only === label ? "" : label }) }, label)));
    byId("charts").append(...this.charts.map(chart => chart.root));
    byId("per").onchange = () => this.set({ per: byId("per").value });
    byId("unzoom").onclick = () => this.set({ time: "" });
    byId("theme").onclick = () => this.set({ theme: document.documentElement.dataset.theme === "dark" ? "light" : "dark" });
    onkeydown = event => this.press(event);
    onhashchange = onresize = matchMedia("(prefers-color-scheme: dark)").onchange = () => this.draw();
    for (const chart of this.charts) chart.canvas.style.height = `${HEIGHT}px`;
    this.draw();
  }

  set(changes) {
    const entries = Object.entries({ ...this.state, ...changes }).filter(([, value]) => value);
    history.pushState(null, "", `#${new URLSearchParams(entries)}`.replaceAll("%2C", ","));
    this.draw();
  }

  colourOf(label) {
    const lightness = document.documentElement.dataset.theme === "dark" ? 65 : 42;
    return label ? `hsl(${215 + 137.5 * this.labels.indexOf(label)} 70% ${lightness}%)` : this.colours.accent;
  }

  draw() {
    this.state = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
    setTheme(this.state.theme);
    this.colours = Object.fromEntries(["rule", "faint", "accent"].map(name => [name, cssValue(`--${name}`)]));
    const [from, to] = (this.state.time ?? "").split(",").map(parseFloat);
    const isZoomed = from < to && Number.isFinite(to - from);
    [this.from, this.to] = isZoomed ? [from, to] : [0, this.intervals.at(-1)?.end || 1];
    byId("unzoom").hidden = !isZoomed;
    byId("per").selectedIndex = this.state.per === "interval" ? 1 : 0;
    this.labels.forEach((label, i) => {
      const button = byId("aggregates").children[i];
      button.ariaPressed = !this.state.only || this.state.only === label;
      button.style.borderLeftColor = this.colourOf(label);
    });
    for (const chart of this.charts) chart.draw();
  }

  point(time) {
    this.time = time;
    const index = this.intervals.findIndex(interval => time < interval.end);
    const cursor = index < 0 ? this.intervals.length - 1 : index;
    if (cursor === this.cursor && this.anchor === null) return;
    this.cursor = cursor;
    for (const chart of this.charts) chart.drawCursor();
  }

  zoom(from, to) {
    this.set({ time: `${+from.toFixed(6)},${+to.toFixed(6)}` });
  }

  endDrag(time) {
    const { anchor } = this;
    this.anchor = null;
    if (anchor !== null && Math.abs(time - anchor) > (this.to - this.from) / 100) this.zoom(Math.min(anchor, time), Math.max(anchor, time));
  }

  press(event) {
    if (event.altKey || event.ctrlKey || event.metaKey || event.target === byId("per") || this.intervals.length === 0) return;
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (step) {
      const { start, end } = this.intervals[clamp((this.cursor ?? -1) + step, 0, this.intervals.length - 1)];
      const shift = Math.min(0, start - this.from) + Math.max(0, end - this.to);
      if (shift && this.state.time) this.zoom(this.from + shift, this.to + shift);
      this.point((start + end) / 2);
    } else if (event.key === "+") {
      const middle = this.time ?? (this.from + this.to) / 2;
      this.zoom((this.from + middle) / 2, (this.to + middle) / 2);
    } else if (event.key === "Escape") {
      this.cursor = null;
      this.set({ time: "" });
    }
  }
}

const opened = new Promise(resolve => addEventListener("DOMContentLoaded", resolve)).then(() => new Plots(readResults()));
