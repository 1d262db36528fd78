//! Questions about all the elements of a list, whether it is written out, an input, or built from history.

use aura_contract::monitor::Events;
use aura_ir::expr::{HistoryLoop, Step};
use aura_ir::{Expr, Type};

use super::builtins::element_type;
use super::evaluate::Scope;
use super::value::{Contents, Datum, Kind, Part, Place, Root};
use super::world::Rules;
use crate::smt::{self, Domain, Order, Term};

/// The most nodes whose calls are summed one node at a time.
const SUMMED_APART: usize = 3;

type Test<'a> = &'a dyn Fn(&Datum) -> Term;

/// Gets an element and its position, which has one number for each loop and sorts as the list does.
type Visit<'a> = &'a dyn Fn(&Datum, &[Term]) -> Term;

/// How the terms for the elements are put together.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Gather {
    Any,
    Total,
}

impl Gather {
    fn join(self, terms: impl IntoIterator<Item = Term>) -> Term {
        if self == Self::Any { Term::any(terms) } else { Term::total(terms) }
    }

    fn only_if(self, guard: Term, term: impl FnOnce() -> Term) -> Term {
        let nothing = self.join([]);
        if guard == Term::FALSE { nothing } else { guard.choose(term(), nothing) }
    }
}

impl Rules<'_> {
    pub(super) fn any(self, list: &Datum, test: Test<'_>) -> Term {
        self.gather(Gather::Any, list, &[], &|item, _| test(item))
    }

    pub(super) fn total(self, list: &Datum, weight: Test<'_>) -> Term {
        self.gather(Gather::Total, list, &[], &|item, _| weight(item))
    }

    /// The length of a list or map.
    pub(super) fn size(self, datum: &Datum) -> Option<Term> {
        let Some(contents) = datum.contents() else { return Some(Term::ZERO) };
        Some(match contents {
            Contents::Either(test, yes, no) => test.choose(self.size(yes)?, self.size(no)?),
            Contents::Stored(place, _) | Contents::Keys(place) | Contents::Values(place, _) => {
                self.world.read(place, Part::Size)
            }
            Contents::Items(items) => Term::integer(items.len() as u64),
            Contents::Entries(entries) => Term::integer(entries.len() as u64),
            Contents::Range(size) => *size,
            Contents::Zip(left, _) => self.size(left)?,
            Contents::Joined(left, right) => self.size(left)? + self.size(right)?,
            Contents::Distinct(..) | Contents::Built(..) => self.total(datum, &|_| Term::integer(1)),
            Contents::Event(..) => return None,
        })
    }

    /// The element at a position, if the list is one that can be indexed.
    pub(super) fn item(self, list: &Datum, at: Term) -> Option<Datum> {
        self.member(list, at, if self.world.row.is_none() { at.point(Domain::Positions) } else { at })
    }

    /// As [`Self::item`], with the term by which an input is indexed.
    fn member(self, list: &Datum, at: Term, step: Term) -> Option<Datum> {
        let world = self.world;
        let key = |place: &Place| world.read(&place.child(step), Part::Key);
        Some(match list.contents()? {
            Contents::Either(test, yes, no) => {
                Datum::either(*test, self.member(yes, at, step)?, self.member(no, at, step)?)
            }
            Contents::Stored(place, ty) => world.load(&place.child(step), element_type(ty)),
            Contents::Items(items) => {
                (0_u32..).zip(items).fold(Datum::of_kind(Kind::Null), |other, (position, item)| {
                    Datum::either(at.equals(Term::integer(position)), item.clone(), other)
                })
            }
            Contents::Range(_) => Datum::int(at),
            Contents::Keys(place) => Datum::string(key(place)),
            Contents::Values(place, ty) => world.load(&place.child(key(place)), ty),
            Contents::Zip(left, right) => {
                let (left, right) = (self.member(left, at, step)?, self.member(right, at, step)?);
                let token = world.opaque("pair", &[world.token(&left), world.token(&right)]);
                Datum::compound(
                    Kind::Object,
                    token,
                    Contents::Entries(vec![("left".into(), left), ("right".into(), right)]),
                )
            }
            _ => return None,
        })
    }

    /// The size of a list that can be indexed, and its elements. Any other is read through its token.
    fn indexed(self, list: &Datum) -> (Term, impl Fn(Term) -> Datum) {
        let unknown = Place::new(Root::Opaque("elements".into()), list.text);
        let size = self.member(list, Term::ZERO, Term::ZERO).and_then(|_| self.size(list));
        let size = size.unwrap_or_else(|| self.world.read(&unknown, Part::Size));
        (size, move |at| self.member(list, at, at).unwrap_or_else(|| self.world.load(&unknown.child(at), &Type::Json)))
    }

    fn gather(self, how: Gather, list: &Datum, position: &[Term], visit: Visit<'_>) -> Term {
        let within = |step: Term| [position, &[step]].concat();
        match list.contents() {
            None | Some(Contents::Entries(_) | Contents::Event(..)) => how.join([]),
            Some(Contents::Either(test, yes, no)) => {
                test.choose(self.gather(how, yes, position, visit), self.gather(how, no, position, visit))
            }
            Some(Contents::Items(items)) => {
                how.join((0_u32..).zip(items).map(|(at, item)| visit(item, &within(Term::integer(at)))))
            }
            Some(Contents::Joined(left, right)) => how.join(
                (0..).zip([left, right]).map(|(at, part)| self.gather(how, part, &within(Term::integer(at)), visit)),
            ),
            Some(Contents::Distinct(all, true)) if how == Gather::Any => self.gather(how, all, position, visit),
            Some(Contents::Distinct(all, _)) => self.gather(how, all, position, &|item, at| {
                let repeats = || {
                    self.gather(Gather::Any, all, position, &|other, before| {
                        precedes(before, at).and(|| self.equal(other, item))
                    })
                };
                how.only_if(!repeats(), || visit(item, at))
            }),
            Some(Contents::Built(list, scope)) => self.gather_steps(how, &list.steps, scope, position, &|scope, at| {
                visit(&self.evaluate(&list.head, scope).value, at)
            }),
            Some(_) => {
                let (size, item) = self.indexed(list);
                let each = |at| visit(&item(at), &within(at));
                if how == Gather::Any {
                    Domain::Positions.exists(size, &each)
                } else {
                    Domain::Positions.sum(size, &each)
                }
            }
        }
    }

    /// Runs the steps of a comprehension that does not fail, so that no filter's failure has to be asked about.
    fn gather_steps(
        self,
        how: Gather,
        steps: &[Step],
        scope: &Scope,
        position: &[Term],
        visit: &dyn Fn(&Scope, &[Term]) -> Term,
    ) -> Term {
        let Some((step, rest)) = steps.split_first() else { return visit(scope, position) };
        if !smt::step() {
            return how.join([]);
        }
        let go_on = |scope: &Scope, position: &[Term]| self.gather_steps(how, rest, scope, position, visit);
        match step {
            Step::If(test) => how.only_if(self.truth(test, scope).value, || go_on(scope, position)),
            Step::For(variable, list) => self.gather(how, &self.evaluate(list, scope).value, position, &|item, at| {
                go_on(&scope.with(*variable, item), at)
            }),
            Step::History(history) => {
                let is_kept = self.kept(history, scope);
                let each = |event| {
                    let at = || [position, &[self.listed_at(&history.source, event)]].concat();
                    how.only_if(is_kept(event), || go_on(&self.with_entry(history, event, scope), &at()))
                };
                if how == Gather::Any {
                    return self.world.exists(&each);
                }
                let part =
                    |is_in: &dyn Fn(Term) -> Term| self.world.sum(&|event| how.only_if(is_in(event), || each(event)));
                match &history.source.events {
                    // Each node may have a budget of its own, and a proof looks at the last call of each sum.
                    Events::Calls(_, selector)
                        if (2..=SUMMED_APART).contains(&selector.members.len()) && self.world.row.is_none() =>
                    {
                        Term::total(
                            selector.members.iter().map(|(node, _)| part(&|event| self.is_call_of(event, &[*node]))),
                        )
                    }
                    _ => part(&|_| Term::TRUE),
                }
            }
        }
    }

    /// The test for being in the loop's source and passing its filter.
    fn kept(self, history: &HistoryLoop, scope: &Scope) -> impl Fn(Term) -> Term {
        let is_listed = self.listing(&history.source, scope);
        move |event| {
            is_listed(event).and(|| {
                let scope = self.with_entry(history, event, scope);
                Term::all(history.filter.iter().map(|part| self.truth(part, &scope).value))
            })
        }
    }

    pub(super) fn steps_fail(self, steps: &[Step], head: &Expr, scope: &Scope) -> Term {
        let Some((step, rest)) = steps.split_first() else { return self.evaluate(head, scope).fails };
        if !smt::step() {
            return Term::TRUE;
        }
        match step {
            Step::If(test) => {
                let test = self.truth(test, scope);
                test.fails | test.value.and(|| self.steps_fail(rest, head, scope))
            }
            Step::For(variable, list) => {
                let list = self.evaluate(list, scope);
                list.fails
                    | !list.value.is(Kind::List)
                    | self.any(&list.value, &|item| self.steps_fail(rest, head, &scope.with(*variable, item)))
            }
            Step::History(history) => {
                let is_listed = self.listing(&history.source, scope);
                self.world.exists(&|event| {
                    is_listed(event).and(|| {
                        let scope = self.with_entry(history, event, scope);
                        let parts: Vec<_> = history.filter.iter().map(|part| self.truth(part, &scope)).collect();
                        let fails =
                            Term::any(parts.iter().map(|part| part.fails)) | self.steps_fail(rest, head, &scope);
                        fails & !Term::any(parts.iter().map(|part| part.is_false()))
                    })
                })
            }
        }
    }

    /// Whether some element passes, and the one of the highest rank among those; without a rank, the last.
    pub(super) fn select(self, list: &Datum, test: Test<'_>, rank: Option<Test<'_>>) -> Option<(Term, Datum)> {
        let nothing = (Term::FALSE, Datum::of_kind(Kind::Null));
        let better = |(had, earlier): (Term, Datum), (has, later): (Term, Datum)| {
            let wins = has & (!had | rank.map_or(Term::TRUE, |rank| rank(&earlier).below(rank(&later))));
            (had | has, Datum::either(wins, later, earlier))
        };
        let Some(contents) = list.contents() else { return Some(nothing) };
        Some(match contents {
            Contents::Either(condition, yes, no) => {
                let (yes, no) = (self.select(yes, test, rank)?, self.select(no, test, rank)?);
                (condition.choose(yes.0, no.0), Datum::either(*condition, yes.1, no.1))
            }
            Contents::Items(items) => items.iter().map(|item| (test(item), item.clone())).fold(nothing, better),
            Contents::Joined(left, right) => better(self.select(left, test, rank)?, self.select(right, test, rank)?),
            Contents::Distinct(..) => return None,
            Contents::Built(list, scope) => self.select_steps(&list.steps, &list.head, scope, test, rank)?,
            _ => {
                let (size, item) = self.indexed(list);
                let ranked = |at| rank.map_or(at, |rank| rank(&item(at)));
                let at = Domain::Positions.pick(size, &|at| test(&item(at)), Order::Greatest(&ranked));
                (at.is_some(), item(at))
            }
        })
    }

    fn select_steps(
        self,
        steps: &[Step],
        head: &Expr,
        scope: &Scope,
        test: Test<'_>,
        rank: Option<Test<'_>>,
    ) -> Option<(Term, Datum)> {
        let Some((step, rest)) = steps.split_first() else {
            let value = self.evaluate(head, scope).value;
            return Some((test(&value), value));
        };
        if !smt::step() {
            return None;
        }
        // Whether the rest can be selected from does not depend on the element, so the last use below decides it.
        let inner = |scope: &Scope| self.select_steps(rest, head, scope, test, rank);
        let finds = |scope: &Scope| inner(scope).map_or(Term::FALSE, |(found, _)| found);
        let best_rank = |scope: &Scope| inner(scope).zip(rank).map_or(Term::ZERO, |((_, best), rank)| rank(&best));
        match step {
            Step::If(condition) => {
                inner(scope).map(|(found, value)| (self.truth(condition, scope).value & found, value))
            }
            Step::For(variable, list) => {
                let ranked = |item: &Datum| best_rank(&scope.with(*variable, item));
                let list = self.evaluate(list, scope).value;
                let (found, item) =
                    self.select(&list, &|item| finds(&scope.with(*variable, item)), rank.and(Some(&ranked)))?;
                Some((found, inner(&scope.with(*variable, &item))?.1))
            }
            Step::History(history) => {
                let (is_kept, with) = (self.kept(history, scope), |event| self.with_entry(history, event, scope));
                let ranked = |event| {
                    if rank.is_some() { best_rank(&with(event)) } else { self.listed_at(&history.source, event) }
                };
                let event =
                    self.world.pick(&|event| is_kept(event).and(|| finds(&with(event))), Order::Greatest(&ranked));
                Some((event.is_some(), inner(&with(event))?.1))
            }
        }
    }

    /// Whether two lists of the same size differ at some position, if both can be indexed.
    pub(super) fn differ_somewhere(self, a: &Datum, b: &Datum) -> Option<Term> {
        self.member(a, Term::ZERO, Term::ZERO).and(self.member(b, Term::ZERO, Term::ZERO))?;
        let ((left_size, left), (right_size, right)) = (self.indexed(a), self.indexed(b));
        let size = if left_size.as_integer().is_some() { left_size } else { right_size };
        Some(Domain::Positions.exists(size, &|at| !self.equal(&left(at), &right(at))))
    }
}

fn precedes(earlier: &[Term], later: &[Term]) -> Term {
    earlier.iter().zip(later).rev().fold(Term::FALSE, |rest, (a, b)| a.below(*b) | (a.equals(*b) & rest))
}
