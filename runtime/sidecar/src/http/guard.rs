//! Keeps web pages out: one from another origin, and one whose own name has been rebound to this address.

use std::net::IpAddr;

use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderName, header};

pub struct Guard {
    /// The names under which the operator publishes the listener.
    pub hosts: Vec<String>,
    /// A certificate already ties the name to this server, and no browser reaches a Unix socket.
    pub takes_any_host: bool,
}

impl Guard {
    /// Why the request is refused, if it is.
    pub fn objection(&self, headers: &HeaderMap) -> Option<&'static str> {
        let host = only(headers, header::HOST).and_then(|host| host.parse::<Authority>().ok());
        let Some(host) = host.filter(|host| self.takes_any_host || is_local(host.host()) || self.is_listed(host))
        else {
            return Some("the `Host` is not this server's; `--allow-host` adds a name");
        };
        if !headers.contains_key(header::ORIGIN) {
            return None;
        }
        let origin = only(headers, header::ORIGIN).and_then(|origin| origin.split_once("://")?.1.parse().ok());
        let is_own = origin.is_some_and(|origin: Authority| origin == host || self.is_listed(&origin));
        (!is_own).then_some("pages of another `Origin` may not call this server")
    }

    fn is_listed(&self, authority: &Authority) -> bool {
        let spellings = [authority.host(), authority.as_str()];
        self.hosts.iter().any(|name| spellings.iter().any(|spelling| name.eq_ignore_ascii_case(spelling)))
    }
}

/// No name server can make these mean another machine.
fn is_local(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost") || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
}

fn only(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    let mut values = headers.get_all(name).into_iter();
    values.next().filter(|_| values.next().is_none())?.to_str().ok()
}
