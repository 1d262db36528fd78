//! Turns a schema into a graph of shapes, in which each refers to its parts by position, so that a `$ref` is never
//! copied. The unit is a conjunction: all the schema objects that one value must satisfy, whether they come together
//! through `allOf`, `$ref` or the keywords beside an `anyOf`.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use aura_contract::json::excerpt;
use aura_contract::shape::Check;
use aura_contract::{Shape, Value};
use indexmap::IndexMap;

use super::Imported;
use super::document::Json;
use crate::patterns::Patterns;

pub(super) const TOO_COMPLEX: &str = "the schema has too many combinations or is nested too deeply to enforce";

/// Unions and conjunctions multiply. The work allowed is this, and as much again for each byte of the schema.
pub(super) const SPARE_WORK: usize = 20_000;
/// How many bytes of a value or a list of names count as one unit of work, each time that they are read.
pub(super) const BYTES_PER_UNIT: usize = 16;
/// References and unions that apply to one value, inside one another.
const MAX_INDIRECTION: usize = 64;

const UNSUPPORTED: [&str; 6] =
    ["$dynamicRef", "$recursiveRef", "unevaluatedItems", "divisibleBy", "disallow", "extends"];

/// What a schema is for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Role {
    /// Objects are closed, and defaults apply.
    Arguments,
    /// Objects are open.
    Result,
    /// Under `not` or `if`, where refusing more would allow more, so that JSON Schema's own reading holds.
    Condition,
}

/// The shapes of a schema. The first is the schema's own, and [`Check::Defined`] refers to the others.
pub(super) fn build<'a>(
    schema: &'a Json<'a>,
    role: Role,
    patterns: &'a mut Patterns,
    work: &'a mut usize,
) -> Imported<Vec<Shape>> {
    let mut anchors = HashMap::new();
    schema.find_anchors(&mut anchors);
    let (known, pending) = Default::default();
    let mut graph = Graph { schema, anchors, shapes: vec![Shape::Json], known, pending, patterns, work };
    let mut root = graph.conjunction(&[schema], role)?;
    root.is_argument_list = role == Role::Arguments;
    graph.pending.push((0, root));
    while let Some((position, conjunction)) = graph.pending.pop() {
        graph.shapes[position] = graph.shape(&conjunction)?;
    }
    Ok(graph.shapes)
}

/// Schema objects that all apply to one value.
#[derive(Clone)]
pub(super) struct Conjunction<'a> {
    pub(super) parts: Vec<&'a Json<'a>>,
    offsets: BTreeSet<usize>,
    /// The unions of which a branch is among the parts already.
    chosen: Vec<&'a Json<'a>>,
    is_false: bool,
    pub(super) is_argument_list: bool,
    pub(super) role: Role,
}

impl<'a> Conjunction<'a> {
    pub(super) fn parts(&self) -> impl Iterator<Item = &'a Json<'a>> {
        self.parts.iter().copied()
    }

    /// The values that the parts give a keyword.
    pub(super) fn all(&self, keyword: &'static str) -> impl Iterator<Item = &'a Json<'a>> {
        self.parts().filter_map(move |part| part.get(keyword))
    }

    pub(super) fn has(&self, keyword: &'static str) -> bool {
        self.all(keyword).next().is_some()
    }

    /// The tightest bounds that a pair of keywords such as `minItems` and `maxItems` give.
    pub(super) fn counts(&self, min: &'static str, max: &'static str) -> Imported<(usize, Option<usize>)> {
        let counts = |keyword| self.all(keyword).map(Json::count).collect::<Imported<Vec<_>>>();
        Ok((counts(min)?.into_iter().max().unwrap_or(0), counts(max)?.into_iter().min()))
    }

    /// The unions of which no branch is chosen, and whether each is exclusive.
    fn open_unions(&self) -> impl Iterator<Item = (&'a Json<'a>, bool)> {
        let unions = self.all("anyOf").map(|union| (union, false));
        let unions = unions.chain(self.all("oneOf").map(|union| (union, true)));
        unions.filter(|(union, _)| self.chosen.iter().all(|chosen| chosen.offset != union.offset))
    }

    pub(super) fn open_branches(&self) -> impl Iterator<Item = &'a Json<'a>> {
        self.open_unions().flat_map(|(union, _)| union.array().unwrap_or_default())
    }

    /// Whether a part is written inside one of the unions.
    pub(super) fn is_in_branch(&self, part: &Json<'_>) -> bool {
        self.chosen.iter().any(|union| union.holds(part.offset))
    }
}

