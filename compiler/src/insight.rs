//! What the compiler learns on its way, for an editor. Unlike a policy, it is there in spite of errors.

use aura_contract::Text;
use aura_grammar::ast;
use aura_ir::{Span, Type};

use crate::checker::{self, Checker};
use crate::expr::Term;
use crate::load::{self, Files};
use crate::report::Report;
use crate::types::{parsed_fields, required, type_of};
pub use crate::types::{spell, spell_fields};
use crate::{Compilation, packs};

/// A compilation, with the trees and types behind it.
pub struct Insight {
    /// What [`crate::compile`] gives.
    pub compilation: Compilation,
    /// Each policy file's position and tree, the root first.
    pub trees: Vec<(u32, ast::File)>,
    /// The path of each `import`, and the name of the file that it means.
    pub imports: Vec<(Span, String)>,
    /// The imported tools, by their prefixed names.
    pub tools: Vec<Callable>,
    /// What checking found out.
    pub notes: Notes,
}

/// The types that checking gave to nodes and expressions.
#[derive(Default)]
pub struct Notes {
    /// The nodes, by id.
    pub nodes: Vec<Callable>,
    /// Each expression where it is written, once for every node that it is checked against.
    pub expressions: Vec<Typed>,
}

/// A node or an imported tool. A type that an error has left unknown is `Never`.
pub struct Callable {
    /// Its name.
    pub name: Text,
    /// A node's name or glob in its declaration, or a tool's `import`.
    pub span: Span,
    /// The type of `args`.
    pub args: Type,
    /// The type of `result`.
    pub result: Type,
}

/// The type of one expression.
pub struct Typed {
    /// The expression.
    pub span: Span,
    /// Its type there.
    pub ty: Type,
    /// The position in [`Notes::nodes`] of the node whose `args` it sees.
    pub node: Option<usize>,
}

/// Compiles as [`crate::compile`] does, and keeps what it learns.
pub fn inspect(root: &str, files: &dyn Files) -> Insight {
    let (mut report, mut notes) = (Report::default(), Notes::default());
    let loaded = load::load(root, files, &mut report);
    let (policy, diagnostics) = checker::check(&loaded, report, Some(&mut notes));
    let tools = loaded.tools.into_iter().map(|(name, tool)| {
        let types = tool.signature.map(|signature| (type_of(&signature.args), type_of(&signature.result)));
        let (args, result) = types.unwrap_or((Type::Never, Type::Never));
        Callable { name, span: tool.import, args, result }
    });
    let compilation = Compilation { sources: loaded.sources, policy, diagnostics };
    Insight { compilation, trees: loaded.trees, imports: loaded.imports, tools: tools.collect(), notes }
}

/// What may follow a dot after a value of this type, once it is known to be present.
pub fn fields(ty: &Type) -> Vec<(Text, Type)> {
    match required(ty) {
        Type::Record(fields) => fields.to_vec(),
        Type::Parsed(parsed) => parsed_fields(*parsed).into_iter().map(|(name, ty)| (name.into(), ty)).collect(),
        _ => Vec::new(),
    }
}

/// The pack that the file of this name belongs to.
pub fn pack_of(file: &str) -> Option<&str> {
    packs::owner(file)
}

impl Checker<'_> {
    /// Notes the type of an expression, unless it is the body of a `fn` at one of its calls.
    pub(crate) fn note(&mut self, term: Term, span: Span) -> Term {
        if let Some(notes) = self.notes.as_deref_mut().filter(|_| self.scope.calls.is_empty()) {
            notes.expressions.push(Typed { span, ty: term.ty.clone(), node: self.scope.node.map(|id| id.index()) });
        }
        term
    }

    /// Notes the nodes, once all are declared.
    pub(crate) fn note_nodes(&mut self) {
        let Some(notes) = self.notes.as_deref_mut() else { return };
        notes.nodes.extend(self.nodes.all.iter().map(|declared| Callable {
            name: declared.node.name.clone(),
            span: declared.node.span,
            args: declared.args.clone(),
            result: declared.result.clone(),
        }));
    }
}
