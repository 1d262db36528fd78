//! How a claim's mood combines its conditions into properties.

use super::Read;
use super::conditions::{Kind, Placed, Reader, Variant};
use super::mood::Mood;
use super::rewrite::has;
use crate::logic::Condition::{self, All, Any};
use crate::phrase::{Item, Link, Mark};
use crate::reading::Reading;

pub const ONLY_POSSIBLE: &str = "a property can show that something is possible, but not that it always is";

/// A property, less the calls that it is about.
#[derive(PartialEq)]
pub struct Statement {
    form: Form,
    is_compound: bool,
    notes: Vec<String>,
}

#[derive(PartialEq)]
enum Form {
    /// The condition, and one under which there is nothing for it to say.
    At(String, Option<String>),
    Always(String),
    Witness(String),
    Reachable,
}

impl Statement {
    pub fn at(self, selector: &str) -> Reading {
        let at = |condition: &str| format!("at {selector}: {condition}");
        let reading = match self.form {
            Form::At(condition, idle) => Reading { idle_if: idle.as_deref().map(at), ..Reading::of(at(&condition)) },
            Form::Always(condition) => {
                Reading { idle_if: Some(at("false")), ..Reading::of(format!("always {condition}")) }
            }
            Form::Witness(condition) => {
                Reading { is_witness: true, ..Reading::of(at(&format!("not (try {condition} else false)"))) }
            }
            Form::Reachable => Reading::of(format!("reachable {selector}")),
        };
        Reading { notes: self.notes, is_compound: self.is_compound, ..reading }
    }
}

fn all<'a>(conditions: impl IntoIterator<Item = &'a Placed>) -> Condition {
    All(conditions.into_iter().map(|placed| placed.condition.clone()).collect())
}

/// Joins what "and" and "or" stand between, where that is two tests of one kind.
fn grouped(conditions: Vec<Placed>, joins: impl Fn(&Placed, &Placed) -> Option<Mark>) -> Vec<Placed> {
    let mut groups: Vec<Placed> = Vec::new();
    for next in conditions {
        match groups.last_mut().and_then(|last| Some((joins(last, &next)?, last))) {
            Some((joint, last)) => {
                let parts = vec![last.condition.clone(), next.condition];
                last.condition = if joint == Mark::Or { Any(parts) } else { All(parts) };
            }
            None => groups.push(next),
        }
    }
    groups
}

/// Among the conditions that say which calls are meant, "and" lists cases just as "or" does. That covers the most calls.
fn cases(conditions: Vec<Placed>) -> Condition {
    let is_like =
        |last: &Placed, next: &Placed| last.link.is_none() && next.link.is_none() && last.family == next.family;
    let groups = grouped(conditions, |last, next| next.joint.filter(|_| is_like(last, next)).map(|_| Mark::Or));
    Any(groups.chunk_by(|_, next| next.joint.is_none()).map(all).collect())
}

/// What is demanded, with "and" and "or" in their plain senses.
pub fn demand(conditions: Vec<Placed>) -> Read<Condition> {
    let has_or = conditions.iter().any(|placed| placed.joint == Some(Mark::Or));
    if has_or && conditions.iter().any(|placed| placed.joint == Some(Mark::And)) {
        return Err("it mixes `and` with `or`".into());
    }
    Ok(all(&grouped(conditions, |_, next| next.joint)))
}

