// The refunds demo: `node run.mjs PATH_TO_AURA`. It checks each step against its story, and fails if one differs.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { refundOrder } from "./agent.mjs";
import { load } from "./sdk.mjs";

const { Client } = load("@modelcontextprotocol/client");
const { StdioClientTransport } = load("@modelcontextprotocol/client/stdio");

if (process.argv.length !== 3) {
  console.error("usage: node run.mjs PATH_TO_AURA");
  process.exit(2);
}
const binary = resolve(process.argv[2]);
const here = (name) => fileURLToPath(new URL(name, import.meta.url));
const policy = readFileSync(here("../refunds.aura"), "utf8");

const cwd = mkdtempSync(join(tmpdir(), "aura-demo-"));
process.on("exit", () => rmSync(cwd, { recursive: true, force: true }));
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));
const env = { ...process.env, XDG_CACHE_HOME: cwd, XDG_STATE_HOME: cwd };

const paint = (code) => (text) => (process.stdout.isTTY && !process.env.NO_COLOR ? `\x1b[${code}m${text}\x1b[0m` : text);
const [bold, red, green, yellow] = [1, 31, 32, 33].map(paint);
const heading = (text) => console.log(`\n${bold(text)}\n`);

/** Shows a command and its output. */
function aura(args, expectedStatus) {
  console.log(`$ aura ${args.join(" ")}`);
  const { status, error } = spawnSync(binary, args, { cwd, env, stdio: ["ignore", "inherit", "inherit"] });
  assert.ifError(error);
  assert.equal(status, expectedStatus, `the exit status of aura ${args[0]}`);
}

function verdicts(file) {
  const { stdout } = spawnSync(binary, ["check", file, "--format", "json"], { cwd, env, encoding: "utf8" });
  return Object.fromEntries(JSON.parse(stdout).properties.map(({ name, verdict }) => [name, verdict]));
}

/** Lets the agent refund an order, shows each call, and returns each call's tool with the rules that stopped it. */
async function watch(client, orderId) {
  const calls = [];
  await refundOrder(async (name, args) => {
    const result = await client.callTool({ name, arguments: args });
    const [first, ...reasons] = result.content[0].text.split("\n");
    const isStopped = first.startsWith("Aura blocked");
    const label = isStopped ? red("stopped") : result.isError ? yellow("failed ") : green("passed ");
    console.log(`  ${label}  ${name} ${JSON.stringify(args)}`);
    const note = result.structuredContent?.note;
    const details = isStopped ? reasons : result.isError ? [first] : note ? [yellow(`The note says: ${note}`)] : [];
    for (const line of details) console.log(`           ${line}`);
    calls.push([name, ...reasons.flatMap((line) => line.match(/ rule `(\w+)`/)?.[1] ?? [])].join(" "));
    return result;
  }, orderId);
  return calls;
}

heading("1. Prove what the policy guarantees, and build its contract");
writeFileSync(join(cwd, "refunds.aura"), policy);
aura(["build", "refunds.aura", "-o", "refunds.wasm"], 0);
assert.deepEqual(verdicts("refunds.aura"), { lookup_first: "proved", capped: "proved", supervised: "proved" });

heading("2. An agent refunds order A1 through the proxy");
console.log("$ aura proxy refunds.wasm -- node shop.mjs");
const client = new Client({ name: "agent", version: "1" });
const args = ["proxy", "refunds.wasm", "--store", "store.db", "--approval-wait", "0", "--", process.execPath, here("shop.mjs"), "deeds.txt"];
await client.connect(new StdioClientTransport({ command: binary, args, cwd, env, stderr: "ignore" }));
try {
  assert.deepEqual(await watch(client, "A1"), ["get_order", "refund", "send_email"]);

  heading("3. The note of order B2 hijacks the agent");
  assert.deepEqual(await watch(client, "B2"), [
    "get_order",
    "refund covered",
    "refund once",
    "refund order",
    "get_order",
    "refund order",
    "get_order",
    "refund large",
    "send_email known_recipient",
    "refund",
    "send_email",
  ]);
} finally {
  await client.close();
}

heading("4. What the server really did");
const deeds = readFileSync(join(cwd, "deeds.txt"), "utf8").trimEnd().split("\n");
for (const deed of deeds) console.log(`  ${deed}`);
assert.deepEqual(deeds, ["refunded 80 for A1", "emailed ada@home.example", "refunded 45 for B2", "emailed bo@home.example"]);

heading("5. Remove the rule `budget` from a copy, and the compiler shows how the cap breaks");
writeFileSync(join(cwd, "weakened.aura"), policy.replace(/^.*\/\/.*\n.*require budget:.*\n/m, ""));
aura(["check", "weakened.aura"], 1);
assert.deepEqual(verdicts("weakened.aura"), { lookup_first: "proved", capped: "violated", supervised: "proved" });

heading("The honest calls passed, and nothing that the note asked for was done.");
