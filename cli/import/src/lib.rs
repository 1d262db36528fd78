//! Writes policies and traces from other tools' files.

pub mod logs;
pub mod starter;
pub mod workflow;
