//! Runs the target `AURA_FUZZ_TARGET` under libFuzzer, with its files in `AURA_FUZZ_FOLDER`.
//!
//! A panic does not end the run: the shortest input for each is kept in `finds/`. The input in hand is always in
//! `current`, since a stack that overflows leaves no time to write it.

#![no_main]
#![allow(clippy::expect_used, clippy::unwrap_used, reason = "without its files there is nothing to go on with")]

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::{LazyLock, Mutex};

use aura_fuzz::{Mutator, TARGETS, Target};
use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};

struct Run {
    target: &'static Target,
    folder: PathBuf,
    current: File,
    mutator: Mutator,
}

static RUN: LazyLock<Run> = LazyLock::new(|| {
    let name = std::env::var("AURA_FUZZ_TARGET").expect("AURA_FUZZ_TARGET is set");
    let target = TARGETS.iter().find(|target| target.name == name).expect("there is such a target");
    let folder = PathBuf::from(std::env::var_os("AURA_FUZZ_FOLDER").expect("AURA_FUZZ_FOLDER is set"));
    let (seeds, words) = ((target.seeds)(), target.dictionary());
    for (number, seed) in seeds.iter().enumerate() {
        fs::write(folder.join(format!("corpus/seed-{number}")), seed).unwrap();
    }
    let entry = |word: &String| format!("\"{}\"\n", String::from_iter(word.bytes().map(|it| format!("\\x{it:02x}"))));
    fs::write(folder.join("dictionary"), String::from_iter(words.iter().map(entry))).unwrap();
    fs::write(folder.join("stack-kib"), (target.stack_bytes >> 10).to_string()).unwrap();
    std::panic::set_hook(Box::new(|panic| *LAST_PANIC.lock().unwrap() = panic.to_string()));
    let current = File::create(folder.join("current")).unwrap();
    Run { target, folder, current, mutator: Mutator::new(&seeds, words) }
});

static LAST_PANIC: Mutex<String> = Mutex::new(String::new());

fuzz_target!(|input| {
    RUN.current.write_all_at(input, 0).and_then(|()| RUN.current.set_len(input.len() as u64)).unwrap();
    if std::panic::catch_unwind(|| (RUN.target.run)(input)).is_err() {
        keep(input, &LAST_PANIC.lock().unwrap());
    }
});

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    let mutate_bytes = |bytes: &[u8]| {
        let mut buffer = [bytes, &[0; 64]].concat();
        let length = fuzzer_mutate(&mut buffer, bytes.len(), bytes.len() + 64);
        buffer[..length].to_vec()
    };
    match RUN.mutator.mutate(&data[..size], seed.into(), &mutate_bytes).filter(|new| new.len() <= max_size) {
        Some(new) => {
            data[..new.len()].copy_from_slice(&new);
            new.len()
        }
        None => fuzzer_mutate(data, size, max_size),
    }
});

/// Panics are told apart by their place and their first words.
fn keep(input: &[u8], panic: &str) {
    let (place, message) = panic.split_once('\n').unwrap_or_default();
    let words = message.split(|char: char| !char.is_ascii_alphabetic()).filter(|word| !word.is_empty()).take(5);
    let place = place.rsplit('/').next().unwrap_or_default().split(':').take(2);
    let name: String = Vec::from_iter(place.chain(words)).join("-").chars().take(100).collect();
    let path = RUN.folder.join("finds").join(&name);
    if fs::metadata(&path).is_ok_and(|kept| kept.len() <= input.len() as u64) {
        return;
    }
    eprintln!("found {name}");
    fs::write(&path, input).and_then(|()| fs::write(path.with_added_extension("panic"), panic)).unwrap();
}
