//! Takes a policy file through the compiler and the prover, and on to a contract.

use std::path::{Path, PathBuf};
use std::sync::{OnceLock, mpsc};
use std::time::Duration;

use anyhow::{Context, Result};
use aura_compiler::{Earlier, Files};
use aura_contract::manifest::{self, Assurance, Claim, ProofVerdict, Sources};
use aura_contract::trace::Step;
use aura_contract::{Decimal, Ruling, event::Mode};
use aura_engine::Contract;
use aura_ir::policy::Waiver;
use aura_ir::{Diagnostic, Node, Policy, Severity, SourceFiles, Span};
use aura_verify::{Enforcer, Ground, Progress, PropertyReport, Report};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use crate::files::{self, Folder};
use crate::player::Player;
use crate::status::Status;

/// Work that ends sooner than this shows no progress.
const PATIENCE: Duration = Duration::from_millis(700);

/// All that checking one policy found.
pub struct Outcome {
    /// The root file, as the user named it.
    pub path: PathBuf,
    /// The files that were read.
    pub sources: SourceFiles,
    /// The policy, if it compiles.
    pub policy: Option<Policy>,
    /// The compiler's diagnostics, then the findings of the built-in checks.
    pub diagnostics: Vec<Diagnostic>,
    /// The verdict on each property.
    pub properties: Vec<PropertyReport>,
    /// Why the workflow's loops and effects passed.
    pub grounds: Vec<Ground>,
}

/// Where a span starts, for a person.
pub struct Place {
    /// The file, as seen from the working folder.
    pub file: String,
    /// From 1.
    pub line: u32,
    /// From 1, in code points.
    pub column: u32,
}

impl std::fmt::Display for Place {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}:{}", aura_contract::printing::printable(&self.file), self.line, self.column)
    }
}

impl Outcome {
    /// Checks the policy in a file. It is an error only if that file cannot be read.
    pub fn of(path: &Path) -> Result<Self> {
        Self::compiled(path).map(Self::verified)
    }

    /// Runs the built-in checks and the proofs on what was only compiled.
    pub fn verified(mut self) -> Self {
        if let Some(report) = self.policy.as_ref().map(|policy| verify(policy, &self.sources)) {
            self.diagnostics.extend(report.findings);
            (self.properties, self.grounds) = (report.properties, report.grounds);
        }
        self
    }

    /// As [`Self::of`], without the built-in checks and the proofs.
    pub fn compiled(path: &Path) -> Result<Self> {
        let text = files::read_text(path).with_context(|| format!("cannot read `{}`", path.display()))?;
        Ok(Self::compiled_text(path, text))
    }

    /// As [`Self::compiled`], as if the file held `text`.
    pub fn compiled_text(path: &Path, text: String) -> Self {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let folder = Folder(path.parent().unwrap_or(path));
        Self::compiled_from(path, &Rooted { name: &name, text, folder })
    }

    /// As [`Self::compiled`], with every file, the root too, read from `files` by its name beside `path`.
    pub fn compiled_from(path: &Path, files: &dyn Files) -> Self {
        let compilation = aura_compiler::compile(&path.file_name().unwrap_or_default().to_string_lossy(), files);
        let (sources, policy, diagnostics) = (compilation.sources, compilation.policy, compilation.diagnostics);
        Self { path: path.to_owned(), sources, policy, diagnostics, properties: Vec::new(), grounds: Vec::new() }
    }

    /// As [`Self::compiled_from`], for sources that were accepted once, perhaps by an earlier release.
    pub fn compiled_again(path: &Path, sources: Sources) -> Self {
        Self::compiled_from(path, &Earlier(sources))
    }

    /// The verdict on the whole policy. Under `strict` a warning fails it.
    pub fn status(&self, strict: bool) -> Status {
        let fails = |diagnostic: &Diagnostic| strict || diagnostic.severity == Severity::Error;
        if self.policy.is_none() || self.diagnostics.iter().any(fails) || self.count(ProofVerdict::Violated) > 0 {
            Status::Failed
        } else if self.count(ProofVerdict::Unknown) > 0 {
            Status::Unknown
        } else {
            Status::Passed
        }
    }

    /// The properties that have this verdict.
    pub fn count(&self, verdict: ProofVerdict) -> usize {
        self.properties.iter().filter(|property| property.verdict == verdict).count()
    }

