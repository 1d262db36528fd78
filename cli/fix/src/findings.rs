//! Patches for the findings of the built-in checks.

use aura_contract::Shape;
use aura_grammar::ast::{ClauseKind, ExprKind};
use aura_grammar::statement::spell_name;
use aura_ir::{Check, Node, Span};

use crate::claims::Query;
use crate::patch::{Candidate, Draft};
use crate::syntax::{clauses, walk};
use crate::{Edit, Problem, edges};

/// Every patch worth trying, the smallest first, or why no patch may be.
pub fn candidates(draft: &Draft<'_>, problem: &Problem) -> Result<Vec<Candidate>, String> {
    let check = Check::ALL.iter().find(|check| check.name() == problem.code).ok_or("it is no finding")?;
    // A message names its node first. One declaration may have several, so the place alone does not tell.
    let quoted: Vec<_> = problem.message.split('`').skip(1).step_by(2).collect();
    let named = quoted.iter().find_map(|name| draft.policy.nodes.iter().find(|node| node.name == *name));
    let node = draft
        .policy
        .nodes
        .iter()
        .filter(|node| node.span == problem.span)
        .find(|node| quoted.contains(&node.name.as_str()))
        .or(named);
    let on_node = |patches: &dyn Fn(&Node, &str) -> Vec<Candidate>| {
        node.map(|node| patches(node, &spell_name(&node.name))).unwrap_or_default()
    };
    Ok(match check {
        Check::UnguardedSink => {
            on_node(&|_, name| vec![draft.new_rule(name, "ask", "after_untrusted", "tainted(untrusted)")])
        }
        Check::UnsafeSanitizer | Check::TaintedState => on_node(&|node, name| supervised(draft, node, name)),
        Check::RepeatableEffect | Check::UnsafeReentry => on_node(&|node, name| once(draft, node, name)),
        Check::UnguardedArgument => on_node(&|_, name| destinations(draft, name, quoted.get(1..).unwrap_or_default())),
        Check::UnboundedLoop => edges::bounds(draft, Some(problem.span)),
        Check::RedundantRule => redundant(draft, problem.span).into_iter().collect(),
        Check::RefillableBudget => signs(draft, problem.span),
        Check::SlowQuery => window(draft, problem.span).into_iter().collect(),
        Check::Contradiction => return Err("one of its rules has to be loosened, which widens the policy".into()),
        Check::Unreachable | Check::DeadEnd | Check::GuardsNotExhaustive => {
            return Err("it needs a further edge, which widens the policy".into());
        }
        Check::VacuousProperty => return Err("it needs a wider policy, or another property".into()),
        Check::UndefinedNode => return Err("to declare the node or to redirect the edge widens the policy".into()),
        _ => return Err("it turns on what a step really does, which only its author can say".into()),
    })
}

/// Asks about every call. Where an `ask` denies by failing, it has to stay, and a second one takes the other calls.
fn supervised(draft: &Draft<'_>, node: &Node, name: &str) -> Vec<Candidate> {
    let asks = node.clauses.iter().filter(|clause| matches!(clause.kind, aura_ir::policy::ClauseKind::Ask(_)));
    let asked: Vec<_> = asks.map(|clause| draft.outcome.sources.one_line(clause.condition_span)).collect();
    let others =
        (!asked.is_empty()).then(|| draft.new_rule(name, "ask", "reviewed", &format!("not ({})", asked.join(" or "))));
    draft.rule(name, "ask", "reviewed", "true").into_iter().chain(others).collect()
}

