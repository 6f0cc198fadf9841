// The lines of config that mark an orphan as wanted.

// yamlString quotes a text, so that YAML reads it unchanged. A process chooses its own name, so a name may be made to
// look like YAML. Characters that cannot be seen, or that copying may change, are written as their numbers.
function yamlString(text) {
  const numbered = (c) => `\\U${c.codePointAt(0).toString(16).padStart(8, "0")}`;
  return `"${text.replace(/["\\]/g, "\\$&").replace(/(?![ \u200c\u200d])[\p{C}\p{Z}]/gu, numbered)}"`;
}

function markAsWanted([root]) {
  if (!root.program) return null;
  const owner = root.owner?.name, key = `wanted-${root.pid}`;
  const lines = ["orphans:", "  ignore:", `    - program: [${yamlString(root.program)}]`, owner && `      owner: [${yamlString(owner)}]`];
  return el("details", { className: "wanted", open: view.opened.has(key), ontoggle: ({ target }) => setOpened(key, target.open) },
    el("summary", {}, "Mark it as wanted"),
    withCopyButton("lines", el("code", { textContent: `${lines.filter(Boolean).join("\n")}\n` })),
    detail(`Ignores every orphan of this program${owner ? " and owner" : ""}. `,
      "Save it as a .yml file in the config folder, or add the item to orphans.ignore in the config file. Then reload the exporter."));
}
