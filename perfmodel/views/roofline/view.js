// The interactive roofline. What is selected has the FIELDS of data.py, and leaves out the empty
// ones. Users' text enters only as text nodes.

const MOST_ROWS = 50;
const REACH = 24; // pixels from a mark within which the pointer picks it
const LEAST_DRAG = 5; // pixels
const HELP = "A circle is one shape, and grows with its time. A hollow one is paid once. A dashed "
  + "roof is only a lower bound. Click a circle or drag a box to select calls, with Shift to add.";
const KEYS = "The roofline. The arrow keys step through the shapes, the most lost time first. "
  + "Enter selects one, and Escape none.";
const CALL_HEADINGS = [
  ["Operator", "path"], ["Shape", "path"], ["Type", "text"], ["Calls", "number"],
  ["Time", "number"], ["Lost", "number"], ["Efficiency", "number"], ["Finding", "text"],
];

function make(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function tableOf(headings, rows) {
  const rowOf = (tag) => (cells) =>
    make("tr", {}, ...cells.map((cell, at) => make(tag, { className: headings[at][1] }, cell)));
  const head = make("thead", {}, rowOf("th")(headings.map(([heading]) => heading)));
  const table = make("table", {}, head, make("tbody", {}, ...rows.map(rowOf("td"))));
  return make("div", { className: "rows", tabIndex: 0 }, table);
}

function mount(element, data, { selected = null, onSelect = () => {} } = {}) {
  const dots = rowsOf(data.dots);
  const groups = rowsOf(data.groups);
  let state = {}; // every field, as text
  let marks = []; // those that pass the filters
  let places = []; // where they are drawn, the most lost time first
  let pointed = null;
  let drag = null;
  let drawnWidth = 0;

  // The parts

  const controls = {};
  function control(name, label, input, isOffered = true) {
    // Without this, a browser puts its own memory of the control back after Back.
    input.setAttribute("autocomplete", "off");
    controls[name] = Object.assign(input, { name });
    input.oninput = () => choose({ ...state, [name]: input.value, dots: "" }, name !== "search");
    return make("label", { hidden: !isOffered }, label, input);
  }

  function menu(name, label, choices, first = "All") {
    const options = [["", first], ...choices].map(([value, text]) => new Option(text, value));
    return control(name, label, make("select", {}, ...options), choices.length > 1);
  }

  const named = (names) => names.filter(Boolean).map((name) => [name, name]);
  const heading = make("h3", { tabIndex: -1 });
  const about = make("div", { className: "about" });
  const panels = make("div", { className: "panels", tabIndex: 0, role: "application", ariaLabel: KEYS });
  const tip = make("div", { className: "tip", role: "status" });
  const plot = make("div", { className: "plot" }, panels, tip);
  const legend = make("ul", { className: "legend" });
  const status = make("p", { className: "status", ariaLive: "polite" });
  const chosen = make("div", { className: "chosen" });
  const files = make("div", { className: "files" });
  const reset = make("button", { onclick: () => choose(null, true) }, "Show all");
  const bar = make("div", { className: "controls" },
    menu("finding", "Finding", data.findings.map(({ finding }, at) => [at + 1, finding])),
    menu("phase", "Phase", named(data.groups.phase.names)),
    menu("module", "Module", named(modulesOf(data.groups.module.names))),
    menu("dtype", "Type", named(data.dots.dtype.names)),
    control("search", "Operator, shape or path", make("input", { type: "search" })),
    menu("axes", "Axes", PANELS.slice(1).map(({ axes, choice }) => [axes, choice]), PANELS[0].choice),
    reset);
  element.append(make("div", { className: "pm-roofline" },
    bar, heading, about, plot, legend, status, make("p", {}, HELP), files, chosen));

  // Showing the state

  function findingButton(number) {
    const swatch = make("i", {});
    swatch.style.background = colourOf(number);
    const onclick = () => {
      choose({ ...state, finding: number, dots: "" }, true);
      heading.focus({ preventScroll: true });
    };
    return make("button", { className: "link", onclick }, swatch, data.findings[number - 1].finding);
  }

  function showControls() {
    for (const [name, input] of Object.entries(controls)) {
      const value = state[name];
      if (input.options && ![...input.options].some((option) => option.value === value)) {
        input.append(new Option(value, value));
      }
      if (input.value !== value) input.value = value;
      if (value) input.parentNode.hidden = false;
    }
  }

  function showFinding() {
    const found = data.findings[state.finding - 1];
    const isFiltered = FIELDS.some((name) => state[name] && name in controls && name !== "axes");
    heading.textContent = found?.finding ?? (isFiltered ? "The calls that pass" : "All calls");
    const texts = [found?.advice, found?.evidence].filter(Boolean);
    about.replaceChildren(...texts.map((text) => make("p", {}, text)));
    files.replaceChildren();
    if (!found?.files) return;
    const cellOf = ([text, href]) => (href ? make("a", { href }, text) : text);
    const rows = found.files.rows.map((row) => row.map(cellOf));
    files.append(make("h4", {}, "The files of this finding"), tableOf(found.files.headings, rows));
  }

  function showLegend() {
    const present = [...new Set(marks.map((mark) => mark.finding))].sort((a, b) => a - b);
    const coloured = present.filter((number) => number && number <= COLOURED_FINDINGS);
    const items = coloured.map((number) => make("li", {}, findingButton(number)));
    if (coloured.length && coloured.length < present.length) {
      items.push(make("li", {}, make("i", {}), "Other calls"));
    }
    legend.replaceChildren(...items);
  }

  function showStatus(roofs) {
    const callsIn = (some) => counted(sum(some, "calls"), "call");
    const outside = places.filter(({ isInside }) => !isInside).map(({ mark }) => mark);
    const instant = marks.filter((mark) => !mark.seconds);
    const lostOf = (some) => some.some(({ lost }) => lost) && duration(sum(some, "lost"));
    const lost = lostOf(marks.filter((mark) => !mark.one_off));
    const lostOnce = lostOf(marks.filter((mark) => mark.one_off));
    status.textContent = [
      marks.length ? `${callsAndTime(marks)}.` : "No call passes these filters.",
      lost && `${lost} lost.`,
      lostOnce && `${lostOnce} lost once.`,
      ...[...new Set(roofs)].map((roof) => `Roof of ${roof.dtype || "these calls"}: ${roof.words}.`),
      outside.length && `Squares on the edge: ${callsIn(outside)} beyond the axes.`,
      instant.length && `Not drawn: ${callsIn(instant)} of no time.`,
      state.module && data.callsWithoutModule
        && `The chart lacks the module of ${counted(data.callsWithoutModule, "brief call")}.`,
    ].filter(Boolean).join(" ");
  }

  function showMarks() {
    const all = marksOf(dots, groups, state);
    const isIn = (mark) => !state.finding || String(mark.finding) === state.finding;
    marks = all.filter(isIn);
    point(null);
    drawnWidth = plot.clientWidth; // 0 until the element is in a document
    const parts = drawnWidth ? sharedOut(state.axes, marks, all.filter((mark) => !isIn(mark))) : [];
    panels.replaceChildren(...parts.map((part) =>
      make("div", {}, make("p", {}, make("b", {}, part.title), ` ${callsAndTime(part.marks)}`))));
    const svgs = [...panels.children].map((holder) => draw(holder, "svg", {}));
    const longest = Math.max(...marks.map((mark) => mark.seconds));
    const drawn = parts.map((part, at) => drawPanel(svgs[at], part, data.roofs, longest));
    const placeOf = new Map(drawn.flatMap((one) => one.places).map((place) => [place.mark, place]));
    places = marks.map((mark) => placeOf.get(mark)).filter(Boolean);
    showLegend();
    showStatus(drawn.flatMap((one) => one.roofs));
  }

  function showChosen() {
    const ids = inRanges(state.dots, dots.length);
    panels.classList.toggle("has-selection", Boolean(state.dots));
    for (const { mark, node } of places) node.classList.toggle("selected", ids.has(mark.id));
    const listed = marks.filter((mark) => !state.dots || ids.has(mark.id));
    const rows = listed.slice(0, MOST_ROWS).map((mark) => [
      mark.operator,
      shapeOf(mark),
      mark.dtype,
      mark.calls.toLocaleString("en"),
      duration(mark.seconds),
      mark.lost === null ? "–" : duration(mark.lost),
      efficiency(mark),
      mark.finding ? findingButton(mark.finding) : "–",
    ]);
    const cut = `The first ${MOST_ROWS} of ${counted(listed.length, "row")}.`;
    chosen.hidden = !marks.length;
    chosen.replaceChildren(
      make("h4", {}, state.dots ? `Selected: ${callsAndTime(listed)}` : "These calls"),
      tableOf(CALL_HEADINGS, rows),
      make("p", {}, listed.length > MOST_ROWS ? cut : ""));
  }

  function select(value) {
    const before = state;
    state = Object.fromEntries(FIELDS.map((name) => [name, String(value?.[name] ?? "")]));
    if (FIELDS.some((name) => name !== "dots" && state[name] !== before[name])) {
      showControls();
      showFinding();
      showMarks();
    }
    showChosen();
  }

  function choose(value, isStep) {
    select(value);
    onSelect(Object.fromEntries(Object.entries(state).filter(([, text]) => text)), { isStep });
  }

  // Pointing and selecting, with the pointer or the keys

  function point(place) {
    pointed = place;
    panels.querySelector(".ring")?.remove();
    tip.textContent = place ? describe(place.mark, data.findings) : "";
    if (!place) return;
    const { svg, cx, cy, r } = place;
    draw(svg, "circle", { class: "ring", cx, cy, r: r + 3 });
    const [inner, outer] = [svg, plot].map((part) => part.getBoundingClientRect());
    const top = cy < inner.height / 2 ? cy + r + 8 : cy - r - 8 - tip.offsetHeight;
    const left = inner.left - outer.left + cx - tip.offsetWidth / 2;
    tip.style.top = `${inner.top - outer.top + top}px`;
    tip.style.left = `${Math.max(Math.min(left, outer.width - tip.offsetWidth), 0)}px`;
  }

  // With Shift, the places are added, or taken away if all were selected.
  function pick(picked, { shiftKey }) {
    const ids = inRanges(shiftKey ? state.dots : "", dots.length);
    const change = picked.every(({ mark }) => ids.has(mark.id)) ? "delete" : "add";
    for (const { mark } of picked) ids[change](mark.id);
    choose({ ...state, dots: asRanges(ids) }, false);
  }

  function within(svg, event) {
    const { left, top } = svg.getBoundingClientRect();
    return { x: event.clientX - left, y: event.clientY - top };
  }

  function nearest(event) {
    const svg = drag?.svg ?? event.target.closest("svg");
    if (!svg) return null;
    const { x, y } = within(svg, event);
    const distances = places.map((place) =>
      (place.svg === svg ? Math.hypot(place.cx - x, place.cy - y) : Infinity));
    const least = Math.min(...distances);
    return least <= REACH ? places[distances.indexOf(least)] : null;
  }

  function boxTo(event) {
    const [from, to] = [drag.from, within(drag.svg, event)];
    const [width, height] = [Math.abs(to.x - from.x), Math.abs(to.y - from.y)];
    return { x: Math.min(from.x, to.x), y: Math.min(from.y, to.y), width, height };
  }

  function endDrag() {
    drag?.outline?.remove();
    drag = null;
  }

  panels.onpointerdown = (event) => {
    const svg = event.target.closest("svg");
    if (!svg || event.button) return;
    drag = { svg, from: within(svg, event), outline: null };
    panels.setPointerCapture(event.pointerId);
  };
  panels.onpointermove = (event) => {
    const box = drag && boxTo(event);
    if (box && (drag.outline || Math.max(box.width, box.height) >= LEAST_DRAG)) {
      drag.outline?.remove();
      drag.outline = draw(drag.svg, "rect", { class: "box", ...box });
    }
    const place = drag?.outline ? null : nearest(event);
    if (place !== pointed) point(place);
  };
  panels.onpointerup = (event) => {
    if (!drag) return;
    const { x, y, width, height } = boxTo(event);
    const isInBox = ({ svg, cx, cy }) =>
      svg === drag.svg && cx >= x && cx <= x + width && cy >= y && cy <= y + height;
    if (!drag.outline) point(nearest(event));
    pick(drag.outline ? places.filter(isInBox) : [pointed].filter(Boolean), event);
    endDrag();
  };
  panels.onpointercancel = endDrag;
  panels.onpointerleave = (event) => {
    if (event.pointerType === "mouse") point(null);
  };
  panels.onblur = () => point(null);
  panels.onkeydown = (event) => {
    const step = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 }[event.key];
    if (step && !event.altKey && !event.metaKey) {
      const from = pointed || step > 0 ? places.indexOf(pointed) : 0;
      point(places.at((from + step) % places.length));
    } else if (event.key === "Enter" && pointed) {
      pick([pointed], event);
    } else if (event.key === "Escape") {
      point(null);
      pick([], {});
    } else {
      return;
    }
    event.preventDefault();
    event.stopPropagation(); // a notebook has its own uses for these keys
  };

  select(selected);
  new ResizeObserver(() => requestAnimationFrame(() => {
    if (plot.clientWidth === drawnWidth) return;
    showMarks();
    showChosen();
  })).observe(plot);
  return { select };
}
