//! Where a session's strings and numbers came from: vouched values, the user's messages, and the agent's own writing.

use aura_contract::manifest::USER;
use aura_contract::origin::{self, Atom};
use aura_contract::selector::NameSet;
use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use super::Scope;
use super::key::{self, Key};
use super::rows::{Space, Sparse};
use crate::budget::{self, Budget, Stop};
use crate::error::{StoreError, Stored};

/// Of a longer text, only this many words are looked up before its messages are searched.
const WORDS_TRIED: usize = 16;

/// A message with more different words is searched and not indexed, since an index takes many times its size.
const MAX_WORDS: usize = 100_000;

/// Such messages are filed under this, which is no word.
const UNINDEXED: &str = " ";

/// The work of finding the numbers in a message, for each byte.
const NUMBERS_PER_BYTE: u64 = 8;

/// What the index knows of a word of the user's.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Word {
    /// The latest message that has it.
    latest: u64,
    /// How many have it.
    messages: u64,
    /// Whether it is itself from the user, which depends on the marks around it.
    is_typed: bool,
}

impl Sparse for Word {
    fn is_vacant(&self) -> bool {
        self.messages == 0
    }
}

/// The key under which an atom's origins are kept.
pub(crate) fn origin_key(atom: &Atom) -> Key {
    let mut bytes = Vec::new();
    atom.write_key(&mut bytes);
    key::of(&bytes)
}

/// The key under which an atom is noted as the agent's writing.
pub(crate) fn written_key(atom: &Atom) -> Key {
    key::of(atom.folded().as_bytes())
}

impl Scope {
    pub fn vouch(&mut self, key: &[u8], origins: NameSet) -> Stored<()> {
        self.origins.adjust(Space::Origins.at(self.rows.as_deref()), key, |known| known | origins.0).map(drop)
    }

    /// Whether the atom belongs to one of the origins.
    pub fn is_from(&self, atom: &Atom, origins: NameSet, budget: &mut Budget) -> Result<bool, Stop> {
        budget.charge(budget::ROW)?;
        let known = self.origins.number(Space::Origins.at(self.rows.as_deref()), &origin_key(atom))?;
        match atom {
            _ if origins.intersects(NameSet(known)) => Ok(true),
            _ if !origins.contains(USER) => Ok(false),
            Atom::String(text) if self.user_typed(text, budget)? => Ok(true),
            _ => self.is_in_unindexed(atom, budget),
        }
    }

    pub fn note_written(&mut self, key: &[u8]) -> Stored<()> {
        self.written.insert(Space::Written.at(self.rows.as_deref()), key, ())
    }

    pub fn was_written(&self, atom: &Atom) -> Stored<bool> {
        Ok(self.written.get(Space::Written.at(self.rows.as_deref()), &written_key(atom))?.is_some())
    }

    /// Keeps a user message, and indexes its words and numbers.
    pub fn hear(&mut self, message: &str) -> Stored<()> {
        let words = words_of(message);
        if words.is_some() {
            for number in origin::user_numbers(message).collect::<HashSet<_>>() {
                self.vouch(&origin_key(&Atom::Number(number)), NameSet::of(USER))?;
            }
        }
        let words = words.unwrap_or_else(|| HashMap::from_iter([(UNINDEXED, false)]));
        self.head.messages += 1;
        let (number, rows) = (self.head.messages, self.rows.as_deref());
        for (word, is_typed) in words {
            let key = key::of(word.as_bytes());
            let before = self.words.update(Space::Words.at(rows), &key, |word| -> Stored<_> {
                let after = Word { latest: number, messages: word.messages + 1, is_typed: word.is_typed || is_typed };
                Ok(std::mem::replace(word, after))
            })?;
            if before.latest > 0 {
                self.postings.insert(Space::Postings.at(rows), &posting(&key, number), before.latest)?;
            }
        }
        self.messages.push(Space::Messages.at(rows), number, message.to_owned())
    }

    /// The index settles a single word, and any text with a word that the user never used. Otherwise this searches the
    /// messages that have the text's rarest word, latest first; all of them if it has no word.
    fn user_typed(&self, text: &str, budget: &mut Budget) -> Result<bool, Stop> {
        let rows = self.rows.as_deref();
        let mut rarest: Option<(Key, Word)> = None;
        for spelling in origin::index_words(text).take(WORDS_TRIED) {
            budget.charge(budget::ROW)?;
            let key = key::of(spelling.as_bytes());
            let Some(word) = self.words.get(Space::Words.at(rows), &key)? else { return Ok(false) };
            if spelling == text {
                return Ok(word.is_typed);
            }
            if rarest.as_ref().is_none_or(|(_, rarest)| word.messages < rarest.messages) {
                rarest = Some((key, *word));
            }
        }
        self.search(rarest, budget, |message, budget| is_typed_in(message, text, budget))
    }

    fn is_in_unindexed(&self, atom: &Atom, budget: &mut Budget) -> Result<bool, Stop> {
        let key = key::of(UNINDEXED.as_bytes());
        let Some(word) = self.words.get(Space::Words.at(self.rows.as_deref()), &key)? else { return Ok(false) };
        self.search(Some((key, *word)), budget, |message, budget| match atom {
            Atom::String(text) => is_typed_in(message, text, budget),
            Atom::Number(number) => {
                budget.charge(NUMBERS_PER_BYTE * message.len() as u64)?;
                Ok(origin::user_numbers(message).any(|typed| typed == *number))
            }
        })
    }

    /// Whether a message that has the word, if one is given, passes the test.
    fn search(
        &self,
        word: Option<(Key, Word)>,
        budget: &mut Budget,
        test: impl Fn(&str, &mut Budget) -> Result<bool, Stop>,
    ) -> Result<bool, Stop> {
        let rows = self.rows.as_deref();
        let mut number = word.as_ref().map_or(self.head.messages, |(_, word)| word.latest);
        while number > 0 {
            let message = self.messages.get(Space::Messages.at(rows), number)?;
            if test(&message.ok_or_else(|| StoreError::damaged("a user message is missing"))?, budget)? {
                return Ok(true);
            }
            number = match &word {
                Some((key, _)) => self.postings.number(Space::Postings.at(rows), &posting(key, number))?,
                None => number - 1,
            };
        }
        Ok(false)
    }
}

/// The words to index, and whether each is itself from the user. `None` if there are too many.
fn words_of(message: &str) -> Option<HashMap<&str, bool>> {
    let mut words = HashMap::<&str, bool>::default();
    for marked in message.split_whitespace() {
        for word in origin::index_words(marked) {
            let is_typed = words.entry(word).or_default();
            *is_typed = *is_typed || origin::user_typed(marked, word);
        }
        if words.len() > MAX_WORDS {
            return None;
        }
    }
    Some(words)
}

fn is_typed_in(message: &str, text: &str, budget: &mut Budget) -> Result<bool, Stop> {
    budget.charge(budget::ROW + (message.len() + text.len()) as u64)?;
    Ok(origin::user_typed(message, text))
}

fn posting(word: &Key, message: u64) -> Key {
    let mut key = word.clone();
    key.extend_from_slice(&message.to_le_bytes());
    key
}
