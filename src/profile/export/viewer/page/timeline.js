// A lane of activity for each process and thread, on which a range of time and some threads can be chosen.

const LANE = 22;
const RULER = 20;
const BIN = 2; // Pixels.
const MARKED = KINDS.length; // In a bin, the place after the kinds has the samples that are picked out.
const BIN_SIZE = MARKED + 1;
const LONG_TRACK = 5000; // With this many samples, a track's bins are kept for each lane that has it.

/** Each side has a lane for all of it, and then its processes, the heaviest first, each with its threads. */
function lanesOf(profile, event) {
  const lanes = [];
  const total = tracks => tracks.reduce((sum, track) => sum + track.total, 0);
  for (const [index, side] of profile.sides.entries()) {
    const tracks = side.tracks.filter(track => track.event === event);
    const processes = new Map();
    for (const track of tracks) {
      const key = `${track.thread.recording} ${track.thread.pid}`;
      if (!processes.has(key)) processes.set(key, []);
      processes.get(key).push(track);
    }
    const heads = profile.isDiff || processes.size > 1;
    if (heads) lanes.push({ name: !profile.isDiff ? "All" : index ? "Baseline" : "New", id: "", indent: 0, tracks, isGroup: true });
    for (const own of [...processes.values()].sort((a, b) => total(b) - total(a))) {
      const { pid, process, recording } = own[0].thread;
      const file = side.recordings.length > 1 ? side.recordings[recording] : "";
      if (own.length > 1) lanes.push({ name: process, id: pid, file, indent: +heads, tracks: own, isGroup: true });
      // Every thread of a wall-clock profile has as much time as it lived.
      own.sort((a, b) => (a.isSpan ? 0 : b.total - a.total) || a.thread.tid - b.thread.tid);
      for (const track of own) {
        lanes.push({ name: track.thread.name, id: track.thread.tid, file, indent: heads + (own.length > 1), tracks: [track] });
      }
    }
  }
  // A comparison shows both of its sides at the top.
  return profile.isDiff ? [...lanes.filter(lane => lane.id === ""), ...lanes.filter(lane => lane.id !== "")] : lanes;
}

class Timeline {
  constructor(root, view) {
    Object.assign(this, { root, view, cursor: 0, dragged: null });
    this.canvas = element("canvas");
    this.extent = element("div");
    this.sheet = element("div", { className: "sheet", tabIndex: 0, role: "application", ariaLabel: "Timeline" }, this.extent);
    root.classList.add("drawn");
    root.append(this.canvas, this.sheet);

    this.sheet.onscroll = this.sheet.onfocus = this.sheet.onblur = () => this.draw();
    this.sheet.onpointerdown = event => this.startDrag(event);
    this.sheet.onpointermove = event => (this.dragged ? this.drag(event) : this.hover(event));
    this.sheet.onpointerup = event => this.endDrag(event);
    this.sheet.onpointercancel = () => (this.dragged = null);
    this.sheet.onpointerleave = event => showTip(event);
    this.sheet.onkeydown = event => this.press(event);
  }

  focus() {
    this.sheet.focus();
  }

  show() {
    const { view } = this;
    const { profile, event } = view;
    this.lanes = view.memo("lanes", [event], () => lanesOf(profile, event));
    this.cursor = clamp(this.cursor, 0, Math.max(0, this.lanes.length - 1));
    const height = RULER + this.lanes.length * LANE;
    this.extent.style.height = `${height}px`;
    this.root.style.height = `${height + 2}px`;
    this.left = Math.min(220, Math.round(this.sheet.clientWidth / 3));
    this.width = Math.max(BIN, this.sheet.clientWidth - this.left - 6);
    [this.from, this.to] = view.interval("window") ?? [0, profile.end];
    this.bins = view.memo(view.marks ? "marked bins" : "bins", [this.lanes, this.width, this.from, this.to, view.marks], () => new Map());
    this.draw();
  }

  xOf(time) {
    return this.left + ((time - this.from) * this.width) / (this.to - this.from);
  }

  /** The time at a place, rounded to what a pixel can tell. */
  timeAt(x) {
    const step = Math.max(this.view.profile.tick, 10 ** Math.floor(Math.log10((this.to - this.from) / this.width)));
    const time = this.from + (clamp(x - this.left, 0, this.width) * (this.to - this.from)) / this.width;
    return Math.max(0, Math[x >= this.left + this.width ? "ceil" : "round"](time / step) * step);
  }

