//! Changes an input by whole words, values and lines. A change of a few bytes seldom gets past a parser.

use aura_contract::json::quote;
use fastrand::Rng;

use crate::pieces::{self, Kind};

const NUMBERS: &str = "0 1 2 3 -1 -0 0.5 63 64 65 255 1024 65536 2147483647 4294967295 4294967296 9223372036854775807 \
    18446744073709551615 99999999999999999999 -99999999999999999999 1e20 1e-18 5e-19 1e400 1e-400 253402300800";
const VALUES: &str = r#"null true false [] {} "" [[]] [null] 0 "\u0000" "\ud800" "é" "İ" "\u2028" "😀" "../~""#;

/// What libFuzzer would make of some bytes.
type MutateBytes<'a> = &'a dyn Fn(&[u8]) -> Vec<u8>;

/// Takes its material from a target's seeds and dictionary.
pub struct Mutator {
    seeds: Vec<String>,
    words: Vec<String>,
}

impl Mutator {
    /// Seeds that are not text are left out.
    pub fn new(seeds: &[Vec<u8>], words: Vec<String>) -> Self {
        Self { seeds: seeds.iter().filter_map(|seed| String::from_utf8(seed.clone()).ok()).collect(), words }
    }

    /// A changed input, or `None` to leave this turn to libFuzzer.
    pub fn mutate(&self, input: &[u8], seed: u64, bytes: MutateBytes) -> Option<Vec<u8>> {
        let mut dice = Rng::with_seed(seed);
        let text = str::from_utf8(input).ok().filter(|_| dice.u8(..8) > 0)?;
        self.change(text, &mut dice, bytes).map(String::into_bytes)
    }

    fn change(&self, text: &str, dice: &mut Rng, bytes: MutateBytes) -> Option<String> {
        let (kind, range) = dice.choice(pieces::of(text))?;
        let old = &text[range.clone()];
        let separator = match kind {
            Kind::Item => ",",
            Kind::Word | Kind::Number => " ",
            _ => "",
        };
        let new = match (kind, dice.u8(..10)) {
            (_, 0 | 1) => Self::like(kind, text, dice)?,
            (_, 2 | 3) => Self::like(kind, dice.choice(&self.seeds)?, dice)?,
            (Kind::Item | Kind::Line, 4..7) => {
                let from = if dice.bool() { text } else { dice.choice(&self.seeds)? };
                [&Self::like(kind, from, dice)?, old].join(separator)
            }
            (Kind::Item, 7..9) if text[range.end..].starts_with(',') => {
                return Some([&text[..range.start], &text[range.end + 1..]].concat());
            }
            (Kind::Line, 7..) | (Kind::Word | Kind::Operator, 4) => String::new(),
            (Kind::Item | Kind::Operator, _) => vec![old; 1 << dice.u8(1..8)].join(separator),
            (Kind::Word, 5) => {
                let phrase = String::from_iter(text[range.start..].split_inclusive(' ').take(dice.usize(1..4)));
                phrase.repeat(1 << dice.u8(1..10)) + old
            }
            (Kind::Number, 5..) => dice.choice(Vec::from_iter(NUMBERS.split_whitespace()))?.to_owned(),
            (Kind::Word, 6..8) => dice.choice(&self.words)?.clone(),
            (Kind::Word, _) => format!("{old} {}", dice.choice(&self.words)?),
            (Kind::String, 5) => quote(dice.choice(&self.words)?),
            (Kind::String, 6..) => {
                let inner: String = serde_json::from_str(old).ok()?;
                let changed = if dice.bool() { self.change(&inner, dice, bytes) } else { None };
                quote(&changed.unwrap_or_else(|| String::from_utf8_lossy(&bytes(inner.as_bytes())).into()))
            }
            (Kind::Group, 5..7) => Self::nest(old, dice)?,
            _ => dice.choice(Vec::from_iter(VALUES.split(' ')))?.to_owned(),
        };
        Some([&text[..range.start], &new, &text[range.end..]].concat())
    }

    /// Some part of `text` that is of this kind.
    fn like(kind: Kind, text: &str, dice: &mut Rng) -> Option<String> {
        let alike = Vec::from_iter(pieces::of(text).into_iter().filter(|(other, _)| *other == kind));
        dice.choice(alike).map(|(_, range)| text[range].to_owned())
    }

    /// A group inside itself, up to the depths at which limits lie.
    fn nest(group: &str, dice: &mut Rng) -> Option<String> {
        let inner = Vec::from_iter(pieces::of(group).into_iter().filter(|(kind, _)| *kind == Kind::Group));
        let hole = dice.choice(inner).map(|(_, range)| range).filter(|hole| hole.start > 0);
        let hole = hole.unwrap_or(1..group.len() - 1);
        let depth = dice.choice([2, 2, 3, 9, 19, 21, 41, 62, 125, 129, 198])?;
        Some(group[..hole.start].repeat(depth) + &group[hole.clone()] + &group[hole.end..].repeat(depth))
    }
}
