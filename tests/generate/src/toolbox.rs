//! The tools of a scenario, which its policy and its traces both know, and the selectors over them.

use crate::Size;
use crate::dice::Dice;
use crate::scope::{Field, Scope, Type};

/// Every tool has these arguments, and every declared result these fields.
const CORE: &[Field] = &[("key", Type::String), ("n", Type::Int)];

/// A name has the same type wherever it occurs, so that selectors can mix tools.
const EXTRA: &[Field] = &[
    ("amount", Type::Number),
    ("flag", Type::Bool),
    ("to", Type::String),
    ("tag", Type::Enum),
    ("when", Type::Time),
    ("wait", Type::Duration),
    ("spec", Type::Json),
    ("note", Type::Optional(&Type::String)),
    ("limit", Type::Optional(&Type::Number)),
    ("owner", Type::Optional(&Type::Item)),
    ("names", Type::List(&Type::String)),
    ("counts", Type::List(&Type::Int)),
    ("items", Type::List(&Type::Item)),
    ("rates", Type::Map(&Type::Number)),
];

/// The fields of an object whose type is `json`.
pub const JSON_FIELDS: &[Field] = &[("key", Type::Json), ("n", Type::Json), ("names", Type::Json)];

/// The fields of the context, in a policy that declares one.
pub const CONTEXT: &[Field] = &[("user", Type::String), ("level", Type::Optional(&Type::Int))];

pub const EFFECTS: &[&str] = &["@write", "@billable"];

#[derive(Clone, Debug)]
pub struct Tool {
    /// `*` for the node that takes all other tools.
    pub name: &'static str,
    pub args: Vec<Field>,
    /// Whether its parameters end in `..`.
    pub is_open: bool,
    /// `None` is `json`.
    pub result: Option<Vec<Field>>,
    pub effects: Vec<&'static str>,
    /// The effects that only some calls have.
    pub conditional_effects: Vec<&'static str>,
}

#[derive(Clone, Debug)]
pub struct Toolbox {
    pub tools: Vec<Tool>,
    pub has_context: bool,
}

/// A selector, and the tools whose calls it may take.
pub struct Selection<'t> {
    pub text: String,
    pub tools: Vec<&'t Tool>,
}

impl Toolbox {
    pub fn new(dice: &mut Dice, size: Size) -> Self {
        let mut extra = EXTRA.to_vec();
        dice.shuffle(&mut extra);
        let (shared, own) = extra.split_at(if size == Size::Small { 2 } else { 6 });
        let fields = |dice: &mut Dice| [CORE, shared, &dice.some(own, 10)].concat();
        let mut names = ["get_a", "put_a", "get_b", "put_b"][..2 + dice.below(3)].to_vec();
        names.extend(dice.percent(20).then_some("*"));
        let tools = names.into_iter().map(|name| {
            let (effects, conditional_effects) = dice.some(EFFECTS, 40).into_iter().partition(|_| dice.percent(55));
            let is_declared = name != "*";
            Tool {
                name,
                args: if is_declared { fields(dice) } else { JSON_FIELDS.to_vec() },
                is_open: !is_declared || dice.percent(15),
                result: (is_declared && dice.percent(85)).then(|| fields(dice)),
                effects,
                conditional_effects,
            }
        });
        Self { tools: tools.collect(), has_context: dice.percent(50) }
    }

    /// The tools that have names.
    pub fn declared(&self) -> Vec<&Tool> {
        self.tools.iter().filter(|tool| tool.name != "*").collect()
    }

    pub fn select(&self, dice: &mut Dice) -> Selection<'_> {
        let mut selection = self.select_one(dice);
        if dice.percent(30) {
            let other = self.select_one(dice);
            selection.text = format!("{} | {}", selection.text, other.text);
            selection.tools.extend(other.tools);
        }
        selection
    }

    fn select_one(&self, dice: &mut Dice) -> Selection<'_> {
        let selection = |text: &str, takes: &dyn Fn(&Tool) -> bool| Selection {
            text: text.to_owned(),
            tools: self.tools.iter().filter(|tool| takes(tool)).collect(),
        };
        let (effect, prefix) = (dice.pick(EFFECTS), dice.pick(&["get_", "put_"]));
        let by_effect =
            selection(effect, &|tool| tool.effects.contains(&effect) || tool.conditional_effects.contains(&effect));
        match dice.below(10) {
            0 | 1 => selection("*", &|_| true),
            2 => selection(&format!("\"{prefix}*\""), &|tool| tool.name == "*" || tool.name.starts_with(prefix)),
            3 | 4 if !by_effect.tools.is_empty() => by_effect,
            _ => {
                let name = dice.pick(&self.declared()).name;
                selection(name, &|tool| tool.name == name)
            }
        }
    }

    /// Adds the context's fields, under that path.
    pub fn with_context(&self, scope: Scope, base: &str) -> Scope {
        if self.has_context { scope.with_fields(base, CONTEXT) } else { scope }
    }
}

/// What to do with a field that is `json` for only some of a selection's tools.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mixed {
    /// History has one type for all of its entries.
    ReadAsJson,
    /// The clauses of an `each` must be well typed for every tool.
    LeaveOut,
}

impl Selection<'_> {
    /// The arguments that all of its tools have.
    pub fn args(&self, mixed: Mixed) -> Vec<Field> {
        common(self.tools.iter().map(|tool| tool.args.as_slice()), mixed)
    }

    /// The fields that all of their results have.
    pub fn result(&self, mixed: Mixed) -> Vec<Field> {
        common(self.tools.iter().map(|tool| tool.result.as_deref().unwrap_or(JSON_FIELDS)), mixed)
    }
}

fn common<'f>(lists: impl Iterator<Item = &'f [Field]>, mixed: Mixed) -> Vec<Field> {
    let shared = lists.map(<[Field]>::to_vec).reduce(|kept, list| {
        let join = |(name, ty): Field| {
            let (_, other) = list.iter().find(|(other, _)| *other == name)?;
            if *other == ty { Some((name, ty)) } else { (mixed == Mixed::ReadAsJson).then_some((name, Type::Json)) }
        };
        kept.into_iter().filter_map(join).collect()
    });
    shared.unwrap_or_default()
}
