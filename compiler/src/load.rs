//! Reads the root file and everything that it imports.

use std::collections::{HashMap, HashSet};
use std::io;

use aura_contract::Text;
use aura_contract::manifest::{Signature, Sources};
use aura_grammar::ast::{self, DeclarationKind};
use aura_grammar::{MAX_NAME_BYTES, SyntaxError};
use aura_ir::{Diagnostic, SourceFiles, Span};
use indexmap::IndexMap;

use crate::limits::{MAX_FILES, MAX_TOOLS};
use crate::report::{Report, error, locate, past_limit, quote};
use crate::tools::{ImportedTool, Importer, ToolsError};
use crate::{Code, packs};

/// Where a policy's files come from.
pub trait Files {
    /// The text of a file. Its name is absolute, or relative to the root file's folder, and has no `.` or inner `..`.
    fn read(&self, name: &str) -> io::Result<String>;

    /// The copy of a pack's file that the policy was built with, which counts in place of the bundled one.
    fn stored_pack(&self, _name: &str) -> Option<String> {
        None
    }

    /// Whether these are an earlier version, which is read to be compared and can no longer be corrected.
    fn are_earlier(&self) -> bool {
        false
    }
}

impl Files for Sources {
    fn read(&self, name: &str) -> io::Result<String> {
        let file = self.files.iter().find(|(stored, _)| stored == name);
        file.map(|(_, text)| text.clone()).ok_or_else(|| io::Error::new(io::ErrorKind::NotFound, "no such file"))
    }

    fn stored_pack(&self, name: &str) -> Option<String> {
        self.read(name).ok()
    }
}

/// The sources that a contract carries.
pub struct Earlier(pub Sources);

impl Files for Earlier {
    fn read(&self, name: &str) -> io::Result<String> {
        self.0.read(name)
    }

    fn stored_pack(&self, name: &str) -> Option<String> {
        self.0.stored_pack(name)
    }

    fn are_earlier(&self) -> bool {
        true
    }
}

/// Everything that a policy's files hold.
#[derive(Default)]
pub(crate) struct Loaded {
    pub sources: SourceFiles,
    /// Each policy file's position and tree, the root first.
    pub trees: Vec<(u32, ast::File)>,
    /// The imported tools, by their prefixed names.
    pub tools: IndexMap<Text, Tool>,
    /// The path of each `import`, and the name of the file that it means.
    pub imports: Vec<(Span, String)>,
    /// The file of each schema and calibration that could be read, by where its path is written.
    pub data: HashMap<Span, u32>,
    /// Something could not be read, so a name that seems to be missing may be declared there.
    pub incomplete: bool,
}

impl Loaded {
    /// The position and text of the file that a schema or a calibration names there.
    pub fn data(&self, path: Span) -> Option<(u32, &str)> {
        let file = *self.data.get(&path)?;
        Some((file, &self.sources.get(file)?.text))
    }

    /// The pack that a file belongs to.
    pub fn pack(&self, file: u32) -> Option<&str> {
        packs::owner(&self.sources.get(file).filter(|_| file != 0)?.name)
    }

    /// Where the name of a definition is kept: a pack shares only what it documents.
    pub fn key<'a>(&'a self, file: u32, declaration: &ast::Declaration, name: &'a ast::Name) -> packs::Key<'a> {
        (self.pack(file).filter(|_| declaration.doc.is_none()), &name.text)
    }
}

/// An imported tool.
pub(crate) struct Tool {
    /// Its signature, or what to report if a node takes it.
    pub signature: Result<Signature, Box<Diagnostic>>,
    /// The import that brought it.
    pub import: Span,
}

struct Loader<'a> {
    files: &'a dyn Files,
    report: &'a mut Report,
    loaded: Loaded,
    positions: HashMap<String, u32>,
    /// Names alone cannot tell that `../app/x.aura` is `x.aura`, so a text counts once, whatever it is called,
    /// as long as the schemas and calibrations that it names are the same too.
    texts: HashSet<blake3::Hash>,
    importer: Importer,
    /// What each tool list holds.
    lists: HashMap<u32, Result<Vec<ImportedTool>, ToolsError>>,
    /// Each list with each prefix that it is imported under.
    prefixes: HashSet<(u32, String)>,
    tool_count: usize,
    unparsed: Vec<u32>,
}

