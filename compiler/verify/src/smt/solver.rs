//! The loop that asks Z3 for a model, and answers with the lemmas that it breaks.

use foldhash::fast::FixedState;
use indexmap::IndexSet;

use super::arena::{Term, with_arena};
use super::backend::{Backend, Check};
use super::budget::is_exhausted;
use super::model::Model;
use super::survey::{Findings, Memory, Survey};
use super::{products, texts};

/// Lemmas about products start at round numbers. Later ones have coefficients that Z3's cuts cannot cope with.
const PRODUCT_ROUNDS_WITH_CUTS: u32 = 4;
/// A goal with more products has such coefficients from the start, since each is rounded.
const FEW_PRODUCTS: usize = 48;

/// What the functions of a formula mean. Whatever it gives as a lemma must be true.
pub(crate) trait Theory {
    /// Lemmas about one application, for the case that the model has chosen.
    fn about(&self, application: Term, model: &Model) -> Vec<Term>;

    /// A lemma about one event, likewise.
    fn about_event(&self, event: Term, model: &Model) -> Term;

    /// Lemmas that tie applications together.
    fn among(&self, applications: &[Term], model: &Model) -> Vec<Term>;

    /// Assumptions under which a model that keeps every lemma would be a real one. They need not be true.
    fn guesses(&self, model: &Model) -> Vec<Term>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mode {
    /// `Unsat` is a proof. Witnesses are followed to this depth, which is at least 1.
    Prove { depth: u32 },
    /// There are no binders over events, and a model is meant to be real. `Unsat` proves nothing.
    Search { longest_list: u32 },
}

pub(crate) enum Answer {
    Unsat,
    /// It keeps every lemma that was tried.
    Sat(Model),
    Unknown,
}

/// What made an answer less than exact.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Obstacle {
    Budget,
    Products,
    Strings,
}

pub(crate) struct Solver<'a> {
    pub(super) backend: Backend,
    theory: &'a dyn Theory,
    goal: Vec<Term>,
    asserted: IndexSet<Term, FixedState>,
    pub(super) memory: Memory,
    texts: texts::Memory,
    rounds: u32,
    product_rounds: u32,
    /// The work at which it gives up.
    deadline: u64,
    pub(crate) obstacle: Option<Obstacle>,
}

impl<'a> Solver<'a> {
    pub(crate) fn new(theory: &'a dyn Theory, goal: Term, work: u64) -> Self {
        let mut solver = Self {
            backend: Backend::new(),
            theory,
            goal: Vec::new(),
            asserted: IndexSet::default(),
            product_rounds: 0,
            memory: Memory::default(),
            texts: texts::Memory::default(),
            rounds: 0,
            deadline: work,
            obstacle: None,
        };
        if with_arena(|arena| arena.products()) > FEW_PRODUCTS {
            solver.note_products();
        }
        solver.require(goal);
        solver
    }

    /// Allows this much more work from now on. A million is a fraction of a second.
    pub(crate) fn allow(&mut self, work: u64) {
        if (1..PRODUCT_ROUNDS_WITH_CUTS).contains(&self.product_rounds) {
            self.do_without_cuts();
        }
        self.deadline = self.backend.work + work;
    }

    pub(crate) fn is_spent(&self) -> bool {
        self.backend.work + u64::from(self.rounds) >= self.deadline || is_exhausted()
    }

    /// Adds to the goal.
    pub(crate) fn require(&mut self, term: Term) {
        self.goal.push(term);
        self.learn([term]);
    }

    /// Whether the goal and the assumptions can hold together.
    pub(crate) fn solve(&mut self, mode: Mode, assumptions: &[Term]) -> Answer {
        let roots: Vec<_> = assumptions.iter().map(|term| (*term, 0)).collect();
        let mut guesses = Vec::new();
        loop {
            let (mut model, mut found) = match self.settle(mode, assumptions, &roots, &mut guesses) {
                Ok(settled) => settled,
                Err(answer) => return answer,
            };
            model.applications = std::mem::take(&mut found.applications);
            model.is_cut_short = found.is_cut_short;
            let is_refuted = match mode {
                Mode::Prove { depth } => self.compare_sums(&model, &found, depth),
                Mode::Search { .. } => {
                    let more = self.theory.guesses(&model);
                    guesses.extend(&more);
                    !more.is_empty()
                }
            };
            if !is_refuted {
                return Answer::Sat(model);
            }
        }
    }

    /// A model that keeps all lemmas but those that compare sums. Guesses are dropped when they stand in the way.
    pub(super) fn settle(
        &mut self,
        mode: Mode,
        assumptions: &[Term],
        roots: &[(Term, u32)],
        guesses: &mut Vec<Term>,
    ) -> Result<(Model, Findings), Answer> {
        loop {
            if self.is_spent() {
                return Err(self.give_up());
            }
            self.rounds += 1;
            let model = match self.backend.check(assumptions.iter().chain(&*guesses).copied()) {
                Check::Sat(values) => Model::new(&values),
                _ if guesses.pop().is_some() => continue,
                Check::Unsat => return Err(Answer::Unsat),
                Check::Unknown => return Err(self.give_up()),
            };
            let survey = Survey {
                model: &model,
                theory: self.theory,
                mode,
                memory: &mut self.memory,
                waiting: Default::default(),
                seen: Default::default(),
                found: Findings::default(),
            };
            let mut found = survey.run(self.goal.iter().map(|goal| (*goal, 0)).chain(roots.iter().copied()));
            if found.broken.is_empty() {
                found.broken = self.texts.lemmas(&found.applications, &model, &mut self.obstacle);
            }
            if found.broken.is_empty() {
                found.broken = products::lemmas(&found, &model, guesses, self.rounds);
                if !found.broken.is_empty() {
                    self.note_products();
                }
            }
            if found.broken.is_empty() && !is_exhausted() {
                return Ok((model, found));
            }
            self.learn(found.broken.into_iter().chain(found.kept));
        }
    }

    pub(super) fn learn(&mut self, lemmas: impl IntoIterator<Item = Term>) {
        for lemma in lemmas {
            if !is_exhausted() && self.asserted.insert(lemma) {
                self.backend.assert(lemma);
            }
        }
    }

    fn note_products(&mut self) {
        self.obstacle = self.obstacle.max(Some(Obstacle::Products));
        self.product_rounds += 1;
        if self.product_rounds == PRODUCT_ROUNDS_WITH_CUTS {
            self.do_without_cuts();
        }
        self.backend.beware_large_coefficients();
    }

    fn do_without_cuts(&mut self) {
        self.product_rounds = PRODUCT_ROUNDS_WITH_CUTS;
        let work = std::mem::replace(&mut self.backend, Backend::without_cuts()).work;
        self.backend.work = work;
        self.backend.beware_large_coefficients();
        self.asserted.iter().for_each(|lemma| self.backend.assert(*lemma));
    }

    fn give_up(&mut self) -> Answer {
        self.obstacle = self.obstacle.max(Some(Obstacle::Budget));
        Answer::Unknown
    }
}
