//! Counts the size of the whole policy.
//!
//! Whatever multiplies the work of this or a later pass, or the length of the contract, is counted here first. So the
//! one limit bounds them all.

use aura_contract::Value;
use aura_contract::monitor::Events;
use aura_ir::expr::Step;
use aura_ir::query::{Answer, Query};
use aura_ir::{Expr, ExprKind, Span, Type};

use crate::checker::Checker;
use crate::limits::{BYTES_PER_PART, MAX_POLICY_SIZE, MAX_QUERY_CONDITIONS};
use crate::report::past_limit;
use crate::types::{measure, stored_size};

/// How many quick steps, such as trying a glob on one name, count as one part.
const STEPS_PER_PART: usize = 16;

impl Checker<'_> {
    /// Whether the policy is past its limit. That has been reported, and nothing more is checked.
    pub fn is_oversized(&self) -> bool {
        self.size > MAX_POLICY_SIZE
    }

    /// Counts parts, and says whether the policy is still within its limit.
    pub fn grow(&mut self, parts: usize, span: Span) -> bool {
        let size = self.size.saturating_add(parts);
        if size > MAX_POLICY_SIZE && !self.is_oversized() {
            let message = format!("the policy has more than {MAX_POLICY_SIZE} parts when it is written out");
            self.fail(past_limit(message, span, "every use of a `let`, `fn`, `type` or `each` counts in full"));
        }
        self.size = size;
        !self.is_oversized()
    }

    /// As [`Self::grow`], for text.
    pub fn grow_by_bytes(&mut self, bytes: usize, span: Span) -> bool {
        self.grow(bytes / BYTES_PER_PART, span)
    }

    /// As [`Self::grow`], for quick steps.
    pub fn grow_by_steps(&mut self, steps: usize, span: Span) -> bool {
        self.grow(steps / STEPS_PER_PART, span)
    }

    /// As [`Self::grow`], for one walk over a type.
    pub fn grow_by_type(&mut self, ty: &Type, span: Span) -> bool {
        !self.is_oversized() && self.grow_by_steps(measure(ty).0, span)
    }

    /// As [`Self::grow`], for so many copies of an expression's code. If stored state depends on the expression, it
    /// `is_digested`: its tables and selectors are spelt out for a digest.
    pub fn grow_by_code(&mut self, expr: &Expr, copies: usize, is_digested: bool, span: Span) -> bool {
        let steps = if let ExprKind::Comprehension(list) = &expr.kind { &list.steps[..] } else { &[] };
        let loops =
            || steps.iter().filter_map(|step| if let Step::History(history) = step { Some(history) } else { None });
        let query = Query::of(expr);
        let conditions = match &query {
            Some(Query::Aggregate { index, .. } | Query::Scan(index)) => {
                index.history.filter.len() + index.steps.len() + index.ordered_keys.len()
            }
            None => loops().map(|history| history.filter.len()).max().unwrap_or(0),
        };
        if conditions > MAX_QUERY_CONDITIONS {
            let message = format!("a history query can have {MAX_QUERY_CONDITIONS} conditions at most");
            self.fail(past_limit(message, expr.span, "test a value against a list with `in`"));
            return self.grow(expr.size as usize, span);
        }

        let sources = loops().filter(|_| is_digested).map(|history| &history.source);
        let members =
            sources.flat_map(|source| source.since.iter().chain([&source.events])).map(|events| match events {
                Events::Calls(_, selector) => selector.members.len(),
                Events::Said => 0,
            });
        let parts = 1 + own_size(expr, is_digested) + members.sum::<usize>() / STEPS_PER_PART;
        if !self.grow(parts.saturating_mul(copies), span) {
            return false;
        }
        // The parts of a query are evaluated for its key and again on its entries, and so is what `in` looks for.
        let is_query = loops().next().is_some();
        let has_needle = matches!(query, Some(Query::Aggregate { answer: Answer::Has(_), .. } | Query::Scan(_)));
        let children = expr.kind.children();
        let needles = if has_needle { children.len() - 1 } else { 0 };
        children.into_iter().enumerate().all(|(position, child)| {
            let is_twice = is_query || position < needles;
            self.grow_by_code(child, copies << usize::from(is_twice), is_digested || is_query, span)
        })
    }
}

/// The parts that the text, shapes and tables of an expression add to it, without those of its children.
fn own_size(expr: &Expr, is_digested: bool) -> usize {
    let bytes = match &expr.kind {
        ExprKind::Literal(Value::String(text)) | ExprKind::Field(_, text) => text.len(),
        // A table is stored once. Spelling it out again is only quick steps.
        ExprKind::Literal(table) if is_digested => table.weight() / STEPS_PER_PART,
        ExprKind::Map(entries) => entries.iter().map(|(key, _)| key.len()).sum(),
        ExprKind::Matches(_, pattern) => pattern.source().len(),
        ExprKind::Cast(_, shape) => return stored_size(shape),
        ExprKind::Probe(probe, _) => {
            return probe.parameters.iter().map(|(_, shape)| shape).chain([&probe.result]).map(stored_size).sum();
        }
        _ => 0,
    };
    bytes / BYTES_PER_PART
}
