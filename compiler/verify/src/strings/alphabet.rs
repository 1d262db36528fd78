//! Divides the code points into the few classes that a set of machines tells apart, most readable first.

use std::collections::HashMap;

use super::machine::CharSet;

/// Every code point but the surrogates, in the order in which a witness prefers them.
const PREFERENCE: [(char, char); 17] = [
    ('a', 'z'),
    ('0', '9'),
    ('A', 'Z'),
    ('-', '/'),
    ('!', ','),
    (':', '@'),
    ('[', '`'),
    ('{', '~'),
    (' ', ' '),
    ('\u{e0}', '\u{d7ff}'),
    ('\u{a1}', '\u{df}'),
    ('\n', '\n'),
    ('\u{e000}', char::MAX),
    ('\t', '\t'),
    ('\u{b}', '\u{1f}'),
    ('\u{7f}', '\u{a0}'),
    ('\0', '\u{8}'),
];

/// Consecutive code points of one class.
pub(super) struct Stretch {
    pub(super) first: char,
    pub(super) last: char,
    pub(super) class: usize,
}

pub(super) struct Alphabet {
    /// Every code point once, in order of preference.
    pub(super) stretches: Vec<Stretch>,
    /// One code point of each class.
    pub(super) samples: Vec<char>,
}

impl Alphabet {
    pub(super) fn new(sets: &[&CharSet]) -> Self {
        let ranges = sets.iter().flat_map(|set| set.iter()).chain(&PREFERENCE);
        let mut cuts: Vec<u32> = ranges.flat_map(|&(first, last)| [u32::from(first), u32::from(last) + 1]).collect();
        cuts.sort_unstable();
        cuts.dedup();
        let pieces = |&(first, last): &(char, char)| {
            cuts.partition_point(|&cut| cut < u32::from(first))..cuts.partition_point(|&cut| cut <= u32::from(last))
        };

        // Each set splits every group of pieces into those inside it and those outside.
        let mut groups = vec![0; cuts.len()];
        let mut used = 1;
        for set in sets {
            let mut inside = HashMap::new();
            for piece in set.iter().flat_map(pieces) {
                let fresh = used + inside.len();
                groups[piece] = *inside.entry(groups[piece]).or_insert(fresh);
            }
            used += inside.len();
        }

        let mut alphabet = Self { stretches: Vec::new(), samples: Vec::new() };
        let mut classes = HashMap::new();
        for piece in PREFERENCE.iter().flat_map(pieces) {
            let Some((first, last)) = char::from_u32(cuts[piece]).zip(char::from_u32(cuts[piece + 1] - 1)) else {
                continue;
            };
            let class = *classes.entry(groups[piece]).or_insert_with(|| {
                alphabet.samples.push(first);
                alphabet.samples.len() - 1
            });
            alphabet.stretches.push(Stretch { first, last, class });
        }
        alphabet
    }
}

#[cfg(test)]
mod tests {
    use super::Alphabet;

    #[test]
    fn every_code_point_is_in_one_stretch() {
        let alphabet = Alphabet::new(&[&vec![('c', 'é')], &vec![('\u{d7ff}', '\u{e001}')]]);
        let mut ranges: Vec<_> = alphabet.stretches.iter().map(|stretch| (stretch.first, stretch.last)).collect();
        ranges.sort_unstable();
        assert!(ranges.into_iter().flat_map(|(first, last)| first..=last).eq('\0'..=char::MAX));
        assert_eq!(alphabet.samples, ['a', 'c', '\u{d7ff}']);
    }
}