    /// The contract, or else the status that forbids one.
    pub fn contract(&self, allow_unknown: bool) -> Result<Vec<u8>, Status> {
        let policy = match self.status(false) {
            Status::Passed => self.policy.as_ref(),
            Status::Unknown if allow_unknown => self.policy.as_ref(),
            status => return Err(status),
        };
        let claim = |property: &PropertyReport| Claim {
            name: property.name.clone(),
            text: self.sources.one_line(property.span),
            verdict: property.verdict,
        };
        let waiver = |(node, waiver): (&Node, &Waiver)| manifest::Waiver {
            node: node.name.clone(),
            check: waiver.check.name().into(),
            reason: waiver.reason.clone(),
        };
        let (properties, waivers) = (self.properties.iter().map(claim).collect(), self.waivers().map(waiver).collect());
        let assurance = Assurance { properties, allow_unknown, waivers };
        policy.map(|policy| aura_codegen::emit(policy, &self.sources, assurance)).ok_or(Status::Failed)
    }

    /// Every `waive`, with its node.
    pub fn waivers(&self) -> impl Iterator<Item = (&Node, &Waiver)> {
        let nodes = self.policy.iter().flat_map(|policy| &policy.nodes);
        nodes.flat_map(|node| node.waivers.iter().map(move |waiver| (node, waiver)))
    }

    /// The path of a source file, as seen from the working folder.
    pub fn locate(&self, name: &str) -> PathBuf {
        if name.starts_with("std:") { name.into() } else { self.path.parent().unwrap_or(&self.path).join(name) }
    }

    /// Where a span starts.
    pub fn place(&self, span: Span) -> Place {
        let position = self.sources.position(span);
        Place { file: self.locate(&position.file).display().to_string(), line: position.line, column: position.column }
    }
}

/// A folder whose root file has been read already, and may have been a pipe.
struct Rooted<'a> {
    name: &'a str,
    text: String,
    folder: Folder<'a>,
}

impl Files for Rooted<'_> {
    fn read(&self, name: &str) -> std::io::Result<String> {
        if name == self.name { Ok(self.text.clone()) } else { self.folder.read(name) }
    }
}

fn verify(policy: &Policy, sources: &SourceFiles) -> Report {
    let enforcer = LazyContract::new(policy, sources);
    let style = ProgressStyle::with_template("proving {bar:30} {pos}/{len} {elapsed}");
    let bar = &ProgressBar::hidden().with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
    let (running, finished) = mpsc::channel::<()>();
    let report = std::thread::scope(|scope| {
        scope.spawn(move || {
            if finished.recv_timeout(PATIENCE) == Err(mpsc::RecvTimeoutError::Timeout) {
                bar.set_draw_target(ProgressDrawTarget::stderr());
                bar.enable_steady_tick(PATIENCE);
            }
        });
        let _running = running;
        aura_verify::verify(policy, &enforcer, &|Progress { done, total }| {
            bar.set_length(total as u64);
            bar.set_position(done as u64);
        })
    });
    bar.finish_and_clear();
    report
}

/// The real contract, built when the prover first has a trace to confirm.
pub struct LazyContract<'a> {
    policy: &'a Policy,
    sources: &'a SourceFiles,
    contract: OnceLock<Result<Contract, String>>,
}

impl<'a> LazyContract<'a> {
    /// The contract of a policy that was compiled from these sources.
    pub fn new(policy: &'a Policy, sources: &'a SourceFiles) -> Self {
        Self { policy, sources, contract: OnceLock::new() }
    }

    fn load(&self) -> Result<Contract, String> {
        let wasm = aura_codegen::emit(self.policy, self.sources, Assurance::default());
        // Compiling runs on the current pool. In the prover's, a thread that waits for a part of it could take up
        // another proof, and wait for this very contract.
        let pool = rayon::ThreadPoolBuilder::new().build().map_err(|error| error.to_string())?;
        let loaded = std::thread::scope(|scope| scope.spawn(|| pool.install(|| Contract::load(&wasm))).join());
        loaded.map_err(|_| "the contract could not be compiled".to_owned())?.map_err(|error| error.to_string())
    }
}

impl Enforcer for LazyContract<'_> {
    fn replay(&self, trace: &[Step<'static>]) -> Result<Vec<Option<Ruling>>, String> {
        let contract = self.contract.get_or_init(|| self.load()).clone()?;
        let mut rulings = Vec::with_capacity(trace.len());
        let played = Player::new(contract, Decimal::ZERO, Mode::Enforce, |_, _, decision| {
            rulings.push(decision.map(|decision| decision.ruling()));
            Ok(())
        })
        .and_then(|mut player| {
            trace.iter().zip(1..).try_for_each(|(step, line)| player.play(line, step))?;
            player.finish()
        });
        played.map(|()| rulings).map_err(|error| format!("{error:#}"))
    }
}
