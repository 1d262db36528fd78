//! Writes what the probes answer at one event of a trace.

use aura_contract::json::quote;
use aura_contract::probe::{Answer, Probe};
use indexmap::IndexMap;

use super::inputs::Inputs;
use crate::model::{Kind, Root, Symbol, World, decimal};
use crate::smt::{Integer, Model, Term};

/// The answers that the model cares about at that moment. A probe that is not to answer is listed without one.
pub(super) fn at(world: &World<'_>, model: &Model, inputs: &mut Inputs<'_>, moment: Integer) -> Option<Vec<Answer>> {
    let mut runs = IndexMap::<_, IndexMap<_, _>>::new();
    for &application in &model.applications {
        if let Some((Symbol::Inquiry(probe), operands)) = world.meaning(application)
            && model.value(operands[0]) == moment
        {
            runs.entry(probe).or_default().insert(model.value(application), (application, operands));
        }
    }
    let mut answers = Vec::new();
    for (position, runs) in runs {
        let (probe, first) = (world.probe(position), answers.len());
        for (value, (inquiry, operands)) in &runs {
            let is_answered = model.holds(world.apply(Symbol::Answered(position), &[*inquiry]));
            let answer =
                if is_answered { Some(inputs.json(Root::Answer(position), *value, &probe.result)?) } else { None };
            let args = (runs.len() > 1).then(|| arguments(world, model, inputs, &probe, &operands[1..])).flatten();
            answers.push(Answer { probe: probe.name.clone(), args, answer, error: None });
        }
        // The first answer that fits is taken, and one without arguments fits any.
        answers[first..].sort_by_key(|answer| answer.args.is_none());
        answers.last_mut().into_iter().for_each(|last| last.args = None);
    }
    Some(answers)
}

/// The arguments as a JSON object, if they are all strings and numbers.
fn arguments(
    world: &World<'_>,
    model: &Model,
    inputs: &mut Inputs<'_>,
    probe: &Probe,
    tokens: &[Term],
) -> Option<String> {
    let mut members = Vec::new();
    for ((name, shape), token) in probe.parameters.iter().zip(tokens) {
        let number = model.applications.iter().find_map(|code| match world.meaning(*code)? {
            (Symbol::Code(Kind::Number), number) if model.value(*code) == model.value(*token) => {
                decimal(model, number[0])
            }
            _ => None,
        });
        let json = number.map(|number| number.to_string()).filter(|json| shape.decode(json).is_ok());
        let json =
            json.or_else(|| Some(quote(&inputs.spell(*token, name)?)).filter(|json| shape.decode(json).is_ok()))?;
        members.push(format!("{}:{json}", quote(name)));
    }
    Some(format!("{{{}}}", members.join(",")))
}
