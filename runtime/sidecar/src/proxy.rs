//! `aura proxy`: MCP under a contract, over stdio or Streamable HTTP on either side, in front of one server or several.

mod backlog;
mod config;
mod connection;
mod lines;
mod listen;
mod stdio;
pub mod survey;
mod upstream;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use axum::http::{HeaderMap, header};
use futures_util::FutureExt;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use self::config::Config;
use self::listen::{Caller, Site};
use self::upstream::Upstreams;
use crate::console;
use crate::gate::{Gate, Session, SessionArgs};
use crate::http::{Address, ListenArgs, Listener};
use crate::limits::{DEFAULT_APPROVAL_WAIT_SECONDS, SHUTDOWN_GRACE};
use crate::mcp::relay::Settings;
use crate::service::{Service, ServiceArgs};
use crate::signals::termination;
use crate::source::{Builder, ContractArgs, ContractSource};
use crate::telemetry::announce;
use crate::text::quoted;
use crate::tokens::{Token, Tokens};

const JSON: &str = "application/json";
const EVENT_STREAM: &str = "text/event-stream";

/// The options of `aura proxy`.
#[derive(Clone, Debug, clap::Args)]
#[group(skip)]
#[command(group = clap::ArgGroup::new("servers").required(true))]
pub struct Args {
    #[command(flatten)]
    contract: ContractArgs,
    /// The MCP server's command
    #[arg(last = true, value_name = "COMMAND", group = "servers")]
    command: Vec<OsString>,
    /// The MCP server's URL, in place of a command. AURA_UPSTREAM_TOKEN is its bearer token
    #[arg(long, value_name = "URL", group = "servers")]
    upstream: Option<String>,
    /// A TOML file of servers and callers, in place of a command
    #[arg(long, value_name = "FILE", group = "servers")]
    config: Option<PathBuf>,
    /// Serve clients at /mcp on HOST:PORT, a port on loopback, or unix:PATH, in place of stdio
    #[arg(long, value_name = "ADDR")]
    listen: Option<Address>,
    /// Serve the console on this address
    #[arg(long, value_name = "ADDR")]
    console: Option<Address>,
    #[command(flatten)]
    session: SessionArgs,
    /// Start although the contract governs `end` or reads `said`, which MCP never reports
    #[arg(long)]
    allow_missing_events: bool,
    /// How long a call waits for an approval before it is blocked
    #[arg(long, value_name = "SECONDS", default_value_t = DEFAULT_APPROVAL_WAIT_SECONDS)]
    approval_wait: u32,
    /// Whether the client's own user may approve calls: `on` or `off` [default: on over stdio, off with --listen]
    #[arg(long, value_name = "SWITCH", value_parser = clap::builder::BoolishValueParser::new(), hide_possible_values = true)]
    elicitation: Option<bool>,
    #[command(flatten)]
    service: ServiceArgs,
    #[command(flatten)]
    listener: ListenArgs,
}

/// Who is served, and where.
enum Clients {
    Stdio(Arc<Gate>),
    Http(Address, Vec<Caller>),
}

