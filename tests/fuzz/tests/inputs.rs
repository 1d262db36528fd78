//! Every seed and every past find goes through its target.

#![cfg(test)]

use aura_fuzz::{TARGETS, Target, repository};

fn check(target: &Target) {
    let run = |input: &[u8]| {
        std::panic::catch_unwind(|| (target.run)(input))
            .unwrap_or_else(|_| panic!("on this input:\n{}", String::from_utf8_lossy(input)))
    };
    let seeds = (target.seeds)();
    let accepted = seeds.iter().filter(|seed| run(seed)).count();
    assert!(accepted * 4 > seeds.len(), "only {accepted} of {} seeds get past every refusal", seeds.len());
    assert!(!target.dictionary().is_empty());
    for find in repository::files(&["tests/fuzz/finds"], "") {
        if find.parent().is_some_and(|folder| folder.ends_with(target.name)) {
            run(&std::fs::read(find).unwrap());
        }
    }
}

#[test]
fn no_seed_and_no_past_find_breaks_a_target() {
    std::thread::scope(|scope| {
        for target in &TARGETS {
            let thread = std::thread::Builder::new().name(target.name.into()).stack_size(target.stack_bytes);
            thread.spawn_scoped(scope, || check(target)).unwrap();
        }
    });
}
