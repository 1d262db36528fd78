//! Renames a symbol in every policy that shares it, unless that would change what any of them means.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, Result, bail, ensure};
use aura_contract::selector::glob_matches;
use aura_grammar::statement::{is_identifier, spell_name};
use aura_ir::Span;
use aura_ir::policy::{BUILT_IN_EFFECTS, BUILT_IN_LABELS, BUILT_IN_ORIGINS};
use lsp_types::{PrepareRenameResponse, Range, RenameParams, TextDocumentPositionParams, TextEdit, WorkspaceEdit};

use super::{Cursor, View};
use crate::index::{Kind, Occurrence, Scope, Symbol};
use crate::project::{Project, edited, touches};
use crate::workspace::Drafts;

pub fn prepare(view: View, params: &TextDocumentPositionParams) -> Result<Option<PrepareRenameResponse>> {
    let Some(cursor) = view.cursor(params) else { return Ok(None) };
    let Some(name) = renamable(cursor)? else { return Ok(None) };
    let (range, placeholder) = (cursor.project.range(name.span), name.symbol.name.clone());
    Ok(Some(PrepareRenameResponse::RangeWithPlaceholder { range, placeholder }))
}

pub fn rename(view: View, params: &RenameParams) -> Result<WorkspaceEdit> {
    let cursor = view.cursor(&params.text_document_position).context("the file is not open")?;
    let name = renamable(cursor)?.context("there is no name here")?;
    let new = params.new_name.trim();
    let new = new.strip_prefix('@').filter(|_| name.symbol.kind == Kind::Effect).unwrap_or(new);
    let quoted = new.strip_prefix('`').and_then(|new| new.strip_suffix('`'));
    let is_quotable = |name: &str| !name.is_empty() && !name.contains(|sign: char| sign == '`' || sign.is_control());
    ensure!(quoted.map_or(is_identifier(new), is_quotable), "a name is an identifier, or any text in backticks");
    let new = quoted.unwrap_or(new);
    if new == name.symbol.name {
        return Ok(WorkspaceEdit::default());
    }

    let (projects, files) = gather(view, cursor.project, name, new)?;
    let spelt = |written: &str| format!("{}{}", if written.starts_with('@') { "@" } else { "" }, spell_name(new));
    let (mut drafts, mut changes) = (Drafts::new(), Vec::new());
    for (path, File { text, places }) in &files {
        let edits: Vec<_> = places.keys().map(|span| (*span, spelt(&text[span.start as usize..]))).collect();
        drafts.insert(path.clone(), edited(text, edits.iter().map(|(span, new)| (*span, new.as_str()))));
        let edits = places.values().zip(edits).map(|(range, (_, new))| TextEdit::new(*range, new));
        changes.push((view.workspace.uri(path).context("a file has no URI")?, edits.collect()));
    }
    for project in &projects {
        keeps_meaning(project, &view.workspace.project(&project.root, &drafts), new)?;
    }
    Ok(WorkspaceEdit::new(changes.into_iter().collect()))
}

fn renamable(Cursor { project, file, offset }: Cursor<'_>) -> Result<Option<&Occurrence>> {
    let mut fields = project
        .index
        .fields
        .iter()
        .map(|field| field.span)
        .chain(project.index.accesses.iter().map(|access| access.span));
    ensure!(!fields.any(|span| touches(span, file, offset)), "a field is named by the tool or harness that sends it");
    let name = project.index.name_at(file, offset);
    name.map(|name| may_rename(project, &name.symbol)).transpose()?;
    Ok(name)
}

fn may_rename(project: &Project, symbol: &Symbol) -> Result<()> {
    let name = symbol.name.as_str();
    match symbol.kind {
        Kind::Policy => bail!("stored history is kept under the policy's name, so a new name would start it again"),
        Kind::StateKey => bail!("a key of the state is named by the workflow that sends it"),
        Kind::Node if project.index.tools.contains_key(name) => bail!("`{name}` is the name of an imported tool"),
        _ => {}
    }
    let is_defined = project.index.definitions_of(symbol).next().is_some();
    ensure!(is_defined && !is_built_in(symbol.kind, name), "`{name}` is built in, or not declared");
    if let Some(pack) = project.index.occurrences(symbol).find_map(|name| project.pack(name.span.file)) {
        bail!("`{name}` belongs to the pack `std:{pack}`");
    }
    // What did not parse may hold uses of the name.
    let has_syntax_errors = |file: u32| !aura_grammar::parse(project.text(file)).errors.is_empty();
    let mut files = project.insight.trees.iter().map(|(file, _)| *file).filter(|file| project.pack(*file).is_none());
    if let Some(file) = files.find(|file| has_syntax_errors(*file)) {
        bail!("correct the syntax errors in `{}` first", file_name(project.path(file)));
    }
    Ok(())
}

