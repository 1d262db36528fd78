//! The file of bindings: a table for each probe.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use aura_contract::input;
use aura_contract::limits::MAX_EVENT_BYTES;
use serde::Deserialize;
use toml::{Table, Value};

use super::command::Command;
use super::endpoint::Endpoint;
use super::file::File;
use super::template::Template;
use crate::text::quoted;

const VERSION: i64 = 1;
const DEFAULT_TIMEOUT_SECONDS: f64 = 10.0;
const MAX_TIMEOUT_SECONDS: f64 = 3000.0;
const DEFAULT_MAX_BYTES: u64 = 4 << 20;
/// An answer goes into the ledger, where escapes can make it six times as long.
const MAX_BYTES: u64 = MAX_EVENT_BYTES as u64 / 4;

pub struct Binding {
    pub kind: Kind,
    /// Whether the answer is the JSON that it gives, and not the facts about that.
    pub is_json: bool,
    pub timeout: Duration,
    pub max_bytes: u64,
}

pub enum Kind {
    Command(Command),
    Endpoint(Endpoint),
    File(File),
}

/// The keys that every kind has, and the rest.
#[derive(Deserialize)]
struct Common {
    answer: Option<Answer>,
    timeout: Option<f64>,
    max_bytes: Option<u64>,
    #[serde(flatten)]
    own: Table,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Answer {
    Facts,
    Json,
}

pub fn read(path: &Path) -> Result<BTreeMap<String, Binding>> {
    let text = input::read_text(path)?;
    // The parser's own message would quote the line, which may hold a credential.
    let mut tables: Table = text.parse().or_else(|error: toml::de::Error| {
        let before = text.bytes().take(error.span().map_or(0, |span| span.start));
        bail!("line {}: {}", before.filter(|&byte| byte == b'\n').count() + 1, error.message())
    })?;
    if let Some(&Value::Integer(version)) = tables.get("version") {
        ensure!(version == VERSION, "it has version {version}, and this release of Aura reads version {VERSION}");
        tables.remove("version");
    }
    let path = std::path::absolute(path)?;
    let home = path.parent().unwrap_or(&path);
    let bindings = tables.into_iter().map(|(name, table)| {
        let binding = Binding::new(table, home).with_context(|| format!("in {}", quoted(&name)))?;
        Ok((name, binding))
    });
    bindings.collect()
}

impl Binding {
    fn new(table: Value, home: &Path) -> Result<Self> {
        ensure!(table.is_table(), "each probe has a table of its own, under a line such as `[tests]`");
        let Common { answer, timeout, max_bytes, own } = parse(table)?;
        let (timeout, max_bytes) = (timeout.unwrap_or(DEFAULT_TIMEOUT_SECONDS), max_bytes.unwrap_or(DEFAULT_MAX_BYTES));
        ensure!(
            0.0 < timeout && timeout <= MAX_TIMEOUT_SECONDS,
            "`timeout` is in seconds, up to {MAX_TIMEOUT_SECONDS}"
        );
        ensure!(max_bytes <= MAX_BYTES, "`max_bytes` can be at most {MAX_BYTES}");
        ensure!(
            !own.get("command").is_some_and(Value::is_str),
            r#"`command` is a list, such as `["make", "test"]`: no shell takes it apart"#
        );
        let kind = match ["command", "url", "file"].map(|key| own.contains_key(key)) {
            [true, false, false] => Kind::Command(Command::new(parse(own.into())?, home)?),
            [false, true, false] => Kind::Endpoint(Endpoint::new(parse(own.into())?)?),
            [false, false, true] => Kind::File(File::new(parse(own.into())?, home)?),
            _ => bail!("it needs exactly one of `command`, `url` and `file`"),
        };
        Ok(Self { kind, is_json: answer == Some(Answer::Json), timeout: Duration::from_secs_f64(timeout), max_bytes })
    }

    pub fn templates(&self) -> impl Iterator<Item = &Template> {
        match &self.kind {
            Kind::Command(command) => command.arguments.iter(),
            Kind::Endpoint(endpoint) => std::slice::from_ref(&endpoint.url).iter(),
            Kind::File(file) => std::slice::from_ref(&file.name).iter(),
        }
    }
}

fn parse<T: serde::de::DeserializeOwned>(value: Value) -> Result<T> {
    value.try_into().or_else(|error: toml::de::Error| bail!("{}", error.to_string().trim().replace('\n', " ")))
}

/// The name of a variable that a probe is to get.
pub fn shareable(name: &str) -> Result<&str> {
    ensure!(!name.starts_with("AURA_"), "{} is Aura's own, and no probe gets it", quoted(name));
    Ok(name)
}
