//! Puts definitions after those that they use, so that their order in the text means nothing and checking a long
//! chain of them needs no recursion.

use aura_grammar::ast::{self, ExprKind, Name, TypeKind};
use aura_ir::Span;

use crate::Code;
use crate::report::{Report, error, quote};

/// A `const`, `fn`, `type` or `let`.
pub(crate) struct Definition<'a> {
    pub name: &'a str,
    /// Its name in its declaration.
    pub span: Span,
    /// The position of each definition that it uses, and where it does.
    pub uses: Vec<(usize, Span)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Visit {
    Waiting,
    Open,
    Done,
}

/// The positions of all definitions, each after those that it uses, but for the uses that are reported as cycles.
pub(crate) fn by_dependency(definitions: &[Definition], report: &mut Report) -> Vec<usize> {
    let mut visits = vec![Visit::Waiting; definitions.len()];
    let mut order = Vec::new();
    for first in 0..definitions.len() {
        if visits[first] != Visit::Waiting {
            continue;
        }
        let mut path = vec![(first, definitions[first].uses.iter(), false)];
        while let Some((current, uses, reported)) = path.last_mut() {
            let current = *current;
            visits[current] = Visit::Open;
            match uses.next() {
                None => {
                    visits[current] = Visit::Done;
                    order.push(current);
                    path.pop();
                }
                Some(&(used, _)) if visits[used] == Visit::Waiting => {
                    path.push((used, definitions[used].uses.iter(), false))
                }
                Some(&(used, span)) if visits[used] == Visit::Open && !*reported => {
                    *reported = true;
                    let (name, user) = (quote(definitions[used].name), quote(definitions[current].name));
                    let label = if used == current {
                        "it uses itself here".into()
                    } else {
                        format!("{name} uses {user}, which uses it here")
                    };
                    report.add(
                        error(Code::Recursion, format!("{name} is defined in terms of itself"), span, label)
                            .with_label(definitions[used].span, "defined here")
                            .with_help("a name is replaced by its definition, so there can be no recursion"),
                    );
                }
                Some(_) => {}
            }
        }
    }
    order
}

/// A name that an expression takes from outside itself.
#[derive(Clone, Copy)]
pub(crate) enum Use<'a> {
    Value(&'a Name),
    Function(&'a Name),
}

/// Visits the names in `expr` that neither `bound` nor one of its own generators binds.
pub(crate) fn free_names<'a>(expr: &'a ast::Expr, bound: &mut Vec<&'a str>, visit: &mut impl FnMut(Use<'a>)) {
    match &expr.kind {
        ExprKind::Name(name) if !bound.contains(&name.text.as_str()) => return visit(Use::Value(name)),
        ExprKind::Comprehension { element, generators } => {
            let outer = bound.len();
            for generator in generators.iter().take(crate::limits::MAX_EXPRESSION_DEPTH as usize) {
                free_names(&generator.iterable, bound, visit);
                bound.push(&generator.variable.text);
                generator.filter.iter().for_each(|filter| free_names(filter, bound, visit));
            }
            free_names(element, bound, visit);
            return bound.truncate(outer);
        }
        // Its argument is a label.
        ExprKind::Call { function, .. } if function.text == "tainted" => return,
        ExprKind::Call { function, .. } => visit(Use::Function(function)),
        _ => {}
    }
    expr.children().into_iter().for_each(|child| free_names(child, bound, visit));
}

/// Visits the names in a type.
pub(crate) fn type_names<'a>(ty: &'a ast::Type, visit: &mut impl FnMut(&'a Name)) {
    match &ty.kind {
        TypeKind::Named(name) => visit(name),
        TypeKind::List(inner) | TypeKind::Map(inner) | TypeKind::Optional(inner) => type_names(inner, visit),
        TypeKind::Record(record) => record.fields.iter().for_each(|field| type_names(&field.ty, visit)),
        TypeKind::Enum(_) | TypeKind::Error => {}
    }
}
