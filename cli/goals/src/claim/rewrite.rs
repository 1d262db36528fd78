//! Puts a claim in the one order that the rest reads: the restricted action first, then what it needs.

use crate::logic::Order;
use crate::phrase::{Item, Link, Mark, Operand, Test};

/// Claims that all have to hold.
pub type Forms = Vec<Vec<Item>>;

const MOOD: [Mark; 8] =
    [Mark::First, Mark::Must, Mark::HaveTo, Mark::Be, Mark::Comes, Mark::Agent, Mark::Comma, Mark::Eventually];

fn position(items: &[Item], mark: Mark) -> Option<usize> {
    items.iter().position(|item| item.is(mark))
}

pub fn has(items: &[Item], mark: Mark) -> bool {
    position(items, mark).is_some()
}

pub fn without(items: &[Item], marks: &[Mark]) -> Vec<Item> {
    items.iter().filter(|item| !item.is_any(marks)).cloned().collect()
}

/// The ways to read the items, the likeliest first.
pub fn rewrites(items: &[Item]) -> Vec<Forms> {
    let items = &with_limit(items);
    let is_plain = ![Mark::Not, Mark::Denied, Mark::Only, Mark::May].iter().any(|mark| has(items, *mark));
    let before = items.iter().position(|item| matches!(item, Item::Clause(Link::Before, _)));
    if let Some(at) = position(items, Mark::Required) {
        return vec![vec![required(items, at)]];
    }
    if let Some(at) = position(items, Mark::LeadsTo) {
        let (cause, effect) = (without(&items[..at], &MOOD), &items[at + 1..]);
        if has(&cause, Mark::Not) && before.is_none() {
            let cause = Item::Clause(Link::After, without(&cause, &[Mark::Not, Mark::May]));
            let negations = items[..at].iter().filter(|item| item.is(Mark::Not)).cloned();
            return vec![vec![negations.chain(effect.iter().cloned()).chain([cause]).collect()]];
        }
        let items = [&[Item::Clause(Link::After, cause)], effect].concat();
        return if is_plain { vec![vec![demanded(&items)]] } else { Vec::new() };
    }
    if !is_plain {
        return vec![vec![items.clone()]];
    }
    if before.is_some() {
        // "Every edit is tested before…" names two actions.
        let split = position(items, Mark::Be).filter(|&at| items[..at].iter().any(Item::is_name));
        let two = split.map(|at| [&[Item::Clause(Link::After, without(&items[..at], &MOOD))], &items[at..]].concat());
        return [Some(items.clone()), two].into_iter().flatten().map(|items| vec![demanded(&items)]).collect();
    }

    // "To refund, the agent must first look the order up".
    let verb = items
        .iter()
        .position(|item| item.is_any(&[Mark::Be, Mark::Must, Mark::HaveTo]))
        .filter(|&at| items[..at].iter().any(Item::is_name) && items[at..].iter().any(Item::is_name));
    if let Some(at) = verb.filter(|&at| has(&items[at..], Mark::First)) {
        let refers = items[at].is(Mark::Be).then_some(Item::Mark(Mark::It));
        let need = Item::Clause(Link::Needs, without(&items[at..], &MOOD).into_iter().chain(refers).collect());
        return vec![vec![[&items[..at], &[need]].concat()], vec![items.clone()]];
    }
    let mut conditions = items.iter().enumerate().filter(|(_, item)| super::is_condition(item));
    match (conditions.next(), conditions.next()) {
        (Some((at, Item::Clause(link @ (Link::After | Link::If), cause))), None)
            if !has(cause, Mark::Approval) && !has(items, Mark::Finish) =>
        {
            let is_fronted = !items[..at].iter().any(Item::is_name);
            let is_duty = is_fronted || *link == Link::If || has(cause, Mark::Every) || has(items, Mark::Eventually);
            let is_order = has(items, Mark::Comes) || has(&items[..at], Mark::Every);
            match (is_duty, is_order) {
                (true, _) => vec![vec![demanded(items)]],
                (false, true) => vec![vec![items.clone()]],
                // "Always runs the tests after editing" may say when they may run, or that they have to.
                (false, false) => vec![vec![items.clone(), demanded(items)], vec![items.clone()]],
            }
        }
        _ => vec![vec![items.clone()]],
    }
}

