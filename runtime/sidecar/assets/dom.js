// Builds elements. Strings only ever become text nodes, so nothing that an agent wrote can become markup.

export function el(spec, attributes, ...children) {
  const [tag, ...classes] = spec.split(".");
  const isSvg = tag.startsWith("svg:");
  const node = isSvg ? document.createElementNS("http://www.w3.org/2000/svg", tag.slice(4)) : document.createElement(tag);
  node.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (typeof value === "function") node.addEventListener(name, value);
    else node.setAttribute(name, value);
  }
  node.append(...present(children));
  return node;
}

/** Replaces the children, but only if `data` has changed, so that polling keeps focus and selection. */
export function update(node, data, build) {
  const key = JSON.stringify(data);
  if (node.shownKey === key) return;
  node.shownKey = key;
  node.replaceChildren(...present([build()]));
}

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

/** Text in which characters that are invisible, or that reorder their neighbours, are spelt out. */
export function plain(text) {
  const parts = text.split(/((?![\n\t ])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}])/u);
  const spell = (hidden) => el("mark", null, `U+${hidden.codePointAt(0).toString(16).toUpperCase().padStart(4, "0")}`);
  return el("bdi", null, parts.map((part, index) => (index % 2 ? spell(part) : part)));
}

/** A message whose backticks mark code. */
export const prose = (text) => text.split("`").map((part, index) => (index % 2 ? el("code", null, plain(part)) : plain(part)));

export const pill = (kind, text = kind) => el(`span.pill.${kind}`, null, text);

export const empty = (title, hint) => el("div.empty", null, el("strong", null, title), hint && el("p", null, hint));

export const section = (title, ...children) => el("section.card", null, el("h2", null, title), children);

export const sessionLink = ({ name, key }) => el("a", { href: `#sessions/${encodeURIComponent(key)}` }, plain(name));

export function clock(at) {
  const date = new Date(at);
  const isToday = date.toDateString() === new Date().toDateString();
  return el("time.muted", { datetime: at, title: at }, isToday ? date.toLocaleTimeString() : date.toLocaleString());
}

export function table(headings, rows) {
  const head = el("thead", null, el("tr", null, headings.map((heading) => el("th", null, heading))));
  const body = rows.map((cells) => el("tr", null, cells.map((cell) => el("td", null, cell))));
  return el("div.scroll", null, el("table", null, head, el("tbody", null, body)));
}
