// The first view: the verdict, the ways in, and the topics by release and mode.

const ALL = Symbol("all topics");
const tallies = new Map();
for (const row of rows) {
  for (const topic of [ALL, row.topic]) {
    if (!tallies.has(topic)) tallies.set(topic, columns.map(() => []));
    const line = tallies.get(topic);
    row.cells.forEach((number, at) => { if (number) line[at][number] = (line[at][number] ?? 0) + 1; });
  }
}

function verdict() {
  const size = ` ${counted(rows.length, "test")} in ${counted(environments.length, "environment")}.`;
  const [failed, right] = [cellsThat((kind) => kind.failed), cellsThat((kind) => kind.right)];
  const surprises = [
    [cellsThat((kind) => kind.surprise === "NEW" && kind.status !== "missing"), "new failure"],
    [cellsThat((kind) => kind.surprise === "CHANGED" && kind.status !== "missing"), "failure that is not the known one", "failures that are not the known ones"],
    [cellsThat((kind) => kind.surprise === "FIXED"), "known failure that now passes", "known failures that now pass"],
    [cellsThat((kind) => kind.surprise && kind.status === "missing"), "result that never came back", "results that never came back"],
  ].filter(([count]) => count).map((words) => counted(...words));
  if (surprises.length || data.problems.length) {
    const found = between(", ", [
      surprises.length && el("a", { href: "#view=tests&unexpected=on" }, surprises.join(", ")),
      data.problems.length && el("a", { href: "#" }, counted(data.problems.length, "other problem")),
    ]);
    return [el("strong", { class: "alarm" }, "Needs a look: "), found, ".", size];
  }
  if (failed) {
    return [el("strong", {}, "Every failure is a known one."), ` ${counted(failed, "cell fails", "cells fail")} and ${counted(right, "is", "are")} right, from`, size];
  }
  return [el("strong", {}, right ? "No failures." : "Nothing ran."), right && " Every test that ran gave the right result.", size];
}

function partialNotice() {
  const missing = cellsThat((kind) => kind.status === "missing");
  const lacking = [...data.leftOut, missing && `${counted(missing, "planned cell has", "planned cells have")} no result.`].filter(Boolean);
  return lacking.length && warning(el("strong", {}, "This is a partial run. "), lacking.join(" "));
}

function topicCell(topic, column) {
  const tally = tallies.get(topic)[column.at];
  if (!tally.length) return null;
  const count = (fits) => tally.reduce((sum, cells, number) => sum + (fits(kinds[number]) ? cells : 0), 0);
  const [right, failed, surprises] = ["right", "failed", "surprise"].map((name) => count((kind) => kind[name]));
  const [wrong, eagerly, missing] = ["mismatch", "fallback", "missing"].map((status) => count((kind) => kind.status === status));
  // A result that never came back says nothing against Paddle.
  const judged = right + failed - missing;
  // Rounding down keeps 100 for a topic in which everything is right.
  const share = Math.floor((100 * right) / judged);
  const grade = share === 100 ? "good" : share >= 85 ? "fair" : share >= 60 ? "poor" : "bad";
  const said = [
    judged ? `${right} of ${judged} right` : "nothing ran", eagerly && `${eagerly} of those with no compiled graph`,
    wrong && `${wrong} wrong with no error`, missing && `${missing} with no result`, surprises && `${surprises} unexpected`,
  ];
  const marks = [wrong && el("b", {}, `≠${wrong}`), eagerly && el("i", {}, `≈${eagerly}`), missing && el("i", {}, `∅${missing}`)];
  return {
    href: link({ view: "tests", topic: topic === ALL ? "" : topic, release: column.setting, mode: column.mode }),
    look: `share ${!judged || count((kind) => kind.wide) > judged / 2 ? "wide" : grade} ${surprises ? "surprise" : ""}`,
    title: `${column.name} ${column.mode}: ${said.filter(Boolean).join(", ")}`,
    content: [judged ? `${share}%` : "–", surprises && "!", el("small", {}, marks)],
  };
}

function waysIn() {
  const card = (href, title, words) => el("a", { class: "card", href }, el("strong", {}, title), el("span", {}, words));
  const [from, to] = chosenPair({});
  const seen = causes.filter((cause) => cause.rows.length);
  const silent = seen.filter((cause) => cause.statuses.has("mismatch")).length;
  return el(
    "div", { class: "cards" },
    to && card("#view=upgrade", "What does an upgrade break?", `What newly fails from ${from.name} to ${to.name}, and what is fixed.`),
    card("#view=causes", "Why does it fail?", seen.length
      ? `${counted(seen.length, "cause")}, of which ${figure(silent)} can give a wrong result with no error.`
      : "Look through the catalogue of known causes."),
    card("#view=tests", "Does my code work?", "Look through the tests. Or search above for an API or an error."),
  );
}

const introduction = () => [
  longList("problems", data.problems, 3, (problem) => el("li", { class: "notice warning" }, problem)),
  el(
    "p", { class: "lead" }, "Each test runs the same PaddlePaddle code eagerly and in several ", el("a", { href: "#view=legend" }, "modes"),
    ", such as ", el("code", {}, "to_static"), " or an exported model, and compares the results. A cell is one test in one mode on one release.",
  ),
  waysIn(),
  el("h2", {}, "Topics by release and mode"),
];

function overviewView(now) {
  const shown = shownColumns(now);
  const broken = causes.filter((cause) => cause.wide && shown.some((column) => cause.columns.has(column)));
  return [
    faint(
      "The share of tests that give the right result. ", el("b", { class: "alarm" }, "≠"), " counts wrong results that raise no error. ",
      "≈ counts right results for which Paddle fell back to eager. ! marks something unexpected.",
      cellsThat((kind) => kind.status === "missing") && " ∅ counts cells with no result, which are not in the share.",
    ),
    gridTable("topic", shown, [...tallies.keys()], (topic) => (topic === ALL ? "all topics" : topic), topicCell),
    broken.map((cause) => notice(el("strong", {}, "Broken as a whole: "), causeTitle(cause), ` (${whereItHolds(cause)})`)),
    data.notes.map((text) => notice(text)),
    el("h2", {}, "The modes"),
    modeLegend(),
  ];
}
