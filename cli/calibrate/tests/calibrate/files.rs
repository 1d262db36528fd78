//! From a file's text to the report.

use aura_calibrate::{DecimalMark, Method, Report, Risk, Source};
use aura_contract::Decimal;
use aura_contract::calibration::Bound;
use serde_json::{Value, json};

fn report(text: &str, epsilon: &str, method: Method) -> anyhow::Result<Report> {
    Report::new(Source { text, ..Source::default() }, epsilon.parse()?, method)
}

fn field(report: &Report, name: &str) -> Value {
    serde_json::from_str::<Value>(&report.to_json().unwrap()).unwrap()[name].clone()
}

fn threshold(text: &str, epsilon: &str) -> Value {
    field(&report(text, epsilon, Method::Risk).unwrap(), "threshold")
}

fn refusal(text: &str, method: Method) -> String {
    report(text, "0.25", method).err().unwrap().to_string()
}

fn ltt(risk: Risk, candidates: &[i64]) -> Method {
    let candidates = candidates.iter().map(|&candidate| candidate.into()).collect();
    Method::LearnThenTest { risk, delta: "0.05".parse().unwrap(), candidates }
}

fn faultless(rows: usize) -> String {
    format!("score,correct\n{}", "1,true\n".repeat(rows))
}

#[test]
fn a_numbered_label_is_no_total() {
    let rows: String = (0..19).map(|row| format!("sum_{row},1,true\n")).collect();
    assert_eq!(threshold(&format!("id,score,correct\n{rows}"), "0.05"), 1);
}

#[test]
fn the_bound_is_compared_exactly() {
    assert_eq!(threshold(&faultless(19), "0.05"), 1);
    assert_eq!(threshold(&faultless(19), "0.049999999999999999"), Value::Null);
    // As floats, 0.29 times 100 is less than 29.
    assert_eq!(threshold(&format!("{}{}", faultless(71), "0,false\n".repeat(28)), "0.29"), 0);
    assert_eq!(threshold(&format!("{}{}", faultless(70), "0,false\n".repeat(29)), "0.29"), 1);
}

#[test]
fn too_few_rows_always_ask_and_say_how_many_are_needed() {
    for (method, needed) in [
        (Method::Risk, 19),
        (ltt(Risk::ActAndWrong, &[]), 59),
        (ltt(Risk::WrongGivenAct, &[]), 131),
        (ltt(Risk::WrongGivenAct, &[1, 2]), 72),
    ] {
        for rows in [0, needed - 1] {
            let short = report(&faultless(rows), "5%", method.clone()).unwrap();
            assert_eq!([field(&short, "threshold"), field(&short, "rows_needed")], [Value::Null, json!(needed)]);
            assert!(short.to_string().starts_with(&format!("Always ask: this bound needs at least {needed} rows")));
        }
        assert_ne!(field(&report(&faultless(needed), "5%", method).unwrap(), "threshold"), Value::Null);
    }
}

#[test]
fn equal_scores_are_never_parted() {
    let tied = format!("{}0.5,true\n0.5,false\n0.50,false\n0.5,true\n", faultless(35));
    assert_eq!([threshold(&tied, "0.05"), threshold(&tied, "0.075")], [json!(1), json!(0.5)]);
    assert_eq!(threshold(&format!("{}1,false\n1,false\n", faultless(37)), "0.05"), Value::Null);
}

#[test]
fn a_policy_reads_every_digit() {
    let text = "score,correct\n0.123456789012345678,1\n0.9,1\n0.9,1\n";
    let json = report(text, "0.25", Method::Risk).unwrap().to_json().unwrap();
    assert_eq!(Bound::parse(&json), Ok(Bound::Threshold(Decimal::parse("0.123456789012345678").ok())));
}

#[test]
fn an_export_gives_the_clean_answer() {
    for text in [
        "score,correct\n0.9,true\n0.875,true\n0.5,false\n",
        "field,score,correct\ntotal,0.9,true\n\"a \"\"b\"\"\nc\",0.875,true\ntotal,0.5,false\n",
        "\u{feff}Score;Correct\r\n0,9;TRUE\r\n0,875;TRUE\r\n0,5;FALSE\r\n",
        "sep=;\nReview, week 3;;\n;;\n ID ; SCORE ; Correct\n1;90%;WAHR\n\n2;87,5 %;WAHR\n;;\n3;50%;FALSCH\n",
        "correct\tnote\tscore\ryes\t\"two\rlines\"\t9E-1\rYes\t\t.875\rno\t\t0.50\r",
        "score,correct\n\"0,9\",1.0\nscore,correct\n\"0,875\", \"1\",\n\"0,5\",0\n",
        "{\"score\":0.9,\"correct\":true}\n\n{\"Correct\":1,\"Score\":\"0,875\"}\n{\"score\":5e-1,\"correct\":\"no\",\"x\":[]}",
        "[{\"score\":0.9,\"correct\":true},\n{\"score\":0.875,\"correct\":true},\n{\"score\":0.5,\"correct\":false}]",
    ] {
        assert_eq!(threshold(text, "0.25"), 0.875, "{text}");
    }
    assert_eq!(threshold("Score;Correct\n90,125;1\n87,500;1\n50,250;0\n", "0.25"), 87.5);
}

