//! Keeps functions short. The time and memory that it takes to compile one to machine code grow faster than its length,
//! and WebAssembly has a limit on that. So once a function is full, what remains goes into helpers.
//!
//! A helper takes the locals that are [`Held`]. It gives back its value, if it has one, the `let` to blame, and how it
//! ended. Its caller then takes the branch that the helper could not.

use std::mem::replace;

use aura_contract::abi::{self, Word};
use aura_ir::expr::Variable;
use wasm_encoder::BlockType;

use super::Emitter;
use super::expr::Form;
use crate::code::{Code, Label};

const RAN_THROUGH: i32 = 0;
const LEFT: i32 = 1;
const FAILED: i32 = 2;

/// What a local holds that the code inside its block may read.
#[derive(Clone, Copy, PartialEq)]
pub enum Held {
    /// The element that a loop is at.
    Element(Variable),
    FlowPosition,
    FlowStatus,
}

impl Emitter<'_, '_> {
    /// Leaves what is held on the stack.
    pub fn get(&mut self, wanted: Held) {
        match self.held.iter().rfind(|(held, _)| *held == wanted) {
            Some(&(_, local)) => _ = self.code.op().local_get(local),
            None => self.fail(),
        }
    }

    pub fn is_full(&self) -> bool {
        self.code.bytes() > self.shared.function_bytes
    }

    /// Emits code for each item in turn.
    pub fn for_all<T>(&mut self, items: impl IntoIterator<Item = T>, mut emit: impl FnMut(&mut Self, T)) {
        self.until(self.failed, items, |this, item, _| emit(this, item));
    }

    /// As [`Self::for_all`], for code that may leave the block `exit`, which `emit` gets under another label in a helper.
    pub fn until<T>(
        &mut self,
        exit: Label,
        items: impl IntoIterator<Item = T>,
        mut emit: impl FnMut(&mut Self, T, Label),
    ) {
        let mut items = items.into_iter();
        while let Some(first) = items.next() {
            if !self.is_full() {
                emit(self, first, exit);
                continue;
            }
            self.helper(None, exit, |this, exit| {
                emit(this, first, exit);
                while !this.is_full()
                    && let Some(item) = items.next()
                {
                    emit(this, item, exit);
                }
            });
        }
    }

    /// Emits `body` as a function of its own, and a call of that. Both leave a value of that form, if there is one.
    pub fn helper(&mut self, form: Option<Form>, exit: Label, body: impl FnOnce(&mut Self, Label)) {
        let value: &[Word] = match form {
            None => &[],
            Some(Form::Number) => &[Word::I64; 2],
            Some(Form::Bool | Form::Handle) => &[Word::I32],
        };
        let function = self.helper_body(value, body);
        let (entry, signature) = self.shared.helpers.add(function, self.held.len(), [value, &[Word::I32; 2]].concat());

        let in_use = self.code.in_use;
        for (_, local) in &self.held {
            self.code.op().local_get(*local);
        }
        self.position(entry);
        self.code.op().call_indirect(0, signature);
        let ending = self.code.store_narrow();
        self.code.op().local_set(self.blame).local_get(ending).i32_const(FAILED).i32_eq();
        self.fail_if();
        self.code.op().local_get(ending);
        self.code.branch_if(exit);
        self.code.in_use = in_use;
    }

    fn helper_body(&mut self, value: &[Word], body: impl FnOnce(&mut Self, Label)) -> Vec<u8> {
        let mut code = Code::with_parameters(self.held.len() as u32);
        let blame = code.narrow_with(abi::NONE);
        let (failed, left) = (code.open_block(BlockType::Empty), code.open_block(BlockType::Empty));
        let held = self.held.iter().map(|(held, _)| *held).zip(0..).collect();
        let (code, held) = (replace(&mut self.code, code), replace(&mut self.held, held));
        let caller = (replace(&mut self.failed, failed), replace(&mut self.blame, blame));

        body(self, left);
        self.code.op().i32_const(abi::NONE).i32_const(RAN_THROUGH).return_();
        for ending in [LEFT, FAILED] {
            self.code.close();
            for word in value {
                match word {
                    Word::I32 => self.code.op().i32_const(0),
                    Word::I64 => self.code.op().i64_const(0),
                };
            }
            self.code.op().local_get(blame).i32_const(ending).return_();
        }
        (self.held, (self.failed, self.blame)) = (held, caller);
        replace(&mut self.code, code).finish()
    }
}
