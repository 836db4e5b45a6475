// The map's controls. What is selected is an object with some of the fields of FIRST_VIEW.

const FRAME = `
<div class="controls">
  <input type="search" placeholder="Search for a file" aria-label="Search for a file">
  <select name="cluster" aria-label="Cluster"><option value="">Choose a cluster</option></select>
  <label>Shared commits ≥ <input type="range" min="0" max="100" value="0"> <output></output></label>
  <label>Colour by <select name="colour"></select></label>
  <span>
    <button data-zoom="1.5" aria-label="Zoom in">+</button>
    <button data-zoom="0.666" aria-label="Zoom out">−</button>
    <button data-reset>Reset</button>
  </span>
</div>
<div class="body">
  <div class="map">
    <svg tabindex="0" role="application"
      aria-label="Coupling graph. The arrow keys move it, and plus and minus zoom."></svg>
    <div class="legend"></div>
    <p class="about"></p>
  </div>
  <aside aria-live="polite"></aside>
</div>`;
const KEY_STEP = 60; // pixels
const CLICK_SLACK = 4; // a pointer that moves no further has clicked, not dragged

// One pointer drags the map, and two pinch it. Returns whether the last press was a click.
function followPointers(svg, { moveBy, zoomBy }) {
  const pointers = new Map();
  const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);
  let dragged = 0;
  svg.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    if (event.isPrimary) {
      dragged = 0;
      pointers.clear();
    }
    pointers.set(event.pointerId, { x: event.clientX, y: event.clientY });
  });
  svg.addEventListener("pointermove", (event) => {
    const before = pointers.get(event.pointerId);
    if (!before || !event.buttons) return;
    const now = { x: event.clientX, y: event.clientY };
    pointers.set(event.pointerId, now);
    dragged += distance(before, now);
    if (dragged > CLICK_SLACK) svg.setPointerCapture(event.pointerId);
    const other = [...pointers.values()].find((point) => point !== now);
    if (other) zoomBy(distance(now, other) / Math.max(1, distance(before, other)), other);
    else moveBy(before.x - now.x, before.y - now.y);
  });
  for (const type of ["pointerup", "pointercancel"]) {
    svg.addEventListener(type, (event) => pointers.delete(event.pointerId));
  }
  return () => dragged <= CLICK_SLACK;
}

