// What changes between two releases. page/upgrades.py has found it, as `paddlegrid diff` does.

const SECTIONS = {
  eager: ["Changes in eager", (from, to) => `With no conversion, ${to} does not do what ${from} does.`],
  broken: ["Newly fails", (from, to) => `Right on ${from}, and failing on ${to}.`],
  worse: ["Fails in a new way", (from, to) => `These fail on ${from} too. On ${to} they have a failure that they did not have.`],
  fixed: ["Fixed", (from, to) => `Failing on ${from}, and right on ${to}.`],
  uncompiled: ["Still right, but no longer compiled", (from, to) => `${to} falls back to eager.`],
  compiled: ["Still right, and now compiled", (from) => `${from} fell back to eager.`],
  stopped: ["No longer runs", (from, to) => `Right on ${from}, and skipped or unsupported on ${to}.`],
  change: ["Other changes of status", () => "Neither broken nor fixed: a failure of another kind, or a cell that did not run on one side."],
  lost: ["Not compared: no new result", (from, to) => `These have no result on ${to}.`],
  added: ["Not compared: no old result", (from) => `These have no result on ${from}.`],
};
const MAIN_SECTIONS = ["eager", "broken", "worse", "fixed"];

// A release alone means that release on its default IR.
const environmentNamed = (name) => environments.find(({ id }) => id === name)
  ?? environments.find(({ usual, paddle }) => usual && paddle === name);

function chosenPair(now) {
  const able = environments.filter(({ to }) => to.length);
  const from = environmentNamed(now.from) ?? able.find(({ usual }) => usual) ?? able[0];
  const targets = (from?.to ?? []).map((at) => environments[at]);
  const asked = environmentNamed(now.to);
  return [from, targets.includes(asked) ? asked : targets.findLast(({ usual }) => usual) ?? targets.at(-1), targets];
}

const testsIn = (groups) => new Set(groups.flatMap((group) => group.rows.map(([at]) => at))).size;
const cellsIn = (groups) => groups.flatMap((group) => group.rows).reduce((sum, [, modes]) => sum + modes.length, 0);

function changedCell(row, mode, sides, telling) {
  const [was, now] = sides.map((side) => side.columns.find((column) => column.mode === mode));
  const [before, after] = [was, now].map((column) => column && kindAt(row, column)?.status);
  const column = (telling === 0 && before) || !after ? was : now;
  const status = (name) => (name ? badge(name) : el("span", { class: "badge skipped" }, "no cell"));
  return el("a", { class: "step", href: cellLink(row, column) }, el("span", {}, mode), status(before), "→", status(after));
}

// A fix is told by the old cell, and any other change by the new one.
const tellingSide = (section) => (["fixed", "compiled"].includes(section) ? 0 : 1);

// A stored eager cell is against the release before, so a change of eager brings its own words.
const statusesIn = (group, side) => distinct(group.rows.flatMap(([at, modes]) => (
  group.steps ? group.steps[at].split(":")[0] : side.columns.filter((column) => modes.includes(column.mode)).map((column) => kindAt(rows[at], column)?.status)
)));

function changeItem(group, section, sides) {
  const cause = causes[group.cause];
  const telling = tellingSide(section);
  const modes = modesOf(group.rows.flatMap(([, own]) => own.map((mode) => ({ mode }))));
  const cells = (at, own) => strip(own.map((mode) => changedCell(rows[at], mode, sides, telling)));
  const test = ([at, own]) => el("li", {}, el("span", {}, rows[at].id), group.steps ? el("pre", {}, group.steps[at]) : cells(at, own));
  return el(
    "li", {},
    el("p", {}, cause ? causeTitle(cause) : el("span", {}, group.text), " ", between(" ", group.statuses.map((one) => one && badge(one)))),
    telling && cause?.wayRound && faint(el("b", {}, "Way round: "), prose(cause.wayRound)),
    folded(`${counted(group.rows.length, "test")} in ${modes.join(", ")}`, () => longList("changes", group.rows, 50, test)),
  );
}

function diffNote(found, [from, to]) {
  const part = (sections) => sections.filter((name) => found[name].length).map((name) => `${figure(cellsIn(found[name]))} "${SECTIONS[name][0].toLowerCase()}"`);
  const total = (sections, noun, plural) => `${counted(cellsIn(sections.flatMap((name) => found[name])), noun, plural)}${
    part(sections).length > 1 ? ` (${part(sections).join(", ")})` : ""}`;
  return el(
    "p", { class: "faint", id: "diff" }, el("code", {}, `paddlegrid diff ${from.id} ${to.id}`),
    ` counts these cells as ${total(["broken", "worse", "uncompiled", "stopped"], "regression")} and ${total(["fixed", "compiled"], "fix", "fixes")}.`,
    found.eager.length && ` It adds ${counted(cellsIn(found.eager), "change")} of eager.`,
  );
}

