// The second view: the rows that fit the filters, a page at a time.

const PAGE = 100;

function fittingRows(now, shown) {
  const words = (now.q ?? "").toLowerCase().split(/\s+/).filter(Boolean);
  const fits = kinds.map((kind) => kind
    && (!now.status || kind.status === now.status || (now.status === "failing" && kind.failed))
    && (!now.unexpected || kind.surprise)
    && (!now.cause || kind.cause?.text === now.cause));
  const says = words.map((word) => kinds.map((kind) => kind?.words.includes(word)));
  return rows.filter(({ id, topic, cells }) => {
    if (now.topic && topic !== now.topic) return false;
    const name = id.toLowerCase();
    const sought = says.filter((_, i) => !name.includes(words[i]));
    if (!shown.some(({ at }) => fits[cells[at]] && sought.every((said) => said[cells[at]]))) return false;
    if (!now.differs) return true;
    // A broken environment differs from the rest in nearly every row, which says nothing of the row.
    const own = shown.map(({ at }) => kinds[cells[at]]).filter((kind) => kind && !kind.wide);
    return own.some((kind) => kind.status !== own[0].status);
  });
}

function resultCell(row, column, now) {
  const kind = kinds[row.cells[column.at]];
  const flag = kind?.surprise || (kind?.cause && "known");
  return kind && {
    href: link({ row: row.id, column: column.id }, now),
    look: `${kind.wide ? "wide" : kind.status} ${kind.surprise ? "surprise" : ""}`,
    title: `${kind.status}${flag ? ` (${flag})` : ""}: ${column.setting} ${column.mode}`,
    content: SIGNS[kind.status] + (kind.surprise ? "!" : ""),
  };
}

function testsView(now) {
  const shown = shownColumns(now);
  const found = fittingRows(now, shown);
  const pages = Math.max(1, Math.ceil(found.length / PAGE));
  const page = Math.min(pages, Math.max(1, parseInt(now.page, 10) || 1));
  const chip = (key) => now[key] && el("a", { href: link({ [key]: "", page: "" }, now) }, `${key}: ${now[key]} ✕`);
  const turn = (to, text) => to >= 1 && to <= pages && el("a", { id: text, href: link({ page: to }, now) }, text);
  const items = found.slice((page - 1) * PAGE, page * PAGE);
  return [
    el(
      "p", { class: "strip" },
      el("strong", { role: "status" }, counted(found.length, "test")), chip("topic"), chip("cause"),
      pages > 1 && el("span", {}, `page ${page} of ${pages}`), turn(page - 1, "previous"), turn(page + 1, "next"),
    ),
    items.length
      ? gridTable("test", shown, items, (row) => row.id, (row, column) => resultCell(row, column, now))
      : el("p", {}, "No test fits these filters. ", el("a", { href: "#view=tests" }, "Clear them")),
    el(
      "p", { class: "strip" }, Object.keys(SIGNS).map(badge),
      el("span", { class: "badge surprise" }, "! unexpected"),
      el("span", { class: "badge wide" }, "environment broken as a whole"),
    ),
    el("p", { class: "faint" }, "Arrow keys move between cells, Enter opens one, and Escape closes it."),
  ];
}
