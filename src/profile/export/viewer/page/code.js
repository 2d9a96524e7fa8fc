// The source and the instructions of a function, side by side. A row of either is a caption, or has a line's place.

const SOURCE_CONTEXT = 8;
const SOURCE_GAP = 100; // Lines this close are shown with all that is between them.
const NO_WEIGHT = [0, 0, 0, 0];

const placeOf = (file, line) => file * 2 ** 32 + line;
const leafName = path => path.slice(path.lastIndexOf("/") + 1);

/** The text of the lines of a file that the page holds, by number. */
function linesOf(file) {
  let number = 0;
  return (file.byNumber ??= new Map((file.steps ?? []).map((step, i) => [(number += step), file.lines[i]])));
}

/** As `report --sort srcline`: each line's own samples, and those of the calls that it makes. */
function sourceRows(view, fn) {
  const { profile, selection } = view;
  const { frames, files } = profile;
  const keys = new Map();
  const keyOfFrame = frames.fn.map((owner, frame) => {
    if (owner !== fn) return 0;
    const place = placeOf(frames.file[frame], frames.line[frame]);
    if (!keys.has(place)) keys.set(place, keys.size);
    return keys.get(place);
  });
  const groups = selection.groupFrames(fn, keyOfFrame, keys.size);
  const sampled = Array.from(keys, ([place, key]) => ({ ...groups.row(key), key: place }))
    .filter(row => row.key % 2 ** 32 && row.total[SAMPLES]);
  const weights = new Map(sampled.map(row => [row.key, row]));
  const rows = [];
  let lastFile = -1, lastLine = 0;
  const addLines = (file, first, last) => {
    for (let line = Math.max(first, lastLine + 1); line <= last; line++) {
      const place = placeOf(file, line);
      const text = linesOf(files[file]).get(line);
      const { self = NO_WEIGHT, total = NO_WEIGHT } = weights.get(place) ?? {};
      if (text === undefined && total === NO_WEIGHT) continue;
      if (lastLine && line > lastLine + 1 && text !== undefined) rows.push({ caption: "⋯" });
      rows.push({ place, line, text: text ?? "", self, total });
      lastLine = line;
    }
  };
  for (const { key } of sampled.sort((a, b) => a.key - b.key)) {
    const file = Math.floor(key / 2 ** 32), line = key % 2 ** 32;
    if (file !== lastFile) {
      const { name, absence = "is not in this page" } = files[file];
      rows.push({ caption: absence ? `${leafName(name)} ${absence}` : leafName(name), tip: name });
      lastFile = file;
      lastLine = 0;
    }
    addLines(file, lastLine && line - lastLine <= SOURCE_GAP ? 0 : line - SOURCE_CONTEXT, line + SOURCE_CONTEXT);
  }
  return rows;
}

/** As `pmukit annotate`: the instructions of a function, and of each place where it is inlined. */
function instructionRows(view, fn) {
  const { frames, chains, listings, instructions, instructionChains, instructionOffsets, files } = view.profile;
  const weights = view.selection.instructions;
  const chainAt = index => chains.items.subarray(chains.starts[instructionChains[index]], chains.starts[instructionChains[index] + 1]);
  const ownFrames = new Int32Array(chains.starts.length - 1).fill(-1);
  for (let chain = 0; chain < ownFrames.length; chain++) {
    for (let at = chains.starts[chain + 1] - 1; at >= chains.starts[chain]; at--) {
      if (frames.fn[chains.items[at]] === fn) ownFrames[chain] = chains.items[at];
    }
  }
  const parts = listings.map(({ first, address }, i) => {
    const part = { rows: [], period: 0, holder: frames.fn[chainAt(first).at(-1)] };
    for (let index = first, offset = 0; index < (listings[i + 1]?.first ?? instructions.length); index++) {
      offset += instructionOffsets[index];
      const own = ownFrames[instructionChains[index]];
      if (own < 0) continue;
      const [inner] = chainAt(index);
      const self = weights.get(index);
      part.period += self[PERIOD];
      part.rows.push({
        place: placeOf(frames.file[own], frames.line[own]),
        line: frames.line[own],
        address: (BigInt(address) + BigInt(offset)).toString(16),
        text: instructions[index],
        inlined: frames.fn[inner] === fn ? 0 : frames.fn[inner],
        tip: frames.line[inner] ? `${files[frames.file[inner]].name}:${frames.line[inner]}` : "",
        self,
      });
    }
    return part;
  }).filter(part => part.rows.length > 0);
  return parts.sort((a, b) => b.period - a.period).flatMap(({ rows, holder }) =>
    parts.length === 1 && holder === fn ? rows : [{ caption: `In ${view.briefName(holder)}` }, ...rows]);
}