pub(super) struct Graph<'a> {
    schema: &'a Json<'a>,
    anchors: HashMap<&'a str, &'a Json<'a>>,
    shapes: Vec<Shape>,
    known: BTreeMap<(Role, BTreeSet<usize>), usize>,
    pending: Vec<(usize, Conjunction<'a>)>,
    pub(super) patterns: &'a mut Patterns,
    /// What is left of the work that is allowed.
    work: &'a mut usize,
}

impl<'a> Graph<'a> {
    /// A reference to the shape of a value that must satisfy all of `schemas`.
    pub(super) fn refer(&mut self, schemas: &[&'a Json<'a>], role: Role) -> Imported<Shape> {
        let conjunction = self.conjunction(schemas, role)?;
        if conjunction.is_false {
            return Ok(never());
        }
        let position = *self.known.entry((role, conjunction.offsets.clone())).or_insert(self.shapes.len());
        if position == self.shapes.len() {
            self.shapes.push(Shape::Json);
            self.pending.push((position, conjunction));
        }
        Ok(checked(Check::Defined(position)))
    }

    /// A reference to `shape`, which keeps shapes shallow however deep their checks go.
    pub(super) fn define(&mut self, shape: Shape) -> Shape {
        self.shapes.push(shape);
        checked(Check::Defined(self.shapes.len() - 1))
    }

    pub(super) fn conjunction(&mut self, schemas: &[&'a Json<'a>], role: Role) -> Imported<Conjunction<'a>> {
        let mut conjunction = Conjunction {
            parts: Vec::new(),
            offsets: BTreeSet::new(),
            chosen: Vec::new(),
            is_false: false,
            is_argument_list: false,
            role,
        };
        schemas.iter().try_for_each(|schema| self.add(&mut conjunction, schema, &mut Vec::new()))?;
        Ok(conjunction)
    }

    pub(super) fn spend(&mut self, work: usize) -> Imported<()> {
        *self.work = self.work.checked_sub(work).ok_or_else(|| self.schema.error(TOO_COMPLEX))?;
        Ok(())
    }

    /// Adds a schema with all that its `$ref` and `allOf` bring. `path` holds the schemas that brought this one.
    fn add(&mut self, conjunction: &mut Conjunction<'a>, schema: &'a Json<'a>, path: &mut Vec<usize>) -> Imported<()> {
        self.spend(1)?;
        if let Some(holds) = schema.as_bool() {
            conjunction.is_false |= !holds;
            return Ok(());
        }
        schema.object().map_err(|_| schema.error("expected a schema, which is an object, `true` or `false`"))?;
        if path.contains(&schema.offset) {
            return Err(schema.error("the schema is defined as itself"));
        } else if path.len() > MAX_INDIRECTION {
            return Err(schema.error(TOO_COMPLEX));
        } else if let Some(keyword) = UNSUPPORTED.iter().find(|keyword| schema.get(keyword).is_some()) {
            return Err(schema.error(format!("the keyword `{keyword}` cannot be enforced")));
        } else if !conjunction.offsets.insert(schema.offset) {
            return Ok(());
        }
        conjunction.parts.push(schema);
        path.push(schema.offset);
        if let Some(reference) = schema.get("$ref") {
            self.spend(reference.text.len() / (4 * BYTES_PER_UNIT))?;
            self.add(conjunction, self.target(reference)?, path)?;
        }
        for part in schema.get("allOf").map(Json::array).transpose()?.unwrap_or_default() {
            self.add(conjunction, part, path)?;
        }
        path.pop();
        Ok(())
    }

    fn target(&self, reference: &Json<'_>) -> Imported<&'a Json<'a>> {
        let text = reference.string()?;
        self.schema.resolve(text, &self.anchors).ok_or_else(|| {
            let cause = if text.starts_with('#') { "names nothing in" } else { "is never fetched: copy it into" };
            reference.error(format!("`{}` {cause} the tool's schema", excerpt(text)))
        })
    }

    fn shape(&mut self, conjunction: &Conjunction<'a>) -> Imported<Shape> {
        self.spend(conjunction.parts.len())?;
        if conjunction.is_false {
            return Ok(never());
        }
        let Some((union, exclusive)) = conjunction.open_unions().next() else { return self.plain(conjunction, None) };
        if conjunction.chosen.len() > MAX_INDIRECTION {
            return Err(union.error(TOO_COMPLEX));
        }
        let mut alternatives = Vec::new();
        for branch in union.array()? {
            let mut narrowed = conjunction.clone();
            narrowed.chosen.push(union);
            self.add(&mut narrowed, branch, &mut Vec::new())?;
            let added = &narrowed.parts[conjunction.parts.len()..];
            if added.is_empty() || added.iter().any(|part| part.get("$ref").is_none()) {
                alternatives.push(self.shape(&narrowed)?);
            } else {
                return Err(branch.error("the schema is defined as itself"));
            }
        }
        let is_single = alternatives.len() == 1;
        let shape = self.union(alternatives, exclusive);
        if !is_single
            && conjunction.chosen.is_empty()
            && (conjunction.is_argument_list || conjunction.has("properties"))
        {
            // The fields beside the union keep their types.
            return self.plain(conjunction, Some(shape));
        }
        Ok(if is_nullable(conjunction) { optional(shape) } else { shape })
    }

    /// The shape by every keyword but the unions, which `union` stands for if any is open.
    fn plain(&mut self, conjunction: &Conjunction<'a>, union: Option<Shape>) -> Imported<Shape> {
        let mut conditions = Vec::from_iter(union);
        for part in conjunction.parts() {
            if let Some(forbidden) = part.get("not") {
                conditions.push(checked(Check::Not(self.refer(&[forbidden], Role::Condition)?)));
            }
            if let Some(test) = part.get("if") {
                let mut refer = |keyword| self.refer(part.get(keyword).as_slice(), Role::Condition);
                let (then, otherwise) = (refer("then")?, refer("else")?);
                let test = self.refer(&[test], Role::Condition)?;
                conditions.push(implies(test.clone(), then));
                conditions.push(checked(Check::AnyOf(vec![test, otherwise])));
            }
        }
        let shape = self.by_kind(conjunction)?;
        Ok(match self.constrained(shape, conditions) {
            shape if is_nullable(conjunction) => optional(shape),
            shape => shape,
        })
    }

    /// `shape`, for the values that also fit `conditions`.
    pub(super) fn constrained(&mut self, shape: Shape, conditions: Vec<Shape>) -> Shape {
        if conditions.is_empty() || shape == never() {
            return shape;
        }
        let conditions = conditions.into_iter().map(|condition| self.define(condition)).collect::<Vec<_>>();
        match shape {
            Shape::Record(record) => {
                let mut record = (*record).clone();
                record.conditions.extend(conditions);
                Shape::Record(record.into())
            }
            _ => checked(Check::AllOf([self.define(shape)].into_iter().chain(conditions).collect())),
        }
    }

    /// The most specific shape for a choice: `T?` for `T` or null, an enum for enums, and otherwise a check.
    pub(super) fn union(&mut self, alternatives: Vec<Shape>, exclusive: bool) -> Shape {
        let nullable = alternatives.iter().any(|shape| matches!(shape, Shape::Optional(_)));
        let mut shapes: Vec<_> = alternatives.into_iter().map(required).filter(|shape| *shape != never()).collect();
        let enums: Option<Vec<_>> =
            shapes.iter().map(|shape| if let Shape::OneOf(values) = shape { Some(values) } else { None }).collect();
        let shape = if let Some(enums) = enums {
            let values = enums.into_iter().flat_map(|values| values.iter().cloned()).collect();
            Shape::OneOf(distinct(values, exclusive).into())
        } else if shapes.len() == 1 {
            shapes.swap_remove(0)
        } else if !exclusive && shapes.contains(&Shape::Json) {
            Shape::Json
        } else {
            let shapes = shapes.into_iter().map(|shape| self.define(shape)).collect();
            checked(if exclusive { Check::ExactlyOne(shapes) } else { Check::AnyOf(shapes) })
        };
        if nullable { optional(shape) } else { shape }
    }
}

