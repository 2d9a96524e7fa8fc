// What is being looked at. All of it is in the URL, as text; the rest of the page is drawn from it.

const TABS = ["flame", "inverted", "functions", "calls", "source"];
const grouped = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 }).format;
const seconds = time => (time / 1e9).toFixed(9).replace(/\.?0+$/, "") || "0";

/** Two decimals, as printf has them: a tie goes to the even digit. */
const percentage = value => `${Math.abs(value * 8) % 4 === 1 ? value.toFixed(3).slice(0, -1) : value.toFixed(2)}%`;

function duration(time) {
  const size = Math.abs(time);
  if (size >= 1e9) return `${(time / 1e9).toFixed(3)} s`;
  return size >= 1e6 || size === 0 ? `${(time / 1e6).toFixed(1)} ms` : `${(time / 1e3).toFixed(1)} µs`;
}

/** A C++, Rust or Java name without its type, its parameters and the arguments of its templates. */
function briefName(name) {
  if (name.startsWith("[")) return name;
  let brief = "", depth = 0;
  for (const [piece] of name.replace(/\(anonymous namespace\)::|__cxx11::/g, "").matchAll(/operator\W+?(?=[(<]|$)|->|./g)) {
    // Rust's "<T as Trait>::f" and Go's "pkg.(*T).f" have brackets that hold the name itself.
    const opens = (piece === "<" || piece === "(") && (depth > 0 || /[^.:<]$/.test(brief));
    if (opens) depth++;
    else if (depth > 0) depth -= piece === ">" || piece === ")" ? 1 : 0;
    else brief += piece;
  }
  const isCall = /\w\(.*\)$|> ?\(|^\S+ .*<.*>$/.test(name) && !/operator |^<| \(/.test(name);
  return brief.replace(/ const$|\[abi:\w+\]/g, "").replace(isCall ? /^[^{]* / : /^/, "");
}

class View {
  constructor(profile, draw) {
    this.profile = profile;
    this.draw = draw;
    this.memos = new Map();
    this.briefNames = [];
    this.read();
    addEventListener("hashchange", () => {
      this.read();
      draw();
    });
  }

  read() {
    this.state = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  }

  /** An empty value removes a key. Steps that come in a stream, as from typing, replace each other in the history. */
  set(changes, { isStep = false } = {}) {
    this.state = Object.fromEntries(Object.entries({ ...this.state, ...changes }).filter(([, value]) => value));
    const isContinued = isStep && this.wasStep;
    this.wasStep = isStep;
    clearTimeout(this.storing);
    // Browsers refuse a flood of changes to the history.
    if (isContinued) this.storing = setTimeout(() => this.store("replaceState"), 150);
    else this.store("pushState");
    this.draw();
  }

  endSteps() {
    clearTimeout(this.storing);
    this.store("replaceState");
    this.wasStep = false;
  }

  store(method) {
    const hash = `#${new URLSearchParams(this.state)}`.replaceAll("%2C", ",");
    if (hash !== (location.hash || "#")) history[method](null, "", hash);
  }

  /** Keeps what `make` returns, until one of its inputs changes. */
  memo(name, inputs, make) {
    const last = this.memos.get(name);
    if (last?.inputs.every((input, i) => input === inputs[i])) return last.value;
    const value = make();
    this.memos.set(name, { inputs, value });
    return value;
  }

  get tab() {
    return TABS.includes(this.state.view) ? this.state.view : TABS[0];
  }

  /** An event's name, or its place if an earlier one has that name. */
  keyOfEvent(index) {
    const names = this.profile.sides[0].events.map(event => event.name);
    return names.indexOf(names[index]) === index ? names[index] : `${index}`;
  }

  get event() {
    return this.memo("event", [this.state.event], () => {
      const { events, tracks } = this.profile.sides[0];
      const named = events.findIndex((_, index) => this.keyOfEvent(index) === this.state.event);
      return named >= 0 ? named : Math.max(0, events.findIndex((_, i) => tracks.some(track => track.event === i)));
    });
  }

  /** Two times from the URL, on whole ticks; or null. */
  interval(key) {
    const { tick } = this.profile;
    const ends = (this.state[key] ?? "").split(",").map(end => Math.round((parseFloat(end) * 1e9) / tick) * tick);
    return ends.length === 2 && ends[0] >= 0 && ends[0] < ends[1] && ends[1] < Infinity ? ends : null;
  }

  get threads() {
    return new Set(this.state.threads?.split(","));
  }

  /** That of everything is the slowest to make and the most often returned to, so it is kept apart. */
  get selection() {
    const { time, threads } = this.state;
    return this.memo(time || threads ? "selection" : "everything", [this.event, time, threads],
                     () => new Selection(this.profile, this.event, this.interval("time"), this.threads));
  }

  /** The chosen function; 0 if there is none. */
  get fn() {
    const { function: name, binary } = this.state;
    return this.memo("function", [name, binary], () => {
      const { names, binaries } = this.profile;
      const [dso, skipped = 0] = binary?.split("/") ?? [];
      const found = [...names.keys()].filter(fn => names[fn] === name && (dso ? binaries[fn] === dso : binaries[fn]));
      return found[skipped] ?? 0;
    });
  }

  /** The changes that choose a function. Binaries in different folders may have one name, and are then counted. */
  choosing(fn) {
    const { names, binaries } = this.profile;
    const unzoomed = { callers: "", callees: "" };
    if (!isCode(this.profile, fn)) return { ...unzoomed, function: "", binary: "" };
    let twins = 0;
    for (let other = 0; other < fn; other++) twins += names[other] === names[fn] && binaries[other] === binaries[fn];
    return { ...unzoomed, function: names[fn], binary: binaries[fn] + (twins ? `/${twins}` : "") };
  }

  /** Null, or the functions that match and the nodes under them. What is no regular expression is sought as text. */
  get search() {
    const text = this.state.search;
    return this.memo("search", [text], () => {
      if (!text) return null;
      let pattern = null;
      try {
        pattern = new RegExp(text, "i");
      } catch {}
      const matches = Uint8Array.from(this.profile.names, (name, fn) =>
        fn > 0 && (pattern ? name === text || pattern.test(name) : name.toLowerCase().includes(text.toLowerCase())));
      return { matches, isLiteral: !pattern, marks: markNodes(this.profile, matches) };
    });
  }

  /** The nodes whose samples the timeline picks out: those of the search, or else of the chosen function. */
  get marks() {
    const { fn, search } = this;
    if (search || !fn) return search?.marks ?? null;
    return this.memo("marks", [fn], () => markNodes(this.profile, new Uint8Array(this.profile.names.length).fill(1, fn, fn + 1)));
  }

  get colours() {
    const theme = document.documentElement.dataset.theme;
    const names = [...KINDS, "match", "higher", "lower", "unclear", "page", "panel", "rule", "text", "faint", "accent", "chosen"];
    return this.memo("colours", [theme], () => ({
      ...Object.fromEntries(names.map(name => [name, cssValue(`--${name}`)])),
      marks: KINDS.map(kind => cssValue(`--${kind}-mark`) || cssValue(`--${kind}`)),
    }));
  }

  briefName(fn) {
    const name = this.profile.names[fn];
    return (this.briefNames[fn] ??= (isCode(this.profile, fn) && briefName(name)) || name);
  }

  /** The brief name, split after each of its scopes. */
  nameParts(fn) {
    const brief = this.briefName(fn);
    // A space means a JIT's "name file:line", or words. A dot may start the suffix of a clone.
    if (!isCode(this.profile, fn) || /^\[|^[^{]* /.test(brief)) return [brief];
    return brief.split(/(?<=::|[./](?=[A-Za-z<]{2})(?!(?:constprop|isra|part|cold|lto_priv)\b))/);
  }

  /** The whole name, unless its templates would bury the part that tells it from others. */
  readableName(fn) {
    return this.profile.names[fn].length > 80 ? this.briefName(fn) : this.profile.names[fn];
  }

  /** The period that shares are of, for the profile or at BASELINE. */
  whole(side = 0) {
    const { events, weight } = this.selection;
    return this.state.shares === "selection" ? weight[side] : events[side / 2].period;
  }

  /** Returns what gives a weight's share in percent. */
  sharing(side = 0) {
    const whole = this.whole(side) || Infinity;
    return weight => (100 * weight[side]) / whole;
  }

  percent(weight, side = 0) {
    return percentage(this.sharing(side)(weight));
  }

  amount(period) {
    const { unit } = this.selection.events[0];
    return unit === "ns" ? duration(period) : `${grouped(period)} ${unit}`;
  }

  describe(weight, side = 0) {
    const samples = weight[side + SAMPLES];
    return `${this.percent(weight, side)}, ${this.amount(weight[side])}, ${grouped(samples)} sample${samples === 1 ? "" : "s"}`;
  }

  describeChange(weight) {
    const { change, noise, verdict } = changeOf(weight);
    return `${change > 0 ? "+" : ""}${this.amount(change)} ± ${this.amount(noise)}: ${verdict}`;
  }
}
