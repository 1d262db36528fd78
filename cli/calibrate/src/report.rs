//! What a calibration found, and exactly what that guarantees.

mod json;
mod plot;
mod text;

use anyhow::{Result, ensure};
use aura_contract::{Decimal, jackknife};

use crate::data::Rows;
use crate::threshold::{self, Cut, Tally};
use crate::{Method, Risk, Share, Source, binomial, half_width};

/// The outcome of one calibration. It displays as text.
pub struct Report {
    method: Method,
    epsilon: Share,
    final_step: Option<String>,
    finding: Finding,
}

enum Finding {
    Threshold { tally: Tally, chosen: Option<Cut> },
    HalfWidth { residuals: Vec<Decimal>, chosen: Option<Decimal> },
    Intervals(Vec<Item>),
}

/// The repeated extractions of one value.
struct Item {
    name: Option<String>,
    rows: usize,
    interval: Option<(Decimal, Decimal)>,
}

impl Report {
    /// Calibrates on a file's rows. Too few of them are no error: the gate then always asks.
    pub fn new(source: Source<'_>, epsilon: Share, method: Method) -> Result<Self> {
        let gate = |choose: &dyn Fn(&Tally) -> Option<Cut>| {
            let Rows { rows, final_step } = source.cases()?;
            let tally = Tally::of(rows);
            anyhow::Ok((Finding::Threshold { chosen: choose(&tally), tally }, final_step))
        };
        let (finding, final_step) = match &method {
            Method::Risk => gate(&|tally| tally.risk_control(epsilon))?,
            Method::LearnThenTest { risk, delta, candidates } => gate(&|tally| match risk {
                Risk::ActAndWrong => tally.act_and_wrong(epsilon, *delta, candidates),
                Risk::WrongGivenAct => tally.given_act(epsilon, *delta, candidates),
            })?,
            Method::Conformal => {
                let Rows { rows: mut residuals, final_step } = source.residuals()?;
                (Finding::HalfWidth { chosen: half_width(&mut residuals, epsilon), residuals }, final_step)
            }
            Method::Jackknife => {
                ensure!(
                    epsilon.get().units() * 2 < Decimal::SCALE,
                    "jackknife+ guarantees nothing unless epsilon is below 0.5"
                );
                let items = source.extractions()?.into_iter().map(|(name, values)| Item {
                    name,
                    rows: values.len(),
                    interval: jackknife::interval(&values, epsilon.get()),
                });
                (Finding::Intervals(items.collect()), None)
            }
        };
        Ok(Self { method, epsilon, final_step, finding })
    }

    fn rows(&self) -> usize {
        match &self.finding {
            Finding::Threshold { tally, .. } => tally.rows(),
            Finding::HalfWidth { residuals, .. } => residuals.len(),
            Finding::Intervals(items) => items.iter().map(|item| item.rows).sum(),
        }
    }

    /// With fewer rows than this, not even faultless answers give a bound.
    fn rows_needed(&self) -> u128 {
        let epsilon = self.epsilon.float();
        match &self.method {
            Method::LearnThenTest { risk: Risk::ActAndWrong, delta, .. } => {
                binomial::trials_needed(epsilon, delta.float())
            }
            Method::LearnThenTest { delta, candidates, .. } => {
                binomial::trials_needed(epsilon, threshold::level(*delta, candidates))
            }
            Method::Risk | Method::Conformal | Method::Jackknife => jackknife::values_needed(self.epsilon.get()),
        }
    }

    fn risk(&self) -> Risk {
        if let Method::LearnThenTest { risk, .. } = self.method { risk } else { Risk::ActAndWrong }
    }

    fn guarantee(&self) -> String {
        let epsilon = percent(self.epsilon.get().units());
        let rest = |share: Share, times: i128| percent(Decimal::SCALE - times * share.get().units());
        match (&self.method, &self.finding) {
            (_, Finding::Threshold { chosen: None, .. } | Finding::HalfWidth { chosen: None, .. }) => {
                "The gate always asks, so nothing is acted on without a person.".to_owned()
            }
            (Method::Risk, _) => format!(
                "A new case is both acted on and wrong with probability at most {epsilon}, on average over the draw of \
                 these rows."
            ),
            (Method::LearnThenTest { risk: Risk::ActAndWrong, delta, .. }, _) => {
                format!(
                    "With confidence {}, at most {epsilon} of all new cases are both acted on and wrong.",
                    rest(*delta, 1)
                )
            }
            (Method::LearnThenTest { delta, .. }, _) => {
                format!(
                    "With confidence {}, at most {epsilon} of the new cases that are acted on are wrong.",
                    rest(*delta, 1)
                )
            }
            (Method::Conformal, _) => format!(
                "The truth lies within the half-width of a new estimate with probability at least {}, on average over \
                 the draw of these rows.",
                rest(self.epsilon, 1)
            ),
            (Method::Jackknife, _) => format!(
                "A further extraction of an item falls in its interval with probability at least {}, which is 1 - 2 epsilon.",
                rest(self.epsilon, 2)
            ),
        }
    }

    fn not_guaranteed(&self) -> &'static str {
        match (&self.method, self.risk()) {
            (Method::Conformal, _) => {
                "The same for each size of estimate, or among the cases that a gate lets through."
            }
            (Method::Jackknife, _) => {
                "That the value is right. This measures agreement, and extractions can share an error."
            }
            (_, Risk::ActAndWrong) => {
                "The share that is wrong among the cases acted on, which is higher. `--method ltt --bound wrong-given-act` \
                 bounds that."
            }
            (_, Risk::WrongGivenAct) => "The same for each score, or for each kind of case.",
        }
    }

    fn assumption(&self) -> &'static str {
        match self.method {
            Method::Jackknife => "The extractions are independent runs of one prompt on one input.",
            _ => {
                "These rows and new cases are independent draws from one source, and the model and its prompt were fixed \
                 without these rows. An attacker's input is no such draw."
            }
        }
    }
}

/// A count of units as an exact percentage.
fn percent(units: i128) -> String {
    format!("{}%", Decimal::from_units(units * 100).unwrap_or_default())
}

/// 0 if there is no whole.
fn share(part: usize, whole: usize) -> f64 {
    part as f64 / whole.max(1) as f64
}