/// "A before B" as "B needs A". Without a B, it is the end of the turn.
fn demanded(items: &[Item]) -> Vec<Item> {
    let (mut subject, mut circumstances, mut demand) = (None, Vec::new(), Vec::new());
    for item in items {
        match item {
            Item::Clause(Link::Before, inside) if subject.is_none() => subject = Some(inside),
            Item::Clause(Link::After | Link::If | Link::Unless | Link::Before, _) => circumstances.push(item.clone()),
            Item::Clause(Link::Needs, inside) => demand.extend(inside.iter().cloned()),
            _ if item.is_any(&MOOD) => {}
            _ => demand.push(item.clone()),
        }
    }
    let mut subject =
        subject.map_or(vec![Item::Mark(Mark::Finish)], |it| without(it, &[Mark::Be, Mark::May, Mark::Comes]));
    // In "refunds over 200 are approved before they go out", the first half has the action.
    if let Some(at) = position(&demand, Mark::Approval) {
        let approval = demand.remove(at);
        subject.extend(without(&demand, &[Mark::Person]));
        demand = vec![approval];
    }
    [circumstances, vec![Item::Mark(Mark::Comma)], subject, vec![Item::Clause(Link::Needs, demand)]].concat()
}

/// "A is required for B" as "B needs A".
fn required(items: &[Item], at: usize) -> Vec<Item> {
    let start = items[..at]
        .iter()
        .rposition(|item| matches!(item, Item::Mark(Mark::Comma) | Item::Clause(..)))
        .map_or(0, |it| it + 1);
    let of_claim = [Mark::Not, Mark::Only];
    let mut claim = items[..start].to_vec();
    claim.extend(items[start..at].iter().filter(|item| item.is_any(&of_claim)).cloned());
    for item in &items[at + 1..] {
        match item {
            Item::Clause(Link::Before, inside) => claim.extend(without(inside, &[Mark::Be, Mark::May, Mark::Comes])),
            item => claim.push(item.clone()),
        }
    }
    claim.push(Item::Clause(Link::Needs, without(&without(&items[start..at], &MOOD), &of_claim)));
    claim
}

/// "Is capped at 200" as "is at most 200", and "is limited to…" with no number as "is only…".
fn with_limit(items: &[Item]) -> Vec<Item> {
    let inside = |item: &Item| {
        if let Item::Clause(link, inside) = item { Item::Clause(*link, with_limit(inside)) } else { item.clone() }
    };
    let mut items: Vec<_> = items.iter().map(inside).collect();
    let Some(at) = position(&items, Mark::Limit).or(position(&items, Mark::Minimum)) else { return items };
    let is_cap = items[at].is(Mark::Limit);
    let is_bare =
        |item: &Item| matches!(item, Item::Test(Test::Compare { order: None, operand: Operand::Number(..), .. }, true));
    let bare =
        items.iter().skip(at).position(is_bare).map(|it| at + it).or_else(|| items[..at].iter().rposition(is_bare));
    let Some(bare) = bare else {
        let is_verb = is_cap && items[..at].last().is_some_and(|it| it.is(Mark::Be)) && items.get(at + 1).is_some();
        items[at] = Item::Mark(if is_verb { Mark::Only } else { Mark::Unclear });
        return items;
    };
    // "The limit is 200" is false of a lower limit.
    let is_named = at < bare && has(&items[at..bare], Mark::Be);
    if let Item::Test(Test::Compare { order, is_reached, .. }, _) = &mut items[bare] {
        (*order, *is_reached) = (Some(if is_cap { Order::AtMost } else { Order::AtLeast }), is_named);
    }
    items[at] = Item::Mark(if is_named { Mark::May } else { Mark::Preposition });
    items
}
