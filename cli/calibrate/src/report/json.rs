//! The file that a policy imports, as [`aura_contract::calibration`] reads it.

use anyhow::Result;
use aura_contract::Decimal;
use aura_contract::calibration::FORMAT_VERSION;
use serde::ser::Error as _;
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

use super::{Finding, Report, share};
use crate::{Method, Risk};

/// A JSON number with every digit.
struct Exact(Decimal);

impl Serialize for Exact {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        RawValue::from_string(self.0.to_string()).map_err(S::Error::custom)?.serialize(serializer)
    }
}

#[derive(Serialize)]
struct File<'a> {
    format: u32,
    method: &'static str,
    epsilon: Exact,
    #[serde(skip_serializing_if = "Option::is_none")]
    delta: Option<Exact>,
    #[serde(flatten)]
    found: Found<'a>,
    rows: usize,
    rows_needed: u128,
    #[serde(skip_serializing_if = "Option::is_none")]
    final_step: Option<&'a str>,
    guarantee: String,
    not_guaranteed: &'static str,
    assumption: &'static str,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Found<'a> {
    Threshold {
        threshold: Option<Exact>,
        bound: &'static str,
        acted: usize,
        wrong: usize,
        share_asking: f64,
    },
    /// The half-width is a threshold on residuals, and has both names.
    HalfWidth {
        threshold: Option<Exact>,
        half_width: Option<Exact>,
    },
    Intervals {
        intervals: Vec<Interval<'a>>,
    },
}

#[derive(Serialize)]
struct Interval<'a> {
    item: Option<&'a str>,
    rows: usize,
    low: Option<Exact>,
    high: Option<Exact>,
}

impl Report {
    /// The report as JSON.
    pub fn to_json(&self) -> Result<String> {
        let (method, delta) = match self.method {
            Method::Risk => ("risk", None),
            Method::LearnThenTest { delta, .. } => ("ltt", Some(Exact(delta.get()))),
            Method::Conformal => ("conformal", None),
            Method::Jackknife => ("jackknife", None),
        };
        let file = File {
            format: FORMAT_VERSION,
            method,
            epsilon: Exact(self.epsilon.get()),
            delta,
            found: self.found(),
            rows: self.rows(),
            rows_needed: self.rows_needed(),
            final_step: self.final_step.as_deref(),
            guarantee: self.guarantee(),
            not_guaranteed: self.not_guaranteed(),
            assumption: self.assumption(),
        };
        Ok(serde_json::to_string_pretty(&file)? + "\n")
    }

    fn found(&self) -> Found<'_> {
        match &self.finding {
            Finding::Threshold { tally, chosen } => {
                let (acted, wrong) = chosen.map_or((0, 0), |cut| (cut.acted, cut.wrong));
                Found::Threshold {
                    threshold: chosen.map(|cut| Exact(cut.threshold)),
                    bound: if self.risk() == Risk::ActAndWrong { "act-and-wrong" } else { "wrong-given-act" },
                    acted,
                    wrong,
                    share_asking: if acted == 0 { 1.0 } else { share(tally.rows() - acted, tally.rows()) },
                }
            }
            Finding::HalfWidth { chosen, .. } => {
                Found::HalfWidth { threshold: chosen.map(Exact), half_width: chosen.map(Exact) }
            }
            Finding::Intervals(items) => {
                let intervals = items.iter().map(|item| {
                    let (low, high) = item.interval.map(|(low, high)| (Exact(low), Exact(high))).unzip();
                    Interval { item: item.name.as_deref(), rows: item.rows, low, high }
                });
                Found::Intervals { intervals: intervals.collect() }
            }
        }
    }
}
