// The data that explorer_data.py prepares, the view of it, and that view's address.
// Users' text enters the page only as text nodes.

const data = JSON.parse(document.getElementById("explorer-data").textContent);
const root = document.getElementById("explorer");

const MOST_ZOOM = 12;
const COLOURINGS = ["cluster", "folder", "owner"];
// file and partner are paths. x and y are the middle of what is seen, from 0 to 1.
const FIRST_VIEW = {
  file: "", partner: "", search: "", shared: 0, colour: "cluster", zoom: 1, x: 0.5, y: 0.5,
};
const view = { ...FIRST_VIEW };

const number = (value) => value.toLocaleString("en");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const clamp = (value, low, high) => Math.min(high, Math.max(low, value));
const largest = (values) => values.reduce((a, b) => Math.max(a, b), 1);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const fileOfPath = new Map(data.paths.map((path, file) => [path, file]));
const partnersOf = data.paths.map(() => []);
for (const [a, b, shared, significant, stopped] of data.pairs) {
  partnersOf[a].push({ file: b, shared, significant, stopped });
  partnersOf[b].push({ file: a, shared, significant, stopped });
}
const mostShared = largest(data.edges.map(([, , shared]) => shared));
const leastShared = data.pairs.reduce((low, pair) => Math.min(low, pair[2]), mostShared);

const threshold = () => Math.max(leastShared, view.shared);
const strongPartners = (file) => partnersOf[file].filter(({ shared }) => shared >= threshold());

// The files that hold every word: first the exact path, then those that end in it, then the rest.
function searchFor(query) {
  const exact = query.trim().replace(/^\.\//, "");
  const wanted = exact.toLowerCase();
  const words = wanted.split(/\s+/);
  const found = [];
  data.paths.forEach((path, file) => {
    const lower = path.toLowerCase();
    if (!words.every((word) => lower.includes(word))) return;
    const tests = [path === exact, lower === wanted, lower.endsWith(`/${wanted}`), true];
    found.push({ file, place: tests.indexOf(true) });
  });
  const busier = (a, b) => data.heat[b] - data.heat[a] || data.commits[b] - data.commits[a];
  found.sort((a, b) => a.place - b.place || busier(a.file, b.file));
  return found.map(({ file }) => file);
}

// Such as #file=src/a.py&partner=src/b.py&zoom=2. What is as in FIRST_VIEW is left out.
function addressOf(someView) {
  const fields = [];
  for (const [name, first] of Object.entries(FIRST_VIEW)) {
    const value = typeof first === "number" ? Number(someView[name].toFixed(3)) : someView[name];
    if (value === first) continue;
    fields.push(`${name}=${encodeURIComponent(value).replaceAll("%2F", "/")}`);
  }
  return `#${fields.join("&") || "file="}`;
}

// The view at an address, or null if that is a plain anchor.
function viewAt(address) {
  if (!address.includes("=")) return null;
  const fields = new URLSearchParams(address.slice(1).replaceAll("+", "%2B"));
  const found = { ...FIRST_VIEW };
  for (const [name, first] of Object.entries(FIRST_VIEW)) {
    const text = fields.get(name);
    if (text === null) continue;
    if (typeof first === "string") found[name] = text;
    else if (Number.isFinite(Number(text))) found[name] = Number(text);
  }
  if (!COLOURINGS.includes(found.colour)) found.colour = FIRST_VIEW.colour;
  return found;
}
