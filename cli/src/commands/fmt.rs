//! `aura fmt`.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use aura_driver::status::Status;
use aura_driver::{discovery, files};
use aura_grammar::{FormatError, MAX_FILE_BYTES};
use aura_ir::{SourceFiles, Span};

use crate::terminal::{complain, printable};

/// The arguments of `aura fmt`.
#[derive(clap::Args)]
pub struct Args {
    /// The policy files, which are rewritten in place, or folders to search for them. `-` formats standard input to standard output.
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Write nothing. List the files that would change, and fail if there are any.
    #[arg(long)]
    check: bool,
}

/// Formats each file. One that cannot be formatted does not stop the others.
pub fn run(args: &Args) -> Result<Status> {
    let found = args.paths.iter().map(|path| discovery::policies_and_parts(path)).collect::<Result<Vec<_>>>()?.concat();
    ensure!(!found.is_empty(), "there is no `.aura` file to format");
    let statuses = found.iter().map(|path| {
        format(path, args.check).unwrap_or_else(|error| {
            complain(&error);
            Status::BadInput
        })
    });
    Ok(statuses.max().unwrap_or(Status::Passed))
}

fn format(path: &Path, check: bool) -> Result<Status> {
    let is_piped = path == Path::new("-");
    let name = if is_piped { "<stdin>".to_owned() } else { printable(&path.display().to_string()).into_owned() };
    let bytes = if is_piped { standard_input() } else { files::read(path) };
    let text = bytes.and_then(files::text).with_context(|| format!("cannot read `{name}`"))?;
    let formatted = match aura_grammar::format(&text) {
        Err(FormatError::Syntax(_)) => return report_syntax_errors(&name, &text),
        other => other.with_context(|| format!("cannot format `{name}`"))?,
    };
    if check && formatted != text {
        writeln!(io::stdout(), "{name} is not formatted")?;
        return Ok(Status::Failed);
    } else if is_piped && !check {
        io::stdout().write_all(formatted.as_bytes())?;
    } else if formatted != text {
        files::write_atomically(path, formatted.as_bytes()).with_context(|| format!("cannot write `{name}`"))?;
    }
    Ok(Status::Passed)
}

fn standard_input() -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if io::stdin().take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes)? > MAX_FILE_BYTES {
        return Err(io::Error::other(format!("it is above the limit of {} MiB", MAX_FILE_BYTES >> 20)));
    }
    Ok(bytes)
}

fn report_syntax_errors(name: &str, text: &str) -> Result<Status> {
    // Places are counted as `aura check` counts them, in the text without its BOM and carriage returns.
    let mut sources = SourceFiles::default();
    let file = sources.add(name, text);
    let errors = sources.iter().flat_map(|source| aura_grammar::parse(&source.text).errors);
    let mut out = io::stderr().lock();
    for error in errors {
        let place = sources.position(Span { file, start: error.span.start, end: error.span.end });
        let help = error.help.map(|help| format!("; {help}")).unwrap_or_default();
        let message = format!("error[{}]: {}{help}", error.code, error.message);
        writeln!(out, "{name}:{}:{}: {}", place.line, place.column, printable(&message))?;
    }
    writeln!(out, "{name} was left as it is")?;
    Ok(Status::Failed)
}
