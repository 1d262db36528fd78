//! The values that a claim can test, and the words that name them.

use aura_contract::{Shape, Value};
use aura_fix::syntax::{Syntax, walk};
use aura_grammar::ast::ExprKind;
use aura_grammar::statement::spell_name;
use aura_ir::Node;

use super::Tool;
use crate::words::{self, DESTINATIONS, MONEY, among, are_alike, stems};

/// Words for whoever a call is addressed to.
pub const PEOPLE: &str = "recipient address person payee customer destination";
/// Words that only say that a value identifies something.
const IDENTIFIERS: &str = "id ids number name code key ref reference";
/// Words that only give a number's unit.
const UNITS: &str = "cents usd eur gb mb days hours minutes seconds pct percent mg kg ml km kb ms bytes";
const MAX_NESTING: usize = 3;

/// A value that is known when a call starts.
#[derive(Clone, Debug)]
pub struct Term {
    /// The field's own name.
    pub name: String,
    pub words: Vec<String>,
    /// Words for the thing that it belongs to: `order`, of an order's total.
    pub owners: Vec<String>,
    /// In Aura. That of a result lacks the call: `result.status`.
    pub code: String,
    pub home: Home,
    /// Of its elements, if it is a list.
    pub sort: Sort,
    pub is_list: bool,
    pub is_optional: bool,
    /// The members of its enum.
    pub members: Vec<String>,
    /// The earlier calls `c` that `code` speaks of, if the policy is content with any one of them.
    pub any_of: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Home {
    Arguments,
    Result,
    Context,
    Earlier,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sort {
    Number,
    Text,
    Bool,
    Time,
    Duration,
    Json,
    Other,
}

impl Term {
    /// How far-fetched it is that these words name it, if they can.
    pub fn distance(&self, said: &[String]) -> Option<u32> {
        let is_owner = |word: &String| self.owners.iter().any(|owner| are_alike(owner, word));
        let splits = (0..said.len()).take_while(|&split| said[..split].iter().all(is_owner));
        let distance = |split: usize| {
            let unowned = match self.home {
                Home::Earlier if split == 0 => 3,
                Home::Context if split == 0 => 1,
                _ => 0,
            };
            Some(self.own_distance(&said[split..])? + unowned)
        };
        splits.filter_map(distance).min()
    }

    fn own_distance(&self, said: &[String]) -> Option<u32> {
        let is_noise = |word: &&String| among(word, IDENTIFIERS) || among(word, UNITS) || among(word, "total is num");
        let core: Vec<_> = self.words.iter().filter(|word| !is_noise(word)).cloned().collect();
        let is_like = |own: &[String]| own.len() == said.len() && own.iter().zip(said).all(|(a, b)| are_alike(a, b));
        let trimmed = match said {
            [first @ .., last] if among(last, "name address percentage") => first,
            _ => said,
        };
        match said {
            _ if said == self.words => Some(0),
            _ if said == core || !trimmed.is_empty() && trimmed == self.words => Some(1),
            _ if is_like(&self.words) || is_like(&core) => Some(2),
            [word] if self.money_rank().is_some() && among(word, "amount value price cost size") => Some(2),
            [word] if among(word, "percent percentage") && self.has("percent pct") => Some(1),
            [word] if among(word, UNITS) && self.words.contains(word) => Some(1),
            [word]
                if self.sort == Sort::Number
                    && core.contains(word)
                    && !self.is_identifier()
                    && !among(word, "max min") =>
            {
                Some(3)
            }
            _ => None,
        }
    }

    /// Whether one of its words is in the list.
    pub fn has(&self, list: &'static str) -> bool {
        self.words.iter().any(|word| among(word, list))
    }

    /// How likely it is to be the sum of money that a bare number means, if it is one. Less is likelier.
    pub fn money_rank(&self) -> Option<usize> {
        let rank = words::rank(self.words.last()?, MONEY).filter(|_| self.sort == Sort::Number && !self.is_list)?;
        Some(rank + self.words.len() * MONEY.len())
    }

    /// Whether it says where a call goes.
    pub fn is_destination(&self) -> bool {
        let is_source = self.has("from sender source subject body");
        self.home == Home::Arguments && self.sort == Sort::Text && self.has(DESTINATIONS) && !is_source
    }

    /// How far-fetched it is that the term tells one `noun` from another, if it does: `order_id`, of an order.
    pub fn identifies(&self, noun: &str) -> Option<u32> {
        if self.is_list || !matches!(self.sort, Sort::Text | Sort::Number) || self.home == Home::Earlier {
            return None;
        }
        let core: Vec<_> = self.words.iter().filter(|word| !among(word, IDENTIFIERS)).collect();
        match core.last() {
            _ if self.words == [noun] => Some(0),
            Some(last) if *last == noun => Some(core.len() as u32 - 1),
            Some(last) if are_alike(last, noun) => Some(3),
            _ => (self.is_destination() && !self.has("cc bcc") && among(noun, PEOPLE)).then_some(4),
        }
    }

    /// Whether its name is that of an identifier.
    pub fn is_identifier(&self) -> bool {
        !self.is_list && self.words.last().is_some_and(|word| among(word, IDENTIFIERS))
    }
}

/// The fields of a record, and of the records in it.
pub fn of_shape(shape: &Shape, home: Home) -> Vec<Term> {
    let root = match home {
        Home::Arguments => "args",
        Home::Context => "context",
        Home::Result | Home::Earlier => "result",
    };
    let mut terms = Vec::new();
    collect(shape, root, &[], home, &mut terms);
    terms
}

fn collect(shape: &Shape, path: &str, owners: &[String], home: Home, terms: &mut Vec<Term>) {
    let Shape::Record(record) = shape else { return };
    for field in &record.fields {
        let is_plain = field.name.chars().all(|char| char.is_ascii_alphabetic() || char == '_');
        let code = format!("{path}.{}", if is_plain { field.name.to_string() } else { spell_name(&field.name) });
        let (shape, is_optional) = match &field.shape {
            Shape::Optional(inner) => (&**inner, field.default.is_none()),
            shape => (shape, false),
        };
        let (element, is_list) = if let Shape::List(list) = shape { (&list.item, true) } else { (shape, false) };
        let text = |value: &Value| if let Value::String(text) = value { Some(text.to_string()) } else { None };
        let members: Vec<_> =
            if let Shape::OneOf(all) = element { all.iter().filter_map(text).collect() } else { vec![] };
        let sort = match element {
            Shape::Number(_) => Sort::Number,
            Shape::String(_) => Sort::Text,
            Shape::OneOf(_) if !members.is_empty() => Sort::Text,
            Shape::Bool => Sort::Bool,
            Shape::Time => Sort::Time,
            Shape::Duration => Sort::Duration,
            Shape::Json => Sort::Json,
            _ => Sort::Other,
        };
        let (name, words) = (field.name.to_string(), stems(&field.name));
        if !is_optional && path.matches('.').count() < MAX_NESTING {
            collect(shape, &code, &[owners, &words].concat(), home, terms);
        }
        let owners = owners.to_vec();
        terms.push(Term { name, words, owners, code, home, sort, is_list, is_optional, members, any_of: None });
    }
}

/// What a call to `tool` and one to `source` can agree on, as pairs of the earlier call's value and an argument.
pub fn links<'a>(tool: &'a Tool, source: &'a Tool) -> Vec<(&'a Term, &'a Term)> {
    let is_key = |term: &&Term| !term.is_list && !term.is_optional && (term.sort == Sort::Text || term.is_identifier());
    let arguments = |tool: &'a Tool| tool.terms.iter().filter(|term| term.home == Home::Arguments).filter(is_key);
    let link = |own: &'a Term| {
        let mut theirs = arguments(source).chain(source.results.iter().filter(is_key));
        let is_short_form = |it: &Term| {
            it.name == "id"
                && own.is_identifier()
                && stems(&source.name).contains(&own.words[0])
                && it.owners.is_empty()
        };
        Some((theirs.find(|it| it.sort == own.sort && (it.name == own.name || is_short_form(it)))?, own))
    };
    let mut links: Vec<_> = arguments(tool).filter_map(link).collect();
    links.sort_by_key(|(theirs, own)| (!own.is_identifier(), theirs.home));
    links
}

