// Programs that listen on loopback. They end with the script that started them.

import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { here } from "./connect.js";

export const TOKEN = "made-up-token-of-the-harness";

/** Starts a program, and gives the URL of its MCP endpoint. */
export function listening(command, args) {
  const env = { ...process.env, AURA_TOKEN: TOKEN };
  const child = spawn(command, args, { env, stdio: ["ignore", "ignore", "pipe"] });
  process.on("exit", () => child.kill());
  const log = [];
  return new Promise((resolve, reject) => {
    child.on("close", () => reject(new Error(log.join("\n"))));
    createInterface(child.stderr).on("line", (line) => {
      log.push(line);
      const url = line.match(/^listening on (http:\/\/127\.0\.0\.1:\d+)$/)?.[1];
      if (url) resolve(`${url}/mcp`);
    });
  });
}

export function everythingOverHttp() {
  const args = ["--require", here("loopback.cjs"), here("node_modules/.bin/mcp-server-everything"), "streamableHttp"];
  return listening(process.execPath, args);
}

export const listeningProxy = (args) => listening(process.argv[2], ["proxy", "--listen", "0", ...args]);
