//! Draws labelled source lines. ariadne gets an excerpt, never a file: it has only the lines that matter, cut to a
//! sane width and free of control characters.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::ops::Range;

use ariadne::{Color, Config, Report, ReportKind, Source};
use aura_driver::outcome::Outcome;
use aura_ir::Span;
use aura_ir::diagnostic::Label;

use crate::terminal::{Palette, is_unprintable, printable, shortened};

/// A line of more bytes is shown only around its labels.
const MAX_LINE_BYTES: usize = 240;
/// How much of such a line is shown on each side of a label's ends.
const MARGIN_BYTES: usize = 40;
/// A span of more lines is marked on its first.
const MAX_SPAN_LINES: usize = 8;
const MAX_LABELS: usize = 24;
const MAX_LABEL_LENGTH: usize = 300;

/// Writes the lines that the labels mark. The first label is the main one, and is drawn in `color`.
pub fn write(
    out: &mut impl Write,
    outcome: &Outcome,
    labels: &[&Label],
    color: Color,
    palette: Palette,
) -> io::Result<()> {
    let labels = &labels[..labels.len().min(MAX_LABELS)];
    let Some(main) = labels.first() else { return Ok(()) };
    let mut ranges: BTreeMap<u32, Vec<Range<usize>>> = BTreeMap::new();
    for label in labels {
        ranges.entry(label.span.file).or_default().push(marked(outcome, label.span));
    }
    let excerpts: BTreeMap<_, _> =
        ranges.iter().map(|(&file, ranges)| (file, Excerpt::new(outcome, file, ranges))).collect();
    let in_excerpt = |span: Span| (span.file, excerpts[&span.file].translate(marked(outcome, span)));

    let mut ordered: Vec<_> = labels.iter().enumerate().collect();
    ordered.sort_by_key(|(_, Label { span, .. })| (span.file != main.span.file, span.file, marked(outcome, *span).end));
    let drawn = ordered.into_iter().zip(0..).map(|((position, label), order)| {
        let color = if position == 0 { color } else { Color::Blue };
        let drawn = ariadne::Label::new(in_excerpt(label.span)).with_order(order).with_color(color);
        drawn.with_message(shortened(&label.text, MAX_LABEL_LENGTH))
    });
    let config = Config::new().with_color(palette.is_coloured);
    let report =
        Report::build(ReportKind::Error, in_excerpt(main.span)).with_config(config).with_labels(drawn).finish();
    let mut drawing = Vec::new();
    report.write(Excerpts(&excerpts), &mut drawing)?;

    // The caller has written its own heading, and ariadne counts columns in the excerpt.
    let mut drawing = String::from_utf8_lossy(&drawing).into_owned();
    for (&file, excerpt) in &excerpts {
        let spans = labels.iter().map(|label| label.span).filter(|span| span.file == file);
        let headed = if file == main.span.file { Some(main.span) } else { spans.min_by_key(|span| span.end) };
        if let Some(span) = headed
            && let Some((_, _, column)) = excerpt.source.get_offset_line(in_excerpt(span).1.start)
        {
            let place = outcome.place(span);
            let drawn = format!("{}:{}:{} ", excerpt.name, place.line, column + 1);
            drawing = drawing.replacen(&drawn, &format!("{place} "), 1);
        }
    }
    drawing.lines().skip(1).try_for_each(|line| writeln!(out, "{}", line.trim_end()))
}

fn text_of(outcome: &Outcome, file: u32) -> &str {
    outcome.sources.get(file).map_or("", |file| &file.text)
}

/// The bytes that are marked for a span.
fn marked(outcome: &Outcome, span: Span) -> Range<usize> {
    let text = text_of(outcome, span.file);
    let start = text.floor_char_boundary(span.start as usize);
    let covered = text[start..text.ceil_char_boundary(span.end as usize).max(start)].trim_end();
    let is_tall = covered.lines().nth(MAX_SPAN_LINES).is_some();
    start..start + if is_tall { covered.find('\n').unwrap_or(0) } else { covered.len() }
}

struct Excerpt {
    name: String,
    source: Source,
    /// For each byte of the file at which a label starts or ends, the character of the excerpt.
    positions: BTreeMap<usize, usize>,
}

impl Excerpt {
    fn new(outcome: &Outcome, file: u32, ranges: &[Range<usize>]) -> Self {
        let text = text_of(outcome, file);
        let mut positions: BTreeMap<_, _> =
            ranges.iter().flat_map(|range| [(range.start, 0), (range.end, 0)]).collect();
        let first = positions.keys().next().copied().unwrap_or(0);
        let last = positions.keys().last().copied().unwrap_or(0);
        let mut start = text[..first].rfind('\n').map_or(0, |at| at + 1);
        let place = outcome.place(Span { file, start: start as u32, end: start as u32 });
        // Empty lines stand for those that are left out, so that the others keep their numbers.
        let mut shown = vec!['\n'; place.line as usize - 1];
        for line in text[start..].split('\n') {
            let end = start + line.len();
            if ranges.iter().any(|range| range.start <= end && start <= range.end) {
                show_line(line, start, &mut positions, &mut shown);
            }
            shown.push('\n');
            start = end + 1;
            if start > last {
                break;
            }
        }
        let source = Source::from(String::from_iter(shown));
        Self { name: printable(&place.file).into_owned(), source, positions }
    }

    /// A range of the file's bytes as one of the excerpt's characters, which is never empty.
    fn translate(&self, range: Range<usize>) -> Range<usize> {
        let start = self.positions[&range.start];
        start..self.positions[&range.end].max(start + 1)
    }
}

/// Appends the line that starts at byte `start`, and records where the labels' ends fall in it.
fn show_line(line: &str, start: usize, positions: &mut BTreeMap<usize, usize>, shown: &mut Vec<char>) {
    let ends: Vec<_> = positions.range(start..=start + line.len()).map(|(&end, _)| end - start).collect();
    let margin = if line.len() > MAX_LINE_BYTES { MARGIN_BYTES } else { MAX_LINE_BYTES };
    let mut copied = 0;
    for &end in ends.iter().chain(ends.is_empty().then_some(&0)) {
        let from = line.floor_char_boundary(end.saturating_sub(margin)).max(copied);
        let to = line.ceil_char_boundary(end + margin);
        shown.extend((from > copied).then_some('…'));
        shown.extend(line[from..to].chars().map(visible));
        positions.insert(start + end, shown.len() - line[end..to].chars().count());
        copied = to;
    }
    // A label at the very end needs a column to point at.
    shown.push(if copied < line.len() { '…' } else { ' ' });
}

/// One character for another, so that columns stay in place.
fn visible(char: char) -> char {
    const CONTROL_PICTURES: u32 = 0x2400;
    match char {
        '\t' => char,
        '\0'..' ' => char::from_u32(CONTROL_PICTURES + u32::from(char)).unwrap_or_default(),
        _ if is_unprintable(char) => char::REPLACEMENT_CHARACTER,
        _ => char,
    }
}

struct Excerpts<'a>(&'a BTreeMap<u32, Excerpt>);

impl ariadne::Cache<u32> for Excerpts<'_> {
    type Storage = String;

    fn fetch(&mut self, file: &u32) -> Result<&Source, impl std::fmt::Debug> {
        self.0.get(file).map(|excerpt| &excerpt.source).ok_or("no such file")
    }

    fn display<'a>(&self, file: &'a u32) -> Option<impl std::fmt::Display + 'a> {
        self.0.get(file).map(|excerpt| excerpt.name.clone())
    }
}
