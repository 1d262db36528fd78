//! `aura serve` is killed again and again under load, and must lose no answered event and no part of a budget.
//!
//! `AURA_KILLS=200` makes it the full test.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use aura_engine::ledger::Input;
use aura_engine::{EventKind, Store};
use reqwest::blocking::Client;
use serde_json::{Value, json};

use crate::postgres::Cluster;
use crate::serve::rig::{Server, TOKEN, built, eventually};
use crate::support::Scratch;

const CLIENTS: u64 = 6;
const KILLS_TO_A_DATABASE_CRASH: u64 = 25;

/// Each round of calls has its own account and sessions, and asks for more than they hold. So whenever a kill comes,
/// some budgets are partly spent.
const ROUND: u64 = 48;
const SESSIONS_TO_A_ROUND: u64 = 3;
const ACCOUNT_CAP: u64 = 70;
const SESSION_CAP: u64 = 30;

/// Payments meet on an account across sessions. Tips need only their session, so they run in parallel.
fn policy() -> String {
    format!(
        "policy crashes
         node pay(account: int, amount: int) {{
           require account: sum(c.args.amount for c in started pay across sessions within 1d
                                if c.args.account == args.account) + args.amount <= {ACCOUNT_CAP}
         }}
         node tip(account: int, amount: int) {{
           require session: sum(c.args.amount for c in started tip) + args.amount <= {SESSION_CAP}
         }}"
    )
}

/// An event's type and id, and the verdict that it got.
type Answers = HashMap<(&'static str, String), String>;

/// The clients, and what they have in common.
#[derive(Default)]
struct Load {
    /// One for each replica's socket.
    clients: Vec<Client>,
    calls: AtomicU64,
    answered: AtomicU64,
    /// Requests that had been sent when their replica or its database died.
    interrupted: AtomicU64,
    is_over: AtomicBool,
}

/// Ends the load even if the test fails.
struct Ending<'a>(&'a Load);

impl Drop for Ending<'_> {
    fn drop(&mut self) {
        self.0.is_over.store(true, Relaxed);
    }
}

impl Load {
    fn run_client(&self, seed: u64) -> Answers {
        let (mut random, mut answers) = (fastrand::Rng::with_seed(seed), Answers::new());
        while !self.is_over.load(Relaxed) {
            let number = self.calls.fetch_add(1, Relaxed);
            let (id, round, tool) = (number.to_string(), number / ROUND, if random.bool() { "pay" } else { "tip" });
            let session = format!("{round}-{}", random.u64(..SESSIONS_TO_A_ROUND));
            let args = json!({"account": round, "amount": random.u64(1..=9)});
            let verdict = self.submit(
                &json!({"session": session, "type": "call", "id": id, "tool": tool, "args": args}),
                &mut random,
            );
            if verdict == "allow" {
                let result = json!({"session": session, "type": "result", "id": id, "value": "done"});
                answers.insert(("result", id.clone()), self.submit(&result, &mut random));
            }
            answers.insert(("call", id), verdict);
        }
        answers
    }

    /// Tries any replica, under one idempotency key, until one gives a verdict.
    fn submit(&self, event: &Value, random: &mut fastrand::Rng) -> String {
        let key = format!("{}-{}", event["type"], event["id"]);
        let mut was_interrupted = false;
        let answer: Value = eventually(|| {
            let request = self.clients[random.usize(..self.clients.len())].post("http://localhost/v1/events");
            let response = request.bearer_auth(TOKEN).header("Idempotency-Key", &key).json(event).send();
            let answer = response.and_then(|response| response.error_for_status()?.json());
            if let Err(error) = &answer {
                assert!(error.status().is_none_or(|status| status == 503), "{error}");
                was_interrupted |= !error.is_connect();
            }
            answer.ok()
        });
        self.answered.fetch_add(1, Relaxed);
        self.interrupted.fetch_add(was_interrupted.into(), Relaxed);
        answer["verdict"].as_str().unwrap().to_owned()
    }
}

