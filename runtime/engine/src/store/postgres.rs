//! The PostgreSQL store, which replicas share.
//!
//! Each piece of work is a transaction on a connection of its own, so unrelated events run in parallel and the server
//! syncs their commits together. Advisory locks make the outcome serial. They are taken in this order, which rules out
//! deadlock:
//!
//! 1. The policy: shared by events of the layout that appended last, and exclusive for all else that changes state.
//! 2. The session, or those of a batch in the order of their locks, and then what sessions share.
//! 3. Notes.
//! 4. The end of the policy's ledger: shared from drawing a position until the commit. A reader takes it exclusively
//!    for a moment, and so learns a position behind which no entry can still appear.

mod address;
mod connection;
mod pool;
mod queries;
mod rows;
mod schema;
mod tls;
mod work;

use self::address::Address;
use self::pool::Pool;
use self::queries::Database;
use super::journal::{Journal, Transaction};
use crate::StoreError;
use crate::error::Stored;

/// Enough to keep the server busy during round trips and syncs. More would only make the batches smaller.
const LANES: usize = 4;

pub(super) struct Postgres(Pool);

impl Postgres {
    pub fn open(url: &str) -> Stored<Self> {
        let mut address = Address::parse(url).map_err(StoreError::Database)?;
        if let (None, Some(password)) = (address.config.get_password(), std::env::var_os("PGPASSWORD")) {
            address.config.password(password.as_encoded_bytes());
        }
        Pool::open(address).map(Self).map_err(StoreError::Database)
    }
}

impl Journal for Postgres {
    fn transact(&self, work: &mut dyn FnMut(&mut dyn Transaction) -> bool) -> Stored<()> {
        let mut database = Database::new(self.0.lease()?);
        let is_wanted = work(&mut database);
        database.work()?.finish(is_wanted)
    }

    fn lanes(&self) -> usize {
        LANES
    }
}
