// One cell in full.

// For each build, the row's cell in this mode: on the same IR, or else on one that works there.
function releaseLine(row, column) {
  const builds = new Map();
  for (const other of columns) {
    const kind = kindAt(row, other);
    const alike = other.mode === column.mode && other.device === column.device;
    const judged = (kind?.right || kind?.failed) && !kind.wide && !["missing", "inconclusive"].includes(kind.status);
    if (other === column || (alike && judged)) {
      const rank = other === column ? 4 : 2 * (other.ir === column.ir) + !other.variant;
      const build = other.paddle + (/^(wheel|nightly|env)/.test(other.variant) ? other.variant : "");
      if (!(builds.get(build)?.rank >= rank)) builds.set(build, { ...other, kind, rank });
    }
  }
  return [...builds.values()];
}

function releaseHistory(row, column) {
  const line = releaseLine(row, column);
  const at = line.findIndex((entry) => entry.id === column.id);
  if (line.length < 2 || !line[at].kind.failed || ["missing", "inconclusive"].includes(line[at].kind.status)) return null;
  let first = at;
  while (first > 0 && line[first - 1].kind.failed) first--;
  const passes = (entry) => entry.kind.right;
  const [last, again] = [line.slice(0, first).findLast(passes), line.slice(at).find(passes)];
  return el(
    "p", { id: "history" },
    `First release that fails: ${line[first].name}. Last that was right: ${last?.name ?? "none in this grid"}.`,
    again && ` It is right again on ${again.name}.`,
  );
}

function plot(curves) {
  const values = Object.values(curves).flat().filter((value) => value !== null);
  if (!values.length) return null;
  const [low, high] = [Math.min, Math.max].map((pick) => values.reduce((a, b) => pick(a, b)));
  const steps = Math.max(2, curves.eager.length, curves.converted.length);
  const point = (value, i) => `${70 + (440 * i) / (steps - 1)} ${170 - (140 * (value - low)) / (high - low || 1)}`;
  const path = (name) => curves[name].map((value, i) => (
    value === null ? "" : `${(curves[name][i - 1] ?? null) === null ? "M" : "L"}${point(value, i)}h0`
  )).join("");
  const text = (x, y, words) => el("text", { x, y }, words);
  return [
    el("h3", {}, "Loss at each step"),
    el(
      "svg", { viewBox: "0 0 540 200", role: "img", "aria-label": `Losses. Eager: ${curves.eager}. Converted: ${curves.converted}.` },
      el("path", { d: "M64 24V176H516" }),
      el("path", { class: "eager", d: `${path("eager")}M300 10h30` }), text(338, 14, "eager"),
      el("path", { class: "converted", d: `${path("converted")}M400 10h30` }), text(438, 14, "converted"),
      text(0, 34, high.toPrecision(4)), text(0, 174, low.toPrecision(4)), text(64, 192, "step 1"), text(476, 192, `step ${steps}`),
    ),
  ];
}

function workingModes(row, column) {
  const right = columns.filter((other) => other.environment === column.environment && kindAt(row, other)?.right);
  if (!right.length) return el("p", { id: "works" }, `No mode that ran gives the right result on ${column.name}.`);
  const mode = (other) => el("a", { class: "quiet", href: cellLink(row, other) }, badge(kindAt(row, other).status, other.mode));
  const exported = right.filter((other) => data.modes[other.mode].exports).map((other) => other.mode);
  return [
    el("p", { id: "works" }, el("strong", {}, `Modes that work on ${column.name}: `), between(" ", right.map(mode))),
    exported.length && !data.modes[column.mode].exports
      && faint(`In ${exported.join(", ")}, only the returned values are compared: no gradient and no side effect.`),
  ];
}

async function scriptSection(row, column) {
  const written = await stored("scripts", row);
  const { script, refusal } = written[column.at] ?? {};
  if (refusal) return el("p", {}, `There is no script, since ${refusal}.`);
  const command = copyable(`paddlegrid repro ${quoted(row.id)} ${quoted(column.id)}`, "command");
  const folder = [" Add ", el("code", {}, "--in FOLDER"), " if the results are not in ", el("code", {}, "reports"), "."];
  if (script) {
    return [
      el("p", {}, "For ", el("a", { href: cellLink(row, column) }, `${row.id} on ${column.name}, ${column.mode}`), ". Save it as a file, and run it with that release of Paddle."),
      copyable(script, "script"),
      faint("The script was written from the cell, and has not been run. This command runs it, and says whether it fails in the same way.", folder),
      command,
    ];
  }
  const other = newestFirst.find(({ at }) => written[at]?.script);
  return [
    faint("This command writes the cell's script, runs it, and says whether it fails in the same way.", folder), command,
    other && el("p", {}, "The page holds this test's script for ", el("a", { href: cellLink(row, other) }, `${other.name}, ${other.mode}`), "."),
  ];
}

function causeNotice({ cause, expected, surprise }) {
  if (!cause) {
    return surprise && warning(
      el("strong", {}, `Unexpected: ${data.surprises[surprise]}. `),
      expected ? ["The known failure is: ", causeTitle(expected)] : "No known cause explains it.",
    );
  }
  return el(
    "div", { class: "notice" },
    el("p", {}, el("strong", {}, "Known cause: "), between(" · ", [causeTitle(cause), reportLink(cause)])),
    cause.wayRound && el("p", {}, el("strong", {}, "Way round: "), prose(cause.wayRound)),
  );
}

async function cellView(row, column) {
  const { texts, runs, source, selector } = await stored("texts", row);
  const { message = "", details = {} } = texts.find(({ mask }) => holds(mask, column)) ?? {};
  const { ran, rerun } = runs.find(({ mask }) => holds(mask, column));
  const kind = kindAt(row, column);
  const block = (title, text) => text && el("div", {}, el("h3", {}, title), el("pre", {}, text));
  const paired = details.eager || details.converted;
  const sides = details.sides ?? [];
  const isSide = (line) => [details.eager, details.converted].some((value) => line.endsWith(`  ${value}`));
  const neighbour = (other) => {
    const cell = resultCell(row, other);
    return other === column ? { ...cell, look: `${cell.look} marked` } : cell;
  };
  const facts = Object.entries({ ...column.facts, "ran (UTC)": ran });
  return [
    el(
      "div", { class: "top" }, el("h2", { id: "cell-title" }, row.id),
      el("form", { method: "dialog" }, el("button", { autofocus: "" }, "Close")),
    ),
    el("p", {}, badge(kind.status), " in ", el("strong", {}, column.mode), ` on ${column.name}. `, data.statuses[kind.status].words),
    causeNotice(kind),
    message && el("pre", { id: "message" }, paired ? message.split("\n").filter((line) => !isSide(line)).join("\n") : message),
    paired && el("div", { class: "sides" }, block(sides[0] ?? "eager", details.eager), block(sides[1] ?? column.mode, details.converted)),
    details.curves && plot(details.curves),
    kind.failed && workingModes(row, column),
    matrix(newestFirst, neighbour),
    releaseHistory(row, column),
    (details.source || source) && [el("h3", {}, "Source"), sourceCode(details.source || source)],
    details.output && folded("Traceback or last output", () => el("pre", {}, details.output)),
    kind.failed && [el("h3", {}, "Script"), await scriptSection(row, column)],
    el("h3", {}, "Run the test again"), copyable(`${rerun || column.rerun} ${selector}`, "command"),
    folded("Environment", () => terms(facts)),
  ];
}
