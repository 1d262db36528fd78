//! Formatting changes nothing but the layout, and the layout does not depend on the one before.

use std::path::{Path, PathBuf};
use std::{fs, io};

use aura_compiler::Files;
use aura_driver::outcome::Outcome;
use aura_driver::{files, suite, with_deep_stack};
use aura_grammar::statement::{Class, statements};
use aura_grammar::{format, parse};

use crate::support::repository;

/// Every `.aura` file of the repository that parses, with its text.
fn corpus() -> Vec<(PathBuf, String)> {
    fn below(path: PathBuf) -> Vec<PathBuf> {
        if path.is_dir() { files::entries(&path).unwrap().into_iter().flat_map(below).collect() } else { vec![path] }
    }
    let paths = ["policies", "tests/cases", "tests/e2e", "grammar/tests"]
        .into_iter()
        .flat_map(|folder| below(repository(folder)));
    let texts = paths
        .filter(|path| files::has_extension(path, "aura"))
        .map(|path| (path.clone(), fs::read_to_string(path).unwrap()));
    let texts: Vec<_> = texts.filter(|(_, text)| parse(text).errors.is_empty()).collect();
    assert!(texts.len() > 50);
    texts
}

/// The syntax tree, with its documentation and without its places.
fn tree(text: &str) -> String {
    let printed = format!("{:?}", parse(text).file);
    printed
        .split("Span { start: ")
        .map(|part| part.trim_start_matches(|c: char| c.is_ascii_digit() || ", end:".contains(c)))
        .collect()
}

/// The tokens of `text` without its comments, and whatever `gap` gives between them.
fn respaced(text: &str, mut gap: impl FnMut() -> String) -> String {
    let (mut tokens, mut is_in_body) = (Vec::new(), false);
    for statement in statements(text).1 {
        tokens.extend((is_in_body && !statement.is_nested).then_some("}"));
        is_in_body = statement.is_nested || statement.words.iter().any(|word| word.class == Class::Body);
        tokens.extend(statement.words.iter().map(|word| word.text));
    }
    tokens.into_iter().chain(is_in_body.then_some("}")).map(|token| gap() + token).collect()
}

#[test]
fn every_file_keeps_its_tree() {
    for (path, text) in corpus() {
        let formatted = format(&text).unwrap();
        assert!(tree(&formatted) == tree(&text), "{}", path.display());
        assert_eq!(format(&formatted).unwrap(), formatted, "{}", path.display());
    }
}

#[test]
fn white_space_makes_no_difference() {
    let mut random = fastrand::Rng::with_seed(1);
    for (path, text) in corpus() {
        let on_one_line = format(&respaced(&text, || " ".into())).unwrap();
        let scattered = respaced(&text, || random.choice([" ", "\n", "\t", "   ", "\n\n\n", " \n  "]).unwrap().into());
        assert_eq!(format(&scattered).unwrap(), on_one_line, "{}", path.display());
    }
}

#[test]
fn a_comment_anywhere_is_kept_and_the_layout_is_stable() {
    for ((path, text), seed) in corpus().iter().flat_map(|file| [file; 2]).zip(0..) {
        let (mut random, mut count) = (fastrand::Rng::with_seed(seed), 0);
        let rarity = if seed % 2 == 0 { 2 } else { 15 };
        let commented = respaced(text, || {
            let mut gap = String::from(" ");
            while random.usize(..rarity) == 0 {
                count += 1;
                let [before, after] =
                    [["", "\n", "\n\n"], ["\n", "\n", "\n\n"]].map(|ends| random.choice(ends).unwrap());
                gap += &format!("{before}//{} №{count}{after}", random.choice(["", "/"]).unwrap());
            }
            gap
        });
        let formatted = format(&commented).unwrap_or_else(|error| panic!("{}: {error}\n{commented}", path.display()));
        let numbers = formatted.lines().filter_map(|line| line.split_once(" №")?.1.parse::<usize>().ok());
        assert!(numbers.eq(1..=count), "{}", path.display());
        assert!(tree(&formatted) == tree(&commented), "{}", path.display());
        assert_eq!(format(&formatted).unwrap(), formatted, "{}", path.display());
    }
}

/// A policy's folder and the packs, with every `.aura` file formatted.
struct Formatted<'a>(&'a Path);

impl Files for Formatted<'_> {
    fn read(&self, name: &str) -> io::Result<String> {
        let text = fs::read_to_string(self.0.join(name))?;
        Ok(if name.ends_with(".aura") { format(&text).unwrap() } else { text })
    }

    fn stored_pack(&self, name: &str) -> Option<String> {
        Formatted(&repository("policies/std")).read(name.strip_prefix("std:")?).ok()
    }
}

#[test]
fn every_policy_decides_its_traces_as_before() {
    let expectations = corpus().into_iter().map(|(path, _)| {
        let play = || {
            let traces = suite::read(&path)?;
            if traces.is_empty() {
                return Ok(0);
            }
            let contract = suite::contract(&Outcome::compiled_from(&path, &Formatted(path.parent().unwrap())))?;
            for trace in &traces {
                assert_eq!(trace.unmet(&contract, aura_contract::time::now())?, [], "{}", trace.path.display());
            }
            Ok(traces.iter().map(aura_driver::trace::Trace::expectations).sum::<usize>())
        };
        with_deep_stack(play).unwrap_or_else(|error| panic!("{}: {error:#}", path.display()))
    });
    assert!(expectations.sum::<usize>() > 1000);
}
