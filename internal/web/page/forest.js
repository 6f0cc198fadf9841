
// The forest. A chain may be as deep as the host has processes, so nothing here recurses.

const FOLD_FROM = 3; // alike siblings
const MAX_INDENT = 16;

const processes = census.processes; // each directly before its descendants
{
  const path = [];
  for (const p of processes) {
    p.parent = path[p.depth - 1];
    p.children = [];
    p.parent?.children.push(p);
    path[p.depth] = p;
  }
}

const rootOf = new Map(); // the watched trees of each root
for (const tree of census.trees) {
  for (const pid of tree.roots) rootOf.set(pid, [...(rootOf.get(pid) ?? []), tree.name]);
}

// marks lists, as [tone, text], all that is out of the ordinary about a process.
function marks(p) {
  return [
    p.state === "zombie" && ["zombie"],
    p.state === "unverifiable" && ["unverifiable", `unverifiable: ${p.reason}`],
    ["stopped", "leaderless"].includes(p.activity) && [p.activity],
    p.orphan && [p.orphan.kind, `orphan: ${p.orphan.kind}`],
    ...(rootOf.get(p.pid) ?? []).map((tree) => ["root", `root of ${tree}`]),
  ].filter(Boolean);
}

// fold gathers the childless siblings that are alike. Any other process is a group of one.
function fold(siblings) {
  const likeness = (p) => (p.children.length || p.orphan ? p : p.kernel || JSON.stringify([p.name, p.cmdline, marks(p)]));
  return groupBy(siblings, likeness)
    .flatMap((group) => (group.length < FOLD_FROM ? group.map((p) => [p]) : [group]))
    .sort((a, b) => a[0].pid - b[0].pid);
}

// around returns the matches with their descendants, and their nearest ancestors: all of those could
// push a match off the page.
function around(matches) {
  const kept = new Set(matches);
  for (const p of processes) if (kept.has(p.parent)) kept.add(p);
  for (const match of matches) {
    for (let p = match.parent; p && match.depth - p.depth < MAX_INDENT; p = p.parent) kept.add(p);
  }
  return kept;
}

// Parents start open and groups closed. unfolding overrides that for all, and toggled for some.
const toggled = new Map();
let unfolding;

function forestLines(kept) {
  const lines = [], pending = [];
  const queue = (groups, depth) => groups.toReversed().forEach((group) => pending.push({ group, depth }));
  const foldKept = (siblings) => fold(siblings.filter((p) => kept.has(p)));
  queue(foldKept(processes.filter((p) => !kept.has(p.parent))), 0);
  while (pending.length) {
    const { group, depth } = pending.pop();
    const folded = group.length > 1;
    const below = folded ? group.map((p) => [p]) : foldKept(group[0].children);
    const key = `${folded ? "group" : "process"}-${group[0].pid}`;
    const open = toggled.get(key) ?? (unfolding === undefined ? !folded : unfolding || (depth === 0 && !folded));
    lines.push({ group, depth, indent: Math.min(depth, MAX_INDENT), key, open, foldable: below.length > 0 });
    if (open) queue(below, depth + 1);
  }
  return lines;
}

function forestLabel({ group, key, open, foldable }, matched) {
  const p = group[0], folded = group.length > 1;
  const twisty = foldable && el("button", {
    id: key, type: "button", className: "twisty", ariaExpanded: open, ariaLabel: `What is under ${p.pid}`,
    onclick() {
      toggled.set(key, !open);
      draw();
      document.getElementById(key).focus();
    },
  });
  if (folded && p.kernel) return el("div", {}, twisty, quiet(`${number(group.length)} kernel threads`));
  return el("div", { className: matched ? "match" : "" },
    twisty, p.depth > MAX_INDENT && quiet(`depth ${number(p.depth)} `), name(p.name), folded && quiet(` × ${number(group.length)}`),
    marks(p).map((mark) => [" ", badge(...mark)]), commandLine(p));
}

function drawForest(filter) {
  const matches = processes.filter(filter.matches);
  const setAll = (open) => () => {
    unfolding = open;
    toggled.clear();
    draw();
  };
  fill("forest", {
    title: "Processes", count: filter.count(matches.length, processes.length), empty: "No process matches the filter.",
    actions: [action("Unfold all", setAll(true)), action("Fold all", setAll(false))],
    items: forestLines(around(matches)), first: 500,
    columns: [
      ["Name", (line) => forestLabel(line, filter.active && filter.matches(line.group[0]))],
      ["PID", ({ group }) => group[0].pid + (group.length > 1 ? "…" : ""), "figure quiet"],
      ["Age", ({ group }) => age(earliest(group, "start_time")), "figure"],
      ["Threads", ({ group }) => number(total(group, "threads")), "figure"],
      ["Memory", ({ group }) => size(total(group, "resident_bytes")), "figure"],
    ],
  });
}
