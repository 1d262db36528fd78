//! Compares two versions of a policy by their verdicts on the next event, after any history that both permit.
//!
//! Each direction is asked by itself: can one version be more lenient than the other? Only the gates that the stricter
//! one has and the other lacks can make it so (`twins`), which settles most tools without the solver. For the rest the
//! two versions are given one signature (`common`), so that the prover sees them read the same call, and the question is
//! either ruled out or shown by a trace (`gap`).

mod breaking;
mod changes;
mod common;
mod fitting;
mod gap;
mod leniency;
mod order;
mod probes;
mod reading;
mod shapes;
mod signature_text;
#[cfg(test)]
mod soundness;
mod twins;

use aura_ir::{Policy, SourceFiles};

pub use self::changes::{Change, ChangeKind};
use self::common::Common;
use self::leniency::{Comparison, STAGES, Stage};
use self::twins::Twins;
use crate::model::Catalog;
use crate::{Enforcer, Story, on_workers};

/// The positions of the two versions, wherever they come as a pair.
const OLD: usize = 0;
const NEW: usize = 1;

/// One version of a policy.
#[derive(Clone, Copy)]
pub struct Version<'a> {
    /// The policy.
    pub policy: &'a Policy,
    /// The files that it was compiled from.
    pub sources: &'a SourceFiles,
    /// Its contract.
    pub enforcer: &'a dyn Enforcer,
}

/// How two versions differ.
#[derive(Clone, Debug)]
pub struct Diff {
    /// Whether the new version is ever more lenient.
    pub widened: Leniency,
    /// Whether the old version is.
    pub narrowed: Leniency,
    /// What was edited.
    pub changes: Vec<Change>,
}

/// Whether one version ever gives a more lenient verdict than the other.
#[derive(Clone, Debug)]
pub enum Leniency {
    /// It is proved that it never does.
    Never,
    /// It does at the last step of this story, which both contracts have reproduced.
    Shown(Story),
    /// Neither could be shown, for this reason.
    Unknown(String),
}

/// What the new version permits, against the old.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    /// The same.
    Equivalent,
    /// Less, and nothing more.
    Narrower,
    /// More, and nothing less.
    Wider,
    /// Both more and less.
    Incomparable,
    /// A direction is undecided.
    Unknown,
}

impl Relation {
    /// Its name in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Equivalent => "equivalent",
            Self::Narrower => "narrower",
            Self::Wider => "wider",
            Self::Incomparable => "incomparable",
            Self::Unknown => "unknown",
        }
    }
}

impl Diff {
    /// Both directions in one word.
    pub fn relation(&self) -> Relation {
        match (&self.widened, &self.narrowed) {
            (Leniency::Unknown(_), _) | (_, Leniency::Unknown(_)) => Relation::Unknown,
            (Leniency::Never, Leniency::Never) => Relation::Equivalent,
            (Leniency::Never, Leniency::Shown(_)) => Relation::Narrower,
            (Leniency::Shown(_), Leniency::Never) => Relation::Wider,
            (Leniency::Shown(_), Leniency::Shown(_)) => Relation::Incomparable,
        }
    }
}

/// Compares two versions.
pub fn diff(old: Version<'_>, new: Version<'_>) -> Diff {
    diff_in(old, new, &STAGES)
}

fn diff_in(old: Version<'_>, new: Version<'_>, stages: &[Stage]) -> Diff {
    on_workers(|| {
        let versions = [old, new];
        let written = Catalog::new(&[old.policy, new.policy]);
        let common = Common::of(&written);
        let restated = Catalog::new(&common.policies.each_ref());
        let twins = Twins::of(&restated, common.launders_alike);
        let mut shared = Catalog::new(&common.policies.each_ref());
        shared.sides[NEW].borrowed = twins.shared_state();
        shared.sides[NEW].borrowed_edges = twins.shared_edges();

        let comparison = Comparison { versions, written: &written, shared: &shared, common: &common, twins: &twins };
        let (widened, narrowed) =
            rayon::join(|| comparison.leniency_of(NEW, stages), || comparison.leniency_of(OLD, stages));
        let mut changes = changes::between(versions, &Twins::of(&written, true));
        if let (Some(old), Some(new)) = (&written.sides[OLD].net, &written.sides[NEW].net) {
            changes.extend(breaking::between(old, new));
        }
        Diff { widened, narrowed, changes }
    })
}
