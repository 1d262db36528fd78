//! Opening a store's file: creating it privately, and refusing one that is not Aura's or is too new.

use std::error::Error;
use std::fs::{self, DirBuilder, File, Permissions};
use std::io::ErrorKind;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OpenFlags};

use super::tables::SCHEMA;
use crate::StoreError;
use crate::error::Stored;

/// `Aura` in ASCII.
const APPLICATION_ID: i32 = 0x4175_7261;
/// The version of the tables, and of the rows and entries in them.
const FORMAT_VERSION: i32 = 1;

/// Another process's transaction is waited for in steps this short, since SQLite's own back-off starves a waiter.
const BUSY_STEP: Duration = Duration::from_micros(500);
/// About 15 seconds in all.
const BUSY_STEPS: i32 = 27_000;

/// Whoever opens the store next reads all of the log that was left, so it is left only while it is this short.
const SHORT_LOG_BYTES: u64 = 512 << 10;

type Opened<T> = Result<T, Box<dyn Error>>;

pub(super) fn open(path: &Path) -> Stored<Connection> {
    connect(path).map_err(|cause| StoreError::Unusable { path: path.display().to_string(), cause: cause.to_string() })
}

fn connect(path: &Path) -> Opened<Connection> {
    // SQLite gives no special meaning to an absolute path, as it does to `:memory:` and `file:…`.
    let path = std::path::absolute(path)?;
    create(&path)?;
    let mut connection =
        Connection::open_with_flags(&path, OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    connection.busy_handler(Some(wait))?;
    connection.set_prepared_statement_cache_capacity(64);
    // Otherwise SQLite compiles a statement again whenever a value is bound that might suggest another plan.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
    let is_new = is_new(&connection)?;
    make_private(&path)?;
    use_write_ahead_log(&connection)?;
    connection.execute_batch("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA temp_store = MEMORY")?;
    // Events change the same few hundred pages again and again. A checkpoint writes each once, so rarer ones cost less.
    connection.execute_batch("PRAGMA wal_autocheckpoint = 4000; PRAGMA cache_size = -8192")?;
    if is_new {
        initialise(&connection)?;
    }
    Ok(connection)
}

/// The last connection to close folds the log into the file. This one will not, if the log is short.
pub(super) fn keep_short_log(connection: &Connection) -> rusqlite::Result<bool> {
    let log = connection.path().and_then(|path| fs::metadata(format!("{path}-wal")).ok());
    let is_short = log.is_some_and(|log| log.len() < SHORT_LOG_BYTES);
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, is_short)
}

fn wait(steps: i32) -> bool {
    std::thread::sleep(BUSY_STEP);
    steps < BUSY_STEPS
}

fn create(path: &Path) -> Opened<()> {
    // Closing any descriptor of a file drops all of a process's locks on it, so no thread may connect meanwhile.
    static CREATING: Mutex<()> = Mutex::new(());
    let _creating = CREATING.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(folder) = path.parent() {
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    }
    match File::options().write(true).create_new(true).mode(0o600).open(path) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(error.into()),
        _ if !fs::metadata(path)?.is_file() => Err("it is not a file".into()),
        _ => Ok(()),
    }
}

/// Whether the database is empty. It fails unless it is that, or a store of this format.
fn is_new(connection: &Connection) -> Opened<bool> {
    let sql = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema) \
               FROM pragma_application_id, pragma_user_version";
    match connection.query_row(sql, [], |row| <(i32, i32, i64)>::try_from(row)) {
        Ok((0, 0, 0)) => Ok(true),
        Ok((APPLICATION_ID, FORMAT_VERSION, _)) => Ok(false),
        Ok((APPLICATION_ID, version, _)) => {
            Err(format!("it has format {version}, and this version of Aura reads only format {FORMAT_VERSION}").into())
        }
        Err(error) if error.sqlite_error_code() != Some(ErrorCode::NotADatabase) => Err(error.into()),
        _ => Err("it is not an Aura store".into()),
    }
}

/// The ledger holds arguments and results. SQLite gives the files that it adds the mode of the database.
fn make_private(path: &Path) -> Opened<()> {
    let path = fs::canonicalize(path)?;
    for suffix in ["", "-wal", "-shm"] {
        let mut file = path.clone().into_os_string();
        file.push(suffix);
        if fs::metadata(&file).is_ok_and(|metadata| metadata.permissions().mode() & 0o077 != 0) {
            fs::set_permissions(&file, Permissions::from_mode(0o600))
                .map_err(|error| format!("other users can open it, and that cannot be changed: {error}"))?;
        }
    }
    Ok(())
}

/// SQLite does not wait for this change by itself, and processes that start together all ask for it.
fn use_write_ahead_log(connection: &Connection) -> Opened<()> {
    let mut steps = 0;
    loop {
        match connection.query_row("PRAGMA journal_mode = WAL", [], |row| row.get::<_, String>(0)) {
            Ok(mode) if mode == "wal" => return Ok(()),
            Ok(_) => return Err("its file system does not support a write-ahead log".into()),
            Err(error) if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) && wait(steps) => steps += 1,
            Err(error) => return Err(error.into()),
        }
    }
}

fn initialise(connection: &Connection) -> Opened<()> {
    connection.execute_batch("BEGIN IMMEDIATE")?;
    if is_new(connection)? {
        connection.execute_batch(SCHEMA)?;
        connection.pragma_update(None, "application_id", APPLICATION_ID)?;
        connection.pragma_update(None, "user_version", FORMAT_VERSION)?;
    }
    Ok(connection.execute_batch("COMMIT")?)
}
