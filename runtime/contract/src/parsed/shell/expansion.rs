//! Reads parameters, substitutions and arithmetic, keeping what each does apart from giving text.

use super::lexer::{self, Lexer};
use super::refuse_if;
use super::syntax::{Effect, Expansion, ExpansionKind, Piece, Word, is_name, is_name_letter};
use super::word::Quoting;
use crate::builtin::EvalError;

type Read = Result<(ExpansionKind, Vec<Effect>), EvalError>;

const SPECIAL_PARAMETERS: &str = "@*#?-$!";

impl Lexer<'_> {
    /// Reads the expansion that starts here, if one does.
    pub fn expansion(&mut self, quoting: Quoting) -> Result<Option<Piece>, EvalError> {
        if !matches!(self.peek(), Some('$' | '`')) {
            return Ok(None);
        }
        let start = self.rest;
        refuse_if(self.sees("$["))?;
        let (kind, effects) = if self.eat("`") {
            self.nested(|lexer| lexer.backquotes(quoting))?
        } else if self.eat("$((") {
            (ExpansionKind::Number, self.nested(|lexer| lexer.arithmetic("))"))?)
        } else if self.eat("$(") {
            (ExpansionKind::Output, vec![Effect::Runs(self.nested(|lexer| lexer.script(true))?)])
        } else if self.eat("${") {
            self.nested(|lexer| lexer.braced_parameter(quoting))?
        } else {
            self.expect("$")?;
            let name = match self.peek() {
                Some(first) if first.is_ascii_digit() || SPECIAL_PARAMETERS.contains(first) => self.take()?.into(),
                Some(first) if is_name_letter(first) => self.take_while(is_name_letter),
                next => {
                    // zsh has flags here, as in `$=name`.
                    if matches!(next, Some('=' | '~' | '^' | '+')) {
                        self.needs_bash()?;
                    }
                    self.rest = start;
                    return Ok(None);
                }
            };
            // Bash's passes disagree on which dollar these belong to.
            refuse_if(name == "$" && matches!(self.peek(), Some('(' | '{' | '[' | '\'')))?;
            (parameter_kind(name), Vec::new())
        };
        let (source, is_quoted) = (self.since(start).to_owned(), quoting != Quoting::None);
        Ok(Some(Piece::Expansion(Box::new(Expansion { source, kind, is_quoted, effects }))))
    }

    pub fn process_substitution(&mut self) -> Result<Piece, EvalError> {
        let start = self.rest;
        let effect = if self.take()? == '<' { Effect::Runs } else { Effect::Feeds };
        self.expect("(")?;
        refuse_if(self.sees("("))?;
        let effects = vec![effect(self.nested(|lexer| lexer.script(true))?)];
        let source = self.since(start).to_owned();
        Ok(Piece::Expansion(Box::new(Expansion { source, kind: ExpansionKind::Pipe, is_quoted: true, effects })))
    }

    fn backquotes(&mut self, quoting: Quoting) -> Read {
        let mut text = String::new();
        loop {
            match self.take()? {
                '`' => break,
                '\\' => match (self.take_raw()?, quoting) {
                    ('"', Quoting::Document) => return Err(EvalError),
                    (letter @ ('$' | '`' | '\\'), _) | (letter @ '"', Quoting::Double) => text.push(letter),
                    (letter, _) => text.extend(['\\', letter]),
                },
                letter => text.push(letter),
            }
        }
        Ok((ExpansionKind::Output, vec![Effect::Runs(lexer::parse(&text, self.dialect, self.depth)?)]))
    }

    fn braced_parameter(&mut self, quoting: Quoting) -> Read {
        let is_length = !self.sees("#}") && self.eat("#");
        let is_indirect = !self.sees("!}") && self.eat("!");
        let name = match self.peek() {
            Some(first) if SPECIAL_PARAMETERS.contains(first) => self.take()?.into(),
            _ => self.take_while(is_name_letter),
        };
        refuse_if(name.is_empty() || name == "$" && !self.sees("}"))?;
        let is_whole_array = self.eat("[@]") || self.eat("[*]");
        // An indirect name may hold a subscript, and so a substitution. `${!name[@]}` only lists keys.
        refuse_if(is_indirect && !(is_whole_array && self.sees("}")))?;
        let mut effects = if self.eat("[") { self.arithmetic("]")? } else { Vec::new() };
        if self.eat("}") {
            let kind = if is_length { ExpansionKind::Number } else { parameter_kind(name) };
            return Ok((if is_indirect { ExpansionKind::Other } else { kind }, effects));
        }
        refuse_if(is_length)?;
        let has_colon = self.eat(":");
        match self.peek().ok_or(EvalError)? {
            '=' => effects.push(Effect::AssignsText(name)),
            '-' | '?' | '+' => {}
            _ if has_colon => {
                effects.extend(self.arithmetic("}")?);
                return Ok((ExpansionKind::Other, effects));
            }
            '#' | '%' | '/' | '^' | ',' => {}
            '@' => refuse_if(self.sees("@P"))?,
            _ => return Err(EvalError),
        }
        effects.extend(self.operand(quoting)?.into_effects());
        Ok((ExpansionKind::Other, effects))
    }

    /// Reads the rest of `${name…}`.
    fn operand(&mut self, quoting: Quoting) -> Result<Word, EvalError> {
        let mut word = Word::default();
        while !self.eat("}") {
            refuse_if(self.sees_process_substitution())?;
            if quoting == Quoting::None {
                self.piece(&mut word)?;
            } else if self.eat("\"") {
                // Bash drops these quotes and some backslashes, and expands what is left.
                let start = self.rest;
                self.double_quotation(&mut word, Quoting::Document)?;
                refuse_if(self.since(start).contains('\\') || self.since(start).ends_with("$\""))?;
            } else {
                // Whether a single quote quotes here depends on the operator and on the shell's mode.
                refuse_if(self.sees("'") || self.sees("$\""))?;
                self.quoted_piece(&mut word, "", Quoting::Document)?;
            }
        }
        Ok(word)
    }

    /// Reads an expression through `end`. If it assigns anything, every name in it counts as assigned.
    pub fn arithmetic(&mut self, end: &str) -> Result<Vec<Effect>, EvalError> {
        let (mut effects, mut names, mut operators) = (Vec::new(), Vec::new(), String::new());
        let mut open = 0_usize;
        let mut follows_operand = false;
        while open > 0 || !self.eat(end) {
            let letter = self.peek().ok_or(EvalError)?;
            let is_operand = is_name_letter(letter) || matches!(letter, '$' | '`');
            // Operands that touch spell a name that is not in the line.
            refuse_if(is_operand && follows_operand)?;
            follows_operand = is_operand;
            operators.push(if is_operand { 'a' } else { letter });
            if is_name_letter(letter) {
                names.extend(Some(self.take_while(is_name_letter)).filter(|name| is_name(name)));
            } else if let Some(Piece::Expansion(expansion)) = self.expansion(Quoting::Document)? {
                effects.extend(evaluated(*expansion)?);
            } else {
                match self.take()? {
                    '(' | '[' => open += 1,
                    ')' | ']' => open = open.checked_sub(1).ok_or(EvalError)?,
                    '#' => refuse_if(!operators.ends_with("a#"))?,
                    letter => refuse_if(!" \t\n+-*/%<>=!~&|^?:,;".contains(letter))?,
                }
            }
        }
        let operators = operators.replace("<<=", "=").replace(">>=", "=");
        let operators = ["==", "!=", "<=", ">="].iter().fold(operators, |text, test| text.replace(test, " "));
        if ["=", "++", "--"].iter().any(|operator| operators.contains(operator)) {
            effects.extend(names.iter().cloned().map(Effect::AssignsNumber));
        }
        effects.extend(names.into_iter().map(Effect::Evaluates));
        Ok(effects)
    }
}

fn parameter_kind(name: String) -> ExpansionKind {
    match name.as_str() {
        "#" | "?" | "$" | "!" => ExpansionKind::Number,
        _ if is_name(&name) => ExpansionKind::Variable(name),
        _ => ExpansionKind::Other,
    }
}

/// The effects of an expansion whose text is then evaluated as arithmetic.
fn evaluated(Expansion { kind, mut effects, .. }: Expansion) -> Result<Vec<Effect>, EvalError> {
    match kind {
        ExpansionKind::Number => {}
        ExpansionKind::Variable(name) => effects.push(Effect::Evaluates(name)),
        ExpansionKind::Output => {
            let Some(Effect::Runs(script)) = effects.pop() else { return Err(EvalError) };
            effects.push(Effect::EvaluatesOutput(script));
        }
        ExpansionKind::Pipe | ExpansionKind::Other => return Err(EvalError),
    }
    Ok(effects)
}
