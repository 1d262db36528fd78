//! A line that names a reader, and then a file for it. What Aura writes from a file, Aura must be able to read.

use aura_calibrate::{Method, Report, Risk, Source};
use aura_contract::calibration::Bound;
use aura_contract::trace::Step;
use aura_import::logs::Logs;
use aura_import::starter::{Starter, Toolset};
use aura_import::workflow::{self, gebra};

use crate::{DEEP_STACK, Target, built, repository};

pub const TARGET: Target = Target {
    name: "readers",
    seeds,
    vocabulary: &["cli/import/src", "cli/calibrate/src"],
    run,
    stack_bytes: DEEP_STACK,
};

fn run(input: &[u8]) -> bool {
    let Some((reader, text)) = str::from_utf8(input).ok().and_then(|text| text.split_once('\n')) else { return false };
    let read = match reader {
        "gebra" => graph,
        "log" => log,
        "table" => table,
        "tools" => tools,
        _ => return false,
    };
    read(text).is_ok()
}

fn graph(text: &str) -> anyhow::Result<()> {
    built::must_compile(&built::sources(&workflow::policy(&gebra::read("graph", text)?)?, &[]));
    Ok(())
}

fn log(text: &str) -> anyhow::Result<()> {
    let mut logs = Logs::default();
    logs.read("log", text)?;
    logs.trace(&|tool| tool.len().is_multiple_of(2)).iter().for_each(|line| assert_step(line));
    Ok(())
}

fn table(text: &str) -> anyhow::Result<()> {
    let (source, share) = (Source { text, ..Source::default() }, "0.3".parse()?);
    let tested = |risk| Method::LearnThenTest { risk, delta: share, candidates: Vec::new() };
    let methods =
        [Method::Risk, tested(Risk::ActAndWrong), tested(Risk::WrongGivenAct), Method::Conformal, Method::Jackknife];
    let mut is_read = false;
    for method in methods {
        let is_gate = !matches!(method, Method::Jackknife);
        let Ok(report) = Report::new(source, share, method) else { continue };
        let json = report.to_json().unwrap();
        assert!(!is_gate || Bound::parse(&json).is_ok(), "a policy cannot import {json}");
        let _ = (report.to_string(), report.to_svg());
        is_read = true;
    }
    anyhow::ensure!(is_read);
    Ok(())
}

fn tools(text: &str) -> anyhow::Result<()> {
    let starter = Starter::for_tools("starter", &Toolset::listed(text)?, Some("tools.json"));
    built::must_compile(&built::sources(&starter.policy, &[("tools.json", text)]));
    starter.test.lines().for_each(assert_step);
    Ok(())
}

fn assert_step(line: &str) {
    assert!(Step::parse(line).is_ok() && !line.contains('\n'), "it is no step: {line}");
}

fn seeds() -> Vec<Vec<u8>> {
    let lists = repository::texts(&["tests/cases"], "tools.json").into_iter().map(|list| format!("tools\n{list}"));
    let tables = repository::literals(&["cli/calibrate/tests"]).into_iter().filter(|text| text.contains('\n'));
    let written = repository::texts(&["tests/fuzz/seeds/readers"], "").into_iter();
    written.chain(lists).chain(tables.map(|table| format!("table\n{table}"))).map(String::into_bytes).collect()
}
