//! A server that runs as a child process, and speaks over its standard streams.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use anyhow::{Context, Result};
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::process::{Child, ChildStdout, Command};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::{Exit, Link};
use crate::limits::SHUTDOWN_GRACE;
use crate::proxy::connection::Input;
use crate::proxy::lines::{Inlet, Outlet};
use crate::text::quoted;

pub struct Program {
    pub command: Vec<OsString>,
    /// Variables to set.
    pub env: BTreeMap<String, String>,
    /// Variables that hold the secrets of others.
    pub withheld: Vec<String>,
}

impl Program {
    /// It gets a process group of its own, so that signals also reach what a launcher such as `npx` started. Its
    /// standard error is the proxy's.
    pub fn start(&self, server: usize, inputs: mpsc::Sender<Input>) -> Result<Link> {
        let (program, arguments) = self.command.split_first().context("the server's command is empty")?;
        let mut command = Command::new(program);
        command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).process_group(0).kill_on_drop(true);
        for variable in &self.withheld {
            command.env_remove(variable);
        }
        let mut child = command
            .envs(&self.env)
            .spawn()
            .with_context(|| format!("cannot start the server {}", quoted(&program.to_string_lossy())))?;
        let (input, output) = child.stdin.take().zip(child.stdout.take()).context("the server has no pipes")?;
        let (closed, replaced) = (CancellationToken::new(), CancellationToken::new());
        let ((input, writer), reports) = (Outlet::open(input), Reports { server, inputs, replaced: replaced.clone() });
        tokio::spawn(watch(child, output, writer, reports, closed.clone()));
        Ok(Link::Child { input, replaced, _closer: closed.drop_guard() })
    }
}

#[derive(Clone)]
struct Reports {
    server: usize,
    inputs: mpsc::Sender<Input>,
    replaced: CancellationToken,
}

impl Reports {
    async fn send(&self, input: Input) {
        if !self.replaced.is_cancelled() {
            // It fails only once the connection is over.
            _ = self.inputs.send(input).await;
        }
    }
}

/// Reports what the server writes. Once its input is closed, waits, then sends `SIGTERM`, then `SIGKILL`.
async fn watch(
    mut child: Child,
    output: ChildStdout,
    writer: JoinHandle<io::Result<()>>,
    reports: Reports,
    closed: CancellationToken,
) {
    let group = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
    let ended = CancellationToken::new();
    let reader = tokio::spawn(read(output, reports.clone(), ended.clone()));
    tokio::select! {
        _ = child.wait() => reports.send(Input::ServerLeaving).await,
        Ok(Err(_)) = writer => reports.send(Input::ServerLeaving).await,
        () = closed.cancelled() => {}
    }
    let mut exit = Exit { status: 1, was_signalled: false };
    for signal in [None, Some(Signal::TERM), Some(Signal::KILL)] {
        if let Some((group, signal)) = group.zip(signal) {
            exit.was_signalled |= child.try_wait().is_ok_and(|status| status.is_none());
            // It fails only when nobody is left to signal.
            _ = kill_process_group(group, signal);
        }
        // A launcher can exit while the real server still holds the pipe.
        if timeout(SHUTDOWN_GRACE, async { tokio::join!(child.wait(), ended.cancelled()) }).await.is_ok() {
            break;
        }
    }
    reader.abort();
    let code =
        child.try_wait().ok().flatten().and_then(|status| status.code().or_else(|| Some(128 + status.signal()?)));
    exit.status = code.and_then(|code| code.try_into().ok()).unwrap_or(exit.status);
    _ = reports.inputs.send(Input::ServerGone((!reports.replaced.is_cancelled()).then_some(exit))).await;
}

async fn read(output: ChildStdout, reports: Reports, ended: CancellationToken) {
    let mut inlet = Inlet::new(output);
    while let Some(content) = inlet.next().await {
        reports.send(Input::FromServer(reports.server, content.into())).await;
    }
    reports.send(Input::ServerEnded).await;
    ended.cancel();
}
