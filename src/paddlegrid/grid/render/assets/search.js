// Searches names, sources, causes, messages and outputs, and says what matched.
//
// A hit has a `score`, a `label` for the kind of text, that `text`, and its matching `ranges()`.
// A test's hit also has the `mask` of the columns that matched, or null for all.

const WEIGHTS = { name: 5, id: 5, title: 5, explanation: 4, source: 3, cause: 2, message: 2 };
// The hundreds of a score: all the words somewhere, the phrase, the phrase as whole words, the
// statement that `while ... else` means, and the error by which the catalogue knows a cause.
const [SCATTERED, PHRASE, WHOLE, STATEMENT, SIGN] = [100, 200, 300, 400, 500];
const IS_CODE = ["name", "source"];
const MOST_WORDS = 30;
const LONGEST_QUERY = 20000;

let corpus = null;
const loadCorpus = () => (corpus ??= readCorpus());

async function readCorpus() {
  const chunks = Array.from({ length: Math.ceil(rows.length / data.chunk) }, (_, n) => unpack(`texts${n}`));
  const [entries, ...parts] = await Promise.all([unpack("catalogue"), ...chunks]);
  const known = new Map();
  const texts = (...pairs) => pairs.filter(([, text]) => typeof text === "string" && text).map(([label, text]) => {
    const same = known.get(label) ?? known.set(label, new Map()).get(label);
    return same.get(text) ?? same.set(text, { label, text, low: text.toLowerCase() }).get(text);
  });
  const ofRows = parts.flat().map((row, at) => ({
    own: texts(["name", rows[at].id], ["source", row.source]),
    cells: row.texts.map(({ message, details, mask }) => ({
      mask: BigInt(mask), own: texts(["source", details.source], ["message", message], ["output", details.output]),
    })),
  }));
  const ofCauses = causes.map((cause) => {
    const { explanation, signs, wayRound, sources, example } = entries[cause.at] ?? {};
    const plain = (text) => text?.replaceAll("`", "").replaceAll("\n", " ");
    const title = cause.id ? plain(cause.title) : cause.title;
    return {
      signs,
      heading: texts(["cause", title], ["cause", cause.id]),
      own: texts(
        ["title", title], ["id", cause.id], ["explanation", plain(explanation)], ["way round", plain(wayRound?.text)],
        ["its error", signs && [...signs.errors, ...signs.common_errors].join("\n")], ["its operator", signs?.operators.join(", ")],
        ["its pass", signs?.passes.join(", ")], ["its example", sources?.[example]],
      ),
    };
  });
  let lines = null;
  const printed = () => ["message", "output"].flatMap((label) => [...known.get(label)?.values() ?? []]);
  return { ofRows, ofCauses, lines: () => (lines ??= indexLines(printed())) };
}

const wholeWord = (pattern) => `(?<![a-z0-9])${pattern}(?![a-z0-9])`;

