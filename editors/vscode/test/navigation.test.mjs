// Hover, definitions, references and the outline.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Editor, TOOLS } from "./editor.mjs";

const FILES = {
  "tools.json": TOOLS,
  "common.aura": `/// The most that is paid unasked.
const LIMIT = 200
type Card = {
  /// As it is printed.
  holder: string,
}
fn is_small(amount: number) = amount <= LIMIT
`,
  "other.aura": 'policy other\nimport "common.aura"\nnode tip(amount: number) { require r: args.amount < LIMIT }',
  "shop.aura": `policy shop
import "common.aura"
import "tools.json" prefix "shop_"
import "std:coding"
override KNOWN_HOSTS = ["shop.example"]
node "shop_get_*"
/// Only for paid orders.
node shop_refund {
  let order = last(c for c in succeeded shop_get_order if c.args.id == args.id).result
  require paid: order.status == "paid"
  ask large: not is_small(args.amount) or args.amount > LIMIT
}
node charge(card: Card) {
  require named: any(len(order) > 0 for order in [args.card.holder])
}
each charge { taints private }
`,
};

async function opened(t) {
  const editor = await Editor.on(t, FILES);
  await editor.type("shop.aura");
  return editor;
}

test("hover gives types, comments and descriptions", async (t) => {
  const editor = await opened(t);
  for (const [piece, expected] of [
    ["args.am‸ount", /amount: number[^]*In euros/],
    ["c.args.i‸d", /id: string\n```\n\nThe order's number\.$/],
    ["== args.i‸d", /id: string\n```\n\nThe order to refund\.$/],
    ["order.sta‸tus", /status: "open" \| "paid"[^]*How far/],
    ["card.hol‸der", /holder: string[^]*As it is printed/],
    ["let or‸der", /order: { lines: \[{ price: number, sku: string }\]/],
    ["for or‸der in", /order: string/],
    ["LIM‸IT", /const LIMIT = 200[^]*`int`[^]*paid unasked/],
    ["is_sm‸all", /fn is_small\(amount: number\)[^]*Gives `bool`/],
    ["node shop_re‸fund", /node shop_refund\([^]*Only for paid orders[^]*Pays money back/],
    ["la‸st(", /last\(list: \[T\]\) -> T/],
    ["succ‸eeded", /result was delivered/],
    ['"shop_g‸et_*"', /^`shop_get_order`$/],
    // A tool's description is another's text, so it makes no image or HTML.
    ["succeeded shop_g‸et_order", /Looks an order up\. !\\\[x\\\]\(.* \\<b\\>Now/],
  ]) {
    assert.match((await editor.ask("hover", editor.at("shop.aura", piece))).contents.value, expected);
  }
});

test("a definition is found in its block, an import, a tool list or a pack", async (t) => {
  const editor = await opened(t);
  for (const [piece, expected] of [
    ["paid: or‸der", /^shop.aura:9 order$/],
    ["len(or‸der)", /^shop.aura:14 order$/],
    ["each cha‸rge", /^shop.aura:13 charge$/],
    ["args.ca‸rd", /^shop.aura:13 card$/],
    ["LIM‸IT", /^common.aura:2 LIMIT$/],
    ["card.hol‸der", /^common.aura:5 holder$/],
    ['"comm‸on.aura"', /^common.aura:1 $/],
    ["node shop_re‸fund", /^tools.json:\d+ "refund"$/],
    ["succeeded shop_g‸et_order", /^tools.json:4 "get_order"$/],
    ["c.args.i‸d", /^tools.json:9 "id"$/],
    ["order.sta‸tus", /^tools.json:\d+ "status"$/],
    ["KNOWN_‸HOSTS", /^std:coding.aura:\d+ KNOWN_HOSTS$/],
  ]) {
    const found = await editor.ask("definition", editor.at("shop.aura", piece));
    assert.match(found.map((location) => editor.show(location)).join("\n"), expected);
  }
});

test("the way goes on inside a pack, whose copy gets no errors of its own", async (t) => {
  const editor = await opened(t);
  const [{ uri }] = await editor.ask("definition", editor.at("shop.aura", '"std:co‸ding"'));
  await editor.type(editor.name(uri));
  const [found] = await editor.ask("definition", editor.at(editor.name(uri), "is_sec‸ret("));
  assert.match(editor.show(found), /^std:.*files.aura:\d+ is_secret$/);
  assert.deepEqual(await editor.diagnostics(editor.name(uri)), []);
});

test("references reach the policies that share a file, open or not", async (t) => {
  const editor = await opened(t);
  const references = async (piece, includeDeclaration) => {
    const found = await editor.ask("references", { ...editor.at("shop.aura", piece), context: { includeDeclaration } });
    return found.map((location) => editor.show(location)).sort();
  };
  assert.deepEqual(await references("LIM‸IT", false), ["common.aura:7 LIMIT", "other.aura:3 LIMIT", "shop.aura:11 LIMIT"]);
  assert.deepEqual(await references("let or‸der", true), ["shop.aura:10 order", "shop.aura:9 order"]);
  assert.deepEqual(await references("args.am‸ount", false), ["shop.aura:11 amount", "shop.aura:11 amount"]);
});

test("the outline has the declarations, and the rules under them", async (t) => {
  const editor = await opened(t);
  const symbols = await editor.ask("documentSymbol", { textDocument: { uri: editor.uri("shop.aura") } });
  const outline = symbols.map(({ name, children }) => [name, ...children.map((child) => child.name)].join(" > "));
  assert.deepEqual(outline.slice(-4), ['node "shop_get_*"', "shop_refund > order > paid > large", "charge > named", "each charge"]);
});
