// Revision 2026-07-28: no handshake, input by retries, and changes by subscription.

import assert from "node:assert/strict";
import { allowed, connect, denied, here, newClient } from "./connect.js";

const policy = `policy stateless
node greet(greeting: string) -> string {
  once per args.greeting
  ensure polite: result.starts_with("Hello")
}`;

const client = newClient({ capabilities: { elicitation: {} }, versionNegotiation: { mode: { pin: "2026-07-28" } } });
client.setRequestHandler("elicitation/create", () => ({ action: "accept", content: { name: "Ada" } }));
const changed = new Promise((resolve) => client.setNotificationHandler("notifications/tools/list_changed", resolve));
await connect(client, policy, [here("stateless-server.js")]);
const subscription = await client.listen({ toolsListChanged: true });

assert.equal((await client.listTools()).tools.length, 1);
assert.equal(await allowed(client, "greet", { greeting: "Hello" }), "Hello, Ada");
await denied(client, "greet", { greeting: "Hello" }, "once");
await denied(client, "greet", { greeting: "Oi" }, "polite");
await changed;
await subscription.close();
await client.close();
