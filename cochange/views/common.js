// What all components use. Users' text enters a page only as text nodes.

const number = (value) => value.toLocaleString("en");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const clamp = (value, low, high) => Math.min(high, Math.max(low, value));

function percent(share) {
  if (share > 0 && share < 0.005) return "<1%";
  return share < 0.999 && share >= 0.995 ? ">99%" : `${Math.round(100 * share)}%`;
}

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const paragraph = (...parts) => element("p", {}, ...parts);
const title = (...parts) => element("h3", { tabIndex: -1 }, ...parts);
const option = (value, text = value) => element("option", { value }, text);

// The first items as rows, and a button for more. However long it is, the list is one tab stop,
// and the arrow keys move inside it.
function rowList(items, atFirst, cellsOf) {
  const ROWS_ADDED = 200;
  const rows = element("div", { className: "rows" });
  const more = element("button", { className: "link" });
  const stopsIn = (row) => (row.querySelector("a") ? [...row.querySelectorAll("a")] : [row]);
  let tabStop = null;

  function add(count) {
    const shown = rows.children.length;
    const added = items.slice(shown, shown + count).map(
      (item) => element("div", { className: "row" }, ...cellsOf(item)));
    for (const stop of added.flatMap(stopsIn)) stop.tabIndex = -1;
    rows.append(...added);
    const left = items.length - rows.children.length;
    more.hidden = !left;
    more.textContent = `Show ${number(Math.min(left, ROWS_ADDED))} more`;
    if (left > ROWS_ADDED) more.append(` of ${number(left)}`);
    return added.length ? stopsIn(added[0])[0] : null;
  }

  function moveTabStop(stop) {
    if (tabStop) tabStop.tabIndex = -1;
    tabStop = stop;
    if (tabStop) tabStop.tabIndex = 0;
  }

  moveTabStop(add(atFirst));
  more.onclick = () => add(ROWS_ADDED).focus();
  rows.addEventListener("focusin", (event) => moveTabStop(event.target));
  rows.addEventListener("keydown", (event) => {
    const row = event.target.closest(".row");
    const at = stopsIn(row).indexOf(event.target);
    const below = (other) => other && (stopsIn(other)[at] ?? stopsIn(other)[0]);
    const next = {
      ArrowUp: below(row.previousElementSibling),
      ArrowDown: below(row.nextElementSibling),
      ArrowLeft: stopsIn(row)[at - 1],
      ArrowRight: stopsIn(row)[at + 1],
    }[event.key];
    if (!next || event.altKey || event.metaKey) return;
    event.preventDefault();
    next.focus();
  });
  return element("div", {}, rows, more);
}
