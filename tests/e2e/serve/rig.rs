//! A running `aura serve` on loopback, and a client for it.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use reqwest::blocking::{Client, RequestBuilder};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::support::Scratch;

pub const TOKEN: &str = "harness-0123456789abcdef";
pub const ADMIN_TOKEN: &str = "admin-0123456789abcdef";

/// A policy whose `pay` has this budget, and whose `wipe` asks.
pub fn budget(cap: u32) -> String {
    format!(
        "policy budget
         node pay(amount: int, note: string?) {{
           require positive: args.amount > 0
           require cap: sum(c.args.amount for c in started pay) + args.amount <= {cap}
         }}
         node wipe() {{ ask always: true }}"
    )
}

/// A folder with this policy built as `p.wasm`.
pub fn built(policy: &str) -> Scratch {
    let scratch = Scratch::new();
    build(&scratch, "p.wasm", policy);
    scratch
}

pub fn build(scratch: &Scratch, contract: &str, policy: &str) {
    scratch.write("p.aura", policy);
    scratch.run(&["build", "p.aura", "-o", contract]).exits(0);
}

pub fn call(id: impl ToString, tool: &str, args: Value) -> Value {
    json!({"session": "s", "type": "call", "id": id.to_string(), "tool": tool, "args": args})
}

pub fn pay(id: impl ToString, amount: i64) -> Value {
    call(id, "pay", json!({"amount": amount}))
}

pub fn result(id: impl ToString, value: Value) -> Value {
    json!({"session": "s", "type": "result", "id": id.to_string(), "value": value})
}

/// Waits until `find` gives something.
#[track_caller]
pub fn eventually<T>(mut find: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(60);
    loop {
        if let Some(found) = find() {
            return found;
        }
        assert!(Instant::now() < deadline, "it never happened");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// The process, which is killed when this is dropped.
pub struct Server {
    child: Child,
    log: tempfile::NamedTempFile,
    pub url: String,
    pub client: Client,
}

impl Server {
    /// Serves `p.wasm` on a free port.
    pub fn start(scratch: &Scratch, options: &[&str]) -> Self {
        Self::spawn(Self::command(scratch, "127.0.0.1:0").args(options))
    }

    pub fn command(scratch: &Scratch, address: &str) -> Command {
        let mut command = scratch.command();
        command
            .args(["serve", "p.wasm", "--listen", address])
            .env("AURA_TOKEN", TOKEN)
            .env("AURA_ADMIN_TOKEN", ADMIN_TOKEN);
        command
    }

    pub fn spawn(command: &mut Command) -> Self {
        let log = tempfile::NamedTempFile::new().unwrap();
        let child = command.stderr(File::create(log.path()).unwrap()).spawn().unwrap();
        let client = aura_sidecar::http::blocking_client().no_proxy().tls_certs_only([]).build().unwrap();
        let mut server = Self { child, log, url: String::new(), client };
        server.url = eventually(|| {
            assert!(server.child.try_wait().unwrap().is_none(), "{}", server.log());
            Some(server.log().split_once("listening on ")?.1.split_once('\n')?.0.to_owned())
        });
        server
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(self.log.path()).unwrap()
    }

    #[track_caller]
    pub fn await_log(&self, text: &str) {
        eventually(|| self.log().contains(text).then_some(()));
    }

    pub fn pid(&self) -> Pid {
        Pid::from_child(&self.child)
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(self.pid(), signal).unwrap();
    }

    /// Asks it to stop, and gives its exit status.
    pub fn terminate(&mut self) -> Option<i32> {
        self.signal(Signal::TERM);
        self.child.wait().unwrap().code()
    }

    pub fn get(&self, path: &str) -> RequestBuilder {
        self.client.get(format!("{}{path}", self.url))
    }

    pub fn metrics(&self) -> String {
        self.get("/metrics").send().unwrap().text().unwrap()
    }

    /// A request to `/v1/events` with the harness's token.
    pub fn events(&self) -> RequestBuilder {
        self.client.post(format!("{}/v1/events", self.url)).bearer_auth(TOKEN)
    }

    #[track_caller]
    pub fn submit(&self, event: &Value) -> Value {
        let (status, answer) = send(self.events().json(event));
        assert_eq!(status, 200, "{answer}");
        answer
    }

    #[track_caller]
    pub fn verdict(&self, event: &Value) -> String {
        self.submit(event)["verdict"].as_str().unwrap().to_owned()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

/// The status and the JSON body.
#[track_caller]
pub fn send(request: RequestBuilder) -> (u16, Value) {
    let response = request.send().unwrap();
    (response.status().as_u16(), response.json().unwrap_or_default())
}

/// Plays a server for one request, and gives its first line and its body.
pub fn receive(listener: &TcpListener, status: &str) -> (String, Vec<u8>) {
    let mut stream = BufReader::new(listener.accept().unwrap().0);
    let head: Vec<_> = (&mut stream).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
    let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
    let mut body = vec![0; length.parse().unwrap()];
    stream.read_exact(&mut body).unwrap();
    write!(stream.get_mut(), "HTTP/1.1 {status}\r\nContent-Length: 0\r\nConnection: close\r\n\r\n").unwrap();
    (head[0].clone(), body)
}
