use super::*;

fn number(text: &str) -> Decimal {
    Decimal::parse(text).unwrap()
}

const MAX: &str = "99999999999999999999.999999999999999999";

#[test]
fn reads_exactly_and_rounds_half_to_even() {
    for (text, expected) in [
        ("-0.0", "0"),
        ("9007199254740993", "9007199254740993"),
        ("9999999999999999999", "9999999999999999999"),
        ("-1.50", "-1.5"),
        ("1.5E+2", "150"),
        ("1200e-5", "0.012"),
        ("0.000000000000000001", "0.000000000000000001"),
        ("5e-19", "0"),
        ("5.0000001e-19", "0.000000000000000001"),
        ("15e-19", "0.000000000000000002"),
        ("-25e-19", "-0.000000000000000002"),
        ("9e-20", "0"),
        ("0.9999999999999999995", "1"),
        ("0e99999999999999999999999", "0"),
        ("1e-99999999999999999999999", "0"),
        (MAX, MAX),
    ] {
        assert_eq!(number(text).to_string(), expected, "{text}");
    }
}

#[test]
fn refuses_what_is_malformed_or_too_large() {
    for text in ["", "-", "+1", "01", "1.", ".5", "1e", "1e+", "1e1.5", " 1", "1_0", "0x1", "NaN", "١", "--1"] {
        assert_eq!(Decimal::parse(text), Err(DecimalError::Malformed), "{text}");
    }
    for text in ["1e20", "-100000000000000000000", "1e99999999999999999999999", &format!("{MAX}5")] {
        assert_eq!(Decimal::parse(text), Err(DecimalError::OutOfRange), "{text}");
    }
    assert_eq!(Decimal::parse_padded("007"), Ok(7.into()));
}

#[test]
fn reads_a_megabyte_of_digits() {
    let zeros = "0".repeat(1 << 20);
    assert_eq!(number(&format!("7{zeros}e-{}", zeros.len())), 7.into());
    assert_eq!(number(&format!("0.{zeros}7e{}", zeros.len() + 1)), 7.into());
    assert_eq!(number(&format!("0.0000000000000000005{zeros}1")).units(), 1);
}

#[test]
fn an_int_has_no_fraction_before_rounding() {
    for text in ["5", "-5.0", "5e0", "1.5e1", "500e-2", "1e400", "0e-999", "0.0"] {
        assert!(is_integer_text(text), "{text}");
    }
    for text in ["5.5", "5.0000000000000000000001", "5e-1", "1e-999", "1.55e1", "five"] {
        assert!(!is_integer_text(text), "{text}");
    }
}

#[test]
fn arithmetic_is_exact() {
    for (a, operator, b, expected) in [
        ("0.1", '+', "0.2", Some("0.3")),
        (MAX, '+', "1e-18", None),
        (MAX, '+', MAX, None),
        ("-1", '-', MAX, None),
        ("1e10", '*', "9999999999", Some("99999999990000000000")),
        ("1e10", '*', "-1e10", None),
        (MAX, '*', MAX, None),
        ("1e-18", '*', "0.5", Some("0")),
        ("-3e-18", '*', "0.5", Some("-0.000000000000000002")),
        ("2", '/', "-3", Some("-0.666666666666666667")),
        ("5e-18", '/', "2", Some("0.000000000000000002")),
        (MAX, '/', MAX, Some("1")),
        ("100", '/', "1e-18", None),
        ("1", '/', "0", None),
        ("-7", '%', "4", Some("1")),
        ("-7", '%', "-4", Some("1")),
        ("7", '%', "0", None),
    ] {
        let operation = match operator {
            '+' => Decimal::checked_add,
            '-' => Decimal::checked_sub,
            '*' => Decimal::checked_mul,
            '/' => Decimal::checked_div,
            _ => Decimal::checked_rem,
        };
        assert_eq!(operation(number(a), number(b)), expected.map(number), "{a} {operator} {b}");
    }
}

#[test]
fn round_goes_half_away_from_zero() {
    for (text, places, expected) in [
        ("1.005", 2, Some("1.01")),
        ("-2.5", 0, Some("-3")),
        ("1249", -2, Some("1200")),
        ("1e-18", i64::MAX, Some("1e-18")),
        ("4e19", -20, Some("0")),
        ("5e19", -20, None),
        (MAX, i64::MIN, Some("0")),
    ] {
        assert_eq!(number(text).round(places), expected.map(number), "{text} {places}");
    }
}

#[test]
fn a_total_may_leave_the_range_and_return() {
    let mut total = Total::default();
    (0..5).for_each(|_| total.subtract(number(MAX)));
    assert_eq!(total.get(), None);
    let mut total: Total = serde_json::from_str(&serde_json::to_string(&total).unwrap()).unwrap();
    (0..6).for_each(|_| total.add(number(MAX)));
    assert_eq!(total.get(), Some(number(MAX)));
}

#[test]
fn text_and_bytes_round_trip() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..2000 {
        let decimal = Decimal(random.i128(1 - Decimal::LIMIT..Decimal::LIMIT) / 10_i128.pow(random.u32(..38)));
        assert_eq!(number(&format!("{}e-18", decimal.units())), decimal);
        let json = serde_json::to_string(&decimal).unwrap();
        assert_eq!(json, format!("\"{decimal}\""));
        assert_eq!(serde_json::from_str::<Decimal>(&json).unwrap(), decimal);
        assert_eq!(postcard::from_bytes(&postcard::to_stdvec(&decimal).unwrap()), Ok(decimal));
    }
    assert!(postcard::from_bytes::<Decimal>(&postcard::to_stdvec(&i128::MIN).unwrap()).is_err());
}
