// Keeps the page, the filters and the URL in step.

const [form, searchBox] = ["filters", "search"].map((id) => document.getElementById(id));

// Each view, and the filters that it has.
const VIEWS = new Map([
  ["", [overviewView, "release", "mode"]],
  ["upgrade", [upgradeView, "from", "to", "mode"]],
  ["causes", [causesView, "release", "mode"]],
  ["cause", [causeView]],
  ["tests", [testsView, "release", "mode", "status", "differs", "unexpected"]],
  ["legend", [legendView]],
]);

const offered = (name, value) => [...form.elements[name].options].some((option) => option.value === value);

// The view without what this grid lacks, and a sentence on each such thing.
function checked(asked) {
  const now = { ...asked };
  const stale = [];
  const check = (key, noun, exists) => {
    if (!now[key] || exists(now[key])) return;
    stale.push(`this grid has no ${noun} "${now[key]}"`);
    delete now[key];
  };
  check("view", "view", (name) => VIEWS.has(name) && name !== "cause");
  check("cause", "cause", causeNamed);
  check("topic", "topic", (name) => [...tallies.keys()].some((topic) => topic !== ALL && isNamed(topic, name)));
  for (const name of ["release", "mode", "status"]) check(name, name, (value) => offered(name, value));
  for (const name of ["from", "to"]) check(name, "release", environmentNamed);
  check("to", `comparison of ${chosenPair(now)[0]?.name} with`, (name) => chosenPair(now)[1] === environmentNamed(name));
  check("row", "test", rowNamed);
  check("column", "column", (name) => columns.some(({ id }) => id === name));
  const [row, column] = [now.row && rowNamed(now.row), columns.find(({ id }) => id === now.column)];
  const cell = row && column && kindAt(row, column) && [row, column];
  if (row && column && !cell) stale.push(`the test "${row.id}" has no cell in ${column.name}, ${column.mode}`);
  delete now.row;
  delete now.column;
  if (asked.cause && !now.cause) now.view ??= "causes";
  // The test is the nearest thing to a cell of it that is gone.
  if (row && !cell && !now.view && !now.cause) Object.assign(now, { view: "tests", q: row.id });
  return { now, stale, cell };
}

function showControls(name, now) {
  const [, ...filters] = VIEWS.get(name);
  const [from, to, targets] = chosenPair(now);
  const option = ({ id, name: label, usual }) => el("option", { value: id }, label, !usual && " (not the default)");
  fill(form.elements.from, environments.filter((one) => one.to.length).map(option));
  fill(form.elements.to, targets.map(option));
  const values = { ...now, from: from?.id, to: to?.id };
  for (const field of form.elements) {
    field.closest("label").hidden = !filters.includes(field.name);
    if (field.type === "checkbox") field.checked = Boolean(values[field.name]);
    else field.value = values[field.name] ?? "";
  }
  document.getElementById("intro").hidden = name !== "";
  // Above a list of what an upgrade breaks, a calm verdict on the run would mislead.
  document.getElementById("verdict").hidden = name !== "" && !document.querySelector("#verdict .alarm");
  form.hidden = !filters.length || (name === "upgrade" && !to);
  if (!typing && searchBox.value !== (now.q ?? "")) searchBox.value = now.q ?? "";
  for (const anchor of document.querySelectorAll("nav a")) {
    anchor.ariaCurrent = anchor.dataset.view === (name === "cause" ? "causes" : name) ? "page" : null;
  }
}

let drawn = null;
let draws = 0;
let typing = null;

async function draw() {
  const [turn, place] = [++draws, enter()];
  const { now, stale, cell } = checked(view());
  const name = now.cause ? "cause" : now.view ?? "";
  const key = [link(now), stale, narrow.matches].join();
  // Opening a cell leaves the view as it is, with its focus and its scroll position.
  const isNew = key !== drawn;
  main.ariaBusy = true;
  const [content, cellContent] = await Promise.all([isNew && VIEWS.get(name)[0](now), cell && cellView(...cell)]);
  if (turn !== draws) return;
  if (!cell || isNew) dialog.close();
  if (isNew) {
    const losesFocus = drawn !== null && !document.activeElement.closest("header, form");
    drawn = key;
    showControls(name, now);
    fill(document.getElementById("stale"), stale.length && warning(
      el("strong", {}, "This link is out of date: "), `${stale.join(", and ")}. It may be from another run.`,
    ));
    fill(main, content);
    if (losesFocus) main.focus({ preventScroll: true });
    if (place) returnTo(place);
    else scrollTo(0, 0);
  }
  const subject = cell?.[0].id ?? (now.cause ? causeNamed(now.cause).title : name);
  document.title = visible(subject ? `${subject} · paddlegrid` : "paddlegrid");
  main.ariaBusy = false;
  if (!cell) return;
  fill(dialog, el("div", {}, cellContent));
  if (dialog.open) dialog.querySelector("button").focus();
  else {
    dialog.opener = main.contains(document.activeElement) ? document.activeElement : null;
    dialog.showModal();
  }
  dialog.scrollTo(0, 0);
}

function offer(name, values) {
  form.elements[name].append(...distinct(values).map((value) => el("option", { value }, value)));
}

offer("status", ["failing", ...Object.keys(data.statuses)]);
offer("mode", modesOf(columns));
offer("release", [...newestFirst.map((column) => column.paddle), ...newestFirst.map((column) => column.setting)]);
fill(document.getElementById("verdict"), verdict());
fill(document.getElementById("intro"), introduction());
fill(document.getElementById("partial"), partialNotice());

form.addEventListener("input", ({ target }) => {
  const now = { ...checked(view()).now, page: "" };
  now[target.name] = target.type === "checkbox" ? target.checked && "on" : target.value;
  if (now.view === "upgrade") [now.from, now.to] = chosenPair(now).slice(0, 2).map(({ id }) => id);
  go(link(now));
});

function runSearch() {
  clearTimeout(typing);
  typing = null;
  const { now } = checked(view());
  const isTests = now.view === "tests" && !now.cause;
  const q = searchBox.value.slice(-LONGEST_QUERY);
  // A search is one step in the history, not one for each letter.
  const replace = isTests && Boolean(now.q || history.state.searching);
  go(link({ view: "tests", q, page: "" }, isTests ? now : {}), { replace, searching: true });
}

searchBox.addEventListener("focus", loadCorpus);
searchBox.addEventListener("input", () => {
  clearTimeout(typing);
  typing = setTimeout(runSearch, 80);
});
searchBox.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && !event.shiftKey && !event.isComposing) event.preventDefault();
});
// It is the step back in the history that closes the dialog.
for (const name of ["cancel", "submit"]) {
  dialog.addEventListener(name, (event) => {
    event.preventDefault();
    leaveCell();
  });
}
dialog.addEventListener("click", ({ target, offsetX, offsetY }) => {
  const outside = offsetX < 0 || offsetY < 0 || offsetX > dialog.offsetWidth || offsetY > dialog.offsetHeight;
  if (target === dialog && outside) leaveCell();
});
addEventListener("keydown", (event) => {
  if (event.key === "/" && !dialog.open && event.target !== searchBox) {
    event.preventDefault();
    searchBox.focus();
    searchBox.select();
  }
});
narrow.addEventListener("change", () => {
  rememberPlace();
  draw();
});
draw();
