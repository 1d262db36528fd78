//! The manual's examples do what it says, and its links lead somewhere.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::{Scratch, repository};

fn pages_in(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let pages = paths.flat_map(|path| if path.is_dir() { pages_in(&path) } else { vec![path] });
    pages.filter(|path| path.extension().is_some_and(|extension| extension == "md")).collect()
}

fn pages() -> Vec<(PathBuf, String)> {
    let paths = pages_in(&repository("docs")).into_iter().chain([repository("README.md")]);
    paths.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

/// Each fenced block's language and text.
fn blocks(page: &str) -> impl Iterator<Item = (&str, &str)> {
    page.split("\n```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'))
}

/// A block marked `aura` passes, one marked `aura,violated` has a violated property, and one marked `jsonl` is a trace
/// for the policy above it.
#[test]
fn every_example_does_what_the_manual_says() {
    let mut examples = 0;
    for (path, page) in pages() {
        let scratch = Scratch::new();
        for (language, text) in blocks(&page) {
            let (file, command, status) = match language {
                "aura" => ("example.aura", vec!["check", "example.aura"], 0),
                "aura,violated" => ("example.aura", vec!["check", "example.aura"], 1),
                "jsonl" => ("example.jsonl", vec!["replay", "example.aura", "example.jsonl"], 0),
                _ => continue,
            };
            scratch.write(file, text);
            let run = scratch.run(&command);
            let as_promised = run.status == status && (status == 0 || run.stdout.contains("violated"));
            assert!(as_promised, "{}:\n{text}\n{}", path.display(), run.transcript());
            examples += 1;
        }
    }
    assert!(examples > 10, "only {examples} examples were found");
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let anchor = |heading: &str| {
        let kept = heading.trim_start_matches('#').trim().chars().filter(|c| c.is_alphanumeric() || " -_".contains(*c));
        kept.collect::<String>().to_lowercase().replace(' ', "-")
    };
    for (path, page) in pages() {
        let prose: String = page.split('`').step_by(2).collect();
        let links = prose.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
        for link in links.filter(|link| !link.contains("://")) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let has_heading = || {
                fs::read_to_string(&target)
                    .unwrap()
                    .lines()
                    .any(|line| line.starts_with('#') && anchor(line) == heading)
            };
            assert!(target.exists() && (heading.is_empty() || has_heading()), "{}: {link}", path.display());
        }
    }
}
