//! How a command ends.

use std::process::ExitCode;

/// The exit codes, for `--help`.
pub const HELP: &str = "Exit status: 0 passed; 1 an error, a violated property or an unmet `expect`; \
    2 no verdict (usage, unreadable input, or a proof that stayed unknown).";

/// The outcome for one input. That for several is the greatest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    /// Nothing is wrong.
    Passed,
    /// A proof stayed unknown, and nothing else is wrong.
    Unknown,
    /// There is an error, a violated property or an unmet expectation.
    Failed,
    /// An input could not be read.
    BadInput,
}

impl From<Status> for ExitCode {
    fn from(status: Status) -> Self {
        match status {
            Status::Passed => Self::SUCCESS,
            Status::Failed => Self::from(1),
            Status::Unknown | Status::BadInput => Self::from(2),
        }
    }
}

/// As an error, it stands for a policy that does not build, and whose report has been printed.
impl std::error::Error for Status {}

impl std::fmt::Display for Status {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("the policy does not build")
    }
}
