//! What a name, a field, a glob or a keyword means.

use aura_compiler::insight::{Callable, spell, spell_fields};
use aura_contract::selector::glob_matches;
use aura_grammar::statement::{Class, spell_name, statements};
use aura_ir::{Span, Type};
use lsp_types::{Hover, HoverContents, HoverParams};

use super::{Cursor, View, verdicts};
use crate::index::{Kind, Occurrence};
use crate::project::{Project, touches};
use crate::spelling::{Markdown, field_name};
use crate::vocabulary::{self, look_up};

/// How deep the records of a type are spelt out.
const DEPTH: usize = 2;
/// How many lines of a definition, and how many of a field's types or descriptions, are shown.
const SHOWN: usize = 12;

pub fn hover(view: View, params: &HoverParams) -> Option<Hover> {
    let cursor = view.cursor(&params.text_document_position_params)?;
    let name = cursor.project.index.name_at(cursor.file, cursor.offset);
    let name = name.map(|name| (name.span, of_name(view, cursor.project, name)));
    let (span, text) = of_field(cursor).or(name).or_else(|| of_glob(cursor)).or_else(|| of_keyword(cursor))?;
    Some(Hover { contents: HoverContents::Markup(text.finish()?), range: Some(cursor.project.range(span)) })
}

fn of_name(view: View, project: &Project, name: &Occurrence) -> Markdown {
    let (symbol, text) = (&name.symbol, Markdown::default());
    let (defining, definition) = project.index.definitions_of(symbol).next().unzip();
    let doc = definition.and_then(|definition| definition.doc.as_deref());
    let typed = |name: &Occurrence| {
        let is_list = symbol.kind == Kind::Variable && name.definition.is_some();
        let types = project.typed(name.typed?).map(|typed| match &typed.ty {
            Type::List(element) if is_list => &**element,
            ty => ty,
        });
        annotated(&spell_name(&symbol.name), types)
    };
    match (symbol.kind, definition) {
        (Kind::Node, _) => match project.insight.notes.nodes.iter().find(|node| node.name == symbol.name) {
            Some(node) => of_node(project, node),
            None => text,
        },
        (Kind::Let | Kind::Variable | Kind::Parameter, Some(definition)) => {
            let code = typed(name).or_else(|| typed(defining?));
            text.code(&code.unwrap_or_else(|| excerpt(project, definition.whole))).prose(doc)
        }
        (Kind::Property, Some(definition)) => {
            let verdict = verdicts::of_property(view, project, definition.whole);
            let verdict = verdict.map(|verdict| format!("{}: {}", verdict.name(), verdict.grounds.text));
            text.code(&excerpt(project, definition.whole)).prose(doc).prose(verdict.as_deref())
        }
        (kind, Some(definition)) => {
            let ty = name.typed.and_then(|span| project.typed(span).next()).map(|typed| spell(&typed.ty, DEPTH));
            let ty = ty.map(|ty| format!("{} `{ty}`", if kind == Kind::Function { "Gives" } else { "Of the type" }));
            text.code(&excerpt(project, definition.whole)).prose(ty.as_deref()).prose(doc)
        }
        (Kind::Function, None) => look_up(vocabulary::FUNCTIONS, &symbol.name)
            .into_iter()
            .fold(text, |text, (form, doc)| text.code(form).prose(Some(doc))),
        (_, None) => {
            let text = typed(name).into_iter().fold(text, |text, code| text.code(&code));
            text.prose(look_up(vocabulary::VALUES, &symbol.name).filter(|_| name.typed.is_some()).map(|(_, doc)| *doc))
        }
    }
}

