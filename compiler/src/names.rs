//! Labels, origins and effects: names that stand for a position in a set.

use aura_contract::Text;
use aura_contract::limits::MAX_NAMES_OF_A_KIND;
use aura_grammar::ast::{DeclarationKind, Name};
use aura_ir::policy::{BUILT_IN_EFFECTS, BUILT_IN_LABELS, BUILT_IN_ORIGINS};
use indexmap::IndexSet;

use crate::Code;
use crate::checker::Checker;
use crate::report::{error, locate, past_limit, plain, quote};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Label,
    Origin,
    Effect,
}

impl Kind {
    const ALL: [Self; 3] = [Self::Label, Self::Origin, Self::Effect];

    fn keyword(self) -> &'static str {
        match self {
            Self::Label => "label",
            Self::Origin => "origin",
            Self::Effect => "effect",
        }
    }

    fn unknown(self) -> Code {
        match self {
            Self::Label => Code::UnknownLabel,
            Self::Origin => Code::UnknownOrigin,
            Self::Effect => Code::UnknownEffect,
        }
    }
}

/// The names of each kind, built-in ones first.
pub(crate) struct Names {
    pub labels: IndexSet<Text>,
    pub origins: IndexSet<Text>,
    pub effects: IndexSet<Text>,
}

impl Default for Names {
    fn default() -> Self {
        let set = |names: &[&str]| names.iter().map(Text::new).collect();
        Self { labels: set(&BUILT_IN_LABELS), origins: set(&BUILT_IN_ORIGINS), effects: set(&BUILT_IN_EFFECTS) }
    }
}

impl Names {
    fn of(&self, kind: Kind) -> &IndexSet<Text> {
        match kind {
            Kind::Label => &self.labels,
            Kind::Origin => &self.origins,
            Kind::Effect => &self.effects,
        }
    }
}

impl Checker<'_> {
    pub fn declare_names(&mut self) {
        for (file, declaration) in self.declarations() {
            let (kind, names, name) = match &declaration.kind {
                DeclarationKind::Label(name) => (Kind::Label, &mut self.names.labels, name),
                DeclarationKind::Origin(name) => (Kind::Origin, &mut self.names.origins, name),
                DeclarationKind::Effect(name) => (Kind::Effect, &mut self.names.effects, name),
                _ => continue,
            };
            if names.insert(Text::new(&name.text)) && names.len() == MAX_NAMES_OF_A_KIND + 1 {
                let message = format!("a policy can have {MAX_NAMES_OF_A_KIND} {}s at most", kind.keyword());
                self.fail(past_limit(message, locate(file, name.span), "the built-in ones count too"));
            }
        }
    }

    /// The position of a label, origin or effect.
    pub fn position_of(&mut self, kind: Kind, name: &Name) -> Option<usize> {
        let (text, keyword) = (name.text.as_str(), kind.keyword());
        let position = self.names.of(kind).get_index_of(text);
        if position.is_none() {
            let other = Kind::ALL.into_iter().find(|&other| self.names.of(other).contains(text));
            let label =
                other.map_or_else(|| "not declared".into(), |other| format!("declared with `{}`", other.keyword()));
            let fault =
                error(kind.unknown(), format!("there is no {keyword} {}", quote(text)), self.at(name.span), label);
            let declare = format!("declare it with `{keyword} {}`", plain(text));
            let fault = self.report.suggest(fault, text, self.names.of(kind).iter().map(Text::as_str), Some(declare));
            self.fail_unknown(fault);
        }
        position
    }
}
