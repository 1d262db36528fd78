// Signs in, picks the view for the address, and keeps it fresh.

import { SignedOutError, get, signIn, signOut } from "./api.js";
import { approvalsView } from "./approvals.js";
import { decisionsView } from "./decisions.js";
import { policyView } from "./policy.js";
import { sessionView, sessionsView } from "./sessions.js";

const POLL_MILLISECONDS = 1000;

const [main, nav, form, trouble, waiting, policyName] = ["main", "nav", "#sign-in", "#trouble", "#waiting", "#policy-name"].map(
  (selector) => document.querySelector(selector),
);

// Each view is an element and a `refresh`, which gets the contract and the pending approvals.
let view;
let contract;

function route() {
  const [, name, key] = location.hash.match(/^#(decisions|sessions|policy)(?:\/(.*))?$/) ?? [null, "approvals"];
  const views = { approvals: approvalsView, decisions: decisionsView, sessions: sessionsView, policy: policyView };
  view = name === "sessions" && key !== undefined ? sessionView(decodeURIComponent(key), refresh) : views[name](refresh);
  contract = undefined;
  main.replaceChildren(view.element);
  for (const link of nav.querySelectorAll("a")) link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
  refresh();
}

// Refreshes never overlap, so that no view takes in one page of events twice.
let queue = Promise.resolve();
const refresh = () => (queue = queue.then(load));

async function load() {
  try {
    const [shown, current] = [view, contract ?? (await get("contract"))];
    const pending = await get("approvals");
    contract = current;
    showSignedIn(true);
    policyName.textContent = current.policy;
    waiting.hidden = pending.length === 0;
    waiting.textContent = pending.length;
    document.title = `${pending.length ? `(${pending.length}) ` : ""}${current.policy} · Aura`;
    await shown.refresh(current, pending);
    complain("");
  } catch (error) {
    if (error instanceof SignedOutError) {
      signOut();
      showSignedIn(false);
    }
    if (error.message) complain(error.message);
  }
}

function showSignedIn(isSignedIn) {
  form.hidden = isSignedIn;
  main.hidden = nav.hidden = !isSignedIn;
}

function complain(message) {
  trouble.hidden = !message;
  trouble.textContent = message;
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  signIn(form.elements.person.value, form.elements.token.value);
  form.elements.token.value = "";
  route();
});
document.querySelector("#sign-out").addEventListener("click", () => {
  signOut();
  location.reload();
});
addEventListener("hashchange", route);
route();
for (;;) {
  await new Promise((resume) => setTimeout(resume, POLL_MILLISECONDS));
  await refresh();
}
