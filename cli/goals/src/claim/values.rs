//! Tests on the strings and flags of a call.

use std::ops::Range;

use aura_contract::printing::quoted;
use aura_grammar::statement::spell_name;

use super::Read;
use super::conditions::{Field, Kind, Reader};
use super::quantity::Comparison;
use super::subjects::faces;
use crate::lexicon::{Lexicon, Sort, Term};
use crate::logic::{Condition, Order, literal};
use crate::phrase::{Direction, Item, STATES, Test};
use crate::words::stems;

pub const PATHS: &str = "path file filename dir directory folder source destination";
const ADDRESSES: &str = "url uri address link site endpoint";

/// What a test became.
pub struct Found {
    pub condition: Condition,
    pub kind: Kind,
    pub uses_field: bool,
    pub uses_scope: bool,
}

/// A test on a value that may be absent, or that one of several earlier results may satisfy.
pub fn guarded(term: &Term, test: Condition, holds_if_absent: bool) -> Condition {
    let absent = Order::Equal.compare(&term.code, "null");
    let test = match () {
        () if !term.is_optional => test,
        () if holds_if_absent => Condition::Any(vec![absent, test]),
        () => Condition::All(vec![absent.negated(), test]),
    };
    term.any_of.as_ref().map_or(test.clone(), |calls| test.wrapped(|test| format!("any({test} for {calls})")))
}

/// A test on several values, which holds or fails of them all.
pub fn of_all(tests: &[Condition]) -> Condition {
    let spell = |is_met| {
        let whole = Condition::All(tests.iter().map(|test| test.clone().signed(is_met)).collect()).code();
        if whole.contains(" and ") || whole.contains(" or ") { format!("({whole})") } else { whole }
    };
    if let [only] = tests { only.clone() } else { Condition::Atom { holds: spell(true), fails: spell(false) } }
}

/// The string or flag of `term` that the words name.
pub fn quality_of(term: &Term, words: &[String], lexicon: &Lexicon) -> Option<(Option<String>, u32)> {
    if term.sort == Sort::Bool && !term.is_list {
        return Some((None, term.distance(words)?.min(1)));
    }
    let known = lexicon.values(term).find(|value| stems(value) == words).cloned();
    let common = |list: &'static str, field| {
        let word =
            list.split(' ').find(|it| stems(it) == words).filter(|_| term.has(field) && term.members.is_empty())?;
        // A word that the policy may spell otherwise would differ from every value, and so prove anything.
        let is_rival = lexicon
            .values(term)
            .any(|value| value.to_lowercase().starts_with(&word[..4]) || value.chars().any(char::is_uppercase));
        (!is_rival).then(|| word.to_owned())
    };
    let value = known.or_else(|| common(STATES, "status")).or_else(|| common("main master", "branch"))?;
    matches!(term.sort, Sort::Text | Sort::Json).then_some((Some(value), 0))
}

/// Writes a test of the text that an expression gives.
type Spelling<'t> = Box<dyn Fn(&str) -> Condition + 't>;

impl<'a> Reader<'a> {
    pub fn test(
        &mut self,
        test: &'a Test,
        items: &'a [Item],
        at: usize,
        stretch: Range<usize>,
        field: Option<&Field>,
    ) -> Read<Found> {
        let comparison = |order, operand| Comparison { order, operand, items, at, stretch: stretch.clone() };
        let named = match (test, field.map(Vec::as_slice)) {
            (Test::Compare { order, operand, .. }, _) => return self.compare(&comparison(*order, operand), field),
            (Test::Between(low, high), _) => {
                let low = self.compare(&comparison(Some(Order::AtLeast), low), field)?;
                let high = self.compare(&comparison(Some(Order::AtMost), high), field)?;
                return Ok(Found {
                    condition: Condition::All(vec![low.condition, high.condition]),
                    kind: Kind::Value,
                    ..low
                });
            }
            (_, Some([words])) => Some(self.terms_named(words)?),
            (_, Some(_)) => return Err("a sum can only be compared with a number".into()),
            (_, None) => None,
        };
        let condition = self.on_text(test, named.as_deref())?;
        Ok(Found { condition, kind: Kind::Value, uses_field: field.is_some(), uses_scope: false })
    }

