// What is selected is {without: a name or a list of names}, or null for the first choice of data.py.

const FILES_AT_FIRST = 25;

// The files that these people edited, as cochange.what_if gives them. Those that would lose their
// last person come first, and among equally exposed ones the source code.
function exposedFiles(data, leaving) {
  const exposed = [];
  data.shares.forEach((shares, file) => {
    const sum = (some) => some.reduce((total, [, share]) => total + share, 0);
    const lost = shares.filter(([person]) => leaving.has(person));
    if (!lost.length) return;
    const knowing = shares.filter(([person, , knows]) => knows && data.active[person]);
    const staying = knowing.filter(([person]) => !leaving.has(person));
    const [successor, wasKnown] = [data.people[staying[0]?.[0]], knowing.length > 0];
    exposed.push({ file, lost: sum(lost), left: sum(staying), successor, wasKnown });
  });
  const isCode = ({ file }) => data.isCode[file];
  const hasSuccessor = ({ successor }) => successor !== undefined;
  return exposed.sort((a, b) => (
    hasSuccessor(a) - hasSuccessor(b) || a.left - b.left || b.wasKnown - a.wasKnown
    || isCode(b) - isCode(a)));
}

function exposureInWords(data, exposed) {
  const alone = exposed.filter(({ successor }) => successor === undefined);
  const newly = alone.filter(({ wasKnown }) => wasKnown);
  const code = newly.filter(({ file }) => data.isCode[file]).length;
  let words = `They edited ${counted(exposed.length, "file")}. ${number(newly.length)} would lose `
    + `the last active person who knows them`;
  words += newly.length ? `, including ${counted(code, "source file")}.` : ".";
  if (alone.length > newly.length) {
    words += ` Another ${number(alone.length - newly.length)} already did.`;
  }
  if (data.files > data.paths.length) {
    words += ` This counts the busiest ${number(data.paths.length)} of ${number(data.files)} files.`;
  }
  return words;
}

function mount(root, data, { selected = null, onSelect = () => {}, addressOf = null } = {}) {
  root.classList.add("cc-view", "cc-leaving");
  // A list's id must be unique, also in a notebook that shows this twice.
  const suggestions = element(
    "datalist", { id: `people-${Math.random().toString(36).slice(2)}` },
    ...data.people.map((name, person) => option(name, data.active[person] ? "" : "inactive")),
  );
  const chooser = element("input", { placeholder: "Add a person", ariaLabel: "Add a person" });
  chooser.setAttribute("list", suggestions.id);
  const chosen = element("span", { className: "chosen" });
  const result = element("div", { className: "result", ariaLive: "polite" });
  const controls = element("div", { className: "controls" }, chooser, suggestions, chosen);
  root.replaceChildren(controls, result);
  let names = [];

  function cells({ file, lost, left, successor, wasKnown }) {
    const path = data.paths[file];
    const href = addressOf?.({ file: path });
    const nobody = element("b", {}, wasKnown ? "nobody left" : "nobody already");
    return [
      href ? element("a", { href }, path) : element("span", {}, path),
      element(
        "small", {}, `${percent(lost)} of ${counted(data.commits[file], "commit")} are theirs · `,
        successor === undefined ? nobody : `${percent(left)} stay, most with ${successor}`,
      ),
    ];
  }

  function removingButton(name) {
    const button = element("button", { ariaLabel: `Remove ${name}` }, `${name} ×`);
    button.onclick = () => change(names.filter((other) => other !== name));
    return button;
  }

  function select(fields) {
    names = [...new Set([fields?.without ?? data.first].flat())].filter(Boolean);
    chosen.replaceChildren(...names.map(removingButton));
    result.scrollTop = 0;
    if (!names.length) {
      result.replaceChildren(title("If someone left"), paragraph("Choose one person or several."));
      return;
    }
    const exposed = exposedFiles(data, new Set(names.map((name) => data.people.indexOf(name))));
    result.replaceChildren(
      title(`If ${new Intl.ListFormat("en-GB").format(names)} left`),
      paragraph(exposureInWords(data, exposed)),
      rowList(exposed, FILES_AT_FIRST, cells),
    );
  }

  function change(without) {
    select({ without });
    chooser.value = "";
    chooser.focus({ preventScroll: true });
    onSelect({ without: names }, { isStep: false });
  }

  // A name that is picked counts at once. Enter takes the best match of what was typed.
  function addTyped() {
    const typed = chooser.value.trim().toLowerCase();
    const matching = data.people.filter((name) => name.toLowerCase().includes(typed));
    const name = matching.find((other) => other.toLowerCase() === typed) ?? matching[0];
    if (typed && name) change([...names, name]);
  }

  chooser.onkeydown = ({ key }) => {
    if (key === "Enter") addTyped();
  };
  chooser.oninput = ({ inputType }) => {
    if (!inputType || inputType === "insertReplacementText") addTyped();
  };
  select(selected);
  return { select };
}
