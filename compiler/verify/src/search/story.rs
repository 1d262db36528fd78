//! Tells a confirmed trace in words.

use aura_contract::probe::Answer;
use aura_contract::trace::Step;
use aura_contract::{EventKind, Verdict, json, time};
use aura_ir::diagnostic::Label;
use aura_ir::policy::ClauseKind;
use aura_ir::{Node, Span};

use super::Trace;
use super::shrink::call_of;
use crate::StoryStep;
use crate::checks::words::quoted;
use crate::hashing::{HashMap, HashSet};
use crate::model::{Catalog, Side, Tool};

/// The longest stretch of steps that is folded when it repeats, and the fewest times that it must.
const LONGEST_STRETCH: usize = 8;
const FEWEST_TIMES: usize = 4;
/// The most characters of JSON that a sentence quotes.
const LONGEST_QUOTE: usize = 200;

/// The steps, with the places in that side's policy that let them happen. A step that only repeats has no text.
pub(crate) fn tell(catalog: &Catalog<'_>, side: usize, trace: Trace) -> Vec<StoryStep> {
    let sessions: HashSet<_> = trace.iter().filter_map(|step| Some(&step.event.as_ref()?.session)).collect();
    let (mut tools, mut told, mut gists) = (HashMap::default(), Vec::new(), Vec::new());
    for step in &trace {
        if let Some(EventKind::Call { tool, .. }) = step.event.as_ref().map(|event| &event.kind) {
            tools.insert(call_of(step), tool.as_ref());
        }
        let kind = step.event.as_ref().map(|event| &event.kind);
        let name =
            if kind == Some(&EventKind::End) { "end" } else { tools.get(&call_of(step)).copied().unwrap_or_default() };
        let has_namesakes = trace.len() > 2 && tools.values().filter(|other| **other == name).nth(1).is_some();
        let place =
            step.event.as_ref().filter(|_| sessions.len() > 1).map(|event| format!("in session {}, ", event.session));
        let time = step.at.filter(|_| kind.is_some()).map(|at| format!("at {}, ", time::format(at)));
        let sentence =
            format!("{}{}{}.", time.unwrap_or_default(), place.unwrap_or_default(), words(step, name, has_namesakes));
        let spans =
            if name.is_empty() { Vec::new() } else { spans(&catalog.sides[side], catalog.tool_named(name), step) };
        told.push((capitalised(&sentence), spans));
        gists.push((kind.map(std::mem::discriminant), name, step.approved));
    }
    fold(&mut told, &gists);
    trace.iter().zip(told).map(|(step, (text, spans))| StoryStep { step: step.clone(), text, spans }).collect()
}

fn words(step: &Step<'static>, name: &str, has_namesakes: bool) -> String {
    let Some(event) = &step.event else {
        return step.at.map_or("time passes".into(), |at| format!("the clock reaches {}", time::format(at)));
    };
    let call = |id| {
        if has_namesakes { format!("call {id} to {}", quoted(name)) } else { format!("the call to {}", quoted(name)) }
    };
    let verdict = match step.expect.as_ref().map(|expected| expected.verdict) {
        Some(Verdict::Ask) if step.approved => ", and a person approves",
        Some(Verdict::Ask) => ", which needs approval",
        Some(Verdict::Deny) => ", which is denied",
        _ => "",
    };
    let deed = match &event.kind {
        EventKind::Open { context, cwd } => {
            let folder = cwd.as_ref().map(|cwd| format!(" in the folder {}", excerpt(&json::quote(cwd))));
            format!(
                "the session opens{}{}",
                folder.unwrap_or_default(),
                if context == "{}" { String::new() } else { format!(" with {}", excerpt(context)) }
            )
        }
        EventKind::User { text } => format!("the user says {}", excerpt(&json::quote(text))),
        EventKind::Call { args, .. } if args == "{}" => format!("the agent calls {}", quoted(name)),
        EventKind::Call { args, .. } => format!("the agent calls {} with {}", quoted(name), excerpt(args)),
        EventKind::Result { id, error: true, .. } => format!("{} fails", call(id)),
        EventKind::Result { id, value, .. } if value == "null" => format!("{} succeeds", call(id)),
        EventKind::Result { id, value, .. } => format!("{} answers {}", call(id), excerpt(value)),
        EventKind::Cancel { id } => format!("{} is cancelled", call(id)),
        EventKind::End => "the agent ends its turn".into(),
    };
    let answers = step.probes.iter().map(|Answer { probe, args, answer, .. }| {
        let args = args.as_ref().map(|args| format!(" about {}", excerpt(args))).unwrap_or_default();
        let answer = answer.as_ref().map_or("gives no answer".into(), |answer| format!("answers {}", excerpt(answer)));
        format!(", the probe {}{args} {answer}", quoted(probe))
    });
    deed + &String::from_iter(answers) + verdict
}

