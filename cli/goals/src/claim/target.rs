//! The calls that a part of a claim speaks of.

use crate::lexicon::{Lexicon, Role};
use crate::phrase::{Item, Mark, Noun};
use crate::words;

/// Some tools.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Target {
    /// The alternatives of a selector, each with the tools that it takes.
    pub parts: Vec<(String, Vec<usize>)>,
    pub is_spending: bool,
    /// How far-fetched the words were.
    pub distance: u32,
}

impl Target {
    pub fn of_tools(tools: impl IntoIterator<Item = usize>, lexicon: &Lexicon) -> Self {
        let part = |tool: usize| Some((lexicon.tools[tool].selector.clone()?, vec![tool]));
        Self { parts: tools.into_iter().filter_map(part).collect(), ..Self::default() }
    }

    pub fn everything(lexicon: &Lexicon) -> Self {
        Self { parts: vec![("*".into(), (1..lexicon.tools.len()).collect())], ..Self::default() }
    }

    pub fn union(targets: impl IntoIterator<Item = Self>) -> Self {
        let mut whole = Self::default();
        for target in targets {
            let is_new = |part: &(String, Vec<usize>)| {
                !part.1.iter().all(|tool| whole.tools().any(|it| it == *tool))
                    || part.0.starts_with('@') && !whole.parts.contains(part)
            };
            let parts: Vec<_> = target.parts.into_iter().filter(is_new).collect();
            whole.parts.extend(parts);
            whole.is_spending |= target.is_spending;
            whole.distance += target.distance;
        }
        whole
    }

    pub fn selector(&self) -> String {
        self.parts.iter().map(|(selector, _)| selector.as_str()).collect::<Vec<_>>().join(" | ")
    }

    pub fn tools(&self) -> impl Iterator<Item = usize> {
        self.parts.iter().flat_map(|(_, tools)| tools.iter().copied())
    }

    pub fn is_end(&self) -> bool {
        self.tools().eq([0])
    }
}

pub fn nouns(items: &[Item]) -> impl Iterator<Item = &Noun> {
    items.iter().filter_map(|item| if let Item::Noun(noun) = item { Some(noun) } else { None })
}

/// Whether the joint at `at` stands between two actions, not between two conditions.
pub fn joins_actions(items: &[Item], at: usize) -> bool {
    let matters = |item: &&Item| item.is_name() || super::is_condition(item) || item.is_any(&[Mark::And, Mark::Or]);
    let is_joint = items[at].is_any(&[Mark::And, Mark::Or])
        || items[at].is(Mark::Comma)
            && (at + 1..items.len()).any(|later| !items[later].is(Mark::Comma) && joins_actions(items, later));
    is_joint
        && items[..at].iter().rfind(matters).is_some_and(Item::is_name)
        && items[at + 1..].iter().find(matters).is_some_and(Item::is_name)
}

/// The items, cut between the actions that they list.
pub fn listed(items: &[Item]) -> Vec<&[Item]> {
    let cuts: Vec<_> = (0..items.len()).filter(|&at| joins_actions(items, at)).collect();
    let starts = [0].into_iter().chain(cuts.iter().map(|at| at + 1));
    starts.zip(cuts.iter().copied().chain([items.len()])).map(|(start, end)| &items[start..end]).collect()
}

/// One target for each group. `hints` are nouns from elsewhere that may say what a lone verb acts on.
pub fn each(groups: &[&[Item]], hints: &[&Noun], role: Role, lexicon: &Lexicon) -> Result<Vec<Target>, String> {
    let target = |group: &&[Item]| {
        let own: Vec<_> = nouns(group).map(|noun| noun.stem.clone()).collect();
        let exact: Vec<_> =
            group.iter().filter_map(|it| if let Item::Tool(tool) = it { Some(*tool) } else { None }).collect();
        let refusal = || {
            let words: Vec<_> = nouns(group).map(|noun| noun.text.as_str()).collect();
            format!("`{}` names no tool of the policy", words.join(" "))
        };
        if let [tool] = exact[..] {
            let is_about_it = own.iter().all(|noun| lexicon.tools[tool].concerns(noun));
            return if is_about_it { Ok(Target::of_tools([tool], lexicon)) } else { Err(refusal()) };
        }
        let shared = groups.iter().flat_map(|it| nouns(it)).chain(hints.iter().copied());
        let shared = shared.filter(|noun| own.len() == 1 && !own.contains(&noun.stem) && !words::is_verb(&noun.stem));
        let completed = shared.filter_map(|noun| lexicon.actions_named(&[own[0].clone(), noun.stem.clone()], role));
        let alone = lexicon.actions_named(&own, role);
        // A hint narrows what the word names by itself, and never turns it into something else.
        let narrows = |(actions, _): &(Vec<&crate::lexicon::Action>, u32)| {
            alone.as_ref().is_none_or(|(all, _)| {
                words::is_reading(&own[0]) || actions.iter().all(|it| all.iter().any(|other| other.parts == it.parts))
            })
        };
        let completed = completed.filter(narrows).min_by_key(|(_, distance)| *distance);
        let (actions, distance) = completed.or(alone.clone()).filter(|_| exact.is_empty()).ok_or_else(refusal)?;
        let distance = alone.map_or(distance, |(_, own)| own);
        let targets =
            actions.iter().map(|it| Target { parts: it.parts.clone(), is_spending: it.is_spending, distance: 0 });
        Ok(Target { distance, ..Target::union(targets) })
    };
    groups.iter().map(target).collect()
}
