// Charts of the campaign over time.

// The plotting area within a chart's view box. The margins hold the axes' labels.
const CHART = { width: 340, height: 180, left: 40, right: 330, top: 10, bottom: 156 };

// The least of 2, 4, 6, 8, 10, 20, 40... that is at least `value`, so that its half is a round number too.
function roundCeiling(value) {
  const unit = 2 * 10 ** Math.floor(Math.log10(Math.max(value, 2) / 2));
  return unit * [1, 2, 3, 4, 5, 10].find((factor) => unit * factor >= value);
}

function chart(title, samples, field) {
  const end = greatest(samples.map((sample) => sample.elapsed_s)) || 1;
  const ceiling = roundCeiling(greatest(samples.map((sample) => sample[field])));
  const x = (seconds) => (CHART.left + (seconds / end) * (CHART.right - CHART.left)).toFixed(1);
  const y = (value) => (CHART.bottom - (value / ceiling) * (CHART.bottom - CHART.top)).toFixed(1);

  // Findings come one at a time, so their line is a staircase.
  const joint = field === "findings" ? (at, to) => `H${at}V${to}` : (at, to) => `L${at},${to}`;
  const line = `M${x(0)},${y(0)}` + samples.map((sample) => joint(x(sample.elapsed_s), y(sample[field]))).join("");
  const level = (value) => [
    svg("line", { x1: CHART.left, x2: CHART.right, y1: y(value), y2: y(value) }),
    svg("text", { x: CHART.left - 6, y: y(value), dy: "0.35em", "text-anchor": "end" }, compact(value)),
  ];
  const time = (share, anchor) =>
    svg("text", { x: x(share * end), y: CHART.height - 6, "text-anchor": anchor }, duration(share * end));

  const last = grouped(samples.at(-1)[field]);
  const label = `${title} over time: ${last} after ${duration(end)}`;
  return html("figure", { class: "card" },
    html("figcaption", {}, title, " ", html("strong", {}, last)),
    svg("svg", { viewBox: `0 0 ${CHART.width} ${CHART.height}`, role: "img", "aria-label": label },
      [0, ceiling / 2, ceiling].map(level),
      time(0, "start"), time(0.5, "middle"), time(1, "end"),
      svg("path", { class: "area", d: `${line}V${y(0)}Z` }),
      svg("path", { class: "line", d: line })));
}

function progress(summary) {
  const samples = summary.timeline;
  if (samples.length === 0) return empty("Nothing has been measured yet.");
  const backends = Object.entries(summary.cases_by_backend).map(([name, cases]) => `${name} ${grouped(cases)}`);
  return [
    html("div", { class: "tiles charts" },
      summary.target.no_coverage
        ? empty(`Coverage was not measured: ${summary.target.no_coverage}`)
        : chart("Compiler lines covered", samples, "lines_covered"),
      chart("Findings", samples, "findings"),
      chart("Cases", samples, "cases")),
    backends.length && note(`Cases by backend: ${backends.join(", ")}.`),
    summary.divergences && note(
      `${counted(summary.divergences, "case")} diverged: ${grouped(summary.repeats)} repeated a finding, ` +
      `${grouped(summary.unconfirmed)} did not show again, ${grouped(summary.untriaged)} not triaged.`),
  ];
}
