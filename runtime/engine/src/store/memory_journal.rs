//! The memory store with a ledger. Nothing here can fail halfway, so a transaction is just a lock.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Mutex;

use aura_contract::{Decimal, Text};
use foldhash::HashMap;

use super::journal::{self, Journal, Layout, Link, Page, Record, Transaction, UsedTool};
use crate::desk::{Desk, MemoryDesk, Shelf};
use crate::error::Stored;
use crate::state::Scope;
use crate::{SessionSummary, StoreError};

#[derive(Default)]
pub(super) struct MemoryJournal(Mutex<Contents>);

#[derive(Default)]
struct Contents {
    clock: Option<Decimal>,
    /// The latest position.
    position: u64,
    policies: HashMap<Text, History>,
    layouts: BTreeMap<i64, Derived>,
    /// The latest layout's id.
    layout: i64,
    desk: MemoryDesk,
}

/// One policy's ledger.
#[derive(Default)]
struct History {
    entries: BTreeMap<u64, (Text, Record)>,
    sessions: HashMap<Text, Chain>,
    tools: BTreeSet<UsedTool>,
}

#[derive(Default)]
struct Chain {
    tail: Link,
    head: Link,
    /// Of the entries after the tail.
    positions: VecDeque<u64>,
    /// The head's position and time.
    latest: (u64, Decimal),
}

struct Derived {
    policy: Text,
    digest: blake3::Hash,
    cursor: u64,
    /// Under `None`, what sessions share.
    scopes: HashMap<Option<Text>, Box<Scope>>,
}

impl Journal for MemoryJournal {
    fn transact(&self, work: &mut dyn FnMut(&mut dyn Transaction) -> bool) -> Stored<()> {
        work(&mut *self.0.lock()?);
        Ok(())
    }

    fn is_in_memory(&self) -> bool {
        true
    }
}

impl Contents {
    fn derived(&mut self, layout: &Layout) -> Stored<&mut Derived> {
        self.layouts.get_mut(&layout.id).ok_or_else(|| StoreError::damaged("a layout is missing"))
    }

    fn chain(&self, policy: &str, session: &str) -> Option<&Chain> {
        self.policies.get(policy)?.sessions.get(session)
    }

    fn all_chains(&self) -> impl Iterator<Item = (&Text, &Text, &Chain)> {
        let policies = self.policies.iter();
        policies.flat_map(|(policy, history)| history.sessions.iter().map(move |(name, chain)| (policy, name, chain)))
    }
}

impl Desk for Contents {
    fn note(&mut self, shelf: Shelf, key: &str) -> Stored<Option<String>> {
        self.desk.note(shelf, key)
    }

    fn set_note(&mut self, shelf: Shelf, key: &str, value: String, expires: i64) -> Stored<()> {
        self.desk.set_note(shelf, key, value, expires)
    }

    fn notes(&mut self, shelf: Shelf, expiring_after: i64, limit: usize) -> Stored<Vec<String>> {
        self.desk.notes(shelf, expiring_after, limit)
    }

    fn sweep(&mut self, shelf: Shelf, now: i64) -> Stored<()> {
        self.desk.sweep(shelf, now)
    }
}

impl Transaction for Contents {
    fn lock_policy(&mut self, _: &str) -> Stored<()> {
        Ok(())
    }

    fn find_layout(&mut self, policy: &Text, digest: &blake3::Hash) -> Stored<Option<Layout>> {
        let found = self.layouts.iter().find(|(_, derived)| derived.policy == *policy && derived.digest == *digest);
        Ok(found.map(|(id, _)| Layout { policy: policy.clone(), id: *id }))
    }

    fn create_layout(&mut self, policy: &Text, digest: &blake3::Hash, like: Option<&Layout>) -> Stored<Layout> {
        let cursor = like.map(|like| self.derived(like).map(|derived| derived.cursor)).transpose()?.unwrap_or(0);
        self.layout += 1;
        let derived = Derived { policy: policy.clone(), digest: *digest, cursor, scopes: HashMap::default() };
        self.layouts.insert(self.layout, derived);
        Ok(Layout { policy: policy.clone(), id: self.layout })
    }

    fn layouts(&mut self, policy: &Text) -> Stored<Vec<Layout>> {
        let mut layouts: Vec<_> = self.layouts.iter().filter(|(_, derived)| derived.policy == *policy).collect();
        layouts.sort_by_key(|(id, derived)| std::cmp::Reverse((derived.cursor, **id)));
        Ok(layouts.into_iter().map(|(id, _)| Layout { policy: policy.clone(), id: *id }).collect())
    }

    fn drop_layout(&mut self, layout: &Layout) -> Stored<()> {
        self.layouts.remove(&layout.id);
        Ok(())
    }

    fn missed(&mut self, layout: &Layout, limit: usize) -> Stored<Option<Vec<Record>>> {
        let cursor = self.layouts.get(&layout.id).map(|derived| derived.cursor);
        cursor.map(|cursor| self.entries(&layout.policy, Page::After(cursor), limit)).transpose()
    }

