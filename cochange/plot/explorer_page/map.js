// The map: a box for each cluster, a dot for each file and a line for each strong pair.

const svg = root.querySelector("svg");
const GREY = "#80868b";
const LABEL_LETTERS = 28;
const LABEL_HEIGHT = 13;
const HEADING_LETTER_WIDTH = 7.2;
const DOT_RISE = 5; // a dot stands this far above its place, and its label below
const EDGE_MARGIN = 40; // a dot nearer to the edge than this does not count as in view

function set(target, attributes) {
  for (const [name, value] of Object.entries(attributes)) target.setAttribute(name, value);
  return target;
}

function shape(tag, parent, attributes = {}, text = "") {
  const made = set(document.createElementNS(svg.namespaceURI, tag), attributes);
  made.textContent = text;
  return parent.appendChild(made);
}

const cutTo = (text, letters) => (text.length > letters ? `…${text.slice(1 - letters)}` : text);
const lineWidth = (shared) => 0.6 + 4 * Math.min(1, shared / mostShared);

const layers = {};
for (const name of ["regions", "lines", "chosenLines", "dots", "labels"]) {
  layers[name] = shape("g", svg);
}
const regions = data.regions.map((region, at) => ({
  ...region,
  colour: region.cluster ? data.colours[at % data.colours.length] : GREY,
  box: shape("rect", layers.regions, { rx: 6, opacity: 0.07 }),
  heading: shape("text", layers.regions, { class: "region" }),
}));
const mostCommits = largest(data.nodes.map(([file]) => data.commits[file]));
const nodes = data.nodes.map(([file, x, y, name]) => {
  const radius = 3.5 + 7 * Math.sqrt(data.commits[file] / mostCommits);
  const dot = shape("circle", layers.dots, { r: radius });
  shape("title", dot, {}, data.paths[file]);
  const text = cutTo(name, LABEL_LETTERS);
  const label = shape("text", layers.labels, { "text-anchor": "middle" }, text);
  return { file, x, y, radius, dot, label };
});
for (const node of nodes) {
  node.width = node.label.getComputedTextLength() || 6 * node.label.textContent.length;
}
const nodeOf = new Map(nodes.map((node) => [node.file, node]));
const edges = data.edges.map(([a, b, shared]) => ({
  from: nodes[a],
  to: nodes[b],
  shared,
  line: shape("line", layers.lines, { "stroke-width": lineWidth(shared) }),
}));

function colourByCluster() {
  for (const { file, dot } of nodes) {
    const region = regions.find(({ cluster }) => cluster === data.cluster[file]);
    set(dot, { fill: region?.colour ?? GREY });
  }
  return ["Each box is a cluster. Drag or use the arrow keys to move; zoom in for more names."];
}

// The largest groups get the colours. Returns the legend.
function colourByGroup(groupOf) {
  const sizes = new Map();
  for (const { file } of nodes) sizes.set(groupOf(file), (sizes.get(groupOf(file)) ?? 0) + 1);
  const bySize = [...sizes.keys()].sort((a, b) => sizes.get(b) - sizes.get(a));
  const named = bySize.slice(0, data.colours.length);
  const colourOf = (group) => data.colours[named.indexOf(group)] ?? GREY;
  for (const { file, dot } of nodes) set(dot, { fill: colourOf(groupOf(file)) });
  const swatch = (colour) => element("i", { style: `background:${colour}` });
  const keys = named.map((name) => element("span", {}, swatch(colourOf(name)), name));
  if (sizes.size > named.length) keys.push(element("span", {}, swatch(GREY), "others"));
  return keys;
}

function colourMap() {
  const groupOf = {
    folder: (file) => data.modules[data.module[file]],
    owner: (file) => data.people[data.owners[file][0]?.[0]] ?? "nobody",
  }[view.colour];
  const legend = groupOf ? colourByGroup(groupOf) : colourByCluster();
  root.querySelector(".legend").replaceChildren(...legend);
  for (const region of regions) {
    set(region.box, { fill: groupOf ? GREY : region.colour });
    set(region.heading, { fill: groupOf ? "#5f6368" : region.colour });
  }
}

