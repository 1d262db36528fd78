//! The names in declarations, clauses and edges.

use std::collections::{HashMap, HashSet};

use aura_compiler::insight::{Insight, pack_of};
use aura_contract::Text;
use aura_grammar::ast::{self, Attestation, Claim, ClauseKind, DeclarationKind as Form, Name, NodeTarget, StepClause};
use aura_ir::Span;

use super::fields::Owner;
use super::{Definition, Index, Kind, Occurrence, Scope, Symbol, schemas};

pub struct Walker<'a> {
    pub index: Index,
    insight: &'a Insight,
    file: u32,
    pub text: &'a str,
    pack: Option<&'a str>,
    /// The constants, functions, probes and types, each with the pack that it is private to.
    defined: HashSet<(Option<&'a str>, Kind, &'a str)>,
    /// The nodes that each name or glob declares.
    nodes: HashMap<Span, Vec<Text>>,
    pub lets: HashMap<&'a str, Symbol>,
    /// The parameters and variables in scope, innermost last.
    pub locals: Vec<Symbol>,
}

pub fn index(insight: &Insight) -> Index {
    let sources = &insight.compilation.sources;
    let pack = |file: u32| pack_of(&sources.get(file).filter(|_| file != 0)?.name);
    let declarations =
        || insight.trees.iter().flat_map(|(file, tree)| tree.declarations.iter().map(|each| (*file, each)));
    let defined = declarations().filter_map(|(file, declaration)| {
        // A pack shares only what it documents.
        let owner = pack(file).filter(|_| declaration.doc.is_none());
        Some(match &declaration.kind {
            Form::Const { name, .. } => (owner, Kind::Constant, name.text.as_str()),
            Form::Function(function) => (owner, Kind::Function, function.name.text.as_str()),
            Form::Type { name, .. } | Form::Schema { name, .. } => (owner, Kind::Type, name.text.as_str()),
            Form::Probe(probe) => (None, Kind::Probe, probe.name.text.as_str()),
            _ => return None,
        })
    });
    let mut nodes = HashMap::<_, Vec<_>>::new();
    insight.notes.nodes.iter().for_each(|node| nodes.entry(node.span).or_default().push(node.name.clone()));
    let (index, defined) = (Index::default(), defined.collect());
    let mut walker = Walker {
        index,
        insight,
        file: 0,
        text: "",
        pack: None,
        defined,
        nodes,
        lets: HashMap::new(),
        locals: Vec::new(),
    };
    for (file, declaration) in declarations() {
        (walker.file, walker.pack, walker.text) = (file, pack(file), sources.get(file).map_or("", |file| &file.text));
        walker.declaration(declaration);
        walker.lets.clear();
        walker.locals.clear();
    }
    walker.index
}

impl<'a> Walker<'a> {
    pub fn at(&self, span: ast::Span) -> Span {
        Span { file: self.file, start: span.start, end: span.end }
    }

    /// What a name of this kind means outside all blocks.
    pub fn shared(&self, kind: Kind, name: &Name) -> Symbol {
        let pack = self.pack.filter(|_| self.defined.contains(&(self.pack, kind, &name.text)));
        Symbol { kind, name: name.text.clone(), scope: pack.map_or(Scope::Policy, |pack| Scope::Pack(pack.into())) }
    }

    pub fn is_defined(&self, kind: Kind, name: &Name) -> bool {
        [self.pack, None].into_iter().any(|owner| self.defined.contains(&(owner, kind, &name.text)))
    }

    pub fn add(&mut self, name: &Name, symbol: Symbol, typed: Option<ast::Span>, definition: Option<Definition>) {
        let (span, typed) = (self.at(name.span), typed.map(|span| self.at(span)));
        self.index.names.push(Occurrence { span, symbol, definition, typed });
    }

    pub fn mention(&mut self, kind: Kind, name: &Name) {
        self.add(name, self.shared(kind, name), None, None);
    }

    pub fn definition(&self, whole: ast::Span, doc: &Option<String>) -> Option<Definition> {
        Some(Definition { whole: self.at(whole), doc: doc.clone() })
    }

