//! Values whose parts are terms.

use std::rc::Rc;

use aura_contract::monitor::CallState;
use aura_contract::{Builtin, Decimal, Text, Value};
use aura_ir::Type;
use aura_ir::expr::Comprehension;
use aura_ir::types::Parsed;

use super::evaluate::Scope;
use super::world::{Symbol, World};
use crate::smt::{self, Term};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    /// Only a place is absent. It loads as `null`.
    Absent,
    Null,
    Bool,
    Number,
    String,
    Time,
    List,
    /// A map or a record.
    Object,
    Unreadable,
}

/// Where an unknown value comes from.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Root {
    /// Of a call, as that side reads them.
    Args(usize),
    /// Of a call, as that side reads it.
    Result(usize),
    /// Of a session, as that side reads it.
    Context(usize),
    /// Of a session.
    Folder,
    /// Of a call.
    CallFolder,
    /// Of a message.
    Message,
    /// Of one run of the probe with that number.
    Answer(usize),
    /// Of the tokens of its operands. It is unreadable if the function fails.
    Function(Builtin),
    /// Of one token, by some other function.
    Opaque(Text),
}

/// What can be read at a place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Part {
    Kind,
    Truth,
    Number,
    Text,
    Token,
    /// Of a list or map.
    Size,
    /// Of a map, at the position that is the path's last step.
    Key,
    /// Of a map's entry, among the others.
    Position,
    /// Not negative if the place is a field that its record keeps but does not declare.
    Undeclared,
}

/// An unknown value, or something inside one: the root's operands, then positions and keys.
#[derive(Clone, Debug)]
pub(crate) struct Place {
    pub(crate) root: Root,
    pub(crate) path: Vec<Term>,
}

/// A value. Only the parts that its kind calls for mean anything.
#[derive(Clone)]
pub(super) struct Datum {
    pub(super) kind: Term,
    pub(super) truth: Term,
    /// In units of 10^-18. Of a time, its seconds.
    pub(super) number: Term,
    /// Of a string or time, its text. Of a list or object, its token: an integer that determines it.
    pub(super) text: Term,
    pub(super) contents: Option<Rc<Contents>>,
}

/// What a list or object holds.
pub(super) enum Contents {
    Either(Term, Datum, Datum),
    Stored(Place, Type),
    Items(Vec<Datum>),
    Entries(Vec<(Text, Datum)>),
    /// An entry of a source: a call in that state, or a message.
    Event(Term, Option<CallState>),
    Range(Term),
    Keys(Place),
    Values(Place, Type),
    Zip(Datum, Datum),
    Joined(Datum, Datum),
    /// With whether equal elements are also the same, as two spellings of a time are not.
    Distinct(Datum, bool),
    Built(Comprehension, Scope),
}

impl Kind {
    pub(crate) fn term(self) -> Term {
        Term::integer(self as u8)
    }

    /// The one kind that values of the type have, if there is one.
    pub(super) fn of_type(ty: &Type) -> Option<Self> {
        Some(match ty {
            Type::Bool => Self::Bool,
            Type::Int | Type::Number | Type::Duration => Self::Number,
            Type::String | Type::Enum(_) | Type::Parsed(Parsed::Path) => Self::String,
            Type::Time => Self::Time,
            Type::List(_) => Self::List,
            Type::Map(_) | Type::Record(_) | Type::Parsed(_) => Self::Object,
            Type::Never | Type::Json | Type::Optional(_) => return None,
        })
    }
}

impl Place {
    pub(crate) fn new(root: Root, operand: Term) -> Self {
        Self { root, path: vec![operand] }
    }

    pub(crate) fn child(&self, step: Term) -> Self {
        Self { root: self.root.clone(), path: [&self.path[..], &[step]].concat() }
    }
}

impl Datum {
    pub(super) fn of_kind(kind: Kind) -> Self {
        Self { kind: kind.term(), truth: Term::FALSE, number: Term::ZERO, text: Term::ZERO, contents: None }
    }

    pub(super) fn bool(truth: Term) -> Self {
        Self { truth, ..Self::of_kind(Kind::Bool) }
    }

    pub(super) fn number(number: Term) -> Self {
        Self { number, ..Self::of_kind(Kind::Number) }
    }

    pub(super) fn int(whole: Term) -> Self {
        Self::number(whole.scaled(Decimal::SCALE))
    }

    pub(super) fn string(text: Term) -> Self {
        Self { text, ..Self::of_kind(Kind::String) }
    }

    pub(super) fn compound(kind: Kind, token: Term, contents: Contents) -> Self {
        Self { text: token, contents: Some(Rc::new(contents)), ..Self::of_kind(kind) }
    }

    /// What it holds. Values share their parts, so a walk through them is paid for, and finds nothing once it cannot be.
    pub(super) fn contents(&self) -> Option<&Contents> {
        self.contents.as_deref().filter(|_| smt::step())
    }

    pub(super) fn is(&self, kind: Kind) -> Term {
        self.kind.equals(kind.term())
    }

    /// Its number, rounded down to a whole one.
    pub(super) fn whole(&self) -> Term {
        self.number.quotient(Term::integer(Decimal::SCALE))
    }

    pub(super) fn is_whole(&self) -> Term {
        self.number.equals(self.whole().scaled(Decimal::SCALE))
    }

