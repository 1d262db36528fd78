//! The cryptography behind every listener and client.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use aura_contract::input::read_text;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::TlsAcceptor;

use crate::text::quoted_path;

/// Serves TLS with the chain and the key in these PEM files.
pub fn acceptor((certificates, key): (&Path, &Path)) -> Result<TlsAcceptor> {
    let chain =
        read_chain(certificates).with_context(|| format!("{} is no PEM certificate", quoted_path(certificates)))?;
    let key = read_key(key).with_context(|| format!("{} is no unencrypted PEM private key", quoted_path(key)))?;
    let config =
        rustls::ServerConfig::builder_with_provider(cryptography().into()).with_safe_default_protocol_versions()?;
    let config = config.with_no_client_auth().with_single_cert(chain, key);
    Ok(Arc::new(config.context("the certificate and its key cannot serve TLS")?).into())
}

/// Gives the cryptography to the clients of libraries that look for a process's default.
pub fn install_cryptography() {
    // An error means that it is installed already.
    _ = cryptography().install_default();
}

fn read_chain(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let chain = CertificateDer::pem_slice_iter(read_text(path)?.as_bytes()).collect::<Result<Vec<_>, _>>()?;
    ensure!(!chain.is_empty(), "it has no `BEGIN CERTIFICATE` line");
    Ok(chain)
}

/// The parser's own report could quote the key.
fn read_key(path: &Path) -> Result<PrivateKeyDer<'static>> {
    PrivateKeyDer::from_pem_slice(read_text(path)?.as_bytes()).ok().context("it has no such section")
}

#[expect(deprecated, reason = "ring lacks post-quantum key exchange, but builds in seconds with any C compiler")]
fn cryptography() -> rustls::crypto::CryptoProvider {
    rustls::crypto::ring::default_provider()
}