  /** Adds a track's periods to bins, by kind. A clock's sample is spread over the time that it stands for. */
  addToBins(bins, track, isClock, marks) {
    const { from, to } = this;
    const kindOfNode = this.view.profile.nodes.kind;
    const { time, period, node } = track;
    const count = bins.length / BIN_SIZE;
    const binsPerTime = count / (to - from);
    const end = samplesBefore(track, to + (isClock ? track.longest : 1));
    for (let i = samplesBefore(track, from); i < end; i++) {
      const own = kindOfNode[node[i]];
      const kind = marks !== null && marks[node[i]] ? MARKED : own === INLINED ? USER : own;
      const last = (time[i] - from) * binsPerTime;
      const first = last - period[i] * binsPerTime;
      const lastBin = last < count ? last | 0 : count - 1;
      if (!isClock || (first >= lastBin && last <= count)) {
        bins[lastBin * BIN_SIZE + kind] += isClock ? last - first : period[i];
        continue;
      }
      for (let bin = Math.max(0, Math.floor(first)); bin < last && bin < count; bin++) {
        bins[bin * BIN_SIZE + kind] += Math.min(last, bin + 1) - Math.max(first, bin);
      }
    }
  }

  /** A new array, with the sum of these tracks' bins. */
  sumOfBins(tracks) {
    const bins = new Float64Array(Math.ceil(this.width / BIN) * BIN_SIZE);
    for (const track of tracks) {
      if (track.count < LONG_TRACK) {
        this.addToBins(bins, track, this.isClock, this.view.marks);
        continue;
      }
      if (!this.bins.has(track)) {
        this.bins.set(track, new Float64Array(bins.length));
        this.addToBins(this.bins.get(track), track, this.isClock, this.view.marks);
      }
      const own = this.bins.get(track);
      for (let at = 0; at < bins.length; at++) bins[at] += own[at];
    }
    return bins;
  }

  /** A lane's bins and the largest of their sums. For a clock, 1 is all of a bin's time. */
  binsOf(lane) {
    if (!this.bins.has(lane)) {
      const bins = this.sumOfBins(lane.tracks);
      let peak = 0;
      for (let at = 0; at < bins.length; at += BIN_SIZE) {
        let sum = 0;
        for (let kind = 0; kind < BIN_SIZE; kind++) sum += bins[at + kind];
        peak = Math.max(peak, sum);
      }
      this.bins.set(lane, { bins, peak });
    }
    return this.bins.get(lane);
  }

  get isClock() {
    return this.view.profile.sides[0].events[this.view.event].unit === "ns";
  }

  drawActivity(context, lane, y, peak) {
    const { colours } = this.view;
    const { bins } = this.binsOf(lane);
    const count = bins.length / BIN_SIZE;
    const heights = new Float64Array(count);
    const step = this.width / count;
    for (const kind of [MARKED, ...KINDS.keys()]) {
      context.beginPath();
      for (let bin = 0; bin < count; bin++) {
        const value = bins[bin * BIN_SIZE + kind];
        if (value === 0) continue;
        // Even one sample shows.
        const height = Math.min(Math.max((value / peak) * (LANE - 3), heights[bin] ? 0 : 2), LANE - 3 - heights[bin]);
        heights[bin] += height;
        context.rect(this.left + bin * step, y + LANE - 1 - heights[bin], step, height);
      }
      context.fillStyle = kind !== MARKED ? colours.marks[kind] : this.view.search ? colours.match : colours.accent;
      context.fill();
    }
  }

  drawName(context, lane, y) {
    const { colours } = this.view;
    const id = lane.file ? `${lane.file} ${lane.id}`.slice(-18) : `${lane.id && lane.tracks[0].thread.side ? "old " : ""}${lane.id}`;
    const idStart = this.left - 8 - context.measureText(id).width;
    context.fillStyle = colours.faint;
    context.fillText(id, idStart, y + LANE / 2);
    context.save();
    context.beginPath();
    context.rect(0, y, idStart - 4, LANE);
    context.clip();
    context.font = `${lane.isGroup ? "600 " : ""}${context.font}`;
    context.fillStyle = colours.text;
    context.fillText(lane.name, 10 + 10 * lane.indent, y + LANE / 2);
    context.restore();
  }

