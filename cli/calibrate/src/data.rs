//! What each method reads of a file.

use std::collections::{HashMap, HashSet};

use anyhow::{Context, Result, bail, ensure};
use aura_contract::Decimal;
use aura_contract::printing::quoted;

use crate::table::{Column, DecimalMark, Table};
use crate::threshold::Case;

const SCORE: Column = Column(&["score"]);
const CORRECT: Column = Column(&["correct"]);
const ESTIMATE: Column = Column(&["estimate", "predicted", "prediction"]);
const ACTUAL: Column = Column(&["actual", "truth", "target"]);
const RESIDUAL: Column = Column(&["residual"]);
const VALUE: Column = Column(&["value"]);
const STEP: Column = Column(&["step"]);
const RUN: Column = Column(&["run"]);
const ITEM: Column = Column(&["item"]);

/// The columns that no method needs, and some use.
pub const OPTIONAL_COLUMNS: &[Column] = &[STEP, RUN, ITEM];

/// A file, and how to read it.
#[derive(Clone, Copy, Default)]
pub struct Source<'a> {
    /// CSV or JSON Lines.
    pub text: &'a str,
    /// Settles a number such as `1,234`, if the rest of its column does not.
    pub decimal_mark: Option<DecimalMark>,
    /// In a pipeline's file, the step that gives the final answer. Numbered steps need none.
    pub final_step: Option<&'a str>,
}

/// The rows that count, and the pipeline's step that they are of, if the file has several.
pub struct Rows<T> {
    pub rows: Vec<T>,
    pub final_step: Option<String>,
}

impl Source<'_> {
    pub(crate) fn cases(self) -> Result<Rows<Case>> {
        let mut table = Table::read(self.text, &[&[SCORE, CORRECT]], self.decimal_mark)?;
        let final_step = self.keep_final_answers(&mut table)?;
        let pairs = table.numbers(SCORE, None)?.into_iter().zip(table.truths(CORRECT)?);
        Ok(Rows { rows: pairs.map(|(score, is_correct)| Case { score, is_correct }).collect(), final_step })
    }

    pub(crate) fn residuals(self) -> Result<Rows<Decimal>> {
        let mut table = Table::read(self.text, &[&[ESTIMATE, ACTUAL], &[RESIDUAL]], self.decimal_mark)?;
        let final_step = self.keep_final_answers(&mut table)?;
        if !(table.has(ESTIMATE) && table.has(ACTUAL)) {
            return Ok(Rows { rows: table.numbers(RESIDUAL, None)?, final_step });
        }
        let pairs = table.numbers(ESTIMATE, Some(ACTUAL))?.into_iter().zip(table.numbers(ACTUAL, Some(ESTIMATE))?);
        let rows = pairs.map(|(estimate, actual)| estimate.checked_sub(actual)).collect::<Option<_>>();
        Ok(Rows { rows: rows.context("an estimate is 10^20 or more from its actual value")?, final_step })
    }

    /// The values of each item, in the order in which the file first names the items.
    pub(crate) fn extractions(self) -> Result<Vec<(Option<String>, Vec<Decimal>)>> {
        let table = Table::read(self.text, &[&[VALUE]], self.decimal_mark)?;
        let values = table.numbers(VALUE, None)?;
        if !table.has(ITEM) || values.is_empty() {
            return Ok(vec![(None, values)]);
        }
        let (mut items, mut places) = (Vec::new(), HashMap::new());
        for ((_, item), value) in table.cells(ITEM)?.into_iter().zip(values) {
            let place = *places.entry(item).or_insert(items.len());
            if place == items.len() {
                items.push((Some(item.to_owned()), Vec::new()));
            }
            items[place].1.push(value);
        }
        Ok(items)
    }

    /// The errors of a pipeline's steps depend on each other, and feed the next step. Only those of the final answer
    /// say how far off it is.
    fn keep_final_answers(self, table: &mut Table) -> Result<Option<String>> {
        if !table.has(STEP) {
            ensure!(self.final_step.is_none(), "`--final-step` needs a column `step`");
            return Ok(None);
        }
        let steps: Vec<_> = table.cells(STEP)?.into_iter().map(|(_, step)| step.to_lowercase()).collect();
        let distinct: HashSet<_> = steps.iter().collect();
        let numbered = |step: &&String| Some((Decimal::parse_padded(step).ok()?, (*step).clone()));
        let last = match self.final_step.map(str::to_lowercase) {
            Some(step) if distinct.contains(&step) => step,
            Some(step) => bail!("no row has the step {}", quoted(&step)),
            // One step is no pipeline, and steps that never repeat only number the rows.
            None if distinct.len() <= 1 || distinct.len() == steps.len() && !table.has(RUN) => return Ok(None),
            None => {
                match distinct.iter().map(numbered).collect::<Option<Vec<_>>>().and_then(|all| all.into_iter().max()) {
                    Some((_, step)) => step,
                    None => bail!("it has several steps: name the one that gives the final answer with `--final-step`"),
                }
            }
        };
        if table.has(RUN) && self.final_step.is_none() {
            // Runs may differ in length, and the longest are no fair sample of them.
            let runs = table.cells(RUN)?;
            let whole: HashSet<_> =
                runs.iter().zip(&steps).filter(|(_, step)| **step == last).map(|(it, _)| it.1).collect();
            if let Some((line, run)) = runs.iter().find(|(_, run)| !whole.contains(run)) {
                let (run, last) = (quoted(run), quoted(&last));
                bail!(
                    "line {line}: the run {run} has no step {last}: name the final answers' step with `--final-step`"
                );
            }
        }
        table.keep(steps.iter().map(|step| *step == last));
        let mut seen = HashSet::new();
        if table.has(RUN)
            && let Some((line, run)) = table.cells(RUN)?.into_iter().find(|(_, run)| !seen.insert(*run))
        {
            bail!("line {line}: the run {} has a second final answer: keep one for each run", quoted(run));
        }
        Ok(Some(last))
    }
}
