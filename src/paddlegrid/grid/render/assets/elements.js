// Builds elements in which text stays text.

const SIGNS = {
  pass: "✓", fallback: "≈", mismatch: "≠", error: "✕", crash: "↯", timeout: "∞", flaky: "±",
  inconclusive: "?", missing: "∅", unsupported: "–", skipped: "·",
};

// Controls and direction overrides are spelled out, so that they cannot hide or reorder a text.
const visible = (text) => String(text).replace(
  /[\0-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g,
  (found) => `\\u${found.charCodeAt(0).toString(16).padStart(4, "0")}`,
);

function el(tag, attributes, ...children) {
  const drawn = ["svg", "path", "text"].includes(tag);
  const node = document.createElementNS(`http://www.w3.org/${drawn ? "2000/svg" : "1999/xhtml"}`, tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, visible(value));
  return fill(node, children);
}

function fill(node, ...children) {
  node.replaceChildren();
  for (const child of children.flat(Infinity)) {
    if (child) node.append(child instanceof Node ? child : visible(child));
  }
  return node;
}

const figure = (number) => number.toLocaleString("en");
const counted = (number, noun, plural = `${noun}s`) => `${figure(number)} ${number === 1 ? noun : plural}`;
const between = (separator, items) => items.filter(Boolean).map((item, i) => [i > 0 && separator, item]);
const faint = (...parts) => el("p", { class: "faint" }, parts);
const notice = (...parts) => el("p", { class: "notice" }, parts);
const warning = (...parts) => el("p", { class: "notice warning" }, parts);
const strip = (...parts) => el("p", { class: "strip" }, parts);
const badge = (status, words = status) => el(
  "span", { class: `badge ${status}`, title: data.statuses[status].words }, `${SIGNS[status]} ${words}`,
);
const terms = (pairs) => el("dl", {}, pairs.map(([name, value]) => [el("dt", {}, name), el("dd", {}, value)]));

// Our own prose has its code in backticks.
const prose = (text) => text.split(/`([^`]+)`/).map((part, i) => (i % 2 ? el("code", {}, part) : part));

// A test's source has two empty lines between its definitions, and one is enough here.
const sourceCode = (text) => el("pre", {}, text.replace(/\n\n\n(?=\S)/g, "\n\n"));

const quoted = (word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${visible(word).replaceAll("'", "'\\''")}'`);

function copyable(text, what) {
  const [pre, button] = [el("pre", {}, text), el("button", { type: "button", "aria-label": `Copy ${what}` }, "Copy")];
  const said = el("span", { "aria-live": "polite" });
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(pre.textContent);
      fill(said, "Copied");
    } catch {
      // A page from plain http has no clipboard.
      getSelection().selectAllChildren(pre);
      fill(said, document.execCommand("copy") ? "Copied" : "Selected: copy it with the keyboard");
    }
    setTimeout(() => fill(said), 4000);
  });
  return el("div", { class: `copyable ${what}` }, el("div", {}, said, button), pre);
}

// The content is built when it is first opened.
function folded(summary, content) {
  const details = el("details", {}, el("summary", {}, summary));
  details.build = () => details.children.length > 1 || details.append(el("div", {}, content()));
  details.firstChild.addEventListener("click", details.build);
  details.addEventListener("toggle", details.build);
  return details;
}

// A list that shows its first items, and folds the others.
function longList(name, items, first, itemOf) {
  const list = (some) => el("ul", { class: name }, some.map(itemOf));
  const rest = items.slice(first);
  return [list(items.slice(0, first)), rest.length && folded(`${figure(rest.length)} more`, () => longList(name, rest, 500, itemOf))];
}
