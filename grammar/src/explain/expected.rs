//! Says in a few words which tokens the parser would have taken.

use lalrpop_util::ParseError;

use crate::keyword::Keyword;
use crate::token::{Kind, Token};
use crate::{Span, piece};

/// Sets of terminals that have a name of their own: the terminals that give the set away, its name, and its members.
const GROUPS: &[(&str, &str, &str)] = &[
    (
        "-|null",
        "an expression",
        "NAME NUMBER DURATION STRING null true false ( [ { - not if try started running succeeded failed said",
    ),
    ("null", "a duration", "NAME NUMBER DURATION STRING null true false ("),
    ("map", "a type", "NAME STRING map ( [ {"),
    ("AX", "a formula", "NAME not ( A E AX EX AF EF AG EG"),
    ("EFFECT|*", "a selector", "NAME STRING EFFECT *"),
    ("and", "an operator", "implies or and not == != < <= > >= in from ?? + - * / % . [ ("),
];

/// Terminals as the grammar names them, without quotes.
pub(super) struct Expected(Vec<String>);

impl Expected {
    /// An LALR parser may reduce on a wrong token before it notices, and then lists too few choices. A token that
    /// the grammar does not know stops it at once.
    pub(super) fn after(tokens: &[Token]) -> Self {
        let unknown = Token {
            kind: Kind::Invalid,
            text: "",
            span: Span::default(),
            word: None,
            first_on_line: false,
            flawed: true,
        };
        let terminals = match piece::parse(&[tokens, &[unknown]].concat()) {
            Err(ParseError::UnrecognizedToken { expected, .. }) => expected,
            _ => Vec::new(),
        };
        // Where a name is missing from an edge, the words that a workflow may put before it are no help.
        let terminals = terminals.iter().map(|terminal| terminal.trim_matches('"').to_owned());
        Self(terminals.filter(|terminal| !["each", "fork", "join"].contains(&terminal.as_str())).collect())
    }

    pub(super) fn has(&self, terminal: &str) -> bool {
        self.0.iter().any(|expected| expected == terminal)
    }

    pub(super) fn expression(&self) -> bool {
        self.has("null") && self.has("-")
    }

    pub(super) fn operator(&self) -> bool {
        self.has("and")
    }

    pub(super) fn keywords(&self) -> impl Iterator<Item = Keyword> {
        self.0
            .iter()
            .filter_map(|terminal| Keyword::from_text(if terminal == "ONCE_ACROSS" { "across" } else { terminal }))
    }

    pub(super) fn describe(&self) -> Vec<String> {
        let mut left: Vec<&str> = self.0.iter().map(String::as_str).collect();
        let mut choices = Vec::new();
        for (signs, name, members) in GROUPS {
            if signs.split('|').all(|sign| left.contains(&sign)) {
                left.retain(|terminal| !members.split(' ').any(|member| member == *terminal));
                choices.push((*name).to_owned());
            }
        }
        choices.extend(left.into_iter().map(|terminal| match terminal {
            "NAME" => "a name".to_owned(),
            "EFFECT" => "an effect".to_owned(),
            "NUMBER" => "a number".to_owned(),
            "STRING" => "a string".to_owned(),
            "BODY" => "`{`".to_owned(),
            "across" | "ONCE_ACROSS" => "`across sessions`".to_owned(),
            "on" => "`on failure`".to_owned(),
            "at" if self.has("if") => "`at most`".to_owned(),
            _ => format!("`{terminal}`"),
        }));
        choices
    }
}

/// `a, b or c`
pub(super) fn one_of(choices: &[String]) -> String {
    match choices {
        [others @ .., last] if !others.is_empty() => format!("{} or {last}", others.join(", ")),
        _ => choices.concat(),
    }
}
