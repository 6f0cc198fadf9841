// The section of stuck processes.

// The stopped ones come last, since someone may have stopped them on purpose.
const stuck = processes.filter((p) => p.stuck_since).sort((a, b) =>
  (a.activity === "stopped") - (b.activity === "stopped") || Date.parse(a.stuck_since) - Date.parse(b.stuck_since));

const STUCK_CAUSES = {
  blocked: "It waits in the kernel, often for a disk or a network file system. A signal may not end it.",
  stopped: "A signal or a debugger has stopped it, and it has not run since.",
  exiting: "It has begun to exit, and the kernel has not finished with it.",
};

function describeStuck(p) {
  return [
    line(name(programOf(p)), " ", pidLink(p.pid), " ", badge("doubt", p.activity ?? "unverifiable")),
    detail(`Stuck for at least ${age(p.stuck_since)}`),
    commandLine(p, "stuck"),
  ];
}

function explainStuck(p) {
  return [
    line(STUCK_CAUSES[p.activity] ?? "It was stuck when it could last be read."),
    p.parent && detail("Parent: ", relative(p.parent)),
  ];
}

function adviseOnStuck(p) {
  if (p.activity !== "stopped") {
    if (exporter.system !== "linux") return "Mend what it waits for.";
    return [command(`sudo cat /proc/${p.pid}/stack`), detail(`Shows what it waits for. Run it on ${whereToRun}.`)];
  }
  if (exporter.system === "windows") return "Resume it, unless it was suspended on purpose.";
  return [command(`kill -CONT ${p.pid}`), detail(`Resumes it, unless a debugger holds it. Run it on ${whereToRun}.`)];
}

function drawStuck() {
  const items = ranked(stuck, view.filter.ofProcess);
  fillFindings("stuck", {
    title: "Stuck processes", noun: "stuck processes", items, shown: items.length, all: stuck.length,
    subject: "Process", what: describeStuck, owner: ownerAndUser, why: explainStuck, advice: adviseOnStuck,
  });
}