/// Relays until the client on stdio or its server is done, or until `SIGINT` or `SIGTERM`.
pub fn run(args: Args, builder: Option<Builder>) -> Result<ExitCode> {
    let _log = args.service.log.start_for_server();
    let config = match (&args.config, &args.upstream) {
        (Some(file), _) => Config::read(file)?,
        (None, Some(url)) => Config::of_url(url.clone()),
        (None, None) => Config::of_command(args.command.clone()),
    };
    let (routes, upstreams) = config.upstreams(args.service.store.address.variables())?;
    let settings = Settings {
        deadline: Duration::from_secs(args.service.deadline.into()),
        approval_wait: Duration::from_secs(args.approval_wait.into()),
        // Over HTTP a client has shown only a harness's token, which must not be enough to approve.
        elicits: args.elicitation.unwrap_or(args.listen.is_none()),
        is_multiplexed: args.listen.is_some(),
        routes,
    };
    let service = Service::open(ContractSource::new(args.contract.clone(), builder), &args.service)?;
    service.report_inherited_history();
    let tokens = (args.listen.is_some() || args.console.is_some()).then(Tokens::load).transpose()?.map(Arc::new);

    // A gate uses the store when it is dropped, which must happen outside the runtime.
    let mut gates = Vec::new();
    let file = args.service.store.address.file()?;
    let open = |session| {
        let gate =
            Arc::new(Gate::open(service.clone(), Session::new(session)?, file.as_deref(), args.allow_missing_events)?);
        gates.push(gate.clone());
        Ok(gate)
    };
    let clients = clients(&args, &config, tokens.as_deref(), open)?;

    let runtime = tokio::runtime::Runtime::new()?;
    let status = runtime.block_on(async {
        let stop = CancellationToken::new();
        // Handlers come first, so that no signal can leave a server behind.
        let (termination, stopper) = (termination()?, stop.clone().drop_guard());
        let signalled = tokio::spawn(termination.inspect(|_| drop(stopper)));
        service.reload_on_hangup()?;
        service.prune_as_time_passes();
        if file.is_none() {
            // No lock file tells that a proxy on another machine has died.
            service.cancel_calls_when_overdue();
        }
        if let (Some(address), Some(tokens)) = (&args.console, tokens) {
            let listener = Listener::bind(address, &args.listener).await?;
            announce(&format!("the console is at {}", listener.url()));
            tokio::spawn(listener.serve(console::router(service.clone(), tokens), stop.clone().cancelled_owned()));
        }
        let status = serve(clients, &args.listener, Arc::new(settings), upstreams, &stop).await?;
        anyhow::Ok(if stop.is_cancelled() && args.listen.is_none() { signalled.await? } else { status })
    });
    // A read of standard input cannot be interrupted, so it is not waited for.
    runtime.shutdown_timeout(SHUTDOWN_GRACE / 20);
    Ok(status?.into())
}

fn clients(
    args: &Args,
    config: &Config,
    tokens: Option<&Tokens>,
    mut open: impl FnMut(SessionArgs) -> Result<Arc<Gate>>,
) -> Result<Clients> {
    let (Some(address), Some(tokens)) = (args.listen.clone(), tokens) else {
        ensure!(config.callers.is_empty(), "the configuration names `callers`, who need `--listen`");
        return Ok(Clients::Stdio(open(args.session.clone())?));
    };
    if config.callers.is_empty() {
        return Ok(Clients::Http(address, vec![Caller::new(tokens.harness.clone(), open(args.session.clone())?)]));
    }
    let SessionArgs { session, context, cwd } = &args.session;
    ensure!(
        session.is_none() && context.is_none() && cwd.is_none(),
        "each of the `callers` has its own session, `context` and `cwd`, so those options do not apply"
    );
    let (mut callers, mut taken) = (Vec::new(), vec![tokens.admin.clone()]);
    for (name, caller) in &config.callers {
        let mut admit = || {
            let token = Token::new(&quoted(&caller.token_env), &config::variable(&caller.token_env)?)?;
            ensure!(!taken.contains(&token), "its token is also another caller's, or the administrator's");
            taken.push(token.clone());
            Ok(Caller::new(token, open(caller.session(name))?))
        };
        callers.push(admit().with_context(|| format!("cannot serve the caller {}", quoted(name)))?);
    }
    Ok(Clients::Http(address, callers))
}

async fn serve(
    clients: Clients,
    listening: &ListenArgs,
    settings: Arc<Settings>,
    upstreams: Upstreams,
    stop: &CancellationToken,
) -> Result<u8> {
    let (address, callers) = match clients {
        Clients::Stdio(gate) => return stdio::serve(gate, &settings, &upstreams, stop).await,
        Clients::Http(address, callers) => (address, callers),
    };
    let listener = Listener::bind(&address, listening).await?;
    announce(&format!("listening on {}", listener.url()));
    let (alive, mut connections) = mpsc::channel(1);
    let site = Site::new(callers, settings, upstreams, stop.clone(), &alive);
    listener.serve(listen::router(Arc::new(site)), stop.cancelled()).await;
    drop(alive);
    connections.recv().await;
    Ok(0)
}

/// Whether the `Content-Type` is this one, in any case and with any parameters.
fn has_media_type(headers: &HeaderMap, wanted: &str) -> bool {
    let given = headers.get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok()?.split(';').next());
    given.is_some_and(|given| given.trim().eq_ignore_ascii_case(wanted))
}
