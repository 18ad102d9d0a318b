// What the campaign exercised, and where it gave no verdict.

// One shade for each power of ten, as far as the style sheet has shades.
const DARKEST = 4;
const shade = (calls) => `shade-${Math.min(DARKEST, Math.floor(Math.log10(calls)) + 1)}`;

function operatorMap({ summary, dtypes, findings }) {
  const rows = Object.entries(summary.ops_by_dtype);
  if (rows.length === 0) return empty("No operator has been compared yet.");
  const columns = [...new Set([...dtypes, ...rows.flatMap(([, calls]) => Object.keys(calls))])];
  const blamed = new Set(findings.flatMap(({ finding }) => finding.ops));
  const mark = () => html("span", { class: "mark", role: "img", "aria-label": "in a finding" }, "◆");
  const cell = (calls) => (calls > 0 ? html("td", { class: shade(calls) }, compact(calls)) : html("td"));
  const row = ([name, calls]) => html("tr", {},
    html("th", { scope: "row" }, code(name), " ", blamed.has(name) && mark()),
    columns.map((dtype) => cell(calls[dtype])));
  return [
    note(`Compared calls for each of ${counted(rows.length, "operator")}. A blank cell was not reached, or is not `,
      "supported. ", mark(), " marks an operator that a finding needs."),
    html("div", { class: "card map" }, scrolling("Operators by dtype", html("table", {},
      html("thead", {}, html("tr", {}, ["Operator", ...columns].map((name) => html("th", { scope: "col" }, name)))),
      html("tbody", {}, rows.map(row))))),
  ];
}

function patternMap({ patterns_fired: patterns = {} }) {
  const rows = Object.entries(patterns);
  if (!rows.some(([, times]) => times > 0)) return empty("Inductor has applied none of its patterns yet.");
  const pattern = ([name, times]) =>
    html("dd", { class: times > 0 && shade(times) }, name, " ", html("strong", {}, compact(times)));
  return [
    note("How often Inductor applied each of the rewrites that it registers."),
    html("dl", { class: "card knobs" },
      html("div", {}, html("dt", {}, counted(rows.length, "pattern")), rows.map(pattern))),
  ];
}

function knobMap({ knobs_by_value: knobs }) {
  const rows = Object.entries(knobs);
  if (rows.length === 0) return empty("No knob has been changed yet.");
  const value = ([name, calls]) =>
    html("dd", { class: calls > 0 && shade(calls) }, name, " ", html("strong", {}, compact(calls)));
  const knob = ([name, values]) => html("div", {}, html("dt", {}, code(name)), Object.entries(values).map(value));
  return [
    note("Compared calls under each value of PyTorch's global settings."),
    html("dl", { class: "card tiles knobs" }, rows.map(knob)),
  ];
}

function abstentions({ summary, meanings }) {
  const rows = Object.entries(summary.abstentions).sort(([, a], [, b]) => b - a);
  if (rows.length === 0) return empty("No call was left without a verdict.");
  const calls = rows.reduce((sum, [, count]) => sum + count, summary.calls_compared) || 1;
  const row = ([reason, count]) =>
    [code(reason), grouped(count), `${((100 * count) / calls).toFixed(1)}%`, meanings[reason]];
  return [
    note("Calls that were left without a verdict. None of them counts as agreement."),
    html("div", { class: "card" }, table("Abstentions", ["Reason", "Calls", "Of all", "Meaning"], rows.map(row))),
  ];
}
