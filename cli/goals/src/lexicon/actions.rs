//! Finds the tools that a handful of words name, in whatever order they were said.

use aura_contract::manifest::NodeKind;
use aura_fix::syntax::Syntax;
use aura_grammar::statement::spell_name;
use aura_ir::policy::{BILLABLE, ClauseKind};
use aura_ir::{Node, Policy, SourceFiles};
use serde_json::Value;

use super::{Lexicon, Tool};
use crate::phrase::is_plural;
use crate::words::{self, among, are_alike, stem, stems};

/// A description is read up to the first of these, after which it may speak of what the tool does not do.
const QUALIFIERS: &str = "not no never only but unless except if when without before after until instead";
const LITTLE_WORDS: &str = "a an the of to for from in on at by with and or its this that it is are be as all any one";

/// A tool, or several under one name.
#[derive(Default)]
pub struct Action {
    pub words: Vec<String>,
    /// The words of its doc comment or description.
    pub described: Vec<String>,
    /// The alternatives of its selector, each with the tools that it takes.
    pub parts: Vec<(String, Vec<usize>)>,
    pub is_spending: bool,
    /// Its last word is a plural, as in `freeze_changes`, and so no verb.
    ends_in_plural: bool,
}

/// What an action is named for, which settles what to do with words that fit several.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// The claim restricts it, so it takes every tool that fits.
    Restricted,
    /// Any one tool would satisfy the claim, so it takes only those that fit best.
    Sufficient,
}

pub fn all(policy: &Policy, sources: &SourceFiles, syntax: &Syntax, tools: &[Tool]) -> Vec<Action> {
    let mut descriptions = Vec::new();
    for list in sources.iter().filter_map(|file| serde_json::from_str(&file.text).ok()) {
        describe(&list, &mut descriptions);
    }
    let mut actions = Vec::new();
    for (position, node) in policy.nodes.iter().enumerate().filter(|(_, node)| node.kind == NodeKind::Tool) {
        let imported = descriptions.iter().filter(|(name, _)| node.name.ends_with(name.as_str()));
        let imported = imported.max_by_key(|(name, _)| name.len()).map(|(_, text)| text.as_str());
        let text = syntax.declaration_of(node).and_then(|(_, it)| it.doc.as_deref()).or(imported).unwrap_or_default();
        let sentence = stems(text.split(['.', ',', ';', ':', '(']).next().unwrap_or_default()).into_iter();
        let described =
            sentence.take_while(|it| !among(it, QUALIFIERS)).filter(|it| !among(it, LITTLE_WORDS)).collect();
        let parts = vec![(spell_name(&node.name), vec![position])];
        actions.push(Action {
            words: stems(&node.name),
            described,
            parts,
            is_spending: false,
            ends_in_plural: is_plural(&node.name),
        });
    }
    let having = |test: &dyn Fn(usize, &Node) -> bool| -> Vec<usize> {
        policy.nodes.iter().enumerate().filter(|(position, node)| test(*position, node)).map(|(it, _)| it).collect()
    };
    for (effect, name) in policy.effects.iter().enumerate() {
        let sometimes = |kind: &ClauseKind| matches!(kind, ClauseKind::Is { effect: it, .. } if *it == effect);
        let members =
            having(&|_, node| node.effects.contains(effect) || node.clauses.iter().any(|it| sometimes(&it.kind)));
        if !members.is_empty() {
            let parts = vec![(format!("@{}", spell_name(name)), members)];
            actions.push(Action { words: stems(name), parts, ..Action::default() });
        }
    }
    let has_money = |position: usize| tools[position].main_number().is_some_and(|term| term.money_rank().is_some());
    let billable = having(&|position, node| node.effects.contains(BILLABLE) && has_money(position));
    // Where no tool is called so, what is billed is paid.
    let pay = stem("pay");
    if !billable.is_empty()
        && !actions.iter().any(|it| it.words.iter().any(|word| are_alike(word, &pay)) || it.is_paraphrased_by(&pay))
    {
        let parts = billable.iter().map(|&it| (spell_name(&tools[it].name), vec![it])).collect();
        actions.push(Action { words: vec![pay], parts, ..Action::default() });
    }
    let spending = if billable.is_empty() { having(&|position, _| has_money(position)) } else { billable };
    let parts: Vec<_> = spending.into_iter().map(|it| (spell_name(&tools[it].name), vec![it])).collect();
    actions.extend((!parts.is_empty()).then(|| Action {
        words: vec![stem("spend")],
        parts,
        is_spending: true,
        ..Action::default()
    }));
    actions
}

