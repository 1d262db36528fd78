//! Runs one relay between a client and its servers, whatever the transports, until either side is done.

use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use tokio::sync::mpsc;
use tokio::task::block_in_place;
use tokio_util::sync::CancellationToken;

use super::upstream::{Exit, Link, Upstreams};
use crate::gate::Gate;
use crate::limits::MAX_BACKLOG_BYTES;
use crate::mcp::hub::{Hub, Step};
use crate::mcp::message::{Id, Message};
use crate::mcp::relay::{Output, Relay, Settings};
use crate::mcp::{Incoming, Lane, Side};

/// Messages read ahead of the relay.
const INBOX_MESSAGES: usize = 8;

/// What a transport reports. A server goes by its position.
pub enum Input {
    FromClient(Incoming),
    /// The client has closed the stream of this request.
    Left(Id),
    /// The client will send nothing more, but still reads.
    ClientEnded,
    /// Nothing can reach the client any more.
    ClientGone,
    FromServer(usize, Incoming),
    /// The answer to the request of this number will not come, for this cause.
    Lost(usize, u64, String),
    /// A server is ending by itself or has closed its input, but may have more to say.
    ServerLeaving,
    /// A server will send nothing more.
    ServerEnded,
    /// A server's last report, with its exit status if that matters.
    ServerGone(Option<Exit>),
}

/// The way to a client.
pub trait Client: Send {
    /// Queues a message about the request on that lane, if any. False if the client has stopped reading.
    fn send(&mut self, lane: Option<Lane>, message: Message) -> bool;
}

/// How a connection ended.
#[derive(Default)]
pub struct Ending {
    /// The client closed it, and got every answer.
    pub is_orderly: bool,
    /// Either side stopped reading, or a server left calls unanswered.
    pub has_failed: bool,
    pub servers: Vec<Exit>,
}

pub struct Connection<C> {
    relay: Relay,
    /// `None` for one server whose names stay as they are.
    hub: Option<Hub>,
    client: C,
    /// Empty once they are closed.
    links: Vec<Link>,
    /// How many servers have been started and have not gone.
    running: usize,
    upstreams: Upstreams,
    inputs: mpsc::Sender<Input>,
    inbox: mpsc::Receiver<Input>,
    client_ended: bool,
    is_closing: bool,
    is_stopped: bool,
    ending: Ending,
}

impl<C: Client> Connection<C> {
    /// Starts the servers, and also returns the way in for what the client sends.
    pub fn open(
        gate: Arc<Gate>,
        settings: &Arc<Settings>,
        upstreams: &Upstreams,
        client: C,
    ) -> Result<(Self, mpsc::Sender<Input>)> {
        let (inputs, inbox) = mpsc::channel(INBOX_MESSAGES);
        let links = upstreams.iter().enumerate().map(|(server, upstream)| upstream.connect(server, inputs.clone()));
        let connection = Self {
            links: links.collect::<Result<_>>()?,
            running: upstreams.len(),
            upstreams: upstreams.clone(),
            inputs: inputs.clone(),
            hub: (!settings.routes.is_plain()).then(|| Hub::new(settings.routes.clone())),
            relay: Relay::new(gate, settings.clone()),
            client,
            inbox,
            client_ended: false,
            is_closing: false,
            is_stopped: false,
            ending: Ending::default(),
        };
        Ok((connection, inputs))
    }

    /// Relays until the end, or until `stop`, which fails the calls in flight. It returns once the servers have gone.
    pub async fn run(mut self, stop: CancellationToken) -> Ending {
        while self.running > 0 {
            let alarm = self.relay.next_tick();
            let input = tokio::select! {
                input = self.inbox.recv() => input,
                () = tokio::time::sleep_until(alarm.unwrap_or_else(Instant::now).into()), if alarm.is_some() => None,
                () = stop.cancelled(), if !self.is_stopped => None,
            };
            // The engine blocks, so the runtime moves its other tasks off this thread.
            block_in_place(|| self.step(input, stop.is_cancelled()));
        }
        self.ending.has_failed |= self.relay.owes_client();
        block_in_place(|| {
            self.relay.stop();
            self.dispatch();
        });
        self.ending
    }

