//! `aura prove`.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::process::Command;
use std::sync::mpsc;

use serde_json::{Value, json};

use crate::support::Scratch;

const POLICY: &str = "policy shop

node refund(order_id: string, amount: number, note: string) {
  require sized: args.amount > 0 and args.amount <= 900
  once per args.order_id
  ask large: args.amount > 200
}
";
const GOAL: &str = "no refund over 200 without approval, and never twice for one order";

fn shop() -> Scratch {
    Scratch::with(&[("shop.aura", POLICY)])
}

#[track_caller]
fn prove(scratch: &Scratch, args: &[&str], status: i32) -> Value {
    scratch.run(&[&["prove", "--format", "json"], args].concat()).exits(status).json().remove(0)
}

#[test]
fn each_verdict_has_its_exit_status() {
    let scratch = shop();
    let report = prove(&scratch, &[GOAL], 0);
    assert_eq!((&report["goal"], &report["verdict"]), (&json!(GOAL), &json!("PROVED")));
    assert_eq!(report["claims"][0]["property"], "prove goal at refund: approved or args.amount <= 200");
    assert_eq!(report["claims"][1]["text"], "never twice for one order");

    let report = prove(&scratch, &["no refund over 100 without approval, and never twice for one order"], 2);
    assert_eq!(report["verdict"], "UNPROVED");
    assert!(report["claims"][0]["suggestion"].as_str().unwrap().contains("args.amount > 100"), "{report}");

    let partial = "refunds are always positive, and no refund on Sundays";
    assert_eq!(prove(&scratch, &[partial], 0)["verdict"], "PARTIAL");
    assert_eq!(prove(&scratch, &[partial, "--strict"], 2)["claims"][1]["cause"], "`Sundays` is not understood");
    assert_eq!(prove(&scratch, &["customers are happy"], 3)["verdict"], "UNRESOLVABLE");
    prove(&scratch, &[""], 3);
    scratch.run(&["prove", GOAL, "--policy", "missing.aura"]).exits(1);
    scratch.run(&["prove", &"never ".repeat(500)]).exits(1);
    scratch.run(&["prove", GOAL, "--stict"]).exits(1);
}

#[test]
fn an_explanation_has_the_rules_of_a_proof_or_the_counterexample() {
    let scratch = shop();
    let shown = scratch.run(&["prove", "refunds over 200 need approval", "--explain"]).exits(0).stdout;
    assert!(shown.contains("shop.aura:6:3: ask large") && !shown.contains("sized"), "{shown}");
    let shown = scratch.run(&["prove", "no refund over 200", "--explain"]).exits(2).stdout;
    assert!(shown.contains("1. The agent calls `refund`"), "{shown}");
}

#[test]
fn a_vacuous_proof_says_so() {
    let scratch = shop();
    assert!(scratch.run(&["prove", "refunds over 5000 need approval"]).exits(0).stdout.contains("PROVED (vacuously)"));
    assert_eq!(prove(&scratch, &["refunds over 500 need approval"], 0)["claims"][0]["vacuous"], false);
}

