//! The two bearer tokens: the harness's, which reports events, and the administrator's, which approves.

use std::io::{ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use aura_engine::Store;
use axum::http::{HeaderMap, header};

use crate::text::quoted_path;

/// The variable that holds the harness's token.
pub const HARNESS_VARIABLE: &str = "AURA_TOKEN";
/// The variable that holds the administrator's token.
pub const ADMIN_VARIABLE: &str = "AURA_ADMIN_TOKEN";

const MIN_TOKEN_BYTES: usize = 16;

/// A secret that is only ever compared. It is kept as a digest, whose comparison takes constant time.
#[derive(Clone, PartialEq, Eq)]
pub struct Token(blake3::Hash);

impl Token {
    /// Refuses a token that could be guessed, or that no header could carry. `name` says where it came from.
    pub fn new(name: &str, secret: &str) -> Result<Self> {
        let secret = trimmed(secret);
        ensure!(
            secret.len() >= MIN_TOKEN_BYTES,
            "{name} is too short: a token has at least {MIN_TOKEN_BYTES} characters"
        );
        ensure!(secret.bytes().all(|byte| byte.is_ascii_graphic()), "{name} must be visible ASCII, without spaces");
        Ok(Self(blake3::hash(secret.as_bytes())))
    }

    /// Whether the request carries it as its one bearer token.
    pub fn authorizes(&self, headers: &HeaderMap) -> bool {
        let mut values = headers.get_all(header::AUTHORIZATION).iter();
        let offered =
            values.next().filter(|_| values.next().is_none()).and_then(|value| value.to_str().ok()?.split_once(' '));
        offered.is_some_and(|(scheme, token)| {
            scheme.eq_ignore_ascii_case("bearer") && self.0 == blake3::hash(token.trim().as_bytes())
        })
    }
}

/// Both tokens.
pub struct Tokens {
    /// For the decision API and the MCP endpoint.
    pub harness: Token,
    /// For the console and approvals.
    pub admin: Token,
}

impl Tokens {
    /// Each token from its variable, or else from its file in the user's state folder, which is made if need be.
    pub fn load() -> Result<Self> {
        let tokens = Self { harness: load(HARNESS_VARIABLE, "token")?, admin: load(ADMIN_VARIABLE, "admin-token")? };
        ensure!(
            tokens.harness != tokens.admin,
            "{HARNESS_VARIABLE} and {ADMIN_VARIABLE} must differ, or the harness could approve its own calls"
        );
        Ok(tokens)
    }
}

/// A value without the line end and the byte order mark of the file that it was taken from.
pub(crate) fn trimmed(value: &str) -> &str {
    value.trim_start_matches('\u{feff}').trim()
}

/// 256 random bits, in hexadecimal.
pub fn random() -> Result<String> {
    let mut bytes = [0; blake3::OUT_LEN];
    getrandom::fill(&mut bytes)?;
    Ok(blake3::Hash::from(bytes).to_string())
}

fn load(variable: &str, file: &str) -> Result<Token> {
    if let Some(secret) = std::env::var_os(variable).filter(|secret| !secret.is_empty()) {
        return Token::new(variable, &secret.to_string_lossy());
    }
    let path = Store::default_path()?.with_file_name(file);
    let name = quoted_path(&path);
    let secret =
        read_or_create(&path).with_context(|| format!("{variable} is not set, and {name} cannot stand in for it"))?;
    tracing::info!("{variable} is not set, so the token is the one in {name}");
    Token::new(&name, &secret)
}

fn read_or_create(path: &Path) -> Result<String> {
    if !path.exists() {
        let folder = path.parent().unwrap_or(path);
        std::fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        writeln!(file, "{}", random()?)?;
        file.as_file().sync_all()?;
        // If another process was first, its token counts.
        if let Err(refusal) = file.persist_noclobber(path) {
            ensure!(refusal.error.kind() == ErrorKind::AlreadyExists, refusal.error);
        }
    }
    ensure!(
        std::fs::metadata(path)?.permissions().mode() & 0o077 == 0,
        "other users can read or write it, until `chmod 600`"
    );
    Ok(aura_contract::input::read_text(path)?)
}
