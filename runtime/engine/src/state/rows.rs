//! The interface through which a database holds state, and the format of its rows.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{StoreError, Stored};

/// One scope's rows in a database, inside a transaction. A space is one container's number.
pub(crate) trait Rows: Send {
    fn get(&self, space: u64, key: &[u8]) -> Stored<Option<Vec<u8>>>;
    fn put(&self, space: u64, key: &[u8], value: &[u8]) -> Stored<()>;
    fn delete(&self, space: u64, key: &[u8]) -> Stored<()>;
    fn clear(&self, space: u64) -> Stored<()>;
    /// The key and value of the first row whose key is not below `key`.
    fn seek(&self, space: u64, key: &[u8]) -> Stored<Option<(Vec<u8>, Vec<u8>)>>;
}

/// Where a scope's rows are: `None` is in its containers.
pub(crate) type Backing<'a> = Option<&'a dyn Rows>;

/// Where one container's rows are.
#[derive(Clone, Copy)]
pub(crate) struct Place<'a> {
    pub(super) rows: Backing<'a>,
    pub(super) space: u64,
}

/// The containers of a scope. The numbers are part of a store's format.
#[derive(Clone, Copy)]
pub(crate) enum Space {
    Head = 0,
    Facts = 1,
    Running = 2,
    Cancelled = 3,
    CancelOrder = 4,
    Spent = 5,
    Flows = 6,
    Busy = 7,
    Origins = 8,
    Written = 9,
    Messages = 10,
    Words = 11,
    Monitors = 12,
    Buckets = 13,
    Elements = 14,
    Postings = 15,
    Workflow = 16,
}

impl Space {
    pub fn at(self, rows: Backing<'_>) -> Place<'_> {
        self.of(0, rows)
    }

    /// For the containers that each monitor has.
    pub fn of(self, monitor: u32, rows: Backing<'_>) -> Place<'_> {
        Place { rows, space: u64::from(monitor) << 8 | self as u64 }
    }
}

/// What a container can hold.
pub(crate) trait Row: Clone + Serialize + DeserializeOwned {}

impl<V: Clone + Serialize + DeserializeOwned> Row for V {}

/// A row that is absent exactly when it has its default value.
pub(crate) trait Sparse: Row + Default {
    fn is_vacant(&self) -> bool;
}

impl Sparse for u64 {
    fn is_vacant(&self) -> bool {
        *self == 0
    }
}

impl Place<'_> {
    #[inline(never)]
    pub fn read<V: Row>(self, key: &[u8]) -> Stored<Option<V>> {
        let Some(rows) = self.rows else { return Ok(None) };
        rows.get(self.space, key)?.as_deref().map(decode).transpose()
    }

    #[inline(never)]
    pub fn write<V: Row>(self, key: &[u8], value: &V) -> Stored<()> {
        self.rows.map_or(Ok(()), |rows| rows.put(self.space, key, &encode(value)?))
    }

    #[inline(never)]
    pub(super) fn take<V: Row>(self, key: &[u8]) -> Stored<Option<V>> {
        let value = self.read(key)?;
        if let (Some(rows), Some(_)) = (self.rows, &value) {
            rows.delete(self.space, key)?;
        }
        Ok(value)
    }

    pub(super) fn clear(self) -> Stored<()> {
        self.rows.map_or(Ok(()), |rows| rows.clear(self.space))
    }
}

/// Ends each row that has a checksum. Without it, a changed length could pass the checksum off as part of the value.
/// Neither text nor a number is written with such an end.
const SEAL: [u8; 4] = [0xc1, 0xf7, 0xa9, 0xfe];

/// The value, and then a checksum of it: a database does not notice a changed byte, which could refill a budget.
pub(super) fn encode<V: Row>(value: &V) -> Stored<Vec<u8>> {
    let mut bytes = postcard::to_stdvec(value).map_err(StoreError::damaged)?;
    bytes.extend(checksum(&bytes));
    Ok(bytes)
}

/// The format lets a row go without its checksum.
pub(super) fn decode<V: Row>(bytes: &[u8]) -> Stored<V> {
    match postcard::take_from_bytes(bytes) {
        Ok((value, [])) if !bytes.ends_with(&SEAL) => Ok(value),
        Ok((value, rest)) if *rest == checksum(&bytes[..bytes.len() - rest.len()]) => Ok(value),
        _ => Err(StoreError::damaged("a row of state has been altered; `aura ledger rebuild` builds it again")),
    }
}

fn checksum(bytes: &[u8]) -> [u8; 8] {
    let ([a, b, c, d, ..], [e, f, g, h]) = (*blake3::hash(bytes).as_bytes(), SEAL);
    [a, b, c, d, e, f, g, h]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_changed_byte_passes_for_a_row_without_a_checksum() {
        fn check<V: Row + PartialEq + std::fmt::Debug>(value: V) {
            let whole = encode(&value).unwrap();
            assert_eq!(decode::<V>(&whole).unwrap(), value);
            assert_eq!(decode::<V>(&postcard::to_stdvec(&value).unwrap()).unwrap(), value);
            for (index, change) in (0..whole.len()).flat_map(|index| (1..=u8::MAX).map(move |change| (index, change))) {
                let mut bytes = whole.clone();
                bytes[index] ^= change;
                assert!(decode::<V>(&bytes).is_err(), "{bytes:?}");
            }
        }
        (0..64u64).for_each(check);
        check(vec![1u8, 2, 3]);
    }
}
