//! The server's process, and every way in which a connection ends.

use std::process::{Command, Stdio};

use serde_json::json;

use super::rig::{POLICY, Proxy, READY, Site, assert_has, error_text, secret, text};

#[test]
fn calls_in_flight_finish_after_the_client_closes_its_output() {
    let site = Site::new(POLICY);
    let mut rig = site.connect(&[]);
    rig.forwarded("subscriptions/listen", json!({}));
    let call = rig.start("echo", json!({}));
    rig.server.send(json!({ "id": "r", "method": "roots/list" }));
    rig.client.receive();
    rig.client.hang_up();
    assert_has(rig.server.receive()["error"]["message"].as_str().unwrap(), "the client has gone");
    assert_eq!(rig.answered(&call, text("done")), text("done"));
    rig.server.assert_ended();
    rig.server.hang_up();
    assert_eq!(rig.proxy.status(), Some(0));
}

#[test]
fn a_server_that_stays_is_terminated_and_then_killed_with_its_children() {
    let site = Site::new(POLICY);
    assert!(Command::new("mkfifo").arg(site.path("alive")).status().unwrap().success());
    let stubborn = format!("trap 'touch terminated' TERM; {READY}; while :; do sleep 1; done");
    let (mut proxy, mut client) = site.proxy(&[], r#"exec 3>alive; sh -c "$0" & wait"#, &stubborn);
    let alive = std::fs::File::open(site.path("alive")).unwrap();
    client.receive();
    client.hang_up();
    assert_eq!(proxy.status(), Some(0));
    assert!(site.path("terminated").exists());
    // The pipe ends when the last process that holds it has gone.
    assert_eq!(std::io::read_to_string(alive).unwrap(), "");
}

#[test]
fn a_signal_cancels_the_calls_and_stops_the_server() {
    let site = Site::new(POLICY);
    for (signal, status) in [("TERM", 143), ("INT", 130)] {
        let mut rig = site.connect(&[]);
        rig.assert_allows("alone");
        rig.start("echo", json!({}));
        rig.proxy.signal(signal);
        assert_has(&error_text(&rig.client.receive()["result"]), "shutting down");
        rig.server.assert_ended();
        rig.server.hang_up();
        assert_eq!(rig.proxy.status(), Some(status));
    }
}

#[test]
fn a_server_that_dies_fails_its_calls() {
    let site = Site::new(&format!("{POLICY} node later() {{ require failed: count(failed echo) == 3 }}"));
    for (script, status) in [("read call; exit 7", 7), ("read call; exit 0", 1), ("read call; kill -KILL $$", 137)] {
        let (mut proxy, mut client) = site.proxy(&[], script, "server");
        client.send(json!({ "id": 1, "method": "tools/call", "params": { "name": "echo" } }));
        assert_has(&error_text(&client.receive()["result"]), "the server has gone");
        client.assert_ended();
        assert_eq!(proxy.status(), Some(status));
    }
    site.connect(&[]).assert_allows("later");
}

#[test]
fn a_client_that_no_longer_listens_ends_the_connection() {
    let site = Site::new(POLICY);
    let (unread, output) = std::io::pipe().unwrap();
    drop(unread);
    let chatter = format!("{READY}; cat");
    let mut command = site.command();
    command.args(["proxy", "policy.wasm", "--", "sh", "-c", &chatter]);
    let mut proxy = Proxy(command.stdin(Stdio::piped()).stdout(output).stderr(Stdio::null()).spawn().unwrap());
    let _open = proxy.0.stdin.take();
    assert_eq!(proxy.status(), Some(1));
}

#[test]
fn the_server_inherits_no_token() {
    let site = Site::new(POLICY);
    let (mut proxy, _client) = site.proxy(
        &[],
        r#"echo "$AURA_TOKEN/$AURA_ADMIN_TOKEN/$AURA_UPSTREAM_TOKEN$OTEL_EXPORTER_OTLP_HEADERS/$OTHER" >seen"#,
        "server",
    );
    assert_eq!(proxy.status(), Some(0));
    assert_eq!(std::fs::read_to_string(site.path("seen")).unwrap(), format!("///{}\n", secret("OTHER")));
}