// Keeps the view inside the map, and gives its size and the pixels of a place on it.
function frame() {
  view.zoom = clamp(view.zoom, 1, MOST_ZOOM);
  const half = 0.5 / view.zoom;
  view.x = clamp(view.x, half, 1 - half);
  view.y = clamp(view.y, half, 1 - half);
  const { width, height } = svg.getBoundingClientRect();
  const pixels = (x, y) => [
    width * (0.5 + view.zoom * (x / data.size[0] - view.x)),
    height * (0.5 + view.zoom * (y / data.size[1] - view.y)),
  ];
  return { width, height, pixels };
}

// Moves to the file if it is out of sight. For a file that is not on the map, shows all of it.
function bringIntoView(file) {
  const node = nodeOf.get(file);
  if (!node) {
    view.zoom = 1;
    return;
  }
  const { width, height, pixels } = frame();
  const [x, y] = pixels(node.x, node.y);
  if (Math.min(x, y, width - x, height - y) >= EDGE_MARGIN) return;
  view.x = node.x / data.size[0];
  view.y = node.y / data.size[1];
}

function drawRegions({ pixels }) {
  for (const region of regions) {
    const [left, top] = pixels(region.x, region.y);
    const [right, bottom] = pixels(region.x + region.width, region.y + region.height);
    const width = Math.max(0, right - left - 4);
    set(region.box, { x: left + 2, y: top + 2, width, height: Math.max(0, bottom - top - 4) });
    const letters = Math.max(2, Math.floor(width / HEADING_LETTER_WIDTH) - 1);
    set(region.heading, { x: left + 7, y: top + 15 }).textContent = cutTo(region.name, letters);
  }
}

function drawLines({ pixels }, chosen) {
  const join = (line, from, to) => {
    const [x1, y1] = pixels(from.x, from.y);
    const [x2, y2] = pixels(to.x, to.y);
    set(line, { x1, y1: y1 - DOT_RISE, x2, y2: y2 - DOT_RISE });
  };
  for (const { from, to, shared, line } of edges) {
    join(line, from, to);
    line.style.display = shared >= threshold() ? "" : "none";
  }
  layers.lines.classList.toggle("faint", Boolean(chosen));
  layers.chosenLines.replaceChildren();
  if (!chosen) return;
  for (const { file, shared } of strongPartners(chosen.file)) {
    if (!nodeOf.has(file)) continue;
    const look = { class: "chosen", "stroke-width": lineWidth(shared) };
    join(shape("line", layers.chosenLines, look), chosen, nodeOf.get(file));
  }
}

// The files that stand out: the chosen one and its partners, or those found, or those with a line.
function litFiles() {
  const chosen = fileOfPath.get(view.file);
  let wanted = [];
  if (chosen !== undefined) wanted = [chosen, ...strongPartners(chosen).map(({ file }) => file)];
  else if (view.search) wanted = searchFor(view.search).filter((file) => nodeOf.has(file));
  if (wanted.some((file) => nodeOf.has(file))) return new Set(wanted);
  const drawn = edges.filter(({ shared }) => shared >= threshold());
  return new Set(drawn.flatMap(({ from, to }) => [from.file, to.file]));
}

// The busiest files get their names first; a name that would cover another waits for a closer zoom.
function drawNodes({ width, pixels }, chosen) {
  const lit = litFiles();
  const weight = (node) => (node === chosen ? Infinity : data.commits[node.file]);
  const overlap = (a, b) => (
    Math.abs(a.y - b.y) <= LABEL_HEIGHT && Math.abs(a.x - b.x) <= a.half + b.half);
  const taken = [];
  for (const node of [...nodes].sort((a, b) => weight(b) - weight(a))) {
    const [x, y] = pixels(node.x, node.y);
    set(node.dot, { cx: x, cy: y - DOT_RISE });
    node.dot.classList.toggle("chosen", node === chosen);
    node.dot.classList.toggle("faint", !lit.has(node.file));
    const spot = { x, y: y + node.radius + DOT_RISE, half: node.width / 2 + 2 };
    if (x >= 0 && x <= width) spot.x = clamp(x, spot.half, width - spot.half);
    const isNamed = lit.has(node.file) && !taken.some((other) => overlap(other, spot));
    if (isNamed) taken.push(spot);
    set(node.label, { x: spot.x, y: spot.y }).style.display = isNamed ? "" : "none";
  }
}

function drawMap() {
  const seen = frame();
  const chosen = nodeOf.get(fileOfPath.get(view.file));
  drawRegions(seen);
  drawLines(seen, chosen);
  drawNodes(seen, chosen);
}

if (data.thinning) {
  root.querySelector(".about").append(`${data.thinning} Choose a file to see all of its lines.`);
}
