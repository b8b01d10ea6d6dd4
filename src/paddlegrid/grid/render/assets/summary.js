// The first view: topics by release and mode, and the causes.

const ALL = Symbol("all topics");
const tallies = new Map();
for (const row of rows) {
  for (const topic of [ALL, row.topic]) {
    if (!tallies.has(topic)) {
      tallies.set(topic, columns.map(() => ({ cells: 0, ran: 0, pass: 0, mismatch: 0, wide: 0, surprise: 0 })));
    }
    const line = tallies.get(topic);
    row.cells.forEach((number, at) => {
      if (!number) return;
      const [kind, tally] = [kinds[number], line[at]];
      tally.cells++;
      if (kind.ran) tally.ran++;
      if (kind.status === "pass") tally.pass++;
      if (kind.status === "mismatch") tally.mismatch++;
      if (kind.wide) tally.wide++;
      if (kind.surprise) tally.surprise++;
    });
  }
}
const unexpected = (tallies.get(ALL) ?? []).reduce((sum, tally) => sum + tally.surprise, data.problems);

function topicCell(topic, column) {
  const { cells, ran, pass, mismatch, wide, surprise } = tallies.get(topic)[column.at];
  if (!cells) return null;
  // Rounding down keeps 100 for a topic in which everything passes.
  const share = Math.floor((100 * pass) / ran);
  const grade = share === 100 ? "good" : share >= 85 ? "fair" : share >= 60 ? "poor" : "bad";
  const said = ran ? `${pass} of ${ran} pass, ${mismatch} mismatch, ${surprise} unexpected` : "nothing ran";
  return {
    href: link({ view: "tests", topic: topic === ALL ? "" : topic, release: column.setting, mode: column.mode }, {}),
    look: `${!ran || wide > ran / 2 ? "wide" : grade} ${surprise ? "surprise" : ""}`,
    title: `${column.setting} ${column.mode}: ${said}`,
    content: ran ? [`${share}%`, mismatch && el("b", {}, `≠${mismatch}`), surprise && "!"] : "–",
  };
}

const causeLink = (cause) => el("a", { href: link({ view: "tests", cause: cause.text }, {}) }, cause.text);

function causeList(title, causes) {
  const items = causes.map((cause) => el(
    "li", {}, causeLink(cause), reportLink(cause),
    el("small", {}, `${counted(cause.tests, "test")} · ${cause.where}`),
  ));
  return causes.length && [el("h2", {}, `${title} (${causes.length})`), el("ul", { class: "causes" }, items)];
}

function summaryView(now) {
  const shown = shownColumns(now);
  const seen = new Set();
  for (const row of rows) for (const { at } of shown) seen.add(row.cells[at]);
  const present = new Set([...seen].filter((n) => n && !kinds[n].surprise).map((n) => kinds[n].cause));
  const causes = data.causes.filter((cause) => present.has(cause));
  const notice = (...parts) => el("p", { class: "notice" }, parts);
  return [
    el("h2", {}, "Topics by release and mode"),
    el("p", { class: "faint" }, "The share of the tests that ran which give eager's result through a compiled graph. ≠ counts wrong results that raise no error, and ! marks something unexpected."),
    gridTable("topic", shown, [...tallies.keys()], (topic) => (topic === ALL ? "all topics" : topic), topicCell),
    causes.filter((cause) => cause.wide).map((cause) => notice(
      el("strong", {}, "Broken as a whole: "), causeLink(cause), reportLink(cause), ` (${cause.where})`,
    )),
    data.notes.map((note) => notice(note)),
    causeList("Silent wrong results", causes.filter((cause) => cause.silent)),
    causeList("Errors, crashes and cases with no reference", causes.filter((cause) => !cause.silent && !cause.wide)),
  ];
}
