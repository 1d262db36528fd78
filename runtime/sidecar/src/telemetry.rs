//! Tells operators what is decided: logs, Prometheus metrics and OpenTelemetry spans. None of them holds an argument or
//! a result, and the names in them are masked.

mod metrics;
mod spans;
mod stderr;

use std::io::IsTerminal;

use aura_contract::EventKind;
use aura_contract::secrets::mask_text;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::fmt::MakeWriter;

pub use self::metrics::Metrics;
pub use self::spans::Spans;
pub(crate) use self::stderr::announce;
use crate::text::printable;

/// The variables with the credentials for a collector of spans.
pub(crate) const COLLECTOR_VARIABLES: [&str; 2] = ["OTEL_EXPORTER_OTLP_HEADERS", "OTEL_EXPORTER_OTLP_TRACES_HEADERS"];

/// How to log.
#[derive(Clone, Debug, clap::Args)]
pub struct LogArgs {
    /// How much goes to standard error: off, error, warn, info (denials and asks) or debug (every decision)
    #[arg(long, value_name = "LEVEL", env = "AURA_LOG")]
    log_level: Option<LevelFilter>,
    /// The form of each line
    #[arg(long, value_name = "FORMAT", env = "AURA_LOG_FORMAT", default_value = "text")]
    log_format: LogFormat,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

impl LogArgs {
    /// Starts the process's log, at `default` unless the operator chose a level.
    pub fn start(&self, default: LevelFilter) {
        self.install(default, std::io::stderr);
    }

    /// Starts a log that never waits for its reader. Keep what it returns until the process ends.
    pub(crate) fn start_for_server(&self) -> stderr::Flush {
        self.install(LevelFilter::INFO, || stderr::Stderr);
        stderr::Flush
    }

    fn install(&self, default: LevelFilter, writer: impl for<'a> MakeWriter<'a> + Send + Sync + 'static) {
        use tracing_subscriber::prelude::*;
        // Libraries log what they send, which nothing has masked.
        let own = tracing_subscriber::filter::Targets::new().with_target("aura", self.log_level.unwrap_or(default));
        let lines = tracing_subscriber::fmt::layer().with_writer(writer).with_target(false);
        let lines = match self.log_format {
            LogFormat::Text => lines.with_ansi(std::io::stderr().is_terminal()).boxed(),
            LogFormat::Json => lines.json().flatten_event(true).boxed(),
        };
        // An error means that it has been started already.
        _ = tracing_subscriber::registry().with(lines).with(own).try_init();
    }
}

/// An event's `type`, and its call's id.
pub fn kind_and_id<'a>(event: &'a EventKind<'_>) -> (&'static str, Option<&'a str>) {
    match event {
        EventKind::Open { .. } => ("open", None),
        EventKind::User { .. } => ("user", None),
        EventKind::Call { id, .. } => ("call", Some(id)),
        EventKind::Result { id, .. } => ("result", Some(id)),
        EventKind::Cancel { id } => ("cancel", Some(id)),
        EventKind::End => ("end", None),
    }
}

/// A name that an agent or a harness chose, made fit for a log.
pub fn shown(name: &str) -> String {
    const MAX_CHARACTERS: usize = 200;
    printable(&mask_text(name).chars().take(MAX_CHARACTERS).collect::<String>()).into_owned()
}
