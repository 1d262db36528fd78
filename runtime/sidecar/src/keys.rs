//! Signing keys as files: making a pair, reading one, and the keys that an operator trusts.
//!
//! A private key is PKCS #8 and a public key is SubjectPublicKeyInfo, both as PEM, so OpenSSL reads and makes them too.

use std::fs::{File, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, bail, ensure};
use aura_contract::input;
use aura_contract::signing::{self, SigningKey, VerifyingKey};
use ed25519_dalek::pkcs8::spki::der::pem::LineEnding;
use ed25519_dalek::pkcs8::{DecodePrivateKey, DecodePublicKey, EncodePrivateKey, EncodePublicKey, KeypairBytes};

use crate::text::{quoted, quoted_path};

/// The options of `aura keygen`.
#[derive(Clone, Debug, clap::Args)]
pub struct KeygenArgs {
    /// Writes NAME.key, which signs, and NAME.pub, which sidecars trust
    #[arg(value_name = "NAME", default_value = "aura")]
    name: PathBuf,
}

/// Makes a pair of keys. It never replaces a file.
pub fn generate(args: &KeygenArgs) -> Result<ExitCode> {
    let (private, public) = (args.name.with_added_extension("key"), args.name.with_added_extension("pub"));
    for path in [&private, &public] {
        ensure!(!path.exists(), "{} exists already; choose another name", quoted_path(path));
    }
    let mut secret_key = [0; 32];
    getrandom::fill(&mut secret_key)?;
    let key = SigningKey::from_bytes(&secret_key).verifying_key();
    // OpenSSL does not read the later form of PKCS #8, which includes the public key.
    let private_pem = KeypairBytes { secret_key, public_key: None }.to_pkcs8_pem(LineEnding::LF);
    create(&private, 0o600, &private_pem.map_err(|error| anyhow!("{error}"))?)?;
    create(&public, 0o644, &key.to_public_key_pem(LineEnding::LF).map_err(|error| anyhow!("{error}"))?)?;
    let (private, public, name) = (quoted_path(&private), quoted_path(&public), signing::fingerprint(&key));
    writeln!(std::io::stdout(), "Made the key {name}. Sign with {private}, and keep it secret; trust {public}.")?;
    Ok(ExitCode::SUCCESS)
}

/// The private key in a file.
pub fn read_private(path: &Path) -> Result<SigningKey> {
    SigningKey::from_pkcs8_pem(&read_pem(path, "PRIVATE KEY")?)
        .map_err(|_| anyhow!("{} is no Ed25519 private key, such as the `.key` of `aura keygen`", quoted_path(path)))
}

/// Whose contracts may run.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct TrustArgs {
    /// Run only contracts that this public key signed. Repeat it, or separate files with `:`, for several
    #[arg(long = "trust", value_name = "KEY.pub", env = "AURA_TRUSTED_KEYS", value_delimiter = ':')]
    keys: Vec<PathBuf>,
}

impl TrustArgs {
    /// Refuses a contract whose signature does not hold and, if any key is trusted, one that no such key signed.
    pub fn check(&self, wasm: &[u8]) -> Result<()> {
        let trusted = self.keys.iter().map(|path| read_public(path)).collect::<Result<Vec<_>>>()?;
        match signing::verify(wasm)?.0 {
            _ if trusted.is_empty() => Ok(()),
            Some(signer) if trusted.contains(&signer) => Ok(()),
            Some(signer) => {
                bail!("it is signed by the key {}, which is not trusted", quoted(&signing::fingerprint(&signer)))
            }
            None => bail!("it is not signed, and only signed contracts are trusted; build it with `--sign`"),
        }
    }
}

fn read_public(path: &Path) -> Result<VerifyingKey> {
    VerifyingKey::from_public_key_pem(&read_pem(path, "PUBLIC KEY")?)
        .map_err(|_| anyhow!("{} is no Ed25519 public key, such as the `.pub` of `aura keygen`", quoted_path(path)))
}

/// The file's block of that kind, without what editors and `openssl -text` put around its lines.
fn read_pem(path: &Path, label: &str) -> Result<String> {
    let text = input::read_text(path).with_context(|| format!("cannot read the key {}", quoted_path(path)))?;
    let lines: Vec<_> = text.split(['\r', '\n']).map(str::trim).filter(|line| !line.is_empty()).collect();
    let (begin, end) = (format!("-----BEGIN {label}-----"), format!("-----END {label}-----"));
    let blocks = lines.split_inclusive(|line| *line == end);
    match &blocks.filter_map(|block| block.get(block.iter().position(|line| *line == begin)?..)).collect::<Vec<_>>()[..]
    {
        [block] => Ok(block.join("\n")),
        [] if text.contains(&format!("ENCRYPTED {label}")) => {
            bail!("{} needs a passphrase, which Aura does not take; `openssl pkey` removes it", quoted_path(path))
        }
        [] => Ok(String::new()),
        _ => bail!("{} holds several keys; give each a file of its own", quoted_path(path)),
    }
}

/// A failure leaves no part of the file behind.
fn create(path: &Path, mode: u32, text: &str) -> Result<()> {
    let write = || -> Result<File> {
        let folder = path.parent().unwrap_or(path);
        let mut file = tempfile::Builder::new().permissions(Permissions::from_mode(mode)).tempfile_in(folder)?;
        file.write_all(text.as_bytes())?;
        file.as_file().sync_all()?;
        Ok(file.persist_noclobber(path)?)
    };
    write().map(drop).with_context(|| format!("cannot write {}", quoted_path(path)))
}
