// Keeps the page, the filters and the URL in step.

const [form, main, dialog] = ["#filters", "main", "dialog"].map((name) => document.querySelector(name));
const ROW_FILTERS = ["q", "status", "differs", "unexpected"];
let drawn = null;

async function draw() {
  const { row: rowId, column: columnId, ...now } = view();
  const tests = now.view === "tests";
  // Opening a cell leaves the table as it is, with its focus and its scroll position.
  if (drawn !== (drawn = link({}, now))) {
    for (const field of form.elements) {
      if (field.type === "checkbox") field.checked = Boolean(now[field.name]);
      else if (field.value !== (now[field.name] ?? "")) field.value = now[field.name] ?? "";
    }
    const focused = main.contains(document.activeElement) && document.activeElement.id;
    main.replaceChildren(el("div", {}, tests ? testsView(now) : summaryView(now)));
    if (focused !== false) (document.getElementById(focused) ?? main.querySelector("td a"))?.focus();
    document.getElementById("to-tests").ariaCurrent = tests ? "page" : null;
    document.getElementById("to-summary").ariaCurrent = tests ? null : "page";
  }
  const row = rowId && rows.find(({ id }) => id.toWellFormed() === rowId);
  const column = columns.find(({ id }) => id === columnId);
  if (!row || !column || !row.cells[column.at]) return dialog.close();
  const asked = location.hash;
  const content = el("div", {}, await cellView(row, column));
  if (asked !== location.hash) return;
  dialog.replaceChildren(content);
  if (dialog.open) dialog.querySelector("button").focus();
  else dialog.showModal();
}

function offer(name, values) {
  form.elements[name].append(...[...new Set(values)].map((value) => el("option", { value }, value)));
}

offer("status", ["failing", ...Object.keys(data.statuses)]);
offer("mode", columns.map((column) => column.mode));
offer("release", [...columns.map((column) => column.paddle), ...columns.map((column) => column.setting)]);

const size = ` in ${counted(rows.length, "test")} and ${counted(columns.length, "column")}`;
document.getElementById("verdict").replaceChildren(
  unexpected
    ? el("a", { href: "#view=tests&unexpected=on" }, el("strong", {}, `${unexpected.toLocaleString("en")} unexpected`))
    : el("strong", {}, "Nothing unexpected"),
  size,
);

form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("input", ({ target }) => {
  const value = target.type === "checkbox" ? target.checked && "on" : target.value;
  const changes = { [target.name]: value, page: "" };
  if (ROW_FILTERS.includes(target.name)) changes.view = "tests";
  // A search is one step in the history, not one for each letter.
  if (target.name === "q" && view().q) location.replace(link(changes));
  else location.assign(link(changes));
});
dialog.addEventListener("close", () => {
  if (view().row && !dialog.open) location.replace(link({ row: "", column: "" }));
});
dialog.addEventListener("click", ({ target, offsetX, offsetY }) => {
  const outside = offsetX < 0 || offsetY < 0 || offsetX > dialog.offsetWidth || offsetY > dialog.offsetHeight;
  if (target === dialog && outside) dialog.close();
});
addEventListener("keydown", (event) => {
  if (event.key === "/" && !dialog.open && event.target !== form.elements.q) {
    event.preventDefault();
    form.elements.q.focus();
  }
});
addEventListener("hashchange", draw);
draw();
