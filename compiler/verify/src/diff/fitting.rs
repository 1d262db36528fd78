//! Whether JSON fits a shape, as conditions on the value that the joint shape gives it.
//!
//! That value does not show everything: `null` looks like absent, an undeclared key is gone, and a number has been
//! rounded. So each condition errs towards `true`, and says where it did, for the search to try JSON by hand there.

use aura_contract::shape::{Check, Extra, FieldShape, ListShape, RecordShape};
use aura_contract::{Builtin, Shape, Text};
use aura_ir::expr::{Comprehension, Step, Variable};
use aura_ir::{Expr, ExprKind, Span, Type};

use super::shapes::{core, field};

/// A step into JSON.
#[derive(Clone, Debug)]
pub(super) enum Segment {
    Field(Text),
    Element,
    Member,
}

/// A place where the value does not tell whether the stricter shape refuses it.
#[derive(Clone, Debug)]
pub(super) struct Blind {
    pub(super) place: Vec<Segment>,
    /// What the more lenient version takes there.
    pub(super) lenient: Shape,
}

/// True of every value at `at` that fits `own`, beyond what `joint` says already.
pub(super) fn may_fit(own: &Shape, joint: &Shape, at: &Expr) -> Expr {
    fits(own, own.admits_null(), joint, at)
}

fn fits(own: &Shape, admits_null: bool, joint: &Shape, at: &Expr) -> Expr {
    let present = match (core(own), core(joint)) {
        (own, joint) if own == joint && admits_null => return truth(true),
        (own, joint) if own == joint => truth(true),
        (Shape::List(list), joint) => {
            let item = if let Shape::List(joint) = joint { &joint.item } else { &Shape::Json };
            let items = cast(at, outer_list(list));
            or_false(not(any(items, |at| not(may_fit(&list.item, item, at)))))
        }
        (Shape::Map(own), joint) => {
            let item = if let Shape::Map(joint) = joint { joint } else { &Shape::Json };
            or_false(not(any(members(at), |at| not(may_fit(own, item, at)))))
        }
        (Shape::Record(own), joint) => {
            let joint = if let Shape::Record(joint) = joint { Some(joint) } else { None };
            let declared = own.fields.iter().filter_map(|own| match joint.and_then(|joint| field(joint, &own.name)) {
                Some(joint) if joint == own => None,
                joint => {
                    let joint = joint.map_or(&Shape::Json, |joint| &joint.shape);
                    Some(fits(&own.shape, may_be_absent(own), joint, &child(at, &own.name)))
                }
            });
            let others = joint.filter(|_| own.extra == Extra::Refuse).into_iter().flat_map(|joint| &joint.fields);
            let others = others.filter(|other| field(own, &other.name).is_none());
            let absent = others.map(|other| is_null(&child(at, &other.name)));
            let is_object = can_cast(at, Shape::Map(Shape::Json.into()));
            not(any_of(std::iter::once(is_object).chain(declared).chain(absent).map(not)))
        }
        (Shape::Json | Shape::Checked(_), _) => truth(true),
        (scalar, _) => {
            let is_huge = ["1e99", "-1e99"].iter().any(|json| scalar.decode(json).is_ok());
            return by_kind(at, admits_null, can_cast(at, scalar.clone()), is_huge);
        }
    };
    choose(is_null(at), truth(admits_null), present)
}

/// Collects the places where a comparison is blind.
#[derive(Default)]
pub(super) struct Refusals {
    pub(super) blind: Vec<Blind>,
    place: Vec<Segment>,
}

impl Refusals {
    /// True of every value at `at` whose JSON fits `lenient` and not `strict`.
    pub(super) fn may_refuse(&mut self, lenient: &Shape, strict: &Shape, at: &Expr) -> Expr {
        self.refuses(lenient, strict, lenient.admits_null() && !strict.admits_null(), at)
    }

