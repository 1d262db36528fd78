//! Whether the events so far break a property or witness it.

use aura_contract::selector::{NameSet, NodeId, Which};
use aura_ir::Expr;
use aura_ir::property::{Claim, Property};

use crate::Reference;
use crate::call::Request;
use crate::evaluate::{Bindings, Evaluator, Failure};
use crate::history::History;

/// The property being watched, and what the calls so far have shown.
#[derive(Clone, Debug, Default)]
pub struct Watch {
    claim: Option<Claim>,
    falsified: bool,
    reached: bool,
}

impl Reference<'_> {
    /// Watches this property from now on, in place of any other.
    pub fn watch(&mut self, property: &Property) {
        self.watch = Watch { claim: Some(property.claim.clone()), ..Watch::default() };
    }

    /// Whether an `at` condition was false or failed at a call that started, or an `always` condition is so now, in
    /// some session whose context fits.
    pub fn falsified(&self) -> bool {
        let Some(Claim::Always(condition)) = &self.watch.claim else { return self.watch.falsified };
        let mut sessions = self.history.sessions.iter().enumerate().filter(|(_, session)| session.context.is_some());
        sessions.any(|(session, _)| is_broken(condition, Evaluator::new(&self.history, session, Bindings::default())))
    }

    /// Whether a call has started that a `reachable` asks for.
    pub fn reached(&self) -> bool {
        self.watch.reached
    }
}

impl Watch {
    /// Looks at a call that is about to start, in the state in which it was decided.
    pub fn starting(&mut self, history: &History, request: &Request, effects: NameSet, approved: bool) {
        let takes = |node: &NodeId, which: &Which| *node == request.node && which.takes(request.tool, effects);
        match &self.claim {
            Some(Claim::At(conditions)) => {
                for (_, _, condition) in conditions.iter().filter(|(node, which, _)| takes(node, which)) {
                    let bindings =
                        Bindings { args: request.args.clone(), folder: request.folder.clone(), result: None, approved };
                    self.falsified |= is_broken(condition, Evaluator::new(history, request.session, bindings));
                }
            }
            Some(Claim::Reachable(calls)) => self.reached |= calls.iter().any(|(node, which)| takes(node, which)),
            _ => {}
        }
    }
}

/// Running out of budget here says nothing about the property, so it is no counterexample.
fn is_broken(condition: &Expr, mut evaluator: Evaluator) -> bool {
    !matches!(evaluator.truth(condition), Ok(true) | Err(Failure::Exhausted))
}
