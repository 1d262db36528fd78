// The reference server that uses every feature of the protocol, over stdio.

import assert from "node:assert/strict";
import { allowed, connect, denied, here, newClient } from "./connect.js";

const policy = `policy everything
node echo(message: string) { require alone: not running * }
node \`get-structured-content\`(location: string) -> { temperature: number, humidity: number } {
  ensure known: args.location == "Chicago" and result.temperature > -100
  drops result.humidity
}
node \`trigger-long-running-operation\`(duration: number, steps: int)
node \`get-roots-list\`()
node \`trigger-elicitation-request\`()
node \`trigger-sampling-request\`(..)
node \`sampling/createMessage\`(maxTokens: int, ..) { require short: args.maxTokens <= 50 }
node \`resources/read\`(uri: string) { taints untrusted }
node \`get-sum\`(a: number, b: number) { require clean: not tainted(untrusted) }`;

const client = newClient({ capabilities: { roots: {}, elicitation: {}, sampling: {} } });
let samplings = 0;
client.setRequestHandler("roots/list", () => ({ roots: [{ uri: "file:///made-up" }] }));
client.setRequestHandler("elicitation/create", () => ({ action: "accept", content: { name: "Ada" } }));
client.setRequestHandler("sampling/createMessage", () => {
  samplings += 1;
  return { role: "assistant", model: "none", content: { type: "text", text: "sampled words" } };
});
await connect(client, policy, [here("node_modules/.bin/mcp-server-everything"), "stdio"]);
assert.equal(client.getServerCapabilities().tasks, undefined);
await client.ping();

assert.match(await allowed(client, "get-roots-list", {}), /made-up/);
assert.match(await allowed(client, "trigger-elicitation-request", {}), /Ada/);
assert.match(await allowed(client, "trigger-sampling-request", { prompt: "hi", maxTokens: 50 }), /sampled words/);
await denied(client, "trigger-sampling-request", { prompt: "hi", maxTokens: 51 }, "short");
assert.equal(samplings, 1);

assert.equal((await client.listTools()).tools.length, 7);
// The server's output schema requires the dropped field, and this client checks results against it.
const weather = JSON.stringify(await client.callTool({ name: "get-structured-content", arguments: { location: "Chicago" } }));
assert.match(weather, /structuredContent.*temperature/);
assert.doesNotMatch(weather, /humidity/);
await denied(client, "get-structured-content", { location: "New York" }, "known");

const abort = new AbortController();
let long;
await new Promise((onprogress) => {
  long = allowed(client, "trigger-long-running-operation", { duration: 600, steps: 6000 }, { onprogress, signal: abort.signal });
});
await denied(client, "echo", { message: "hi" }, "alone");
abort.abort();
await assert.rejects(long);
assert.equal(await allowed(client, "echo", { message: "hi" }), "Echo: hi");

await assert.rejects(client.getPrompt({ name: "simple-prompt" }), /node `prompts\/get`.*taints untrusted/);
await allowed(client, "get-sum", { a: 1, b: 2 });
const { resources } = await client.listResources();
assert.ok((await client.readResource({ uri: resources[0].uri })).contents[0].text);
await denied(client, "get-sum", { a: 1, b: 2 }, "clean");
await client.close();
