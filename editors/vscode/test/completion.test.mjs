// Completion, mostly in text that does not parse.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { TextDocument } from "vscode-languageserver-textdocument";
import { Editor, TOOLS } from "./editor.mjs";

const [FIELD, ENUM_MEMBER] = [5, 20];
const PREAMBLE = `policy shop
import "tools.json"
context { user: string, team: { name: string, size: int } }
label secret
origin customer
effect edit
const LIMIT = 5
type Card = { number: string, holder: string }
fn twice(n: int) = n * 2
node get_order
`;
const REFUND = "amount `dry-run` id payee reason tags";

async function completer(t) {
  const editor = await Editor.on(t, { "tools.json": TOOLS, "lib/common.aura": "" });
  const items = async (text) => (await editor.ask("completion", await editor.type("p.aura", PREAMBLE + text))) ?? [];
  const labels = async (text, kind) => (await items(text)).filter((item) => !kind || item.kind === kind).map(({ label }) => label);
  return { editor, items, labels };
}

test("fields come from the schemas and the types", async (t) => {
  const { labels } = await completer(t);
  for (const [text, expected] of [
    ["node refund { require r: args.‸", REFUND],
    ["node refund {\n  require r: args.am‸ > 0\n}", REFUND],
    ["node refund {\n  require r: args.‸\n  taints secret\n}\nnode `list-orders`", REFUND],
    ["node refund { require r: if len(args.‸", REFUND],
    ["node refund { require r: args.payee.‸", "bank iban"],
    ["node refund { require r: args.payee.bank.‸ }", "bic"],
    ["node refund { require r: any(t.‸ for t in args.tags) }", "key"],
    ["node refund { require r: args.tags != null and args.tags[0].‸ }", "key"],
    ["node refund { require r: context.‸", "team user"],
    ["node refund { require r: context.team.‸", "name size"],
    ["each get_order { vouches result.‸", "lines status"],
    ["each get_order { drops result.lines.‸", "price sku"],
    ["node refund { require r: sum(c.args.‸ for c in started refund", REFUND],
    ["node refund { require r: any(c.‸ for c in succeeded get_order) }", "args at context node result"],
    ["node refund { require r: any(true for c in succeeded get_order if c.result.‸", "lines status"],
    ["node refund { require r: [l.‸ for c in succeeded get_order for l in c.result.lines]", "price sku"],
    ["node refund { require r: any(any(l.‸ for l in c.result.lines) for c in succeeded get_order)", "price sku"],
    ["node refund { require r: sum(c.args.‸", REFUND],
    ["node refund { require r: last(succeeded get_order).result.‸", "lines status"],
    ["node refund { require r: order.‸\n let order = last(succeeded get_order).result }", "lines status"],
    ["node refund { require r: email(args.id).‸", "local domain"],
    ["node refund each refund | get_order { require r: args.‸", "id"],
    ["node refund flow { start -> refund if args.‸", REFUND],
    ["node refund prove p at refund: args.‸", REFUND],
    ["prove p: always context.‸", "team user"],
    ["fn f(card: Card) = card.‸", "holder number"],
    ["state { page: string card: Card }\nworkflow { start -> get_order if state.‸", "card page"],
    ["state { page: string card: Card }\nnode step { reads card require r: args.card.‸", "holder number"],
    ["probe up(url: string) -> { status: int }\nnode refund { require r: up(args.id).‸", "status"],
  ]) {
    assert.equal((await labels(text, FIELD)).join(" "), expected, text);
  }
});

test("a field has its type and description, and a value its methods", async (t) => {
  const { items, labels } = await completer(t);
  const id = async (text) => (await items(text)).find(({ label }) => label === "id");
  const own = await id("node refund { require r: args.‸");
  assert.deepEqual([own.detail, own.documentation.value], ["string", "The order to refund."]);
  assert.equal((await id("node refund { require r: any(c.args.‸ for c in started get_order)")).documentation.value, "The order's number.");
  assert.deepEqual(await labels("node refund { require r: path(args.id).‸"), ["name", "text", "under", "glob"]);
  assert.ok((await labels("node refund { require r: args.id.‸")).includes("starts_with"));
});