    pub(super) fn either(test: Term, yes: Self, no: Self) -> Self {
        if test == Term::TRUE || test == Term::FALSE {
            return if test == Term::TRUE { yes } else { no };
        }
        let (kind, is_null) = (test.choose(yes.kind, no.kind), |datum: &Self| datum.is(Kind::Null) == Term::TRUE);
        if is_null(&yes) || is_null(&no) {
            return Self { kind, ..if is_null(&yes) { no } else { yes } };
        }
        Self {
            kind,
            truth: test.choose(yes.truth, no.truth),
            number: test.choose(yes.number, no.number),
            text: test.choose(yes.text, no.text),
            contents: match (&yes.contents, &no.contents) {
                (Some(_), Some(_)) => Some(Rc::new(Contents::Either(test, yes, no))),
                _ => yes.contents.or(no.contents),
            },
        }
    }
}

impl World<'_> {
    pub(crate) fn read(&self, place: &Place, part: Part) -> Term {
        self.apply(Symbol::Part(place.root.clone(), part), &place.path)
    }

    pub(crate) fn holds_kind(&self, place: &Place, kind: Kind) -> Term {
        self.read(place, Part::Kind).equals(kind.term())
    }

    /// Whether the place is `null` or absent.
    pub(crate) fn is_vacant(&self, place: &Place) -> Term {
        self.read(place, Part::Kind).at_most(Kind::Null.term())
    }

    pub(super) fn opaque(&self, name: &str, operands: &[Term]) -> Term {
        self.apply(Symbol::Opaque(name.into()), operands)
    }

    /// The value at a place, which the type checker says is of this type unless it is unreadable.
    pub(super) fn load(&self, place: &Place, ty: &Type) -> Datum {
        let read = |part| self.read(place, part);
        let stored = |kind| Datum::compound(kind, read(Part::Token), Contents::Stored(place.clone(), ty.clone()));
        let datum = match ty {
            Type::Optional(inner) => {
                return Datum::either(self.is_vacant(place), Datum::of_kind(Kind::Null), self.load(place, inner));
            }
            Type::Json | Type::Never => {
                let kind = self.is_vacant(place).choose(Kind::Null.term(), read(Part::Kind));
                let text =
                    kind.between(Kind::List as u8, Kind::Object as u8).choose(read(Part::Token), read(Part::Text));
                return Datum {
                    kind,
                    truth: read(Part::Truth),
                    number: read(Part::Number),
                    text,
                    ..stored(Kind::Null)
                };
            }
            Type::Bool => Datum::bool(read(Part::Truth)),
            Type::Int => Datum::int(Datum::number(read(Part::Number)).whole()),
            Type::Number | Type::Duration => Datum::number(read(Part::Number)),
            Type::String | Type::Enum(_) | Type::Parsed(Parsed::Path) => Datum::string(read(Part::Text)),
            Type::Time => Datum { number: read(Part::Number), text: read(Part::Text), ..Datum::of_kind(Kind::Time) },
            Type::List(_) => stored(Kind::List),
            // Its type lists no fields, so it is compared and searched as a value of unknown structure.
            Type::Parsed(_) => {
                Datum::compound(Kind::Object, read(Part::Token), Contents::Stored(place.clone(), Type::Json))
            }
            Type::Map(_) | Type::Record(_) => stored(Kind::Object),
        };
        // In an input only a number can be unreadable. A function that is not known may leave any part so.
        let is_unknown = matches!(place.root, Root::Function(builtin) if builtin != Builtin::Split);
        let unreadable = Term::bool(ty.is_numeric() || is_unknown).and(|| self.holds_kind(place, Kind::Unreadable));
        Datum { kind: unreadable.choose(Kind::Unreadable.term(), datum.kind), ..datum }
    }

    /// A time that was computed, and so has the text that goes with its seconds.
    pub(super) fn time(&self, seconds: Term) -> Datum {
        Datum { number: seconds, text: self.opaque("text of time", &[seconds]), ..Datum::of_kind(Kind::Time) }
    }

    pub(super) fn literal(&self, value: &Value) -> Datum {
        let token = || self.opaque(&format!("{value:?}"), &[]);
        match value {
            Value::Null => Datum::of_kind(Kind::Null),
            Value::Unreadable => Datum::of_kind(Kind::Unreadable),
            Value::Bool(truth) => Datum::bool(Term::bool(*truth)),
            Value::Number(number) => Datum::number(Term::integer(number.units())),
            Value::String(text) => Datum::string(Term::text(text)),
            Value::Time(time) => {
                Datum { text: Term::text(&time.to_text()), ..self.time(Term::integer(time.seconds.units())) }
            }
            Value::List(items) => Datum::compound(
                Kind::List,
                token(),
                Contents::Items(items.iter().map(|item| self.literal(item)).collect()),
            ),
            Value::Map(entries) | Value::Record(entries) => {
                let entries = entries.iter().map(|(name, entry)| (name.clone(), self.literal(entry)));
                Datum::compound(Kind::Object, token(), Contents::Entries(entries.collect()))
            }
        }
    }

    /// An integer that determines the value, for handing it to a function that is not modelled.
    pub(super) fn token(&self, datum: &Datum) -> Term {
        let codes = [
            (Kind::Null, &[][..]),
            (Kind::Bool, &[datum.truth.choose(Term::integer(1), Term::ZERO)]),
            (Kind::Number, &[datum.number]),
            (Kind::Time, &[datum.number, datum.text]),
            (Kind::Unreadable, &[]),
        ];
        let coded = |other, (kind, parts): &(Kind, &[Term])| {
            datum.is(*kind).choose(self.apply(Symbol::Code(*kind), parts), other)
        };
        codes.iter().fold(datum.text, coded)
    }
}
