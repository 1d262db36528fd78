//! How much input the parser takes, and how it refuses more.

use crate::{Span, SyntaxError};

/// The size of the largest file that is parsed, in bytes.
pub const MAX_FILE_BYTES: usize = 4 << 20;

/// How deep brackets, expressions, types and formulas may nest.
///
/// Each operator, field, call and `for` is a level, but a whole chain of `and` or of `or` is only one.
pub const MAX_DEPTH: usize = 200;

/// The length of the longest name, in bytes.
pub const MAX_NAME_BYTES: usize = 1 << 10;

/// How many errors are reported for one file before the parser gives up.
pub const MAX_ERRORS: usize = 100;

pub(crate) fn file_too_large(bytes: usize) -> SyntaxError {
    let message = format!("this file has {bytes} bytes, above the limit of {} MiB", MAX_FILE_BYTES >> 20);
    SyntaxError::new("file_too_large", message, Span::default(), "not parsed")
        .help("split it into several files and `import` them")
}

pub(crate) fn name_too_long(span: Span) -> SyntaxError {
    SyntaxError::new("invalid_name", format!("a name can have {MAX_NAME_BYTES} bytes at most"), span, "too long")
        .help("shorten it")
}

pub(crate) fn brackets_too_deep(span: Span) -> SyntaxError {
    let message = format!("brackets nest deeper than the limit of {MAX_DEPTH}");
    SyntaxError::new("too_deep", message, span, "the file is not read past this bracket")
}

pub(crate) fn tree_too_deep(span: Span) -> SyntaxError {
    let message = format!("this nests deeper than the limit of {MAX_DEPTH} levels");
    SyntaxError::new("too_deep", message, span, "too deep").help(
        "each operator of a chain is a level, except `and` and `or`; a list or a map can hold any number of values",
    )
}

pub(crate) fn too_many_errors(span: Span) -> SyntaxError {
    let message = format!("more than {MAX_ERRORS} syntax errors");
    SyntaxError::new("too_many_errors", message, span, "errors from here on are not shown")
}
