//! What the text of an expression says by itself: the value of a literal, and the inputs that a list depends on.

use std::rc::Rc;
use std::sync::Arc;

use aura_contract::manifest::NodeKind;
use aura_contract::monitor::Events;
use aura_contract::selector::{NodeId, Selector, Which};
use aura_contract::{Builtin, Value};
use aura_ir::expr::{ExprNode, Source, Step, Variable};
use aura_ir::{Expr, ExprKind};

use super::evaluate::Scope;
use super::value::Datum;
use super::world::{Rules, World};
use crate::hashing::HashMap;
use crate::smt::Term;

/// What has been worked out from the text of expressions alone. Each is kept alive so that its address stays its own.
#[derive(Default)]
pub(super) struct Written {
    literals: HashMap<*const ExprNode, (Expr, Datum)>,
    spellings: HashMap<*const ExprNode, (Expr, Rc<Spelling>)>,
}

/// What the value of a comprehension, or of a test of one, depends on.
pub(super) struct Spelling {
    pub(super) text: String,
    free: Vec<Variable>,
    reads_call: bool,
    reads_session: bool,
    reads_moment: bool,
    pub(super) reads_files: bool,
    pub(super) is_intricate: bool,
}

impl World<'_> {
    /// The value that `expr` spells, which is built once however often it is read.
    pub(super) fn written_literal(&self, expr: &Expr, value: &Value) -> Datum {
        let literals = &mut self.written.borrow_mut().literals;
        literals.entry(&raw const **expr).or_insert_with(|| (expr.clone(), self.literal(value))).1.clone()
    }
}

impl Rules<'_> {
    pub(super) fn spelled(self, expr: &Expr) -> Rc<Spelling> {
        let spell = || (expr.clone(), Rc::new(self.spelling(expr)));
        self.world.written.borrow_mut().spellings.entry(&raw const **expr).or_insert_with(spell).1.clone()
    }

    /// The token of a comprehension: the same text, over the same inputs, gives the same list.
    pub(super) fn token_of(self, spelling: &Spelling, scope: &Scope) -> Term {
        let inputs = [
            (spelling.reads_call, scope.call),
            (spelling.reads_session, scope.session),
            (spelling.reads_moment, scope.moment),
        ];
        let inputs = inputs.into_iter().filter_map(|(reads, input)| reads.then_some(input));
        let inputs = inputs.chain(scope.readers.iter().copied().filter(|_| spelling.reads_files));
        let variables = spelling.free.iter().filter_map(|variable| Some(self.world.token(scope.variable(*variable)?)));
        self.world.opaque(&spelling.text, &inputs.chain(variables).collect::<Vec<_>>())
    }

    fn spelling(self, expr: &Expr) -> Spelling {
        let mut free = Vec::new();
        free_variables(expr, &mut Vec::new(), &mut free);
        let mentions = |test: fn(&ExprKind) -> bool| expr.mentions(&|inner| test(&inner.kind));
        // Labels, origins and effects go by name in the text, and another policy may define them otherwise.
        // So does `node *`, which may take other tools there.
        let is_partial =
            |(node, which): &(NodeId, Which)| *which != Which::All || self.policy.node(*node).kind == NodeKind::Other;
        let is_conditional = |events: &Events<Arc<Selector>>| match events {
            Events::Calls(_, selector) => selector.members.iter().any(is_partial),
            Events::Said => false,
        };
        let has_effects = |source: &Source| is_conditional(&source.events) || source.since.iter().any(is_conditional);
        let is_own = mentions(|kind| matches!(kind, ExprKind::Tainted(_) | ExprKind::From(..) | ExprKind::Approved));
        let owner = (is_own || expr.reads_source(&has_effects)).then_some(self.position);
        let reads_files = mentions(|kind| matches!(kind, ExprKind::Call(Builtin::Path, _)));
        let reads_moment = is_own
            || reads_files
            || expr.reads_source(&|_| true)
            || mentions(|kind| matches!(kind, ExprKind::Now | ExprKind::Probe(..)));
        Spelling {
            text: format!("{owner:?} {} {}", self.side.reading, self.policy.canonical(expr, &free)),
            free,
            reads_call: mentions(|kind| {
                matches!(kind, ExprKind::Args | ExprKind::Result | ExprKind::Folder | ExprKind::Approved)
            }),
            reads_session: reads_moment || mentions(|kind| matches!(kind, ExprKind::Context | ExprKind::Cwd)),
            reads_moment,
            reads_files,
            is_intricate: is_intricate(expr),
        }
    }
}

/// Whether a test of parsed values is too large to spell out: the work multiplies with each loop, and no proof comes of
/// it, since parsing is not modelled. All that is kept is that the same test of the same inputs has the same outcome.
fn is_intricate(expr: &Expr) -> bool {
    const MOST_LOOPS: usize = 8;
    const MOST_PATTERN_BYTES: usize = 200;
    const MOST_PARTS_WITH_SHELL: u32 = 64;
    let (mut loops, mut pattern_bytes, mut has_path, mut has_shell) = (0, 0, false, false);
    expr.walk(&mut |inner| match &inner.kind {
        ExprKind::Comprehension(list) => loops += list.steps.iter().filter_map(Step::variable).count(),
        ExprKind::Matches(_, pattern) => pattern_bytes += pattern.source().len(),
        ExprKind::Call(Builtin::Path, _) => has_path = true,
        ExprKind::Call(Builtin::Shell, _) => has_shell = true,
        _ => {}
    });
    let is_large = loops > MOST_LOOPS || pattern_bytes > MOST_PATTERN_BYTES;
    (has_path && is_large || has_shell && (is_large || expr.size > MOST_PARTS_WITH_SHELL))
        && !expr.reads_source(&|_| true)
}

/// Adds the variables that `expr` reads but does not bind, in order of appearance.
fn free_variables(expr: &Expr, bound: &mut Vec<Variable>, free: &mut Vec<Variable>) {
    let outer = bound.len();
    match &expr.kind {
        ExprKind::Variable(variable) if !bound.contains(variable) && !free.contains(variable) => free.push(*variable),
        ExprKind::Comprehension(list) => bound.extend(list.steps.iter().filter_map(Step::variable)),
        _ => {}
    }
    expr.kind.children().into_iter().for_each(|child| free_variables(child, bound, free));
    bound.truncate(outer);
}
