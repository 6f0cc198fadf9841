// The commands that end abandoned trees, and where and as whom to run them.

// ownURL is the URL of the exporter, with nothing in it that a shell would read.
const ownURL = `"${location.origin}${location.pathname.replace(/tree\/?$/, "").replace(/[^\w/%.-]/g, (c) => `%${c.charCodeAt(0).toString(16)}`)}"`;

const MOST_IDENTITIES = 100; // in one command

// shellWord quotes a text, so that a shell passes it on unchanged. A process chooses its own name, so a name
// may be made to look like shell code. The result is null if the text cannot be quoted, shown and copied as it is.
function shellWord(text) {
  if (!text || printable(text) !== text || /[^\S ]/.test(text)) return null;
  if (exporter.system === "windows") {
    // Only these characters mean the same between double quotes in cmd.exe and in PowerShell.
    return /^[\p{L}\p{N} _.+@\\/-]+$/u.test(text) && !text.endsWith("\\") ? `"${text}"` : null;
  }
  // A backslash is put outside the quotes too, because fish reads it inside them.
  return /^[\w.+@/-]+$/.test(text) ? text : `'${text.replace(/['\\]/g, "'\\$&'")}'`;
}

// ownCommand starts the exporter's program. PowerShell would take a quoted path for a string, so Windows gets the name.
const ownCommand = (exporter.system !== "windows" && shellWord(exporter.own_path)) || "proctree_exporter";

const stopAbandoned = (roots, selection) =>
  command(`${ownCommand} stop --abandoned${roots.every((root) => root.orphan.certain) ? "" : " --likely"} --url ${ownURL} ${selection}`);

// howToRun says where a command that ends these processes must run, and with whose rights.
function howToRun(members) {
  const users = [...new Set(members.map((p) => p.user))];
  const elevated = exporter.system === "windows" ? "in an elevated shell" : "with sudo";
  const oneOrdinaryUser = users.length === 1 && users[0] && !/^(root|0|NT AUTHORITY\\.*)$/.test(users[0]);
  return `Run it on ${whereToRun}, ${oneOrdinaryUser ? `as ${users[0]} or ${elevated}` : elevated}.`;
}

// stopTree gives the command for a tree in which nothing is spared, or that must end in spite of that.
function stopTree(members) {
  const inside = members.length > 1 ? `it, and under it ${programsOf(members.slice(1))}` : "it";
  return [command(`${ownCommand} stop --identity ${members[0].identity}`), detail(`Ends ${inside}. `, howToRun(members))];
}

// stopUnspared gives the command for a tree that holds a process which must stay.
function stopUnspared(members) {
  const [root] = members;
  return [stopAbandoned([root], `--identity ${root.identity}`), detail("Ends the rest of the tree. ", howToRun(members.filter((p) => !p.spared)))];
}

// stopAlike gives one command for the trees of one program and owner. If either has no name that can be put in a
// command, it lists their identities: leaving out a flag would end other trees too.
function stopAlike(alike) {
  const owner = shellWord(alike[0][0].owner?.name), program = shellWord(alike[0][0].program), named = owner && program;
  const trees = named ? alike : alike.slice(0, MOST_IDENTITIES), roots = trees.map(([root]) => root);
  const likely = roots.filter((root) => !root.orphan.certain).length;
  return el("div", { className: "alike" },
    line(`Or end ${trees.length < alike.length ? `${trees.length} of the` : "all"} ${number(alike.length)} leaks of this program and owner:`),
    stopAbandoned(roots, named ? `--owner=${owner} --program=${program}` : `--identity ${roots.map((root) => root.identity).join(" ")}`),
    detail(likely > 0 && `Only likely: ${number(likely)} of them, so add --dry-run first. `, howToRun(trees.flat().filter((p) => !p.spared))));
}
