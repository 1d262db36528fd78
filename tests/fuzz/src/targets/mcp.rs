//! A conversation through the proxy's relay. The first line may say `hub`, for two servers, and `lanes`, for a client
//! over HTTP. Each other line starts with its sender: `c` or `d` for two lanes of the client, `0` or `1` for a server.
//! `t` lets every deadline pass, and `x` and `y` hang up the client and the servers. `$STATE` stands for the latest
//! `requestState` that the client was given.

mod watch;

use std::path::Path;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use aura_sidecar::gate::{Gate, Session, SessionArgs};
use aura_sidecar::mcp::hub::{Hub, Step};
use aura_sidecar::mcp::message::Message;
use aura_sidecar::mcp::relay::{Output, Relay, Settings};
use aura_sidecar::mcp::routes::{Route, Routes};
use aura_sidecar::mcp::{Incoming, Lane, Side};
use aura_sidecar::service::{Service, ServiceArgs};
use aura_sidecar::source::{ContractArgs, ContractSource};
use clap::Parser;

use self::watch::Watch;
use crate::{THREAD_STACK, Target, built, repository};

pub const TARGET: Target =
    Target { name: "mcp", seeds, vocabulary: &["runtime/sidecar/src/mcp"], run, stack_bytes: THREAD_STACK };

const PATIENCE: Duration = Duration::from_secs(600);
const TOOLS: &str = r#"[{"name":"b_pay","inputSchema":{"properties":{"amount":{"type":"number","default":1}}}}]"#;

#[derive(Parser)]
struct Options {
    #[command(flatten)]
    contract: ContractArgs,
    #[command(flatten)]
    service: ServiceArgs,
}

static SERVICE: LazyLock<Arc<Service>> = LazyLock::new(|| {
    fn build(_: &Path) -> anyhow::Result<Vec<u8>> {
        Ok(built::must_compile(&built::sources(include_str!("../../subjects/mcp.aura"), &[("tools.json", TOOLS)])).wasm)
    }
    let options = Options::parse_from(["proxy", "mcp.aura", "--store", "memory"]);
    Service::open(ContractSource::new(options.contract, Some(build)), &options.service).unwrap()
});

struct Proxy {
    relay: Relay,
    hub: Option<Hub>,
    watch: Watch,
}

fn run(input: &[u8]) -> bool {
    let mut lines = input.split(|byte| *byte == b'\n');
    let options = String::from_utf8_lossy(lines.next().unwrap_or_default());
    let prefixes: &[&str] = if options.contains("hub") { &["", "b_"] } else { &[""] };
    // No server is local, so that no rule looks at this machine's files.
    let routes = Routes(prefixes.iter().map(|&prefix| Route { prefix: prefix.into(), is_local: false }).collect());
    let hub = (!routes.is_plain()).then(|| Hub::new(routes.clone()));
    let is_multiplexed = options.contains("lanes");
    let settings = Settings { deadline: PATIENCE, approval_wait: PATIENCE, elicits: true, is_multiplexed, routes };
    let session = Session::new(SessionArgs { session: Some("new".into()), context: None, cwd: None }).unwrap();
    let gate = Arc::new(Gate::open(SERVICE.clone(), session, None, false).unwrap());
    let mut proxy = Proxy { relay: Relay::new(gate.clone(), Arc::new(settings)), hub, watch: Watch::default() };
    for (sender, message) in lines.filter_map(<[u8]>::split_first) {
        proxy.take(*sender, message);
        proxy.dispatch();
        proxy.relay.tick(Instant::now());
        proxy.dispatch();
    }
    proxy.relay.stop();
    proxy.dispatch();
    assert!(gate.running().unwrap().is_empty(), "a call is left running");
    proxy.watch.has_relayed
}

impl Proxy {
    fn take(&mut self, sender: u8, message: &[u8]) {
        let filled = str::from_utf8(message).map(|text| text.replace("$STATE", &self.watch.state));
        let message = filled.as_ref().map_or(message, |text| text.as_bytes());
        let incoming = Incoming::from(Message::parse(message));
        match (sender, &mut self.hub) {
            (b'c' | b'd', _) => {
                let lane = Lane((sender - b'c').into());
                self.watch.client_sends(lane, &incoming, message);
                self.relay.receive(Side::Client, Incoming { lane, ..incoming });
            }
            (b'0' | b'1', Some(hub)) => hub.receive((sender - b'0').into(), incoming),
            (b'0', None) => self.relay.receive(Side::Server, incoming),
            (b't', _) => self.relay.tick(Instant::now() + 2 * PATIENCE),
            (b'x', _) => self.relay.hang_up(Side::Client),
            (b'y', _) => self.relay.hang_up(Side::Server),
            _ => {}
        }
    }

    fn dispatch(&mut self) {
        loop {
            let (steps, outputs) = (self.hub.as_mut().map(Hub::take_steps), self.relay.take_output());
            if steps.iter().all(Vec::is_empty) && outputs.is_empty() {
                return;
            }
            for step in steps.unwrap_or_default() {
                match step {
                    Step::ToServer(server, message) => self.watch.server_gets(server, message),
                    Step::ToRelay(incoming) => self.relay.receive(Side::Server, incoming),
                    Step::Lose(number, cause) => self.relay.lose(number, &cause),
                    Step::Restart(_) => {}
                }
            }
            for Output { to, lane, message } in outputs {
                match (to, &mut self.hub) {
                    (Side::Server, Some(hub)) => hub.send(lane, message),
                    (Side::Server, None) => self.watch.server_gets(0, message),
                    (Side::Client, _) => self.watch.client_gets(message),
                }
            }
        }
    }
}

fn seeds() -> Vec<Vec<u8>> {
    repository::texts(&["tests/fuzz/seeds/mcp"], "").into_iter().map(String::into_bytes).collect()
}
