//! The state of one compilation, and the order of its passes.
//!
//! After an error, checking goes on with a placeholder of the type `Never`, which fits everywhere, so that one run finds
//! many errors and none follows from another.

use std::collections::HashSet;

use aura_contract::Text;
use aura_contract::selector::NodeId;
use aura_grammar::ast::{self, DeclarationKind};
use aura_ir::expr::Variable;
use aura_ir::{Diagnostic, Policy, Span};

use crate::Code;
use crate::context::Context;
use crate::definitions::Definitions;
use crate::evidence::Evidence;
use crate::expr::Scope;
use crate::insight::Notes;
use crate::load::Loaded;
use crate::names::Names;
use crate::nodes::Nodes;
use crate::report::{Report, error, locate};
use crate::selector::Selectors;
use crate::tools::Importer;
use crate::types::Aliases;
use crate::workflow::State;

/// What the passes share. Each pass adds its methods in its own module.
pub(crate) struct Checker<'a> {
    pub loaded: &'a Loaded,
    pub report: Report,
    /// The file whose text is being checked.
    pub file: u32,
    pub names: Names,
    pub aliases: Aliases<'a>,
    pub context: Context,
    pub state: State,
    pub evidence: Evidence,
    pub nodes: Nodes<'a>,
    pub selectors: Selectors,
    pub definitions: Definitions<'a>,
    /// Reads the schemas, and keeps their patterns and those of the rules.
    pub importer: Importer,
    pub scope: Scope<'a>,
    /// How many variables have been made.
    pub variables: u32,
    /// The variables of the comprehensions that stand for a source without a `for`.
    pub bare_sources: HashSet<Variable>,
    /// The node that a text for several nodes is being checked against.
    pub one_of_several: Option<NodeId>,
    /// Where an editor wants to be told of types.
    pub notes: Option<&'a mut Notes>,
    /// How many parts the policy has so far.
    pub size: usize,
}

/// Checks and lowers the loaded files. There is a policy exactly when there are no diagnostics.
pub(crate) fn check<'a>(
    loaded: &'a Loaded,
    report: Report,
    notes: Option<&'a mut Notes>,
) -> (Option<Policy>, Vec<Diagnostic>) {
    let mut checker = Checker {
        loaded,
        report,
        file: 0,
        names: Names::default(),
        aliases: Aliases::default(),
        context: Context::default(),
        state: State::default(),
        evidence: Evidence::default(),
        nodes: Nodes::default(),
        selectors: Selectors::default(),
        definitions: Definitions::default(),
        importer: Importer::default(),
        scope: Scope::default(),
        variables: 0,
        bare_sources: HashSet::new(),
        one_of_several: None,
        notes,
        size: 0,
    };
    let (name, name_span) = checker.policy_name();
    checker.declare_names();
    checker.declare_types();
    checker.declare_context();
    checker.declare_state();
    checker.declare_evidence();
    checker.declare_nodes(name_span);
    checker.note_nodes();
    checker.index_effects();
    checker.define_constants_and_functions();
    checker.lower_clauses();
    let flows = checker.lower_flows();
    let workflow = checker.lower_workflow();
    let properties = checker.lower_properties(&flows, workflow.as_ref());

    let Checker { report, names, context, evidence, nodes, .. } = checker;
    let policy = report.is_empty().then(|| Policy {
        name,
        context: context.shape,
        labels: names.labels.into_iter().collect(),
        origins: names.origins.into_iter().collect(),
        effects: names.effects.into_iter().collect(),
        nodes: nodes.all.into_iter().map(|declared| declared.node).collect(),
        other_tools: nodes.other_tools,
        flows,
        workflow,
        calibrations: evidence.into_calibrations(),
        properties,
        pack_files: loaded.trees.iter().map(|(file, _)| *file).filter(|&file| loaded.pack(file).is_some()).collect(),
    });
    (policy, report.finish())
}

impl<'a> Checker<'a> {
    /// Every declaration, with its file. There are none for a pass that would begin past the limit of size.
    pub fn declarations(&self) -> impl Iterator<Item = (u32, &'a ast::Declaration)> + use<'a> {
        let trees = if self.is_oversized() { &[][..] } else { &self.loaded.trees };
        trees.iter().flat_map(|(file, tree)| tree.declarations.iter().map(|declaration| (*file, declaration)))
    }

    /// The pack that the file that is being checked belongs to.
    pub fn pack(&self) -> Option<&'a str> {
        self.loaded.pack(self.file)
    }

    /// A span of the file that is being checked.
    pub fn at(&self, span: ast::Span) -> Span {
        locate(self.file, span)
    }

    /// Reports an error, with the calls and the node that led to it.
    pub fn fail(&mut self, mut diagnostic: Diagnostic) {
        self.scope.broken = true;
        if self.is_oversized() {
            return;
        }
        if let Some(&call) = self.scope.calls.first().filter(|&&call| call != diagnostic.primary.span) {
            diagnostic = diagnostic.with_label(call, "in this call");
        }
        let of_node = Code::ALL.iter().any(|code| code.depends_on_node() && code.name() == diagnostic.code);
        if let Some(id) = self.one_of_several.filter(|_| of_node) {
            let name = crate::report::quote(&self.nodes.get(id).node.name);
            diagnostic =
                diagnostic.with_note(format!("this is checked against each selected node, and fails for {name}"));
        }
        self.report.add(diagnostic);
    }

    /// Reports a name that is not declared, unless it may be in text that could not be read.
    pub fn fail_unknown(&mut self, diagnostic: Diagnostic) {
        self.scope.broken = true;
        if !self.loaded.incomplete {
            self.fail(diagnostic);
        }
    }

    fn policy_name(&mut self) -> (Text, Span) {
        let mut first = None;
        for (file, declaration) in self.declarations() {
            let DeclarationKind::Policy(name) = &declaration.kind else { continue };
            let span = locate(file, name.span);
            match first {
                _ if file != 0 => self.fail(
                    error(Code::ExtraPolicy, "an imported file cannot have a `policy`", span, "in an imported file")
                        .with_help("only the root file names the policy; remove this line"),
                ),
                Some((_, first)) => self.fail(
                    error(Code::ExtraPolicy, "a policy has one name", span, "a second name")
                        .with_label(first, "first named here")
                        .with_help("remove one of the `policy` lines"),
                ),
                None => first = Some((&name.text, span)),
            }
        }
        let mut root =
            self.declarations().take_while(|(file, _)| *file == 0).map(|(_, declaration)| declaration).peekable();
        let start = root.peek().map(|declaration| locate(0, declaration.span));
        let unread = root.any(|declaration| declaration.kind == DeclarationKind::Error);
        if first.is_none() && !unread && (start.is_some() || !self.loaded.incomplete) {
            let start = start.unwrap_or_default();
            self.fail(
                error(
                    Code::MissingPolicy,
                    "the policy has no name",
                    Span { end: start.start, ..start },
                    "expected `policy NAME`",
                )
                .with_help("begin the file with a line such as `policy refunds`"),
            );
        }
        first.map_or_else(Default::default, |(name, span)| (name.into(), span))
    }
}
