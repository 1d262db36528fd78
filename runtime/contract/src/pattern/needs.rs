//! What a text must hold to match a pattern. Most short texts fail this, and so need no automaton.

use regex_syntax::hir::{Class, Hir, HirKind};

/// False only if the text cannot match: on every way through the pattern, some part occurs nowhere in it.
pub fn are_met(hir: &Hir, text: &str) -> bool {
    match hir.kind() {
        HirKind::Literal(literal) => str::from_utf8(&literal.0).map_or(true, |literal| text.contains(literal)),
        HirKind::Class(Class::Unicode(class)) => text.chars().any(|char| {
            let ranges = class.ranges();
            ranges.get(ranges.partition_point(|range| range.end() < char)).is_some_and(|range| range.start() <= char)
        }),
        HirKind::Repetition(repetition) => repetition.min == 0 || are_met(&repetition.sub, text),
        HirKind::Capture(capture) => are_met(&capture.sub, text),
        HirKind::Concat(parts) => parts.iter().all(|part| are_met(part, text)),
        HirKind::Alternation(parts) => parts.iter().any(|part| are_met(part, text)),
        HirKind::Empty | HirKind::Look(_) | HirKind::Class(Class::Bytes(_)) => true,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Pattern;

    const PIECES: [&str; 18] =
        ["a", "b", "ab", "é", "k", ".", "[a-b]", "[^a]", r"\w", r"\b", "(?i)", "(", ")", "|", "*", "+", "?", "{0}"];

    #[test]
    fn a_text_that_matches_meets_them() {
        let (mut random, mut matched, mut spared) = (fastrand::Rng::with_seed(1), 0, 0);
        let mut joined = |pieces: &[&str], most| -> String {
            (0..random.usize(..=most)).map(|_| pieces[random.usize(..pieces.len())]).collect()
        };
        for _ in 0..2000 {
            let Ok(pattern) = Pattern::search(&joined(&PIECES, 7)) else { continue };
            for _ in 0..20 {
                let text = joined(&["a", "b", "A", "é", "É", "\u{212a}", " ", "\n"], 4);
                let (is_match, is_met) = (pattern.is_match(&text).unwrap(), are_met(pattern.tree().unwrap(), &text));
                assert!(is_met || !is_match, "{pattern:?} on {text:?}");
                matched += u32::from(is_match);
                spared += u32::from(!is_met);
            }
        }
        assert!(matched > 2000 && spared > 2000, "{matched}, {spared}");
    }
}
