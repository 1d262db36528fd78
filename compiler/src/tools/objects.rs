//! The keywords that apply to objects.

use std::collections::{BTreeMap, BTreeSet};

use aura_contract::shape::{Check, Extra, FieldShape, Members, RecordShape};
use aura_contract::value::REST;
use aura_contract::{Shape, Text};

use super::document::Json;
use super::graph::{BYTES_PER_UNIT, Conjunction, Graph, Role, checked, implies, never, optional};
use super::{Imported, regex};

/// Whether a field may be left out.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Need {
    Optional,
    /// Only if it may be `null`, which is the same as absent.
    Required,
    /// No. A `required` that stands apart from the field's schema would otherwise say nothing of a nullable field.
    NotNull,
}

impl<'a> Graph<'a> {
    pub(super) fn object(&mut self, conjunction: &Conjunction<'a>) -> Imported<Shape> {
        let role = conjunction.role;
        let mut needs = self.needs(conjunction)?;
        let has_properties = conjunction.has("properties");
        let conditional = self.conditional_fields(conjunction)?;
        let is_record = has_properties || !needs.is_empty() || !conditional.is_empty();
        let is_closed = role == Role::Arguments && has_properties;
        let unevaluated = conjunction.all("unevaluatedProperties").find(|others| match others.as_bool() {
            Some(passes) => !passes && !is_closed && role != Role::Result,
            None => !is_closed,
        });
        if let Some(others) = unevaluated {
            return Err(others.error("the keyword `unevaluatedProperties` cannot be enforced here"));
        }

        let mut conditions = Vec::new();
        for part in conjunction.parts() {
            conditions.extend(self.members(part, role, is_record && !is_closed)?);
            conditions.extend(self.dependencies(part)?);
        }
        let shape = if is_record {
            for name in conditional {
                needs.entry(name).or_insert(Need::Optional);
            }
            let fields = needs.into_iter().map(|(name, need)| self.field(conjunction, name, need));
            let fields = fields.collect::<Imported<_>>()?;
            let extra = match role {
                Role::Result => Extra::Drop,
                _ if is_closed => Extra::Refuse,
                _ => Extra::Keep,
            };
            Shape::Record(RecordShape { fields, extra, conditions: Vec::new() }.into())
        } else {
            let schemas: Vec<_> = conjunction.parts().filter_map(|part| plain_others(part, role)).collect();
            match self.refer(&schemas, role)? {
                item if item == never() => record(Vec::new(), Extra::Refuse),
                item => Shape::Map(item.into()),
            }
        };
        Ok(self.constrained(shape, conditions))
    }

