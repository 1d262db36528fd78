//! Compares sums member by member.
//!
//! Take any linear form of some sums, such as `succeeded - started`. If it exceeds what the named members add to it,
//! then some other member adds a positive amount. That is true of every form, and useful for those to which no other
//! member *can* add: here, because amounts are positive and what succeeded has started. This module finds such a form
//! for a model, by holding its choices still and asking what one more member could look like.

use aura_contract::Decimal;

use super::arena::{Function, Integer, Term};
use super::binder::Domain;
use super::model::Model;
use super::solver::{Answer, Mode, Solver};
use super::survey::{Comparison, Findings};

/// How many sums, nearest to the goal first, are compared two, three and four at a time.
const SUMS_BY_WIDTH: [usize; 3] = [24, 14, 10];
/// How many forms one question to Z3 tries.
const BATCH: usize = 48;
/// How many lemmas one model earns.
const LEMMAS: usize = 6;

/// Positions of sums, with their factors.
type Form = Vec<(usize, Integer)>;

impl Solver<'_> {
    /// Adds lemmas that the model's sums break, and tells whether there were any.
    pub(super) fn compare_sums(&mut self, model: &Model, found: &Findings, depth: u32) -> bool {
        [Domain::Events, Domain::Positions].into_iter().any(|domain| self.compare_over(domain, model, found, depth))
    }

    fn compare_over(&mut self, domain: Domain, model: &Model, found: &Findings, depth: u32) -> bool {
        let within = |all: &[(Term, Domain, u32)]| -> Vec<Term> {
            all.iter().filter(|member| member.1 == domain && member.2 <= depth).map(|member| member.0).collect()
        };
        let (mut sums, points) = (within(&found.sums), within(&found.points));
        sums.truncate(SUMS_BY_WIDTH[0]);
        let weights: Vec<_> = points.iter().map(|point| self.weights(&sums, *point)).collect();
        let rests = (0..).zip(&sums).map(|(row, sum)| *sum - Term::total(weights.iter().map(|weights| weights[row])));
        let rests = model.values(&rests.collect::<Vec<_>>());
        let mut tiers = tiers(&sums, found);
        tiers.iter_mut().for_each(|forms| forms.retain(|form| is_positive(form, &rests)));

        let other = Term::apply(Function::Member(domain as usize), &[]);
        let others_weights = self.weights(&sums, other);
        let is_other = Term::all(points.iter().map(|point| !other.equals(*point)));
        let held = Term::all(found.literals.iter().copied());
        while let Some(forms) = tiers.iter().find(|forms| !forms.is_empty()) {
            let batch = &forms[..forms.len().min(BATCH)];
            let adds = Term::any(batch.iter().map(|form| Term::ZERO.below(combine(form, &others_weights))));
            let roots =
                others_weights.iter().map(|weight| (*weight, depth - 1)).chain([(other.point(domain), depth + 1)]);
            match self.settle(
                Mode::Prove { depth },
                &[held, is_other, adds],
                &roots.collect::<Vec<_>>(),
                &mut Vec::new(),
            ) {
                Ok((example, _)) => {
                    let example = example.values(&others_weights);
                    tiers.iter_mut().for_each(|forms| forms.retain(|form| !is_positive(form, &example)));
                }
                Err(Answer::Unsat) => {
                    // Of forms over the same sums, the first is the tightest.
                    let same_sums = |a: &Form, b: &Form| a.iter().map(|part| part.0).eq(b.iter().map(|part| part.0));
                    for form in batch.chunk_by(same_sums).map(|alike| &alike[0]).take(LEMMAS) {
                        let counts =
                            |point: &usize| form.iter().any(|(row, _)| model.holds(weights[*point][*row].guarded().0));
                        let named: Vec<_> = (0..points.len()).filter(counts).map(|row| points[row]).collect();
                        self.learn_form(domain, form, &sums, &named);
                    }
                    return true;
                }
                Err(_) => break,
            }
        }
        false
    }

    fn weights(&mut self, sums: &[Term], member: Term) -> Vec<Term> {
        sums.iter().map(|sum| self.memory.instance(*sum, member)).collect()
    }

    /// The form is at most what the named members add to it, unless another member adds something.
    fn learn_form(&mut self, domain: Domain, form: &Form, sums: &[Term], named: &[Term]) {
        let adds =
            |member| Term::total(form.iter().map(|(row, factor)| sums[*row].parts().1[1].at(member).scaled(*factor)));
        let is_new = |member: Term, known: &[Term]| Term::all(known.iter().map(|known| !member.equals(*known)));
        let each_once =
            (0..).zip(named).map(|(at, member)| is_new(*member, &named[..at]).choose(adds(*member), Term::ZERO));
        let involved: Vec<_> = form.iter().map(|(row, _)| sums[*row]).collect();
        let member = Term::apply(Function::Member(2 + self.memory.comparisons.len()), &[]);
        let inequality = combine(form, sums).at_most(Term::total(each_once));
        let explains = is_new(member, named) & Term::ZERO.below(adds(member));
        self.memory.comparisons.push(Comparison { sums: involved, inequality, member: member.point(domain), explains });
        self.learn([inequality | explains]);
    }
}

