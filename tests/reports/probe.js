// Runs after the page's own script, uses the page as a reader would, and reports what it then shows as one line of JSON.
(() => {
  function filtered(choices) {
    setFilters(choices);
    return {
      signatures: visible(".signature").map((element) => element.textContent),
      groups: visible(".group").length,
      status: document.getElementById("shown").textContent,
    };
  }

  // A headless browser grants no access to the clipboard, so this notes what the page offers to it.
  function copied(card) {
    let text = null;
    Object.defineProperty(navigator.clipboard, "writeText", { configurable: true, value: (given) => (text = given) });
    card.querySelector("button").click();
    return text;
  }

  const describe = (card) => ({
    steps: texts(".timeline li", card),
    diverging: all(".timeline li", card).findIndex((step) => step.matches(".diverges")),
    cells: texts("td", card),
    badges: texts(".badge", card),
    links: all("a", card).map((link) => link.getAttribute("href")),
    copied: copied(card),
  });

  function report() {
    const cards = all(".finding");
    for (const card of cards) card.open = true;
    return {
      ...health(),
      empty: texts(".empty"),
      charts: all("svg").map((chart) => chart.getAttribute("aria-label")),
      modules: visible("#modules tbody tr").map((row) => row.textContent),
      focus: visible("#focus tbody tr").map((row) => row.textContent),
      base: visible("#base tbody tr").map((row) => row.textContent),
      operators: texts("#operators tbody th"),
      knobs: texts("#knobs dd"),
      patterns: texts("#patterns dd"),
      abstentions: texts("#abstentions tbody :is(th, td)"),
      findings: cards.map(describe),
      filters: cards.length && {
        none: filtered({}),
        loud: filtered({ severity: "loud" }),
        layer: filtered({ layer: "inductor" }),
        stale: filtered({ history: "stale" }),
        known: filtered({ novelty: "known" }),
        fixed: filtered({ novelty: "fixed" }),
        new_and_silent: filtered({ novelty: "new", severity: "silent" }),
        text: filtered({ text: "  VAR_mean value" }),
        nothing: filtered({ text: "var_mean", history: "stale" }),
      },
    };
  }

  sendProbe(report);
})();
