//! Probes that are bound to URLs. Every address here is that of a server which the test has started on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::mpsc::{Receiver, channel};

use serde_json::json;

use super::rig::{assert_fails, bound, probe};
use crate::hook::rig::Agent;

/// Answers `/to/ADDRESS` with a redirect, `/loop` with one to itself, `/slow` never, and `/missing` with 404.
struct Site {
    host: String,
    requests: Receiver<String>,
}

impl Site {
    fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (host, (sender, requests)) = (listener.local_addr().unwrap().to_string(), channel());
        std::thread::spawn(move || {
            let mut waiting = Vec::new();
            for mut stream in listener.incoming().map(|stream| BufReader::new(stream.unwrap())) {
                let head: Vec<_> =
                    (&mut stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
                let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
                let mut request = head.join("\n") + "\n";
                (&mut stream).take(length.unwrap_or(0)).read_to_string(&mut request).unwrap();
                let path = request.split(' ').nth(1).unwrap_or_default().to_owned();
                sender.send(request).unwrap();
                let (status, body) = match (path.as_str(), path.strip_prefix("/to/")) {
                    ("/slow", _) => {
                        waiting.push(stream);
                        continue;
                    }
                    (_, Some(target)) => (format!("302 Found\r\nLocation: http://{target}"), ""),
                    ("/loop", _) => ("302 Found\r\nLocation: /loop".to_owned(), ""),
                    ("/missing", _) => ("404 Not Found".to_owned(), r#"{"score":1}"#),
                    ("/score", _) => ("200 OK".to_owned(), r#"{"score":0.9}"#),
                    _ => ("200 OK".to_owned(), "ready"),
                };
                _ = write!(stream.get_mut(), "HTTP/1.1 {status}\r\nConnection: close\r\n\r\n{body}");
            }
        });
        Self { host, requests }
    }

    fn seen(&self) -> Vec<String> {
        self.requests.try_iter().collect()
    }
}

#[test]
fn a_private_address_needs_the_operators_word() {
    let site = Site::start();
    let by_name = site.host.replace("127.0.0.1", "localhost");
    for host in [&site.host, &by_name] {
        assert_fails(probe(&bound(&format!("[page]\nurl = 'http://{host}/'")), "page", ""), "private address");
        let listed = bound(&format!("[page]\nurl = '{{url}}'\nhosts = ['{host}']"));
        assert_fails(probe(&listed, "page", &format!("http://{host}/")), "private address");
    }
    assert!(site.seen().is_empty());
}

#[test]
fn a_value_fills_only_its_place_in_the_address() {
    let site = Site::start();
    let scratch = bound(&format!("[page]\nurl = 'http://{}/items/{{url}}?q={{url}}'\nallow_private = true", site.host));
    assert_eq!(probe(&scratch, "page", "../a?b#c é"), Ok(json!({"status": 200, "body": "ready"})));
    assert!(site.seen()[0].starts_with("GET /items/..%2Fa%3Fb%23c%20%C3%A9?q=..%2Fa%3Fb%23c%20%C3%A9 "));
    assert_fails(probe(&scratch, "page", ".."), "another path");
}

#[test]
fn only_listed_hosts_are_reached_and_only_the_first_gets_the_credentials() {
    let [first, second, unlisted] = [(); 3].map(|()| Site::start());
    let (a, b, c) = (&first.host, &second.host, &unlisted.host);
    let scratch = bound(&format!(
        "[page]\nurl = '{{url}}'\nhosts = ['{a}', '{b}']\nallow_private = true\ntoken_env = 'SERVICE_KEY'"
    ));
    assert_eq!(probe(&scratch, "page", &format!("http://{a}/to/{b}/")).unwrap()["body"], "ready");
    assert!(first.seen()[0].contains("authorization: Bearer made-up") && !second.seen()[0].contains("made-up"));
    for (url, cause) in [
        (format!("http://{c}/"), "not among its `hosts`"),
        (format!("http://{a}/to/{c}/"), "not among its `hosts`"),
        (format!("http://{a}@{c}/"), "holds credentials"),
        (format!("ftp://{a}/"), "not `https://`"),
        (format!("http://{a}/loop"), "more than 5 times"),
    ] {
        assert_fails(probe(&scratch, "page", &url), cause);
    }
    assert!(unlisted.seen().is_empty());
}

#[test]
fn an_endpoint_may_answer_in_json_within_its_limits() {
    let site = Site::start();
    let score = |path: &str, more: &str| {
        let binding = format!(
            "[score]\nurl = 'http://{}{path}'\nmethod = 'POST'\nanswer = 'json'\nallow_private = true",
            site.host
        );
        probe(&bound(&format!("{binding}\n{more}")), "score", "x")
    };
    assert_eq!(score("/score", "timeout = 120"), Ok(json!({"score": 0.9})));
    assert!(site.seen()[0].ends_with("\n{\"value\":\"x\"}"));
    assert_fails(score("/missing", "timeout = 120"), "answered 404");
    assert_fails(score("/loop", "timeout = 120"), "answered 302");
    assert_fails(score("/score", "timeout = 120\nmax_bytes = 12"), "`max_bytes`");
    assert_fails(score("/slow", "timeout = 0.3"), "within its `timeout`");
}

#[test]
fn a_host_that_the_agent_picks_hears_nothing_before_the_approval() {
    let site = Site::start();
    let scratch =
        bound(&format!("[page]\nurl = '{{url}}'\nhosts = ['{}']\nallow_private = true\ntimeout = 120", site.host));
    let agent =
        Agent { options: vec!["--probes", "probes.toml", "--timeout", "600"], ..Agent::new("claude-code", &scratch) };
    let call = || agent.call("by_approved_page", json!({"url": format!("http://{}/private-words", site.host)}));
    let blocked = call();
    assert_eq!((&*blocked.verdict, site.seen().len()), ("deny", 0));
    let id = blocked.reason.split("approvals approve ").nth(1).and_then(|rest| rest.split('`').next()).unwrap();
    scratch.run(&["approvals", "approve", id]).exits(0);
    assert_eq!((&*call().verdict, site.seen().len()), ("pass", 1));

    let doubted = agent.call("by_doubted_page", json!({"url": format!("http://{}/", site.host)}));
    assert_eq!((&*doubted.verdict, site.seen().len()), ("ask", 1));

    let trace = scratch.run(&["ledger", "export"]).exits(0).stdout;
    assert!(trace.contains(r#""postponed":true"#), "{trace}");
    scratch.run_with_input(&["replay", "p.wasm", "-"], trace).exits(0);
}
