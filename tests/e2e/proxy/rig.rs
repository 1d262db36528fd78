//! A running proxy with both of its peers in the test's hands. The server is two `cat`s on named pipes, so a test sees
//! every byte that reaches it, and can answer with any bytes at any time.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::ops::Deref;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::time::Duration;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::Scratch;

/// Turns a hang into a failure.
pub const PATIENCE: Duration = Duration::from_secs(120);
const SECRETS: [&str; 7] =
    ["AURA_TOKEN", "AURA_ADMIN_TOKEN", "AURA_UPSTREAM_TOKEN", "OTEL_EXPORTER_OTLP_HEADERS", "ADA", "BOB", "OTHER"];
const SCRIPTED_SERVER: &str = r#"exec 3<&0; cat <&3 >"$0/to_server" & exec cat "$0/from_server""#;

/// A server that answers every request with an empty result.
pub const AGREEABLE: [&str; 4] = ["sed", "-un", "-E", r#"s/.*"id":([0-9]+).*/{"jsonrpc":"2.0","id":\1,"result":{}}/p"#];
/// The line with which a script tells the client that it runs.
pub const READY: &str = r#"echo '{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}'"#;

/// A policy under which only an error of the tool itself lets a payment be made again.
pub const PAYING: &str = "policy test node pay(n: int, note: string?) { once per args.n retryable }";

/// A policy for tests in which its details do not matter.
pub const POLICY: &str = r#"policy test
node echo(text: string?)
node fetch() -> string {
  ensure no_secret: not result.contains("SECRET") else "The page holds a secret."
  taints untrusted
}
node send() { require clean: not tainted(untrusted) else "The session has read a page." }
node alone() { require alone: not running * }
"#;

/// A folder with a built contract and the default store.
pub struct Site(Scratch);

impl Deref for Site {
    type Target = Scratch;

    fn deref(&self) -> &Scratch {
        &self.0
    }
}

impl Site {
    pub fn new(policy: &str) -> Self {
        Self::with_files(policy, &[])
    }

    pub fn with_files(policy: &str, files: &[(&str, &str)]) -> Self {
        let scratch = Scratch::with(files);
        scratch.write("policy.aura", policy);
        scratch.run(&["build", "policy.aura", "-o", "policy.wasm"]).exits(0);
        Self(scratch)
    }

    /// What a proxy says when it refuses to start.
    pub fn refusal(&self, options: &[&str]) -> String {
        let run = self.run(&[&["proxy", "policy.wasm"], options, &["--", "touch", "started"]].concat()).exits(2);
        assert!(run.stdout.is_empty() && !self.path("started").exists());
        run.stderr
    }

    /// Starts a proxy. Unless the arguments say otherwise, it keeps no call waiting.
    pub fn spawn(&self, arguments: &[&str], errors: impl Into<Stdio>) -> Proxy {
        let mut command = self.command();
        command.args(["proxy", "policy.wasm"]);
        for option in ["--hold", "--approval-wait"].into_iter().filter(|option| !arguments.contains(option)) {
            command.args([option, "0"]);
        }
        command.args(arguments).envs(SECRETS.map(|name| (name, secret(name))));
        // As if it came from a file that Windows saved.
        command.env("AURA_UPSTREAM_TOKEN", format!("\u{feff}{}\r\n", secret("AURA_UPSTREAM_TOKEN")));
        Proxy(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(errors).spawn().unwrap())
    }

    /// A proxy, and its client on stdio.
    pub fn client(&self, arguments: &[&str]) -> (Proxy, Peer) {
        self.client_with(arguments, File::options().create(true).append(true).open(self.path("log")).unwrap())
    }

    pub fn client_with(&self, arguments: &[&str], errors: impl Into<Stdio>) -> (Proxy, Peer) {
        let mut proxy = self.spawn(arguments, errors);
        let (input, output) = (proxy.0.stdin.take().unwrap(), proxy.0.stdout.take().unwrap());
        (proxy, Peer::new(input, || output))
    }

    /// The same in front of a shell script.
    pub fn proxy(&self, options: &[&str], script: &str, argument: &str) -> (Proxy, Peer) {
        self.client(&[options, &["--", "sh", "-c", script, argument]].concat())
    }

    /// A scripted server, and the command that starts it.
    pub fn script(&self) -> (Peer, [String; 4]) {
        let pipes = TempDir::new_in(self.path("")).unwrap().keep();
        let [to_server, from_server] = ["to_server", "from_server"].map(|name| pipes.join(name));
        assert!(Command::new("mkfifo").args([&to_server, &from_server]).status().unwrap().success());
        // Opened for reading too, a named pipe does not wait for its other end.
        let output = File::options().read(true).write(true).open(from_server).unwrap();
        let command = ["sh", "-c", SCRIPTED_SERVER, pipes.to_str().unwrap()].map(String::from);
        (Peer::new(output, || File::open(to_server).unwrap()), command)
    }

    pub fn connect(&self, options: &[&str]) -> Rig {
        let (server, [_, _, script, pipes]) = self.script();
        let mut rig = Rig::new(self.proxy(options, &script, &pipes), server);
        rig.assert_quiet();
        rig
    }
}

/// The value of one of the variables that every proxy gets.
pub fn secret(variable: &str) -> String {
    format!("made-up-secret-of-{variable}")
}

/// The `params` of a modern call to this tool, from a client that can show forms.
pub fn modern(tool: &str) -> Value {
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": { "elicitation": {} },
    });
    json!({ "name": tool, "arguments": {}, "_meta": meta })
}

