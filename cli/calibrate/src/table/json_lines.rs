//! JSON Lines, or one array of the same records.

use anyhow::{Result, anyhow, ensure};
use aura_contract::json;
use aura_contract::printing::quoted;

use super::{DecimalMark, Layouts, Row, Table, is_read, plain_name};

pub fn is_json(text: &str) -> bool {
    let text = text.trim_start();
    text.strip_prefix('[').unwrap_or(text).trim_start().starts_with('{')
}

pub fn read(text: &str, layouts: Layouts) -> Result<Table> {
    let line_ends: Vec<_> = text.match_indices('\n').map(|(at, _)| at).collect();
    let line_at = |offset: usize| line_ends.partition_point(|&end| end < offset) as u64 + 1;
    let records = if text.trim_start().starts_with('[') {
        json::elements(text).map_err(|error| anyhow!("line {}: {error}", line_at(error.offset)))?
    } else {
        text.lines().map(|line| line.trim_start_matches('\u{feff}').trim()).filter(|line| !line.is_empty()).collect()
    };
    let mut table = Table { names: Vec::new(), rows: Vec::new(), mark: Some(DecimalMark::Point), usual_mark: None };
    for record in records {
        let line = line_at(json::offset_in(text, record));
        let mut cells = vec![String::new(); table.names.len()];
        for (key, raw) in json::members(record).map_err(|error| anyhow!("line {line}: {error}"))? {
            let name = plain_name(&key);
            if raw == "null" || !is_read(&name, layouts) {
                continue;
            }
            let cell = json::string(raw).map_or_else(|| raw.to_owned(), |text| text.trim().to_owned());
            // A number in quotes may be spelled as in any spreadsheet.
            if raw.starts_with('"') && cell.contains(',') {
                (table.mark, table.usual_mark) = (None, Some(DecimalMark::Point));
            }
            match table.names.iter().zip(&mut cells).find(|(own, _)| **own == name) {
                Some((_, place)) => {
                    ensure!(place.is_empty(), "line {line}: the key {} occurs twice", quoted(&name));
                    *place = cell;
                }
                None => {
                    table.names.push(name);
                    cells.push(cell);
                }
            }
        }
        table.rows.push(Row { line, cells });
    }
    Ok(table)
}
