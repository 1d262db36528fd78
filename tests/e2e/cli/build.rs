//! `aura build` and `aura inspect`.

use insta::assert_snapshot;
use serde_json::json;

use super::{REFUNDS, UNKNOWN};
use crate::support::Scratch;

#[test]
fn the_same_sources_give_the_same_bytes() {
    let policy = format!("{REFUNDS}import \"lib/tools.json\"\nnode ping\nprove first: get_order before refund\n");
    let tools = "[\n{\"name\": \"ping\"}\n]\n";
    let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let here = Scratch::with(&[("p.aura", &policy), ("lib/tools.json", tools)]);
    let there = Scratch::with(&[("deep/er/p.aura", &windows(&policy)), ("deep/er/lib/tools.json", &windows(tools))]);
    here.run(&["build", "p.aura", "-o", "p.wasm"]).exits(0);
    there.run(&["build", there.path("deep/er/p.aura").to_str().unwrap(), "-o", "other.wasm"]).exits(0);
    assert!(here.read("p.wasm") == there.read("other.wasm"));
}

#[test]
fn a_failed_build_leaves_the_output_alone() {
    let violated = format!("{REFUNDS}prove none: always not started get_order\n");
    let files = [("ok.aura", REFUNDS), ("violated.aura", &violated), ("unknown.aura", UNKNOWN), ("p.wasm", "old")];
    let scratch = Scratch::with(&files);
    let stderr = scratch.run(&["build", "violated.aura", "-o", "p.wasm", "--allow-unknown"]).exits(1).stderr;
    assert!(stderr.ends_with("error: `p.wasm` was not written, so it is still that of an earlier build\n"), "{stderr}");
    assert!(scratch.run(&["build", "unknown.aura", "-o", "p.wasm"]).exits(2).stderr.contains("--allow-unknown"));
    assert!(
        scratch
            .run(&["build", "ok.aura", "-o", "p.wasm", "--sign", "key"])
            .exits(2)
            .stderr
            .contains("cannot read the key")
    );
    assert!(scratch.run(&["build", "ok.aura", "-o", "./ok.aura"]).exits(2).stderr.contains("is a source"));
    assert!(scratch.run(&["build", "ok.aura", "-o", "no/p.wasm"]).exits(2).stderr.contains("cannot write `no/p.wasm`"));
    assert_eq!((scratch.read("p.wasm"), scratch.read("ok.aura")), (b"old".into(), REFUNDS.into()));
    assert_eq!(scratch.path("").read_dir().unwrap().count(), files.len());
}

#[test]
fn the_contract_records_what_stayed_unknown() {
    let scratch = Scratch::with(&[("p.aura", UNKNOWN)]);
    scratch.run(&["build", "p.aura", "-o", "p.wasm", "--allow-unknown"]).exits(0);
    let assurance = &scratch.run(&["inspect", "p.wasm", "--format", "json"]).exits(0).json()[0]["assurance"];
    assert_eq!(json!([assurance["allow_unknown"], assurance["properties"][0]["verdict"]]), json!([true, "unknown"]));
    scratch.run(&["inspect", "p.aura"]).exits(2);
}

#[test]
fn inspect_reads_like_the_policy() {
    let policy = format!(
        "{REFUNDS}node note(text: string?, ..) {{ taints untrusted  clears private  waive unsafe_sanitizer \"Reviewed.\" }}\n\
         flow {{ start -> get_order  get_order -> refund at most 2 times if args.amount != 13 }}\n\
         prove first: get_order before refund\n"
    );
    let scratch = Scratch::with(&[("p.aura", &policy)]);
    scratch.run(&["build", "p.aura", "-o", "p.wasm"]).exits(0);
    assert_snapshot!(scratch.run(&["inspect", "p.wasm"]).exits(0).transcript());
}

#[test]
fn a_bad_contract_names_the_file_and_the_cause() {
    let scratch = Scratch::with(&[("p.aura", REFUNDS)]);
    scratch.run(&["build", "p.aura", "-o", "p.wasm"]).exits(0);
    let wasm = scratch.read("p.wasm");
    let version = wasm.windows(13).position(|bytes| bytes == b"\"semantics\":1").unwrap();
    let newer = [&wasm[..version], b"\"semantics\":9", &wasm[version + 13..]].concat();
    for (bytes, cause) in [
        (&b"policy p"[..], "it is no WebAssembly module"),
        (&wasm[..8], "has no `aura.manifest` section"),
        (&wasm[..wasm.len() - 1], "is damaged at byte"),
        (&newer, "semantics 9"),
    ] {
        scratch.write("bad.wasm", bytes);
        for args in [&["inspect", "bad.wasm"][..], &["replay", "bad.wasm", "-"]] {
            let stderr = scratch.run(args).exits(2).stderr;
            assert!(stderr.starts_with("error: cannot use `bad.wasm`: ") && stderr.contains(cause), "{stderr}");
        }
    }
}
