//! A probe that makes an HTTP request. Its facts are `status`, `body` and `url`, the address that answered.

use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow, ensure};
use reqwest::Url;
use reqwest::blocking::Response;
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue, LOCATION};
use serde::Deserialize;

use super::binding::shareable;
use super::hosts::{self, Hosts};
use super::template::{Arguments, Template};
use super::{Limits, Reply};
use crate::text::quoted;

const MAX_REDIRECTS: usize = 5;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    url: String,
    #[serde(default)]
    method: Method,
    #[serde(default)]
    hosts: Vec<String>,
    #[serde(default)]
    allow_private: bool,
    follow_redirects: Option<bool>,
    token_env: Option<String>,
    #[serde(default)]
    headers_env: BTreeMap<String, String>,
}

#[derive(Clone, Copy, Default, Deserialize, PartialEq)]
enum Method {
    #[default]
    #[serde(rename = "GET", alias = "get")]
    Get,
    /// With the arguments as a JSON body.
    #[serde(rename = "POST", alias = "post")]
    Post,
}

#[derive(Clone)]
pub struct Endpoint {
    pub url: Template,
    method: Method,
    pub hosts: Hosts,
    follows_redirects: bool,
    credentials: HeaderMap,
}

impl Endpoint {
    pub fn new(settings: Settings) -> Result<Self> {
        let Settings { url, method, hosts, allow_private, follow_redirects, token_env, headers_env } = settings;
        let url = Template::parse(&url);
        let is_past_host = url.start.split_once("://").is_some_and(|(_, rest)| rest.contains(['/', '?']));
        let own = (url.is_fixed() || is_past_host).then(|| hosts::parse(&url.start)).transpose().context("in `url`")?;
        let has_fixed_host = own.is_some();
        let hosts = Hosts::new(own, &hosts, allow_private)?;

        let token = token_env.iter().map(|variable| ("authorization", "Bearer ", variable));
        let mut credentials = HeaderMap::new();
        for (name, scheme, variable) in
            token.chain(headers_env.iter().map(|(name, variable)| (name.as_str(), "", variable)))
        {
            let secret = std::env::var(shareable(variable)?).ok();
            let value = secret.and_then(|secret| HeaderValue::try_from(format!("{scheme}{}", secret.trim())).ok());
            let value =
                value.with_context(|| format!("the variable {} is not set to a header's value", quoted(variable)))?;
            credentials.insert(HeaderName::try_from(name)?, value);
        }
        ensure!(
            credentials.is_empty() || has_fixed_host || !hosts.has_any(),
            "with `*` among the `hosts`, the agent could have the credentials sent anywhere"
        );
        let follows_redirects = follow_redirects.unwrap_or(method == Method::Get);
        ensure!(!follows_redirects || method == Method::Get, "only a `GET` follows redirects");
        Ok(Self { url, method, hosts, follows_redirects, credentials })
    }

    pub fn request(&self, arguments: &Arguments<'_>, limits: Limits) -> Result<Reply> {
        let text = self.url.fill(arguments, if self.url.is_bare() { str::to_owned } else { percent_encoded })?;
        // No escape keeps a parser from resolving these.
        let mut segments = text.split(['?', '#']).next().unwrap_or_default().split('/');
        let climbs = !self.url.is_bare() && segments.any(|segment| matches!(segment, "." | ".."));
        ensure!(!climbs, "a value would lead to another path");
        let (endpoint, first, body) = (self.clone(), hosts::parse(&text)?, arguments.json.to_owned());
        limits.in_time(move || endpoint.follow(&first, &body, limits))
    }

    fn follow(&self, first: &Url, body: &str, limits: Limits) -> Result<Reply> {
        let (mut url, mut is_first_origin) = (first.clone(), true);
        for _ in 0..=MAX_REDIRECTS {
            let response = self.send(&url, is_first_origin, body, limits)?;
            let status = response.status();
            let Some(location) =
                response.headers().get(LOCATION).filter(|_| self.follows_redirects && status.is_redirection())
            else {
                let mut bytes = Vec::new();
                limits.read(response, &mut bytes)?;
                let body = String::from_utf8_lossy(&bytes).into_owned();
                let document =
                    if status.is_success() { Ok(body.clone()) } else { Err(anyhow!("it answered {status}")) };
                let facts =
                    vec![("status", status.as_u16().into()), ("body", body.into()), ("url", url.as_str().into())];
                return Ok(Reply { facts, document });
            };
            let next = url.join(&String::from_utf8_lossy(location.as_bytes())).context("it redirected to no URL")?;
            ensure!(url.scheme() == "http" || next.scheme() == "https", "it redirected away from `https`");
            url = hosts::parse(next.as_str())?;
            is_first_origin &= url.origin() == first.origin();
        }
        Err(anyhow!("it redirected more than {MAX_REDIRECTS} times"))
    }

    fn send(&self, url: &Url, with_credentials: bool, body: &str, limits: Limits) -> Result<Response> {
        let addresses = self.hosts.admit(url)?;
        // A proxy would look the name up again.
        let client = crate::http::blocking_client().no_proxy().user_agent(concat!("aura/", env!("CARGO_PKG_VERSION")));
        let client = client.resolve_to_addrs(url.host_str().unwrap_or_default(), &addresses).build()?;
        let request = match self.method {
            Method::Get => client.get(url.clone()),
            Method::Post => client.post(url.clone()).header(CONTENT_TYPE, "application/json").body(body.to_owned()),
        };
        let request = request.headers(if with_credentials { self.credentials.clone() } else { HeaderMap::new() });
        Ok(request.timeout(limits.time_left()?).send().map_err(reqwest::Error::without_url)?)
    }
}

fn percent_encoded(value: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-._~".contains(&byte);
    value
        .bytes()
        .map(|byte| if is_plain(byte) { char::from(byte).to_string() } else { format!("%{byte:02X}") })
        .collect()
}
