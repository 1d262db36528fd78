//! Making a store's tables, and refusing a database whose tables are missing or of another version.

use super::connection::{Answered, Connection, ConnectionError};
use super::pool::BEGIN;
use crate::state::RUNNING_SPACE;

/// The version of `schema.sql`, and of the rows and entries in its tables.
const FORMAT_VERSION: u32 = 1;
const SCHEMA: &str = include_str!("schema.sql");
/// Keeps replicas that start together from all making the tables. It is `Aura` in ASCII.
const INSTALLATION_LOCK: i64 = 0x4175_7261;

const _: () = assert!(RUNNING_SPACE == 2, "the view `running` and its index spell this number");

pub(super) fn install(connection: &Connection) -> Answered<()> {
    let contents = connection.script(format!(
        "{BEGIN} SELECT pg_advisory_xact_lock({INSTALLATION_LOCK});
         SELECT CASE WHEN NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = 'aura') THEN 'no schema'
                     WHEN NOT EXISTS (SELECT FROM pg_tables WHERE schemaname = 'aura') THEN 'no tables' END"
    ))?;
    if let Some(contents) = contents {
        // A role that was given the schema may lack the right to create one.
        let create = if contents == "no schema" { "CREATE SCHEMA aura;" } else { "" };
        connection.script(format!("{create} {SCHEMA} INSERT INTO aura.format VALUES ({FORMAT_VERSION})"))?;
    }
    connection.script("COMMIT".into())?;
    check(connection)
}

/// Only a start makes tables. If a reconnection did, a database that had lost them would refill every budget.
pub(super) fn check(connection: &Connection) -> Answered<()> {
    let version = connection.script("SELECT version FROM aura.format".into()).map_err(|error| match error {
        ConnectionError::Refused(cause) => {
            ConnectionError::Refused(format!("its schema `aura` is not a store that this role can read: {cause}"))
        }
        error => error,
    })?;
    match version.and_then(|version| version.parse::<u32>().ok()) {
        Some(FORMAT_VERSION) => Ok(()),
        Some(version) => Err(ConnectionError::Refused(format!(
            "it has format {version}, and this version of Aura reads only format {FORMAT_VERSION}"
        ))),
        None => Err(ConnectionError::Refused("its schema `aura` is not an Aura store".into())),
    }
}
