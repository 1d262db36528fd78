//! Proves a property for sessions of any length, or finds a session that breaks it.
//!
//! The layers, from the bottom: `smt` is a solver for picks and sums over finite sets; `model` spells a policy in those
//! terms; [`induction`] asks whether any history at all leads to a failure, and `search` looks for a real one. This
//! module lets the last two take turns, each time with more effort.

mod claim;
mod induction;

use aura_contract::selector::NodeId;
use aura_contract::trace::Step;
use aura_ir::property::{Claim, Property};
use aura_ir::{Expr, Policy};

use self::claim::Refutation;
pub(crate) use self::claim::decided;
use self::induction::WHOLE_VALUES;
use self::induction::opaque_functions;
pub(crate) use self::induction::{Doubt, rule_out, selections};
use crate::checks::words::{listed, quoted};
use crate::model::{Attribute, Catalog, World};
use crate::net::Net;
use crate::search::{self, Effort, Layout, Miss, Plan, Trace};
use crate::smt::{self, Answer, Obstacle, Solver, Term, Waste};
use crate::{Enforcer, Story};

#[derive(Clone, Copy)]
enum Stage {
    Prove(Effort),
    /// Also assumes the claim at all earlier calls, as one may for the first time that it fails. That is rarely needed,
    /// and makes the formulas larger.
    ProveByInduction(Effort),
    Search(Effort),
}

/// Cheapest first.
const STAGES: [Stage; 7] = [
    Stage::Prove(Effort::Slight),
    Stage::Search(Effort::Slight),
    Stage::Prove(Effort::Moderate),
    Stage::Search(Effort::Moderate),
    Stage::ProveByInduction(Effort::Moderate),
    Stage::Search(Effort::Thorough),
    Stage::Prove(Effort::Thorough),
];

/// Of the tools that a claim is not proved for, how many are searched with slight effort, and how many with more.
const DOUBTED_TOOLS: usize = 32;
const SEARCHED_TOOLS: usize = 6;
/// How many layouts may lead nowhere, though the solver thinks otherwise, before each stage of search gets just one
/// more.
const UNCONFIRMED_LAYOUTS: usize = 3;
/// The solver's budget for a first call that meets some conditions.
const FIRST_CALL_WORK: u64 = 200_000;

/// What the prover made of an `at`, `always` or `reachable` claim.
#[derive(Clone, Debug)]
pub enum Outcome {
    /// An `at` or `always` claim holds in every session.
    Proved {
        /// Why, in one line.
        summary: String,
    },
    /// A `reachable` claim holds, as this session shows.
    Witnessed(Story),
    /// An `at` or `always` claim fails in this session.
    Violated(Story),
    /// A `reachable` claim fails: no session can start the call.
    Unreachable {
        /// Why, in one line.
        summary: String,
    },
    /// Neither could be shown.
    Unknown {
        /// What stood in the way.
        reason: String,
        /// What the author could try.
        advice: String,
    },
}

/// What a condition should evaluate to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Want {
    /// `true`, without error.
    True,
    /// `false`, without error.
    False,
    /// `false`, or an error.
    NotTrue,
}

/// Whether conditions can hold together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Possibility {
    /// They cannot. This is a proof.
    Never,
    /// The prover could not tell.
    Maybe,
    /// They can, at a session's first call.
    Surely,
}

/// Answers questions about one policy.
pub struct Prover<'a> {
    policy: &'a Policy,
    enforcer: &'a dyn Enforcer,
    catalog: Catalog<'a>,
}

impl<'a> Prover<'a> {
    /// A prover that confirms its witnesses on `enforcer`.
    pub fn new(policy: &'a Policy, enforcer: &'a dyn Enforcer) -> Self {
        Self { policy, enforcer, catalog: Catalog::new(&[policy]) }
    }

