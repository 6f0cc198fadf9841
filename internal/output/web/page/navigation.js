// Moves from one view to another. Each view is an address and an entry in the browser's history. All are
// drawn from the documents in the page, so a link never leads to another census, and works in a saved copy.

const input = byID("filter");

// view is what is on the screen: the filter, and what the reader has unfolded since it was set.
let view;
// typing says that the newest history entry is from the filter box. More typing then replaces that entry.
let typing = false;

// saveView keeps what is unfolded in the browser's history entry, where Back and Refresh find it.
function saveView() {
  const { filter, ...unfolded } = view;
  history.replaceState(unfolded, "");
}

function setOpened(key, open) {
  view.opened[open ? "add" : "delete"](key);
  saveView();
}

const sections = [...document.querySelectorAll("section")];
const anchoredSection = () => sections.find((section) => `#${section.id}` === location.hash);

// showAddress puts the section that the address names first. Scrolling to it would hide the host, the time and the notices.
function showAddress() {
  view = { rowLimits: new Map(), toggled: new Map(), unfolding: undefined, opened: new Set(), ...history.state, filter: currentFilter() };
  if (input.value !== view.filter.text) input.value = view.filter.text;
  const target = anchoredSection();
  for (const section of sections) section.classList.toggle("target", section === target);
  byID("summary").after(...sections.toSorted((a, b) => (b === target) - (a === target)));
  drawPage();
}

function go({ search, hash = "" }, replace = false) {
  // From the document's own URL: under http://user:password@host, a browser refuses any other.
  const url = Object.assign(new URL(document.URL), { search, hash });
  const unfolded = url.search === location.search ? history.state : null;
  history[replace || url.href === document.URL ? "replaceState" : "pushState"](unfolded, "", url);
  typing = false;
  showAddress();
}

const focusTop = () => (anchoredSection() ?? byID("summary").firstChild).focus({ preventScroll: true });

// moveFocus puts the keyboard and the screen at the top.
function moveFocus() {
  focusTop();
  scrollTo(0, 0);
}

function showEverything() {
  go({ search: "" });
  moveFocus();
}

function onTyping() {
  const search = new URLSearchParams(location.search);
  if (input.value) search.set("name", input.value);
  else search.delete("name");
  go({ search }, typing);
  typing = true;
}

function onLinkClick(event) {
  const link = event.target.closest("a");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  go(link);
  moveFocus();
}

function onBackOrForward() {
  typing = false;
  showAddress();
  if (document.activeElement === document.body) focusTop();
}

function startNavigation() {
  input.oninput = onTyping;
  input.onchange = () => (typing = false);
  document.querySelector("main").onclick = onLinkClick;
  onpopstate = onBackOrForward;
  showAddress();
  if (anchoredSection()) focusTop();
}

