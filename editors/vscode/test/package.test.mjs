// What goes into the .vsix.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import vsce from "@vscode/vsce";

const read = (path) => readFileSync(new URL(`../${path}`, import.meta.url), "utf8");
const manifest = JSON.parse(read("package.json"));

test("the package has the files that its manifest names, and no others", async () => {
  const cwd = fileURLToPath(new URL("..", import.meta.url));
  const files = await vsce.listFiles({ cwd, packageManager: vsce.PackageManager.None });
  const { languages, grammars } = manifest.contributes;
  const named = [manifest.main, languages[0].configuration, grammars[0].path, "README.md", "package.json"];
  assert.deepEqual(files.sort(), named.sort());
});

test("the extension has the version of aura", () => {
  assert.equal(manifest.version, read("../../Cargo.toml").match(/^version = "(.*)"/m)[1]);
});