    pub(crate) fn net(&self) -> Option<&Net<'a>> {
        self.catalog.sides[0].net.as_ref()
    }

    /// Decides an `at`, `always` or `reachable` claim.
    pub fn property(&self, property: &Property) -> Outcome {
        if matches!(property.claim, Claim::Terminates | Claim::Ctl(..)) {
            return unknown("this claim is about a flow's graph", "decide it on the graph");
        }
        smt::afresh(|| self.decide(property, &STAGES))
    }

    /// Whether a `reachable` claim is proved false with moderate effort. This looks for no witness.
    pub fn is_unreachable(&self, property: &Property) -> bool {
        let stages = [Stage::Prove(Effort::Slight), Stage::Prove(Effort::Moderate)];
        matches!(smt::afresh(|| self.decide(property, &stages)), Outcome::Unreachable { .. })
    }

    /// Whether a quick attempt proves that no session breaks an `at` or `always` claim, or witnesses a `reachable` one.
    /// It looks for no such session, so none can hide a wrong proof by being found first.
    pub fn rules_out(&self, property: &Property) -> bool {
        self.settles(property, Stage::Prove(Effort::Slight))
    }

    /// As [`Self::rules_out`], but with more effort, and assuming the claim at all earlier calls.
    pub fn rules_out_by_induction(&self, property: &Property) -> bool {
        self.settles(property, Stage::ProveByInduction(Effort::Moderate))
    }

    fn settles(&self, property: &Property, stage: Stage) -> bool {
        !matches!(property.claim, Claim::Terminates | Claim::Ctl(..))
            && !matches!(smt::afresh(|| self.decide(property, &[stage])), Outcome::Unknown { .. })
    }

    fn decide(&self, property: &Property, stages: &[Stage]) -> Outcome {
        let question = Refutation { catalog: &self.catalog, policy: self.policy, property };
        let is_reachable = matches!(property.claim, Claim::Reachable(_));
        let (mut open, mut doubt, mut unconfirmed) = (question.cases(), Doubt::default(), 0);
        let mut wastes = [[Waste::default(); 2]; 2];
        for stage in stages {
            // Slight attempts at many tools must leave room for a deeper one, and a vain search for a proof.
            let (Stage::Prove(effort) | Stage::ProveByInduction(effort) | Stage::Search(effort)) = *stage;
            let waste =
                &mut wastes[usize::from(matches!(stage, Stage::Search(_)))][usize::from(effort == Effort::Slight)];
            match *stage {
                _ if waste.is_too_much() => doubt.obstacle = doubt.obstacle.max(Some(Obstacle::Budget)),
                Stage::Prove(Effort::Moderate | Effort::Thorough) if !doubt.is_cut_short => {}
                // More of the same would not help where arithmetic, strings or an opaque function is in the way.
                Stage::Prove(Effort::Thorough) if doubt.obstacle > Some(Obstacle::Budget) => {}
                Stage::Search(Effort::Thorough) if unconfirmed > UNCONFIRMED_LAYOUTS => {}
                Stage::Prove(effort) | Stage::ProveByInduction(effort) => {
                    let hypothesis = matches!(stage, Stage::ProveByInduction(_)).then_some(&property.claim);
                    // One tool that stays in doubt is enough to keep the claim from being proved, so a few will do.
                    let mut doubts = Vec::new();
                    let patience = if effort == Effort::Slight { DOUBTED_TOOLS } else { 1 };
                    open.retain(|(tool, condition)| {
                        let rule_out = || question.rule_out(*tool, *condition, hypothesis, effort);
                        let is_enough = doubts.len() >= patience || !doubts.is_empty() && waste.is_too_much();
                        is_enough || waste.attempt(rule_out).map_err(|doubt| doubts.push(doubt)).is_err()
                    });
                    doubt = match doubts.into_iter().next() {
                        Some(doubt) => doubt,
                        None if is_reachable => {
                            return Outcome::Unreachable { summary: "no session of any length gets there".into() };
                        }
                        None => return Outcome::Proved { summary: "it holds in every session, of any length".into() },
                    };
                }
                Stage::Search(effort) => {
                    let searched =
                        open.iter().take(if effort == Effort::Slight { DOUBTED_TOOLS } else { SEARCHED_TOOLS });
                    let plans = searched.map(|(tool, condition)| Plan::new(&self.catalog, *tool, condition.as_slice()));
                    let allowed = (unconfirmed + 1).max(UNCONFIRMED_LAYOUTS);
                    for layout in plans.flat_map(|plan| plan.layouts(effort)) {
                        match waste.attempt(|| search::find(&self.catalog, &layout, &question)) {
                            Ok(trace) => return self.report(&question, trace),
                            Err(miss) => unconfirmed += usize::from(miss == Miss::Unconfirmed),
                        }
                        if unconfirmed == allowed || waste.is_too_much() {
                            break;
                        }
                    }
                }
            }
        }
        explain(&doubt, unconfirmed > 0)
    }

    /// The verdict that a trace earns, once the contract has reproduced it.
    fn report(&self, question: &Refutation<'_>, trace: Trace) -> Outcome {
        if let Err(reason) = reproduce(self.enforcer, &trace) {
            return unknown(&reason, "this is a fault in Aura: please report it, with the policy");
        }
        let story = Story { conclusion: question.conclusion(&trace), steps: search::tell(&self.catalog, 0, trace) };
        if matches!(question.property.claim, Claim::Reachable(_)) {
            Outcome::Witnessed(story)
        } else {
            Outcome::Violated(story)
        }
    }

    /// Whether one call of `node`, with arguments that fit, can give each condition the wanted outcome after some
    /// history that the policy permits. The node's own rules bind only the earlier calls.
    pub fn can_hold(&self, node: NodeId, conditions: &[(Expr, Want)]) -> Possibility {
        let goal = |world: &World<'_>, tool| {
            let outcomes = conditions.iter().map(|(condition, want)| {
                let truth = world.rules(0).truth(condition, &world.at_start(world.horizon()));
                match want {
                    Want::True => truth.is_true(),
                    Want::False => truth.is_false(),
                    Want::NotTrue => !truth.is_true(),
                }
            });
            Term::all(outcomes) & world.next_is(tool) & world.get(Attribute::Delivered, world.horizon())
        };
        let at_first_call = |tool| {
            let layout = Layout::alone(tool);
            let world = layout.world(&self.catalog);
            let answer = Solver::new(&world, goal(&world, tool), FIRST_CALL_WORK).solve(layout.mode(), &[]);
            matches!(answer, Answer::Sat(model) if opaque_functions(&world, &model).is_empty())
        };
        let never = |tool| {
            let world = World::open(&self.catalog);
            rule_out(&world, goal(&world, tool), Effort::Slight).is_ok()
        };
        let tools = self.catalog.sides[0].tools(node);
        if tools.first().is_some_and(|tool| smt::scope(|| at_first_call(*tool))) {
            Possibility::Surely
        } else if tools.iter().all(|tool| smt::scope(|| never(*tool))) {
            Possibility::Never
        } else {
            Possibility::Maybe
        }
    }
}

