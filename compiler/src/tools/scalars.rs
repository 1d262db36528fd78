//! The kinds of value that a schema admits, its enums, and the bounds of numbers and strings.

use std::collections::HashSet;

use aura_contract::json::excerpt;
use aura_contract::shape::{Bound, Check, NumberShape, StringShape};
use aura_contract::{Decimal, Shape, Value};

use super::document::Json;
use super::graph::{BYTES_PER_UNIT, Conjunction, Graph, Role, checked, distinct, never, optional};
use super::{Imported, regex};
use crate::patterns::Patterns;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Null,
    Bool,
    Integer,
    /// A number that is no integer.
    Fraction,
    String,
    Array,
    Object,
}

const KINDS: [Kind; 7] =
    [Kind::Null, Kind::Bool, Kind::Integer, Kind::Fraction, Kind::String, Kind::Array, Kind::Object];

impl<'a> Graph<'a> {
    /// The shape by `type`, `enum`, `const` and the keywords that apply to one kind of value.
    pub(super) fn by_kind(&mut self, conjunction: &Conjunction<'a>) -> Imported<Shape> {
        // These are dear, and a union repeats them for each of its branches.
        self.spend(
            conjunction.all("pattern").chain(conjunction.all("enum")).map(|json| json.text.len() / 4 + 20).sum(),
        )?;
        let read = ["const", "type", "format", "dependencies", "dependentRequired"].map(|key| conjunction.all(key));
        self.spend(read.into_iter().flatten().map(|json| json.text.len() / BYTES_PER_UNIT).sum())?;
        let kinds = kinds(conjunction)?;
        let has = |kind| kinds.contains(&kind);
        let mut shapes = Vec::new();
        shapes.extend(has(Kind::Null).then(|| optional(never())));
        shapes.extend(has(Kind::Bool).then_some(Shape::Bool));
        shapes.extend(has(Kind::Integer).then(|| number(conjunction, !has(Kind::Fraction))).transpose()?);
        shapes.extend(has(Kind::String).then(|| string(conjunction, self.patterns)).transpose()?);
        let scalars = shapes.len();
        shapes.extend(has(Kind::Array).then(|| self.array(conjunction)).transpose()?);
        shapes.extend(has(Kind::Object).then(|| self.object(conjunction)).transpose()?);

        let Some(mut values) = listed(conjunction)? else {
            let is_free = kinds == KINDS && conjunction.parts().all(says_nothing_of_a_kind);
            return Ok(if is_free { Shape::Json } else { self.union(shapes, false) });
        };
        let is_scalar = |value: &Value| !matches!(value, Value::List(_) | Value::Map(_));
        values.retain(|value| !is_scalar(value) || shapes[..scalars].iter().any(|shape| shape.cast(value).is_ok()));
        let conditions = Vec::from_iter((!values.iter().all(is_scalar)).then(|| self.union(shapes, false)));
        let nullable = values.contains(&Value::Null);
        values.retain(|value| *value != Value::Null);
        let shape = self.constrained(Shape::OneOf(values.into()), conditions);
        Ok(if nullable { optional(shape) } else { shape })
    }
}

/// Whether a schema object has none of the keywords that bound one kind of value.
fn says_nothing_of_a_kind(schema: &Json<'_>) -> bool {
    const KEYWORDS: &str = "minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength pattern \
        items prefixItems minItems maxItems uniqueItems contains properties required additionalProperties \
        patternProperties propertyNames minProperties maxProperties dependencies dependentRequired dependentSchemas \
        unevaluatedProperties";
    KEYWORDS.split(' ').all(|keyword| schema.get(keyword).is_none())
}

fn kinds(conjunction: &Conjunction<'_>) -> Imported<Vec<Kind>> {
    let is_implied =
        |keyword| conjunction.role != Role::Condition && !conjunction.has("type") && conjunction.has(keyword);
    let mut kinds = match () {
        () if conjunction.is_argument_list || is_implied("properties") => vec![Kind::Object],
        () if is_implied("items") => vec![Kind::Array],
        () => KINDS.to_vec(),
    };
    for types in conjunction.all("type") {
        let mut named = Vec::new();
        for name in types.array().unwrap_or(std::slice::from_ref(types)) {
            named.extend(kinds_named(name)?);
        }
        kinds.retain(|kind| named.contains(&kind));
    }
    Ok(kinds)
}

