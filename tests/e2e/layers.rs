//! Each crate stays ignorant of what the architecture says that it does not know.

use std::process::Command;

use crate::support::repository;

#[test]
fn no_crate_depends_on_what_it_must_not_know() {
    let compiler = ["aura-grammar", "aura-compiler", "aura-ir", "aura-codegen", "aura-verify", "z3"];
    for (package, forbidden) in [
        ("aura-grammar", &["aura-contract", "aura-ir"][..]),
        ("aura-compiler", &["z3", "ariadne", "aura-engine"]),
        ("aura-reference", &["aura-grammar", "aura-codegen", "aura-engine"]),
        ("aura-codegen", &["aura-grammar", "z3"]),
        ("aura-verify", &["aura-grammar", "aura-codegen", "wasmtime"]),
        ("aura-contract", &["aura-ir", "wasmtime"]),
        ("aura-engine", &["aura-grammar", "z3", "axum"]),
        ("aura-sidecar", &compiler),
    ] {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(["tree", "--offline", "--edges", "normal", "--prefix", "none", "--package", package]);
        let tree = String::from_utf8(cargo.current_dir(repository("")).output().unwrap().stdout).unwrap();
        let names: Vec<_> = tree.lines().filter_map(|line| line.split(' ').next()).collect();
        assert_eq!(names.first(), Some(&package));
        assert!(!forbidden.iter().any(|name| names.contains(name)), "{package} depends on one of {forbidden:?}");
    }
}
