//! Runs a policy's probes as the operator has bound them: to a command, an HTTP endpoint or a file.
//!
//! A probe's arguments may come from the agent. They fill the places that the binding leaves for them, and never choose
//! the program, an option, a host that is not listed, or a file outside the folder.

mod binding;
mod command;
mod endpoint;
mod file;
mod hosts;
mod template;
mod trial;

use std::collections::BTreeMap;
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use aura_contract::probe::Probe;
use aura_contract::secrets::mask_text;
use aura_contract::{Shape, json};
use aura_engine::{Contract, Prober};
use tokio::sync::Semaphore;

use self::binding::{Binding, Kind};
use self::template::Arguments;
pub use self::trial::{TrialArgs, try_out};
use crate::limits::MAX_RUNNING_PROBES;
use crate::text::{quoted, quoted_path, with_causes};

/// Where probes are bound.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct ProbeArgs {
    /// Bind the policy's probes as this TOML file says. A probe that is not bound denies
    #[arg(long = "probes", value_name = "FILE")]
    pub bindings: Option<PathBuf>,
    /// For a process that decides one event, when every probe must have ended. Such a process cannot refuse to start,
    /// so a file that cannot be read fails each probe instead.
    #[arg(skip)]
    pub until: Option<Instant>,
}

impl ProbeArgs {
    /// Reads the bindings, and warns of those of the contract's probes that could never answer.
    pub fn open(&self, contract: &Contract) -> Result<Probes> {
        let probes = match self.bindings.as_deref().map(Probes::load) {
            None => Probes::failing("it is not bound: pass `--probes FILE`".to_owned()),
            Some(Err(error)) if self.until.is_some() => Probes::failing(with_causes(&error)),
            Some(probes) => probes?,
        };
        if let Err(error) = probes.check(&contract.manifest().probes) {
            tracing::warn!("{}", with_causes(&error));
        }
        Ok(Probes { until: self.until, ..probes })
    }
}

/// The bindings of one file.
pub struct Probes {
    bindings: BTreeMap<String, Binding>,
    /// Why any other probe has no answer.
    unbound: String,
    until: Option<Instant>,
    places: Semaphore,
}

/// A binding may hold a credential.
impl std::fmt::Debug for Probes {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_set().entries(self.bindings.keys()).finish()
    }
}

impl Probes {
    /// Reads a file of bindings. Its relative paths start in its folder.
    pub fn load(path: &Path) -> Result<Self> {
        let bindings = binding::read(path).with_context(|| format!("cannot bind probes by {}", quoted_path(path)))?;
        Ok(Self { bindings, ..Self::failing(format!("{} does not bind it", quoted_path(path))) })
    }

    fn failing(cause: String) -> Self {
        Self { bindings: BTreeMap::new(), unbound: cause, until: None, places: Semaphore::new(MAX_RUNNING_PROBES) }
    }

    /// Refuses bindings under which one of these probes could never answer.
    pub fn check(&self, probes: &[Probe]) -> Result<()> {
        probes.iter().try_for_each(|probe| {
            self.binding(probe)
                .map(drop)
                .with_context(|| format!("the probe {} would always fail", quoted(&probe.name)))
        })
    }

    /// How long it may take to run each probe once.
    pub fn total_timeout(&self) -> Duration {
        self.bindings.values().map(|binding| binding.timeout).sum()
    }

    /// Runs a probe on a JSON object of arguments. The answer is JSON that fits its type.
    pub fn run(&self, probe: &Probe, args: &str) -> Result<String> {
        let (binding, arguments, began) = (self.binding(probe)?, Arguments::parse(args)?, Instant::now());
        let left = self.until.map_or(Duration::MAX, |until| until.saturating_duration_since(began));
        let limits = Limits {
            deadline: began + binding.timeout.min(left),
            timeout: (binding.timeout <= left).then_some(binding.timeout),
            max_bytes: binding.max_bytes,
        };
        limits.time_left()?;
        let _place =
            self.places.try_acquire().map_err(|_| anyhow!("{MAX_RUNNING_PROBES} probes are running already"))?;
        let is_declared = |name: &str| match &probe.result {
            Shape::Record(record) => record.fields.iter().any(|field| field.name == name),
            _ => true,
        };
        let reply = match &binding.kind {
            Kind::Command(command) => command.run(&arguments, limits)?,
            Kind::Endpoint(endpoint) => endpoint.request(&arguments, limits)?,
            Kind::File(file) => file.read(&arguments, binding.is_json || is_declared(file::TEXT), limits)?,
        };
        let answer = if binding.is_json {
            let text = reply.document?;
            let document = text.trim_start_matches('\u{feff}').trim();
            json::check(document).context("its answer is no JSON")?;
            document.to_owned()
        } else {
            // What no rule can read stays out of the ledger.
            let facts = reply.facts.into_iter().filter(|(name, _)| is_declared(name));
            facts.collect::<serde_json::Value>().to_string()
        };
        let hint = if binding.is_json { "" } else { "; if it gives JSON of its own, set `answer = \"json\"`" };
        probe.result.decode(&answer).map_err(|misfit| anyhow!("its answer does not fit its type: {misfit}{hint}"))?;
        Ok(answer)
    }

