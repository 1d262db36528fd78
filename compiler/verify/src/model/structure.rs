//! Looks inside objects, and compares and searches values to any depth.

use std::collections::BTreeMap;

use aura_contract::Text;
use aura_contract::monitor::CallState;
use aura_contract::parsed::{CALL_FOLDER, SESSION_FOLDER};
use aura_contract::value::REST;
use aura_ir::Type;

use super::builtins::element_type;
use super::evaluate::Evaluated;
use super::value::{Contents, Datum, Kind, Part, Place, Root};
use super::world::{Attribute, Rules};
use crate::smt::{self, Term};

impl Rules<'_> {
    /// `base.name`, which is `null` if there is no such field.
    pub(super) fn field(self, base: &Datum, name: &str, ty: &Type) -> Evaluated {
        Evaluated { value: self.field_of(base, name, ty), fails: !base.is(Kind::Object) }
    }

    fn field_of(self, base: &Datum, name: &str, ty: &Type) -> Datum {
        let null = Datum::of_kind(Kind::Null);
        match base.contents() {
            Some(Contents::Either(test, yes, no)) => {
                Datum::either(*test, self.field_of(yes, name, ty), self.field_of(no, name, ty))
            }
            // Among the calls of several nodes, a field that one declares can be an extra of another. Only `json` sees that.
            Some(Contents::Stored(place, Type::Record(_)))
                if matches!(ty, Type::Optional(_)) && self.world.row.is_none() =>
            {
                let place = place.child(Term::text(name));
                Datum::either(self.world.read(&place, Part::Undeclared).is_some(), null, self.world.load(&place, ty))
            }
            Some(Contents::Stored(place, _)) => self.world.load(&place.child(Term::text(name)), ty),
            Some(Contents::Entries(entries)) => {
                entries.iter().find(|(key, _)| key == name).map_or(null, |(_, value)| value.clone())
            }
            Some(Contents::Event(event, state)) => self.field_of_event(*event, *state, name, ty),
            _ => null,
        }
    }

    fn field_of_event(self, event: Term, state: Option<CallState>, name: &str, ty: &Type) -> Datum {
        let (world, reading) = (self.world, self.side.reading);
        let load = |root, operand| world.load(&Place::new(root, operand), ty);
        match (name, state) {
            ("at", _) => world.time(world.get(Attribute::Clock, self.entered(state, event))),
            ("text", None) => load(Root::Message, event),
            ("node", Some(_)) => Datum::string(world.get(Attribute::Name, event)),
            ("args", Some(_)) => load(Root::Args(reading), event),
            ("context", Some(_)) => load(Root::Context(reading), world.get(Attribute::Session, event)),
            (CALL_FOLDER, Some(_)) => world.folder(event),
            (SESSION_FOLDER, Some(_)) => {
                let place = Place::new(Root::Folder, world.get(Attribute::Session, event));
                world.load(&place, &Type::Optional(Type::String.into()))
            }
            ("result", Some(CallState::Succeeded)) => load(Root::Result(reading), event),
            _ => load(Root::Opaque(format!("{name} of {state:?} by {reading}").into()), event),
        }
    }

    /// Whether it is a map. What is read as `json` may be a record instead, where the calls of several nodes are mixed.
    pub(super) fn is_map(self, datum: &Datum) -> Term {
        let unknown = || match self.world.row {
            Some(_) => Term::TRUE,
            None => self.world.opaque("is map", &[datum.text]).is_some(),
        };
        datum.is(Kind::Object).and(|| match datum.contents() {
            Some(Contents::Either(test, yes, no)) => test.choose(self.is_map(yes), self.is_map(no)),
            Some(Contents::Stored(_, Type::Map(_))) => Term::TRUE,
            // The only records that are written out are the pairs of a `zip`.
            Some(Contents::Entries(entries)) if entries.iter().all(|(name, _)| name != "left" && name != "right") => {
                Term::TRUE
            }
            _ => unknown(),
        })
    }

    /// `map[key]`, which fails exactly if there is no such key.
    pub(super) fn entry(self, map: &Datum, key: Term, ty: &Type) -> Option<Evaluated> {
        Some(match map.contents()? {
            Contents::Either(test, yes, no) => {
                Evaluated::either(*test, self.entry(yes, key, ty)?, self.entry(no, key, ty)?)
            }
            Contents::Stored(place, _) => {
                let place = place.child(key);
                Evaluated { value: self.world.load(&place, ty), fails: self.world.holds_kind(&place, Kind::Absent) }
            }
            Contents::Entries(entries) => entries.iter().fold(Evaluated::failure(), |other, (name, value)| {
                Evaluated::either(key.equals(Term::text(name)), Evaluated::sure(value.clone()), other)
            }),
            _ => return None,
        })
    }

    /// `a == b`, of values that hold nothing unreadable.
    pub(super) fn equal(self, a: &Datum, b: &Datum) -> Term {
        let known = a.kind.as_integer().or(b.kind.as_integer());
        let alike = |kind, test: &dyn Fn() -> Term| {
            Term::bool(known.is_none_or(|known| known == kind as i128)).and(|| a.is(kind) & b.is(kind)).and(test)
        };
        // Values are equal when they have one normal form, whatever that is.
        let by_token =
            || self.world.opaque("normal form", &[a.text]).equals(self.world.opaque("normal form", &[b.text]));
        Term::any([
            alike(Kind::Null, &|| Term::TRUE),
            alike(Kind::Bool, &|| a.truth.equals(b.truth)),
            alike(Kind::Number, &|| a.number.equals(b.number)),
            alike(Kind::Time, &|| a.number.equals(b.number)),
            alike(Kind::String, &|| a.text.equals(b.text)),
            alike(Kind::List, &|| self.equal_lists(a, b).unwrap_or_else(by_token)),
            alike(Kind::Object, &|| self.equal_records(a, b).unwrap_or_else(by_token)),
        ])
    }

    fn equal_lists(self, a: &Datum, b: &Datum) -> Option<Term> {
        if !smt::step() || (!has_known_depth(a) && !has_known_depth(b)) {
            return None;
        }
        let is_empty = |list: &Datum| matches!(list.contents(), Some(Contents::Items(items)) if items.is_empty());
        if is_empty(a) || is_empty(b) {
            return Some(!self.any(if is_empty(a) { b } else { a }, &|_| Term::TRUE));
        }
        Some(!self.differ_somewhere(a, b)? & self.size(a)?.equals(self.size(b)?))
    }

    fn equal_records(self, a: &Datum, b: &Datum) -> Option<Term> {
        let fields_of = |record: &Datum| match record.contents()? {
            Contents::Stored(_, ty @ Type::Record(_)) => Some(
                fields(ty)
                    .map(|(name, ty)| (Text::from(name), self.field_of(record, name, ty)))
                    .collect::<BTreeMap<_, _>>(),
            ),
            _ => None,
        };
        let (left, right, null) = (fields_of(a)?, fields_of(b)?, Datum::of_kind(Kind::Null));
        let same = |name| self.equal(left.get(name).unwrap_or(&null), right.get(name).unwrap_or(&null));
        Some(Term::all(left.keys().chain(right.keys().filter(|name| !left.contains_key(*name))).map(same)))
    }

    pub(super) fn has_unreadable(self, datum: &Datum) -> Term {
        self.any_leaf(datum, false, &|leaf| leaf.is(Kind::Unreadable))
    }

    /// Whether the test holds of some scalar in the value, at any depth; if asked, a map's keys count too.
    pub(super) fn any_leaf(self, datum: &Datum, with_keys: bool, test: &dyn Fn(&Datum) -> Term) -> Term {
        self.any_leaf_within(datum, with_keys, 1, test)
    }

    /// Opens `json` to this depth. What lies deeper is an unknown list of scalars.
    fn any_leaf_within(self, datum: &Datum, with_keys: bool, depth: u32, test: &dyn Fn(&Datum) -> Term) -> Term {
        let is_compound = datum.is(Kind::List) | datum.is(Kind::Object);
        let inner_depth = if has_known_depth(datum) { Some(depth) } else { depth.checked_sub(1) };
        let inside = |part: &Datum| self.any_leaf_within(part, with_keys, inner_depth.unwrap_or(0), test);
        let listed = |contents, test: &dyn Fn(&Datum) -> Term| {
            self.any(&Datum::compound(Kind::List, datum.text, contents), test)
        };
        let unknown = || {
            let leaves = Place::new(Root::Opaque(format!("leaves {with_keys}").into()), datum.text);
            listed(Contents::Stored(leaves, Type::Json), test)
        };
        let key_passes = |key| Term::bool(with_keys).and(|| test(&Datum::string(key)));
        let in_compound = || match datum.contents() {
            _ if inner_depth.is_none() || !smt::step() => unknown(),
            Some(Contents::Either(choice, yes, no)) => choice.choose(inside(yes), inside(no)),
            Some(Contents::Stored(_, ty @ Type::Record(_))) => {
                Term::any(fields(ty).map(|(name, ty)| inside(&self.field_of(datum, name, ty))))
            }
            Some(Contents::Stored(place, ty)) => {
                let in_map = || {
                    // What is read as `json` may be a record, whose names are no keys.
                    let is_map = if *ty == Type::Json {
                        self.world.opaque("is map", &[datum.text]).is_some()
                    } else {
                        Term::TRUE
                    };
                    let keys = is_map & listed(Contents::Keys(place.clone()), &|key| key_passes(key.text));
                    keys | listed(Contents::Values(place.clone(), element_type(ty).clone()), &inside)
                };
                datum.is(Kind::List).and(|| self.any(datum, &inside)) | datum.is(Kind::Object).and(in_map)
            }
            // The names of a record's fields are no keys, and entries that are written out may be either.
            Some(Contents::Entries(entries)) if !with_keys => Term::any(entries.iter().map(|(_, value)| inside(value))),
            Some(Contents::Entries(_) | Contents::Event(..)) => unknown(),
            _ => self.any(datum, &inside),
        };
        (!is_compound).and(|| test(datum)) | is_compound.and(in_compound)
    }
}

/// Whether its type or its spelling bounds how deeply it nests.
fn has_known_depth(datum: &Datum) -> bool {
    !matches!(datum.contents(), Some(Contents::Stored(_, Type::Json | Type::Never)))
}

/// The fields of a record, and the one in which it keeps those that are not declared.
fn fields(record: &Type) -> impl Iterator<Item = (&str, &Type)> {
    let declared = if let Type::Record(fields) = record { &fields[..] } else { &[] };
    declared.iter().map(|(name, ty)| (name.as_str(), ty)).filter(|(name, _)| *name != REST).chain([(REST, &Type::Json)])
}
