//! Tries a few concrete calls before the solver is asked.
//!
//! Nearly every question that a check asks of a healthy node is answered by some number or string next to one that its
//! rules mention. Evaluating those takes microseconds where starting Z3 takes milliseconds.

use aura_contract::event::Mode;
use aura_contract::selector::NodeId;
use aura_contract::{Decimal, Event, EventKind, Shape, Value};
use aura_ir::{Expr, ExprKind, Policy};
use aura_reference::{Bindings, Failure, Reference};

use super::Checker;
use super::calls::Condition;
use crate::prove::Want;

const ATTEMPTS: usize = 32;
/// How deep into a shape sample values go.
const DEPTH: usize = 6;
const SESSION: &str = "sample";
const NOW: i64 = 1_800_000_000;

/// Whether one of a few calls, in a session without history, gives each condition its outcome.
pub(super) fn finds_call(checker: &Checker, node: NodeId, conditions: &[Condition]) -> bool {
    let policy = checker.bare_policy.get_or_init(|| bare(checker.policy));
    let is_read = |input: fn(&Expr) -> bool| conditions.iter().any(|(condition, _)| condition.mentions(&input));
    let signature = &checker.policy.node(node).signature;
    let shapes = [
        Some(&signature.args),
        is_read(|expr| matches!(expr.kind, ExprKind::Context)).then_some(&policy.context),
        is_read(|expr| matches!(expr.kind, ExprKind::Result)).then_some(&signature.result),
    ];

    // Each attempt keeps most of the best inputs so far, so that rules on different arguments are met one by one.
    let mut pool = Pool::of(conditions);
    let (mut best, mut fewest) = ([const { None }; 3], usize::MAX);
    for _ in 0..ATTEMPTS {
        let inputs = std::array::from_fn(|at| shapes[at].map(|shape| pool.varied(shape, best[at].as_ref())));
        match unmet(policy, shapes, &inputs, conditions) {
            Ok(0) => return true,
            Ok(count) if count <= fewest => (best, fewest) = (inputs, count),
            Err(Failure::Exhausted) => return false,
            _ => {}
        }
    }
    false
}

/// The policy without what makes a session costly to open, none of which an expression reads.
fn bare(policy: &Policy) -> Policy {
    Policy { nodes: Vec::new(), flows: Vec::new(), workflow: None, ..policy.clone() }
}

/// How many conditions lack their outcome on these arguments, context and result. Fails if one of those does not fit.
fn unmet(
    policy: &Policy,
    shapes: [Option<&Shape>; 3],
    inputs: &[Option<Value>; 3],
    conditions: &[Condition],
) -> Result<usize, Failure> {
    let decoded = |at: usize| {
        let input = shapes[at].zip(inputs[at].as_ref());
        input.map(|(shape, value)| shape.decode(&value.to_json())).transpose().map_err(|_| Failure::Error)
    };
    let bindings = Bindings { args: decoded(0)?.unwrap_or_default(), result: decoded(2)?, ..Bindings::default() };
    let context = decoded(1)?.map_or("{}".into(), |context| context.to_json().into());
    let mut reference = Reference::new(policy, Mode::Enforce);
    let open = Event { session: SESSION.into(), kind: EventKind::Open { context, cwd: Some("/".into()) } };
    reference.submit(&open, NOW.into(), false);

    let mut unmet = 0;
    for (condition, want) in conditions {
        let is_met = match reference.evaluate(condition, SESSION, bindings.clone()) {
            Ok(value) => value == Value::Bool(*want == Want::True),
            Err(Failure::Exhausted) => return Err(Failure::Exhausted),
            Err(_) => *want == Want::NotTrue,
        };
        unmet += usize::from(!is_met);
    }
    Ok(unmet)
}

/// The scalars worth trying.
struct Pool {
    numbers: Vec<Value>,
    strings: Vec<Value>,
    random: fastrand::Rng,
}

impl Pool {
    fn of(conditions: &[Condition]) -> Self {
        let mut pool = Self { numbers: Vec::new(), strings: vec!["a".into()], random: fastrand::Rng::with_seed(0) };
        pool.add(&Decimal::ZERO.into());
        for (condition, _) in conditions {
            condition.walk(&mut |expr| {
                if let ExprKind::Literal(value) = &expr.kind {
                    pool.add(value);
                }
            });
        }
        pool.stress_outliers();
        pool
    }

    /// Among very many literals, a few attempts would miss the values that differ from them all.
    fn stress_outliers(&mut self) {
        let numbers =
            || self.numbers.iter().filter_map(|value| if let Value::Number(it) = value { Some(*it) } else { None });
        let ends = [numbers().min(), numbers().max()].into_iter().flatten().map(Value::from).collect();
        let plain = self.strings[..1].to_vec();
        for (values, outliers) in [(&mut self.numbers, ends), (&mut self.strings, plain)] {
            values.extend(outliers.into_iter().cycle().take(values.len().saturating_sub(ATTEMPTS) / 2));
        }
    }

    fn add(&mut self, literal: &Value) {
        match literal {
            Value::Number(number) => {
                let near = [number.checked_sub(Decimal::ONE), Some(*number), number.checked_add(Decimal::ONE)];
                self.numbers.extend(near.into_iter().flatten().map(Value::from));
            }
            Value::String(_) => self.strings.push(literal.clone()),
            Value::List(items) => items.iter().take(1).for_each(|item| self.add(item)),
            Value::Map(entries) => self.strings.extend(entries.first().map(|(key, _)| key.as_str().into())),
            _ => {}
        }
    }

    /// A value of the shape. Of a record that has been tried, about two fields are new.
    fn varied(&mut self, shape: &Shape, tried: Option<&Value>) -> Value {
        let (Shape::Record(record), Some(tried)) = (shape, tried) else { return self.value(shape, DEPTH) };
        Value::record(record.fields.iter().map(|field| {
            let is_kept = self.random.usize(..=record.fields.len()) >= 2;
            let kept = is_kept.then(|| tried.field(&field.name).cloned().unwrap_or_default());
            (field.name.clone(), kept.unwrap_or_else(|| self.value(&field.shape, DEPTH)))
        }))
    }

    fn value(&mut self, shape: &Shape, depth: usize) -> Value {
        let Some(depth) = depth.checked_sub(1) else { return Value::Null };
        let choices = match shape {
            Shape::Number(_) | Shape::Duration => &self.numbers[..],
            Shape::String(_) | Shape::Json | Shape::Checked(_) => &self.strings,
            Shape::OneOf(values) => values,
            Shape::Bool => return self.random.bool().into(),
            Shape::Time => return Value::time(NOW.into()),
            Shape::List(list) => return Value::list([self.value(&list.item, depth)]),
            Shape::Map(_) => return Value::map([]),
            Shape::Record(record) => {
                return Value::record(
                    record.fields.iter().map(|field| (field.name.clone(), self.value(&field.shape, depth))),
                );
            }
            Shape::Optional(_) if self.random.bool() => return Value::Null,
            Shape::Optional(inner) => return self.value(inner, depth),
        };
        self.random.choice(choices).cloned().unwrap_or_default()
    }
}
