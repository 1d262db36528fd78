//! `aura approvals`: answering an `ask` from a terminal. Whoever can write the store can approve.

pub mod view;

use std::io::{BufWriter, Write};
use std::process::ExitCode;

use anyhow::{Context, Result};
use aura_engine::{Approval, ApprovalError, ApprovalFilter};

use self::view::ApprovalView;
use crate::ledger::Format;
use crate::store::StoreAddress;
use crate::text::{quoted, write_json};

/// What to do with approvals.
#[derive(clap::Subcommand)]
pub enum Command {
    /// List the calls that wait for a person.
    List {
        /// Also those that were answered or expired in the last day
        #[arg(long)]
        all: bool,
        /// Only this policy's
        #[arg(long, value_name = "NAME")]
        policy: Option<String>,
        /// The store and the format.
        #[command(flatten)]
        place: Place,
    },
    /// Print one, with its arguments whole.
    Show {
        /// The approval's id
        id: String,
        /// The store and the format.
        #[command(flatten)]
        place: Place,
    },
    /// Let the call run, once.
    Approve(Answer),
    /// Keep the call from running until the approval expires.
    Refuse(Answer),
}

/// Where approvals are, and how to print them.
#[derive(clap::Args)]
pub struct Place {
    #[command(flatten)]
    store: StoreAddress,
    /// How to print. `json` is one approval to a line
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

/// A person's answer.
#[derive(clap::Args)]
pub struct Answer {
    /// The approval's id
    id: String,
    /// Who answers, for the ledger [default: the account that runs this]
    #[arg(long, value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    by: Option<String>,
    #[command(flatten)]
    place: Place,
}

/// Runs it.
pub fn run(command: Command) -> Result<ExitCode> {
    match command {
        Command::List { all, policy, place } => {
            let filter = ApprovalFilter { policy: policy.as_deref(), session: None, only_pending: !all };
            place.print(&place.store.existing()?.approvals().list(filter)?)
        }
        Command::Show { id, place } => {
            let found = place.store.existing()?.approvals().get(&id)?.ok_or(ApprovalError::Unknown);
            place.print(&[found.with_context(|| format!("cannot show {}", quoted(&id)))?])
        }
        Command::Approve(answer) => answer.give(true),
        Command::Refuse(answer) => answer.give(false),
    }
}

impl Answer {
    fn give(self, grant: bool) -> Result<ExitCode> {
        let account = || std::env::var("USER").ok().filter(|user| !user.is_empty());
        let by = self.by.or_else(account).unwrap_or_else(|| format!("uid {}", rustix::process::getuid().as_raw()));
        let answered = self.place.store.existing()?.approvals().answer(&self.id, grant, &by);
        self.place.print(&[answered.with_context(|| format!("cannot answer {}", quoted(&self.id)))?])
    }
}

impl Place {
    fn print(&self, approvals: &[Approval]) -> Result<ExitCode> {
        let mut out = BufWriter::new(std::io::stdout().lock());
        for view in approvals.iter().map(ApprovalView::new) {
            match self.format {
                Format::Json => write_json(&mut out, &view)?,
                Format::Text => writeln!(out, "{}\n", view.lines().join("\n"))?,
            }
        }
        if approvals.is_empty() && self.format == Format::Text {
            writeln!(out, "Nothing waits for approval.")?;
        }
        out.flush()?;
        Ok(ExitCode::SUCCESS)
    }
}
