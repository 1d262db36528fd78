//! Turns a model of a layout into the steps of a trace.

use std::borrow::Cow;
use std::collections::BTreeMap;

use aura_contract::trace::Step;
use aura_contract::{Decimal, Event, EventKind};
use indexmap::IndexSet;

use super::inputs::{Inputs, Round};
use super::layout::Layout;
use super::{Trace, answers};
use crate::model::{Attribute, Kind, Root, Symbol, Tool, World, decimal};
use crate::smt::{Integer, Model, Term};

/// What differs from one time round to the next, of that which differs between the first and the last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Variety {
    Strings,
    Numbers,
}

impl Variety {
    /// The first is the only one that a layout with nothing repeated needs.
    pub(super) const ALL: [Option<Self>; 3] = [Some(Self::Strings), Some(Self::Numbers), None];
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Act {
    Start,
    Cancel,
    Answer,
}

/// Something that a slot's call does at a moment, in one time round.
#[derive(Clone, Copy)]
struct Happening {
    moment: Integer,
    slot: usize,
    act: Act,
    round: usize,
    /// How many more stretches than one lie before it.
    shifts: usize,
}

pub(super) fn trace(world: &World<'_>, layout: &Layout, model: &Model, variety: Option<Variety>) -> Option<Trace> {
    let clocks = model.applications.iter().filter_map(|clock| match world.meaning(*clock)? {
        (Symbol::Event(Attribute::Clock), moment) => Some((model.value(moment[0]), decimal(model, *clock)?)),
        _ => None,
    });
    let clocks: BTreeMap<_, _> = clocks.filter(|(moment, _)| *moment >= 0).collect();
    let time_at =
        |moment: Integer| clocks.range(..=moment).next_back().or(clocks.first_key_value()).map(|(_, time)| *time);
    let time_of = |slot| time_at(model.value(Layout::moment(slot))).unwrap_or_default();
    let stretch = time_of(layout.repeated.end).checked_sub(time_of(layout.repeated.start))?;

    let inputs = Inputs::new(world, model);
    let mut writer = Writer {
        world,
        layout,
        model,
        variety,
        inputs,
        sessions: IndexSet::new(),
        ids: IndexSet::new(),
        steps: Vec::new(),
    };
    for happening in happenings(world, layout, model) {
        let shift = stretch.checked_mul((happening.shifts as i64).into())?;
        writer.write(happening, time_at(happening.moment).and_then(|time| time.checked_add(shift)))?;
    }
    Some(writer.steps)
}

/// In order, with the repeated stretch written out.
fn happenings(world: &World<'_>, layout: &Layout, model: &Model) -> Vec<Happening> {
    let mut once = Vec::new();
    for slot in 0..=layout.slots.len() {
        let event = Layout::moment(slot);
        let (tool, holds) = (world.tool_in(model, event), |attribute| model.holds(world.get(attribute, event)));
        let runs = tool > Tool::END && slot < layout.slots.len();
        let acts = [
            (tool != Tool::NOTHING || slot == layout.slots.len(), Act::Start, event),
            (runs && holds(Attribute::Cancelled), Act::Cancel, world.finish(event)),
            (runs && (holds(Attribute::Delivered) || holds(Attribute::Errored)), Act::Answer, world.answer(event)),
        ];
        let happen =
            acts.into_iter().filter(|(happens, _, moment)| *happens && model.holds(moment.at_most(world.horizon())));
        once.extend(happen.map(|(_, act, moment)| Happening {
            moment: model.value(moment),
            slot,
            act,
            round: 0,
            shifts: 0,
        }));
    }
    let answer = once.last().filter(|_| layout.is_answered).map(|call| Happening { act: Act::Answer, ..*call });
    once.extend(answer);
    once.sort_by_key(|happening| happening.moment);

    let more = (0..).zip(layout.repeat_bits(world)).map(|(place, bit)| usize::from(model.holds(bit)) << place).sum();
    let is_repeated = |happening: &&Happening| layout.repeated.contains(&happening.slot);
    let (early, late) = once.split_at(
        once.partition_point(|happening| happening.moment < model.value(Layout::moment(layout.repeated.end))),
    );
    let mut all = early.to_vec();
    for round in 1..=more {
        all.extend(early.iter().filter(is_repeated).map(|happening| Happening { round, shifts: round, ..*happening }));
    }
    for happening in late {
        all.extend((0..=if is_repeated(&happening) { more } else { 0 }).map(|round| Happening {
            round,
            shifts: more,
            ..*happening
        }));
    }
    all
}

struct Writer<'a> {
    world: &'a World<'a>,
    layout: &'a Layout,
    model: &'a Model,
    variety: Option<Variety>,
    inputs: Inputs<'a>,
    /// Those that are open, in order.
    sessions: IndexSet<(Integer, usize)>,
    /// By slot and round, in order.
    ids: IndexSet<(usize, usize)>,
    steps: Trace,
}

