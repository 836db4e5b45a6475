// What data.py prepares, as the drawing and the panel ask for it.

const MOST_ZOOM = 12;
const COLOURINGS = ["cluster", "folder", "owner"];
// file and partner are paths, and cluster is a name. x and y are the middle of what is seen, from
// 0 to 1, as far as the map's edges allow.
const FIRST_VIEW = {
  file: "", partner: "", cluster: "", search: "", shared: 0, colour: "cluster", zoom: 1, x: 0, y: 0,
};
const NOTHING_OPEN = { file: "", partner: "", cluster: "" };

const largest = (values) => values.reduce((a, b) => Math.max(a, b), 1);

// A whole view from some of its fields, whose numbers may be given as text.
function viewOf(fields) {
  const view = { ...FIRST_VIEW };
  for (const [name, first] of Object.entries(FIRST_VIEW)) {
    const given = fields?.[name] ?? first;
    if (typeof first === "string") view[name] = String(given);
    else if (Number.isFinite(Number(given))) view[name] = Number(given);
  }
  if (!COLOURINGS.includes(view.colour)) view.colour = FIRST_VIEW.colour;
  return view;
}

// The fields that are not as in FIRST_VIEW.
function fieldsOf(view) {
  const rounded = (value) => (typeof value === "number" ? Number(value.toFixed(3)) : value);
  const entries = Object.entries(view).map(([name, value]) => [name, rounded(value)]);
  return Object.fromEntries(entries.filter(([name, value]) => value !== FIRST_VIEW[name]));
}

function mapModel(data, view) {
  const formerNames = new Map(Object.entries(data.formerNames));
  const formerPaths = data.paths.map((path) => formerNames.get(path) ?? []);
  const fileOfPath = new Map([
    ...formerPaths.flatMap((paths, file) => paths.map((path) => [path, file])),
    ...data.paths.map((path, file) => [path, file]),
  ]);
  const partnersOf = data.paths.map(() => []);
  for (const [a, b, shared, changes, significant, stopped] of data.pairs) {
    partnersOf[a].push({ file: b, shared, changes, significant, stopped });
    partnersOf[b].push({ file: a, shared, changes, significant, stopped });
  }
  const named = new Set(data.named.flatMap(([a, b]) => [`${a} ${b}`, `${b} ${a}`]));
  const mostShared = largest(data.edges.map(([, , shared]) => shared));
  const leastShared = data.pairs.reduce((low, pair) => Math.min(low, pair[2]), mostShared);
  const busier = (a, b) => data.heat[b] - data.heat[a] || data.commits[b] - data.commits[a];

  const threshold = () => Math.max(leastShared, view.shared);
  const chosenFile = () => fileOfPath.get(view.file);
  const chosenPartner = () => fileOfPath.get(view.partner);
  const chosenCluster = () => data.clusters.indexOf(view.cluster) + 1;

  // The slider hides neither the open pair nor one that a finding names.
  function isShown(a, b, shared) {
    const isOpen = [a, b].includes(chosenFile()) && [a, b].includes(chosenPartner());
    return shared >= threshold() || isOpen || named.has(`${a} ${b}`);
  }

  // The files that hold every word: first the exact path, then those that end in it, then the
  // rest, and last those that held it under a former name, which is given as `formerly`.
  function searchFor(query) {
    const exact = query.trim().replace(/^\.\//, "");
    const wanted = exact.toLowerCase();
    const words = wanted.split(/\s+/);
    const holdsAll = (path) => words.every((word) => path.toLowerCase().includes(word));
    const found = [];
    data.paths.forEach((path, file) => {
      const formerly = holdsAll(path) ? "" : formerPaths[file].find(holdsAll);
      if (formerly === undefined) return;
      const lower = path.toLowerCase();
      const isExact = path === exact || formerly === exact;
      const tests = [isExact, lower === wanted, lower.endsWith(`/${wanted}`), !formerly, true];
      found.push({ file, formerly, place: tests.indexOf(true) });
    });
    return found.sort((a, b) => a.place - b.place || busier(a.file, b.file));
  }

  return {
    formerPaths, partnersOf, mostShared, leastShared,
    threshold, chosenFile, chosenPartner, chosenCluster, isShown, searchFor,
    shownPartners: (a) => partnersOf[a].filter(({ file, shared }) => isShown(a, file, shared)),
    hottestFirst: (isWanted) => [...data.paths.keys()].filter(isWanted).sort(busier),
  };
}
