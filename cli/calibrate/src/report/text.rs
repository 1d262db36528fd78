//! The report for a person.

use std::fmt::{self, Display, Formatter};

use aura_contract::printing::quoted;

use super::{Finding, Item, Report, share};
use crate::Method;

impl Display for Report {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let (rows, needed) = (self.rows(), self.rows_needed());
        let of = |part, whole| format!("{part} of {whole} ({:.1}%)", 100.0 * share(part, whole));
        match &self.finding {
            Finding::Threshold { chosen: Some(cut), .. } => {
                writeln!(out, "Threshold {}: act on this score or a higher one, and ask below it.", cut.threshold)?;
                let (asked, wrong) = (of(rows - cut.acted, rows), of(cut.wrong, cut.acted));
                writeln!(out, "On these rows, {asked} would ask. Of the others, {wrong} would be wrong.")?;
            }
            Finding::HalfWidth { residuals, chosen: Some(width) } => {
                writeln!(out, "Half-width {width}: take the truth to lie within this distance of an estimate.")?;
                let covered = residuals.partition_point(|residual| residual <= width);
                writeln!(out, "On these rows, that holds for {}.", of(covered, rows))?;
            }
            Finding::Intervals(items) => items.iter().try_for_each(|item| item.write(needed, out))?,
            _ if (rows as u128) < needed => {
                writeln!(out, "Always ask: this bound needs at least {needed} rows, and the file has {rows}.")?;
            }
            _ => writeln!(
                out,
                "Always ask: on these {rows} rows no threshold keeps the bound. Add rows, improve the score or raise epsilon."
            )?,
        }
        let method = match self.method {
            Method::Risk => "Conformal risk control",
            Method::LearnThenTest { .. } => "Learn then test, with exact binomial tails",
            Method::Conformal => "Split conformal prediction",
            Method::Jackknife => "Jackknife+ around the median",
        };
        writeln!(out, "\nMethod          {method}; epsilon {}.", self.epsilon)?;
        if let Some(step) = &self.final_step {
            writeln!(
                out,
                "Pipeline        Only the final answers count, which are those of the step {}.",
                quoted(step)
            )?;
        }
        writeln!(out, "Guaranteed      {}", self.guarantee())?;
        writeln!(out, "Not guaranteed  {}", self.not_guaranteed())?;
        writeln!(out, "Assumed         {}", self.assumption())?;
        self.plot().map_or(Ok(()), |plot| write!(out, "\n{plot}"))
    }
}

impl Item {
    fn write(&self, needed: u128, out: &mut Formatter<'_>) -> fmt::Result {
        let (name, rows) = (self.name.as_deref().map_or_else(|| "The value".to_owned(), quoted), self.rows);
        match self.interval {
            Some((low, high)) => writeln!(out, "{name}: from {low} to {high}, on {rows} extractions."),
            None if (rows as u128) < needed => {
                writeln!(
                    out,
                    "{name}: no interval, since that needs at least {needed} extractions, and there are {rows}."
                )
            }
            None => writeln!(out, "{name}: no interval, since it would reach 10^20."),
        }
    }
}
