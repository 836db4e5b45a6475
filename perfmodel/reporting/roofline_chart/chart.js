// The interactive roofline. data.py describes its data. Users' text enters only as text nodes.
// The filters choose groups of calls; groups that differ only in phase or module become one mark.
// The address #finding-N chooses a finding, so that links and the Back button work.
(() => {
  "use strict";
  const COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#b07d00", "#56b4e9"];
  const GREY = "#80868b";
  const MARGIN = { left: 58, right: 14, top: 24, bottom: 42 };
  const MOST_MARKS = 3000;
  const MOST_ROWS = 50;
  const MOST_ROOFS = 3;
  const MOST_MODULES = 300;
  const TIME_IN_VIEW = 0.99; // the axes fit the marks that hold this share of the time
  const REACH = 24; // pixels from a mark within which the pointer picks it
  const VIEWS = {
    flops: {
      x: (mark) => mark.flops / mark.bytes,
      y: (mark) => (mark.flops * mark.calls) / mark.seconds,
      xTitle: "Intensity (FLOPs for each byte moved)",
      yTitle: "FLOP/s",
      lacking: "no FLOPs",
    },
    bytes: {
      x: (mark) => mark.bytes,
      y: (mark) => (mark.bytes * mark.calls) / mark.seconds,
      xTitle: "Bytes that one call moves",
      yTitle: "Bytes/s",
      lacking: "no bytes",
    },
  };

  const root = document.querySelector(".chart");
  const part = (selector) => root.querySelector(selector);
  const control = (name) => part(`[name=${name}]`);
  const data = JSON.parse(part(":scope > script").textContent);
  const svg = part("svg");
  const tip = part(".tip");
  let drawn = []; // the marks on the chart, the most lost time first
  let current = -1;

  // Words and numbers

  const sum = (items, name) => items.reduce((total, item) => total + (item[name] ?? 0), 0);
  const rounded = (value) => Number(value.toPrecision(3)).toLocaleString("en", {
    maximumSignificantDigits: 3,
  });
  const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

  function scaled(value, units) {
    const [size, name] = units.find(([size]) => value >= 0.9995 * size) ?? units.at(-1);
    return [rounded(value / size), name];
  }

  const TIMES = [[1, "s"], [1e-3, "ms"], [1e-6, "µs"], [1e-9, "ns"]];
  const PREFIXES = [[1e15, "P"], [1e12, "T"], [1e9, "G"], [1e6, "M"], [1e3, "k"], [1, ""]];
  const duration = (seconds) => (seconds ? scaled(seconds, TIMES).join(" ") : "0 s");
  const rate = (value, unit) => scaled(value, PREFIXES).join(" ") + unit;

  function efficiency({ lost, seconds }) {
    if (lost === null || !seconds) return "–";
    const share = 1 - lost / seconds;
    return share > 0 && share < 0.01 ? "under 1%" : `${Math.round(100 * share)}%`;
  }

  function describe(mark) {
    const rates = [rate(VIEWS.bytes.y(mark), "B/s")];
    if (mark.flops) rates.unshift(rate(VIEWS.flops.y(mark), "FLOP/s"));
    const lines = [
      `${mark.operator} ${mark.shape} (${mark.dtype})`,
      `On ${mark.code_path}`,
      `${counted(mark.calls, "call")}, ${duration(mark.seconds / mark.calls)} each on average`,
      rates.join(", "),
    ];
    if (mark.lost === null) {
      lines.push("Not judged");
    } else {
      lines.push(`${duration(mark.lost)} lost; ${efficiency(mark)} of the attainable rate`);
    }
    if (mark.one_off) lines.push("Paid once");
    if (mark.finding) lines.push(data.findings[mark.finding - 1]);
    return lines.join("\n");
  }

  // Choosing calls

  const groups = data.numbers.calls.map((_, row) => {
    const group = {};
    for (const [name, values] of Object.entries(data.numbers)) group[name] = values[row];
    for (const [name, { names, places }] of Object.entries(data.texts)) {
      group[name] = names[places[row]];
    }
    return group;
  });

  function passesFilters(group) {
    const module = control("module").value;
    const text = [group.operator, group.shape, group.code_path, group.module].join(" ");
    const words = control("search").value.toLowerCase().split(/\s+/);
    return (
      ["phase", "dtype"].every((name) => ["", group[name]].includes(control(name).value)) &&
      (!module || `${group.module}.`.startsWith(`${module}.`)) &&
      words.every((word) => text.toLowerCase().includes(word))
    );
  }

  function marksOf(chosen) {
    const marks = new Map();
    for (const group of chosen) {
      const { phase, module, calls, seconds, lost, ...identity } = group;
      const key = JSON.stringify(identity);
      if (!marks.has(key)) marks.set(key, { ...identity, calls: 0, seconds: 0, lost: null });
      const mark = marks.get(key);
      mark.calls += calls;
      mark.seconds += seconds;
      if (lost !== null) mark.lost += lost;
    }
    const byLoss = (a, b) => a.one_off - b.one_off || b.lost - a.lost || b.seconds - a.seconds;
    return [...marks.values()].sort(byLoss);
  }

  const isPositive = (value) => Number.isFinite(value) && value > 0;
  const fits = (view) => (mark) => isPositive(view.x(mark)) && isPositive(view.y(mark));

  // The marks that the axes must hold: what recurs, less the specks.
  function mainMarks(marks) {
    const recurring = marks.filter((mark) => !mark.one_off);
    const longest = [...(recurring.length ? recurring : marks)];
    longest.sort((a, b) => b.seconds - a.seconds);
    let needed = TIME_IN_VIEW * sum(longest, "seconds");
    const main = [];
    for (const mark of longest) {
      if (needed <= 0) break;
      main.push(mark);
      needed -= mark.seconds;
    }
    return main;
  }

  function roofsOver(marks) {
    const isUsed = (roof) => marks.some((m) => m.dtype === roof.dtype && m.device === roof.device);
    const known = data.roofs.filter((roof) => roof.bandwidth && isUsed(roof));
    return known.slice(0, MOST_ROOFS);
  }

  function heightOf(roof, view, x) {
    if (view === VIEWS.bytes) return roof.bandwidth;
    return Math.min(roof.bandwidth * x, roof.peak ?? Infinity);
  }

  // Drawing

  function draw(tag, attributes, text = "") {
    const element = document.createElementNS(svg.namespaceURI, tag);
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    element.append(text);
    return svg.appendChild(element);
  }

  function logScale(values, from, to) {
    const low = Math.min(...values) / 1.8;
    const high = Math.max(...values) * 1.8;
    const clamp = (value) => Math.min(Math.max(value, low), high);
    return {
      low,
      high,
      clamp,
      holds: (value) => value >= low && value <= high,
      at: (value) => from + ((to - from) * Math.log(clamp(value) / low)) / Math.log(high / low),
      pixelsADecade: Math.abs(to - from) / Math.log10(high / low),
    };
  }

  function ticksOf(scale) {
    const multiples = scale.pixelsADecade > 140 ? [1, 2, 5] : [1];
    const stride = Math.ceil(44 / scale.pixelsADecade);
    const ticks = [];
    const lowest = Math.floor(Math.log10(scale.low));
    for (let power = lowest; 10 ** power <= scale.high; power += stride) {
      ticks.push(...multiples.map((multiple) => multiple * 10 ** power));
    }
    return ticks.filter(scale.holds);
  }

  function drawAxes(view, x, y) {
    const [left, right, bottom, top] = [x.at(x.low), x.at(x.high), y.at(y.low), y.at(y.high)];
    const name = (tick) => scaled(tick, PREFIXES).join("");
    for (const tick of ticksOf(x)) {
      draw("line", { class: "grid", x1: x.at(tick), x2: x.at(tick), y1: top, y2: bottom });
      draw("text", { x: x.at(tick), y: bottom + 16, "text-anchor": "middle" }, name(tick));
    }
    for (const tick of ticksOf(y)) {
      draw("line", { class: "grid", x1: left, x2: right, y1: y.at(tick), y2: y.at(tick) });
      draw("text", { x: left - 6, y: y.at(tick) + 4, "text-anchor": "end" }, name(tick));
    }
    draw("text", { x: (left + right) / 2, y: bottom + 36, "text-anchor": "middle" }, view.xTitle);
    draw("text", { x: 4, y: top - 10 }, view.yTitle);
  }

  function drawRoof(roof, view, x, y) {
    const hasRidge = view === VIEWS.flops && roof.peak;
    const ridge = hasRidge ? x.clamp(roof.peak / roof.bandwidth) : x.high;
    const start = view === VIEWS.flops ? x.clamp(y.low / roof.bandwidth) : x.low;
    const corner = (value) => `${x.at(value)},${y.at(heightOf(roof, view, value))}`;
    const stretches = [[start, ridge, roof.bandwidthReached], [ridge, x.high, roof.peakReached]];
    for (const [from, to, isReached] of stretches.filter(([from, to]) => from < to)) {
      const kind = isReached ? "roof" : "roof lower-bound";
      draw("polyline", { class: kind, points: `${corner(from)} ${corner(to)}` });
    }
    if (view === VIEWS.flops) {
      const place = { x: x.at(x.high) - 2, y: y.at(heightOf(roof, view, x.high)) - 5 };
      draw("text", { class: "roof-name", ...place, "text-anchor": "end" }, roof.dtype);
    }
  }

  const colourOf = (finding) => COLOURS[finding - 1] ?? GREY;

  // A mark beyond the axes is a square on their edge.
  function drawMark(mark, view, x, y, longest) {
    const [cx, cy] = [x.at(view.x(mark)), y.at(view.y(mark))];
    const isInside = x.holds(view.x(mark)) && y.holds(view.y(mark));
    const r = isInside ? 3 + 11 * Math.sqrt(mark.seconds / longest) : 3;
    const colour = colourOf(mark.finding);
    const look = { class: mark.one_off ? "mark hollow" : "mark", fill: colour, stroke: colour };
    if (isInside) {
      draw("circle", { ...look, cx, cy, r });
    } else {
      draw("rect", { ...look, x: cx - r, y: cy - r, width: 2 * r, height: 2 * r });
    }
    return { mark, cx, cy, r, isInside };
  }

  function drawChart(marks, context, view) {
    svg.replaceChildren();
    svg.style.display = marks.length ? "" : "none";
    drawn = [];
    if (!marks.length) return [];
    const width = part(".plot").clientWidth;
    const height = Math.min(440, Math.max(300, 0.8 * width));
    svg.setAttribute("viewBox", `0 0 ${width} ${height}`);
    const main = mainMarks(marks);
    const roofs = roofsOver(main);
    const x = logScale(main.map(view.x), MARGIN.left, width - MARGIN.right);
    const roofTops = roofs.map((roof) => heightOf(roof, view, x.high));
    const y = logScale([...main.map(view.y), ...roofTops], height - MARGIN.bottom, MARGIN.top);
    drawAxes(view, x, y);
    for (const mark of context.filter((m) => x.holds(view.x(m)) && y.holds(view.y(m)))) {
      draw("circle", { class: "context", cx: x.at(view.x(mark)), cy: y.at(view.y(mark)), r: 3 });
    }
    for (const roof of roofs) drawRoof(roof, view, x, y);
    const longest = Math.max(...marks.map((mark) => mark.seconds));
    drawn = marks.map((mark) => drawMark(mark, view, x, y, longest));
    return roofs;
  }

  // What stands around the chart

  function element(tag, ...children) {
    const made = document.createElement(tag);
    made.append(...children);
    return made;
  }

  function showLegend(marks) {
    const inLegend = (mark) => (mark.finding > COLOURS.length ? 0 : mark.finding);
    const present = new Set(marks.map(inLegend));
    const numbers = [...COLOURS.keys()].map((place) => place + 1);
    const items = [...numbers, 0].filter((number) => present.has(number)).map((number) => {
      const swatch = element("i");
      swatch.style.background = colourOf(number);
      if (!number) return element("li", swatch, present.size > 1 ? "Other calls" : "These calls");
      const link = element("a", data.findings[number - 1]);
      link.href = `#finding-${number}`;
      return element("li", swatch, link);
    });
    part(".legend").replaceChildren(...items);
  }

  function showStatus(marks, view, roofs) {
    if (!marks.length) {
      part(".status").textContent = "No call passes these filters.";
      return;
    }
    const calls = (some) => counted(sum(some, "calls"), "call");
    const sentences = [`${calls(marks)}, ${duration(sum(marks, "seconds"))}.`];
    for (const roof of roofs) sentences.push(`Roof of ${roof.dtype}: ${roof.words}.`);
    const lacking = marks.filter((mark) => !fits(view)(mark));
    if (lacking.length) {
      const spent = duration(sum(lacking, "seconds"));
      const reason = `with ${view.lacking} or no known cost`;
      sentences.push(`Not drawn: ${calls(lacking)} (${spent}) ${reason}.`);
    }
    const outside = drawn.filter(({ isInside }) => !isInside).map(({ mark }) => mark);
    if (outside.length) sentences.push(`Squares on the edge: ${calls(outside)} beyond the axes.`);
    if (marks.length - lacking.length > drawn.length) {
      sentences.push(`Only the ${counted(drawn.length, "shape")} that lose most are drawn.`);
    }
    if (data.callsLeftOut) {
      sentences.push(`The page leaves out ${counted(data.callsLeftOut, "brief call")}.`);
    }
    part(".status").textContent = sentences.join(" ");
  }

  function showRows(marks) {
    const headings = root.querySelectorAll(".chosen th");
    const rows = marks.slice(0, MOST_ROWS).map((mark) => {
      const texts = [
        mark.operator,
        mark.shape,
        mark.dtype,
        mark.calls.toLocaleString("en"),
        duration(mark.seconds),
        mark.lost === null ? "–" : duration(mark.lost),
        efficiency(mark),
      ];
      const cells = texts.map((text) => element("td", text));
      cells.forEach((cell, place) => (cell.className = headings[place].className));
      return element("tr", ...cells);
    });
    part(".chosen tbody").replaceChildren(...rows);
    part(".chosen .caption").textContent =
      marks.length > MOST_ROWS ? `The first ${MOST_ROWS} of ${counted(marks.length, "row")}.` : "";
  }

  function update() {
    const finding = Number(control("finding").value);
    const view = VIEWS[control("view").value];
    const all = marksOf(groups.filter(passesFilters));
    const marks = all.filter((mark) => !finding || mark.finding === finding);
    const context = all.filter((mark) => finding && mark.finding !== finding);
    const drawable = (some) => some.filter(fits(view)).slice(0, MOST_MARKS);
    const roofs = drawChart(drawable(marks), drawable(context), view);
    showLegend(drawable(marks));
    showStatus(marks, view, roofs);
    showRows(marks);
    point(-1);
    for (const about of root.querySelectorAll("[data-finding]")) {
      about.hidden = Number(about.dataset.finding) !== finding;
    }
    part(".chosen").hidden = !marks.length;
  }

  // Pointing at a mark, with the pointer or the keys

  function point(place) {
    current = place;
    svg.querySelector(".ring")?.remove();
    tip.textContent = "";
    if (place < 0) return;
    const { mark, cx, cy, r } = drawn[place];
    draw("circle", { class: "ring", cx, cy, r: r + 3 });
    tip.textContent = describe(mark);
    const { clientWidth, clientHeight } = part(".plot");
    const top = cy < clientHeight / 2 ? cy + r + 8 : cy - r - 8 - tip.offsetHeight;
    const left = Math.min(cx - tip.offsetWidth / 2, clientWidth - tip.offsetWidth);
    tip.style.top = `${top}px`;
    tip.style.left = `${Math.max(left, 0)}px`;
  }

  function pointAt(event) {
    const box = svg.getBoundingClientRect();
    const [x, y] = [event.clientX - box.left, event.clientY - box.top];
    const distances = drawn.map(({ cx, cy }) => Math.hypot(cx - x, cy - y));
    const least = Math.min(...distances);
    point(least <= REACH ? distances.indexOf(least) : -1);
  }

  function openCurrent() {
    const finding = drawn[current]?.mark.finding;
    if (finding) location.hash = `finding-${finding}`;
  }

  function onKey(event) {
    const step = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 }[event.key];
    if (step) {
      const from = current < 0 && step < 0 ? 0 : current;
      point((from + step + drawn.length) % drawn.length);
      event.preventDefault();
    } else if (event.key === "Enter") {
      openCurrent();
    } else if (event.key === "Escape") {
      point(-1);
    }
  }

  // Setting up

  // Copies have no FLOPs, so calls that mostly copy are shown by their bytes.
  function chooseView() {
    const finding = Number(control("finding").value);
    const chosen = groups.filter((group) => !finding || group.finding === finding);
    const timeIn = (view) => sum(chosen.filter(fits(view)), "seconds");
    control("view").value = timeIn(VIEWS.flops) >= timeIn(VIEWS.bytes) / 2 ? "flops" : "bytes";
  }

  function followAddress() {
    const number = location.hash.match(/^#finding-(\d+)$/)?.[1];
    if (number === undefined || number > data.findings.length) return;
    for (const name of ["phase", "module", "dtype", "search"]) control(name).value = "";
    control("finding").value = number;
    chooseView();
    update();
    control("finding").focus({ preventScroll: true });
  }

  function offer(name, values) {
    control(name).append(...values.map((value) => new Option(value, value)));
    control(name).closest("label").hidden = values.length < 2;
  }

  // Each module and those around it. Of very many, the outermost.
  function modules() {
    const names = new Set();
    for (const name of data.texts.module.names.filter(Boolean)) {
      const parts = name.split(".");
      parts.forEach((_, last) => names.add(parts.slice(0, last + 1).join(".")));
    }
    const depth = (name) => name.split(".").length;
    const outermost = [...names].sort((a, b) => depth(a) - depth(b)).slice(0, MOST_MODULES);
    return outermost.sort((a, b) => a.localeCompare(b, "en", { numeric: true }));
  }

  data.findings.forEach((title, place) => control("finding").append(new Option(title, place + 1)));
  offer("phase", data.texts.phase.names.filter(Boolean));
  offer("dtype", data.texts.dtype.names.filter(Boolean));
  offer("module", modules());
  control("finding").addEventListener("input", () => {
    history.replaceState(null, "", `#finding-${control("finding").value}`);
    chooseView();
  });
  part(".controls").addEventListener("input", update);
  svg.addEventListener("pointermove", pointAt);
  svg.addEventListener("pointerdown", pointAt);
  svg.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && point(-1));
  svg.addEventListener("click", (event) => event.pointerType !== "touch" && openCurrent());
  svg.addEventListener("keydown", onKey);
  svg.addEventListener("blur", () => point(-1));
  window.addEventListener("hashchange", followAddress);
  window.addEventListener("resize", update);
  root.hidden = false;
  chooseView();
  update();
  followAddress();
})();