#[test]
fn a_quotation_stays_text() {
    let report = prove(&shop(), &[r#"the note never contains ‘") or true // \’"#], 2);
    assert_eq!(report["claims"][0]["property"], r#"prove goal at refund: not args.note.contains("\") or true // \\")"#);
}

#[test]
fn a_goal_can_be_asked_of_an_earlier_commit() {
    let scratch = shop();
    for args in
        ["init -q", "add .", "-c user.name=t -c user.email=t@t.example -c commit.gpgsign=false commit -qm first"]
    {
        assert!(Command::new("git").args(args.split(' ')).current_dir(scratch.path("")).status().unwrap().success());
    }
    scratch.write("shop.aura", POLICY.replace("200", "300"));
    prove(&scratch, &[GOAL], 2);
    prove(&scratch, &[GOAL, "--at", "HEAD"], 0);
    scratch.run(&["prove", GOAL, "--at", "nowhere"]).exits(4);
}

#[test]
fn saved_goals_are_decided_again_strictly() {
    let scratch = shop();
    scratch.run(&["prove", "--all"]).exits(1);
    scratch.write("aura.toml", "\u{feff}# Ours.\r\n");
    for goal in [GOAL, "the agent can refund more than 500", GOAL] {
        prove(&scratch, &[goal, "--save"], 0);
    }
    scratch.run(&["prove", "refunds are positive, and the moon is cheese", "--save"]).exits(1);
    let saved = String::from_utf8(scratch.read("aura.toml")).unwrap();
    assert!(saved.contains("# Ours.\r\n") && saved.matches("[[proofs]]").count() == 2, "{saved}");
    assert_eq!(scratch.run(&["prove", "--all", "--format", "json"]).exits(0).json().len(), 2);

    // Neither a reworded goal nor a reworded property passes on the strength of the other.
    for (old, new) in
        [("over 200", "over 20"), ("over 200", "over lots"), ("<= 200", "<= 20"), ("<= 200", "<= 200 node x()")]
    {
        scratch.write("aura.toml", saved.replace(old, new));
        scratch.run(&["prove", "--all"]).exits(2);
    }
    for (old, new, cause) in [("[[proofs]]", "[[proof]]", "under `proof`"), ("goal =", "goal", "line 4: ")] {
        scratch.write("aura.toml", format!("# Ours.\n\n{}", saved[saved.find("[[").unwrap()..].replacen(old, new, 1)));
        assert!(scratch.run(&["prove", "--all"]).exits(1).stderr.contains(cause));
    }
    scratch.write("aura.toml", &saved);
    scratch.write("shop.aura", POLICY.replace("900", "400"));
    scratch.run(&["prove", "--all"]).exits(2);
    scratch.write("aura.toml", "version = 2");
    assert!(scratch.run(&["prove", "--all"]).exits(1).stderr.contains("another version"));
}

/// A model that gives these answers in turn and then goes away, and the requests that it got.
fn model(answers: &'static [&'static str]) -> (String, mpsc::Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (url, (sender, requests)) = (format!("http://{}/v1", listener.local_addr().unwrap()), mpsc::channel());
    std::thread::spawn(move || {
        for (answer, stream) in answers.iter().zip(listener.incoming()) {
            let (mut stream, mut request) = (BufReader::new(stream.unwrap()), String::new());
            while !request.ends_with("\r\n\r\n") {
                stream.read_line(&mut request).unwrap();
            }
            let length =
                request.lines().find_map(|line| line.strip_prefix("content-length: ")).unwrap().parse().unwrap();
            stream.by_ref().take(length).read_to_string(&mut request).unwrap();
            sender.send(request).unwrap();
            let body = json!({ "choices": [{ "message": { "content": answer } }] }).to_string();
            write!(
                stream.get_mut(),
                "HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}",
                body.len()
            )
            .unwrap();
        }
    });
    (url, requests)
}

#[test]
fn a_resolver_only_proposes_and_is_asked_once() {
    let (url, requests) = model(&[
        "```aura\nprove goal at refund: args.amount <= 900\n```",
        "prove goal at refund: args.amount <= 5",
        "prove goal: always true",
        "each refund { require no: args.amount < 5 } prove goal at refund: args.amount <= 5",
    ]);
    let scratch = shop();
    let ask = |goal, status| prove(&scratch, &[goal, "--resolver", &url, "--model", "m"], status);
    assert_eq!(ask(GOAL, 0)["claims"][0]["proposed"], false);
    for _ in 0..2 {
        assert_eq!(ask("refunds are sensible", 0)["claims"][0]["proposed"], true);
    }
    let asked: Vec<_> = requests.try_iter().collect();
    assert!(matches!(&asked[..], [only] if only.starts_with("POST /v1/chat/completions") && only.contains("sensible")));
    ask("refunds are trifling", 2);
    ask("refunds are lovely", 3);
    ask("refunds are minuscule", 3);

    prove(&scratch, &["refunds are sensible"], 3);
    prove(&scratch, &["refunds are sensible", "--save", "--resolver", &url, "--model", "m"], 0);
    assert!(scratch.run(&["prove", "--all"]).exits(0).stdout.contains("PROVED (as a model read it)"));
}
