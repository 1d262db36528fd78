//! Which types fit, join and compare with which.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use aura_contract::Text;
use aura_ir::Type;

use super::{admits_null, field_of, list_of, map_of, optional, parsed_in, required};

/// Whether every value of `have` is one of `want`.
pub(crate) fn fits(have: &Type, want: &Type) -> bool {
    conforms(have, want, false)
}

/// Whether `have` fits `want`, once the `json` in it is checked.
pub(crate) fn can_cast(have: &Type, want: &Type) -> bool {
    conforms(have, want, true)
}

fn conforms(have: &Type, want: &Type, casting: bool) -> bool {
    match (have, want) {
        (Type::Never, _) | (_, Type::Json) | (Type::Int, Type::Number) | (Type::Enum(_), Type::String) => true,
        (Type::Json, _) => casting && parsed_in(want, |_| true).is_none(),
        (_, Type::Optional(want)) => conforms(required(have), want, casting),
        (Type::List(have), Type::List(want)) | (Type::Map(have), Type::Map(want)) => conforms(have, want, casting),
        (Type::Enum(have), Type::Enum(want)) => {
            Arc::ptr_eq(have, want) || have.iter().all(|member| want.binary_search(member).is_ok())
        }
        (Type::Record(have), Type::Record(want)) => {
            let has =
                |(name, want): &(Text, Type)| field_of(have, name).is_some_and(|have| conforms(have, want, casting));
            Arc::ptr_eq(have, want) || want.iter().all(has)
        }
        _ => have == want,
    }
}

/// Whether `{}` can stand for a record of this type.
pub(crate) fn takes_empty_map(ty: &Type) -> bool {
    matches!(required(ty), Type::Record(fields) if fields.iter().all(|(_, field)| admits_null(field)))
}

/// The narrowest type that covers all of these, or `json` where they differ in kind.
pub(crate) fn join_or_json(types: &[&Type]) -> Type {
    joined(types, true).unwrap_or(Type::Json)
}

/// The narrowest type that covers all of these, if they are of one kind.
pub(crate) fn join(types: &[&Type]) -> Option<Type> {
    joined(types, false)
}

fn joined(types: &[&Type], or_json: bool) -> Option<Type> {
    let present: Vec<_> = types.iter().map(|ty| required(ty)).filter(|ty| **ty != Type::Never).collect();
    let ty = joined_present(&present, or_json).or(or_json.then_some(Type::Json))?;
    Some(if types.iter().any(|ty| admits_null(ty)) { optional(ty) } else { ty })
}

fn joined_present(types: &[&Type], or_json: bool) -> Option<Type> {
    let Some(first) = types.first() else { return Some(Type::Never) };
    let all = |test: fn(&Type) -> bool| types.iter().all(|ty| test(ty));
    let inner = || {
        let inner = types
            .iter()
            .filter_map(|ty| if let Type::List(inner) | Type::Map(inner) = ty { Some(&**inner) } else { None });
        joined(&inner.collect::<Vec<_>>(), or_json)
    };
    if types.iter().skip(1).all(|ty| ty == first) {
        Some((*first).clone())
    } else if types.contains(&&Type::Json) {
        Some(Type::Json)
    } else if all(|ty| matches!(ty, Type::Int | Type::Number)) {
        Some(Type::Number)
    } else if all(|ty| matches!(ty, Type::Enum(_))) {
        let members = types.iter().flat_map(|ty| if let Type::Enum(members) = ty { &**members } else { &[] });
        Some(Type::Enum(members.cloned().collect::<BTreeSet<_>>().into_iter().collect()))
    } else if all(|ty| matches!(ty, Type::Enum(_) | Type::String)) {
        Some(Type::String)
    } else if all(|ty| matches!(ty, Type::List(_))) {
        inner().map(list_of)
    } else if all(|ty| matches!(ty, Type::Map(_))) {
        inner().map(map_of)
    } else if all(|ty| matches!(ty, Type::Record(_)) || is_empty_map(ty)) {
        Some(joined_records(types))
    } else {
        None
    }
}

