//! `serve`, `proxy` and `hook` behind one face, so that each fault is tried on all three.

use std::cell::Cell;
use std::fs;
use std::io::Write;
use std::process::Stdio;

use rustix::process::Pid;
use serde_json::{Value, json};

use crate::proxy::rig::{Rig, Site, error_text, text};
use crate::serve::rig::{Server, send};

pub const FILE: &str = "store.db";
pub const POLICY: &str = "policy faults
    node pay(amount: int) {
      require positive: args.amount > 0
      require cap: sum(c.args.amount for c in started pay within 30d) + args.amount <= 100
    }
    node fetch() -> string { taints untrusted }
    node send() { require clean: not tainted(untrusted) }";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Serve,
    Proxy,
    Hook,
}

enum Process {
    Serve(Server),
    Proxy(Rig),
    /// There is one for each event.
    Hook,
}

/// An adapter on a store, in the session `default`.
pub struct Door<'a> {
    site: &'a Site,
    store: String,
    process: Process,
    /// What is done to each hook before it gets its event.
    treatment: fn(Pid),
    calls: Cell<u32>,
}

/// A call that has started, as its adapter knows it.
pub struct Running(Value);

/// Runs the test for each kind at once, each in a folder of its own.
pub fn each_kind(test: impl Fn(Kind, &Site) + Sync) {
    std::thread::scope(|scope| {
        for kind in [Kind::Serve, Kind::Proxy, Kind::Hook] {
            let test = &test;
            let run = move || {
                let site = Site::new(POLICY);
                site.write("p.wasm", site.read("policy.wasm"));
                test(kind, &site);
            };
            std::thread::Builder::new().name(format!("{kind:?}")).spawn_scoped(scope, run).unwrap();
        }
    });
}

/// The arguments that run this kind on the store.
pub fn arguments(kind: Kind, store: &str) -> Vec<&str> {
    match kind {
        Kind::Serve => vec!["serve", "p.wasm", "--listen", "127.0.0.1:0", "--store", store],
        Kind::Proxy => vec!["proxy", "p.wasm", "--store", store, "--", "cat"],
        Kind::Hook => vec!["hook", "claude-code", "p.wasm", "--store", store, "--timeout", "120"],
    }
}

pub fn hook_event(name: &str, id: &str, tool: &str, args: Value) -> Value {
    json!({
        "session_id": "default", "cwd": "/", "hook_event_name": name, "tool_use_id": id, "tool_name": tool,
        "tool_input": args,
    })
}

/// What the adapter says when it will not start on the store.
pub fn refusal(kind: Kind, site: &Site) -> String {
    let event = hook_event("PreToolUse", "refused", "pay", json!({"amount": 1}));
    site.run_with_input(&arguments(kind, FILE), event.to_string()).exits(2).stderr
}

impl<'a> Door<'a> {
    pub fn open(kind: Kind, site: &'a Site, store: &str) -> Self {
        let process = match kind {
            Kind::Serve => Process::Serve(Server::start(site, &["--store", store])),
            Kind::Proxy => Process::Proxy(site.connect(&["--store", store])),
            Kind::Hook => Process::Hook,
        };
        Self { site, store: store.to_owned(), process, treatment: drop, calls: Cell::new(fastrand::u32(..1 << 30)) }
    }

    /// One on [`FILE`] through which 90 has been paid.
    pub fn spent(kind: Kind, site: &'a Site) -> Self {
        let mut door = Self::open(kind, site, FILE);
        [10, 80].into_iter().for_each(|amount| door.pay(amount).unwrap());
        door
    }

    /// Does this to the process, and to each that comes later.
    pub fn treat(&mut self, treatment: fn(Pid)) {
        self.treatment = treatment;
        match &self.process {
            Process::Serve(server) => treatment(server.pid()),
            Process::Proxy(rig) => treatment(Pid::from_child(&rig.proxy.0)),
            Process::Hook => {}
        }
    }

    /// The call, or what the agent and the operator are told instead.
    pub fn start(&mut self, tool: &str, args: Value) -> Result<Running, String> {
        let id = self.calls.replace(self.calls.get() + 1).to_string();
        match &mut self.process {
            Process::Serve(server) => post(server, &json!({"type": "call", "id": id, "tool": tool, "args": args}))
                .map(|()| Running(json!(id))),
            Process::Proxy(rig) => {
                rig.request("tools/call", json!({"name": tool, "arguments": args}));
                // Whichever of the two reaches the server first shows whether the call was let through.
                rig.request("ping", json!({}));
                let first = rig.server.receive();
                let (outcome, ping) = if first["method"] == "ping" {
                    let log = fs::read_to_string(self.site.path("log")).unwrap();
                    (Err(error_text(&rig.client.receive()["result"]) + &log), first)
                } else {
                    (Ok(Running(first)), rig.server.receive())
                };
                rig.answered(&ping, json!({}));
                outcome
            }
            Process::Hook => {
                let event = hook_event("PreToolUse", &id, tool, args);
                self.hook(&event).map(|()| Running(event))
            }
        }
    }

    /// Gives the call its result, and says whether that was passed without a word.
    pub fn finish(&mut self, Running(mut call): Running) -> bool {
        match &mut self.process {
            Process::Serve(server) => post(server, &json!({"type": "result", "id": call, "value": "a page"})).is_ok(),
            Process::Proxy(rig) => rig.answered(&call, text("a page")) == text("a page"),
            Process::Hook => {
                (call["hook_event_name"], call["tool_response"]) = (json!("PostToolUse"), json!("a page"));
                self.hook(&call).is_ok()
            }
        }
    }

    pub fn pay(&mut self, amount: u32) -> Result<(), String> {
        self.start("pay", json!({"amount": amount})).map(|call| assert!(self.finish(call)))
    }

    #[track_caller]
    pub fn assert_fails(&mut self, cause: &str) {
        let told = self.pay(1).unwrap_err();
        assert!(told.contains(cause), "{told}");
    }

    /// Shows that exactly this much of the budget is left, and spends it.
    #[track_caller]
    pub fn assert_left(&mut self, amount: u32) {
        let told = self.pay(amount + 1).unwrap_err();
        assert!(told.contains("`cap`"), "{told}");
        self.pay(amount).unwrap();
    }

    fn hook(&self, event: &Value) -> Result<(), String> {
        let mut command = self.site.command();
        command.args(arguments(Kind::Hook, &self.store));
        let mut hook = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        (self.treatment)(Pid::from_child(&hook));
        hook.stdin.take().unwrap().write_all(event.to_string().as_bytes()).unwrap();
        let output = hook.wait_with_output().unwrap();
        assert!(matches!(output.status.code(), Some(0 | 2)), "an agent goes ahead after {output:?}");
        let told = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        if output.status.success() && told.trim() == "{}" { Ok(()) } else { Err(told) }
    }
}

impl Drop for Door<'_> {
    /// Kills a proxy before it can see its client leave and close the store.
    fn drop(&mut self) {
        if let Process::Proxy(rig) = &mut self.process {
            _ = rig.proxy.0.kill();
        }
    }
}

fn post(server: &Server, event: &Value) -> Result<(), String> {
    let (_, answer) = send(server.events().json(event).timeout(crate::proxy::rig::PATIENCE));
    if answer["verdict"] == "allow" { Ok(()) } else { Err(format!("{answer}{}", server.log())) }
}
