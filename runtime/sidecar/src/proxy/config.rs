//! The servers and callers of a proxy, from its TOML file or its command line, and who gets which secret.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use aura_contract::input::read_text;
use aura_contract::secrets::mask_text;
use reqwest::Url;
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderName, HeaderValue};
use serde::Deserialize;

use super::upstream::{Endpoint, Program, Upstream, Upstreams};
use crate::gate::SessionArgs;
use crate::http::{client_for, is_loopback};
use crate::limits::HEAD_TIMEOUT;
use crate::mcp::routes::{Route, Routes};
use crate::telemetry::COLLECTOR_VARIABLES;
use crate::text::{quoted, quoted_path};
use crate::tokens::{ADMIN_VARIABLE, HARNESS_VARIABLE, trimmed};

/// The variable that holds the bearer token for `--upstream`.
const UPSTREAM_VARIABLE: &str = "AURA_UPSTREAM_TOKEN";

/// A client's own list cannot stand in: it gives no prefixes, and a guess would let tools miss the rules that name them.
const NOT_JSON: &str = "it must be TOML, with `[servers.NAME]` and `command = [\"PROGRAM\", \"ARGUMENT\"]` for each \
    server; in a client's `mcpServers`, put `aura proxy CONTRACT --` before each server's command instead";

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    servers: BTreeMap<String, Server>,
    #[serde(default)]
    pub callers: BTreeMap<String, Caller>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Server {
    prefix: String,
    command: Vec<String>,
    /// The same from the command line, where it need not be UTF-8.
    #[serde(skip)]
    words: Vec<OsString>,
    env: BTreeMap<String, String>,
    /// Variables that no other server inherits.
    secrets: Vec<String>,
    url: Option<String>,
    token_env: Option<String>,
    /// Headers, each with the variable that holds its value.
    headers_env: BTreeMap<String, String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Caller {
    pub token_env: String,
    context: Option<serde_json::Map<String, serde_json::Value>>,
    cwd: Option<PathBuf>,
}

impl Caller {
    /// Its session goes by its name, which it cannot choose.
    pub fn session(&self, name: &str) -> SessionArgs {
        let context = self.context.clone().map(|context| serde_json::Value::Object(context).to_string());
        SessionArgs { session: Some(format!("caller:{name}")), context, cwd: self.cwd.clone() }
    }
}

impl Config {
    pub fn read(path: &Path) -> Result<Self> {
        let read = || {
            let text = read_text(path)?;
            ensure!(!text.trim_start().starts_with('{'), NOT_JSON);
            // The parser's own report would quote the line, which may hold a secret.
            toml::from_str(&text).map_err(|error| {
                let before = text.get(..error.span().map_or(0, |span| span.start)).unwrap_or_default();
                anyhow::anyhow!("line {}: {}", before.matches('\n').count() + 1, mask_text(error.message()))
            })
        };
        read().with_context(|| format!("cannot use {}", quoted_path(path)))
    }

    pub fn of_command(words: Vec<OsString>) -> Self {
        Self::of(Server { words, ..Server::default() })
    }

    pub fn of_url(url: String) -> Self {
        let token_env = variable(UPSTREAM_VARIABLE).is_ok().then(|| UPSTREAM_VARIABLE.into());
        Self::of(Server { url: Some(url), token_env, ..Server::default() })
    }

    fn of(server: Server) -> Self {
        Self { servers: [("upstream".into(), server)].into(), ..Self::default() }
    }

    /// The servers in the order of their names. None inherits `store_variables`.
    pub fn upstreams(&self, store_variables: &[&str]) -> Result<(Routes, Upstreams)> {
        ensure!(!self.servers.is_empty(), "the configuration has no server");
        let mut tokens =
            vec![HARNESS_VARIABLE.to_owned(), ADMIN_VARIABLE.to_owned(), crate::webhook::VARIABLE.to_owned()];
        tokens.extend(self.callers.values().map(|caller| caller.token_env.clone()));
        let mut secrets: Vec<_> =
            tokens.iter().chain(self.servers.values().flat_map(Server::variables)).cloned().collect();
        secrets.extend(
            [&[UPSTREAM_VARIABLE][..], store_variables, &COLLECTOR_VARIABLES].concat().into_iter().map(String::from),
        );
        let (mut routes, mut upstreams) = (Vec::<Route>::new(), Vec::new());
        for (name, server) in &self.servers {
            let is_taken = routes.iter().any(|route| route.prefix == server.prefix);
            ensure!(!is_taken, "the server {} needs a `prefix` that no other server has", quoted(name));
            let upstream = server
                .upstream(&tokens, &secrets)
                .with_context(|| format!("cannot use the server {}", quoted(name)))?;
            routes.push(Route { prefix: server.prefix.clone(), is_local: matches!(upstream, Upstream::Program(_)) });
            upstreams.push(upstream);
        }
        Ok((Routes(routes), upstreams.into()))
    }
}

impl Server {
    /// The variables that hold its credentials.
    fn variables(&self) -> impl Iterator<Item = &String> {
        self.secrets.iter().chain(&self.token_env).chain(self.headers_env.values())
    }

    /// `tokens` are the variables with Aura's own tokens, and `secrets` those with anybody's credentials.
    fn upstream(&self, tokens: &[String], secrets: &[String]) -> Result<Upstream> {
        let own_tokens: Vec<_> = tokens.iter().filter_map(|token| variable(token).ok()).collect();
        for name in self.variables() {
            let value = variable(name)?;
            ensure!(
                !own_tokens.iter().any(|token| value.contains(token)),
                "{} holds a token of Aura's, which no server may get",
                quoted(name)
            );
        }
        let command: Vec<_> = self.command.iter().map(OsString::from).chain(self.words.iter().cloned()).collect();
        match &self.url {
            None if !command.is_empty() && self.token_env.is_none() && self.headers_env.is_empty() => {
                let withheld = secrets.iter().filter(|secret| !self.secrets.contains(secret)).cloned().collect();
                Ok(Upstream::Program(Program { command, env: self.env.clone(), withheld }))
            }
            Some(url) if command.is_empty() && self.env.is_empty() && self.secrets.is_empty() => {
                self.endpoint(url).map(Upstream::Endpoint)
            }
            _ => bail!(
                "it needs either `command`, with `env` and `secrets`, or `url`, with `token_env` and `headers_env`"
            ),
        }
    }

    fn endpoint(&self, url: &str) -> Result<Endpoint> {
        let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.context("its URL must start with `http://` or `https://`")?;
        let bearer =
            self.token_env.iter().map(|name| anyhow::Ok((AUTHORIZATION, format!("Bearer {}", variable(name)?))));
        let others = self.headers_env.iter().map(|(header, name)| Ok((HeaderName::try_from(header)?, variable(name)?)));
        let mut headers = HeaderMap::new();
        for header in bearer.chain(others) {
            let (header, secret) = header?;
            let mut value = HeaderValue::try_from(secret)
                .with_context(|| format!("no header can carry the value for `{header}`"))?;
            value.set_sensitive(true);
            headers.insert(header, value);
        }
        let has_credentials = !headers.is_empty() || !url.username().is_empty() || url.password().is_some();
        ensure!(
            !has_credentials || is_loopback(&url) || url.scheme() == "https",
            "its credentials would cross the network unencrypted: use `https://`"
        );
        Ok(Endpoint { client: client_for(&url).connect_timeout(HEAD_TIMEOUT).build()?, url, headers })
    }
}

/// The value of a variable that must be set.
pub fn variable(name: &str) -> Result<String> {
    let value = std::env::var(name).ok().map(|value| trimmed(&value).to_owned()).filter(|value| !value.is_empty());
    // People paste the secret itself where its variable's name belongs.
    value.with_context(|| format!("the variable {} is not set", quoted(&mask_text(name))))
}
