//! What phrases can mean: the pieces that a claim is put together from.

use crate::logic::Order;

/// What a phrase means.
#[derive(Clone, Debug, PartialEq)]
pub enum Item {
    Mark(Mark),
    /// A word for an action, or for the thing that it acts on.
    Noun(Noun),
    /// A tool by its exact name.
    Tool(usize),
    /// The words for a value, or for several that are added up.
    Field(Vec<Vec<String>>),
    /// A test on a value, and whether it is meant to pass.
    Test(Test, bool),
    /// The session holds a label, or does not. `is_event`: it was said as something that the agent reads.
    Label {
        label: usize,
        holds: bool,
        is_event: bool,
    },
    /// A clause inside the claim.
    Clause(Link, Vec<Item>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Noun {
    pub stem: String,
    pub text: String,
    pub article: Article,
    /// Its token's position.
    pub at: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Article {
    None,
    /// A, any, each, no.
    Any,
    The,
    That,
    /// One, a single, for each.
    One,
    /// Per, the same. The noun has to serve as a key.
    Same,
}

/// The words that give a claim its shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    Not,
    /// Negates, but unlike "not" cannot follow "can".
    Denied,
    Must,
    /// Obliges, but unlike "must" means something else after "not".
    HaveTo,
    May,
    Only,
    Every,
    Any,
    Be,
    /// "Happens", which says when something may be and not that it has to be.
    Comes,
    Agent,
    For,
    Preposition,
    And,
    Or,
    Comma,
    Both,
    It,
    Person,
    Approval,
    Unapproved,
    Link(Link),
    Scope(Scope),
    Calls,
    Anything,
    Failed,
    Eventually,
    Finish,
    Terminates,
    Forever,
    Stuck,
    Required,
    LeadsTo,
    Excludes,
    Exclusive,
    Limit,
    Minimum,
    First,
    Latest,
    Even,
    /// "With or without approval".
    Regardless,
    Taints,
    /// "At any time", "anyone". One witness does not show that.
    Sweeping,
    /// "New". A call that serves as a prerequisite may be an old one.
    Fresh,
    /// "Is running".
    Ongoing,
    /// "Has started", whatever came of it.
    Begun,
    While,
    /// "At a time", which of an amount means in one call.
    Singly,
    /// Words whose sense is known, and is none that a property has.
    Unclear,
}

/// How a clause bears on the one around it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Link {
    If,
    After,
    Before,
    Since,
    Without,
    Unless,
    Needs,
    Relative,
    /// "Outside", "other than".
    Other,
}

/// Which calls a number counts or adds up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Total,
    OneCall,
    Session,
    AllSessions,
    Running,
    Succeeded,
    Message,
    Turn,
    Window(u64),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Test {
    /// Without an order, the claim's mood supplies one. `is_reached`: "up to", which also says that one gets there.
    Compare {
        order: Option<Order>,
        operand: Operand,
        is_reached: bool,
    },
    Between(Operand, Operand),
    /// Words for a string, a flag or a named test.
    Is(Vec<String>, Direction),
    /// A quotation, path, address or domain.
    Literal(String, Direction),
    /// `starts_with`, `ends_with`, `contains` or `matches`.
    Text(&'static str, String),
    Among(String),
    From(Vec<String>),
    Command(Vec<String>),
    InProject,
    ReadOnly,
    Https,
    PrivateAddress,
    Empty,
    Future,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    None,
    To,
    From,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Operand {
    /// A number in digits, or a constant's name.
    Number(String, Unit),
    Field(Vec<String>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    None,
    Money,
    Cents,
    Times,
    /// "Duplicate", which does not say of what.
    Copies,
    Characters,
    Seconds(u64),
}

impl Item {
    pub fn is(&self, mark: Mark) -> bool {
        *self == Self::Mark(mark)
    }

    pub fn is_any(&self, marks: &[Mark]) -> bool {
        matches!(self, Self::Mark(mark) if marks.contains(mark))
    }

    /// Whether it helps to name an action.
    pub fn is_name(&self) -> bool {
        matches!(self, Self::Noun(_) | Self::Tool(_))
    }
}
