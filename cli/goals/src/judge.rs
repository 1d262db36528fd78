//! Adds each reading to the policy as a property, and has the prover decide it.

use std::cell::RefCell;
use std::collections::HashMap;

use anyhow::{Result, ensure};
use aura_contract::manifest::ProofVerdict;
use aura_driver::outcome::{LazyContract, Outcome};
use aura_ir::policy::ClauseKind;
use aura_ir::property::{Claim, Property};
use aura_ir::{Policy, Span};
use aura_verify::prove::Prover;

use crate::lexicon::Lexicon;
use crate::reading::{Reading, declaration};
use crate::resolver::Resolver;
use crate::saved::Proof;
use crate::split::{self, Part};
use crate::{ClaimReport, GoalReport, ReadingReport, Status};

/// The longest goal that is read.
pub const MAX_GOAL_CHARACTERS: usize = 1000;

const REPHRASE: &str = "say it with the policy's own names, or write it as a `prove`";

/// Decides goals about one policy.
pub struct Judge<'a> {
    outcome: &'a Outcome,
    lexicon: Lexicon,
    /// Properties change nothing that is enforced, so one contract confirms every trace.
    contract: LazyContract<'a>,
    /// A name that none of the policy's properties begins with.
    name: String,
    decided: RefCell<HashMap<Reading, (ReadingReport, Option<String>)>>,
    /// Whether to find the rules that carry each proof.
    pub explains: bool,
    /// What proposes properties for the claims that the grammar does not read.
    pub resolver: Option<&'a Resolver>,
}

impl<'a> Judge<'a> {
    /// There is none for a policy that does not compile.
    pub fn new(outcome: &'a Outcome) -> Option<Self> {
        let policy = outcome.policy.as_ref()?;
        let mut name = "goal".to_owned();
        while policy.properties.iter().any(|property| property.name.starts_with(&name)) {
            name.push('_');
        }
        let (lexicon, contract) = (Lexicon::of(policy, &outcome.sources), LazyContract::new(policy, &outcome.sources));
        Some(Self { outcome, lexicon, contract, name, decided: RefCell::default(), explains: false, resolver: None })
    }

    /// Reads a goal and decides its claims.
    pub fn decide(&self, goal: &str) -> Result<GoalReport> {
        let claims = self.parts(goal)?.into_iter().map(|part| match (&part.readings, self.resolver) {
            (Err(refusal), Some(resolver)) => self.proposed(goal, &part.text, refusal, resolver),
            _ => self.claim(part, false),
        });
        Ok(GoalReport { goal: goal.to_owned(), claims: claims.collect() })
    }

    /// The properties that a goal reads as, each with its policy or why it does not compile. Nothing is proved.
    #[doc(hidden)]
    pub fn read(&self, goal: &str) -> Result<Vec<(String, Result<Policy, String>)>> {
        let readings = self.parts(goal)?.into_iter().flat_map(|part| part.readings.unwrap_or_default());
        Ok(readings.map(|it| (it.property(), self.compile(&it).map(|(_, policy)| policy))).collect())
    }

    /// Decides a saved goal as it reads today, and also whatever else it was saved as.
    pub fn recheck(&self, proof: &Proof) -> Result<GoalReport> {
        let mut parts = self.parts(&proof.goal)?;
        let kinds = [(&proof.properties, false), (&proof.witnesses, true)];
        let saved = kinds
            .into_iter()
            .flat_map(|(texts, is_witness)| texts.iter().map(move |it| Reading::parse(it, is_witness)));
        let current: Vec<_> = parts.iter().flat_map(|part| part.readings.iter().flatten()).cloned().collect();
        let is_new = |saved: &Result<Reading, String>| {
            !current.iter().any(|it| {
                saved.as_ref().is_ok_and(|saved| (&saved.claim, saved.is_witness) == (&it.claim, it.is_witness))
            })
        };
        let others: Vec<_> = saved.filter(is_new).collect();
        let saved = (!others.is_empty()).then(|| {
            parts.retain(|part| part.readings.is_ok() || !proof.proposed.contains(&part.text));
            let text = if proof.proposed.is_empty() { "as it was saved".to_owned() } else { proof.proposed.join("; ") };
            self.claim(Part { text, readings: others.into_iter().collect() }, !proof.proposed.is_empty())
        });
        let claims = parts.into_iter().map(|part| self.claim(part, false)).chain(saved).collect();
        Ok(GoalReport { goal: proof.goal.clone(), claims })
    }

