// The list of causes, and the page of one.

const WRONG_SIDES = {
  converted: "An independent value shows that eager is right.",
  eager: "An independent value shows that eager is the wrong side.",
  neither: "The results differ, but neither side is wrong.",
};

const titleOf = (cause) => (cause.id ? prose(cause.title) : cause.title);
const causeTitle = (cause) => el("a", { class: "cause", href: causeLink(cause) }, titleOf(cause));
const reportLink = (cause) => /^https?:\/\//.test(cause.link) && el("a", { href: cause.link, rel: "noreferrer" }, "Report");
const statusesOf = (cause) => Object.keys(data.statuses).filter((status) => cause.statuses.has(status));

// `3.3.1 pir, 2.6.2 legacy: ast, saved`, with a part for each distinct set of modes.
function whereItHolds(cause) {
  const own = newestFirst.filter((column) => cause.columns.has(column));
  const names = Map.groupBy(distinct(own.map(({ name }) => name)), (name) => modesOf(own.filter((c) => c.name === name)).join(", "));
  return [...names].map(([modes, list]) => `${list.join(", ")}: ${modes}`).join("; ");
}

function causeItem(cause, hit) {
  const reach = cause.rows.length ? `${counted(cause.rows.length, "test")} · ${whereItHolds(cause)}` : "No cell of this grid has this cause.";
  return el(
    "li", {}, el("p", {}, causeTitle(cause), " ", between(" ", statusesOf(cause).map((status) => badge(status)))),
    hit && excerpt(hit), el("small", {}, between(" · ", [cause.id && el("code", {}, cause.id), reach])),
  );
}

function causesView(now) {
  const shown = shownColumns(now);
  const seen = causes.filter((cause) => cause.rows.length).sort((a, b) => b.rows.length - a.rows.length);
  const here = seen.filter((cause) => shown.some((column) => cause.columns.has(column)));
  const [silent, loud] = [true, false].map((is) => here.filter((cause) => !cause.wide && cause.statuses.has("mismatch") === is));
  const list = (some) => longList("causes", some, 300, (cause) => causeItem(cause));
  const section = (title, some) => some.length && [el("h2", {}, `${title} (${figure(some.length)})`), list(some)];
  const absent = causes.filter((cause) => !cause.rows.length);
  return el(
    "article", {},
    here.length < seen.length && hiddenNotice(`${counted(seen.length - here.length, "more cause")}`, { view: "causes" }),
    !seen.length && el("p", {}, "No cell of this grid fails for a known cause."),
    section("Wrong results with no error", silent),
    section("Errors, crashes and other failures", loud),
    section("Environments that are broken as a whole", here.filter((cause) => cause.wide)),
    absent.length && folded(`Causes that no cell of this grid has (${figure(absent.length)})`, () => list(absent)),
  );
}

function reachTable(cause) {
  return matrix(newestFirst, (column) => {
    const own = cause.rows.map((row) => kindAt(row, column)).filter(Boolean);
    const hit = own.filter((kind) => kind.cause === cause).sort((a, b) => a.rank - b.rank);
    const cell = (content, look, words) => ({ content, look, title: `${column.name} ${column.mode}: ${words}` });
    if (hit.length) {
      const first = cause.rows.find((row) => kindAt(row, column) === hit[0]);
      return { ...cell(`${SIGNS[hit[0].status]} ${hit.length}`, hit[0].status, counted(hit.length, "test")), href: cellLink(first, column) };
    }
    if (own.some((kind) => kind.failed)) return cell("○", "wide", "not seen, but some of its tests fail for another reason");
    return own.some((kind) => kind.right) && cell("✓", "pass", "those of its tests that ran are right");
  });
}

// A test that the catalogue names: its code, and its cells if the grid has them.
function namedTest(id, entry, withCode = true) {
  const row = rowNamed(id);
  return [
    withCode && entry.sources[id] && sourceCode(entry.sources[id]),
    faint(el("code", {}, id), !row && " is not in this grid."),
    row && matrix(newestFirst, (column) => resultCell(row, column)),
  ];
}

const exampleSection = ({ example, sources }) => [
  el("h2", {}, "Example"), sourceCode(sources[example]),
  faint(el("code", {}, example), sources[example].includes("parity(") && prose(". `parity(f, x)` runs `f(x)` eagerly and in each mode, and compares.")),
];

// The columns of this grid in which the proof of a way round should pass, and fails.
function failedProofs(cause, { example, wayRound }) {
  const [shown, proof] = [example, wayRound.row].map(rowNamed);
  const strikes = shown ? newestFirst.filter((column) => kindAt(shown, column)?.cause === cause) : [];
  const claimed = (column) => (wayRound.modes.length
    ? wayRound.modes.includes(column.mode) && strikes.some(({ environment }) => environment === column.environment)
    : strikes.includes(column));
  return proof ? newestFirst.filter((column) => claimed(column) && kindAt(proof, column)?.failed) : [];
}

