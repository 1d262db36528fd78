//! Probes, calibrated gates, clean results and the ledger's doctor, through the `aura` binary.

mod calibrate;
mod clean;
mod commands;
mod doctor;
mod done;
mod endpoints;
mod files;
mod injection;
mod live;
mod rig;
