//! Claims about whole sessions: that two things never both happen, that a call taints, and that the work comes to an end.

use super::mood::Mood;
use super::rewrite::has;
use super::{Read, is_condition, target};
use crate::lexicon::{Lexicon, Role};
use crate::phrase::{Article, Item, Mark, Scope};
use crate::reading::Reading;

const PLAIN: [Mark; 9] =
    [Mark::Be, Mark::Comes, Mark::Agent, Mark::It, Mark::Every, Mark::Must, Mark::HaveTo, Mark::May, Mark::Not];

/// "Never both accepts and rejects", "A excludes B". `None` if the claim is of another kind.
pub fn exclusion(items: &[Item], mood: Mood, lexicon: &Lexicon) -> Option<Read<Vec<Reading>>> {
    let together = [Mark::Both, Mark::Scope(Scope::Session), Mark::Scope(Scope::Total), Mark::Scope(Scope::Running)];
    let is_stated = has(items, Mark::Exclusive) || has(items, Mark::Excludes);
    let is_keyed = target::nouns(items).any(|noun| noun.article == Article::Same);
    let is_denied = mood == Mood::Forbidden
        && has(items, Mark::And)
        && (is_keyed || items.iter().any(|item| item.is_any(&together)));
    if !is_stated && !is_denied || items.iter().any(is_condition) {
        return None;
    }
    let groups = if has(items, Mark::Excludes) {
        items.split(|item| item.is(Mark::Excludes)).collect()
    } else {
        target::listed(items)
    };
    let glue =
        [Mark::And, Mark::Or, Mark::For, Mark::Preposition, Mark::Calls, Mark::Exclusive, Mark::Excludes, Mark::Comma];
    let is_plain = |item: &Item| {
        item.is_name() || [&PLAIN[..], &glue, &together, &[Mark::Singly]].iter().any(|it| item.is_any(it))
    };
    if groups.len() != 2
        || !items.iter().all(is_plain)
        || is_stated && (has(items, Mark::Not) || has(items, Mark::Only))
    {
        return Some(Err("it has to name just two tools that exclude each other".into()));
    }
    Some(target::each(&groups, &[], Role::Restricted, lexicon).map(|targets| {
        let (a, b) = (targets[0].selector(), targets[1].selector());
        let state = if has(items, Mark::Scope(Scope::Running)) { "running" } else { "started" };
        let tool = |side: usize| targets[side].tools().next().map(|tool| &lexicon.tools[tool]);
        let links = tool(0).zip(tool(1)).map(|(a, b)| a.links(b)).unwrap_or_default();
        let links: Vec<_> = links.iter().filter(|(theirs, own)| theirs.code == own.code).map(|(_, own)| *own).collect();
        let singular: Vec<_> = target::nouns(items).filter(|noun| noun.article != Article::None).collect();
        let key = links.iter().find(|term| singular.iter().any(|noun| term.identifies(&noun.stem).is_some()));
        // A key that no argument names is left out, which only makes the claim stronger.
        let idle =
            |reading: Reading, selector: &str| Reading { idle_if: Some(format!("at {selector}: false")), ..reading };
        match key {
            Some(key) => [(&a, &b), (&b, &a)]
                .map(|(one, other)| {
                    idle(
                        Reading::of(format!("at {one}: not any(c.{0} == {0} for c in {state} {other})", key.code)),
                        one,
                    )
                })
                .into(),
            None if state == "running" => {
                vec![idle(Reading::of(format!("always not (running {a} and running {b})")), &a)]
            }
            None => vec![idle(Reading::of(format!("{a} excludes {b}")), &a)],
        }
    }))
}

/// "Reading a ticket taints the session". `None` if the claim is of another kind.
pub fn tainting(items: &[Item], mood: Mood, lexicon: &Lexicon) -> Option<Read<Vec<Reading>>> {
    let is_plain = |item: &Item| {
        item.is_name() || item.is_any(&PLAIN) || item.is_any(&[Mark::Taints, Mark::Any, Mark::Or, Mark::And])
    };
    (mood == Mood::Obliged && has(items, Mark::Taints) && items.iter().all(is_plain)).then(|| {
        let selector =
            target::Target::union(target::each(&target::listed(items), &[], Role::Restricted, lexicon)?).selector();
        let reading = Reading::of(format!("always succeeded {selector} implies tainted(untrusted)"));
        Ok(vec![Reading { idle_if: Some(format!("at {selector}: false")), ..reading }])
    })
}

/// "Always terminates", "never gets stuck", "can always finish". `None` if the claim is of another kind.
pub fn ending(items: &[Item], mood: Mood, lexicon: &Lexicon) -> Option<Read<Vec<Reading>>> {
    let endings = [Mark::Terminates, Mark::Forever, Mark::Stuck, Mark::Finish];
    let filler = [Mark::Eventually, Mark::Calls, Mark::Preposition, Mark::Scope(Scope::Session)];
    let mut rest = items.iter().filter(|item| !item.is_any(&PLAIN) && !item.is_any(&filler));
    let (Some(Item::Mark(ending)), None) = (rest.next(), rest.next()) else { return None };
    let note = |claim: String| Reading {
        notes: vec!["this speaks of the flows' graphs alone, not of tools outside them".into()],
        ..Reading::of(claim)
    };
    let ways_out: Vec<_> = lexicon.finishing_flows.iter().map(|flow| note(format!("ctl {flow}AG (EF end)"))).collect();
    let terminates = note("terminates".into());
    let way_out = |readings: Vec<Reading>| {
        if ways_out.is_empty() { Err("no flow of the policy names `end`".to_owned()) } else { Ok(readings) }
    };
    match (ending, mood) {
        (Mark::Terminates, Mood::Obliged) | (Mark::Forever, Mood::Forbidden) => Some(Ok(vec![terminates])),
        (Mark::Finish, Mood::Obliged) => Some(Ok([vec![terminates], ways_out].concat())),
        (Mark::Stuck, Mood::Forbidden) => Some(way_out(ways_out.clone())),
        (Mark::Finish | Mark::Terminates, Mood::Possible) if has(items, Mark::HaveTo) => {
            Some(way_out(ways_out.clone()))
        }
        (Mark::Finish, _) => None,
        _ => {
            endings.contains(ending).then(|| Err("only that the work ends can be proved, not that it may go on".into()))
        }
    }
}
