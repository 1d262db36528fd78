//! A session as an operator names it, and what it must have been opened with.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use aura_contract::{Event, EventKind};

use crate::service::Service;
use crate::text::{quoted, quoted_path};
use crate::tokens::trimmed;

const FRESH: &str = "new";

/// Which session an adapter joins.
#[derive(Clone, Debug, clap::Args)]
pub struct SessionArgs {
    /// The session's name, or `new` for a fresh one. History and labels outlive the process [default: default]
    #[arg(long, value_name = "ID", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub session: Option<String>,
    /// The facts that the policy's `context` declares, as a JSON object
    #[arg(long, value_name = "JSON")]
    pub context: Option<String>,
    /// The folder in which the server resolves relative paths
    #[arg(long, value_name = "DIR")]
    pub cwd: Option<PathBuf>,
}

pub struct Session {
    pub name: String,
    context: Option<String>,
    cwd: Option<String>,
}

impl Session {
    pub fn new(SessionArgs { session, context, cwd }: SessionArgs) -> Result<Self> {
        let mut name = session.unwrap_or_else(|| "default".into());
        if name == FRESH {
            name = uuid::Uuid::new_v4().to_string();
            tracing::info!("this is the session {}", quoted(&name));
        }
        let cwd =
            cwd.map(|folder| absolute(&folder).with_context(|| format!("`--cwd` cannot be {}", quoted_path(&folder))));
        let context = context.map(|json| trimmed(&json).to_owned());
        Ok(Self { name, context, cwd: cwd.transpose()? })
    }

    /// Opens the session unless it is open, and refuses one that was opened differently.
    ///
    /// A context that is left out is the session's. A folder that is left out is none: with the session's, rules would
    /// resolve a relative path in a way that nobody has claimed for this server.
    pub fn join(&self, service: &Service) -> Result<()> {
        let engine = service.engine();
        let (shape, context) = (&engine.contract().manifest().context, self.context.as_deref().unwrap_or("{}"));
        let mut status = engine.session(&self.name)?;
        if !status.opened || self.context.is_some() {
            // A session whose context does not fit would deny every call until it is reset.
            shape
                .decode(context)
                .map_err(|misfit| anyhow!("`--context` does not fit the policy's `context`: {misfit}"))?;
        }
        if !status.opened {
            let kind = EventKind::Open { context: context.into(), cwd: self.cwd.as_deref().map(Into::into) };
            service.decide(&Event { session: self.name.as_str().into(), kind }, &service.submission(), None)?;
            // Another process may have been first.
            status = engine.session(&self.name)?;
        }
        let opened_with = if status.cwd.as_deref() != self.cwd.as_deref() {
            status.cwd.map_or("no `--cwd`".into(), |cwd| format!("the `--cwd` {}", quoted(&cwd)))
        } else if self.context.is_some() && shape.decode_leniently(context) != status.context {
            "another `--context`".into()
        } else {
            return Ok(());
        };
        bail!(
            "the session {} was opened with {opened_with}; give the same, name another `--session`, or start over with \
             `aura session reset`",
            quoted(&self.name)
        )
    }
}

fn absolute(folder: &Path) -> Option<String> {
    let folder: PathBuf = std::path::absolute(folder).ok()?.components().collect();
    folder.into_os_string().into_string().ok()
}
