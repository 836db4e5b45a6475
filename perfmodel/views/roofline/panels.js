// The roofline's panels. A mark stands in the first one that can place it, so that copies, which
// have no FLOPs, and views, which move no bytes, are seen too.

const MARGIN = { left: 54, right: 14, top: 24, bottom: 42 };
const COLOURED_FINDINGS = 8;
const MOST_ROOFS = 3;
const TIME_IN_VIEW = 0.99; // the axes fit the marks that hold this share of the time
const plainTick = (tick) => scaled(tick, PREFIXES).join("");
const PANELS = [
  {
    axes: "",
    choice: "FLOP/s by intensity",
    title: "Calls that compute",
    x: (mark) => mark.flops / mark.bytes,
    y: (mark) => perSecond(mark, "flops"),
    xTitle: "FLOPs for each byte moved",
    yTitle: "FLOP/s",
    ridge: (roof) => (roof.peak ?? Infinity) / roof.bandwidth,
    height: (roof, x) => Math.min(roof.bandwidth * x, roof.peak ?? Infinity),
  },
  {
    axes: "bytes",
    choice: "Bandwidth by size",
    title: "Calls that only move data",
    x: (mark) => mark.bytes,
    y: (mark) => perSecond(mark, "bytes"),
    xTitle: "Bytes that one call moves",
    yTitle: "Bytes/s",
    height: (roof) => roof.bandwidth,
  },
  {
    axes: "time",
    choice: "Time by number of calls",
    title: "No work, or none known",
    x: (mark) => mark.calls,
    y: (mark) => mark.seconds / mark.calls,
    xTitle: "Calls",
    yTitle: "Time of one call",
    yTick: duration,
  },
];

const isPositive = (value) => Number.isFinite(value) && value > 0;
const colourOf = (finding) =>
  `var(--finding-${finding >= 1 && finding <= COLOURED_FINDINGS ? finding : "other"})`;

// The marks that the axes must hold: what recurs, less the specks.
function mainMarks(marks) {
  const recurring = marks.filter((mark) => !mark.one_off);
  const longest = [...(recurring.length ? recurring : marks)].sort((a, b) => b.seconds - a.seconds);
  let needed = TIME_IN_VIEW * sum(longest, "seconds");
  return longest.filter((mark) => {
    const isNeeded = needed > 0;
    needed -= mark.seconds;
    return isNeeded;
  });
}

function logScale(values, from, to) {
  const low = Math.min(...values) / 1.8;
  const high = Math.max(...values) * 1.8;
  const clamp = (value) => Math.min(Math.max(value, low), high);
  const holds = (value) => value >= low && value <= high;
  const at = (value) => from + ((to - from) * Math.log(clamp(value) / low)) / Math.log(high / low);
  const pixelsADecade = Math.abs(to - from) / Math.log10(high / low);
  const multiples = pixelsADecade > 140 ? [1, 2, 5] : [1];
  // Labels that stand side by side need more room than those above one another.
  const stride = Math.max(1, Math.ceil((from < to ? 44 : 22) / pixelsADecade));
  const ticks = [];
  for (let power = Math.floor(Math.log10(low)); 10 ** power <= high; power += stride) {
    ticks.push(...multiples.map((multiple) => multiple * 10 ** power));
  }
  return { low, high, clamp, holds, at, ticks: ticks.filter(holds) };
}

function draw(parent, tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return parent.appendChild(made);
}

function drawAxes(svg, panel, x, y) {
  const [left, right, bottom, top] = [x.at(x.low), x.at(x.high), y.at(y.low), y.at(y.high)];
  const write = (text, x, y, anchor) => draw(svg, "text", { x, y, "text-anchor": anchor }, text);
  for (const tick of x.ticks) {
    draw(svg, "line", { class: "grid", x1: x.at(tick), x2: x.at(tick), y1: top, y2: bottom });
    write(plainTick(tick), x.at(tick), bottom + 16, "middle");
  }
  for (const tick of y.ticks) {
    draw(svg, "line", { class: "grid", x1: left, x2: right, y1: y.at(tick), y2: y.at(tick) });
    write((panel.yTick ?? plainTick)(tick), left - 6, y.at(tick) + 4, "end");
  }
  write(panel.xTitle, (left + right) / 2, bottom + 36, "middle");
  write(panel.yTitle, 0, top - 10, "start");
}

