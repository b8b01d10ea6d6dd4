// What the modes, the signs and the page's own words mean.

const modeLegend = () => terms(modesOf(columns).map((mode) => [el("code", {}, mode), prose(data.modes[mode].words)]));
const surpriseBadge = () => el("span", { class: "badge surprise" }, "! unexpected");
const wideBadge = () => el("span", { class: "badge wide" }, "broken as a whole");

function signsKey() {
  const present = Object.keys(data.statuses).filter((status) => cellsThat((kind) => kind.status === status));
  return strip(
    present.map((status) => badge(status)), cellsThat((kind) => kind.surprise) && surpriseBadge(),
    cellsThat((kind) => kind.wide) && wideBadge(), el("a", { href: "#view=legend" }, "What these mean"),
  );
}

function legendView() {
  const statuses = (fits) => terms(Object.entries(data.statuses).filter(([, one]) => fits(one)).map(([status, { words }]) => [badge(status), words]));
  return el(
    "article", { class: "legend" },
    el("h2", {}, "Modes"), faint("Each mode is compared with eager: the same code, run line by line in plain Paddle."), modeLegend(),
    el("h2", {}, "Statuses"),
    el("h3", {}, "Right"), statuses(({ right }) => right),
    el("h3", {}, "Failing"), statuses(({ failed }) => failed),
    el("h3", {}, "Neither"), statuses(({ right, failed }) => !right && !failed),
    el("h2", {}, "Other marks"),
    terms([
      [surpriseBadge(), "The list of known failures does not predict this cell. It is a new failure, another failure than the known one, or a known failure that now passes."],
      [wideBadge(), "The environment fails for nearly any code, so the cell says little about its test."],
      ["no cell", "The mode does not apply to the test, or the run left it out."],
    ]),
    el("h2", {}, "Environments"), faint("An environment is a release of Paddle on one IR, the form in which Paddle holds a graph."),
    terms(Object.entries(data.irs).map(([ir, words]) => [el("code", {}, ir), words])),
    el("h2", {}, "Keys"),
    terms([["/", "Search."], ["Arrows", "Move between cells."], ["Enter", "Open a cell."], ["Escape", "Close it."]]),
  );
}
