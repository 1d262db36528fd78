//! CSV with any usual separator. The header is the first row that names the columns, so a title may stand above it.

use anyhow::{Result, anyhow, ensure};

use super::{DecimalMark, Layouts, Row, Table, fits, plain_name};

/// What spreadsheets call the row under a table.
const SUMMARIES: &str = "total,totals,grand total,subtotal,sum,average,avg,mean,median,overall,\
    summe,gesamt,gesamtergebnis,ergebnis,mittelwert,somme,moyenne,total général,totale,totaal,promedio";

pub fn read(text: &str, layouts: Layouts) -> Result<Option<Table>> {
    let headers = b",;\t|".iter().filter_map(|&separator| {
        let mut rows = rows(text, separator);
        let names = rows.by_ref().flatten().map(|row| names(&row)).find(|names| fits(names, layouts))?;
        Some((separator, names, rows))
    });
    // One column fits under every separator. Then a comma in a row is no separator, but part of its number.
    let Some((separator, header, rows)) = headers.max_by_key(|(_, names, _)| names.len()) else { return Ok(None) };
    let is_data = |row: &Row| row.cells.iter().any(|cell| !cell.is_empty()) && names(row) != header;
    let rows = rows.filter(|row| row.as_ref().map_or(true, is_data)).collect::<Result<Vec<_>>>()?;
    for row in &rows {
        ensure!(
            row.cells.iter().skip(header.len()).all(String::is_empty),
            "line {}: it has more cells than the header: quote each cell that holds the separator",
            row.line
        );
    }
    if let Some((last, above)) = rows.split_last() {
        let is_summary = |(column, cell): (usize, &String)| {
            let name = plain_name(cell);
            SUMMARIES.split(',').any(|summary| summary == name.trim_matches(|char: char| !char.is_alphabetic()))
                && header.get(column).is_some_and(|name| !matches!(name.as_str(), "step" | "item"))
                // Else it is a label, such as the name of an extracted field.
                && !above.iter().any(|row| row.cells.get(column) == Some(cell))
        };
        ensure!(
            !last.cells.iter().enumerate().any(is_summary),
            "line {}: it seems to sum up the rows above: remove it, or give it another name",
            last.line
        );
    }
    // A spreadsheet separates with semicolons because its decimal mark is the comma.
    let usual_mark = Some(if separator == b';' { DecimalMark::Comma } else { DecimalMark::Point });
    Ok(Some(Table { names: header, rows, mark: None, usual_mark }))
}

fn rows(text: &str, separator: u8) -> impl Iterator<Item = Result<Row>> {
    let mut reader =
        csv::ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text.as_bytes());
    let mut record = csv::StringRecord::new();
    std::iter::from_fn(move || {
        let start = reader.position().clone();
        // Valid text in memory, with rows of any length, leaves the reader nothing to fail on.
        reader.read_record(&mut record).ok().filter(|is_read| *is_read)?;
        let raw = text.get(start.byte() as usize..reader.position().byte() as usize).unwrap_or_default();
        let line = start.line() + raw.bytes().take_while(|&byte| byte == b'\n').count() as u64;
        // The reader takes all that follows a stray quote for one cell, and those rows would be lost.
        let mut rest = raw;
        let is_closed = |cell: &str| {
            let quoted = format!("\"{}\"", cell.replace('"', "\"\""));
            rest.split_once(&quoted).map(|(_, after)| rest = after).is_some()
        };
        if !record.iter().filter(|cell| cell.trim_end().contains('\n')).all(is_closed) {
            return Some(Err(anyhow!("line {line}: a cell opens with `\"` and is never closed")));
        }
        // After a space, the reader takes a quote for part of the cell.
        let cells = record.iter().map(|cell| cell.trim().trim_matches('"').trim().to_owned()).collect();
        Some(Ok(Row { line, cells }))
    })
}

fn names(row: &Row) -> Vec<String> {
    row.cells.iter().map(|cell| plain_name(cell)).collect()
}