    fn parts(&self, goal: &str) -> Result<Vec<Part>> {
        ensure!(
            goal.chars().count() <= MAX_GOAL_CHARACTERS,
            "a goal may have at most {MAX_GOAL_CHARACTERS} characters"
        );
        let mut parts = split::claims(goal, &self.lexicon);
        parts.extend(parts.is_empty().then(|| Part { text: goal.to_owned(), readings: Err("it has no words".into()) }));
        Ok(parts)
    }

    fn proposed(&self, goal: &str, claim: &str, refusal: &str, resolver: &Resolver) -> ClaimReport {
        let checked = |property: String| {
            let reading = Reading::parse(&property, false)?;
            let (_, policy) = self.compile(&reading)?;
            self.needs_rules(&policy, &reading).map(|()| vec![reading])
        };
        let readings = resolver
            .propose(goal, claim, &self.outcome.sources)
            .map_err(|error| format!("{error:#}"))
            .and_then(checked);
        let readings = readings.map_err(|reason| format!("{refusal}, and the resolver did not help: {reason}"));
        let is_proposed = readings.is_ok();
        self.claim(Part { text: claim.to_owned(), readings }, is_proposed)
    }

    fn claim(&self, part: Part, is_proposed: bool) -> ClaimReport {
        let decided = part
            .readings
            .and_then(|readings| readings.iter().map(|it| self.reading(it)).collect::<Result<Vec<_>, _>>());
        let (refusal, decided) = (decided.as_ref().err().cloned(), decided.unwrap_or_default());
        let worst = decided.iter().rev().max_by_key(|(reading, _)| reading.status);
        let suggestion = worst.map_or(Some(REPHRASE.to_owned()), |(_, suggestion)| suggestion.clone());
        ClaimReport {
            text: part.text,
            readings: decided.into_iter().map(|(it, _)| it).collect(),
            refusal,
            is_proposed,
            suggestion,
        }
    }

    /// The policy with the reading as its first property, and the reading's `idle_if` as its second.
    fn compile(&self, reading: &Reading) -> Result<(Outcome, Policy), String> {
        let claims = [Some(&reading.claim), reading.idle_if.as_ref()].into_iter().flatten().zip(["", "_idle"]);
        let mut added = String::new();
        for (claim, suffix) in claims {
            let text = declaration(&format!("{}{suffix}", self.name), claim);
            Reading::parse(&text, false)?;
            added += &format!("\n{text}\n");
        }
        // A function that a pack keeps to itself is in scope only in that pack's files.
        let sources = self.outcome.sources.to_sources();
        let is_pack = |name: &str| name.starts_with("std:") && !name.contains('/');
        let mut first_error = None;
        for home in (0..sources.files.len()).filter(|&file| file == 0 || is_pack(&sources.files[file].0)) {
            let mut files = sources.clone();
            files.files[home].1 += &added;
            let outcome = Outcome::compiled_again(&self.outcome.path, files);
            if let Some(mut policy) = outcome.policy.clone() {
                policy.properties.retain(|property| property.name.starts_with(&self.name));
                return Ok((outcome, policy));
            }
            first_error = first_error.or(outcome.diagnostics.into_iter().next());
        }
        Err(format!("it reads as `{}`, but {}", reading.claim, first_error.map(|it| it.message).unwrap_or_default()))
    }

