//! Going to a definition, and finding references.

use std::collections::HashSet;
use std::path::Path;
use std::rc::Rc;

use aura_ir::Span;
use lsp_types::{GotoDefinitionParams, Location, ReferenceParams};

use super::hover::matching;
use super::{Cursor, View};
use crate::index::{Kind, Scope, Symbol};
use crate::project::{Project, touches};
use crate::workspace::Drafts;

pub fn definition(view: View, params: &GotoDefinitionParams) -> Option<Vec<Location>> {
    let cursor = view.cursor(&params.text_document_position_params)?;
    let spans = definitions(cursor).into_iter();
    Some(spans.filter_map(|span| cursor.project.location(span, view.workspace)).collect())
}

fn definitions(cursor @ Cursor { project, file, offset }: Cursor) -> Vec<Span> {
    let (index, here) = (&project.index, |span: Span| touches(span, file, offset));
    let tool = |name: &str| index.tools.get(name).map(|tool| tool.span);
    let fields = fields_at(cursor);
    if !fields.is_empty() {
        fields
    } else if let Some(name) = index.name_at(file, offset) {
        let mut spans: Vec<_> = index.definitions_of(&name.symbol).map(|(defined, _)| defined.span).collect();
        // From a node's declaration, or for a node that a glob declares, the way leads on to the tool list.
        if name.symbol.kind == Kind::Node && (spans.is_empty() || name.definition.is_some()) {
            spans = tool(&name.symbol.name).map_or(spans, |tool| vec![tool]);
        }
        spans
    } else if let Some((span, glob)) = index.globs.iter().find(|(span, _)| here(*span)) {
        matching(project, *span, glob).map(|node| tool(&node.name).unwrap_or(node.span)).collect()
    } else {
        let imports = project.insight.imports.iter().filter(|(span, _)| here(*span));
        let files = imports.filter_map(|(_, name)| project.sources().iter().position(|file| file.name == *name));
        files.map(|file| Span { file: file as u32, start: 0, end: 0 }).collect()
    }
}

/// The declarations of the field at the cursor.
fn fields_at(Cursor { project, file, offset }: Cursor) -> Vec<Span> {
    let accesses = project.index.accesses.iter().filter(|access| touches(access.span, file, offset));
    let declared = project.index.fields.iter().filter(|field| touches(field.span, file, offset));
    accesses.flat_map(|access| access.declarations(project)).chain(declared).map(|field| field.span).collect()
}

pub fn references(view: View, params: &ReferenceParams) -> Option<Vec<Location>> {
    let cursor = view.cursor(&params.text_document_position)?;
    let (path, with_declaration) = (cursor.project.path(cursor.file), params.context.include_declaration);
    let name = cursor.project.index.name_at(cursor.file, cursor.offset);
    let definitions = definitions(cursor);
    let mut homes: Vec<_> = definitions.iter().map(|span| cursor.project.path(span.file)).chain([path]).collect();
    if name.is_some_and(|name| matches!(name.symbol.scope, Scope::Local(_))) {
        homes.clear();
    }

    let (mut locations, mut seen) = (Vec::new(), HashSet::new());
    let others = sharing(view, cursor.project, &homes);
    for project in [cursor.project].into_iter().chain(others.iter().map(|project| &**project)) {
        let places = definitions.iter().map(|span| (cursor.project.path(span.file), span.start));
        let cursors = places.chain([(path, cursor.offset)]);
        let cursors =
            cursors.filter_map(|(path, offset)| Some(Cursor { project, file: project.file_at(path)?, offset }));
        for span in cursors.flat_map(|cursor| uses(cursor, with_declaration)) {
            if seen.insert((project.path(span.file), span.start)) {
                locations.extend(project.location(span, view.workspace));
            }
        }
    }
    Some(locations)
}

fn uses(cursor @ Cursor { project, file, offset }: Cursor, with_declaration: bool) -> Vec<Span> {
    let (index, fields) = (&project.index, fields_at(cursor));
    let named = |symbol: &Symbol| {
        let names = index.occurrences(symbol).filter(|name| with_declaration || name.definition.is_none());
        names.map(|name| name.span).collect::<Vec<_>>()
    };
    let mut spans = index.name_at(file, offset).map(|name| named(&name.symbol)).unwrap_or_default();
    for field in index.fields.iter().filter(|field| fields.contains(&field.span)) {
        let accesses = index.accesses.iter().filter(|access| access.name == field.name);
        let accesses = accesses.filter(|access| access.declarations(project).iter().any(|its| its.span == field.span));
        spans.extend(with_declaration.then_some(field.span).into_iter().chain(accesses.map(|access| access.span)));
    }
    spans
}

/// The other policies of the workspace, open or not, that one of these files is a part of.
pub fn sharing(view: View, project: &Project, files: &[&Path]) -> Vec<Rc<Project>> {
    if files.is_empty() {
        return Vec::new();
    }
    let survey = view.workspace.survey(&project.root);
    let mut roots: Vec<_> = files.iter().flat_map(|file| survey.roots_of(file)).collect();
    roots.sort();
    roots.dedup();
    let others = roots.iter().filter(|root| **root != project.root);
    others.map(|root| view.workspace.project(root, &Drafts::new())).collect()
}
