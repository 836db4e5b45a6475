// The panel beside the map: a list of files, one file, or the commits behind a pair.

const panel = root.querySelector("aside");
const ROWS_AT_FIRST = { files: 30, partners: 25, commits: 50 };

const paragraph = (text) => element("p", {}, text);
const title = (text) => element("h3", { tabIndex: -1 }, text);
const subtitle = (text) => element("h4", {}, text);

function row(...cells) {
  return element("div", { className: "row" }, ...cells.map((cell) => element("span", {}, cell)));
}

// controls.js follows such links.
function linkTo(text, file, partner = "") {
  return element("a", { href: addressOf({ ...FIRST_VIEW, file, partner }) }, text);
}

const fileLink = (file) => linkTo(data.paths[file], data.paths[file]);

// The first items, and a button for the rest.
function firstOf(items, limit, make) {
  const shown = items.slice(0, limit).map(make);
  if (items.length <= limit) return shown;
  const more = element("button", {}, `Show ${number(items.length - limit)} more`);
  more.onclick = () => {
    const rest = items.slice(limit).map(make);
    more.replaceWith(...rest);
    rest[0].querySelector("a")?.focus();
  };
  return [...shown, more];
}

function whatThePageHolds() {
  const { files, pairs } = data.totals;
  const sentences = ["No files change together often enough to draw."];
  if (nodes.length) {
    sentences[0] = `The map shows the ${nodes.length} files of the strongest pairs.`;
    sentences.push("Search reaches the others.");
  }
  if (files > data.paths.length || pairs > data.pairs.length) {
    sentences.push(
      `It holds the busiest ${number(data.paths.length)} of ${counted(files, "file")}`,
      `and ${number(data.pairs.length)} of ${counted(pairs, "pair")}.`,
    );
  }
  return sentences.join(" ");
}

function fileList() {
  const found = searchFor(view.search);
  const withHeat = (file) => row(fileLink(file), number(Math.round(data.heat[file])));
  const rows = firstOf(found, ROWS_AT_FIRST.files, withHeat);
  if (view.search) return [title(`${number(found.length)} found`), ...rows];
  const about = `Heat counts changes, the recent ones most. ${whatThePageHolds()}`;
  return [title("Hottest files"), paragraph(about), ...rows];
}

function ownerRow([person, share]) {
  const name = data.people[person] + (data.active[person] ? "" : " (inactive)");
  return row(name, `${Math.round(100 * share)}%`);
}

function partnerRows(file) {
  const partners = strongPartners(file);
  if (!partners.length) {
    return [paragraph(`No file, in ${counted(threshold(), "commit")} or more.`)];
  }
  const partnerRow = ({ file: other, shared, significant, stopped }) => {
    const count = `${significant ? "" : "~"}${shared} of ${data.counted[file]}`;
    const name = element("span", {}, fileLink(other), stopped ? " (stopped)" : "");
    return row(name, linkTo(count, data.paths[file], data.paths[other]));
  };
  return [
    paragraph("A count leads to its commits. ~ marks what could be chance."),
    ...firstOf(partners, ROWS_AT_FIRST.partners, partnerRow),
  ];
}

function fileDetails(file) {
  const facts = [counted(data.commits[file], "commit")];
  facts.push(`${number(data.recent[file])} in the last year`);
  if (data.lines[file] >= 0) facts.push(counted(data.lines[file], "line"));
  return [
    linkTo("← All files", ""),
    title(data.paths[file]),
    paragraph(`${facts.join(", ")}.${nodeOf.has(file) ? "" : " Not on the map."}`),
    ...(data.remarks[file] ?? []).map(paragraph),
    subtitle("Who to ask"),
    paragraph(data.people[data.ask[file]] ?? "Nobody who is still active."),
    subtitle("Owners, by their share of all commits"),
    ...data.owners[file].map(ownerRow),
    subtitle("Changes with"),
    ...partnerRows(file),
  ];
}

function commitRow(commit) {
  const [hashes, dates, authors, subjects] = data.log;
  const facts = [hashes[commit], dates[commit], data.people[authors[commit]]].join(" · ");
  return element("div", { className: "commit" }, subjects[commit], element("small", {}, facts));
}

function evidence(file, { file: other, shared, significant, stopped }) {
  const theirs = new Set(data.edits[other]);
  const both = data.edits[file].filter((commit) => theirs.has(commit));
  const verdict = significant ? "more than chance" : "within what could be chance";
  let summary = `${counted(shared, "shared commit")}, ${verdict}.`;
  if (stopped) summary += " Both still change, but no longer together.";
  if (both.length < shared) {
    summary += ` This page holds the latest ${number(both.length)};`;
    summary += " the evidence command lists all.";
  }
  return [
    linkTo(`← ${data.paths[file]}`, data.paths[file]),
    title(`With ${data.paths[other]}`),
    paragraph(summary),
    ...firstOf(both, ROWS_AT_FIRST.commits, commitRow),
  ];
}

function panelContents() {
  if (!view.file) return fileList();
  const file = fileOfPath.get(view.file);
  if (file === undefined) {
    const why = "This page holds no such file. It may have been renamed, deleted or left out.";
    return [linkTo("← All files", ""), title(view.file), paragraph(why)];
  }
  const partner = partnersOf[file].find((other) => data.paths[other.file] === view.partner);
  return partner ? evidence(file, partner) : fileDetails(file);
}

function fillPanel() {
  panel.replaceChildren(...panelContents());
  panel.scrollTop = 0;
}
