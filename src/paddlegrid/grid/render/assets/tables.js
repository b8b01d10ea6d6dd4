// Tables of cells. Each has one tab stop, and the arrow keys move within it.

const narrow = matchMedia("(max-width: 44rem)");

// `cellOf(item, column)` gives { content, look, title, href }, or nothing where there is no cell.
function gridTable(corner, shown, items, nameOf, cellOf) {
  return narrow.matches ? stackedTable(shown, items, nameOf, cellOf) : wideTable(corner, shown, items, nameOf, cellOf);
}

function tableCell(cell, edge = "") {
  if (!cell) return el("td", { class: edge });
  const said = { title: cell.title, "aria-label": cell.title };
  const inner = cell.href ? el("a", { href: cell.href, tabindex: -1, ...said }, cell.content) : el("span", said, cell.content);
  return el("td", { class: `${edge} ${cell.look}` }, inner);
}

const modeHeading = (mode, edge = "") => el(
  "th", { scope: "col", class: edge, title: data.modes[mode].words.replaceAll("`", "") }, el("span", {}, mode),
);

// A line for each item, and a column for each environment and mode.
function wideTable(corner, shown, items, nameOf, cellOf) {
  const edge = (i) => (shown[i].environment === shown[i - 1]?.environment ? "" : "first");
  const groups = shown.filter((_, i) => edge(i)).map(({ environment, name }) => el(
    "th", { scope: "colgroup", class: "first", colspan: shown.filter((c) => c.environment === environment).length }, name,
  ));
  const head = el(
    "thead", {},
    el("tr", {}, el("th", { class: "corner", rowspan: 2 }, corner), groups),
    el("tr", {}, shown.map((column, i) => modeHeading(column.mode, edge(i)))),
  );
  const lines = items.map((item) => el(
    "tr", {},
    el("th", { scope: "row" }, el("div", {}, nameOf(item))),
    shown.map((column, i) => tableCell(cellOf(item, column), edge(i))),
  ));
  return el("div", { class: "scroll" }, steered(el("table", {}, head, el("tbody", {}, lines))));
}

// A line for each item and environment, and a column for each mode. It never scrolls sideways.
function stackedTable(shown, items, nameOf, cellOf) {
  const modes = modesOf(shown);
  const groups = distinct(shown.map((column) => column.environment)).map((id) => shown.filter((c) => c.environment === id));
  const line = (item, group) => {
    const cells = modes.map((mode) => group.find((c) => c.mode === mode)).map((column) => column && cellOf(item, column));
    return cells.some(Boolean) && el("tr", {}, el("th", { scope: "row" }, group[0].name), cells.map((cell) => tableCell(cell)));
  };
  const bodies = items.map((item) => el(
    "tbody", {},
    nameOf && el("tr", {}, el("th", { scope: "rowgroup", colspan: modes.length + 1 }, nameOf(item))),
    groups.map((group) => line(item, group)),
  ));
  const head = el("thead", {}, el("tr", {}, el("td", { class: "corner" }), modes.map((mode) => modeHeading(mode))));
  return steered(el("table", { class: `stacked ${modes.length > 6 ? "many" : ""}` }, head, bodies));
}

// One thing, by environment and mode.
const matrix = (shown, cellOf) => stackedTable(shown, [null], null, (_, column) => cellOf(column));

function steered(table) {
  table.querySelector("td a")?.setAttribute("tabindex", 0);
  table.addEventListener("keydown", moveFocus);
  table.addEventListener("focusin", ({ target }) => {
    if (!target.closest("td")) return;
    table.querySelector("td a[tabindex='0']").tabIndex = -1;
    target.tabIndex = 0;
    if (target.matches(":focus-visible")) reveal(table, target);
  });
  return table;
}

// The browser takes a cell for visible even where the sticky headings cover it.
function reveal(table, target) {
  const name = table.matches(".stacked") ? null : target.closest("tr").cells[0];
  target.style.scrollMargin = `${table.tHead.offsetHeight + 4}px 4px 4px ${name ? name.offsetWidth + 8 : 0}px`;
  target.scrollIntoView({ block: "nearest", inline: "nearest" });
}

function moveFocus(event) {
  const step = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] }[event.key];
  const from = event.target.closest("td");
  if (!step || !from || event.altKey) return;
  event.preventDefault();
  const lines = from.closest("table").rows;
  let [y, x] = [from.parentElement.rowIndex + step[0], from.cellIndex + step[1]];
  for (; lines[y] && x >= 0 && x < from.parentElement.cells.length; y += step[0], x += step[1]) {
    const target = lines[y].cells[x]?.querySelector("td > a");
    if (target) return target.focus({ preventScroll: true });
  }
}

function resultCell(row, column) {
  const kind = kindAt(row, column);
  if (!kind) return null;
  const flag = kind.surprise ? data.surprises[kind.surprise] : kind.cause && "known";
  return {
    href: cellLink(row, column),
    look: `${kind.wide ? "wide" : kind.status} ${kind.surprise ? "surprise" : ""}`,
    title: `${kind.status}${flag ? ` (${flag})` : ""}: ${column.name} ${column.mode}`,
    content: SIGNS[kind.status] + (kind.surprise ? "!" : ""),
  };
}

// Beside a test's name, where some of its cells may be out of sight.
function failuresOf(row, shown) {
  const fits = narrow.matches ? distinct(shown.map(({ name }) => name)).length <= 3 : shown.length * 48 + 520 < innerWidth;
  if (fits) return null;
  const failed = shown.map((column) => kindAt(row, column)).filter((kind) => kind?.failed);
  const statuses = distinct(failed.sort((a, b) => a.rank - b.rank).map((kind) => kind.status));
  return statuses.map((status) => [" ", badge(status, failed.filter((kind) => kind.status === status).length)]);
}

const PAGE = 100;

// The items of the view's page, and the links to its neighbours.
function paged(items, now) {
  const pages = Math.max(1, Math.ceil(items.length / PAGE));
  const page = Math.min(pages, Math.max(1, parseInt(now.page, 10) || 1));
  const turn = (to, text) => to >= 1 && to <= pages && el("a", { href: link({ page: to }, now) }, text);
  const turner = () => pages > 1 && [el("span", {}, `page ${page} of ${pages}`), turn(page - 1, "previous"), turn(page + 1, "next")];
  return [items.slice((page - 1) * PAGE, page * PAGE), turner];
}
