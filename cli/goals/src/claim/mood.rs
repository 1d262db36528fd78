//! Whether a claim forbids, obliges or permits.

use super::Read;
use super::rewrite::has;
use crate::logic::Order;
use crate::phrase::{Item, Link, Mark, Test};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mood {
    Forbidden,
    Obliged,
    /// "Does not need".
    Exempt,
    Only,
    Possible,
}

impl Mood {
    pub fn of(items: &[Item]) -> Read<Self> {
        let count = |marks: &[Mark]| items.iter().filter(|item| item.is_any(marks)).count();
        let not = items.iter().position(|item| item.is_any(&[Mark::Not, Mark::Denied]));
        let needs = items.iter().any(|item| matches!(item, Item::Clause(Link::Needs, _)));
        let is_scoped = items.iter().any(|item| matches!(item, Item::Mark(Mark::Scope(_))));
        let is_capped = |item: &Item| match item {
            Item::Test(Test::Compare { order: Some(order), is_reached, .. }, true) => {
                *is_reached || *order == Order::AtMost || order.is_cap() && is_scoped
            }
            _ => false,
        };
        let (may, only) = (has(items, Mark::May), count(&[Mark::Only]));
        if has(items, Mark::Unclear) || count(&[Mark::Not, Mark::Denied]) + only > 1 {
            return Err(
                "its negations and limits can be taken in several ways; say plainly what must never happen".into()
            );
        }
        if let Some(not) = not {
            let is_partial =
                has(&items[not..], Mark::HaveTo) || items.get(not + 1).is_some_and(|it| it.is(Mark::Every));
            // In "is small and not negative", the negation does not reach back.
            let is_late = items[..not]
                .iter()
                .enumerate()
                .any(|(at, it)| it.is_any(&[Mark::And, Mark::Or]) && !super::target::joins_actions(items, at));
            if is_partial || is_late && items[not].is(Mark::Not) || may && has(items, Mark::Denied) {
                return Err("it is not clear what the negation covers; say plainly what must never happen".into());
            }
            return Ok(if needs { Self::Exempt } else { Self::Forbidden });
        }
        // "May send at most three" limits. "Refunds of at most 200 may go ahead" permits.
        let subject = items.iter().position(Item::is_name).zip(items.iter().position(|item| item.is(Mark::May)));
        let limits = items
            .iter()
            .enumerate()
            .any(|(at, item)| is_capped(item) && subject.is_none_or(|(name, may)| at < name || may < at));
        Ok(match () {
            () if only > 0 => Self::Only,
            () if may && !limits && !needs => Self::Possible,
            () => Self::Obliged,
        })
    }

    /// The order of a number that came without one: "never twice", but "only twice".
    pub fn implied_order(self) -> Order {
        if matches!(self, Self::Forbidden | Self::Possible) { Order::AtLeast } else { Order::AtMost }
    }
}