    fn declaration(&mut self, declaration: &'a ast::Declaration) {
        let define = |this: &mut Self, kind, name: &Name, value: Option<&'a ast::Expr>| {
            let definition = this.definition(declaration.span, &declaration.doc);
            this.add(name, this.shared(kind, name), value.map(|value| value.span), definition);
            this.all(value);
        };
        match &declaration.kind {
            Form::Policy(name) => define(self, Kind::Policy, name, None),
            Form::Label(name) => define(self, Kind::Label, name, None),
            Form::Origin(name) => define(self, Kind::Origin, name, None),
            Form::Effect(name) => define(self, Kind::Effect, name, None),
            Form::Calibration { name, .. } => define(self, Kind::Calibration, name, None),
            Form::Import { path, prefix } => self.schemas(path, prefix.as_ref().map_or("", |prefix| &prefix.value)),
            Form::Schema { path, name } => {
                define(self, Kind::Type, name, None);
                self.schemas(path, "");
            }
            Form::Const { name, ty, value } => {
                define(self, Kind::Constant, name, Some(value));
                ty.iter().for_each(|ty| self.ty(ty, None));
            }
            Form::Override { name, value } => {
                self.mention(Kind::Constant, name);
                self.expr(value);
            }
            Form::Type { name, ty } => {
                define(self, Kind::Type, name, None);
                self.ty(ty, None);
            }
            Form::Function(ast::Function { name, params, body }) => {
                for ast::Field { name, ty } in params.iter().flatten() {
                    self.bind(Kind::Parameter, name, name.span.to(ty.span), None);
                    self.ty(ty, None);
                }
                define(self, Kind::Function, name, Some(body));
            }
            Form::Probe(ast::Probe { name, params, result }) => {
                define(self, Kind::Probe, name, None);
                params.iter().map(|param| &param.ty).chain(result).for_each(|ty| self.ty(ty, None));
            }
            Form::Context(record) => self.record(&record.fields, None),
            Form::State { keys, .. } => keys.iter().for_each(|key| self.state_key(key)),
            Form::Node(node) => {
                node.effects.iter().for_each(|effect| self.mention(Kind::Effect, effect));
                for target in &node.targets {
                    let span = self.at(target.span());
                    self.index.node_docs.extend(declaration.doc.clone().map(|doc| (span, doc)));
                    match target {
                        NodeTarget::Name(name) => define(self, Kind::Node, name, None),
                        NodeTarget::Glob(glob) => self.index.globs.push((span, glob.value.clone())),
                        NodeTarget::Rest(_) => {}
                    }
                }
                self.signature(node);
                self.block(&node.clauses);
            }
            Form::Each { selector, clauses } => {
                self.selector(selector);
                self.block(clauses);
            }
            Form::Flow(flow) => {
                flow.name.iter().for_each(|name| define(self, Kind::Flow, name, None));
                self.edges(&flow.edges);
            }
            Form::Workflow(workflow) => {
                workflow.except.iter().for_each(|selector| self.selector(selector));
                self.all(&workflow.max_steps);
                self.edges(&workflow.edges);
            }
            Form::Prove(property) => {
                define(self, Kind::Property, &property.name, None);
                self.claim(&property.claim);
            }
            Form::Error => {}
        }
    }

    fn schemas(&mut self, path: &ast::Str, prefix: &str) {
        let (span, sources) = (self.at(path.span), &self.insight.compilation.sources);
        let Some((_, name)) = self.insight.imports.iter().find(|(import, _)| *import == span) else { return };
        if let Some((source, file)) = sources.iter().zip(0..).find(|(source, _)| source.name == *name) {
            schemas::add(&mut self.index, file, &source.text, prefix);
        }
    }

    fn state_key(&mut self, ast::StateKey { field: ast::Field { name, ty }, labels, input, .. }: &ast::StateKey) {
        let whole = input.unwrap_or(name.span).to(ty.span);
        self.add(name, self.shared(Kind::StateKey, name), None, self.definition(whole, &self.doc_above(whole)));
        // A step has some of the keys as its fields, so no others need be there.
        self.field(name, ty, whole, [].into(), None);
        labels.iter().for_each(|label| self.mention(Kind::Label, label));
    }

    fn signature(&mut self, node: &ast::Node) {
        let nodes = node.targets.iter().filter_map(|target| self.nodes.get(&self.at(target.span())));
        let args = Owner { nodes: nodes.flatten().cloned().collect(), is_result: false };
        if let ast::Signature::Written(parameters) = &node.signature {
            self.record(&parameters.fields, Some(&args));
        }
        node.result.iter().for_each(|ty| self.ty(ty, Some(&Owner { is_result: true, ..args.clone() })));
    }

    fn block(&mut self, clauses: &'a [ast::Clause]) {
        // A `let` holds throughout its block.
        for clause in clauses.iter().rev() {
            if let ClauseKind::Let { name, .. } = &clause.kind {
                self.lets.insert(&name.text, self.local(Kind::Let, name));
            }
        }
        clauses.iter().for_each(|clause| self.clause(clause));
    }

    fn clause(&mut self, clause: &'a ast::Clause) {
        let definition = self.definition(clause.span, &clause.doc);
        match &clause.kind {
            ClauseKind::Require(rule) | ClauseKind::Ask(rule) | ClauseKind::Ensure(rule) => {
                self.add(&rule.name, self.local(Kind::Rule, &rule.name), None, definition);
                self.expr(&rule.condition);
            }
            ClauseKind::Let { name, value, .. } => {
                self.add(name, self.local(Kind::Let, name), Some(value.span), definition);
                self.expr(value);
            }
            ClauseKind::Once { key, .. } => self.expr(key),
            ClauseKind::Is { effect, condition } => {
                self.mention(Kind::Effect, effect);
                self.expr(condition);
            }
            ClauseKind::Taints { label, condition } | ClauseKind::Clears { label, condition } => {
                self.mention(Kind::Label, label);
                self.all(condition);
            }
            ClauseKind::Vouches { value, origin, condition } => {
                self.mention(Kind::Origin, origin);
                self.all([value].into_iter().chain(condition));
            }
            ClauseKind::Drops { condition, .. } | ClauseKind::Masks { condition } => self.all(condition),
            ClauseKind::Step(step) => self.step(step),
            ClauseKind::Waive { .. } | ClauseKind::Error => {}
        }
    }

    fn step(&mut self, step: &'a StepClause) {
        use Attestation::{CompensatedBy, Decreasing, Deterministic, Idempotent, Pure, Remote};
        match step {
            StepClause::Reads { keys, .. } | StepClause::Writes { keys, .. } => {
                keys.iter().for_each(|key| self.mention(Kind::StateKey, key));
            }
            StepClause::Retries(count) => self.expr(count),
            StepClause::Attests(Idempotent(Some(key)) | Decreasing(key)) => self.mention(Kind::StateKey, key),
            StepClause::Attests(CompensatedBy(node)) => self.mention(Kind::Node, node),
            StepClause::Attests(Deterministic { seed, temperature }) => self.all(seed.iter().chain(temperature)),
            StepClause::Attests(Pure | Remote | Idempotent(None)) => {}
        }
    }

    fn edges(&mut self, edges: &'a [ast::Edge]) {
        for edge in edges {
            edge.from.iter().chain(&edge.to).for_each(|node| self.mention(Kind::Node, node));
            self.all(edge.at_most.iter().chain(&edge.guard));
        }
    }

    fn claim(&mut self, claim: &'a Claim) {
        match claim {
            Claim::At { selector, condition } => {
                self.selector(selector);
                self.expr(condition);
            }
            Claim::Always(condition) => self.expr(condition),
            Claim::Before(a, b) | Claim::Excludes(a, b) | Claim::LeadsTo(a, b) => {
                [a, b].into_iter().for_each(|selector| self.selector(selector));
            }
            Claim::Reachable(selector) => self.selector(selector),
            Claim::Ctl { flow, formula } => {
                flow.iter().for_each(|flow| self.mention(Kind::Flow, flow));
                self.formula(formula);
            }
            Claim::Terminates | Claim::Error => {}
        }
    }
}
