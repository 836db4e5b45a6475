// Benchmark series along a history. data.py describes `data`.
// What is selected is "benchmark=NAME", "event-NUMBER", or null for the whole suite.
function mount(element, data, { selected = null, onSelect = () => {} } = {}) {
  const LETTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_";
  const GAP = LETTERS.length ** 2 - 1;
  const MOST_FOUND = 100;
  const MOST_ROWS = 500;
  const MOST_SUITES = 3;
  const OUTLYING = 0.01; // this share of the dots at each end may lie beyond the axis
  const FRAME = { height: 170, top: 8, right: 8, bottom: 22, left: 58 };
  const { commits, environments, benchmarks, events, quotes } = data;

  const steps = data.steps.event.map((_, at) => {
    const step = Object.fromEntries(Object.entries(data.steps).map(([key, all]) => [key, all[at]]));
    return { ...step, series: data.series[step.series] };
  });
  const stepsOf = benchmarks.map(() => []);
  for (const step of steps) stepsOf[step.series.benchmark].push(step);
  for (const own of stepsOf) own.sort((a, b) => a.end - b.end);

  // Words and elements. Users' text enters only as text nodes.
  const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

  function percent(ratio, digits = 0) {
    const size = Math.abs(100 * (ratio - 1)).toLocaleString("en", { maximumFractionDigits: digits });
    return `${size === "0" ? "" : ratio < 1 ? "−" : "+"}${size}%`;
  }

  function amount(value, unit) {
    if (value === null) return "–";
    const compact = { notation: "compact", maximumSignificantDigits: 3 };
    if (unit !== "seconds") return `${value.toLocaleString("en", compact)} ${unit}`.trim();
    const units = [[1, "s"], [1e-3, "ms"], [1e-6, "µs"], [1e-9, "ns"]];
    const [size, name] = units.find(([least]) => value >= least * 0.9995) ?? units.at(-1);
    return `${Number((value / size).toPrecision(3))} ${name}`;
  }

  function html(tag, className, ...children) {
    const node = document.createElement(tag);
    if (className) node.className = `series-${className}`;
    node.append(...children);
    return node;
  }

  function svg(tag, attributes, ...children) {
    const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
    node.append(...children);
    return node;
  }

  function link(value, ...children) {
    const node = html("a", "", ...children);
    node.href = `#${encodeURIComponent(value ?? "series").replace("%3D", "=")}`;
    node.addEventListener("click", (click) => {
      if (click.ctrlKey || click.metaKey) return;
      click.preventDefault();
      select(value);
      onSelect(value);
    });
    return node;
  }

  const benchmarkLink = (number) => link(`benchmark=${benchmarks[number]}`, benchmarks[number]);
  const range = ({ start, end }) => `${commits.hash[start]}..${commits.hash[end]}`;

  function change({ before, after }) {
    if (after === null) return html("span", "slower", "no result");
    if (before === 0) return html("span", "slower", "up from 0");
    return html("span", after > before ? "slower" : "faster", percent(after / before));
  }

  const quotedChange = (quote) => html("span", "slower", quote.change);

  // `columns` maps each heading to what makes its cell. A column that is all empty is left out.
  function table(rows, columns, long) {
    const shown = rows.slice(0, MOST_ROWS);
    const kept = Object.entries(columns).filter(([, cell]) => shown.some((row) => cell(row)));
    const line = (row) => kept.map(([name, cell]) => html("td", long.includes(name) && "long", cell(row)));
    const head = html("thead", "", html("tr", "", ...kept.map(([name]) => html("th", "", name))));
    const body = html("tbody", "", ...shown.map((row) => html("tr", "", ...line(row))));
    const box = html("div", "rows", html("table", "", head, body));
    if (rows.length > MOST_ROWS) box.append(`The first ${MOST_ROWS} of ${count(rows.length, "row")}.`);
    box.tabIndex = 0;
    return box;
  }

  function stepTable(rows, firstColumns) {
    const columns = {
      ...firstColumns,
      Before: (step) => amount(step.before, step.series.unit),
      After: (step) => amount(step.after, step.series.unit),
      Range: range,
      "In this range": (step) => `${Math.round(100 * step.located)}%`,
      Recovered: (step) => ({ true: "yes", false: "no", null: "not known" })[step.recovered],
      Environment: (step) => environments.length > 1 && environments[step.series.environment].name,
    };
    return table(rows, columns, ["Benchmark", "Environment"]);
  }

  // Charts. Each has dots and lines as pairs of a place and a value.
  function dotsOf({ values, low, high, first, environment }) {
    const dots = [];
    for (let at = 0; 2 * at < values.length; at++) {
      const code = LETTERS.indexOf(values[2 * at]) * LETTERS.length + LETTERS.indexOf(values[2 * at + 1]);
      const value = Math.exp(low + ((high - low) * code) / (GAP - 1));
      if (code !== GAP) dots.push([environments[environment].places[first + at], value]);
    }
    return dots;
  }

  function lineOf(levels, places, lastRun) {
    const edge = (run) => (places[run - 1] + places[run]) / 2;
    return levels.flatMap(([run, value], at) => [
      [at ? edge(run) : places[run], value],
      [at + 1 < levels.length ? edge(levels[at + 1][0]) : places[lastRun], value],
    ]);
  }

  function benchmarkChart(benchmark, environment, caption, marked) {
    const { places } = environments[environment];
    const versions = data.series.filter((one) => one.benchmark === benchmark && one.environment === environment);
    const { unit, zero } = versions[0];
    if (unit !== "seconds") caption.push(` (in ${unit})`);
    if (versions.length > 1) caption.push(` (${versions.length} versions, each with its own line)`);
    return chart(caption, {
      dots: versions.flatMap(dotsOf),
      lines: versions.map((one) => ["level", lineOf(one.levels, places, one.first + one.values.length / 2 - 1)]),
      failed: versions.flatMap((one) => one.failed.map((run) => places[run])),
      places,
      marked,
      zero,
      write: (value) => amount(value < 1.5 * zero ? 0 : value, unit === "seconds" ? unit : ""),
    });
  }

  function suiteChart({ name, places, code, other }) {
    const lines = Object.entries({ level: code, other });
    return chart([name], {
      dots: [],
      lines: lines.map(([kind, levels]) => [kind, lineOf(levels, places, places.length - 1)]),
      failed: [],
      places,
      write: (ratio) => percent(ratio, 1),
    });
  }

  // The lowest and highest value of the axis, which holds every level and the newest dots.
  function extent({ dots, lines }) {
    const sorted = dots.map(([, value]) => value).sort((a, b) => a - b);
    const cut = Math.floor(OUTLYING * sorted.length);
    const held = [...lines.flatMap(([, line]) => line), ...dots.slice(-2)].map(([, value]) => value);
    if (sorted.length) held.push(sorted[cut], sorted.at(-1 - cut));
    if (!held.length) return [1, 2];
    const [low, high] = [Math.min, Math.max].map((pick) => held.reduce((a, b) => pick(a, b)));
    const margin = Math.max((high / low) ** 0.08, 1.01);
    return [low / margin, high * margin];
  }

  function ticks(low, high) {
    const found = [];
    if (high > 8 * low) {
      const stride = Math.ceil(Math.log10(high / low) / 4);
      for (let power = Math.floor(Math.log10(low)); 10 ** power < high; power += stride) {
        found.push(...(high > 300 * low ? [1] : high > 30 * low ? [1, 3] : [1, 2, 5]).map((digit) => digit * 10 ** power));
      }
    } else {
      const power = 10 ** Math.floor(Math.log10((high - low) / 5));
      const stride = [1, 2, 5, 10].find((digit) => (high - low) / (digit * power) <= 5) * power;
      for (let at = Math.ceil(low / stride); at * stride < high; at++) found.push(at * stride);
    }
    return found.filter((value) => low <= value && value <= high);
  }

  function draw(picture, width, plot) {
    const { height, top, right, bottom, left } = FRAME;
    const [low, high] = extent(plot);
    const floor = height - bottom;
    const last = commits.hash.length - 1;
    const x = (place) => left + 6 + ((width - left - right - 12) * place) / Math.max(last, 1);
    const y = (value) => floor - ((floor - top) * Math.log(value / low)) / Math.log(high / low);
    const spot = ([place, value]) => `${x(place).toFixed(1)} ${y(value).toFixed(1)}`;
    const path = (kind, parts, more) => svg("path", { class: `series-${kind}`, d: parts.join(""), ...more });
    const label = (text, at, level, anchor) => svg("text", { x: at, y: level, "text-anchor": anchor }, text);

    picture.replaceChildren();
    if (plot.marked) {
      const [from, to] = [x(plot.marked.start) - 2, x(plot.marked.end) + 2];
      picture.append(svg("rect", { class: "series-range", x: from, width: to - from, y: top, height: floor - top }));
    }
    const levels = plot.dots.length || plot.lines.some(([, line]) => line.length) ? ticks(low, high) : [];
    if (plot.zero >= low) levels.splice(0, levels.filter((value) => value < 1.5 * plot.zero).length, plot.zero);
    picture.append(path("grid", [...levels.map(y), floor].map((at) => `M${left} ${at}H${width - right}`)));
    picture.append(...levels.map((value) => label(plot.write(value), left - 4, y(value) + 4, "end")));
    const stretches = Math.max(1, Math.min(last, Math.floor((width - left) / 130)));
    for (let at = 0; at <= stretches; at++) {
      const place = Math.round((last * at) / stretches);
      const anchor = at === 0 ? "start" : at === stretches ? "end" : "middle";
      picture.append(label(commits.date[place] || commits.hash[place], x(place), height - 6, anchor));
    }
    const within = plot.dots.filter(([, value]) => low <= value && value <= high);
    const arrow = ([place, value]) =>
      value > high ? `M${x(place)} ${top - 5}l3 6h-6z` : value < low ? `M${x(place)} ${floor + 5}l3 -6h-6z` : "";
    picture.append(
      path("dots", within.map((dot) => `M${spot(dot)}h0`), { "stroke-width": width > 3 * last ? 4.5 : 3 }),
      path("beyond", plot.dots.map(arrow)),
      path("failed", plot.failed.map((place) => `M${x(place) - 3} ${floor - 9}l6 6m0 -6l-6 6`)),
      ...plot.lines.map(([kind, line]) => path(kind, line.map((point, at) => (at ? "L" : "M") + spot(point)))),
      path("cursor", []),
    );
    return x;
  }

  const charts = new Map(); // each picture on show, and what draws it anew
  const watcher = new ResizeObserver((changed) => changed.forEach(({ target }) => charts.get(target)?.()));

  function chart(caption, plot) {
    const picture = svg("svg", { height: FRAME.height, tabindex: 0, role: "img" });
    const readout = html("div", "readout");
    const figure = html("figure", "", html("figcaption", "", ...caption), picture, readout);
    picture.ariaLabel = `${figure.textContent} by commit. The arrow keys go through the commits.`;
    readout.ariaLive = "polite";
    const values = new Map(plot.dots);
    let x = null;
    let run = plot.marked ? plot.places.indexOf(plot.marked.end) : plot.places.length - 1;

    function point(at) {
      run = Math.max(0, Math.min(at, plot.places.length - 1));
      const place = plot.places[run];
      const absent = plot.failed.includes(place) ? "failed" : plot.dots.length ? "not measured" : "";
      const value = values.has(place) ? plot.write(values.get(place)) : absent;
      const facts = [commits.hash[place], commits.date[place], value, commits.subject[place]];
      readout.textContent = facts.filter(Boolean).join(" · ");
      picture.lastChild.setAttribute("d", `M${x(place)} ${FRAME.top}V${FRAME.height - FRAME.bottom}`);
    }

    function follow({ clientX }) {
      const away = plot.places.map((place) => Math.abs(x(place) + picture.getBoundingClientRect().x - clientX));
      point(away.reduce((best, distance, at) => (distance < away[best] ? at : best), 0));
    }

    picture.addEventListener("pointermove", follow);
    picture.addEventListener("pointerdown", follow);
    picture.addEventListener("keydown", (press) => {
      const way = { ArrowLeft: -1, ArrowRight: 1 }[press.key];
      if (!way) return;
      press.preventDefault();
      point(run + way);
    });
    charts.set(figure, () => {
      x = draw(picture, figure.clientWidth, plot);
      if (plot.dots.length) point(run);
    });
    watcher.observe(figure);
    return figure;
  }

  // What can be selected.
  const AXIS = commits.date.some(Boolean) ? ` The dates are those of the commits, as in ${commits.dated_by}.` : "";
  const KEY = `Dots are measurements and lines are levels. A triangle is a dot beyond the axis, and a cross a failure.${AXIS}`;
  const LEVELS = "These compare whole levels. A finding compares only the runs beside its step.";

  function suiteView() {
    const busiest = environments.toSorted((a, b) => b.places.length - a.places.length).slice(0, MOST_SUITES);
    const key = "What the steps so far did to the geometric mean of all benchmarks, so lower is better. " +
      "The solid line adds up the code's steps, and the dashed line all others.";
    const left = environments.length > MOST_SUITES ? ` These are the ${MOST_SUITES} environments with the most runs.` : "";
    return [html("h3", "", "The whole suite"), html("p", "muted", key, left, AXIS), ...busiest.map(suiteChart)];
  }

  function benchmarkView(benchmark) {
    const measuring = new Set(data.series.filter((one) => one.benchmark === benchmark).map((one) => one.environment));
    const own = stepsOf[benchmark];
    const first = { Event: (step) => link(`event-${step.event}`, `${step.event}`), Change: change, Cause: (step) => step.cause };
    const quoted = quotes.filter((quote) => quote.benchmark === benchmark);
    const charted = [...new Set([...quoted.map((quote) => quote.environment), ...measuring])].map((at) => {
      const here = quoted.filter((quote) => quote.environment === at);
      const told = here.flatMap((quote) => [" · ", quotedChange(quote), quote.event ? ` in event ${quote.event}` : " in its newest runs"]);
      return benchmarkChart(benchmark, at, [environments[at].name, ...told], here[0]);
    });
    const isJudged = data.series.some((one) => one.benchmark === benchmark && one.levels.length);
    return [
      html("h3", "", benchmarks[benchmark]),
      html("p", "muted", KEY),
      ...charted,
      html("h4", "", own.length || isJudged ? count(own.length, "step") : "Too short to judge"),
      quoted.some((quote) => quote.event) ? html("p", "muted", LEVELS) : "",
      own.length ? stepTable(own, first) : "",
    ];
  }

  function eventView(number) {
    const event = events[number];
    const quote = quotes.find((one) => one.event === number);
    const leading = event.leading.map((at) => ({ ...steps[at], ...steps[at].series }));
    const shown = quote ? [quote, ...leading.filter((step) => step.benchmark !== quote.benchmark)] : leading;
    const charted = shown.slice(0, leading.length).map((one) => {
      const where = environments.length > 1 ? ` in ${environments[one.environment].name}` : "";
      const caption = [benchmarkLink(one.benchmark), " ", one === quote ? quotedChange(one) : change(one), where];
      return benchmarkChart(one.benchmark, one.environment, caption, one);
    });
    const headings = ["Commit", "Likelihood", "Subject", "Why", "Ask"];
    const columns = Object.fromEntries(headings.map((name, at) => [name, (row) => row[at]]));
    const first = { Benchmark: (step) => benchmarkLink(step.series.benchmark), Change: change };
    return [
      html("h3", "", `Event ${number}: ${range(event)}`),
      html("p", "", event.summary),
      html("p", "muted", KEY, " The band is the range."),
      ...charted,
      ...(event.suspects ? [html("h4", "", "Suspects, if a commit of this range is to blame"), table(event.suspects, columns, ["Subject", "Why"])] : []),
      html("h4", "", "Steps"),
      quote ? html("p", "muted", LEVELS) : "",
      stepTable(steps.filter((step) => step.event === number), first),
    ];
  }

  const search = html("input");
  Object.assign(search, { type: "search", placeholder: "Find a benchmark", ariaLabel: "Find a benchmark" });
  const tally = html("p", "muted");
  const found = html("ul", "found");
  const stage = html("div", "stage");

  function list() {
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const matching = [...benchmarks.keys()].filter((at) => words.every((word) => benchmarks[at].toLowerCase().includes(word)));
    const stepLink = (step) => link(`event-${step.event}`, change(step), ` in event ${step.event}`);
    const item = (at) => html("li", "", benchmarkLink(at), ...stepsOf[at].map(stepLink));
    found.replaceChildren(...matching.slice(0, MOST_FOUND).map(item));
    const stepCount = matching.reduce((sum, at) => sum + stepsOf[at].length, 0);
    const cut = matching.length > MOST_FOUND ? ` The first ${MOST_FOUND} are listed.` : "";
    tally.textContent = `${count(matching.length, "benchmark")}, with ${count(stepCount, "step")}.${cut}`;
  }

  function select(value) {
    watcher.disconnect();
    charts.clear();
    const benchmark = value?.startsWith("benchmark=") ? benchmarks.indexOf(value.slice("benchmark=".length)) : -1;
    const event = Number(value?.match(/^event-(\d+)$/)?.[1]);
    if (benchmark >= 0) stage.replaceChildren(...benchmarkView(benchmark));
    else if (event in events) stage.replaceChildren(...eventView(event));
    else if (value) stage.replaceChildren(html("p", "", `These results have no ${value.replace(/[=-]/, " ")}.`));
    else stage.replaceChildren(...suiteView());
    found.replaceChildren();
    tally.replaceChildren();
    for (const redraw of charts.values()) redraw();
  }

  search.addEventListener("input", list);
  search.addEventListener("click", list);
  search.addEventListener("keydown", ({ key }) => key === "Enter" && (found.hasChildNodes() ? found.querySelector("a").click() : list()));
  element.classList.add("series");
  element.replaceChildren(search, link(null, "The whole suite"), tally, found, stage);
  select(selected);
  return { select };
}