/// Checks that the contract decides the trace as it expects.
pub(crate) fn reproduce(enforcer: &dyn Enforcer, trace: &[Step<'static>]) -> Result<(), String> {
    let rulings = enforcer.replay(trace).map_err(|error| format!("the contract could not replay a trace: {error}"))?;
    let agrees = |(step, ruling): (&Step<'_>, &Option<_>)| match (&step.expect, ruling) {
        (Some(expected), Some(ruling)) => expected.is_met_by(ruling),
        (expected, ruling) => expected.is_none() && ruling.is_none(),
    };
    let is_reproduced = rulings.len() == trace.len() && trace.iter().zip(&rulings).all(agrees);
    is_reproduced.then_some(()).ok_or_else(|| "the contract and the reference evaluator disagree on a trace".into())
}

fn unknown(reason: &str, advice: &str) -> Outcome {
    Outcome::Unknown { reason: reason.into(), advice: advice.into() }
}

fn explain(doubt: &Doubt, is_unconfirmed: bool) -> Outcome {
    const RESTATE: &str =
        "state the claim in the words of the rule that enforces it, or add a rule that says it outright";
    if !doubt.opaque.is_empty() {
        let functions =
            listed(doubt.opaque.iter().map(|name| if *name == WHOLE_VALUES { (*name).into() } else { quoted(name) }));
        return unknown(
            &format!("it depends on {functions}, of which the prover knows only that equal inputs give equal results"),
            RESTATE,
        );
    }
    match doubt.obstacle {
        Some(Obstacle::Strings) => unknown(
            "the tests on one string are too complex to decide together",
            "use fewer or simpler patterns, with smaller counted repeats",
        ),
        Some(Obstacle::Products) => unknown(
            "it depends on a product or quotient of two unknowns",
            "bound each factor by a rule, and leave the claim room for rounding",
        ),
        Some(Obstacle::Budget) => unknown(
            "the solver used up its budget",
            "split the claim into smaller ones, or add a rule that says it outright",
        ),
        None if is_unconfirmed => {
            unknown("no proof was found, and the solver's counterexamples did not hold up in a real session", RESTATE)
        }
        None => unknown("no proof was found, and no short or repetitive session settles it", RESTATE),
    }
}
