//! What `path` learns of the machine on which tools run, and the record of that which the ledger keeps.

use std::collections::BTreeMap;
use std::io::ErrorKind;

use aura_contract::Text;
use aura_contract::builtin::EvalError;
use aura_contract::parsed::path::FileSystem;
use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use crate::budget::{Budget, Stop};

/// The cost of asking about one path, apart from its bytes.
const LOOK: u64 = 2048;

/// These lead elsewhere for a tool than for the sidecar.
const OF_THIS_PROCESS: [&str; 3] = ["/proc/self", "/proc/thread-self", "/dev/fd"];

/// Links into those, which are left as they are.
const STREAMS: [&str; 3] = ["/dev/stdin", "/dev/stdout", "/dev/stderr"];

/// What one event saw of the machine. Any other path counts as no link.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Links {
    /// The folder that `~` stood for.
    pub home: Option<Text>,
    /// Where each link pointed; `None` for a path that could not be examined.
    pub targets: BTreeMap<Text, Option<Text>>,
}

/// Where an event's paths lead.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) enum Files<'a> {
    /// To another machine, so they are only text.
    #[default]
    Elsewhere,
    /// To this machine's files.
    Local,
    /// Where they led when the event was first decided.
    Recorded(&'a Links),
}

impl<'a> Files<'a> {
    pub fn live(local_files: bool) -> Self {
        if local_files { Self::Local } else { Self::Elsewhere }
    }

    pub fn of(entry: &'a crate::ledger::Entry<'_>) -> Self {
        entry.links.as_ref().map_or(Self::Elsewhere, Self::Recorded)
    }
}

/// One event's view of the machine. It asks about each path once, so that all rules see the same.
pub(crate) struct Sight {
    pub links: Links,
    is_live: bool,
    seen: HashSet<Text>,
}

impl Sight {
    #[inline]
    pub fn new(files: Files<'_>) -> Option<Box<Self>> {
        let (links, is_live) = match files {
            Files::Elsewhere => return None,
            Files::Local => {
                let home = std::env::home_dir().and_then(|home| home.to_str().map(Text::new));
                (Links { home, targets: BTreeMap::new() }, true)
            }
            Files::Recorded(links) => (links.clone(), false),
        };
        Some(Box::new(Self { links, is_live, seen: HashSet::default() }))
    }
}

/// A sight that pays for its looks.
pub(crate) struct Metered<'a> {
    pub sight: &'a mut Sight,
    pub budget: &'a mut Budget,
    pub outcome: Result<(), Stop>,
}

impl FileSystem for Metered<'_> {
    fn home(&mut self) -> Option<Text> {
        self.sight.links.home.clone()
    }

    fn link(&mut self, path: &str) -> Result<Option<Text>, EvalError> {
        let Sight { links, is_live, seen } = self.sight;
        let is_new = !seen.contains(path);
        self.outcome = self.budget.charge(path.len() as u64 + if is_new { LOOK } else { 0 });
        if self.outcome.is_err() {
            return Err(EvalError);
        }
        if is_new {
            seen.insert(path.into());
            if *is_live && let Some(target) = read_link(path).transpose() {
                links.targets.insert(path.into(), target.ok());
            }
        }
        let Some(target) = links.targets.get(path) else { return Ok(None) };
        self.outcome = self.budget.charge(32 * target.as_ref().map_or(0, |target| target.len() as u64));
        target.clone().filter(|_| self.outcome.is_ok()).map(Some).ok_or(EvalError)
    }
}

fn read_link(path: &str) -> Result<Option<Text>, EvalError> {
    if OF_THIS_PROCESS.contains(&path) {
        return Err(EvalError);
    }
    if STREAMS.contains(&path) {
        return Ok(None);
    }
    match std::fs::read_link(path).map_err(|error| error.kind()) {
        Ok(target) => target.to_str().map(|target| Some(target.into())).ok_or(EvalError),
        Err(ErrorKind::InvalidInput | ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        // No file has so long a name. A whole path that is too long could still be reached in steps.
        Err(ErrorKind::InvalidFilename) if path.split('/').any(|name| name.len() > 255) => Ok(None),
        Err(_) => Err(EvalError),
    }
}
