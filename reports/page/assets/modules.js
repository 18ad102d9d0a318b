// The error of a user's model after each of its modules, as bars on a logarithmic scale.

// Below this, an error is the rounding of float64 or none at all.
const LEAST_ERROR = 1e-9;

function errorBar(error) {
  if (error === null) return "";
  const share = 1 - Math.log10(Math.max(error, LEAST_ERROR)) / Math.log10(LEAST_ERROR);
  return html("span", { class: "error" },
    svg("svg", { viewBox: "0 0 100 10", preserveAspectRatio: "none", "aria-hidden": "true" },
      svg("rect", { width: (100 * share).toFixed(1), height: 10 })),
    error === 0 ? "0" : error.toExponential(1));
}

function drawModules({ modules, findings }) {
  if (modules.length === 0) return;
  const atFault = new Set(findings.flatMap(({ finding }) => [finding.module, ...finding.other_modules]).filter(Boolean));
  const hasGradients = modules.some(({ gradient }) => gradient !== null);
  const row = ({ module, output, gradient }) => [
    [code(module || "the whole model"), atFault.has(module) && [" ", html("span", { class: "badge strong" }, "at fault")]],
    errorBar(output),
    ...(hasGradients ? [errorBar(gradient)] : []),
  ];
  byId("modules").hidden = false;
  byId("modules").append(
    note("The greatest difference from eager over the greatest element, in the first call and in the order in which the " +
      "modules return. Watching the modules changes what is fused, so this is a picture and no verdict."),
    table("Error along the model", ["Module", "Output", ...(hasGradients ? ["Gradient of its weight"] : [])], modules.map(row)));
}
