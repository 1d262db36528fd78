//! The imports that read a session's state and stage changes to it.

use aura_contract::abi::{FAILED, FLOW_FAILED, FLOW_RUNNING, FLOW_SUCCEEDED, NONE};
use aura_contract::manifest::Node;
use aura_contract::monitor::Aggregate;
use aura_contract::origin;
use aura_contract::selector::NameSet;

use super::heap::{item, position, truth};
use super::{Finding, Host, Move, StagedElement};
use crate::budget::{self, Budget, Stop};
use crate::state::flows::Status;
use crate::state::key::{self, Key};
use crate::state::origins::origin_key;

impl Host {
    fn node(&self) -> Result<&Node, Stop> {
        self.subject.node.map(|node| self.plan.node(node)).ok_or(Stop::Limit)
    }

    fn label(&self, label: i32) -> Result<NameSet, Stop> {
        position(&self.plan.manifest.labels, label).map(NameSet::of)
    }

    pub(super) fn tainted(&mut self, label: i32) -> Result<i32, Stop> {
        Ok(self.scopes.session.head.labels.intersects(self.label(label)?).into())
    }

    pub(super) fn is_from(&mut self, handle: i32, origins: i64) -> Result<i32, Stop> {
        let value = self.heap.get(handle)?;
        self.budget.charge(2 * value.weight() as u64)?;
        let Ok(atoms) = origin::tested_atoms(value) else { return Ok(FAILED) };
        let Some(atoms) = atoms else { return Ok(truth(false)) };
        for atom in &atoms {
            if !self.scopes.session.is_from(atom, NameSet(origins.cast_unsigned()), &mut self.budget)? {
                return Ok(truth(false));
            }
        }
        Ok(truth(true))
    }

    pub(super) fn applies(&mut self, guard: i32) -> Result<i32, Stop> {
        let guard = item(&self.plan.manifest.guards, guard)?;
        let tool = self.subject.tool(&self.plan);
        self.budget.charge(tool.len() as u64)?;
        Ok(guard.takes(tool, self.subject.effects).into())
    }

    /// Takes a row of the monitor's keys off the stack.
    fn take_key(&mut self, monitor: i32) -> Result<Key, Stop> {
        let monitor = item(&self.plan.manifest.monitors, monitor)?;
        let Some(height) = self.heap.stack.len().checked_sub(monitor.keys as usize) else { return Err(Stop::Limit) };
        let mut key = Key::new();
        let mut follows_wildcard = false;
        for (index, handle) in (0..).zip(self.heap.stack.drain(height..)) {
            self.scratch.clear();
            let is_cut_off = follows_wildcard && index >= monitor.unordered_keys;
            if is_cut_off || handle == FAILED || item(&self.heap.values, handle)?.write_key(&mut self.scratch).is_err()
            {
                key::push_wildcard(&mut key);
                follows_wildcard = true;
            } else {
                key::push(&mut key, &self.scratch);
            }
        }
        Ok(key)
    }

    pub(super) fn lookup(&mut self, monitor: i32) -> Result<i32, Stop> {
        self.budget.charge(budget::ROW)?;
        let question = (monitor.cast_unsigned(), self.take_key(monitor)?);
        let plan = item(&self.plan.manifest.monitors, monitor)?;
        let scope = self.scopes.of(plan.source.across_sessions).map_err(|_| Stop::Limit)?;
        // A loop may ask the same thing many times, and an answer from a database can be as large as a result.
        let is_scan = plan.aggregate == Aggregate::Rows || key::has_wildcard(&question.1);
        let is_costly = is_scan || (plan.aggregate == Aggregate::Last && scope.is_stored());
        if is_costly && let Some(handle) = self.answers.get(&question) {
            return Ok(*handle);
        }
        let (now, budget) = (self.subject.now, &mut self.budget);
        let answer = scope.monitor(question.0, plan, |mut monitor| monitor.lookup(&question.1, now, budget))?;
        // The handle is paid for with the row, so that remembering an answer changes no charge.
        let mut prepaid = Budget::FULL;
        let handle = self.heap.add(answer, &mut prepaid)?;
        if is_costly {
            self.answers.insert(question, handle);
        }
        Ok(handle)
    }

    pub(super) fn element(&mut self, handle: i32) -> Result<(), Stop> {
        let Some(monitor) = self.subject.recording else { return Err(Stop::Limit) };
        let key = self.take_key(monitor.cast_signed())?;
        let keep = &item(&self.plan.manifest.monitors, monitor.cast_signed())?.keep;
        let value = if handle == FAILED { None } else { Some(keep.apply(self.heap.get(handle)?)) };
        self.budget.charge(2 * budget::ROW + value.as_ref().map_or(0, |value| value.weight() as u64))?;
        self.staged.elements.push(StagedElement { monitor, key, value });
        Ok(())
    }

    pub(super) fn flow_position(&mut self, flow: i32) -> Result<i32, Stop> {
        self.budget.charge(budget::ROW)?;
        Ok(self.scopes.session.flow(flow.cast_unsigned())?.position.map_or(NONE, |node| node.0.cast_signed()))
    }

