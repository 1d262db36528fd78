//! What the benchmarks and `aura-rivals` share: a round of calls, and what came of it. Each travels as a line of JSON.

use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
pub struct Call {
    pub tool: String,
    /// As JSON text, whose parsing is part of the work.
    pub args: String,
    /// In seconds. Only rules on history read it.
    pub at: i64,
}

#[derive(Serialize, Deserialize)]
pub struct Played {
    pub elapsed: std::time::Duration,
    /// The verdict on each call.
    pub allowed: Vec<bool>,
}

/// The arguments of the stateless rule, read in the quickest way that serde has.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Payment<'a> {
    pub amount: f64,
    pub recipient: &'a str,
    pub currency: &'a str,
}

/// Times `decide` on each item.
pub fn play<T>(items: &[T], mut decide: impl FnMut(&T) -> anyhow::Result<bool>) -> anyhow::Result<Played> {
    let mut allowed = Vec::with_capacity(items.len());
    let start = std::time::Instant::now();
    for item in items {
        allowed.push(decide(std::hint::black_box(item))?);
    }
    Ok(Played { elapsed: start.elapsed(), allowed })
}
