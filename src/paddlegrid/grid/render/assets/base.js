// The data, the view that the URL holds, and a way to build elements in which text stays text.

async function unpack(id) {
  const text = atob(document.getElementById(id).textContent);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

const data = await unpack("index");
const columns = data.columns.map((column, at) => ({ ...column, at }));
const rows = data.rows.map(([id, topic, cells], at) => ({ id, topic, cells, at }));
const kinds = data.kinds.map((kind) => {
  if (!kind) return null;
  const [status, number, surprise, headline] = kind;
  const cause = data.causes[number];
  const failed = data.statuses[status];
  const ran = failed || status === "pass" || status === "fallback";
  const words = `${headline} ${cause?.text ?? ""}`.toLowerCase();
  return { status, cause, surprise, headline, failed, ran, words, wide: cause?.wide && !surprise };
});

const SIGNS = {
  pass: "✓", mismatch: "≠", error: "✕", crash: "↯", timeout: "∞", flaky: "±", inconclusive: "?",
  missing: "∅", fallback: "≈", unsupported: "–", skipped: "·",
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
  for (const child of children.flat(Infinity)) {
    if (child) node.append(child instanceof Node ? child : visible(child));
  }
  return node;
}

const view = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

function link(changes, from = view()) {
  const kept = Object.entries({ ...from, ...changes }).filter(([, value]) => value);
  return `#${new URLSearchParams(kept)}`;
}

const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const badge = (status) => el("span", { class: `badge ${status}` }, `${SIGNS[status]} ${status}`);

const reportLink = (cause) => /^https?:\/\//.test(cause.link)
  && [" ", el("a", { href: cause.link, rel: "noreferrer" }, "(report)")];

// The newest release comes first, on its newest IR.
const place = ({ device, paddle, ir }) => columns.findIndex((c) => c.device === device && c.paddle === paddle && c.ir === ir);
const newestFirst = columns.toSorted((a, b) => a.device.localeCompare(b.device) || place(b) - place(a));

const shownColumns = ({ mode, release }) => newestFirst.filter(
  (column) => (!mode || column.mode === mode) && (!release || [column.paddle, column.setting].includes(release)),
);

// A table with a row for each item and the shown columns. One of its cells is a tab stop.
function gridTable(corner, shown, items, name, cellOf) {
  const starts = shown.map((column, i) => column.setting !== shown[i - 1]?.setting);
  const edge = (i) => (starts[i] ? "first" : "");
  const settings = shown.filter((_, i) => starts[i]).map(({ setting }) => el(
    "th",
    { scope: "colgroup", class: "first", colspan: shown.filter((c) => c.setting === setting).length },
    setting,
  ));
  const modes = shown.map((column, i) => el("th", { scope: "col", class: edge(i) }, column.mode));
  const body = items.map((item) => el(
    "tr", {},
    el("th", { scope: "row" }, el("span", {}, name(item))),
    shown.map((column, i) => {
      const cell = cellOf(item, column);
      if (!cell) return el("td", { class: edge(i) });
      const attributes = { href: cell.href, tabindex: -1, title: cell.title, "aria-label": cell.title };
      return el("td", { class: `${edge(i)} ${cell.look}` }, el("a", attributes, cell.content));
    }),
  ));
  const head = [el("tr", {}, el("th", { class: "corner", rowspan: 2 }, corner), settings), el("tr", {}, modes)];
  const table = el("table", {}, el("thead", {}, head), el("tbody", {}, body));
  table.querySelector("td a")?.setAttribute("tabindex", 0);
  table.addEventListener("keydown", moveFocus);
  return el("div", { class: "scroll" }, table);
}

function moveFocus(event) {
  const step = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] }[event.key];
  const from = event.target.closest("td");
  if (!step || !from || event.altKey) return;
  event.preventDefault();
  const lines = from.closest("tbody").rows;
  let [y, x] = [from.parentElement.sectionRowIndex, from.cellIndex];
  for (let cell; (cell = lines[(y += step[0])]?.cells[(x += step[1])]);) {
    const target = cell.querySelector("a");
    if (target) {
      [event.target.tabIndex, target.tabIndex] = [-1, 0];
      return target.focus();
    }
  }
}
