//! Collects the monitors that a policy's history queries need. Queries that record the same thing share one.

use aura_contract::Text;
use aura_contract::monitor::{Aggregate, Monitor, Projection};
use aura_ir::expr::{Comprehension, Step, Variable};
use aura_ir::query::Index;
use aura_ir::{Expr, ExprKind, Policy, Type};
use indexmap::IndexMap;

use crate::tables::Selectors;

/// Of a longer path of fields, all that lies under its start is kept, since a manifest can nest only so deep.
const MAX_PATH: usize = 32;

/// How an entry becomes a monitor's elements.
pub struct Recorder {
    pub index: Index,
    pub aggregate: Aggregate,
    /// Each element's value. `None` is the entry itself.
    pub value: Option<Expr>,
}

#[derive(Default)]
pub struct Plan {
    /// By a text that spells the source, and the hash of one that spells what is recorded of it, which can be long.
    monitors: IndexMap<(String, blake3::Hash), (Monitor, Recorder, blake3::Hasher)>,
}

impl Plan {
    /// The position of the monitor for `recorder`, which from now on keeps what lies at `paths` in each value.
    pub fn monitor(
        &mut self,
        policy: &Policy,
        selectors: &mut Selectors,
        recorder: Recorder,
        paths: &[Vec<Text>],
        query: impl FnOnce() -> Option<String>,
    ) -> u32 {
        let index = &recorder.index;
        let source = index.history.source.map(|selector| selectors.position(policy, selector));
        let named_source = source.map(|&position| selectors.digest(position));
        let mut spelling = blake3::Hasher::new();
        spelling.update(recorder.spell(policy).as_bytes());
        let entry = self.monitors.entry((format!("{named_source:?}"), spelling.finalize()));
        let position = entry.index() as u32;
        let monitor = Monitor {
            digest: String::new(),
            query: None,
            source,
            keys: index.keys().count() as u32,
            unordered_keys: index.unordered_keys.len() as u32,
            aggregate: recorder.aggregate,
            keep: Projection::NOTHING,
        };
        let (monitor, ..) = entry.or_insert((monitor, recorder, spelling));
        monitor.query = monitor.query.take().or_else(query);
        paths.iter().for_each(|path| monitor.keep.include(&path[..path.len().min(MAX_PATH)]));
        position
    }

    pub fn finish(self) -> (Vec<Monitor>, Vec<Recorder>) {
        let finish = |(monitor, recorder, mut spelling): (Monitor, Recorder, blake3::Hasher)| {
            let digest = spelling.update(format!(" {:?}", monitor.keep).as_bytes()).finalize().to_string();
            (Monitor { digest, ..monitor }, recorder)
        };
        self.monitors.into_values().map(finish).unzip()
    }
}

impl Recorder {
    fn spell(&self, policy: &Policy) -> String {
        let Index { history, tests, unordered_keys, steps, ordered_keys, .. } = &self.index;
        let list = |parts: Vec<Expr>| Expr::new(ExprKind::List(parts), Type::Json, history.span);
        let filter =
            list(vec![list(tests.clone()), list(unordered_keys.iter().map(|key| key.entry.clone()).collect())]);
        let keys = list(ordered_keys.iter().map(|key| key.entry.clone()).collect());
        let head = list([keys].into_iter().chain(self.value.clone()).collect());
        let elements = ExprKind::Comprehension(Comprehension { steps: steps.clone(), head });
        let whole = list(vec![filter, Expr::new(elements, Type::Json, history.span)]);
        format!("{:?} {}", self.aggregate, policy.canonical(&whole, &[history.variable]))
    }
}

/// The paths of fields that a comprehension reads of `entry`. Of each of its own elements, whatever lies at
/// `of_element` is read, or nothing at all.
pub fn paths_read(list: &Comprehension, entry: Variable, of_element: Option<&[Text]>) -> Vec<Vec<Text>> {
    let mut paths = Vec::new();
    for expr in list.steps.iter().flat_map(Step::expressions) {
        collect_paths(expr, entry, &mut paths);
    }
    match (list.head.field_path(), of_element) {
        ((root, path), None) if is_variable(root, entry) && path.is_empty() => {}
        ((root, path), Some(rest)) if is_variable(root, entry) => paths.push([&path, rest].concat()),
        _ => collect_paths(&list.head, entry, &mut paths),
    }
    paths
}

fn collect_paths(expr: &Expr, entry: Variable, paths: &mut Vec<Vec<Text>>) {
    match expr.field_path() {
        (root, path) if is_variable(root, entry) => paths.push(path),
        (root, _) => root.kind.children().into_iter().for_each(|child| collect_paths(child, entry, paths)),
    }
}

pub fn is_variable(expr: &Expr, variable: Variable) -> bool {
    matches!(expr.kind, ExprKind::Variable(other) if other == variable)
}
