//! Finds thresholds and intervals that keep a stated bound, from answers whose truth is known.
//!
//! ```
//! use aura_calibrate::{Method, Report, Source};
//!
//! let text = format!("score,correct\n0.3,false\n{}", "0.9,true\n".repeat(18));
//! let report = Report::new(Source { text: &text, ..Source::default() }, "0.05".parse()?, Method::Risk)?;
//! assert!(report.to_json()?.contains(r#""threshold": 0.9"#));
//! # anyhow::Ok(())
//! ```

mod binomial;
mod data;
mod report;
mod table;
pub mod threshold;

use std::fmt;
use std::str::FromStr;

use aura_contract::{Decimal, jackknife};

pub use self::data::Source;
pub use self::report::Report;
pub use self::table::DecimalMark;

/// How to calibrate.
#[derive(Clone, Debug)]
pub enum Method {
    /// Conformal risk control.
    Risk,
    /// Learn then test.
    LearnThenTest {
        /// What epsilon bounds.
        risk: Risk,
        /// The chance that the rows mislead.
        delta: Share,
        /// Thresholds that were chosen without a look at the labels. With none, they come from the scores.
        candidates: Vec<Decimal>,
    },
    /// Split conformal prediction.
    Conformal,
    /// Jackknife+ over repeated extractions.
    Jackknife,
}

/// What a threshold keeps small.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Risk {
    /// The share of all cases that are acted on and wrong.
    ActAndWrong,
    /// The share that is wrong of the cases that are acted on.
    WrongGivenAct,
}

/// A probability above 0 and below 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Share(Decimal);

/// A text that is no [`Share`].
#[derive(Debug, thiserror::Error)]
#[error("expected a share above 0 and below 1, such as 0.05 or 5%")]
pub struct ShareError;

impl Share {
    /// Its exact value.
    pub fn get(self) -> Decimal {
        self.0
    }

    /// The nearest float.
    pub fn float(self) -> f64 {
        float(self.0)
    }
}

impl FromStr for Share {
    type Err = ShareError;

    fn from_str(text: &str) -> Result<Self, ShareError> {
        table::proportion(text).map(Self).ok_or(ShareError)
    }
}

impl fmt::Display for Share {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

/// Split conformal prediction: the truth lies this near a further estimate with probability at least `1 - alpha`.
/// With too few residuals no distance will do. It leaves their magnitudes, in order.
pub fn half_width(residuals: &mut [Decimal], alpha: Share) -> Option<Decimal> {
    for residual in residuals.iter_mut() {
        *residual = residual.abs();
    }
    residuals.sort_unstable();
    residuals.get(jackknife::rank(residuals.len(), alpha.get()) - 1).copied()
}

fn float(number: Decimal) -> f64 {
    number.units() as f64 / Decimal::SCALE as f64
}