impl Reader<'_> {
    /// The claim as properties of this tool's calls.
    pub fn statements(&mut self, field: Option<&Vec<Vec<String>>>) -> Read<Vec<Statement>> {
        let conditions = self.main_conditions(field)?;
        // With no rules nothing asks, so that only some calls ask would seem to say nothing.
        let limits_asking = self.mood == Mood::Only && conditions.iter().any(|it| it.link == Some(Link::Needs));
        let is_compound = !limits_asking && conditions.iter().skip(1).any(|placed| placed.joint.is_none());
        let forms = match self.mood {
            _ if self.variant == Variant::Reached => self.possible(conditions, true)?,
            Mood::Forbidden => self.forbidden(conditions)?,
            Mood::Obliged | Mood::Exempt => self.obliged(conditions)?,
            Mood::Only => self.only(conditions)?,
            Mood::Possible => self.possible(conditions, false)?,
        };
        Ok(forms.into_iter().map(|form| Statement { form, is_compound, notes: self.notes.clone() }).collect())
    }

    /// A cap on a sum or count is stated of every moment, since a window's total can change between calls.
    fn at(&self, condition: &Condition, idle: Option<String>, is_alone: bool) -> Form {
        let code = condition.code();
        let standing = self.standing.as_ref().filter(|_| is_alone);
        let bound = standing.and_then(|(at_call, total)| Some((total, code.strip_prefix(at_call.as_str())?)));
        match bound {
            Some((total, bound)) if bound.starts_with(" <") => Form::Always(format!("{total}{bound}")),
            _ => Form::At(code, idle),
        }
    }

    fn implication(&self, given: Vec<Placed>, wanted: Vec<Placed>) -> Read<Form> {
        let is_alone = given.is_empty() && wanted.len() == 1;
        let is_joined = wanted.iter().any(|placed| placed.joint == Some(Mark::And) && placed.kind.is_total());
        if wanted.is_empty()
            || is_joined && !given.is_empty()
            || given.first().is_some_and(|first| first.joint.is_some())
        {
            return Err("it does not say what has to hold; `only`, `never` or `needs` would".into());
        }
        // "At least two a day" is false of a day without calls, of which a property of calls says nothing.
        if wanted.iter().any(|placed| placed.kind == Kind::Total) {
            return Err("a policy can limit calls, but not make them happen".into());
        }
        if given.is_empty() {
            return Ok(self.at(&demand(wanted)?, Some("false".into()), is_alone));
        }
        let excuse = cases(given).negated();
        Ok(self.at(&Any(vec![excuse.clone(), demand(wanted)?]), Some(excuse.code()), false))
    }

    fn forbidden(&self, conditions: Vec<Placed>) -> Read<Vec<Form>> {
        if conditions
            .iter()
            .any(|placed| placed.kind.is_cap() && (placed.joint == Some(Mark::And) || placed.kind.is_total()))
        {
            return Err("it both forbids and sets a limit".into());
        }
        let is_excuse = |placed: &&Placed| matches!(placed.link, Some(Link::Without | Link::Unless | Link::Before));
        let meant: Vec<_> = conditions.iter().filter(|placed| !is_excuse(placed)).cloned().collect();
        let idle = match meant.len() {
            _ if conditions.is_empty() => None,
            count if count == 0 || count == conditions.len() => Some("false".to_owned()),
            _ => Some(cases(meant).negated().code()),
        };
        let is_alone = conditions.len() == 1;
        let condition = if conditions.is_empty() { Any(Vec::new()) } else { cases(conditions).negated() };
        Ok(vec![self.at(&condition, idle, is_alone)])
    }

    fn obliged(&mut self, conditions: Vec<Placed>) -> Read<Vec<Form>> {
        let pivot = self.pivot();
        let first_name = self.items.iter().position(Item::is_name).unwrap_or(0);
        let is_stated = |placed: &Placed| pivot.is_some_and(|pivot| placed.at >= pivot);
        let has_need = conditions.iter().any(|placed| placed.link == Some(Link::Needs));
        // "At most three…" is a limit wherever the verb stands.
        let leading = |placed: &Placed| {
            placed.kind.is_cap()
                && placed.link.is_none()
                && (pivot.is_none()
                    || placed.at < first_name && !has_need && (placed.is_at_most || placed.kind.is_total()))
        };
        let is_circumstance = |placed: &Placed| {
            matches!(placed.link, Some(Link::If | Link::Unless))
                || placed.link == Some(Link::After) && placed.kind == Kind::Label
        };
        // "Must refund delivered orders" says what to do, not what is allowed.
        let is_object = |placed: &Placed| {
            let is_verb_between = pivot.is_some_and(|pivot| pivot < first_name && first_name < placed.at)
                && has(&self.items[..first_name], Mark::Agent);
            is_verb_between
                && placed.link.is_none()
                && matches!(placed.kind, Kind::Value | Kind::Floor)
                && !placed.is_sign
                && !placed.is_directed
        };
        let head = conditions.iter().position(|placed| placed.link == Some(Link::Needs));
        let head = head.or_else(|| conditions.iter().position(leading));
        let head = head.or_else(|| {
            conditions.iter().position(|it| {
                (is_stated(it) || has(self.items, Mark::Person)) && it.link.is_none() && it.kind == Kind::Approval
            })
        });
        let head =
            head.or_else(|| conditions.iter().position(|it| is_stated(it) && !is_circumstance(it) && !is_object(it)));
        let head =
            head.or_else(|| conditions.iter().position(|it| it.is_sign && pivot.is_none() && conditions.len() == 1));
        let Some(mut head) = head else { return self.implication(conditions, Vec::new()).map(|form| vec![form]) };
        // Of "is under 200 or approved", the approval is only the second half.
        while head > 0 && conditions[head].joint.is_some() && is_stated(&conditions[head - 1]) {
            head -= 1;
        }

        let (mut given, mut wanted) = (Vec::new(), Vec::<Placed>::new());
        let (mut was_wanted, head_kind) = (false, conditions[head].kind);
        for (position, placed) in conditions.into_iter().enumerate() {
            let adds = position > head
                && matches!(placed.link, None | Some(Link::Relative | Link::Other | Link::Needs))
                && head_kind != Kind::Approval
                && !head_kind.is_total()
                && !placed.follows_for
                && !matches!(placed.kind, Kind::Label | Kind::Approval);
            was_wanted = position == head || if placed.joint.is_some() { was_wanted } else { adds };
            if was_wanted { wanted.push(placed) } else { given.push(placed) }
        }
        if self.mood == Mood::Exempt {
            let [need] = &mut wanted[..] else { return Err("only approval can be said not to be needed".into()) };
            if need.kind != Kind::Approval {
                return Err("only approval can be said not to be needed".into());
            }
            need.condition = need.condition.clone().negated();
        }
        if has(self.items, Mark::May) && wanted.iter().any(|placed| placed.is_reached) {
            self.further.push(Variant::Reached);
        }
        // "Goes through unasked" also says that it goes through.
        let passes = wanted.iter().any(|placed| placed.kind == Kind::Approval && placed.condition.code() != "approved");
        let witness = passes.then(|| Form::Witness(self.witness(all(given.iter().chain(&wanted)))));
        Ok([self.implication(given, wanted)?].into_iter().chain(witness).collect())
    }

    fn only(&mut self, conditions: Vec<Placed>) -> Read<Vec<Form>> {
        let only = self.items.iter().position(|item| item.is(Mark::Only)).unwrap_or(0);
        let opens =
            |item: &Item| item.is_name() || item.is_any(&[Mark::Agent, Mark::May, Mark::Be, Mark::Must, Mark::It]);
        let is_subject = !self.items[..only].iter().any(opens);
        let end = self.pivot().filter(|&pivot| is_subject && pivot > only + 1).unwrap_or(usize::MAX);
        let is_last = only + 1 == self.items.len();
        let last = conditions.last().map(|placed| placed.at);
        let in_reach = |placed: &Placed| only < placed.at && placed.at < end || is_last && Some(placed.at) == last;
        // "Only needs a build" says that nothing else is needed, which is no test of a call.
        let reached: Vec<_> = conditions.iter().filter(|it| in_reach(it) && it.link != Some(Link::Needs)).collect();
        let is_excuse = |placed: &Placed| matches!(placed.link, Some(Link::Without | Link::Unless));
        let is_floor = |placed: &Placed| placed.kind == Kind::Floor && placed.link.is_none() && placed.at != only + 1;
        // In "can only refund over 200 with approval", the approval is the point and the amount says when.
        let point = reached.iter().find(|it| {
            !is_floor(it) && !is_excuse(it) && (it.kind != Kind::Label || reached.len() == 1 || it.at == only + 1)
        });
        let point = point.or_else(|| reached.iter().find(|it| !is_excuse(it))).map(|placed| (placed.at, placed.kind));
        let Some((point, kind)) = point else { return Err("it is not clear what `only` picks out".into()) };
        let picks_noun = self.items.get(only + 1).is_some_and(|it| it.is_any(&[Mark::For, Mark::Preposition]));
        if picks_noun
            && matches!(kind, Kind::Approval | Kind::Label)
            && self.items[only..point.max(only)].iter().any(Item::is_name)
        {
            return Err("it is not clear what `only` picks out".into());
        }

        let (mut given, mut wanted, mut was_wanted) = (Vec::new(), Vec::new(), false);
        for placed in conditions {
            let is_more = in_reach(&placed)
                && !is_excuse(&placed)
                && placed.kind != Kind::Label
                && !matches!(placed.link, Some(Link::If | Link::Needs))
                && (placed.kind != Kind::Floor || kind != Kind::Approval && kind != Kind::Event);
            was_wanted = placed.at == point || if placed.joint.is_some() { was_wanted } else { is_more };
            if was_wanted { wanted.push(placed) } else { given.push(placed) }
        }
        // "Only large refunds need approval" says that they do, too.
        let (needs, rest): (Vec<_>, Vec<_>) =
            given.iter().cloned().partition(|placed| placed.link == Some(Link::Needs));
        if needs.iter().any(|need| need.kind != Kind::Approval) {
            return Err("only approval can be said not to be needed".into());
        }
        let converse =
            (!needs.is_empty()).then(|| self.implication([rest, wanted.clone()].concat(), needs)).transpose()?;
        Ok([self.implication(given, wanted)?].into_iter().chain(converse).collect())
    }

    fn possible(&mut self, conditions: Vec<Placed>, is_limit: bool) -> Read<Vec<Form>> {
        let is_sweeping = self
            .items
            .iter()
            .any(|item| item.is_any(&[Mark::Every, Mark::Any, Mark::Anything, Mark::HaveTo, Mark::Must]));
        let has_exception = conditions.iter().any(|placed| matches!(placed.link, Some(Link::Unless | Link::Needs)));
        // "May deploy if it has built" says that a build is enough.
        let is_enough = conditions.iter().any(|placed| placed.link == Some(Link::If) && placed.kind == Kind::Event);
        if !is_limit && (is_sweeping || has_exception || is_enough) {
            return Err(ONLY_POSSIBLE.into());
        }
        let is_filter = |placed: &&Placed| matches!(placed.kind, Kind::Value | Kind::Floor | Kind::Cap);
        if conditions.iter().any(|placed| placed.kind.is_total()) && conditions.iter().any(|it| is_filter(&it)) {
            return Err("it counts only some of the calls, which cannot be put as a property yet".into());
        }
        if conditions.is_empty() {
            return Ok(vec![Form::Reachable]);
        }
        // "Small refunds can go ahead unasked" speaks of all of them.
        let pivot = self.pivot().unwrap_or(0);
        let (subject, said): (Vec<_>, Vec<_>) = conditions.iter().cloned().partition(|placed| {
            is_filter(&placed) && (placed.at < pivot || placed.kind == Kind::Cap && !placed.is_sign)
        });
        let is_unasked =
            matches!(&said[..], [only] if only.kind == Kind::Approval && only.condition.code() != "approved");
        let is_generic = !is_limit && is_unasked && subject.iter().any(|placed| placed.kind != Kind::Floor);
        if !is_limit && subject.iter().any(|placed| placed.kind == Kind::Cap) {
            if subject.iter().any(|placed| placed.is_at_most) {
                self.further.push(Variant::Reached);
            } else if !is_generic {
                return Err(ONLY_POSSIBLE.into());
            }
        }
        let generic = is_generic.then(|| self.implication(subject, said)).transpose()?;
        // "Can pay in euros or dollars" offers both.
        let mut choices = vec![Vec::new()];
        for placed in conditions {
            if placed.joint.is_some() {
                choices.extend(choices.last().cloned().filter(|_| placed.joint == Some(Mark::Or)).map(
                    |mut last: Vec<Placed>| {
                        last.pop();
                        last
                    },
                ));
                choices.last_mut().into_iter().for_each(|last| last.push(placed.clone()));
            } else {
                choices.iter_mut().for_each(|choice| choice.push(placed.clone()));
            }
        }
        Ok(choices.iter().map(|choice| Form::Witness(self.witness(all(choice)))).chain(generic).collect())
    }

    fn witness(&self, condition: Condition) -> String {
        All(self.presence.iter().map(Condition::plain).chain([condition]).collect()).code()
    }

    /// Where the subject ends and what is said of it begins.
    fn pivot(&self) -> Option<usize> {
        let is_verb = |item: &Item| {
            item.is_any(&[Mark::Be, Mark::Must, Mark::HaveTo, Mark::May])
                || matches!(item, Item::Clause(Link::Needs, _))
        };
        self.items.iter().position(is_verb)
    }
}