class CodeView {
  constructor(view) {
    this.view = view;
    const list = (id, label, other) => new List(byId(id), label, {
      select: row => this.relate(row.place, other()),
      tip: row => [row.text?.trim(), row.tip, row.inlined && `Inlined from ${view.profile.names[row.inlined]}`,
                   row.self?.[SAMPLES] && `Self: ${view.describe(row.self)}`,
                   row.total?.[SAMPLES] && view.profile.hasCallLines && `Inclusive: ${view.describe(row.total)}`].filter(Boolean),
    });
    this.lines = list("lines", "Source", () => this.instructions);
    this.instructions = list("instructions", "Instructions", () => this.lines);
  }

  focus(options) {
    (this.lines.rows.length ? this.lines : this.instructions).focus(options);
  }

  static hottest(rows, isWanted = () => true) {
    const heat = row => (row.total ?? row.self)[PERIOD];
    return rows.reduce((best, row, i) => (!row.caption && isWanted(row) && (best < 0 || heat(row) > heat(rows[best])) ? i : best), -1);
  }

  /** Marks the rows of a line, and brings the hottest of them into view in the other list. */
  relate(place, other) {
    this.place = place;
    other.cursor = CodeView.hottest(other.rows, row => row.place === place);
    if (other.cursor >= 0) other.reveal(other.cursor);
    this.lines.draw();
    this.instructions.draw();
  }

  show(fn) {
    const { view } = this;
    const { profile, selection } = view;
    const [lines, instructions] = view.memo("code", [selection, fn], () => (fn ? [sourceRows(view, fn), instructionRows(view, fn)] : [[], []]));
    byId("subject").replaceChildren(fn ? view.readableName(fn) : "", element("span", { className: "faint" }, ` ${profile.binaries[fn]}`));

    const share = (title, part, rows) => {
      const peak = rows.reduce((most, row) => Math.max(most, row[part]?.[PERIOD] ?? 0), 0);
      const cell = row => (row[part]?.[SAMPLES] ? view.percent(row[part]) : "");
      return { title, width: part === "self" ? "70px" : "82px", style: "number", cell, fill: row => row[part]?.[PERIOD] / peak };
    };
    const samples = { title: "Samples", width: "78px", style: "number", cell: row => (row.self?.[SAMPLES] ? grouped(row.self[SAMPLES]) : "") };
    const line = { title: "Line", width: "52px", style: "number faint", cell: row => `${row.line || ""}` };
    const inlined = row => (row.inlined ? element("span", { className: "faint" }, `  ${view.briefName(row.inlined)}`) : "");
    const code = title => ({ title, width: "minmax(0, 1fr)", style: "code", cell: row => [row.caption ?? row.text, inlined(row)] });
    const digits = instructions.reduce((most, row) => Math.max(most, row.address?.length ?? 0), 7);
    const address = { title: "Address", width: `${16 + 7.5 * digits}px`, style: "number code faint", cell: row => row.address ?? "" };

    const isNew = lines !== this.lines.rows;
    const classOf = row => (row.caption ? "caption" : row.line && row.place === this.place ? "related" : "");
    const show = (list, columns, rows, empty) =>
      list.show({ columns, rows, empty: fn ? empty : "The selection has no samples.", classOf, cursor: isNew ? CodeView.hottest(rows) : undefined });
    const inclusive = profile.hasCallLines ? [share("Inclusive", "total", lines)] : [];
    if (isNew) this.place = lines[CodeView.hottest(lines)]?.place;
    show(this.lines, [...inclusive, share("Self", "self", lines), line, code("Source")], lines,
         "No line of this function is known to have samples here. Lines need debug information, as from -g, and the kernel and JIT code have none.");
    show(this.instructions, [share("Self", "self", instructions), samples, address, line, code("Instruction")], instructions,
         "The page has no instructions of this function. It holds those of the hottest functions with samples of their own, " +
         "and none of the kernel or of JIT code. `pmukit annotate` shows others.");
  }
}
