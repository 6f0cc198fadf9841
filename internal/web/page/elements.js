// The census, and the pieces from which the page is built. Text enters only as text nodes.

const census = JSON.parse(document.getElementById("census").textContent);
const UNKNOWN = "–";

// printable shows control characters and bidi overrides instead of obeying them.
const printable = (text) =>
  text.replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, (c) => `\\u{${c.codePointAt(0).toString(16)}}`);

function el(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  for (const child of children.flat(Infinity)) {
    if (child) element.append(typeof child === "string" ? printable(child) : child);
  }
  return element;
}

const quiet = (text) => el("span", { className: "quiet" }, text);
const name = (text) => el("bdi", { className: "name" }, text ?? "(unknown)");
const badge = (tone, text = tone) => el("span", { className: `badge ${tone}` }, text);
const action = (text, onclick) => el("button", { type: "button", className: "action", onclick }, text);
const commandLine = (process) => process.cmdline && el("code", {}, process.cmdline);

const numbers = new Intl.NumberFormat("en");
const number = (n) => (n == null ? UNKNOWN : numbers.format(n));

// total sums what is known, and is null if nothing is.
const total = (processes, key) => processes.reduce((sum, p) => (p[key] == null ? sum : sum + p[key]), null);
const earliest = (processes, key) =>
  processes.reduce((first, p) => (p[key] && !(first && Date.parse(first) <= Date.parse(p[key])) ? p[key] : first), null);

function age(since) {
  if (!since) return UNKNOWN;
  const s = Math.max(0, Math.floor((Date.parse(census.time) - Date.parse(since)) / 1000));
  const m = Math.floor(s / 60), h = Math.floor(m / 60), d = Math.floor(h / 24);
  return d ? `${d}d ${h % 24}h` : h ? `${h}h ${m % 60}m` : m ? `${m}m ${s % 60}s` : `${s}s`;
}

function size(bytes) {
  if (bytes == null) return UNKNOWN;
  let unit = 0;
  for (; bytes >= 999.95; unit++) bytes /= 1024;
  return unit ? `${bytes.toFixed(1)} ${" KMGTPE"[unit]}iB` : `${bytes} B`;
}

function someOf(list, most) {
  return list.slice(0, most).join(", ") + (list.length > most ? ` and ${number(list.length - most)} more` : "");
}

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return [...groups.values()];
}

// limits holds, for each section whose reader asked for more, how many rows it draws.
const limits = new Map();

// fill draws a section: a heading, and a table of the first items, as a browser is slow with
// thousands. A column is [heading, item => content, class].
function fill(id, { title, count, actions, empty, columns, items, first = 25 }) {
  const limit = limits.get(id) ?? first;
  const row = (item) =>
    el("tr", {}, columns.map(([heading, content, className = ""]) => {
      const cell = el("td", { className }, content(item));
      cell.dataset.heading = heading;
      if ("indent" in item) cell.style.setProperty("--depth", item.indent);
      return cell;
    }));
  const table = el("table", {},
    el("thead", {}, el("tr", {}, columns.map(([heading, , className = ""]) => el("th", { className }, heading)))),
    el("tbody", {}, items.slice(0, limit).map(row)));
  const more = items.length > limit && action(`Show more (${number(items.length - limit)} rows left)`, () => {
    limits.set(id, limit * 4);
    draw();
  });
  if (more) more.classList.add("more");

  document.getElementById(id).replaceChildren(
    el("div", {}, el("h2", {}, title, quiet(` ${count}`)), items.length > 0 && actions),
    el("div", { className: "card" }, items.length ? [table, more] : el("p", { className: "quiet" }, empty)));
}
