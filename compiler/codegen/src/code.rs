//! A function under construction: its instructions, its open blocks and its locals.

use wasm_encoder::{BlockType, Function, InstructionSink, ValType};

/// An open block, as the target of a branch.
#[derive(Clone, Copy)]
pub struct Label(u32);

/// How many locals of each type are in use.
#[derive(Clone, Copy, Default)]
pub struct LocalsInUse {
    narrow: usize,
    wide: usize,
}

#[derive(Default)]
pub struct Code {
    parameters: u32,
    bytes: Vec<u8>,
    open_blocks: u32,
    locals: Vec<ValType>,
    narrow: Vec<u32>,
    wide: Vec<u32>,
    /// Restoring an earlier count frees the locals taken since, so their number follows nesting, not size.
    pub in_use: LocalsInUse,
}

impl Code {
    /// A function whose first locals are its parameters.
    pub fn with_parameters(parameters: u32) -> Self {
        Self { parameters, ..Self::default() }
    }

    /// How long it is so far.
    pub fn bytes(&self) -> usize {
        self.bytes.len()
    }

    pub fn op(&mut self) -> InstructionSink<'_> {
        InstructionSink::new(&mut self.bytes)
    }

    pub fn open_block(&mut self, result: BlockType) -> Label {
        self.op().block(result);
        self.opened()
    }

    pub fn open_loop(&mut self) -> Label {
        self.op().loop_(BlockType::Empty);
        self.opened()
    }

    pub fn open_if(&mut self, result: BlockType) {
        self.op().if_(result);
        self.opened();
    }

    pub fn close(&mut self) {
        self.op().end();
        self.open_blocks -= 1;
    }

    pub fn branch(&mut self, label: Label) {
        let depth = self.open_blocks - label.0;
        self.op().br(depth);
    }

    pub fn branch_if(&mut self, label: Label) {
        let depth = self.open_blocks - label.0;
        self.op().br_if(depth);
    }

    pub fn branch_unless(&mut self, label: Label) {
        self.op().i32_eqz();
        self.branch_if(label);
    }

    /// Moves the `i32` on top of the stack into a free local.
    pub fn store_narrow(&mut self) -> u32 {
        let local = self.parameters + take(&mut self.locals, &mut self.narrow, &mut self.in_use.narrow, ValType::I32);
        self.op().local_set(local);
        local
    }

    /// Moves the `i64` on top of the stack into a free local.
    pub fn store_wide(&mut self) -> u32 {
        let local = self.parameters + take(&mut self.locals, &mut self.wide, &mut self.in_use.wide, ValType::I64);
        self.op().local_set(local);
        local
    }

    /// A free `i32` local that holds `value`.
    pub fn narrow_with(&mut self, value: i32) -> u32 {
        self.op().i32_const(value);
        self.store_narrow()
    }

    pub fn set(&mut self, local: u32, value: i32) {
        self.op().i32_const(value).local_set(local);
    }

    /// The encoded body.
    pub fn finish(mut self) -> Vec<u8> {
        self.op().end();
        let mut function = Function::new_with_locals_types(self.locals);
        function.raw(self.bytes);
        function.into_raw_body()
    }

    fn opened(&mut self) -> Label {
        self.open_blocks += 1;
        Label(self.open_blocks)
    }
}

fn take(locals: &mut Vec<ValType>, pool: &mut Vec<u32>, in_use: &mut usize, ty: ValType) -> u32 {
    if *in_use == pool.len() {
        pool.push(locals.len() as u32);
        locals.push(ty);
    }
    *in_use += 1;
    pool[*in_use - 1]
}
