//! The file that `aura calibrate` writes and a policy imports.
//!
//! ```json
//! {"format":1,"method":"risk","threshold":0.82}
//! {"format":1,"method":"conformal","half_width":null}
//! ```
//!
//! Its other fields are for people.

use serde::{Deserialize, Serialize};

use crate::json::{self, JsonError};
use crate::{Decimal, Text};

/// The version of the file's layout.
pub const FORMAT_VERSION: u32 = 1;

/// A calibration that a policy has imported.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Calibration {
    /// Its name in the policy.
    pub name: Text,
    /// What it found.
    pub bound: Bound,
}

/// What a calibration found. `None` means that the data supports no bound, so that a gate always asks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Bound {
    /// The lowest score that is accepted.
    Threshold(Option<Decimal>),
    /// How far the truth may lie from an estimate.
    HalfWidth(Option<Decimal>),
}

/// A file that is no calibration.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CalibrationError {
    /// It is no JSON object.
    #[error(transparent)]
    Json(#[from] JsonError),
    /// A later release wrote it.
    #[error("it has format {0}, and this release of Aura reads format {FORMAT_VERSION}")]
    Newer(u32),
    /// A field is missing, or holds the wrong thing.
    #[error("`{0}` must be {1}")]
    Invalid(&'static str, &'static str),
}

impl Bound {
    /// Reads the text of a calibration file.
    pub fn parse(text: &str) -> Result<Self, CalibrationError> {
        let members = json::members(text.trim_start_matches('\u{feff}'))?;
        let raw = |field: &str| members.iter().find(|(key, _)| key == field).map(|(_, raw)| *raw);
        match raw("format").and_then(|raw| raw.parse().ok()) {
            Some(FORMAT_VERSION) => {}
            Some(newer @ FORMAT_VERSION..) => return Err(CalibrationError::Newer(newer)),
            _ => return Err(CalibrationError::Invalid("format", "the number of a format")),
        }
        let number = |field| match raw(field) {
            Some("null") => Ok(None),
            raw => (raw.and_then(|raw| Decimal::parse(raw).ok()).map(Some))
                .ok_or(CalibrationError::Invalid(field, "a number or `null`")),
        };
        match raw("method").and_then(json::string).as_deref() {
            Some("risk" | "ltt") => number("threshold").map(Self::Threshold),
            Some("conformal") => match number("half_width")? {
                Some(width) if width < Decimal::ZERO => Err(CalibrationError::Invalid("half_width", "zero or more")),
                width => Ok(Self::HalfWidth(width)),
            },
            _ => Err(CalibrationError::Invalid("method", "`risk`, `ltt` or `conformal`")),
        }
    }
}
