//! The protocol's life cycle, and which code answers which message.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::process::Command;
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use lsp_server::{Connection, ErrorCode, Message, Notification, Request, RequestId, Response};
use lsp_types::{
    CodeActionParams, Diagnostic, DidChangeTextDocumentParams, DidChangeWorkspaceFoldersParams,
    DidCloseTextDocumentParams, DidOpenTextDocumentParams, PublishDiagnosticsParams, Uri,
};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, from_value, json};

use crate::completion;
use crate::features::{View, actions, diagnostics, formatting, hover, navigation, outline, rename, verdicts};
use crate::locations::path_of;
use crate::proofs::Proofs;
use crate::proofs::worker::News;
use crate::workspace::Workspace;

/// How often the files that are not open are looked at, to see whether they have changed.
const POLL: Duration = Duration::from_secs(1);

pub enum Event {
    Client(Message),
    Disconnected,
    /// From the worker for the proof with this id.
    Prover(u64, News),
}

struct Server {
    connection: Connection,
    workspace: Workspace,
    proofs: Proofs,
    /// What the client shows, by file.
    published: BTreeMap<PathBuf, (Uri, Option<i32>, Vec<Diagnostic>)>,
    /// Requests for quick fixes that wait for a repair.
    waiting: Vec<(RequestId, CodeActionParams)>,
    /// The diagnostics and verdicts that the client has may be out of date.
    has_news: bool,
    refreshes_hints: bool,
    requests_sent: i32,
    is_shut_down: bool,
}

/// Serves a client on standard input and output until it leaves, and tells whether it asked to shut down first.
///
/// `worker` makes a command that runs [`crate::prove`].
pub fn serve(worker: impl Fn() -> Command + 'static) -> Result<bool> {
    let (connection, threads) = Connection::stdio();
    let (id, client) = connection.initialize_start()?;
    connection.initialize_finish(id, introduction())?;

    let (sender, events) = mpsc::channel();
    let (messages, forward) = (connection.receiver.clone(), sender.clone());
    std::thread::spawn(move || {
        messages.into_iter().map(Event::Client).chain([Event::Disconnected]).all(|event| forward.send(event).is_ok())
    });
    let mut workspace = Workspace::default();
    let folders = client["workspaceFolders"].as_array().into_iter().flatten().map(|folder| &folder["uri"]);
    let folders = folders.chain([&client["rootUri"]]).filter_map(|uri| Some(path_of(&uri.as_str()?.parse().ok()?)));
    workspace.folders = folders.collect();
    workspace.folders.dedup();
    let mut server = Server {
        connection,
        workspace,
        proofs: Proofs::new(Box::new(worker), sender),
        published: BTreeMap::new(),
        waiting: Vec::new(),
        has_news: false,
        refreshes_hints: client["capabilities"]["workspace"]["inlayHint"]["refreshSupport"] == true,
        requests_sent: 0,
        is_shut_down: false,
    };
    loop {
        // Edits that have queued up are compiled once.
        let event = events.try_recv().or_else(|_| events.recv_timeout(server.settle()));
        match event {
            Ok(Event::Client(Message::Request(request))) => server.respond(request),
            Ok(Event::Client(Message::Notification(notification))) => server.take(notification),
            Ok(Event::Prover(id, news)) => server.has_news |= server.proofs.hear(id, news),
            Ok(Event::Disconnected) => break,
            Ok(Event::Client(Message::Response(_))) | Err(_) => {}
        }
    }
    let is_shut_down = server.is_shut_down;
    drop(server);
    threads.join()?;
    Ok(is_shut_down)
}

fn introduction() -> Value {
    json!({
        "serverInfo": { "name": "aura", "version": env!("CARGO_PKG_VERSION") },
        "capabilities": {
            "positionEncoding": "utf-16",
            "textDocumentSync": { "openClose": true, "change": 1, "save": true },
            "completionProvider": { "triggerCharacters": [".", "@", "\""] },
            "hoverProvider": true,
            "definitionProvider": true,
            "referencesProvider": true,
            "renameProvider": { "prepareProvider": true },
            "documentSymbolProvider": true,
            "documentFormattingProvider": true,
            "codeActionProvider": { "codeActionKinds": ["quickfix"] },
            "inlayHintProvider": true,
            "workspace": { "workspaceFolders": { "supported": true, "changeNotifications": true } },
        },
    })
}

type Answer = Result<Value, (ErrorCode, String)>;

impl Server {
    fn send(&self, message: impl Into<Message>) {
        // If the client has gone, the end of its input follows.
        _ = self.connection.sender.send(message.into());
    }

    fn reply(&self, id: RequestId, answer: Answer) {
        self.send(match answer {
            Ok(result) => Response::new_ok(id, result),
            Err((code, message)) => Response::new_err(id, code as i32, message),
        });
    }