    /// Applies a test to every string in the terms. One that is absent breaks nothing.
    pub fn each(&mut self, terms: &[&Term], test: impl Fn(&str) -> Condition) -> Condition {
        let present = terms.iter().map(|term| match (term.is_list, term.is_optional) {
            (true, true) => format!("len({} ?? []) > 0", term.code),
            (true, false) => format!("len({}) > 0", term.code),
            (false, true) => format!("{} != null", term.code),
            (false, false) => "true".to_owned(),
        });
        let present: Vec<_> = present.collect();
        self.presence.extend((!present.contains(&"true".to_owned())).then(|| format!("({})", present.join(" or "))));
        let one = |term: &&Term| {
            let list = if term.is_optional { format!("({} ?? [])", term.code) } else { term.code.clone() };
            let test = match () {
                () if term.is_list => test("x").wrapped(|test| format!("all({test} for x in {list})")),
                () if term.is_optional => test(&term.code).wrapped(|test| format!("({} == null or {test})", term.code)),
                () => test(&term.code),
            };
            guarded(&Term { is_optional: false, ..(*term).clone() }, test, false)
        };
        of_all(&terms.iter().map(one).collect::<Vec<_>>())
    }

    fn on_text(&mut self, test: &Test, named: Option<&[&'a Term]>) -> Read<Condition> {
        let is_address = |term: &Term| term.has(ADDRESSES);
        let (terms, spell): (_, Spelling) = match test {
            Test::Is(words, direction) => return self.is(words, *direction, named),
            Test::Literal(text, direction) => return self.literal(text, *direction, named),
            Test::Command(words) => return self.command(words, named),
            Test::Text(function, text) => {
                let suits = |term: &Term| {
                    term.is_destination() && text.contains('@') || term.has(PATHS) && text.starts_with(['/', '.'])
                };
                (
                    self.subjects(named, suits)?,
                    Box::new(move |it| Condition::plain(format!("{it}.{function}({})", literal(text)))),
                )
            }
            Test::From(origins) => {
                let origins = origins.iter().map(|origin| spell_name(origin)).collect::<Vec<_>>().join(" | ");
                let terms =
                    named.map_or_else(|| self.subjects(None, Term::is_destination), |named| Ok(named.to_vec()))?;
                let from = |it: &str| Condition::Atom {
                    holds: format!("{it} from {origins}"),
                    fails: format!("not ({it} from {origins})"),
                };
                if terms.iter().all(|term| term.is_list || term.is_optional) {
                    return Ok(self.each(&terms, from));
                }
                // `from` covers lists and absent values by itself, and the prover knows it best in that form.
                let holds = of_all(&terms.iter().map(|term| from(&term.code)).collect::<Vec<_>>()).code();
                return Ok(Condition::Atom { holds, fails: self.each(&terms, from).negated().code() });
            }
            Test::Among(list) => {
                let words = stems(list);
                let fitting =
                    self.tool.terms.iter().filter(|term| term.sort == Sort::Text && term.words.last() == words.last());
                let terms = named.map_or_else(|| fitting.take(1).collect(), <[_]>::to_vec);
                (
                    terms,
                    Box::new(move |it| Condition::Atom {
                        holds: format!("{it} in {list}"),
                        fails: format!("{it} not in {list}"),
                    }),
                )
            }
            Test::InProject => (
                self.subjects(named, |it| it.has(PATHS))?,
                Box::new(|it| Condition::plain(format!("path({it}).under(cwd)"))),
            ),
            Test::ReadOnly => (
                self.subjects(named, |it| it.has("sql query statement"))?,
                Box::new(|it| Condition::plain(format!("sql({it}).read_only"))),
            ),
            Test::Https if self.tool.habits.parses_url => (
                self.subjects(named, is_address)?,
                Box::new(|it| Order::Equal.compare(&format!("url({it}).scheme"), "\"https\"")),
            ),
            Test::Https => (
                self.subjects(named, is_address)?,
                Box::new(|it| Condition::plain(format!("{it}.starts_with(\"https://\")"))),
            ),
            Test::PrivateAddress => {
                (self.subjects(named, is_address)?, Box::new(|it| Condition::plain(format!("url({it}).is_private"))))
            }
            Test::Empty => {
                let [term] = named.unwrap_or_default() else { return Err("it does not say what is empty".into()) };
                return Ok(guarded(term, Order::Equal.compare(&format!("len({})", term.code), "0"), true));
            }
            Test::Future => {
                let times = self.tool.arguments().filter(|term| term.sort == Sort::Time);
                let terms: Vec<_> = named.map_or_else(|| times.collect(), <[_]>::to_vec);
                (terms, Box::new(|it| Order::Above.compare(it, "now")))
            }
            Test::Compare { .. } | Test::Between(..) => (Vec::new(), Box::new(|it| Condition::plain(it))),
        };
        if terms.is_empty() {
            Err(format!("{} has no such value", quoted(&self.tool.name)))
        } else {
            Ok(self.each(&terms, spell))
        }
    }

    pub fn command(&mut self, words: &[String], named: Option<&[&'a Term]>) -> Read<Condition> {
        let mut terms = self.subjects(named, |term| term.has("command cmd"))?;
        terms.retain(|term| term.has("command cmd"));
        let ([program, arguments @ ..], false) = (words, terms.is_empty()) else {
            return Err(format!("{} runs no commands", quoted(&self.tool.name)));
        };
        let arguments: String = arguments.iter().map(|word| format!(" and {} in k.args", literal(word))).collect();
        let test = format!("k.name == {}{arguments}", literal(program));
        // "Only runs git" is about every command of a line, and "never runs rm" about any.
        let is_sole = matches!(self.mood, super::Mood::Only | super::Mood::Obliged)
            && self.items.iter().filter(|it| super::is_condition(it)).count() == 1;
        let holds = |it: &str| format!("{}({test} for k in shell({it}).commands)", if is_sole { "all" } else { "any" });
        Ok(self.each(&terms, |it| Condition::Atom {
            holds: holds(it),
            fails: format!("not any({test} for k in shell({it}).commands)"),
        }))
    }

    /// A word that the policy compares a value with, a flag's name, or a test that the policy has named.
    fn is(&mut self, words: &[String], direction: Direction, named: Option<&[&'a Term]>) -> Read<Condition> {
        let terms: Vec<_> = named.map_or_else(|| self.tool.terms.iter().collect(), <[_]>::to_vec);
        let mut fitting: Vec<_> = terms
            .iter()
            .filter(|term| faces(term, direction, self.tool.arguments()))
            .filter_map(|term| Some((*term, quality_of(term, words, self.lexicon)?)))
            .collect();
        fitting.sort_by_key(|(term, (_, distance))| (*distance, term.home));
        match &fitting[..] {
            [(a, (_, first)), (b, (_, second)), ..] if a.home == b.home && first == second && named.is_none() => {
                return Err(format!("it may be about {} or {}", quoted(&a.code), quoted(&b.code)));
            }
            [(term, (value, distance)), ..] => {
                // "Discharged" is what `discharge` does, before it is a status.
                self.distance += distance + u32::from(words.iter().all(|word| stems(&self.tool.name).contains(word)));
                return Ok(match value {
                    Some(value) => self.equals(term, value),
                    None if term.is_optional => guarded(
                        &Term { is_optional: false, ..(*term).clone() },
                        Order::Equal.compare(&term.code, "true"),
                        false,
                    ),
                    None => guarded(term, Condition::plain(&term.code), false),
                });
            }
            [] => {}
        }
        let is_about = |code: &str| named.is_none_or(|named| named.iter().all(|term| code.contains(&term.code)));
        let mut qualities: Vec<_> =
            self.tool.qualities.iter().filter(|it| it.words == words && is_about(&it.code)).collect();
        if qualities.iter().any(|quality| !quality.is_rule) {
            qualities.retain(|quality| !quality.is_rule);
        }
        // A test on `to` alone says nothing of where the mail goes, if there is a `cc`.
        let destinations: Vec<_> = self.tool.arguments().filter(|term| term.is_destination()).collect();
        let tested = destinations.iter().filter(|term| qualities.iter().any(|it| it.code.contains(&term.code))).count();
        let is_about_call = |word: &String| self.tool.concerns(word) && words.len() == 1;
        qualities.retain(|_| {
            (named.is_some() || tested == 0 || tested == destinations.len()) && !words.iter().any(is_about_call)
        });
        let first = qualities.first().ok_or_else(|| format!("no value of {} can be that", quoted(&self.tool.name)))?;
        self.distance += if first.is_rule { 5 } else { 2 };
        let what = if first.is_rule { "rule" } else { "function" };
        self.note(format!("it takes the policy's word for what the {what} {} tests", quoted(&first.name)));
        Ok(of_all(&qualities.iter().map(|quality| Condition::plain(&quality.code)).collect::<Vec<_>>()))
    }

    pub fn equals(&mut self, term: &Term, value: &str) -> Condition {
        let term = Term { is_optional: term.is_optional && term.is_list, ..term.clone() };
        self.each(&[&term], |it| Order::Equal.compare(it, &literal(value)))
    }
}
