//! What fits a shape, and what it becomes.

use super::*;
use crate::limits::{MAX_HOST_WORK, MAX_JSON_DEPTH, MAX_JSON_VALUES};

fn record_shape(fields: &[(&str, Shape)], extra: Extra) -> RecordShape {
    let field =
        |(name, shape): &(&str, Shape)| FieldShape { name: Text::new(name), shape: shape.clone(), default: None };
    RecordShape { fields: fields.iter().map(field).collect(), extra, conditions: Vec::new() }
}

fn record(fields: &[(&str, Shape)], extra: Extra) -> Shape {
    Shape::Record(record_shape(fields, extra).into())
}

fn int() -> Shape {
    Shape::Number(NumberShape { integer: true, ..NumberShape::default() })
}

fn at_most(maximum: i64) -> Shape {
    let maximum = Some(Bound { value: maximum.into(), exclusive: false });
    Shape::Number(NumberShape { maximum, ..NumberShape::default() })
}

fn list(item: Shape) -> Shape {
    Shape::List(ListShape { item, min_items: 0, max_items: None, unique: false }.into())
}

fn with_default() -> Shape {
    let mut record = record_shape(&[("a", int()), ("n", at_most(9))], Extra::Refuse);
    record.fields[1].default = Some(Decimal::from(7).into());
    Shape::Record(record.into())
}

fn misfit(shape: &Shape, json: &str) -> String {
    shape.decode(json).unwrap_err().to_string()
}

fn decoded(shape: &Shape, json: &str) -> String {
    shape.decode(json).unwrap().to_json()
}

#[test]
fn numbers_are_exact() {
    assert_eq!(decoded(&list(int()), "[9007199254740993, 5.0, 5e0, 50e-1]"), "[9007199254740993,5,5,5]");
    assert_eq!(misfit(&int(), "5.0000000000000000001"), "the value must be an integer");
    assert_eq!(misfit(&int(), "\"5\""), "the value must be an integer");
    for malformed in ["NaN", "-Infinity", "05", "5.", "+5", "5 5", ""] {
        assert!(misfit(&Shape::Json, malformed).contains("malformed JSON"), "{malformed}");
    }
}

#[test]
fn a_number_out_of_range_is_unreadable_unless_a_bound_decides() {
    assert_eq!(int().decode("1e400"), Ok(Value::Unreadable));
    assert_eq!(at_most(5).decode("-1e20"), Ok(Value::Unreadable));
    assert_eq!(misfit(&at_most(5), "1e20"), "the value must be at most 5");
}

