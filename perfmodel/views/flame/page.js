// Ties the graph on a page to the address bar, so that links and the Back button work.
const ANCHOR = "#frame=";
const element = document.getElementById("flame-graph");
const data = JSON.parse(document.getElementById("flame-data").textContent);
const inAddress = () => new URLSearchParams(location.hash.slice(1)).get("frame");
const graph = mount(element, data, {
  selected: inAddress(),
  onSelect: (value) => history.pushState(null, "", ANCHOR + encodeURIComponent(value ?? "")),
});
addEventListener("hashchange", () => {
  if (location.hash && !location.hash.startsWith(ANCHOR)) return;
  graph.select(inAddress());
  if (location.hash) element.scrollIntoView();
});
if (inAddress()) element.scrollIntoView();