fn survive(scratch: &Scratch, store: &str, replicas: usize, database: Option<&Cluster>) {
    let kills = std::env::var("AURA_KILLS").map_or(6, |kills| kills.parse().unwrap());
    let socket = |replica| scratch.path(&format!("{replica}.sock"));
    let start = |replica| {
        let mut command = Server::command(scratch, &format!("unix:{}", socket(replica).display()));
        Server::spawn(command.args(["--store", store, "--hold", "0", "--log-level", "warn"]))
    };
    let client = |replica| {
        aura_sidecar::http::blocking_client().unix_socket(socket(replica)).tls_certs_only([]).build().unwrap()
    };
    let load = &Load { clients: (0..replicas).map(client).collect(), ..Load::default() };
    let mut servers: Vec<_> = (0..replicas).map(start).collect();
    let (mut random, mut crashes) = (fastrand::Rng::with_seed(0), 0);

    let answers: Answers = thread::scope(|scope| {
        let ending = Ending(load);
        let clients: Vec<_> = (1..=CLIENTS).map(|seed| scope.spawn(move || load.run_client(seed))).collect();
        let mut pause = || {
            let goal = load.answered.load(Relaxed) + random.u64(CLIENTS..CLIENTS * 6);
            eventually(|| (load.answered.load(Relaxed) >= goal).then_some(()));
            thread::sleep(Duration::from_micros(random.u64(..20_000)));
            random.usize(..replicas)
        };
        for kill in 0..kills {
            let victim = pause();
            // Dropping a server sends it `SIGKILL`.
            drop(servers.remove(victim));
            servers.insert(victim, start(victim));
            if let Some(database) = database.filter(|_| kill % KILLS_TO_A_DATABASE_CRASH == 2) {
                pause();
                database.crash();
                database.start();
                crashes += 1;
            }
        }
        drop(ending);
        clients.into_iter().flat_map(|client| client.join().unwrap()).collect()
    });
    drop(servers);

    let denied = audit(&Store::open(store).unwrap(), &answers);
    scratch.run(&["ledger", "verify", "--store", store]).exits(0);
    let interrupted = load.interrupted.load(Relaxed);
    assert!(denied > 0 && interrupted > 0, "the load was too light to show anything");
    println!(
        "{kills} kills, {crashes} database crashes, {} events answered, {interrupted} interrupted, {denied} denied",
        answers.len()
    );
}

/// Checks that the ledger holds each answered event once, with its answer, and that each call was allowed exactly if
/// its budget had room by then. Gives the number that were denied.
fn audit(store: &Store, answers: &Answers) -> usize {
    let (ledger, mut position) = (store.ledger().unwrap(), 0);
    let (mut recorded, mut spent) = (Answers::new(), HashMap::<String, u64>::new());
    while let page @ [.., (last, _)] = &ledger.following("crashes", position, 1000).unwrap()[..] {
        position = *last;
        for (_, entry) in page {
            let verdict = entry.outcome.verdict.unwrap().name();
            let (kind, id) = match &entry.input {
                Input::Event(EventKind::Call { id, tool, args, .. }) => {
                    let args: Value = serde_json::from_str(args).unwrap();
                    let (budget, cap) = match &**tool {
                        "pay" => (args["account"].to_string(), ACCOUNT_CAP),
                        _ => (entry.session.to_string(), SESSION_CAP),
                    };
                    let (spent, amount) = (spent.entry(budget).or_default(), args["amount"].as_u64().unwrap());
                    assert_eq!(verdict == "allow", *spent + amount <= cap, "{spent} had been spent before {entry:?}");
                    *spent += if verdict == "allow" { amount } else { 0 };
                    ("call", id)
                }
                Input::Event(EventKind::Result { id, .. }) => ("result", id),
                other => unreachable!("no client sends {other:?}"),
            };
            assert!(recorded.insert((kind, id.to_string()), verdict.to_owned()).is_none(), "{entry:?} counted twice");
        }
    }
    for (event, verdict) in answers {
        assert_eq!(recorded.get(event), Some(verdict), "{event:?}");
    }
    assert_eq!(recorded.len(), answers.len());
    answers.values().filter(|verdict| *verdict == "deny").count()
}

#[test]
fn sqlite_loses_nothing() {
    let scratch = built(&policy());
    survive(&scratch, scratch.path("store.db").to_str().unwrap(), 1, None);
}

#[test]
fn postgres_loses_nothing_with_two_replicas_and_a_restart() {
    let database = Cluster::new("");
    survive(&built(&policy()), &database.database(), 2, Some(&database));
}
