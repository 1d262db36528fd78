//! Which edge of the workflow a call takes. The contract's own automaton keeps count of the offers.

use aura_contract::selector::NodeId;
use aura_contract::workflow::{Machine, Marking, Passage};

use crate::Reference;
use crate::evaluate::Evaluator;
use crate::history::Outcome;

impl Reference<'_> {
    /// How the workflow takes a call to `node`, whose arguments the evaluator holds, if it governs that node.
    pub(crate) fn workflow_passage(&self, node: NodeId, evaluator: &mut Evaluator) -> Option<Passage> {
        let machine = self.workflow.as_ref().filter(|machine| machine.governs(node))?;
        let (edges, marking) =
            (&self.policy.workflow.as_ref()?.edges, &self.history.sessions[evaluator.session].marking);
        let is_excused = machine.excuses(marking, node);
        if is_excused && node != NodeId::END {
            return Some(Passage::Excused);
        }
        for &edge in machine.incoming(node).iter().filter(|edge| machine.obstacle(marking, **edge).is_none()) {
            match edges[edge as usize].guard.as_ref().map_or(Ok(true), |guard| evaluator.truth(&guard.enforced)) {
                Ok(true) => return Some(Passage::Edge(edge)),
                Ok(false) => {}
                Err(_) => return Some(Passage::Closed),
            }
        }
        Some(if is_excused { Passage::Excused } else { Passage::Closed })
    }

    /// The call at that position in the history finishes.
    pub(crate) fn finish(&mut self, index: usize, outcome: Outcome) {
        let call = &self.history.calls[index];
        let session = &mut self.history.sessions[call.session];
        if let Some(machine) = &self.workflow {
            let finish = if call.start.order > session.run_began { Machine::finish } else { Machine::finish_earlier };
            finish(machine, &mut session.marking, call.node, matches!(outcome, Outcome::Succeeded(_)));
        }
        self.history.finish(index, outcome);
    }

    /// Begins a new run, if the workflow names `end`.
    pub(crate) fn restart_workflow(&mut self, session: usize) {
        if self.workflow.as_ref().is_some_and(|machine| machine.governs(NodeId::END)) {
            let order = self.history.order();
            let session = &mut self.history.sessions[session];
            (session.marking, session.run_began) = (Marking::default(), order);
        }
    }
}
