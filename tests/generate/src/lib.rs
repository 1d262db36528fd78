//! Seeded random policies, as source text, and traces for them.
//!
//! Every policy is well typed. Values come from small pools, so that keys collide, and some of them make expressions
//! fail. A seed always gives the same policy and the same traces.
//!
//! ```
//! use aura_generate::{Scenario, Size};
//!
//! let scenario = Scenario::new(7, Size::Small);
//! assert!(scenario.policy.starts_with("policy generated"));
//! assert_eq!(scenario.trace(0, 40), scenario.trace(0, 40));
//! ```

mod dice;
mod expr;
mod flow;
mod json;
mod policy;
mod property;
mod query;
mod scope;
mod toolbox;
mod trace;
pub mod workflow;

use aura_contract::trace::Step;

use dice::Dice;
use policy::Writer;
use toolbox::Toolbox;

/// How much a policy says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Size {
    /// A few shallow rules, mostly obligations, which a prover can reason about.
    Small,
    /// Many deep rules.
    Large,
}

/// A random policy, and what is needed to play against it.
#[derive(Clone, Debug)]
pub struct Scenario {
    /// The policy's source, with no `prove`.
    pub policy: String,
    /// Lines to append to the policy, each one `prove`. Some hold and some do not.
    pub properties: Vec<String>,
    seed: u64,
    toolbox: Toolbox,
}

impl Scenario {
    /// The scenario of that seed.
    pub fn new(seed: u64, size: Size) -> Self {
        let mut dice = Dice::new(seed);
        let toolbox = Toolbox::new(&mut dice, size);
        let mut writer = Writer::new(dice, &toolbox, size);
        let (policy, properties) = (writer.policy(), writer.properties());
        Self { policy, properties, seed, toolbox }
    }

    /// One of its many traces, with that many steps. Every step has a time, and none an expectation.
    pub fn trace(&self, variant: u64, length: usize) -> Vec<Step<'static>> {
        trace::generate(Dice::new(!self.seed.rotate_left(32) ^ variant), &self.toolbox, length)
    }
}

#[cfg(test)]
mod tests {
    use super::{Scenario, Size};

    #[test]
    fn every_policy_and_property_compiles() {
        let mut errors = Vec::new();
        for seed in 0..300 {
            let scenario = Scenario::new(seed, if seed % 2 == 0 { Size::Small } else { Size::Large });
            let source = scenario.policy + &scenario.properties.concat();
            let compilation = aura_compiler::compile_text(&source);
            for diagnostic in compilation.diagnostics.iter().filter(|_| compilation.policy.is_none()) {
                let text = compilation.sources.one_line(diagnostic.primary.span);
                errors.push(format!("seed {seed}: {}: {text}", diagnostic.message));
            }
        }
        assert!(errors.is_empty(), "{}", errors.join("\n"));
    }
}
