//! What each code means, with an example that gives it and the same example corrected.
//!
//! The pages in `explanations/` have a heading `# KIND`, and under each `## CODE` a summary, further paragraphs, and the
//! example's files. A file is a fenced `diff`: a line after `-` is only in the example, and one after `+` only in its
//! correction. It is the policy, unless a name follows `diff`. `⟨TEXT × N⟩` stands for N copies of the text.

use std::sync::LazyLock;

use serde::Serialize;

const PAGES: [&str; 5] = [
    include_str!("explanations/syntax.md"),
    include_str!("explanations/compiler.md"),
    include_str!("explanations/checks.md"),
    include_str!("explanations/properties.md"),
    include_str!("explanations/decisions.md"),
];

/// One code.
#[derive(Serialize)]
pub struct Explanation {
    pub code: &'static str,
    /// What reports it.
    pub kind: &'static str,
    /// One sentence.
    pub summary: &'static str,
    /// Why it matters, and what to do.
    pub details: &'static str,
    pub example: Vec<File>,
    pub corrected: Vec<File>,
}

/// One file of an example.
#[derive(PartialEq, Serialize)]
pub struct File {
    pub name: &'static str,
    pub text: String,
}

/// Every explanation, by kind.
pub fn all() -> &'static [Explanation] {
    static ALL: LazyLock<Vec<Explanation>> = LazyLock::new(|| PAGES.into_iter().flat_map(page).collect());
    &ALL
}

fn page(text: &'static str) -> Vec<Explanation> {
    let mut sections = text.split("\n## ");
    let kind = sections.next().unwrap_or_default().trim_start_matches('#').trim();
    sections.map(|section| explanation(kind, section)).collect()
}

fn explanation(kind: &'static str, section: &'static str) -> Explanation {
    let mut parts = section.split("\n```");
    let (code, prose) = parts.next().and_then(|head| head.split_once('\n')).unwrap_or_default();
    let (summary, details) = prose.trim().split_once("\n\n").unwrap_or((prose.trim(), ""));
    let blocks: Vec<_> = parts.step_by(2).filter_map(|block| block.split_once('\n')).collect();
    let files = |left_out: char| {
        let file = |&(fence, lines): &(&'static str, &str)| {
            let kept = lines.lines().filter(|line| !line.starts_with(left_out));
            let text: String = kept.flat_map(|line| [line.get(1..).unwrap_or_default(), "\n"]).collect();
            (!text.is_empty())
                .then(|| File { name: fence.trim_end().strip_prefix("diff ").unwrap_or("example.aura"), text })
        };
        blocks.iter().filter_map(file).collect()
    };
    Explanation { code, kind, summary, details, example: files('+'), corrected: files('-') }
}