    fn refuses(&mut self, lenient: &Shape, strict: &Shape, refuses_null: bool, at: &Expr) -> Expr {
        let present = match (core(lenient), core(strict)) {
            (lenient, strict) if lenient == strict => truth(false),
            (_, Shape::Json) => truth(false),
            (Shape::Record(_) | Shape::Map(_), Shape::Map(item)) if **item == Shape::Json => truth(false),
            (Shape::List(lenient_list), Shape::List(strict)) => {
                let repeats = (strict.unique && !lenient_list.unique).then(|| self.blind(lenient));
                let item =
                    |at: &Expr| self.inside(Segment::Element, |it| it.may_refuse(&lenient_list.item, &strict.item, at));
                let items = any(at.clone(), item);
                any_of([not(can_cast(at, outer_list(strict))), items].into_iter().chain(repeats))
            }
            (Shape::Map(lenient), Shape::Map(strict)) => {
                any(members(at), |at| self.inside(Segment::Member, |it| it.may_refuse(lenient, strict, at)))
            }
            (Shape::Record(lenient_record), Shape::Record(strict)) => {
                self.in_record(lenient, lenient_record, strict, at)
            }
            (lenient, strict @ Shape::Checked(_)) => {
                let is_among = alternatives(lenient).iter().all(|shape| alternatives(strict).contains(shape));
                if is_among { truth(false) } else { self.blind(lenient) }
            }
            (_, Shape::List(_) | Shape::Map(_) | Shape::Record(_) | Shape::Time) => self.blind(lenient),
            (lenient, scalar) => {
                let is_whole = |shape: &Shape| matches!(shape, Shape::Number(number) if number.integer);
                // `1.0000000000000000001` reads as 1, and is no int.
                let fraction = (is_whole(scalar) && !is_whole(lenient)).then(|| self.blind(lenient));
                let is_huge = match lenient {
                    Shape::Checked(_) => true,
                    _ => ["1e99", "-1e99"]
                        .iter()
                        .any(|json| lenient.decode(json).is_ok() && scalar.decode(json).is_err()),
                };
                let readable = any_of(std::iter::once(not(can_cast(at, scalar.clone()))).chain(fraction));
                return by_kind(at, refuses_null, readable, is_huge);
            }
        };
        choose(is_null(at), truth(refuses_null), present)
    }

    fn in_record(&mut self, shape: &Shape, lenient: &RecordShape, strict: &RecordShape, at: &Expr) -> Expr {
        let is_open = lenient.extra != Extra::Refuse;
        let mut causes = Vec::new();
        for own in &strict.fields {
            causes.push(self.inside(Segment::Field(own.name.clone()), |it| match field(lenient, &own.name) {
                Some(other) => {
                    let refuses_null = may_be_absent(other) && !may_be_absent(own);
                    it.refuses(&other.shape, &own.shape, refuses_null, &child(at, &own.name))
                }
                None if is_open && own.shape != Shape::Json => it.blind(&Shape::Json),
                None => truth(!may_be_absent(own)),
            }));
        }
        // A record that ends in `..` still refuses a declared key in another letter case.
        let is_variant = |name: &str| strict.fields.iter().any(|own| own.name.to_lowercase() == name.to_lowercase());
        for other in lenient.fields.iter().filter(|other| field(strict, &other.name).is_none()) {
            if strict.extra == Extra::Refuse || (strict.extra == Extra::Keep && is_variant(&other.name)) {
                causes.push(self.inside(Segment::Field(other.name.clone()), |it| it.blind(&other.shape)));
            }
        }
        let lets_variant_in = |own: &&FieldShape| lenient.extra == Extra::Drop || field(lenient, &own.name).is_none();
        let undeclared = match strict.extra {
            Extra::Refuse if is_open => Some("undeclared".into()),
            Extra::Keep if is_open => strict.fields.iter().find(lets_variant_in).map(|own| other_case(&own.name)),
            _ => None,
        };
        causes.extend(undeclared.map(|name| self.inside(Segment::Field(name), |it| it.blind(&Shape::Json))));
        if !strict.conditions.iter().all(|condition| lenient.conditions.contains(condition)) {
            causes.push(self.blind(shape));
        }
        any_of(causes)
    }

    fn inside(&mut self, segment: Segment, work: impl FnOnce(&mut Self) -> Expr) -> Expr {
        self.place.push(segment);
        let condition = work(self);
        self.place.pop();
        condition
    }

