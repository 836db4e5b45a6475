// What changes the view: links, the browser's history, the controls, the pointer and the keys.

const searchBox = root.querySelector("[type=search]");
const slider = root.querySelector("[type=range]");
const colouring = root.querySelector("select");
const KEY_STEP = 60; // pixels
const CLICK_SLACK = 4; // a pointer that moves no further has clicked, not dragged
const REMEMBER_AFTER = 150; // milliseconds; browsers limit how often an address may change

// The slider is logarithmic, from the weakest pair to the strongest.
const sharedAt = (place) => Math.round(leastShared * (mostShared / leastShared) ** (place / 100));
const placeOf = (shared) => (
  100 * Math.log(shared / leastShared) / Math.log(mostShared / leastShared) || 0);

function showView() {
  if (searchBox.value !== view.search) searchBox.value = view.search;
  if (sharedAt(slider.value) !== threshold()) slider.value = placeOf(threshold());
  root.querySelector("output").value = threshold();
  colouring.value = view.colour;
  colourMap();
  drawMap();
  fillPanel();
}

// Opening a file is a step in the browser's history, and any other change amends the present
// step. In a notebook the explorer has no address of its own, and leaves the history alone.
const hasAddress = location.protocol !== "about:";
const followedLinks = new Map(); // by the step that they left, to get the focus again after Back
let step = 0;
let pendingAddress = null;

function remember(address) {
  clearTimeout(pendingAddress);
  pendingAddress = null;
  if (hasAddress) history.replaceState({ view, step }, "", address);
}

function rememberSoon() {
  clearTimeout(pendingAddress);
  pendingAddress = setTimeout(() => remember(addressOf(view)), REMEMBER_AFTER);
}

function amend(changes) {
  Object.assign(view, changes);
  showView();
  rememberSoon();
}

function openView(changes, { link = null } = {}) {
  if (pendingAddress) remember(addressOf(view));
  followedLinks.set(step, link);
  step += 1;
  Object.assign(view, changes);
  if (view.file) bringIntoView(fileOfPath.get(view.file));
  showView();
  if (hasAddress) history.pushState({ view, step }, "", addressOf(view));
}

function reveal() {
  root.scrollIntoView({ block: root.offsetHeight < innerHeight - 60 ? "center" : "end" });
  panel.querySelector("h3").focus({ preventScroll: true });
}

// On loading, after Back or Forward, and after an anchor or a typed address.
function followAddress() {
  clearTimeout(pendingAddress);
  pendingAddress = null;
  if (history.state?.view) {
    Object.assign(view, history.state.view);
    step = history.state.step;
    showView();
    followedLinks.get(step)?.focus({ preventScroll: true });
    return;
  }
  const asked = viewAt(location.hash);
  Object.assign(view, asked);
  step += 1;
  followedLinks.delete(step);
  showView();
  remember();
  if (asked) reveal();
}

addEventListener("popstate", followAddress);
document.addEventListener("click", (event) => {
  const link = event.target.closest('a[href^="#file="]');
  const wantsNewTab = event.ctrlKey || event.metaKey || event.shiftKey;
  if (!link || (wantsNewTab && hasAddress)) return;
  event.preventDefault();
  const isOutside = !root.contains(link);
  const { file, partner } = viewAt(link.getAttribute("href"));
  openView({ file, partner }, { link });
  if (isOutside) reveal();
  else panel.querySelector("h3").focus({ preventScroll: true });
});

searchBox.addEventListener("input", () => {
  const search = searchBox.value;
  if (search.trim()) bringIntoView(searchFor(search).find((file) => nodeOf.has(file)));
  amend({ search, file: "", partner: "" });
});
searchBox.addEventListener("keydown", (event) => {
  if (event.key !== "Enter") return;
  const [best] = searchFor(searchBox.value);
  if (best !== undefined) openView({ file: data.paths[best], partner: "" });
});
slider.addEventListener("input", () => amend({ shared: sharedAt(slider.value) }));
colouring.addEventListener("change", () => amend({ colour: colouring.value }));
root.querySelector("[data-reset]").addEventListener("click", () => openView(FIRST_VIEW));

function moveBy(right, down) {
  const { width, height } = frame();
  view.x += right / (width * view.zoom);
  view.y += down / (height * view.zoom);
  drawMap();
  rememberSoon();
}

// What is under the point stays there. Without one, the middle does.
function zoomBy(factor, point = null) {
  const before = view.zoom;
  view.zoom = clamp(before * factor, 1, MOST_ZOOM);
  if (point) {
    const box = svg.getBoundingClientRect();
    const shrinkage = 1 / before - 1 / view.zoom;
    view.x += ((point.x - box.left) / box.width - 0.5) * shrinkage;
    view.y += ((point.y - box.top) / box.height - 0.5) * shrinkage;
  } else if (nodeOf.has(fileOfPath.get(view.file))) {
    bringIntoView(fileOfPath.get(view.file));
  }
  drawMap();
  rememberSoon();
}

for (const button of root.querySelectorAll("[data-zoom]")) {
  button.addEventListener("click", () => zoomBy(Number(button.dataset.zoom)));
}
svg.addEventListener("wheel", (event) => {
  if (!event.ctrlKey && !event.metaKey) return; // the plain wheel scrolls the page
  event.preventDefault();
  zoomBy(event.deltaY < 0 ? 1.2 : 1 / 1.2, event);
}, { passive: false });

const KEYS = {
  ArrowLeft: () => moveBy(-KEY_STEP, 0),
  ArrowRight: () => moveBy(KEY_STEP, 0),
  ArrowUp: () => moveBy(0, -KEY_STEP),
  ArrowDown: () => moveBy(0, KEY_STEP),
  "+": () => zoomBy(1.5),
  "=": () => zoomBy(1.5),
  "-": () => zoomBy(1 / 1.5),
  Escape: () => view.file && openView({ file: "", partner: "" }),
};
svg.addEventListener("keydown", (event) => {
  if (!Object.hasOwn(KEYS, event.key) || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  KEYS[event.key]();
});

// One pointer drags the map, and two pinch it.
const pointers = new Map();
let dragged = 0;
const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);

svg.addEventListener("pointerdown", (event) => {
  if (event.button !== 0) return;
  if (event.isPrimary) dragged = 0;
  pointers.set(event.pointerId, { x: event.clientX, y: event.clientY });
});
addEventListener("pointermove", (event) => {
  const before = pointers.get(event.pointerId);
  if (!before || !event.buttons) return;
  const now = { x: event.clientX, y: event.clientY };
  pointers.set(event.pointerId, now);
  dragged += distance(before, now);
  const other = [...pointers.values()].find((point) => point !== now);
  if (other) zoomBy(distance(now, other) / Math.max(1, distance(before, other)), other);
  else moveBy(before.x - now.x, before.y - now.y);
});
for (const type of ["pointerup", "pointercancel"]) {
  addEventListener(type, (event) => pointers.delete(event.pointerId));
}
for (const { file, dot } of nodes) {
  dot.addEventListener("click", () => {
    if (dragged <= CLICK_SLACK) openView({ file: data.paths[file], partner: "" });
  });
}

new ResizeObserver(drawMap).observe(svg);
followAddress();
// What follows the explorer on the page is not there yet, and may be needed to scroll to it.
if (viewAt(location.hash) && performance.getEntriesByType("navigation")[0]?.type === "navigate") {
  addEventListener("load", reveal);
}
