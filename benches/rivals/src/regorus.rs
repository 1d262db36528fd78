//! Regorus, both as its virtual machine and as its interpreter. Each is prepared once and used again.

use anyhow::Result;
use regorus::languages::rego::compiler::Compiler;
use regorus::rvm::RegoVM;
use regorus::{Engine, Value};

const RULE: &str = "data.payment.allow";

pub fn run_machine(policy: &str) -> Result<()> {
    let compiled = engine(policy)?.compile_with_entrypoint(&RULE.into())?;
    let mut machine = RegoVM::new();
    machine.load_program(Compiler::compile_from_policy(&compiled, &[RULE])?);
    crate::serve(|call| {
        machine.set_input(Value::from_json_str(&call.args)?);
        Ok(machine.execute()? == Value::Bool(true))
    })
}

pub fn run_interpreter(policy: &str) -> Result<()> {
    let mut engine = engine(policy)?;
    crate::serve(|call| {
        engine.set_input_json(&call.args)?;
        Ok(engine.eval_rule(RULE.to_owned())? == Value::Bool(true))
    })
}

fn engine(policy: &str) -> Result<Engine> {
    let mut engine = Engine::new();
    engine.add_policy("payment.rego".to_owned(), policy.to_owned())?;
    Ok(engine)
}
