//! What the rules of an event asked of probes, and whether those may run yet.

use aura_contract::selector::NodeId;

use super::Transition;
use crate::Asking;
use crate::host::Finding;
use crate::probing::Inquiry;

impl Transition<'_> {
    /// Notes what the code that has just run asked of probes, and says whether their answers are outdated.
    #[inline(always)]
    pub(super) fn inquire(&mut self, call_of: Option<NodeId>) -> bool {
        self.host().probes.as_ref().is_some_and(|probes| probes.were_called()) && self.note_inquiry(call_of)
    }

    #[cold]
    fn note_inquiry(&mut self, call_of: Option<NodeId>) -> bool {
        let (is_forced, then) = (self.is_forced(), self.request.stamp);
        let awaits_person = !is_forced && call_of.is_some_and(|node| self.awaits_person(node));
        let host = self.host();
        let stamp = call_of.map_or(0, |node| host.scopes.session.head.stirs.stamp(node));
        // A probe would hand the arguments of a denied call to its command or host.
        let mut wanted = host.wanted_probe().filter(|_| is_forced || !host.is_denied_anyway());
        let is_postponed = wanted.is_some() && host.probes.as_ref().is_some_and(|probes| probes.are_postponed());
        if is_postponed && awaits_person {
            host.keep_only_asks();
            wanted = None;
        }
        // An approval that has come since the dry run outdates the postponement.
        let is_stale = !is_forced && then.is_some_and(|then| then != stamp || (is_postponed && !awaits_person));
        self.consequence.inquiry = Some(Box::new(Inquiry { wanted, stamp, is_stale, awaits_person }));
        is_stale
    }

    /// Whether an `ask` holds that keeps the call from starting, whatever the probes answer.
    fn awaits_person(&mut self, node: NodeId) -> bool {
        let (request, rules) = (self.request, &self.plan.node(node).rules);
        let is_granted = |rule: usize| request.granted.iter().any(|granted| granted.rule == rules[rule].name);
        let is_open = |finding: &Finding| matches!(*finding, Finding::Asks(rule) if !is_granted(rule));
        !request.submission.circumstances.approved
            && !matches!(request.submission.asking, Asking::Delegated { .. })
            && self.host().staged.findings.iter().any(is_open)
    }
}
