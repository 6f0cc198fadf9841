// What the filter in the address matches.

// The ranks of a match. Each section shows the better matches first.
const NO_MATCH = 0, PART_MATCH = 1, NAME_MATCH = 2, PID_MATCH = 3;

// Labels that name no process and no owner. An alert may link with one, and must not land on an empty page.
const STAND_INS = new Map([
  ["(other)", "(other) stands for all that a metric had no room for, so it filters nothing out."],
  ["(unknown)", "(unknown) stands for what could not be read, so it filters nothing out."],
]);

const knownOwners = new Set([
  ...[...processes, ...journal.events, ...(census.piles ?? [])].map((item) => item.owner?.name),
  ...census.trees.map((tree) => tree.name),
]);

// comparable gives a text the form that it has on the screen, in lower case.
const comparable = (text) => printable(text).toLowerCase();

const utf8 = new TextEncoder();

// cutName returns a name that the kernel may have cut short, without any half character at its end.
function cutName(text) {
  const room = exporter.name_limit;
  return room > 0 && utf8.encode(text).length >= room && text.replace(/\ufffd$/, "");
}

// searchable gathers all that the page says about a process, a remembered process or a watched tree.
function searchable(subject, { owner, relatives = [], texts }) {
  const everyone = [subject, ...relatives].filter(Boolean);
  const words = [...everyone.flatMap((one) => [one.name, one.program]), owner?.name && `${owner.kind} ${owner.name}`, ...texts];
  return {
    ids: [subject.pid, subject.identity].filter(Boolean).map(String),
    names: [subject.name, subject.program].filter(Boolean).map(comparable),
    otherPIDs: relatives.filter(Boolean).map((one) => `${one.pid}`),
    cutNames: everyone.map((one) => one.pid && one.name && comparable(cutName(one.name) || "")),
    text: words.filter(Boolean).map(comparable).join("\n"),
  };
}

const relativesOf = (finding) => [...ancestorsOf(finding), finding.former_parent?.killed_by, finding.killed_by];

const searchableProcess = (p) => (p.searchable ??= searchable(p, {
  owner: p.owner, relatives: p.orphan && relativesOf(p.orphan),
  texts: [
    p.user, p.cmdline, ...marks(p).map(([, text]) => text),
    ...(p.orphan ? [whyInWords(p.orphan.why, p.owner), p.orphan.harm, ...heldInWords(p.orphan.holds)] : []),
  ],
}));
const searchableEvent = (e) => (e.searchable ??= searchable(e.process, {
  owner: e.owner, relatives: relativesOf(e),
  texts: [e.kind, e.result, e.why && whyInWords(e.why, e.owner), e.ended],
}));

function rankOfText(needle, { ids, names, otherPIDs, cutNames, text }) {
  const completes = (start) => start && needle.startsWith(start);
  if (ids.includes(needle)) return PID_MATCH;
  if (names.includes(needle) || completes(cutNames[0])) return NAME_MATCH;
  return text.includes(needle) || otherPIDs.includes(needle) || cutNames.some(completes) ? PART_MATCH : NO_MATCH;
}

// rankOf also takes a pid among other words, as the page prints it: "pid 27", "node 27" or "node (pid 27)".
function rankOf(needle, subject) {
  const rank = rankOfText(needle, subject);
  if (!/\s/.test(needle)) return rank;
  const words = needle.split(/[\s(),:]+/).filter((word) => word && word !== "pid");
  const isAmongWords = (pid) => words.includes(pid) && words.every((word) => word === pid || rankOfText(word, subject));
  if (subject.ids.some(isAmongWords)) return PID_MATCH;
  return rank || (subject.otherPIDs.some(isAmongWords) ? PART_MATCH : NO_MATCH);
}

const bestRank = (items, rank) => items.reduce((best, item) => Math.max(best, rank(item)), NO_MATCH);

// ranked keeps the items that match, the best matches first. Those of one rank keep their order.
function ranked(items, rank) {
  return items.map((item) => [rank(item), item]).filter(([r]) => r > NO_MATCH).sort(([a], [b]) => b - a).map(([, item]) => item);
}

// currentFilter reads the filter from the address, which is the only place that holds it. A name that nothing has
// matches nothing: the link of an alert whose leak is gone must not show the commands that end other trees.
function currentFilter() {
  const params = new URLSearchParams(location.search);
  const [text, ownerName, programName, treeName] = ["name", "owner", "program", "tree"].map((key) => params.get(key) ?? "");
  const needle = STAND_INS.has(text) ? "" : comparable(text.trim());
  const program = STAND_INS.has(programName) ? "" : programName;
  // The alert about a pid limit may name a slice, whose processes have the units in it as their owners.
  const isSlice = ownerName.endsWith(".slice") && !knownOwners.has(ownerName) && !programName;
  const owner = STAND_INS.has(ownerName) || isSlice ? "" : ownerName;
  const tree = census.trees.find((t) => t.name === treeName);
  const members = new Set([...(tree?.roots ?? []), ...(tree?.members ?? [])]);

  const byText = (describe, item) => (needle ? rankOf(needle, describe(item)) : PART_MATCH);
  const fits = (process, itsOwner) => (!owner || itsOwner?.name === owner) && (!program || programOf(process) === program);
  const ofProcess = (p) => (p && fits(p, p.owner) && (!treeName || members.has(p.pid)) ? byText(searchableProcess, p) : NO_MATCH);
  // The program of an orphaned tree is that of its root.
  const ofOrphan = (orphan) => (!program || fits(orphan[0], orphan[0].owner) ? bestRank(orphan, ofProcess) : NO_MATCH);
  const ofEvent = (e) =>
    (fits(e.process, e.owner) && (!treeName || (e.owner.kind === "tree" && e.owner.name === treeName)) ? byText(searchableEvent, e) : NO_MATCH);
  function ofTree(t) {
    if (treeName && t !== tree) return NO_MATCH;
    const own = !program && (!owner || t.name === owner) ? byText(() => searchable(t, { texts: [t.verdict, t.problem] })) : NO_MATCH;
    return Math.max(own, bestRank([...t.roots, ...(t.members ?? [])], (pid) => ofProcess(byPID.get(pid))));
  }

  const terms = [
    needle && `“${text.trim()}”`, program && `the program ${program}`, owner && `the owner ${owner}`, treeName && `the watched tree ${treeName}`,
  ].filter(Boolean);
  const notes = new Set([
    terms.length > 0 && `Filtered by ${terms.join(" and ")}.`,
    ...[text, programName, ownerName].map((value) => STAND_INS.get(value)),
    isSlice && `${ownerName} holds other owners, so it filters nothing out.`,
    owner && !knownOwners.has(owner) && `Nothing here has the owner ${owner}.`,
    treeName && !tree && `No watched tree is named ${treeName}.`,
  ].filter(Boolean));
  return { text, hasText: needle !== "", active: terms.length > 0, note: [...notes].join(" "), ofProcess, ofOrphan, ofEvent, ofTree };
}
