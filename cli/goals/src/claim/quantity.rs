//! Comparisons with a number: whether each is of one call's value, of a sum over calls, or of their count.

use std::ops::Range;

use aura_contract::Decimal;

use super::Read;
use super::conditions::{Field, Kind, Reader, Variant};
use super::rewrite::has;
use super::target;
use super::values::{Found, guarded};
use crate::lexicon::{Home, Role, Sort, Term};
use crate::logic::{Condition, Order};
use crate::phrase::{Article, Item, Mark, Noun, Operand, Scope, Test, Unit, is_plural};
use crate::words::among;

/// One comparison, where it stands.
pub struct Comparison<'a> {
    pub order: Option<Order>,
    pub operand: &'a Operand,
    pub items: &'a [Item],
    pub at: usize,
    /// The items whose scopes and keys are its own.
    pub stretch: Range<usize>,
}

/// Whether the test at `at` counts calls: "three times", "three emails".
fn is_count(items: &[Item], at: usize) -> bool {
    let Item::Test(Test::Compare { operand: Operand::Number(number, unit), .. }, _) = &items[at] else { return false };
    let is_adjective = |item: &&Item| {
        item.is_name() || matches!(item, Item::Mark(Mark::Scope(Scope::Running | Scope::Succeeded) | Mark::Unapproved))
    };
    let mut following = items[at + 1..].iter().take_while(|item| is_adjective(item) || item.is(Mark::Calls));
    let is_counted = |item: &Item| match item {
        Item::Noun(noun) => {
            noun.article == Article::None && (is_plural(&noun.text) || number == "1" || among(&noun.stem, "sms top"))
        }
        item => matches!(item, Item::Tool(_)) || item.is(Mark::Calls),
    };
    // "The number of refunds", but not "calls to refund".
    let is_number_of = items[..at]
        .windows(2)
        .any(|pair| pair[0].is(Mark::Calls) && matches!(&pair[1], Item::Noun(it) if is_plural(&it.text)));
    matches!(unit, Unit::Times | Unit::Copies)
        || *unit == Unit::None && number != "0" && (following.any(is_counted) || is_number_of)
}

