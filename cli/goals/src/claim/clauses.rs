//! Clauses inside a claim, each of which is about the call itself or about an earlier one.

use super::conditions::{Field, Kind, Reader};
use super::rewrite::has;
use super::target::{self, Target};
use super::{Read, is_condition, statements};
use crate::lexicon::Role;
use crate::logic::Condition;
use crate::phrase::{Item, Link, Mark, Noun, Test};
use crate::words::stems;

impl<'a> Reader<'a> {
    /// The condition that a clause inside the claim sets.
    pub fn clause(&mut self, link: Link, items: &'a [Item], field: Option<&Field>) -> Read<(Condition, Kind)> {
        let negations = items.iter().filter(|item| item.is(Mark::Not)).count();
        let is_negative = matches!(link, Link::Without | Link::Unless | Link::Before | Link::Other);
        let cuts = (0..items.len())
            .filter(|&at| items[at].is_any(&[Mark::And, Mark::Or]) && !target::joins_actions(items, at));
        let cuts: Vec<_> = cuts.collect();
        if link == Link::Since {
            return Err("`since` has to follow an earlier call".into());
        }
        // To need a person is to need approval.
        if matches!(link, Link::Needs | Link::Without)
            && has(items, Mark::Person)
            && items.iter().all(|it| it.is_any(&[Mark::Person, Mark::First]))
        {
            return Ok((Condition::plain("approved").signed(!is_negative), Kind::Approval));
        }
        if negations > 1 {
            return Err("it has two negations in one clause".into());
        }
        let (condition, kind) = match self.state(link, items, field) {
            Ok(state) => state,
            Err(reason) if cuts.is_empty() && !items.iter().any(Item::is_name) => return Err(reason),
            Err(_) if cuts.is_empty() => (self.event(link, items)?, Kind::Event),
            // "Needs approval and a look-up" has parts of two kinds.
            Err(reason) => {
                let is_mixed = cuts.iter().any(|&cut| items[cut] != items[cuts[0]]);
                if negations > 0 || is_mixed {
                    return Err(reason);
                }
                let (first, second) = (&items[..cuts[0]], &items[cuts[0] + 1..]);
                let ((first, kind), (second, _)) =
                    (self.clause(link, first, field)?, self.clause(link, second, field)?);
                let parts = [first, second].map(|part| part.signed(!is_negative)).into();
                (if items[cuts[0]].is(Mark::And) { Condition::All(parts) } else { Condition::Any(parts) }, kind)
            }
        };
        let is_event_negated = kind == Kind::Event && negations == 1;
        Ok((condition.signed(is_negative == is_event_negated), kind))
    }

    /// A clause about the call itself: "unless the order is delivered".
    fn state(&mut self, link: Link, items: &'a [Item], field: Option<&Field>) -> Read<(Condition, Kind)> {
        let own = |noun: &Noun| {
            let is_action = self.lexicon.actions_named(std::slice::from_ref(&noun.stem), Role::Restricted);
            self.tool.concerns(&noun.stem)
                || stems(&self.tool.name).contains(&noun.stem)
                || is_action.is_some_and(|(actions, _)| actions.iter().any(|it| it.tools().eq(self.target.tools())))
        };
        let is_own_tool = |item: &Item| !matches!(item, Item::Tool(tool) if !self.target.tools().any(|it| it == *tool));
        let approval = items.iter().position(|item| item.is(Mark::Approval));
        let is_past = matches!(link, Link::After | Link::Before)
            && items.iter().any(|it| matches!(it, Item::Test(Test::Compare { .. }, _)));
        // What follows "approval" says which calls need it, and belongs to the claim.
        let rest = approval
            .map(|at| items[at + 1..].split(|item| item.is_any(&[Mark::And, Mark::Or])).next().unwrap_or_default());
        let runs_on = rest.is_some_and(|rest| rest.iter().any(|item| item.is_name() || is_condition(item)));
        // In "without running the tests twice", the number is not about this call.
        let is_other = |target: &Target| target.tools().any(|tool| !self.target.tools().any(|own| own == tool));
        let named = target::each(&[items], &[], Role::Sufficient, self.lexicon);
        let is_loose = items.iter().any(|it| matches!(it, Item::Test(Test::Compare { .. }, _)))
            && !items.iter().any(|it| matches!(it, Item::Field(_)));
        let is_elsewhere = is_loose
            && named.is_ok_and(|targets| targets.iter().all(is_other))
            && !target::nouns(items).any(|it| self.is_action(it));
        if is_elsewhere || !target::nouns(items).all(own) || !items.iter().all(is_own_tool) || runs_on || is_past {
            return Err("its words are known, but not in this arrangement".into());
        }
        let (distance, mut conditions) = (self.distance, self.conditions(items, field, Some(link))?);
        let is_subject = link == Link::If && !self.items.iter().any(|item| item.is_name() && self.names_action(item));
        let kind = match conditions.first() {
            Some(first) => first.kind,
            None if is_subject
                && items.iter().any(|it| {
                    matches!(it, Item::Tool(_)) || matches!(it, Item::Noun(noun) if self.is_action(noun))
                })
                && !has(items, Mark::Not) =>
            {
                Kind::Value
            }
            None => {
                self.distance = distance;
                return Err("a clause says nothing".into());
            }
        };
        if let Some(not) = items.iter().position(|item| item.is(Mark::Not)) {
            let mut covered = conditions.iter_mut().filter(|placed| placed.at > not);
            let (Some(only), None) = (covered.next(), covered.next()) else {
                return Err("it is not clear what the negation covers".into());
            };
            only.condition = only.condition.clone().negated();
        }
        Ok((statements::demand(conditions)?, kind))
    }

    fn names_action(&self, item: &Item) -> bool {
        !matches!(item, Item::Noun(noun) if self.tool.concerns(&noun.stem))
    }
}
