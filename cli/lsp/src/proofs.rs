//! Has each policy proved in the background, once the typing pauses.
//!
//! A proof belongs to the exact text of its policy's files, so a verdict on other text cannot be shown. It runs in a
//! process of its own: the next edit ends it at once, and the solver cannot take the server down.

pub mod worker;

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::rc::Rc;
use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use aura_ir::Span;

use self::worker::{News, Task};
use crate::finding::{Finding, Remark, Repair, Verdict};
use crate::project::Project;
use crate::server::Event;

/// How long a policy stays unchanged before it is proved.
const PAUSE: Duration = Duration::from_millis(300);
/// How many policies are proved at once. Each uses every core.
const MAX_PROVING: usize = 2;

pub struct Proofs {
    worker: Box<dyn Fn() -> Command>,
    events: Sender<Event>,
    by_root: BTreeMap<PathBuf, Proof>,
    count: u64,
}

/// What is known so far of one version of a policy.
pub struct Proof {
    id: u64,
    task: Task,
    stage: Stage,
    /// What the built-in checks found, and the properties that were not proved.
    pub findings: Vec<Finding>,
    /// `None` until they are in.
    pub verdicts: Option<Vec<Verdict>>,
    pub repairs: Vec<Repair>,
    /// The findings that a repair is still being sought for.
    pub unrepaired: Vec<Span>,
}

enum Stage {
    Due(Instant),
    Running { _worker: Worker },
    Over,
}

struct Worker(Child);

impl Drop for Worker {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

impl Proofs {
    pub fn new(worker: Box<dyn Fn() -> Command>, events: Sender<Event>) -> Self {
        Self { worker, events, by_root: BTreeMap::new(), count: 0 }
    }

    /// `None` for a policy that does not compile.
    pub fn of(&self, project: &Project) -> Option<&Proof> {
        self.by_root.get(&project.root)
    }

    /// Drops every proof that is not of one of these policies as it now is, and plans the missing ones.
    pub fn follow<'p>(&mut self, projects: impl Iterator<Item = &'p Rc<Project>>) {
        let mut old = std::mem::take(&mut self.by_root);
        for project in projects.filter(|project| project.insight.compilation.policy.is_some()) {
            let task = Task { root: project.root.clone(), sources: project.sources().to_sources() };
            self.count += 1;
            let proof = old.remove(&project.root).filter(|proof| proof.task == task).unwrap_or_else(|| Proof {
                id: self.count,
                task,
                stage: Stage::Due(Instant::now() + PAUSE),
                findings: Vec::new(),
                verdicts: None,
                repairs: Vec::new(),
                unrepaired: Vec::new(),
            });
            self.by_root.insert(project.root.clone(), proof);
        }
    }

    /// Starts the proofs that are due, and tells how long it is until the next one is.
    pub fn start_due(&mut self) -> Option<Duration> {
        let is_proving = |proof: &&Proof| matches!(proof.stage, Stage::Running { .. }) && proof.verdicts.is_none();
        let mut proving = self.by_root.values().filter(is_proving).count();
        let mut waits = Vec::new();
        for proof in self.by_root.values_mut() {
            let Stage::Due(due) = proof.stage else { continue };
            if let Some(wait) = due.checked_duration_since(Instant::now()) {
                waits.push(wait);
            } else if proving < MAX_PROVING {
                proving += 1;
                proof.stage = match start((self.worker)(), proof, self.events.clone()) {
                    Ok(worker) => Stage::Running { _worker: worker },
                    Err(error) => {
                        _ = self.events.send(Event::Prover(proof.id, News::Stopped(error.to_string())));
                        Stage::Over
                    }
                };
            }
        }
        waits.into_iter().min()
    }

    /// Takes in what a worker says, unless its policy has changed since. Tells whether it brought verdicts.
    pub fn hear(&mut self, id: u64, news: News) -> bool {
        let Some(proof) = self.by_root.values_mut().find(|proof| proof.id == id) else { return false };
        let was_waiting = proof.verdicts.is_none();
        match news {
            News::Verified { findings, verdicts, problems } => {
                proof.findings = findings.into_iter().chain(verdicts.iter().filter_map(Verdict::finding)).collect();
                proof.unrepaired = problems.into_iter().map(|problem| problem.span).collect();
                proof.verdicts = Some(verdicts);
            }
            News::Tried(repair) => {
                proof.unrepaired.pop();
                proof.repairs.extend(repair);
            }
            News::Stopped(cause) => {
                (proof.stage, proof.unrepaired) = (Stage::Over, Vec::new());
                if was_waiting {
                    let text = format!("the prover gave no verdicts ({cause}), so run `aura check`");
                    let message = Remark { span: Span::default(), text };
                    proof.findings =
                        vec![Finding { code: "no_verdict".into(), is_error: true, message, related: Vec::new() }];
                    proof.verdicts = Some(Vec::new());
                }
            }
        }
        was_waiting && proof.verdicts.is_some()
    }
}

fn start(mut command: Command, proof: &Proof, events: Sender<Event>) -> io::Result<Worker> {
    let (id, task) = (proof.id, serde_json::to_string(&proof.task)? + "\n");
    let mut worker = Worker(command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?);
    let (mut input, output) = worker.0.stdin.take().zip(worker.0.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
    // The input stays open for as long as this thread lives, which tells the worker that the server does.
    std::thread::Builder::new().spawn(move || {
        _ = input.write_all(task.as_bytes());
        let news = BufReader::new(output).lines().map_while(|line| serde_json::from_str(&line.ok()?).ok());
        for news in news.chain([News::Stopped("it stopped early".into())]) {
            _ = events.send(Event::Prover(id, news));
        }
    })?;
    Ok(worker)
}
