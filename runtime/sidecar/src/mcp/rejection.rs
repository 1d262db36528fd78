//! A message that goes no further, and what can be made out of it so that nobody is left waiting.

use std::fmt;

use aura_contract::limits::MAX_EVENT_BYTES;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::Side;
use super::message::{INVALID_REQUEST, Id, MessageError};

/// A refused message.
pub struct Rejection {
    pub error: MessageError,
    /// Of the message, or of each answer in a batch.
    pub remains: Vec<Remains>,
    /// Whether only its start was kept.
    pub is_oversize: bool,
}

impl Rejection {
    pub fn new(bytes: &[u8], error: MessageError) -> Self {
        Self { error, remains: Remains::of(bytes), is_oversize: false }
    }

    pub fn oversize(start: &[u8]) -> Self {
        let cause = format!("the message is larger than {} MB", MAX_EVENT_BYTES >> 20);
        Self { is_oversize: true, ..Self::new(start, MessageError::new(INVALID_REQUEST, cause)) }
    }

    /// The relay's numbers for the requests that it was meant to answer. `None` if that could be any of them, since the
    /// id is missing or comes after the fault.
    pub fn answered(&self) -> Option<Vec<u64>> {
        // A log line may have an `error` or an `id` too, but is whole and has no `jsonrpc`.
        let is_unnamed = |one: &Remains| one.is_answer() && one.ids.is_empty() && (one.breaks_off || one.has_version);
        let answers = self.remains.iter().filter(|one| !one.has_method && (one.has_outcome || one.has_version));
        let numbers = answers.flat_map(|one| &one.ids).flatten().filter_map(Id::number);
        (!self.remains.iter().any(is_unnamed)).then(|| numbers.collect())
    }

    /// Why those requests get no answer. The fault stays unsaid, since it may quote a key that no rule has seen.
    pub fn loss(&self, from: Side) -> String {
        match self.is_oversize {
            true => format!("the {from} sent an answer, but {}", self.error),
            false => format!("the {from} sent a malformed answer"),
        }
    }

    /// What it seems to be, unless it is a batch.
    pub fn single(&self) -> Option<&Remains> {
        if let [one] = self.remains.as_slice() { Some(one) } else { None }
    }
}

/// What a refused message seems to be. Nothing is ever forwarded on its word.
#[derive(Default)]
pub struct Remains {
    ids: Vec<Option<Id>>,
    has_method: bool,
    has_outcome: bool,
    has_version: bool,
    breaks_off: bool,
}

impl Remains {
    fn of(bytes: &[u8]) -> Vec<Self> {
        let text = String::from_utf8_lossy(bytes);
        let read = |text: &str| {
            let mut remains = Self::default();
            // The visitor keeps what came before the fault, which is already known.
            remains.breaks_off = serde_json::Deserializer::from_str(text).deserialize_map(&mut remains).is_err();
            remains
        };
        match serde_json::from_str::<Vec<&RawValue>>(&text) {
            Ok(batch) => batch.iter().map(|one| read(one.get())).filter(Self::is_answer).collect(),
            Err(_) => vec![read(&text)],
        }
    }

    /// The id, if there is exactly one.
    pub fn id(&self) -> Option<&Id> {
        if let [id] = self.ids.as_slice() { id.as_ref() } else { None }
    }

    pub fn is_request(&self) -> bool {
        self.has_method
    }

    pub fn is_answer(&self) -> bool {
        self.has_outcome && !self.has_method
    }
}

impl<'de> Visitor<'de> for &mut Remains {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a message")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<(), A::Error> {
        while let Some(key) = members.next_key::<String>()? {
            let folded = super::object::fold(&key);
            self.has_method |= folded == "method";
            self.has_outcome |= folded == "result" || folded == "error";
            self.has_version |= folded == "jsonrpc";
            let value: &RawValue = members.next_value()?;
            if key == "id" {
                self.ids.push(Id::parse(value.get()));
            }
        }
        Ok(())
    }
}
