//! What reaches a terminal: colour where it is wanted, and other people's text only as text.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{IsTerminal, Write};

use ariadne::{Color, Fmt};
pub use aura_contract::printing::{is_unprintable, printable, write_json};
use aura_sidecar::text::with_causes;
use serde_json::value::RawValue;

/// Whether a stream gets colour.
#[derive(Clone, Copy)]
pub struct Palette {
    /// It is a terminal, and `NO_COLOR` is not set.
    pub is_coloured: bool,
}

impl Palette {
    /// The palette for a stream.
    pub fn of(stream: &impl IsTerminal) -> Self {
        Self { is_coloured: stream.is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty()) }
    }

    /// `text` in a colour, if there is any.
    pub fn paint(self, text: impl Display, color: Color) -> impl Display {
        text.fg(self.is_coloured.then_some(color))
    }
}

/// As [`printable`], but at most about `limit` characters of it.
pub fn shortened(text: &str, limit: usize) -> Cow<'_, str> {
    printable(&aura_contract::printing::shortened(text, limit)).into_owned().into()
}

/// As [`write_json`], for what is JSON already. It keeps every digit.
pub fn write_json_text(out: &mut impl Write, json: &str) -> std::io::Result<()> {
    write_json(out, &serde_json::from_str::<&RawValue>(json)?)
}

/// Prints an error with its causes. If standard error is closed, the exit status has to tell.
pub fn complain(error: &anyhow::Error) {
    let mut stderr = std::io::stderr();
    let label = Palette::of(&stderr).paint("error", Color::Red);
    _ = writeln!(stderr, "{label}: {}", with_causes(error));
}

/// Prints a line beside a command's output. Unlike `eprintln!`, it does not panic if standard error is closed.
pub fn remark(text: &str) {
    _ = writeln!(std::io::stderr(), "{}", printable(text));
}

/// `count` and `noun`, in the plural if need be.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
