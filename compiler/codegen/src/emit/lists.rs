//! Lists, maps and the loops of comprehensions.

use aura_contract::abi::{self, Import};
use aura_contract::{Builtin, Decimal, Text, Value};
use aura_ir::expr::{Comprehension, HistoryLoop, Step, Variable};
use aura_ir::query::Index;
use aura_ir::{Expr, ExprKind};
use wasm_encoder::BlockType;

use super::Emitter;
use super::expr::Form;
use super::helpers::Held;
use crate::code::Label;
use crate::plan::paths_read;

/// Code to put inside loops.
pub type Body<'b, 'e, 'p> = &'b mut dyn FnMut(&mut Emitter<'e, 'p>);

/// What the monitors behind a comprehension's loops must know.
#[derive(Clone, Copy)]
pub struct Scan<'a> {
    list: &'a Comprehension,
    /// The index for its first loop, if a better one is known than that loop's filter gives.
    index: Option<&'a Index>,
    /// What is read of each element, if anything.
    of_element: Option<&'a [Text]>,
}

impl<'e, 'p> Emitter<'e, 'p> {
    pub fn list(&mut self, elements: &[Expr]) {
        let mark = self.mark();
        self.for_all(elements, Self::push);
        self.call_with(Import::MakeList, mark);
    }

    pub fn map(&mut self, entries: &[(Text, Expr)]) {
        let mark = self.mark();
        self.for_all(entries, |this, (key, value)| {
            this.constant(&Value::String(key.clone()));
            this.call(Import::Push);
            this.push(value);
        });
        self.call_with(Import::MakeMap, mark);
    }

    /// Leaves an unchecked handle to the comprehension's list.
    pub fn collect(&mut self, list: &Comprehension, index: Option<&Index>, of_element: &[Text]) {
        let mark = self.mark();
        let scan = Scan { list, index, of_element: Some(of_element) };
        self.loops(&list.steps, Some(scan), &mut |this| this.push(&list.head));
        self.call_with(Import::MakeList, mark);
    }

    /// Emits `len`, `any` or `all` of a comprehension without building its list. None may stop early, since a later
    /// element can still fail.
    pub fn fold(&mut self, builtin: Builtin, operands: &[Expr], index: Option<&Index>) -> Option<Form> {
        let (Builtin::Len | Builtin::Any | Builtin::All, [operand]) = (builtin, operands) else { return None };
        let ExprKind::Comprehension(list) = &operand.kind else { return None };
        let scan = Scan { list, index, of_element: None };
        let total = self.code.narrow_with(i32::from(builtin == Builtin::All));
        self.loops(&list.steps, Some(scan), &mut |this| {
            if builtin == Builtin::Len {
                this.evaluate(&list.head);
                this.code.op().i32_const(1).local_get(total).i32_add().local_set(total);
            } else {
                this.value(&list.head, Form::Bool);
                this.code.op().local_get(total);
                let mut op = this.code.op();
                if builtin == Builtin::Any { op.i32_or() } else { op.i32_and() }.local_set(total);
            }
        });
        if builtin == Builtin::Len {
            self.count_as_number(total);
            return Some(Form::Number);
        }
        self.code.op().local_get(total);
        Some(Form::Bool)
    }

    /// Evaluates `expr` only to see whether it fails.
    pub fn evaluate(&mut self, expr: &Expr) {
        let form = Form::of(&expr.ty);
        self.value(expr, form);
        self.code.op().drop();
        if form == Form::Number {
            self.code.op().drop();
        }
    }

    /// Runs `body` for each combination that the steps let through. Without a `scan`, no step is over history.
    pub fn loops(&mut self, steps: &[Step], scan: Option<Scan>, body: Body<'_, 'e, 'p>) {
        let Some((step, rest)) = steps.split_first() else { return body(self) };
        let inner = scan.map(|scan| Scan { index: None, ..scan });
        match (step, scan) {
            (Step::If(condition), _) => {
                self.value(condition, Form::Bool);
                self.code.open_if(BlockType::Empty);
                self.loops(rest, inner, body);
                self.code.close();
            }
            (Step::For(variable, list), _) => {
                self.value(list, Form::Handle);
                self.each_element(*variable, &mut |this, _| this.loops(rest, inner, body));
            }
            (Step::History(history), Some(scan)) => {
                let index = scan.index.cloned().unwrap_or_else(|| Index::of(history));
                self.rows(index, &paths_read(scan.list, history.variable, scan.of_element));
                self.each_entry(history, &mut |this| this.loops(rest, inner, body));
            }
            (Step::History(_), None) => self.fail(),
        }
    }

