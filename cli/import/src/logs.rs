//! Message logs, as traces.
