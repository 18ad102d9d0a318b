// The findings, grouped by severity, and their filters.

const SEVERITIES = [
  { name: "silent", title: "Silent", meaning: "a wrong result and no error" },
  { name: "loud", title: "Loud", meaning: "an exception, crash or hang where eager runs" },
  { name: "minor", title: "Minor", meaning: "strides alone, or an error that only eager raises" },
];

// Long enough to read the button's answer.
const COPIED_MS = 2000;

const part = (title, ...content) => html("div", { class: "part" }, html("h4", {}, title), content);

function timeline({ finding, history, compilation }) {
  const moment = (step, index) => {
    const diverges = index === finding.divergence.step;
    return html("li", { "data-step": step.step, class: diverges && "diverges" },
      step.action, " ", step.code && code(step.code), " ", diverges && html("strong", {}, "diverges here"));
  };
  return part("History", note(code(compilation)), html("ol", { class: "timeline" }, history.map(moment)));
}

function comparison({ finding: { divergence }, check }) {
  const rows = [[check, code(divergence.eager), code(divergence.compiled)]];
  const elements = divergence.elements;
  if (elements && (elements.eager_error ?? elements.compiled_error) !== null) {
    rows.push(["Error against float64", rounded(elements.eager_error), rounded(elements.compiled_error)]);
  }
  return part("Eager against compiled", table("Eager against compiled", ["Check", "Eager", "Compiled"], rows));
}

function differingElements({ differing, total, tolerance, worst, sampled }) {
  const row = ({ index, eager, compiled, referee }) => [`[${index.join(", ")}]`, eager, compiled, referee].map(code);
  return part("Elements that differ",
    note(`${grouped(differing)} of ${grouped(total)}, beyond rtol ${rounded(tolerance.rtol)} and atol ` +
      `${rounded(tolerance.atol)}. The worst come first.`),
    sampled && note("They are a sample of a larger tensor, and the indices are into that sample."),
    table("Elements that differ", ["Index", "Eager", "Compiled", "float64"], worst.map(row)));
}

function trials(list) {
  const verdict = (result) => html("span", { class: "verdict", "data-result": result }, result);
  return part("Blame", table("Blame", ["Run", "Against eager"], list.map(({ what, result }) => [what, verdict(result)])));
}

// Where the browser refuses the clipboard, the text is left selected for the reader to copy.
function copyButton(listing) {
  const button = html("button", { type: "button", "aria-live": "polite" }, "Copy");
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(listing.textContent);
      button.textContent = "Copied";
    } catch {
      getSelection().selectAllChildren(listing);
      button.textContent = "Selected: copy it now";
    }
    setTimeout(() => (button.textContent = "Copy"), COPIED_MS);
  });
  return button;
}

function reproducer({ finding, reproducer: text }) {
  const listing = html("pre", { class: "reproducer" }, text);
  return html("div", { class: "part" },
    html("div", { class: "toolbar" }, html("h4", {}, "Reproducer"), copyButton(listing)),
    !finding.reproduces && !finding.known && note("It has not been seen to show the divergence in a bare interpreter."),
    !finding.minimal && note("Reduction stopped early, so a shorter one may exist."),
    finding.imports.length && note(`It loads ${finding.imports.join(", ")}, which may be the cause.`),
    scrolling("Reproducer", listing));
}

function knownIssue({ title, upstream, intended }) {
  const source = /^https?:\/\//.test(upstream)
    ? html("a", { href: upstream, rel: "noreferrer" }, upstream)
    : upstream || "no upstream report found";
  return html("p", { class: "known" }, html("strong", {}, intended ? "Intended: " : "Known: "), title, " (", source, ")");
}

function files({ folder, finding }) {
  const link = (name) => [html("a", { href: `findings/${folder}/${name}` }, name), " · "];
  return note(["issue.md", "repro.py", "case.json", "finding.json"].map(link),
    `first seen after ${duration(finding.first_seen_s)}`);
}

