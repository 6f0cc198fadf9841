// The section of zombies. A row is the zombies of one parent. On Windows, holders.js draws the section.

const REAPING_TIME = 60_000; // milliseconds; a younger zombie is no sign of trouble

const zombies = processes.filter((p) => p.state === "zombie");

// oldestExit says when the oldest zombie exited. The exporter may have first seen it much later, as after its own start.
function oldestExit(group) {
  const after = earliest(group, "last_alive"), before = earliest(group, "zombie_since");
  if (!after) return `at least ${age(before)} ago`;
  return Date.parse(before) - Date.parse(after) < REAPING_TIME ? `about ${age(before)} ago` : `between ${age(before)} and ${age(after)} ago`;
}

// describeZombies takes the process that keeps them, if that is known.
function describeZombies(keeper, group) {
  return [
    line(name(programOf(keeper)), " ", keeper && [pidLink(keeper.pid), " "], badge("zombie", counted(group.length, "zombie"))),
    detail(`The oldest exited ${oldestExit(group)}`),
    keeper && commandLine(keeper, "zombies"),
  ];
}

function explainZombies(cause, group) {
  return [line(`${cause}: ${programsOf(group)}.`), detail(`PIDs: ${someOf(group.map((p) => p.pid), 5)}`)];
}

function adviseOnZombies(group) {
  const { parent } = group[0];
  if (!parent) return "The parent could not be read. A zombie goes when its parent reaps it or ends.";
  if (parent.stuck_since || parent.activity === "stopped") return ["The parent cannot reap while it does not run. ", adviseOnStuck(parent)];
  if (parent.orphan?.kind === "abandoned") return ["The parent is abandoned. Its zombies go when it ends.", adviseOnOrphan([parent])];
  if (group.every((zombie) => timeUntilCensus(zombie.last_alive) < REAPING_TIME)) {
    return [line("Refresh in a minute: the parent may still reap them."), detail("If they stay, restart the parent.")];
  }
  const inContainer = ["container", "pod"].includes(parent.owner?.kind);
  return [
    line(parent.pid === 1 ? "Pid 1 must reap what it adopts. Use an init that does." : "Restart the parent: a zombie cannot be killed."),
    parent.pid !== 1 && detail("Then make it wait for its children.", inContainer && " If it is the container's pid 1, give the container an init."),
  ];
}

function drawZombiesByParent() {
  const rank = (p) => Math.max(view.filter.ofProcess(p), view.filter.ofProcess(p.parent));
  const matches = zombies.filter(rank);
  const groups = groupBy(matches, (p) => p.parent).sort((a, b) => b.length - a.length);
  fillFindings("zombies", {
    title: "Zombies", noun: "zombies", items: ranked(groups, (group) => bestRank(group, rank)), shown: matches.length, all: zombies.length,
    subject: "Parent", what: (group) => describeZombies(group[0].parent, group), owner: ([p]) => ownerAndUser(p.parent),
    why: (group) => explainZombies("The parent has not reaped them", group), advice: adviseOnZombies,
  });
}

const drawZombies = () => (exporter.system === "windows" ? drawZombiesByHolder() : drawZombiesByParent());

