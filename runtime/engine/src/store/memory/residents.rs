//! The sessions of one shard that are in memory. Past a bound, those that have been idle longest move to the attic.

use aura_contract::{Decimal, Text};
use foldhash::{HashMap, HashSet};

use super::attic::Corner;
use crate::error::Stored;
use crate::state::{Head, Scope};

/// With this many sessions in a shard, half of them leave.
const CROWDED: usize = 64;
/// A session that has come back stays until it has been idle this long. Moving costs in proportion to its size, so
/// without this, more active sessions than there is room for would make each event as dear as its session is large.
const SETTLED_SECONDS: i64 = 60;

#[derive(Default)]
pub(super) struct Residents {
    pub sessions: HashMap<Text, Box<Scope>>,
    /// Those of them that have come back from the attic.
    returned: HashSet<Text>,
    /// How many stayed when room was last made. The next time is when they have doubled, which spreads the cost.
    stayed: usize,
    /// How many are in the attic.
    away: usize,
}

impl Residents {
    /// Takes in a session that is not here: from the attic, or else as a new one.
    #[cold]
    pub fn admit(&mut self, name: &str, attic: Corner<'_>, now: Decimal) -> Stored<&mut Box<Scope>> {
        if self.sessions.len() >= CROWDED.max(2 * self.stayed) {
            self.make_room(attic, now);
        }
        let (name, scope) = (Text::new(name), self.absent(name, attic)?);
        if scope.is_some() {
            attic.remove(&name)?;
            self.away -= 1;
            self.returned.insert(name.clone());
        }
        Ok(self.sessions.entry(name).or_insert(scope.unwrap_or_default()))
    }

    /// A copy of the session, if it is in the attic.
    pub fn absent(&self, name: &str, attic: Corner<'_>) -> Stored<Option<Box<Scope>>> {
        if self.away == 0 { Ok(None) } else { attic.get(name) }
    }

    /// Visits the sessions, here and away: all, or only those with running calls.
    pub fn visit(&self, attic: Corner<'_>, only_busy: bool, mut visit: impl FnMut(&str, &Head)) -> Stored<()> {
        let here = self.sessions.iter().filter(|(_, scope)| !only_busy || scope.head.running > 0);
        here.for_each(|(name, scope)| visit(name, &scope.head));
        if self.away == 0 { Ok(()) } else { attic.visit(only_busy, visit) }
    }

    fn make_room(&mut self, attic: Corner<'_>, now: Decimal) {
        let settled = now.checked_sub(SETTLED_SECONDS.into());
        let clocks = self.sessions.iter().map(|(name, scope)| (scope.head.clock, name.clone()));
        let mut idle: Vec<_> =
            clocks.filter(|(clock, name)| *clock < settled || !self.returned.contains(name)).collect();
        idle.sort_unstable();
        idle.truncate(self.sessions.len() - CROWDED / 2);
        for (_, name) in idle {
            // A session that cannot be written, as on a full disk, stays: that costs memory, and loses nothing.
            if self.sessions.get(&name).is_some_and(|scope| attic.put(&name, scope).is_ok()) {
                self.sessions.remove(&name);
                self.returned.remove(&name);
                self.away += 1;
            }
        }
        self.stayed = self.sessions.len();
        self.sessions.shrink_to(2 * self.stayed);
        self.returned.shrink_to(2 * self.stayed);
    }
}

#[cfg(test)]
mod tests {
    use super::super::attic::Attic;
    use super::*;

    /// Gives each of these sessions an event at that time.
    fn touch(residents: &mut Residents, attic: &Attic, sessions: std::ops::Range<usize>, now: i64) {
        for name in sessions.map(|session| session.to_string()) {
            let scope = match residents.sessions.get_mut(&*name) {
                Some(scope) => scope,
                None => residents.admit(&name, attic.corner(0), now.into()).unwrap(),
            };
            (scope.head.clock, scope.head.events) = (Some(now.into()), scope.head.events + 1);
        }
    }

    fn events(residents: &Residents, attic: &Attic) -> u64 {
        let mut events = 0;
        residents.visit(attic.corner(0), false, |_, head| events += head.events).unwrap();
        events
    }

    #[test]
    fn only_active_sessions_stay_past_the_bound() {
        let (mut residents, attic) = (Residents::default(), Attic::default());
        touch(&mut residents, &attic, 0..1000, 0);
        assert!(residents.sessions.len() <= CROWDED);
        (1..4).for_each(|now| touch(&mut residents, &attic, 0..500, now));
        assert!((0..500).all(|session| residents.sessions.contains_key(&*session.to_string())));
        touch(&mut residents, &attic, 1000..2000, 100);
        assert!(residents.sessions.len() <= CROWDED);
        assert_eq!((residents.away + residents.sessions.len(), events(&residents, &attic)), (2000, 3500));
    }

    #[test]
    fn a_full_disk_keeps_sessions_in_memory() {
        // The limit on a file's size holds for a whole process, so the test goes on in one of its own.
        if std::env::var_os("DISK_IS_FULL").is_none() {
            let mut child = std::process::Command::new("sh");
            child.args(["-c", r#"trap '' XFSZ; ulimit -f 64; DISK_IS_FULL=1 exec "$0" a_full_disk_keeps_sessions"#]);
            let report =
                String::from_utf8(child.arg(std::env::current_exe().unwrap()).output().unwrap().stdout).unwrap();
            assert!(report.contains("ok. 1 passed"), "{report}");
            return;
        }
        let (mut residents, attic) = (Residents::default(), Attic::default());
        attic.run("PRAGMA cache_size = 50");
        touch(&mut residents, &attic, 0..3000, 0);
        assert!(residents.away > 0 && residents.sessions.len() > 1000);
        touch(&mut residents, &attic, 0..3000, 1);
        assert_eq!((residents.away + residents.sessions.len(), events(&residents, &attic)), (3000, 6000));
    }

    #[test]
    fn a_session_that_cannot_be_read_back_is_not_taken_for_a_new_one() {
        let (mut residents, attic) = (Residents::default(), Attic::default());
        touch(&mut residents, &attic, 0..200, 0);
        attic.run("UPDATE idle SET scope = x'ff'");
        assert!((0..2).all(|_| residents.admit("0", attic.corner(0), 1.into()).is_err()));
    }
}
