// Draws two results of conform side by side: see comparison_page in reports/storage/conformance_store.cpp.

function draw({ runs, labels, shared, cells }) {
  const score = (counts) => (counts.cells === 0 ? "No cells" : [
    html("strong", {}, counts.score === null ? "–" : `${percent(counts.score, 1)}%`), " ", gradesInWords(counts)]);
  const sections = Object.keys(runs[0].sections).map((name) => [name, ...runs.map((run) => score(run.sections[name]))]);
  const grade = ({ grades, accounts }, side) =>
    [html("span", { class: `badge ${grades[side].status}` }, grades[side].status), " ", accounts[side] && code(accounts[side])];
  const row = (cell) => [code(cell.name), cell.grades[1].change.replace("same", "–"), grade(cell, 0), grade(cell, 1)];

  fill(byId("subject"), {}, [labels.join(" beside ")]);
  fill(byId("scores"), {}, [html("div", { class: "card" },
    table("Scores", ["Section", ...labels], [...sections, ["all", ...runs.map(score)]]))]);
  fill(byId("differing"), {}, [
    note(`Both have ${counted(shared, "cell")}.`),
    cells.length === 0 ? empty("Each of them has the same grade in both.")
      : html("div", { class: "card" }, table("Cells that differ", ["Cell", "Change", ...labels], cells.map(row)))]);
}

draw(JSON.parse(byId("data").textContent));
