// Starts `aura lsp`, and starts it again when asked to or when the program's path changes.

const vscode = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;
// Restarts wait for each other, so that no server is left running.
let lastRestart = Promise.resolve();

async function start() {
  const command = vscode.workspace.getConfiguration("aura").get("path");
  const documentSelector = ["file", "untitled"].map((scheme) => ({ scheme, language: "aura" }));
  client = new LanguageClient("aura", "Aura", { command, args: ["lsp"] }, { documentSelector });
  try {
    await client.start();
  } catch {
    vscode.window.showErrorMessage("Aura's language server did not start. Install aura, or set aura.path to it.");
  }
}

async function stop() {
  if (client?.isRunning()) await client.stop();
}

function restart() {
  lastRestart = lastRestart.then(stop).then(start, start);
  return lastRestart;
}

function activate(context) {
  context.subscriptions.push(
    vscode.commands.registerCommand("aura.restart", restart),
    vscode.workspace.onDidChangeConfiguration((change) => change.affectsConfiguration("aura.path") && restart()),
  );
  return restart();
}

module.exports = { activate, deactivate: stop };
