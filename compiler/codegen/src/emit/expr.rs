//! Expressions. Each leaves its value on the stack in the form that its user asks for.

use aura_contract::abi::{self, Import};
use aura_contract::manifest::RuleKind;
use aura_contract::parsed::CALL_FOLDER;
use aura_contract::selector::NameSet;
use aura_contract::{Builtin, Text, Value};
use aura_ir::expr::NamedLet;
use aura_ir::query::{Index, Query};
use aura_ir::{Expr, ExprKind, Type};
use wasm_encoder::{BlockType, ValType};

use super::Emitter;
use super::helpers::Held;
use crate::module::NUMBER_BLOCK;

/// An expression with no more parts than this takes about as much code as the call of a helper would.
const SMALL: u32 = 3;

/// How code holds a value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// An `i32` that is 0 or 1.
    Bool,
    /// Two `i64`.
    Number,
    /// An `i32` that names a value of the host's.
    Handle,
}

impl Form {
    pub fn of(ty: &Type) -> Self {
        match ty {
            Type::Bool => Self::Bool,
            ty if ty.is_numeric() => Self::Number,
            _ => Self::Handle,
        }
    }

    pub fn block(self) -> BlockType {
        match self {
            Self::Number => NUMBER_BLOCK,
            Self::Bool | Self::Handle => BlockType::Result(ValType::I32),
        }
    }
}

impl Emitter<'_, '_> {
    pub fn value(&mut self, expr: &Expr, wanted: Form) {
        self.part_of_value(expr, wanted, &[]);
    }

    /// As [`Self::value`], for a user that reads only what lies at `path`, so that monitors need keep no more.
    fn part_of_value(&mut self, expr: &Expr, wanted: Form, path: &[Text]) {
        if self.is_full() && expr.size > SMALL {
            self.helper(Some(wanted), self.failed, |this, _| this.value_here(expr, wanted, path));
        } else {
            self.value_here(expr, wanted, path);
        }
    }

    fn value_here(&mut self, expr: &Expr, wanted: Form, path: &[Text]) {
        let in_use = self.code.in_use;
        let promised = Form::of(&expr.ty);
        if let (ExprKind::Literal(value), Form::Handle) = (&expr.kind, wanted) {
            self.constant(value);
        } else if let Some(slot) = self.slot(expr) {
            self.read_slot(slot, promised, wanted);
        } else {
            let found = self.compute(expr, path);
            self.deliver(found, promised, wanted);
        }
        self.code.in_use = in_use;
    }

    /// Checks that the value on the stack is what its type promises, and puts it into the wanted form.
    pub fn deliver(&mut self, found: Form, promised: Form, wanted: Form) {
        if found == Form::Handle && wanted == Form::Handle && promised == Form::Number {
            let handle = self.code.store_narrow();
            self.call_with(Import::UnboxNumber, handle);
            self.fail_unless();
            self.code.op().drop().drop().local_get(handle);
        } else {
            self.convert(found, promised);
            self.convert(promised, wanted);
        }
    }

    pub fn convert(&mut self, from: Form, to: Form) {
        if from == to {
            return;
        }
        match from {
            Form::Bool => _ = self.code.op().i32_const(abi::FALSE).i32_add(),
            Form::Number => self.call(Import::BoxNumber),
            Form::Handle => {}
        }
        match to {
            Form::Bool => {
                self.code.op().i32_const(abi::FALSE).i32_sub();
                let truth = self.code.store_narrow();
                self.code.op().local_get(truth).i32_const(1).i32_gt_u();
                self.fail_if();
                self.code.op().local_get(truth);
            }
            Form::Number => {
                self.call(Import::UnboxNumber);
                self.fail_unless();
            }
            Form::Handle => {}
        }
    }

