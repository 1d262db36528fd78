//! Splits a script into tokens for `brush-parser`'s grammar, bounding its nesting on the way.
//!
//! That crate's own tokenizer and word parser backtrack exponentially, panic on long numbers, and differ from bash on
//! quotes, comments and here-documents inside substitutions. So the grammar sees only operators, keywords and numbers
//! that stand for units.

use brush_parser::{ParserOptions, SourceSpan, Token};

use super::here::Pending;
use super::syntax::{Dialect, Piece, RESERVED, Redirect, Script, Unit, Word, is_digits};
use super::{MAX_DEPTH, refuse_if};
use crate::builtin::EvalError;

/// The grammar reads the last item of a `case` twice, so each level doubles its work.
const MAX_CASE_DEPTH: usize = 3;

const REDIRECTIONS: &[&str] = &["&>>", "&>", "<<<", "<<-", "<<", "<>", "<&", "<", ">>", ">|", ">&", ">"];
const OPERATORS: &[&str] = &[";;&", ";;", ";&", ";", "&&", "&", "||", "|&", "|", "(", ")", "\n"];

/// A position in a script. Reading skips line continuations, as bash does before it splits tokens.
pub struct Lexer<'a> {
    pub rest: &'a str,
    pub dialect: Dialect,
    pub depth: usize,
}

/// The tokens of one script, so far.
#[derive(Default)]
struct Tokens {
    tokens: Vec<Token>,
    units: Vec<Unit>,
    /// What closes each construct that is open.
    open: Vec<&'static str>,
    documents: Vec<Pending>,
    /// Whether a keyword here would be an ordinary word.
    within_command: bool,
}

pub fn parse(text: &str, dialect: Dialect, depth: usize) -> Result<Script, EvalError> {
    // Bash drops the first of these, and uses the others to mark its own quoting.
    refuse_if(text.contains(['\0', '\x01', '\x7f']))?;
    Lexer { rest: text, dialect, depth }.script(false)
}

