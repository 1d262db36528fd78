//! Reads what the layout depends on: tokens, comments, and how they make up declarations.

use std::mem::take;

use super::gap::{Comment, Gap};
use super::layout::Doc;
use crate::SyntaxError;
use crate::statement::{Class, Statement, Word, statements};

/// A file without its trailing commas.
pub(super) struct Tokens<'a> {
    pub declarations: Vec<Declaration<'a>>,
    /// What follows the last token.
    pub end: Gap<'a>,
}

pub(super) struct Declaration<'a> {
    /// Up to the body.
    pub head: Vec<Token<'a>>,
    pub body: Option<Body<'a>>,
}

pub(super) struct Body<'a> {
    pub before_open: Gap<'a>,
    pub lines: Vec<Vec<Token<'a>>>,
    pub before_close: Gap<'a>,
}

pub(super) struct Token<'a> {
    pub word: Word<'a>,
    pub before: Gap<'a>,
    /// How many tokens further on its closing bracket is; 0 if it opens none.
    pub reach: usize,
}

impl<'a> Token<'a> {
    pub fn is(&self, text: &str) -> bool {
        self.word.is(text)
    }

    pub fn is_any(&self, texts: &[&str]) -> bool {
        texts.iter().any(|text| self.is(text))
    }

    pub fn doc(&self) -> Doc<'a> {
        Doc::text(self.word.text)
    }
}

/// The tokens that stand in no bracket, opening brackets included, with their positions.
pub(super) fn outermost<'t, 'a>(tokens: &'t [Token<'a>]) -> impl Iterator<Item = (usize, &'t Token<'a>)> {
    let at = |position: usize| tokens.get(position).map(|token| (position, token));
    std::iter::successors(at(0), move |(position, token)| at(position + token.reach + 1))
}

impl<'a> Tokens<'a> {
    pub fn of(text: &'a str) -> Result<Self, Vec<SyntaxError>> {
        let (parsed, statements) = statements(text);
        if !parsed.errors.is_empty() {
            return Err(parsed.errors);
        }
        let mut reader = Reader { rest: text, offset: 0 };
        let mut declarations = Vec::new();
        let mut statements = statements.iter().peekable();
        while let Some(statement) = statements.next() {
            let mut head = reader.statement(statement);
            let body = head.pop_if(|last| last.word.class == Class::Body).map(|open| {
                let lines = std::iter::from_fn(|| statements.next_if(|line| line.is_nested));
                let lines = lines.map(|line| reader.statement(line)).collect();
                let before_close = reader.gap();
                reader.skip(1);
                Body { before_open: open.before, lines, before_close }
            });
            let body = body.or_else(|| state_keys(&mut head));
            declarations.push(Declaration { head, body });
        }
        Ok(Self { declarations, end: reader.gap() })
    }

    /// Whether both have the same statements, tokens and comments, with each comment before the same token.
    pub fn says_the_same_as(&self, other: &Self) -> bool {
        self.content().eq(other.content())
    }

    fn content(&self) -> impl Iterator<Item = (Option<Class>, &'a str)> {
        let comments = |gap: &Gap<'a>| gap.comments().map(|text| (None, text)).collect::<Vec<_>>();
        let statement = move |tokens: &Vec<Token<'a>>| {
            let mut content = vec![(None, "statement")];
            for token in tokens {
                content.extend(comments(&token.before));
                content.push((Some(token.word.class), token.word.text));
            }
            content
        };
        let declarations = self.declarations.iter().flat_map(move |Declaration { head, body }| {
            let mut content = statement(head);
            if let Some(body) = body {
                content.extend(comments(&body.before_open).into_iter().chain([(None, "{")]));
                content.extend(body.lines.iter().flat_map(statement));
                content.extend(comments(&body.before_close).into_iter().chain([(None, "}")]));
            }
            content
        });
        declarations.chain(comments(&self.end))
    }
}

/// The keys of `state { … }` are laid out as a body, so the comma that each may have after it is a trailing one.
fn state_keys<'a>(head: &mut Vec<Token<'a>>) -> Option<Body<'a>> {
    head.first().filter(|keyword| keyword.is("state"))?;
    let before_close = head.pop()?.before;
    let mut inside = head.split_off(2);
    let before_open = head.pop()?.before;
    let colons = outermost(&inside).filter(|(_, token)| token.is(":")).map(|(at, _)| at);
    let starts: Vec<_> = colons.map(|at| if at >= 2 && inside[at - 2].is("input") { at - 2 } else { at - 1 }).collect();
    let mut lines: Vec<_> = starts.into_iter().rev().map(|start| inside.split_off(start)).collect();
    lines.reverse();
    lines.iter_mut().for_each(|line| _ = line.pop_if(|last| last.is(",")));
    Some(Body { before_open, lines, before_close })
}

/// Goes through the text in step with its tokens.
struct Reader<'a> {
    rest: &'a str,
    offset: usize,
}

impl<'a> Reader<'a> {
    fn skip(&mut self, bytes: usize) -> &'a str {
        let (skipped, rest) = self.rest.split_at_checked(bytes).unwrap_or((self.rest, ""));
        (self.rest, self.offset) = (rest, self.offset + skipped.len());
        skipped
    }

    fn skip_while(&mut self, test: impl Fn(char) -> bool) -> &'a str {
        self.skip(self.rest.find(|character| !test(character)).unwrap_or(self.rest.len()))
    }

    fn gap(&mut self) -> Gap<'a> {
        let (mut gap, is_first) = (Gap::default(), self.offset == 0);
        loop {
            let space = self.skip_while(|character| matches!(character, ' ' | '\t' | '\r' | '\n' | '\u{feff}'));
            let line_ends = space.matches(['\r', '\n']).count() - space.matches("\r\n").count();
            if !self.rest.starts_with("//") {
                gap.is_detached = line_ends > 1 && !gap.lines.is_empty();
                return gap;
            }
            let text = self.skip_while(|character| !matches!(character, '\r' | '\n')).trim_end();
            if line_ends == 0 && !is_first {
                gap.trailing = Some(text);
            } else {
                gap.lines.push(Comment { text, follows_blank: line_ends > 1 });
            }
        }
    }

    /// A comma stays at the end of its line and an operator goes to the start of the next, so comments step past them.
    fn statement(&mut self, statement: &Statement<'a>) -> Vec<Token<'a>> {
        let mut tokens = Vec::<Token>::with_capacity(statement.words.len());
        let mut open = Vec::new();
        for &word in &statement.words {
            let mut before = self.gap();
            self.skip(word.text.len());
            match tokens.last_mut() {
                Some(comma) if comma.is(",") => {
                    comma.before.absorb(before);
                    before = take(&mut comma.before);
                }
                Some(operator) if operator.is_any(&["and", "or", "implies", "+"]) => {
                    operator.before.absorb(take(&mut before))
                }
                _ => {}
            }
            if word.class == Class::Close {
                tokens.pop_if(|last| last.is(","));
                if let Some(opener) = open.pop() {
                    let reach = tokens.len() - opener;
                    let opener: &mut Token = &mut tokens[opener];
                    opener.reach = reach;
                }
            } else if word.class == Class::Open {
                open.push(tokens.len());
            }
            tokens.push(Token { word, before, reach: 0 });
        }
        tokens
    }
}
