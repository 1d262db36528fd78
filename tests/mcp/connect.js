// Connects the official client to a server through `aura proxy`. The binary is the script's argument, and the
// working folder is the script's to use.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

export const here = (name) => fileURLToPath(new URL(name, import.meta.url));

export const newClient = (options) => new Client({ name: "test", version: "1" }, options);

export async function connectDirectly(client, server) {
  await client.connect(new StdioClientTransport({ command: process.execPath, args: server }));
  return client;
}

export async function connect(client, policy, server) {
  writeFileSync("policy.aura", policy);
  const args = ["proxy", "policy.aura", "--store", "store.db", "--hold", "0", "--", process.execPath, ...server];
  await client.connect(new StdioClientTransport({ command: process.argv[2], args, env: process.env }));
  return client;
}

export async function allowed(client, name, args, options) {
  const result = await client.callTool({ name, arguments: args }, options);
  assert.ok(!result.isError, JSON.stringify(result));
  return result.content.map((block) => block.text).join("\n");
}

export async function denied(client, name, args, rule) {
  const result = await client.callTool({ name, arguments: args });
  assert.ok(result.isError && result.content[0].text.includes(`\`${rule}\``), JSON.stringify(result));
  assert.equal(result.structuredContent, undefined);
}
