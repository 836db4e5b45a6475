// The panel beside the map: a list of files, a cluster, one file, or the commits behind a pair.

const ROWS_AT_FIRST = { files: 30, partners: 25, commits: 50 };

const subtitle = (text) => element("h4", {}, text);
const span = (...parts) => element("span", {}, ...parts);
const remark = (text) => (text ? element("small", {}, ` ${text}`) : "");

// `linkTo(text, fields)` opens another view, and `personLink(name)` shows a person's name.
// Returns a function that makes the panel's contents.
function mapPanel(data, view, model, { nodeOf, linkTo, personLink }) {
  const fileLink = (file) => linkTo(data.paths[file], { file: data.paths[file] });
  const wayBack = () => linkTo("← All files", {});

  function heatList(found) {
    return rowList(found, ROWS_AT_FIRST.files, ({ file, formerly }) => [
      span(fileLink(file), remark(formerly ? `was ${formerly}` : data.setAside[file])),
      span(number(Math.round(data.heat[file]))),
    ]);
  }

  const hottest = (isWanted) => heatList(model.hottestFirst(isWanted).map((file) => ({ file })));

  function whatThePageHolds() {
    const { files, pairs } = data.totals;
    const sentences = ["No files change together often enough to draw."];
    if (nodeOf.size) {
      sentences[0] = `The map shows the ${nodeOf.size} files of the strongest pairs.`;
    }
    sentences.push("Search reaches all files, also lock files and the like, and former names.");
    if (files > data.paths.length || pairs > data.pairs.length) {
      sentences.push(
        `It holds the busiest ${number(data.paths.length)} of ${counted(files, "file")}`,
        `and ${number(data.pairs.length)} of ${counted(pairs, "pair")}.`,
      );
    }
    return sentences.join(" ");
  }

  function fileList() {
    if (view.search) {
      const found = model.searchFor(view.search);
      return [title(`${number(found.length)} found`), heatList(found)];
    }
    return [
      title("Hottest files"),
      paragraph(`Heat counts changes, the recent ones most. ${whatThePageHolds()}`),
      hottest((file) => !data.setAside[file]),
    ];
  }

  function clusterDetails(cluster) {
    const isMember = (file) => data.cluster[file] === cluster;
    const members = [...data.paths.keys()].filter(isMember);
    const drawn = members.filter((file) => nodeOf.has(file)).length;
    const about = `A cluster of ${counted(members.length, "file")} that mostly change with each `
      + `other, the hottest first. The map shows ${number(drawn)}.`;
    return [wayBack(), title(view.cluster), paragraph(about), hottest(isMember)];
  }

  function owners(file) {
    const [all, credited] = [data.commits[file], data.credited[file]];
    let about = `By their share of the ${counted(credited, "commit")}`;
    if (credited < all) {
      about += ` that count for a person. Bots made, or git blame ignores, ${number(all - credited)}`;
    }
    const cells = ([person, share]) => [
      span(personLink(data.people[person]), remark(data.active[person] ? "" : "inactive")),
      span(percent(share)),
    ];
    return [paragraph(`${about}.`), rowList(data.owners[file], Infinity, cells)];
  }

  function commitsForPairs(file) {
    const [paired, inherited] = [data.paired[file], data.inherited[file]];
    const large = data.commits[file] - inherited - paired;
    const reasons = [];
    if (large) reasons.push(`${number(large)} of over ${data.maxFiles} files`);
    if (inherited) reasons.push(`${number(inherited)} inherited`);
    if (!reasons.length) return "";
    return `Pairs count ${number(paired)} of its commits, leaving out ${reasons.join(" and ")}. `;
  }

  function partners(file) {
    const shown = model.shownPartners(file);
    if (!shown.length) {
      return [paragraph(`No file, in ${counted(model.threshold(), "commit")} or more.`)];
    }
    const cells = ({ file: other, shared, significant, stopped }) => [
      span(fileLink(other), remark(stopped ? "stopped" : "")),
      linkTo(
        `${significant ? "" : "~"}${number(shared)} of ${number(data.paired[file])}`,
        { file: data.paths[file], partner: data.paths[other] },
      ),
    ];
    const about = "A count leads to its commits. ~ marks what could be chance.";
    return [paragraph(commitsForPairs(file), about), rowList(shown, ROWS_AT_FIRST.partners, cells)];
  }

  function fileFacts(file) {
    const facts = [
      `${counted(data.commits[file], "commit")} in ${counted(data.changes[file], "change")},`,
      `${number(data.recent[file])} of those in the last year, chores aside.`,
    ];
    if (data.changes[file] < data.commits[file]) {
      facts.push("A pull request is one change, and a cherry-pick or a revert is none.");
    }
    if (data.lines[file] >= 0) facts.push(`${counted(data.lines[file], "line")}.`);
    if (data.setAside[file]) facts.push(`Set aside: ${data.setAside[file]}.`);
    if (!nodeOf.has(file)) facts.push("Not on the map.");
    return facts.join(" ");
  }

  function fileDetails(file) {
    const cluster = data.clusters[data.cluster[file] - 1];
    const [formerly, ask] = [model.formerPaths[file].join(", "), data.people[data.ask[file]]];
    return [
      wayBack(),
      title(data.paths[file]),
      paragraph(fileFacts(file)),
      formerly ? paragraph(`Formerly ${formerly}.`) : "",
      data.origins[file] ? paragraph(data.origins[file]) : "",
      cluster ? paragraph("In the cluster ", linkTo(cluster, { cluster })) : "",
      subtitle("Who to ask"),
      paragraph(ask ? personLink(ask) : "Nobody who is still active."),
      subtitle("Owners"),
      ...owners(file),
      subtitle("Changes with"),
      ...partners(file),
    ];
  }

  function commitCells(commit) {
    const [hashes, dates, authors, subjects] = data.log;
    const facts = [hashes[commit], dates[commit], data.people[authors[commit]]].join(" · ");
    return [element("div", { className: "commit" }, subjects[commit], remark(facts))];
  }

  function pairInWords({ shared, changes, significant, stopped }, held) {
    const verdict = significant ? "more than chance" : "within what could be chance";
    let words = `${counted(shared, "shared commit")} in ${counted(changes, "change")}, ${verdict}.`;
    if (stopped) words += " Both still change, but no longer together.";
    if (held < shared) {
      words += ` This page holds the latest ${number(held)}; the evidence command lists all.`;
    }
    return words;
  }

  function evidence(file, other) {
    const theirs = new Set(data.edits[other]);
    const both = data.edits[file].filter((commit) => theirs.has(commit));
    const pair = model.partnersOf[file].find((partner) => partner.file === other);
    const summary = pair
      ? pairInWords(pair, both.length)
      : `This page holds ${counted(both.length, "shared commit")}.`;
    return [
      wayBack(),
      title(fileLink(file), " and ", fileLink(other)),
      paragraph(`${summary} Dates are in UTC.`),
      rowList(both, ROWS_AT_FIRST.commits, commitCells),
    ];
  }

  function missing(name, what) {
    const why = `This page holds no such ${what}. It may have been deleted or left out.`;
    return [wayBack(), title(name), paragraph(why)];
  }

  return () => {
    const [file, partner] = [model.chosenFile(), model.chosenPartner()];
    if (view.file && file === undefined) return missing(view.file, "file");
    if (view.file) return partner === undefined ? fileDetails(file) : evidence(file, partner);
    if (model.chosenCluster()) return clusterDetails(model.chosenCluster());
    return view.cluster ? missing(view.cluster, "cluster") : fileList();
  };
}
