// The official client, behind the command line that the README's quick start ends in. That line is the argument.

import assert from "node:assert/strict";
import { existsSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { allowed, denied, newClient } from "./connect.js";

let approves = false;
const client = newClient({ capabilities: { elicitation: {} } });
client.setRequestHandler("elicitation/create", ({ params }) => {
  const boxes = Object.keys(params.requestedSchema.properties).map((name) => [name, true]);
  return approves ? { action: "accept", content: Object.fromEntries(boxes) } : { action: "decline" };
});
await client.connect(new StdioClientTransport({ command: "sh", args: ["-c", `exec ${process.argv[2]}`], env: process.env }));

writeFileSync("notes.txt", "the notes");
assert.equal(await allowed(client, "read_text_file", { path: resolve("notes.txt") }), "the notes");
await denied(client, "run_anything", {}, "unknown_node");

const write = { path: resolve("new.txt"), content: "new" };
assert.ok((await client.callTool({ name: "write_file", arguments: write })).isError);
assert.ok(!existsSync("new.txt"));
approves = true;
await allowed(client, "write_file", { ...write, content: "better" });
assert.ok(existsSync("new.txt"));
await client.close();