    /// Leaves the value on the stack in whichever form is cheapest.
    fn compute(&mut self, expr: &Expr, path: &[Text]) -> Form {
        let form = Form::of(&expr.ty);
        match &expr.kind {
            ExprKind::Literal(value) => return self.literal(value),
            ExprKind::Call(builtin, operands) => return self.builtin(expr, *builtin, operands, path),
            ExprKind::Fail | ExprKind::Approved => self.fail(),
            ExprKind::Tainted(label) => {
                self.reads(|reads| reads.labels = reads.labels.union(NameSet::of(*label)));
                self.call_at(Import::Tainted, *label);
            }
            ExprKind::IsNull(inner) => {
                self.value(inner, Form::Handle);
                self.code.op().i32_const(abi::NULL).i32_eq();
            }
            ExprKind::Not(inner) => {
                self.value(inner, Form::Bool);
                self.code.op().i32_eqz();
            }
            ExprKind::And(parts) => self.connective(parts, false),
            ExprKind::Or(parts) => self.connective(parts, true),
            ExprKind::If(condition, then, otherwise) => {
                self.value(condition, Form::Bool);
                self.code.open_if(form.block());
                self.part_of_value(then, form, path);
                self.code.op().else_();
                self.part_of_value(otherwise, form, path);
                self.code.close();
            }
            ExprKind::OrElse(optional, fallback) => self.or_else(optional, fallback, form),
            ExprKind::Try(body, fallback) => self.recover(
                body,
                form.block(),
                |this| this.part_of_value(body, form, path),
                |this| {
                    this.code.set(this.blame, abi::NONE);
                    this.part_of_value(fallback, form, path);
                },
            ),
            ExprKind::Named(named, inner) => self.named(named, inner, form, path),
            _ => {
                self.host_value(expr, path);
                return Form::Handle;
            }
        }
        form
    }

    /// The forms whose value comes from the host.
    fn host_value(&mut self, expr: &Expr, path: &[Text]) {
        match &expr.kind {
            ExprKind::Args => self.call(Import::Args),
            ExprKind::Result => self.call(Import::Result),
            ExprKind::Context => self.call(Import::Context),
            ExprKind::Now => self.call(Import::Now),
            ExprKind::Cwd => self.call(Import::Cwd),
            ExprKind::Folder => self.call(Import::Folder),
            ExprKind::Variable(variable) if self.entry == Some(*variable) => self.call(Import::Entry),
            ExprKind::Variable(variable) => self.get(Held::Element(*variable)),
            ExprKind::Field(base, name) => return self.field(base, name, &expr.ty, path),
            ExprKind::Present(inner) => {
                self.part_of_value(inner, Form::Handle, path);
                let handle = self.code.store_narrow();
                self.code.op().local_get(handle).i32_const(abi::NULL).i32_eq();
                self.fail_if();
                self.code.op().local_get(handle);
            }
            ExprKind::Cast(inner, shape) => {
                self.value(inner, Form::Handle);
                let cast = self.shared.tables.casts.position(shape);
                self.call_at(Import::Cast, cast);
            }
            ExprKind::Probe(probe, operands) => {
                self.list(operands);
                self.check_handle();
                let probe = self.shared.tables.probes.position(probe);
                self.reads(|reads| _ = reads.probes.insert(probe));
                self.call_at(Import::Probe, probe);
            }
            ExprKind::Matches(text, pattern) => {
                self.value(text, Form::Handle);
                let pattern = self.shared.tables.patterns.position(pattern);
                self.call_at(Import::Matches, pattern);
            }
            ExprKind::From(inner, origins) => {
                self.value(inner, Form::Handle);
                self.code.op().i64_const(origins.0.cast_signed());
                self.reads(|reads| reads.origins = reads.origins.union(*origins));
                self.call(Import::From);
            }
            ExprKind::List(elements) => self.list(elements),
            ExprKind::Map(entries) => self.map(entries),
            ExprKind::Comprehension(list) => self.collect(list, None, &[]),
            _ => self.fail(),
        }
        self.check_handle();
    }

    fn builtin(&mut self, expr: &Expr, builtin: Builtin, operands: &[Expr], path: &[Text]) -> Form {
        let of_element = if builtin == Builtin::Last { path } else { &[] };
        let index = match Query::of(expr) {
            Some(Query::Aggregate { index, aggregate, value, answer }) => {
                return self.aggregate(index, aggregate, value, &answer, of_element, expr.span);
            }
            Some(Query::Scan(index)) => Some(index),
            None => None,
        };
        let in_code = self.arithmetic(builtin, operands).or_else(|| self.string_test(builtin, operands));
        if let Some(form) = in_code.or_else(|| self.fold(builtin, operands, index.as_ref())) {
            return form;
        }
        self.operands(operands, index.as_ref(), of_element);
        self.call_builtin(builtin);
        Form::Handle
    }