impl<'a> Reader<'a> {
    pub fn compare(&mut self, comparison: &Comparison<'a>, field: Option<&Field>) -> Read<Found> {
        let Comparison { items, at, operand, .. } = *comparison;
        let stretch = &items[comparison.stretch.clone()];
        let counts = |at: usize| is_count(items, at);
        let is_figure = |at: &usize| matches!(&items[*at], Item::Test(Test::Compare { operand, .. }, _) if !matches!(operand, Operand::Number(zero, _) if zero == "0"));
        let figures: Vec<_> = comparison.stretch.clone().filter(is_figure).collect();
        let owner = figures.iter().copied().find(|&at| counts(at)).or(figures.last().copied()).unwrap_or(at);
        let scope = |item: &Item| if let Item::Mark(Mark::Scope(scope)) = item { Some(*scope) } else { None };
        let scopes: Vec<_> = stretch.iter().filter_map(scope).filter(|_| owner == at).collect();
        let is_reached = matches!(items[at], Item::Test(Test::Compare { is_reached: true, .. }, _));
        let order = match comparison.order {
            Some(order) if self.variant == Variant::Reached && (order == Order::AtMost || is_reached) => Order::Equal,
            Some(order) => order,
            None if counts(at) && std::ptr::eq(items, self.items) => self.mood.implied_order(),
            None => Order::Equal,
        };
        // "One at a time" counts, and "200 at a time" does not.
        let is_number = matches!(operand, Operand::Number(_, Unit::None));
        let is_unmeasured = field.is_none() && is_number && self.tool.main_number().is_none() && !scopes.is_empty();
        let is_one =
            matches!(operand, Operand::Number(one, Unit::None) if one == "1") && scopes.contains(&Scope::Running);
        let is_unit = matches!(items.get(at + 1), Some(Item::Field(_)));
        if !is_unit
            && (counts(at)
                || is_unmeasured
                || is_one
                || field.is_none() && self.is_quota(operand, &scopes)
                || self.continues_count(comparison))
        {
            let order = if comparison.order.is_none() && order == Order::Equal && !counts(at) {
                self.mood.implied_order()
            } else {
                order
            };
            return self.count(comparison, order, &scopes);
        }

        let is_test = |at: Option<usize>| {
            at.and_then(|at| items.get(at)).is_some_and(|it| matches!(it, Item::Test(Test::Compare { .. }, _)))
        };
        if comparison.order.is_none() && (is_test(at.checked_sub(1)) || is_test(Some(at + 1))) {
            return Err("a number is left over".into());
        }
        let terms = self.measured(comparison, field)?;
        let [first, ..] = &terms[..] else { return Err("it does not say which number is meant".into()) };
        let right = self.operand(operand, first)?;
        let is_length = matches!(operand, Operand::Number(_, Unit::Characters));
        let spell =
            |term: &Term| if term.is_list || is_length { format!("len({})", term.code) } else { term.code.clone() };
        let left = terms.iter().map(spell).collect::<Vec<_>>().join(" + ");
        let is_measure = |term: &Term| match term.sort {
            _ if term.is_list => !is_length && right.term.as_ref().is_none_or(|it| !it.is_list),
            Sort::Text => is_length || order == Order::Equal && right.term.is_some(),
            Sort::Number | Sort::Duration | Sort::Time | Sort::Json => !is_length,
            Sort::Bool | Sort::Other => false,
        };
        if !terms.iter().all(is_measure) {
            return Err(format!("`{}` is not a number", first.name));
        }

        let is_single = scopes.contains(&Scope::OneCall) || owner == at && has(stretch, Mark::Singly);
        let keys = if owner == at && !is_single { self.keys(stretch, &scopes, false) } else { Vec::new() };
        let per_call = target::nouns(stretch)
            .filter(|noun| matches!(noun.article, Article::One | Article::Same) && self.is_action(noun));
        let per_call: Vec<_> =
            per_call.map(|noun| noun.at).filter(|at| !keys.iter().any(|(_, noun)| noun.at == *at)).collect();
        // In "in any session, no refund exceeds 200", the session only sets the scene.
        let scene = items
            .iter()
            .position(|item| item.is(Mark::Scope(Scope::Session)))
            .filter(|&scene| items.get(scene + 1).is_some_and(|it| it.is(Mark::Comma)));
        let is_one_call = !per_call.is_empty() || scene.is_some() && self.is_singular();
        let is_single = is_single || is_one_call && scopes.iter().all(|scope| *scope == Scope::Session);
        self.keyed.extend(per_call.iter().filter(|_| is_single));
        let is_keyed = keys.iter().any(|(_, noun)| matches!(noun.article, Article::Same | Article::One));
        let is_said = !is_single && (!scopes.is_empty() || is_keyed || self.target.is_spending && owner == at);
        if is_single && scopes.iter().any(|scope| !matches!(scope, Scope::OneCall | Scope::Running | Scope::Session)) {
            return Err("it speaks both of one call and of a total".into());
        }
        // "Over 500 grams" leaves as open as "over 500" what has that size, and "a weight over 500 grams" does not.
        let is_bare = field.is_none() || is_unit && !items[..at].iter().any(|item| matches!(item, Item::Field(_)));
        let is_open =
            !is_single && !is_said && is_bare && self.may_be_total(comparison, order, first, !keys.is_empty());
        // "An order totalling 750" is more likely about its own total.
        self.distance += u32::from(scopes == [Scope::Total] && self.is_singular());
        if is_open && self.variant == Variant::Plain {
            self.further.push(Variant::Total);
        }
        let is_cap = order.is_cap() || self.variant == Variant::Reached && comparison.order == Some(Order::AtMost);
        if !(is_said || is_open && self.variant == Variant::Total) {
            let kind = match order {
                _ if is_cap => Kind::Cap,
                Order::Above | Order::AtLeast => Kind::Floor,
                _ => Kind::Value,
            };
            let condition = terms
                .iter()
                .chain(&right.term)
                .fold(order.compare(&left, &right.code), |it, term| guarded(term, it, order.is_cap()));
            self.presence
                .extend(terms.iter().filter(|term| term.is_optional).map(|term| format!("{} != null", term.code)));
            return Ok(Found { condition, kind, uses_field: field.is_some(), uses_scope: owner == at });
        }

        if terms.iter().any(|term| term.home != Home::Arguments || term.is_optional) {
            return Err(format!("`{}` cannot be added up over calls", first.name));
        }
        let each = terms.iter().map(|term| spell(&Term { code: format!("c.{}", term.code), ..term.clone() }));
        let each = each.collect::<Vec<_>>().join(" + ");
        let mut condition = self.total(&scopes, &keys, order, &right.code, Some(&left), |source, filter| {
            format!("sum({each} for c in {source}{filter})")
        })?;
        if !keys.is_empty() && scopes.iter().any(|scope| matches!(scope, Scope::Window(_))) && !first.is_list {
            // A negative term that leaves the window raises the total without any call.
            let sign = Order::AtLeast.compare(&left, "0");
            condition = if order.is_cap() {
                Condition::All(vec![condition, sign])
            } else {
                condition_or_negative(condition, sign, self.mood)
            };
        }
        Ok(Found {
            condition,
            kind: if is_cap { Kind::TotalCap } else { Kind::Total },
            uses_field: field.is_some(),
            uses_scope: true,
        })
    }