/// The clauses that the step passed, or that it set off.
fn spans(side: &Side<'_>, tool: Tool, step: &Step<'static>) -> Vec<Label> {
    let passed = step.expect.as_ref().is_some_and(|expected| expected.verdict != Verdict::Deny);
    let Some((id, _)) = side.route(tool).filter(|_| passed) else { return Vec::new() };
    let node: &Node = side.policy.node(id);
    let is_result = matches!(step.event.as_ref().map(|event| &event.kind), Some(EventKind::Result { .. }));
    let asked = step.expect.iter().flat_map(|expected| expected.rules.iter().flatten()).collect::<Vec<_>>();
    let label = |span: Span, text: String| Label { span, text };
    let clauses = node.clauses.iter().filter(|clause| clause.kind.is_on_result() == is_result).filter_map(|clause| {
        let text = match &clause.kind {
            ClauseKind::Require(rule) | ClauseKind::Ensure(rule) => format!("{} lets it pass", quoted(&rule.name)),
            ClauseKind::Ask(rule) if asked.iter().any(|name| **name == rule.name) => {
                format!("{} asks", quoted(&rule.name))
            }
            ClauseKind::Ask(rule) => format!("{} does not ask", quoted(&rule.name)),
            ClauseKind::Once { .. } => "this value is not spent".into(),
            ClauseKind::Taints { .. } => "the answer can taint the session".into(),
            ClauseKind::Vouches { .. } => "the answer can vouch for this".into(),
            ClauseKind::Clears { .. } => "the answer can clear the label".into(),
            ClauseKind::Is { .. } | ClauseKind::Rewrite { .. } => return None,
        };
        Some(label(clause.span, text))
    });
    let flows = side
        .flows_of(id)
        .iter()
        .filter(|_| !is_result)
        .map(|flow| label(side.policy.flows[*flow].span, "the flow lets it pass".into()));
    let workflow = side.step(tool).filter(|_| !is_result);
    let workflow = workflow.map(|(net, _)| label(net.workflow.span, "the workflow lets it pass".into()));
    let mut labels: Vec<_> = clauses.chain(flows).chain(workflow).collect();
    labels.extend((labels.is_empty() && !is_result).then(|| label(node.span, "no rule stands in its way".into())));
    labels
}

/// Where a stretch of steps repeats, tells it once and then says how often.
fn fold<T: PartialEq>(told: &mut [(String, Vec<Label>)], gists: &[T]) {
    let mut start = 0;
    while start < gists.len() {
        let times = |length: usize| {
            gists[start..].chunks_exact(length).take_while(|stretch| *stretch == &gists[start..start + length]).count()
        };
        let Some((length, times)) =
            (1..=LONGEST_STRETCH).map(|length| (length, times(length))).find(|(_, times)| *times >= FEWEST_TIMES)
        else {
            start += 1;
            continue;
        };
        let (first, last) = (start + length, start + length * (times - 1));
        told[first..last].fill_with(Default::default);
        let subject =
            if length == 1 { "A step like that follows".into() } else { format!("Steps like those {length} follow") };
        told[first].0 = format!("{subject} {} more times.", times - 2);
        start = last + length;
    }
}

fn capitalised(sentence: &str) -> String {
    let mut chars = sentence.chars();
    chars.next().map(|first| first.to_ascii_uppercase()).into_iter().chain(chars).collect()
}

/// JSON, cut short and with nothing that a terminal would act on.
pub(crate) fn excerpt(json: &str) -> String {
    let shown = json
        .chars()
        .take(LONGEST_QUOTE)
        .map(|char| if char.is_control() { char.escape_unicode().to_string() } else { char.into() });
    shown.chain(json.chars().nth(LONGEST_QUOTE).map(|_| "…".into())).collect()
}