    /// As [`needs`], which a union repeats for each of its branches.
    fn needs(&mut self, conjunction: &Conjunction<'a>) -> Imported<BTreeMap<&'a str, Need>> {
        let required = conjunction.all("required").map(|names| names.text.len() * conjunction.parts.len());
        self.spend(required.sum::<usize>() / (4 * BYTES_PER_UNIT))?;
        let needs = needs(conjunction)?;
        self.spend(needs.keys().map(|name| 1 + name.len()).sum::<usize>() / BYTES_PER_UNIT)?;
        Ok(needs)
    }

    fn field(&mut self, conjunction: &Conjunction<'a>, name: &str, need: Need) -> Imported<FieldShape> {
        let role = conjunction.role;
        let schema = |part| declaration(part, name).or_else(|| plain_others(part, role));
        let schemas: Vec<_> = conjunction.parts().filter_map(schema).collect();
        self.spend(conjunction.parts().count())?;
        let shape = self.refer(&schemas, role)?;
        let default = self.conjunction(&schemas, role)?.all("default").next();
        self.spend(default.map_or(0, |default| default.text.len()) / BYTES_PER_UNIT)?;
        let default = default.map(Json::value).transpose()?;
        let default =
            default.filter(|default| role == Role::Arguments && need != Need::NotNull && default.is_readable());
        let shape = match need {
            Need::Optional => optional(shape),
            Need::Required => shape,
            Need::NotNull => checked(Check::AllOf(vec![shape, not_null()])),
        };
        Ok(FieldShape { name: name.into(), shape, default })
    }

    /// The fields that only a branch of a union, or some other condition, declares. A closed object admits them too.
    fn conditional_fields(&mut self, conjunction: &Conjunction<'a>) -> Imported<BTreeSet<&'a str>> {
        let (mut names, mut seen) = (BTreeSet::new(), BTreeSet::new());
        let mut pending: Vec<_> = conjunction.parts().flat_map(consequences).collect();
        pending.extend(conjunction.open_branches());
        while let Some(schema) = pending.pop() {
            let branch = self.conjunction(&[schema], conjunction.role)?;
            if seen.insert(schema.offset) {
                names.extend(self.needs(&branch)?.into_keys());
                pending.extend(branch.parts().flat_map(consequences).chain(branch.open_branches()));
            }
        }
        Ok(names)
    }

    /// The rules of one schema object on members that no field describes. `has_extras` says whether the shape lets
    /// such members pass unchecked.
    fn members(&mut self, schema: &'a Json<'a>, role: Role, has_extras: bool) -> Imported<Option<Shape>> {
        let count = |keyword| schema.get(keyword).map(Json::count).transpose();
        let (at_least, at_most) = (count("minProperties")?.unwrap_or(0), count("maxProperties")?);
        let keys = schema.get("propertyNames").filter(|keys| !admits_every_key(keys));
        let patterns = schema.get("patternProperties").map(Json::object).transpose()?;
        let others = others(schema, role).filter(|_| has_extras || patterns.is_some());
        if (at_least, at_most) == (0, None) && keys.is_none() && patterns.is_none() && others.is_none() {
            return Ok(None);
        }
        let patterns = patterns.into_iter().flatten().map(|(source, member)| {
            self.spend(source.len() / BYTES_PER_UNIT)?;
            let pattern = regex::pattern(source, self.patterns).map_err(|cause| member.error(cause))?;
            Ok((pattern, self.refer(&[member], role)?))
        });
        let patterns = patterns.collect::<Imported<_>>()?;
        let properties = schema.get("properties").map(Json::object).transpose()?;
        let mut declared: Vec<_> = properties.into_iter().flatten().map(|(name, _)| Text::new(name)).collect();
        declared.sort();
        let (keys, others) = (self.refer(keys.as_slice(), Role::Condition)?, self.refer(others.as_slice(), role)?);
        Ok(Some(checked(Check::Members(Members { keys, patterns, declared, others, at_least, at_most }))))
    }

    /// What else an object must be if it has a certain field.
    fn dependencies(&mut self, schema: &'a Json<'a>) -> Imported<Vec<Shape>> {
        let mut conditions = Vec::new();
        for keyword in ["dependencies", "dependentRequired", "dependentSchemas"] {
            for (name, dependency) in schema.get(keyword).map(Json::object).transpose()?.into_iter().flatten() {
                let then = match dependency.array() {
                    Ok(names) => having(names.iter().map(Json::string).collect::<Imported<_>>()?),
                    Err(_) => self.refer(&[dependency], Role::Condition)?,
                };
                conditions.push(implies(having([&**name].into()), then));
            }
        }
        Ok(conditions)
    }
}

/// The fields that `properties` and `required` name.
fn needs<'a>(conjunction: &Conjunction<'a>) -> Imported<BTreeMap<&'a str, Need>> {
    let mut needs = BTreeMap::new();
    for part in conjunction.parts() {
        let mut add = |name: &'a str, need: Need| {
            if name == REST {
                return Err(part.error("a field cannot be named by a lone NUL"));
            }
            needs.entry(name).and_modify(|known| *known = need.max(*known)).or_insert(need);
            Ok(())
        };
        for (name, schema) in part.get("properties").map(Json::object).transpose()?.into_iter().flatten() {
            // Draft 3 marks the field itself, and so do many schemas that were written by hand.
            let is_required = schema.get("required").and_then(Json::as_bool) == Some(true);
            add(name, if is_required { Need::Required } else { Need::Optional })?;
        }
        let required = part.get("required").filter(|required| required.as_bool().is_none());
        for name in required.map(Json::array).transpose()?.unwrap_or_default() {
            let name = name.string()?;
            let is_declared = match conjunction.role {
                Role::Condition => false,
                _ if conjunction.is_in_branch(part) => declaration(part, name).is_some(),
                _ => conjunction.parts().any(|part| declaration(part, name).is_some()),
            };
            add(name, if is_declared { Need::Required } else { Need::NotNull })?;
        }
    }
    Ok(needs)
}

fn declaration<'a>(schema: &'a Json<'a>, name: &str) -> Option<&'a Json<'a>> {
    schema.get("properties")?.member(name)
}

/// The schemas that apply to an object only in some cases, but for the branches of unions.
fn consequences<'a>(schema: &'a Json<'a>) -> impl Iterator<Item = &'a Json<'a>> {
    let dependent = ["dependencies", "dependentSchemas"].into_iter().filter_map(|key| schema.get(key)?.object().ok());
    let dependent = dependent.flat_map(|schemas| schemas.values()).filter(|schema| !schema.is_array());
    ["then", "else"].into_iter().filter_map(|keyword| schema.get(keyword)).chain(dependent)
}

/// `additionalProperties`, where it restricts anything. A result's extra fields always pass.
fn others<'a>(schema: &'a Json<'a>, role: Role) -> Option<&'a Json<'a>> {
    schema
        .get("additionalProperties")
        .filter(|others| others.as_bool().is_none_or(|pass| !pass && role != Role::Result))
}

/// [`others`], where it applies to every key that the same schema object does not declare.
fn plain_others<'a>(schema: &'a Json<'a>, role: Role) -> Option<&'a Json<'a>> {
    others(schema, role).filter(|_| schema.get("patternProperties").is_none())
}

/// Generators write a `propertyNames` that says nothing on every map, which should keep its type.
fn admits_every_key(keys: &Json<'_>) -> bool {
    keys.object().is_ok_and(|keywords| {
        keywords.iter().all(|(keyword, value)| match &**keyword {
            "type" => value.text == "\"string\"",
            keyword => matches!(keyword, "format" | "title" | "description"),
        })
    })
}

fn having(names: BTreeSet<&str>) -> Shape {
    let field = |name: &str| FieldShape { name: name.into(), shape: not_null(), default: None };
    record(names.into_iter().map(field).collect(), Extra::Keep)
}

fn record(fields: Vec<FieldShape>, extra: Extra) -> Shape {
    Shape::Record(RecordShape { fields, extra, conditions: Vec::new() }.into())
}

fn not_null() -> Shape {
    checked(Check::Not(optional(never())))
}
