// Values in words. Each function returns a string.

const UNKNOWN = "–";

// INVISIBLE matches control characters, bidi overrides and the like. It leaves out the two joiners, which are part
// of Persian words and of emoji.
const INVISIBLE = /(?![\u200c\u200d])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu;

// printable shows invisible characters instead of obeying them.
const printable = (text) => text.replace(INVISIBLE, (c) => `\\u{${c.codePointAt(0).toString(16)}}`);

const numbers = new Intl.NumberFormat("en");
const number = (n) => (n == null ? UNKNOWN : numbers.format(n));
const counted = (n, one, many = `${one}s`) => `${number(n)} ${n === 1 ? one : many}`;
const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}.`;

function someOf(list, most) {
  return list.slice(0, most).join(", ") + (list.length > most ? ` and ${number(list.length - most)} more` : "");
}

function duration(milliseconds) {
  const s = Math.max(0, Math.floor(milliseconds / 1000));
  const m = Math.floor(s / 60), h = Math.floor(m / 60), d = Math.floor(h / 24);
  return d ? `${d}d ${h % 24}h` : h ? `${h}h ${m % 60}m` : m ? `${m}m ${s % 60}s` : `${s}s`;
}

const timeUntilCensus = (time) => Date.parse(census.time) - Date.parse(time);

// age counts up to the census, so it is the same whenever the page is read.
const age = (since) => (since ? duration(timeUntilCensus(since)) : UNKNOWN);

// moment is in UTC, as the API is.
const moment = (time) => `${new Date(time).toISOString().slice(0, 19).replace("T", " ")} UTC`;

function size(bytes) {
  if (bytes == null) return UNKNOWN;
  let unit = 0;
  for (; bytes >= 999.95; unit++) bytes /= 1024;
  return unit ? `${bytes.toFixed(1)} ${" KMGTPE"[unit]}iB` : `${bytes} B`;
}

const hostName = census.host || "the host";
// A pid, and so an identity, means another process outside its pid namespace.
const whereToRun = census.restricted.includes("pid_namespace") ? `${hostName}, in the exporter's pid namespace` : hostName;

const programOf = (process) => process?.program ?? process?.name ?? "(unknown)";

// programsOf counts processes by their program, as in "chrome × 4, node".
function programsOf(list) {
  const groups = groupBy(list, programOf).sort((a, b) => b.length - a.length);
  return someOf(groups.map((group) => programOf(group[0]) + (group.length > 1 ? ` × ${number(group.length)}` : "")), 3);
}

// whyInWords explains an orphan. The exporter's own words do not name the watched tree, which is the owner.
function whyInWords(why, owner) {
  return sentence(owner?.kind === "tree" ? why.replace(/a watched tree$/, () => `the watched tree ${owner.name}`) : why);
}

