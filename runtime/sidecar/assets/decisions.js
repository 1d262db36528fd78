// Decisions as they are made, and the row that a session's timeline shares with them.

import { get } from "./api.js";
import { clock, el, empty, pill, plain, sessionLink, update } from "./dom.js";

const KEPT = 300;

export function decisionsView(refresh) {
  const list = el("div");
  const stoppedOnly = el("input", { type: "checkbox", change: refresh });
  const filter = el("label.inline", null, stoppedOnly, "Only denials and asks");
  let [rows, after] = [[], 0];
  return {
    element: el("div.stack", null, el("div.spread", null, el("h1", null, "Decisions"), filter), list),
    async refresh() {
      const fresh = await get("decisions", { after });
      after = fresh.at(-1)?.position ?? after;
      rows = [...fresh.filter(({ verdict }) => verdict).reverse(), ...rows].slice(0, KEPT);
      const shown = rows.filter(({ verdict }) => !stoppedOnly.checked || verdict !== "allow");
      update(list, [after, stoppedOnly.checked], () =>
        shown.length
          ? el("ol.card.events", null, shown.map((row) => eventRow(row, sessionLink(row.session))))
          : empty("No decisions yet.", "They appear here as agents call tools."),
      );
    },
  };
}

export function eventRow(row, aside) {
  const tool = row.tool && el("code", null, plain(row.tool));
  const what = {
    call: tool,
    result: [tool, row.is_error ? " fails" : " answers"],
    cancel: [tool ?? "A call", " is cancelled"],
    end: "The turn ends",
    user: "The user says",
    open: "The session opens",
    reset: "The session starts over",
  }[row.type];
  const notes = [
    row.rules.map((rule) => el("span.rule", null, plain(rule))),
    row.approved_by && pill("allow", ["approved by ", plain(row.approved_by)]),
    row.gained.map((label) => pill("label", `+ ${label}`)),
    row.cleared.map((label) => pill("neutral", `− ${label}`)),
  ];
  const detail = row.detail && el("details", null, el("summary", null, plain(row.detail)));
  return el(
    "li",
    null,
    el("span", null, row.verdict && pill(row.verdict)),
    el("div.what", null, el("div.line", null, el("span", null, what), notes), detail),
    el("div.aside", null, clock(row.at), aside),
  );
}
