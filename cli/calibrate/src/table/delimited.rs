//! CSV with any usual separator. The header is the first row that names the columns, so a title may stand above it.

use anyhow::{Result, ensure};

use super::{DecimalMark, Layouts, Row, Table, fits, plain_name};

/// What spreadsheets call the row under a table.
const SUMMARIES: &[&str] =
    &["total", "totals", "grand total", "subtotal", "sum", "average", "mean", "summe", "gesamt", "ergebnis", "somme"];

pub fn read(text: &str, layouts: Layouts) -> Result<Option<Table>> {
    let headers = b",;\t|".iter().filter_map(|&separator| {
        let mut rows = rows(text, separator);
        let names = rows.by_ref().map(|row| names(&row)).find(|names| fits(names, layouts))?;
        Some((separator, names, rows))
    });
    // One column fits under every separator. Then a comma in a row is no separator, but part of its number.
    let Some((separator, header, rows)) = headers.max_by_key(|(_, names, _)| names.len()) else { return Ok(None) };
    let is_data = |row: &Row| row.cells.iter().any(|cell| !cell.is_empty()) && names(row) != header;
    let rows: Vec<_> = rows.filter(is_data).collect();
    for row in &rows {
        ensure!(
            row.cells.iter().skip(header.len()).all(String::is_empty),
            "line {}: it has more cells than the header: quote each cell that holds the separator",
            row.line
        );
    }
    if let Some(last) = rows.last() {
        let mut cells = header.iter().zip(names(last)).filter(|(name, _)| !matches!(name.as_str(), "step" | "item"));
        let is_summary = cells.any(|(_, cell)| SUMMARIES.contains(&cell.trim_end_matches(':')));
        ensure!(
            !is_summary,
            "line {}: it seems to sum up the rows above: remove it, or give it another name",
            last.line
        );
    }
    // Whoever separates with semicolons may well write a thousand as `1.000`.
    let usual_mark = (separator != b';').then_some(DecimalMark::Point);
    Ok(Some(Table { names: header, rows, mark: None, usual_mark }))
}

fn rows(text: &str, separator: u8) -> impl Iterator<Item = Row> {
    let reader =
        csv::ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text.as_bytes());
    // Valid text in memory, with rows of any length, leaves the reader nothing to fail on.
    reader.into_records().flatten().map(move |record| {
        let (line, start) = record.position().map_or((0, 0), |position| (position.line(), position.byte() as usize));
        let empty_lines = text.as_bytes().iter().skip(start).take_while(|&&byte| byte == b'\n').count();
        // After a space, the reader takes a quote for part of the cell.
        let cells = record.iter().map(|cell| cell.trim().trim_matches('"').trim().to_owned()).collect();
        Row { line: line + empty_lines as u64, cells }
    })
}

fn names(row: &Row) -> Vec<String> {
    row.cells.iter().map(|cell| plain_name(cell)).collect()
}
