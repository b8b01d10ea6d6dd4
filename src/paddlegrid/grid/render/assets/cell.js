// One cell in full.

// For each build, the row's cell in this mode: on the same IR, or else on one that works there.
function releaseLine(row, column) {
  const builds = new Map();
  for (const other of columns) {
    const kind = kinds[row.cells[other.at]];
    const alike = other.mode === column.mode && other.device === column.device;
    const judged = kind?.ran && !kind.wide && !["missing", "inconclusive"].includes(kind.status);
    if (other === column || (alike && judged)) {
      const rank = other === column ? 4 : 2 * (other.ir === column.ir) + !other.variant;
      const build = other.paddle + (/^(wheel|nightly|env)/.test(other.variant) ? other.variant : "");
      if (!(builds.get(build)?.rank >= rank)) builds.set(build, { ...other, kind, rank });
    }
  }
  return [...builds.values()];
}

function history(row, column) {
  const line = releaseLine(row, column);
  const at = line.findIndex((entry) => entry.id === column.id);
  if (!line[at].kind.failed || ["missing", "inconclusive"].includes(line[at].kind.status)) return null;
  let first = at;
  while (first > 0 && line[first - 1].kind.failed) first--;
  const passes = (entry) => entry.kind.status === "pass";
  const [last, again] = [line.slice(0, first).findLast(passes), line.slice(at).find(passes)];
  return el(
    "p", { id: "history" },
    `First release that fails: ${line[first].setting}. Last that passed: ${last?.setting ?? "none in this grid"}.`,
    again && ` It passes again on ${again.setting}.`,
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

async function cellView(row, column) {
  const stored = (await unpack(`chunk${Math.floor(row.at / data.chunk)}`))[row.at % data.chunk];
  const [text, run] = stored.cells[column.at];
  const [message, details] = JSON.parse(stored.texts[text] ?? '["", {}]');
  const [ran, rerun] = stored.runs[run];
  const kind = kinds[row.cells[column.at]];
  const block = (title, text) => text && el("div", {}, el("h3", {}, title), el("pre", {}, text));
  const paired = details.eager || details.converted;
  const sides = details.sides ?? [];
  const isSide = (line) => [details.eager, details.converted].some((value) => line.endsWith(`  ${value}`));
  const others = columns.filter((other) => other.mode === column.mode && row.cells[other.at]).map((other) => {
    const { status, wide } = kinds[row.cells[other.at]];
    const attributes = { class: `badge ${wide ? "wide" : status}`, href: link({ column: other.id }), title: status };
    return el("a", attributes, `${SIGNS[status]} ${other.setting}`);
  });
  return [
    el(
      "div", { class: "top" }, el("h2", { id: "cell-title" }, row.id),
      el("form", { method: "dialog" }, el("button", { autofocus: "" }, "Close")),
    ),
    el("p", {}, badge(kind.status), ` ${column.setting} ${column.mode} `, el("strong", {}, kind.surprise)),
    kind.cause && el("p", { class: "notice" }, el("strong", {}, "Known cause: "), kind.cause.text, reportLink(kind.cause)),
    message && el("pre", {}, paired ? message.split("\n").filter((line) => !isSide(line)).join("\n") : message),
    paired && el("div", { class: "sides" }, block(sides[0] ?? "eager", details.eager), block(sides[1] ?? column.mode, details.converted)),
    details.curves && plot(details.curves),
    history(row, column),
    others.length > 1 && el("p", { class: "strip" }, others),
    block("Source", details.source || stored.source),
    details.output && el("details", {}, el("summary", {}, "Traceback or last output"), el("pre", {}, details.output)),
    block("Run it again", `${rerun || column.rerun} ${stored.selector}`),
    el("h3", {}, "Environment"),
    el("dl", {}, Object.entries({ ...column.facts, "ran (UTC)": ran }).map(([name, value]) => [el("dt", {}, name), el("dd", {}, value)])),
  ];
}