/// The proxy's process, which does not outlive its test.
pub struct Proxy(pub Child);

impl Proxy {
    pub fn signal(&self, name: &str) {
        assert!(Command::new("sh").args(["-c", &format!("kill -{name} {}", self.0.id())]).status().unwrap().success());
    }

    pub fn status(&mut self) -> Option<i32> {
        self.0.wait().unwrap().code()
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// One end of the connection. It reads only when asked to.
pub struct Peer {
    output: Option<Box<dyn Write>>,
    lines: Receiver<String>,
}

impl Peer {
    fn new<R: Read>(output: impl Write + 'static, input: impl FnOnce() -> R + Send + 'static) -> Self {
        let (sender, lines) = sync_channel(0);
        std::thread::spawn(move || BufReader::new(input()).lines().try_for_each(|line| sender.send(line.ok()?).ok()));
        Self { output: Some(Box::new(output)), lines }
    }

    pub fn send_raw(&mut self, line: impl AsRef<[u8]>) {
        self.output.as_mut().unwrap().write_all(&[line.as_ref(), b"\n"].concat()).unwrap();
    }

    pub fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = json!("2.0");
        self.send_raw(message.to_string());
    }

    pub fn answer(&mut self, request: &Value, result: Value) {
        self.send(json!({ "id": request["id"], "result": result }));
    }

    pub fn receive_raw(&self) -> String {
        self.lines.recv_timeout(PATIENCE).unwrap()
    }

    pub fn receive(&self) -> Value {
        serde_json::from_str(&self.receive_raw()).unwrap()
    }

    pub fn assert_ended(&self) {
        assert_eq!(self.lines.recv_timeout(PATIENCE), Err(RecvTimeoutError::Disconnected));
    }

    pub fn hang_up(&mut self) {
        self.output = None;
    }
}

pub struct Rig {
    pub client: Peer,
    pub server: Peer,
    pub proxy: Proxy,
    last_id: u64,
}

impl Rig {
    pub fn new((proxy, client): (Proxy, Peer), server: Peer) -> Self {
        Self { client, server, proxy, last_id: 1000 }
    }

    /// Shows that nothing else is on its way to either side, and that the proxy carries on.
    pub fn assert_quiet(&mut self) {
        let ping = self.forwarded("ping", json!({}));
        assert_eq!(self.answered(&ping, json!({})), json!({}));
    }

    /// Sends a request under a fresh id, which it returns.
    pub fn request(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        self.client.send(json!({ "id": self.last_id, "method": method, "params": params }));
        self.last_id
    }

    /// Sends a request, and returns it as the server gets it.
    pub fn forwarded(&mut self, method: &str, params: Value) -> Value {
        self.request(method, params);
        let request = self.server.receive();
        assert_eq!(request["method"], method, "{request}");
        request
    }

    /// Sends a request, and returns the answer that the proxy itself gives.
    pub fn refused(&mut self, method: &str, params: Value) -> Value {
        let id = self.request(method, params);
        let answer = self.client.receive();
        assert_eq!(answer["id"], id);
        self.assert_quiet();
        answer
    }

    /// Lets the server answer, and returns the result as the client gets it.
    pub fn answered(&mut self, request: &Value, result: Value) -> Value {
        self.server.answer(request, result);
        self.client.receive()["result"].take()
    }

    /// Starts a call that is allowed.
    pub fn start(&mut self, tool: &str, arguments: Value) -> Value {
        self.forwarded("tools/call", json!({ "name": tool, "arguments": arguments }))
    }

    /// Makes a call that is allowed, and returns its result as the client gets it.
    pub fn complete(&mut self, tool: &str, result: Value) -> Value {
        let call = self.start(tool, json!({}));
        self.answered(&call, result)
    }

    pub fn assert_allows(&mut self, tool: &str) {
        assert_eq!(self.complete(tool, text("done")), text("done"));
    }

    /// Makes a call that is denied, and returns the reason.
    pub fn denial(&mut self, tool: &str, arguments: Value) -> String {
        error_text(&self.refused("tools/call", json!({ "name": tool, "arguments": arguments }))["result"])
    }

    pub fn assert_denies(&mut self, tool: &str, rule: &str) {
        assert_has(&self.denial(tool, json!({})), &format!("`{rule}`"));
    }

    /// Cancels the latest request.
    pub fn cancel(&mut self, forwarded: &Value) {
        self.client.send(json!({ "method": "notifications/cancelled", "params": { "requestId": self.last_id } }));
        assert_eq!(self.server.receive()["params"], json!({ "requestId": forwarded["id"] }));
    }
}

/// A tool's result with this text.
pub fn text(text: &str) -> Value {
    json!({ "content": [{ "type": "text", "text": text }] })
}

/// The text of a result that must have `isError`.
#[track_caller]
pub fn error_text(result: &Value) -> String {
    assert_eq!(result["isError"], true, "{result}");
    result["content"][0]["text"].as_str().unwrap().to_owned()
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in {text:?}");
}
