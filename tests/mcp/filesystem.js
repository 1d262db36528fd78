// The reference filesystem server, under a policy that imports the server's own list of tools.

import assert from "node:assert/strict";
import { mkdirSync, readdirSync, realpathSync, writeFileSync } from "node:fs";
import { allowed, connect, connectDirectly, denied, here, newClient } from "./connect.js";

const policy = `policy files
import "tools.json"
node read_text_file -> string {
  ensure no_key: not result.contains("PRIVATE KEY")
  taints untrusted if args.path.ends_with("inbox.txt")
}
@irreversible
node write_file {
  require notes_only: args.path.ends_with(".md")
  require clean: not tainted(untrusted)
}`;

mkdirSync("files");
const root = realpathSync("files");
writeFileSync(`${root}/inbox.txt`, "hello from outside");
writeFileSync(`${root}/key.pem`, "a made-up PRIVATE KEY");
const server = [here("node_modules/.bin/mcp-server-filesystem"), root];

const direct = await connectDirectly(newClient(), server);
const { tools } = await direct.listTools();
await direct.close();
writeFileSync("tools.json", JSON.stringify({ tools }));

let client = await connect(newClient(), policy, server);
const withNode = tools.filter((tool) => ["read_text_file", "write_file"].includes(tool.name));
assert.deepEqual((await client.listTools()).tools, withNode);
await Promise.all(["a", "b"].map((name) => allowed(client, "write_file", { path: `${root}/${name}.md`, content: "é\u2028" })));
assert.equal(await allowed(client, "read_text_file", { path: `${root}/a.md` }), "é\u2028");
await denied(client, "write_file", { path: `${root}/a.sh`, content: "x" }, "notes_only");
await denied(client, "create_directory", { path: `${root}/hidden` }, "unknown_node");
await denied(client, "read_text_file", { path: `${root}/key.pem` }, "no_key");
assert.equal(await allowed(client, "read_text_file", { path: `${root}/inbox.txt` }), "hello from outside");
await client.close();

client = await connect(newClient(), policy, server);
await denied(client, "write_file", { path: `${root}/c.md`, content: "x" }, "clean");
await client.close();
assert.deepEqual(readdirSync(root).sort(), ["a.md", "b.md", "inbox.txt", "key.pem"]);
