// The calls that wait for a person, and those that were answered.

import { get, person, post } from "./api.js";
import { clock, el, empty, pill, plain, prose, section, table, update } from "./dom.js";

// When cards move, buttons rest for a moment, so that a click meant for one call never lands on another.
const SETTLE_MILLISECONDS = 600;

export function approvalsView(refresh) {
  const [list, answered] = [el("div.stack"), el("div")];
  const nothing = empty("Nothing waits for you.", "A call appears here as soon as a rule asks for a person.");
  const cards = new Map();
  let shownIds;
  return {
    element: el("div.stack.narrow", null, el("h1", null, "Waiting for approval"), list, answered),
    async refresh(_, pending) {
      const ids = pending.map(({ id }) => id).join();
      for (const approval of pending) {
        if (!cards.has(approval.id)) cards.set(approval.id, card(approval, refresh));
        cards.get(approval.id).querySelector(".left").textContent = timeLeft(approval);
      }
      if (ids !== shownIds) {
        if (shownIds && !ids.startsWith(shownIds)) settle(list);
        list.replaceChildren(...(pending.length ? pending.map(({ id }) => cards.get(id)) : [nothing]));
        shownIds = ids;
      }
      const past = (await get("approvals", { all: true })).filter(({ state }) => state !== "pending").slice(0, 20);
      update(answered, past, () => past.length > 0 && section("Earlier", table(["Asked", "Tool", "Outcome", "By"], past.map(pastRow))));
    },
  };
}

function settle(list) {
  list.inert = true;
  setTimeout(() => (list.inert = false), SETTLE_MILLISECONDS);
}

function card(approval, refresh) {
  const problem = el("p.problem", { role: "alert" });
  const answer = (verb) => async () => {
    await post(`approvals/${approval.id}/${verb}`, { by: person() }).catch((error) => (problem.textContent = error.message));
    refresh();
  };
  const facts = approval.arguments.map(([name, json]) => [el("dt", null, plain(name)), el("dd", null, argument(json))]);
  return el(
    "article.card.asking",
    null,
    el("div.spread", null, el("h2", null, el("code", null, plain(approval.tool))), el("span.left.muted")),
    approval.reasons.map(([rule, message]) => el("p", null, pill("ask", rule), " ", prose(message))),
    facts.length ? el("dl", null, facts) : el("p.muted", null, "It has no arguments."),
    el(
      "div.spread",
      null,
      el("span.muted", null, "Session ", plain(approval.session), approval.cwd && [", in ", el("code", null, plain(approval.cwd))]),
      el("span.buttons", null, el("button", { click: answer("refuse") }, "Refuse"), el("button.primary", { click: answer("approve") }, "Approve once")),
    ),
    problem,
  );
}

// A string is shown as its text, and anything else as JSON with every digit.
const argument = (json) => (json.startsWith('"') ? el("pre", null, plain(JSON.parse(json))) : el("pre.literal", null, plain(json)));

function timeLeft({ expires_at }) {
  const seconds = Math.max(0, Math.round((new Date(expires_at) - Date.now()) / 1000));
  return seconds < 120 ? `${seconds} s left` : `${Math.round(seconds / 60)} min left`;
}

function pastRow({ requested_at, tool, state, by }) {
  const tone = { granted: "allow", used: "allow", refused: "deny" }[state] ?? "neutral";
  return [clock(requested_at), el("code", null, plain(tool)), pill(tone, state), by && plain(by)];
}
