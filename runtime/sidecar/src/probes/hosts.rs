//! Where an HTTP probe may go.

use std::net::{IpAddr, SocketAddr};

use anyhow::{Context, Result, anyhow, ensure};
use aura_contract::Value;
use aura_contract::parsed::url;
use reqwest::Url;

use crate::text::quoted;

#[derive(Clone)]
pub struct Hosts {
    /// The binding's own address, if no value can change its host.
    own: Option<Url>,
    listed: Vec<Listed>,
    allow_private: bool,
}

/// `host`, `*.domain` or `*`, perhaps with a port.
#[derive(Clone)]
struct Listed {
    /// Less any `*`.
    name: String,
    is_suffix: bool,
    /// `None` for the scheme's own.
    port: Option<u16>,
}

impl Hosts {
    pub fn new(own: Option<Url>, listed: &[String], allow_private: bool) -> Result<Self> {
        let parse = |entry: &String| {
            Listed::parse(entry)
                .with_context(|| format!("{} is not `host`, `host:port`, `*.domain` or `*`", quoted(entry)))
        };
        let hosts = Self { own, listed: listed.iter().map(parse).collect::<Result<_>>()?, allow_private };
        ensure!(
            hosts.own.is_some() || !listed.is_empty(),
            "a value could choose the host of `url`, so list the `hosts`"
        );
        ensure!(
            !(allow_private && hosts.has_any()),
            "with `allow_private`, `*` would open the whole network to the agent"
        );
        Ok(hosts)
    }

    /// Whether every host is listed.
    pub fn has_any(&self) -> bool {
        self.listed.iter().any(|entry| entry.name.is_empty())
    }

    /// Whether it is one host that the operator has named, and lets be a private one.
    pub fn is_internal(&self) -> bool {
        self.own.is_some() && self.allow_private
    }

    /// The addresses of a host that the probe may reach. The request must use these, since a second look-up could give
    /// others.
    pub fn admit(&self, target: &Url) -> Result<Vec<SocketAddr>> {
        ensure!(matches!(target.scheme(), "http" | "https"), "the address is not `https://` or `http://`");
        let origin = quoted(&target.origin().ascii_serialization());
        let is_own = self.own.as_ref().is_some_and(|own| own.origin() == target.origin());
        ensure!(is_own || self.listed.iter().any(|entry| entry.has(target)), "{origin} is not among its `hosts`");
        let addresses = target.socket_addrs(|| None).with_context(|| format!("cannot look up {origin}"))?;
        ensure!(
            self.allow_private || addresses.iter().all(|address| is_public(address.ip())),
            "{origin} is a private address, and `allow_private` is not set"
        );
        Ok(addresses)
    }
}

/// Reads an address as a policy's `url` does, so that both mean the same host.
pub fn parse(text: &str) -> Result<Url> {
    let parsed = url::parse(text).ok().and_then(|parsed| match parsed.field("text")? {
        Value::String(text) => Url::parse(text).ok(),
        _ => None,
    });
    parsed.ok_or_else(|| anyhow!("the address is no URL, holds credentials, or could be read in two ways"))
}

fn is_public(address: IpAddr) -> bool {
    let parsed = url::parse(&format!("http://{}/", SocketAddr::new(address, 80)));
    parsed.is_ok_and(|parsed| matches!(parsed.field("is_private"), Some(Value::Bool(false))))
}

impl Listed {
    fn parse(entry: &str) -> Option<Self> {
        if entry == "*" {
            return Some(Self { name: String::new(), is_suffix: true, port: None });
        }
        let (rest, dot) = entry.strip_prefix("*.").map_or((entry, ""), |rest| (rest, "."));
        let url = parse(&format!("http://{rest}")).ok().filter(|_| !rest.contains(['/', '?', '#']))?;
        let port = rest.rsplit_once(':').and_then(|(_, port)| port.parse().ok());
        Some(Self { name: format!("{dot}{}", url.host_str()?), is_suffix: !dot.is_empty(), port })
    }

    fn has(&self, target: &Url) -> bool {
        let host = target.host_str().unwrap_or_default();
        let has_port = self.port.map_or(target.port().is_none(), |port| target.port_or_known_default() == Some(port));
        has_port && if self.is_suffix { host.ends_with(&self.name) } else { host == self.name }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_listed_host_is_matched_by_whole_labels_and_by_port() {
        for (entry, url, is_listed) in [
            ("Docs.example", "https://docs.example/a", true),
            ("docs.example", "https://docs.example:8443/", false),
            ("docs.example:443", "https://docs.example/", true),
            ("docs.example", "https://docs.example.other.example/", false),
            ("*.docs.example", "https://a.b.docs.example/", true),
            ("*.docs.example", "https://notdocs.example/", false),
            ("*", "http://docs.example/", true),
            ("*", "http://docs.example:25/", false),
        ] {
            assert_eq!(Listed::parse(entry).unwrap().has(&parse(url).unwrap()), is_listed, "{entry} {url}");
        }
        assert!(
            ["https://docs.example", "docs.*", "a@docs.example", ""].iter().all(|entry| Listed::parse(entry).is_none())
        );
    }
}
