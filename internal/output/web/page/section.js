// The frame that all sections share: a heading and a table.

const partialView = census.counts.unverifiable > 0 || census.restricted.includes("hidepid");

// noneFound does not claim that there are none, if some processes could not be seen.
function noneFound(what) {
  return partialView ? `No ${what} among the processes that could be read. There may be some among the others.` : `No ${what}.`;
}

// fill draws a section. Its table has only the first items, as a browser is slow with thousands.
// A column is [heading, item => content, class]. "shown" of "all" things match the filter, and "empty" is
// what to say if no item does.
function fill(id, section) {
  const { title, shown, all, note, actions, empty, columns, items, first = 10, decorate } = section;
  const limit = view.rowLimits.get(id) ?? first;
  const focused = byID(id).contains(document.activeElement) && document.activeElement.id;

  function row(item) {
    const tr = el("tr", {}, columns.map(([heading, content, className = ""]) => {
      const cell = el("td", { className }, content(item));
      cell.dataset.heading = heading;
      return cell;
    }));
    decorate?.(tr, item);
    return tr;
  }
  function showMore() {
    view.rowLimits.set(id, limit * 4);
    saveView();
    fill(id, section);
    Object.assign(byID(id).querySelector("tbody").rows[limit], { tabIndex: -1 }).focus(); // the first new row
  }

  const count = view.filter.active && all > 0 ? `${number(shown)} of ${number(all)}` : number(all);
  byID(id).replaceChildren(el("div", { className: "heading" },
    el("h2", {}, title, " ", quiet(count)),
    el("p", { className: "quiet" }, joined([items.length === 0 && empty, note], " ")),
    items.length > 0 && actions));
  if (items.length > 0) {
    byID(id).append(el("div", { className: "card" },
      el("table", {},
        el("thead", {}, el("tr", {}, columns.map(([heading, , className = ""]) => el("th", { className }, heading)))),
        el("tbody", {}, items.slice(0, limit).map(row))),
      items.length > limit &&
        el("div", { className: "more" }, action(`Show more (${counted(items.length - limit, "row")} left)`, showMore))));
  }
  if (focused) byID(focused)?.focus(); // the button that was pressed has been replaced
}

// fillFindings draws a section whose rows each say what is wrong, whose it is, why, and what to do.
function fillFindings(id, { noun, subject, what, owner, why, advice, ...section }) {
  fill(id, {
    ...section, empty: noneFound(section.all > 0 ? `matching ${noun}` : noun),
    columns: [[subject, what, "what"], ["Owner", owner, "owner"], ["Why", why, "why"], ["What to do", advice, "advice"]],
  });
}

