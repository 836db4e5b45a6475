// A flame graph, with callers above their callees. data.py describes `data`.
// What is selected is a box, as "FILE:FUNCTION", with "#2" for the function's second widest box,
// or null for the whole. Any other text is searched for.
function mount(element, data, { selected = null, onSelect = () => {} } = {}) {
  const OWNERS_COLOURED = 7;
  const CALLERS_SHOWN = 3; // above the box that is zoomed to
  const ROWS_ALWAYS_SHOWN = 16;
  const WIDE = 0.03; // below those rows, the graph ends with its last box of this share
  const NEARLY_ALL = 0.8; // an import with this share is the program itself
  const NOTABLE_CHANGE = 0.02; // of the whole; a smaller change is paler
  const { functions, before } = data;

  // The tree.
  const root = { function: -1, amount: data.whole, before: before?.whole, callees: [] };
  const boxes = [];
  data.boxes.parent.forEach((parent, at) => {
    const box = {
      caller: boxes[parent] ?? root,
      function: data.boxes.function[at],
      amount: data.boxes.amount[at],
      before: before?.amount[at],
      callees: [],
    };
    box.caller.callees.push(box);
    boxes.push(box);
  });
  const widestFirst = (a, b) => b.amount - a.amount;
  for (const box of [root, ...boxes]) box.callees.sort(widestFirst);
  const boxOfValue = new Map();
  const namesakes = new Map();
  for (const box of [...boxes].sort(widestFirst)) {
    const label = `${functions.file[box.function]}:${functions.name[box.function]}`;
    const number = (namesakes.get(label) ?? 0) + 1;
    namesakes.set(label, number);
    box.value = number > 1 ? `${label}#${number}` : label;
    boxOfValue.set(box.value, box);
  }
  const ownTimes = new Map();
  functions.owner.forEach((owner, at) => {
    if (owner) ownTimes.set(owner, (ownTimes.get(owner) ?? 0) + functions.own[at]);
  });
  const owners = [...ownTimes.keys()].sort((a, b) => ownTimes.get(b) - ownTimes.get(a));

  let zoomed = root;
  let current = root; // where the keyboard is
  let side = "amount"; // or "before": what the widths show
  let matches = new Set();
  let drawn = new Map(); // box → its element

  // Words.
  const rounded = (number) => number.toLocaleString("en", { maximumSignificantDigits: 3 });
  function amount(value) {
    if (data.unit !== "s") return `${rounded(value)} ${data.unit}`;
    if (value >= 1 || value === 0) return `${rounded(value)} s`;
    return value >= 1e-3 ? `${rounded(value * 1e3)} ms` : `${rounded(value * 1e6)} µs`;
  }
  function percent(share) {
    return share > 0 && share < 0.001 ? "under 0.1%" : `${(100 * share).toFixed(1)}%`;
  }
  function nameOf(box) {
    if (box === root) return "all";
    const name = functions.name[box.function];
    if (name !== "<module>" && name !== "(anonymous)") return name;
    return `${name} ${functions.file[box.function].split(/[/\\]/).slice(-2).join("/")}`;
  }
  function figuresOf(box) {
    const share = `${percent(box[side] / root[side])} of the profile`;
    if (before) {
      const change = box.amount - box.before;
      const signed = (change < 0 ? "−" : "+") + amount(Math.abs(change));
      return `${amount(box.before)} → ${amount(box.amount)} (${signed}), ${share}.`;
    }
    const here = `${amount(box.amount)}, ${share}.`;
    if (box === root || box.function === functions.import) return here;
    const [own, total] = [functions.own[box.function], functions.total[box.function]];
    return `${here} From all callers: ${amount(total)}, and ${amount(own)} in its own code.`;
  }

  // Elements.
  function add(parent, tag, properties = {}) {
    return parent.appendChild(Object.assign(document.createElement(tag), properties));
  }
  element.replaceChildren();
  const view = add(element, "div", { className: "flame" });
  const bar = add(view, "div", { className: "flame-bar" });
  const hint = "Search functions, files and people";
  const search = add(bar, "input", { type: "search", placeholder: hint, ariaLabel: hint });
  const reset = add(bar, "button", { textContent: "Show all" });
  const flip = before && add(bar, "button", { className: "flame-flip" });
  const found = add(bar, "span", { className: "flame-found", role: "status" });
  const key = add(view, "div", { className: "flame-key" });
  const about = add(view, "div", { className: "flame-about", role: "status" });
  const pane = add(view, "div", { className: "flame-window", tabIndex: 0, role: "application" });
  pane.ariaLabel = "Flame graph. Arrow keys move, Enter zooms in, Escape zooms out.";
  const canvas = add(pane, "div", { className: "flame-boxes" });
  add(view, "div", {
    className: "flame-help",
    textContent:
      "A box is as wide as its cost, and hangs under its caller. Click to zoom; a dotted edge has " +
      "more below. Keys: arrows move, Enter zooms in, Escape zooms out, / searches.",
  });

  // Colours.
  function fillOf(box) {
    if (matches.has(box.function)) return "var(--flame-match)";
    if (matches.size) return "var(--flame-plain)";
    if (before) {
      const change = Math.abs(box.amount - box.before);
      const notable = NOTABLE_CHANGE * Math.max(root.amount, root.before);
      const strength = (change / Math.max(box.amount, box.before)) * Math.min(1, change / notable);
      const hue = box.amount > box.before ? "more" : "less";
      return `color-mix(in srgb, var(--flame-${hue}) ${(100 * strength).toFixed()}%, var(--flame-plain))`;
    }
    if (owners.length) {
      const rank = owners.indexOf(functions.owner[box.function]);
      return `var(--flame-${rank < 0 ? "plain" : Math.min(rank, OWNERS_COLOURED)})`;
    }
    const letters = [...(functions.file[box.function] ?? "")];
    const hash = letters.reduce((sum, letter) => (31 * sum + letter.codePointAt(0)) % 9973, 0);
    return `var(--flame-${letters.length ? hash % 8 : "plain"})`;
  }
  function keyEntries() {
    if (before) return [["more", "Costs more than before"], ["less", "Costs less"], ["plain", "The same"]];
    if (!owners.length) return [];
    const entries = owners.slice(0, OWNERS_COLOURED).map((owner, rank) => [rank, owner]);
    if (owners.length > OWNERS_COLOURED) entries.push([OWNERS_COLOURED, "Others"]);
    return [...entries, ["plain", "Outside, or no author"]];
  }
  for (const [colour, text] of keyEntries()) {
    const entry = add(key, "span");
    add(entry, "i").style.background = `var(--flame-${colour})`;
    entry.append(text);
  }

  // Drawing.
  function layOut() {
    const pixel = 1 / (pane.clientWidth || 1000);
    const callers = [];
    for (let box = zoomed.caller; box; box = box.caller) callers.unshift(box);
    callers.splice(1, Math.max(callers.length - 1 - CALLERS_SHOWN, 0));
    const places = callers.map((box, row) => ({ box, row, left: 0, width: 1, isCaller: true }));
    function place(box, row, left, imports) {
      const width = box === zoomed ? 1 : box[side] / zoomed[side];
      if (!(width >= pixel)) return;
      places.push({ box, row, left, width });
      if (box !== root && box.function === functions.import && width < NEARLY_ALL) imports += 1;
      if (imports > 1) return; // an import within an import opens on zooming
      for (const callee of box.callees) {
        place(callee, row + 1, left, imports);
        left += callee[side] / zoomed[side];
      }
    }
    place(zoomed, callers.length, 0, 0);
    const last = places.reduce(
      (row, one) => (one.width >= WIDE ? Math.max(row, one.row + 1) : row),
      ROWS_ALWAYS_SHOWN,
    );
    return places.filter((one) => one.row <= last);
  }
  function draw() {
    const places = layOut();
    const pixels = pane.clientWidth || 1000;
    const opened = new Set(places.map(({ box }) => box.caller));
    canvas.replaceChildren();
    drawn = new Map();
    for (const { box, row, left, width, isCaller } of places) {
      const textContent = width * pixels > 28 ? nameOf(box) : "";
      const shape = add(canvas, "div", { className: "flame-box", textContent, box, row });
      const isClosed = !isCaller && !opened.has(box) && box.callees.some((callee) => callee[side]);
      shape.classList.toggle("flame-caller", Boolean(isCaller));
      shape.classList.toggle("flame-closed", isClosed && width * pixels > 6);
      Object.assign(shape.style, {
        left: `${100 * left}%`,
        width: `${100 * width}%`,
        top: `calc(${row} * var(--flame-row))`,
        background: fillOf(isClosed && matches.size ? (firstMatch(box) ?? box) : box),
      });
      drawn.set(box, shape);
    }
    const rows = places.reduce((most, { row }) => Math.max(most, row + 1), 0);
    canvas.style.height = `calc(${rows} * var(--flame-row))`;
    reset.disabled = zoomed === root;
    if (flip) flip.textContent = side === "amount" ? "Widths: after" : "Widths: before";
    moveTo(drawn.has(current) ? current : zoomed);
  }
  function describe(box) {
    const at = box.function;
    about.replaceChildren();
    const title = add(about, "div");
    add(title, "b", { textContent: box === root ? "The whole profile" : functions.name[at] });
    if (functions.file[at]) title.append(` in ${functions.file[at]}`);
    if (functions.line[at]) title.append(`:${functions.line[at]}`);
    if (functions.owner[at]) title.append(`, by ${functions.owner[at]}`);
    add(about, "div", { textContent: figuresOf(box) });
    const hottest = [...(functions.lines[at] ?? [])].sort((a, b) => b[2] - a[2]).slice(0, 5);
    const lines = hottest.map(([line, , total]) => `${line} (${amount(total)})`).join(", ");
    if (lines) add(about, "div", { className: "flame-lines", textContent: `Hottest lines: ${lines}` });
  }
  function moveTo(box) {
    drawn.get(current)?.classList.remove("flame-current");
    current = box;
    drawn.get(current).classList.add("flame-current");
    describe(box);
  }

  // Searching. A match within a match counts once.
  function outermostMatches(box) {
    return matches.has(box.function) ? [box] : box.callees.flatMap(outermostMatches);
  }
  function firstMatch(box) {
    return outermostMatches(box).sort((a, b) => b[side] - a[side])[0];
  }
  function find() {
    const text = search.value.trim().toLowerCase();
    const holds = (at) =>
      ["name", "file", "owner"].some((column) => functions[column][at].toLowerCase().includes(text));
    matches = new Set(text ? [...functions.name.keys()].filter(holds) : []);
    const sum = outermostMatches(root).reduce((total, box) => total + box[side], 0);
    const count = matches.size === 1 ? "1 function" : `${matches.size} functions`;
    const share = `${count}, in boxes with ${percent(sum / root[side])} of the profile`;
    found.textContent = matches.size ? share : text && "No box matches";
    draw();
  }

  // Acting.
  function zoom(box) {
    zoomed = current = box;
    if (!box[side]) side = side === "amount" ? "before" : "amount"; // it is in only one profile
    find();
    pane.scrollTop = 0;
  }
  function choose(box) {
    if (box === zoomed) return;
    zoom(box);
    onSelect(box.value ?? null);
  }
  function select(value) {
    if (value && !boxOfValue.has(value)) search.value = value;
    zoom(boxOfValue.get(value) ?? root);
  }
  function inRow(below) {
    return [...drawn.keys()].filter((box) => drawn.get(box).row === drawn.get(current).row + below);
  }
  const moves = {
    ArrowUp: () => (drawn.has(current.caller) ? current.caller : root),
    ArrowDown: () => inRow(1).find((box) => current === root || box.caller === current),
    ArrowLeft: () => inRow(0)[inRow(0).indexOf(current) - 1],
    ArrowRight: () => inRow(0)[inRow(0).indexOf(current) + 1],
  };
  const actions = {
    Enter: () => choose(current),
    Escape: () => choose(zoomed.caller ?? root),
    Home: () => choose(root),
    "/": () => search.focus(),
  };
  pane.addEventListener("keydown", (event) => {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    if (moves[event.key]) {
      moveTo(moves[event.key]() ?? current);
      drawn.get(current).scrollIntoView({ block: "nearest" });
    } else if (actions[event.key]) actions[event.key]();
    else return;
    event.preventDefault();
  });
  canvas.addEventListener("click", ({ target }) => target.box && choose(target.box));
  canvas.addEventListener("pointerover", ({ target }) => {
    if (!target.box) return;
    describe(target.box);
    target.title = [...about.children].slice(0, 2).map((line) => line.textContent).join("\n");
  });
  canvas.addEventListener("pointerleave", () => describe(current));
  search.addEventListener("input", find);
  search.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || !matches.size) return;
    choose(firstMatch(root));
    pane.focus();
  });
  reset.addEventListener("click", () => {
    choose(root);
    pane.focus();
  });
  flip?.addEventListener("click", () => {
    side = side === "amount" ? "before" : "amount";
    if (!zoomed[side]) choose(root);
    find();
  });
  let width = pane.offsetWidth;
  new ResizeObserver(() => {
    if (pane.offsetWidth !== width) requestAnimationFrame(draw);
    width = pane.offsetWidth;
  }).observe(pane);

  select(selected);
  return { select };
}