/// The signature of a node or an imported tool, its `///` comment, and the tool's own description.
pub fn of_node(project: &Project, node: &Callable) -> Markdown {
    let result = if node.result == Type::Json { String::new() } else { format!(" -> {}", spell(&node.result, DEPTH)) };
    let code = format!("node {}({}){result}", spell_name(&node.name), spell_fields(&node.args, DEPTH));
    let description = project.index.tools.get(node.name.as_str()).and_then(|tool| tool.description.as_deref());
    let text = Markdown::default().code(aura_grammar::format(&code).as_deref().unwrap_or(&code).trim_end());
    text.prose(project.index.node_docs.get(&node.span).map(String::as_str)).prose(description)
}

fn of_field(Cursor { project, file, offset }: Cursor) -> Option<(Span, Markdown)> {
    let Some(access) = project.index.accesses.iter().find(|access| touches(access.span, file, offset)) else {
        let field = project.index.fields.iter().find(|field| touches(field.span, file, offset))?;
        let code = format!("{}: {}", field_name(&field.name), excerpt(project, field.written?));
        return Some((field.span, Markdown::default().code(&code).prose(field.doc.as_deref())));
    };
    let code = annotated(&field_name(&access.name), project.typed(access.whole).map(|typed| &typed.ty))?;
    let docs = distinct(access.declarations(project).into_iter().filter_map(|field| field.doc.as_deref()));
    Some((access.span, docs.into_iter().fold(Markdown::default().code(&code), |text, doc| text.prose(Some(doc)))))
}

fn of_glob(Cursor { project, file, offset }: Cursor) -> Option<(Span, Markdown)> {
    let (span, glob) = project.index.globs.iter().find(|(span, _)| touches(*span, file, offset))?;
    let names: Vec<_> = matching(project, *span, glob).map(|node| format!("`{}`", node.name)).collect();
    Some((*span, Markdown::default().prose((!names.is_empty()).then(|| names.join(", ")).as_deref())))
}

/// The nodes that a glob declares or selects.
pub fn matching<'p>(project: &'p Project, span: Span, glob: &'p str) -> impl Iterator<Item = &'p Callable> {
    let nodes = &project.insight.notes.nodes;
    let declares = nodes.iter().any(|node| node.span == span);
    nodes.iter().skip(1).filter(move |node| if declares { node.span == span } else { glob_matches(glob, &node.name) })
}

fn of_keyword(Cursor { project, file, offset }: Cursor) -> Option<(Span, Markdown)> {
    use vocabulary::{CLAIMS, CLAUSES, DECLARATIONS, MODIFIERS, RELATIONS, SOURCES};
    let mut words = statements(project.text(file)).1.into_iter().flat_map(|statement| statement.words);
    let word =
        words.find(|word| word.class == Class::Keyword && (word.span.start..=word.span.end).contains(&offset))?;
    let tables = [DECLARATIONS, CLAUSES, CLAIMS, RELATIONS, SOURCES, MODIFIERS];
    let (form, doc) = tables.into_iter().find_map(|table| look_up(table, word.text))?;
    Some((Span { file, start: word.span.start, end: word.span.end }, Markdown::default().code(form).prose(Some(doc))))
}

/// `name: TYPE`, with a line for each type that it has under an `each`.
fn annotated<'t>(name: &str, types: impl Iterator<Item = &'t Type>) -> Option<String> {
    let lines: Vec<_> = distinct(types).into_iter().map(|ty| format!("{name}: {}", spell(ty, DEPTH))).collect();
    (!lines.is_empty()).then(|| lines.join("\n"))
}

fn distinct<T: PartialEq>(items: impl Iterator<Item = T>) -> Vec<T> {
    items.fold(Vec::new(), |mut kept, item| {
        kept.extend((kept.len() < SHOWN && !kept.contains(&item)).then_some(item));
        kept
    })
}

/// The start of a definition, as it is written.
pub fn excerpt(project: &Project, span: Span) -> String {
    let mut lines = project.sources().text(span).lines().map(|line| aura_contract::printing::shortened(line, 200));
    let mut shown: Vec<_> = lines.by_ref().take(SHOWN).collect();
    shown.extend(lines.next().map(|_| "  …".into()));
    shown.join("\n")
}
