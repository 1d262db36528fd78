//! Checks that the outcomes that a model gives the tests on a string fit some real string, and spells one.

use std::collections::BTreeMap;

use aura_contract::Text;

use super::arena::{Function, Integer, Op, Term, with_arena};
use super::budget;
use super::model::Model;
use super::solver::Obstacle;
use crate::hashing::{HashMap, HashSet};
use crate::strings::{self, StringTest, TooComplexError};

/// A set of strings that is smaller than this is listed, so that the solver can count them.
const FEW: usize = 24;
/// After a test has been wrong about this many constants, the solver is told about them all.
const MISTAKES: usize = 8;

/// This many steps of an automaton cost about as much as building one term.
const AUTOMATON_STEPS: usize = 2;

/// Positions of tests, with their outcomes.
type Outcomes = Vec<(usize, bool)>;

/// What a model says of one string.
struct Class {
    term: Term,
    outcomes: Outcomes,
    length: Option<Term>,
}

fn classes(applications: &[Term], model: &Model) -> BTreeMap<Integer, Class> {
    let mut classes = BTreeMap::new();
    for application in applications {
        let Some((function @ (Function::Test(_) | Function::Length), operands)) = application.as_application() else {
            continue;
        };
        let new = || Class { term: operands[0], outcomes: Vec::new(), length: None };
        let class = classes.entry(model.value(operands[0])).or_insert_with(new);
        match function {
            Function::Test(position) => class.outcomes.push((position, model.holds(*application))),
            _ => class.length = Some(class.term.length()),
        }
    }
    for class in classes.values_mut() {
        if let Some(length) = class.length.and_then(|length| u32::try_from(model.value(length)).ok()) {
            for (bound, outcome) in [(length as usize, true), (length as usize + 1, false)] {
                if let Some((Function::Test(position), _)) =
                    class.term.passes(StringTest::LengthAtLeast(bound)).as_application()
                {
                    class.outcomes.push((position, outcome));
                }
            }
        }
        class.outcomes.sort_unstable();
        class.outcomes.dedup();
    }
    classes
}

fn test(position: usize) -> StringTest {
    with_arena(|arena| arena.tests[position].clone())
}

fn witnesses(outcomes: &[(usize, bool)], count: usize) -> Result<Vec<String>, TooComplexError> {
    budget::step().then_some(()).ok_or(TooComplexError)?;
    let tests: Vec<_> = outcomes.iter().map(|(position, wanted)| (test(*position), *wanted)).collect();
    let (found, steps) = strings::metered_witnesses(&tests, count);
    budget::spend_steps(tests.len() + steps / AUTOMATON_STEPS);
    found
}

#[derive(Default)]
pub(super) struct Memory {
    witnesses: HashMap<(Outcomes, usize), Result<Vec<String>, TooComplexError>>,
    /// By string and test, how many constants a model has had wrong.
    mistakes: HashMap<(Term, usize), usize>,
}

impl Memory {
    /// The lemmas about strings that the model breaks.
    pub(super) fn lemmas(
        &mut self,
        applications: &[Term],
        model: &Model,
        obstacle: &mut Option<Obstacle>,
    ) -> Vec<Term> {
        let mut lemmas = Vec::new();
        for Class { term, mut outcomes, length } in classes(applications, model).into_values() {
            let outcome = |text, (position, wanted): &(usize, bool)| {
                Term::apply(Function::Test(*position), &[text]).equals(Term::bool(*wanted))
            };
            lemmas.extend(length.map(|length| ties_to_tests(term, length, &outcomes)));
            if model.text(term).is_some() {
                let constant = model.constant(term);
                let tests = outcomes.iter().map(|tested| outcome(term, tested).equals(outcome(constant, tested)));
                let facts = tests.chain(length.map(|length| raw(Op::Equal, length, constant.length())));
                lemmas.push(model.pinned(term).implies(Term::all(facts)));
                let wrong = outcomes.iter().find(|tested| outcome(constant, tested) == Term::FALSE);
                lemmas.extend(wrong.and_then(|(position, _)| self.about_all_constants(term, *position)));
                continue;
            }
            match self.witnesses(&outcomes, FEW) {
                Ok(all) if all.len() < FEW => {
                    if all.is_empty() {
                        self.narrow(&mut outcomes);
                    }
                    let is_listed = Term::any(all.iter().map(|text| term.equals(Term::text(text))));
                    lemmas.push(Term::all(outcomes.iter().map(|tested| outcome(term, tested))).implies(is_listed));
                }
                Ok(_) => {}
                Err(TooComplexError) => *obstacle = Some(Obstacle::Strings),
            }
        }
        lemmas.retain(|lemma| !model.holds(*lemma));
        lemmas
    }

