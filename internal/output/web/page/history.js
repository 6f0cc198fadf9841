// The section of the history. A row is one event with its repeats.

function eventBadge(e) {
  if (e.type === "orphaned") return badge(e.kind, `orphan: ${e.kind}`);
  if (e.type === "orphan_ended") return badge("plain", "orphan ended");
  return badge(RESULT_TONES[e.result], `root exited: ${e.result}`);
}

function describeEvent(e) {
  return line(name(programOf(e.process)), " ", isListed(e.process) ? pidLink(e.process.pid) : quiet(`${e.process.pid}`), " ", eventBadge(e));
}

function explainEvent(e) {
  if (e.type === "orphaned") {
    return [line(whyInWords(e.why, e.owner), e.processes > 1 && quiet(` The tree had ${number(e.processes)} processes.`)), ancestry(e)];
  }
  if (e.type === "orphan_ended") return line(`The root of this ${e.kind} tree ${e.ended}.`);
  return line(`It ${e.ended}${e.early ? ", soon after its start" : ""}.`);
}

function describeRepeats(e) {
  const what = e.type === "root_exited" ? "exits" : "trees";
  return e.repeats > 0 && detail(`${number(e.repeats + 1)} ${what} like this, until ${moment(e.last_time)}`);
}

function eventTime(e) {
  const earlierBoot = e.boot && e.boot !== journal.boot;
  return [el("time", { dateTime: e.time }, moment(e.time)), " ", quiet(`${age(e.time)} ago${earlierBoot ? ", before a reboot" : ""}`)];
}

function drawHistory() {
  const matches = journal.events.filter(view.filter.ofEvent).reverse(), all = journal.events.length;
  const dropped = journal.dropped > 0 ? `${counted(journal.dropped, "event was", "events were")} dropped.` : "No event was dropped.";
  fill("history", {
    title: "History", items: matches, shown: matches.length, all, first: 25,
    empty: all > 0 ? "None matches the filter." : "Nothing was recorded.",
    note: `Since ${moment(journal.since)}. ${dropped}`,
    columns: [
      ["Event", describeEvent, "what"],
      ["Owner", (e) => ownerLink(e.owner), "owner"],
      ["What happened", (e) => [explainEvent(e), describeRepeats(e)], "why"],
      ["When", eventTime, "when"],
    ],
  });
}

