// The section of all processes. A chain may be as deep as the host has processes, so nothing here recurses.

const FOLD_FROM = 3; // alike siblings
const MAX_INDENT = 16;

const forestTitle = exporter.findings_only ? "Processes involved" : "Processes";

// fold gathers the childless siblings that are alike. Any other process is a group of one.
function fold(siblings) {
  const likeness = (p) =>
    (p.children.length || p.orphan ? p : p.kernel || JSON.stringify([programOf(p), p.owner, p.cmdline, p.cmdline_cut, marks(p)]));
  return groupBy(siblings, likeness)
    .flatMap((group) => (group.length < FOLD_FROM ? group.map((p) => [p]) : [group]))
    .sort((a, b) => a[0].pid - b[0].pid);
}

// withDescendants returns a set of some processes and all that is under them.
function withDescendants(matches) {
  const kept = new Set(matches);
  for (const p of processes) if (kept.has(p.parent)) kept.add(p);
  return kept;
}

// addAncestors adds only the nearest ones: all of them could push a match off the page.
function addAncestors(kept, matches) {
  for (const match of matches) {
    for (let p = match.parent; p && match.depth - p.depth < MAX_INDENT; p = p.parent) kept.add(p);
  }
}

// sumsBelow returns, for each kept process, the sums over the kept processes under it.
function sumsBelow(kept) {
  const sums = new Map([...kept].map((p) => [p, { count: 0, bytes: 0, orphans: 0, zombies: 0, stuck: 0 }]));
  for (const p of processes.toReversed()) {
    const own = sums.get(p), above = own && sums.get(p.parent);
    if (!above) continue;
    above.count += own.count + 1;
    above.bytes += own.bytes + (p.resident_bytes ?? 0);
    above.orphans += own.orphans + Boolean(p.orphan);
    above.zombies += own.zombies + (p.state === "zombie");
    above.stuck += own.stuck + Boolean(p.stuck_since);
  }
  return sums;
}

// forestLines lays out the kept processes. Parents start open and groups closed. view.unfolding overrides
// that for all, and view.toggled for some.
function forestLines(kept, keyPrefix) {
  const lines = [], pending = [];
  let sums;
  const queue = (groups, depth) => groups.toReversed().forEach((group) => pending.push({ group, depth }));
  const foldKept = (siblings) => fold(siblings.filter((p) => kept.has(p)));
  queue(foldKept(processes.filter((p) => !kept.has(p.parent))), 0);
  while (pending.length) {
    const { group, depth } = pending.pop();
    const isGroup = group.length > 1;
    const below = isGroup ? group.map((p) => [p]) : foldKept(group[0].children);
    const key = `${keyPrefix}${isGroup ? "group" : "process"}-${group[0].pid}`;
    const open = view.toggled.get(key) ?? (view.unfolding === undefined ? !isGroup : view.unfolding || (depth === 0 && !isGroup));
    const foldable = below.length > 0;
    const hidden = foldable && !open && !isGroup && (sums ??= sumsBelow(kept)).get(group[0]);
    lines.push({ group, depth, key, open, foldable, hidden });
    if (open) queue(below, depth + 1);
  }
  return lines;
}

// rankedLines lays out one forest for each rank of match, the best first. In a single forest, the process
// with the pid that was asked for could come after hundreds that only have those digits in their names.
function rankedLines(ranks) {
  let lines = [];
  const shown = new Set();
  for (const rank of [PID_MATCH, NAME_MATCH, PART_MATCH]) {
    const matches = processes.filter((p) => ranks.get(p) === rank && !shown.has(p));
    if (matches.length === 0) continue;
    const kept = withDescendants(matches);
    for (const p of kept) shown.add(p);
    addAncestors(kept, matches);
    const more = forestLines(kept, lines.length > 0 ? `rank-${rank}-` : "");
    more[0].startsOtherMatches = lines.length > 0;
    lines = lines.concat(more);
  }
  return lines;
}

function describeHidden({ count, bytes, orphans, zombies, stuck }) {
  return joined([
    quiet(`+ ${number(count)} hidden${bytes > 0 ? `, ${size(bytes)}` : ""}`),
    orphans > 0 && badge("doubt", counted(orphans, "orphaned tree")),
    zombies > 0 && badge("zombie", counted(zombies, "zombie")),
    stuck > 0 && badge("doubt", `${number(stuck)} stuck`),
  ], " ");
}

function forestLabel({ group, key, open, foldable, hidden }) {
  const p = group[0], isGroup = group.length > 1;
  const twisty = foldable && el("button", {
    id: key, type: "button", className: "twisty", ariaExpanded: open, ariaLabel: `What is under ${p.pid}`,
    onclick() {
      view.toggled.set(key, !open);
      saveView();
      drawForest();
    },
  });
  if (isGroup && p.kernel) return [twisty, quiet(`${number(group.length)} kernel threads`)];
  return [
    twisty, p.depth > MAX_INDENT && quiet(`depth ${number(p.depth)} `), name(programOf(p)), isGroup && quiet(` × ${number(group.length)}`),
    marks(p).map((mark) => [" ", badge(...mark)]), hidden && [" ", describeHidden(hidden)], commandLine(p, key),
  ];
}

function drawForest() {
  const ranks = new Map(processes.map((p) => [p, view.filter.ofProcess(p)]));
  const counts = Object.entries(census.counts).map(([state, n]) => `${number(n)} ${state}`).join(", ");
  const setAll = (open) => () => {
    view.unfolding = open;
    view.toggled.clear();
    saveView();
    drawForest();
  };
  fill("forest", {
    title: forestTitle, shown: processes.filter((p) => ranks.get(p)).length, all: processes.length,
    note: exporter.findings_only ? `On the whole host: ${counts}` : counts,
    empty: exporter.findings_only ? "None here. Other processes are not shown to this client." : noneFound("matching processes"),
    actions: [action("Unfold all", setAll(true), "unfold-all"), action("Fold all", setAll(false), "fold-all")],
    items: rankedLines(ranks), first: 500,
    decorate(row, { group, depth, startsOtherMatches }) {
      row.style.setProperty("--depth", Math.min(depth, MAX_INDENT));
      row.classList.toggle("match", view.filter.active && ranks.get(group[0]) > NO_MATCH);
      row.classList.toggle("other-matches", Boolean(startsOtherMatches));
    },
    columns: [
      ["Program", forestLabel],
      ["Owner", ({ group: [{ owner }] }) => owner?.name && [`${owner.kind} `, el("bdi", {}, owner.name)], "owner quiet"],
      ["PID", ({ group }) => group[0].pid + (group.length > 1 ? "…" : ""), "figure quiet"],
      ["Age", ({ group }) => age(earliest(group, "start_time")), "figure"],
      ["Threads", ({ group }) => number(total(group, "threads")), "figure"],
      ["Memory", ({ group }) => size(total(group, "resident_bytes")), "figure"],
    ],
  });
}

