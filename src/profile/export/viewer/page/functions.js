// The table of functions, and the panel of the chosen one with its callers and callees.
// A row is {key, self, total}, where the key is a function and the others are weights.

/** The columns that a table of functions can have. `value` is what each is sorted by. */
function functionColumns(view) {
  const { profile, selection } = view;
  const kind = profile.kinds;
  const [shareOf, oldShareOf] = profile.sides.map((_, index) => view.sharing(index * BASELINE));
  const number = (title, width, value, text, more) =>
    ({ title, width: `${width}px`, style: "number", value, cell: row => text(value(row)), ...more });
  const share = (title, width, part, side = 0) =>
    number(title, width, row => (side ? oldShareOf : shareOf)(row[part]), percentage,
           { fill: row => row[part][side] / selection.weight[side] });
  const delta = (title, width, part) =>
    number(title, width, row => shareOf(row[part]) - oldShareOf(row[part]),
           value => (value > 0 ? "+" : "") + percentage(value), { bySize: true });
  const isClock = selection.events[0].unit === "ns";
  const amount = isClock ? duration : grouped;
  const text = (title, width, value, cell = value) => ({ title, width, value, cell, isText: true });
  const named = (row, ...name) => [swatch(KINDS[kind[row.key]]), ...name];
  // Where there is too little room, a name's scope gives way.
  const scoped = row => {
    const parts = view.nameParts(row.key);
    const scope = element("bdi", { dir: "ltr" }, ...parts.slice(0, -1));
    return named(row, element("span", { className: "scope" }, scope), element("span", {}, parts.at(-1)));
  };
  const verdict = row => changeOf(row.self).verdict;
  const columns = {
    self: share("Self", 70, "self"),
    samples: number("Samples", 92, row => row.self[SAMPLES], grouped),
    period: number(isClock ? "Time" : "Count", isClock ? 84 : 116, row => row.self[PERIOD], amount),
    inclusive: share("Inclusive", 94, "total"),
    baseline: share("Baseline", 90, "self", BASELINE),
    delta: delta("Delta", 80, "self"),
    inclusive_delta: delta("Incl. delta", 100, "total"),
    change: number("Change", isClock ? 90 : 116, row => changeOf(row.self).change, value => (value > 0 ? "+" : "") + amount(value)),
    verdict: text("Verdict", "82px", verdict, row => [swatch(verdict(row)), verdict(row)]),
    symbol: text("Function", "minmax(0, 4fr)", row => profile.names[row.key],
                 row => named(row, view.readableName(row.key) + (kind[row.key] === INLINED ? " (inlined)" : ""))),
    brief: { ...text("Function", "minmax(0, 1fr)", row => profile.names[row.key], scoped), style: "name" },
    dso: text("Binary", "minmax(120px, 1fr)", row => profile.binaries[row.key]),
  };
  for (const [key, column] of Object.entries(columns)) column.key = key;
  return columns;
}

function sortedBy(rows, column, isDescending) {
  const values = rows.map(row => (column.bySize ? Math.abs(column.value(row)) : column.value(row)));
  const sign = isDescending ? -1 : 1;
  const order = (a, b) => (values[a] < values[b] ? -sign : values[a] > values[b] ? sign : rows[b].total[PERIOD] - rows[a].total[PERIOD]);
  return [...rows.keys()].sort(order).map(index => rows[index]);
}

/** The functions that have samples in the selection, and that match the search. */
function functionRows(view) {
  const { profile, selection, search } = view;
  return view.memo("function rows", [selection, search, view.whole()], () => {
    const least = [0, BASELINE].map(side => (profile.isDiff || !side ? (view.whole(side) * profile.leastPercent) / 100 : Infinity));
    return selection.functions.rows().filter(({ key, total }) =>
      isCode(profile, key) && (!search || search.matches[key]) && (total[PERIOD] >= least[0] || total[BASELINE] >= least[1]));
  });
}

function describeRow(view, row, self = "Self", total = "Inclusive") {
  const { isDiff, names, binaries } = view.profile;
  const parts = view.selection.events[0].hasStacks ? [[self, row.self], [total, row.total]] : [[self, row.self]];
  return [names[row.key], `In ${binaries[row.key]}`, ...parts.flatMap(([title, weight]) => [
    `${title}: ${view.describe(weight)}`,
    ...(isDiff ? [`Was ${view.percent(weight, BASELINE)}; ${view.describeChange(weight)}`] : []),
  ])];
}

const noFunctions = view => (view.search ? "No function in the selection matches the search." : "The selection has no samples.");

