//! Decides one direction: whether one version is ever more lenient than the other.

use std::collections::{BTreeSet, VecDeque};

use aura_contract::manifest::NodeKind;
use rayon::prelude::*;

use super::common::{Common, Refusal};
use super::gap::Gap;
use super::order::{Objection, Order};
use super::twins::Twins;
use super::{Leniency, Version};
use crate::model::{Catalog, Tool, World};
use crate::prove::{Doubt, rule_out};
use crate::search::Effort;
use crate::smt::{self, Waste};

/// A turn of the prover or of the search.
#[derive(Clone, Copy)]
pub(super) enum Stage {
    Prove(Effort),
    Search(Effort),
}

pub(super) const STAGES: [Stage; 6] = [
    Stage::Prove(Effort::Slight),
    Stage::Search(Effort::Slight),
    Stage::Prove(Effort::Moderate),
    Stage::Search(Effort::Moderate),
    Stage::Prove(Effort::Thorough),
    Stage::Search(Effort::Thorough),
];

pub(super) struct Comparison<'a> {
    pub(super) versions: [Version<'a>; 2],
    /// The versions as they are.
    pub(super) written: &'a Catalog<'a>,
    /// The versions with joint signatures.
    pub(super) shared: &'a Catalog<'a>,
    pub(super) common: &'a Common,
    pub(super) twins: &'a Twins<'a>,
}

impl<'a> Comparison<'a> {
    pub(super) fn leniency_of(&'a self, lenient: usize, stages: &[Stage]) -> Leniency {
        let mut open: VecDeque<_> = self.gaps(lenient).into_iter().map(|gap| (gap, Doubt::default())).collect();
        let mut wastes = [Waste::default(); 2];
        for stage in stages {
            match *stage {
                Stage::Prove(effort) => close(&mut open, effort),
                Stage::Search(effort) => {
                    let waste = &mut wastes[usize::from(effort == Effort::Slight)];
                    let mut pursued = open.iter().take(patience(effort));
                    if let Some(story) =
                        pursued.find_map(|(gap, _)| Some(gap.story(smt::afresh(|| gap.search(effort, waste))?)))
                    {
                        return story.map_or_else(Leniency::Unknown, Leniency::Shown);
                    }
                }
            }
        }
        match (&self.common.conflict, open.front()) {
            (Some(conflict), _) => Leniency::Unknown(conflict.clone()),
            (None, Some((gap, doubt))) => Leniency::Unknown(gap.explain(doubt)),
            (None, None) => Leniency::Never,
        }
    }

    /// Every call and result that the gates and signatures do not settle by their spelling.
    fn gaps(&'a self, lenient: usize) -> Vec<Gap<'a>> {
        let (strict, sides) = (1 - lenient, &self.shared.sides);
        let context =
            self.common.contexts[lenient].as_ref().filter(|refusal| smt::afresh(|| self.can_arise(lenient, refusal)));
        let (order, mut gaps) = (Order::of(self.shared, self.twins, lenient), Vec::new());
        for tool in self.shared.tools().filter(|tool| sides[lenient].route(*tool).is_some()) {
            let is_taken = sides[strict].route(tool).is_some();
            let gap = |is_result, refusals, variants| Gap {
                comparison: self,
                lenient,
                tool,
                is_result,
                gates: self.twins.unmatched(strict, tool, is_result),
                order: if is_result { Objection::Never } else { order.objection(tool) },
                has_lower_limit: order.has_lower_limit(),
                refusals,
                variants,
            };
            let name = self.shared.name(tool).unwrap_or_default();
            let variants = if tool == Tool::UNNAMED { self.names_of_only(strict) } else { Vec::new() };
            let call = gap(false, [self.common.arguments[lenient].get(name), context], variants);
            gaps.extend((!is_taken || call.has_cause()).then_some(call));
            let result = gap(true, [self.common.results[lenient].get(name), None], Vec::new());
            gaps.extend((is_taken && result.has_cause()).then_some(result));
        }
        gaps
    }

    /// Whether a context may fit the lenient version alone. If not, no tool has to be asked about it.
    fn can_arise(&self, lenient: usize, refusal: &Refusal) -> bool {
        smt::scope(|| {
            let world = World::open(self.shared);
            let holds = |condition| !world.rules(lenient).truth(condition, &world.at_start(world.horizon())).is_false();
            let fits = holds(&self.common.context_fits[lenient]);
            rule_out(&world, world.next_is(Tool::END) & fits & holds(&refusal.condition), Effort::Slight).is_err()
        })
    }

    /// The nodes that one version declares and the other does not, in any letter case.
    fn names_of_only(&self, side: usize) -> Vec<&'a str> {
        let names = |side: usize| {
            let nodes = self.versions[side].policy.nodes.iter();
            nodes.filter(|node| node.kind == NodeKind::Tool).map(|node| node.name.as_str())
        };
        let others: BTreeSet<_> = names(1 - side).map(str::to_lowercase).collect();
        names(side).filter(|name| !others.contains(&name.to_lowercase())).collect()
    }
}

/// How many gaps that stay open are pursued. One is enough to keep a direction from being proved.
fn patience(effort: Effort) -> usize {
    match effort {
        Effort::Slight => 32,
        Effort::Moderate => 4,
        Effort::Thorough => 2,
    }
}

/// Removes the gaps that can be ruled out, from the front, until too many could not.
fn close(open: &mut VecDeque<(Gap<'_>, Doubt)>, effort: Effort) {
    let mut left = Vec::new();
    while !open.is_empty() && left.len() < patience(effort) {
        let batch: Vec<_> = open.drain(..open.len().min(patience(effort))).collect();
        left.par_extend(batch.into_par_iter().filter_map(|(gap, doubt)| match effort {
            // More effort only looks further back.
            Effort::Thorough if !doubt.is_cut_short => Some((gap, doubt)),
            _ => smt::afresh(|| gap.rule_out(effort)).err().map(|doubt| (gap, doubt)),
        }));
    }
    left.into_iter().rev().for_each(|gap| open.push_front(gap));
}
