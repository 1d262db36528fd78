//! Reads what a contract says about itself, without running it.

use serde::Deserialize;
use wasmparser::{Parser, Payload};

use crate::Manifest;
use crate::manifest::{FORMAT_VERSION, MANIFEST_SECTION, SEMANTICS_VERSION, SOURCES_SECTION, Sources};

/// Bytes that are no contract that this version can use.
#[derive(Debug, thiserror::Error)]
pub enum ContractError {
    /// They do not even start like WebAssembly.
    #[error("not a contract: it is no WebAssembly module, such as `aura build` makes of a policy")]
    NotWebAssembly,
    /// The module is cut short or damaged.
    #[error("the contract is damaged at byte {}: {}", .0.offset(), .0.message())]
    Damaged(wasmparser::BinaryReaderError),
    /// The module lacks this section.
    #[error("not a contract: the module has no `{0}` section")]
    MissingSection(&'static str),
    /// The module has this section twice.
    #[error("the contract has more than one `{0}` section")]
    RepeatedSection(&'static str),
    /// A section cannot be read.
    #[error("the contract's `{0}` section cannot be read: {1}")]
    MalformedSection(&'static str, serde_json::Error),
    /// Another version of the compiler built it.
    #[error(
        "the contract has format {format} and semantics {semantics}, but this version of Aura runs format \
         {FORMAT_VERSION} and semantics {SEMANTICS_VERSION}: build it again"
    )]
    Version {
        /// The version of its manifest's layout.
        format: u32,
        /// The version of its meaning.
        semantics: u32,
    },
}

/// A contract's manifest.
pub fn manifest(wasm: &[u8]) -> Result<Manifest, ContractError> {
    #[derive(Deserialize)]
    struct Versions {
        format: u32,
        semantics: u32,
    }
    let Versions { format, semantics } = read(wasm, MANIFEST_SECTION)?;
    if (format, semantics) != (FORMAT_VERSION, SEMANTICS_VERSION) {
        return Err(ContractError::Version { format, semantics });
    }
    read(wasm, MANIFEST_SECTION)
}

/// The files that a contract was built from.
pub fn sources(wasm: &[u8]) -> Result<Sources, ContractError> {
    read(wasm, SOURCES_SECTION)
}

fn read<'a, T: Deserialize<'a>>(wasm: &'a [u8], name: &'static str) -> Result<T, ContractError> {
    if !Parser::is_core_wasm(wasm) {
        return Err(ContractError::NotWebAssembly);
    }
    let mut found = None;
    for payload in Parser::new(0).parse_all(wasm) {
        if let Payload::CustomSection(section) = payload.map_err(ContractError::Damaged)?
            && section.name() == name
            && found.replace(section.data()).is_some()
        {
            return Err(ContractError::RepeatedSection(name));
        }
    }
    let data = found.ok_or(ContractError::MissingSection(name))?;
    serde_json::from_slice(data).map_err(|error| ContractError::MalformedSection(name, error))
}
