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
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream, UnixListener, UnixStream};
use tokio::sync::Semaphore;
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;
use tokio_util::either::Either;

use super::guard::Guard;
use super::{Address, cryptography, refusal};
use crate::limits::{DRAIN_TIMEOUT, HEAD_TIMEOUT, MAX_CONNECTIONS};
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
    pub async fn serve(self, router: Router, shutdown: impl Future<Output = ()>) {
        let (connections, room) = (GracefulShutdown::new(), Arc::new(Semaphore::new(MAX_CONNECTIONS)));
        let router = router.with_state(());
        let accepting = async {
            loop {
                let Ok(stream) =
                    self.socket.accept().await.inspect_err(|error| tracing::warn!("cannot accept: {error}"))
                else {
                    tokio::time::sleep(ACCEPT_PAUSE).await;
                    continue;
                };
                // Past the limit, dropping the stream refuses it at once.
                let Ok(place) = room.clone().try_acquire_owned() else { continue };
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
            () = shutdown => {}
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
    http.timer(TokioTimer::new()).header_read_timeout(HEAD_TIMEOUT);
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

fn acceptor((certificates, key): (&Path, &Path)) -> Result<TlsAcceptor> {
    let chain = CertificateDer::pem_file_iter(certificates).and_then(Iterator::collect);
    let chain = chain.with_context(|| format!("cannot read the certificate {}", quoted_path(certificates)))?;
    let key = PrivateKeyDer::from_pem_file(key).with_context(|| format!("cannot read the key {}", quoted_path(key)))?;
    let config =
        rustls::ServerConfig::builder_with_provider(cryptography().into()).with_safe_default_protocol_versions()?;
    let config = config.with_no_client_auth().with_single_cert(chain, key);
    Ok(Arc::new(config.context("the certificate and its key cannot serve TLS")?).into())
}
