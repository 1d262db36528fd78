//! A database's URL, as libpq spells it. No message repeats a part of it that could be the password.

use std::error::Error;
use std::net::IpAddr;
use std::time::Duration;

use postgres::Config;
use postgres::config::{Host, SslMode, TargetSessionAttrs};

use super::connection::CONNECT_TIMEOUT;
use super::tls::{Roots, Trust};

/// A silent server is probed this often, so that a connection to one that is gone ends.
const KEEPALIVE: Duration = Duration::from_secs(5);
const KEEPALIVE_PROBES: u32 = 3;

pub(super) struct Address {
    pub config: Config,
    pub trust: Trust,
}

impl Address {
    pub fn parse(url: &str) -> Result<Self, String> {
        // Part of the password would otherwise be taken for a host, and sent to a name server.
        if url
            .split_once("://")
            .and_then(|(_, rest)| rest.rsplit_once('@'))
            .is_some_and(|(user, _)| user.contains(['@', '/', '?']))
        {
            return Err(
                "its URL is ambiguous; inside a name or password, write `@` as `%40`, `/` as `%2F` and `?` as `%3F`"
                    .into(),
            );
        }
        let (base, query) = url.split_once('?').unwrap_or((url, ""));
        let (mut mode, mut roots, mut others) = (None, None, Vec::new());
        for option in query.split('&').filter(|option| !option.is_empty()) {
            // To libpq, `+` is no space.
            match url::form_urlencoded::parse(option.replace('+', "%2B").as_bytes()).next() {
                Some((name, value)) if name == "sslmode" => mode = Some(value.into_owned()),
                Some((name, value)) if name == "sslrootcert" => {
                    roots = Some(if value == "system" { Roots::System } else { Roots::File(value.into_owned()) });
                }
                _ => others.push(option),
            }
        }
        let mut config: Config = format!("{base}?{}", others.join("&")).parse().map_err(|error: postgres::Error| {
            let cause = error.source().filter(|_| !query.contains("password="));
            cause.map_or("its URL is malformed".to_owned(), |cause| {
                format!("its URL is malformed: {}", cause.to_string().escape_debug())
            })
        })?;
        if config.get_hosts().is_empty() && config.get_hostaddrs().is_empty() {
            return Err("its URL names no host; for a Unix socket, add `?host=FOLDER`".into());
        }
        let default = if is_local(&config) && roots.is_none() { "prefer" } else { "verify-full" };
        let (mode, trust) = security(mode.as_deref().unwrap_or(default), roots)?;
        let is_socket =
            config.get_hostaddrs().is_empty() && config.get_hosts().iter().all(|host| matches!(host, Host::Unix(_)));
        config.ssl_mode(if is_socket { SslMode::Disable } else { mode });
        config.target_session_attrs(TargetSessionAttrs::ReadWrite);
        config.keepalives_idle(KEEPALIVE).keepalives_interval(KEEPALIVE).keepalives_retries(KEEPALIVE_PROBES);
        config.tcp_user_timeout(KEEPALIVE * (KEEPALIVE_PROBES + 1));
        if config.get_connect_timeout().is_none() {
            // Each host gets its share, so that a dead one leaves time for the next.
            config.connect_timeout(CONNECT_TIMEOUT.div_f64(config.get_hosts().len().max(1) as f64));
        }
        if config.get_application_name().is_none() {
            config.application_name("aura");
        }
        Ok(Self { config, trust })
    }
}

/// Whether no connection leaves the machine.
fn is_local(config: &Config) -> bool {
    let is_local = |host: &Host| match host {
        Host::Tcp(name) => {
            name.eq_ignore_ascii_case("localhost") || name.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
        }
        Host::Unix(_) => true,
    };
    config.get_hosts().iter().all(is_local) && config.get_hostaddrs().iter().all(IpAddr::is_loopback)
}

fn security(mode: &str, roots: Option<Roots>) -> Result<(SslMode, Trust), &'static str> {
    let negotiation = match mode {
        "disable" => return Ok((SslMode::Disable, Trust::Anyone)),
        "allow" | "prefer" => SslMode::Prefer,
        "require" | "verify-ca" | "verify-full" => SslMode::Require,
        _ => return Err("`sslmode` must be `disable`, `allow`, `prefer`, `require`, `verify-ca` or `verify-full`"),
    };
    let trust = match (mode, roots) {
        ("verify-full", roots) => Trust::IssuerAndName(roots.unwrap_or(Roots::System)),
        // Anybody can get a certificate from a public authority, so without the name it shows nothing.
        ("verify-ca", None) | (_, Some(Roots::System)) => {
            return Err("the system's authorities need `sslmode=verify-full`; give that, or a file as `sslrootcert`");
        }
        (_, Some(roots)) => Trust::Issuer(roots),
        (_, None) => Trust::Anyone,
    };
    Ok((negotiation, trust))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn security_of(rest: &str) -> (SslMode, Trust) {
        let address = Address::parse(&format!("postgres://aura@{rest}")).unwrap();
        (address.config.get_ssl_mode(), address.trust)
    }

    #[test]
    fn a_server_elsewhere_is_verified_unless_the_url_says_otherwise() {
        for rest in [
            "db.example/a",
            "10.0.0.1",
            "localhost,db.example/a",
            "localhost?hostaddr=10.0.0.1",
            "localhost?host=db.example",
        ] {
            assert_eq!(security_of(rest), (SslMode::Require, Trust::IssuerAndName(Roots::System)), "{rest}");
        }
        for rest in ["localhost/a", "127.0.0.1:5433/a", "[::1]/a", "db.example?sslmode=prefer"] {
            assert_eq!(security_of(rest), (SslMode::Prefer, Trust::Anyone), "{rest}");
        }
        assert_eq!(security_of("/a?host=/run/postgresql").0, SslMode::Disable);
        let file = Roots::File("/a b+c.pem".into());
        assert_eq!(
            security_of("db.example?sslrootcert=/a%20b+c.pem&sslmode=require"),
            (SslMode::Require, Trust::Issuer(file))
        );
    }

    #[test]
    fn a_refusal_repeats_nothing_of_the_password() {
        for rest in [
            "a:x@hunter2@db/a",
            "a:x/hunter2@db/a",
            "db/a?password=x@hunter2",
            "db/a?password=x&hunter2=y",
            "a:hunter2@db:x/a",
            "a:hunter2@db?sslmode=full",
        ] {
            let error = Address::parse(&format!("postgres://{rest}")).err().unwrap();
            assert!(!error.contains("hunter2"), "{error}");
        }
    }
}
