//! Accepts connections over TCP or a Unix socket, with or without TLS, and stops without dropping a request.

use std::convert::Infallible;
use std::io::{self, ErrorKind};
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use axum::Router;
use axum::http::StatusCode;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::{GracefulShutdown, Watcher};
use hyper_util::service::TowerToHyperService;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream, UnixListener, UnixStream};
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;
use tokio_util::either::Either;

use super::guard::Guard;
use super::impatient::Impatient;
use super::tls::acceptor;
use super::{Address, refusal};
use crate::limits::{BODY_TIMEOUT, DRAIN_TIMEOUT, HEAD_TIMEOUT, MAX_CONNECTIONS, MAX_HEAD_BYTES};
use crate::room::Room;
use crate::text::quoted_path;

/// After a failed `accept`, which mostly means that the process is out of file descriptors.
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);

/// How a listener is secured. Its address is each command's own option.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct ListenArgs {
    /// Serve TLS with this PEM certificate chain
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The certificate's PEM private key
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// Also answer to this host name, and to pages from it
    #[arg(long, value_name = "NAME")]
    allow_host: Vec<String>,
    /// Listen beyond loopback without TLS, where something else encrypts the traffic
    #[arg(long)]
    allow_plain_http: bool,
}

/// A bound socket.
pub struct Listener {
    socket: Socket,
    tls: Option<TlsAcceptor>,
    guard: Arc<Guard>,
    url: String,
}

enum Socket {
    Tcp(TcpListener),
    Unix(UnixListener),
}

impl Listener {
    /// Binds the address. It must be called within an async runtime.
    pub async fn bind(address: &Address, args: &ListenArgs) -> Result<Self> {
        let tls = args.tls_cert.as_deref().zip(args.tls_key.as_deref()).map(acceptor).transpose()?;
        let (socket, url) = match address {
            Address::Tcp(address) => {
                ensure!(
                    address.ip().is_loopback() || tls.is_some() || args.allow_plain_http,
                    "tokens would cross the network unencrypted on {address}: pass `--tls-cert` and `--tls-key`, or \
                     `--allow-plain-http` if something else encrypts the traffic"
                );
                let socket = TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"))?;
                let url = format!("{}://{}", if tls.is_some() { "https" } else { "http" }, socket.local_addr()?);
                (Socket::Tcp(socket), url)
            }
            Address::Unix(path) => {
                let socket =
                    bind_unix(path).await.with_context(|| format!("cannot listen on {}", quoted_path(path)))?;
                (Socket::Unix(socket), format!("unix:{}", path.display()))
            }
        };
        let takes_any_host = tls.is_some() || matches!(socket, Socket::Unix(_));
        Ok(Self { socket, tls, guard: Arc::new(Guard { hosts: args.allow_host.clone(), takes_any_host }), url })
    }

    /// Where it listens, with the port that the system chose for 0.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Answers requests until `shutdown` ends, and then finishes those that have begun.
    pub async fn serve(self, router: Router, shutdown: impl Future) {
        let (connections, most) = (GracefulShutdown::new(), most_connections());
        let (room, mut is_full) = (Room::new(most), false);
        let router = router.with_state(());
        let accepting = async {
            loop {
                let Ok(stream) =
                    self.socket.accept().await.inspect_err(|error| tracing::warn!("cannot accept: {error}"))
                else {
                    tokio::time::sleep(ACCEPT_PAUSE).await;
                    continue;
                };
                let Some(place) = room.take(1) else {
                    if !std::mem::replace(&mut is_full, true) {
                        tracing::warn!("{most} connections are open already, so new ones are closed");
                    }
                    continue;
                };
                is_full = false;
                let stream = Impatient::new(stream, BODY_TIMEOUT);
                let (tls, guard, router, watcher) =
                    (self.tls.clone(), self.guard.clone(), router.clone(), connections.watcher());
                tokio::spawn(async move {
                    match tls {
                        None => converse(stream, &guard, router, watcher).await,
                        Some(tls) => {
                            if let Ok(Ok(stream)) = timeout(HEAD_TIMEOUT, tls.accept(stream)).await {
                                converse(stream, &guard, router, watcher).await;
                            }
                        }
                    }
                    drop(place);
                });
            }
        };
        tokio::select! {
            _ = shutdown => {}
            () = accepting => {}
        }
        drop(self);
        _ = timeout(DRAIN_TIMEOUT, connections.shutdown()).await;
    }
}

impl Socket {
    async fn accept(&self) -> io::Result<Either<TcpStream, UnixStream>> {
        match self {
            Self::Tcp(socket) => {
                let (stream, _) = socket.accept().await?;
                // Without this a small answer can wait for an acknowledgement. Failing only costs that time.
                _ = stream.set_nodelay(true);
                Ok(Either::Left(stream))
            }
            Self::Unix(socket) => Ok(Either::Right(socket.accept().await?.0)),
        }
    }
}

async fn converse(
    stream: impl AsyncRead + AsyncWrite + Unpin + 'static,
    guard: &Guard,
    router: Router,
    watcher: Watcher,
) {
    let router = TowerToHyperService::new(router);
    let service = service_fn(|request: hyper::Request<hyper::body::Incoming>| {
        let answer = guard.objection(request.headers()).map_or_else(|| Ok(router.call(request)), Err);
        async move {
            match answer {
                Ok(answer) => answer.await,
                Err(objection) => Ok::<_, Infallible>(refusal(StatusCode::FORBIDDEN, objection)),
            }
        }
    });
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(HEAD_TIMEOUT).max_header_size(MAX_HEAD_BYTES);
    if let Err(error) = watcher.watch(http.serve_connection(TokioIo::new(stream), service)).await {
        tracing::debug!("a connection ended: {error}");
    }
}

/// Takes the place of a socket that nothing listens on any more, but of no other file.
async fn bind_unix(path: &Path) -> io::Result<UnixListener> {
    let is_socket = std::fs::symlink_metadata(path).is_ok_and(|file| file.file_type().is_socket());
    if is_socket && UnixStream::connect(path).await.is_err_and(|error| error.kind() == ErrorKind::ConnectionRefused) {
        std::fs::remove_file(path)?;
    }
    let socket = UnixListener::bind(path)?;
    std::fs::set_permissions(path, std::fs::Permissions::from_mode(0o660))?;
    Ok(socket)
}

/// Raises the limit on open files, which is often 1,024, and leaves a quarter of it to the store, probes and servers.
fn most_connections() -> usize {
    let (limit, wanted) = (getrlimit(Resource::Nofile), 2 * MAX_CONNECTIONS as u64);
    if limit.current.is_some_and(|current| current < wanted) {
        // If the system refuses, the old limit counts.
        _ = setrlimit(Resource::Nofile, Rlimit { current: Some(limit.maximum.unwrap_or(wanted).min(wanted)), ..limit });
    }
    let files = getrlimit(Resource::Nofile).current.unwrap_or(wanted).min(wanted) as usize;
    MAX_CONNECTIONS.min(files / 4 * 3)
}
