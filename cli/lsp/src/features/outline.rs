//! A file's declarations, with the rules of each block.

use aura_grammar::ast::DeclarationKind;
use aura_ir::Span;
use lsp_types::{DocumentSymbol, DocumentSymbolParams, SymbolKind};

use super::View;
use crate::index::Kind;

pub fn symbols(view: View, params: &DocumentSymbolParams) -> Option<Vec<DocumentSymbol>> {
    let (project, file) = view.file(&params.text_document)?;
    #[expect(deprecated, reason = "the struct has no other constructor")]
    let symbol = |name: String, kind, whole: Span, selected: Span| DocumentSymbol {
        name,
        detail: None,
        kind,
        tags: None,
        deprecated: None,
        range: project.range(whole),
        selection_range: project.range(selected),
        children: None,
    };
    let mut defined: Vec<_> = project.index.definitions().filter(|(name, _)| name.span.file == file).collect();
    defined.sort_by_key(|(name, _)| name.span);
    let mut defined = defined.into_iter().peekable();

    let (_, tree) = project.insight.trees.iter().find(|(own, _)| *own == file)?;
    let mut symbols = Vec::new();
    for declaration in &tree.declarations {
        let whole = Span { file, start: declaration.span.start, end: declaration.span.end };
        let inside = std::iter::from_fn(|| defined.next_if(|(name, _)| name.span.start < whole.end));
        let inside = inside.filter_map(|(name, definition)| {
            let named = symbol(name.symbol.name.clone(), icon(name.symbol.kind)?, definition.whole, name.span);
            Some((definition.whole == whole, named))
        });
        let (own, children): (Vec<_>, Vec<_>) = inside.partition(|(is_own, _)| *is_own);
        let [mut own, children] =
            [own, children].map(|all| all.into_iter().map(|(_, symbol)| symbol).collect::<Vec<_>>());
        // An `each`, a glob or a flow without a name goes by its heading.
        let heading = project.sources().text(whole).split(['{', '\n']).next().unwrap_or_default().trim_end();
        if own.is_empty() && !heading.is_empty() && !matches!(declaration.kind, DeclarationKind::Error) {
            let selected = Span { end: whole.start + heading.len() as u32, ..whole };
            own.push(symbol(heading.to_owned(), SymbolKind::NAMESPACE, whole, selected));
        }
        if let Some(first) = own.first_mut() {
            first.children = Some(children);
        }
        symbols.extend(own);
    }
    Some(symbols)
}

fn icon(kind: Kind) -> Option<SymbolKind> {
    Some(match kind {
        Kind::Policy => SymbolKind::MODULE,
        Kind::Constant | Kind::Calibration => SymbolKind::CONSTANT,
        Kind::Function | Kind::Probe => SymbolKind::FUNCTION,
        Kind::Type => SymbolKind::STRUCT,
        Kind::Label | Kind::Origin | Kind::Effect => SymbolKind::ENUM_MEMBER,
        Kind::Node => SymbolKind::METHOD,
        Kind::StateKey => SymbolKind::FIELD,
        Kind::Flow => SymbolKind::NAMESPACE,
        Kind::Property => SymbolKind::PROPERTY,
        Kind::Rule => SymbolKind::BOOLEAN,
        Kind::Let => SymbolKind::VARIABLE,
        Kind::Parameter | Kind::Variable => return None,
    })
}
