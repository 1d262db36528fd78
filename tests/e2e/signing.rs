//! `aura keygen`, `build --sign`, and trusted keys.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use crate::support::{Run, Scratch};

fn signed_by_release() -> Scratch {
    let scratch = Scratch::with(&[
        ("p.aura", "policy p node pay(amount: int) { require small: args.amount < 77 }"),
        ("t.jsonl", r#"{"type":"call","id":"1","tool":"pay","args":{"amount":1},"expect":"allow"}"#),
    ]);
    scratch.run(&["keygen", "release"]).exits(0);
    scratch.run(&["build", "p.aura", "-o", "signed.wasm", "--sign", "release.key"]).exits(0);
    scratch
}

fn replay(scratch: &Scratch, contract: &str, trusted: &str) -> Run {
    scratch.run(&["replay", contract, "t.jsonl", "--trust", trusted])
}

#[test]
fn only_what_a_trusted_key_signed_runs() {
    let scratch = signed_by_release();
    scratch.run(&["keygen", "other"]).exits(0);
    scratch.run(&["build", "p.aura", "-o", "plain.wasm"]).exits(0);
    replay(&scratch, "signed.wasm", "release.pub").exits(0);
    replay(&scratch, "signed.wasm", "other.pub:release.pub").exits(0);
    assert!(replay(&scratch, "signed.wasm", "other.pub").exits(2).stderr.contains("not trusted"));
    for unsigned in ["plain.wasm", "p.aura"] {
        assert!(replay(&scratch, unsigned, "release.pub").exits(2).stderr.contains("not signed"));
    }
    let by_variable =
        scratch.command().args(["replay", "plain.wasm", "t.jsonl"]).env("AURA_TRUSTED_KEYS", "release.pub").output();
    assert_eq!(by_variable.unwrap().status.code(), Some(2));
    assert!(scratch.run(&["inspect", "signed.wasm"]).exits(0).stdout.contains("Signed by the key"));
}

#[test]
fn an_altered_contract_is_refused_even_without_trusted_keys() {
    let scratch = signed_by_release();
    let mut wasm = scratch.read("signed.wasm");
    let at = wasm.windows(4).position(|window| window == b"< 77").unwrap();
    wasm[at + 2] = b'9';
    scratch.write("altered.wasm", wasm);
    assert!(replay(&scratch, "altered.wasm", "release.pub").exits(2).stderr.contains("altered"));
    assert!(scratch.run(&["replay", "altered.wasm", "t.jsonl"]).exits(2).stderr.contains("altered"));
}

#[test]
fn signing_keeps_builds_repeatable() {
    let scratch = signed_by_release();
    scratch.run(&["build", "p.aura", "-o", "again.wasm", "--sign", "release.key"]).exits(0);
    assert_eq!(scratch.read("again.wasm"), scratch.read("signed.wasm"));
}

#[test]
fn a_private_key_is_private_and_never_replaced() {
    let scratch = signed_by_release();
    let key = scratch.read("release.key");
    assert_eq!(scratch.path("release.key").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert!(scratch.run(&["keygen", "release"]).exits(2).stderr.contains("exists already"));
    scratch.run(&["build", "p.aura", "-o", "release.key", "--sign", "release.key"]).exits(2);
    assert_eq!(scratch.read("release.key"), key);
    assert!(replay(&scratch, "signed.wasm", "release.key").exits(2).stderr.contains("no Ed25519 public key"));
}

#[test]
fn keys_pass_through_openssl_and_windows_editors() {
    let scratch = signed_by_release();
    let openssl = |options: &[&str]| {
        let output =
            Command::new("openssl").args(["pkey", "-in"]).arg(scratch.path("release.key")).args(options).output();
        String::from_utf8(output.unwrap().stdout).unwrap()
    };
    let text = openssl(&["-pubout"]);
    assert_eq!(text.as_bytes(), scratch.read("release.pub"));
    for saved in [
        format!("\u{feff}{}\r\n", text.replace('\n', "\r\n")),
        text.replace('\n', "\r"),
        format!("# The release key\n\n{}", text.replace('\n', " \n\n  ")),
        openssl(&["-pubout", "-text"]),
    ] {
        scratch.write("saved.pub", saved);
        replay(&scratch, "signed.wasm", "saved.pub").exits(0);
    }
    scratch.write("saved.pub", text.repeat(2));
    assert!(replay(&scratch, "signed.wasm", "saved.pub").exits(2).stderr.contains("several keys"));

    let sign = |key: String| {
        scratch.write("saved.key", key);
        scratch.run(&["build", "p.aura", "-o", "again.wasm", "--sign", "saved.key"])
    };
    assert!(sign(openssl(&["-aes256", "-passout", "pass:hunter2"])).exits(2).stderr.contains("passphrase"));
    sign(openssl(&["-text"]) + &text).exits(0);
    assert_eq!(scratch.read("again.wasm"), scratch.read("signed.wasm"));
}