/// The names that exist without a declaration, and that it is no error to declare.
fn is_built_in(kind: Kind, name: &str) -> bool {
    match kind {
        Kind::Node => matches!(name, "start" | "end"),
        Kind::Label => BUILT_IN_LABELS.contains(&name),
        Kind::Origin => BUILT_IN_ORIGINS.contains(&name),
        Kind::Effect => BUILT_IN_EFFECTS.contains(&name),
        _ => false,
    }
}

/// A file with the name in it. The spans' files are all 0, as each policy numbers its files differently.
struct File {
    text: String,
    places: BTreeMap<Span, Range>,
}

type Gathered = (Vec<Rc<Project>>, BTreeMap<PathBuf, File>);

/// Every place to change, and every policy that has one. Two policies that share a file which uses a name may each
/// define it, so this goes on until no policy adds a place.
fn gather(view: View, first: &Project, name: &Occurrence, new: &str) -> Result<Gathered> {
    let is_local = matches!(name.symbol.scope, Scope::Local(_));
    let survey = (!is_local).then(|| view.workspace.survey(&first.root));
    let mut projects = BTreeMap::from([(first.root.clone(), view.workspace.project(&first.root, &Drafts::new()))]);
    let mut files = BTreeMap::<PathBuf, File>::new();
    let mut seen = HashSet::from([(first.root.clone(), name.symbol.clone())]);
    let mut waiting = Vec::from_iter(seen.clone());
    while let Some((root, symbol)) = waiting.pop() {
        let project = projects[&root].clone();
        may_rename(&project, &symbol)?;
        is_free(&project, &symbol, new)?;
        for span in project.index.occurrences(&symbol).map(|name| name.span) {
            let file = files.entry(project.path(span.file).to_owned());
            let file =
                file.or_insert_with(|| File { text: project.text(span.file).to_owned(), places: BTreeMap::new() });
            file.places.insert(Span { file: 0, ..span }, project.range(span));
        }
        let roots: BTreeSet<_> =
            survey.iter().flat_map(|survey| files.keys().flat_map(|path| survey.roots_of(path))).collect();
        for root in roots {
            let other = projects.entry(root.clone()).or_insert_with(|| view.workspace.project(&root, &Drafts::new()));
            let is_changed = |name: &&Occurrence| {
                let file = files.get(other.path(name.span.file));
                file.is_some_and(|file| file.places.contains_key(&Span { file: 0, ..name.span }))
            };
            let symbols = other.index.names.iter().filter(is_changed).map(|name| (root.clone(), name.symbol.clone()));
            waiting.extend(symbols.filter(|symbol| seen.insert(symbol.clone())));
        }
    }
    Ok((projects.into_values().collect(), files))
}

/// A node's name also decides which globs select it, and which tool it takes.
fn is_free(project: &Project, symbol: &Symbol, new: &str) -> Result<()> {
    ensure!(!is_built_in(symbol.kind, new), "`{new}` is built in");
    if symbol.kind != Kind::Node {
        return Ok(());
    }
    ensure!(!project.index.tools.contains_key(new), "`{new}` is the name of an imported tool");
    match project.index.globs.iter().find(|(_, glob)| glob_matches(glob, &symbol.name) != glob_matches(glob, new)) {
        Some((_, glob)) => {
            bail!("the glob \"{glob}\" matches only one of `{}` and `{new}`, so other rules would apply", symbol.name)
        }
        None => Ok(()),
    }
}

/// Each name has to mean what it meant, and no error may be new.
fn keeps_meaning(before: &Project, after: &Project, new: &str) -> Result<()> {
    let policy = file_name(&before.root);
    let codes =
        |project: &Project| project.insight.compilation.diagnostics.iter().map(|error| error.code).collect::<Vec<_>>();
    let (old, now) = (codes(before), codes(after));
    let count = |codes: &[&str], code| codes.iter().filter(|other| **other == code).count();
    let mut errors = after.insight.compilation.diagnostics.iter();
    if let Some(error) = errors.find(|error| count(&now, error.code) > count(&old, error.code)) {
        bail!("`{new}` would clash in `{policy}`: {}", error.message);
    }
    ensure!(bindings(before) == bindings(after), "`{new}` would clash with another name in `{policy}`");
    Ok(())
}

/// For each name in turn, the position of the first one that means the same.
fn bindings(project: &Project) -> Vec<usize> {
    let mut first = HashMap::new();
    project
        .index
        .names
        .iter()
        .enumerate()
        .map(|(position, name)| *first.entry(&name.symbol).or_insert(position))
        .collect()
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}