  drawRuler(context, width) {
    const { colours, profile } = this.view;
    context.fillStyle = colours.panel;
    context.fillRect(0, 0, width, RULER);
    context.fillStyle = colours.faint;
    if (profile.duration === 0) return context.fillText("The samples have no times, or all the same.", this.left, RULER / 2);
    const step = roundStep(((this.to - this.from) * 90) / this.width);
    for (let time = Math.ceil(this.from / step) * step; time <= this.to; time += step) {
      context.fillRect(Math.round(this.xOf(time)), 5, 1, RULER - 5);
      const label = `${seconds(time)} s`, x = this.xOf(time) + 4;
      if (x + context.measureText(label).width < width) context.fillText(label, x, RULER / 2);
    }
  }

  /** The range that is chosen, or being dragged. */
  get range() {
    return this.dragged?.range ?? this.view.interval("time");
  }

  draw() {
    if (!this.lanes) return;
    const { colours, threads, selection } = this.view;
    const { clientWidth: width, clientHeight: height, scrollTop } = this.sheet;
    const context = clearedContext(this.canvas, width, height);
    const first = Math.floor(scrollTop / LANE);
    const shown = this.lanes.slice(first, first + Math.ceil(height / LANE));
    const selected = new Set(selection.tracks.flat());
    // Threads share one scale, and so do the two sides of a comparison.
    const peakOf = lanes => Math.max(+this.isClock, ...lanes.map(lane => this.binsOf(lane).peak));
    const threadPeak = this.isClock ? 1 : peakOf(shown.filter(lane => !lane.isGroup));
    shown.forEach((lane, i) => {
      const y = RULER + (first + i) * LANE - scrollTop;
      if (this.isChosen(lane, threads)) {
        context.fillStyle = colours.chosen;
        context.fillRect(0, y, this.left - 3, LANE);
      }
      context.globalAlpha = lane.tracks.some(track => selected.has(track)) ? 1 : 0.3;
      this.drawName(context, lane, y);
      const peers = lane.id === "" && this.view.profile.isDiff ? this.lanes.slice(0, 2) : [lane];
      this.drawActivity(context, lane, y, lane.isGroup ? peakOf(peers) : threadPeak);
      context.globalAlpha = 1;
      context.fillStyle = colours.rule;
      context.fillRect(this.left, y + LANE - 1, this.width, 0.5);
      context.strokeStyle = colours.accent;
      if (first + i === this.cursor && this.sheet.matches(":focus-visible")) context.strokeRect(1.5, y + 0.5, this.left - 5, LANE - 1);
    });
    this.drawRuler(context, width);
    if (!this.range) return;
    const [start, end] = this.range.map(time => clamp(this.xOf(time), this.left, this.left + this.width));
    context.fillStyle = colours.page;
    context.globalAlpha = 0.68;
    context.fillRect(this.left, RULER, start - this.left, height);
    context.fillRect(end, RULER, width - end, height);
    context.fillStyle = colours.accent;
    context.globalAlpha = 0.2;
    context.fillRect(start, 0, end - start, RULER);
    context.globalAlpha = 1;
    for (const x of [start, end]) context.fillRect(x - 1, 0, 2, height);
  }

  isChosen(lane, threads) {
    return lane.tracks.length > 0 && lane.tracks.every(track => threads.has(track.thread.key));
  }

  /** Chooses only a lane's threads, or adds them. In a comparison, the other side's of the same names come along. */
  choose(lane, adds) {
    const { profile, threads: before } = this.view;
    const own = lane.tracks.map(track => track.thread);
    const names = new Set(own.map(thread => thread.name));
    const others = profile.isDiff && own.length ? profile.sides[1 - own[0].side].threads : [];
    const keys = [...own, ...others.filter(thread => names.has(thread.name))].map(thread => thread.key);
    const isUndoing = this.isChosen(lane, before) && (adds || before.size === keys.length);
    const after = new Set(adds ? before : []);
    for (const key of keys) after[isUndoing ? "delete" : "add"](key);
    this.view.set({ threads: lane.id === "" ? "" : [...after].join(",") });
  }

  placeOf(event) {
    const { left, top } = this.sheet.getBoundingClientRect();
    const x = event.clientX - left, y = event.clientY - top;
    const index = y < RULER ? -1 : Math.floor((y - RULER + this.sheet.scrollTop) / LANE);
    const grip = this.range?.findIndex(time => Math.abs(this.xOf(time) - x) < 4) ?? -1;
    return { x, index, lane: this.lanes[index], grip, isOnName: x < this.left - 4 };
  }

