//! Which calls a selector takes.

use serde::{Deserialize, Serialize};

use crate::Text;

/// A node's position in its policy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct NodeId(pub u32);

impl NodeId {
    /// Every policy has the node `end`, declared or not, and it comes first.
    pub const END: Self = Self(0);

    /// The position, for indexing.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A set of labels, origins or effects, by their positions in the policy.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct NameSet(pub u64);

impl NameSet {
    /// The set with that one position.
    pub fn of(index: usize) -> Self {
        Self(if index < 64 { 1 << index } else { 0 })
    }

    /// Both sets together.
    #[must_use]
    pub fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// Whether the sets share a member.
    pub fn intersects(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    /// Whether the position is a member.
    pub fn contains(self, index: usize) -> bool {
        self.intersects(Self::of(index))
    }

    /// The positions, in order.
    pub fn iter(self) -> impl Iterator<Item = usize> {
        (0..64).filter(move |&index| self.contains(index))
    }
}

/// A resolved selector.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Selector {
    /// Sorted by node, with no node twice.
    pub members: Vec<(NodeId, Which)>,
}

impl Selector {
    /// Which calls of the node it takes, if any.
    pub fn member(&self, node: NodeId) -> Option<&Which> {
        let index = self.members.binary_search_by_key(&node, |(member, _)| *member).ok()?;
        self.members.get(index).map(|(_, which)| which)
    }

    /// Whether it takes a call of this node and tool that has these effects.
    pub fn takes(&self, node: NodeId, tool: &str, effects: NameSet) -> bool {
        self.member(node).is_some_and(|which| which.takes(tool, effects))
    }
}

/// Some or all calls of one node.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Which {
    /// Every call.
    All,
    /// The calls that have one of the effects or, under `node *`, whose tool matches one of the globs.
    Some {
        /// Effects that the node has only for some calls.
        effects: NameSet,
        /// Patterns for the tool's own name.
        globs: Vec<Text>,
    },
}

impl Which {
    /// Whether it takes a call of this tool that has these effects.
    pub fn takes(&self, tool: &str, effects: NameSet) -> bool {
        match self {
            Self::All => true,
            Self::Some { effects: wanted, globs } => {
                wanted.intersects(effects) || globs.iter().any(|glob| glob_matches(glob, tool))
            }
        }
    }
}

/// Whether `name` fits `glob`, in which `*` stands for any text and nothing else is special.
pub fn glob_matches(glob: &str, name: &str) -> bool {
    let mut parts = glob.split('*');
    let Some(rest) = parts.next().and_then(|first| name.strip_prefix(first)) else { return false };
    let Some(last) = parts.next_back() else { return rest.is_empty() };
    let middle = rest.strip_suffix(last);
    middle.and_then(|middle| parts.try_fold(middle, |rest, part| Some(rest.split_once(part)?.1))).is_some()
}

#[cfg(test)]
mod tests {
    use super::glob_matches;

    #[test]
    fn a_star_stands_for_any_text() {
        for (glob, name) in [("a", "a"), ("*", ""), ("a*", "a"), ("*_x", "a_x"), ("a*b*c", "abbc"), ("a**", "ab")] {
            assert!(glob_matches(glob, name), "{glob} {name}");
        }
        for (glob, name) in [("a", "ab"), ("a*a", "a"), ("a*b*c", "acb"), ("a?", "ab"), ("a*", "Ab")] {
            assert!(!glob_matches(glob, name), "{glob} {name}");
        }
    }
}