/// The names and descriptions in a tool list of any of the formats.
fn describe(value: &Value, found: &mut Vec<(String, String)>) {
    match (value["name"].as_str(), value["description"].as_str(), value) {
        (Some(name), Some(text), _) => found.push((name.to_owned(), text.to_owned())),
        (.., Value::Array(items)) => items.iter().for_each(|item| describe(item, found)),
        (.., Value::Object(members)) => members.values().for_each(|member| describe(member, found)),
        _ => {}
    }
}

impl Action {
    pub fn tools(&self) -> impl Iterator<Item = usize> {
        self.parts.iter().flat_map(|(_, tools)| tools.iter().copied())
    }

    /// To send money is to pay and to find a user is to identify one, though the verbs alone are not alike.
    pub fn is_paraphrased_by(&self, word: &str) -> bool {
        let has = |list| self.words.iter().any(|own| among(own, list));
        among(word, "pay transfer") && has("send") && has("money funds")
            || among(word, "identify authenticate") && has("find verify") && has("user customer identity")
    }

    /// How far-fetched it is that the words name it. Each has to be accounted for, and one has to say what is done.
    fn distance(&self, said: &[String], lexicon: &Lexicon) -> Option<u32> {
        let verb = self
            .words
            .iter()
            .take(self.words.len().saturating_sub(usize::from(self.ends_in_plural)))
            .find(|word| words::is_verb(word));
        let head = verb.or(self.words.first())?;
        // A name that is a lone verb leaves its object unsaid. It is one of the things that other tools look at.
        let is_looked_at = |word: &String| {
            lexicon
                .actions
                .iter()
                .any(|it| matches!(&it.words[..], [verb, rest @ ..] if words::is_reading(verb) && rest.contains(word)))
        };
        let (mut total, mut is_named) = (0, false);
        for word in said {
            let own = self
                .words
                .iter()
                .find(|own| *own == word)
                .or_else(|| self.words.iter().find(|own| are_alike(own, word)));
            let is_object = self.tools().all(|tool| lexicon.tools[tool].concerns(word));
            total += match own {
                Some(own) if own == word || !is_object => {
                    is_named |= own == head || verb.is_none_or(|verb| words::is_making(verb));
                    // "Orders" are placed before they are packed, though `pack` is no verb that is known here.
                    let is_guess = verb.is_none() && own != head && !said.iter().any(|it| are_alike(it, head));
                    (if own == word { 0 } else { 2 }) + u32::from(is_guess)
                }
                _ if is_object => 1,
                _ if self.is_paraphrased_by(word)
                    || self.described.first().is_some_and(|first| are_alike(first, word)) =>
                {
                    is_named = true;
                    3
                }
                _ if self.described.contains(word) => 3,
                _ if self.words.len() == 1 && !words::is_verb(word) && is_looked_at(word) => 4,
                _ => return None,
            };
        }
        let makes = self.described.first().is_some_and(|first| words::is_making(first));
        (is_named || makes && self.described.get(1).is_some_and(|object| said.contains(object))).then_some(total)
    }
}

impl Lexicon {
    /// The actions that the words name equally well, and how far-fetched that is.
    pub fn actions_named(&self, said: &[String], role: Role) -> Option<(Vec<&Action>, u32)> {
        let fits: Vec<_> = self.actions.iter().filter_map(|it| Some((it, it.distance(said, self)?))).collect();
        let least = fits.iter().map(|(_, distance)| *distance).min()?;
        let mut best: Vec<_> = fits.into_iter().filter(|(_, distance)| *distance == least).map(|(it, _)| it).collect();
        let is_said = |own: &String| said.iter().any(|word| are_alike(word, own));
        let is_whole = |action: &&Action| action.words.iter().all(is_said);
        // "Refund" is no word for `refund_status`, which only has that word first.
        let is_about = |action: &&Action| action.words.last().is_some_and(|it| among(it, "status history policy log"));
        if best.iter().any(is_whole) {
            best.retain(|action| is_whole(action) || role == Role::Restricted && !is_about(action));
        }
        Some((best, least))
    }
}
