//! Finds where each clause inside a claim may end.

use super::target::joins_actions;
use crate::phrase::{Item, Link, Mark};

/// More clauses than this in one claim would make too many ways to nest them.
const MAX_CLAUSES: usize = 5;

/// Every way to gather the items into clauses, with how far-fetched it is.
pub fn nestings(items: &[Item]) -> Vec<(Vec<Item>, u32)> {
    if items.iter().filter(|item| link(item).is_some()).count() > MAX_CLAUSES {
        return Vec::new();
    }
    nest(items, true)
}

fn link(item: &Item) -> Option<Link> {
    if let Item::Mark(Mark::Link(link)) = item { Some(*link) } else { None }
}

fn nest(items: &[Item], is_start: bool) -> Vec<(Vec<Item>, u32)> {
    let Some((start, kind)) = items.iter().enumerate().find_map(|(at, item)| Some((at, link(item)?))) else {
        return vec![(items.to_vec(), 0)];
    };
    let is_fronted = is_start && items[..start].iter().all(|item| item.is_any(&[Mark::Only, Mark::Comma]));
    let limit =
        (start..items.len()).find(|&at| items[at].is(Mark::Comma) && !joins_actions(items, at)).unwrap_or(items.len());
    let mut ways = Vec::new();
    for end in start + 2..=limit {
        let (inside, rest) = (&items[start + 1..end], &items[end..]);
        let opens_main = [
            Mark::Be,
            Mark::Must,
            Mark::HaveTo,
            Mark::May,
            Mark::Not,
            Mark::Only,
            Mark::Agent,
            Mark::Required,
            Mark::LeadsTo,
        ];
        let is_complete = matches!(items[end - 1], Item::Label { .. } | Item::Mark(Mark::Approval | Mark::Person))
            || kind == Link::Other && matches!(items[end - 1], Item::Test(..) | Item::Field(_));
        let cost = match rest.first() {
            _ if end == limit => 0,
            Some(next) if link(next).is_some() || is_fronted && next.is(Mark::Comma) => 0,
            Some(next) if is_complete || next.is_any(&opens_main) => 1,
            _ if is_fronted => 2,
            _ => continue,
        };
        for (inside, inner_cost) in nest(inside, false) {
            // "Before" and "without" bear on the claim's own action, wherever they stand.
            let is_inner = |item: &&Item| matches!(item, Item::Clause(..));
            let may_nest = |item: &Item| {
                kind == Link::Before || matches!(item, Item::Clause(Link::Since | Link::Relative | Link::Other, _))
            };
            if !inside.iter().filter(is_inner).all(may_nest) {
                continue;
            }
            // A relative clause belongs to the nearest noun.
            let strays = u32::from(
                rest.first().is_some_and(|next| matches!(link(next), Some(Link::Relative | Link::Since | Link::Other))),
            );
            for (rest, rest_cost) in nest(rest, false) {
                let whole = [&items[..start], &[Item::Clause(kind, inside.clone())], &rest].concat();
                ways.push((whole, cost + inner_cost + rest_cost + strays));
            }
        }
    }
    ways
}
