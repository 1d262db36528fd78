//! Contracts that are torn, edited or foreign, and the cache of machine code.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};

use aura_contract::manifest::MANIFEST_SECTION;
use aura_contract::monitor::{CallState, Events};
use aura_contract::selector::NodeId;
use aura_contract::{Manifest, abi, sections};
use aura_engine::{Contract, Engine, Store};
use wasm_encoder::{
    BlockType, CodeSection, CustomSection, EntityType, ExportKind, ExportSection, Function, FunctionSection,
    ImportSection, InstructionSink, MemorySection, MemoryType, Module, TypeSection, ValType,
};

use crate::support::{Agent, BUDGET, wasm};

/// A module that imports one function of an `i32`, and has the same body for all its exports.
struct Handmade {
    manifest: Manifest,
    import: (&'static str, &'static str),
    exports: Vec<&'static str>,
    pages: u64,
    body: fn(&mut InstructionSink<'_>),
}

type Edit = fn(&mut Handmade);

impl Handmade {
    fn new() -> Self {
        Self {
            manifest: sections::manifest(&wasm(BUDGET)).unwrap(),
            import: (abi::MODULE, abi::Import::Deny.name()),
            exports: vec![abi::DECIDE_CALL, abi::DECIDE_RESULT, abi::PASS_ERROR, abi::RECORD],
            pages: 1,
            body: |_| {},
        }
    }

    fn load(&self) -> Result<Contract, String> {
        let (mut types, mut imports, mut functions) =
            (TypeSection::new(), ImportSection::new(), FunctionSection::new());
        types.ty().function([ValType::I32], []);
        imports.import(self.import.0, self.import.1, EntityType::Function(0));
        functions.function(0);
        let (mut memories, mut exports, mut code) = (MemorySection::new(), ExportSection::new(), CodeSection::new());
        memories.memory(MemoryType {
            minimum: self.pages,
            maximum: None,
            memory64: false,
            shared: false,
            page_size_log2: None,
        });
        exports.export(abi::MEMORY, ExportKind::Memory, 0);
        for name in &self.exports {
            exports.export(name, ExportKind::Func, 1);
        }
        let mut function = Function::new([]);
        (self.body)(&mut function.instructions());
        function.instructions().end();
        code.function(&function);
        let manifest =
            CustomSection { name: MANIFEST_SECTION.into(), data: serde_json::to_vec(&self.manifest).unwrap().into() };
        let mut module = Module::new();
        module.section(&types).section(&imports).section(&functions).section(&memories).section(&exports);
        module.section(&code).section(&manifest);
        Contract::load(&module.finish()).map_err(|error| error.to_string())
    }
}

fn pay(contract: Contract, amount: u32) -> String {
    let engine = Engine::new(contract, Store::memory()).unwrap();
    Agent::new(&engine, "s").call("1", "pay", &format!(r#"{{"amount":{amount}}}"#))
}

#[test]
fn a_module_that_breaks_the_interface_is_refused_with_the_cause() {
    let edits: [(Edit, &str); 9] = [
        (|module| module.import = ("wasi_snapshot_preview1", "proc_exit"), "unknown import"),
        (|module| module.import.1 = abi::Import::Lookup.name(), "incompatible import type"),
        (|module| module.exports.truncate(3), "record"),
        (|module| module.pages = 2, "exceeds memory limits"),
        (|module| module.manifest.semantics += 1, "semantics"),
        (|module| module.manifest.nodes.clear(), "`end` is not the first node"),
        (|module| module.manifest.selectors[0].members[0].0 = NodeId(9), "a selector names a missing node"),
        (
            |module| module.manifest.monitors[0].source.events = Events::Calls(CallState::Started, 9),
            "a missing selector",
        ),
        (|module| module.manifest.monitors[0].unordered_keys = 9, "a monitor's plan is impossible"),
    ];
    assert_eq!(pay(Handmade::new().load().unwrap(), 1), "allow");
    for (edit, cause) in edits {
        let mut module = Handmade::new();
        edit(&mut module);
        let error = module.load().unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn code_that_traps_spins_or_misuses_the_host_denies() {
    let bodies: [fn(&mut InstructionSink<'_>); 5] = [
        |code| _ = code.unreachable(),
        |code| _ = code.loop_(BlockType::Empty).br(0).end(),
        |code| _ = code.local_get(0).call(1),
        |code| _ = code.i32_const(99).call(0),
        |code| _ = code.loop_(BlockType::Empty).i32_const(0).call(0).br(0).end(),
    ];
    for body in bodies {
        assert_eq!(pay(Handmade { body, ..Handmade::new() }.load().unwrap(), 1), "deny limit");
    }
}

#[test]
fn a_torn_contract_is_refused_or_whole_enough_to_enforce() {
    let whole = wasm(BUDGET);
    for length in 0..whole.len() {
        // A cut just before the sources, which the engine never reads, leaves a valid contract.
        if let Ok(contract) = Contract::load(&whole[..length]) {
            assert_eq!(pay(contract, 101), "deny budget");
        }
    }
    assert!(Contract::load(BUDGET.as_bytes()).is_err());
}

#[test]
fn cached_code_is_reused_and_replaced_if_damaged() {
    let (home, wasm) = (tempfile::tempdir().unwrap(), wasm(BUDGET));
    let folder = home.path().join("cache");
    let load = || assert_eq!(pay(Contract::load_cached(&wasm, &folder).unwrap(), 101), "deny budget");
    load();
    assert_eq!(folder.metadata().unwrap().mode() & 0o777, 0o700);
    let path = fs::read_dir(&folder).unwrap().next().unwrap().unwrap().path();
    let (code, inode) = (fs::read(&path).unwrap(), path.metadata().unwrap().ino());
    load();
    assert_eq!(path.metadata().unwrap().ino(), inode);

    fs::write(&path, &code[..code.len() / 2]).unwrap();
    load();
    assert_eq!(fs::read(&path).unwrap(), code);

    fs::set_permissions(&path, fs::Permissions::from_mode(0o666)).unwrap();
    load();
    assert_eq!(path.metadata().unwrap().mode() & 0o777, 0o600);
}

#[test]
fn a_cache_that_others_can_write_is_not_used() {
    let folder = tempfile::tempdir().unwrap();
    fs::set_permissions(&folder, fs::Permissions::from_mode(0o777)).unwrap();
    assert_eq!(pay(Contract::load_cached(&wasm(BUDGET), folder.path()).unwrap(), 1), "allow");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
}
