//! Errors and findings, as data.

use crate::Span;

/// Whether a diagnostic stops a build.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Severity {
    /// It does.
    Error,
    /// Only under `--strict`.
    Warning,
}

/// One thing wrong with a policy.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Diagnostic {
    /// A stable name in snake case.
    pub code: &'static str,
    /// Whether it stops a build.
    pub severity: Severity,
    /// What is wrong.
    pub message: String,
    /// Where it is wrong.
    pub primary: Label,
    /// Other places that bear on it.
    pub secondary: Vec<Label>,
    /// Further facts, such as a path through a flow.
    pub notes: Vec<String>,
    /// What to do about it.
    pub help: Option<String>,
    /// What the finding rests on. The checks of a workflow say so.
    pub basis: Option<Basis>,
    /// What shows it. The checks of a workflow give one.
    pub witness: Option<Witness>,
}

/// What a result of a workflow's check rests on, firmest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Basis {
    /// It follows from the policy alone.
    Decided,
    /// The contract sees to it at run time.
    Enforced,
    /// It takes the author's word.
    Attested,
    /// It is a guess.
    Heuristic,
}

impl Basis {
    /// Its name in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Decided => "decided",
            Self::Enforced => "enforced",
            Self::Attested => "attested",
            Self::Heuristic => "heuristic",
        }
    }
}

/// What shows a finding. `…` stands for the steps that a very long path leaves out.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Witness {
    /// Steps that follow each other.
    Path(Vec<aura_contract::Text>),
    /// Steps that lead back to the first, which is also the last.
    Cycle(Vec<aura_contract::Text>),
    /// Values of the state's keys, as a JSON object.
    State(String),
}

/// A span with a few words about it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Label {
    /// The place.
    pub span: Span,
    /// The words.
    pub text: String,
}

impl Diagnostic {
    /// An error at `span`, which is labelled with `label`.
    pub fn error(code: &'static str, message: impl Into<String>, span: Span, label: impl Into<String>) -> Self {
        Self {
            code,
            severity: Severity::Error,
            message: message.into(),
            primary: Label { span, text: label.into() },
            secondary: Vec::new(),
            notes: Vec::new(),
            help: None,
            basis: None,
            witness: None,
        }
    }

    /// A finding of a built-in check, at that check's level.
    pub fn finding(check: Check, message: impl Into<String>, span: Span, label: impl Into<String>) -> Self {
        Self { severity: check.severity(), ..Self::error(check.name(), message, span, label) }
    }

    /// Adds another labelled place.
    #[must_use]
    pub fn with_label(mut self, span: Span, text: impl Into<String>) -> Self {
        self.secondary.push(Label { span, text: text.into() });
        self
    }

    /// Adds a note.
    #[must_use]
    pub fn with_note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    /// Sets the help line.
    #[must_use]
    pub fn with_help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }
}

macro_rules! checks {
    ($($(#[$doc:meta])* $variant:ident = $name:literal, $severity:ident;)*) => {
        /// The checks that need no `prove`, and that `waive` can name.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Check {
            $($(#[$doc])* $variant,)*
        }

        impl Check {
            /// Every check.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Its name, which is also its findings' code.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            /// The level of its findings.
            pub fn severity(self) -> Severity {
                match self {
                    $(Self::$variant => Severity::$severity,)*
                }
            }
        }
    };
}

checks! {
    /// A node's rules can never all hold.
    Contradiction = "contradiction", Error;
    /// A flow's `start` cannot reach a node.
    Unreachable = "unreachable", Error;
    /// A node cannot reach its flow's `end`.
    DeadEnd = "dead_end", Error;
    /// A dangerous call can follow untrusted input unchecked.
    UnguardedSink = "unguarded_sink", Error;
    /// A label can be cleared without approval.
    UnsafeSanitizer = "unsafe_sanitizer", Error;
    /// A costly call lies on a cycle without `once per`.
    RepeatableEffect = "repeatable_effect", Error;
    /// No rule reads a destination.
    UnguardedArgument = "unguarded_argument", Warning;
    /// A flow cycle has no bounded edge.
    UnboundedLoop = "unbounded_loop", Warning;
    /// A rule changes no verdict.
    RedundantRule = "redundant_rule", Warning;
    /// A property holds only because nothing can happen.
    VacuousProperty = "vacuous_property", Warning;
    /// A negative term can refill a capped sum.
    RefillableBudget = "refillable_budget", Warning;
    /// A history query has to scan.
    SlowQuery = "slow_query", Warning;
    /// A workflow names a node that does not exist.
    UndefinedNode = "undefined_node", Error;
    /// A step's keys do not agree with the state.
    StateMismatch = "state_mismatch", Error;
    /// A key can be read before it is written.
    ReadBeforeWrite = "read_before_write", Error;
    /// Steps that can run together write a key that has no reducer.
    WriteConflict = "write_conflict", Error;
    /// A labelled key reaches a guarded argument.
    TaintedState = "tainted_state", Error;
    /// In some state no edge out of a step can be taken.
    GuardsNotExhaustive = "guards_not_exhaustive", Warning;
    /// A step that can run again is neither pure nor idempotent.
    UnsafeReentry = "unsafe_reentry", Warning;
    /// A step that claims determinism does not pin its model.
    UnpinnedModel = "unpinned_model", Warning;
}
