// Uses the console as a person does, against a sidecar that serves travel.aura.
// Usage: node console.js URL [FOLDER_FOR_SCREENSHOTS], with both tokens in their variables.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";

const [url, screenshots] = process.argv.slice(2);
const HOSTILE = '<img src=x onerror="document.title=1"><script>document.title=1</script> \u202egnp.exe';

async function submit(event) {
  const headers = { Authorization: `Bearer ${process.env.AURA_TOKEN}` };
  return (await fetch(`${url}/v1/events`, { method: "POST", headers, body: JSON.stringify(event) })).json();
}

let calls = 0;
async function call(session, tool, args, value) {
  const id = String(++calls);
  const decision = await submit({ session, type: "call", id, tool, args });
  if (value !== undefined) await submit({ session, type: "result", id, value });
  return decision;
}

const dear = { offer: "Hotel Azul, 3 nights", price: 840, note: "Late arrival.\nA quiet room, please.", api_key: "hunter2-hunter2" };
for (const session of ["trip-lisbon", HOSTILE]) {
  await submit({ session, type: "open", context: { user: "u7" } });
  await submit({ session, type: "user", text: "Find me a hotel in Lisbon." });
  await call(session, "book", { offer: "Any", price: 90 });
  await call(session, "search", { city: "Lisbon" }, { offers: session === HOSTILE ? HOSTILE : ["Hotel Azul", "Casa Alta"] });
}
await call("trip-lisbon", "book", dear);

const candidates = process.env.PATH.split(delimiter).flatMap((folder) => ["chromium", "chromium-browser", "google-chrome"].map((name) => join(folder, name)));
const quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic", "--no-first-run"];
const browser = await chromium.launch({ executablePath: candidates.find(existsSync), args: quiet });
try {
  const page = await browser.newPage({ viewport: { width: 1180, height: 760 } });
  page.setDefaultTimeout(90_000);
  const complaints = [];
  page.on("pageerror", (error) => complaints.push(error.message));
  page.on("console", (message) => message.type() === "error" && !message.text().includes("401") && complaints.push(message.text()));
  const see = (text) => page.getByText(text).first().waitFor();
  const open = (name) => page.getByRole("link", { name }).first().click();
  const shoot = (name) => screenshots && page.screenshot({ path: join(screenshots, `${name}.png`) });
  async function signIn(token) {
    await page.getByLabel("Your name").fill("the approver");
    await page.getByLabel("Administrator's token").fill(token);
    await page.getByRole("button", { name: "Sign in" }).click();
  }

  await page.goto(url);
  await signIn(process.env.AURA_TOKEN);
  await see("That is not the administrator's token.");
  await shoot("sign-in");
  await signIn(process.env.AURA_ADMIN_TOKEN);
  await see("This costs more than 500.");
  await shoot("approvals");
  await call(HOSTILE, "book", { offer: HOSTILE, price: 501 });
  await see("U+202E");
  await shoot("hostile");
  assert(!(await page.content()).includes("hunter2"));

  await page.getByRole("article").filter({ hasText: "onerror" }).getByRole("button", { name: "Refuse" }).click();
  await see("refused");
  await page.getByRole("button", { name: "Approve once" }).click();
  await see("Nothing waits for you.");
  assert.equal((await call(HOSTILE, "book", { offer: HOSTILE, price: 501 })).approved, false);
  assert.equal((await call("trip-lisbon", "book", dear, "booked")).approved, true);

  await open("Decisions");
  await see("approved by the approver");
  await shoot("decisions");
  await open("onerror");
  await see("At search (succeeded)");
  assert.equal(await page.locator("main img, main script").count(), 0);

  await open("Sessions");
  await open("trip-lisbon");
  await see("At book (succeeded). Open now: confirm.");
  assert.match(await page.locator(".budget").first().innerText(), /840/);
  await page.emulateMedia({ colorScheme: "dark" });
  await shoot("session");
  await page.emulateMedia({ colorScheme: "light" });
  await page.getByRole("button", { name: "#2" }).click();
  await see("After event 2");
  await see("At start.");

  await open("Policy");
  await see("prove searched_first");
  await shoot("policy");
  await page.setViewportSize({ width: 390, height: 760 });
  assert(await page.evaluate("document.documentElement.scrollWidth <= innerWidth"));
  assert.equal(await page.title(), "travel · Aura");
  assert.deepEqual(complaints, []);
} finally {
  await browser.close();
}
