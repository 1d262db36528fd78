//! Text with places where a line may break, and the choice among them.
//!
//! Every part knows its own width, so each choice takes constant time and nothing is laid out twice.

use crate::MAX_FILE_BYTES;

/// The length of a line, in code points.
pub(super) const WIDTH: usize = 120;
const STEP: usize = 2;
/// Deeper nesting is indented no further, so that lines keep some room.
const MAX_INDENT: usize = 60;
/// The width of what cannot stand on one line.
const ENDLESS: usize = usize::MAX / 4;

/// A stretch of output.
pub(super) struct Doc<'a> {
    part: Part<'a>,
    /// On one line.
    pub width: usize,
    /// Up to its first place for a break, if it has one.
    lead: Option<usize>,
    pub hug: Hug,
}

/// Whether a value that is too long starts on the line before it, and breaks inside its brackets.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Hug {
    Never,
    /// Unless it fits on a line of its own.
    IfLong,
    Always,
}

enum Part<'a> {
    Text(&'a str),
    Comment(&'a str),
    /// A line end if its group is broken, and otherwise this text.
    Break(&'static str),
    /// A line end if what follows does not fit, and otherwise a space.
    Fill,
    /// A comma if its group is broken.
    Comma,
    Sequence(Vec<Doc<'a>>),
    Indent(Box<Doc<'a>>),
    Group(Box<Doc<'a>>),
    Hang(Box<Doc<'a>>),
}

impl<'a> Doc<'a> {
    fn new(part: Part<'a>, width: usize, lead: Option<usize>) -> Self {
        Self { part, width, lead, hug: Hug::Never }
    }

    pub fn text(text: &'a str) -> Self {
        Self::new(Part::Text(text), text.chars().count(), None)
    }

    /// It does not count towards the length of its line. A line end has to follow.
    pub fn comment(text: &'a str) -> Self {
        Self::new(Part::Comment(text), ENDLESS, Some(0))
    }

    pub fn break_or(flat: &'static str) -> Self {
        Self::new(Part::Break(flat), flat.len(), Some(0))
    }

    /// A line end that breaks every group around it.
    pub fn newline() -> Self {
        Self::new(Part::Break(""), ENDLESS, Some(0))
    }

    pub fn fill() -> Self {
        Self::new(Part::Fill, 1, Some(0))
    }

    /// A break has to follow.
    pub fn trailing_comma() -> Self {
        Self::new(Part::Comma, 0, Some(1))
    }

    pub fn sequence(docs: impl Into<Vec<Self>>) -> Self {
        let (docs, mut width, mut lead) = (docs.into(), 0, None);
        for doc in &docs {
            lead = lead.or(doc.lead.map(|lead| width + lead));
            width = ENDLESS.min(width + doc.width);
        }
        Self::new(Part::Sequence(docs), width, lead)
    }

    fn wrapped(self, wrap: fn(Box<Self>) -> Part<'a>) -> Self {
        Self { width: self.width, lead: self.lead, hug: self.hug, part: wrap(Box::new(self)) }
    }

    pub fn indented(self) -> Self {
        self.wrapped(Part::Indent)
    }

    /// Its own breaks are all taken, unless it fits on the line.
    pub fn grouped(self) -> Self {
        self.wrapped(Part::Group)
    }

    /// After a space if it fits there or hugs, and otherwise indented on the next line.
    pub fn hanging(self) -> Self {
        let lead = if self.hug == Hug::Always { self.lead.map_or(0, |lead| lead + 1) } else { 0 };
        let width = self.width + 1;
        Self::new(Part::Hang(Box::new(self)), width, Some(lead))
    }

    /// If it is no wider than `limit`, what comes before it on the line breaks first.
    pub fn clinging(self, limit: usize) -> Self {
        Self { lead: self.lead.filter(|_| self.width > limit.min(WIDTH)), ..self }
    }

    pub fn hugging(self, hug: Hug) -> Self {
        Self { hug, ..self }
    }
}

/// Appends `doc` to `out`. It stops early once `out` is too large to parse.
pub(super) fn print(doc: &Doc, line_end: &str, out: &mut String) {
    Printer { out, line_end, column: 0, is_line_empty: true }.print(doc, Place { indent: 0, is_flat: false, after: 0 });
}

struct Printer<'o> {
    out: &'o mut String,
    line_end: &'o str,
    column: usize,
    is_line_empty: bool,
}

#[derive(Clone, Copy)]
struct Place {
    indent: usize,
    is_flat: bool,
    /// How much has to follow on the same line.
    after: usize,
}

impl Place {
    fn deeper(self) -> Self {
        Self { indent: MAX_INDENT.min(self.indent + STEP), ..self }
    }
}

impl Printer<'_> {
    fn print(&mut self, doc: &Doc, place: Place) {
        match &doc.part {
            _ if self.out.len() > MAX_FILE_BYTES => {}
            Part::Text(text) => self.write(text),
            Part::Comment(text) => {
                self.write(if self.is_line_empty { "" } else { " " });
                self.write(text);
            }
            Part::Break(flat) if place.is_flat => self.write(flat),
            Part::Fill if self.fits(1, place) => self.write(" "),
            Part::Break(_) | Part::Fill => self.end_line(place),
            Part::Comma => self.write(if place.is_flat { "" } else { "," }),
            Part::Sequence(docs) => self.sequence(docs, place),
            Part::Indent(inner) => self.print(inner, place.deeper()),
            Part::Group(inner) => self.print(inner, Place { is_flat: self.fits(inner.width, place), ..place }),
            Part::Hang(inner) => self.hang(inner, place),
        }
    }

    fn sequence(&mut self, docs: &[Doc], place: Place) {
        let mut after = place.after;
        let places = docs.iter().rev().map(|doc| {
            let place = Place { after, ..place };
            after = doc.lead.unwrap_or(doc.width + after);
            place
        });
        let places: Vec<_> = places.collect();
        for (doc, place) in docs.iter().zip(places.into_iter().rev()) {
            self.print(doc, place);
        }
    }

    fn hang(&mut self, doc: &Doc, place: Place) {
        let below = place.deeper();
        let may_hug = match doc.hug {
            Hug::Never => false,
            Hug::IfLong => below.indent + doc.width + place.after > WIDTH,
            Hug::Always => true,
        };
        let hugs = may_hug && doc.lead.is_some_and(|lead| self.column + 1 + lead <= WIDTH);
        if hugs || self.fits(1 + doc.width, place) {
            self.write(" ");
            self.print(doc, place);
        } else {
            self.end_line(below);
            self.print(doc, below);
        }
    }

    fn fits(&self, width: usize, place: Place) -> bool {
        place.is_flat || self.column + width + place.after <= WIDTH
    }

    fn write(&mut self, text: &str) {
        if !text.is_empty() && std::mem::take(&mut self.is_line_empty) {
            self.out.extend(std::iter::repeat_n(' ', self.column));
        }
        self.out.push_str(text);
        self.column += text.chars().count();
    }

    fn end_line(&mut self, place: Place) {
        self.out.push_str(self.line_end);
        (self.column, self.is_line_empty) = (place.indent, true);
    }
}
