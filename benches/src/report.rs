//! What a suite found: tables, plots, and ratios against their bars. All of it is Markdown, printed as it comes.

use std::fmt;

use anyhow::Result;

use crate::plot::Plot;

/// A measured amount, which is spelled in a unit that suits its size.
#[derive(Clone, Copy)]
pub enum Figure {
    Seconds(f64),
    PerSecond(f64),
    Bytes(f64),
    Ratio(f64),
}

/// What a ratio must reach.
#[derive(Clone, Copy)]
pub enum Bar {
    AtMost(f64),
    AtLeast(f64),
}

#[derive(Default)]
pub struct Report {
    blocks: Vec<String>,
    ratios: Vec<Ratio>,
    /// File names, with their SVG.
    pub pictures: Vec<(String, String)>,
}

pub struct Ratio {
    what: String,
    value: f64,
    bar: Bar,
    goal: Option<f64>,
}

impl Report {
    /// A table with a name and one figure per column in each row.
    pub fn table(&mut self, title: &str, columns: &[&str], rows: impl IntoIterator<Item = (String, Vec<Figure>)>) {
        let mut text = format!("| {title} | {} |\n|---|{}\n", columns.join(" | "), "--:|".repeat(columns.len()));
        for (name, figures) in rows {
            let cells: Vec<_> = figures.iter().map(Figure::to_string).collect();
            text += &format!("| {name} | {} |\n", cells.join(" | "));
        }
        self.add(text);
    }

    /// A table of times in seconds, each with its ratio to the first.
    pub fn times(&mut self, title: &str, rows: &[(String, f64)]) {
        let figures = |seconds| vec![Figure::Seconds(seconds), Figure::Ratio(seconds / rows[0].1)];
        self.table(title, &["Time", "Ratio"], rows.iter().map(|(name, seconds)| (name.clone(), figures(*seconds))));
    }

    /// A sentence, for what only the run knows, such as a rival's version.
    pub fn note(&mut self, text: impl fmt::Display) {
        self.add(format!("{text}\n"));
    }

    pub fn plot(&mut self, file: &str, plot: &Plot) -> Result<()> {
        self.pictures.push((file.to_owned(), plot.svg()?));
        self.blocks.push(format!("![{}]({}/{file})\n", plot.title, crate::pages::PICTURES));
        Ok(())
    }

    /// `what` names both sides, as in "Cedar's time over Aura's".
    pub fn ratio(&mut self, what: &str, value: f64, bar: Bar, goal: Option<f64>) {
        self.ratios.push(Ratio { what: what.to_owned(), value, bar, goal });
    }

    pub fn ratios(&self) -> &[Ratio] {
        &self.ratios
    }

    pub fn markdown(&self) -> String {
        let bars = (!self.ratios.is_empty()).then(|| bars(&self.ratios));
        self.blocks.iter().cloned().chain(bars).collect::<Vec<_>>().join("\n")
    }

    fn add(&mut self, block: String) {
        println!("{block}");
        self.blocks.push(block);
    }
}

/// The table of ratios against their bars and goals.
pub fn bars<'a>(ratios: impl IntoIterator<Item = &'a Ratio>) -> String {
    let mut text = String::from("| Ratio | Measured | Bar | Goal | Outcome |\n|---|--:|---|---|---|\n");
    for Ratio { what, value, bar, goal } in ratios {
        let (side, limit, sign) = match *bar {
            Bar::AtMost(limit) => ("at most", limit, -1.0),
            Bar::AtLeast(limit) => ("at least", limit, 1.0),
        };
        let reaches = |limit: f64| sign * value >= sign * limit;
        let outcome = match (reaches(limit), goal.is_some_and(reaches)) {
            (false, _) => "**misses the bar**",
            (true, false) => "holds",
            (true, true) => "meets the goal",
        };
        let goal = goal.map(|goal| goal.to_string()).unwrap_or_default();
        text += &format!("| {what} | {value:.2} | {side} {limit} | {goal} | {outcome} |\n");
    }
    text
}

impl fmt::Display for Figure {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Seconds(seconds) if seconds < 1e-6 => write!(out, "{:.0} ns", seconds * 1e9),
            Self::Seconds(seconds) if seconds < 1e-5 => write!(out, "{:.2} µs", seconds * 1e6),
            Self::Seconds(seconds) if seconds < 1e-3 => write!(out, "{:.0} µs", seconds * 1e6),
            Self::Seconds(seconds) if seconds < 1.0 => write!(out, "{:.1} ms", seconds * 1e3),
            Self::Seconds(seconds) => write!(out, "{seconds:.1} s"),
            Self::PerSecond(rate) => write!(out, "{rate:.0}/s"),
            Self::Bytes(bytes) => write!(out, "{:.1} MB", bytes / 1e6),
            Self::Ratio(ratio) => write!(out, "{ratio:.2}"),
        }
    }
}