  describe(lane) {
    const what = lane.id === "" ? "" : `, ${lane.isGroup ? "process" : "thread"} ${lane.id}`;
    const period = lane.tracks.reduce((sum, track) => sum + track.total, 0);
    const side = lane.tracks[0]?.thread.side ? " in the baseline" : "";
    return `${lane.name}${what}${lane.file ? ` of ${lane.file}` : ""}: ${this.view.amount(period)}${side}`;
  }

  /** Tells of the lane, and of a thread's stack at that time. */
  hover(event) {
    const { x, lane, grip, isOnName } = this.placeOf(event);
    this.sheet.style.cursor = isOnName ? "pointer" : grip >= 0 ? "ew-resize" : "crosshair";
    const lines = lane ? [this.describe(lane)] : [];
    if (lane && !isOnName) lines.push(`At ${seconds(this.timeAt(x))} s`);
    if (lane && !isOnName && !lane.isGroup) {
      const [track] = lane.tracks;
      const { nodes } = this.view.profile;
      const i = samplesBefore(track, this.timeAt(x - 1));
      const isThere = i < track.count && this.xOf(track.time[i] - (this.isClock ? track.period[i] : 0)) < x + 3;
      for (let node = isThere ? track.node[i] : 0; node && lines.length < 12; node = nodes.parent[node]) {
        if (isCode(this.view.profile, nodes.fn[node])) lines.push(this.view.briefName(nodes.fn[node]));
      }
    }
    showTip(event, lines);
  }

  startDrag(event) {
    const { x, index, lane, grip, isOnName } = this.placeOf(event);
    if (event.button !== 0 || x >= this.sheet.clientWidth) return;
    if (lane) this.cursor = index;
    if (isOnName) return lane && this.choose(lane, event.ctrlKey || event.metaKey || event.shiftKey);
    if (this.view.profile.duration === 0) return;
    this.dragged = { x, anchor: grip >= 0 ? this.range[1 - grip] : this.timeAt(x), range: null };
    this.sheet.setPointerCapture(event.pointerId);
  }

  drag(event) {
    const { x } = this.placeOf(event);
    const { dragged } = this;
    if (!dragged.range && Math.abs(x - dragged.x) < 3) return;
    const [start, end] = (dragged.range = [dragged.anchor, this.timeAt(x)].sort((a, b) => a - b));
    showTip(event, [duration(end - start), `${seconds(start)} to ${seconds(end)} s`]);
    this.setRange(dragged.range);
  }

  /** A click without a drag clears the range. */
  endDrag(event) {
    if (!this.dragged) return;
    const { range } = this.dragged;
    this.dragged = null;
    showTip(event);
    if (range) this.view.endSteps();
    else this.view.set({ time: this.view.state.window });
  }

  setRange([start, end]) {
    this.view.set({ time: start < end ? `${seconds(start)},${seconds(end)}` : "" }, { isStep: true });
  }

  press(event) {
    const across = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    const down = { ArrowUp: -1, ArrowDown: 1, Home: -Infinity, End: Infinity }[event.key];
    if (event.altKey || this.lanes.length === 0) return;
    if (across && this.view.profile.duration > 0) {
      this.moveRange(across, !event.shiftKey, !event.ctrlKey && !event.metaKey);
    } else if (down) {
      this.cursor = clamp(this.cursor + down, 0, this.lanes.length - 1);
      const top = this.cursor * LANE;
      this.sheet.scrollTop = clamp(this.sheet.scrollTop, top + LANE + RULER - this.sheet.clientHeight, top);
      byId("detail").textContent = this.describe(this.lanes[this.cursor]);
      this.draw();
    } else if (event.key === "Enter" || event.key === " ") {
      this.choose(this.lanes[this.cursor], event.key === " ");
    } else {
      return;
    }
    event.preventDefault();
  }

  /** Moves either end, or both, by a round step. The first press chooses a tenth or so at one side. */
  moveRange(direction, movesStart, movesEnd) {
    const step = Math.max(this.view.profile.tick, roundStep((this.to - this.from) / 80));
    const least = Math.floor(this.from / step) * step, most = Math.ceil(this.to / step) * step;
    const range = this.view.interval("time");
    if (!range) return this.setRange(direction > 0 ? [least, least + 5 * step] : [Math.max(0, most - 5 * step), most]);
    const shift = clamp(direction * step, movesStart ? least - range[0] : -step, movesEnd ? most - range[1] : step);
    const moved = [range[0] + shift * movesStart, range[1] + shift * movesEnd];
    if (moved[0] < moved[1]) this.setRange(moved);
  }
}
