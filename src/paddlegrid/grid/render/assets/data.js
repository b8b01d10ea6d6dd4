// The grid, as page/document.py packed it. The scripts of this folder share one scope.

const blocks = new Map();

function unpack(id) {
  if (!blocks.has(id)) {
    const text = atob(document.getElementById(id).textContent);
    const bytes = new Uint8Array(text.length);
    for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
    blocks.set(id, new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("gzip"))).json());
  }
  return blocks.get(id);
}

const data = await unpack("index");
const distinct = (values) => [...new Set(values)];
const onlyCpu = data.columns.every(({ device }) => device === "cpu");
const columns = data.columns.map((column, at) => (
  { ...column, at, bit: 1n << BigInt(at), name: onlyCpu ? column.setting.replace("cpu ", "") : column.setting }
));
const environments = data.environments.map((environment, at) => {
  const own = columns.filter((column) => environment.columns.includes(column.id));
  return { ...own[0], ...environment, at, columns: own };
});
const rows = data.rows.map(([id, topic, cells], at) => ({ id, topic, cells, at, causes: [], fails: false }));
const causes = data.causes.map((cause, at) => (
  { ...cause, at, rows: [], columns: new Set(), statuses: new Set(), wide: false }
));

// Cells of one kind look alike. A cell that is unexpected has its cause only as `expected`.
const kinds = data.kinds.map((kind) => {
  if (!kind) return null;
  const [status, number, wide, surprise] = kind;
  const { failed, right, rank } = data.statuses[status];
  const [cause, expected] = surprise ? [null, causes[number]] : [causes[number], null];
  return { status, failed, right, rank, cause, expected, surprise, wide: wide && !surprise, cells: 0 };
});

for (const row of rows) {
  row.cells.forEach((number, at) => {
    if (!number) return;
    const kind = kinds[number];
    kind.cells++;
    row.fails ||= kind.failed;
    if (!kind.cause) return;
    kind.cause.columns.add(columns[at]);
    kind.cause.statuses.add(kind.status);
    kind.cause.wide ||= kind.wide;
    if (kind.cause.rows.at(-1) !== row) {
      kind.cause.rows.push(row);
      row.causes.push(kind.cause);
    }
  });
}

const kindAt = (row, column) => kinds[row.cells[column.at]];
const cellsThat = (fits) => kinds.reduce((sum, kind) => sum + (kind && fits(kind) ? kind.cells : 0), 0);
const holds = (mask, column) => Boolean(BigInt(mask) & column.bit);
const stored = async (block, row) => (await unpack(`${block}${Math.floor(row.at / data.chunk)}`))[row.at % data.chunk];

// A URL cannot hold half of a surrogate pair.
const isNamed = (text, name) => text === name || text.toWellFormed() === name;
const rowNamed = (name) => rows.find(({ id }) => isNamed(id, name));
const causeNamed = (name) => causes.find(({ key }) => isNamed(key, name)) ?? causes.find(({ title }) => title === name);

// The newest release comes first, on its newest IR.
const place = ({ device, paddle, ir }) => columns.findIndex((c) => c.device === device && c.paddle === paddle && c.ir === ir);
const newestFirst = columns.toSorted((a, b) => a.device.localeCompare(b.device) || place(b) - place(a));

const shownColumns = ({ mode, release }) => newestFirst.filter(
  (column) => (!mode || column.mode === mode) && (!release || [column.paddle, column.setting].includes(release)),
);
const modesOf = (some) => Object.keys(data.modes).filter((mode) => some.some((column) => column.mode === mode));
