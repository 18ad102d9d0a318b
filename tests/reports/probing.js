// What the probes of the pages share.

const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const texts = (selector, root) => all(selector, root).map((element) => element.textContent.trim());
const visible = (selector) => all(selector).filter((element) => element.checkVisibility());

const health = () => ({
  injected: Boolean(window.injected) || all("img, iframe").length > 0,
  overflows: document.documentElement.scrollWidth > document.documentElement.clientWidth,
  broken: /undefined|NaN|\[object/.test(all("header, main").map((part) => part.outerHTML).join()),
});

// Clears the filters, and then makes these choices as a reader would.
function setFilters(choices) {
  const form = document.getElementById("filters");
  form.reset();
  for (const [name, value] of Object.entries(choices)) form.elements[name].value = value;
  form.elements.text.dispatchEvent(new Event("input", { bubbles: true }));
}

// Prints what `report` returns, for load_page to pick up.
function sendProbe(report) {
  let result;
  try {
    result = report();
  } catch (error) {
    result = { error: String(error) };
  }
  // In plain ASCII without markup, the line comes unchanged through Chromium's dump of the page and Firefox's dump().
  const escaped = (letter) => `\\u${letter.charCodeAt(0).toString(16).padStart(4, "0")}`;
  const line = `\nPROBE ${JSON.stringify(result).replace(/[<>&]|[^ -~]/g, escaped)}\n`;
  document.documentElement.textContent = line;
  window.dump?.(line);
}
