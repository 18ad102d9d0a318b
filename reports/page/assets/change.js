// What a campaign that is aimed at a change adds: the lines of its focus, and the bugs that its base has too.

function focusListing({ file, function: name, lines, reached_by: causes, is_replaced: isReplaced }, counts) {
  if (!name) return note(code(file), ": the lines that run on import are not measured.");
  const casesOf = ({ number }) => counts[`${file}:${number}`] ?? 0;
  const ran = lines.filter(casesOf).length;
  const row = (line) => {
    const unreached = line.in_warm_up ? "warm-up" : "never";
    return html("tr", { class: casesOf(line) > 0 ? "ran" : unreached },
      html("th", { scope: "row" }, String(line.number)),
      html("td", {}, casesOf(line) > 0 ? grouped(casesOf(line)) : unreached),
      html("td", {}, code(line.text)));
  };
  return html("details", { class: "card listing", open: lines.length <= 60 && "" },
    html("summary", {}, code(`${file}:${name}`), ` ${ran} of ${counted(lines.length, "line")} ran`),
    isReplaced && note("It runs only without the --import files, and the search has followed that."),
    causes.length > 0 && note(`Reached by ${causes.join(", ")}.`),
    scrolling(`Lines of ${name}`, html("table", {},
      html("thead", {}, html("tr", {}, ["Line", "Cases", "Source"].map((each) => html("th", { scope: "col" }, each)))),
      html("tbody", {}, lines.map(row)))));
}

function drawChange({ focus, focus_cases: counts, base, base_bugs: bugs }) {
  byId("focus").hidden = focus.length === 0;
  byId("focus").append(...focus.map((each) => focusListing(each, counts)));
  const rows = Object.entries(bugs).map(([bug, cases]) => [code(bug), grouped(cases)]);
  byId("base").hidden = rows.length === 0;
  if (rows.length === 0) return;
  byId("base").append(note(`${base ? `PyTorch ${base}` : "The base"} gets these wrong too, so they do not count.`),
    html("div", { class: "card" }, table("Bugs of the base", ["What went wrong", "Cases"], rows)));
}
