//! `shell(s)`: everything that a line of bash could run, read without running it.
//!
//! The lexer reads words, quotes and here-documents in one pass, and `brush-parser` gives the tokens their structure.
//! A walk then lists the commands, following wrappers, nested shells and `cd`. What bash might read otherwise is refused.

mod argument;
mod builtins;
mod command;
mod expansion;
mod facts;
mod find;
mod folders;
mod here;
mod interpreter;
mod lexer;
mod options;
mod report;
mod syntax;
#[cfg(test)]
mod tests;
mod variables;
mod walk;
mod word;
mod wrappers;

use self::facts::{Facts, Trust};
use self::report::Findings;
use self::variables::Variables;
use self::walk::Walk;
use super::refuse_if;
use crate::Value;
use crate::builtin::EvalError;

/// Bytes of a line.
pub const MAX_BYTES: usize = 256 << 10;

/// Compound commands, substitutions, wrappers and shells inside each other.
pub const MAX_DEPTH: usize = 24;

/// One of the records that [`parse`] gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Record {
    /// The whole line.
    Line,
    /// A simple command.
    Command,
    /// An argument of a command.
    Word,
}

/// The type of a field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FieldType {
    /// A bool.
    Bool,
    /// A string.
    String,
    /// A list of strings.
    Strings,
    /// A list of records.
    Records(Record),
}

/// The fields of a record. Each is always present, though it may be [`Value::Unreadable`].
pub fn fields(record: Record) -> &'static [(&'static str, FieldType)] {
    use FieldType::{Bool, Records, String, Strings};
    match record {
        Record::Line => &[
            ("commands", Records(Record::Command)),
            ("env", Strings),
            ("expanded_commands", Records(Record::Command)),
            ("expanded_reads", Strings),
            ("expanded_writes", Strings),
            ("is_simple", Bool),
            ("reads", Strings),
            ("writes", Strings),
        ],
        Record::Command => &[
            ("args", Strings),
            ("dirs", Strings),
            ("is_piped", Bool),
            ("is_wrapper", Bool),
            ("name", String),
            ("paths", Strings),
            ("program", String),
            ("runs_input", Bool),
            ("text", String),
            ("unmoved_args", Strings),
            ("words", Records(Record::Word)),
        ],
        Record::Word => {
            &[("is_glob", Bool), ("is_literal", Bool), ("paths", Strings), ("text", String), ("value_paths", Strings)]
        }
    }
}

/// Reads a line as bash would. It fails if the line is malformed, is past a limit, or runs code that it computes.
pub fn parse(line: &str) -> Result<Value, EvalError> {
    refuse_if(line.len() > MAX_BYTES)?;
    let mut trust = Trust::FULL;
    // A line can undermine, anywhere, what its first reading relied on. Trust only shrinks, so this ends.
    loop {
        let mut walk = Walk::new(trust, Budget::of(line), Variables::default());
        let is_simple = walk.line(line)?;
        let remaining = walk.facts.remaining(trust);
        if remaining == trust {
            walk.facts.check()?;
            let written = report::findings(&mut walk)?;
            let expanded = expanded(line, &walk.facts, trust, walk.budget).unwrap_or_else(|| written.clone());
            return Ok(report::line(written, expanded, &walk.facts.env, is_simple));
        }
        trust = remaining;
    }
}

/// Reads the line again with the values that it gives its variables, if it has any and the budget suffices.
fn expanded(line: &str, facts: &Facts, trust: Trust, budget: Budget) -> Option<Findings> {
    let steady = facts.steady().filter(|steady| line.contains('$') && (!steady.is_empty() || line.contains("HOME")))?;
    let mut walk = Walk::new(trust, budget, Variables::following(steady, trust.home));
    walk.line(line).ok()?;
    report::findings(&mut walk).ok()
}

/// About the most memory that [`parse`] takes for this line, in bytes. Its time is in proportion.
pub fn cost(line: &str) -> u64 {
    Budget::of(line).0 as u64
}

/// The bytes that a reading may still produce. Braces, wrappers and folders multiply a line's words.
struct Budget(usize);

impl Budget {
    fn of(line: &str) -> Self {
        Self((32 << 10) + 256 * line.len().min(MAX_BYTES))
    }

    fn spend(&mut self, bytes: usize) -> Result<(), EvalError> {
        self.0 = self.0.checked_sub(bytes).ok_or(EvalError)?;
        Ok(())
    }
}
