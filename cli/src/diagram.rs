//! Drawings of a policy. Each part is first a plain [`Diagram`], which every format then renders alike.

mod evidence;
mod flows;
mod labels;
mod markup;
mod svg;

use std::collections::BTreeSet;

use aura_contract::manifest::Manifest;
use aura_contract::selector::{NameSet, NodeId};

pub use self::evidence::Evidence;
pub use self::flows::flows;
pub use self::labels::{labels, other_tools};
pub use self::markup::{dot, mermaid};
pub use self::svg::svg;
use crate::terminal::{printable, shortened};

/// Text is broken into lines of about this many characters.
const LINE_LENGTH: usize = 44;
/// Guards and events are cut after this many.
const TEXT_LENGTH: usize = 160;

/// One graph with a title.
#[derive(Default)]
pub struct Diagram {
    pub title: String,
    pub nodes: Vec<Node>,
    pub edges: Vec<Edge>,
    /// The policy's nodes that it names.
    pub tools: BTreeSet<NodeId>,
}

/// A box.
pub struct Node {
    pub lines: Vec<String>,
    pub style: Style,
}

/// An arrow between two positions in [`Diagram::nodes`].
pub struct Edge {
    pub from: usize,
    pub to: usize,
    pub lines: Vec<String>,
    pub is_dashed: bool,
    /// A counterexample takes it.
    pub is_marked: bool,
}

/// What a box stands for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    /// A tool, or several.
    Tool,
    /// `start`, `end`, or where branches part or meet.
    Point,
    Label,
    Origin,
    /// A part of a counterexample.
    Marked,
}

impl Style {
    const ALL: [Self; 5] = [Self::Tool, Self::Point, Self::Label, Self::Origin, Self::Marked];

    /// Its name, and the colours of its inside and its border.
    fn look(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Self::Tool => ("tool", "#eef2f8", "#4a5f80"),
            Self::Point => ("point", "#ffffff", "#555555"),
            Self::Label => ("taint", "#fff3d6", "#a87400"),
            Self::Origin => ("origin", "#e3f5e6", "#2d7a3e"),
            Self::Marked => ("marked", "#fde7e7", MARKED),
        }
    }

    fn is_round(self) -> bool {
        matches!(self, Self::Point | Self::Label | Self::Origin)
    }
}

/// The colour of a counterexample.
const MARKED: &str = "#c62828";

impl Diagram {
    fn new(title: &str) -> Self {
        Self { title: shortened(title, TEXT_LENGTH).into_owned(), ..Self::default() }
    }

    /// Adds a box with these paragraphs, and gives its position.
    fn add(&mut self, paragraphs: &[String], style: Style) -> usize {
        self.nodes.push(Node { lines: lines(paragraphs), style });
        self.nodes.len() - 1
    }

    fn connect(&mut self, from: usize, to: usize, paragraphs: &[String]) -> &mut Edge {
        self.edges.push_mut(Edge { from, to, lines: lines(paragraphs), is_dashed: false, is_marked: false })
    }
}

/// Paragraphs as printable lines, broken between words.
fn lines(paragraphs: &[String]) -> Vec<String> {
    let mut lines = Vec::<String>::new();
    for paragraph in paragraphs {
        let first = lines.len();
        for word in printable(paragraph).split_whitespace() {
            match lines[first..].last_mut().filter(|line| line.len() + word.len() < LINE_LENGTH) {
                Some(line) => line.extend([" ", word]),
                None => lines.push(word.to_owned()),
            }
        }
    }
    lines
}

/// A node's effects, as its declaration has them.
fn effects(manifest: &Manifest, effects: NameSet) -> String {
    effects.iter().filter_map(|at| Some(format!("@{}", manifest.effects.get(at)?))).collect::<Vec<_>>().join(" ")
}
