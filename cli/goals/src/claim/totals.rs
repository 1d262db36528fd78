//! Counts and sums over calls, with their keys and spans.

use super::conditions::{Kind, Reader, Variant};
use super::quantity::Comparison;
use super::values::Found;
use super::{Read, target};
use crate::lexicon::{Home, Sort, Term};
use crate::logic::{Condition, Order, duration};
use crate::phrase::{Article, Item, Mark, Noun, Operand, Scope, Unit, is_plural};
use crate::words::stems;

impl<'a> Reader<'a> {
    pub fn count(&mut self, comparison: &Comparison<'a>, order: Order, scopes: &[Scope]) -> Read<Found> {
        let Operand::Number(number, unit) = comparison.operand else {
            return Err("calls are counted in numbers".into());
        };
        let is_first = !comparison.items[..comparison.at].iter().any(|item| matches!(item, Item::Test(..)));
        // "Is charged once" and "can be charged once" say both that it happens and that it does not happen again.
        let is_headline = comparison.at == 0
            && *unit == Unit::None
            && !comparison.items.iter().any(|it| it.is_any(&[Mark::Be, Mark::Must, Mark::HaveTo, Mark::May]));
        let is_exact = comparison.order.is_none()
            && is_first
            && !is_headline
            && (self.mood == super::Mood::Obliged || self.mood == super::Mood::Possible && number == "1");
        let counted = target::nouns(&comparison.items[comparison.at + 1..])
            .next()
            .filter(|noun| *unit == Unit::None && !self.is_action(noun));
        if counted.is_some_and(|noun| {
            self.tool.arguments().any(|it| {
                it.words.contains(&noun.stem) && (it.is_list || it.sort == Sort::Number && !it.is_identifier())
            })
        }) {
            return Err("it counts something that one call has several of".into());
        }
        if is_exact || scopes.contains(&Scope::OneCall) || order == Order::Equal && self.variant != Variant::Reached {
            return Err("a policy can limit how many calls there are, but not make them happen".into());
        }
        let is_repeat = number == "1" || number == "2";
        let mut keys =
            self.keys(&comparison.items[comparison.stretch.clone()], scopes, is_repeat && *unit != Unit::None);
        let implied = Noun { stem: String::new(), text: String::new(), article: Article::Any, at: usize::MAX };
        if *unit == Unit::Copies && keys.is_empty() {
            let spent = self.tool.arguments().filter(|term| self.tool.habits.once_keys.contains(&term.name));
            keys = spent.map(|term| (term, &implied)).collect();
        }
        let condition = self.total(scopes, &keys, order, number, None, |source, filter| {
            if filter.is_empty() { format!("count({source})") } else { format!("count(c for c in {source}{filter})") }
        })?;
        let is_cap = order.is_cap() || self.variant == Variant::Reached;
        Ok(Found {
            condition,
            kind: if is_cap { Kind::TotalCap } else { Kind::Total },
            uses_field: false,
            uses_scope: true,
        })
    }

    /// The values by which calls are told apart: "per card", "for one order", "no order twice".
    pub fn keys(&self, items: &'a [Item], scopes: &[Scope], is_repeat: bool) -> Vec<(&'a Term, &'a Noun)> {
        let tool = self.tool;
        let mut keys: Vec<(&Term, &Noun)> = Vec::new();
        // A clause such as "if a card gets over 250 in total" has its own nouns; the claim's subject counts too.
        for (at, item) in items.iter().enumerate() {
            let Item::Noun(noun) = item else { continue };
            let is_whole_name = stems(&tool.name) == [noun.stem.as_str()];
            let is_key = match noun.article {
                Article::Same => true,
                Article::None => false,
                Article::The => is_repeat && !is_whole_name,
                Article::Any | Article::One | Article::That => !is_whole_name && !scopes.contains(&Scope::Running),
            };
            // "Per gift card" is per card.
            let next = target::nouns(items.get(at + 1..at + 2).unwrap_or_default())
                .filter(|next| next.at == noun.at + 1 && !self.is_action(next));
            let named = [noun].into_iter().chain(next).find_map(|noun| {
                let fitting = tool.terms.iter().filter_map(|term| Some((term.identifies(&noun.stem)?, term)));
                fitting.min_by_key(|(distance, term)| (*distance, term.home)).map(|(_, term)| term)
            });
            let is_measure =
                |term: &Term| term.sort == Sort::Number && !term.is_identifier() && term.money_rank().is_some();
            if let Some(term) = named.filter(|term| is_key && (noun.article == Article::Same || !is_measure(term))) {
                keys.push((term, noun));
            }
        }
        keys
    }

    /// Compares `aggregate` of the earlier calls, plus this call's share, which for a count is one.
    pub fn total(
        &mut self,
        scopes: &[Scope],
        keys: &[(&Term, &Noun)],
        order: Order,
        bound: &str,
        share: Option<&str>,
        aggregate: impl Fn(&str, &str) -> String,
    ) -> Read<Condition> {
        self.keyed.extend(keys.iter().map(|(_, noun)| noun.at));
        let windows: Vec<_> = scopes
            .iter()
            .filter_map(|scope| if let Scope::Window(seconds) = scope { Some(*seconds) } else { None })
            .collect();
        let habits = &self.tool.habits;
        let is_session = scopes.contains(&Scope::Session);
        let is_about_contexts = |noun: &Noun| {
            self.tool.terms.iter().any(|it| it.home == Home::Context && it.identifies(&noun.stem).is_some())
        };
        let is_shared = target::nouns(self.items).any(|noun| is_plural(&noun.text) && is_about_contexts(noun))
            || keys.iter().any(|(term, _)| term.home == Home::Context)
            || !windows.is_empty() && if share.is_some() { habits.sums_sessions } else { habits.counts_sessions };
        let is_across = scopes.contains(&Scope::AllSessions) || is_shared && !is_session;
        if windows.len() > 1 || is_session && is_across {
            return Err("it gives one number for two spans".into());
        }
        let mut modifiers = if is_across { " across sessions".to_owned() } else { String::new() };
        for (scope, since) in [(Scope::Message, " since said"), (Scope::Turn, " since succeeded end")] {
            modifiers += if scopes.contains(&scope) { since } else { "" };
        }
        modifiers.extend(windows.iter().map(|seconds| format!(" within {}", duration(*seconds))));
        if !is_across && !is_session && !scopes.contains(&Scope::Running) {
            self.note("calls are counted in one session; say `across sessions` for all".into());
        }
        let mut tests: Vec<_> = keys.iter().map(|(term, _)| format!("c.{0} == {0}", term.code)).collect();
        tests.dedup();
        let filter = if tests.is_empty() { String::new() } else { format!(" if {}", tests.join(" and ")) };
        let of = |state: &str| aggregate(&format!("{state} {}{modifiers}", self.target.selector()), &filter);
        let (standing, earlier) = match () {
            () if scopes.contains(&Scope::Running) => (of("running"), of("running")),
            // A call that is still running may yet succeed.
            () if scopes.contains(&Scope::Succeeded) => {
                (of("succeeded"), format!("{} + {}", of("succeeded"), of("running")))
            }
            () => (of("started"), of("started")),
        };
        let at_call = format!("{earlier} + {}", share.unwrap_or("1"));
        self.standing =
            (keys.is_empty() && !bound.contains("context.") && !bound.contains("args.") && !bound.contains('('))
                .then(|| (at_call.clone(), standing));
        Ok(order.compare(&at_call, bound))
    }
}
