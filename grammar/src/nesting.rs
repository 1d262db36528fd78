//! Builds trees while counting their depth.
//!
//! A tree that is too deep overflows the stack even when it is dropped, so it must be refused before it exists.

use lalrpop_util::ParseError;

use crate::ast::{Expr, ExprKind, Field, Fields, Formula, FormulaKind, Generator, Name, Type, TypeKind};
use crate::token::Token;
use crate::{MAX_DEPTH, Span, SyntaxError, limits};

pub(crate) type Built<'a, T> = Result<Deep<T>, ParseError<u32, Token<'a>, SyntaxError>>;

/// A part of the tree, and how many levels lie below its top.
pub(crate) struct Deep<T> {
    pub node: T,
    depth: usize,
}

impl<T> Deep<T> {
    pub(crate) fn leaf(node: T) -> Self {
        Self { node, depth: 0 }
    }

    pub(crate) fn map<U>(self, change: impl FnOnce(T) -> U) -> Deep<U> {
        Deep { node: change(self.node), depth: self.depth }
    }
}

/// Takes in the children of a new node.
#[derive(Default)]
pub(crate) struct Parent {
    depth: usize,
}

impl Parent {
    pub(crate) fn one<T>(&mut self, child: Deep<T>) -> T {
        self.depth = self.depth.max(child.depth + 1);
        child.node
    }

    pub(crate) fn boxed<T>(&mut self, child: Deep<T>) -> Box<T> {
        Box::new(self.one(child))
    }

    pub(crate) fn all<T>(&mut self, children: impl IntoIterator<Item = Deep<T>>) -> Vec<T> {
        children.into_iter().map(|child| self.one(child)).collect()
    }

    /// Later passes nest one loop for each generator, so each counts as a level.
    pub(crate) fn comprehension(&mut self, element: Deep<Expr>, generators: Vec<Deep<Generator>>) -> ExprKind {
        let (element, generators) = (self.boxed(element), self.all(generators));
        self.depth += generators.len().saturating_sub(1);
        ExprKind::Comprehension { element, generators }
    }
}

fn nest<'a, T>(start: u32, end: u32, build: impl FnOnce(&mut Parent, Span) -> T) -> Built<'a, T> {
    let (mut parent, span) = (Parent::default(), Span::new(start, end));
    let node = build(&mut parent, span);
    if parent.depth > MAX_DEPTH {
        return Err(ParseError::User { error: limits::tree_too_deep(span) });
    }
    Ok(Deep { node, depth: parent.depth })
}

pub(crate) fn expr<'a>(start: u32, end: u32, build: impl FnOnce(&mut Parent) -> ExprKind) -> Built<'a, Expr> {
    nest(start, end, |parent, span| Expr { kind: build(parent), span })
}

pub(crate) fn ty<'a>(start: u32, end: u32, build: impl FnOnce(&mut Parent) -> TypeKind) -> Built<'a, Type> {
    nest(start, end, |parent, span| Type { kind: build(parent), span })
}

pub(crate) fn formula<'a>(start: u32, end: u32, build: impl FnOnce(&mut Parent) -> FormulaKind) -> Built<'a, Formula> {
    nest(start, end, |parent, span| Formula { kind: build(parent), span })
}

pub(crate) fn generator(
    variable: Name,
    iterable: Deep<Expr>,
    filter: Option<Deep<Expr>>,
    span: Span,
) -> Deep<Generator> {
    let depth = iterable.depth.max(filter.as_ref().map_or(0, |filter| filter.depth));
    let filter = filter.map(|filter| filter.node);
    Deep { node: Generator { variable, iterable: iterable.node, filter, span }, depth }
}

pub(crate) fn fields(fields: Vec<Deep<Field>>, open: Option<Span>, span: Span) -> Deep<Fields> {
    let depth = fields.iter().map(|field| field.depth).max().unwrap_or(0);
    let fields = fields.into_iter().map(|field| field.node).collect();
    Deep { node: Fields { fields, open, incomplete: false, span }, depth }
}
