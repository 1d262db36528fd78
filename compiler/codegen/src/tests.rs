//! The shape of what is emitted. What it decides is compared with the reference evaluator in `tests/e2e`.

use aura_contract::manifest::Assurance;
use wasmparser::{Parser, Payload};

/// The longest function of a contract, which is what the time and memory to load it grow with.
fn longest_function(wasm: &[u8]) -> usize {
    let length = |payload| if let Payload::CodeSectionEntry(body) = payload { body.range().len() } else { 0 };
    Parser::new(0).parse_all(wasm).map(|payload| length(payload.unwrap())).max().unwrap()
}

#[test]
fn no_rule_list_or_flow_makes_a_long_function() {
    let many = |form: &str| (0..4_000).map(|n| form.replace('#', &n.to_string())).collect::<String>();
    let doubled: String = (0..12).map(|n| format!("let a{} = a{n} + a{n}\n", n + 1)).collect();
    for declarations in [
        format!("node a(x: int) {{ {} }}", many("require r#: args.x != #\n")),
        format!("node a(x: int) {{ require r: all({} false for y in [args.x]) }}", many("y == # or ")),
        format!("node a(x: int) {{ require r: 0 in [{}] }}", many("args.x + #, ")),
        format!("node a(x: int) {{ let a0 = args.x {doubled} require r: a12 > 0 }}"),
        format!("node a(x: int) flow {{ {} }}", many("start -> a if args.x == #\n")),
        format!(
            "state {{ input x: int }} node a {{ reads x }} workflow {{ {} }}",
            many("start -> a if state.x == #\n")
        ),
    ] {
        let compilation = aura_compiler::compile_text(&format!("policy p {declarations}"));
        let wasm =
            crate::emit_in_pieces(&compilation.policy.unwrap(), &compilation.sources, Assurance::default(), 32_000);
        assert!(longest_function(&wasm) < 40_000, "{declarations:.60}");
    }
}

#[test]
fn a_contract_with_a_long_function_left_whole_is_recognised() {
    let doubled: String = (0..12).map(|n| format!("let a{} = a{n} + a{n}\n", n + 1)).collect();
    let source = format!("policy p node a(x: int) {{ let a0 = args.x {doubled} require r: a12 > 0 }}");
    let (compiled, assurance) = (aura_compiler::compile_text(&source), Assurance::default());
    let (policy, sources) = (&compiled.policy.unwrap(), &compiled.sources);
    let mut whole = crate::emit_in_pieces(policy, sources, assurance.clone(), usize::MAX);
    assert!(whole != crate::emit(policy, sources, assurance.clone()));
    assert!(crate::is_contract_of(&whole, policy, sources, &assurance));
    whole[1_000] ^= 1;
    assert!(!crate::is_contract_of(&whole, policy, sources, &assurance));
}

#[test]
fn the_deepest_field_of_an_earlier_call_fits_the_manifest() {
    let source = format!("policy p node a(j: json) {{ require r: last(started a).args.j{} == 1 }}", ".k".repeat(150));
    let compilation = aura_compiler::compile_text(&source);
    let wasm = crate::emit(&compilation.policy.unwrap(), &compilation.sources, Assurance::default());
    assert_eq!(aura_contract::sections::manifest(&wasm).unwrap().monitors.len(), 1);
}
