// Under a permissive policy, the official conformance suite gives the same results through the proxy as directly.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { once } from "node:events";
import { readFileSync, readdirSync, writeFileSync } from "node:fs";
import { createServer, request } from "node:http";
import { here } from "./connect.js";
import { TOKEN, everythingOverHttp, listeningProxy } from "./http.js";

/** The suite cannot send a token, so this adds one and changes nothing else. */
async function withToken(url) {
  const server = createServer((incoming, outgoing) => {
    const headers = { ...incoming.headers, authorization: `Bearer ${TOKEN}` };
    const onward = request(url, { method: incoming.method, headers }, (response) => {
      outgoing.writeHead(response.statusCode, response.headers).flushHeaders();
      response.pipe(outgoing);
    });
    outgoing.on("close", () => onward.destroy());
    incoming.pipe(onward.on("error", () => outgoing.destroy()));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return `http://127.0.0.1:${server.address().port}/mcp`;
}

/** Each check's status and error, by its id. */
async function results(url, folder) {
  const args = [here("node_modules/.bin/conformance"), "server", "--url", url, "--output-dir", folder];
  await new Promise((resolve) => execFile(process.execPath, args, resolve));
  const checks = readdirSync(folder).flatMap((run) => JSON.parse(readFileSync(`${folder}/${run}/checks.json`)));
  return Object.fromEntries(checks.map(({ id, status, errorMessage }) => [id, [status, errorMessage]]));
}

writeFileSync("open.aura", "policy open node *");
const server = await everythingOverHttp();
const proxy = await withToken(await listeningProxy(["open.aura", "--store", "memory", "--upstream", server]));
const [direct, proxied] = await Promise.all([results(server, "direct"), results(proxy, "proxied")]);

// The server alone takes requests from any web page.
const rebinding = "localhost-host-rebinding-rejected";
assert.equal(direct[rebinding][0], "FAILURE");
assert.deepEqual(proxied, { ...direct, [rebinding]: ["SUCCESS", undefined] });
const passed = (checks) => Object.values(checks).filter(([status]) => status === "SUCCESS").length;
assert.ok(passed(direct) >= 13);
console.log(`${passed(direct)} checks pass directly, and ${passed(proxied)} through the proxy`);
process.exit(0);
