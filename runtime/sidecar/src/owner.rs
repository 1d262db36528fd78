//! Tells which adapters on a store are alive.
//!
//! Each holds a lock on a file of its own beside the store. The system frees the lock however the process ends, and,
//! unlike a process id, it cannot pass to another process or mean something else in another container.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::text::quoted;

/// The folder of lock files cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("cannot use the lock files beside {}: {cause}", quoted(&store.to_string_lossy()))]
pub struct OwnerError {
    store: PathBuf,
    cause: io::Error,
}

/// What a lock file says.
#[derive(Serialize, Deserialize)]
struct Claim {
    policy: String,
    session: String,
    /// How the ids of its calls begin.
    prefix: String,
}

/// This process, as the owner of calls.
pub struct Owner {
    claim: Claim,
    /// `None` for a store that no other process can see.
    lock: Option<Lock>,
}

struct Lock {
    store: PathBuf,
    folder: PathBuf,
    path: PathBuf,
    _held: File,
}

/// An adapter that ended without finishing its calls.
pub struct Departed {
    /// Its session.
    pub session: String,
    /// How the ids of its calls begin.
    pub prefix: String,
    path: PathBuf,
}

impl Owner {
    /// Announces this process beside the store's file, which must exist.
    pub fn register(store: Option<&Path>, policy: &str, session: &str) -> Result<Self, OwnerError> {
        let name = Uuid::new_v4().simple().to_string();
        let claim = Claim { policy: policy.into(), session: session.into(), prefix: format!("{name}-") };
        let lock =
            |store: &Path| Lock::take(store, &name, &claim).map_err(|cause| OwnerError { store: store.into(), cause });
        Ok(Self { lock: store.map(lock).transpose()?, claim })
    }

    /// How the ids of this process's calls begin.
    pub fn prefix(&self) -> &str {
        &self.claim.prefix
    }

    /// The dead owners of this policy's calls, in any session, since rules may count running calls across sessions.
    pub fn departed(&self) -> Result<Vec<Departed>, OwnerError> {
        let Some(lock) = &self.lock else { return Ok(Vec::new()) };
        let search = || {
            let mut departed = Vec::new();
            for entry in fs::read_dir(&lock.folder)? {
                let path = entry?.path();
                if path != lock.path
                    && let Some(claim) = abandoned_claim(&path)?.filter(|claim| claim.policy == self.claim.policy)
                {
                    departed.push(Departed { session: claim.session, prefix: claim.prefix, path });
                }
            }
            Ok(departed)
        };
        search().map_err(|cause| OwnerError { store: lock.store.clone(), cause })
    }

    /// Removes the lock file, once no call of this process is running.
    pub fn retire(&mut self) {
        if let Some(lock) = self.lock.take() {
            remove(&lock.path);
        }
    }
}

impl Departed {
    /// Removes its lock file, once its calls are cancelled.
    pub fn forget(self) {
        remove(&self.path);
    }
}

impl Lock {
    fn take(store: &Path, name: &str, claim: &Claim) -> io::Result<Self> {
        // Every path to the store must lead to the same folder.
        let mut folder = store.canonicalize()?.into_os_string();
        folder.push("-owners");
        let folder = PathBuf::from(folder);
        DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
        let path = folder.join(name);
        let mut file = File::create_new(&path)?;
        // INVARIANT: a claim is written under the lock, so a file with a claim and no lock has lost its owner.
        file.lock()?;
        file.write_all(&serde_json::to_vec(claim)?)?;
        file.sync_all()?;
        File::open(&folder)?.sync_all()?;
        Ok(Self { store: store.into(), folder, path, _held: file })
    }
}

fn abandoned_claim(path: &Path) -> io::Result<Option<Claim>> {
    let file = match File::open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        file => file?,
    };
    match file.try_lock_shared() {
        Ok(()) => Ok(serde_json::from_reader(io::BufReader::new(file)).ok()),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

/// A file that stays is only looked at again, and another process may have removed it first.
fn remove(path: &Path) {
    let _ = fs::remove_file(path);
}
