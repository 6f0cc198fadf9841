// The section of orphaned trees.

const KINDS = ["abandoned", "unverifiable", "detached"]; // the worst first

const isBlocking = ([root]) => root.orphan.harm === "blocking";

// Each orphaned tree is its members, the root first.
const orphans = groupBy(processes.filter((p) => p.orphan_root), (p) => p.orphan_root).sort((a, b) =>
  KINDS.indexOf(a[0].orphan.kind) - KINDS.indexOf(b[0].orphan.kind) || isBlocking(b) - isBlocking(a) ||
  total(b, "resident_bytes") - total(a, "resident_bytes"));

function describeOrphan(members) {
  const [root, ...descendants] = members, memory = total(members, "resident_bytes");
  const { kind, harm, certain } = root.orphan;
  return [
    line(joined([name(programOf(root)), pidLink(root.pid), badge(kind), harm && badge("bad", harm), certain === false && badge("doubt", "likely")], " ")),
    detail(joined([counted(members.length, "process", "processes"), memory != null && size(memory), root.start_time && `${age(root.start_time)} old`], " · ")),
    descendants.length > 0 && detail(`Under it: ${programsOf(descendants)}`),
    commandLine(root, "orphans"),
    describeCosts(root.orphan),
  ];
}

function explainOrphan([{ orphan, owner }]) {
  return [
    line(whyInWords(orphan.why, owner), " ", quiet(`Evidence: ${orphan.evidence}.`)),
    orphan.doubt && line(`It is not certain to be a leak: ${orphan.doubt}.`),
    ancestry(orphan),
  ];
}

const ADVICE_BY_HARM = {
  blocking: "It keeps a program from starting. End it, and start that program again.",
  superseded: "A newer copy has replaced it. End it, and make its launcher stop old copies.",
  stranded: "Its directory or its socket is deleted. End it, and make the job that deletes them stop it first.",
};

function listSpared(spared) {
  return [
    spared.slice(0, 3).map((p) => detail("Leave ", name(programOf(p)), " ", pidLink(p.pid), `: ${p.spared}.`)),
    spared.length > 3 && detail(`And ${counted(spared.length - 3, "more process", "more processes")}.`),
  ];
}

function adviseOnOrphan(members) {
  const [root] = members, { kind, harm, certain } = root.orphan, spared = members.filter((p) => p.spared);
  if (kind === "detached") return quiet("Nothing, if it is meant to stay.");
  if (kind === "unverifiable") return "Find out whether it is meant to stay. The exporter could not tell.";
  if (!root.identity) return "Its identity could not be read. Refresh to get the command that ends it.";
  if (root.spared && harm !== "blocking") return listSpared(spared);
  const advice = (harm || !certain) && line(joined([ADVICE_BY_HARM[harm], !certain && "First make sure that nobody wants it."], " "));
  if (root.spared) return [advice, stopTree(members), detail(`stop --abandoned would leave it: ${root.spared}.`)];
  return [listSpared(spared), advice, spared.length > 0 ? stopUnspared(members) : stopTree(members)];
}

// alikeOf gives, for each tree that stop --abandoned can end, all such trees of its program and owner.
const alikeOf = new Map(
  groupBy(
    orphans.filter(([root]) => root.orphan.kind === "abandoned" && root.identity && !root.spared),
    ([root]) => JSON.stringify([root.owner?.name, programOf(root)]),
  ).flatMap((alike) => alike.map((tree) => [tree, alike])));

function drawOrphans() {
  const items = ranked(orphans, view.filter.ofOrphan);
  // Only the first row of each program and owner has the command for all of them.
  const firstRows = new Set(groupBy(items, (tree) => alikeOf.get(tree)).map(([first]) => first));
  const advice = (tree) => [adviseOnOrphan(tree), firstRows.has(tree) && alikeOf.get(tree)?.length > 1 && stopAlike(alikeOf.get(tree)), markAsWanted(tree)];
  fillFindings("orphans", {
    title: "Orphaned trees", noun: "orphaned trees", items, shown: items.length, all: orphans.length,
    subject: "Root", what: describeOrphan, owner: ([root]) => ownerAndUser(root), why: explainOrphan, advice,
  });
}
