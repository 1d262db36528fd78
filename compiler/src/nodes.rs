//! Gives each node its name, signature and effects, and decides which node takes which imported tool.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use aura_contract::limits::MAX_PARAMETERS;
use aura_contract::manifest::{NodeKind, Signature};
use aura_contract::selector::{NameSet, NodeId, glob_matches};
use aura_contract::shape::{Check, Extra};
use aura_contract::{Shape, Text};
use aura_grammar::ast::{self, DeclarationKind, Name, NodeTarget};
use aura_ir::{Node, Span, Type};

use crate::Code;
use crate::checker::Checker;
use crate::load::Tool;
use crate::names::Kind;
use crate::report::{duplicate, error, past_limit, plain, quote};
use crate::types::{measure, record_shape, stored_size, type_of, unknown_shape};
use crate::workflow::step_clauses;

/// The nodes of a policy.
#[derive(Default)]
pub(crate) struct Nodes<'a> {
    /// By id.
    pub all: Vec<Declared<'a>>,
    /// `end` and the tools, but not `node *`.
    pub by_name: HashMap<Text, NodeId>,
    /// `node *`.
    pub other: Option<NodeId>,
    pub other_tools: BTreeMap<Text, Signature>,
    /// Each `node` declaration, with its file and the nodes that it made.
    pub blocks: Vec<(u32, &'a ast::Node, Vec<NodeId>)>,
}

/// A node, and what checking its clauses needs.
pub(crate) struct Declared<'a> {
    pub node: Node,
    pub args: Type,
    pub result: Type,
    /// `None` for an `end` that is not declared.
    pub syntax: Option<&'a ast::Node>,
}

impl<'a> Nodes<'a> {
    pub fn get(&self, id: NodeId) -> &Declared<'a> {
        &self.all[id.index()]
    }

    pub fn iter(&self) -> impl Iterator<Item = (NodeId, &Node)> {
        (0..).map(NodeId).zip(self.all.iter().map(|declared| &declared.node))
    }
}

/// What a declaration gives to each node that it makes.
struct Header<'a> {
    syntax: &'a ast::Node,
    effects: NameSet,
    /// What replaces an imported result type, and its size.
    result: Option<(Shape, usize)>,
}

impl<'a> Checker<'a> {
    pub fn declare_nodes(&mut self, policy_name: Span) {
        let signature = written(record_shape(BTreeMap::new(), Extra::Refuse), Shape::Json);
        self.add_node("end".into(), NodeKind::End, policy_name, signature, None);

        let (mut headers, own) = (Vec::new(), self.own_tools());
        for (file, declaration) in self.declarations() {
            let DeclarationKind::Node(syntax) = &declaration.kind else { continue };
            self.file = file;
            let effects = syntax.effects.iter().filter_map(|effect| self.position_of(Kind::Effect, effect));
            let effects = effects.map(NameSet::of).fold(NameSet::default(), NameSet::union);
            let result = match (&syntax.signature, &syntax.result) {
                (_, Some(ty)) => Some(self.written_type(ty)).map(|written| (written.open, written.size)),
                (ast::Signature::Error(_), None) => Some((unknown_shape(), 1)),
                (_, None) => None,
            };
            let header = Header { syntax, effects, result };
            let made = syntax.targets.iter().filter_map(|target| match target {
                NodeTarget::Name(name) if name.text == "end" => self.declare_end(name, syntax),
                // Which MCP servers an agent has is the user's to say, so a pack's nodes for them give way.
                NodeTarget::Name(name)
                    if self.pack().is_some()
                        && name.text.starts_with("mcp__")
                        && (own.contains(name.text.as_str()) || self.loaded.tools.contains_key(name.text.as_str())) =>
                {
                    None
                }
                NodeTarget::Name(name) => self.declare_named(name, &header),
                NodeTarget::Rest(span) => self.declare_other(self.at(*span), &header),
                NodeTarget::Glob(_) => None,
            });
            let made = made.collect();
            self.nodes.blocks.push((file, syntax, made));
            headers.push(header);
        }

        let named_outright = self.nodes.all.len();
        for (block, header) in headers.iter().enumerate() {
            self.file = self.nodes.blocks[block].0;
            for target in &header.syntax.targets {
                if let NodeTarget::Glob(glob) = target {
                    let made = self.declare_glob(glob, header, named_outright);
                    self.nodes.blocks[block].2.extend(made);
                }
            }
        }
        if let Some(other) = self.nodes.other {
            self.take_other_tools(other);
        }
    }

