//! What every HTTP adapter shares: the listener, the guard against web pages, error answers, and a client.

mod address;
mod guard;
mod listener;

use anyhow::Result;
use axum::Json;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use tokio::signal::unix::{SignalKind, signal};

pub use self::address::Address;
pub use self::listener::{ListenArgs, Listener};

/// An answer of the form `{"error": "…"}`.
pub fn refusal(status: StatusCode, message: impl std::fmt::Display) -> Response {
    let mut response = (status, Json(serde_json::json!({ "error": message.to_string() }))).into_response();
    let advice = match status {
        StatusCode::UNAUTHORIZED => Some((header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"))),
        StatusCode::TOO_MANY_REQUESTS => Some((header::RETRY_AFTER, HeaderValue::from_static("1"))),
        _ => None,
    };
    response.headers_mut().extend(advice);
    response
}

/// A client that follows no redirect, since one could carry credentials or arguments to another host.
pub fn client() -> reqwest::ClientBuilder {
    install_cryptography();
    reqwest::Client::builder().redirect(reqwest::redirect::Policy::none())
}

/// As [`client`], for a thread outside any async runtime.
pub fn blocking_client() -> reqwest::blocking::ClientBuilder {
    client().into()
}

/// A future that ends on `SIGINT` or `SIGTERM`. The signals are caught from this call on.
pub fn termination() -> Result<impl Future<Output = ()> + use<>> {
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

/// Gives the cryptography behind the clients of libraries that look for a process's default.
pub(crate) fn install_cryptography() {
    // An error means that it is installed already.
    _ = cryptography().install_default();
}

#[expect(deprecated, reason = "ring lacks post-quantum key exchange, but builds in seconds with any C compiler")]
fn cryptography() -> rustls::crypto::CryptoProvider {
    rustls::crypto::ring::default_provider()
}