fn kinds_named(name: &Json<'_>) -> Imported<&'static [Kind]> {
    Ok(match &*name.string()?.to_ascii_lowercase() {
        "null" => &[Kind::Null],
        "boolean" => &[Kind::Bool],
        "integer" => &[Kind::Integer],
        "number" => &[Kind::Integer, Kind::Fraction],
        "string" => &[Kind::String],
        "array" => &[Kind::Array],
        "object" => &[Kind::Object],
        _ => {
            let types = "null, boolean, integer, number, string, array and object";
            return Err(name.error(format!("unknown type `{}`: the types are {types}", excerpt(name.string()?))));
        }
    })
}

/// The values that every `enum` and `const` lists, if there is one.
fn listed(conjunction: &Conjunction<'_>) -> Imported<Option<Vec<Value>>> {
    let constants = conjunction.parts().filter_map(|part| part.member("const")).map(std::slice::from_ref);
    let mut common: Option<Vec<Value>> = None;
    for list in conjunction.all("enum").map(Json::array).chain(constants.map(Ok)) {
        let values = list?.iter().map(|json| match json.value()? {
            value if value.is_readable() => Ok(value),
            _ => Err(json.error("a listed number must have a magnitude below 10^20")),
        });
        let values = distinct(values.collect::<Imported<_>>()?, false);
        let keys: HashSet<_> = values.iter().map(Value::to_json).collect();
        common.get_or_insert(values).retain(|value| keys.contains(&value.to_json()));
    }
    Ok(common)
}

fn number(conjunction: &Conjunction<'_>, integer: bool) -> Imported<Shape> {
    let minimum =
        bounds(conjunction, "minimum", "exclusiveMinimum")?.max_by_key(|bound| (bound.value, bound.exclusive));
    let maximum =
        bounds(conjunction, "maximum", "exclusiveMaximum")?.min_by_key(|bound| (bound.value, !bound.exclusive));
    let shape = |multiple_of| Shape::Number(NumberShape { integer, minimum, maximum, multiple_of });
    let steps = conjunction.all("multipleOf").map(|step| match step.value()? {
        Value::Number(step) if step > Decimal::ZERO => Ok(shape(Some(step))),
        _ => Err(step.error("expected a number from 10^-18 to below 10^20")),
    });
    Ok(all_of(steps.collect::<Imported<_>>()?).unwrap_or_else(|| shape(None)))
}

/// In draft 4 the `exclusive` keyword is a flag on the other one. Later it is a bound of its own.
fn bounds(conjunction: &Conjunction<'_>, inclusive: &str, exclusive: &str) -> Imported<impl Iterator<Item = Bound>> {
    let mut bounds = Vec::new();
    for part in conjunction.parts() {
        let flag = part.get(exclusive).and_then(Json::as_bool);
        if let Some(bound) = part.get(inclusive) {
            bounds.push(Bound { value: bound.number()?, exclusive: flag == Some(true) });
        }
        if let Some(bound) = part.get(exclusive).filter(|_| flag.is_none()) {
            bounds.push(Bound { value: bound.number()?, exclusive: true });
        }
    }
    Ok(bounds.into_iter())
}

fn string(conjunction: &Conjunction<'_>, patterns: &mut Patterns) -> Imported<Shape> {
    let (min_length, max_length) = conjunction.counts("minLength", "maxLength")?;
    let format = conjunction.all("format").find_map(|format| format.string().ok().map(Into::into));
    let bounds = StringShape { min_length, max_length, pattern: None, format };
    let mut shapes = Vec::new();
    for source in conjunction.all("pattern") {
        for (pattern, must_match) in
            regex::conditions(source.string()?, patterns).map_err(|cause| source.error(cause))?
        {
            let shape = Shape::String(StringShape { pattern: Some(pattern), ..bounds.clone() });
            shapes.push(if must_match { shape } else { checked(Check::Not(shape)) });
        }
    }
    Ok(all_of(shapes).unwrap_or(Shape::String(bounds)))
}

fn all_of(mut shapes: Vec<Shape>) -> Option<Shape> {
    if shapes.len() > 1 { Some(checked(Check::AllOf(shapes))) } else { shapes.pop() }
}
