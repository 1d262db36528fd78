//! Runs one rival engine. For each round that arrives on standard input, it answers with the time and the verdicts.
//!
//! Usage: `aura-rivals ENGINE TEXT…`, where the texts are the policy and any schemas.

mod cedar;
mod cel;
mod dogwood;
mod regorus;
#[path = "../../src/round.rs"]
mod round;

use anyhow::{Result, bail};

use crate::round::Call;

/// The same as in the benchmarks' own process.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["cedar", policies] => cedar::run(policies),
        ["cel", expression] => cel::run(expression),
        ["regorus-machine", policy] => regorus::run_machine(policy),
        ["regorus-interpreter", policy] => regorus::run_interpreter(policy),
        ["dogwood", policies, actions, events] => dogwood::run(policies, actions, events),
        _ => bail!("this program is run by `make bench`"),
    }
}

fn serve(mut decide: impl FnMut(&Call) -> Result<bool>) -> Result<()> {
    for line in std::io::stdin().lines() {
        let calls: Vec<Call> = serde_json::from_str(&line?)?;
        println!("{}", serde_json::to_string(&round::play(&calls, &mut decide)?)?);
    }
    Ok(())
}