/// The fields of earlier results that bear on a call: as the node's rules read them, and else from the latest call
/// that was about the same thing.
pub fn earlier(syntax: &Syntax, node: &Node, tool: &Tool, tools: &[Tool]) -> Vec<Term> {
    let (mut terms, mut rules) = (Vec::<Term>::new(), String::new());
    for rule in syntax.rules(node) {
        rules += &rule.expand(rule.condition);
        for (expr, is_closed) in rule.expressions().flat_map(walk) {
            let ExprKind::Field { base, field } = &expr.kind else { continue };
            let code = rule.expand(base);
            let is_history = code.contains('(') && is_closed && !["result", "args", "context"].contains(&&*field.text);
            let mut sources = tools.iter().filter(|it| it.results.iter().any(|term| term.name == field.text));
            let named = sources.clone().find(|it| code.contains(&format!(" {}", it.name)));
            let Some(source) = named.or_else(|| sources.next()).filter(|_| is_history) else { continue };
            // A rule that takes any order for the one in hand is a fault that the goal may be meant to find.
            let is_keyed = links(tool, source).iter().any(|(theirs, _)| theirs.home == Home::Arguments);
            let is_parsed = ["url(", "email(", "path(", "shell(", "sql("].iter().any(|it| code.starts_with(it));
            if is_parsed || is_keyed && !code.contains("args.") || terms.iter().any(|it| it.code.starts_with(&code)) {
                continue;
            }
            let owners = match &base.kind {
                ExprKind::Name(name) | ExprKind::Call { function: name, .. } => stems(&name.text),
                _ => Vec::new(),
            };
            terms.extend(from_source(tool, source, &owners, &code, None));
        }
    }
    for source in tools.iter().filter(|source| source.name != tool.name) {
        let Some(selector) = &source.selector else { continue };
        let key = links(tool, source).first().map(|(theirs, own)| format!(" if c.{} == {}", theirs.code, own.code));
        if key.is_none() && !rules.contains(&format!("succeeded {selector}")) {
            continue;
        }
        let calls = format!("c in succeeded {selector}{}", key.unwrap_or_default());
        let is_any = (rules.contains("any(") || rules.contains("count(")) && !rules.contains("last(");
        let base = if is_any { "c.result".to_owned() } else { format!("last(c for {calls}).result") };
        let mut fresh = from_source(tool, source, &[], &base, is_any.then_some(calls));
        fresh.retain(|term| !terms.iter().any(|known| known.name == term.name));
        terms.extend(fresh);
    }
    terms
}

