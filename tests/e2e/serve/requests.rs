//! Requests that never reach the engine.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::os::unix::fs::PermissionsExt;

use serde_json::Value;

use super::rig::*;

#[test]
fn only_the_harness_token_reports_events() {
    let scratch = built(&budget(1));
    let server = Server::start(&scratch, &[]);
    let post = || server.client.post(format!("{}/v1/events", server.url)).json(&pay(1, 1));
    for request in
        [post(), post().bearer_auth("wrong"), post().bearer_auth(ADMIN_TOKEN), post().basic_auth(TOKEN, Some(""))]
    {
        assert_eq!(send(request).0, 401);
    }
    assert_eq!(server.verdict(&pay(1, 1)), "allow");
}

#[test]
fn a_token_that_is_not_set_is_made_once_and_kept_private() {
    let scratch = built(&budget(9));
    let start =
        || Server::spawn(Server::command(&scratch, "0").env_remove("AURA_TOKEN").env_remove("AURA_ADMIN_TOKEN"));
    let first = start();
    let token = String::from_utf8(scratch.read(".state/aura/token")).unwrap();
    assert!(!first.log().contains(token.trim()));
    assert_ne!(scratch.read(".state/aura/admin-token"), token.as_bytes());
    assert_eq!(scratch.path(".state/aura/token").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    let second = start();
    let request = second.client.post(format!("{}/v1/events", second.url)).bearer_auth(token.trim());
    assert_eq!(send(request.json(&pay(1, 1))).0, 200);
}

#[test]
fn a_token_may_come_from_a_file_that_windows_saved() {
    let scratch = built(&budget(9));
    let saved = format!("\u{feff}{TOKEN}\r\n");
    std::fs::set_permissions(scratch.write(".state/aura/token", &saved), PermissionsExt::from_mode(0o600)).unwrap();
    for (id, variable) in [saved.as_str(), ""].into_iter().enumerate() {
        let server = Server::spawn(Server::command(&scratch, "0").env("AURA_TOKEN", variable));
        assert_eq!(server.verdict(&pay(id, 1)), "allow");
    }
}

#[test]
fn weak_or_equal_tokens_are_refused() {
    let scratch = built(&budget(9));
    for (token, complaint) in [("short", "too short"), (ADMIN_TOKEN, "must differ")] {
        let output = Server::command(&scratch, "0").env("AURA_TOKEN", token).output().unwrap();
        assert_eq!(output.status.code(), Some(2));
        assert!(String::from_utf8(output.stderr).unwrap().contains(complaint));
    }
}

#[test]
fn a_body_that_is_no_event_gets_its_cause() {
    let scratch = built(&budget(9));
    let server = Server::start(&scratch, &[]);
    let long_name = format!(r#"{{"type":"end","session":"{}"}}"#, "s".repeat(2000));
    for (body, cause) in [
        (&b""[..], "no event"),
        (b"\xff\xfe", "utf-8"),
        (&[b'['; 100_000], "no event"),
        (br#"{"type":"call","tool":"pay"}"#, "`id`"),
        (br#"{"type":"end","type":"user"}"#, "`type`"),
        (long_name.as_bytes(), "`session` is longer"),
    ] {
        let (status, answer) = send(server.events().body(body.to_vec()));
        assert_eq!(status, 400);
        assert!(answer["error"].as_str().unwrap().contains(cause), "{answer}");
    }
    assert_eq!(send(server.events().body(format!("\u{feff}{}\r\n", pay(1, 1)))).1["verdict"], "allow");
}

#[test]
fn an_oversize_body_is_refused_before_it_is_sent() {
    let scratch = built(&budget(9));
    let server = Server::start(&scratch, &[]);
    let mut stream = TcpStream::connect(server.url.trim_start_matches("http://")).unwrap();
    let headers = format!("Host: localhost\r\nAuthorization: Bearer {TOKEN}\r\nContent-Length: 999999999");
    write!(stream, "POST /v1/events HTTP/1.1\r\n{headers}\r\n\r\n").unwrap();
    let mut status = [0; 12];
    stream.read_exact(&mut status).unwrap();
    assert_eq!(&status, b"HTTP/1.1 413");
}

#[test]
fn a_flood_is_refused() {
    let scratch = built(&budget(1000));
    let server = Server::start(&scratch, &["--max-rate", "1", "--store", "memory"]);
    let refusal =
        (0..100).map(|id| send(server.events().json(&pay(id, 1)))).find(|(status, _)| *status != 200).unwrap();
    assert_eq!(refusal.0, 429);
    assert!(refusal.1["error"].as_str().unwrap().contains("--max-rate"));
}

#[test]
fn foreign_hosts_and_origins_are_refused() {
    let scratch = built(&budget(9));
    let server = Server::start(&scratch, &["--allow-host", "aura.corp.example"]);
    let status = |name, value: &str| server.get("/healthz").header(name, value).send().unwrap().status();
    for (name, value) in [
        ("Host", "rebound.example"),
        ("Origin", "https://page.example"),
        ("Origin", "null"),
        ("Origin", "http://127.0.0.1:1"),
    ] {
        assert_eq!(status(name, value), 403, "{name}: {value}");
    }
    for (name, value) in [("Host", "localhost:9"), ("Host", "Aura.Corp.Example:443"), ("Origin", server.url.as_str())] {
        assert_eq!(status(name, value), 200, "{name}: {value}");
    }
}

#[test]
fn the_openapi_document_describes_the_routes_and_the_decision() {
    let scratch = built(&budget(9));
    let server = Server::start(&scratch, &[]);
    let document: Value = server.get("/openapi.json").send().unwrap().json().unwrap();
    for (path, methods) in document["paths"].as_object().unwrap() {
        if methods.get("get").is_some_and(|get| get.get("security").is_none()) {
            assert_eq!(server.get(path).send().unwrap().status(), 200, "{path}");
        }
    }
    let described = &document["components"]["schemas"]["Decision"]["properties"];
    let answer = server.submit(&call(1, "wipe", serde_json::json!({})));
    assert!(answer.as_object().unwrap().keys().all(|field| described.get(field).is_some()), "{answer}");
}
