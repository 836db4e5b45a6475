// The roofline's data, which data.py describes, and its words. A mark is what the filters leave of
// a dot. RooflineChart.calls_of applies the same filters in Python.

const FIELDS = ["finding", "phase", "module", "dtype", "search", "axes", "dots"];
const TIMES = [[1, "s"], [1e-3, "ms"], [1e-6, "µs"], [1e-9, "ns"]];
const PREFIXES = [[1e15, "P"], [1e12, "T"], [1e9, "G"], [1e6, "M"], [1e3, "k"], [1, ""]];

const sum = (items, name) => items.reduce((total, item) => total + (item[name] ?? 0), 0);
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

function scaled(value, units) {
  const [size, name] = units.find(([size]) => value >= 0.9995 * size) ?? units.at(-1);
  return [(value / size).toLocaleString("en", { maximumSignificantDigits: 3 }), name];
}

const duration = (seconds) => (seconds ? scaled(seconds, TIMES).join(" ") : "0 s");
const rate = (value, unit) => scaled(value, PREFIXES).join(" ") + unit;
const perSecond = (mark, name) => (mark[name] * mark.calls) / mark.seconds;
const callsAndTime = (marks) =>
  `${counted(sum(marks, "calls"), "call")}, ${duration(sum(marks, "seconds"))}`;
const shapeOf = ({ shape, shapes }) =>
  (shapes > 1 ? `${shape} and ${counted(shapes - 1, "similar shape")}` : shape);

function efficiency({ lost, attainable }) {
  if (lost === null || !(lost + attainable)) return "–";
  const share = attainable / (lost + attainable);
  return share > 0 && share < 0.01 ? "under 1%" : `${Math.round(100 * share)}%`;
}

function describe(mark, findings) {
  const rates = [["flops", "FLOP/s"], ["bytes", "B/s"]].filter(([name]) => mark[name]);
  return [
    `${mark.operator} ${shapeOf(mark)}${mark.dtype && ` (${mark.dtype})`}`,
    mark.code_path !== mark.operator && `On ${mark.code_path}`,
    `${counted(mark.calls, "call")}, ${duration(mark.seconds / mark.calls)} each on average`,
    rates.map(([name, unit]) => rate(perSecond(mark, name), unit)).join(", "),
    mark.lost === null
      ? "Not judged"
      : `${duration(mark.lost)} lost; ${efficiency(mark)} of the attainable rate`,
    mark.one_off && "Paid once",
    findings[mark.finding - 1]?.finding,
  ].filter(Boolean).join("\n");
}

function rowsOf(columns) {
  const entries = Object.entries(columns);
  const { length } = entries.map(([, column]) => column.places ?? column)[0];
  const valueIn = (column, row) => (column.names ? column.names[column.places[row]] : column[row]);
  return Array.from({ length }, (_, row) =>
    Object.fromEntries(entries.map(([name, column]) => [name, valueIn(column, row)])));
}

// The marks of every finding, the most lost time first.
function marksOf(dots, groups, { phase, module, dtype, search }) {
  const words = search.toLowerCase().split(/\s+/);
  const marks = dots.map((dot, id) => {
    const text = `${dot.operator} ${dot.shape} ${dot.code_path}`.toLowerCase();
    const passes = (!dtype || dot.dtype === dtype) && words.every((word) => text.includes(word));
    return passes && { ...dot, id, calls: 0, seconds: 0, lost: null, attainable: 0 };
  });
  for (const group of groups) {
    const mark = marks[group.dot];
    if (!mark || (phase && group.phase !== phase)) continue;
    if (module && !`${group.module}.`.startsWith(`${module}.`)) continue;
    mark.calls += group.calls;
    mark.seconds += group.seconds;
    mark.attainable += group.attainable;
    if (group.seconds_lost !== null) mark.lost += group.seconds_lost;
  }
  const byLoss = (a, b) => a.one_off - b.one_off || b.lost - a.lost || b.seconds - a.seconds;
  return marks.filter((mark) => mark.calls).sort(byLoss);
}

// "0-3,7" for the dots 0, 1, 2, 3 and 7, and back.
function asRanges(ids) {
  const ranges = [];
  for (const id of [...ids].sort((a, b) => a - b)) {
    if (ranges.at(-1)?.at(-1) === id - 1) ranges.at(-1)[1] = id;
    else ranges.push([id]);
  }
  return ranges.map((range) => range.join("-")).join(",");
}

function inRanges(text, count) {
  const ids = new Set();
  for (const [, first, last = first] of text.matchAll(/(\d+)(?:-(\d+))?/g)) {
    for (let id = Number(first); id <= Math.min(last, count - 1); id += 1) ids.add(id);
  }
  return ids;
}

// Each module and those around it. Of very many, the outermost.
function modulesOf(names) {
  const MOST_MODULES = 300;
  const all = new Set(names.filter(Boolean).flatMap((name) =>
    name.split(".").map((_, last, parts) => parts.slice(0, last + 1).join("."))));
  const depth = (name) => name.split(".").length;
  const outermost = [...all].sort((a, b) => depth(a) - depth(b)).slice(0, MOST_MODULES);
  return outermost.sort(new Intl.Collator("en", { numeric: true }).compare);
}
