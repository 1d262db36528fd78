// The contract that is serving: what was proved, what was waived, and its flows and rules.

import { el, pill, plain, prose, section, table, update } from "./dom.js";
import { drawFlow } from "./flow.js";

export function policyView() {
  const element = el("div.stack");
  return { element, refresh: (contract) => update(element, contract, () => describe(contract)) };
}

function describe({ policy, digest, properties, waivers, inherited, nodes, flows }) {
  const code = (text) => el("code", null, plain(text));
  const property = ({ verdict, text }) => el("p.claim", null, pill(verdict === "proved" ? "allow" : "ask", verdict), code(text));
  const proofs = section(
    "What was proved",
    properties.length ? properties.map(property) : el("p.muted", null, "The policy has no properties."),
    inherited && el("p.banner", null, "Inherited history: ", prose(inherited), "."),
  );
  const waived = waivers.map(({ node, check, reason }) => [code(node), code(check), plain(reason)]);
  return [
    el("div.spread", null, el("h1", null, "Policy ", code(policy)), el("code.muted", { title: digest }, digest.slice(0, 16))),
    el(
      flows.length ? "div.columns" : "div",
      null,
      el("div.stack", null, proofs, waived.length > 0 && section("Waived", table(["Node", "Check", "Reason"], waived)), section("Rules", nodes.map(node))),
      el("div.stack", null, flows.map((flow) => section(flow.name ?? "Flow", drawFlow(flow)))),
    ),
  ];
}

function node({ name, effects, taints, rules }) {
  const rule = ({ kind, name, condition }) => {
    const lead = { once: "once per", effect: "is … if" }[kind] ?? `${kind} ${name}:`;
    return el("div.clause", null, el("code.muted", null, plain(lead)), " ", el("code", null, plain(condition)));
  };
  const marks = [effects.map((effect) => pill("neutral", `@${effect}`)), taints.map((label) => pill("label", `+ ${label}`))];
  return el("div.budget", null, el("div.line", null, el("strong", null, el("code", null, plain(name))), marks), rules.map(rule));
}
