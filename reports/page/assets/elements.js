// The page's building blocks. Data enters the page only as text nodes and attribute values, never as markup.

// Children may be nested in arrays. An empty one, such as `condition && element` can give, is left out.
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== false) element.setAttribute(name, value);
  }
  element.append(...children.flat(Infinity).filter(Boolean));
  return element;
}

const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const byId = (id) => document.getElementById(id);
const code = (text) => html("code", {}, text);
const note = (...text) => html("p", { class: "quiet" }, text);
const empty = (text) => html("p", { class: "empty" }, text);

// What can scroll must take the focus, or a keyboard cannot reach the rest of it.
const scrolling = (label, content) =>
  html("div", { class: "scrolling", tabindex: 0, role: "group", "aria-label": label }, content);

// The first cell of each row is its heading.
function table(label, headings, rows) {
  const row = ([first, ...rest]) =>
    html("tr", {}, html("th", { scope: "row" }, first), rest.map((cell) => html("td", {}, cell)));
  return scrolling(label, html("table", {},
    html("thead", {}, html("tr", {}, headings.map((heading) => html("th", { scope: "col" }, heading)))),
    html("tbody", {}, rows.map(row))));
}

const grouped = (number) => number.toLocaleString("en-US");
const compact = new Intl.NumberFormat("en-US", { notation: "compact" }).format;
const counted = (number, noun) => `${grouped(number)} ${noun}${number === 1 ? "" : "s"}`;
const greatest = (numbers) => numbers.reduce((most, number) => Math.max(most, number), 0);

// Rounded down, so that only a backend without a fault reads 100.
const percent = (share, digits) => (Math.floor(share * 100 * 10 ** digits + 1e-9) / 10 ** digits).toFixed(digits);

const gradesInWords = (counts) => ["pass", "fail", "unsupported", "abstained"].filter((grade) => counts[grade] > 0)
  .map((grade) => `${grouped(counts[grade])} ${grade}`).join(", ");

// NaN and the infinities arrive as strings.
function rounded(number) {
  if (typeof number !== "number") return number;
  const short = Number(number.toPrecision(3));
  return short !== 0 && (short < 1e-3 || short >= 1e6) ? short.toExponential() : String(short);
}

function duration(seconds) {
  const whole = Math.round(seconds);
  const parts = [[Math.floor(whole / 3600), "h"], [Math.floor(whole / 60) % 60, "m"], [whole < 3600 && whole % 60, "s"]];
  return parts.filter(([amount]) => amount).map((part) => part.join("")).join(" ") || "0s";
}
