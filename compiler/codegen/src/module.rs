//! Puts the functions together as a module. Each export finds its function through one table.

use aura_contract::Builtin;
use aura_contract::abi::{self, Import, Word};
use indexmap::IndexSet;
use wasm_encoder::{
    BlockType, CodeSection, ConstExpr, CustomSection, ElementSection, Elements, EntityType, ExportKind, ExportSection,
    Function, FunctionSection, ImportSection, MemorySection, MemoryType, Module, RefType, TableSection, TableType,
    TypeSection, ValType,
};

type Signature<'a> = (&'a [Word], &'a [Word]);

/// The types that every module starts with, in the order of the constants below.
const FIXED_TYPES: [Signature; 3] = [(&[], &[]), (&[Word::I32], &[]), (&[], &[Word::I64, Word::I64])];
const BODY_TYPE: u32 = 0;
const EXPORT_TYPE: u32 = 1;
/// The type of a block that gives a number.
pub const NUMBER_BLOCK: BlockType = BlockType::FunctionType(2);

/// A host function that code calls.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Host {
    Import(Import),
    Builtin(Builtin),
}

/// The bodies of a node's functions.
pub struct Phases {
    pub call: Vec<u8>,
    pub result: Vec<u8>,
    pub error: Vec<u8>,
}

/// The functions that take what is too much for another. They come first in the table, and their types come straight
/// after the fixed ones, so that both positions are known as soon as one is added.
#[derive(Default)]
pub struct Helpers {
    signatures: IndexSet<(Vec<Word>, Vec<Word>)>,
    bodies: IndexSet<(u32, Vec<u8>)>,
}

impl Helpers {
    /// Adds a function of so many `i32`, and gives its entry in the table and its type.
    pub fn add(&mut self, body: Vec<u8>, parameters: usize, results: Vec<Word>) -> (usize, u32) {
        let signature = FIXED_TYPES.len() + self.signatures.insert_full((vec![Word::I32; parameters], results)).0;
        (self.bodies.insert_full((signature as u32, body)).0, signature as u32)
    }
}

pub struct Functions {
    pub nodes: Vec<Phases>,
    pub monitors: Vec<Vec<u8>>,
    pub helpers: Helpers,
}

pub fn assemble(hosts: &IndexSet<Host>, functions: Functions, custom: [(&str, Vec<u8>); 2]) -> Vec<u8> {
    let exported: [(&str, Vec<&Vec<u8>>); 4] = [
        (abi::DECIDE_CALL, functions.nodes.iter().map(|phases| &phases.call).collect()),
        (abi::DECIDE_RESULT, functions.nodes.iter().map(|phases| &phases.result).collect()),
        (abi::PASS_ERROR, functions.nodes.iter().map(|phases| &phases.error).collect()),
        (abi::RECORD, functions.monitors.iter().collect()),
    ];
    let (types, imports) = declare_imports(hosts, &functions.helpers);
    let (mut declared, mut code, mut exports) = (FunctionSection::new(), CodeSection::new(), ExportSection::new());
    let first_helper = (hosts.len() + exported.len()) as u32;
    let first_body = first_helper + functions.helpers.bodies.len() as u32;
    // Nodes that say the same thing share their code.
    let mut bodies = IndexSet::new();
    let mut table: Vec<_> = (first_helper..first_body).collect();
    for (name, targets) in exported {
        exports.export(name, ExportKind::Func, hosts.len() as u32 + declared.len());
        declared.function(EXPORT_TYPE);
        code.function(&dispatcher(table.len() as i32));
        table.extend(targets.into_iter().map(|body| first_body + bodies.insert_full(body).0 as u32));
    }
    let helpers = functions.helpers.bodies.iter().map(|(signature, body)| (*signature, body));
    for (signature, body) in helpers.chain(bodies.into_iter().map(|body| (BODY_TYPE, body))) {
        declared.function(signature);
        code.raw(body);
    }
    exports.export(abi::MEMORY, ExportKind::Memory, 0);

    let size = table.len() as u64;
    let table_type =
        TableType { element_type: RefType::FUNCREF, table64: false, minimum: size, maximum: Some(size), shared: false };
    let one_page = MemoryType { minimum: 1, maximum: Some(1), memory64: false, shared: false, page_size_log2: None };
    let mut module = Module::new();
    module
        .section(&types)
        .section(&imports)
        .section(&declared)
        .section(TableSection::new().table(table_type))
        .section(MemorySection::new().memory(one_page))
        .section(&exports)
        .section(ElementSection::new().active(None, &ConstExpr::i32_const(0), Elements::Functions(table.into())))
        .section(&code);
    for (name, data) in custom {
        module.section(&CustomSection { name: name.into(), data: data.into() });
    }
    module.finish()
}

fn declare_imports(hosts: &IndexSet<Host>, helpers: &Helpers) -> (TypeSection, ImportSection) {
    let mut signatures: IndexSet<Signature> = IndexSet::from(FIXED_TYPES);
    signatures.extend(helpers.signatures.iter().map(|(parameters, results)| (&parameters[..], &results[..])));
    let mut imports = ImportSection::new();
    for host in hosts {
        let (name, signature): (_, Signature) = match *host {
            Host::Import(import) => (import.name(), import.signature()),
            Host::Builtin(builtin) => (builtin.name(), (&[Word::I32; 2][..builtin.arity()], &[Word::I32])),
        };
        imports.import(abi::MODULE, name, EntityType::Function(signatures.insert_full(signature).0 as u32));
    }
    let value_type = |word: &Word| match word {
        Word::I32 => ValType::I32,
        Word::I64 => ValType::I64,
    };
    let mut types = TypeSection::new();
    for (parameters, results) in signatures {
        types.ty().function(parameters.iter().map(value_type), results.iter().map(value_type));
    }
    (types, imports)
}

fn dispatcher(first_entry: i32) -> Function {
    let mut function = Function::new([]);
    function.instructions().local_get(0).i32_const(first_entry).i32_add().call_indirect(0, BODY_TYPE).end();
    function
}
