//! What may stand at the top level of a file.

use super::{Clause, Expr, Field, Fields, Flow, Name, Property, Selector, Span, StateKey, Str, Type, Workflow};

/// A top-level declaration.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Declaration {
    /// The `///` lines before it, each without the slashes and one space, joined by `\n`.
    pub doc: Option<String>,
    /// What is declared.
    pub kind: DeclarationKind,
    /// From the first token to the last; the documentation is not included.
    pub span: Span,
}

/// The forms of declaration.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum DeclarationKind {
    /// `policy NAME`
    Policy(Name),
    /// `import "path" [prefix "p_"]`
    Import {
        /// The file or pack.
        path: Str,
        /// Put before the name of each imported tool.
        prefix: Option<Str>,
    },
    /// `import "schema.json" as NAME`
    Schema {
        /// The file of a JSON Schema.
        path: Str,
        /// The name of its type.
        name: Name,
    },
    /// `calibration NAME = "file.json"`
    Calibration {
        /// Its name.
        name: Name,
        /// The file that `aura calibrate` wrote.
        path: Str,
    },
    /// `probe name(a: T, …) [-> TYPE]`
    Probe(Probe),
    /// `const NAME [: TYPE] = EXPR`
    Const {
        /// The constant's name.
        name: Name,
        /// Its type, if that is written.
        ty: Option<Type>,
        /// Its value.
        value: Expr,
    },
    /// `override NAME = EXPR`
    Override {
        /// The constant that is replaced.
        name: Name,
        /// Its new value, in which the name stands for the old one.
        value: Expr,
    },
    /// `type NAME = TYPE`
    Type {
        /// The new name.
        name: Name,
        /// The type that it stands for.
        ty: Type,
    },
    /// `fn name(a: T, …) = EXPR`
    Function(Function),
    /// `context { user: string, … }`
    Context(Fields),
    /// `label NAME`
    Label(Name),
    /// `origin NAME`
    Origin(Name),
    /// `effect NAME`, also written `effect @NAME`
    Effect(Name),
    /// `@effect… node …`
    Node(Node),
    /// `each SELECTOR { clauses }`
    Each {
        /// The nodes that gain the clauses.
        selector: Selector,
        /// The clauses.
        clauses: Vec<Clause>,
    },
    /// `flow [NAME] { edges }`
    Flow(Flow),
    /// `state { keys }`
    State {
        /// The word `state`.
        keyword: Span,
        /// The keys in order.
        keys: Vec<StateKey>,
    },
    /// `workflow … { edges }`
    Workflow(Workflow),
    /// `prove …`
    Prove(Property),
    /// Text that failed to parse before any name was known. It may have been meant to declare anything.
    Error,
}

/// `fn name(a: T, …) = EXPR`
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Function {
    /// The function's name.
    pub name: Name,
    /// The parameters, or `None` if they failed to parse.
    pub params: Option<Vec<Field>>,
    /// What a call stands for.
    pub body: Expr,
}

/// `probe name(a: T, …) [-> TYPE]`
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Probe {
    /// The probe's name.
    pub name: Name,
    /// The parameters.
    pub params: Vec<Field>,
    /// The type after `->`.
    pub result: Option<Type>,
}

/// A `node` declaration in any of its forms.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Node {
    /// The effects before the keyword.
    pub effects: Vec<Name>,
    /// The tools that it takes: at least one.
    pub targets: Vec<NodeTarget>,
    /// The parameter list.
    pub signature: Signature,
    /// The type after `->`.
    pub result: Option<Type>,
    /// The body, which is empty if there are no braces.
    pub clauses: Vec<Clause>,
}

/// One of the things after the keyword `node`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum NodeTarget {
    /// A tool's name, or `end`.
    Name(Name),
    /// `"list_*"`
    Glob(Str),
    /// `*`, which always stands alone.
    Rest(Span),
}

/// The parameter list of a node.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Signature {
    /// No parentheses: the signature is imported, or the node is `*` or `end`.
    Absent,
    /// `(a: T, …)`
    Written(Fields),
    /// What follows the names failed to parse, so neither the parameters nor a missing result type are known.
    Error(Span),
}

impl NodeTarget {
    /// Where it is.
    pub fn span(&self) -> Span {
        match self {
            Self::Name(name) => name.span,
            Self::Glob(glob) => glob.span,
            Self::Rest(span) => *span,
        }
    }
}
