//! What became of a goal, as data.

use aura_ir::Span;
use aura_verify::Story;

/// The verdict on a whole goal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// Every claim is proved.
    Proved,
    /// Some are, and none is violated.
    Partial,
    /// One is violated, or none of those that were understood is proved.
    Unproved,
    /// None was understood.
    Unresolvable,
}

/// The verdict on a claim or a reading. That of several readings is the greatest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    /// It holds.
    Proved,
    /// The prover could not tell.
    Unknown,
    /// It became no property.
    Unresolved,
    /// It does not hold.
    Violated,
}

/// A goal and its claims.
#[derive(Clone, Debug)]
pub struct GoalReport {
    /// As it was asked.
    pub goal: String,
    /// In the order of the text.
    pub claims: Vec<ClaimReport>,
}

/// One claim.
#[derive(Clone, Debug)]
pub struct ClaimReport {
    /// Its part of the goal.
    pub text: String,
    /// The properties that it became.
    pub readings: Vec<ReadingReport>,
    /// Why it became none.
    pub refusal: Option<String>,
    /// Whether its properties came from the resolver and not from the grammar.
    pub is_proposed: bool,
    /// What to do, if it is not proved.
    pub suggestion: Option<String>,
}

/// One property of a claim.
#[derive(Clone, Debug)]
pub struct ReadingReport {
    /// The whole `prove`.
    pub property: String,
    /// The claim says that something can happen, and holds if this property has a counterexample.
    pub is_witness: bool,
    /// The verdict on the claim in this reading.
    pub status: Status,
    /// Why, in a line.
    pub summary: String,
    /// It holds only because the calls that it speaks of never happen.
    pub is_vacuous: bool,
    /// Choices that were made in reading it, and limits on what a proof shows.
    pub notes: Vec<String>,
    /// The counterexample or witness.
    pub story: Option<Story>,
    /// For a claim about a flow's graph, the path that settles it.
    pub path: Vec<String>,
    /// The clauses and flows that the proof cannot do without, if they were asked for.
    pub grounds: Vec<Span>,
}

impl Verdict {
    /// Its name in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Proved => "PROVED",
            Self::Partial => "PARTIAL",
            Self::Unproved => "UNPROVED",
            Self::Unresolvable => "UNRESOLVABLE",
        }
    }
}

impl Status {
    /// Its name in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Proved => "proved",
            Self::Unknown => "unknown",
            Self::Unresolved => "unresolved",
            Self::Violated => "violated",
        }
    }
}

impl GoalReport {
    /// The verdict that its claims add up to.
    pub fn verdict(&self) -> Verdict {
        let count = |status| self.claims.iter().filter(|claim| claim.status() == status).count();
        match count(Status::Proved) {
            _ if count(Status::Unresolved) == self.claims.len() => Verdict::Unresolvable,
            _ if count(Status::Violated) > 0 => Verdict::Unproved,
            0 => Verdict::Unproved,
            proved if proved == self.claims.len() => Verdict::Proved,
            _ => Verdict::Partial,
        }
    }
}

impl ClaimReport {
    /// It is proved only if every reading is.
    pub fn status(&self) -> Status {
        self.readings.iter().map(|reading| reading.status).max().unwrap_or(Status::Unresolved)
    }

    /// Whether it holds in one reading and not in another.
    pub fn is_ambiguous(&self) -> bool {
        self.status() != Status::Proved && self.readings.iter().any(|reading| reading.status == Status::Proved)
    }

    /// Whether it is proved, in some reading only because the calls that it speaks of never happen.
    pub fn is_vacuous(&self) -> bool {
        self.status() == Status::Proved && self.readings.iter().any(|reading| reading.is_vacuous)
    }
}