    fn step(&mut self, input: Option<Input>, must_stop: bool) {
        if must_stop {
            self.stop();
        }
        match (input, &mut self.hub) {
            (Some(Input::FromClient(incoming)), _) => self.relay.receive(Side::Client, incoming),
            (Some(Input::Left(id)), _) => self.relay.leave(&id),
            (Some(Input::ClientEnded), _) => {
                self.client_ended = true;
                self.relay.hang_up(Side::Client);
            }
            (Some(Input::ClientGone), _) if self.is_closing => {}
            (Some(Input::ClientGone), _) => self.lose_client(),
            (Some(Input::FromServer(server, incoming)), Some(hub)) => hub.receive(server, incoming),
            (Some(Input::FromServer(_, incoming)), None) => self.relay.receive(Side::Server, incoming),
            (Some(Input::Lost(server, number, cause)), Some(hub)) => hub.lose(server, number, cause),
            (Some(Input::Lost(_, number, cause)), None) => self.relay.lose(number, &cause),
            (Some(Input::ServerLeaving), _) => self.is_closing = true,
            (Some(Input::ServerEnded), _) => {
                self.is_closing = true;
                self.ending.has_failed |= self.relay.owes_client();
                self.relay.hang_up(Side::Server);
            }
            (Some(Input::ServerGone(exit)), _) => {
                self.running -= 1;
                self.ending.servers.extend(exit);
            }
            (None, _) => {}
        }
        self.dispatch();
        self.relay.tick(Instant::now());
        self.dispatch();
        if self.client_ended && !self.is_closing && !self.relay.owes_client() {
            (self.is_closing, self.ending.is_orderly) = (true, true);
        }
        if self.is_closing && !self.links.is_empty() {
            self.links.clear();
            self.relay.cut_off(Side::Server);
            self.dispatch();
        }
    }

    fn stop(&mut self) {
        (self.is_stopped, self.is_closing) = (true, true);
        self.relay.stop();
    }

    /// Carries out what the relay and the hub want, either of which may give the other more to do.
    fn dispatch(&mut self) {
        loop {
            let (steps, outputs) =
                (self.hub.as_mut().map(Hub::take_steps).unwrap_or_default(), self.relay.take_output());
            if steps.is_empty() && outputs.is_empty() {
                return;
            }
            for step in steps {
                match step {
                    Step::ToServer(server, message) => self.send_to_server(server, message),
                    Step::ToRelay(incoming) => self.relay.receive(Side::Server, incoming),
                    Step::Restart(server) => self.restart(server),
                    Step::Lose(number, cause) => self.relay.lose(number, &cause),
                }
            }
            for Output { to, lane, message } in outputs {
                match (to, &mut self.hub) {
                    (Side::Server, Some(hub)) => hub.send(lane, message),
                    (Side::Server, None) => self.send_to_server(0, message),
                    (Side::Client, _) => self.send_to_client(lane, message),
                }
            }
        }
    }

    fn restart(&mut self, server: usize) {
        let (Some(upstream), Some(link)) = (self.upstreams.get(server), self.links.get_mut(server)) else { return };
        match upstream.connect(server, self.inputs.clone()) {
            Ok(fresh) => {
                self.running += 1;
                std::mem::replace(link, fresh).retire();
            }
            Err(error) => {
                tracing::warn!("{error:#}");
                self.is_closing = true;
            }
        }
    }

    fn send_to_client(&mut self, lane: Option<Lane>, message: Message) {
        if !self.client.send(lane, message) && !self.is_stopped {
            self.lose_client();
        }
    }

    fn lose_client(&mut self) {
        tracing::warn!("the client has closed its input, or left {} MB unread", MAX_BACKLOG_BYTES >> 20);
        self.ending.has_failed = true;
        self.stop();
    }

    /// What a server has already written is still relayed while it is being stopped.
    fn send_to_server(&mut self, server: usize, message: Message) {
        if self.links.get(server).is_some_and(|link| !link.send(message)) && !self.is_closing {
            tracing::warn!("the server has closed its input, or left {} MB unread", MAX_BACKLOG_BYTES >> 20);
            self.is_closing = true;
        }
    }
}
