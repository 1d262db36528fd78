//! Puts records together. A log of requests repeats the whole history in each, and every call must count once.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use aura_contract::Decimal;

use super::messages::Happening;

pub(super) struct Entry {
    pub at: Option<Decimal>,
    pub happening: Happening,
}

/// What one value of a log holds.
#[derive(Default)]
pub(super) struct Record {
    pub entries: Vec<Entry>,
    pub has_messages: bool,
    /// Whether it lists a conversation from its start, and not only what came next.
    pub is_history: bool,
    /// While reading: whether this part of it is an answer.
    pub is_answer: bool,
    pub session: Option<String>,
    /// A response's id, and that of the one that it follows.
    pub id: Option<String>,
    pub follows: Option<String>,
}

pub(super) struct Conversation {
    pub name: String,
    pub entries: Vec<Entry>,
    /// Of all its entries.
    digest: u64,
    /// The position of its latest call or result.
    anchor: Option<usize>,
}

#[derive(Default)]
pub(super) struct Conversations {
    pub all: Vec<Conversation>,
    by_session: HashMap<String, usize>,
    by_response: HashMap<String, usize>,
    /// Those that no record names.
    by_digest: HashMap<u64, Vec<usize>>,
    /// How many have been given each name.
    names: HashMap<String, usize>,
    /// The one that a lone message goes on.
    latest: Option<usize>,
}

/// Arguments and contents are left out, since a later request may spell them anew or shorten them.
fn chain(before: u64, entry: &Entry) -> u64 {
    let mut hasher = DefaultHasher::new();
    match &entry.happening {
        Happening::Reply => return before,
        Happening::User(text) => (0, text).hash(&mut hasher),
        Happening::Call { id, tool, .. } => (1, id, tool).hash(&mut hasher),
        Happening::Result { id, .. } => (2, id).hash(&mut hasher),
    }
    before.hash(&mut hasher);
    hasher.finish()
}

/// The digest after each entry.
fn digests(entries: &[Entry]) -> Vec<u64> {
    let next = |digest: &mut u64, entry| {
        *digest = chain(*digest, entry);
        Some(*digest)
    };
    entries.iter().scan(0, next).collect()
}

impl Record {
    /// Drops the entries before `start` if those from there on begin with the same.
    pub fn drop_repeat(&mut self, start: usize) {
        let (earlier, later) = self.entries.split_at(start.min(self.entries.len()));
        if digests(earlier).last().is_some_and(|digest| *digest != 0 && digests(later).contains(digest)) {
            self.entries.drain(..start);
        }
    }
}

impl Conversations {
    pub fn begin_file(&mut self) {
        self.latest = None;
    }

    pub fn add(&mut self, file: &str, record: Record) {
        let digests = digests(&record.entries);
        let named = record.session.as_ref().and_then(|session| self.by_session.get(session));
        let followed = record.follows.as_ref().and_then(|id| self.by_response.get(id));
        let is_sequel = followed.is_some();
        let (position, repeated) = match (followed.or(named).copied(), &record.session) {
            (Some(position), _) if record.is_history && !is_sequel => {
                (position, self.all[position].repeated(&record.entries, &digests))
            }
            (Some(position), _) => (position, 0),
            (None, Some(session)) => (self.begin(session), 0),
            (None, None) if record.is_history => self.continued(&digests).unwrap_or_else(|| (self.begin(file), 0)),
            (None, None) => (self.latest.unwrap_or_else(|| self.begin(file)), 0),
        };
        let conversation = &mut self.all[position];
        for entry in record.entries.into_iter().skip(repeated) {
            conversation.digest = chain(conversation.digest, &entry);
            if matches!(entry.happening, Happening::Call { .. } | Happening::Result { .. }) {
                conversation.anchor = Some(conversation.entries.len());
            }
            conversation.entries.push(entry);
        }
        match record.session {
            Some(session) => _ = self.by_session.insert(session, position),
            None => self.by_digest.entry(conversation.digest).or_default().push(position),
        }
        self.by_response.extend(record.id.map(|id| (id, position)));
        self.latest = Some(position);
    }

    /// The longest conversation that a history begins with and goes beyond, and how many entries it repeats.
    fn continued(&mut self, digests: &[u64]) -> Option<(usize, usize)> {
        let whole = *digests.last()?;
        digests.iter().rev().filter(|digest| **digest != whole).find_map(|digest| {
            let candidates = self.by_digest.get_mut(digest)?;
            let position = std::iter::from_fn(|| candidates.pop()).find(|at| self.all[*at].digest == *digest)?;
            Some((position, digests.iter().position(|other| other == digest)? + 1))
        })
    }

    fn begin(&mut self, name: &str) -> usize {
        let mut name = name.to_owned();
        while let Some(count) = self.names.get_mut(&name) {
            *count += 1;
            name = format!("{name}#{count}");
        }
        self.names.insert(name.clone(), 1);
        self.all.push(Conversation { name, entries: Vec::new(), digest: 0, anchor: None });
        self.all.len() - 1
    }
}

impl Conversation {
    /// How many of a history's entries it has already: all its own, if the history is whole.
    fn repeated(&self, entries: &[Entry], digests: &[u64]) -> usize {
        let whole = digests.iter().position(|digest| *digest == self.digest);
        whole.map_or_else(|| self.overlap(entries), |last| last + 1)
    }

    /// For a history that was trimmed or summarised: the entries up to the last one that this conversation ends with.
    /// An overlap counts only if it has a call or result, since a user may well say the same thing twice.
    fn overlap(&self, entries: &[Entry]) -> usize {
        let is_event = |entry: &&Entry| !matches!(entry.happening, Happening::Reply);
        let own = self.anchor.map_or(&[][..], |anchor| &self.entries[anchor..]);
        let Some(start) = own.first().and_then(|anchor| entries.iter().position(|it| it.happening == anchor.happening))
        else {
            return 0;
        };
        let later = (start..).zip(&entries[start..]).filter(|(_, entry)| is_event(entry));
        let shared =
            later.zip(own.iter().filter(is_event)).take_while(|((_, entry), own)| chain(0, entry) == chain(0, own));
        shared.last().map_or(0, |((position, _), _)| position + 1)
    }
}
