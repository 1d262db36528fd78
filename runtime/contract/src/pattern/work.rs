//! What a pattern costs to run.
//!
//! Where a long stretch can start at many bytes, as in `.*a.{1000}`, no automaton is small enough, and each byte is tried
//! at each place of the stretch.

use regex_syntax::hir::{Hir, HirKind, Look};

/// The work of an automaton on one byte.
const AUTOMATON: u64 = 4;

/// An automaton can follow this many places at once.
const FREE_PLACES: u64 = 12;

/// A row of choices that is spelled out counts if it is longer than this. Shorter ones are words in any letter case.
const LONGEST_WORD: u64 = 32;

/// The work of searching for it, for each byte of the text.
pub fn per_byte(hir: &Hir) -> u64 {
    let places = places(hir, &mut true);
    AUTOMATON.saturating_add(if places > FREE_PLACES { places } else { 0 })
}

/// The places that a search may have to follow at once. `may_shift` says whether what comes next can start at many bytes.
fn places(hir: &Hir, may_shift: &mut bool) -> u64 {
    match hir.kind() {
        HirKind::Repetition(repetition) => {
            let (times, varies) = (repetition.max.unwrap_or(repetition.min), repetition.max != Some(repetition.min));
            let is_counted = *may_shift && times > 1;
            *may_shift |= varies && repetition.max != Some(1);
            let before = *may_shift;
            let inner = places(&repetition.sub, may_shift);
            *may_shift |= before;
            let length = repetition.sub.properties().minimum_len().unwrap_or(1).max(1) as u64;
            if is_counted { inner.max(length) } else { inner }.saturating_mul(times.max(1).into())
        }
        HirKind::Capture(capture) => places(&capture.sub, may_shift),
        HirKind::Concat(parts) => {
            let (mut inner, mut row) = (0, 0);
            for part in parts {
                inner = places(part, may_shift).saturating_add(inner);
                row += if *may_shift { choices(part) } else { 0 };
            }
            inner.saturating_add(if row > LONGEST_WORD { row } else { 0 })
        }
        HirKind::Alternation(parts) => {
            let before = std::mem::take(may_shift);
            let branch = |part| {
                let mut after = before;
                let inner = places(part, &mut after);
                *may_shift |= after;
                inner
            };
            parts.iter().map(branch).fold(0, u64::saturating_add)
        }
        HirKind::Look(look) => {
            *may_shift &= *look != Look::Start;
            0
        }
        HirKind::Empty | HirKind::Literal(_) | HirKind::Class(_) => 0,
    }
}

/// The choices on the simplest way through it, with each repetition as one.
fn choices(hir: &Hir) -> u64 {
    match hir.kind() {
        HirKind::Class(_) | HirKind::Repetition(_) => 1,
        HirKind::Capture(capture) => choices(&capture.sub),
        HirKind::Concat(parts) => parts.iter().map(choices).sum(),
        HirKind::Alternation(parts) => parts.iter().map(choices).min().unwrap_or(0).max(1),
        HirKind::Empty | HirKind::Literal(_) | HirKind::Look(_) => 0,
    }
}
