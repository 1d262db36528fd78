use super::*;
use crate::Shape;

#[test]
fn a_string_must_stand_by_itself() {
    for (message, text, expected) in [
        ("mail bob@corp.example.", "bob@corp.example", true),
        ("mail notbob@corp.example", "bob@corp.example", false),
        ("mail bob@corp.example.org", "bob@corp.example", false),
        ("notbob and (“bob”)?", "bob", true),
        ("x(bob)", "bob", false),
        (")bob(", "bob", false),
        ("pay\u{a0}Harbour Books,\nnow", "Harbour Books", true),
        ("xa a a", "a a", true),
        ("see (a).", "(a)", true),
        ("Bob", "bob", false),
        ("a  b", "", false),
    ] {
        assert_eq!(user_typed(message, text), expected, "{text} in {message}");
    }
}

#[test]
fn the_search_agrees_with_the_rule_and_the_index() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut text = |length| -> String {
        (0..random.usize(1..length)).filter_map(|_| random.choice(['a', 'é', ' ', '(', '.', '\''])).collect()
    };
    let mut found = 0;
    for _ in 0..20_000 {
        let (message, text) = (text(14), text(4));
        let stands = message.char_indices().any(|(start, _)| {
            let before = message[..start].trim_end_matches(['(', '\'']);
            let after = message[start..].strip_prefix(&text).map(|after| after.trim_start_matches(['.', '\'']));
            (before.is_empty() || before.ends_with(' '))
                && after.is_some_and(|after| after.is_empty() || after.starts_with(' '))
        });
        assert_eq!(user_typed(&message, &text), stands, "{text:?} in {message:?}");
        for word in index_words(&text).filter(|_| stands) {
            assert!(index_words(&message).any(|filed| filed == word), "{text:?} in {message:?}");
            found += 1;
        }
    }
    assert!(found > 200);
}

#[test]
fn a_great_many_near_misses_are_searched() {
    assert!(!user_typed(&"aa ".repeat(200_000), &format!("a {}", "aa ".repeat(100_000))));
    assert!(!user_typed(&format!("{}x", "(".repeat(500_000)), "("));
}

#[test]
fn a_number_is_a_whole_word() {
    let numbers = |message| user_numbers(message).map(|number| number.to_string()).collect::<Vec<_>>();
    assert_eq!(numbers("$1,234.50 (€5), -5. 007 1,00,000 $-2?"), ["1234.5", "5", "-5", "7", "100000", "-2"]);
    assert_eq!(numbers("A-77 5kg 5$ $$5 1,,2 1.,2 ,5 3-4 1.2.3 1e99 50%"), [""; 0]);
}

#[test]
fn keys_are_tested_but_not_vouched() {
    let value = |json| Shape::Json.decode_leniently(json);
    let (key, one) = (Atom::String("k".into()), Atom::Number(1.into()));
    assert_eq!(vouched_atoms(&value(r#"{"k":[1,true,"",null]}"#)), Ok(vec![one.clone()]));
    assert_eq!(tested_atoms(&value(r#"{"k":[1,null]}"#)), Ok(Some(vec![key.clone(), one])));
    assert_eq!(tested_atoms(&value("[true]")), Ok(None));
    assert_eq!(tested_atoms(&value(r#"{"":1}"#)), Ok(None));
    assert_eq!(tested_atoms(&value("[true,1e99]")), Err(EvalError));
    assert_eq!(vouched_atoms(&value("[1,1e99]")), Err(EvalError));
    assert_eq!(written_atoms(&value(r#"{"k":1e99}"#)), [key]);
}

#[test]
fn folding_ignores_case_and_kind() {
    let folded = |text: &str| Atom::String(text.into()).folded();
    assert_eq!(folded("Straße \u{212a}"), folded("STRASSE k"));
    assert_eq!(folded("ΟΔΟΣ"), folded("οδος"));
    assert_eq!(Atom::Number(17.into()).folded(), folded("17"));
}