const changeFacts = ({ release, until, needs }) => faint(
  `In eager from ${release} ${until ? `until ${until} undid it` : "on"}, with `, prose(needs), ".",
);

// What the catalogue knows of this upgrade, whether or not a test of this grid shows it.
function cataloguedSection(numbers, [from, to]) {
  const changes = numbers.map((at) => causes[at]).sort((a, b) => b.change.silent - a.change.silent);
  const item = (cause) => el(
    "li", {},
    el("p", {}, causeTitle(cause), " ", cause.change.silent ? badge("mismatch", "no error") : badge("error", "fails")),
    changeFacts(cause.change),
    cause.wayRound && faint(el("b", {}, "Rewrite: "), prose(cause.wayRound)),
  );
  const silent = changes.filter(({ change }) => change.silent).length;
  return el(
    "section", { id: "catalogued" },
    el("h2", {}, `Known changes of eager: ${counted(changes.length, "cause")}`),
    faint(`They reach code that converts nothing, and ${figure(silent)} give another result with no error. To find those that show in your source:`),
    copyable(`paddlegrid scan . --from ${from.paddle} --to ${to.paddle}`, "command"),
    longList("causes", changes, 10, item),
  );
}

// The groups of each section, in one mode or in all. Silent wrong results come first.
async function changesBetween(sides, only) {
  const all = await unpack(`upgrade${sides[0].at}-${sides[1].at}`);
  const inMode = ([at, modes]) => [at, modes.filter((mode) => !only || mode === only)];
  const isSilent = (group) => group.statuses.includes("mismatch");
  const groupsOf = (section) => (all.sections[section] ?? [])
    .map((group) => ({ ...group, steps: section === "eager" && all.steps, rows: group.rows.map(inMode).filter(([, modes]) => modes.length) }))
    .filter((group) => group.rows.length)
    .map((group) => ({ ...group, statuses: statusesIn(group, sides[tellingSide(section)]) }))
    .sort((a, b) => isSilent(b) - isSilent(a) || b.rows.length - a.rows.length);
  return Object.fromEntries(Object.keys(SECTIONS).map((section) => [section, groupsOf(section)]));
}

async function upgradeView(now) {
  const sides = chosenPair(now).slice(0, 2);
  if (!sides[1]) {
    return [
      el("h2", {}, "There is nothing to compare"),
      el("p", {}, "An upgrade needs results of two releases on one device. Run both into one folder:"),
      copyable("paddlegrid run --paddle 2.6.2 --paddle 3.3.1", "command"),
    ];
  }
  const found = await changesBetween(sides, now.mode);
  const { catalogued } = await unpack(`upgrade${sides[0].at}-${sides[1].at}`);
  const names = sides.map(({ name }) => name);
  const size = (groups) => `${counted(testsIn(groups), "test")}, ${counted(cellsIn(groups), "cell")}`;
  const list = (name) => [faint(SECTIONS[name][1](...names)), longList("causes", found[name], 100, (group) => changeItem(group, name, sides))];
  const section = (name) => el(
    "section", { id: name },
    MAIN_SECTIONS.includes(name)
      ? [el("h2", { tabindex: -1 }, `${SECTIONS[name][0]}: ${size(found[name])}`), list(name)]
      : folded(`${SECTIONS[name][0]}: ${size(found[name])}`, () => list(name)),
  );
  const tile = (name) => {
    const button = el("button", { class: `card ${name}` }, el("strong", {}, counted(testsIn(found[name]), "test")), el("span", {}, SECTIONS[name][0]));
    button.disabled = !found[name].length;
    button.addEventListener("click", () => {
      document.getElementById(name).scrollIntoView();
      document.querySelector(`#${name} h2`).focus();
    });
    return button;
  };
  const uncompared = cellsIn([...found.lost, ...found.added]);
  return el(
    "article", {},
    el("h2", { class: "title" }, `From ${names[0]} to ${names[1]}`, now.mode && `, in ${now.mode}`),
    el("div", { class: "cards tiles" }, MAIN_SECTIONS.map(tile)),
    uncompared && warning(`${counted(uncompared, "cell has", "cells have")} no result on one side or both, and cannot be compared.`),
    faint("A test can be in several lists, since its modes can change in different ways. Wrong results with no error come first."),
    !now.mode && diffNote(found, sides),
    Object.keys(SECTIONS).filter((name) => found[name].length).map(section),
    catalogued.length && [undefined, "", "eager"].includes(now.mode) && cataloguedSection(catalogued, sides),
  );
}
