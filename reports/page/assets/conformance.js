// Draws the conformance page from its data: see save_conformance_page in reports/storage/conformance_store.cpp.

// A sign as well as a colour, so that no grade depends on telling red from green.
const MARKS = {
  pass: { sign: "", style: "pass", label: "pass" },
  minor: { sign: "·", style: "pass strides", label: "pass, with other strides" },
  fail: { sign: "✕", style: "fail", label: "fail" },
  unsupported: { sign: "–", style: "unsupported", label: "unsupported" },
  abstained: { sign: "?", style: "abstained", label: "abstained" },
};

const markOf = (cell) => (cell.status === "pass" && cell.kind ? "minor" : cell.status);
const isPlain = (cell) => markOf(cell) === "pass" && !cell.surprise;
const urgency = (cell) =>
  (cell.change === "worse" ? -1 : ["fail", "unsupported", "abstained", "minor", "pass"].indexOf(markOf(cell)));
const distinct = (items) => [...new Set(items)];

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) (groups.get(keyOf(item)) ?? groups.set(keyOf(item), []).get(keyOf(item))).push(item);
  return groups;
}

const columnOf = (cell) => (cell.section === "knob" ? cell.knob : cell.dtype);

// The sections that have cells, each with the names of its columns.
function columnsOf(cells, order = []) {
  return [...groupBy(cells, (cell) => cell.section)].map(([section, own]) => {
    const names = new Set(own.map(columnOf));
    return { section, names: distinct([...order, ...names]).filter((name) => names.has(name)) };
  });
}

// One row for each group of cells. `draw` gives the attributes and the content of the place that some cells share.
function map(label, heading, rows, columns, draw) {
  const across = (make) =>
    columns.map(({ section, names }) => names.map((name, index) => make(section, name, index === 0 ? "first" : "")));
  const row = ([name, cells]) => {
    const places = groupBy(cells, (cell) => `${cell.section}/${columnOf(cell)}`);
    const element = html("tr", {}, html("th", { scope: "row" }, code(name)), across((section, column, edge) => {
      const { style = "", title = false, content } = places.has(`${section}/${column}`)
        ? draw(places.get(`${section}/${column}`)) : {};
      return html("td", { class: `${style} ${edge}`, title }, content);
    }));
    return Object.assign(element, { graded: cells });
  };
  return html("div", { class: "card map grades" }, scrolling(label, html("table", {},
    html("thead", {},
      columns.length > 1 && html("tr", {}, html("th"), columns.map(({ section, names }) =>
        html("th", { scope: "colgroup", colspan: names.length, class: "first" }, section))),
      html("tr", {}, html("th", { scope: "col" }, heading),
        across((section, name, edge) => html("th", { scope: "col", class: edge }, html("span", {}, name))))),
    html("tbody", {}, [...rows].map(row)))));
}

function drawShare(cells) {
  const scored = cells.filter((cell) => cell.status !== "abstained").length;
  const passed = cells.filter((cell) => cell.status === "pass").length;
  if (scored === 0) return { style: "abstained", content: "?" };
  const heat = [1, 0.9, 0.6].filter((limit) => passed / scored < limit).length;
  return { style: heat ? `heat-${heat}` : "pass", title: `${passed} of ${scored} pass`, content: percent(passed / scored, 0) };
}

// The options of an operator share a place, which shows the one that most needs a look.
function drawGrade(cells) {
  const [cell] = [...cells].sort((a, b) => urgency(a) - urgency(b));
  const { sign, style, label } = MARKS[markOf(cell)];
  return {
    style: cell.change === "worse" ? `${style} worse` : style,
    title: `${cell.name}: ${label}`,
    content: !isPlain(cell) && html("a", { href: `#${encodeURIComponent(cell.name)}`, "aria-label": label }, sign || "!"),
  };
}

