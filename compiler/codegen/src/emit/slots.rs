//! Parameters, which code reads from its memory without calling the host: handles, numbers, and the ends of strings.

use aura_contract::shape::RecordShape;
use aura_contract::{Builtin, Shape, Value, abi};
use aura_ir::{Expr, ExprKind};
use wasm_encoder::{BlockType, MemArg};

use super::Emitter;
use super::expr::Form;

/// The host searches a longer list, which every node can then share.
const MAX_LISTED_STRINGS: usize = 16;

impl Emitter<'_, '_> {
    /// The slot that holds the value of `expr`, if there is one.
    pub fn slot(&self, expr: &Expr) -> Option<usize> {
        let is_args = |expr: &Expr| match &expr.kind {
            ExprKind::Field(base, name) => name == "args" && self.is_entry(base),
            kind => matches!(kind, ExprKind::Args),
        };
        match &expr.kind {
            // A slot's kind already tells a number from `null`.
            ExprKind::Present(inner) if expr.ty.is_numeric() => self.slot(inner),
            ExprKind::Field(base, name) if is_args(base) => {
                self.slots?.fields.binary_search_by(|field| field.name.cmp(name)).ok()
            }
            _ => None,
        }
    }

    pub fn read_slot(&mut self, slot: usize, promised: Form, wanted: Form) {
        if promised != Form::Number {
            self.load(slot, abi::SLOT_HANDLE);
            self.check_handle();
            return self.deliver(Form::Handle, promised, wanted);
        }
        self.load(slot, abi::SLOT_KIND);
        self.code.op().i32_const(abi::KIND_NUMBER).i32_ne();
        self.fail_if();
        if wanted == Form::Number {
            self.code.op().i32_const(0).i64_load(at(slot, abi::SLOT_CONTENTS));
            self.code.op().i32_const(0).i64_load(at(slot, abi::SLOT_CONTENTS + 8));
        } else {
            self.load(slot, abi::SLOT_HANDLE);
            self.convert(Form::Handle, wanted);
        }
    }

    /// Emits `==`, `in`, `starts_with` or `ends_with`, if it compares a string parameter with constants so short that
    /// the slot shows enough of any string.
    pub fn string_test(&mut self, builtin: Builtin, operands: &[Expr]) -> Option<Form> {
        let [left, right] = operands else { return None };
        let (parameter, constant) = match (&left.kind, &right.kind) {
            (_, ExprKind::Literal(constant)) => (left, constant),
            (ExprKind::Literal(constant), _) if builtin == Builtin::Equal => (right, constant),
            _ => return None,
        };
        let (constants, longest) = match (builtin, constant) {
            (Builtin::In, Value::List(list)) if list.len() <= MAX_LISTED_STRINGS => (&**list, abi::STRING_BYTES - 1),
            (Builtin::Equal, _) => (std::slice::from_ref(constant), abi::STRING_BYTES - 1),
            (Builtin::StartsWith | Builtin::EndsWith, _) => (std::slice::from_ref(constant), abi::STRING_BYTES / 2),
            _ => return None,
        };
        let texts = constants.iter().map(|constant| match constant {
            Value::String(text) if text.len() <= longest => Some(text.as_bytes()),
            _ => None,
        });
        let texts = texts.collect::<Option<Vec<_>>>()?;
        let slot = self.slot(if let ExprKind::Present(inner) = &parameter.kind { inner } else { parameter })?;
        if !holds_strings(self.slots?, slot) {
            return None;
        }

        self.evaluate(parameter);
        if matches!(builtin, Builtin::StartsWith | Builtin::EndsWith) {
            // `null` is unequal to any string, but has no ends.
            self.load(slot, abi::SLOT_KIND);
            self.code.op().i32_const(0).i32_lt_s();
            self.fail_if();
        }
        let done = self.code.open_block(Form::Bool.block());
        for text in texts {
            self.if_shown(builtin, slot, text, |this| {
                this.code.op().i32_const(1);
                this.code.branch(done);
            });
        }
        self.code.op().i32_const(0);
        self.code.close();
        Some(Form::Bool)
    }

    /// Runs `body` if the slot shows `text` where the test looks for it.
    fn if_shown(&mut self, builtin: Builtin, slot: usize, text: &[u8], body: impl FnOnce(&mut Self)) {
        let differs = self.code.open_block(BlockType::Empty);
        self.load(slot, abi::SLOT_KIND);
        self.code.op().i32_const(text.len() as i32).i32_sub();
        let surplus = self.code.store_narrow();
        self.code.op().local_get(surplus);
        if matches!(builtin, Builtin::StartsWith | Builtin::EndsWith) {
            self.code.op().i32_const(0).i32_lt_s();
        }
        self.code.branch_if(differs);
        let mut compared = 0;
        while compared < text.len() {
            let width = 1 << (text.len() - compared).min(8).ilog2();
            let word = text[compared..][..width].iter().rev().fold(0, |word, byte| word << 8 | i64::from(*byte));
            let (mut op, place) = (self.code.op(), at(slot, abi::SLOT_CONTENTS + compared));
            if builtin == Builtin::EndsWith {
                op.local_get(surplus)
            } else {
                op.i32_const(0)
            };
            match width {
                8 => op.i64_load(place),
                4 => op.i64_load32_u(place),
                2 => op.i64_load16_u(place),
                _ => op.i64_load8_u(place),
            };
            op.i64_const(word).i64_ne();
            self.code.branch_if(differs);
            compared += width;
        }
        body(self);
        self.code.close();
    }

    fn load(&mut self, slot: usize, offset: usize) {
        self.code.op().i32_const(0).i32_load(at(slot, offset));
    }
}

/// Whether the parameter is a string, `null` or unreadable, even in a call that did not fit.
fn holds_strings(parameters: &RecordShape, slot: usize) -> bool {
    let shape = &parameters.fields[slot].shape;
    match if let Shape::Optional(inner) = shape { inner } else { shape } {
        Shape::OneOf(values) => values.iter().all(|value| matches!(value, Value::String(_))),
        shape => matches!(shape, Shape::String(_)),
    }
}

fn at(slot: usize, offset: usize) -> MemArg {
    MemArg { offset: (slot * abi::SLOT_BYTES + offset) as u64, align: 0, memory_index: 0 }
}
