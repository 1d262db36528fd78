// The list of sessions, and one session: its timeline beside its labels, budgets and flows.

import { get } from "./api.js";
import { eventRow } from "./decisions.js";
import { clock, el, empty, pill, plain, section, sessionLink, table, update } from "./dom.js";
import { drawFlow } from "./flow.js";

const PAGE = 100;

export function sessionsView(refresh) {
  const list = el("div.stack");
  let skip = 0;
  const turn = (label, by) => el("button", { click: () => ((skip += by), refresh()) }, label);
  return {
    element: el("div.stack.narrow", null, el("h1", null, "Sessions"), list),
    async refresh() {
      const sessions = await get("sessions", { skip });
      const rows = () => sessions.map(({ session, events, latest_at }) => [sessionLink(session), events, clock(latest_at)]);
      update(list, [skip, sessions], () => [
        sessions.length ? el("div.card", null, table(["Session", "Events", "Latest"], rows())) : empty("No sessions yet."),
        el("div.buttons", null, skip > 0 && turn("Newer", -PAGE), sessions.length === PAGE && turn("Older", PAGE)),
      ]);
    },
  };
}

export function sessionView(key, refresh) {
  const [title, timeline, state] = [el("h1"), el("div.stack"), el("div.stack")];
  // The event after which the state is shown; by default, now.
  let at;
  let [rows, first] = [[], undefined];
  const showAt = (event) => ((at = event), refresh());
  const showEarlier = () => (([rows, first] = [[], Math.max(0, first - PAGE)]), refresh());
  const point = ({ position }) =>
    el("button.quiet", { click: () => showAt(position), "aria-pressed": at === position, title: "Show the state after this event" }, `#${position}`);
  return {
    element: el("div.stack", null, title, el("div.columns", null, timeline, state)),
    async refresh(contract) {
      const snapshot = await get("session", at ? { key, at } : { key });
      update(title, snapshot.session, () => ["Session ", el("code", null, plain(snapshot.session))]);
      update(state, { ...snapshot, at }, () => describe(snapshot, contract, at && el("button.quiet", { click: () => showAt() }, "Back to now")));
      first ??= Math.max(0, snapshot.events - PAGE);
      if (contract.has_ledger) rows.push(...(await get("session/events", { key, after: rows.at(-1)?.position ?? first })));
      update(timeline, [first, rows.length, at], () => [
        first > 0 && el("button", { click: showEarlier }, "Show earlier events"),
        rows.length
          ? el("ol.card.events", null, rows.map((row) => eventRow(row, point(row))))
          : empty("No events to show.", !contract.has_ledger && "A memory store keeps no ledger."),
      ]);
    },
  };
}

function describe(snapshot, contract, back) {
  const labels = snapshot.labels.length ? snapshot.labels.map((label) => pill("label", label)) : el("span.muted", null, "none");
  const facts = [
    ["Labels", el("span.line", null, labels)],
    ["Running", snapshot.running.length > 0 && el("span.line", null, snapshot.running.map(({ tool }) => el("code", null, plain(tool))))],
    ["Folder", snapshot.cwd && el("code", null, plain(snapshot.cwd))],
    ...Object.entries(snapshot.context ?? {}).map(([name, value]) => [plain(name), el("code", null, plain(JSON.stringify(value)))]),
  ];
  const heading = el("span.spread", null, back ? `After event ${snapshot.events}` : "Now", back);
  return [
    section(heading, el("dl", null, facts.map(([name, value]) => value && [el("dt", null, name), el("dd", null, value)]))),
    snapshot.budgets.length > 0 && section("Budgets and history", snapshot.budgets.map(budget)),
    snapshot.flows.map((standing, index) => section(standing.name ?? "Flow", drawFlow(contract.flows[index], standing))),
  ];
}

function budget({ query, across_sessions, keys, values }) {
  const spell = (value) => plain(JSON.stringify(value));
  const row = ({ key, value, error }) =>
    el("div.spread", null, el("span.muted", null, key.length ? key.map(spell) : "Value"), el("strong", null, error ? "cannot be evaluated" : spell(value)));
  return el(
    "div.budget",
    null,
    el("code.muted", null, plain(query)),
    across_sessions && pill("neutral", "all sessions"),
    values.length ? values.map(row) : el("div.muted", null, "Nothing yet"),
    keys > values.length && el("div.muted", null, `and ${keys - values.length} more`),
  );
}
