//! What SQLite does not notice: that a store has lost its latest events, or that its files are gone.
//!
//! SQLite takes an emptied file for a new database, and a missing or damaged log for a shorter one. Either would refill
//! budgets. So the ledger's latest position is also kept in a file beside the store, the *mark*. It is written after
//! the commit and never synced, so it may lag behind the store, but is never ahead of one that is whole.

use std::fs::{self, File, TryLockError};
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt, fchown};
use std::path::{Path, PathBuf};

use rustix::fs::OFlags;

use crate::StoreError;
use crate::error::Stored;

pub(super) const LOG: &str = "-wal";
pub(super) const MARK: &str = "-mark";

/// One of the files that go with the store's own.
pub(super) fn beside(store: &Path, suffix: &str) -> PathBuf {
    let mut path = store.as_os_str().to_owned();
    path.push(suffix);
    path.into()
}

/// The position that the store is known to have reached. Read it before the store, which may be moving on.
pub(super) fn read_mark(store: &Path) -> i64 {
    fs::read(beside(store, MARK)).ok().and_then(|bytes| bytes.try_into().ok()).map_or(0, i64::from_le_bytes)
}

/// A link in its place is not followed, since some other file would be overwritten, or given away by root.
fn open_mark(store: &Path, create: bool) -> io::Result<File> {
    let no_link = OFlags::NOFOLLOW.bits().cast_signed();
    File::options().read(true).write(true).create(create).mode(0o600).custom_flags(no_link).open(beside(store, MARK))
}

/// Whoever deletes the file wants a new store. But that would take the log from any process that still has the old one.
pub(super) fn forget_deleted(store: &Path) -> Result<(), &'static str> {
    let Some(Ok(mark)) = (!store.exists()).then(|| open_mark(store, false)) else { return Ok(()) };
    if !beside(store, LOG).exists() || !matches!(mark.try_lock(), Err(TryLockError::WouldBlock)) {
        _ = mark.set_len(0);
        return Ok(());
    }
    // The lock may be that of a process that is making the new store too.
    _ = mark.lock_shared();
    if read_mark(store) == 0 || store.exists() {
        return Ok(());
    }
    Err("it was deleted or moved while in use; move it back, or stop the process that has it open")
}

/// Refuses a store that ends before its mark.
pub(super) fn check_position(store: &Path, position: i64, mark: i64) -> Result<(), String> {
    if position >= mark {
        return Ok(());
    }
    Err(format!(
        "it has lost its last {} of {mark} events: it is an older copy, or it or its `{LOG}` file was emptied, \
         damaged or deleted; restore it, or delete `{}` to go on without them",
        mark - position,
        beside(store, MARK).display().to_string().escape_debug()
    ))
}

/// Watches over the files of an open store.
pub(super) struct Witness {
    /// The database and its log, each with the inode that the connection has open.
    files: [(PathBuf, u64); 2],
    /// Every process that can write the store holds a shared lock on this. A read-only store needs none.
    mark: Option<File>,
}

impl Witness {
    /// The connection must have read the store, so that its log exists.
    pub fn new(store: &Path, is_read_only: bool) -> io::Result<Self> {
        let (own, log) = (fs::metadata(store)?, beside(store, LOG));
        let mark = (!is_read_only).then(|| open_mark(store, true)).transpose();
        let mark = mark.map_err(|error| io::Error::other(format!("its `{MARK}` file cannot be opened: {error}")))?;
        if let Some(mark) = &mark {
            _ = mark.lock_shared();
            if rustix::process::geteuid().is_root() {
                // As SQLite does with its files, so that a look by root does not lock the store's user out.
                _ = fchown(mark, Some(own.uid()), Some(own.gid()));
            }
        }
        let (inode, _) = inode_and_size(&log)?;
        Ok(Self { files: [(store.into(), own.ino()), (log, inode)], mark })
    }

    pub fn is_read_only(&self) -> bool {
        self.mark.is_none()
    }

    /// Comes before each commit, which would otherwise go to a file that nobody can find again.
    pub fn check_files(&self) -> Stored<()> {
        for ((path, open), may_be_empty) in self.files.iter().zip([false, true]) {
            if !inode_and_size(path).is_ok_and(|(inode, size)| inode == *open && (may_be_empty || size > 0)) {
                return Err(StoreError::Failed(format!(
                    "`{}` was deleted, emptied or replaced while in use; move it back, or start Aura again",
                    path.display().to_string().escape_debug()
                )));
            }
        }
        Ok(())
    }

    /// The ledger has been committed up to this position.
    pub fn mark(&self, position: i64) {
        // The event is durable whatever becomes of this.
        _ = self.mark.as_ref().map(|mark| mark.write_all_at(&position.to_le_bytes(), 0));
    }
}

fn inode_and_size(path: &Path) -> io::Result<(u64, u64)> {
    // Once it has been asked for a file's times, Linux stamps the next write afresh, and the sync then writes the inode too.
    #[cfg(target_os = "linux")]
    {
        use rustix::fs::{AtFlags, CWD, StatxFlags, statx};
        if let Ok(file) = statx(CWD, path, AtFlags::empty(), StatxFlags::INO | StatxFlags::SIZE) {
            return Ok((file.stx_ino, file.stx_size));
        }
    }
    fs::metadata(path).map(|file| (file.ino(), file.len()))
}