test("an enum's values are offered where it is compared, and replace the string", async (t) => {
  const { editor, items, labels } = await completer(t);
  for (const test of ["== ‸", '!= "‸', '== "la‸"', 'in ["late", ‸', 'not in ["‸"]']) {
    assert.deepEqual(await labels(`node refund { require r: args.reason ${test}`, ENUM_MEMBER), ['"damaged"', '"late"'], test);
  }
  const [, late] = await items('node refund { require r: "😀" != "" and args.reason == "l‸x" }');
  assert.match(TextDocument.applyEdits(editor.document("p.aura"), [late.textEdit]), /reason == "late" }$/);
  assert.deepEqual(await labels('node refund { require r: true else "No ‸" }'), []);
});

test("each place gets the names that can stand there", async (t) => {
  const { labels } = await completer(t);
  const effects = "@edit @outbound @irreversible @billable";
  for (const [text, expected] of [
    ["node ‸", "refund `list-orders` end"],
    ["node refund, ‸", "`list-orders` end"],
    ["@‸", effects],
    ["each ‸", `get_order ${effects}`],
    ["node refund { require r: started refund | ‸", `get_order refund ${effects}`],
    ["node refund { taints ‸", "secret untrusted private"],
    ["node refund { require r: tainted(‸", "secret untrusted private"],
    ["node refund { require r: args.id from user | ‸", "customer user"],
    ["node refund { vouches args.id as ‸", "customer"],
    ["override ‸", "LIMIT"],
    ["node a(x: ‸", "Card bool int number string time duration json map"],
    ["flow { start -> ‸", "get_order end"],
    ["flow { start -> get_order ‸", "on failure at most if"],
    ["state { page: string }\nnode step { reads ‸", "page"],
    ["prove p: get_order ‸", "before excludes leads_to"],
    ['import "lib/‸"', '"lib/common.aura"'],
    ["node refund { require ‸", ""],
    ["// args.‸", ""],
  ]) {
    assert.equal((await labels(text)).filter((label) => !label.startsWith('"std:')).join(" "), expected, text);
  }
  for (const [text, present, absent] of [
    ["‸", "node prove workflow", "require"],
    ["node refund {\n  taints secret\n  ‸\n}", "require ask once", "node"],
    ["import ‸", '"std:coding" "tools.json"', '"p.aura"'],
    ["node refund { let mine = 1 require r: [‸ for x in [1]] } node a() { let other = 1 }", "x mine args LIMIT twice sum started", "other result approved"],
    ["fn f(a: int, b: Card) = ‸", "a b context", "args n"],
    ["node refund { waive ‸", "unguarded_sink", "args"],
    ["node refund { require r: started refund ‸", "since within and", "args"],
    ['import "std:web"\noverride ‸', "LIMIT", "twice"],
  ]) {
    const found = await labels(text);
    assert.deepEqual(present.split(" ").filter((label) => !found.includes(label)), [], text);
    assert.deepEqual(absent.split(" ").filter((label) => found.includes(label)), [], text);
  }
});

test("the functions that are offered are those of the compiler and the manual", async (t) => {
  const { editor, labels } = await completer(t);
  const functions = await labels("prove p: always ‸", 3);
  const manual = readFileSync(new URL("../../../docs/language.md", import.meta.url), "utf8");
  const documented = manual.split("### Functions")[1].split("\n#")[0].match(/(?<=`)\w+(?=\()/g);
  assert.deepEqual(documented.filter((name) => !functions.includes(name)), []);
  await editor.type("p.aura", PREAMBLE + functions.map((name) => `fn f_${name}() = ${name}()`).join("\n"));
  const errors = await editor.diagnostics("p.aura");
  assert.deepEqual(errors.filter(({ code }) => code !== "argument_count"), []);
});