    /// In "three calls an hour or ten a day", the second number counts too.
    fn continues_count(&self, comparison: &Comparison<'_>) -> bool {
        let start = comparison.stretch.start;
        let is_scoped =
            comparison.items[comparison.at + 1..].first().is_some_and(|it| matches!(it, Item::Mark(Mark::Scope(_))));
        is_scoped
            && matches!(comparison.operand, Operand::Number(_, Unit::None))
            && (0..start).any(|at| is_count(comparison.items, at))
    }

    /// "Payments are limited to three an hour" counts them, if three is like the policy's counts and unlike its sums.
    fn is_quota(&self, operand: &Operand, scopes: &[Scope]) -> bool {
        let (Operand::Number(number, Unit::None), habits) = (operand, &self.tool.habits) else { return false };
        let Some(number) = Decimal::parse(number).ok().filter(|number| number.is_integer() && *number <= 20.into())
        else {
            return false;
        };
        let is_small = |budget: Decimal| number.checked_mul(10.into()).is_some_and(|tenfold| tenfold <= budget);
        !scopes.is_empty()
            && !scopes.contains(&Scope::Total)
            && !scopes.contains(&Scope::OneCall)
            && !self.target.is_spending
            && habits.quota.is_some()
            && (habits.least_budget.is_some_and(is_small) || has(self.items, Mark::Calls))
    }

    fn is_singular(&self) -> bool {
        target::nouns(self.items).any(|noun| noun.article != Article::None && self.is_action(noun))
    }

    pub fn is_action(&self, noun: &Noun) -> bool {
        let named = self.lexicon.actions_named(std::slice::from_ref(&noun.stem), Role::Restricted);
        named.is_some_and(|(actions, _)| {
            actions.iter().flat_map(|it| it.tools()).any(|tool| self.target.tools().any(|it| it == tool))
        })
    }

    /// "Never pays more than 2000" may well mean in total, if the policy keeps a total with such a bound.
    /// So may "no payee gets more than 2000", and "at most 2000 is paid".
    fn may_be_total(&self, comparison: &Comparison<'_>, order: Order, term: &Term, is_keyed: bool) -> bool {
        let mentions_approval = |item: &Item| {
            matches!(item, Item::Clause(_, inside) if has(inside, Mark::Approval))
                || item.is_any(&[Mark::Approval, Mark::Unapproved])
        };
        let is_figure = matches!(comparison.operand, Operand::Number(number, _) if number != "0")
            && order.is_cap() == (self.mood != super::Mood::Forbidden);
        let is_large = |least: Decimal| match comparison.operand {
            Operand::Number(number, _) => {
                Decimal::parse(number).is_ok_and(|number| number >= least && least > Decimal::ZERO)
            }
            Operand::Field(words) => {
                self.tool.terms.iter().any(|it| it.home == Home::Context && it.distance(words).is_some())
            }
        };
        let (before, after) = comparison.items.split_at(comparison.at);
        let is_subject = before.iter().all(|item| item.is(Mark::Not)) && has(after, Mark::Be);
        let has_unit = matches!(after.get(1), Some(Item::Field(_)));
        let adds_up = term.money_rank().is_some() || has_unit && !term.is_list;
        let is_of_one_call = order == Order::Equal
            || has_unit && term.is_optional
            || self.is_singular()
            || has(self.items, Mark::Calls)
            || self.items.iter().any(mentions_approval);
        !is_of_one_call
            && term.home == Home::Arguments
            && (!has_unit && self.tool.habits.least_budget.is_some_and(is_large)
                || (is_keyed || is_subject) && adds_up && is_figure)
    }

