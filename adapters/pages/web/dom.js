export const byId = (id) => document.getElementById(id);

/** Children that are strings become text, never markup. */
export function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

export const number = (value) => value.toLocaleString("en");
export const countOf = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/** Replaces only the nodes that differ, so that a selection in the others stays. */
export function update(parent, children) {
  children.forEach((child, index) => {
    const old = parent.childNodes[index];
    if (!old) parent.append(child);
    else if (old.hasChildNodes() && old.cloneNode().isEqualNode(child.cloneNode())) update(old, [...child.childNodes]);
    else if (!old.isEqualNode(child)) old.replaceWith(child);
  });
  while (parent.childNodes.length > children.length) parent.lastChild.remove();
}

export const setText = (node, text) => update(node, [new Text(text)]);
export const hasSelection = (node) => !getSelection().isCollapsed && getSelection().containsNode(node, true);

/** A file or a sender, and a line whose number is never broken. */
export const placeOf = (source, line) => element("span", "", source, ...(line > 0 ? [element("span", "whole", `:${line}`)] : []));
