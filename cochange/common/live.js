// Ties a component's `mount`, which stands above, to a notebook's kernel.
function render({ model, el }) {
  const holder = document.createElement("div");
  const hideStill = document.createElement("style");
  const still = model.get("_still_class");
  const inACopy = `.jp-OutputArea:not(:has(.${still}-live)) *`; // of the cell, where nothing runs
  hideStill.textContent = `.${still}:not(${inACopy}) { display: none !important; }`;
  el.classList.add("cc-live", `${still}-live`);
  el.dataset.lmSuppressShortcuts = "true"; // or JupyterLab takes the arrow keys
  el.append(holder);

  let shown = model.get("_shown");
  const view = mount(holder, JSON.parse(model.get("_data")), {
    selected: shown,
    onSelect(value) {
      shown = value;
      model.set("_shown", value);
      model.save_changes();
    },
  });
  el.append(hideStill);
  model.on("change:_shown", () => {
    if (JSON.stringify(model.get("_shown")) === JSON.stringify(shown)) return;
    shown = model.get("_shown");
    view.select(shown);
  });
}

export default { render };
