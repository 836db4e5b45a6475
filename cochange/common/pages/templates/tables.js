// Sorts and filters all rows of a table, of which the page itself shows only the first.
// Table.data in tables.py describes the data. Users' text enters the page only as text nodes.
(() => {
  "use strict";
  const MISSING = -1;
  const ROWS_ADDED = 200;
  const number = (value) => value.toLocaleString("en");

  const encoded = (text) => encodeURIComponent(text).replaceAll("%2F", "/");
  const textOf = (column, row) => column.texts[column.ranks[row]];
  let formerNames = null;

  function cellOf(column, row, columns) {
    const cell = document.createElement("td");
    cell.className = column.class;
    const text = textOf(column, row);
    if (text === undefined) {
      cell.append("–");
    } else if (column.link && !column.unlinked.includes(text)) {
      const link = document.createElement("a");
      const [lead, other] = column.then ?? [];
      const rest = lead ? lead + encoded(textOf(columns[other], row)) : "";
      link.href = column.link + encoded(text) + rest;
      link.tabIndex = -1;
      link.append(text);
      cell.append(link);
    } else {
      cell.append(text);
    }
    return cell;
  }

  const plain = (text) => text.toLowerCase().replace(/(?<=\d),(?=\d{3})/g, "");

  // What the filter looks in: a column's texts, and for a path also its former names.
  function searchable(column) {
    formerNames ??= new Map(JSON.parse(document.getElementById("former-names").textContent));
    const withFormer = (text) => [text, ...(formerNames.get(text) ?? [])].join("\n");
    column.searchable ??= column.texts.map(
      (text) => plain(column.class === "path" ? withFormer(text) : text));
    return column.searchable;
  }

  // The words of a query. A number belongs to the word before it, as in "Author 1", if the table
  // has that word before any number.
  function termsOf(query, columns) {
    const terms = [];
    for (const word of plain(query).split(/\s+/).filter(Boolean)) {
      const numbered = new RegExp(`${escaped(terms.at(-1) ?? "")} \\d`);
      const belongs = terms.length && /^\d+$/.test(word)
        && columns.some((column) => searchable(column).some((text) => numbered.test(text)));
      terms.push(belongs ? `${terms.pop()} ${word}` : word);
    }
    return terms;
  }

  const escaped = (text) => text.replace(/[^\w\s]/g, "\\$&");

  // A whole number matches no longer one, except in a path or a hash.
  function patternFor(term, column) {
    if (column.class === "path") return new RegExp(escaped(term));
    const before = /^\d+%?$/.test(term) ? "(?<![\\d.])" : "";
    const after = /(^| )\d+$/.test(term) ? "(?!\\.?\\d)" : "";
    return new RegExp(before + escaped(term) + after);
  }

  // The rows in which each term stands in some cell.
  function matching(rows, columns, query) {
    for (const term of termsOf(query, columns)) {
      const hits = columns.map((column) => {
        const pattern = patternFor(term, column);
        return searchable(column).map((text) => pattern.test(text));
      });
      rows = rows.filter((row) => columns.some((column, at) => hits[at][column.ranks[row]]));
    }
    return rows;
  }

  // Missing values come last either way.
  function sorted(rows, { ranks }, rising) {
    const known = rows.filter((row) => ranks[row] !== MISSING);
    known.sort((a, b) => (rising ? ranks[a] - ranks[b] : ranks[b] - ranks[a]));
    return known.concat(rows.filter((row) => ranks[row] === MISSING));
  }

  function focusCell(cell) {
    const target = cell.querySelector("a, button") ?? cell;
    target.tabIndex = -1;
    target.focus();
  }

  // A table is one tab stop, and the arrow keys move from cell to cell.
  function followArrows(scroller) {
    const MOVES = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
    const { rows } = scroller.querySelector("table");
    for (const stop of scroller.querySelectorAll("a, button")) stop.tabIndex = -1;
    scroller.addEventListener("keydown", (event) => {
      if (!Object.hasOwn(MOVES, event.key) || event.altKey || event.metaKey) return;
      event.preventDefault();
      const [down, right] = MOVES[event.key];
      const cell = event.target.closest("td, th");
      const next = cell
        ? rows[cell.parentNode.rowIndex + down]?.cells[cell.cellIndex + right]
        : rows[0].cells[0];
      if (next) focusCell(next);
    });
  }

  // Marks what scrolls, so that style.css can show where it is cut.
  function markCuts(scroller) {
    function mark() {
      const { scrollWidth, clientWidth, scrollLeft, scrollHeight, clientHeight } = scroller;
      scroller.classList.toggle("too-wide", scrollWidth - clientWidth > 1);
      scroller.classList.toggle("cut-right", scrollWidth - clientWidth - scrollLeft > 1);
      scroller.classList.toggle("cut-below", scrollHeight - clientHeight - scroller.scrollTop > 1);
    }
    scroller.addEventListener("scroll", mark);
    const observer = new ResizeObserver(mark);
    for (const part of [scroller, scroller.firstElementChild]) if (part) observer.observe(part);
  }

  function enliven(box) {
    const body = box.querySelector("tbody");
    const scroller = box.querySelector(".scroll");
    const filter = box.querySelector("input");
    const count = box.querySelector(".count");
    const more = box.querySelector(".more");
    const headings = [...box.querySelectorAll("th")];
    let limit = body.rows.length;
    let columns = null; // read on first use, so that a large page opens at once

    function show() {
      columns ??= JSON.parse(box.querySelector("script").textContent);
      const all = [...columns[0].ranks.keys()];
      let rows = matching(all, columns, filter?.value ?? "");
      const heading = headings.find((candidate) => candidate.ariaSort);
      if (heading) {
        rows = sorted(rows, columns[heading.cellIndex], heading.ariaSort === "ascending");
      }
      body.replaceChildren();
      for (const row of rows.slice(0, limit)) {
        body.insertRow().append(...columns.map((column) => cellOf(column, row, columns)));
      }
      const kind = rows.length < all.length ? "matching row" : "row";
      const total = `${number(rows.length)} ${kind}${rows.length === 1 ? "" : "s"}.`;
      count.textContent = rows.length > limit ? `The first ${number(limit)} of ${total}` : total;
      more.hidden = rows.length <= limit;
    }

    function showFromTop() {
      show();
      scroller.scrollTop = 0;
    }

    // Numbers start with the largest and text with A. A second click turns the order round.
    function sortBy(heading) {
      let rising = !heading.classList.contains("number");
      if (heading.ariaSort) rising = heading.ariaSort === "descending";
      for (const other of headings) other.ariaSort = null;
      heading.ariaSort = rising ? "ascending" : "descending";
      showFromTop();
    }

    for (const heading of headings) heading.addEventListener("click", () => sortBy(heading));
    filter?.addEventListener("input", showFromTop);
    more.addEventListener("click", () => {
      const firstNew = limit;
      limit += ROWS_ADDED;
      show();
      scroller.scrollTop = body.rows[firstNew - 1].offsetTop;
      focusCell(body.rows[firstNew].cells[0]);
    });
    followArrows(scroller);
  }

  document.querySelectorAll(".table").forEach(enliven);
  document.querySelectorAll(".scroll, .wide, nav").forEach(markCuts);
})();
