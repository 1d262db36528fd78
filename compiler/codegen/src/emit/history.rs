//! Both sides of a monitor: the lookup in a rule, and the function that records an entry.

use std::sync::Arc;

use aura_contract::abi::{self, Import};
use aura_contract::manifest::NodeKind;
use aura_contract::monitor::{Aggregate, Events};
use aura_contract::selector::Selector;
use aura_contract::shape::RecordShape;
use aura_contract::{Builtin, Shape, Text};
use aura_ir::query::{Answer, Index, Key};
use aura_ir::{Expr, ExprKind, Policy, Span};
use wasm_encoder::BlockType;

use super::expr::Form;
use super::{Emitter, Rules, Shared};
use crate::plan::{Recorder, is_variable};

/// The function that turns an event into a monitor's elements.
pub fn recorder(shared: &mut Shared, recorder: &Recorder) -> Vec<u8> {
    let slots = common_parameters(shared.policy, &recorder.index.history.source.events);
    Emitter::function(shared, &mut Rules::new(), |this| {
        this.slots = slots;
        this.record(recorder);
    })
}

/// The parameters of the listed calls, if all have the same, and so the same slots.
fn common_parameters<'p>(policy: &'p Policy, events: &Events<Arc<Selector>>) -> Option<&'p RecordShape> {
    let Events::Calls(_, selector) = events else { return None };
    let mut each = selector.members.iter().map(|(id, _)| policy.node(*id)).map(|node| match &node.signature.args {
        Shape::Record(parameters) if node.kind != NodeKind::Other => Some(&**parameters),
        _ => None,
    });
    let first = each.next()??;
    each.all(|parameters| parameters == Some(first)).then_some(first)
}

/// The keys of one lookup.
struct Lookup {
    /// The locals that hold their handles.
    keys: Vec<u32>,
    /// The local that names the first `let` that made one fail.
    blame: u32,
}

impl Emitter<'_, '_> {
    /// Answers a query from a monitor. Only what lies at `path` in the answer is read.
    pub fn aggregate(
        &mut self,
        index: Index,
        aggregate: Aggregate,
        value: Expr,
        answer: &Answer,
        path: &[Text],
        query: Span,
    ) -> Form {
        if let Answer::Has(needle) = answer {
            // Comparing a value with itself fails exactly when it holds something unreadable.
            self.value(needle, Form::Handle);
            let handle = self.code.store_narrow();
            self.code.op().local_get(handle).local_get(handle);
            self.call_builtin(Builtin::Equal);
            self.code.op().drop();
        }
        let mut lookup = self.current_keys(&index);
        if !index.unordered_keys.is_empty() && !index.steps.is_empty() {
            // An entry whose inner loops are empty leaves no element, yet its filter can fail. A count of entries sees that.
            let entries = Index { steps: Vec::new(), ordered_keys: Vec::new(), ..index.clone() };
            self.look_up(Recorder { index: entries, aggregate: Aggregate::Count, value: None }, &[], &lookup, None);
            self.code.op().drop();
        }
        let value = Some(value).filter(|value| !is_variable(value, index.history.variable));
        let is_named = |expr: &Expr| matches!(expr.kind, ExprKind::Named(..));
        if aggregate == Aggregate::Last && index.keys().any(|key| key.current.mentions(&is_named)) {
            // `last` of nothing fails without reading a key, so no `let` in a key is to blame. A count tells the two apart.
            let count = Recorder { index: index.clone(), aggregate: Aggregate::Count, value: value.clone() };
            self.look_up(count, &[], &lookup, None);
            self.code.op().drop();
            lookup.blame = self.code.narrow_with(abi::NONE);
        }
        let paths = if aggregate == Aggregate::Count { Vec::new() } else { vec![path.to_vec()] };
        self.look_up(Recorder { index, aggregate, value }, &paths, &lookup, Some(query));
        if matches!(answer, Answer::Itself) {
            return Form::Handle;
        }
        self.convert(Form::Handle, Form::Number);
        self.code.op().i64_or().i64_eqz();
        if !matches!(answer, Answer::None) {
            self.code.op().i32_eqz();
        }
        Form::Bool
    }

    /// Leaves a handle to the entries that the index finds, each with the fields at `paths`.
    pub fn rows(&mut self, index: Index, paths: &[Vec<Text>]) {
        let lookup = self.current_keys(&index);
        self.look_up(Recorder { index, aggregate: Aggregate::Rows, value: None }, paths, &lookup, None);
    }

