//! The rows of a calibration file, as a spreadsheet or a script saves them.

mod cells;
mod delimited;
mod json_lines;

use anyhow::{Context, Result, anyhow, bail, ensure};
use aura_contract::Decimal;
use aura_contract::printing::quoted;

pub use self::cells::DecimalMark;
pub(crate) use self::cells::proportion;
use crate::data::OPTIONAL_COLUMNS;

/// A row takes about 300 bytes of memory.
const MAX_LINES: usize = 2_000_000;
/// The sum of fewer numbers could come last by chance.
const MIN_SUMMED: usize = 5;

/// A column that a method reads. Messages use the first of its names.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Column(pub &'static [&'static str]);

/// The sets of columns of which a method needs one.
pub(crate) type Layouts = &'static [&'static [Column]];

/// A file's rows, under its header.
pub(crate) struct Table {
    /// In lower case, without the space around them.
    names: Vec<String>,
    rows: Vec<Row>,
    /// What the operator chose, or the format implies.
    mark: Option<DecimalMark>,
    /// What a point or comma means where nothing in the column tells.
    usual_mark: Option<DecimalMark>,
}

struct Row {
    line: u64,
    /// It may be shorter than the header.
    cells: Vec<String>,
}

impl Table {
    /// Reads CSV or JSON Lines that has the columns of one of the `layouts`.
    pub fn read(text: &str, layouts: Layouts, mark: Option<DecimalMark>) -> Result<Self> {
        ensure!(!text.contains('\0'), "it is not UTF-8 text: save it as `CSV UTF-8`");
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        ensure!(!text.trim().is_empty(), "it is empty");
        ensure!(text.lines().count() <= MAX_LINES, "it has over {MAX_LINES} lines: calibrate on a random sample");
        let delimited = if json_lines::is_json(&text) { None } else { delimited::read(&text, layouts)? };
        // Records under a line that is none are told so.
        let has_records = || text.split_inclusive('\n').any(json_lines::is_json) || json_lines::is_json(&text);
        let table =
            if delimited.is_none() && has_records() { Some(json_lines::read(&text, layouts)?) } else { delimited };
        let table = table.filter(|table| fits(&table.names, layouts)).with_context(|| {
            let named =
                |layout: &&[Column]| layout.iter().map(|column| column.name()).collect::<Vec<_>>().join(" and ");
            format!("no header or record names {}", layouts.iter().map(named).collect::<Vec<_>>().join(", or "))
        })?;
        Ok(Self { mark: table.mark.or(mark), ..table })
    }

    pub fn has(&self, column: Column) -> bool {
        self.names.iter().any(|name| column.is(name))
    }

    /// Keeps the rows for which `wanted` is true.
    pub fn keep(&mut self, wanted: impl IntoIterator<Item = bool>) {
        let mut wanted = wanted.into_iter();
        self.rows.retain(|_| wanted.next() == Some(true));
    }

    /// Each row's line and cell. To skip a row whose cell is empty would bias the result, so that is an error.
    pub fn cells(&self, column: Column) -> Result<Vec<(u64, &str)>> {
        // A later name stands in only where no earlier one is there.
        let name = column.0.iter().find(|name| self.names.iter().any(|own| own == *name));
        let mut places = (0..).zip(&self.names).filter(|(_, own)| Some(&own.as_str()) == name);
        let (Some((index, _)), None) = (places.next(), places.next()) else {
            bail!("there must be exactly one column {}", column.name());
        };
        let cells = self.rows.iter().map(|row| match row.cells.get::<usize>(index).filter(|cell| !cell.is_empty()) {
            Some(cell) if cell.contains(char::REPLACEMENT_CHARACTER) => {
                Err(anyhow!("line {}: {} is not UTF-8: save the file as `CSV UTF-8`", row.line, column.name()))
            }
            Some(cell) => Ok((row.line, cell.as_str())),
            None => Err(anyhow!("line {}: {} is empty: fill it in, or remove the row", row.line, column.name())),
        });
        cells.collect()
    }

    /// Where the column does not show its decimal mark, the one that it is compared with may.
    pub fn numbers(&self, column: Column, beside: Option<Column>) -> Result<Vec<Decimal>> {
        let (cells, others) = (self.cells(column)?, beside.map(|other| self.cells(other)).transpose()?);
        let own = || cells.iter().map(|(_, cell)| *cell);
        let both = own().chain(others.iter().flatten().map(|(_, cell)| *cell));
        let mark = self.mark.or_else(|| cells::shown_mark(own(), None));
        let mark = mark.or_else(|| cells::shown_mark(both, self.usual_mark));
        let has_percentages = own().any(|cell| cell.ends_with('%'));
        let numbers = self.each(column, |cell| match cells::number(cell, mark)? {
            number if has_percentages && !cell.ends_with('%') && number > Decimal::ONE => {
                Err("lacks the `%` that other rows have")
            }
            number => Ok(number),
        })?;
        if let Some((line, _)) = cells.last().filter(|_| ends_in_total(&numbers)) {
            bail!("line {line}: {} is the sum of the rows above: remove a total, or move any other row", column.name());
        }
        Ok(numbers)
    }

    pub fn truths(&self, column: Column) -> Result<Vec<bool>> {
        self.each(column, cells::truth)
    }

    fn each<T>(&self, column: Column, read: impl Fn(&str) -> Result<T, &'static str>) -> Result<Vec<T>> {
        let fault = |line, cell, cause| anyhow!("line {line}: {} is {}, which {cause}", column.name(), quoted(cell));
        let cells = self.cells(column)?.into_iter();
        cells.map(|(line, cell)| read(cell).map_err(|cause| fault(line, cell, cause))).collect()
    }
}

impl Column {
    fn is(self, name: &str) -> bool {
        self.0.contains(&name)
    }

    fn name(self) -> String {
        quoted(self.0.first().unwrap_or(&""))
    }
}

/// Finds a total whatever it is called, and one without a name.
fn ends_in_total(numbers: &[Decimal]) -> bool {
    let Some((last, above)) = numbers.split_last() else { return false };
    let sum = above.iter().try_fold(Decimal::ZERO, |sum, number| sum.checked_add(*number));
    let is_largest = above.iter().all(|number| (Decimal::ZERO..*last).contains(number));
    sum == Some(*last) && is_largest && above.iter().filter(|number| **number != Decimal::ZERO).count() >= MIN_SUMMED
}

fn plain_name(name: &str) -> String {
    name.trim_start_matches('\u{feff}').trim().to_lowercase()
}

fn is_read(name: &str, layouts: Layouts) -> bool {
    layouts.iter().copied().flatten().chain(OPTIONAL_COLUMNS).any(|column| column.is(name))
}

fn fits(names: &[String], layouts: Layouts) -> bool {
    layouts.iter().any(|layout| layout.iter().all(|column| names.iter().any(|name| column.is(name))))
}
