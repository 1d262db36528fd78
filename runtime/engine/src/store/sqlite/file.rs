//! Opening a store's file: creating it privately, and refusing one that is not Aura's, too new or not whole.

use std::cell::Cell;
use std::error::Error;
use std::fs::{self, DirBuilder, File, Permissions};
use std::io::ErrorKind;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, MAIN_DB, OpenFlags};

use super::database::explain;
use super::tables::SCHEMA;
use super::witness::{self, LOG, MARK, Witness, beside};
use crate::StoreError;
use crate::error::Stored;
use crate::store::temporary_folder;

/// `Aura` in ASCII.
const APPLICATION_ID: i32 = 0x4175_7261;
/// The version of the tables, and of the rows and entries in them.
const FORMAT_VERSION: i32 = 1;

/// Another process's transaction is waited for in steps this short, since SQLite's own back-off starves a waiter.
const BUSY_STEP: Duration = Duration::from_micros(500);
const LONGEST_WAIT: Duration = Duration::from_secs(15);

/// Whoever opens the store next reads all of the log that was left, so it is left only while it is this short.
const SHORT_LOG_BYTES: u64 = 512 << 10;

type Opened<T> = Result<T, Box<dyn Error>>;

pub(super) fn open(path: &Path) -> Stored<(Connection, Witness)> {
    connect(path).map_err(|error| {
        let cause = match error.downcast_ref().map(explain) {
            Some(StoreError::Failed(cause)) => cause,
            Some(explained) => explained.to_string(),
            None => error.to_string(),
        };
        StoreError::Unusable { path: path.display().to_string(), cause }
    })
}

/// A database without a name, for which SQLite makes a file only once its cache is full. It stays in memory where no
/// file can be made, as in a read-only container.
pub(super) fn temporary() -> rusqlite::Result<Connection> {
    let name = if tempfile::tempfile_in(temporary_folder()).is_ok() { "" } else { ":memory:" };
    let connection = connect_to(Path::new(name))?;
    connection.execute_batch("PRAGMA journal_mode = MEMORY; PRAGMA temp_store = MEMORY; PRAGMA cache_size = -8192")?;
    connection.execute_batch(SCHEMA)?;
    Ok(connection)
}

fn connect(path: &Path) -> Opened<(Connection, Witness)> {
    // SQLite gives no special meaning to an absolute path, as it does to `:memory:` and `file:…`.
    create(&std::path::absolute(path)?)?;
    let path = fs::canonicalize(path)?;
    let mark = witness::read_mark(&path);
    // SQLite would delete the log of an empty file.
    if fs::metadata(&path)?.len() == 0 {
        witness::check_position(&path, 0, mark)?;
    }
    let connection = connect_to(&path)?;
    let is_read_only = connection.is_readonly(MAIN_DB)?;
    if !is_read_only {
        make_writable(&path);
    }
    let sql = "SELECT coalesce((SELECT seq FROM sqlite_sequence WHERE name = 'ledger'), 0)";
    let position = if is_new(&connection)? { 0 } else { connection.query_row(sql, [], |row| row.get(0))? };
    if let Err(loss) = witness::check_position(&path, position, mark) {
        // Closing would delete what is left of the log.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        return Err(loss.into());
    }
    make_private(&path)?;
    use_write_ahead_log(&connection)?;
    connection.execute_batch("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA temp_store = MEMORY")?;
    // Events change the same few hundred pages again and again. A checkpoint writes each once, so rarer ones cost less.
    connection.execute_batch("PRAGMA wal_autocheckpoint = 4000; PRAGMA cache_size = -8192")?;
    // Freed space would otherwise keep the arguments of finished calls, even once their entries have been pruned.
    connection.execute_batch("PRAGMA secure_delete = ON")?;
    // This reading also opens the log of a backup that had none.
    if is_new(&connection)? {
        initialise(&connection)?;
    }
    Ok((connection, Witness::new(&path, is_read_only)?))
}

fn connect_to(path: &Path) -> rusqlite::Result<Connection> {
    let mut connection =
        Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    connection.busy_handler(Some(wait))?;
    connection.set_prepared_statement_cache_capacity(64);
    // Otherwise SQLite compiles a statement again whenever a value is bound that might suggest another plan.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
    Ok(connection)
}

/// The last connection to close folds the log into the file. This one will not, if the log is short.
pub(super) fn keep_short_log(connection: &Connection) -> rusqlite::Result<bool> {
    let log = connection.path().and_then(|path| fs::metadata(beside(path.as_ref(), LOG)).ok());
    let is_short = log.is_some_and(|log| log.len() < SHORT_LOG_BYTES);
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, is_short)
}

fn wait(steps: i32) -> bool {
    thread_local!(static BEGAN: Cell<Instant> = Cell::new(Instant::now()));
    if steps == 0 {
        BEGAN.set(Instant::now());
    }
    std::thread::sleep(BUSY_STEP);
    BEGAN.get().elapsed() < LONGEST_WAIT
}

fn create(path: &Path) -> Opened<()> {
    // Closing any descriptor of a file drops all of a process's locks on it, so no thread may connect meanwhile.
    static CREATING: Mutex<()> = Mutex::new(());
    let _creating = CREATING.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(folder) = path.parent() {
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    }
    witness::forget_deleted(path)?;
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

/// The permissions of a plain file, and none for a link or a file that is not there.
fn mode(file: &Path) -> u32 {
    fs::symlink_metadata(file).ok().filter(fs::Metadata::is_file).map_or(0, |file| file.permissions().mode())
}

/// Reading a read-only store adds files that are read-only too, and that stay so once the store no longer is.
fn make_writable(path: &Path) {
    for file in [LOG, "-shm", MARK].map(|suffix| beside(path, suffix)) {
        if mode(&file) & 0o600 == 0o400 {
            // If this fails, so does the first write.
            _ = fs::set_permissions(&file, Permissions::from_mode(mode(&file) | 0o200));
        }
    }
}

/// The ledger holds arguments and results. SQLite gives the files that it adds the mode of the database.
fn make_private(path: &Path) -> Opened<()> {
    for file in ["", LOG, "-shm", MARK].map(|suffix| beside(path, suffix)) {
        let mode = mode(&file);
        if mode & 0o077 != 0 {
            fs::set_permissions(&file, Permissions::from_mode(mode & 0o600))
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