    fn blind(&mut self, lenient: &Shape) -> Expr {
        self.blind.push(Blind { place: self.place.clone(), lenient: lenient.clone() });
        truth(true)
    }
}

fn alternatives(shape: &Shape) -> &[Shape] {
    match shape {
        Shape::Checked(check) if let Check::AnyOf(all) = &**check => all,
        _ => std::slice::from_ref(shape),
    }
}

fn may_be_absent(field: &FieldShape) -> bool {
    field.default.is_some() || field.shape.admits_null()
}

fn other_case(name: &str) -> Text {
    if name == name.to_lowercase() { name.to_uppercase().into() } else { name.to_lowercase().into() }
}

fn outer_list(list: &ListShape) -> Shape {
    Shape::List(ListShape { item: Shape::Json, unique: false, ..*list }.into())
}

pub(super) fn json(kind: ExprKind) -> Expr {
    Expr::new(kind, Type::Json, Span::default())
}

fn test(kind: ExprKind) -> Expr {
    Expr::new(kind, Type::Bool, Span::default())
}

fn truth(value: bool) -> Expr {
    Expr::bool(value, Span::default())
}

pub(super) fn constant(expr: &Expr) -> Option<bool> {
    if let ExprKind::Literal(aura_contract::Value::Bool(value)) = expr.kind { Some(value) } else { None }
}

fn child(at: &Expr, name: &Text) -> Expr {
    json(ExprKind::Field(at.clone(), name.clone()))
}

fn not(expr: Expr) -> Expr {
    constant(&expr).map_or_else(|| test(ExprKind::Not(expr)), |value| truth(!value))
}

fn any_of(parts: impl IntoIterator<Item = Expr>) -> Expr {
    let parts: Vec<_> = parts.into_iter().filter(|part| constant(part) != Some(false)).collect();
    if parts.is_empty() || parts.iter().any(|part| constant(part) == Some(true)) {
        return truth(!parts.is_empty());
    }
    test(ExprKind::Or(parts))
}

fn choose(condition: Expr, then: Expr, otherwise: Expr) -> Expr {
    let is_same = constant(&then).is_some() && constant(&then) == constant(&otherwise);
    if is_same { then } else { test(ExprKind::If(condition, then, otherwise)) }
}

fn or_false(expr: Expr) -> Expr {
    test(ExprKind::Try(expr, truth(false)))
}

fn is_null(at: &Expr) -> Expr {
    or_false(test(ExprKind::IsNull(at.clone())))
}

/// Reading a number that is out of range fails, which tells the third case from the others.
fn by_kind(at: &Expr, if_null: bool, if_readable: Expr, if_huge: bool) -> Expr {
    test(ExprKind::Try(
        test(ExprKind::If(test(ExprKind::IsNull(at.clone())), truth(if_null), if_readable)),
        truth(if_huge),
    ))
}

fn cast(at: &Expr, shape: Shape) -> Expr {
    json(ExprKind::Cast(at.clone(), shape))
}

fn can_cast(at: &Expr, shape: Shape) -> Expr {
    or_false(test(ExprKind::If(test(ExprKind::IsNull(cast(at, shape))), truth(true), truth(true))))
}

fn members(at: &Expr) -> Expr {
    let map =
        Expr::new(ExprKind::Cast(at.clone(), Shape::Map(Shape::Json.into())), Type::Map(Type::Json.into()), at.span);
    Expr::new(ExprKind::Call(Builtin::Values, vec![map]), Type::List(Type::Json.into()), at.span)
}

/// Whether some element of the list meets the condition.
fn any(list: Expr, condition: impl FnOnce(&Expr) -> Expr) -> Expr {
    let mut outer = Variable(0);
    list.walk(&mut |expr| {
        if let ExprKind::Variable(variable) = expr.kind {
            outer = variable;
        }
    });
    let element = Variable(outer.0 + 1);
    let head = condition(&json(ExprKind::Variable(element)));
    let list = Expr::new(list.kind.clone(), Type::List(Type::Json.into()), list.span);
    let each = ExprKind::Comprehension(Comprehension { steps: vec![Step::For(element, list)], head });
    test(ExprKind::Call(Builtin::Any, vec![Expr::new(each, Type::List(Type::Bool.into()), Span::default())]))
}
