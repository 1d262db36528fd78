//! Reads goals in English as properties of a policy.