fn combine(form: &Form, terms: &[Term]) -> Term {
    Term::total(form.iter().map(|(row, factor)| terms[*row].scaled(*factor)))
}

fn is_positive(form: &Form, values: &[Integer]) -> bool {
    let parts = form.iter().map(|(row, factor)| values[*row].saturating_mul(*factor));
    parts.fold(Integer::ZERO, Integer::saturating_add) > 0
}

/// The forms worth trying, likeliest first: signs, like against like, and a sum against a multiple of its count.
fn tiers(sums: &[Term], found: &Findings) -> Vec<Vec<Form>> {
    let is_count: Vec<_> = sums.iter().map(|sum| sum.count() == *sum).collect();
    let widen = |forms: &[Form], rows: usize| -> Vec<Form> {
        let mut wider = Vec::new();
        for form in forms {
            let last = form.last().map_or(0, |(row, _)| *row);
            for row in (last + 1..rows.min(sums.len())).filter(|row| is_count[*row] == is_count[last]) {
                wider.extend([1, -1].map(|sign| [&form[..], &[(row, Integer::new(sign))]].concat()));
            }
        }
        wider
    };
    let singles: Vec<Form> =
        (0..sums.len()).flat_map(|row| [1, -1].map(|sign| vec![(row, Integer::new(sign))])).collect();
    let pairs = widen(&singles, SUMS_BY_WIDTH[0]);
    let triples = widen(&pairs, SUMS_BY_WIDTH[1]);
    let quadruples = widen(&triples, SUMS_BY_WIDTH[2]);

    let mut bounds: Vec<_> =
        neighbours(found).into_iter().filter(|bound| bound.saturating_abs() < Decimal::LIMIT / 2).collect();
    let mut multiples = Vec::new();
    for sign in [Integer::ONE, Integer::MINUS_ONE] {
        for row in (0..sums.len()).filter(|row| !is_count[*row]) {
            let count = sums.iter().position(|sum| *sum == sums[row].count());
            multiples.extend(bounds.iter().filter_map(|bound| Some(vec![(row, sign), (count?, -sign * bound)])));
        }
        bounds.reverse();
    }
    let mixed = |forms: Vec<Form>| forms.into_iter().filter(|form| form.iter().any(|(_, sign)| *sign != form[0].1));
    // A count that goes with a sum is mostly there for that sum's sake alone.
    let is_companion: Vec<_> =
        sums.iter().map(|count| sums.iter().any(|sum| sum != count && sum.count() == *count)).collect();
    let split = |forms: Vec<Form>| {
        forms.into_iter().partition::<Vec<_>, _>(|form| !form.iter().any(|(row, _)| is_companion[*row]))
    };
    let (narrow, narrow_counts) = split(singles.into_iter().chain(mixed(pairs)).collect());
    let (wide, wide_counts) = split(mixed(triples).chain(mixed(quadruples)).collect());
    vec![narrow, wide, narrow_counts, multiples, wide_counts]
}

/// The landmarks and what lies next to them, as units and as whole numbers, in ascending order.
pub(super) fn neighbours(found: &Findings) -> Vec<Integer> {
    let both = found.landmarks.iter().flat_map(|mark| [*mark, mark.div_euclid(Decimal::SCALE.into())]);
    let mut all: Vec<_> = both.flat_map(|mark| [mark, mark.saturating_add(Integer::ONE)]).collect();
    all.push(Integer::ZERO);
    all.sort();
    all.dedup();
    all
}
