//! The commands that start, test, draw, explain and keep policies.
