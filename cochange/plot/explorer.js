// Shows the data that explorer.py prepares. Users' text enters the page only as text nodes.
(() => {
  "use strict";
  const data = JSON.parse(document.getElementById("explorer-data").textContent);
  const root = document.getElementById("explorer");
  const [svg, panel, legend, search, slider, shown, colouring] =
    ["svg", "aside", ".legend", "[type=search]", "[type=range]", "output", "select"].map((s) => root.querySelector(s));
  const GREY = "#80868b";
  const number = (n) => n.toLocaleString("en");
  const largest = (values) => values.reduce((a, b) => Math.max(a, b), 1);
  const view = { zoom: 1, x: 0, y: 0, chosen: null };

  function element(tag, properties, ...children) {
    const made = Object.assign(document.createElement(tag), properties);
    made.append(...children);
    return made;
  }
  function set(shape, attributes) {
    for (const [name, value] of Object.entries(attributes)) shape.setAttribute(name, value);
    return shape;
  }
  function shape(tag, parent, attributes = {}, text = "") {
    const made = set(document.createElementNS(svg.namespaceURI, tag), attributes);
    made.textContent = text;
    return parent.appendChild(made);
  }

  const partners = data.paths.map(() => []);
  for (const [a, b, shared, real] of data.pairs) {
    partners[a].push({ file: b, shared, real });
    partners[b].push({ file: a, shared, real });
  }
  const least = data.pairs.reduce((low, pair) => Math.min(low, pair[2]), data.pairs[0]?.[2] ?? 1);
  const most = largest(data.edges.map((edge) => edge[2]));
  const threshold = () => Math.round(least * Math.max(1, most / least) ** (slider.value / 100));

  const [ground, wires, rays, dots, words] = [0, 1, 2, 3, 4].map(() => shape("g", svg));
  const busiest = largest(data.nodes.map(([file]) => data.commits[file]));
  const regions = data.regions.map((region, at) => {
    const colour = region.cluster ? data.colours[at % data.colours.length] : GREY;
    return { ...region, colour, box: shape("rect", ground, { rx: 6 }), text: shape("text", ground, { class: "region" }) };
  });
  const edges = data.edges.map(([a, b, shared]) => (
    { a, b, shared, line: shape("line", wires, { "stroke-width": 0.6 + 4 * shared / most }) }));
  const nodes = data.nodes.map(([file, x, y, name]) => {
    const radius = 3.5 + 7 * Math.sqrt(data.commits[file] / busiest);
    const dot = shape("circle", dots, { r: radius });
    shape("title", dot, {}, data.paths[file]);
    dot.addEventListener("click", () => choose(file));
    const text = shape("text", words, { "text-anchor": "middle" }, name.length > 28 ? `…${name.slice(-27)}` : name);
    return { file, x, y, radius, dot, text };
  });
  for (const node of nodes) node.width = node.text.getComputedTextLength() || 6 * node.text.textContent.length;

  function colour() {
    const byCluster = colouring.value === "cluster";
    const key = { folder: (f) => data.modules[data.module[f]], owner: (f) => data.people[data.owners[f][0]?.[0]] ?? "nobody" }[colouring.value];
    const counts = new Map();
    if (key) for (const { file } of nodes) counts.set(key(file), (counts.get(key(file)) ?? 0) + 1);
    const names = [...counts.keys()].sort((a, b) => counts.get(b) - counts.get(a)).slice(0, data.colours.length);
    for (const { file, dot } of nodes) {
      const fill = byCluster ? regions.find((r) => r.cluster === data.cluster[file])?.colour : data.colours[names.indexOf(key(file))];
      set(dot, { fill: fill ?? GREY });
    }
    for (const region of regions) {
      set(region.box, { fill: byCluster ? region.colour : GREY, opacity: 0.07 });
      set(region.text, { fill: byCluster ? region.colour : "#5f6368" });
    }
    const entry = (name, fill) => element("span", {}, element("i", { style: `background:${fill}` }), name);
    const keys = names.map((name, at) => entry(name, data.colours[at]));
    if (counts.size > names.length) keys.push(entry("others", GREY));
    legend.replaceChildren(...(byCluster ? ["Each box is a cluster. Drag to move; zoom in (+, or Ctrl and the wheel) for more names."] : keys));
  }

  function draw() {
    const { width, height } = svg.getBoundingClientRect();
    const [across, down] = [width / data.size[0] * view.zoom, height / data.size[1] * view.zoom];
    view.x = Math.min(0, Math.max(view.x, width * (1 - view.zoom)));
    view.y = Math.min(0, Math.max(view.y, height * (1 - view.zoom)));
    const at = (thing) => [view.x + thing.x * across, view.y + thing.y * down];
    const bar = threshold();
    shown.value = bar;
    for (const region of regions) {
      const [x, y] = at(region);
      set(region.box, { x: x + 2, y: y + 2, width: Math.max(0, region.width * across - 4), height: Math.max(0, region.height * down - 4) });
      const room = Math.max(2, Math.floor(region.width * across / 7.2) - 1);
      set(region.text, { x: x + 7, y: y + 15 }).textContent = region.name.length > room ? `…${region.name.slice(1 - room)}` : region.name;
    }
    const wire = (line, from, to) => set(line, { x1: at(from)[0], y1: at(from)[1] - 5, x2: at(to)[0], y2: at(to)[1] - 5 });
    const lit = new Set();
    for (const { a, b, shared, line } of edges) {
      wire(line, nodes[a], nodes[b]).style.display = shared >= bar ? "" : "none";
      if (shared >= bar) lit.add(nodes[a].file).add(nodes[b].file);
    }
    const centre = nodes.find((node) => node.file === view.chosen);
    wires.classList.toggle("faint", view.chosen !== null);
    rays.replaceChildren();
    if (view.chosen !== null) {
      const near = new Map(partners[view.chosen].filter((p) => p.shared >= bar).slice(0, 25).map((p) => [p.file, p.shared]));
      lit.clear();
      for (const file of [view.chosen, ...near.keys()]) lit.add(file);
      for (const node of centre ? nodes.filter((n) => near.has(n.file)) : []) {
        wire(shape("line", rays, { class: "chosen", "stroke-width": 0.6 + 4 * Math.min(1, near.get(node.file) / most) }), centre, node);
      }
    }
    // The busiest files get their names first; a name that would cover another waits for a closer zoom.
    const taken = [];
    const weight = (node) => (node === centre ? Infinity : data.commits[node.file]);
    for (const node of [...nodes].sort((a, b) => weight(b) - weight(a))) {
      const [x, y] = at(node);
      set(node.dot, { cx: x, cy: y - 5, class: node === centre ? "chosen" : lit.has(node.file) ? "" : "faint" });
      const half = node.width / 2 + 2;
      const spot = { x: x < 0 || x > width ? x : Math.min(Math.max(x, half), width - half), y: y + node.radius + 5, half };
      const free = lit.has(node.file) && taken.every((t) => Math.abs(t.y - spot.y) > 13 || Math.abs(t.x - spot.x) > t.half + half);
      if (free) taken.push(spot);
      set(node.text, { x: spot.x, y: spot.y }).style.display = free ? "" : "none";
    }
  }

  const link = (text, onclick) => element("button", { onclick }, text);
  const fileLink = (file) => link(data.paths[file], () => choose(file));
  const row = (...cells) => element("div", { className: "row" }, ...cells.map((cell) => element("span", {}, cell)));
  const heading = (tag, text) => element(tag, {}, text);
  function show(...children) {
    panel.replaceChildren(...children);
    panel.scrollTop = 0;
  }
  function some(items, limit, make) {
    const rest = items.length - limit;
    const more = link(`Show ${number(rest)} more`, () => more.replaceWith(...items.slice(limit).map(make)));
    return [...items.slice(0, limit).map(make), ...(rest > 0 ? [more] : [])];
  }

  function listFiles() {
    const terms = search.value.toLowerCase().split(/\s+/);
    const found = data.paths.map((_, file) => file).filter((file) => terms.every((term) => data.paths[file].toLowerCase().includes(term)));
    found.sort((a, b) => data.commits[b] - data.commits[a]);
    const cut = data.totals.files > data.paths.length || data.totals.pairs > data.pairs.length
      ? ` It holds ${number(data.paths.length)} of ${number(data.totals.files)} files and ${number(data.pairs.length)} of ${number(data.totals.pairs)} pairs, the busiest.` : "";
    const about = nodes.length ? `The map shows the ${nodes.length} files of the strongest pairs.` : "No files change together often enough to draw.";
    show(
      heading("h3", search.value ? `${number(found.length)} found` : "Most changed files"),
      heading("p", search.value ? "" : `${about} Search reaches the others.${cut}`),
      ...some(found, 30, (file) => row(fileLink(file), number(data.commits[file]))),
    );
    return found;
  }

  function showEvidence(file, { file: other, shared, real }) {
    const theirs = new Set(data.edits[other]);
    const both = data.edits[file].filter((commit) => theirs.has(commit));
    const [hashes, dates, authors, subjects] = data.log;
    const cut = both.length < shared ? ` This page holds the latest ${number(both.length)}; the evidence command lists all.` : "";
    show(
      link(`← ${data.paths[file]}`, () => choose(file)),
      heading("h4", `With ${data.paths[other]}`),
      heading("p", `${number(shared)} shared commits, ${real ? "more than" : "within what could be"} chance.${cut}`),
      ...some(both, 50, (c) => element("div", { className: "commit" }, subjects[c], heading("small", `${hashes[c]} · ${dates[c]} · ${data.people[authors[c]]}`))),
    );
  }

  function choose(file) {
    view.chosen = file;
    draw();
    if (file === null) return listFiles();
    const near = partners[file].filter((partner) => partner.shared >= threshold());
    const size = data.lines[file] < 0 ? "" : `, ${number(data.lines[file])} lines`;
    show(
      link("← All files", () => choose(null)),
      heading("h3", data.paths[file]),
      heading("p", `${number(data.commits[file])} commits${size}.${nodes.some((n) => n.file === file) ? "" : " Not on the map."}`),
      heading("h4", "Owners"),
      ...data.owners[file].map(([who, share]) => row(data.people[who] + (data.active[who] ? "" : " (inactive)"), `${Math.round(100 * share)}%`)),
      heading("h4", "Changes with"),
      heading("p", near.length ? "Click a count for its commits. ~ marks what could be chance." : `No file, in ${threshold()} commits or more.`),
      ...some(near, 25, (p) => row(fileLink(p.file), link(`${p.real ? "" : "~"}${p.shared} of ${data.counted[file]}`, () => showEvidence(file, p)))),
    );
  }

  function zoom(factor, x = svg.clientWidth / 2, y = svg.clientHeight / 2) {
    const step = Math.min(12, Math.max(1, view.zoom * factor)) / view.zoom;
    Object.assign(view, { zoom: view.zoom * step, x: x - (x - view.x) * step, y: y - (y - view.y) * step });
    draw();
  }
  svg.addEventListener("wheel", (event) => {
    if (!event.ctrlKey && !event.metaKey) return;  // the plain wheel scrolls the page
    event.preventDefault();
    const { left, top } = svg.getBoundingClientRect();
    zoom(event.deltaY < 0 ? 1.2 : 1 / 1.2, event.clientX - left, event.clientY - top);
  }, { passive: false });
  svg.addEventListener("pointermove", (event) => {
    if (event.buttons !== 1) return;
    Object.assign(view, { x: view.x + event.movementX, y: view.y + event.movementY });
    draw();
  });
  for (const button of root.querySelectorAll("[data-zoom]")) button.onclick = () => zoom(Number(button.dataset.zoom));
  root.querySelector("[data-reset]").onclick = () => {
    [search.value, slider.value, view.zoom] = ["", 0, 1];
    choose(null);
  };
  search.oninput = () => choose(null);
  search.onkeydown = (event) => { if (event.key === "Enter") choose(listFiles()[0] ?? null); };
  slider.oninput = () => choose(view.chosen);
  colouring.onchange = colour;
  // Elsewhere on the page, a click on a path opens it here.
  document.addEventListener("click", ({ target }) => {
    const file = target.matches?.("code, td.path") ? data.paths.indexOf(target.textContent) : -1;
    if (file < 0 || String(getSelection())) return;
    choose(file);
    root.scrollIntoView({ block: "center" });
  });
  new ResizeObserver(draw).observe(svg);
  colour();
  choose(null);
})();