/// OpenAPI's way to admit `null`.
fn is_nullable(conjunction: &Conjunction<'_>) -> bool {
    !conjunction.is_argument_list && conjunction.all("nullable").any(|flag| flag.as_bool() == Some(true))
}

/// Each value once, or if `exclusive` only those that occur once.
pub(super) fn distinct(values: Vec<Value>, exclusive: bool) -> Vec<Value> {
    let mut counted = IndexMap::new();
    for value in values {
        counted.entry(value.to_json()).or_insert((value, 0)).1 += 1;
    }
    counted.into_values().filter(|(_, count)| !exclusive || *count == 1).map(|(value, _)| value).collect()
}

pub(super) fn checked(check: Check) -> Shape {
    Shape::Checked(check.into())
}

pub(super) fn implies(test: Shape, then: Shape) -> Shape {
    checked(Check::AnyOf(vec![checked(Check::Not(test)), then]))
}

/// What nothing fits.
pub(super) fn never() -> Shape {
    Shape::OneOf([].into())
}

pub(super) fn optional(shape: Shape) -> Shape {
    if matches!(shape, Shape::Json | Shape::Optional(_)) { shape } else { Shape::Optional(shape.into()) }
}

pub(super) fn required(shape: Shape) -> Shape {
    if let Shape::Optional(inner) = shape { (*inner).clone() } else { shape }
}