function wayRoundSection(cause, entry) {
  const way = entry?.wayRound;
  const modes = way?.modes.length ? ` in ${way.modes.join(", ")}` : "";
  const failed = way?.row ? failedProofs(cause, entry) : [];
  return el(
    "section", { id: "way-round", class: way?.row ? "way" : "way none" },
    el("h2", {}, way && !way.row ? "There is no way round" : "Way round"),
    !entry && el("p", {}, "None is on record, since this cause is not in the catalogue. Open one of its cells to see the modes that work."),
    entry && el("p", {}, way ? prose(way.text) : "None has been looked for. Open one of its cells to see the modes that work."),
    way?.row && [
      faint(`The catalogue's proof is a run of ${way.row === entry.example ? "the example itself" : "this test"}${modes}:`),
      namedTest(way.row, entry, way.row !== entry.example),
      failed.length && warning(`In this grid, that test fails too on ${failed.map(({ name, mode }) => `${name} ${mode}`).join(", ")}.`),
    ],
  );
}

async function causeScript(cause, entry) {
  const [row, column] = data.causeScripts[cause.at] ?? [];
  if (row !== undefined) return scriptSection(rows[row], columns[column]);
  const first = cause.rows.find(({ id }) => id === entry?.example) ?? cause.rows[0];
  if (first) return scriptSection(first, newestFirst.find((one) => kindAt(first, one)?.cause === cause));
  const name = entry?.example.split("::").at(-1).split("[")[0];
  return [
    el("p", {}, "A script is made from a failing cell, and this grid has none with this cause."),
    /^\w+$/.test(name ?? "") && [
      faint("This runs the example. Add ", el("code", {}, "--paddle RELEASE"), " for another release than the newest."),
      copyable(`paddlegrid run --out example -- -k ${name}`, "command"),
    ],
  ];
}

function signsSection({ errors, common_errors: common, operators, passes }) {
  const codes = (list) => list.map((text) => el("div", {}, el("code", {}, text)));
  const pairs = [["It prints", errors], ["It prints, as ordinary mistakes do", common], ["Operators", operators], ["Passes", passes]].filter(([, list]) => list.length);
  return pairs.length && [
    el("h2", {}, "How to recognise it"), terms(pairs.map(([name, list]) => [name, codes(list)])),
    [...errors, ...common].some((error) => error.includes("*")) && faint("* stands for any text."),
  ];
}

function markedCells(cause, now) {
  const [items, turner] = paged(cause.rows, now);
  const cellOf = (row, column) => {
    const cell = resultCell(row, column);
    const own = kindAt(row, column)?.cause === cause;
    return cell && (own ? { ...cell, look: `${cell.look} marked`, title: `${cell.title}, this cause` } : { ...cell, look: `${cell.look} dimmed` });
  };
  return [
    el("h2", {}, `Its cells, in ${counted(cause.rows.length, "test")}`),
    faint("The cells with this cause have a frame. The pale ones are the other results of the same tests."),
    gridTable("test", newestFirst, items, (row) => [row.id, failuresOf(row, newestFirst)], cellOf),
    strip(turner()), signsKey(),
  ];
}

async function causeView(now) {
  const cause = causeNamed(now.cause);
  const entry = (await unpack("catalogue"))[cause.at];
  const seen = cause.rows.length > 0;
  return [
    el(
      "article", {},
      el("h2", { class: "title" }, titleOf(cause)),
      strip(cause.id && el("code", {}, cause.id), cause.kind && el("span", { class: "badge kind" }, cause.kind), statusesOf(cause).map((status) => badge(status)), reportLink(cause)),
      !seen && notice("No cell of this grid has this cause. Its tests did not run here, or they do not show it on these releases."),
      cause.id && !entry && notice("The catalogue of this paddlegrid has no cause with this id."),
      entry && [entry.explanation.split(/\n\s*\n/).map((part) => el("p", {}, prose(part))), entry.wrongSide && el("p", {}, WRONG_SIDES[entry.wrongSide])],
      cause.change && changeFacts(cause.change),
      entry?.sources[entry.example] && exampleSection(entry),
      wayRoundSection(cause, entry),
      seen && [
        el("h2", {}, "Where it holds"), reachTable(cause),
        faint("A number counts the tests with this cause. ✓: its tests are right. ○: some fail for another reason. Empty: none ran."),
      ],
      el("h2", {}, "Script"), await causeScript(cause, entry),
      entry && signsSection(entry.signs),
      entry?.nearMiss && folded("A near miss: almost the same code, without this cause", () => namedTest(entry.nearMiss, entry)),
    ),
    seen && markedCells(cause, now),
  ];
}
