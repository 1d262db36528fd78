//! Damaged policies never make the parser panic, and never lose text without an error.

use aura_grammar::parse;
use fastrand::Rng;

use crate::{EVERYTHING, print};

const ODDITIES: &[&str] = &[
    "\"", "`", "'", "“", "\\", "\\u", "/*", "#", ";", "@", "é", "\u{a0}", "\u{feff}", "\0", "\x1b[2J", "\r", "{", "}",
    "(", ")", "[", "]", "..", "&&", "!", "1e", "r\"", "\n",
];

/// A few whole declarations, cut into words and single other characters.
fn excerpt(rng: &mut Rng) -> Vec<&'static str> {
    let paragraphs: Vec<_> = EVERYTHING.split_inclusive("\n\n").collect();
    let mut text = paragraphs[rng.usize(..paragraphs.len())];
    let mut parts = Vec::new();
    while !text.is_empty() {
        let word = text.find(|character: char| !character.is_ascii_alphanumeric()).unwrap_or(text.len());
        let (part, rest) = text.split_at(word.max(1));
        parts.push(part);
        text = rest;
    }
    parts
}

fn damaged(rng: &mut Rng) -> String {
    let (mut parts, others) = (excerpt(rng), excerpt(rng));
    parts.extend(&others);
    for _ in 0..rng.usize(1..4) {
        let at = rng.usize(..parts.len());
        match rng.u8(..9) {
            0..2 => parts[at] = "",
            2..4 => parts[at] = others[rng.usize(..others.len())],
            4..6 => parts.insert(at, ODDITIES[rng.usize(..ODDITIES.len())]),
            6..8 => parts.swap(at, rng.usize(..=at)),
            _ => parts.truncate(at + 1),
        }
    }
    parts.concat()
}

#[test]
fn damage_gives_well_formed_errors() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..3000 {
        let source = damaged(&mut rng);
        let parsed = parse(&source);
        let tree = print::file(&parsed.file).concat();
        assert!(!parsed.errors.is_empty() || !tree.contains("ERROR"), "a silent failure in {source}");
        for error in parsed.errors {
            let words = [error.message, error.label, error.help.unwrap_or_default()].concat();
            assert!(!words.contains(char::is_control), "{words:?}");
            for span in error.secondary.iter().map(|(span, _)| span).chain([&error.span]) {
                assert!(source.get(span.range()).is_some_and(|text| !text.is_empty()), "{span:?} in {source}");
            }
        }
    }
}

#[test]
fn line_breaks_never_decide_what_is_valid() {
    let mut rng = Rng::with_seed(2);
    for _ in 0..1500 {
        let source = damaged(&mut rng);
        // Comments and quoted text do end at a line break.
        let plain: Vec<_> = source.lines().filter(|line| !line.contains(['/', '"', '`', '\'', '“', '#'])).collect();
        let [one_line, many_lines] = [plain.join(" "), plain.join(" ").replace(' ', "\n")].map(|text| {
            let parsed = parse(&text);
            parsed.errors.is_empty().then(|| print::file(&parsed.file))
        });
        assert_eq!(one_line, many_lines, "in {source}");
    }
}
