//! A client on this process's standard streams.

use std::sync::Arc;

use anyhow::Result;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::connection::{Client, Connection, Ending, Input};
use super::lines::{Inlet, Outlet};
use super::upstream::Upstreams;
use crate::gate::Gate;
use crate::limits::SHUTDOWN_GRACE;
use crate::mcp::Lane;
use crate::mcp::message::Message;
use crate::mcp::relay::Settings;

impl Client for Outlet {
    fn send(&mut self, _: Option<Lane>, message: Message) -> bool {
        Outlet::send(self, message)
    }
}

/// Relays until either side is done, and gives the exit status.
pub async fn serve(
    gate: Arc<Gate>,
    settings: &Arc<Settings>,
    upstreams: &Upstreams,
    stop: &CancellationToken,
) -> Result<u8> {
    let (outlet, writer) = Outlet::open(tokio::io::stdout());
    let (connection, inputs) = Connection::open(gate, settings, upstreams, outlet)?;
    let reports = inputs.clone();
    let writer = tokio::spawn(async move {
        if let Ok(Err(_)) = writer.await {
            _ = reports.send(Input::ClientGone).await;
        }
    });
    tokio::spawn(async move {
        let mut inlet = Inlet::new(tokio::io::stdin());
        while let Some(content) = inlet.next().await {
            inputs.send(Input::FromClient(content.into())).await.ok()?;
        }
        inputs.send(Input::ClientEnded).await.ok()
    });
    let ending = connection.run(stop.clone()).await;
    let patience = if ending.is_orderly { settings.deadline } else { SHUTDOWN_GRACE };
    let stopped = async {
        stop.cancelled().await;
        tokio::time::sleep(SHUTDOWN_GRACE).await;
    };
    tokio::select! {
        _ = timeout(patience, writer) => {}
        () = stopped => {}
    }
    Ok(status(&ending))
}

/// That of a server that failed by itself, if one did.
fn status(ending: &Ending) -> u8 {
    let failure = ending.servers.iter().find(|exit| exit.status != 0 && !exit.was_signalled);
    let failure = failure.inspect(|exit| tracing::warn!("the server ended with status {}", exit.status));

    failure.map_or(ending.has_failed.into(), |exit| exit.status)
}