function mount(root, data, { selected = null, onSelect = () => {}, addressOf = null } = {}) {
  root.classList.add("cc-view", "cc-map");
  root.innerHTML = FRAME;
  const find = (selector) => root.querySelector(selector);
  const [svg, panel] = [find("svg"), find("aside")];
  const [searchBox, slider] = [find("[type=search]"), find("[type=range]")];
  const [clusters, colouring] = [find("[name=cluster]"), find("[name=colour]")];
  clusters.append(...data.clusters.map((name) => option(name)));
  colouring.append(...COLOURINGS.map((name) => option(name)));
  if (data.thinning) find(".about").append(`${data.thinning} A chosen file shows all of its own.`);

  const view = { ...FIRST_VIEW };
  const model = mapModel(data, view);
  const map = mapDrawing(svg, data, view, model);
  const panelContents = mapPanel(data, view, model, { nodeOf: map.nodeOf, linkTo, personLink });

  // The slider is logarithmic, from the weakest pair to the strongest.
  const range = model.mostShared / model.leastShared;
  const sharedAt = (place) => Math.round(model.leastShared * range ** (place / 100));
  const placeOf = (shared) => 100 * Math.log(shared / model.leastShared) / Math.log(range) || 0;

  function show() {
    if (searchBox.value !== view.search) searchBox.value = view.search;
    if (sharedAt(slider.value) !== model.threshold()) slider.value = placeOf(model.threshold());
    find("output").value = model.threshold();
    clusters.value = view.cluster;
    colouring.value = view.colour;
    find(".legend").replaceChildren(...map.colour());
    map.draw();
    panel.replaceChildren(...panelContents());
    panel.scrollTop = 0;
  }

  function select(fields) {
    Object.assign(view, viewOf(fields));
    if (!view.x && !view.y) map.showChosen();
    show();
  }

  function amend(changes) {
    Object.assign(view, changes);
    show();
    onSelect(fieldsOf(view), { isStep: false });
  }

  function open(fields) {
    Object.assign(view, NOTHING_OPEN, fields);
    map.showChosen();
    show();
    onSelect(fieldsOf(view), { isStep: true });
  }

  function linkTo(text, fields) {
    const link = element("a", { href: addressOf?.({ file: "", ...fields }) ?? "#" }, text);
    link.onclick = (event) => {
      if (addressOf && (event.ctrlKey || event.metaKey || event.shiftKey)) return;
      event.preventDefault();
      open(fields);
      find("h3").focus({ preventScroll: true });
    };
    return link;
  }

  function personLink(name) {
    const href = addressOf?.({ without: name });
    return href ? element("a", { href }, name) : name;
  }

  function moved() {
    map.draw();
    onSelect(fieldsOf(view), { isStep: false });
  }

  function moveBy(right, down) {
    map.moveBy(right, down);
    moved();
  }

  function zoomBy(factor, point = null) {
    const { left, top, width, height } = svg.getBoundingClientRect();
    if (point) map.zoomBy(factor, [point.x - left - width / 2, point.y - top - height / 2]);
    else map.zoomBy(factor);
    const chosen = map.nodeOf.get(model.chosenFile());
    if (chosen && !point) map.bringIntoView(chosen);
    moved();
  }

  searchBox.oninput = () => {
    const search = searchBox.value;
    const drawn = model.searchFor(search).find(({ file }) => map.nodeOf.has(file));
    if (search.trim() && drawn) map.bringIntoView(map.nodeOf.get(drawn.file));
    amend({ ...NOTHING_OPEN, search });
  };
  searchBox.onkeydown = (event) => {
    const [best] = event.key === "Enter" ? model.searchFor(searchBox.value) : [];
    if (best) open({ file: data.paths[best.file] });
  };
  clusters.onchange = () => open({ cluster: clusters.value });
  slider.oninput = () => amend({ shared: sharedAt(slider.value) });
  colouring.onchange = () => amend({ colour: colouring.value });
  find("[data-reset]").onclick = () => open(FIRST_VIEW);
  for (const button of root.querySelectorAll("[data-zoom]")) {
    button.onclick = () => zoomBy(Number(button.dataset.zoom));
  }
  svg.addEventListener("wheel", (event) => {
    if (!event.ctrlKey && !event.metaKey) return; // the plain wheel scrolls the page
    event.preventDefault();
    zoomBy(event.deltaY < 0 ? 1.2 : 1 / 1.2, event);
  }, { passive: false });

  const keys = {
    ArrowLeft: () => moveBy(-KEY_STEP, 0),
    ArrowRight: () => moveBy(KEY_STEP, 0),
    ArrowUp: () => moveBy(0, -KEY_STEP),
    ArrowDown: () => moveBy(0, KEY_STEP),
    "+": () => zoomBy(1.5),
    "=": () => zoomBy(1.5),
    "-": () => zoomBy(1 / 1.5),
    Escape: () => (view.file || view.cluster) && open({}),
  };
  svg.onkeydown = (event) => {
    if (!Object.hasOwn(keys, event.key) || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    keys[event.key]();
  };

  const wasClick = followPointers(svg, { moveBy, zoomBy });
  for (const { file, dot } of map.nodeOf.values()) {
    dot.onclick = () => wasClick() && open({ file: data.paths[file] });
  }
  for (const { cluster, name, box } of map.regions) {
    if (cluster) box.onclick = () => wasClick() && open({ cluster: name });
  }

  new ResizeObserver(map.draw).observe(svg);
  select(selected);
  return { select };
}
