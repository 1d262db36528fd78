//! Aura as users run it: as a server, as a hook and as a proxy, each a process of its own.

mod client;
pub mod hooks;
pub mod http;
mod load;
pub mod proxy;
pub mod replicas;
mod server;
pub mod sessions;

/// The stateless rule's tool, under a budget for each recipient. `scope` goes into the query.
fn budget_policy(scope: &str) -> String {
    format!(
        "policy budgets
         node pay0(amount: number, recipient: string, currency: string) {{
           require sized: args.amount > 0 and args.amount <= 500
           require budget: sum(c.args.amount for c in started pay0 {scope} within 1d if c.args.recipient == args.recipient)
             + args.amount <= {BUDGET}
         }}"
    )
}

/// More than any run spends.
const BUDGET: u64 = 1_000_000_000;
