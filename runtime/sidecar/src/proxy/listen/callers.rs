//! The callers of an HTTP proxy, and each one's connections to the servers.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use axum::http::HeaderMap;
use parking_lot::Mutex;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::streams::Streams;
use crate::gate::Gate;
use crate::limits::{IDLE_SESSION_TIMEOUT, MAX_OPEN_REQUEST_BYTES, MAX_SESSIONS_OF_A_CALLER};
use crate::mcp::relay::Settings;
use crate::proxy::connection::{Connection, Input};
use crate::proxy::upstream::Upstreams;
use crate::room::{Room, Share};
use crate::tokens::Token;

pub struct Site {
    /// For the bytes of the requests that are being read or wait for their connection.
    pub bodies: Room,
    callers: Vec<Caller>,
    settings: Arc<Settings>,
    upstreams: Upstreams,
    stop: CancellationToken,
    /// Each connection holds a sender, so that the last one's end can be awaited.
    alive: mpsc::WeakSender<()>,
}

pub struct Caller {
    token: Token,
    gate: Arc<Gate>,
    /// Legacy sessions by their ids, and under `None` the connection that all modern requests share.
    channels: Mutex<HashMap<Option<String>, Channel>>,
    /// A place for each connection until its servers have gone, which may take seconds after its session has ended.
    connections: Room,
}

/// The way to one connection.
#[derive(Clone)]
pub struct Channel {
    pub streams: Streams,
    pub inputs: mpsc::Sender<Input>,
    pub stop: CancellationToken,
}

impl Channel {
    pub async fn report(&self, input: Input) {
        // It fails only once the connection is over, which also ends its streams.
        _ = self.inputs.send(input).await;
    }
}

impl Caller {
    pub fn new(token: Token, gate: Arc<Gate>) -> Self {
        Self { token, gate, channels: Mutex::default(), connections: Room::new(2 * MAX_SESSIONS_OF_A_CALLER) }
    }

    pub fn session(&self, name: &str) -> Option<Channel> {
        self.channels.lock().get(&Some(name.to_owned())).filter(|channel| !channel.stop.is_cancelled()).cloned()
    }
}

impl Site {
    pub fn new(
        callers: Vec<Caller>,
        settings: Arc<Settings>,
        upstreams: Upstreams,
        stop: CancellationToken,
        alive: &mpsc::Sender<()>,
    ) -> Self {
        Self { bodies: Room::new(MAX_OPEN_REQUEST_BYTES), callers, settings, upstreams, stop, alive: alive.downgrade() }
    }

    pub fn caller(&self, headers: &HeaderMap) -> Option<&Caller> {
        self.callers.iter().find(|caller| caller.token.authorizes(headers))
    }

    pub fn shared_channel(&self, caller: &Caller) -> Result<Channel> {
        self.channel(caller, None)
    }

    pub fn new_session(&self, caller: &Caller) -> Result<(String, Channel)> {
        let name = crate::tokens::random()?;
        Ok((name.clone(), self.channel(caller, Some(name))?))
    }

    fn channel(&self, caller: &Caller, name: Option<String>) -> Result<Channel> {
        let mut channels = caller.channels.lock();
        channels.retain(|_, channel| !channel.stop.is_cancelled());
        if let Some(channel) = channels.get(&name) {
            return Ok(channel.clone());
        }
        let place = caller.connections.take(1);
        let place =
            place.with_context(|| format!("{MAX_SESSIONS_OF_A_CALLER} sessions of this caller are still ending"))?;
        // Few clients say when they are done with a session, so the one that has been idle longest makes room.
        if channels.len() >= MAX_SESSIONS_OF_A_CALLER {
            let idle = channels.values().filter_map(|channel| Some((channel.streams.idle_since()?, channel)));
            let Some((_, oldest)) = idle.min_by_key(|(since, _)| *since) else {
                bail!("this caller already has {MAX_SESSIONS_OF_A_CALLER} sessions in use");
            };
            oldest.stop.cancel();
        }
        let channel = self.connect(caller, name.is_some(), place)?;
        channels.insert(name, channel.clone());
        Ok(channel)
    }

    fn connect(&self, caller: &Caller, is_session: bool, place: Share) -> Result<Channel> {
        let alive = self.alive.upgrade().filter(|_| !self.stop.is_cancelled());
        ensure!(alive.is_some(), "the proxy is shutting down");
        let (streams, stop) = (Streams::new(is_session), self.stop.child_token());
        let (connection, inputs) =
            Connection::open(caller.gate.clone(), &self.settings, &self.upstreams, streams.clone())?;
        let channel = Channel { streams: streams.clone(), inputs, stop: stop.clone() };
        tokio::spawn(stop.clone().run_until_cancelled_owned(stop_when_idle(channel.clone())));
        tokio::spawn(async move {
            // In a task of its own, so that even a panic leaves no client waiting.
            _ = tokio::spawn(connection.run(stop.clone())).await;
            stop.cancel();
            streams.close();
            drop((alive, place));
        });
        Ok(channel)
    }
}

async fn stop_when_idle(channel: Channel) {
    while channel.streams.idle_since().is_none_or(|since| since.elapsed() < IDLE_SESSION_TIMEOUT) {
        tokio::time::sleep(IDLE_SESSION_TIMEOUT / 10).await;
    }
    channel.stop.cancel();
}
