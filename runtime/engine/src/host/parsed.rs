//! The functions that parse. Rules repeat them through `let` and `fn`, so each is worked out and paid for once an event.

use aura_contract::parsed::path::{self, glob};
use aura_contract::{Builtin, Text, Value};
use foldhash::{HashMap, HashSet};

use super::Host;
use crate::budget::{self, Stop};
use crate::files::Metered;

/// What one event has parsed so far.
#[derive(Default)]
pub(super) struct Parses {
    /// By the function, its string and, for a path, its folder.
    handles: HashMap<(Builtin, Text, Text), i32>,
    globs: HashSet<Text>,
}

pub(super) fn is_parser(builtin: Builtin) -> bool {
    use Builtin::{Email, Glob, Path, Shell, Sql, Url, Urls};
    matches!(builtin, Path | Glob | Url | Urls | Email | Shell | Sql)
}

impl Host {
    /// The folder of the subject's call, or `null`.
    pub(super) fn folder(&mut self) -> Result<i32, Stop> {
        self.budget.charge(budget::HANDLE)?;
        let folder = match &self.subject.folder {
            Some(folder) => Some(folder.clone()),
            None => self.scopes.session.facts()?.and_then(|facts| facts.cwd),
        };
        self.add(Some(folder.map_or(Value::Null, Value::String)))
    }

    pub(super) fn parse(&mut self, builtin: Builtin, handles: &[i32]) -> Result<i32, Stop> {
        let operands = handles.iter().map(|handle| self.heap.get(*handle)).collect::<Result<Vec<_>, _>>()?;
        let parses = self.parses.get_or_insert_default();
        let mut cost = builtin.cost(&operands);
        let key = match (builtin, operands.as_slice()) {
            (Builtin::Glob, [_, Value::String(pattern)]) => {
                if !parses.globs.insert(pattern.clone()) {
                    cost = cost.saturating_sub(glob::compile_cost(pattern));
                }
                None
            }
            (_, [Value::String(text)]) => Some((builtin, text.clone(), Text::default())),
            (_, [Value::String(text), Value::String(folder)]) => Some((builtin, text.clone(), folder.clone())),
            _ => None,
        };
        if let Some(key) = &key {
            self.budget.charge((key.1.len() + key.2.len()) as u64 / 4)?;
            if let Some(handle) = parses.handles.get(key) {
                return Ok(*handle);
            }
        }
        self.budget.charge(cost)?;
        let value = match (builtin, operands.as_slice(), self.sight.as_deref_mut()) {
            (Builtin::Path, [Value::String(text), folder], Some(sight)) => {
                let mut files = Metered { sight, budget: &mut self.budget, outcome: Ok(()) };
                let resolved = path::resolve(text, folder, &mut files);
                files.outcome?;
                resolved.map(Value::String)
            }
            _ => builtin.apply(&operands),
        };
        let handle = self.heap.add(value.ok(), &mut self.budget)?;
        parses.handles.extend(key.map(|key| (key, handle)));
        Ok(handle)
    }
}
