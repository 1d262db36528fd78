//! The limits on a policy. Substitution can double an expression at each step, so a short text could otherwise stand
//! for more than any later pass can walk.

/// Files of one policy.
pub const MAX_FILES: usize = 1_000;

/// Parts of one expression, once its `let`s and `fn`s are substituted.
pub const MAX_EXPRESSION_SIZE: u32 = 100_000;

/// Nesting of one expression, once its `let`s and `fn`s are substituted. Later passes recurse this deep.
pub const MAX_EXPRESSION_DEPTH: u32 = 400;

/// Parts of one type, once its names are substituted.
pub const MAX_TYPE_SIZE: usize = 20_000;

/// Lists, maps and records inside each other. Deeper shapes would not fit the nesting of a manifest.
pub const MAX_TYPE_DEPTH: usize = 20;

/// Bytes of one constant's value.
pub const MAX_CONSTANT_BYTES: usize = 16 << 20;

/// Imported tools, under all their prefixes.
pub const MAX_TOOLS: usize = 100_000;

/// Conditions that one history query joins with `and`. Its code compares each key with each other.
pub const MAX_QUERY_CONDITIONS: usize = 256;

/// Bytes of the automata of all regular expressions in the tool lists, and likewise of all others.
pub const MAX_AUTOMATA_BYTES: usize = 256 << 20;

/// Bytes of text that count as one part of a type or a policy.
pub const BYTES_PER_PART: usize = 64;

/// Parts of a whole policy: of its expressions, types, selectors and edges, with every `each` expanded.
pub const MAX_POLICY_SIZE: usize = 5_000_000;
