// The grammar, run by the tokenizer and the regular expressions that VS Code uses.

import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { test } from "node:test";
import oniguruma from "vscode-oniguruma";
import textmate from "vscode-textmate";

const read = (path) => readFileSync(new URL(path, import.meta.url), "utf8");

await oniguruma.loadWASM(readFileSync(createRequire(import.meta.url).resolve("vscode-oniguruma/release/onig.wasm")));
const registry = new textmate.Registry({
  onigLib: Promise.resolve(oniguruma),
  loadGrammar: async () => JSON.parse(read("../aura.tmLanguage.json")),
});
const grammar = await registry.loadGrammar("source.aura");

function tokens(line) {
  const { tokens } = grammar.tokenizeLine(line, textmate.INITIAL);
  return tokens.map(({ startIndex, endIndex, scopes }) => [line.slice(startIndex, endIndex), scopes.at(-1)]);
}

const keywords = (line) =>
  tokens(line)
    .filter(([, scope]) => /^(keyword\.(control|operator\.wordlike)|storage\.type)/.test(scope))
    .map(([text]) => text)
    .join(" ");

test("keywords are marked where they are keywords, and not where they are names", () => {
  for (const [line, expected] of [
    ['import "tools.json" prefix "crm_"', "import prefix"],
    ["@billable node pay(type: string, from: string, label: int)", "node"],
    ['each "a_*" | @edit { taints untrusted if result.if }', "each taints if"],
    ['  require once: args.from from user and not label else "x"', "require from and not else"],
    ["  let type = times + before", "let"],
    ["  ask reads: reads and node or each in input", "ask and or in"],
    ["  vouches [c.id for c in result] as member", "vouches for in as"],
    ["  once per args.id across sessions retryable", "once per across sessions retryable"],
    ["fn recent() = count(started pay since said within 24h)", "fn started since said within"],
    ["  a -> b on failure at most 3 times if ok", "on failure at most times if"],
    ["prove p at pay: approved", "prove at"],
    ["prove p: always not failed pay", "prove always not failed"],
    ["prove p: a before b", "prove before"],
    ["prove p: ctl AG (a implies E[b U end])", "prove ctl AG implies E U"],
    ["state { input request: string merged by add taints private }", "state input merged by taints"],
    ["workflow except mail at most 25 steps {", "workflow except at most steps"],
    ["  fork plan -> each quote", "fork each"],
    ["  inferred reads page attests deterministic seed 1", "inferred reads attests deterministic seed"],
    ["  drops result.ssn masks secrets", "drops masks secrets"],
    ['probe page(url: string) -> json calibration gate = "gate.json"', "probe calibration"],
  ]) {
    assert.equal(keywords(line), expected, line);
  }
});

test("literals, names and comments get their scopes", () => {
  for (const [line, text, scope] of [
    ["x < 1_000.5e3", "1_000.5e3", "constant.numeric"],
    ["within 1.5h", "1.5h", "constant.numeric"],
    ['"a\\n"', "\\n", "constant.character.escape"],
    ['"a\\d"', "\\d", "invalid.illegal.escape"],
    ['r"\\d\\" and', 'r"\\d\\"', "string.quoted.other.raw"],
    ['"https://a" // b', "// b", "comment.line.double-slash"],
    ["/// Pays.", "/// Pays.", "comment.line.documentation"],
    ["node `get//env`", "`get//env`", "entity.name.function"],
    ["@outbound", "@outbound", "storage.modifier"],
    ["args.result", "result", "variable.other.property"],
    ["x.starts_with(y)", "starts_with", "entity.name.function"],
    ["(a: map[int], ..)", "int", "support.type"],
  ]) {
    assert.equal(new Map(tokens(line)).get(text), `${scope}.aura`, line);
  }
});

test("a string that is not closed ends with its line", () => {
  const { ruleStack } = grammar.tokenizeLine('require a: "open', textmate.INITIAL);
  assert.equal(ruleStack.depth, 1);
});

test("every line that begins a declaration or a clause in the example policies begins with a keyword", () => {
  const names = readdirSync(new URL("../../../policies", import.meta.url), { recursive: true });
  const lines = names.filter((name) => name.endsWith(".aura")).flatMap((name) => read(`../../../policies/${name}`).split("\n"));
  const starts = lines.filter((line) => /^[a-z]+ |^ {2}(require|ask|ensure|let|taints|vouches|once|waive) /.test(line));
  assert.ok(starts.length > 500);
  for (const line of starts) assert.ok(keywords(line).startsWith(line.match(/[a-z]+/)[0]), line);
});
