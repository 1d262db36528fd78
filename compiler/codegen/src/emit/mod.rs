//! Generates code. An evaluation error is a branch to the innermost block that catches it:
//!
//! ```text
//! block $done
//!   block $failed
//!     …            ;; br $failed wherever evaluation fails
//!     br $done
//!   end
//!   …              ;; what happens then
//! end
//! ```

mod clauses;
mod expr;
mod flows;
mod helpers;
mod history;
mod lists;
mod numbers;
mod slots;
mod workflow;

use aura_contract::abi::{self, Import};
use aura_contract::manifest::{Reads, Rule, RuleKind};
use aura_contract::shape::RecordShape;
use aura_contract::workflow::Machine;
use aura_contract::{Builtin, Text};
use aura_ir::expr::Variable;
use aura_ir::{Expr, ExprKind, Policy, SourceFiles, Span};
use indexmap::{IndexMap, IndexSet};
use wasm_encoder::BlockType;

pub use self::clauses::node;
use self::flows::Arrivals;
use self::helpers::Held;
pub use self::history::recorder;
use crate::code::{Code, Label};
use crate::module::{Helpers, Host};
use crate::plan::Plan;
use crate::tables::Tables;

/// What all of a module's functions share.
pub struct Shared<'p> {
    policy: &'p Policy,
    sources: &'p SourceFiles,
    arrivals: Arrivals,
    pub workflow: Option<Machine>,
    pub imports: IndexSet<Host>,
    pub tables: Tables,
    pub plan: Plan,
    pub helpers: Helpers,
    /// The length past which a function is full.
    function_bytes: usize,
}

impl<'p> Shared<'p> {
    pub fn new(policy: &'p Policy, sources: &'p SourceFiles, function_bytes: usize) -> Self {
        let (imports, tables, plan, helpers) = Default::default();
        let workflow = policy.workflow.as_ref().map(|workflow| workflow.machine(|span| sources.one_line(span)));
        Self {
            policy,
            sources,
            arrivals: Arrivals::of(policy),
            workflow,
            imports,
            tables,
            plan,
            helpers,
            function_bytes,
        }
    }
}

/// The rules of one node, by where they were written.
type Rules = IndexMap<(Span, Text), Rule>;

/// Emits one function.
struct Emitter<'e, 'p> {
    shared: &'e mut Shared<'p>,
    rules: &'e mut Rules,
    /// The rule whose code is being emitted.
    rule: Option<usize>,
    code: Code,
    /// Where an evaluation error goes.
    failed: Label,
    /// The local that names the `let` to blame for the error on its way out, or holds [`abi::NONE`].
    blame: u32,
    /// The parameters that are in slots.
    slots: Option<&'p RecordShape>,
    /// In a monitor's function, the variable that stands for the event.
    entry: Option<Variable>,
    /// The locals that the open blocks hold, innermost last.
    held: Vec<(Held, u32)>,
}

impl<'e, 'p> Emitter<'e, 'p> {
    fn function(shared: &'e mut Shared<'p>, rules: &'e mut Rules, body: impl FnOnce(&mut Self)) -> Vec<u8> {
        let mut code = Code::default();
        let blame = code.narrow_with(abi::NONE);
        let failed = code.open_block(BlockType::Empty);
        let mut emitter =
            Self { shared, rules, rule: None, code, failed, blame, slots: None, entry: None, held: Vec::new() };
        body(&mut emitter);
        emitter.code.op().return_();
        emitter.code.close();
        // An error that nothing caught would skip the remaining rules, so it traps, which denies.
        emitter.code.op().unreachable();
        emitter.code.finish()
    }

    /// Emits `body`, and `otherwise` for when it fails. Both leave `result` on the stack.
    fn catch(&mut self, result: BlockType, body: impl FnOnce(&mut Self), otherwise: impl FnOnce(&mut Self)) {
        let done = self.code.open_block(result);
        let inner = self.code.open_block(BlockType::Empty);
        let outer = std::mem::replace(&mut self.failed, inner);
        body(self);
        self.failed = outer;
        self.code.branch(done);
        self.code.close();
        otherwise(self);
        self.code.close();
    }

    /// As [`Self::catch`], for evaluation that goes on inside an expression: any list that `expr` left half built is
    /// dropped, so that it does not become part of an enclosing one.
    fn recover(
        &mut self,
        expr: &Expr,
        result: BlockType,
        body: impl FnOnce(&mut Self),
        otherwise: impl FnOnce(&mut Self),
    ) {
        let builds =
            |expr: &Expr| matches!(expr.kind, ExprKind::List(_) | ExprKind::Map(_) | ExprKind::Comprehension(_));
        let mark = expr.mentions(&builds).then(|| self.mark());
        self.catch(result, body, |this| {
            if let Some(mark) = mark {
                this.call_with(Import::Unwind, mark);
            }
            otherwise(this);
        });
    }

    /// A local that holds the height of the host's stack.
    fn mark(&mut self) -> u32 {
        self.call(Import::Mark);
        self.code.store_narrow()
    }

    fn fail(&mut self) {
        self.code.branch(self.failed);
    }

    fn fail_if(&mut self) {
        self.code.branch_if(self.failed);
    }

    fn fail_unless(&mut self) {
        self.code.branch_unless(self.failed);
    }

    /// Fails if the handle on top of the stack is [`abi::FAILED`].
    fn check_handle(&mut self) {
        let handle = self.code.store_narrow();
        self.code.op().local_get(handle).i32_const(0).i32_lt_s();
        self.fail_if();
        self.code.op().local_get(handle);
    }

    fn call(&mut self, import: Import) {
        self.call_host(Host::Import(import));
    }

    /// Calls an import with the value of a local as its last argument.
    fn call_with(&mut self, import: Import, local: u32) {
        self.code.op().local_get(local);
        self.call(import);
    }

    /// Calls an import with a position in the manifest as its last argument.
    fn call_at(&mut self, import: Import, position: impl TryInto<i32>) {
        self.position(position);
        self.call(import);
    }

    fn position(&mut self, position: impl TryInto<i32>) {
        self.code.op().i32_const(position.try_into().unwrap_or(i32::MAX));
    }

    fn call_builtin(&mut self, builtin: Builtin) {
        self.call_host(Host::Builtin(builtin));
        self.check_handle();
    }

    fn call_host(&mut self, host: Host) {
        let (function, _) = self.shared.imports.insert_full(host);
        self.code.op().call(function as u32);
    }

    /// The position of a rule among its node's.
    fn rule(&mut self, kind: RuleKind, name: &str, message: Option<&String>, span: Span, condition: Span) -> usize {
        let sources = self.shared.sources;
        let entry = self.rules.entry((span, name.into()));
        let position = entry.index();
        entry.or_insert_with(|| Rule {
            name: name.into(),
            kind,
            message: message.cloned(),
            condition: sources.one_line(condition),
            position: sources.position(span),
            reads: Reads::default(),
        });
        if kind != RuleKind::Let {
            self.rule = Some(position);
        }
        position
    }

    /// Notes that the rule being emitted reads something.
    fn reads(&mut self, add: impl FnOnce(&mut Reads)) {
        if let Some((_, rule)) = self.rule.and_then(|position| self.rules.get_index_mut(position)) {
            add(&mut rule.reads);
        }
    }
}
