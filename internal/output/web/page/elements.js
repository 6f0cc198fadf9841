// The pieces from which the page is built. Text enters only as text nodes.

function el(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  for (const child of children.flat(Infinity)) {
    if (child) element.append(typeof child === "string" ? printable(child) : child);
  }
  return element;
}

// joined puts a separator between the parts that are present.
const joined = (parts, separator) => parts.filter(Boolean).map((part, i) => [i > 0 && separator, part]);

const quiet = (...content) => el("span", { className: "quiet" }, content);
const line = (...content) => el("p", {}, content);
const detail = (...content) => el("p", { className: "detail" }, content);
const name = (text) => el("bdi", { className: "name" }, text);
const badge = (tone, text = tone) => el("span", { className: `badge ${tone}` }, text);
const action = (text, onclick, id = "") => el("button", { id, type: "button", className: "action", onclick }, text);

const pidLink = (pid) => el("a", { href: `?name=${pid}#forest`, title: "Show it in the tree" }, `${pid}`);

// relative names a process that may be gone. Its pid is a link only while it is still there.
const relative = (r) => [(r.program || r.name) && [el("bdi", {}, programOf(r)), " "], isListed(r) ? pidLink(r.pid) : `${r.pid}`];

// ancestry shows the chain that an orphan had, nearest first.
function ancestry(finding) {
  const chain = ancestorsOf(finding);
  return chain.length > 0 && detail("Ancestors: ", joined(chain.map((r, i) => el("span", { className: "together" }, i > 0 && "← ", relative(r))), " "));
}

function ownerLink(owner) {
  if (!owner?.name) return quiet("not known");
  const href = `?${new URLSearchParams({ owner: owner.name })}`;
  return [quiet(`${owner.kind} `), el("a", { href, title: "Show all that it owns" }, el("bdi", {}, owner.name))];
}

// ownerAndUser adds the user that a process runs as, since it may take that user's rights to act on it.
function ownerAndUser(process) {
  return [line(ownerLink(process?.owner)), process?.user && process.owner.kind !== "user" && detail(`runs as ${process.user}`)];
}

// longText shows the start of a text that may be of any length, with a button for the rest.
// The view remembers under the key whether the rest is shown.
function longText(tag, text, key = text) {
  const whole = printable(text), start = whole.match(/^.{0,160}/su)[0];
  if (start === whole) return el(tag, {}, whole);
  const shown = el(tag);
  const button = action("", () => {
    setOpened(key, !view.opened.has(key));
    show();
  });
  function show() {
    const all = view.opened.has(key);
    shown.textContent = all ? whole : `${start}…`;
    shown.classList.toggle("whole", all);
    button.textContent = all ? "Show less" : `Show all ${number(whole.length)} characters`;
    button.ariaExpanded = all;
  }
  show();
  return [shown, " ", button];
}

// commandLine shows nothing if it would only repeat the program. One process may be shown in several places.
function commandLine(process, place) {
  const { cmdline, cmdline_cut: cut } = process;
  if (!cut && (!cmdline || cmdline === programOf(process))) return null;
  return detail(longText("code", cmdline ?? "", `${place}-cmdline-${process.pid}`), cut && [" ", badge("doubt", "cut: the rest was not read")]);
}

// command shows a shell command.
function command(text) {
  // Without the spans, a browser would break a line between the two hyphens of a flag.
  return withCopyButton("command", el("code", {}, text.split(/(?<= )(?=--)/).map((part) => el("span", { className: "together" }, part))));
}

// withCopyButton does not use navigator.clipboard, which browsers withhold from a page on plain HTTP.
function withCopyButton(className, code) {
  const button = action("Copy", () => {
    getSelection().selectAllChildren(code);
    button.textContent = document.execCommand("copy") ? "Copied" : "Selected";
  });
  button.onblur = () => (button.textContent = "Copy");
  return el("div", { className }, code, button);
}

