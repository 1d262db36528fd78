// Errors and verdicts as the text changes, and the server's life cycle.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Editor, TOOLS } from "./editor.mjs";

const capped = (limit) => `policy p
node pay(amount: number) {
  require small: args.amount <= ${limit}
}
prove capped at pay: args.amount <= 100
`;
const codes = (diagnostics) => diagnostics.map(({ code }) => code);
const some = (diagnostics) => diagnostics.length > 0;
const none = (diagnostics) => diagnostics.length === 0;

test("an error is placed in UTF-16 columns, whatever the line ends and with a BOM", async (t) => {
  const editor = await Editor.on(t);
  const text = 'policy p node a(x: string) { require r: "😀é" == args.y }\nnode b(x: int) {\n  require r: "😀" == args.z\n}';
  for (const variant of [text, text.replaceAll("\n", "\r\n"), text.replaceAll("\n", "\r"), `\ufeff${text}`]) {
    await editor.type("p.aura", variant);
    const found = await editor.diagnostics("p.aura");
    assert.deepEqual(found.map(({ range }) => editor.show({ uri: editor.uri("p.aura"), range })), ["p.aura:1 y", "p.aura:3 z"]);
    assert.deepEqual([found[0].code, found[0].severity], ["unknown_field", 1]);
  }
});

test("a verdict follows the text, and a counterexample is told", async (t) => {
  const editor = await Editor.on(t);
  await editor.type("p.aura", capped(100));
  const [hint] = await editor.verdicts("p.aura");
  assert.deepEqual([hint.label, hint.position], ["✓ proved", editor.at("p.aura", "capped‸").position]);

  await editor.type("p.aura", capped(101));
  assert.notEqual((await editor.hints("p.aura"))[0].label, "✓ proved");
  assert.equal((await editor.verdicts("p.aura"))[0].label, "✗ violated");
  const [violated] = await editor.diagnostics("p.aura", some);
  assert.equal(violated.code, "violated");
  assert.match(violated.message, /\n1\. .*pay/);
  assert.match((await editor.ask("hover", editor.at("p.aura", "cap‸ped"))).contents.value, /violated[^]*1\. /);

  await editor.type("p.aura", capped("1 +"));
  assert.deepEqual(await editor.hints("p.aura"), []);
  assert.deepEqual(codes(await editor.diagnostics("p.aura")), ["unexpected_token"]);
});

test("no version of a text is ever given the findings of another", async (t) => {
  const editor = await Editor.on(t);
  for (let edit = 1; edit <= 12; edit++) {
    await editor.type("p.aura", capped(edit % 2 ? 100 + edit : 100 - edit));
    // Pauses around the server's own let some proofs start, and some end, before the next edit.
    await new Promise((resolve) => setTimeout(resolve, 60 * edit));
  }
  assert.equal((await editor.verdicts("p.aura"))[0].label, "✓ proved");
  assert.deepEqual(editor.published.filter(({ version, diagnostics }) => version % 2 === 0 && some(diagnostics)), []);
});

test("the built-in checks report too", async (t) => {
  const editor = await Editor.on(t);
  await editor.type("p.aura", "policy p\nnode a()\nflow { start -> a\n a -> a }");
  const [finding] = await editor.diagnostics("p.aura", some);
  assert.deepEqual([finding.code, finding.severity], ["unbounded_loop", 2]);
});

test("an imported file is checked as part of its policy, from its buffer while it is open", async (t) => {
  const editor = await Editor.on(t, {
    "main.aura": 'policy p\nimport "parts/limit.aura"\nnode pay(amount: number)\nprove capped at pay: args.amount <= 5',
    "parts/limit.aura": "each pay { require small: args.amount <= 5 }",
  });
  await editor.type("parts/limit.aura");
  assert.deepEqual(await editor.diagnostics("parts/limit.aura"), []);
  await editor.type("parts/limit.aura", "each pay { require small: args.amount <= 6 }");
  assert.deepEqual(codes(await editor.diagnostics("main.aura", some)), ["violated"]);
  await editor.close("parts/limit.aura");
  await editor.diagnostics("main.aura", none);
});

test("a tool list that appears or changes on disk is read again", async (t) => {
  const editor = await Editor.on(t);
  await editor.type("p.aura", 'policy p\nimport "tools.json"\nnode refund { require small: args.amount < 5 }');
  assert.deepEqual(codes(await editor.diagnostics("p.aura")), ["unreadable_file"]);
  editor.save("tools.json", TOOLS);
  await editor.diagnostics("p.aura", none);
  editor.save("tools.json", "{");
  assert.deepEqual(codes(await editor.diagnostics("tools.json", some)), ["invalid_tools"]);
});

test("an error inside a pack is shown at its import", async (t) => {
  const editor = await Editor.on(t);
  await editor.type("p.aura", 'policy p\nimport "std:filesystem"\nnode read_file(x: int)');
  const [error] = await editor.diagnostics("p.aura", some);
  assert.equal(editor.show({ uri: editor.uri("p.aura"), range: error.range }), 'p.aura:2 "std:filesystem"');
  assert.match(editor.show(error.relatedInformation[0].location), /^std:filesystem.* read_file$/);
});

test("a buffer that was never saved is proved", async (t) => {
  const editor = await Editor.on(t);
  await editor.type("untitled:Untitled-1", capped(100));
  assert.equal((await editor.verdicts("untitled:Untitled-1"))[0].label, "✓ proved");
});

test("a bad request is refused, and the server goes on until it is shut down", async (t) => {
  const editor = await Editor.on(t);
  const { textDocument } = await editor.type("p.aura", capped(100));
  await assert.rejects(editor.ask("nothing", {}), { code: -32601 });
  await assert.rejects(editor.ask("hover", { position: 1 }), { code: -32602 });
  assert.equal(await editor.ask("hover", { textDocument, position: { line: 99, character: 4294967295 } }), null);
  assert.equal(await editor.ask("hover", { textDocument: { uri: editor.uri("x.aura") }, position: { line: 0, character: 0 } }), null);
  await editor.connection.sendRequest("shutdown");
  await assert.rejects(editor.ask("documentSymbol", { textDocument }), { code: -32600 });
  await editor.connection.sendNotification("exit");
  assert.deepEqual(await editor.exited, [0, null]);
});

test("every request is answered at every point of typing a policy", async (t) => {
  const editor = await Editor.on(t, { "tools.json": TOOLS });
  const whole = `policy p import "tools.json" type T = { a: ["x" | "é😀"]? } state { input k: T taints private }
/// Doc.
fn f(t: T) = try len(t.a ?? []) else 0
@billable node refund, \`list-orders\` { let n = sum(c.args.amount for c in started refund if c.args.reason in ["late"]) }
workflow { fork start -> each refund at most 2 times if state.k.a != null } prove x: ctl AG (EF end)`;
  let typed = "";
  for (const character of whole) {
    typed += character;
    const at = await editor.type("p.aura", `${typed}‸`);
    const range = { start: { line: 0, character: 0 }, end: at.position };
    const params = { ...at, range, context: { includeDeclaration: true, diagnostics: [] } };
    for (const method of ["hover", "definition", "references", "documentSymbol", "formatting", "codeAction"]) {
      await editor.ask(method, { ...params, options: { tabSize: 2, insertSpaces: true } });
    }
    await editor.ask("completion", at);
  }
  assert.equal((await editor.ask("documentSymbol", { textDocument: { uri: editor.uri("p.aura") } })).length, 9);
});
