// The tests that fit the search and the filters, a page at a time.

function rowFilter(now, shown, hits) {
  const fits = kinds.map((kind) => kind
    && (!now.status || kind.status === now.status || (now.status === "failing" && kind.failed))
    && (!now.unexpected || kind.surprise));
  return (row) => {
    if (now.topic && !isNamed(row.topic, now.topic)) return false;
    const mask = hits?.get(row).mask ?? null;
    if (!shown.some(({ at, bit }) => fits[row.cells[at]] && (mask === null || mask & bit))) return false;
    if (!now.differs) return true;
    // A broken environment differs from the rest in nearly every row, which says nothing of the row.
    const own = shown.map((column) => kindAt(row, column)).filter((kind) => kind && !kind.wide);
    return own.some((kind) => kind.status !== own[0].status);
  };
}

const hiddenNotice = (what, unfiltered) => el(
  "p", { class: "notice warning", id: "hidden" }, `The filters hide ${what}. `, el("a", { href: link(unfiltered) }, "Clear the filters"),
);

// The best hit first. Among equals, what fails comes before what does not.
const ranked = (hits, weight) => [...hits].sort(([a, one], [b, other]) => other.score - one.score || weight(b) - weight(a)).map(([key]) => key);

function testName(row, shown, hit) {
  if (!hit) return [row.id, failuresOf(row, shown)];
  // The excerpt opens the cell whose text it is.
  const matching = shown.filter((column) => kindAt(row, column) && (hit.first === null || hit.first & column.bit));
  const column = matching.find((one) => kindAt(row, one).failed) ?? matching[0];
  const matched = column ? el("a", { class: "quiet", tabindex: -1, href: cellLink(row, column) }, excerpt(hit)) : excerpt(hit);
  if (hit.label !== "name") return [el("span", { class: "name" }, row.id), failuresOf(row, shown), matched];
  let shownTo = 0;
  const parts = hit.ranges().sort((a, b) => a[0] - b[0]).filter(([start]) => start >= shownTo).map(([start, end]) => (
    [row.id.slice(shownTo, start), el("mark", {}, row.id.slice(Math.max(start, shownTo), (shownTo = Math.max(end, shownTo))))]
  ));
  return [el("span", { class: "name" }, parts, row.id.slice(shownTo)), failuresOf(row, shown)];
}

async function testsView(now) {
  const shown = shownColumns(now);
  const hits = now.q?.trim() ? await search(now.q) : null;
  const matching = hits ? ranked(hits.rows, (row) => row.fails) : rows;
  const found = matching.filter(rowFilter(now, shown, hits?.rows));
  const hidden = matching.length - found.length;
  const [items, turner] = paged(found, now);
  const likely = hits ? ranked(hits.causes, (cause) => cause.rows.length) : [];
  return [
    hits?.instead && notice("Nothing has that whole text. These have ", el("code", {}, hits.instead), "."),
    hits && hidden && hiddenNotice(counted(hidden, "matching test"), { view: "tests", q: now.q }),
    likely.length && el(
      "article", { id: "found-causes" }, el("h2", {}, counted(likely.length, "cause")),
      longList("causes", likely, 4, (cause) => causeItem(cause, hits.causes.get(cause))),
    ),
    el(
      "div", { class: "strip heading" }, el("h2", { role: "status" }, counted(found.length, "test")),
      now.topic && el("a", { class: "badge kind", href: link({ topic: "", page: "" }, now), title: "Remove this filter" }, `topic: ${now.topic} ✕`),
      turner(),
    ),
    items.length
      ? [signsKey(), gridTable("test", shown, items, (row) => testName(row, shown, hits?.rows.get(row)), resultCell), strip(turner())]
      : noTests(hits, hidden),
  ];
}

function noTests(hits, hidden) {
  if (!hits) return el("p", {}, "No test fits these filters. ", el("a", { href: "#view=tests" }, "Clear the filters"));
  return !hidden && el("p", {}, "No name, source or message of a test in this grid matches. Try fewer words, or only the error's own line.");
}
