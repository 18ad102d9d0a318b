// Runs after the conformance page's own script, and reports what a reader sees of it.
sendProbe(() => {
  const rows = (section) => all(`${section} tbody tr`).map((row) =>
    [...row.cells].map((cell) => `${cell.classList[0] ?? ""}:${cell.textContent}`).join(" "));

  function filtered(choices) {
    setFilters(choices);
    return visible("#operators tbody th").map((heading) => heading.textContent);
  }

  const link = document.querySelector("#operators .fail a");
  const linked = document.getElementById(decodeURIComponent(link.hash.slice(1)));
  return {
    ...health(),
    scores: texts("#figures .value"),
    columns: texts("#operators thead span"),
    families: rows("#families"),
    operators: rows("#operators"),
    knobs: rows("#knobs"),
    linked: texts("td", linked),
    case_file: linked.querySelector("a").getAttribute("href"),
    failing: filtered({ mark: "fail" }),
    sorting: filtered({ text: " SORT" }),
  };
});
