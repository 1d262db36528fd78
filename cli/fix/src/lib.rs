//! Repairs a policy from its findings and counterexamples.
