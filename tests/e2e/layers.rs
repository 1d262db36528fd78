//! Each crate stays ignorant of what the architecture says that it does not know.

use std::process::Command;

use crate::support::repository;

#[test]
fn no_crate_depends_on_what_it_must_not_know() {
    let compiler = ["aura-grammar", "aura-compiler", "aura-ir", "aura-codegen", "aura-verify", "z3"];
    for (package, forbidden) in [
        ("aura-grammar", &["aura-contract", "aura-ir"][..]),
        ("aura-ir", &["aura-grammar", "z3", "wasmtime"]),
        ("aura-compiler", &["z3", "ariadne", "aura-engine", "rusqlite", "postgres"]),
        ("aura-reference", &["aura-grammar", "aura-codegen", "aura-engine"]),
        ("aura-codegen", &["aura-grammar", "z3"]),
        ("aura-verify", &["aura-grammar", "aura-codegen", "wasm-encoder", "wasmtime"]),
        ("aura-contract", &["aura-grammar", "aura-ir", "wasmtime"]),
        ("aura-engine", &["aura-grammar", "aura-ir", "z3", "axum", "hyper"]),
        ("aura-sidecar", &compiler),
        ("aura-python", &compiler),
    ] {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(["tree", "--offline", "--edges", "normal", "--prefix", "none", "--package", package]);
        let tree = String::from_utf8(cargo.current_dir(repository("")).output().unwrap().stdout).unwrap();
        let names: Vec<_> = tree.lines().filter_map(|line| line.split(' ').next()).collect();
        assert_eq!(names.first(), Some(&package));
        assert!(!forbidden.iter().any(|name| names.contains(name)), "{package} depends on one of {forbidden:?}");
    }
}

#[test]
fn the_grammar_and_the_compiler_touch_no_file_terminal_or_process() {
    let mut folders =
        ["grammar", "compiler", "compiler/ir", "compiler/reference", "compiler/codegen", "compiler/verify"]
            .map(|folder| repository(folder).join("src"))
            .to_vec();
    while let Some(folder) = folders.pop() {
        for path in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            if path.is_dir() {
                folders.push(path);
                continue;
            }
            let source = std::fs::read_to_string(&path).unwrap();
            for word in ["std::fs", "std::net", "std::process", "stdout", "stderr", "println!"] {
                assert!(!source.contains(word), "{} uses {word}", path.display());
            }
        }
    }
}
