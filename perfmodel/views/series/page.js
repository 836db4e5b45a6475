// Ties the view to the address bar.
const element = document.getElementById("series-view");
const data = JSON.parse(document.getElementById("series-data").textContent);
const view = mount(element, data, {
  onSelect: (value) => (location.hash = encodeURIComponent(value ?? "series").replace("%3D", "=")),
});

function follow() {
  let value = location.hash.slice(1);
  try {
    value = decodeURIComponent(value);
  } catch {} // a lone % stands for itself
  const isOurs = /^(benchmark=|event-\d)/.test(value);
  if (isOurs || ["", "series"].includes(value)) view.select(isOurs ? value : null);
  if (isOurs) element.scrollIntoView();
}

addEventListener("hashchange", follow);
addEventListener("click", ({ target }) => {
  if (target.closest("a")?.hash === location.hash) follow(); // the address does not change
});
follow();
