//! The outcome of tests as JUnit XML: a suite for each policy, and a case for each trace and each unused rule.

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::run::{Case, Run};
use crate::terminal::printable;

/// An unused rule is a case that is skipped, or under `strict` one that fails.
pub fn report(runs: &[Run], strict: bool) -> Report {
    let mut report = Report::new("aura test");
    for run in runs {
        let mut suite = TestSuite::new(text(&run.file));
        let case = |name: &str, status| {
            let mut case = TestCase::new(text(name), status);
            case.set_classname(text(&run.file));
            case
        };
        suite.add_test_cases(run.error.iter().map(|error| case(&run.file, failed(NonSuccessKind::Error, error))));
        for trace in &run.traces {
            let mut case = case(&trace.file, status(trace));
            case.set_assertions(trace.expectations);
            suite.add_test_case(case);
        }
        for rule in &run.unused_rules {
            let kind = TestCaseStatus::non_success(NonSuccessKind::Failure);
            let mut status = if strict { kind } else { TestCaseStatus::skipped() };
            status.set_message("this rule never decided anything");
            suite.add_test_case(case(&format!("rule {} ({}:{})", rule.name, rule.file, rule.line), status));
        }
        report.add_test_suite(suite);
    }
    report
}

fn status(case: &Case) -> TestCaseStatus {
    match (&case.error, case.failures.first()) {
        (Some(error), _) => failed(NonSuccessKind::Error, error),
        (None, None) => TestCaseStatus::success(),
        (None, Some(first)) => {
            let mut status = failed(NonSuccessKind::Failure, &case.headline(first));
            let lines: Vec<_> = case.failures.iter().map(|failure| text(&case.headline(failure))).collect();
            status.set_description(lines.join("\n"));
            status
        }
    }
}

fn failed(kind: NonSuccessKind, message: &str) -> TestCaseStatus {
    let mut status = TestCaseStatus::non_success(kind);
    status.set_message(text(message));
    status
}

/// XML has no way to write these two code points.
fn text(text: &str) -> String {
    printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}
