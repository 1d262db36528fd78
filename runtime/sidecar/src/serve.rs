//! `aura serve`: the HTTP decision API, beside the console.

mod admission;
pub mod answer;
mod attempt;
mod events;
mod lanes;
pub mod steps;

use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Result;
use axum::Router;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};

use self::admission::Admission;
use self::attempt::Job;
use self::lanes::Lanes;
use crate::console;
use crate::http::{Address, ListenArgs, Listener, refusal};
use crate::limits::DEFAULT_MAX_RATE;
use crate::service::{Service, ServiceArgs};
use crate::signals::termination;
use crate::source::{Builder, ContractArgs, ContractSource};
use crate::telemetry::{Metrics, announce};
use crate::tokens::Tokens;

const OPENAPI: &str = include_str!("serve/openapi.json");

/// The options of `aura serve`.
#[derive(Clone, Debug, clap::Args)]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    contract: ContractArgs,
    /// HOST:PORT, a port on loopback, or unix:PATH
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8700")]
    listen: Address,
    #[command(flatten)]
    listener: ListenArgs,
    #[command(flatten)]
    service: ServiceArgs,
    /// Refuse events beyond this many a second
    #[arg(long, value_name = "N", default_value_t = DEFAULT_MAX_RATE, value_parser = clap::value_parser!(u32).range(1..))]
    max_rate: u32,
    /// The tools run on this machine, so `path` resolves symlinks and `~` here
    #[arg(long)]
    local_files: bool,
}

/// What the handlers share.
struct Api {
    service: Arc<Service>,
    tokens: Arc<Tokens>,
    admission: Admission,
    lanes: Lanes<Job>,
    local_files: bool,
}

/// Serves until `SIGINT` or `SIGTERM`.
pub fn run(args: Args, builder: Option<Builder>) -> Result<ExitCode> {
    let _log = args.service.log.start_for_server();
    let service = Service::open(ContractSource::new(args.contract, builder), &args.service)?;
    service.report_inherited_history();
    let tokens = Arc::new(Tokens::load()?);
    let (admission, lanes) = (Admission::new(args.max_rate), Lanes::new(service.store().lanes()));
    let api = Api { service: service.clone(), tokens, admission, lanes, local_files: args.local_files };
    tokio::runtime::Runtime::new()?.block_on(async {
        let termination = termination()?;
        service.reload_on_hangup()?;
        service.cancel_calls_when_overdue();
        service.prune_as_time_passes();
        let listener = Listener::bind(&args.listen, &args.listener).await?;
        announce(&format!("listening on {}", listener.url()));
        listener.serve(router(api), termination).await;
        Ok(ExitCode::SUCCESS)
    })
}

fn router(api: Api) -> Router {
    let console = console::router(api.service.clone(), api.tokens.clone());
    Router::new()
        .route("/v1/events", post(events::submit))
        .route("/v1/nodes", get(steps::nodes))
        .route("/v1/steps", get(steps::open))
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(readiness))
        .route("/metrics", get(metrics))
        .route("/openapi.json", get(async || ([(header::CONTENT_TYPE, "application/json")], OPENAPI)))
        .fallback(async || refusal(StatusCode::NOT_FOUND, "there is nothing here; see /openapi.json"))
        .with_state(Arc::new(api))
        .merge(console)
}

async fn readiness(State(api): State<Arc<Api>>) -> Response {
    match tokio::task::spawn_blocking(move || api.service.store().ping()).await {
        Ok(Ok(())) => "ok\n".into_response(),
        // The endpoint is open, so the cause goes only to the log.
        _ => refusal(StatusCode::SERVICE_UNAVAILABLE, "the store does not answer, so calls are denied"),
    }
}

async fn metrics(State(api): State<Arc<Api>>) -> impl IntoResponse {
    ([(header::CONTENT_TYPE, Metrics::CONTENT_TYPE)], api.service.metrics().encode())
}
