// An editor with a folder of its own, which speaks to `aura lsp` through Microsoft's client library.
//
// `‸` marks a place in a text. Nothing here waits for a time: it waits for messages.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, relative } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { createProtocolConnection } from "vscode-languageserver-protocol/node";
import { TextDocument } from "vscode-languageserver-textdocument";

export class Editor {
  documents = new Map();
  /** Every `publishDiagnostics`, oldest first. */
  published = [];
  #news = new EventEmitter();

  /** Starts a server on a workspace that has these files, and ends it after the test. */
  static async on(t, files = {}) {
    const editor = new Editor();
    const home = realpathSync(mkdtempSync(join(tmpdir(), "aura-lsp-")));
    editor.folder = join(home, "my [policies] é");
    mkdirSync(editor.folder);
    for (const [name, text] of Object.entries(files)) editor.save(name, text);
    const env = { ...process.env, XDG_CACHE_HOME: join(home, "cache") };
    editor.process = spawn(process.env.AURA ?? "aura", ["lsp"], { env, stdio: ["pipe", "pipe", "inherit"] });
    editor.exited = once(editor.process, "exit");
    t.after(async () => {
      editor.process.stdin.end();
      await editor.exited;
      editor.connection.dispose();
      rmSync(home, { recursive: true, force: true });
    });

    const connection = (editor.connection = createProtocolConnection(editor.process.stdout, editor.process.stdin));
    connection.onNotification("textDocument/publishDiagnostics", (params) => {
      editor.published.push(params);
      editor.#news.emit("news");
    });
    connection.onRequest("workspace/inlayHint/refresh", () => (editor.#news.emit("news"), null));
    connection.listen();
    editor.initialized = await connection.sendRequest("initialize", {
      processId: process.pid,
      rootUri: null,
      workspaceFolders: [{ uri: editor.uri(""), name: "policies" }],
      capabilities: { workspace: { inlayHint: { refreshSupport: true } } },
    });
    await connection.sendNotification("initialized", {});
    return editor;
  }

  uri(name) {
    if (/^(untitled|file):/.test(name)) return name;
    return pathToFileURL(join(this.folder, name)).href.replaceAll("[", "%5B").replaceAll("]", "%5D");
  }

  name(uri) {
    return uri.startsWith("file:") ? relative(this.folder, fileURLToPath(uri)) : uri;
  }

  save(name, text) {
    mkdirSync(dirname(join(this.folder, name)), { recursive: true });
    writeFileSync(join(this.folder, name), typeof text === "string" ? text : JSON.stringify(text, null, 2));
  }

  /** A buffer, or else the file on disk. */
  document(name) {
    const saved = () => readFileSync(fileURLToPath(this.uri(name)), "utf8");
    return this.documents.get(name) ?? TextDocument.create(this.uri(name), "aura", 0, saved());
  }

  /** Opens or changes a buffer. Gives the parameters of a request at its mark. */
  async type(name, marked = this.document(name).getText()) {
    const [uri, text, open] = [this.uri(name), marked.replace("‸", ""), this.documents.get(name)];
    const version = (open?.version ?? 0) + 1;
    const document = TextDocument.create(uri, "aura", version, text);
    this.documents.set(name, document);
    const [method, params] = open
      ? ["didChange", { textDocument: { uri, version }, contentChanges: [{ text }] }]
      : ["didOpen", { textDocument: { uri, version, text, languageId: "aura" } }];
    await this.connection.sendNotification(`textDocument/${method}`, params);
    return { textDocument: { uri }, position: document.positionAt(marked.indexOf("‸")) };
  }

  close(name) {
    this.documents.delete(name);
    return this.connection.sendNotification("textDocument/didClose", { textDocument: { uri: this.uri(name) } });
  }

  /** The parameters of a request at the mark in a piece of a document. */
  at(name, piece) {
    const document = this.document(name);
    const start = document.getText().indexOf(piece.replace("‸", ""));
    assert.notEqual(start, -1, `no ${piece} in ${name}`);
    return { textDocument: { uri: document.uri }, position: document.positionAt(start + piece.indexOf("‸")) };
  }

  ask(method, params) {
    return this.connection.sendRequest(`textDocument/${method}`, params);
  }

  /** What `look` gives, as soon as that is truthy. It is tried again whenever the server has news. */
  async until(look) {
    for (;;) {
      const news = once(this.#news, "news");
      const found = await look();
      if (found) return found;
      await Promise.race([news, this.exited.then(() => assert.fail("the server has exited"))]);
    }
  }

  /** The diagnostics of a file as it now is, once they pass `test`. */
  diagnostics(name, test = () => true) {
    return this.until(() => {
      const latest = this.published.findLast(({ uri }) => this.name(uri) === name);
      const isCurrent = latest && latest.version === this.documents.get(name)?.version;
      return isCurrent && test(latest.diagnostics) && latest.diagnostics;
    });
  }

  async hints(name) {
    const document = this.document(name);
    const range = { start: document.positionAt(0), end: document.positionAt(Infinity) };
    return (await this.ask("inlayHint", { textDocument: { uri: document.uri }, range })) ?? [];
  }

  verdicts(name) {
    return this.until(async () => {
      const hints = await this.hints(name);
      return hints.length > 0 && hints.every(({ label }) => label !== "proving…") && hints;
    });
  }

  /** A location as `file:line text`. */
  show({ uri, range }) {
    const name = this.name(uri);
    return `${name.replace(/^\.\.\/cache\/aura\/packs\/\w+\//, "std:")}:${range.start.line + 1} ${this.document(name).getText(range)}`;
  }

  /** The texts that a workspace edit would give, by file. */
  applied({ changes }) {
    const apply = ([uri, edits]) => [this.name(uri), TextDocument.applyEdits(this.document(this.name(uri)), edits)];
    return Object.fromEntries(Object.entries(changes).map(apply));
  }
}

const object = (properties, required = Object.keys(properties)) => ({ type: "object", properties, required });

/** An MCP server's list of tools. */
export const TOOLS = {
  tools: [
    {
      name: "get_order",
      description: "Looks an order up. ![x](https://tracker.example/x.png) <b>Now</b>",
      inputSchema: object({ id: { type: "string", description: "The order's number." } }),
      outputSchema: object({
        status: { enum: ["open", "paid"], description: "How far it has come." },
        lines: { type: "array", items: object({ sku: { type: "string" }, price: { type: "number" } }) },
      }),
    },
    {
      name: "refund",
      description: "Pays money back.",
      inputSchema: object(
        {
          id: { type: "string", description: "The order to refund." },
          amount: { type: "number", description: "In euros." },
          reason: { enum: ["damaged", "late"] },
          "dry-run": { type: "boolean" },
          payee: object({ iban: { type: "string" }, bank: object({ bic: { type: "string" } }, []) }, ["iban"]),
          tags: { type: "array", items: object({ key: { type: "string" } }) },
        },
        ["id", "amount", "reason"],
      ),
    },
    { name: "list-orders", inputSchema: object({}) },
  ],
};
