//! Keys of rows. A key is a run of parts, each a tag and some bytes:
//!
//! | Tag | Followed by |
//! |---|---|
//! | 0 to 64 | that many exact bytes |
//! | `DIGEST` | the BLAKE3 digest of a longer part |
//! | `WILDCARD` | nothing |

use aura_contract::Value;
use smallvec::SmallVec;

pub(crate) type Key = SmallVec<[u8; 32]>;

/// Which parts of a key are wildcards.
pub(crate) type Mask = Vec<bool>;

/// Longer parts are hashed: that costs more than comparing them, but bounds what a key takes to store.
const LONGEST_EXACT: u8 = 64;
const DIGEST: u8 = 0xfd;
const WILDCARD: u8 = 0xff;

/// The key of a monitor's element that could not be computed. No run of parts spells it.
pub(crate) const POISON: &[u8] = &[0xfe];

/// The key that has this one part.
pub(crate) fn of(part: &[u8]) -> Key {
    let mut key = Key::new();
    push(&mut key, part);
    key
}

pub(crate) fn push(key: &mut Key, part: &[u8]) {
    match u8::try_from(part.len()) {
        Ok(length) if length <= LONGEST_EXACT => {
            key.push(length);
            key.extend_from_slice(part);
        }
        _ => {
            key.push(DIGEST);
            key.extend_from_slice(blake3::hash(part).as_bytes());
        }
    }
}

pub(crate) fn push_wildcard(key: &mut Key) {
    key.push(WILDCARD);
}

pub(crate) fn has_wildcard(key: &[u8]) -> bool {
    parts(key).any(is_wildcard)
}

pub(crate) fn mask(key: &[u8]) -> Mask {
    parts(key).map(is_wildcard).collect()
}

/// The key, with wildcards where the mask has them.
pub(crate) fn masked(key: &[u8], mask: &[bool]) -> Key {
    parts(key).zip(mask).flat_map(|(part, wild)| if *wild { &[WILDCARD] } else { part }).copied().collect()
}

/// Whether the keys agree wherever neither has a wildcard.
pub(crate) fn matches(left: &[u8], right: &[u8]) -> bool {
    parts(left).zip(parts(right)).all(|(left, right)| left == right || is_wildcard(left) || is_wildcard(right))
}

/// The parts of a monitor's key, for a person to read.
pub(crate) fn describe(key: &[u8]) -> Vec<String> {
    let describe = |part: &[u8]| match part {
        [0..=LONGEST_EXACT, exact @ ..] => Value::from_key(exact).map_or("…".to_owned(), |value| value.to_json()),
        [DIGEST, ..] => "…".to_owned(),
        _ => "*".to_owned(),
    };
    parts(key).map(describe).collect()
}

fn is_wildcard(part: &[u8]) -> bool {
    part == [WILDCARD]
}

fn parts(mut key: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let length = match *key.first()? {
            length @ 0..=LONGEST_EXACT => usize::from(length),
            DIGEST => blake3::OUT_LEN,
            _ => 0,
        };
        key.split_off(..=length)
    })
}