    fn advance(&mut self, layout: &Layout, position: u64) -> Stored<()> {
        self.derived(layout).map(|derived| derived.cursor = position)
    }

    fn take_scope(&mut self, layout: &Layout, session: Option<&str>) -> Stored<Box<Scope>> {
        Ok(self.derived(layout)?.scopes.remove(&session.map(Text::new)).unwrap_or_default())
    }

    fn return_scope(&mut self, layout: &Layout, session: Option<&str>, scope: Box<Scope>, _: bool) -> Stored<()> {
        self.derived(layout).map(|derived| _ = derived.scopes.insert(session.map(Text::new), scope))
    }

    fn running_calls(&mut self, layout: &Layout) -> Stored<Vec<(String, Decimal)>> {
        let mut starts = Vec::new();
        for (session, scope) in &self.derived(layout)?.scopes {
            let Some(session) = session else { continue };
            starts.extend(scope.all_running()?.into_iter().map(|(_, call)| (session.to_string(), call.at)));
        }
        Ok(starts)
    }

    fn clock(&mut self) -> Stored<Option<Decimal>> {
        Ok(self.clock)
    }

    fn append(&mut self, layout: &Layout, session: &str, at: Decimal, link: Link, json: String) -> Stored<()> {
        self.clock = Some(at);
        self.position += 1;
        let (position, history) = (self.position, self.policies.entry(layout.policy.clone()).or_default());
        let chain = history.sessions.entry(Text::new(session)).or_default();
        (chain.head, chain.latest) = (link, (position, at));
        chain.positions.push_back(position);
        history.entries.insert(position, (Text::new(session), Record { position, link, json: json.into_bytes() }));
        self.advance(layout, position)
    }

    fn head(&mut self, policy: &str, session: &str) -> Stored<Link> {
        Ok(self.chain(policy, session).map(|chain| chain.head).unwrap_or_default())
    }

    fn tail(&mut self, policy: &str, session: &str) -> Stored<Link> {
        Ok(self.chain(policy, session).map(|chain| chain.tail).unwrap_or_default())
    }

    fn entries(&mut self, policy: &str, page: Page<'_>, limit: usize) -> Stored<Vec<Record>> {
        let Some(history) = self.policies.get(policy) else { return Ok(Vec::new()) };
        let after = |position: u64| history.entries.range(position.saturating_add(1)..).map(|(_, entry)| entry);
        let entries: Box<dyn Iterator<Item = _>> = match page {
            Page::After(position) => Box::new(after(position)),
            Page::Latest(position) => Box::new(after(position).rev()),
            Page::Session(session, sequence) => {
                let Some(chain) = history.sessions.get(session) else { return Ok(Vec::new()) };
                let positions = chain.positions.iter().skip(sequence.saturating_sub(chain.tail.length) as usize);
                Box::new(positions.filter_map(|position| history.entries.get(position)))
            }
        };
        journal::page(entries.take(limit).map(|(_, record)| Ok(record.clone())))
    }

    fn chains(&mut self) -> Stored<Vec<(String, String)>> {
        let mut chains: Vec<_> =
            self.all_chains().map(|(policy, name, _)| (policy.to_string(), name.to_string())).collect();
        chains.sort();
        Ok(chains)
    }

    fn sessions(&mut self, policy: Option<&str>, skip: usize, limit: usize) -> Stored<Vec<SessionSummary>> {
        let mut chains: Vec<_> =
            self.all_chains().filter(|(own, ..)| policy.is_none_or(|policy| policy == *own)).collect();
        chains.sort_by_key(|(.., chain)| std::cmp::Reverse(chain.latest));
        let sessions = chains.into_iter().skip(skip).take(limit).map(|(policy, name, chain)| SessionSummary {
            policy: policy.to_string(),
            name: name.to_string(),
            events: chain.head.length,
            latest_at: chain.latest.1,
        });
        Ok(sessions.collect())
    }

    fn prune(&mut self, policy: &Text, position: u64) -> Stored<()> {
        let history = self.policies.entry(policy.clone()).or_default();
        let kept = history.entries.split_off(&(position + 1));
        for (session, record) in std::mem::replace(&mut history.entries, kept).into_values() {
            let chain = history.sessions.entry(session).or_default();
            chain.tail = record.link;
            chain.positions.pop_front();
        }
        self.layouts.retain(|_, derived| derived.policy != *policy || derived.cursor >= position);
        Ok(())
    }

    fn used_tools(&mut self, policy: &Text) -> Stored<Vec<UsedTool>> {
        Ok(self.policies.get(policy).iter().flat_map(|history| &history.tools).cloned().collect())
    }

    fn set_used(&mut self, policy: &Text, tool: &UsedTool, is_used: bool) -> Stored<()> {
        let tools = &mut self.policies.entry(policy.clone()).or_default().tools;
        if is_used {
            tools.insert(tool.clone());
        } else {
            tools.remove(tool);
        }
        Ok(())
    }
}
