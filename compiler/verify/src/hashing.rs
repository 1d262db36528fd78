//! Hash tables with a fixed seed.
//!
//! The order in which terms are met, and even that in which they are freed, steers Z3. With random seeds one policy would
//! get other counterexamples from run to run, and near the end of a budget other verdicts.

use foldhash::fast::FixedState;

pub(crate) type HashMap<K, V> = std::collections::HashMap<K, V, FixedState>;
pub(crate) type HashSet<T> = std::collections::HashSet<T, FixedState>;
