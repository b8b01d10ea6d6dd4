// The URL holds the view, and each entry of the history holds the reader's place in it.

const [main, dialog] = ["main", "dialog"].map((name) => document.querySelector(name));
const view = (hash = location.hash) => Object.fromEntries(new URLSearchParams(hash.slice(1)));

function link(changes, from = {}) {
  const kept = Object.entries({ ...from, ...changes }).filter(([, value]) => value);
  return `#${new URLSearchParams(kept)}`;
}

// A cell opens over the view. Its link is short, since the view may hold a whole pasted log.
const cellLink = (row, column) => link({ row: row.id, column: column.id });
const causeLink = (cause) => link({ cause: cause.key });

history.scrollRestoration = "manual";
const places = new Map();
let entry = null;
let closing = null;

const stops = () => [...document.querySelectorAll(":is(#intro, main) :is(a, summary, button)")];

function rememberPlace() {
  places.set(entry, {
    open: [...main.querySelectorAll("details")].map((details) => details.open),
    tables: [...main.querySelectorAll(".scroll")].map((box) => [box.scrollLeft, box.scrollTop]),
    focus: stops().indexOf(dialog.open ? dialog.opener : document.activeElement),
    top: scrollY,
  });
}

// Takes up the current entry of the history, and returns the place that the reader had in it.
function enter() {
  if (!history.state?.entry) history.replaceState({ entry: Math.random() }, "");
  entry = history.state.entry;
  return places.get(entry) ?? history.state.place;
}

function returnTo({ open, tables, focus, top }) {
  // Opening one can add more, so the list has to be live.
  const all = main.getElementsByTagName("details");
  open.forEach((isOpen, i) => {
    if (!isOpen || !all[i]) return;
    all[i].build();
    all[i].open = true;
  });
  stops()[focus]?.focus({ preventScroll: true });
  main.querySelectorAll(".scroll").forEach((box, i) => box.scrollTo(...tables[i] ?? [0, 0]));
  scrollTo(0, top);
}

async function go(hash, { replace = false, ...state } = {}) {
  await closing;
  rememberPlace();
  const stays = replace || hash === (location.hash || "#");
  history[stays ? "replaceState" : "pushState"]({ ...state, entry: Math.random() }, "", hash);
  return draw();
}

// Back closes a cell. From one cell to the next is no step in the history.
async function openCell({ row, column }) {
  await closing;
  const replace = Boolean(view().row);
  return go(link({ row, column }, view()), { replace, overView: !replace || history.state.overView });
}

function leaveCell() {
  if (!view().row || closing) return;
  if (!history.state.overView) {
    go(link({ row: "", column: "" }, view()), { replace: true });
    return;
  }
  closing = new Promise((resolve) => addEventListener("popstate", resolve, { once: true })).then(() => { closing = null; });
  history.back();
}

addEventListener("click", (event) => {
  const anchor = event.target.closest("a[href^='#']");
  if (!anchor || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  const hash = anchor.getAttribute("href");
  if (view(hash).row) openCell(view(hash));
  else go(hash);
});
addEventListener("popstate", () => {
  rememberPlace();
  draw();
});
// A reload, or a visit to another site, ends this script.
addEventListener("beforeunload", () => {
  rememberPlace();
  history.replaceState({ ...history.state, place: places.get(entry) }, "");
});
