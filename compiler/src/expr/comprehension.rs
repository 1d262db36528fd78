//! `[e for x in xs if c]`.

use aura_grammar::ast;
use aura_ir::expr::{Comprehension, HistoryLoop, Step};
use aura_ir::{Diagnostic, ExprKind, Span, Type};

use super::Term;
use super::convert::conversion_help;
use crate::checker::Checker;
use crate::types::list_of;

impl<'a> Checker<'a> {
    pub(super) fn comprehension(
        &mut self,
        element: &'a ast::Expr,
        generators: &'a [ast::Generator],
        span: Span,
    ) -> Term {
        let (outer, mark) = (self.scope.locals.len(), self.scope.facts.mark());
        self.check_limits(0, generators.len() as u32);
        let mut steps = Vec::new();
        for generator in generators {
            self.generator(generator, &mut steps);
        }
        let head = self.expr(element);
        self.scope.locals.truncate(outer);
        self.scope.facts.forget_since(mark);
        let ty = list_of(self.element_type(head.ty, span));
        self.make(ExprKind::Comprehension(Comprehension { steps, head: head.expr }), ty, span)
    }

    /// Adds a generator's steps, and leaves its variable and its filter's facts in scope.
    fn generator(&mut self, generator: &'a ast::Generator, steps: &mut Vec<Step>) {
        let list = self.expr(&generator.iterable);
        let (list, element) = self.as_list(list);
        let variable = self.new_variable();
        self.note_loop(variable, &list.expr);
        let term = Term::new(ExprKind::Variable(variable), element, self.at(generator.variable.span));
        self.scope.locals.push((&generator.variable.text, term));
        let filter = generator.filter.as_ref().map(|filter| self.expr_of(filter, &Type::Bool));
        if let Some(filter) = &filter {
            self.assume(filter, true);
        }
        match self.bare_source(&list.expr) {
            Some(history) => {
                let filter = filter.map(|filter| filter.expr.conjuncts()).unwrap_or_default();
                steps.push(Step::History(HistoryLoop { variable, filter, ..history.clone() }));
            }
            None => {
                steps.push(Step::For(variable, list.expr));
                steps.extend(filter.map(|filter| Step::If(filter.expr)));
            }
        }
    }

    /// `term` as a list of anything, and the type of its elements.
    pub(super) fn as_list(&mut self, term: Term) -> (Term, Type) {
        let term = self.present(term);
        match term.ty.clone() {
            Type::List(element) => (term, (*element).clone()),
            Type::Json => (self.expect(term, &list_of(Type::Json)), Type::Json),
            Type::Never => (self.expect(term, &list_of(Type::Never)), Type::Never),
            other => {
                let help = conversion_help(&other, &list_of(Type::Json)).map(Into::into);
                (self.failed(Diagnostic { help, ..self.unexpected(&term, "a list") }), Type::Never)
            }
        }
    }
}
