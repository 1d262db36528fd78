//! Asks a server for its tools, over the proxy's own transports and with the same care for secrets. It calls none.

use std::ffi::OsString;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use aura_contract::limits::MAX_EVENT_BYTES;
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::time::timeout;

use super::config::Config;
use super::connection::Input;
use super::upstream::Link;
use crate::limits::{MAX_PAGES, SHUTDOWN_GRACE};
use crate::mcp::message::{Answer, Invocation, METHOD_NOT_FOUND, Message};
use crate::mcp::methods::{CLIENT_CAPABILITIES, CLIENT_INFO, INITIALIZE, PROTOCOL_VERSION, TOOLS_LIST};
use crate::mcp::object::Object;
use crate::text::quoted;

/// The last revision with a handshake, and the first without.
const LEGACY: &str = "2025-11-25";
const MODERN: &str = "2026-07-28";

/// How to reach a server.
pub enum Server {
    /// A program that speaks over its standard streams.
    Command(Vec<OsString>),
    /// An endpoint of Streamable HTTP.
    Url(String),
}

/// What a server offers.
pub struct Survey {
    /// What it calls itself. This is its own text.
    pub name: Option<String>,
    /// The JSON of each tool, as it was sent.
    pub tools: Vec<String>,
}

struct Conversation {
    link: Link,
    inputs: mpsc::Receiver<Input>,
    requests: u64,
}

/// Lists a server's tools, within `patience`, and shuts it down again.
pub fn survey(server: Server, patience: Duration) -> Result<Survey> {
    let config = match server {
        Server::Command(words) => Config::of_command(words),
        Server::Url(url) => Config::of_url(url),
    };
    let (_, upstreams) = config.upstreams(&["AURA_STORE"])?;
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let (reports, inputs) = mpsc::channel(1);
        let link = upstreams.first().context("there is no server")?.connect(0, reports)?;
        let mut conversation = Conversation { link, inputs, requests: 0 };
        let survey = timeout(patience, conversation.survey()).await;
        conversation.close().await;
        survey.map_err(|_| anyhow!("the server did not list its tools within {} s", patience.as_secs()))?
    })
}

impl Conversation {
    async fn survey(&mut self) -> Result<Survey> {
        let client = json!({ "name": "aura", "version": env!("CARGO_PKG_VERSION") });
        let hello = json!({ "protocolVersion": LEGACY, "capabilities": {}, "clientInfo": client });
        let (name, mut params) = match self.ask(INITIALIZE, &hello).await? {
            Ok(greeting) => {
                self.link.send(Message::Notification(Invocation::new("notifications/initialized", Object::default())));
                (greeting.string_at(&["serverInfo", "name"]), json!({}))
            }
            // A server of the modern era alone refuses the handshake.
            Err(_) => {
                (None, json!({ "_meta": { PROTOCOL_VERSION: MODERN, CLIENT_CAPABILITIES: {}, CLIENT_INFO: client } }))
            }
        };
        let (mut tools, mut bytes) = (Vec::new(), 0);
        for _ in 0..MAX_PAGES {
            let page = self.ask(TOOLS_LIST, &params).await?.map_err(|cause| anyhow!(cause))?;
            for tool in page.elements("tools")? {
                bytes += tool.len();
                tools.push(tool.to_owned());
            }
            ensure!(bytes <= MAX_EVENT_BYTES, "the server's list of tools is over {} MB", MAX_EVENT_BYTES >> 20);
            let Some(cursor) = page.string("nextCursor")? else { return Ok(Survey { name, tools }) };
            params["cursor"] = cursor.into();
        }
        bail!("the server's list of tools does not end")
    }

    /// The result of a request, or why the server refused it. It is an error if the server is gone.
    async fn ask(&mut self, method: &str, params: &Value) -> Result<Result<Object, String>> {
        self.requests += 1;
        let params = Object::parse(&params.to_string(), "the parameters")?;
        self.link.send(Message::Request(self.requests.into(), Invocation::new(method, params)));
        loop {
            let message = match self.inputs.recv().await {
                Some(Input::FromServer(_, incoming)) => incoming.content,
                Some(Input::Lost(_, _, cause)) => return Ok(Err(cause)),
                Some(Input::ServerEnded | Input::ServerGone(_)) | None => {
                    bail!("the server ended without answering `{method}`")
                }
                Some(_) => continue,
            };
            match message {
                Ok(Message::Answer(Some(id), answer)) if id.number() == Some(self.requests) => {
                    let said = quoted(&answer.body.string_at(&["message"]).unwrap_or_default());
                    let refusal = || format!("the server refused `{method}`: {said}");
                    return Ok(if answer.is_error { Err(refusal()) } else { Ok(answer.body) });
                }
                Ok(Message::Request(id, request)) => {
                    let answer = match request.method.as_str() {
                        "ping" => Answer::result(Object::default()),
                        _ => Answer::error(METHOD_NOT_FOUND, "this client only lists tools"),
                    };
                    self.link.send(Message::Answer(Some(id), answer));
                }
                Err(rejection) if rejection.answered().is_some_and(|numbers| numbers.contains(&self.requests)) => {
                    bail!("the server answered `{method}`, but {}", rejection.error)
                }
                // Many servers print a greeting among their messages.
                _ => {}
            }
        }
    }

    /// Waits until the server is gone, which takes two signals at worst.
    async fn close(self) {
        let Self { link, mut inputs, .. } = self;
        drop(link);
        let gone = async { while !matches!(inputs.recv().await, Some(Input::ServerGone(_)) | None) {} };
        _ = timeout(SHUTDOWN_GRACE * 4, gone).await;
    }
}
