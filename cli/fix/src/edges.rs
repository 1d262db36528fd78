//! Patches to the edges of flows and workflows.

use std::collections::BTreeSet;

use aura_contract::Text;
use aura_grammar::ast::{DeclarationKind, Edge, EdgeKind};
use aura_grammar::statement::spell_name;
use aura_ir::Span;

use crate::Edit;
use crate::patch::{Candidate, Draft};

/// The bounds that are tried. A larger one is for a policy whose tests go round more often.
const BOUNDS: [u32; 3] = [3, 10, 100];

/// One source and one target of a line.
#[derive(Clone, Copy, PartialEq)]
struct Pair<'a> {
    line: &'a Edge,
    from: &'a str,
    to: usize,
}

impl<'a> Pair<'a> {
    fn target(&self) -> &'a str {
        &self.line.to[self.to].text
    }

    fn name(&self) -> String {
        format!("`{} -> {}`", self.from, self.target())
    }
}

fn pairs(line: &Edge) -> impl Iterator<Item = Pair<'_>> {
    line.from.iter().flat_map(move |from| (0..line.to.len()).map(move |to| Pair { line, from: &from.text, to }))
}

/// The pairs of each flow and workflow in the root file.
fn graphs<'a>(draft: &'a Draft<'_>) -> Vec<Vec<Pair<'a>>> {
    let graph = |(file, declaration): (u32, &'a aura_grammar::ast::Declaration)| match &declaration.kind {
        DeclarationKind::Flow(flow) if file == 0 => Some(&flow.edges),
        DeclarationKind::Workflow(workflow) if file == 0 => Some(&workflow.edges),
        _ => None,
    };
    draft.syntax.declarations().filter_map(graph).map(|lines| lines.iter().flat_map(pairs).collect()).collect()
}

/// The edges that close the cycles which have no bound, walking from `start`, and the fan-outs that have none.
fn closing<'a>(graph: &[Pair<'a>]) -> Vec<Pair<'a>> {
    let open: Vec<_> = graph.iter().copied().filter(|pair| pair.line.at_most.is_none()).collect();
    let mut found: Vec<_> =
        open.iter().copied().filter(|pair| pair.line.fans_out.get(pair.to) == Some(&true)).collect();
    let mut seen = BTreeSet::new();
    for root in ["start"].into_iter().chain(graph.iter().map(|pair| pair.from)) {
        let mut path: Vec<_> = seen.insert(root).then_some((root, 0)).into_iter().collect();
        while let Some((node, next)) = path.pop() {
            let Some((at, pair)) = open.iter().enumerate().skip(next).find(|(_, pair)| pair.from == node) else {
                continue;
            };
            path.push((node, at + 1));
            if path.iter().any(|(above, _)| *above == pair.target()) {
                found.extend((!found.contains(pair)).then_some(*pair));
            } else if seen.insert(pair.target()) {
                path.push((pair.target(), 0));
            }
        }
    }
    found
}

/// Bounds every cycle, or first only that which a line closes.
pub fn bounds(draft: &Draft<'_>, line: Option<Span>) -> Vec<Candidate> {
    let all: Vec<_> = graphs(draft).iter().flat_map(|graph| closing(graph)).collect();
    let is_blamed = |pair: &Pair<'_>| {
        line.is_some_and(|it| it.file == 0 && pair.line.span.start <= it.start && it.end <= pair.line.span.end)
    };
    let blamed: Vec<_> = all.iter().copied().filter(is_blamed).collect();
    let mut choices = vec![blamed, all];
    choices.retain(|pairs| !pairs.is_empty());
    choices.dedup();
    let bounded = |pairs: &Vec<Pair<'_>>, bound: u32| Candidate {
        title: format!("bound {} at {bound} times", pairs.iter().map(Pair::name).collect::<Vec<_>>().join(" and ")),
        edits: edits(draft, pairs, Some(bound)),
    };
    BOUNDS.into_iter().flat_map(|bound| choices.iter().map(move |pairs| bounded(pairs, bound))).collect()
}

/// Removes one edge of a path that breaks a formula, the last first.
pub fn removals(draft: &Draft<'_>, path: &[Text]) -> Vec<Candidate> {
    let all = graphs(draft).concat();
    let taken =
        path.windows(2).rev().flat_map(|step| all.iter().filter(|it| step[0] == it.from && step[1] == it.target()));
    let removal = |pair: &Pair<'_>| Candidate {
        title: format!("remove the edge {}", pair.name()),
        edits: edits(draft, &[*pair], None),
    };
    taken.filter(|pair| pair.line.kind != EdgeKind::Join).map(removal).collect()
}

/// Gives the pairs a bound, or removes them. A line that has other pairs too is split.
fn edits(draft: &Draft<'_>, chosen: &[Pair<'_>], bound: Option<u32>) -> Vec<Edit> {
    let mut lines: Vec<_> = chosen.iter().map(|pair| pair.line).collect();
    lines.sort_by_key(|line| line.span);
    lines.dedup();
    let edit = |line: &Edge| {
        let (start, end) = (line.span.start as usize, line.span.end as usize);
        let targets_end = line.to.last().map_or(end, |name| name.span.end as usize);
        let options = line.on_failure.map_or(targets_end, |words| words.end as usize);
        let limit = bound.map(|bound| format!(" at most {bound} times"));
        if line.kind == EdgeKind::Join || pairs(line).all(|pair| chosen.contains(&pair)) {
            return limit.map_or_else(|| draft.removal(line.span), |text| Edit { range: options..options, text });
        }
        let head = &draft.text[start..line.from.first().map_or(start, |name| name.span.start as usize)];
        let (failure, rest) = (&draft.text[targets_end..options], &draft.text[options..end]);
        let mut written = Vec::new();
        for from in &line.from {
            for (is_chosen, limit) in [(false, Some("")), (true, limit.as_deref())] {
                let own = pairs(line).filter(|pair| pair.from == from.text && chosen.contains(pair) == is_chosen);
                let each = |pair: &Pair<'_>| if line.fans_out.get(pair.to) == Some(&true) { "each " } else { "" };
                let targets: Vec<_> =
                    own.map(|pair| format!("{}{}", each(&pair), draft.quote(0, line.to[pair.to].span))).collect();
                let limit = limit.filter(|_| !targets.is_empty());
                written.extend(limit.map(|limit| {
                    format!("{head}{} -> {}{failure}{limit}{rest}", spell_name(&from.text), targets.join(", "))
                }));
            }
        }
        let between = draft.indentation(start).map_or("  ".to_owned(), |indentation| format!("\n{indentation}"));
        Edit { range: start..end, text: written.join(&between) }
    };
    lines.into_iter().map(edit).collect()
}
