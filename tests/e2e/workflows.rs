//! Workflows: their checks, their imports and their bounds.
