//! Stops a listing whose pages go round in a circle, or never end.

use std::collections::HashMap;

use crate::limits::MAX_PAGES;

/// A cursor's digest, since a server may make the cursor itself as long as a message.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Cursor(blake3::Hash);

impl Cursor {
    pub fn new(text: &str) -> Self {
        Self(blake3::hash(text.as_bytes()))
    }
}

/// A listing that would be incomplete if it ended here.
#[derive(Debug, thiserror::Error)]
#[error("the server's list has more than {MAX_PAGES} pages")]
pub struct EndlessError;

/// Which cursor led to which, in one list. Links, unlike a set of cursors seen, stay right when two listings overlap.
#[derive(Default)]
pub struct Cursors {
    next: HashMap<Cursor, Cursor>,
}

impl Cursors {
    /// Notes that the page at `cursor` points to `next`, and says whether that leads to a new page.
    pub fn admit(&mut self, cursor: Option<Cursor>, next: &str) -> Result<bool, EndlessError> {
        let (Some(cursor), next) = (cursor, Cursor::new(next)) else {
            self.next.clear();
            return Ok(true);
        };
        // INVARIANT: the links hold no circle, so this walk ends.
        let mut onward = std::iter::successors(Some(next), |page| self.next.get(page).copied());
        if onward.any(|page| page == cursor) {
            return Ok(false);
        } else if self.next.len() >= MAX_PAGES {
            return Err(EndlessError);
        }
        self.next.insert(cursor, next);
        Ok(true)
    }
}

#[cfg(test)]
mod tests {
    use super::{Cursor, Cursors};

    #[test]
    fn overlapping_listings_are_no_circle() {
        let mut cursors = Cursors::default();
        for (cursor, next) in [(None, "a"), (None, "a"), (Some("a"), "b"), (Some("b"), "c"), (Some("a"), "b")] {
            assert!(cursors.admit(cursor.map(Cursor::new), next).unwrap());
        }
        assert!(!cursors.admit(Some(Cursor::new("c")), "a").unwrap());
    }
}
