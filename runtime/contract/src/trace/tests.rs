//! Reading and writing the lines of a trace.

use super::*;

#[test]
fn every_kind_of_step_is_written_as_it_was_read() {
    for line in [
        r#"{"session":"s","type":"open","context":{"a":1,"a":2},"cwd":"/p"}"#,
        r#"{"session":"s","type":"user","text":"a\n\"b\""}"#,
        r#"{"session":"s","type":"call","id":"1","tool":"t","args":{"n": 1e400,"n":"\ud800"},"cwd":"/q","approved":true}"#,
        r#"{"session":"s","type":"result","id":"1","value":9007199254740993,"error":true,"expect":"allow"}"#,
        r#"{"session":"s","type":"cancel","id":"1"}"#,
        r#"{"session":"s","type":"end","expect":"deny","rules":["flow"]}"#,
        r#"{"type":"tick","at":"2026-03-01T09:00:00Z"}"#,
    ] {
        assert_eq!(Step::parse(line).unwrap().into_owned().to_json(), line);
    }
}

#[test]
fn absent_and_null_fields_take_their_defaults() {
    let rewritten = |line| Step::parse(line).unwrap().to_json();
    let call = r#"{"type":"call","id":"1","tool":"t","args":null,"session":null,"harm":true,"rules":7}"#;
    assert_eq!(rewritten(call), r#"{"session":"default","type":"call","id":"1","tool":"t","args":{}}"#);
    assert_eq!(
        rewritten(r#"{"type":"result","id":"1"}"#),
        r#"{"session":"default","type":"result","id":"1","value":null}"#
    );
    assert_eq!(rewritten(r#"{"type":"note","at":"soon"}"#), r#"{"type":"tick"}"#);
}

#[test]
fn a_malformed_line_names_its_cause() {
    for (line, cause) in [
        ("[]", "expected an event: a trace has one JSON object to a line"),
        (r#"{"type":"end"} x"#, "malformed JSON: trailing characters"),
        (r#"{"type":"end","type":"user"}"#, "the key `type` occurs twice"),
        (r#"{"id":"1"}"#, "the event has no `type`"),
        (r#"{"type":"Call"}"#, "unknown event type `Call`"),
        (r#"{"type":"call","tool":"t"}"#, "the event has no `id`"),
        (r#"{"type":"cancel","id":1}"#, "`id` must be a string"),
        (r#"{"type":"result","id":"1","error":"true"}"#, "`error` must be `true` or `false`"),
        (r#"{"type":"tick","at":"01/02/2026"}"#, "`at` must be an ISO 8601 date"),
        (r#"{"type":"end","expect":"denied"}"#, "`expect` must be `allow`, `deny` or `ask`"),
        (r#"{"type":"end","expect":"deny","rules":"flow"}"#, "`rules` must be an array of strings"),
    ] {
        let message = Step::parse(line).unwrap_err().to_string();
        assert!(message.starts_with(cause), "{message}");
    }
}

#[test]
fn the_clock_starts_once_and_never_goes_back() {
    let times = |lines: &[&str]| {
        let mut clock = Clock::new(1000.into());
        lines.iter().map(|line| clock.advance(&Step::parse(line).unwrap()).to_string()).collect::<Vec<_>>()
    };
    let (call, end) = (r#"{"type":"call","id":"1","tool":"t"}"#, r#"{"type":"end"}"#);
    let (early, late) = (r#"{"type":"tick","at":5.5}"#, r#"{"type":"tick","at":"1970-01-02"}"#);
    assert_eq!(times(&[end, early, call, late, early]), ["1000", "5.5", "5.5", "86400", "86400"]);
    assert_eq!(times(&[call, early]), ["1000", "1000"]);
}
