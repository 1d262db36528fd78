//! A safe starting policy and its test, for `aura init`.
//!
//! Whoever wrote a tool chose its name, description and annotations. A name reaches the policy only as a name, a
//! description not at all, and an annotation alone never lets a call pass.

mod coding;
mod kind;
mod parameters;
mod policy;
mod recorded;
mod sample;
mod test;
mod tools;
mod words;

pub use self::coding::AGENTS;
pub use self::tools::{Toolset, tool_list};

/// The text of a new policy, and of its test.
pub struct Starter {
    /// The `.aura` file.
    pub policy: String,
    /// The trace.
    pub test: String,
    /// What it permits, in a sentence.
    pub summary: String,
}

impl Starter {
    /// The policy for these tools. `import` is the path of their list, as the policy has to give it.
    pub fn for_tools(name: &str, tools: &Toolset, import: Option<&str>) -> Self {
        Self { policy: policy::text(name, tools, import), test: test::text(tools), summary: policy::summary(tools) }
    }

    /// The policy for one of the [`AGENTS`].
    pub fn for_agent(name: &str, agent: &str) -> Option<Self> {
        coding::starter(name, agent)
    }
}

/// A name for a policy that is made of the ASCII letters and digits of any text, if it has some.
pub fn policy_name(text: &str) -> Option<String> {
    const MAX_LENGTH: usize = 60;
    let words = text.split(|char: char| !char.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let name: String = words.collect::<Vec<_>>().join("_").to_ascii_lowercase().chars().take(MAX_LENGTH).collect();
    tools::spelling(&name)
}
