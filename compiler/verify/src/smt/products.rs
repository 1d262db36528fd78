//! Hems in the product of two unknowns with tangent planes, so that Z3 never does nonlinear arithmetic.

use aura_contract::Decimal;

use super::arena::{Function, Integer, Term};
use super::budget::step;
use super::model::Model;
use super::survey::Findings;
use super::totals::neighbours;

/// Lemmas against each product that the model has wrong. It also guesses that one factor stays as it is, which makes
/// the product linear; `turn` varies which.
pub(super) fn lemmas(found: &Findings, model: &Model, guesses: &mut Vec<Term>, turn: u32) -> Vec<Term> {
    let products = found.applications.iter().filter_map(|term| match term.as_application()? {
        (Function::Product, factors) => Some((*term, factors[0], factors[1])),
        _ => None,
    });
    let products: Vec<_> = products.collect();
    let mut lemmas = Vec::new();
    for &(product, a, b) in products.iter().take_while(|_| step()) {
        let (at_a, at_b) = (model.value(a), model.value(b));
        if at_a.checked_mul(at_b) == Some(model.value(product)) {
            continue;
        }
        // Planes at the bounds that the rules name settle whole regions, where those at the model settle one line.
        let marks = neighbours(found);
        let around = |value: Integer| {
            let above = marks.partition_point(|mark| *mark < value);
            let near = marks.iter().skip(above.saturating_sub(2)).take(4).copied();
            near.chain([0, 1, Decimal::SCALE].map(Integer::new)).collect::<Vec<_>>()
        };
        let corners = around(at_a).into_iter().flat_map(|x| around(at_b).into_iter().map(move |y| (x, y)));
        let mut candidates: Vec<_> =
            corners.chain([(at_a, at_b)]).map(|(x, y)| planes(product, (a, x), (b, y))).collect();
        candidates.extend(products.iter().map(|other| monotonic((product, a, b), *other)));
        lemmas.extend(candidates.into_iter().filter(|lemma| !model.holds(*lemma)));
        guesses.push(model.pinned(if (turn / 3).is_multiple_of(2) { a } else { b }));
    }
    lemmas
}

/// The sign of `(a - x) * (b - y)`.
fn planes(product: Term, (a, x): (Term, Integer), (b, y): (Term, Integer)) -> Term {
    let (from_x, from_y) = (a - Term::integer(x), b - Term::integer(y));
    signs(from_x, from_y, product - a.scaled(y) - from_y.scaled(x))
}

/// The sign of `shared * (b - d)`, for two products with a factor in common.
fn monotonic((left, a, b): (Term, Term, Term), (right, c, d): (Term, Term, Term)) -> Term {
    let ways = [(a, b, c, d), (a, b, d, c), (b, a, c, d), (b, a, d, c)];
    Term::all(ways.map(|(a, b, c, d)| a.equals(c).implies(signs(a, b - d, left - right))))
}

fn signs(a: Term, b: Term, product: Term) -> Term {
    let (up, down) = (|term| Term::ZERO.at_most(term), |term: Term| term.at_most(Term::ZERO));
    ((up(a) & up(b)) | (down(a) & down(b))).implies(up(product))
        & ((up(a) & down(b)) | (down(a) & up(b))).implies(down(product))
}