    /// What a test makes of every constant, once models have gone through several. A long list would take a round each.
    fn about_all_constants(&mut self, text: Term, position: usize) -> Option<Term> {
        let mistakes = self.mistakes.entry((text, position)).or_default();
        *mistakes += 1;
        let constants: Vec<_> =
            (*mistakes == MISTAKES).then(|| with_arena(|arena| arena.texts.iter().cloned().collect()))?;
        let passes = |text| Term::apply(Function::Test(position), &[text]);
        let fact = |constant| text.equals(constant).implies(passes(text).equals(passes(constant)));
        Some(Term::all(constants.iter().map(|constant| fact(Term::text(constant)))))
    }

    fn witnesses(&mut self, outcomes: &Outcomes, count: usize) -> Result<Vec<String>, TooComplexError> {
        self.witnesses.entry((outcomes.clone(), count)).or_insert_with(|| witnesses(outcomes, count)).clone()
    }

    /// Drops the tests that a conflict does not need, so that its lemma rules out more.
    fn narrow(&mut self, conflict: &mut Outcomes) {
        for position in (0..conflict.len()).rev() {
            let dropped = conflict.remove(position);
            if !self.witnesses(conflict, 1).is_ok_and(|found| found.is_empty()) {
                conflict.insert(position, dropped);
            }
        }
    }
}

/// A comparison that is not turned into a test of the string, as those of a length otherwise are.
fn raw(op: Op, left: Term, right: Term) -> Term {
    Term::raw(op, &[left, right])
}

/// That a length is one that fits in memory, and agrees with the tests of it.
fn ties_to_tests(text: Term, length: Term, outcomes: &Outcomes) -> Term {
    let at_least = |bound: u64| raw(Op::AtMost, Term::integer(bound), length);
    let ties = outcomes.iter().filter_map(|(position, _)| match test(*position) {
        test @ StringTest::LengthAtLeast(bound) => Some(text.passes(test).equals(at_least(bound as u64))),
        _ => None,
    });
    at_least(0) & !at_least(1 << 48) & Term::all(ties)
}

/// Gives each string of a model a text: the same for equal ones, and different for the others.
pub(crate) struct Speller<'a> {
    model: &'a Model,
    classes: BTreeMap<Integer, Class>,
    spelt: HashMap<Integer, Text>,
    taken: HashSet<Text>,
}

impl<'a> Speller<'a> {
    pub(crate) fn new(model: &'a Model) -> Self {
        let taken = with_arena(|arena| arena.texts.iter().cloned().collect());
        Self { model, classes: classes(&model.applications, model), spelt: HashMap::default(), taken }
    }

    /// The text of `term`. Where its tests allow, that is `stem` and a number.
    pub(crate) fn spell(&mut self, term: Term, stem: &str) -> Option<Text> {
        let value = self.model.value(term);
        if let Some(known) = self.model.text(term).or_else(|| self.spelt.get(&value).cloned()) {
            return Some(known);
        }
        let text = self.another(term, stem)?;
        self.spelt.insert(value, text.clone());
        Some(text)
    }

    /// A text that passes the same tests as `term`, and has not been used.
    pub(crate) fn another(&mut self, term: Term, stem: &str) -> Option<Text> {
        let outcomes =
            self.classes.get(&self.model.value(term)).map(|class| class.outcomes.clone()).unwrap_or_default();
        let is_free = |text: &String| !self.taken.contains(text.as_str());
        let plain = (1..).map(|number| format!("{stem}-{number}")).find(is_free)?;
        // The shortest string that passes is often just the suffix or prefix that a rule names.
        let shortest = witnesses(&outcomes, 1).ok()?.pop()?;
        let fits = |text: &String| outcomes.iter().all(|(position, wanted)| test(*position).holds(text) == *wanted);
        let readable = [plain.clone(), format!("{plain}{shortest}"), format!("{shortest}{plain}")];
        let any = |count| witnesses(&outcomes, count).ok()?.into_iter().find(is_free);
        let text = readable
            .into_iter()
            .filter(is_free)
            .find(fits)
            .or_else(|| any(FEW))
            .or_else(|| any(self.taken.len() + 1))?;
        self.taken.insert(text.as_str().into());
        Some(text.into())
    }
}
