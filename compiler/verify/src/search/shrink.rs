//! Takes from a trace whatever it can do without.

use std::collections::{BTreeMap, BTreeSet};

use aura_contract::trace::Step;
use aura_contract::{Event, EventKind};

use super::{Question, Trace};

/// Each attempt replays the trace, so a longer one only loses whole kinds of step.
const LONGEST_PICKED_OVER: usize = 48;

fn kind<'a>(step: &'a Step<'static>) -> Option<&'a EventKind<'static>> {
    step.event.as_ref().map(|event| &event.kind)
}

fn is_finish(step: &Step<'static>) -> bool {
    matches!(kind(step), Some(EventKind::Result { .. } | EventKind::Cancel { .. }))
}

/// The session and id of the call that the step belongs to.
pub(super) fn call_of<'a>(step: &'a Step<'static>) -> Option<(&'a str, &'a str)> {
    let Event { session, kind: EventKind::Call { id, .. } | EventKind::Result { id, .. } | EventKind::Cancel { id } } =
        step.event.as_ref()?
    else {
        return None;
    };
    Some((session, id))
}

pub(super) fn shrink(mut trace: Trace, question: &dyn Question) -> Trace {
    let drop = |trace: &mut Trace, is_dropped: &dyn Fn(usize, &Step<'static>) -> bool| {
        let kept = trace.iter().enumerate().filter(|(position, step)| !is_dropped(*position, step));
        let kept: Trace = kept.map(|(_, step)| step.clone()).collect();
        let shorter = (kept.len() < trace.len()).then(|| question.confirm(&kept)).flatten();
        shorter.map(|shorter| *trace = shorter).is_some()
    };
    drop(&mut trace, &|_, step| matches!(kind(step), Some(EventKind::Open { .. })));
    drop(&mut trace, &|_, step| is_finish(step));
    // A prerequisite needs its result, but the many calls that follow it mostly do not.
    let mut calls_by_tool = BTreeMap::<_, BTreeSet<_>>::new();
    let before = trace.clone();
    for step in &before {
        if let Some(EventKind::Call { tool, .. }) = kind(step) {
            calls_by_tool.entry(tool).or_default().insert(call_of(step));
        }
    }
    for calls in calls_by_tool.values().filter(|calls| calls.len() > 1) {
        drop(&mut trace, &|_, step| is_finish(step) && calls.contains(&call_of(step)));
    }
    drop(&mut trace, &|_, step| step.event.is_none());
    let mut position = if trace.len() <= LONGEST_PICKED_OVER { trace.len() } else { 0 };
    while position > 0 {
        position -= 1;
        let step = trace[position].clone();
        let call = call_of(&step).filter(|_| matches!(kind(&step), Some(EventKind::Call { .. })));
        if drop(&mut trace, &|other, step| other == position || (call.is_some() && call_of(step) == call)) {
            position = trace.len();
        }
    }
    // A time that is the same as the one before need not be written.
    let mut now = None;
    trace.iter_mut().for_each(|step| step.at = step.at.filter(|at| now.replace(*at) != Some(*at)));
    trace
}
