// Draws the page from its data, which is a PageData: see reports/storage/documents.hpp.

function targetLine({ target, vectorized }) {
  return [
    target.torch_version && `PyTorch ${target.torch_version}`,
    target.python_version && `Python ${target.python_version}`,
    target.system,
    target.cpu,
    target.torch_version && (vectorized ? `${target.vector_isa} vector code` : "vector code not tested"),
  ].filter(Boolean).join(" · ");
}

function figures({ summary, findings }) {
  const statuses = ["new", "known", "fixed"]
    .map((status) => [status, findings.filter(({ finding }) => statusOf(finding) === status).length])
    .filter(([status, count]) => count > 0 || status !== "fixed")
    .map(([status, count]) => `${grouped(count)} ${status}`);
  const figure = (label, value, detail) =>
    html("div", { class: "card" }, html("dt", {}, label), html("dd", { class: "value" }, value), html("dd", {}, detail));
  return [
    figure("Findings", grouped(findings.length), statuses.join(", ")),
    figure("Cases", grouped(summary.cases), `${grouped(summary.valid_cases)} valid`),
    figure("Calls compared", grouped(summary.calls_compared),
      `${counted(summary.distinct_ops, "operator")}, ${counted(summary.distinct_knobs, "knob")}`),
    figure("Time", duration(summary.elapsed_s), `${duration(summary.cpu_s)} of CPU`),
  ];
}

function draw(data) {
  const { summary } = data;
  const sections = {
    target: targetLine(summary),
    figures: figures(data),
    progress: progress(summary),
    operators: operatorMap(data),
    knobs: knobMap(summary),
    patterns: patternMap(summary),
    abstentions: abstentions(data),
  };
  for (const [id, content] of Object.entries(sections)) fill(byId(id), {}, [content]);
  drawFindings(data);
  drawChange(summary);
  drawModules(data);
}

draw(JSON.parse(byId("data").textContent));
