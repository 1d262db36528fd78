// Rename, formatting and quick fixes.

import assert from "node:assert/strict";
import { test } from "node:test";
import { TextDocument } from "vscode-languageserver-textdocument";
import { Editor, TOOLS } from "./editor.mjs";

const SHOP = `policy shop
import "tools.json"
import "std:limits"
effect edit
label secret
const LIMIT = 5
const OTHER = 6
fn half(n: number) = n / 2 + OTHER
node refund
@edit node find_user(id: int) {
  let n = half(args.id) // n and LIMIT
  require small: n < LIMIT and all(n > 0 for n in [n]) else "LIMIT"
  require other: all(x > n for x in [1])
  taints secret
}
each "find_*" | @edit { require r: not tainted(secret) }
flow { start -> find_user at most LIMIT times }
prove seen: reachable find_user
`;

async function renamer(t, files = { "shop.aura": SHOP }) {
  const editor = await Editor.on(t, { "tools.json": TOOLS, ...files });
  const [name] = Object.keys(files);
  await editor.type(name);
  return { editor, rename: async (piece, newName) => editor.applied(await editor.ask("rename", { ...editor.at(name, piece), newName })) };
}

test("a rename changes the uses of one definition, and no others", async (t) => {
  const { editor, rename } = await renamer(t);
  for (const [piece, name, expected] of [
    ["let ‸n", "m", SHOP.replace("let n", "let m").replace("small: n", "small: m").replace("[n]", "[m]").replace("> n", "> m")],
    ["for ‸n in", "m", SHOP.replace("n > 0 for n", "m > 0 for m")],
    ["half(‸n:", "if", SHOP.replace("n: number) = n", "`if`: number) = `if`")],
    ["const ‸LIMIT", "MAX", SHOP.replace(/(const|<|most) LIMIT/g, "$1 MAX")],
    ["@ed‸it", "write", SHOP.replaceAll("edit", "write")],
    ["tainted(se‸cret)", "hidden", SHOP.replaceAll("secret", "hidden")],
    ["node find_‸user", "`find_a-b`", SHOP.replaceAll("find_user", "`find_a-b`")],
  ]) {
    assert.deepEqual(await rename(piece, name), { "shop.aura": expected }, piece);
  }
  assert.equal((await editor.ask("prepareRename", editor.at("shop.aura", "@ed‸it"))).placeholder, "edit");
});

test("a rename that would change the meaning is refused", async (t) => {
  const { editor, rename } = await renamer(t);
  for (const [piece, name, message] of [
    ["const ‸LIMIT", "OTHER", /would clash/],
    ["const ‸LIMIT", "n", /would clash/],
    ["const ‸LIMIT", "now", /would clash/],
    ["for ‸x in", "n", /would clash/],
    ["let ‸n", "args", /would clash/],
    ["fn ‸half", "sum", /would clash/],
    ["require ‸other", "small", /would clash/],
    ["label ‸secret", "untrusted", /built in/],
    ["node find_‸user", "get_user", /the glob "find_\*" matches only one/],
    ["node find_‸user", "get_order", /imported tool/],
    ["node re‸fund", "repay", /imported tool/],
    ["args.‸id", "key", /named by the tool/],
    ["‸args.id", "a", /built in/],
    ["policy ‸shop", "store", /history/],
    ["const ‸LIMIT", "a b", /identifier/],
  ]) {
    await assert.rejects(rename(piece, name), { message }, `${piece} to ${name}`);
  }
  await editor.type("shop.aura", `${SHOP}const BROKEN = LIMIT +`);
  await assert.rejects(rename("const ‸LIMIT", "MAX"), { message: /syntax errors/ });
  await editor.type("shop.aura", 'policy p import "std:coding" override KNOWN_HOSTS = []');
  await assert.rejects(rename("‸KNOWN_HOSTS", "HOSTS"), { message: /the pack `std:coding`/ });
});

