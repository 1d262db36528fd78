//! The console: a page that is embedded in the binary, and the administrator's API behind it.
//!
//! The page keeps the token for itself and sends it as a header. There is no cookie, so no other site can borrow it.

mod approvals;
mod contract;
mod decisions;
mod sessions;

use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::{Next, from_fn_with_state, map_response};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};

use self::decisions::Unrecorded;
use crate::http::refusal;
use crate::service::Service;
use crate::text::with_causes;
use crate::tokens::Tokens;

const SCRIPT: &str = "text/javascript; charset=utf-8";

macro_rules! asset {
    ($file:literal, $media_type:expr) => {
        (concat!("/console/", $file), $media_type, include_str!(concat!("../assets/", $file)))
    };
}

/// Each file's path, media type and text.
const ASSETS: &[(&str, &str, &str)] = &[
    ("/", "text/html; charset=utf-8", include_str!("../assets/index.html")),
    asset!("icon.svg", "image/svg+xml"),
    asset!("style.css", "text/css; charset=utf-8"),
    asset!("api.js", SCRIPT),
    asset!("approvals.js", SCRIPT),
    asset!("decisions.js", SCRIPT),
    asset!("dom.js", SCRIPT),
    asset!("flow.js", SCRIPT),
    asset!("main.js", SCRIPT),
    asset!("policy.js", SCRIPT),
    asset!("sessions.js", SCRIPT),
];

const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";

struct Console {
    service: Arc<Service>,
    unrecorded: Unrecorded,
}

/// The page at `/`, and its API under `/v1`.
pub fn router(service: Arc<Service>, tokens: Arc<Tokens>) -> Router {
    let api = Router::new()
        .route("/v1/approvals", get(approvals::list))
        .route("/v1/approvals/{id}/approve", post(approvals::approve))
        .route("/v1/approvals/{id}/refuse", post(approvals::refuse))
        .route("/v1/contract", get(contract::show))
        .route("/v1/decisions", get(decisions::recent))
        .route("/v1/sessions", get(sessions::list))
        .route("/v1/session", get(sessions::show))
        .route("/v1/session/events", get(sessions::events))
        .route_layer(from_fn_with_state(tokens, require_admin));
    let serve = |router: Router<_>, &(path, media_type, text): &(&str, &'static str, &'static str)| {
        router.route(path, get(async move || ([(header::CONTENT_TYPE, media_type)], text)))
    };
    let console = Arc::new(Console { service, unrecorded: Unrecorded::default() });
    ASSETS.iter().fold(api, serve).route_layer(map_response(protect)).with_state(console)
}

async fn require_admin(State(tokens): State<Arc<Tokens>>, request: Request, next: Next) -> Response {
    if tokens.admin.authorizes(request.headers()) {
        next.run(request).await
    } else {
        refusal(StatusCode::UNAUTHORIZED, "send the administrator's token as `Authorization: Bearer …`")
    }
}

async fn protect(mut response: Response) -> Response {
    let headers = [
        (header::CONTENT_SECURITY_POLICY, CONTENT_SECURITY_POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::X_FRAME_OPTIONS, "DENY"),
        (header::REFERRER_POLICY, "no-referrer"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    response.headers_mut().extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}

/// Runs `work`, which may wait for the store, on a thread that may block.
async fn blocking<R: IntoResponse + Send + 'static>(
    work: impl FnOnce() -> anyhow::Result<R> + Send + 'static,
) -> Response {
    match tokio::task::spawn_blocking(work).await.map_err(anyhow::Error::from).flatten() {
        Ok(answer) => answer.into_response(),
        Err(error) => refusal(StatusCode::SERVICE_UNAVAILABLE, with_causes(&error)),
    }
}