/// Loads `root` and its imports, each once.
pub(crate) fn load(root: &str, files: &dyn Files, report: &mut Report) -> Loaded {
    let mut loader = Loader {
        files,
        report,
        loaded: Loaded::default(),
        positions: HashMap::new(),
        texts: HashSet::new(),
        importer: Importer::default(),
        lists: HashMap::new(),
        prefixes: HashSet::new(),
        tool_count: 0,
        unparsed: Vec::new(),
    };
    let root = resolve("", root);
    match loader.read(&root, Span::default()) {
        Some(file) => loader.unparsed.push(file),
        None => _ = loader.loaded.sources.add(&root, ""),
    }
    while !loader.unparsed.is_empty() {
        for file in std::mem::take(&mut loader.unparsed) {
            loader.parse(file);
        }
    }
    loader.loaded
}

impl Loader<'_> {
    fn fail(&mut self, diagnostic: Diagnostic) {
        self.loaded.incomplete = true;
        self.report.add(diagnostic);
    }

    fn text(&self, name: &str) -> io::Result<String> {
        if self.positions.is_empty() || !name.starts_with(packs::PREFIX) {
            return self.files.read(name);
        }
        let text = self.files.stored_pack(name).or_else(|| packs::text(name).map(String::from));
        text.ok_or_else(|| io::Error::new(io::ErrorKind::NotFound, "no such file is bundled"))
    }

    fn read(&mut self, name: &str, span: Span) -> Option<u32> {
        if let Some(&file) = self.positions.get(name) {
            return Some(file);
        }
        if self.positions.len() >= MAX_FILES {
            self.fail(past_limit(format!("a policy can have {MAX_FILES} files at most"), span, "merge some of them"));
            return None;
        }
        match self.text(name) {
            Ok(text) => {
                let file = self.loaded.sources.add(name, &text);
                self.positions.insert(name.to_owned(), file);
                Some(file)
            }
            Err(cause) => {
                let diagnostic =
                    error(Code::UnreadableFile, format!("cannot read {}: {cause}", quote(name)), span, "needed here");
                let help = match self.loaded.sources.text(span).contains('\\') {
                    true => "write `/` between folders, on every system",
                    false => "an import is relative to the folder of the file that it stands in",
                };
                self.fail(if self.positions.is_empty() { diagnostic } else { diagnostic.with_help(help) });
                None
            }
        }
    }

    fn parse(&mut self, file: u32) {
        let Some(source) = self.loaded.sources.get(file) else { return };
        let parse = if self.files.are_earlier() { aura_grammar::parse_earlier } else { aura_grammar::parse };
        let (name, parsed) = (source.name.clone(), parse(&source.text));
        let mut contents = blake3::Hasher::new();
        contents.update(source.text.as_bytes());
        let mut data_files = HashSet::new();
        for declaration in &parsed.file.declarations {
            match &declaration.kind {
                DeclarationKind::Import { path, prefix } => self.import(file, &name, path, prefix.as_ref()),
                DeclarationKind::Schema { path, .. } | DeclarationKind::Calibration { path, .. } => {
                    let (span, name) = (locate(file, path.span), resolve(&name, &path.value));
                    let data = self.read(&name, span);
                    self.loaded.imports.push((span, name));
                    self.loaded.data.extend(data.map(|data| (span, data)));
                    if let Some((_, text)) = self.loaded.data(span).filter(|(data, _)| data_files.insert(*data)) {
                        contents.update(text.as_bytes());
                    }
                }
                DeclarationKind::Error => self.loaded.incomplete = true,
                _ => {}
            }
        }
        if self.texts.insert(contents.finalize()) {
            self.loaded.incomplete |= parsed.file.declarations.is_empty() && !parsed.errors.is_empty();
            parsed.errors.into_iter().for_each(|fault| self.report.add(syntax_error(file, fault)));
            self.loaded.trees.push((file, parsed.file));
        }
    }

    fn import(&mut self, file: u32, importer: &str, path: &ast::Str, prefix: Option<&ast::Str>) {
        let span = locate(file, path.span);
        let pack = path.value.strip_prefix(packs::PREFIX);
        let name = match (pack, importer.strip_prefix(packs::PREFIX).filter(|_| file != 0)) {
            (Some(_), _) => format!("{}.aura", path.value),
            (None, Some(importer)) => format!("{}{}", packs::PREFIX, resolve(importer, &path.value)),
            (None, None) => resolve(importer, &path.value),
        };
        self.loaded.imports.push((span, name.clone()));
        let extension = name.rsplit_once('.').map(|(_, extension)| extension.to_ascii_lowercase());
        if let Some(pack) = pack.filter(|pack| pack.contains('/') || self.text(&name).is_err()) {
            let message = format!("there is no pack named {}", quote(pack));
            let fault = error(Code::UnknownPack, message, span, "unknown pack");
            let all = packs::pack_names().map(quote).collect::<Vec<_>>().join(", ");
            let fault = self.report.suggest(fault, pack, packs::pack_names(), Some(format!("the packs are {all}")));
            self.fail(fault);
        } else if extension.as_deref() == Some("json") {
            let prefix = prefix.map_or("", |prefix| &prefix.value);
            if let Some(list) = self.read(&name, span).filter(|&list| self.prefixes.insert((list, prefix.into()))) {
                self.import_tools(list, prefix, span);
            }
        } else if extension.as_deref() == Some("aura") {
            if let Some(prefix) = prefix {
                let span = locate(file, prefix.span);
                let fault = error(Code::InvalidImport, "only a tool list takes a `prefix`", span, "not for this file");
                self.fail(fault.with_help("remove the prefix"));
            }
            if !self.positions.contains_key(&name) {
                let imported = self.read(&name, span);
                self.unparsed.extend(imported);
            }
        } else {
            let fault = error(
                Code::InvalidImport,
                format!("cannot import {}", quote(&path.value)),
                span,
                "unknown kind of file",
            );
            self.fail(
                fault.with_help("import a policy file that ends in `.aura`, or a tool list that ends in `.json`"),
            );
        }
    }

    fn import_tools(&mut self, list: u32, prefix: &str, import: Span) {
        let Some(source) = self.loaded.sources.get(list) else { return };
        let text = &source.text;
        let invalid = |message: String, offset: usize| {
            error(Code::InvalidTools, message, character_at(list, text, offset), "here")
                .with_label(import, "imported here")
        };
        let imported = match self.lists.entry(list).or_insert_with(|| self.importer.list(text)) {
            Ok(imported) => imported,
            Err(fault) => {
                let fault = invalid(fault.message.clone(), fault.offset);
                return self.fail(fault);
            }
        };
        if self.tool_count > MAX_TOOLS {
            return;
        }
        self.tool_count += imported.len();
        if self.tool_count > MAX_TOOLS {
            let message = format!("a policy can import {MAX_TOOLS} tools at most");
            return self.fail(past_limit(message, import, "a list counts again under each prefix"));
        } else if prefix.len() > MAX_NAME_BYTES {
            let message = format!("a prefix can have {MAX_NAME_BYTES} bytes at most");
            return self.fail(past_limit(message, import, "shorten it"));
        }
        for tool in imported.iter().cloned() {
            let name = Text::from(format!("{prefix}{}", tool.name));
            let signature = tool.signature.map_err(|fault| Box::new(invalid(fault.message, fault.offset)));
            match self.loaded.tools.get(&name) {
                None => _ = self.loaded.tools.insert(name, Tool { signature, import }),
                Some(first) if first.signature.as_ref().ok() == signature.as_ref().ok() => {}
                Some(first) => self.report.add(
                    error(
                        Code::DuplicateName,
                        format!("two tools are named {}", quote(&name)),
                        import,
                        "imported again here",
                    )
                    .with_label(first.import, "first imported here, with another signature")
                    .with_help("keep the lists apart with `prefix \"name_\"`"),
                ),
            }
        }
    }
}

/// The character at that byte of a file.
pub(crate) fn character_at(file: u32, text: &str, offset: usize) -> Span {
    let start = text.floor_char_boundary(offset);
    Span { file, start: start as u32, end: text.ceil_char_boundary(start + 1) as u32 }
}

fn syntax_error(file: u32, fault: SyntaxError) -> Diagnostic {
    let diagnostic = Diagnostic::error(fault.code, fault.message, locate(file, fault.span), fault.label);
    let diagnostic = Diagnostic { help: fault.help, ..diagnostic };
    fault.secondary.into_iter().fold(diagnostic, |all, (span, text)| all.with_label(locate(file, span), text))
}

/// The name of `path` as seen from the file `importer`, with `.` and `..` resolved as far as they can be.
fn resolve(importer: &str, path: &str) -> String {
    let folder = importer.rfind('/').filter(|_| !path.starts_with('/')).map_or("", |slash| &importer[..=slash]);
    let whole = format!("{folder}{path}");
    let mut parts = Vec::new();
    for part in whole.split('/') {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => _ = parts.pop(),
            _ => parts.push(part),
        }
    }
    format!("{}{}", if whole.starts_with('/') { "/" } else { "" }, parts.join("/"))
}