class FunctionTable {
  constructor(root, view) {
    this.view = view;
    this.list = new List(root, "Functions", {
      select: (row, isStep) => view.set(view.choosing(row.key), { isStep }),
      open: row => view.set({ ...view.choosing(row.key), view: "source" }),
      tip: row => describeRow(view, row),
      sort: key => {
        const first = functionColumns(view)[key].isText ? key : `-${key}`;
        view.set({ sort: this.sort !== first ? first : first === key ? `-${key}` : key });
      },
    });
  }

  focus(options) {
    this.list.focus(options);
  }

  show() {
    const { view } = this;
    const all = functionColumns(view);
    const { hasStacks } = view.selection.events[0];
    const keys = (view.profile.isDiff ? ["baseline", "self", "delta", "change", "verdict", "inclusive_delta"]
                                      : ["self", "samples", "period", "inclusive"])
      .filter(key => hasStacks || !key.startsWith("inclusive")).concat("symbol", "dso");
    const keyOf = sort => sort?.replace(/^-/, "");
    const sort = keys.includes(keyOf(view.state.sort)) ? view.state.sort : view.profile.isDiff ? "-delta" : "-self";
    const unsorted = functionRows(view);
    const rows = view.memo("table", [unsorted, sort], () => sortedBy(unsorted, all[keyOf(sort)], sort.startsWith("-")));
    const { fn } = view;
    this.list.show({ columns: keys.map(key => all[key]), rows, sort, cursor: rows.findIndex(row => row.key === fn), empty: noFunctions(view) });
    if (sort !== this.sort && this.sort) this.list.reveal(0);
    this.sort = sort;
  }
}

class FunctionPanel {
  constructor(view) {
    this.view = view;
    const go = row => view.set(view.choosing(row.key));
    const list = (id, label, ...titles) => new List(byId(id), label, {
      select: (row, isStep) => isStep || go(row),
      open: go,
      tip: row => describeRow(view, row, ...titles),
    });
    this.hottest = list("hottest", "The hottest functions");
    this.callers = list("callers", "Callers", "The callee's own part", "These calls");
    this.callees = list("callees", "Callees", "Its own part", "These calls");
  }

  /** `fn` is 0 for none. */
  show(fn) {
    const { tab } = this.view;
    const hadFocus = byId("hottest").contains(document.activeElement);
    byId("hottest").hidden = fn !== 0 || tab === "functions";
    byId("function").hidden = !byId("hottest").hidden;
    if (byId("hottest").hidden) this.showFunction(fn);
    else this.showHottest();
    if (hadFocus && fn) this.callers.focus();
  }

  showHottest() {
    const { view } = this;
    const all = functionColumns(view);
    const { isDiff } = view.profile;
    const first = isDiff ? all.delta : all.self;
    const unsorted = functionRows(view);
    const rows = view.memo("hottest", [unsorted], () =>
      sortedBy(view.search ? unsorted : unsorted.filter(row => row.self[SAMPLES] || row.self[BASELINE + SAMPLES]), first, true));
    const title = view.search ? "Matching functions" : isDiff ? "Largest changes" : "Hottest functions";
    this.hottest.show({ columns: [first, { ...all.brief, title }], rows, cursor: -1, empty: noFunctions(view) });
  }

  showFunction(fn) {
    const { view } = this;
    const { selection, profile } = view;
    if (fn) {
      const [name, ...lines] = describeRow(view, selection.functions.row(fn));
      const short = view.readableName(fn);
      const close = element("button", { ariaLabel: "Choose no function", onclick: () => view.set(view.choosing(0)) }, "×");
      byId("about").replaceChildren(close, element("h2", {}, short),
                                    element("div", { className: "faint whole-name", hidden: short === name }, name),
                                    ...lines.map(line => element("div", {}, line)));
    } else {
      byId("about").replaceChildren(element("span", { className: "faint" }, "Choose a function to see its callers and callees."));
    }
    const all = functionColumns(view);
    const calls = view.memo("calls", [selection, fn], () => {
      const { callers, callees } = fn ? selection.callsOf(fn) : { callers: [], callees: [] };
      return { callers: sortedBy(callers, all.inclusive, true), callees: sortedBy(callees, all.inclusive, true) };
    });
    const figures = [{ ...all.inclusive, title: "Share", width: "70px" }];
    if (profile.isDiff) figures.push({ ...all.inclusive_delta, title: "Delta", width: "80px" });
    const empty = !fn ? "" : selection.events[0].hasStacks ? "None." : "The recording has no stacks. Record with -g.";
    const cursor = calls === this.calls ? undefined : -1;
    this.calls = calls;
    this.callers.show({ columns: [...figures, { ...all.brief, title: "Callers" }], rows: calls.callers, cursor, empty });
    this.callees.show({ columns: [...figures, { ...all.brief, title: "Callees" }], rows: calls.callees, cursor, empty });
  }
}