/// Spends what identifies a call: an id if it has one, and else all of its arguments.
fn once(draft: &Draft<'_>, node: &Node, name: &str) -> Vec<Candidate> {
    let Shape::Record(record) = &node.signature.args else { return Vec::new() };
    // With no arguments to tell calls apart, this would allow just one.
    if record.fields.is_empty() {
        return Vec::new();
    }
    let is_id = |name: &str| {
        name.ends_with("Id") || name.rsplit('_').next().is_some_and(|it| ["id", "key", "reference"].contains(&it))
    };
    let required = record.fields.iter().filter(|field| !matches!(field.shape, Shape::Optional(_)));
    let (ids, others): (Vec<_>, Vec<_>) = required.map(|field| field.name.as_str()).partition(|name| is_id(name));
    let key = |names: &[&str]| match names.iter().map(|name| format!("args.{}", spell_name(name))).collect::<Vec<_>>() {
        keys if keys.len() == 1 => keys.concat(),
        _ if names.len() == ids.len() + others.len() => "args".to_owned(),
        keys => format!("[{}]", keys.join(", ")),
    };
    let mut keys: Vec<_> =
        (!ids.is_empty()).then(|| key(&ids)).into_iter().chain([key(&[&ids[..], &others].concat())]).collect();
    keys.dedup();
    ["", " retryable"]
        .iter()
        .flat_map(|option| keys.iter().map(move |key| draft.clause(name, &format!("once per {key}{option}"))))
        .collect()
}

fn destinations(draft: &Draft<'_>, node: &str, paths: &[&str]) -> Vec<Candidate> {
    // The way to a nested one may lead through a list, and `from` covers all that a value holds.
    let mut tests: Vec<_> = paths
        .iter()
        .filter_map(|path| path.split('.').next())
        .map(|it| format!("args.{} from user", spell_name(it)))
        .collect();
    tests.dedup();
    let test = tests.join(" and ");
    vec![
        draft.new_rule(node, "require", "known_destination", &test),
        draft.new_rule(node, "ask", "new_destination", &format!("not ({test})")),
    ]
}

fn redundant(draft: &Draft<'_>, condition: Span) -> Option<Candidate> {
    let block = clauses(draft.syntax.around(condition).filter(|_| condition.file == 0)?);
    let clause = block.iter().find(|it| it.span.start <= condition.start && condition.end <= it.span.end)?;
    let (ClauseKind::Require(rule) | ClauseKind::Ask(rule) | ClauseKind::Ensure(rule)) = &clause.kind else {
        return None;
    };
    let start = clause.span.start as usize;
    let line_start = start - draft.indentation(start).map_or(0, str::len);
    // Its doc comment would pass to the next clause.
    let mut doc = line_start..line_start;
    while let Some(line) = draft.text[..doc.start].strip_suffix('\n').and_then(|before| before.rsplit('\n').next())
        && line.trim_start().starts_with("///")
    {
        doc.start -= line.len() + 1;
    }
    let doc = (!doc.is_empty()).then_some(Edit { range: doc, text: String::new() });
    let edits = doc.into_iter().chain([draft.removal(clause.span)]).collect();
    Some(Candidate { title: format!("remove the rule `{}`", rule.name.text), edits })
}

fn signs(draft: &Draft<'_>, sum: Span) -> Vec<Candidate> {
    let queries = draft
        .syntax
        .expressions_in(sum)
        .into_iter()
        .flat_map(walk)
        .filter(|(it, _)| it.span.start <= sum.start && sum.end <= it.span.end);
    let Some(query) = queries.filter_map(|(it, _)| Query::of(it)).next_back() else { return Vec::new() };
    let (selector, share) = (draft.quote(sum.file, query.selector.span), query.share(draft, sum.file));
    let tests = share
        .iter()
        .flat_map(|share| [("positive", format!("{share} > 0")), ("not_negative", format!("{share} >= 0"))]);
    tests.map(|(name, test)| draft.new_rule(&selector, "require", name, &test)).collect()
}

/// A window is a repair only where forgetting makes the rule stricter, which `diff` decides.
fn window(draft: &Draft<'_>, source: Span) -> Option<Candidate> {
    let mut all = draft.syntax.expressions_in(source).into_iter().flat_map(walk).map(|(it, _)| it);
    let end = all
        .find(|it| source.file == 0 && it.span.start == source.start && matches!(it.kind, ExprKind::Source(_)))?
        .span
        .end as usize;
    Some(Candidate {
        title: "look back only 24 hours".into(),
        edits: vec![Edit { range: end..end, text: " within 24h".into() }],
    })
}
