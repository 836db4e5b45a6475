// Mounts the page's components (see components.py), and ties them to its links and its address,
// such as #file=src/a.py&partner=src/b.py&zoom=2. The address shows the one that was last used.
(() => {
  "use strict";
  const REMEMBER_AFTER = 150; // milliseconds; browsers limit how often an address may change
  const views = [...document.querySelectorAll("[data-fields]")].map(
    (element) => ({ element, fields: element.dataset.fields.split(" "), value: null }));
  if (!views.length) return;

  const hasAddress = location.protocol !== "about:"; // a notebook's frame has none of its own
  const followedLinks = new Map(); // by the step that they left, to get the focus again after Back
  let step = 0;
  let pending = null;

  const viewFor = (value) => views.find(({ fields }) => fields.some((name) => name in value));
  const heading = (view) => view.element.querySelector("h3");

  function addressOf(value, view = viewFor(value)) {
    if (!view) return null;
    const written = Object.entries(value).flatMap(([name, given]) => [given].flat()
      .filter((one) => one !== "")
      .map((one) => `${name}=${encodeURIComponent(one).replaceAll("%2F", "/")}`));
    return `#${written.join("&") || `${view.fields[0]}=`}`;
  }

  // A field that stands several times gives a list.
  function valueAt(address) {
    if (!address.includes("=")) return {};
    const fields = new URLSearchParams(address.slice(1).replaceAll("+", "%2B"));
    const given = (name) => (fields.getAll(name).length > 1 ? fields.getAll(name) : fields.get(name));
    return Object.fromEntries([...fields.keys()].map((name) => [name, given(name)]));
  }

  const state = () => ({ values: views.map(({ value }) => value), step });

  function remember(address) {
    clearTimeout(pending?.timer);
    pending = null;
    if (hasAddress) history.replaceState(state(), "", address);
  }

  // A step enters the browser's history, and any other change amends the present step.
  function record(view, value, { isStep, link = null }) {
    const address = addressOf(value, view);
    if (isStep && pending) remember(pending.address);
    view.value = value;
    if (isStep) {
      followedLinks.set(step, link);
      step += 1;
      if (hasAddress) history.pushState(state(), "", address);
    } else {
      clearTimeout(pending?.timer);
      pending = { address, timer: setTimeout(() => remember(address), REMEMBER_AFTER) };
    }
  }

  function reveal(view) {
    view.element.scrollIntoView({ block: "start" });
    const title = heading(view);
    if (title.getBoundingClientRect().bottom > innerHeight * 0.6) {
      title.scrollIntoView({ block: "center" });
    }
    title.focus({ preventScroll: true });
  }

  function show(view, value) {
    view.value = value;
    view.component.select(value);
  }

  // On loading, after Back or Forward, and after an anchor or a typed address.
  function followAddress() {
    clearTimeout(pending?.timer);
    pending = null;
    if (history.state?.values) {
      views.forEach((view, at) => show(view, history.state.values[at]));
      step = history.state.step;
      followedLinks.get(step)?.focus({ preventScroll: true });
      return;
    }
    const value = valueAt(location.hash);
    const view = viewFor(value);
    if (view) show(view, value);
    step += 1;
    followedLinks.delete(step);
    remember();
    if (view) reveal(view);
  }

  for (const view of views) {
    const data = JSON.parse(view.element.querySelector("script").textContent);
    function onSelect(value, { isStep }) {
      record(view, value, { isStep });
      if (isStep && hasAddress) heading(view).scrollIntoView({ block: "nearest" });
    }
    view.component = view.element.mount(view.element, data, { onSelect, addressOf });
  }

  document.addEventListener("click", (event) => {
    const link = event.target.closest('a[href^="#"]');
    const wantsNewTab = event.ctrlKey || event.metaKey || event.shiftKey;
    if (!link || wantsNewTab || event.defaultPrevented) return;
    const value = valueAt(link.getAttribute("href"));
    const view = viewFor(value);
    if (!view) return;
    event.preventDefault();
    record(view, value, { isStep: true, link });
    show(view, value);
    reveal(view);
  });
  addEventListener("popstate", followAddress);
  followAddress();
  // The figures above it may not have had their height yet.
  const asked = viewFor(valueAt(location.hash));
  if (asked && performance.getEntriesByType("navigation")[0]?.type === "navigate") {
    addEventListener("load", () => reveal(asked));
  }
})();
