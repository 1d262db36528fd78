//! One policy as it was last compiled.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use aura_compiler::insight::{Insight, Typed, pack_of};
use aura_ir::{SourceFiles, Span, Type};
use etcetera::BaseStrategy;
use lsp_types::{Location, Position, Range};

use crate::index::Index;
use crate::locations::{Lines, beside};
use crate::workspace::Workspace;

pub struct Project {
    pub root: PathBuf,
    pub insight: Insight,
    pub index: Index,
    /// Each source file's path and lines. A pack's path is that of its copy.
    files: Vec<(PathBuf, Lines)>,
    /// Positions among the noted expressions.
    expressions: HashMap<Span, Vec<usize>>,
}

impl Project {
    pub fn new(root: &Path, insight: Insight) -> Self {
        let files = insight.compilation.sources.iter().enumerate().map(|(position, file)| {
            let in_pack = file.name.strip_prefix("std:").filter(|_| position > 0);
            let copy = |name| Some(pack_copies()?.join(&blake3::hash(file.text.as_bytes()).to_hex()[..16]).join(name));
            (
                in_pack.map_or_else(|| beside(root, &file.name), |name| copy(name).unwrap_or_default()),
                Lines::new(&file.text),
            )
        });
        let mut expressions = HashMap::<_, Vec<_>>::new();
        for (position, typed) in insight.notes.expressions.iter().enumerate() {
            expressions.entry(typed.span).or_default().push(position);
        }
        Self { root: root.to_owned(), index: Index::of(&insight), files: files.collect(), expressions, insight }
    }

    pub fn sources(&self) -> &SourceFiles {
        &self.insight.compilation.sources
    }

    pub fn file_at(&self, path: &Path) -> Option<u32> {
        self.files.iter().position(|(own, _)| own == path).map(|file| file as u32)
    }

    pub fn path(&self, file: u32) -> &Path {
        self.files.get(file as usize).map_or(&self.root, |(path, _)| path)
    }

    pub fn text(&self, file: u32) -> &str {
        self.sources().get(file).map_or("", |file| &file.text)
    }

    /// The bundled pack that a file belongs to.
    pub fn pack(&self, file: u32) -> Option<&str> {
        pack_of(&self.sources().get(file).filter(|_| file != 0)?.name)
    }

    pub fn offset(&self, file: u32, position: Position) -> u32 {
        self.files.get(file as usize).map_or(0, |(_, lines)| lines.offset(self.text(file), position))
    }

    pub fn range(&self, span: Span) -> Range {
        self.files.get(span.file as usize).map(|(_, lines)| lines.range(span.start, span.end)).unwrap_or_default()
    }

    /// Where a client finds a span. A pack is inside the program, so this writes a copy that cannot be edited.
    pub fn location(&self, span: Span, workspace: &Workspace) -> Option<Location> {
        let path = self.path(span.file);
        if self.pack(span.file).is_some() && !path.exists() {
            fs::create_dir_all(path.parent()?).ok()?;
            aura_driver::files::write_atomically(path, self.text(span.file).as_bytes()).ok()?;
            let mut permissions = fs::metadata(path).ok()?.permissions();
            permissions.set_readonly(true);
            fs::set_permissions(path, permissions).ok()?;
        }
        Some(Location::new(workspace.uri(path)?, self.range(span)))
    }

    /// The expression that has this span, once for each node that it was checked against.
    pub fn typed(&self, span: Span) -> impl Iterator<Item = &Typed> {
        let positions = self.expressions.get(&span).into_iter().flatten();
        positions.map(|&position| &self.insight.notes.expressions[position]).filter(|typed| typed.ty != Type::Never)
    }
}

fn pack_copies() -> Option<PathBuf> {
    Some(etcetera::choose_base_strategy().ok()?.cache_dir().join("aura").join("packs"))
}

pub fn is_pack_copy(path: &Path) -> bool {
    pack_copies().is_some_and(|folder| path.starts_with(folder))
}

/// Whether a cursor at `offset` of `file` is in a span or at its end.
pub fn touches(span: Span, file: u32, offset: u32) -> bool {
    span.file == file && (span.start..=span.end).contains(&offset)
}

/// `text` after these replacements, which do not overlap.
pub fn edited<'e>(text: &str, edits: impl IntoIterator<Item = (Span, &'e str)>) -> String {
    let mut edits: Vec<_> = edits.into_iter().collect();
    edits.sort_by_key(|(span, _)| *span);
    let (mut result, mut done) = (String::new(), 0);
    for (span, new) in edits {
        result.extend([text.get(done..span.start as usize).unwrap_or_default(), new]);
        done = span.end as usize;
    }
    result + text.get(done..).unwrap_or_default()
}
