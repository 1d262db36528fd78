//! One sense of a claim, as a property.

use aura_grammar::ast::{self, DeclarationKind};

/// A property that a claim became.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Reading {
    /// What follows a property's name: `at refund: args.amount <= 200`, or `always …`.
    pub claim: String,
    /// The claim says that something can happen, so it holds if this property has a counterexample.
    pub is_witness: bool,
    /// A property that holds if the calls which this one speaks of never happen.
    pub idle_if: Option<String>,
    /// It joins tests that may rule each other out, and would then hold of any policy.
    pub is_compound: bool,
    /// Choices that were made in reading it, and limits on what a proof shows.
    pub notes: Vec<String>,
}

impl Reading {
    /// A property that has to hold.
    pub fn of(claim: impl Into<String>) -> Self {
        Self { claim: claim.into(), ..Self::default() }
    }

    /// The declaration that is shown and saved.
    pub fn property(&self) -> String {
        declaration("goal", &self.claim)
    }

    /// Reads a declaration that came from outside. It must be one `prove` and nothing else.
    pub fn parse(text: &str, is_witness: bool) -> Result<Self, String> {
        let parsed = aura_grammar::parse(text);
        if let Some(error) = parsed.errors.first() {
            return Err(format!("the property does not parse: {}", error.message));
        }
        let [ast::Declaration { kind: DeclarationKind::Prove(property), span, .. }] = &parsed.file.declarations[..]
        else {
            return Err("the property must be one `prove` and nothing else".into());
        };
        let claim = text.get(property.name.span.end as usize..span.end as usize).unwrap_or_default();
        let idle_if = match &property.claim {
            ast::Claim::At { selector, .. } | ast::Claim::Before(_, selector) | ast::Claim::LeadsTo(selector, _)
                if !is_witness =>
            {
                Some(format!("at {}: false", &text[selector.span.range()]))
            }
            _ => None,
        };
        Ok(Self {
            claim: claim.trim().trim_start_matches(':').trim().to_owned(),
            is_witness,
            idle_if,
            ..Self::default()
        })
    }
}

/// A whole `prove`.
pub fn declaration(name: &str, claim: &str) -> String {
    format!("prove {name}{} {claim}", if claim.starts_with("at ") { "" } else { ":" })
}
