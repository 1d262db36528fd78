//! Chooses the value of a call that some words name, or that a test is about.

use aura_contract::printing::quoted;

use super::conditions::Reader;
use super::{Read, target};
use crate::lexicon::{Sort, Term};
use crate::phrase::{Article, Direction};
use crate::words::among;

const SOURCES: &str = "from source origin sender";

impl<'a> Reader<'a> {
    pub fn term(&mut self, words: &[String]) -> Read<&'a Term> {
        self.term_other_than(words, None)
    }

    pub fn term_other_than(&mut self, words: &[String], other: Option<&Term>) -> Read<&'a Term> {
        let terms = self.tool.terms.iter().filter(|term| other.is_none_or(|other| other.code != term.code));
        let mut fitting: Vec<_> = terms.filter_map(|term| Some(((term.distance(words)?, term.home), term))).collect();
        fitting.sort_by_key(|(rank, _)| *rank);
        match fitting[..] {
            [] => Err(format!("{} has no value that is called so", quoted(&self.tool.name))),
            [(first, a), (second, b), ..] if first == second => {
                Err(format!("it may mean {} or {}", quoted(&a.code), quoted(&b.code)))
            }
            [((distance, _), term), ..] => {
                self.distance += distance;
                Ok(term)
            }
        }
    }

    /// Whether a word that was taken for a mere noun names a like argument, which the test is then likelier to be about.
    pub fn names_another(&self, chosen: &[&Term]) -> bool {
        let is_rival = |term: &&Term| {
            chosen.iter().all(|it| it.code != term.code && it.sort == term.sort) && !term.is_identifier()
        };
        let mut nouns = target::nouns(self.items)
            .filter(|noun| !self.is_action(noun) && !matches!(noun.article, Article::Same | Article::One));
        nouns.any(|noun| {
            self.tool
                .arguments()
                .filter(is_rival)
                .any(|term| term.distance(std::slice::from_ref(&noun.stem)).is_some_and(|it| it < 2))
        })
    }

    /// "The recipient" is everyone who gets a message.
    pub fn terms_named(&mut self, words: &[String]) -> Read<Vec<&'a Term>> {
        let term = self.term(words)?;
        let is_general = term.is_destination() && term.words != words;
        Ok(if is_general { self.tool.arguments().filter(|it| it.is_destination()).collect() } else { vec![term] })
    }

    /// The values that a test is about: those named, else the arguments that suit it, else the only string.
    pub fn subjects(&mut self, named: Option<&[&'a Term]>, suits: impl Fn(&Term) -> bool) -> Read<Vec<&'a Term>> {
        let is_text = |term: &&Term| matches!(term.sort, Sort::Text | Sort::Json);
        if let Some(named) = named {
            return if named.iter().all(is_text) {
                Ok(named.to_vec())
            } else {
                Err(format!("{} is not text", quoted(&named[0].name)))
            };
        }
        let texts: Vec<_> = self.tool.arguments().filter(is_text).collect();
        let suited: Vec<_> = texts.iter().copied().filter(|term| suits(term)).collect();
        self.distance += 1;
        match (suited.is_empty(), texts.len()) {
            (false, _) if !self.names_another(&suited) => Ok(suited),
            (true, 1) if !texts[0].is_identifier() || texts[0].name == "name" => Ok(texts),
            _ => Err(format!("it does not say which argument of {} is meant", quoted(&self.tool.name))),
        }
    }
}

/// Whether "to" or "from" can point at the term.
pub fn faces<'a>(term: &Term, direction: Direction, mut arguments: impl Iterator<Item = &'a Term>) -> bool {
    let is_source = |term: &Term| term.words.iter().any(|word| among(word, SOURCES));
    match direction {
        Direction::None => true,
        Direction::To => !is_source(term),
        Direction::From => {
            is_source(term) || !arguments.any(is_source) && !term.has("to recipient payee destination cc bcc")
        }
    }
}