    /// Evaluates every part of a source's filter. Leaves the block `skip` if one is false; otherwise gives two locals:
    /// whether one failed, and the first `let` to blame.
    pub fn lenient_filter(&mut self, parts: &[Expr], skip: Label) -> (u32, u32) {
        let (failed, blame) = (self.code.narrow_with(0), self.code.narrow_with(abi::NONE));
        for part in parts {
            let in_use = self.code.in_use;
            let test = |this: &mut Self| {
                this.value(part, Form::Bool);
                this.code.branch_unless(skip);
            };
            self.recover(part, BlockType::Empty, test, |this| {
                this.code.set(failed, 1);
                this.set_blame_aside(blame);
            });
            self.code.in_use = in_use;
        }
        (failed, blame)
    }

    /// Moves the blame for a caught error into `local`, unless that already names a `let`.
    pub fn set_blame_aside(&mut self, local: u32) {
        self.code.op().local_get(self.blame);
        self.keep_first_blame(local);
        self.code.set(self.blame, abi::NONE);
    }

    /// Takes a condition from the stack. If it holds, fails with the blame that was set aside in `local`.
    pub fn fail_with_blame_if(&mut self, local: u32) {
        self.code.open_if(BlockType::Empty);
        self.code.op().local_get(local).local_set(self.blame);
        self.fail();
        self.code.close();
    }

    /// Loops over the rows on the stack. An entry that fails does not end the loop until a `let` has named the failure,
    /// because a failure with a name wins over one without.
    fn each_entry(&mut self, history: &HistoryLoop, body: Body<'_, 'e, 'p>) {
        let any_failed = self.code.narrow_with(0);
        self.each_element(history.variable, &mut |this, next| {
            let entry = |this: &mut Self| {
                let (failed, blame) = this.lenient_filter(&history.filter, next);
                this.code.op().local_get(failed);
                this.fail_with_blame_if(blame);
                body(this);
            };
            this.catch(BlockType::Empty, entry, |this| {
                this.code.op().local_get(this.blame).i32_const(abi::NONE).i32_ne();
                this.fail_if();
                this.code.set(any_failed, 1);
            });
        });
        self.code.op().local_get(any_failed);
        self.fail_if();
    }

    /// Loops over the list on the stack. `body` gets the label that goes on to the next element.
    fn each_element(&mut self, variable: Variable, body: &mut dyn FnMut(&mut Self, Label)) {
        let list = self.code.store_narrow();
        self.call_with(Import::ListLength, list);
        self.check_handle();
        let length = self.code.store_narrow();
        let position = self.code.narrow_with(0);

        let done = self.code.open_block(BlockType::Empty);
        let next = self.code.open_loop();
        self.code.op().local_get(position).local_get(length).i32_ge_s();
        self.code.branch_if(done);
        self.code.op().local_get(list);
        self.call_with(Import::ListElement, position);
        let element = self.code.store_narrow();
        self.code.op().local_get(position).i32_const(1).i32_add().local_set(position);
        self.held.push((Held::Element(variable), element));
        body(self, next);
        self.held.pop();
        self.code.branch(next);
        self.code.close();
        self.code.close();
    }

    fn push(&mut self, expr: &Expr) {
        self.value(expr, Form::Handle);
        self.call(Import::Push);
    }

    /// Leaves the count in `local` times 10^18. The scale is split at bit 32, so that each product fits in 64 bits.
    fn count_as_number(&mut self, local: u32) {
        let (scale_high, scale_low) = ((Decimal::SCALE >> 32) as i64, (Decimal::SCALE & 0xffff_ffff) as i64);
        let mut op = self.code.op();
        op.local_get(local).i64_extend_i32_u().i64_const(Decimal::SCALE as i64).i64_mul();
        op.local_get(local).i64_extend_i32_u().i64_const(scale_low).i64_mul().i64_const(32).i64_shr_u();
        op.local_get(local).i64_extend_i32_u().i64_const(scale_high).i64_mul().i64_add().i64_const(32).i64_shr_u();
    }
}