function details({ results, meanings }) {
  const cells = results.filter((cell) => !isPlain(cell)).sort((a, b) => urgency(a) - urgency(b));
  if (cells.length === 0) return empty("Every cell passes.");
  const caseLink = (file) => html("a", { href: `./${file.split("/").map(encodeURIComponent).join("/")}` }, "case");
  const element = table("Cells", ["Cell", "Grade", "What was seen"], cells.map((cell) => [
    code(cell.name),
    [cell.status, (cell.kind || cell.reason) && ` (${cell.kind ?? cell.reason})`, cell.change === "worse" && ", worse",
      cell.together && `, only in a graph of ${cell.together} cells`],
    [cell.detail ? code(cell.detail) : meanings[cell.reason], " ", cell.case_file && caseLink(cell.case_file),
      cell.surprise && note("Eager departs from the reference model: ", code(cell.surprise))],
  ]));
  element.querySelectorAll("tbody tr").forEach((row, index) =>
    Object.assign(row, { id: cells[index].name, graded: [cells[index]] }));
  return html("div", { class: "card" }, element);
}

function scores(data) {
  const figure = (label, counts) => html("div", { class: "card" }, html("dt", {}, label),
    html("dd", { class: "value" }, counts.score === null ? "–" : `${percent(counts.score, 1)}%`),
    html("dd", {}, gradesInWords(counts) || "No cells"));
  const labels = { forward: "Forward", backward: "Backward", knob: "Knobs", option: "Options", fused: "Fused" };
  return [figure("Score", data), ...Object.entries(labels).map(([section, label]) => figure(label, data.sections[section]))];
}

function applyFilters() {
  const { text, mark } = byId("filters").elements;
  const wanted = text.value.trim().toLowerCase();
  const matches = (cell) => (`${cell.op} ${cell.family}`.toLowerCase().includes(wanted) &&
    (!mark.value || markOf(cell) === mark.value || cell.change === mark.value));
  for (const row of document.querySelectorAll(":is(#operators, #knobs, #cells) tbody tr")) {
    row.hidden = !row.graded.some(matches);
  }
}

function draw(data) {
  const { run, results } = data;
  const byKnob = results.filter((cell) => cell.section === "knob");
  const byDtype = results.filter((cell) => cell.section !== "knob");
  const dtypes = columnsOf(byDtype, data.dtypes);
  const byOperator = (cells) => groupBy(cells, (cell) => cell.op);
  const none = () => empty("No such cell was selected.");
  const sections = {
    subject: `conformance of ${run.path === "compile" ? run.backend : run.path}`,
    target: [
      `PyTorch ${run.target.torch_version}`, run.target.device,
      run.target.codegen === "triton" && `Triton ${run.target.triton}`, run.target.cpu, `${duration(run.cpu_s)} of CPU`,
      `eager departs from the reference model in ${counted(data.surprises, "cell")}`,
      results.some((cell) => cell.change) && `${data.worse} worse and ${data.better} better than the baseline`,
    ].filter(Boolean).join(" · "),
    figures: scores(data),
    families: byDtype.length === 0 ? none() : [
      note("The percentage that pass, of the cells that are not abstained."),
      map("Families by dtype", "Family", groupBy(byDtype, (cell) => cell.family), dtypes, drawShare)],
    legend: [
      Object.values(MARKS).map(({ sign, style, label }) =>
        html("span", {}, html("b", { class: style }, sign || "\u00a0"), " ", label)),
      html("span", {}, "A blank is no cell of the matrix.")],
    operators: byDtype.length === 0 ? none() : map("Operators by dtype", "Operator", byOperator(byDtype), dtypes, drawGrade),
    knobs: byKnob.length === 0 ? none()
      : map("Operators by knob", "Operator", byOperator(byKnob), columnsOf(byKnob), drawGrade),
    cells: details(data),
  };
  for (const [id, content] of Object.entries(sections)) fill(byId(id), {}, [content]);
  byId("filters").addEventListener("input", applyFilters);
  byId("filters").addEventListener("submit", (event) => event.preventDefault());
  // A link from a map must reach its row, whatever the filters hide.
  addEventListener("hashchange", () => {
    const row = byId(decodeURIComponent(location.hash.slice(1)));
    if (row?.hidden) Object.assign(row, { hidden: false }).scrollIntoView();
  });
}

draw(JSON.parse(byId("data").textContent));