fn from_source(tool: &Tool, source: &Tool, owners: &[String], base: &str, any_of: Option<String>) -> Vec<Term> {
    let mut owners = owners.to_vec();
    owners.extend(stems(&source.name).into_iter().filter(|word| !words::is_reading(word)));
    owners.extend(links(tool, source).first().and_then(|(_, own)| own.words.first().cloned()));
    owners.retain(|word| !among(word, "of by id detail details info"));
    let term = |term: &Term| Term {
        code: term.code.replacen("result", base, 1),
        owners: [&owners[..], &term.owners].concat(),
        home: Home::Earlier,
        any_of: any_of.clone(),
        ..term.clone()
    };
    source.results.iter().map(term).collect()
}

impl Tool {
    /// See [`links`].
    pub fn links<'a>(&'a self, source: &'a Self) -> Vec<(&'a Term, &'a Term)> {
        links(self, source)
    }

    /// Its arguments.
    pub fn arguments(&self) -> impl Iterator<Item = &Term> {
        self.terms.iter().filter(|term| term.home == Home::Arguments)
    }

    /// Whether the noun names something that a call is about.
    pub fn concerns(&self, noun: &String) -> bool {
        let names = |term: &Term| term.identifies(noun).is_some() || term.owners.iter().any(|it| are_alike(it, noun));
        let is_part = |term: &Term| term.sort != Sort::Bool && term.words.contains(noun);
        self.terms.iter().any(names) || self.arguments().any(is_part)
    }

    /// The number that a bare figure is compared with.
    pub fn main_number(&self) -> Option<&Term> {
        let is_measure = |term: &&Term| term.sort == Sort::Number && !term.is_list && !term.is_identifier();
        let numbers: Vec<_> = self.arguments().filter(is_measure).collect();
        let money = numbers.iter().filter(|term| term.money_rank().is_some()).min_by_key(|term| term.money_rank());
        money.or(numbers.first().filter(|_| numbers.len() == 1)).copied()
    }
}