    /// The tools that are declared by name outside the packs.
    fn own_tools(&self) -> HashSet<&'a str> {
        let mut names = HashSet::new();
        for (_, declaration) in self.declarations().filter(|(file, _)| self.loaded.pack(*file).is_none()) {
            let DeclarationKind::Node(node) = &declaration.kind else { continue };
            names.extend(node.targets.iter().filter_map(|target| match target {
                NodeTarget::Name(name) => Some(name.text.as_str()),
                _ => None,
            }));
        }
        names
    }

    /// The node that a selector, an edge or a formula names.
    pub fn node_named(&mut self, name: &Name) -> Option<NodeId> {
        let text = name.text.as_str();
        let id = self.nodes.by_name.get(text).copied();
        if id.is_none() {
            let fault = error(
                Code::UnknownNode,
                format!("there is no node {}", quote(text)),
                self.at(name.span),
                "not declared",
            );
            let fault = if self.loaded.tools.contains_key(text) {
                fault.with_help(format!("importing a tool does not declare it: add `node {}`", plain(text)))
            } else {
                let declare = format!("declare it with `node {}(…)`", plain(text));
                self.report.suggest(fault, text, self.nodes.by_name.keys().map(Text::as_str), Some(declare))
            };
            self.fail_unknown(fault);
        }
        id
    }

    fn add_node(
        &mut self,
        name: Text,
        kind: NodeKind,
        span: Span,
        signature: Signature,
        header: Option<&Header<'a>>,
    ) -> NodeId {
        let id = NodeId(self.nodes.all.len() as u32);
        let (result, size) = header.and_then(|header| header.result.clone()).unwrap_or((signature.result, 1));
        let signature = Signature { result, ..signature };
        let (args, result) = if self.grow(size, span) {
            (type_of(&signature.args), type_of(&signature.result))
        } else {
            (Type::Never, Type::Never)
        };
        self.grow(measure(&args).0 + measure(&result).0, span);
        if matches!(&args, Type::Record(parameters) if parameters.len() > MAX_PARAMETERS) {
            let message = format!("{} has more than {MAX_PARAMETERS} parameters", quote(&name));
            self.fail(past_limit(message, span, "declare those that rules read, and end the list with `..`"));
        }
        if kind != NodeKind::Other {
            self.nodes.by_name.insert(name.clone(), id);
        }
        let effects = header.map(|header| header.effects).unwrap_or_default();
        let node = Node { name, kind, span, signature, effects, clauses: Vec::new(), waivers: Vec::new() };
        self.nodes.all.push(Declared { node, args, result, syntax: header.map(|header| header.syntax) });
        id
    }

    fn declare_end(&mut self, name: &Name, syntax: &'a ast::Node) -> Option<NodeId> {
        let span = self.at(name.span);
        let parameters = match &syntax.signature {
            ast::Signature::Written(list) if !list.fields.is_empty() || list.open.is_some() => Some(list.span),
            _ => None,
        };
        let effect = syntax.effects.first().map(|effect| effect.span);
        if let Some(part) = effect.or(parameters).or(syntax.result.as_ref().map(|ty| ty.span)) {
            self.fail(
                error(Code::InvalidEnd, "`end` has no parameters, result or effects", self.at(part), "not for `end`")
                    .with_help("`node end { … }` is the end of a turn, and no tool can have its name"),
            );
        }
        let end = &mut self.nodes.all[NodeId::END.index()];
        if end.syntax.is_some() {
            let first = end.node.span;
            self.fail(duplicate("node", "end", span, first));
            return None;
        }
        (end.syntax, end.node.span) = (Some(syntax), span);
        Some(NodeId::END)
    }

    fn declare_named(&mut self, name: &Name, header: &Header<'a>) -> Option<NodeId> {
        let (text, span) = (name.text.as_str(), self.at(name.span));
        if self.is_oversized() {
            return None;
        } else if let Some(&first) = self.nodes.by_name.get(text) {
            let fault = duplicate("node", text, span, self.nodes.get(first).node.span);
            self.fail(fault.with_help(format!("to add clauses to a node, write `each {} {{ … }}`", plain(text))));
            return None;
        }
        let signature = match (&header.syntax.signature, self.loaded.tools.get(text)) {
            (ast::Signature::Written(parameters), imported) => {
                if let Some(tool) = imported {
                    self.fail(
                        error(
                            Code::AmbiguousNode,
                            format!("{} has two signatures", quote(text)),
                            self.at(parameters.span),
                            "one is written here",
                        )
                        .with_label(tool.import, "one is imported here")
                        .with_help("leave out the parentheses to use the imported one"),
                    );
                }
                let args = self.written_parameters(parameters);
                self.state.signature(written(args, Shape::Json), header.syntax)
            }
            (ast::Signature::Absent, Some(tool)) => self.imported_signature(tool, span),
            (ast::Signature::Absent, None) if step_clauses(header.syntax).next().is_some() => {
                self.state.signature(written(record_shape(BTreeMap::new(), Extra::Refuse), Shape::Json), header.syntax)
            }
            (ast::Signature::Absent, None) => {
                let fault = error(
                    Code::MissingSignature,
                    format!("{} has no signature", quote(text)),
                    span,
                    "no imported tool has this name",
                );
                let write =
                    format!("list its parameters, as in `node {}()`, or import a tool list that has it", plain(text));
                let fault = self.report.suggest(fault, text, self.loaded.tools.keys().map(Text::as_str), Some(write));
                self.fail_unknown(fault);
                unknown_signature()
            }
            (ast::Signature::Error(_), _) => unknown_signature(),
        };
        Some(self.add_node(text.into(), NodeKind::Tool, span, signature, Some(header)))
    }

    fn declare_other(&mut self, span: Span, header: &Header<'a>) -> Option<NodeId> {
        if let Some(first) = self.nodes.other {
            self.fail(duplicate("node", "*", span, self.nodes.get(first).node.span));
            return None;
        }
        let signature = written(Shape::Json, Shape::Json);
        self.nodes.other = Some(self.add_node("*".into(), NodeKind::Other, span, signature, Some(header)));
        self.nodes.other
    }

    fn declare_glob(&mut self, glob: &ast::Str, header: &Header<'a>, named_outright: usize) -> Vec<NodeId> {
        let span = self.at(glob.span);
        if let ast::Signature::Written(parameters) = &header.syntax.signature {
            self.fail(
                error(Code::AmbiguousNode, "a glob cannot have a signature", span, "this takes imported tools")
                    .with_label(self.at(parameters.span), "they have their own")
                    .with_help("name each tool outright, or leave out the parentheses"),
            );
            return Vec::new();
        }
        if !self.grow_by_steps(self.loaded.tools.len(), span) {
            return Vec::new();
        }
        let mut made = Vec::new();
        let (mut matched, mut free) = (false, false);
        for (name, tool) in self.loaded.tools.iter().filter(|(name, _)| glob_matches(&glob.value, name)) {
            if !self.grow(1, span) {
                break;
            }
            matched = true;
            match self.nodes.by_name.get(name).copied() {
                Some(id) if id.index() < named_outright => continue,
                Some(id) if self.nodes.get(id).syntax.is_some_and(|taker| std::ptr::eq(taker, header.syntax)) => {}
                Some(id) => self.fail(
                    error(
                        Code::AmbiguousNode,
                        format!("two globs take the tool {}", quote(name)),
                        span,
                        "this takes it",
                    )
                    .with_label(self.nodes.get(id).node.span, "so does this")
                    .with_help("name the tool outright in one of them, and share clauses with `each`"),
                ),
                None => {
                    let signature = self.imported_signature(tool, span);
                    made.push(self.add_node(name.clone(), NodeKind::Tool, span, signature, Some(header)));
                }
            }
            free = true;
        }
        if !free {
            let (label, help) = match matched {
                true => ("every tool that it matches is named outright", "use `each` to add clauses to declared nodes"),
                false => ("no imported tool matches", "a glob in `node` takes imported tools, by their prefixed names"),
            };
            let message = format!("the glob {} takes no tool", quote(&glob.value));
            self.fail_unknown(error(Code::EmptySelector, message, span, label).with_help(help));
        }
        made
    }

    fn imported_signature(&mut self, tool: &Tool, taker: Span) -> Signature {
        let size = |signature: &Signature| stored_size(&signature.args) + stored_size(&signature.result);
        if self.is_oversized() || !self.grow(tool.signature.as_ref().map_or(0, size), taker) {
            return unknown_signature();
        }
        tool.signature.clone().unwrap_or_else(|fault| {
            let help = "correct the schema, or remove the tool from the list and write its parameters in its `node`";
            self.fail(fault.with_label(taker, "this takes the tool").with_help(help));
            unknown_signature()
        })
    }

    /// Keeps the schemas of the imported tools that are left to `node *`.
    fn take_other_tools(&mut self, other: NodeId) {
        let folded: HashSet<_> = self.nodes.by_name.keys().map(|name| name.to_lowercase()).collect();
        let Declared { node, syntax, .. } = self.nodes.get(other);
        let (span, declared) =
            (node.span, syntax.and_then(|syntax| syntax.result.as_ref()).map(|_| node.signature.result.clone()));
        let declared_size = declared.as_ref().map_or(0, stored_size);
        for (name, tool) in self.loaded.tools.iter().filter(|(name, _)| !folded.contains(&name.to_lowercase())) {
            let Signature { args, result, schemas } = self.imported_signature(tool, span);
            let result = declared.clone().unwrap_or_else(|| read_as_json(result));
            self.grow(declared_size, span);
            self.nodes.other_tools.insert(name.clone(), Signature { args: read_as_json(args), result, schemas });
        }
    }
}

fn unknown_signature() -> Signature {
    written(unknown_shape(), unknown_shape())
}

/// A signature that no schema stands behind.
fn written(args: Shape, result: Shape) -> Signature {
    Signature { args, result, schemas: Default::default() }
}

fn read_as_json(shape: Shape) -> Shape {
    if shape == Shape::Json { shape } else { Shape::Checked(Arc::new(Check::AnyOf(vec![shape]))) }
}
