//! Writes the JSON of arguments, results and contexts. What the model does not care about gets a plain value that fits.

use aura_contract::json::quote;
use aura_contract::shape::{Check, Extra, NumberShape, RecordShape, StringShape};
use aura_contract::value::REST;
use aura_contract::{Decimal, Shape, Text, time};
use indexmap::IndexMap;

use super::timeline::Variety;
use crate::hashing::HashMap;
use crate::model::{Kind, Part, Root, Symbol, World, decimal, string_tests, unwrapped};
use crate::smt::{Integer, Model, Speller, Term};
use crate::strings;

/// The most elements that are written.
const LONGEST: usize = 100_000;

/// A place, with the values that the model gives its path.
type Address = (Root, Vec<Integer>);

#[derive(Default)]
struct Mentions {
    parts: HashMap<Part, Term>,
    /// The steps that lead further in.
    children: IndexMap<Integer, Term>,
}

/// Which time round a repeated event is written for.
#[derive(Clone, Copy)]
pub(super) struct Round {
    /// From 1.
    pub(super) number: usize,
    /// The event that stands for the last time round. Whatever differs there differs every time.
    pub(super) last: Integer,
    pub(super) variety: Variety,
}

pub(super) struct Inputs<'a> {
    model: &'a Model,
    mentions: HashMap<Address, Mentions>,
    speller: Speller<'a>,
    fresh: HashMap<(Integer, usize), Text>,
    pub(super) round: Option<Round>,
}

impl<'a> Inputs<'a> {
    pub(super) fn new(world: &World<'_>, model: &'a Model) -> Self {
        let mut mentions = HashMap::<Address, Mentions>::default();
        for &application in &model.applications {
            let Some((Symbol::Part(root, part), path)) = world.meaning(application) else { continue };
            if part != Part::Key {
                let values = model.values(&path);
                for depth in 1..path.len() {
                    mentions
                        .entry((root.clone(), values[..depth].to_vec()))
                        .or_default()
                        .children
                        .insert(values[depth], path[depth]);
                }
                mentions.entry((root, values)).or_default().parts.insert(part, application);
            }
        }
        Self { model, mentions, speller: Speller::new(model), fresh: HashMap::default(), round: None }
    }

    pub(super) fn spell(&mut self, term: Term, stem: &str) -> Option<Text> {
        self.speller.spell(term, stem)
    }

    /// The string at a root, if the model cares about it.
    pub(super) fn text(&mut self, root: Root, operand: Integer, stem: &str) -> Option<Text> {
        self.spell(self.part(&(root, vec![operand]), Part::Text)?, stem)
    }

    pub(super) fn is_present(&self, root: Root, operand: Integer) -> bool {
        self.kind(&(root, vec![operand])).is_some_and(|kind| kind > Kind::Null as u8)
    }

    pub(super) fn json(&mut self, root: Root, operand: Integer, shape: &Shape) -> Option<String> {
        self.value(&(root, vec![operand]), shape, "text")
    }

    fn part(&self, address: &Address, part: Part) -> Option<Term> {
        self.mentions.get(address)?.parts.get(&part).copied()
    }

    fn kind(&self, address: &Address) -> Option<u8> {
        self.model.value(self.part(address, Part::Kind)?).try_into().ok()
    }

    fn size(&self, address: &Address) -> Option<usize> {
        self.model.value(self.part(address, Part::Size)?).try_into().ok()
    }

    fn children(&self, address: &Address) -> IndexMap<Integer, Term> {
        self.mentions.get(address).map(|mentions| mentions.children.clone()).unwrap_or_default()
    }

    /// The round, and what the last one has at this place, if that is something else.
    fn varied(&self, (root, path): &Address, part: Part, from: Variety) -> Option<(usize, Term)> {
        let round = self.round.filter(|round| round.variety >= from)?;
        let (ours, theirs) = (
            self.part(&(root.clone(), path.clone()), part)?,
            self.part(&(root.clone(), [&[round.last], &path[1..]].concat()), part)?,
        );
        (self.model.value(ours) != self.model.value(theirs)).then_some((round.number, theirs))
    }

