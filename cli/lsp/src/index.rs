//! What each name in a policy stands for. Scopes are those of the compiler's `expr::scope`.

mod declarations;
mod expressions;
pub mod fields;
mod schemas;

use std::collections::HashMap;

use aura_compiler::insight::Insight;
use aura_ir::Span;

use self::fields::{Access, Field};
use crate::project::touches;

#[derive(Default)]
pub struct Index {
    /// Every name that is not a field's.
    pub names: Vec<Occurrence>,
    /// The declared fields, of written types and of imported schemas.
    pub fields: Vec<Field>,
    pub accesses: Vec<Access>,
    /// The globs of nodes and selectors.
    pub globs: Vec<(Span, String)>,
    /// By their prefixed names.
    pub tools: HashMap<String, Tool>,
    /// The `///` comment of each node's declaration, by the span of its name or glob there.
    pub node_docs: HashMap<Span, String>,
}

/// Where a name is written.
pub struct Occurrence {
    /// With any backticks and `@`.
    pub span: Span,
    pub symbol: Symbol,
    pub definition: Option<Definition>,
    /// The expression that has its type. For the variable of a `for`, that is the list.
    pub typed: Option<Span>,
}

pub struct Definition {
    /// The declaration, clause or parameter.
    pub whole: Span,
    pub doc: Option<String>,
}

/// Equal for the occurrences that mean the same thing. One that nothing defines is built in, or an error.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Symbol {
    pub kind: Kind,
    pub name: String,
    pub scope: Scope,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Scope {
    Policy,
    /// Private to this pack.
    Pack(String),
    /// Defined at this place.
    Local(Span),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    Policy,
    Constant,
    Function,
    Probe,
    Calibration,
    Type,
    Label,
    Origin,
    Effect,
    Node,
    StateKey,
    Flow,
    Property,
    Rule,
    Let,
    Parameter,
    Variable,
}

/// An entry of a tool list.
pub struct Tool {
    /// Its name there.
    pub span: Span,
    pub description: Option<String>,
}

impl Index {
    pub fn of(insight: &Insight) -> Self {
        declarations::index(insight)
    }

    pub fn name_at(&self, file: u32, offset: u32) -> Option<&Occurrence> {
        self.names.iter().filter(|name| touches(name.span, file, offset)).max_by_key(|name| name.span.start)
    }

    pub fn occurrences<'i>(&'i self, symbol: &'i Symbol) -> impl Iterator<Item = &'i Occurrence> {
        self.names.iter().filter(move |name| name.symbol == *symbol)
    }

    pub fn definitions(&self) -> impl Iterator<Item = (&Occurrence, &Definition)> {
        self.names.iter().filter_map(|name| Some((name, name.definition.as_ref()?)))
    }

    /// Labels, origins and effects may have several.
    pub fn definitions_of<'i>(&'i self, symbol: &'i Symbol) -> impl Iterator<Item = (&'i Occurrence, &'i Definition)> {
        self.definitions().filter(move |(name, _)| name.symbol == *symbol)
    }
}