impl Writer<'_> {
    fn write(&mut self, Happening { moment, slot, act, round, .. }: Happening, at: Option<Decimal>) -> Option<()> {
        let (world, model, event) = (self.world, self.model, Layout::moment(slot));
        let last = Layout::moment(slot + self.layout.repeated.len());
        let [ours, theirs] = [event, last].map(|event| model.value(world.get(Attribute::Session, event)));
        self.inputs.round = None;
        let session = self.open(ours, if ours != theirs && self.variety.is_some() { round } else { 0 }, at)?;
        self.inputs.round =
            self.variety.filter(|_| round > 0).map(|variety| Round { number: round, last: model.value(last), variety });

        let (tool, call) = (world.tool_in(model, event), model.value(event));
        // With two policies, the last event may be a call that only one of them takes.
        let taken = world.sides().find_map(|rules| Some((rules.side.reading, rules.side.route(tool)?.1)));
        let mut id = || Cow::from((self.ids.insert_full((slot, round)).0 + 1).to_string());
        let kind = match (act, tool, taken) {
            (_, Tool::NOTHING, _) => None,
            (_, Tool::END, _) => Some(EventKind::End),
            (_, Tool::MESSAGE, _) => {
                if model.holds(world.get(Attribute::Resets, event)) {
                    self.push(&session, Some(EventKind::End), at);
                }
                Some(EventKind::User { text: self.message(event)?.into() })
            }
            (Act::Start, _, Some((reading, signature))) => {
                let (id, args) = (id(), self.inputs.json(Root::Args(reading), call, &signature.args)?);
                let name = world
                    .catalog
                    .name(tool)
                    .map(Into::into)
                    .or_else(|| self.inputs.spell(world.get(Attribute::Name, event), "tool"))?;
                let args = if args == "null" { "{}".into() } else { args.into() };
                let cwd = self.inputs.text(Root::CallFolder, call, "/folder").map(|folder| folder.to_string().into());
                Some(EventKind::Call { id, tool: name.to_string().into(), args, cwd })
            }
            (Act::Answer, _, Some((reading, signature))) => {
                let error = !model.holds(world.get(Attribute::Delivered, event));
                let value = if error {
                    "null".into()
                } else {
                    self.inputs.json(Root::Result(reading), call, &signature.result)?
                };
                Some(EventKind::Result { id: id(), value: value.into(), error })
            }
            (Act::Cancel, ..) => Some(EventKind::Cancel { id: id() }),
            (.., None) => return None,
        };
        let is_asked = matches!(kind, Some(EventKind::Call { .. } | EventKind::Result { .. } | EventKind::End));
        // The answer to the call at the horizon is written at the call's own moment.
        let moment = if act == Act::Answer { model.value(world.answer(event)) } else { moment };
        let probes = if is_asked { answers::at(world, model, &mut self.inputs, moment)? } else { Vec::new() };
        self.push(&session, kind, at);
        self.steps.last_mut()?.probes = probes;
        Some(())
    }

    fn push(&mut self, session: &str, kind: Option<EventKind<'static>>, at: Option<Decimal>) {
        let event = kind.map(|kind| Event { session: session.to_owned().into(), kind });
        self.steps.push(Step { at, event, approved: true, ..Step::default() });
    }

    /// The session's name, after opening it if it is new.
    fn open(&mut self, session: Integer, round: usize, at: Option<Decimal>) -> Option<String> {
        let (position, is_new) = self.sessions.insert_full((session, round));
        let name = format!("s{}", position + 1);
        if is_new {
            let context = self.inputs.json(Root::Context(0), session, &self.world.rules(0).policy.context)?.into();
            let folder = self.inputs.text(Root::Folder, session, "/folder");
            let cwd = self
                .inputs
                .is_present(Root::Folder, session)
                .then(|| folder.unwrap_or("/folder".into()).to_string().into());
            self.push(&name, Some(EventKind::Open { context, cwd }), at);
        }
        Some(name)
    }

    /// Its text as the rules read it, and then whatever the user is to have typed.
    fn message(&mut self, event: Term) -> Option<String> {
        let mut words = Vec::from_iter(self.inputs.text(Root::Message, self.model.value(event), "message"));
        for &application in self.model.applications.iter().filter(|application| self.model.holds(**application)) {
            let Some((Symbol::Typed(kind), operands)) =
                self.world.meaning(application).filter(|(_, operands)| operands.first() == Some(&event))
            else {
                continue;
            };
            let word = if kind == Kind::Number {
                decimal(self.model, operands[1])?.to_string().into()
            } else {
                self.inputs.spell(operands[1], "word")?
            };
            words.extend((!words.contains(&word)).then_some(word));
        }
        Some(if words.is_empty() { "Go on.".into() } else { words.join(" ") })
    }
}
