//! Machine code kept on disk, so that a short-lived process need not compile its contract.
//!
//! A file is a checksum followed by the code. Whatever goes wrong with the cache, the contract is compiled instead.

use std::fs::{DirBuilder, File, Metadata};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;
use wasmtime::{Engine, Module};

/// The user's own folder for [`crate::Contract::load_cached`], if the user has a home.
pub fn default_cache_folder() -> Option<PathBuf> {
    Some(etcetera::choose_base_strategy().ok()?.cache_dir().join("aura"))
}

pub(super) fn compile(engine: &Engine, wasm: &[u8], digest: &blake3::Hash, folder: &Path) -> wasmtime::Result<Module> {
    let created = DirBuilder::new().recursive(true).mode(0o700).create(folder);
    if !created.and_then(|()| folder.metadata()).is_ok_and(|folder| only_the_user_writes(&folder)) {
        return Module::from_binary(engine, wasm);
    }
    let mut compatibility = DefaultHasher::new();
    engine.precompile_compatibility_hash().hash(&mut compatibility);
    let path = folder.join(format!("{digest}-{:016x}.code", compatibility.finish()));
    if let Some(module) = read(engine, digest, &path) {
        return Ok(module);
    }
    let module = Module::from_binary(engine, wasm)?;
    // A full or read-only disk costs the next process some time, and nothing else.
    let _ = write(&module.serialize()?, digest, folder, &path);
    Ok(module)
}

fn read(engine: &Engine, digest: &blake3::Hash, path: &Path) -> Option<Module> {
    let mut file = File::open(path).ok()?;
    file.metadata().ok().filter(only_the_user_writes)?;
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes).ok()?;
    let (stated, code) = bytes.split_first_chunk::<{ blake3::OUT_LEN }>()?;
    if checksum(digest, code) != *stated {
        return None;
    }
    // SAFETY: the bytes must be what `Module::serialize` wrote. They come from an open file that only this user can
    // write, their checksum shows that they are whole and belong to this contract, and they are a private copy that
    // cannot change afterwards. Wasmtime itself refuses code of another version or configuration.
    #[expect(unsafe_code, reason = "there is no safe way to load machine code")]
    unsafe { Module::deserialize(engine, code) }.ok()
}

fn write(code: &[u8], digest: &blake3::Hash, folder: &Path, path: &Path) -> io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(checksum(digest, code).as_bytes())?;
    file.write_all(code)?;
    file.persist(path)?;
    Ok(())
}

fn checksum(digest: &blake3::Hash, code: &[u8]) -> blake3::Hash {
    blake3::keyed_hash(digest.as_bytes(), code)
}

fn only_the_user_writes(metadata: &Metadata) -> bool {
    metadata.uid() == rustix::process::geteuid().as_raw() && metadata.mode() & 0o022 == 0
}
