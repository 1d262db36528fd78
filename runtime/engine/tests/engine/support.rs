//! Builds contracts, and talks to an engine in few words.

use std::path::PathBuf;

use aura_contract::manifest::Assurance;
use aura_contract::{Decimal, time};
use aura_engine::{Contract, Decision, Engine, Event, EventKind, Mode, Store, Submission, Verdict};
use tempfile::TempDir;

pub const BUDGET: &str = "policy payments
    node pay(amount: number) { require budget: sum(c.args.amount for c in started pay) + args.amount <= 100 }";

pub fn wasm(policy: &str) -> Vec<u8> {
    let compiled = aura_compiler::compile_text(policy);
    let Some(typed) = &compiled.policy else { panic!("{policy}\n{:#?}", compiled.diagnostics) };
    aura_codegen::emit(typed, &compiled.sources, Assurance::default())
}

pub fn contract(policy: &str) -> Contract {
    Contract::load(&wasm(policy)).unwrap()
}

pub fn engine(policy: &str, store: &Store) -> Engine {
    Engine::new(contract(policy), store.clone()).unwrap()
}

/// A store's file, in a folder that goes when this does.
pub struct StoreFile(TempDir);

impl StoreFile {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self) -> PathBuf {
        self.0.path().join("state").join("store.db")
    }

    /// A connection of its own, as another process would have.
    pub fn open(&self) -> Store {
        Store::file(&self.path()).unwrap()
    }

    pub fn sql(&self) -> rusqlite::Connection {
        rusqlite::Connection::open(self.path()).unwrap()
    }

    pub fn count(&self, table: &str) -> i64 {
        self.sql().query_row(&format!("SELECT count(*) FROM {table}"), [], |row| row.get(0)).unwrap()
    }
}

pub fn on_stores_with_a_ledger(test: impl Fn(&Store)) {
    test(&Store::temporary().unwrap());
    let file = StoreFile::new();
    test(&file.open());
    test(&crate::postgres::fresh_store());
}

pub fn on_every_store(test: impl Fn(&Store)) {
    test(&Store::memory());
    on_stores_with_a_ledger(test);
}

/// One session. Decisions come back as `allow`, `deny a b`, `ask a` or `none`.
#[derive(Clone, Copy)]
pub struct Agent<'a> {
    engine: &'a Engine,
    session: &'a str,
    submission: Submission<'a>,
}

impl<'a> Agent<'a> {
    pub fn new(engine: &'a Engine, session: &'a str) -> Self {
        Self { engine, session, submission: Submission::default() }.at(0)
    }

    /// With a change to what is said about each event.
    pub fn with(mut self, change: impl FnOnce(&mut Submission<'a>)) -> Self {
        change(&mut self.submission);
        self
    }

    pub fn at(self, seconds: i64) -> Self {
        self.with(|submission| submission.circumstances.now = Some(seconds.into()))
    }

    /// At that many seconds before the present.
    pub fn ago(self, seconds: i64) -> Self {
        self.with(|submission| submission.circumstances.now = Some(ago(seconds)))
    }

    pub fn approved(self) -> Self {
        self.with(|submission| submission.circumstances.approved = true)
    }

    pub fn observed(self) -> Self {
        self.with(|submission| submission.circumstances.mode = Mode::Observe)
    }

    pub fn submit(self, kind: EventKind<'_>) -> Option<Decision> {
        self.engine.decide(&Event { session: self.session.into(), kind }, &self.submission).unwrap()
    }

    pub fn open(self, context: &str) {
        assert_eq!(self.submit(EventKind::Open { context: context.into(), cwd: None }), None);
    }

    pub fn say(self, text: &str) {
        assert_eq!(self.submit(EventKind::User { text: text.into() }), None);
    }

    pub fn cancel(self, id: &str) {
        assert_eq!(self.submit(EventKind::Cancel { id: id.into() }), None);
    }

    pub fn decide(self, id: &str, tool: &str, args: &str) -> Decision {
        self.submit(call(id, tool, args)).unwrap()
    }

    pub fn call(self, id: &str, tool: &str, args: &str) -> String {
        brief(self.submit(call(id, tool, args)))
    }

    pub fn result(self, id: &str, value: &str) -> String {
        brief(self.submit(EventKind::Result { id: id.into(), value: value.into(), error: false }))
    }

    pub fn error(self, id: &str) -> String {
        brief(self.submit(EventKind::Result { id: id.into(), value: "null".into(), error: true }))
    }

    /// A call that is allowed, and then its result.
    #[track_caller]
    pub fn complete(self, tool: &str, args: &str, value: &str) {
        assert_eq!(self.call("complete", tool, args), "allow");
        assert_eq!(self.result("complete", value), "allow");
    }

    pub fn labels(self) -> Vec<String> {
        self.engine.session(self.session).unwrap().labels.iter().map(ToString::to_string).collect()
    }
}

pub fn ago(seconds: i64) -> Decimal {
    time::now().checked_sub(seconds.into()).unwrap()
}

pub fn call<'a>(id: &'a str, tool: &'a str, args: &'a str) -> EventKind<'a> {
    EventKind::Call { id: id.into(), tool: tool.into(), args: args.into(), cwd: None }
}

fn brief(decision: Option<Decision>) -> String {
    let Some(decision) = decision else { return "none".to_owned() };
    let verdict = match decision.verdict {
        Verdict::Allow => "allow",
        Verdict::Ask => "ask",
        Verdict::Deny => "deny",
    };
    [vec![verdict.to_owned()], decision.rules()].concat().join(" ")
}
