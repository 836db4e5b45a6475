// A click on a heading sorts its table: numbers largest first, text from A, and a second click turns it round.
for (const heading of document.querySelectorAll("table.sortable th")) {
  heading.addEventListener("click", () => {
    const numeric = heading.classList.contains("number");
    const rising = heading.ariaSort ? heading.ariaSort === "descending" : !numeric;
    for (const other of heading.parentNode.children) other.ariaSort = null;
    heading.ariaSort = rising ? "ascending" : "descending";
    const body = heading.closest("table").tBodies[0];
    const cell = (row) => row.cells[heading.cellIndex];
    const value = (row) => Number(cell(row).dataset.value ?? -Infinity);
    const order = (a, b) => (numeric && value(a) - value(b)) || cell(a).textContent.localeCompare(cell(b).textContent);
    body.append(...[...body.rows].sort((a, b) => (rising ? order(a, b) : order(b, a))));
  });
}