fn is_empty_map(ty: &Type) -> bool {
    matches!(ty, Type::Map(value) if **value == Type::Never)
}

fn joined_records(records: &[&Type]) -> Type {
    let mut fields = BTreeMap::<&Text, Vec<&Type>>::new();
    for (name, ty) in records.iter().flat_map(|ty| if let Type::Record(fields) = ty { &**fields } else { &[] }) {
        fields.entry(name).or_default().push(ty);
    }
    let field = |(name, types): (&Text, Vec<&Type>)| {
        let ty = join_or_json(&types);
        (name.clone(), if types.len() < records.len() { optional(ty) } else { ty })
    };
    Type::Record(fields.into_iter().map(field).collect())
}

/// Why `==` does not take two types.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Incomparable {
    /// Neither side says what kind of value is meant.
    BothJson,
    /// They can never be equal.
    Kinds,
}

/// The type that `own` is read as when it is compared with `other`: itself, with its `json` parts given a kind.
pub(crate) fn compared_as(own: &Type, other: &Type) -> Result<Type, Incomparable> {
    let ty = match (required(own), required(other)) {
        (Type::Never, _) | (_, Type::Never) => return Ok(own.clone()),
        (Type::Json, other) if holds_json(other) => return Err(Incomparable::BothJson),
        (Type::Json, other) => optional(loosen(other)),
        (own, Type::Json) => own.clone(),
        (Type::List(own), Type::List(other)) => list_of(compared_as(own, other)?),
        (Type::Map(own), Type::Map(other)) => map_of(compared_as(own, other)?),
        (Type::Record(own), Type::Record(other)) if !Arc::ptr_eq(own, other) => {
            let field = |(name, ty): &(Text, Type)| match field_of(other, name).map(|other| compared_as(ty, other)) {
                Some(Ok(ty)) => Ok((name.clone(), ty)),
                // Whole records compare as they are, so that a call can be compared with an earlier one.
                Some(Err(Incomparable::BothJson)) => Ok((name.clone(), ty.clone())),
                None if admits_null(ty) => Ok((name.clone(), ty.clone())),
                None | Some(Err(Incomparable::Kinds)) => Err(Incomparable::Kinds),
            };
            Type::Record(own.iter().map(field).collect::<Result<_, _>>()?)
        }
        (own, other) if is_empty_map(own) && takes_empty_map(other) => other.clone(),
        (own, other) if takes_empty_map(own) && is_empty_map(other) => own.clone(),
        (own @ Type::Record(_), Type::Record(_))
        | (own @ (Type::Int | Type::Number), Type::Int | Type::Number)
        | (own @ (Type::String | Type::Enum(_)), Type::String | Type::Enum(_)) => own.clone(),
        (own, other) if own == other => own.clone(),
        _ => return Err(Incomparable::Kinds),
    };
    Ok(if admits_null(own) { optional(ty) } else { ty })
}

fn holds_json(ty: &Type) -> bool {
    match ty {
        Type::List(inner) | Type::Map(inner) | Type::Optional(inner) => holds_json(inner),
        _ => *ty == Type::Json,
    }
}

/// Every value of the same kind: `2.5` is simply unequal to an int, and so is any string to an enum.
pub(crate) fn loosen(ty: &Type) -> Type {
    match ty {
        Type::Never => Type::Json,
        Type::Int => Type::Number,
        Type::Enum(_) => Type::String,
        Type::List(element) => list_of(loosen(element)),
        Type::Map(value) => map_of(loosen(value)),
        Type::Optional(inner) => optional(loosen(inner)),
        Type::Record(fields) => {
            Type::Record(fields.iter().map(|(name, field)| (name.clone(), loosen(field))).collect())
        }
        _ => ty.clone(),
    }
}