function drawRoof(svg, panel, roof, x, y) {
  const ridge = x.clamp(panel.ridge?.(roof) ?? Infinity);
  const start = panel.ridge ? x.clamp(y.low / roof.bandwidth) : x.low;
  const corner = (value) => `${x.at(value)},${y.at(panel.height(roof, value))}`;
  const stretches = [[start, ridge, roof.bandwidthReached], [ridge, x.high, roof.peakReached]];
  for (const [from, to, isReached] of stretches.filter(([from, to]) => from < to)) {
    const kind = isReached ? "roof" : "roof lower-bound";
    draw(svg, "polyline", { class: kind, points: `${corner(from)} ${corner(to)}` });
  }
  if (panel.ridge) {
    const place = { x: x.at(x.high) - 2, y: y.at(panel.height(roof, x.high)) - 5 };
    draw(svg, "text", { class: "roof-name", ...place, "text-anchor": "end" }, roof.dtype);
  }
}

// Draws one panel into its svg. Returns the roofs that it shows, and the place of each mark.
// The marks of the context are only a pale ground. A mark beyond the axes is a square on their edge.
function drawPanel(svg, { panel, marks, context }, allRoofs, longest) {
  const { width, height } = svg.getBoundingClientRect();
  const main = mainMarks(marks);
  const isUsed = (roof) => main.some((m) => m.dtype === roof.dtype && m.device === roof.device);
  const roofs = allRoofs.filter((roof) => panel.height && roof.bandwidth && isUsed(roof))
    .slice(0, MOST_ROOFS);
  const x = logScale(main.map(panel.x), MARGIN.left, width - MARGIN.right);
  const tops = roofs.map((roof) => panel.height(roof, x.high));
  const y = logScale([...main.map(panel.y), ...tops], height - MARGIN.bottom, MARGIN.top);
  const centre = (mark) => ({ cx: x.at(panel.x(mark)), cy: y.at(panel.y(mark)) });
  const isInside = (mark) => x.holds(panel.x(mark)) && y.holds(panel.y(mark));

  drawAxes(svg, panel, x, y);
  for (const mark of context.filter(isInside)) {
    draw(svg, "circle", { class: "context", ...centre(mark), r: 3 });
  }
  for (const roof of roofs) drawRoof(svg, panel, roof, x, y);
  const places = marks.map((mark) => {
    const { cx, cy } = centre(mark);
    const r = isInside(mark) ? 3 + 11 * Math.sqrt(mark.seconds / longest) : 3;
    const look = { class: mark.one_off ? "mark hollow" : "mark" };
    const node = isInside(mark)
      ? draw(svg, "circle", { ...look, cx, cy, r })
      : draw(svg, "rect", { ...look, x: cx - r, y: cy - r, width: 2 * r, height: 2 * r });
    node.style.color = colourOf(mark.finding);
    return { mark, svg, node, cx, cy, r, isInside: isInside(mark) };
  });
  return { roofs, places };
}

// The panels from the one named by `axes` on, each with its marks. Empty ones are left out.
function sharedOut(axes, marks, context) {
  const panels = PANELS.slice(Math.max(0, PANELS.findIndex((panel) => panel.axes === axes)));
  const homeOf = (mark) => panels.find(({ x, y }) => isPositive(x(mark)) && isPositive(y(mark)));
  return panels.map((panel) => ({
    panel,
    title: axes && panel === panels[0] ? panel.choice : panel.title,
    marks: marks.filter((mark) => homeOf(mark) === panel),
    context: context.filter((mark) => homeOf(mark) === panel),
  })).filter((part) => part.marks.length);
}