impl Lexer<'_> {
    pub fn peek(&mut self) -> Option<char> {
        self.rest = self.rest.trim_start_matches("\\\n");
        self.rest.chars().next()
    }

    pub fn take(&mut self) -> Result<char, EvalError> {
        self.peek();
        self.take_raw()
    }

    pub fn take_raw(&mut self) -> Result<char, EvalError> {
        let mut letters = self.rest.chars();
        let letter = letters.next().ok_or(EvalError)?;
        self.rest = letters.as_str();
        Ok(letter)
    }

    pub fn take_while(&mut self, test: impl Fn(char) -> bool) -> String {
        std::iter::from_fn(|| self.peek().filter(|letter| test(*letter)).and_then(|_| self.take().ok())).collect()
    }

    pub fn eat(&mut self, text: &str) -> bool {
        self.peek();
        let start = self.rest;
        let found = text.chars().all(|letter| self.take().is_ok_and(|taken| taken == letter));
        if !found {
            self.rest = start;
        }
        found
    }

    pub fn sees(&mut self, text: &str) -> bool {
        Lexer { ..*self }.eat(text)
    }

    pub fn expect(&mut self, text: &str) -> Result<(), EvalError> {
        refuse_if(!self.eat(text))
    }

    pub fn needs_bash(&self) -> Result<(), EvalError> {
        refuse_if(self.dialect != Dialect::Bash)
    }

    pub fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T, EvalError>) -> Result<T, EvalError> {
        self.deepen()?;
        let result = read(self);
        self.depth -= 1;
        result
    }

    fn deepen(&mut self) -> Result<(), EvalError> {
        self.depth += 1;
        refuse_if(self.depth > MAX_DEPTH)
    }

    fn skip_blanks(&mut self) {
        self.take_while(|letter| matches!(letter, ' ' | '\t'));
    }

    fn skip_blanks_and_comment(&mut self) {
        self.skip_blanks();
        if self.peek() == Some('#') {
            self.rest = self.rest.trim_start_matches(|letter| letter != '\n');
        }
    }

    /// Reads to the end of the text or, in a substitution, through its `)`.
    pub fn script(&mut self, in_substitution: bool) -> Result<Script, EvalError> {
        let mut out = Tokens::default();
        loop {
            self.skip_blanks_and_comment();
            let ended = if in_substitution { out.open.is_empty() && self.eat(")") } else { self.peek().is_none() };
            if ended {
                break;
            }
            let (start, awaited_documents) = (self.rest, !out.documents.is_empty());
            self.token(&mut out)?;
            if out.last(0) == "\n" {
                for pending in std::mem::take(&mut out.documents) {
                    let Some(Unit::Redirect(redirect)) = out.units.get_mut(pending.unit) else { return Err(EvalError) };
                    redirect.target = self.document(&pending, in_substitution)?;
                }
            } else if awaited_documents {
                // Versions of bash disagree on whether a document starts at a line break inside a substitution.
                let source = self.since(start);
                refuse_if(source.contains('\n') && source.contains(['(', '`', '[']))?;
            }
        }
        refuse_if(!out.open.is_empty() || !out.documents.is_empty())?;
        let program = brush_parser::parse_tokens(&out.tokens, &ParserOptions::default()).map_err(|_| EvalError)?;
        Ok(Script { program, units: out.units })
    }

    /// What has been read since `start` was the rest.
    pub fn since<'s>(&self, start: &'s str) -> &'s str {
        start.get(..start.len().saturating_sub(self.rest.len())).unwrap_or_default()
    }

    fn token(&mut self, out: &mut Tokens) -> Result<(), EvalError> {
        if self.eat("((") {
            self.needs_bash()?;
            refuse_if(out.within_command && out.last(0) != "for")?;
            let effects = self.arithmetic("))")?;
            out.unit(Unit::Arithmetic(effects));
            return Ok(());
        }
        if let Some(operator) = self.redirection_operator() {
            return self.redirect(None, operator, out);
        }
        if let Some(operator) = OPERATORS.iter().find(|operator| self.eat(operator)) {
            return self.operator(operator, out);
        }
        let word = self.word()?;
        let bare = word.bare().unwrap_or_default();
        if matches!(self.peek(), Some('<' | '>')) {
            refuse_if(word.0.first().and_then(Piece::bare) == Some('{') && bare != "{}")?;
            if is_digits(&bare) {
                refuse_if(bare.len() > if self.dialect == Dialect::Bash { 4 } else { 1 })?;
                let operator = self.redirection_operator().ok_or(EvalError)?;
                return self.redirect(bare.parse().ok(), operator, out);
            }
        }
        if let Some((name, [])) = word.assignment()
            && self.eat("(")
        {
            let elements = self.array()?;
            out.unit(Unit::Array(name, elements));
        } else if bare == "[[" && !out.within_command {
            let words = self.test()?;
            out.unit(Unit::Test(words));
        } else if !self.keyword(&bare, out)? {
            out.unit(Unit::Word(word));
        }
        Ok(())
    }

    fn operator(&mut self, operator: &str, out: &mut Tokens) -> Result<(), EvalError> {
        if operator == "(" {
            refuse_if(out.last(0).starts_with("a="))?;
            self.deepen()?;
            out.open.push(")");
            // The grammar would take `( (` for arithmetic.
            if out.last(0) == "(" {
                out.operator("\n");
            }
        } else if operator == ")" && out.open.pop_if(|closer| *closer == ")").is_some() {
            self.depth -= 1;
        }
        out.operator(if operator == "|&" { "|" } else { operator });
        out.within_command = false;
        Ok(())
    }

    /// Adds the word if it is a keyword here.
    fn keyword(&mut self, word: &str, out: &mut Tokens) -> Result<bool, EvalError> {
        self.skip_blanks();
        let next = self.peek();
        let is_keyword = match (word, out.last(1)) {
            ("in", "for" | "case") | ("do", "for") | ("{", "function") => true,
            ("esac", _) if out.last(0) == "in" => out.last(2) == "case",
            _ if out.within_command => false,
            ("time", _) => next == Some('(') || self.sees("{ "),
            ("}" | "fi" | "done" | "esac", _) => out.open.last() == Some(&word),
            ("coproc" | "select", _) => return Err(EvalError),
            _ => RESERVED.contains(&word),
        };
        if !is_keyword {
            return Ok(false);
        }
        // The grammar would take this `esac` for a pattern.
        refuse_if(word == "esac" && matches!(next, Some(')' | '|')))?;
        let closer = match word {
            "{" => Some("}"),
            "if" => Some("fi"),
            "for" | "while" | "until" => Some("done"),
            "case" => Some("esac"),
            _ => None,
        };
        if let Some(closer) = closer {
            self.deepen()?;
            out.open.push(closer);
            refuse_if(out.open.iter().filter(|closer| **closer == "esac").count() > MAX_CASE_DEPTH)?;
        } else if out.open.pop_if(|closer| *closer == word).is_some() {
            self.depth -= 1;
        }
        out.tokens.push(Token::Word(word.to_owned(), SourceSpan::default()));
        out.within_command = matches!(word, "for" | "case" | "in" | "function");
        Ok(true)
    }

    fn redirection_operator(&mut self) -> Option<&'static str> {
        if self.sees_process_substitution() {
            return None;
        }
        REDIRECTIONS.iter().copied().find(|operator| self.eat(operator))
    }

    fn redirect(&mut self, descriptor: Option<u32>, operator: &'static str, out: &mut Tokens) -> Result<(), EvalError> {
        self.skip_blanks_and_comment();
        // Bash ends the token at this dash, so that `>&-rm` runs `rm`.
        let closes = operator.ends_with('&') && self.eat("-");
        let target = if closes { Word(vec![Piece::Bare('-')]) } else { self.word()? };
        if closes {
            refuse_if(self.peek().is_some_and(|next| !" \t\n;&|)".contains(next)))?;
        } else if operator.starts_with('&') {
            // Other shells end the command at the `&`.
            self.skip_blanks();
            if self.peek().is_some_and(|next| !"\n;&|)".contains(next)) {
                self.needs_bash()?;
            }
        }
        let mut is_verbatim = false;
        if matches!(operator, "<<" | "<<-") {
            let pending = Pending::new(out.units.len(), &target, operator == "<<-")?;
            is_verbatim = pending.is_verbatim;
            out.documents.push(pending);
        }
        out.operator("<");
        out.unit(Unit::Redirect(Redirect { descriptor, operator, target, is_verbatim }));
        Ok(())
    }

    fn array(&mut self) -> Result<Vec<Word>, EvalError> {
        self.needs_bash()?;
        let mut elements = Vec::new();
        loop {
            self.skip_blanks_and_comment();
            if self.eat(")") {
                refuse_if(self.peek().is_some_and(|next| !" \t\n;&|)".contains(next)))?;
                return Ok(elements);
            }
            if !self.eat("\n") {
                refuse_if(self.peek() == Some('['))?;
                elements.push(self.word()?);
            }
        }
    }

    fn test(&mut self) -> Result<Vec<Word>, EvalError> {
        self.needs_bash()?;
        let mut words: Vec<Word> = Vec::new();
        loop {
            self.skip_blanks();
            refuse_if(self.peek() == Some('#'))?;
            if words.last().and_then(Word::bare).is_some_and(|operator| operator == "=~") {
                // After `-n` the `=~` is an operand, and what follows it may end the test.
                refuse_if(self.sees("]]") || self.sees("|"))?;
                words.push(self.regular_expression()?);
            } else if self.sees_process_substitution()
                || !["&&", "||", "(", ")", "<", ">", "\n"].iter().any(|operator| self.eat(operator))
            {
                let word = self.word()?;
                if word.bare().is_some_and(|text| text == "]]") {
                    return Ok(words);
                }
                words.push(word);
            }
        }
    }
}

impl Tokens {
    /// The text of the token that is this many before the last.
    fn last(&self, back: usize) -> &str {
        self.tokens.iter().rev().nth(back).map_or("", Token::to_str)
    }

    fn operator(&mut self, operator: &str) {
        self.tokens.push(Token::Operator(operator.to_owned(), SourceSpan::default()));
    }

    fn unit(&mut self, unit: Unit) {
        let assigns = match &unit {
            Unit::Word(word) => word.assignment().is_some(),
            other => matches!(other, Unit::Array(..)),
        };
        // A token of digits alone would be taken for a descriptor.
        let token = format!("{}+{}", if assigns { "a=" } else { "" }, self.units.len());
        self.tokens.push(Token::Word(token, SourceSpan::default()));
        self.within_command = !matches!(unit, Unit::Test(_) | Unit::Arithmetic(_));
        self.units.push(unit);
    }
}
