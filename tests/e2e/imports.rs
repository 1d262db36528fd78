//! Message logs as traces.
