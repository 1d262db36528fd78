//! The stable codes of the compiler's errors. Those of syntax errors belong to the grammar.

macro_rules! codes {
    ($($(#[$doc:meta])* $variant:ident = $name:literal,)*) => {
        /// A kind of compile error.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Code {
            $($(#[$doc])* $variant,)*
        }

        impl Code {
            /// Every code.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The name that diagnostics carry.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }
    };
}

codes! {
    /// A file cannot be read.
    UnreadableFile = "unreadable_file",
    /// An import names no policy file or tool list, or has a `prefix` that it cannot use.
    InvalidImport = "invalid_import",
    /// `std:NAME` names no bundled pack.
    UnknownPack = "unknown_pack",
    /// A tool list is malformed, or a tool's schema cannot be enforced.
    InvalidTools = "invalid_tools",
    /// The root file has no `policy`.
    MissingPolicy = "missing_policy",
    /// There is a second `policy`, or one in an imported file.
    ExtraPolicy = "extra_policy",
    /// A name is declared twice.
    DuplicateName = "duplicate_name",
    /// A declaration takes a built-in name.
    ReservedName = "reserved_name",
    /// A `const`, `fn`, `type` or `let` is defined by itself.
    Recursion = "recursion",
    /// No variable or constant has the name.
    UnknownName = "unknown_name",
    /// No function has the name.
    UnknownFunction = "unknown_function",
    /// No type has the name.
    UnknownType = "unknown_type",
    /// A record has no such field.
    UnknownField = "unknown_field",
    /// No node has the name.
    UnknownNode = "unknown_node",
    /// No label has the name.
    UnknownLabel = "unknown_label",
    /// No origin has the name.
    UnknownOrigin = "unknown_origin",
    /// No effect has the name.
    UnknownEffect = "unknown_effect",
    /// `waive` names no built-in check.
    UnknownCheck = "unknown_check",
    /// `ctl` does not name one flow.
    UnknownFlow = "unknown_flow",
    /// A node has no parameter list, and its tool is not imported.
    MissingSignature = "missing_signature",
    /// Two declarations lay claim to one tool.
    AmbiguousNode = "ambiguous_node",
    /// `node end` has a signature or an effect.
    InvalidEnd = "invalid_end",
    /// A glob, an effect or `*` selects nothing.
    EmptySelector = "empty_selector",
    /// A clause stands where it cannot apply.
    MisplacedClause = "misplaced_clause",
    /// `vouches … as user`.
    VouchesUser = "vouches_user",
    /// An edge that no flow can have.
    InvalidEdge = "invalid_edge",
    /// `args`, `result` or `approved` is read where there is none.
    OutOfScope = "out_of_scope",
    /// A value has the wrong type.
    TypeMismatch = "type_mismatch",
    /// A value that may be `null` is used without a test.
    UnguardedOptional = "unguarded_optional",
    /// A string is not a member of its enum.
    NotInEnum = "not_in_enum",
    /// Two `json` values are compared.
    JsonComparison = "json_comparison",
    /// A call has too few or too many arguments.
    ArgumentCount = "argument_count",
    /// A value has to be known at compile time, and is not.
    NotConstant = "not_constant",
    /// A constant cannot be evaluated, or is out of range.
    InvalidConstant = "invalid_constant",
    /// A regular expression is malformed or too large.
    InvalidRegex = "invalid_regex",
    /// A glob is malformed, or could match nothing.
    InvalidGlob = "invalid_glob",
    /// A string that is given to `path` has no one folder.
    AmbiguousPath = "ambiguous_path",
    /// A workflow, its state or a clause of its steps stands where it cannot apply.
    InvalidWorkflow = "invalid_workflow",
    /// A probe is called where nothing could run it, or where its silence could allow.
    MisplacedProbe = "misplaced_probe",
    /// A heuristic stands where it could allow what would otherwise be stopped.
    LenientHeuristic = "lenient_heuristic",
    /// A file is no calibration, or one of another kind.
    InvalidCalibration = "invalid_calibration",
    /// A calibrated gate is given a score that the agent could choose.
    SelfReportedScore = "self_reported_score",
    /// An imported JSON Schema is malformed, or cannot be enforced.
    InvalidSchema = "invalid_schema",
    /// The policy is past a limit of size or nesting.
    LimitExceeded = "limit_exceeded",
}

impl Code {
    /// Whether the same text can be right for one node of an `each` and wrong for another.
    pub(crate) fn depends_on_node(self) -> bool {
        matches!(
            self,
            Self::UnknownField | Self::TypeMismatch | Self::UnguardedOptional | Self::NotInEnum | Self::JsonComparison
        )
    }
}
