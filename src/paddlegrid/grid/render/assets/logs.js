// Finds the stored messages that are like a pasted log.
//
// A log has other times, paths and numbers than ours, and frames that every traceback shares. All
// those are dropped. A stored line is then like the log if most of it is covered by runs of three
// words that the log has too:
//
//     the log      E0301 09:14:02 ValueError: (InvalidArgument) x must have 7 rows (at /src/a.cc:3)
//     our line     call 1: ValueError: (InvalidArgument) x must have 2 rows
//     covered              ValueError   InvalidArgument  x must have   rows
//
// Rare words count for more than common ones, and only the texts near the best score are kept.

const NEAR_BEST = 0.8;
const PYTHON_FRAME = /^(\s*)File ".*", line \d+/;
const NATIVE_FRAME = /^\s*\d+\s+(?:\w+ )?([\w:]+::[\w~]+)/;
const IN_EVERY_LOG = /Traceback \(most recent|In transformed code|In simulate execution|Error Message Summary|TimeInfo|SignalInfo|above exception|Warning: |warnings\.warn/;

// The lines of a text that tell one failure from another.
function tellingLines(text) {
  let frame = null;
  return distinct(text.split("\n").filter((line) => {
    const indent = line.search(/\S/);
    if (frame !== null && (indent > frame || line[0] === "\t")) return false;
    frame = PYTHON_FRAME.test(line) ? indent : null;
    return frame === null && indent >= 0 && !IN_EVERY_LOG.test(line);
  }));
}

// Each word with its place in the line.
function wordsOf(line) {
  const bare = line.replace(/^call \d+: |^jit\.\w+: |(?<![^\s("'])[\w.:~-]*[/\\][^\s)"']*[/\\][^\s)"']*/g, (cut) => " ".repeat(cut.length));
  return [...bare.matchAll(/(?<![\p{L}\p{N}_])[\p{L}_][\p{L}\p{N}_]*/gu)].map((found) => (
    { word: found[0].toLowerCase().replace(/_\d+/g, ""), start: found.index, end: found.index + found[0].length }
  ));
}

const runsOf = (words) => words.slice(2).map((word, i) => `${words[i]} ${words[i + 1]} ${word}`);

// Lines that differ only in their numbers are read once.
function indexLines(texts) {
  const [lines, counts] = [new Map(), new Map()];
  for (const text of texts) {
    for (const line of tellingLines(text.text)) {
      const key = line.replace(/\b\d+/g, "0");
      if (!lines.has(key)) {
        const frame = line.match(NATIVE_FRAME)?.[1];
        const words = frame ? [frame] : wordsOf(line).map(({ word }) => word);
        lines.set(key, { frame, words, runs: runsOf(words), places: [] });
        for (const word of new Set(words)) counts.set(word, (counts.get(word) ?? 0) + 1);
      }
      lines.get(key).places.push([text, line]);
    }
  }
  return { lines: [...lines.values()], rarity: (word) => Math.log(2 + lines.size / counts.get(word)) };
}

// For each text that is like the log: its score, its best line, and the parts of that which match.
function similarTexts(log, { lines, rarity }) {
  // A log that has lost its line breaks is one line, and all of it may tell.
  const told = log.includes("\n") ? tellingLines(log) : [log];
  const words = told.flatMap((line) => (NATIVE_FRAME.test(line) ? [] : wordsOf(line))).map(({ word }) => word);
  const [runs, frames] = [new Set(runsOf(words)), new Set(told.map((line) => line.match(NATIVE_FRAME)?.[1]))];
  const found = new Map();
  for (const line of lines) {
    const covered = new Set(line.frame && frames.has(line.frame) ? [0] : []);
    line.runs.forEach((run, i) => runs.has(run) && covered.add(i).add(i + 1).add(i + 2));
    if (!covered.size) continue;
    const share = covered.size / line.words.length;
    const enough = share === 1 || (covered.size >= 4 && Math.max(share, covered.size / words.length) >= 0.6);
    if (!enough && covered.size < 12) continue;
    const score = [...covered].reduce((sum, i) => sum + rarity(line.words[i]), 0) * (1 + share);
    for (const [text, spelled] of line.places) {
      const hit = found.get(text) ?? found.set(text, { score: 0, best: 0 }).get(text);
      hit.score += score;
      if (score > hit.best) Object.assign(hit, { best: score, text: spelled, ranges: () => coveredParts(spelled, line.frame, runs) });
    }
  }
  const best = [...found.values()].reduce((most, { score }) => Math.max(most, score), 0);
  return new Map([...found].filter(([, { score }]) => score >= NEAR_BEST * best).map(([text, hit]) => (
    [text, { ...hit, score: hit.score / best }]
  )));
}

function coveredParts(line, frame, runs) {
  if (frame) return [[line.indexOf(frame), line.indexOf(frame) + frame.length]];
  const words = wordsOf(line);
  return runsOf(words.map(({ word }) => word)).flatMap((run, i) => (runs.has(run) ? [[words[i].start, words[i + 2].end]] : []));
}

const flat = (text) => text.replace(/\s+/g, " ");
const escaped = (text) => text.replace(/[.*+?^${}()|[\]\\/]/g, "\\$&");

// A `*` stands for as much text as it does for `paddlegrid explain`.
function printsError(log, error) {
  const [first, ...rest] = flat(error).split("*").filter(Boolean);
  for (let start = log.indexOf(first); start >= 0; start = log.indexOf(first, start + first.length)) {
    let end = start + first.length;
    const follows = (piece) => {
      const at = log.slice(end, end + 200 + piece.length).indexOf(piece);
      end += at + piece.length;
      return at >= 0;
    };
    if (rest.every(follows)) return true;
  }
  return false;
}

// The catalogue's patterns are Python's. One that a browser cannot read finds nothing.
function codeLike(text, pattern) {
  const [, flags = "", rest] = pattern.match(/^(?:\(\?([ims]+)\))?(.*)$/s);
  try {
    return new RegExp(rest.replaceAll("(?P<", "(?<").replace(/\(\?P=(\w+)\)/g, "\\k<$1>"), flags).exec(text)?.[0];
  } catch {
    return null;
  }
}

// The signs of a cause that a pasted text shows, the strongest first. Only an error of its own is `sure`.
function signsIn(text, line, { errors, common_errors: common, passes, operators, source }) {
  const isOperator = (name) => new RegExp(`(operator <? ?|pd_op\\.)${escaped(name)}\\b`).test(line);
  return [
    errors.filter((error) => printsError(line, error)).sort((a, b) => b.length - a.length).map((error) => ({ label: "its error", text: error, sure: true })),
    common.filter((error) => printsError(line, error)).map((error) => ({ label: "an error that ordinary mistakes raise too", text: error })),
    passes.filter((name) => line.includes(name)).map((name) => ({ label: "its pass", text: name })),
    operators.filter(isOperator).map((name) => ({ label: "its operator", text: name })),
    source.map((pattern) => codeLike(text.slice(-2000), pattern)).filter(Boolean).map((code) => ({ label: "code that may hit it", text: code })),
  ].flat();
}