#[test]
fn what_is_unclear_is_refused_with_its_line() {
    for (text, cause) in [
        ("confidence,correct\n1,1\n", "no header or record names `score` and `correct`"),
        ("score,correct\n\n\n0.9,\n", "line 4: `correct` is empty"),
        ("score,correct\r\n0.9,1\r\n0,1,1\r\n", "line 3: it has more cells than the header"),
        ("score,correct\n0.9,maybe\n", "line 2: `correct` is `maybe`, which is neither"),
        ("score,correct\n0.9,1\nn/a,1\n", "line 3: `score` is `n/a`, which is no number"),
        ("id,score,correct\na,0.9,1\nTotal,0.9,1\n", "line 3: it seems to sum up"),
        ("id,score,correct\na,0.9,1\n*Average (1):,0.9,1\n", "line 3: it seems to sum up"),
        ("score,correct\n0.9,1\n0.1,0\n0.2,0\n0.3,0\n0.4,0\n1.9,1\n", "line 7: `score` is the sum of the rows above"),
        ("score,correct\n0.9,fa\u{fffd}sz\n", "line 2: `correct` is not UTF-8"),
        (&format!("{}score,correct\n", "a,".repeat(20_000)), "over 16384 columns"),
        (&"\n1".repeat(2_000_000), "over 2000000 lines"),
        ("score,correct,note\n0.9,1,\"5 inch\n0.9,0,\n", "line 2: a cell opens with `\"` and is never closed"),
        ("score,correct,note\n\n0.9,1,\"a\n0.9,0,\"b\n0.9,1,\n", "line 3: a cell opens"),
        ("# week 3\n{\"score\":1,\"correct\":true}\n", "line 1: expected a JSON object"),
        ("score;correct\n1.250;1\n", "line 2: `score` is `1.250`, which can be read in two ways"),
        ("score,correct\n90%,1\n85,1\n", "line 3: `score` is `85`, which lacks the `%`"),
        ("score,Score,correct\n1,0,1\n", "exactly one column `score`"),
        ("{\"score\":1,\"correct\":true}\n{\"score\":null,\"correct\":true}\n", "line 2: `score` is empty"),
        ("{\"score\":1,\"correct\":true}\n{\"score\":1,\n", "line 2: malformed JSON"),
        ("s\0c\0o\0r\0e\0", "not UTF-8"),
    ] {
        assert!(refusal(text, Method::Risk).contains(cause), "{text}: {}", refusal(text, Method::Risk));
    }
    let source = Source { text: "score;correct\n1.250;1\n", decimal_mark: Some(DecimalMark::Comma), final_step: None };
    assert_eq!(field(&Report::new(source, "0.5".parse().unwrap(), Method::Risk).unwrap(), "threshold"), 1250);
}

#[test]
fn nine_residuals_are_enough_at_ninety_percent() {
    let width = |text: &str| Bound::parse(&report(text, "0.1", Method::Conformal).unwrap().to_json().unwrap()).unwrap();
    let eight = "Residual\n1\n-2\n3\n4\n5\n6\n7\n8\n";
    assert_eq!(width(eight), Bound::HalfWidth(None));
    assert_eq!(width(&format!("{eight}-9,5\n")), Bound::HalfWidth(Decimal::parse("9.5").ok()));
}

#[test]
fn a_column_of_thousands_takes_its_decimal_mark_from_the_other() {
    for text in ["estimate\tactual\n1.250\t1.251,5\n", "estimate;actual\n1,251.5;1,250\n"] {
        assert_eq!(field(&report(text, "0.5", Method::Conformal).unwrap(), "half_width"), 1.5, "{text}");
    }
}

#[test]
fn a_pipeline_is_judged_by_its_final_answers() {
    let text = "run,step,estimate,actual\na,9,10,11\na,10,20,25\nb,10,30,27\nb,9,10,10\nc,9,5,5\nc,10,8,4\n";
    let numbered = report(text, "0.25", Method::Conformal).unwrap();
    assert_eq!([field(&numbered, "half_width"), field(&numbered, "rows")], [5, 3]);

    let named =
        text.replace(",9,", ",read,").replace("a,10,", "a,Sum,").replace("b,10,", "b,sum,").replace("c,10,", "c,sum,");
    assert!(refusal(&named, Method::Conformal).contains("`--final-step`"));
    let source = Source { text: &named, final_step: Some("sum"), decimal_mark: None };
    assert_eq!(field(&Report::new(source, "0.25".parse().unwrap(), Method::Conformal).unwrap(), "half_width"), 5);
    assert!(refusal(&format!("{text}a,10,1,1\n"), Method::Conformal).contains("line 8: the run `a` has a second"));
    assert!(refusal(&format!("{text}d,9,1,99\n"), Method::Conformal).contains("line 8: the run `d` has no step `10`"));
}

#[test]
fn each_item_gets_an_interval_or_none() {
    let report = report("item,value\nnet,1\ntax,5\nnet,2\nnet,4\n", "0.25", Method::Jackknife).unwrap();
    assert_eq!(
        field(&report, "intervals"),
        json!([{"item": "net", "rows": 3, "low": -1, "high": 5}, {"item": "tax", "rows": 1, "low": null, "high": null}])
    );
    assert!(report.to_string().contains("probability at least 50%"));
}