    fn measured(&mut self, comparison: &Comparison<'_>, field: Option<&Field>) -> Read<Vec<Term>> {
        if let Some(field) = field {
            return field.iter().map(|words| self.term(words).cloned()).collect();
        }
        let tool = self.tool;
        // "An order over 200" is about the order, whatever is refunded.
        let before =
            comparison.at.checked_sub(1).and_then(|at| target::nouns(&comparison.items[at..comparison.at]).next());
        let is_owned =
            |term: &&Term| before.is_some_and(|noun| term.owners.contains(&noun.stem) && !self.is_action(noun));
        let owned = tool
            .terms
            .iter()
            .filter(is_owned)
            .filter(|term| term.money_rank().is_some())
            .min_by_key(|term| term.money_rank());
        let of_sort = |sort| {
            let mut fitting = tool.arguments().filter(move |term| term.sort == sort && !term.is_list);
            fitting.next().filter(|_| fitting.next().is_none())
        };
        let term = match comparison.operand {
            Operand::Number(_, Unit::Seconds(_)) => of_sort(Sort::Duration),
            Operand::Number(_, Unit::Characters) => of_sort(Sort::Text),
            Operand::Field(words) if self.term(words)?.sort == Sort::Text => {
                let mut destinations = tool.arguments().filter(|term| term.is_destination());
                destinations.next().filter(|_| destinations.next().is_none())
            }
            Operand::Field(_) => tool.main_number(),
            Operand::Number(..) => owned.or(tool.main_number()),
        };
        let term = term.filter(|term| !self.names_another(&[term]));
        term.map(|term| vec![term.clone()])
            .ok_or_else(|| format!("it does not say which value of `{}` is compared", tool.name))
    }

    fn operand(&mut self, operand: &Operand, left: &Term) -> Read<Right> {
        let (number, unit) = match operand {
            Operand::Number(number, unit) => (number, *unit),
            Operand::Field(words) => {
                let term = self.term_other_than(words, Some(left))?;
                let is_alike = term.sort == left.sort || term.sort == Sort::Number && left.is_list;
                return if is_alike {
                    Ok(Right { code: term.code.clone(), term: Some(term.clone()) })
                } else {
                    Err(format!("`{}` and `{}` cannot be compared", left.name, term.name))
                };
            }
        };
        let is_money = !left.is_list && left.sort == Sort::Number && !left.has("percent pct quantity count days gb");
        let scaled = |factor: u64| Decimal::parse(number).ok()?.checked_mul(i64::try_from(factor).ok()?.into());
        let code = match unit {
            Unit::Money if is_money && left.has("cents") => scaled(100).map(|cents| cents.to_string()),
            Unit::Money => is_money.then(|| number.clone()),
            Unit::Cents => left.has("cents").then(|| number.clone()),
            Unit::Seconds(size) => {
                scaled(size).filter(|_| left.sort == Sort::Duration).map(|seconds| format!("{seconds}s"))
            }
            _ => (!matches!(left.sort, Sort::Duration | Sort::Time)).then(|| number.clone()),
        };
        code.map(|code| Right { code, term: None })
            .ok_or_else(|| format!("`{}` is not measured in that unit", left.name))
    }
}

/// What a value is compared with.
struct Right {
    code: String,
    term: Option<Term>,
}

fn condition_or_negative(excess: Condition, sign: Condition, mood: super::Mood) -> Condition {
    if mood == super::Mood::Forbidden { Condition::Any(vec![excess, sign.negated()]) } else { excess }
}
