// Joins the parts of the page, and draws them when the view changes.

const KIND_NAMES = { user: "User", inlined: "Inlined", kernel: "Kernel", jit: "JIT", runnable: "Waiting for a CPU", waiting: "Waiting" };

class Viewer {
  constructor(profile) {
    const view = (this.view = new View(profile, () => this.schedule()));
    const graph = (id, options) => new Flame(byId(id), view, options);
    this.timeline = new Timeline(byId("timeline"), view);
    this.panel = new FunctionPanel(view);
    this.panes = {
      flame: graph("flame", { key: "zoom", label: "Flame graph", isRising: true }),
      inverted: graph("inverted", { key: "inverted", label: "Inverted graph", isRising: false }),
      functions: new FunctionTable(byId("functions"), view),
      calls: graph("callee-graph", { key: "callees", label: "Graph of callees", isRising: true, isOfFunction: true }),
      source: new CodeView(view),
    };
    this.callerGraph = graph("caller-graph", { key: "callers", label: "Graph of callers", isRising: false, isOfFunction: true });
    this.fillHeader();
    this.connectControls();
    byId("viewer").hidden = false;
    this.draw();
    this.panes[view.tab].focus({ focusVisible: false });
    new ResizeObserver(() => this.schedule()).observe(document.querySelector("main"));
    matchMedia("(prefers-color-scheme: dark)").onchange = () => this.schedule();
  }

  fillHeader() {
    const { profile } = this.view;
    const { events } = profile.sides[0];
    byId("title").textContent = document.title;
    byId("event").append(...events.map(({ name }, index) => new Option(name, this.view.keyOfEvent(index))));
    byId("event").hidden = events.length < 2;
    const notes = byId("notes");
    const count = notes.children.length;
    byId("warnings").hidden = count === 0;
    byId("warnings").firstChild.textContent = `${count > 1 ? `${count} notes. ` : ""}${notes.firstChild?.textContent}`;
    byId("warnings").append(notes);
    notes.hidden = false;
    this.kinds = new Set(profile.frames.kind.filter((_, frame) => frame > 0));
  }

  connectControls() {
    const { view } = this;
    const { events } = view.profile.sides[0];
    const openTab = tab => view.set({ view: tab === TABS[0] ? "" : tab });
    const toggle = key => view.set({ [key]: view.state[key] ? "" : "1", zoom: "", inverted: "", callers: "", callees: "" });
    const actions = {
      theme: () => view.set({ theme: document.documentElement.dataset.theme === "dark" ? "light" : "dark" }),
      help: () => byId("keys").showModal(),
      closer: () => view.interval("time") && view.set({ window: view.state.time }),
      everything: () => view.set({ time: "", window: "", threads: "" }),
      merge: () => toggle("merge"),
      fold: () => toggle("fold"),
      unzoom: () => view.set(Object.fromEntries(this.zoomKeys.map(key => [key, ""]))),
    };
    for (const [id, action] of Object.entries(actions)) byId(id).onclick = action;
    for (const id of ["event", "shares", "colours", "widths"]) byId(id).onchange = () => view.set({ [id]: byId(id).value });
    for (const tab of byId("tabs").children) tab.onclick = () => openTab(tab.value);
    byId("search").oninput = () => view.set({ search: byId("search").value }, { isStep: true });

    const keys = {
      ...Object.fromEntries(TABS.map((tab, i) => [i + 1, () => {
        openTab(tab);
        this.wantsFocus = true;
      }])),
      "/": () => {
        byId("search").focus();
        byId("search").select();
      },
      "?": actions.help,
      a: actions.everything,
      d: actions.theme,
      e: () => view.set({ event: view.keyOfEvent((view.event + 1) % events.length) }),
      m: actions.merge,
      r: actions.fold,
      t: () => this.timeline.focus(),
      z: actions.closer,
      Escape: () => {
        if (this.zoomKeys.some(key => view.state[key])) actions.unzoom();
        else if (view.state.function) view.set(view.choosing(0));
        else if (view.state.search) view.set({ search: "" });
        else actions.everything();
      },
    };
    onkeydown = event => {
      if (event.ctrlKey || event.metaKey || event.altKey || byId("keys").open) return;
      if (event.target === byId("search")) {
        if (event.key === "Escape") view.set({ search: "" });
        if (event.key === "Escape" || event.key === "Enter") this.panes[view.tab].focus();
      } else if (Object.hasOwn(keys, event.key)) {
        event.preventDefault();
        keys[event.key]();
      }
    };
  }

  /** The keys in the URL of the graphs that are showing. */
  get zoomKeys() {
    return { flame: ["zoom"], inverted: ["inverted"], calls: ["callers", "callees"] }[this.view.tab] ?? [];
  }

  /** Draws once before the next frame, however many changes come first. */
  schedule() {
    byId("viewer").ariaBusy = true;
    this.drawing ??= requestAnimationFrame(() => {
      this.drawing = null;
      this.draw();
    });
  }

