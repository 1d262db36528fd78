//! A policy, through the parser, the formatter, the compiler and the emitter. Lines of JSON in it are a trace for it.

use aura_contract::event::Mode;
use aura_contract::trace::Step;
use aura_generate::{Scenario, Size, workflow};
use aura_grammar::FormatError;
use aura_ir::Diagnostic;

use crate::built::{self, Built, ROOT};
use crate::{DEEP_STACK, Target, repository};

pub const TARGET: Target = Target {
    name: "policies",
    seeds,
    vocabulary: &["grammar/src/keyword.rs", "grammar/src/token.rs", "compiler/src/expr", "compiler/src/types"],
    run,
    stack_bytes: DEEP_STACK,
};

fn run(input: &[u8]) -> bool {
    let Ok(text) = str::from_utf8(input) else { return false };
    let (text, trace) = built::split(text);
    let compilation = built::compile(&built::sources(&text, &[]));
    if let Some(formatted) = format(&text) {
        // This way into the compiler is the editor's.
        let again = aura_compiler::insight::inspect(ROOT, &built::sources(&formatted, &[])).compilation;
        let codes = |errors: &[Diagnostic]| Vec::from_iter(errors.iter().map(|error| error.code));
        assert!(codes(&again.diagnostics) == codes(&compilation.diagnostics), "formatting changes the errors");
    }
    let Some(built) = Built::of(compilation) else { return false };
    if !trace.is_empty() {
        built.play(&built::steps(&trace), Mode::Enforce, |_, _| {});
    }
    true
}

fn format(text: &str) -> Option<String> {
    match aura_grammar::format(text) {
        Ok(formatted) => {
            assert!(aura_grammar::format(&formatted).as_ref() == Ok(&formatted), "formatting is not stable");
            Some(formatted)
        }
        Err(FormatError::Syntax(errors)) => {
            assert!(!errors.is_empty() && errors.iter().all(|error| text.get(error.span.range()).is_some()));
            None
        }
        Err(FormatError::TooLarge) => None,
        Err(FormatError::Changed) => panic!("formatting changes the tokens"),
    }
}

fn seeds() -> Vec<Vec<u8>> {
    let places = ["tests/cases", "compiler/tests/errors", "grammar/tests", "tests/e2e/editor", "policies/booking"];
    let written = repository::cases(&places).into_iter().map(|(policy, trace)| policy + &trace);
    let lines = |steps: Vec<Step>| String::from_iter(steps.iter().map(|step| step.to_json() + "\n"));
    let generated = (0..6).flat_map(|seed| {
        let scenario = Scenario::new(seed, Size::Small);
        let ruled = format!("{}{}\n{}", scenario.policy, scenario.properties.concat(), lines(scenario.trace(0, 10)));
        [ruled, format!("{}\n{}", workflow::policy(seed), lines(workflow::trace(seed, 10)))]
    });
    written.chain(generated).map(String::into_bytes).collect()
}
