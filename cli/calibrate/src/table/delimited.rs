//! CSV with any usual separator. The header is the first row that names the columns, so a title may stand above it.

use std::collections::HashSet;

use anyhow::{Result, anyhow, bail, ensure};

use super::{DecimalMark, Layouts, Row, Table, fits, is_read, plain_name};

/// As in a spreadsheet.
const MAX_COLUMNS: usize = 16_384;
/// What spreadsheets call the row under a table.
const SUMMARIES: &str = "total,totals,grand total,subtotal,sum,average,avg,mean,median,overall,\
    summe,gesamt,gesamtergebnis,ergebnis,mittelwert,somme,moyenne,total général,totale,totaal,promedio";

pub fn read(text: &str, layouts: Layouts) -> Result<Option<Table>> {
    let headers = b",;\t|".iter().filter_map(|&separator| {
        let mut rows = rows(text, separator);
        let is_header = |names: &Vec<String>| fits(names, layouts) || names.len() > MAX_COLUMNS;
        let names = rows.by_ref().flatten().map(|row| names(&row)).find(is_header)?;
        Some((separator, names, rows))
    });
    // One column fits under every separator. Then a comma in a row is no separator, but part of its number.
    let best = headers.max_by_key(|(_, names, _)| (fits(names, layouts), names.len()));
    let Some((separator, header, all)) = best else { return Ok(None) };
    ensure!(header.len() <= MAX_COLUMNS, "it has over {MAX_COLUMNS} columns: keep those that the method reads");
    // Only these are kept, since even an empty cell takes memory.
    let kept = Vec::from_iter((0..header.len()).filter(|&column| is_read(&header[column], layouts)));
    let (mut rows, mut labels, mut summary) = (Vec::new(), HashSet::new(), None);
    for row in all {
        let Row { line, cells } = row?;
        if cells.iter().all(String::is_empty) || cells.iter().map(|cell| plain_name(cell)).eq(header.iter().cloned()) {
            continue;
        }
        ensure!(
            cells.len() <= MAX_COLUMNS && cells.iter().skip(header.len()).all(String::is_empty),
            "line {line}: it has more cells than the header: quote each cell that holds the separator"
        );
        // A word that an earlier row has too is a label, such as the name of an extracted field, or `sum_17`.
        let named =
            header.iter().zip(&cells).enumerate().filter(|(_, (name, _))| !matches!(&name[..], "step" | "item"));
        let words = named.filter_map(|(column, (_, cell))| Some((column, summary_word(cell)?)));
        summary = (words.filter(|word| labels.insert(*word)).count() > 0).then_some(line);
        rows.push(Row { line, cells: kept.iter().map_while(|&column| cells.get(column).cloned()).collect() });
    }
    if let Some(line) = summary {
        bail!("line {line}: it seems to sum up the rows above: remove it, or give it another name");
    }
    // A spreadsheet separates with semicolons because its decimal mark is the comma.
    let usual_mark = Some(if separator == b';' { DecimalMark::Comma } else { DecimalMark::Point });
    Ok(Some(Table { names: kept.iter().map(|&column| header[column].clone()).collect(), rows, mark: None, usual_mark }))
}

fn summary_word(cell: &str) -> Option<&'static str> {
    let word = plain_name(cell.trim_matches(|char: char| !char.is_alphabetic()));
    (!word.is_empty()).then(|| SUMMARIES.split(',').find(|summary| *summary == word))?
}

fn rows(text: &str, separator: u8) -> impl Iterator<Item = Result<Row>> {
    let mut reader =
        csv::ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text.as_bytes());
    let mut record = csv::StringRecord::new();
    std::iter::from_fn(move || {
        let start = reader.position().clone();
        // Valid text in memory, with rows of any length, leaves the reader nothing to fail on.
        reader.read_record(&mut record).ok().filter(|has_record| *has_record)?;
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
        let cells =
            record.iter().take(MAX_COLUMNS + 1).map(|cell| cell.trim().trim_matches('"').trim().to_owned()).collect();
        Some(Ok(Row { line, cells }))
    })
}

fn names(row: &Row) -> Vec<String> {
    row.cells.iter().map(|cell| plain_name(cell)).collect()
}