    /// Leaves a handle to each operand. If the last is a comprehension, `index` narrows its first loop.
    fn operands(&mut self, operands: &[Expr], index: Option<&Index>, of_element: &[Text]) {
        let Some((last, others)) = operands.split_last() else { return };
        others.iter().for_each(|operand| self.value(operand, Form::Handle));
        if let ExprKind::Comprehension(list) = &last.kind {
            self.collect(list, index, of_element);
            self.check_handle();
        } else {
            self.value(last, Form::Handle);
        }
    }

    fn literal(&mut self, value: &Value) -> Form {
        match value {
            Value::Bool(truth) => {
                self.code.op().i32_const(i32::from(*truth));
                Form::Bool
            }
            Value::Number(number) => {
                self.number_constant(number.units());
                Form::Number
            }
            _ => {
                self.constant(value);
                Form::Handle
            }
        }
    }

    /// Leaves a handle to a constant.
    pub fn constant(&mut self, value: &Value) {
        let handle = match value {
            Value::Null => abi::NULL,
            Value::Bool(false) => abi::FALSE,
            Value::Bool(true) => abi::TRUE,
            Value::Unreadable => return self.fail(),
            _ => abi::FIRST_CONSTANT + self.shared.tables.constant(value).cast_signed(),
        };
        self.code.op().i32_const(handle);
    }

    fn field(&mut self, base: &Expr, name: &Text, ty: &Type, path: &[Text]) {
        let of_entry = self.is_entry(base);
        // While an entry is recorded, its parts are those of the event itself.
        let import = match name.as_str() {
            "args" if of_entry => Import::Args,
            "result" if of_entry => Import::Result,
            "context" if of_entry => Import::Context,
            "node" if of_entry => Import::Tool,
            CALL_FOLDER if of_entry => Import::Folder,
            "at" if of_entry => Import::Now,
            _ => {
                self.part_of_value(base, Form::Handle, &[std::slice::from_ref(name), path].concat());
                self.constant(&Value::String(name.clone()));
                return self.call_builtin(ty.field_reader());
            }
        };
        self.call(import);
        self.check_handle();
    }

    /// Whether `expr` stands for the event that is being recorded.
    pub fn is_entry(&self, expr: &Expr) -> bool {
        matches!(expr.kind, ExprKind::Variable(variable) if self.entry == Some(variable))
    }

    /// `and` or `or`, which stops at the first part that is `decisive`.
    fn connective(&mut self, parts: &[Expr], decisive: bool) {
        let done = self.code.open_block(Form::Bool.block());
        let decided = self.code.open_block(BlockType::Empty);
        self.until(decided, parts, |this, part, decided| {
            this.value(part, Form::Bool);
            if decisive { this.code.branch_if(decided) } else { this.code.branch_unless(decided) }
        });
        self.code.op().i32_const(i32::from(!decisive));
        self.code.branch(done);
        self.code.close();
        self.code.op().i32_const(i32::from(decisive));
        self.code.close();
    }

    fn or_else(&mut self, optional: &Expr, fallback: &Expr, form: Form) {
        self.value(optional, Form::Handle);
        let handle = self.code.store_narrow();
        self.code.op().local_get(handle).i32_const(abi::NULL).i32_eq();
        self.code.open_if(form.block());
        self.value(fallback, form);
        self.code.op().else_().local_get(handle);
        self.convert(Form::Handle, form);
        self.code.close();
    }

    fn named(&mut self, named: &NamedLet, inner: &Expr, form: Form, path: &[Text]) {
        let rule = self.rule(RuleKind::Let, &named.name, Some(&named.message), named.span, inner.span);
        self.catch(
            form.block(),
            |this| this.part_of_value(inner, form, path),
            |this| {
                this.position(rule);
                this.keep_first_blame(this.blame);
                this.fail();
            },
        );
    }

    /// Takes a `let`'s position from the stack, and puts it into `local` unless that already names one.
    pub fn keep_first_blame(&mut self, local: u32) {
        self.code.op().local_get(local).local_get(local).i32_const(abi::NONE).i32_eq().select().local_set(local);
    }
}
