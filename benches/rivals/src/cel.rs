//! CEL, compiled once, with variables that borrow from the arguments' text.

use std::sync::Arc;

use anyhow::{Result, anyhow};
use cel::common::types::{CelDouble, CelString};
use cel::common::value::CowVal;
use cel::context::VariableResolver;
use cel::{Context, Env, Value};

use crate::round::Payment;

struct Variables<'a> {
    amount: CelDouble,
    recipient: CelString<'a>,
    currency: CelString<'a>,
}

impl VariableResolver for Variables<'_> {
    fn resolve<'b>(&'b self, variable: &str) -> Option<CowVal<'b, 'b>> {
        match variable {
            "amount" => Some(CowVal::Borrowed(&self.amount)),
            "recipient" => Some(CowVal::Borrowed(&self.recipient)),
            "currency" => Some(CowVal::Borrowed(&self.currency)),
            _ => None,
        }
    }
}

pub fn run(expression: &str) -> Result<()> {
    let environment = Arc::new(Env::stdlib());
    let program = environment.compile(expression).map_err(|error| anyhow!("{error}"))?;
    let root = Context::with_env(environment);
    crate::serve(|call| {
        let Ok(Payment { amount, recipient, currency }) = serde_json::from_str(&call.args) else { return Ok(false) };
        let variables = Variables { amount: amount.into(), recipient: recipient.into(), currency: currency.into() };
        let mut scope = root.new_inner_scope();
        scope.set_variable_resolver(&variables);
        Ok(matches!(program.execute(&scope), Ok(Value::Bool(true))))
    })
}