    fn view(&self) -> View<'_> {
        View { workspace: &self.workspace, proofs: &self.proofs }
    }

    fn refresh(&mut self) {
        if self.workspace.refresh() {
            self.proofs.follow(self.workspace.projects());
            self.has_news = true;
            for (id, _) in std::mem::take(&mut self.waiting) {
                self.reply(id, Err((ErrorCode::ContentModified, "the policy has changed".into())));
            }
        }
    }

    /// Does all that needs no message, and tells how long there is nothing more to do.
    fn settle(&mut self) -> Duration {
        if self.is_shut_down {
            return POLL;
        }
        self.refresh();
        if std::mem::take(&mut self.has_news) {
            self.publish();
        }
        for (id, params) in std::mem::take(&mut self.waiting) {
            self.offer_fixes(id, params);
        }
        self.proofs.start_due().unwrap_or(POLL)
    }

    fn publish(&mut self) {
        let mut old = std::mem::take(&mut self.published);
        for (path, diagnostics) in diagnostics::by_file(self.view()) {
            let Some(uri) = self.workspace.uri(&path) else { continue };
            let shown = (uri, self.workspace.documents.get(&path).map(|document| document.version), diagnostics);
            if old.remove(&path).as_ref() != Some(&shown) {
                self.show(shown.clone());
            }
            self.published.insert(path, shown);
        }
        old.into_values().for_each(|(uri, ..)| self.show((uri, None, Vec::new())));
        if self.refreshes_hints {
            self.requests_sent = self.requests_sent.wrapping_add(1);
            self.send(Request::new(self.requests_sent.into(), "workspace/inlayHint/refresh".into(), ()));
        }
    }

    fn show(&self, (uri, version, diagnostics): (Uri, Option<i32>, Vec<Diagnostic>)) {
        let params = PublishDiagnosticsParams { uri, diagnostics, version };
        self.send(Notification::new("textDocument/publishDiagnostics".into(), params));
    }

    fn take(&mut self, Notification { method, params }: Notification) {
        if let Err(error) = self.apply(&method, params) {
            let message = format!("`{method}` was ignored: {error}");
            self.send(Notification::new("window/logMessage".into(), json!({ "type": 1, "message": message })));
        }
    }

    fn apply(&mut self, method: &str, mut params: Value) -> Result<()> {
        match method {
            "textDocument/didChange" => {
                let DidChangeTextDocumentParams { text_document, mut content_changes } = from_value(params)?;
                let whole = content_changes.pop().filter(|change| change.range.is_none());
                let whole = whole.ok_or_else(|| anyhow!("this server takes whole texts only"))?;
                self.workspace.edit(text_document.uri, text_document.version, whole.text);
                return Ok(());
            }
            "textDocument/didOpen" => {
                let opened = from_value::<DidOpenTextDocumentParams>(params)?.text_document;
                self.workspace.edit(opened.uri, opened.version, opened.text);
            }
            "textDocument/didClose" => {
                let closed = from_value::<DidCloseTextDocumentParams>(params)?.text_document;
                self.workspace.documents.remove(&path_of(&closed.uri));
            }
            "textDocument/didSave" => {}
            "workspace/didChangeWorkspaceFolders" => {
                let event = from_value::<DidChangeWorkspaceFoldersParams>(params)?.event;
                self.workspace.folders.retain(|kept| event.removed.iter().all(|folder| path_of(&folder.uri) != *kept));
                self.workspace.folders.extend(event.added.iter().map(|folder| path_of(&folder.uri)));
            }
            "$/cancelRequest" => {
                let id: RequestId = from_value(params.get_mut("id").map(Value::take).unwrap_or_default())?;
                if self.waiting.extract_if(.., |(waiting, _)| *waiting == id).count() > 0 {
                    self.reply(id, Err((ErrorCode::RequestCanceled, "cancelled".into())));
                }
                return Ok(());
            }
            _ => return Ok(()),
        }
        self.workspace.forget_importers();
        Ok(())
    }

    fn respond(&mut self, Request { id, method, params }: Request) {
        if self.is_shut_down {
            return self.reply(id, Err((ErrorCode::InvalidRequest, "the server has shut down".into())));
        }
        self.refresh();
        let view = self.view();
        let answer = match method.as_str() {
            "textDocument/completion" => call(params, |params| Ok(completion::complete(view, &params))),
            "textDocument/hover" => call(params, |params| Ok(hover::hover(view, &params))),
            "textDocument/definition" => call(params, |params| Ok(navigation::definition(view, &params))),
            "textDocument/references" => call(params, |params| Ok(navigation::references(view, &params))),
            "textDocument/prepareRename" => call(params, |params| rename::prepare(view, &params)),
            "textDocument/rename" => call(params, |params| rename::rename(view, &params)),
            "textDocument/documentSymbol" => call(params, |params| Ok(outline::symbols(view, &params))),
            "textDocument/formatting" => call(params, |params| formatting::format(view, &params)),
            "textDocument/inlayHint" => call(params, |params| Ok(verdicts::hints(view, &params))),
            "textDocument/codeAction" => match from_value(params) {
                Ok(params) => return self.offer_fixes(id, params),
                Err(error) => Err((ErrorCode::InvalidParams, error.to_string())),
            },
            "shutdown" => {
                self.is_shut_down = true;
                self.proofs.follow(std::iter::empty());
                Ok(Value::Null)
            }
            _ => Err((ErrorCode::MethodNotFound, format!("`{method}` is not supported"))),
        };
        self.reply(id, answer);
    }

    fn offer_fixes(&mut self, id: RequestId, params: CodeActionParams) {
        if actions::awaits_repair(self.view(), &params) {
            self.waiting.push((id, params));
        } else {
            self.reply(id, guarded(|| Ok(actions::quick_fixes(self.view(), &params))));
        }
    }
}

fn call<P: DeserializeOwned, R: Serialize>(params: Value, handler: impl FnOnce(P) -> Result<R>) -> Answer {
    let params = from_value(params).map_err(|error| (ErrorCode::InvalidParams, error.to_string()))?;
    guarded(|| handler(params))
}

/// A handler changes nothing, so the server can go on after one has panicked.
fn guarded<R: Serialize>(handler: impl FnOnce() -> Result<R>) -> Answer {
    let outcome = catch_unwind(AssertUnwindSafe(|| anyhow::Ok(serde_json::to_value(handler()?)?)));
    let outcome = outcome.map_err(|_| (ErrorCode::InternalError, "Aura stopped on a fault of its own".to_owned()))?;
    outcome.map_err(|refusal| (ErrorCode::RequestFailed, refusal.to_string()))
}
