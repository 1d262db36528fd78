//! The candidates of each kind.

use std::collections::HashSet;
use std::ops::Range;

use aura_compiler::insight::{fields, spell};
use aura_contract::json::quote;
use aura_grammar::statement::spell_name;
use aura_ir::policy::{BUILT_IN_EFFECTS, BUILT_IN_LABELS, BUILT_IN_ORIGINS};
use aura_ir::types::Parsed;
use aura_ir::{Check, Type};
use lsp_types::{CompletionItem, CompletionItemKind as Icon, Documentation};

use super::site::Site;
use super::wanted::Wanted;
use crate::features::Cursor;
use crate::features::hover::{excerpt, of_node};
use crate::index::{Kind, Scope};
use crate::locations::beside;
use crate::spelling::{Markdown, field_name};
use crate::vocabulary::{self, Entry, FUNCTIONS, SOURCES, VALUES, word};
use crate::workspace::Workspace;

pub struct Offers<'a> {
    pub workspace: &'a Workspace,
    pub cursor: Cursor<'a>,
    pub site: &'a Site<'a>,
    /// What has been typed of the word.
    pub partial: &'a str,
    pub items: Vec<CompletionItem>,
}

impl Offers<'_> {
    pub fn add(&mut self, wanted: Wanted) {
        match wanted {
            Wanted::Entries(entries) => self.entries(entries, Icon::KEYWORD),
            Wanted::Words(words) => self.plain(words.iter().map(|word| word.to_string()), Icon::KEYWORD),
            Wanted::Checks => self.plain(Check::ALL.iter().map(|check| check.name().into()), Icon::ENUM_MEMBER),
            Wanted::Names(Kind::Node) => self.nodes(),
            Wanted::Names(kind) => self.names(kind),
            Wanted::Tools => self.tools(),
            Wanted::Imports => self.imports(),
            Wanted::Values => self.values(),
            Wanted::Members(operand) => self.members(operand),
            Wanted::Variants(operand) => self.variants(operand),
        }
    }

    fn offer(&mut self, label: String, icon: Icon, detail: Option<String>, doc: Markdown) {
        let documentation = doc.finish().map(Documentation::MarkupContent);
        self.items.push(CompletionItem { label, kind: Some(icon), detail, documentation, ..CompletionItem::default() });
    }

    fn plain(&mut self, labels: impl IntoIterator<Item = String>, icon: Icon) {
        labels.into_iter().for_each(|label| self.offer(label, icon, None, Markdown::default()));
    }

    fn entries<'e>(&mut self, entries: impl IntoIterator<Item = &'e Entry>, icon: Icon) {
        for entry @ (form, doc) in entries {
            self.offer(word(entry).into(), icon, Some(form.to_string()), Markdown::default().prose(Some(doc)));
        }
    }

    fn nodes(&mut self) {
        let project = self.cursor.project;
        // The first is `end`.
        for node in
            project.insight.notes.nodes.iter().skip(1).filter(|node| node.name != "*" && is_writable(&node.name))
        {
            self.offer(spell_name(&node.name), Icon::METHOD, None, of_node(project, node));
        }
    }

    fn tools(&mut self) {
        let project = self.cursor.project;
        let named = project.index.definitions().filter(|(name, _)| name.symbol.kind == Kind::Node);
        let named = named.map(|(name, _)| name.symbol.name.as_str()).filter(|name| *name != self.partial);
        let named: HashSet<_> =
            named.chain(self.site.before().iter().map(|word| word.text.trim_matches('`'))).collect();
        for tool in
            project.insight.tools.iter().filter(|tool| !named.contains(tool.name.as_str()) && is_writable(&tool.name))
        {
            self.offer(spell_name(&tool.name), Icon::METHOD, None, of_node(project, tool));
        }
        self.add(Wanted::Words(&["end"]));
    }

    /// The declared names of one kind that can be used here, and the built-in ones.
    fn names(&mut self, kind: Kind) {
        let Cursor { project, file, offset } = self.cursor;
        let parsed = Parsed::ALL.map(Parsed::name);
        let (icon, built_in): (_, &[&str]) = match kind {
            Kind::Label => (Icon::ENUM_MEMBER, &BUILT_IN_LABELS),
            Kind::Origin if self.site.keyword() == "vouches" => (Icon::ENUM_MEMBER, &[]),
            Kind::Origin => (Icon::ENUM_MEMBER, &BUILT_IN_ORIGINS),
            Kind::Effect => (Icon::ENUM_MEMBER, &BUILT_IN_EFFECTS),
            Kind::Type if self.site.keyword() == "fn" => (Icon::STRUCT, &[&vocabulary::TYPES[..], &parsed].concat()),
            Kind::Type => (Icon::STRUCT, &vocabulary::TYPES),
            Kind::Function | Kind::Probe => (Icon::FUNCTION, &[]),
            Kind::Let => (Icon::VARIABLE, &[]),
            Kind::StateKey => (Icon::FIELD, &[]),
            _ => (Icon::CONSTANT, &[]),
        };
        let declarations =
            project.insight.trees.iter().filter(|(own, _)| *own == file).flat_map(|(_, tree)| &tree.declarations);
        let block = declarations.map(|declaration| declaration.span).take_while(|span| span.start <= offset).last();
        let is_visible = |scope: &Scope| match scope {
            Scope::Policy => true,
            Scope::Pack(pack) => project.pack(file) == Some(pack),
            Scope::Local(at) => {
                at.file == file && block.is_some_and(|block| (block.start..block.end).contains(&at.start))
            }
        };
        let label = |name: &str| format!("{}{}", if kind == Kind::Effect { "@" } else { "" }, spell_name(name));
        let mut seen: HashSet<_> = built_in.iter().copied().collect();
        for (name, definition) in project.index.definitions() {
            if name.symbol.kind == kind && is_visible(&name.symbol.scope) && seen.insert(&name.symbol.name) {
                let doc =
                    Markdown::default().code(&excerpt(project, definition.whole)).prose(definition.doc.as_deref());
                self.offer(label(&name.symbol.name), icon, None, doc);
            }
        }
        self.plain(built_in.iter().map(|name| label(name)), icon);
    }

    fn imports(&mut self) {
        let Cursor { project, file, .. } = self.cursor;
        let (own, typed) = (project.path(file), self.partial.trim_matches('"'));
        let folder = typed.rfind('/').map_or("", |slash| &typed[..=slash]);
        let paths = std::fs::read_dir(beside(own, folder)).into_iter().flatten().flatten().map(|entry| entry.path());
        let names = paths.filter(|path| path != own).filter_map(|path| {
            let name = path.file_name()?.to_str().filter(|name| !name.starts_with('.'))?;
            let is_importable = name.ends_with(".aura") || name.ends_with(".json");
            (is_importable || path.is_dir())
                .then(|| quote(&format!("{folder}{name}{}", if is_importable { "" } else { "/" })))
        });
        let mut names: Vec<_> = names.collect();
        names.sort();
        self.plain(names, Icon::FILE);
        self.plain(aura_compiler::pack_names().map(|pack| format!("\"std:{pack}\"")), Icon::MODULE);
    }

    fn values(&mut self) {
        let site = self.site;
        self.plain(site.generators().iter().rev().map(|generator| generator.name.to_owned()), Icon::VARIABLE);
        if site.keyword() == "fn" {
            let list: Vec<_> = site.level(3).map(|position| site.words[position]).collect();
            self.plain(
                list.windows(2).filter(|pair| pair[1].is(":")).map(|pair| pair[0].text.to_owned()),
                Icon::VARIABLE,
            );
        }
        let (keyword, is_at) = (site.keyword(), site.keyword() == "prove" && site.outermost("at").is_some());
        let is_in_scope = |entry: &&Entry| match word(entry) {
            "args" => matches!(site.parent, Some("node" | "each" | "flow")) || is_at,
            "result" => matches!(keyword, "ensure" | "taints" | "vouches" | "clears" | "drops" | "masks" | "let"),
            "state" => site.parent == Some("workflow"),
            "approved" => is_at || keyword == "fn",
            _ => !matches!(keyword, "const" | "override"),
        };
        self.entries(VALUES.iter().filter(is_in_scope), Icon::VARIABLE);
        [Kind::Let, Kind::Constant, Kind::Calibration, Kind::Function, Kind::Probe]
            .into_iter()
            .for_each(|kind| self.names(kind));
        self.entries(FUNCTIONS, Icon::FUNCTION);
        self.entries(SOURCES, Icon::KEYWORD);
        self.add(Wanted::Words(&["not", "if", "try", "true", "false", "null"]));
    }

    /// Under an `each`, only the fields that all of its nodes have.
    fn members(&mut self, operand: Range<usize>) {
        let (index, text) = (&self.cursor.project.index, self.site.text_of(operand.clone()));
        if index.definitions().any(|(name, _)| name.symbol.kind == Kind::Calibration && name.symbol.name == text) {
            return self.entries(FUNCTIONS.iter().filter(|entry| takes(entry, "calibration")), Icon::METHOD);
        }
        let found = self.types_of(operand);
        let Some(((ty, owner), others)) = found.split_first() else { return };
        let mut shared = fields(ty);
        for (other, _) in others {
            let names: HashSet<_> = fields(other).into_iter().map(|(name, _)| name).collect();
            shared.retain(|(name, _)| names.contains(name));
        }
        for (name, field) in shared.into_iter().filter(|(name, _)| is_writable(name)) {
            let doc = index.declared(&name, ty, owner.as_ref()).into_iter().find_map(|field| field.doc.as_deref());
            self.offer(field_name(&name), Icon::FIELD, Some(spell(&field, 1)), Markdown::default().prose(doc));
        }
        let receiver = match present(ty) {
            Type::String | Type::Enum(_) => "string",
            Type::Int | Type::Number => "number",
            Type::List(_) => "[",
            Type::Map(_) => "map[",
            Type::Json => "json",
            Type::Parsed(parsed) => parsed.name(),
            _ => return,
        };
        self.entries(FUNCTIONS.iter().filter(|entry| takes(entry, receiver)), Icon::METHOD);
    }

    fn variants(&mut self, operand: Range<usize>) {
        if let Some(Type::Enum(members)) = self.types_of(operand).first().map(|(ty, _)| present(ty)) {
            self.plain(members.iter().map(|member| quote(member)), Icon::ENUM_MEMBER);
        }
    }
}

fn present(ty: &Type) -> &Type {
    if let Type::Optional(inner) = ty { inner } else { ty }
}

/// Whether a function's first parameter may have a type that begins so.
fn takes((form, _): &Entry, ty: &str) -> bool {
    let first = form.split([',', ')']).next().and_then(|start| start.split_once(": "));
    first.is_some_and(|(_, types)| types.split(" | ").any(|written| written.starts_with(ty)))
}

/// A name from a tool list may hold what backticks cannot, and would then put more than a name into the policy.
fn is_writable(name: &str) -> bool {
    !name.is_empty() && !name.contains(|character: char| character == '`' || character.is_control())
}