    fn value(&mut self, address: &Address, shape: &Shape, name: &str) -> Option<String> {
        let (is_mentioned, kind) = (self.mentions.contains_key(address), self.kind(address));
        let is = |wanted: Kind| kind == Some(wanted as u8);
        match unwrapped(shape) {
            Shape::Optional(_) | Shape::Json if !is_mentioned || is(Kind::Absent) || is(Kind::Null) => {
                Some("null".into())
            }
            Shape::Optional(inner) => self.value(address, inner, name),
            shape if is(Kind::Unreadable) => first_that_fits(shape, ["1e99", "-1e99"].map(String::from)),
            Shape::Bool => {
                Some(self.part(address, Part::Truth).is_none_or(|truth| self.model.holds(truth)).to_string())
            }
            Shape::Number(bounds) => {
                self.number(address).map(|number| number.to_string()).or_else(|| plain_number(bounds))
            }
            Shape::Duration => Some(self.number(address).unwrap_or(60.into()).to_string()),
            Shape::Time => Some(quote(&self.number(address).map_or("2026-01-05".into(), time::format))),
            Shape::String(bounds) => self.string(address, bounds, name).map(|text| quote(&text)),
            Shape::List(list) => self.list(address, &list.item, list.min_items, name),
            Shape::Map(item) => self.object(
                address,
                &RecordShape { fields: Vec::new(), extra: Extra::Keep, conditions: Vec::new() },
                item,
            ),
            Shape::Record(record) => self.object(address, record, &Shape::Json),
            Shape::OneOf(values) if !is_mentioned => values.first().map(|value| value.to_json()),
            shape @ Shape::Checked(check) if !is_mentioned => {
                let alternatives = if let Check::AnyOf(all) | Check::ExactlyOne(all) | Check::AllOf(all) = &**check {
                    &all[..]
                } else {
                    &[]
                };
                let samples: Vec<_> =
                    alternatives.iter().filter_map(|shape| self.value(address, shape, name)).collect();
                first_that_fits(
                    shape,
                    samples.into_iter().chain(["{}", "[]", "1", "\"a\"", "true", "null"].map(String::from)),
                )
            }
            _ if is(Kind::Bool) => self.value(address, &Shape::Bool, name),
            _ if is(Kind::Number) => self.value(address, &Shape::Duration, name),
            _ if is(Kind::String) => self.value(address, &Shape::String(StringShape::default()), name),
            _ if is(Kind::List) => self.list(address, &Shape::Json, 0, name),
            _ if is(Kind::Absent) || is(Kind::Null) => Some("null".into()),
            _ => self.value(address, &Shape::Map(Shape::Json.into()), name),
        }
    }

    fn number(&self, address: &Address) -> Option<Decimal> {
        let number = self.part(address, Part::Number)?;
        let stepped = |(round, last): (usize, Term)| number + (last - number).scaled(round as u64 + 1);
        decimal(self.model, self.varied(address, Part::Number, Variety::Numbers).map_or(number, stepped))
    }

    fn string(&mut self, address: &Address, bounds: &StringShape, name: &str) -> Option<Text> {
        let Some(term) = self.part(address, Part::Text) else {
            let (tests, plain) = (string_tests(bounds), format!("some {name}"));
            let fits = tests.iter().all(|(test, wanted)| test.holds(&plain) == *wanted);
            return if fits { Some(plain.into()) } else { strings::witnesses(&tests, 1).ok()?.pop().map(Text::from) };
        };
        let Some((round, _)) = self.varied(address, Part::Text, Variety::Strings) else {
            return self.spell(term, name);
        };
        let key = (self.model.value(term), round);
        let text = self.fresh.get(&key).cloned().or_else(|| self.speller.another(term, name))?;
        self.fresh.insert(key, text.clone());
        Some(text)
    }

    fn list(&mut self, address: &Address, item: &Shape, least: usize, name: &str) -> Option<String> {
        let size = Some(self.size(address).unwrap_or(least)).filter(|size| *size <= LONGEST)?;
        let items = (0..size).map(|at| self.value(&child(address, Integer::from(at as u64)), item, name));
        Some(format!("[{}]", items.collect::<Option<Vec<_>>>()?.join(",")))
    }

    /// The declared fields, and whatever other members the model asks for.
    fn object(&mut self, address: &Address, record: &RecordShape, other: &Shape) -> Option<String> {
        let (mut members, mut others) = (IndexMap::new(), self.children(address));
        for field in &record.fields {
            let step = self.model.value(Term::text(&field.name));
            if others.shift_remove(&step).is_some() || field.default.is_none() {
                let json = self.value(&child(address, step), &field.shape, &field.name)?;
                members.extend((json != "null").then(|| (field.name.clone(), json)));
            }
        }
        for (step, key) in others.into_iter().filter(|_| record.extra == Extra::Keep) {
            let (key, inner) = (self.spell(key, "key")?, child(address, step));
            if key != REST && self.kind(&inner) != Some(Kind::Absent as u8) {
                members.insert(key.clone(), self.value(&inner, other, &key)?);
            }
        }
        for number in members.len()..self.size(address).unwrap_or(0).min(LONGEST) {
            members.insert(format!("other-{number}").into(), self.value(&(Root::Message, Vec::new()), other, "text")?);
        }
        let members: Vec<_> = members.iter().map(|(key, json)| format!("{}:{json}", quote(key))).collect();
        Some(format!("{{{}}}", members.join(",")))
    }
}

fn child((root, path): &Address, step: Integer) -> Address {
    (root.clone(), [&path[..], &[step]].concat())
}

fn first_that_fits(shape: &Shape, candidates: impl IntoIterator<Item = String>) -> Option<String> {
    candidates.into_iter().find(|json| shape.decode(json).is_ok())
}

fn plain_number(bounds: &NumberShape) -> Option<String> {
    let step = bounds.multiple_of.unwrap_or(Decimal::ONE);
    let ends: Vec<_> = bounds.minimum.iter().chain(&bounds.maximum).map(|bound| bound.value).collect();
    let near = |end: &Decimal| {
        let below = end.checked_rem(step).and_then(|rest| end.checked_sub(rest));
        [below, below.and_then(|below| below.checked_add(step)), below.and_then(|below| below.checked_sub(step))]
    };
    let middle = Decimal::from_units(ends.iter().map(|end| end.units() / 2).sum());
    let candidates = [Some(step)].into_iter().chain(ends.iter().flat_map(near)).chain([middle]).flatten();
    first_that_fits(
        &Shape::Number(bounds.clone()),
        candidates.chain(ends.iter().copied()).map(|number| number.to_string()),
    )
}