    fn binding(&self, probe: &Probe) -> Result<&Binding> {
        let binding = self.bindings.get(&*probe.name).with_context(|| self.unbound.clone())?;
        for name in binding.templates().flat_map(template::Template::names) {
            let is_parameter = probe.parameters.iter().any(|(own, _)| own == name);
            ensure!(is_parameter, "its binding uses `{{{name}}}`, which is none of its parameters");
        }
        Ok(binding)
    }
}

impl Prober for Probes {
    fn answer(&self, probe: &Probe, args: &str) -> Result<String, String> {
        self.run(probe, args).map_err(|error| {
            let cause = mask_text(&with_causes(&error));
            tracing::warn!(probe = %probe.name, "a probe gave no answer: {cause}");
            cause
        })
    }

    fn discloses(&self, probe: &Probe) -> bool {
        let kind = self.bindings.get(&*probe.name).map(|binding| &binding.kind);
        !probe.parameters.is_empty() && matches!(kind, Some(Kind::Endpoint(endpoint)) if !endpoint.hosts.is_internal())
    }
}

/// What a command, an endpoint or a file gave.
struct Reply {
    /// The fields of the answer.
    facts: Vec<(&'static str, serde_json::Value)>,
    /// Its text, if it succeeded: the answer under `answer = "json"`.
    document: Result<String>,
}

/// The bounds of one run.
#[derive(Clone, Copy)]
struct Limits {
    deadline: Instant,
    /// The binding's own, unless the hook's comes first.
    timeout: Option<Duration>,
    max_bytes: u64,
}

impl Limits {
    fn time_left(self) -> Result<Duration> {
        self.deadline.checked_duration_since(Instant::now()).filter(|left| !left.is_zero()).ok_or_else(|| self.late())
    }

    fn late(self) -> anyhow::Error {
        match self.timeout {
            Some(timeout) => anyhow!("it did not answer within its `timeout` of {} s", timeout.as_secs_f64()),
            None => anyhow!("it did not answer within the hook's `--timeout`"),
        }
    }

    /// Adds what `source` has to `bytes`. One that would block has nothing more for now.
    fn read(self, source: impl Read, bytes: &mut Vec<u8>) -> Result<()> {
        match source.take(self.max_bytes + 1 - bytes.len() as u64).read_to_end(bytes) {
            Err(error) if error.kind() != ErrorKind::WouldBlock => return Err(error.into()),
            _ => {
                ensure!(bytes.len() as u64 <= self.max_bytes, "it gave more than its `max_bytes` of {}", self.max_bytes)
            }
        }
        Ok(())
    }

    /// Does work that cannot be interrupted, such as looking up a name, and stops waiting for it at the deadline.
    fn in_time(self, work: impl FnOnce() -> Result<Reply> + Send + 'static) -> Result<Reply> {
        let (sender, receiver) = mpsc::channel();
        std::thread::Builder::new().spawn(move || sender.send(work()).is_ok())?;
        let reply = receiver.recv_timeout(self.time_left()?).map_err(|_| self.late())?;
        self.time_left().and(reply)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_so_many_probes_run_at_once() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("probes.toml");
        std::fs::write(&path, "[look]\nfolder = '.'\nfile = 'probes.toml'\ntimeout = 600").unwrap();
        let probes = Probes::load(&path).unwrap();
        let probe = Probe { name: "look".into(), parameters: Vec::new(), result: Shape::Json };
        let _others = probes.places.try_acquire_many(MAX_RUNNING_PROBES as u32 - 1).unwrap();
        probes.run(&probe, "{}").unwrap();
        let _last = probes.places.try_acquire().unwrap();
        assert!(probes.run(&probe, "{}").unwrap_err().to_string().contains("running already"));
    }
}
