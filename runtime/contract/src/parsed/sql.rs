//! `sql(s)`: what a text of PostgreSQL statements does, and to which tables.
//!
//! The lexer finds comments, strings and the ends of statements by PostgreSQL's own rules, so `sqlparser` never has to.
//! That parser takes more than PostgreSQL does and can read a keyword as a name, so words are checked as well as trees.

mod functions;
mod lexer;
mod survey;
#[cfg(test)]
mod tests;

use sqlparser::dialect::PostgreSqlDialect;
use sqlparser::parser::Parser;
use sqlparser::tokenizer::Token;

use self::lexer::Statement;
use self::survey::Survey;
use super::{record, refuse_if};
use crate::Value;
use crate::builtin::EvalError;

/// Bytes of a text.
pub const MAX_BYTES: usize = 256 << 10;

/// Brackets and `CASE`s inside each other.
pub const MAX_DEPTH: usize = 20;

/// Words and operators of one expression, with those of the expressions around it. This bounds the depth of a tree.
pub const MAX_CHAIN: usize = 2000;

/// The parser recurses at each join that has no condition yet, and there it does not watch its stack.
const JOINS_ON_ANY_STACK: usize = 3;
const STACK_PER_JOIN: usize = 64 << 10;
const SPARE_STACK: usize = 8 << 20;

/// A record of `read_only`, `kinds` and `tables`. The last is [`Value::Unreadable`] if the list might be incomplete.
pub fn parse(text: &str) -> Result<Value, EvalError> {
    refuse_if(text.len() > MAX_BYTES)?;
    let statements = lexer::statements(text)?;
    refuse_if(statements.is_empty())?;
    let joins = |statement: &Statement| statement.tokens.iter().filter(|token| token.ends_with("join")).count();
    let joins = statements.iter().map(joins).max().unwrap_or(0).min(MAX_CHAIN);
    if joins <= JOINS_ON_ANY_STACK {
        return read(&statements);
    }
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(SPARE_STACK + joins * STACK_PER_JOIN);
        thread.spawn_scoped(scope, || read(&statements)).map_err(|_| EvalError)?.join().map_err(|_| EvalError)?
    })
}

fn read(statements: &[Statement]) -> Result<Value, EvalError> {
    let mut survey = Survey::default();
    for statement in statements {
        let mut parser = Parser::new(&PostgreSqlDialect {}).try_with_sql(&statement.text).map_err(|_| EvalError)?;
        let tree = parser.parse_statement().map_err(|_| EvalError)?;
        refuse_if(parser.peek_token_ref().token != Token::EOF)?;
        survey.statement(&tree, &statement.tokens)?;
    }
    let strings = |texts: &[String]| Value::list(texts.iter().map(|text| text.as_str().into()));
    Ok(record([
        ("kinds", strings(&survey.kinds)),
        ("read_only", (!survey.may_write).into()),
        ("tables", if survey.hides_tables { Value::Unreadable } else { strings(&survey.tables) }),
    ]))
}

/// About the most memory that [`parse`] takes for this text, in bytes. Its time is in proportion.
pub fn cost(text: &str) -> u64 {
    (16 << 10) + 1024 * text.len().min(MAX_BYTES) as u64
}
