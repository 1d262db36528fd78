// The official client over stdio and HTTP, in front of real servers over stdio and HTTP, in both eras.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { allowed, denied, here, newClient } from "./connect.js";
import { TOKEN, everythingOverHttp, listening, listeningProxy } from "./http.js";

writeFileSync(
  "echo.aura",
  `policy echo
node echo(message: string) -> string {
  once per args.message
  ask loud: args.message.ends_with("!")
  ensure no_secret: not result.contains("SECRET")
}
node \`trigger-elicitation-request\`()`,
);
execFileSync(process.argv[2], ["build", "echo.aura", "-o", "echo.wasm"], { stdio: "ignore" });

const [everything, python] = await Promise.all([
  everythingOverHttp(),
  listening(here(".venv/bin/python"), [here("echo_server.py")]),
]);
const stateless = ["--", process.execPath, here("stateless-server.js")];
const servers = [
  { era: "legacy", mode: "legacy", args: stateless },
  { era: "modern", mode: { pin: "2026-07-28" }, args: stateless },
  { era: "legacy", mode: "auto", args: ["--upstream", everything], elicits: true },
  { era: "modern", mode: { pin: "2026-07-28" }, args: ["--upstream", python] },
];
const transports = [
  async (args) => new StdioClientTransport({ command: process.argv[2], args: ["proxy", ...args], env: process.env }),
  async (args) => {
    const requestInit = { headers: { authorization: `Bearer ${TOKEN}` } };
    const url = await listeningProxy(["--elicitation", "on", ...args]);
    return new StreamableHTTPClientTransport(new URL(url), { requestInit });
  },
];

async function exercise(transport, { era, mode, args, elicits }) {
  const client = newClient({ capabilities: { elicitation: {} }, versionNegotiation: { mode } });
  client.setRequestHandler("elicitation/create", ({ params }) => ({
    action: "accept",
    content: params.message.startsWith("Aura") ? { approve: params.message.includes("yes!") } : { name: "Ada" },
  }));
  await client.connect(await transport(["echo.wasm", "--store", "memory", ...args]));
  assert.equal(client.getProtocolEra(), era);
  assert.equal(await allowed(client, "echo", { message: "é" }), "Echo: é");
  await denied(client, "echo", { message: "é" }, "once");
  await denied(client, "echo", { message: "SECRET" }, "no_secret");
  assert.equal(await allowed(client, "echo", { message: "yes!" }), "Echo: yes!");
  await denied(client, "echo", { message: "no!" }, "loud");
  assert.equal((await client.listTools()).tools.length, elicits ? 2 : 1);
  if (elicits) assert.match(await allowed(client, "trigger-elicitation-request", {}), /Ada/);
  await client.close();
}

for (const server of servers) await Promise.all(transports.map((transport) => exercise(transport, server)));
process.exit(0);