// Reads a query as words. Returns the bits of all its words, and what one text has of them.
function wordMatcher(query) {
  const parts = query.toLowerCase().replaceAll("`", "").split(/\s*(?:\.\.\.|…)\s*/).filter(Boolean);
  const bare = (word) => word.replace(/^["'(]+(?=\w)|(?<=\w)(\(\)|["',:;.?)])+$/g, "");
  const phrases = (parts.length ? parts : [query]).map((part) => part.split(/\s+/).filter(Boolean));
  const words = distinct(phrases.flat().map(bare)).slice(0, MOST_WORDS).map((word) => {
    // `paddle.nn.Upsample` is also written `nn.Upsample` and `Upsample`.
    const last = word.match(/^\w*(?:\.\w+)*\.([a-z_]\w{2,})$/)?.[1];
    return { word, last, pattern: new RegExp(last ? `${escaped(word)}|${wholeWord(last)}` : escaped(word), "i") };
  });
  const all = 2 ** words.length - 1;
  const gaps = phrases.length > 1;
  const spelled = phrases.map((phrase) => (phrase.length > 1 ? phrase : phrase.map(bare)).slice(0, 200).map(escaped).join("\\s+"));
  const [loose, whole] = [spelled, spelled.map(wholeWord)].map((list) => list.map((one) => new RegExp(one, "gi")));
  const statement = phrases.length === 2 && new RegExp(`^( *)(${spelled[0]})\\b.*\\n(?:\\1 .*\\n|\\n)*\\1(${spelled[1]})\\b`, "dim");

  function inOrder(patterns, text) {
    const ranges = [];
    for (const pattern of patterns) {
      pattern.lastIndex = ranges.at(-1)?.[1] ?? 0;
      const found = pattern.exec(text);
      if (!found) return null;
      ranges.push([found.index, pattern.lastIndex]);
    }
    return ranges;
  }

  function read({ label, text, low }) {
    const has = ({ word, last, pattern }) => low.includes(word) || (last && low.includes(last) && pattern.test(text));
    const bits = words.reduce((sum, word, i) => (has(word) ? sum | (1 << i) : sum), 0);
    if (!bits) return null;
    const hit = (score, ranges) => ({ bits, label, text, score: score + (WEIGHTS[label] ?? 1), ranges });
    if (bits === all) {
      const literal = gaps ? low.indexOf(parts.join(" ... ")) : -1;
      if (literal >= 0) return hit(STATEMENT, () => [[literal, literal + parts.join(" ... ").length]]);
      // Any long text has `while` somewhere before an `else`.
      if (gaps && ["output", "explanation", "way round"].includes(label) && words.length === phrases.length) return null;
      const block = statement && statement.exec(text);
      if (block) return hit(STATEMENT, () => block.indices.slice(2));
      for (const [score, patterns] of gaps ? [[WHOLE, whole]] : [[WHOLE, whole], [PHRASE, loose]]) {
        const ranges = inOrder(patterns, text);
        if (ranges) return hit(score, () => ranges);
      }
    }
    const each = () => words.map(({ pattern }) => pattern.exec(text)).filter(Boolean).map((found) => [found.index, found.index + found[0].length]);
    if (words.length === 1 && IS_CODE.includes(label)) return hit(PHRASE, each);
    // A long query is a log, and its words are somewhere in any long text.
    return gaps || words.length > 8 ? null : hit(SCATTERED, each);
  }

  const seen = new Map();
  const match = (text) => (seen.has(text) ? seen.get(text) : seen.set(text, read(text)).get(text));
  // The best hit among texts that have every word between them.
  const bestOf = (texts) => {
    let [bits, best] = [0, null];
    for (const hit of texts.map(match)) {
      if (!hit) continue;
      bits |= hit.bits;
      if (!best || hit.score > best.score) best = hit;
    }
    return bits === all ? best : null;
  };
  return { bestOf, count: phrases.flat().length };
}

const maskOf = (row, cause) => columns.reduce((mask, column) => (kindAt(row, column)?.cause === cause ? mask | column.bit : mask), 0n);

// Keeps the best hit of a test or a cause, and the columns of all its hits.
function note(hits, key, hit, mask = null) {
  if (!hit) return;
  const old = hits.get(key);
  const joined = old && (old.mask === null || mask === null ? null : old.mask | mask);
  hits.set(key, { ...(old?.score >= hit.score ? old : { ...hit, first: mask }), mask: old ? joined : mask });
}

function wordHits(matcher, { ofRows, ofCauses }, found) {
  for (const cause of causes) note(found.causes, cause, matcher.bestOf(ofCauses[cause.at].own));
  for (const row of rows) {
    const { own, cells } = ofRows[row.at];
    const whole = matcher.bestOf(own);
    noteCells(found, row, whole, null);
    for (const cell of cells) noteCells(found, row, matcher.bestOf([...own, ...cell.own]), cell.mask);
    for (const cause of whole ? [] : row.causes) {
      const hit = matcher.bestOf([...own, ...ofCauses[cause.at].heading]);
      if (hit) note(found.rows, row, hit, maskOf(row, cause));
    }
  }
}

// Cells that match lead to their causes as well.
function noteCells(found, row, hit, mask) {
  note(found.rows, row, hit, mask);
  if (!hit || hit.score < PHRASE) return;
  // Code that has the words may fail for a reason that has nothing to do with them.
  const score = IS_CODE.includes(hit.label) ? hit.score / 100 : hit.score;
  for (const cause of row.causes) {
    if (found.causes.get(cause)?.score >= score) continue;
    if (mask === null || maskOf(row, cause) & mask) note(found.causes, cause, { ...hit, score, label: `a test's ${hit.label}` });
  }
}

function logHits(log, { ofRows, lines }, found) {
  const similar = similarTexts(log, lines());
  for (const row of similar.size ? rows : []) {
    for (const { own, mask } of ofRows[row.at].cells) {
      for (const text of own.filter((one) => similar.has(one))) {
        const hit = { ...similar.get(text), label: `similar ${text.label}` };
        hit.score = PHRASE + 50 * hit.score;
        noteCells(found, row, hit, mask);
      }
    }
  }
}

function signHits(log, { ofRows, ofCauses }, found) {
  const [line, words] = [flat(log), new Set(log.match(/[\w-]+/g))];
  for (const cause of causes) {
    const { signs } = ofCauses[cause.at];
    const named = words.has(cause.id) ? [{ label: "id", text: cause.id, sure: true }] : [];
    const [sign, ...others] = [...named, ...(signs ? signsIn(log, line, signs) : [])];
    if (!sign) continue;
    // Of causes that share an error, the one with more signs, or with cells that printed the like, is first.
    const support = (found.causes.get(cause)?.score ?? 0) + 10 * others.length + Math.min(sign.text.length, 99) / 100;
    const score = sign.sure ? SIGN + support + (named.length && SIGN) : SCATTERED;
    const hit = { ...sign, score, ranges: () => [[0, sign.text.length]] };
    note(found.causes, cause, hit);
    const ofCell = { ...hit, label: named.length ? "cause" : "its cause's error", score: PHRASE };
    for (const row of sign.sure ? cause.rows : []) {
      const mask = maskOf(row, cause);
      const prints = ({ own, mask: some }) => some & mask && own.some(({ label, text }) => !IS_CODE.includes(label) && printsError(flat(text), sign.text));
      if (named.length) note(found.rows, row, ofCell, mask);
      else for (const cell of ofRows[row.at].cells.filter(prints)) note(found.rows, row, ofCell, cell.mask);
    }
  }
}

// The exception at the end of a log, or the API that a line of code calls.
function coreOf(query) {
  const raised = query.match(/\b[A-Z]\w*(?:Error|Exception)\b.*/g)?.at(-1);
  return raised ?? (!query.includes("\n") && query.match(/(?<![\w.])(?:(?:\w+\.)+\w+|[A-Z]\w+)(?=\()/)?.[0]);
}

let lastSearch = null;

// The hits by test and by cause. `instead` is what was sought if the query itself found nothing.
async function search(typed) {
  if (lastSearch?.typed === typed) return lastSearch;
  const query = typed.replace(/\x1b\[[\d;]*m|\r/g, "").trim().slice(-LONGEST_QUERY);
  const [texts, matcher] = [await loadCorpus(), wordMatcher(query)];
  const found = { typed, rows: new Map(), causes: new Map() };
  if (matcher.count <= 200) wordHits(matcher, texts, found);
  if (matcher.count >= 3) {
    const lists = [found.rows, found.causes];
    if (lists.some((hits) => [...hits.values()].some(({ score }) => score >= PHRASE))) {
      for (const hits of lists) hits.forEach(({ score }, key) => score < PHRASE && hits.delete(key));
    } else logHits(query, texts, found);
  }
  signHits(query, texts, found);
  const isEmpty = () => !found.rows.size && !found.causes.size;
  const core = isEmpty() && coreOf(query);
  if (core) wordHits(wordMatcher(core), texts, found);
  found.instead = !isEmpty() && core;
  lastSearch = found;
  return found;
}

// The matching parts of a hit's text, each with a little of its line.
function excerpt({ label, text, ranges }) {
  const AROUND = 45;
  const parts = [];
  let shown = 0;
  const sorted = ranges().sort((a, b) => a[0] - b[0]);
  const lineEnd = (at) => (text.includes("\n", at) ? text.indexOf("\n", at) : text.length);
  for (const [i, [start, end]] of sorted.entries()) {
    if (end <= shown) continue;
    const lineStart = text.lastIndexOf("\n", start) + 1;
    const from = Math.max(shown, lineStart, start - AROUND);
    if (from > shown && (parts.length || from > lineStart)) parts.push(" … ");
    const to = Math.max(end, Math.min(lineEnd(end), end + AROUND, sorted[i + 1]?.[0] ?? Infinity));
    parts.push(text.slice(from, start), el("mark", {}, text.slice(Math.max(start, shown), end)), text.slice(end, to));
    shown = to;
  }
  return el("small", { class: "excerpt" }, el("b", {}, `${label}: `), parts, shown < lineEnd(shown) && " …");
}
