// The section of watched trees.

// The results of a root's exit, the worst first, and the tone of each.
const RESULT_TONES = { oom: "bad", signaled: "bad", failed: "bad", unknown: "plain", ok: "plain" };

const lastExits = new Map(journal.events.filter((e) => e.type === "root_exited").map((e) => [e.tree, e]));

function describeExits(tree) {
  const results = (counts) => Object.keys(RESULT_TONES).filter((result) => counts[result] > 0);
  const mayMiss = !tree.all_exits && detail("A root that starts and ends between two scrapes is not seen. That takes BPF with no lost event, and a selector.");
  if (results(tree.exits).length === 0) return tree.all_exits ? quiet("none") : [quiet("not known"), mayMiss];
  const early = results(tree.early_exits).map((result) => `${number(tree.early_exits[result])} ${result}`);
  const last = lastExits.get(tree.name);
  return [
    joined(results(tree.exits).map((result) => badge(RESULT_TONES[result], `${number(tree.exits[result])} ${result}`)), " "),
    early.length > 0 && [" ", quiet(`(early: ${early.join(", ")})`)],
    last && detail(`The last root ${last.ended}, ${age(last.time)} ago.`),
    mayMiss,
  ];
}

function describeTree(tree) {
  return [
    line(el("a", { className: "name", href: `?${new URLSearchParams({ tree: tree.name })}#trees` }, tree.name), " ", badge(tree.verdict)),
    tree.problem && detail(longText("span", tree.problem)),
  ];
}

function describeRoots({ roots }) {
  if (roots.length === 0) return UNKNOWN;
  return [joined(roots.slice(0, 3).map(pidLink), ", "), roots.length > 3 && ` and ${number(roots.length - 3)} more`];
}

function drawTrees() {
  const troubledFirst = census.trees.toSorted((a, b) => (a.verdict === "alive") - (b.verdict === "alive"));
  const items = ranked(troubledFirst, view.filter.ofTree), all = census.trees.length;
  fill("trees", {
    title: "Watched trees", items, shown: items.length, all, first: 25,
    empty: all > 0 ? "None matches the filter." : "No trees are watched. They are listed in the file that --config.file names.",
    columns: [
      ["Tree", describeTree, "what"],
      ["Roots", describeRoots, "roots"],
      ["Exits", describeExits, "exits"],
      ["Starts", (tree) => number(tree.starts), "figure"],
      ["Processes", (tree) => number(tree.members?.length), "figure"],
      ["Age", (tree) => age(tree.start_time), "figure"],
      ["Memory", (tree) => size(tree.resident_bytes), "figure"],
    ],
  });
}