    pub(super) fn flow_status(&mut self, flow: i32) -> Result<i32, Stop> {
        self.budget.charge(budget::ROW)?;
        let session = &self.scopes.session;
        Ok(match session.flow_status(&*session.flow(flow.cast_unsigned())?)? {
            Status::Running => FLOW_RUNNING,
            Status::Succeeded => FLOW_SUCCEEDED,
            Status::Failed => FLOW_FAILED,
        })
    }

    pub(super) fn flow_uses(&mut self, flow: i32, edge: i32) -> Result<i32, Stop> {
        self.budget.charge(budget::ROW)?;
        Ok(self.scopes.session.flow(flow.cast_unsigned())?.uses(edge.cast_unsigned()).cast_signed())
    }

    pub(super) fn flow_take(&mut self, flow: i32, edge: i32) -> Result<(), Stop> {
        let edges = &item(&self.plan.manifest.flows, flow)?.edges;
        let is_bounded = edge != NONE && item(edges, edge)?.at_most.is_some();
        if self.staged.moves.len() >= self.plan.manifest.flows.len() {
            return Err(Stop::Limit);
        }
        let (bounded_edge, findings) = (is_bounded.then_some(edge.cast_unsigned()), self.staged.findings.len());
        self.staged.moves.push(Move { flow: flow.cast_unsigned(), bounded_edge, findings });
        Ok(())
    }

    pub(super) fn effect(&mut self, effect: i32) -> Result<(), Stop> {
        self.subject.effects = self.subject.effects.union(NameSet::of(position(&self.plan.manifest.effects, effect)?));
        Ok(())
    }

    pub(super) fn spend(&mut self, once: i32, handle: i32) -> Result<i32, Stop> {
        let clause = item(&self.node()?.once, once)?;
        // Part of the digest tells one node's clauses apart, and names the same clause in every version of the policy.
        let (across_sessions, mut key) =
            (clause.across_sessions, key::of(clause.digest.get(..16).unwrap_or(&clause.digest).as_bytes()));
        let value = self.heap.get(handle)?;
        self.budget.charge(2 * budget::ROW + value.weight() as u64)?;
        self.scratch.clear();
        if value.write_key(&mut self.scratch).is_err() {
            return Ok(FAILED);
        }
        key::push(&mut key, self.subject.tool(&self.plan).as_bytes());
        key::push(&mut key, &self.scratch);
        let is_spent = self.scopes.of(across_sessions)?.is_spent(&key)?;
        self.staged.spendings.push((once.cast_unsigned() as usize, key));
        Ok((!is_spent).into())
    }

    fn rule(&self, rule: i32) -> Result<usize, Stop> {
        position(&self.node()?.rules, rule)
    }

    /// No rule is reported twice, so a longer list of findings is a trap.
    fn report(&mut self, finding: Finding) -> Result<(), Stop> {
        if self.staged.findings.len() >= self.node()?.rules.len() {
            return Err(Stop::Limit);
        }
        self.staged.findings.push(finding);
        Ok(())
    }

    pub(super) fn deny(&mut self, rule: i32) -> Result<(), Stop> {
        self.report(Finding::False(self.rule(rule)?))
    }

    pub(super) fn fail(&mut self, rule: i32, blamed: i32) -> Result<(), Stop> {
        let blamed = if blamed == NONE { None } else { Some(self.rule(blamed)?) };
        self.report(Finding::Failed(self.rule(rule)?, blamed))
    }

    pub(super) fn ask(&mut self, rule: i32) -> Result<(), Stop> {
        self.report(Finding::Asks(self.rule(rule)?))
    }

    pub(super) fn taint(&mut self, label: i32) -> Result<(), Stop> {
        self.staged.taints = self.staged.taints.union(self.label(label)?);
        Ok(())
    }

    pub(super) fn rewrite(&mut self, rewrite: i32) -> Result<(), Stop> {
        self.budget.charge(budget::HANDLE)?;
        self.staged.rewrites.push(position(&self.node()?.rewrites, rewrite)?);
        Ok(())
    }

    pub(super) fn clear_label(&mut self, label: i32) -> Result<(), Stop> {
        self.staged.clears = self.staged.clears.union(self.label(label)?);
        Ok(())
    }

    pub(super) fn vouch(&mut self, origin: i32, handle: i32, reads_result: i32) -> Result<(), Stop> {
        let origin = NameSet::of(position(&self.plan.manifest.origins, origin)?);
        let value = self.heap.get(handle)?;
        self.budget.charge(2 * value.weight() as u64)?;
        let atoms = origin::vouched_atoms(value).unwrap_or_default();
        self.budget.charge(budget::ROW * atoms.len() as u64)?;
        for atom in &atoms {
            if reads_result == 0 || !self.scopes.session.was_written(atom)? {
                self.staged.vouched.push((origin_key(atom), origin));
            }
        }
        Ok(())
    }
}