  draw() {
    const { view } = this;
    const focused = document.activeElement;
    const started = performance.now();
    setTheme(view.state.theme);
    showTip(null);
    this.drawControls();
    this.timeline.show();
    for (const tab of TABS) byId(tab).hidden = tab !== view.tab;
    const aside = document.querySelector("aside");
    aside.hidden = view.tab === "source";
    this.drawPane();
    // After a slow pane the panel waits for the next frame, so that a click is answered sooner.
    this.isPanelLate = !this.isPanelLate && performance.now() - started > LAYOUT_MILLISECONDS;
    if (!aside.hidden && !this.isPanelLate) this.panel.show(view.tab === "calls" ? this.subject : view.fn);
    if (this.wantsFocus || focused.closest("[hidden]")) this.panes[view.tab].focus();
    this.wantsFocus = false;
    byId("viewer").ariaBusy = false;
    if (this.isPanelLate) this.schedule();
  }

  drawControls() {
    const { view } = this;
    const { profile, state, selection, search } = view;
    const [event] = selection.events;
    const command = byId("command").textContent;
    byId("heading").textContent = byId("heading").title =
      `${grouped(event.samples)} samples of ${event.name}, standing for ${view.amount(event.period)}${command && ` · ${command}`}`;
    byId("event").selectedIndex = view.event;
    for (const id of ["shares", "colours", "widths"]) {
      byId(id).selectedIndex = Math.max(0, [...byId(id).options].findIndex(option => option.value === state[id]));
    }
    if (byId("search").value !== (state.search ?? "")) byId("search").value = state.search ?? "";
    byId("matched").textContent = view.memo("matched", [selection, search, state.shares], () =>
      search ? `Matched${search.isLiteral ? " as plain text" : ""}: ${view.percent(selection.weightUnder(search.marks))}` : "");

    const range = view.interval("time");
    const threads = selection.tracks[0].length;
    const parts = [range ? `${seconds(range[0])} to ${seconds(range[1])} s` : "All of the time",
                   `${grouped(threads)} thread${threads === 1 ? "" : "s"}: ${view.describe(selection.weight)}`];
    byId("selected").textContent = parts.join(", ") + (profile.isDiff ? `. Baseline: ${view.describe(selection.weight, BASELINE)}` : "");
    byId("closer").hidden = !range || state.window === state.time;
    byId("everything").hidden = !state.time && !state.window && !state.threads;

    const showsGraph = this.zoomKeys.length > 0;
    for (const tab of byId("tabs").children) tab.ariaSelected = tab.value === view.tab;
    byId("unzoom").hidden = !this.zoomKeys.some(key => state[key]);
    for (const id of ["merge", "fold"]) byId(id).ariaPressed = Boolean(state[id]);
    byId("merge").hidden = profile.isDiff || !showsGraph;
    byId("fold").hidden = !showsGraph;
    byId("colours").hidden = byId("widths").hidden = !profile.isDiff || !showsGraph;
    const legend = profile.isDiff && showsGraph && state.colours !== "kind"
      ? Object.entries({ higher: "Higher", lower: "Lower", unclear: "Within noise" })
      : Object.entries(KIND_NAMES).filter(([kind]) => this.kinds.has(KINDS.indexOf(kind)));
    byId("legend").replaceChildren(...legend.flatMap(([colour, name]) => [swatch(colour), name]));
  }

  /** The chosen function, or else the one with the most samples of its own. */
  get subject() {
    const { fn, selection, profile } = this.view;
    if (fn) return fn;
    const { values } = selection.functions.self;
    return profile.names.reduce((best, _, other) => (values[4 * other] > values[4 * best] ? other : best), 0);
  }

  drawPane() {
    const { view, panes } = this;
    const { selection, tab } = view;
    const side = view.profile.isDiff && view.state.widths === "baseline" ? BASELINE : 0;
    const options = { side, mergesThreads: Boolean(view.state.merge), foldsRecursion: Boolean(view.state.fold) };
    const tree = (Kind, fn) =>
      view.memo(`${tab} ${Kind.name}`, [selection, fn, ...Object.values(options)], () => new Kind(selection, options, fn));
    const empty = "The selection has no samples.";
    if (tab === "flame") panes.flame.show(tree(CalleeTree, 0), empty);
    if (tab === "inverted") panes.inverted.show(tree(CallerTree, 0), empty);
    if (tab === "functions") panes.functions.show();
    if (tab === "source") panes.source.show(this.subject);
    if (tab === "calls") {
      const fn = this.subject;
      panes.calls.show(fn ? tree(CalleeTree, fn) : null, "The selection has no samples of this function.");
      this.callerGraph.show(fn ? tree(CallerTree, fn) : null, "");
    }
  }
}

let viewer;
const opened = readProfile(byId("payload").textContent).then(profile => {
  byId("payload").remove();
  viewer = new Viewer(profile);
}).catch(error => {
  byId("viewer").hidden = true;
  document.body.append(element("p", { className: "empty", role: "alert" },
    `The profile can't be shown (${error}). The file may be damaged, or the browser older than 2023.`));
  throw error;
});
