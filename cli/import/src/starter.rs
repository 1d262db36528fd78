//! Starting policies.