#[test]
fn a_misfit_names_its_path_and_no_value() {
    let shape =
        record(&[("to", list(Shape::Map(record(&[("at", Shape::Time)], Extra::Refuse).into())))], Extra::Refuse);
    assert_eq!(
        misfit(&shape, r#"{"to":[{},{"secret":{"at":"x"}}]}"#),
        "`to[1].*.at` must be an ISO 8601 date or date-time"
    );
    assert_eq!(misfit(&shape, r#"{"to":null}"#), "`to` is required");
    let key = format!("\\u001b{}", "k".repeat(99));
    let expected = format!("the value has the undeclared field `\\u{{1b}}{}…`", "k".repeat(39));
    assert_eq!(misfit(&shape, &format!(r#"{{"to":[],"{key}":null}}"#)), expected);
}

#[test]
fn a_repeated_key_is_refused_wherever_it_is() {
    let negated = Shape::Checked(Check::Not(record(&[("a", int())], Extra::Keep)).into());
    for shape in [Shape::Json, negated]
        .into_iter()
        .chain([Extra::Keep, Extra::Drop].map(|extra| record(&[("a", Shape::Json)], extra)))
    {
        for json in [
            r#"{"a":1,"\u0061":1}"#,
            r#"{"a":null,"a":1}"#,
            r#"{"x":1,"y":2,"x":null}"#,
            r#"{"a":[{"k":1,"k":1}]}"#,
            r#"{"x":[{"k":1,"k":1}]}"#,
        ] {
            assert!(misfit(&shape, json).ends_with("occurs twice"), "{shape:?} {json}");
        }
    }
}

#[test]
fn extra_fields_are_refused_kept_or_dropped() {
    let shape = |extra| record(&[("sku", int())], extra);
    let json = r#"{"x":[1],"sku":1,"y":null}"#;
    assert!(shape(Extra::Refuse).decode(json).is_err());
    assert_eq!(shape(Extra::Keep).decode(json), shape(Extra::Keep).decode(r#"{"sku":1,"x":[1]}"#));
    assert!(decoded(&shape(Extra::Keep), json).contains(r#""x":[1]"#));
    assert_eq!(decoded(&shape(Extra::Drop), json), r#"{"sku":1}"#);
    for key in ["SKU", "ſku", "s\u{212a}u"] {
        let message = misfit(&shape(Extra::Keep), &format!(r#"{{"sku":1,"{key}":2}}"#));
        assert_eq!(message, "the value has a field that differs from `sku` only in letter case");
    }
}

#[test]
fn nesting_is_limited_in_kept_and_dropped_parts_alike() {
    let nested = |depth: usize| format!(r#"{{"x":{}{}}}"#, "[".repeat(depth - 1), "]".repeat(depth - 1));
    for shape in [Shape::Json, record(&[], Extra::Drop)] {
        assert!(shape.decode(&nested(MAX_JSON_DEPTH)).is_ok());
        assert!(misfit(&shape, &nested(MAX_JSON_DEPTH + 1)).ends_with("nested more than 128 deep"));
        assert_eq!(shape.decode_leniently(&nested(100_000)), Value::Unreadable);
    }
}

#[test]
fn a_check_that_never_reads_on_is_refused() {
    let root = Shape::Checked(Check::Defined(0).into());
    let definitions = vec![Shape::Checked(Check::Not(root.clone()).into())];
    let shape = Shape::Checked(Check::Scope { definitions, root }.into());
    assert_eq!(misfit(&shape, "1"), "the value is too large or too deeply nested to check");
}

#[test]
fn defaults_fill_in_for_absent_and_null() {
    let shape = list(with_default());
    let json = r#"[{"a":1}, {"n" : null,"a":2.0}]"#;
    assert_eq!(decoded(&shape, json), r#"[{"a":1,"n":7},{"a":2,"n":7}]"#);
    assert_eq!(shape.with_defaults(json).unwrap(), r#"[{"a":1}, {"n" : 7,"a":2.0}]"#);
    assert_eq!(shape.with_defaults(r#"[{"a":1}]"#), None);
    assert_eq!(shape.decode_written(json).to_json(), r#"[{"a":1},{"a":2}]"#);
    let union = Shape::Checked(Check::AnyOf(vec![with_default(), Shape::Json]).into());
    assert_eq!(union.with_defaults(r#"{"n":null,"a":1}"#).unwrap(), r#"{"n":7,"a":1}"#);
    assert_eq!(union.with_defaults(r#"{"n":null,"a":"other"}"#), None);
}

#[test]
fn lenient_decoding_keeps_what_it_can() {
    let shape = with_default();
    assert_eq!(shape.decode_leniently(r#"{"n":1,"n":50}"#).to_json(), r#"{"n":50}"#);
    assert_eq!(
        shape.decode_leniently(r#"{"x":1,"x":2}"#),
        record(&[("n", int())], Extra::Keep).decode(r#"{"n":7,"x":2}"#).unwrap()
    );
    assert_eq!(shape.decode_leniently(r#"{"a":"5"}"#).field("a"), Some(&Value::Unreadable));
    assert_eq!(shape.decode_written(r#"{"a":"5"}"#).field("a"), Some(&"5".into()));
    let choice = Shape::OneOf(["a".into()].into());
    assert_eq!((choice.decode_leniently("\"b\""), choice.decode_leniently("1")), ("b".into(), Value::Unreadable));
}

fn random_json(rng: &mut fastrand::Rng, depth: usize) -> String {
    let part = |rng: &mut fastrand::Rng| random_json(rng, depth + 1);
    match if depth == 0 { 0 } else { rng.usize(depth..9) } {
        0..=2 => {
            let members =
                ["a", "b", "n", "B"].map(|key| (rng.u8(..3) == 0).then(|| format!(r#""{key}":{}"#, part(rng))));
            format!("{{{}}}", members.into_iter().flatten().collect::<Vec<_>>().join(","))
        }
        3 => format!("[{}]", part(rng)),
        _ => rng.choice(["1", "2", "12", "1.5", "null", "true", "\"2026-03-01\""]).unwrap().to_owned(),
    }
}

#[test]
fn slots_casts_and_lenient_decoding_agree_with_decoding() {
    let mut rng = fastrand::Rng::with_seed(1);
    let leaves = [Shape::Json, int(), at_most(9), Shape::Time, list(int()), Shape::Map(int().into()), with_default()];
    let mut fitting = 0;
    for _ in 0..5000 {
        let mut leaf = || rng.choice(&leaves).unwrap().clone();
        let fields = [("a", leaf()), ("b", Shape::Optional(leaf().into()))];
        let record = record_shape(&fields, rng.choice([Extra::Refuse, Extra::Keep, Extra::Drop]).unwrap());
        let (shape, json) = (Shape::Record(record.clone().into()), random_json(&mut rng, 0));
        let (value, mut slots) = (shape.decode(&json), vec![Value::Bool(true)]);
        assert_eq!(record.decode_slots(&json, &mut slots).map(|()| record.assemble(&slots[1..])), value);
        assert_eq!(shape.cast(&Shape::Json.decode(&json).unwrap()).ok(), value.clone().ok(), "{shape:?} {json}");
        let mut expected = vec![Value::Bool(true)];
        if let Ok(value) = value {
            assert_eq!(shape.decode_leniently(&json), value);
            record.disassemble(&value, &mut expected);
            fitting += 1;
        }
        assert_eq!(slots, expected);
    }
    assert!(fitting > 300, "{fitting}");
}

#[test]
fn values_are_counted_with_the_fields_that_a_record_declares() {
    let rows = list(record(&[("a", Shape::Json), ("b", Shape::Json)], Extra::Drop));
    let read = |room: usize| {
        let fresh = decode::Decoder::new("[{},{}]", decode::Manner::Strict);
        decode::Decoder { values: MAX_JSON_VALUES - room, ..fresh }.whole(&rows).map_err(|error| error.to_string())
    };
    assert!(read(7).is_ok());
    assert_eq!(read(6).unwrap_err(), "`[1]` is past the limit of 8000000 values");
    let written = decode::Decoder::new("[{},{}]", decode::Manner::Written);
    assert!(decode::Decoder { values: MAX_JSON_VALUES, ..written }.whole(&rows).is_ok());
}

#[test]
fn a_pattern_is_not_run_on_more_text_than_an_event_pays_for() {
    let pattern = Some(Pattern::search("a[ab]{5000}c").unwrap());
    let shape = Shape::String(StringShape { pattern, ..StringShape::default() });
    let text = crate::json::quote(&"ab".repeat(100_000));
    assert_eq!(shape.decode(&text).unwrap_err().to_string(), "the value is past the limit of 8000000 values");
    let mut work = 0;
    assert!(shape.cast_counting(&Shape::Json.decode(&text).unwrap(), &mut work).is_err() && work > MAX_HOST_WORK);
}

#[test]
fn a_cast_pays_for_the_fields_that_it_fills_in() {
    let rows = list(record(&[("a", Shape::Json), ("b", Shape::Json)], Extra::Drop));
    let (value, mut work) = (Shape::Json.decode(r#"[{},{"a":1}]"#).unwrap(), 0);
    assert!(rows.cast_counting(&value, &mut work).is_ok());
    assert_eq!(work, 3 * decode::WORK_PER_VALUE);
}
