// Sorts and filters all rows of a table, of which the page itself shows only the first.
// Table.data in tables.py describes the data. Users' text enters the page only as text nodes.
(() => {
  "use strict";
  const MISSING = -1;
  const ROWS_ADDED = 200;
  const number = (value) => value.toLocaleString("en");

  function cellOf(column, row) {
    const cell = document.createElement("td");
    cell.className = column.class;
    const text = column.texts[column.ranks[row]];
    if (text === undefined) {
      cell.append("–");
    } else if (column.link && !column.unlinked.includes(text)) {
      const link = document.createElement("a");
      link.href = column.link + encodeURIComponent(text).replaceAll("%2F", "/");
      link.append(text);
      cell.append(link);
    } else {
      cell.append(text);
    }
    return cell;
  }

  // The rows in which each word stands in some cell.
  function matching(rows, columns, query) {
    for (const word of query.toLowerCase().split(/\s+/).filter(Boolean)) {
      const hits = columns.map(({ texts }) => texts.map((t) => t.toLowerCase().includes(word)));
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
        body.insertRow().append(...columns.map((column) => cellOf(column, row)));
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
    });
  }

  document.querySelectorAll(".table").forEach(enliven);
})();
