// The map: a box for each cluster, a dot for each file and a line for each strong pair.

const GREY = "#80868b";
const LABEL_LETTERS = 28;
const LABEL_HEIGHT = 13;
const HEADING_HEIGHT = 24;
const HEADING_LETTER_WIDTH = 7.2;
const DOT_RISE = 5; // a dot stands this far above its place, and its label below
const EDGE_MARGIN = 40; // a dot nearer to the edge than this does not count as in view
const LEAST_WIDTH = 620; // a narrower frame shows a part of the map, and does not squeeze it

function set(target, attributes) {
  for (const [name, value] of Object.entries(attributes)) target.setAttribute(name, value);
  return target;
}

function shape(tag, parent, attributes = {}, text = "") {
  const made = set(document.createElementNS(parent.namespaceURI, tag), attributes);
  made.textContent = text;
  return parent.appendChild(made);
}

const cutTo = (text, letters) => (text.length > letters ? `…${text.slice(1 - letters)}` : text);
const themed = (colour) => `light-dark(${colour}, color-mix(in srgb, ${colour}, white 35%))`;

function mapDrawing(svg, data, view, model) {
  const lineWidth = (shared) => 0.6 + 4 * Math.min(1, shared / model.mostShared);
  const layers = {};
  for (const name of ["regions", "lines", "chosenLines", "dots", "labels", "headings"]) {
    layers[name] = shape("g", svg);
  }
  const regions = data.regions.map((region, at) => ({
    ...region,
    colour: region.cluster ? data.colours[at % data.colours.length] : GREY,
    box: shape("rect", layers.regions, { rx: 6, class: region.cluster ? "cluster" : "" }),
    heading: shape("text", layers.headings, { class: "region" }),
  }));
  for (const { box, name } of regions) shape("title", box, {}, name);
  const regionOf = (wanted) => regions.find(({ cluster }) => cluster === wanted);
  const mostCommits = largest(data.nodes.map(([file]) => data.commits[file]));
  const nodes = data.nodes.map(([file, x, y, name]) => {
    const radius = 3.5 + 7 * Math.sqrt(data.commits[file] / mostCommits);
    const dot = shape("circle", layers.dots, { r: radius });
    shape("title", dot, {}, data.paths[file]);
    const text = cutTo(name, LABEL_LETTERS);
    const label = shape("text", layers.labels, { "text-anchor": "middle" }, text);
    return { file, x, y, radius, dot, label, region: regionOf(data.cluster[file]) ?? regionOf(0) };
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
  const isDrawn = ({ from, to, shared }) => model.isShown(from.file, to.file, shared);

  // The largest groups get the colours. Returns the legend.
  function colourByGroup(groupOf) {
    const sizes = new Map();
    for (const { file } of nodes) sizes.set(groupOf(file), (sizes.get(groupOf(file)) ?? 0) + 1);
    const bySize = [...sizes.keys()].sort((a, b) => sizes.get(b) - sizes.get(a));
    const named = bySize.slice(0, data.colours.length);
    const colourOf = (group) => themed(data.colours[named.indexOf(group)] ?? GREY);
    for (const { file, dot } of nodes) dot.style.fill = colourOf(groupOf(file));
    const key = (name) => (
      element("span", {}, element("i", { style: `background:${colourOf(name)}` }), name));
    return [...named, ...(sizes.size > named.length ? ["others"] : [])].map(key);
  }

  // Returns the legend.
  function colour() {
    const groupOf = {
      folder: (file) => data.modules[data.module[file]],
      owner: (file) => data.people[data.owners[file][0]?.[0]] ?? "nobody",
    }[view.colour];
    for (const region of regions) {
      region.box.style.fill = region.heading.style.fill = themed(groupOf ? GREY : region.colour);
    }
    if (groupOf) return colourByGroup(groupOf);
    for (const { dot, region } of nodes) dot.style.fill = themed(region.colour);
    return ["Each box is a cluster. Drag or use the arrow keys to move; zoom in for more names."];
  }

  // In pixels: the frame's size, the whole map's, and how much of it lies left of and above that.
  function frame() {
    view.zoom = clamp(view.zoom, 1, MOST_ZOOM);
    const { width, height } = svg.getBoundingClientRect();
    const [across, down] = (width < LEAST_WIDTH ? data.size : [width, height])
      .map((length) => length * view.zoom);
    const left = clamp(view.x * across - width / 2, 0, Math.max(0, across - width));
    const top = clamp(view.y * down - height / 2, 0, Math.max(0, down - height));
    const pixels = (x, y) => [across * x / data.size[0] - left, down * y / data.size[1] - top];
    return { width, height, across, down, left, top, pixels };
  }

  function moveBy(right, below) {
    const { width, height, across, down, left, top } = frame();
    view.x = (left + width / 2 + right) / across;
    view.y = (top + height / 2 + below) / down;
  }

  // What is under the point, in pixels from the frame's middle, stays there.
  function zoomBy(factor, [x, y] = [0, 0]) {
    moveBy(x, y);
    view.zoom *= factor;
    const { across, down } = frame();
    view.x -= x / across;
    view.y -= y / down;
  }

  // Moves to a place on the map if it is out of sight.
  function bringIntoView(place) {
    const { width, height, across, down, pixels } = frame();
    const [x, y] = pixels(place.x, place.y);
    const isAllSeen = across <= width && down <= height;
    if (isAllSeen || Math.min(x, y, width - x, height - y) >= EDGE_MARGIN) return;
    view.x = place.x / data.size[0];
    view.y = place.y / data.size[1];
  }

  // For something that is not on the map, zooms out.
  function showChosen() {
    const region = model.chosenCluster() ? regionOf(model.chosenCluster()) : null;
    const middle = region && { x: region.x + region.width / 2, y: region.y + region.height / 2 };
    const place = nodeOf.get(model.chosenFile()) ?? middle;
    if (place) bringIntoView(place);
    else if (view.file || view.cluster) view.zoom = 1;
  }

  // A heading keeps to the part of its box that is in sight.
  function drawRegions({ width, pixels }) {
    for (const region of regions) {
      const [left, top] = pixels(region.x, region.y);
      const [right, bottom] = pixels(region.x + region.width, region.y + region.height);
      const size = { width: Math.max(0, right - left - 4), height: Math.max(0, bottom - top - 4) };
      set(region.box, { x: left + 2, y: top + 2, ...size });
      region.box.classList.toggle("chosen", region.cluster > 0 && region.name === view.cluster);
      const start = Math.max(left, 0);
      const letters = Math.floor((Math.min(right, width) - start - 4) / HEADING_LETTER_WIDTH) - 1;
      const text = letters > 3 ? cutTo(region.name, letters) : "";
      set(region.heading, { x: start + 7, y: top + 15 }).textContent = text;
    }
  }

  // However flat the map is, a dot stays below its cluster's name.
  function placeDots({ pixels }) {
    for (const node of nodes) {
      const [x, y] = pixels(node.x, node.y);
      const [, top] = pixels(0, node.region.y);
      node.at = { x, y: Math.max(y - DOT_RISE, top + HEADING_HEIGHT + node.radius) };
    }
  }

  function openPartners(file) {
    const partners = model.shownPartners(file);
    const open = partners.filter((partner) => partner.file === model.chosenPartner());
    return open.length ? open : partners;
  }

  function drawLines(chosen) {
    const join = (line, { at: a }, { at: b }) => set(line, { x1: a.x, y1: a.y, x2: b.x, y2: b.y });
    for (const edge of edges) {
      join(edge.line, edge.from, edge.to).style.display = isDrawn(edge) ? "" : "none";
    }
    layers.lines.classList.toggle("faint", Boolean(chosen));
    layers.chosenLines.replaceChildren();
    for (const { file, shared } of chosen ? openPartners(chosen.file) : []) {
      if (!nodeOf.has(file)) continue;
      const look = { class: "chosen", "stroke-width": lineWidth(shared) };
      join(shape("line", layers.chosenLines, look), chosen, nodeOf.get(file));
    }
  }

  // The files that stand out: what is open, or else those found, or else those with a line.
  function litFiles() {
    const [chosen, cluster] = [model.chosenFile(), model.chosenCluster()];
    let wanted = [];
    if (chosen !== undefined) wanted = [{ file: chosen }, ...openPartners(chosen)];
    else if (cluster) wanted = nodes.filter(({ file }) => data.cluster[file] === cluster);
    else if (view.search) wanted = model.searchFor(view.search);
    if (!wanted.some(({ file }) => nodeOf.has(file))) {
      wanted = edges.filter(isDrawn).flatMap(({ from, to }) => [from, to]);
    }
    return new Set(wanted.map(({ file }) => file));
  }

  // The busiest files get their names first. A name that would cover another waits for a zoom.
  function drawNodes({ width, height }, chosen) {
    const lit = litFiles();
    const weight = (node) => (node === chosen ? Infinity : data.commits[node.file]);
    const overlap = (a, b) => (
      Math.abs(a.y - b.y) <= LABEL_HEIGHT && Math.abs(a.x - b.x) <= a.half + b.half);
    const taken = regions.map(({ heading }) => {
      const half = heading.textContent.length * HEADING_LETTER_WIDTH / 2;
      const [x, y] = ["x", "y"].map((name) => Number(heading.getAttribute(name)));
      return { x: x + half, y, half };
    });
    for (const node of [...nodes].sort((a, b) => weight(b) - weight(a))) {
      const { x, y } = node.at;
      set(node.dot, { cx: x, cy: y });
      node.dot.classList.toggle("chosen", node === chosen);
      node.dot.classList.toggle("faint", !lit.has(node.file));
      const spot = { x, y: y + node.radius + 2 * DOT_RISE, half: node.width / 2 + 2 };
      if (x >= 0 && x <= width) spot.x = clamp(x, spot.half, width - spot.half);
      if (y <= height) spot.y = Math.min(spot.y, height - 3);
      const isFree = node === chosen || !taken.some((other) => overlap(other, spot));
      const isNamed = lit.has(node.file) && isFree;
      if (isNamed) taken.push(spot);
      set(node.label, { x: spot.x, y: spot.y }).style.display = isNamed ? "" : "none";
    }
  }

  function draw() {
    const seen = frame();
    const chosen = nodeOf.get(model.chosenFile());
    svg.classList.toggle("movable", seen.across > seen.width || seen.down > seen.height);
    drawRegions(seen);
    placeDots(seen);
    drawLines(chosen);
    drawNodes(seen, chosen);
  }

  return { nodeOf, regions, colour, draw, moveBy, zoomBy, bringIntoView, showChosen };
}