    fn current_keys(&mut self, index: &Index) -> Lookup {
        let blame = self.code.narrow_with(abi::NONE);
        let mut keys: Vec<_> =
            index.unordered_keys.iter().map(|key| self.or_failed(&key.current, Some(blame))).collect();
        for key in &index.ordered_keys {
            // After a failure this key is never reached, so its own failure would blame the wrong `let`.
            let handle = self.code.narrow_with(abi::FAILED);
            let unreached = self.code.open_block(BlockType::Empty);
            for &earlier in &keys[keys.len().saturating_sub(index.unordered_keys.len().max(1))..] {
                self.code.op().local_get(earlier).i32_const(abi::FAILED).i32_eq();
                self.code.branch_if(unreached);
            }
            let evaluated = self.or_failed(&key.current, Some(blame));
            self.code.op().local_get(evaluated).local_set(handle);
            self.code.close();
            keys.push(handle);
        }
        Lookup { keys, blame }
    }

    fn look_up(&mut self, recorder: Recorder, paths: &[Vec<Text>], lookup: &Lookup, query: Option<Span>) {
        self.push_locals(lookup.keys.iter().take(recorder.index.keys().count()));
        let Shared { policy, sources, tables, plan, .. } = self.shared;
        let query = || query.map(|span| sources.one_line(span));
        let monitor = plan.monitor(policy, &mut tables.selectors, recorder, paths, query);
        self.reads(|reads| _ = reads.monitors.insert(monitor));
        self.call_at(Import::Lookup, monitor);
        let answer = self.code.store_narrow();
        self.code.op().local_get(answer).i32_const(abi::FAILED).i32_eq();
        self.fail_with_blame_if(lookup.blame);
        self.code.op().local_get(answer);
    }

    fn record(&mut self, recorder: &Recorder) {
        let index = &recorder.index;
        self.entry = Some(index.history.variable);
        let skip = self.code.open_block(BlockType::Empty);
        let (filter_failed, _) = self.lenient_filter(&index.tests, skip);
        let unordered = self.entry_keys(&index.unordered_keys);
        let elements = |this: &mut Self| {
            this.code.op().local_get(filter_failed);
            this.fail_if();
            this.loops(&index.steps, None, &mut |this| {
                let ordered = this.entry_keys(&index.ordered_keys);
                let value = this.element_value(recorder);
                this.element(unordered.iter().chain(&ordered), value);
            });
        };
        self.catch(BlockType::Empty, elements, |this| {
            // The entry failed before its ordered keys were reached, so it concerns a lookup whatever those are.
            let failed = this.code.narrow_with(abi::FAILED);
            let value = if recorder.aggregate == Aggregate::Rows { this.element_value(recorder) } else { failed };
            this.element(unordered.iter().chain(index.ordered_keys.iter().map(|_| &failed)), value);
        });
        self.code.close();
    }

    fn entry_keys(&mut self, keys: &[Key]) -> Vec<u32> {
        keys.iter().map(|key| self.or_failed(&key.entry, None)).collect()
    }

    fn element_value(&mut self, recorder: &Recorder) -> u32 {
        match (&recorder.value, recorder.aggregate) {
            (Some(value), _) => self.or_failed(value, None),
            (None, Aggregate::Count) => self.code.narrow_with(abi::NULL),
            (None, _) => {
                self.call(Import::Entry);
                self.code.store_narrow()
            }
        }
    }

    fn element<'a>(&mut self, keys: impl Iterator<Item = &'a u32>, value: u32) {
        self.push_locals(keys);
        self.call_with(Import::Element, value);
    }

    fn push_locals<'a>(&mut self, locals: impl Iterator<Item = &'a u32>) {
        locals.for_each(|&local| self.call_with(Import::Push, local));
    }

    /// A local that holds a handle to the value of `expr`, or [`abi::FAILED`].
    fn or_failed(&mut self, expr: &Expr, blame: Option<u32>) -> u32 {
        let otherwise = |this: &mut Self| {
            if let Some(blame) = blame {
                this.set_blame_aside(blame);
            }
            this.code.op().i32_const(abi::FAILED);
        };
        self.recover(expr, Form::Handle.block(), |this| this.value(expr, Form::Handle), otherwise);
        self.code.store_narrow()
    }
}