test("a rename reaches every policy that shares a file, even one with its own definition", async (t) => {
  const policy = (name, rest = "") => `policy ${name}\r\nimport "../shared.aura"\r\nconst LIMIT = 1\r\n${rest}`;
  const files = {
    "a/a.aura": policy("a"),
    "b/b.aura": policy("b", "const TAKEN = LIMIT"),
    "shared.aura": "node pay(amount: int) { require r: args.amount < LIMIT }",
  };
  const { rename } = await renamer(t, { ...files, "apart.aura": "policy apart const LIMIT = 2" });
  const expected = Object.entries(files).map(([name, text]) => [name, text.replaceAll("LIMIT", "MAX")]);
  assert.deepEqual(await rename("‸LIMIT", "MAX"), Object.fromEntries(expected));
  await assert.rejects(rename("‸LIMIT", "TAKEN"), { message: /clash in `b.aura`/ });
});

test("formatting edits the lines that change, and leaves broken text alone", async (t) => {
  const editor = await Editor.on(t);
  const format = async (text) => editor.ask("formatting", { ...(await editor.type("p.aura", text)), options: { tabSize: 8, insertSpaces: false } });
  for (const [text, expected] of [
    ['policy p\n\nconst A="😀"', 'policy p\n\nconst A = "😀"\n'],
    ["policy p\r\n\r\nnode a(){require r:true}\r\n\r\n", "policy p\r\n\r\nnode a() {\r\n  require r: true\r\n}\r\n"],
  ]) {
    const edits = await format(text);
    assert.equal(edits[0].range.start.line, 2);
    assert.equal(TextDocument.applyEdits(editor.document("p.aura"), edits), expected);
    assert.deepEqual(await format(expected), []);
  }
  assert.equal(await format("policy p node a( {"), null);
});

/** The quick fixes for the first diagnostic of a text, as pairs of title and new text. */
async function fixes(editor, text) {
  const { textDocument } = await editor.type("p.aura", text);
  const [diagnostic] = await editor.diagnostics("p.aura", (found) => found.length > 0);
  const actions = await editor.ask("codeAction", { textDocument, range: diagnostic.range, context: { diagnostics: [diagnostic] } });
  return actions.map(({ title, edit }) => [title, editor.applied(edit)["p.aura"]]);
}

test("a slip is corrected", async (t) => {
  const editor = await Editor.on(t, { "tools.json": TOOLS });
  const policy = (clause) => `policy p\nimport "tools.json"\nnode refund { ${clause} }`;
  for (const [wrong, right] of [
    ["require r: args.amont > 0", "require r: args.amount > 0"],
    ["require r: amount > 0", "require r: args.amount > 0"],
    ["require r: args.dryrun == true", "require r: args.`dry-run` == true"],
    ['require r: args.reason == "lat"', 'require r: args.reason == "late"'],
    ["require r: args.id == 'a'", 'require r: args.id == "a"'],
    ["requre r: true", "require r: true"],
    ["require r: true&&true", "require r: true and true"],
    ["require r: !false", "require r: not false"],
    ["require r: not started refund within 2hours", "require r: not started refund within 2h"],
    ["is @outbond if true", "is @outbound if true"],
    ["taints private;", "taints private"],
  ]) {
    assert.equal((await fixes(editor, policy(wrong)))[0]?.[1], policy(right), wrong);
  }
  assert.equal((await fixes(editor, 'policy p import "std:githb"'))[0][1], 'policy p import "std:github"');
  assert.deepEqual(await fixes(editor, "policy p\r\n/// Reads.\r\nnode a() { taints medical }"), [
    ["Declare `label medical`", "policy p\r\nlabel medical\r\n\r\n/// Reads.\r\nnode a() { taints medical }"],
  ]);
});

const UNORDERED = "policy p\nnode look()\nnode pay()\nprove ordered: look before pay\n";

test("a repair that would break a test is not offered", async (t) => {
  const editor = await Editor.on(t, { "p.jsonl": '{"type":"call","id":"1","tool":"pay","args":{},"expect":"allow"}' });
  assert.deepEqual(await fixes(editor, UNORDERED), []);
});

test("a violated property is repaired, and then proved", async (t) => {
  const editor = await Editor.on(t, { "p.jsonl": '{"type":"call","id":"1","tool":"look","args":{},"expect":"allow"}' });
  const [[, repaired]] = await fixes(editor, UNORDERED);
  assert.match(repaired, /succeeded look/);
  await editor.type("p.aura", repaired);
  assert.equal((await editor.verdicts("p.aura"))[0].label, "✓ proved");
});