    /// The verdict on a reading, and a suggestion if it does not hold.
    fn reading(&self, reading: &Reading) -> Result<(ReadingReport, Option<String>), String> {
        if let Some(known) = self.decided.borrow().get(reading) {
            return Ok(known.clone());
        }
        let (outcome, policy) = self.compile(reading)?;
        let property = &policy.properties[0];
        let report = aura_verify::verify_property(&policy, property, &self.contract);
        let (status, summary) = match (report.verdict, reading.is_witness) {
            (ProofVerdict::Proved, true) => (Status::Violated, "no session of any length gets there".into()),
            (ProofVerdict::Violated, true) => (Status::Proved, "a session gets there".into()),
            // With no graph there is no cycle, and nothing to stop an agent either.
            (ProofVerdict::Proved, _)
                if matches!(property.claim, Claim::Terminates)
                    && policy.flows.is_empty()
                    && policy.workflow.is_none() =>
            {
                (Status::Unknown, "the policy has no flow, so nothing is known of its loops".into())
            }
            (ProofVerdict::Proved, false) => (Status::Proved, report.summary),
            (ProofVerdict::Violated, false) => (Status::Violated, report.summary),
            (ProofVerdict::Unknown, _) => (Status::Unknown, report.summary),
        };
        let is_proof = status == Status::Proved && report.story.is_none();
        if is_proof && reading.is_compound {
            self.needs_rules(&policy, reading)?;
        }
        let is_vacuous = is_proof && policy.properties.get(1).is_some_and(|idle| self.follows(&policy, idle));
        let is_permission = reading.is_witness || matches!(property.claim, Claim::Reachable(_));
        let suggestion = match status {
            Status::Proved => None,
            Status::Violated if is_permission => {
                Some("loosen the rules that deny such a call; `aura replay` names them".into())
            }
            _ if is_permission => Some("show that it can happen by a trace, with `aura test`".into()),
            _ => aura_fix::suggestion(&outcome, property)
                .or(report.advice)
                .or(Some("add a rule or a flow that says it outright".into())),
        };
        let mut story = report.story;
        story.iter_mut().filter(|_| reading.is_witness).for_each(|story| story.conclusion = "So it can happen.".into());
        let report = ReadingReport {
            property: reading.property(),
            is_witness: reading.is_witness,
            status,
            summary,
            is_vacuous,
            notes: reading.notes.clone(),
            story,
            path: report.path.iter().map(ToString::to_string).collect(),
            grounds: if is_proof && self.explains { self.grounds(&policy, property) } else { Vec::new() },
        };
        self.decided.borrow_mut().insert(reading.clone(), (report.clone(), suggestion.clone()));
        Ok((report, suggestion))
    }

    /// Refuses a reading that says nothing about this policy, since it is then unlikely to be what was meant.
    fn needs_rules(&self, policy: &Policy, reading: &Reading) -> Result<(), String> {
        let (mut bare, property) = (policy.clone(), &policy.properties[0]);
        bare.nodes.iter_mut().for_each(|node| {
            node.clauses.retain(|it| it.kind.is_on_result() || matches!(it.kind, ClauseKind::Is { .. }))
        });
        (bare.flows, bare.workflow) = (Vec::new(), None);
        let is_empty = !matches!(property.claim, Claim::Reachable(_)) && self.follows(&bare, property);
        if is_empty {
            Err(format!("it reads as `{}`, which would hold with no rules at all", reading.claim))
        } else {
            Ok(())
        }
    }

    /// Whether a proof of the property is found, with no search for a counterexample.
    fn follows(&self, policy: &Policy, property: &Property) -> bool {
        let prover = Prover::new(policy, &self.contract);
        prover.rules_out(property) || prover.rules_out_by_induction(property)
    }

    /// The clauses and flows that are left once all that the proof can do without is taken away.
    fn grounds(&self, policy: &Policy, property: &Property) -> Vec<Span> {
        let graphs = |policy: &Policy| {
            Vec::from_iter(policy.flows.iter().map(|it| it.span).chain(policy.workflow.iter().map(|it| it.span)))
        };
        match property.claim {
            Claim::Terminates => return graphs(policy),
            Claim::Ctl(flow, _) => return graphs(policy).into_iter().skip(flow).take(1).collect(),
            _ if !self.follows(policy, property) => return Vec::new(),
            _ => {}
        }
        let parts = |policy: &Policy| {
            let clauses = policy
                .nodes
                .iter()
                .flat_map(|node| &node.clauses)
                .filter(|it| !matches!(it.kind, ClauseKind::Is { .. }));
            let mut spans: Vec<_> = clauses.map(|clause| clause.span).chain(graphs(policy)).collect();
            spans.sort();
            spans.dedup();
            spans
        };
        // Most rules have no bearing on a claim, so they are tried by halves.
        let (mut needed, mut pending) = (policy.clone(), vec![parts(policy)]);
        while let Some(mut spans) = pending.pop() {
            let mut fewer = needed.clone();
            fewer.nodes.iter_mut().for_each(|node| node.clauses.retain(|clause| !spans.contains(&clause.span)));
            fewer.flows.retain(|flow| !spans.contains(&flow.span));
            fewer.workflow.take_if(|workflow| spans.contains(&workflow.span));
            if self.follows(&fewer, property) {
                needed = fewer;
            } else if spans.len() > 1 {
                let second = spans.split_off(spans.len() / 2);
                pending.extend([spans, second]);
            }
        }
        parts(&needed)
    }
}
