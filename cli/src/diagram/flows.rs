//! Flows and the workflow, with the steps and edges of counterexamples marked.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use aura_contract::manifest::{Flow, Manifest};
use aura_contract::selector::NodeId;
use aura_contract::workflow::{self, Workflow};
use aura_ir::Policy;
use aura_ir::workflow::{Access, Step};

use super::{Diagram, Evidence, Style, TEXT_LENGTH, effects};
use crate::report::manifest::edge_options;
use crate::terminal::shortened;

/// A step, or `None` for `start`.
type Place = Option<NodeId>;

struct Sketch {
    diagram: Diagram,
    boxes: BTreeMap<Place, usize>,
    /// The pairs of steps that follow each other in a counterexample.
    moves: BTreeSet<(Place, Place)>,
}

/// A diagram for each flow, and one for the workflow.
pub fn flows(manifest: &Manifest, policy: &Policy, evidence: &[Evidence]) -> Vec<Diagram> {
    let flows = manifest.flows.iter().map(|it| flow(manifest, it, evidence));
    flows.chain(manifest.workflow.iter().map(|it| workflow(manifest, it, policy, evidence))).collect()
}

fn flow(manifest: &Manifest, flow: &Flow, evidence: &[Evidence]) -> Diagram {
    let title = flow.name.as_ref().map_or("flow".to_owned(), |name| format!("flow {name}"));
    let steps = flow.edges.iter().flat_map(|edge| [edge.from, Some(edge.to)]).flatten();
    let mut sketch = Sketch::new(manifest, &title, steps, evidence, |_| Vec::new());
    for edge in &flow.edges {
        let from = sketch.boxes[&edge.from];
        sketch.connect(
            from,
            &[edge.from],
            edge.to,
            edge.on_failure,
            options(edge.on_failure, edge.at_most, edge.guard.as_deref()),
        );
    }
    sketch.diagram
}

fn workflow(manifest: &Manifest, workflow: &Workflow, policy: &Policy, evidence: &[Evidence]) -> Diagram {
    let title = workflow.max_steps.map_or("workflow".to_owned(), |limit| format!("workflow, at most {limit} steps"));
    let facts = |node| policy.workflow.as_ref().and_then(|it| it.step(node)).map(facts).unwrap_or_default();
    let steps = workflow.steps.iter().map(|(node, _)| *node).chain(workflow.edges.iter().map(|edge| edge.to));
    let mut sketch = Sketch::new(manifest, &title, steps, evidence, facts);

    // Plain arrows out of a box are one choice, so whatever runs beside them leaves from a `fork` of its own.
    let source = |edge: &workflow::Edge| (edge.from.first().copied(), edge.on_failure);
    let mut choices = BTreeMap::<_, BTreeMap<u32, usize>>::new();
    for edge in workflow.edges.iter().filter(|edge| edge.from.len() < 2) {
        *choices.entry(source(edge)).or_default().entry(edge.branch).or_default() += 1;
    }
    let mut forks = HashMap::new();
    for edge in &workflow.edges {
        let sources: Vec<_> = edge.from.iter().copied().map(Some).chain(edge.from.is_empty().then_some(None)).collect();
        let from = if sources.len() > 1 {
            sketch.point("join", &sources)
        } else if edge.branch == 0 {
            sketch.boxes[&sources[0]]
        } else {
            let is_choice = choices[&source(edge)][&edge.branch] > 1;
            let name = if is_choice { "fork: one of" } else { "fork" };
            *forks
                .entry((source(edge), is_choice.then_some(edge.branch)))
                .or_insert_with(|| sketch.point(name, &sources))
        };
        let mut words = Vec::from_iter(edge.fans_out.then(|| "each".to_owned()));
        words.extend(options(edge.on_failure, edge.at_most, edge.guard.as_deref()));
        sketch.connect(from, &sources, edge.to, edge.on_failure, words);
    }
    sketch.diagram
}

fn facts(step: &Step) -> Vec<String> {
    let keys = |verb: &str, keys: &[Access]| {
        let names: Vec<_> =
            keys.iter().map(|key| format!("{}{}", key.name, if key.is_inferred { "?" } else { "" })).collect();
        (!names.is_empty()).then(|| format!("{verb} {}", names.join(", ")))
    };
    let retries = step.retries.map(|(times, _)| format!("retries {times}"));
    [keys("reads", &step.reads), keys("writes", &step.writes), retries].into_iter().flatten().collect()
}

fn options(on_failure: bool, at_most: Option<u32>, guard: Option<&str>) -> Vec<String> {
    edge_options(on_failure, at_most, guard.map(|guard| shortened(guard, TEXT_LENGTH)).as_deref())
}

impl Sketch {
    /// A box for `start` and for each step, with its `facts`.
    fn new(
        manifest: &Manifest,
        title: &str,
        steps: impl Iterator<Item = NodeId>,
        evidence: &[Evidence],
        facts: impl Fn(NodeId) -> Vec<String>,
    ) -> Self {
        let mut diagram = Diagram::new(title);
        let mut boxes = BTreeMap::from([(None, diagram.add(&["start".into()], Style::Point))]);
        let mut places = HashMap::from([("start", None)]);
        for id in steps {
            let node = &manifest.nodes[id.index()];
            if diagram.tools.insert(id) {
                let paragraphs = [vec![node.name.to_string(), effects(manifest, node.effects)], facts(id)].concat();
                let style = if node.name == "end" { Style::Point } else { Style::Tool };
                boxes.insert(Some(id), diagram.add(&paragraphs, style));
                places.insert(&node.name, Some(id));
            }
        }
        let mut moves = BTreeSet::new();
        for evidence in evidence {
            let visited: Vec<_> = evidence.visited.iter().map(|name| places.get(name.as_str()).copied()).collect();
            for place in visited.iter().flatten() {
                let style = &mut diagram.nodes[boxes[place]].style;
                *style = if *style == Style::Tool { Style::Marked } else { *style };
            }
            // A session calls tools that a flow does not govern, but a path with a stranger in it has a gap there.
            let steps: Vec<_> = visited.into_iter().filter(|place| place.is_some() || !evidence.is_session).collect();
            moves.extend(steps.windows(2).filter_map(|pair| pair[0].zip(pair[1])));
        }
        Self { diagram, boxes, moves }
    }

    /// A small box that these steps lead to.
    fn point(&mut self, name: &str, sources: &[Place]) -> usize {
        let point = self.diagram.add(&[name.into()], Style::Point);
        sources.iter().for_each(|source| _ = self.diagram.connect(self.boxes[source], point, &[]));
        point
    }

    /// An arrow out of the box `from`, which is one of `sources` or a point after them.
    fn connect(&mut self, from: usize, sources: &[Place], to: NodeId, is_dashed: bool, words: Vec<String>) {
        let taken: Vec<_> = sources.iter().filter(|&&source| self.moves.contains(&(source, Some(to)))).collect();
        let edge = self.diagram.connect(from, self.boxes[&Some(to)], &words);
        (edge.is_dashed, edge.is_marked) = (is_dashed, !taken.is_empty());
        for source in taken.into_iter().map(|source| self.boxes[source]).filter(|&source| source != from) {
            let leading = self.diagram.edges.iter_mut().filter(|edge| (edge.from, edge.to) == (source, from));
            leading.for_each(|edge| edge.is_marked = true);
        }
    }
}
