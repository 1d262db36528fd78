//! Compiles and verifies policies, with the reference evaluator in the contract's place.

pub mod sketch;

use std::fmt::Write;

use aura_contract::event::Mode;
use aura_contract::trace::{Clock, Step};
use aura_contract::{Decimal, Ruling};
use aura_ir::diagnostic::Label;
use aura_ir::{Diagnostic, Policy, SourceFiles};
use aura_reference::Reference;
use aura_verify::{Enforcer, Report, verify};

struct ReferenceEnforcer<'a>(&'a Policy);

impl Enforcer for ReferenceEnforcer<'_> {
    fn replay(&self, trace: &[Step<'static>]) -> Result<Vec<Option<Ruling>>, String> {
        let mut reference = Reference::new(self.0, Mode::Enforce);
        let mut clock = Clock::new(Decimal::from(1_800_000_000));
        let decide = |step: &Step| {
            let now = clock.advance(step);
            reference.tick(now);
            reference.submit_with(step.event.as_ref()?, now, step.approved, &step.probes)
        };
        Ok(trace.iter().map(decide).collect())
    }
}

pub fn enforcer(policy: &Policy) -> impl Enforcer {
    ReferenceEnforcer(policy)
}

/// The policy in `text`, which has to compile.
#[cfg(test)]
pub fn compile(text: &str) -> Policy {
    let compilation = aura_compiler::compile_text(text);
    compilation.policy.unwrap_or_else(|| panic!("{text}\n{}", render(&compilation.sources, &compilation.diagnostics)))
}

pub fn report(text: &str) -> Report {
    report_on(&compile(text))
}

pub fn report_on(policy: &Policy) -> Report {
    verify(policy, &enforcer(policy), &|_| {})
}

/// Diagnostics as plain text, each label with the source that it underlines.
pub fn render(sources: &SourceFiles, diagnostics: &[Diagnostic]) -> String {
    let mut text = String::new();
    for Diagnostic { code, severity, message, primary, secondary, notes, help, basis, witness } in diagnostics {
        _ = writeln!(text, "{severity:?} [{code}]: {message}");
        for Label { span, text: label } in std::iter::once(primary).chain(secondary) {
            _ = writeln!(text, "  line {} «{}»: {label}", sources.position(*span).line, sources.one_line(*span));
        }
        basis.iter().zip(witness).for_each(|(basis, witness)| _ = writeln!(text, "  {}: {witness:?}", basis.name()));
        notes.iter().for_each(|note| _ = writeln!(text, "  note: {note}"));
        help.iter().for_each(|help| _ = writeln!(text, "  help: {help}"));
    }
    text
}
