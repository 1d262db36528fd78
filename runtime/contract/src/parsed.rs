//! Parsed values: functions that read a string as its real consumer would, or fail.

pub mod email;
pub mod path;
pub mod shell;
pub mod sql;
pub mod url;

use crate::Value;
use crate::builtin::EvalError;

/// The field of a history entry that holds its call's folder. Policies cannot name it.
pub const CALL_FOLDER: &str = "call folder";

/// The field of a history entry that holds its session's folder. Policies cannot name it.
pub const SESSION_FOLDER: &str = "session folder";

fn record<const N: usize>(fields: [(&str, Value); N]) -> Value {
    Value::record(fields.map(|(name, value)| (name.into(), value)))
}

fn refuse_if(condition: bool) -> Result<(), EvalError> {
    if condition { Err(EvalError) } else { Ok(()) }
}
