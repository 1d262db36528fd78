//! Probes, verifiers, calibrated gates and clean results.
