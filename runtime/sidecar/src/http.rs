//! What every HTTP adapter shares: the listener, the guard against web pages, error answers, and a client.

mod address;
pub(crate) mod body;
mod guard;
mod impatient;
mod listener;
mod tls;

use axum::Json;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use reqwest::Url;

pub use self::address::Address;
pub use self::listener::{ListenArgs, Listener};
pub(crate) use self::tls::install_cryptography;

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

/// As [`client`], for one URL. What is meant for this machine goes to no proxy that the environment names.
pub(crate) fn client_for(url: &Url) -> reqwest::ClientBuilder {
    if is_loopback(url) { client().no_proxy() } else { client() }
}

/// Whether a request to this URL stays on the machine.
pub(crate) fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|address: std::net::IpAddr| address.is_loopback())
}