function findingBody(entry) {
  const { known, divergence, evidence, workaround } = entry.finding;
  const plain = (title, text) => text && part(title, html("pre", { class: "wrapped" }, text));
  return html("div", { class: "body" },
    html("p", {}, entry.account),
    known && knownIssue(known),
    html("div", { class: "columns" },
      html("div", {},
        timeline(entry),
        comparison(entry),
        divergence.elements && differingElements(divergence.elements),
        entry.finding.trials.length && trials(entry.finding.trials)),
      html("div", {}, reproducer(entry), plain("Evidence", evidence.join("\n")), plain("Workaround", workaround),
        plain("Generated Triton kernels", entry.finding.kernels.join("\n")))),
    files(entry));
}

function findingCard(entry) {
  const { finding } = entry;
  const badge = (text, strong) => html("span", { class: strong ? "badge strong" : "badge" }, text);
  return html("details", { class: "finding", id: entry.folder },
    html("summary", {},
      html("span", { class: "title" }, entry.title),
      html("span", { class: "badges" },
        !finding.known && !finding.fixed && badge("new", true),
        finding.stale && badge("stale"),
        entry.is_set_apart && badge("in PyTorch itself"),
        entry.caveats.map((caveat) => badge(caveat)),
        html("code", { class: "signature" }, finding.signature))),
    findingBody(entry));
}

const statusOf = ({ fixed, known }) => (fixed ? "fixed" : known ? "known" : "new");

// What each of the filters' menus is compared with.
const facetsOf = (finding) => ({
  severity: finding.severity,
  layer: finding.layer,
  history: finding.stale ? "stale" : "plain",
  novelty: statusOf(finding),
});

function searchable({ finding, title, reproducer: text }) {
  const { signature, module, culprit, ops, knobs, evidence, divergence, known } = finding;
  return [title, signature, module, culprit, ops, knobs, evidence, divergence.eager, divergence.compiled, known?.title, text]
    .flat().join("\n").toLowerCase();
}

function applyFilters(items) {
  const { text, ...menus } = Object.fromEntries(new FormData(byId("filters")));
  const words = text.toLowerCase().split(/\s+/);
  for (const item of items) {
    const chosen = Object.entries(menus).every(([name, value]) => value === "" || item.facets[name] === value);
    item.card.hidden = !chosen || !words.every((word) => item.text.includes(word));
  }
  for (const group of byId("groups").children) group.hidden = !group.querySelector(".finding:not([hidden])");
  const shown = items.filter((item) => !item.card.hidden).length;
  byId("shown").textContent =
    shown ? `Showing ${grouped(shown)} of ${counted(items.length, "finding")}.` : "No finding matches these filters.";
}

function severityGroup({ name, title, meaning }, items) {
  const cards = items.filter((item) => item.facets.severity === name).map((item) => item.card);
  return html("div", { class: `group ${name}` }, html("h3", {}, title, " ", html("span", {}, meaning)), cards);
}

function drawFindings({ findings, summary }) {
  const form = byId("filters");
  if (findings.length === 0) {
    form.hidden = true;
    byId("groups").append(empty(`No findings in ${counted(summary.calls_compared, "compared call")}.`));
    return;
  }
  const items = findings
    .toSorted((a, b) => a.is_set_apart - b.is_set_apart || a.finding.fixed - b.finding.fixed ||
      Boolean(a.finding.known) - Boolean(b.finding.known))
    .map((entry) => ({ card: findingCard(entry), facets: facetsOf(entry.finding), text: searchable(entry) }));
  byId("groups").append(...SEVERITIES.map((severity) => severityGroup(severity, items)));

  const layers = [...new Set(items.map((item) => item.facets.layer))].filter(Boolean).sort();
  form.elements.layer.append(...layers.map((layer) => new Option(layer, layer)));
  form.elements.severity.append(...SEVERITIES.map(({ name, title }) => new Option(title, name)));
  form.addEventListener("input", () => applyFilters(items));
  form.addEventListener("submit", (event) => event.preventDefault());
  applyFilters(items);

  // An address that ends in a finding's folder name opens that finding.
  const linked = items.find((item) => `#${item.card.id}` === location.hash)?.card;
  (linked ?? document.querySelector(".finding")).open = true;
}
