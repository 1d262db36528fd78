//! Names and other people's words, as they are shown.

use aura_contract::printing::shortened;
use aura_grammar::statement::is_identifier;
use lsp_types::{MarkupContent, MarkupKind};

/// How many characters of a description are shown.
const DESCRIPTION_LENGTH: usize = 2000;

/// A name as it is written after a dot.
pub fn field_name(name: &str) -> String {
    if is_identifier(name) { name.to_owned() } else { format!("`{name}`") }
}

/// Markdown, put together so that no text from a policy or a tool list can become a link, an image or HTML.
#[derive(Default)]
pub struct Markdown(Vec<String>);

impl Markdown {
    pub fn code(mut self, code: &str) -> Self {
        let longest_run = code.split(|character| character != '`').map(str::len).max().unwrap_or(0);
        let fence = "`".repeat(3.max(longest_run + 1));
        self.0.push(format!("{fence}aura\n{code}\n{fence}"));
        self
    }

    /// Words, of which only `code spans` keep their meaning.
    pub fn prose(mut self, text: Option<&str>) -> Self {
        let Some(text) = text.map(|text| shortened(text, DESCRIPTION_LENGTH)) else { return self };
        let lines: Vec<_> = text.split(['\n', '\r']).map(|line| escaped(line.trim())).collect();
        self.0.push(lines.join("  \n"));
        self
    }

    pub fn finish(self) -> Option<MarkupContent> {
        (!self.0.is_empty()).then(|| MarkupContent { kind: MarkupKind::Markdown, value: self.0.join("\n\n") })
    }
}

fn escaped(line: &str) -> String {
    let parts: Vec<_> = line.split('`').collect();
    let has_spans = parts.len() % 2 == 1 && !line.contains("``");
    let mut escaped = String::new();
    for (position, part) in parts.iter().enumerate() {
        if has_spans && position % 2 == 1 {
            escaped.extend(["`", part, "`"]);
            continue;
        }
        escaped.push_str(if position > 0 && !has_spans { "\\`" } else { "" });
        for character in part.chars() {
            escaped.extend("\\[]<>*#&~|".contains(character).then_some('\\'));
            escaped.push(character);
        }
    }
    escaped
}
