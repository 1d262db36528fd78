//! A server on loopback, which ends with its handle.

use std::fs::File;
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use rustix::process::{Pid, Signal, kill_process};

use super::client::{Client, TOKEN};
use crate::product::Product;
use crate::stateless::payment;
use crate::timing::{Contender, race, time};

const LONGEST_START: Duration = Duration::from_secs(60);
const START_POLL: Duration = Duration::from_micros(100);
const RESTARTS: usize = 21;

pub struct Server {
    process: Child,
    pub address: SocketAddr,
}

impl Server {
    /// `aura-sidecar serve`. It logs no denials, as OPA logs no decisions, and takes whatever rate it can.
    pub fn aura(product: &Product, contract: &Path, store: &str) -> Result<Self> {
        let mut command = product.command("aura-sidecar");
        command.arg("serve").arg(contract).args(["--store", store, "--log-level", "error", "--max-rate", "10000000"]);
        command.env("AURA_TOKEN", TOKEN).env("AURA_ADMIN_TOKEN", "the-benchmark-approves-nothing");
        Self::start(product, command.arg("--listen"))
    }

    /// The address becomes the command's last argument.
    pub fn start(product: &Product, command: &mut Command) -> Result<Self> {
        let address = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?;
        let log = product.scratch().join("server.log");
        command.arg(address.to_string()).stdin(Stdio::null()).stdout(Stdio::null()).stderr(File::create(&log)?);
        let (mut server, began) = (Self { process: command.spawn()?, address }, Instant::now());
        while TcpStream::connect(address).is_err() {
            let is_starting = server.process.try_wait()?.is_none() && began.elapsed() < LONGEST_START;
            ensure!(is_starting, "{:?} did not start: {}", command.get_program(), std::fs::read_to_string(&log)?);
            std::thread::sleep(START_POLL);
        }
        Ok(server)
    }

    pub fn client(&self) -> Result<Client> {
        Client::connect(self.address)
    }

    pub fn resident_bytes(&self) -> Result<f64> {
        let output = Command::new("ps").args(["-o", "rss=", "-p", &self.process.id().to_string()]).output()?;
        Ok(String::from_utf8(output.stdout)?.trim().parse::<f64>()? * 1024.0)
    }

    /// Ends it as an operator would.
    pub fn stop(mut self) -> Result<()> {
        kill_process(Pid::from_child(&self.process), Signal::TERM)?;
        ensure!(self.process.wait()?.success(), "the server did not stop cleanly");
        Ok(())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

/// The seconds from starting a server on each named store to its first decision.
pub fn restarts(product: &Product, contract: &Path, stores: [(String, &str); 2]) -> Result<Vec<(String, f64)>> {
    let contenders = stores.map(|(name, store)| {
        Contender::new(name, 1, move || {
            let (mut server, args) = (None, payment("1", "corp.example", "EUR"));
            let session = format!("restarted-{}", fastrand::u64(..));
            let elapsed = time(|| {
                let mut client = server.insert(Server::aura(product, contract, store)?).client()?;
                ensure!(client.call(&session, "1", &args)?, "the first call was refused");
                Ok(())
            })?;
            server.map_or(Ok(()), Server::stop).map(|()| elapsed)
        })
    });
    race(RESTARTS, contenders.into())
}
