//! `aura fix`.

use crate::support::Scratch;

const LOOSE: &str = "policy p\n\nnode pay(amount: number) {\n  require small: args.amount <= 500\n}\n\nprove tiny at pay: args.amount <= 100\n";

#[test]
fn the_patch_is_shown_and_written_only_when_asked() {
    let scratch = Scratch::with(&[("p.aura", LOOSE)]);
    let shown = scratch.run(&["fix", "p.aura"]).exits(0).stdout;
    assert!(shown.contains("-  require small: args.amount <= 500\n+  require small: args.amount <= 100\n"), "{shown}");
    assert_eq!(scratch.read("p.aura"), LOOSE.as_bytes());

    let report = &scratch.run(&["fix", "p.aura", "--write", "--format", "json"]).exits(0).json()[0];
    assert_eq!((&report["written"], &report["repairs"][0]["problems"][0]["property"]), (&true.into(), &"tiny".into()));
    scratch.run(&["check", "--strict", "p.aura"]).exits(0);
    assert!(scratch.run(&["fix", "p.aura"]).exits(0).stdout.contains("0 problems repaired"));
}

#[test]
fn a_file_keeps_its_byte_order_mark_and_line_ends() {
    let windows = format!("\u{feff}{}", LOOSE.replace('\n', "\r\n"));
    for saved in [windows, LOOSE.replace('\n', "\r"), LOOSE.replacen('\n', "\r\n", 3), LOOSE.trim_end().into()] {
        let scratch = Scratch::with(&[("p.aura", &saved)]);
        scratch.run(&["fix", "p.aura", "--write"]).exits(0);
        assert_eq!(scratch.read("p.aura"), saved.replace("500", "100").as_bytes());
    }
}

#[test]
fn a_repair_that_would_break_a_trace_is_not_made() {
    let trace = r#"{"type":"call","id":"1","tool":"pay","args":{"amount":300},"expect":"allow"}"#;
    let scratch = Scratch::with(&[("p.aura", LOOSE), ("p.jsonl", trace)]);
    let shown = scratch.run(&["fix", "p.aura", "--write"]).exits(1).stdout;
    assert!(shown.contains("would break the test at") && shown.contains("p.jsonl:1"), "{shown}");
    assert_eq!(scratch.read("p.aura"), LOOSE.as_bytes());
}

#[test]
fn an_imported_file_is_never_changed() {
    let tools = "node pay(amount: number)\n";
    let root = "policy p\nimport \"tools.aura\"\nprove tiny at pay: args.amount <= 100\n";
    let scratch = Scratch::with(&[("p.aura", root), ("tools.aura", tools), ("bad.aura", "policy p node")]);
    scratch.run(&["fix", "p.aura", "--write"]).exits(0);
    scratch.run(&["check", "p.aura"]).exits(0);
    assert_eq!(scratch.read("tools.aura"), tools.as_bytes());
    scratch.run(&["fix", "bad.aura", "--write"]).exits(1);
}
