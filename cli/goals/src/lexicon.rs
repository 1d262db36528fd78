//! What a policy gives a goal to speak of: its tools and effects, their values, and its labels and constants.

mod actions;
mod rules;
mod terms;

use std::collections::{BTreeMap, BTreeSet};

use aura_contract::manifest::NodeKind;
use aura_contract::selector::NodeId;
use aura_fix::syntax::Syntax;
use aura_grammar::ast::{DeclarationKind, ExprKind};
use aura_grammar::statement::spell_name;
use aura_ir::policy::ClauseKind;
use aura_ir::{Policy, SourceFiles};

pub use self::actions::{Action, Role};
pub use self::rules::{Habits, Quality};
pub use self::terms::{Home, Sort, Term};
use crate::words::{self, stems};

/// The vocabulary of one policy.
pub struct Lexicon {
    /// By the position of their nodes, so `end` is first.
    pub tools: Vec<Tool>,
    /// Each tool, each effect, and spending.
    pub actions: Vec<Action>,
    pub labels: Vec<Label>,
    pub origins: Vec<String>,
    pub constants: Vec<Constant>,
    /// The strings that the policy compares a field with, by the field's name.
    pub literals: BTreeMap<String, BTreeSet<String>>,
    /// The patterns that it gives to `glob`.
    pub globs: BTreeSet<String>,
    /// Every stem that can help to name an action or the thing that it acts on.
    nouns: BTreeSet<String>,
    /// How `ctl` calls each flow or workflow that names `end`.
    pub finishing_flows: Vec<String>,
}

/// One node.
pub struct Tool {
    pub name: String,
    /// How a selector spells it. `node *` has no spelling of its own.
    pub selector: Option<String>,
    /// Its arguments, the context, and what earlier calls said about its arguments.
    pub terms: Vec<Term>,
    /// The fields of its result.
    pub results: Vec<Term>,
    pub qualities: Vec<Quality>,
    pub habits: Habits,
}

pub struct Label {
    pub name: String,
    /// The nodes that always give it, if some node can clear it again.
    pub lasting_sources: Vec<String>,
}

pub struct Constant {
    pub name: String,
    pub words: Vec<String>,
    pub is_list: bool,
}

impl Lexicon {
    /// Reads a compiled policy, and its sources for what the compiler drops.
    pub fn of(policy: &Policy, sources: &SourceFiles) -> Self {
        let syntax = Syntax::of(sources);
        let tool = |node: &aura_ir::Node| Tool {
            name: node.name.to_string(),
            selector: (node.kind != NodeKind::Other).then(|| spell_name(&node.name)),
            terms: [(&node.signature.args, Home::Arguments), (&policy.context, Home::Context)]
                .into_iter()
                .flat_map(|(shape, home)| terms::of_shape(shape, home))
                .collect(),
            results: terms::of_shape(&node.signature.result, Home::Result),
            qualities: rules::qualities(&syntax, node),
            habits: Habits::of(node),
        };
        let mut tools: Vec<_> = policy.nodes.iter().map(tool).collect();
        for (position, node) in policy.nodes.iter().enumerate() {
            let earlier = terms::earlier(&syntax, node, &tools[position], &tools);
            tools[position].terms.extend(earlier);
        }
        let actions = actions::all(policy, sources, &syntax, &tools);
        let of_actions = actions.iter().flat_map(|action| action.words.iter().chain(&action.described));
        let of_terms = tools.iter().flat_map(|tool| &tool.terms).flat_map(|term| term.words.iter().chain(&term.owners));
        let nouns = of_actions.chain(of_terms).cloned().collect();
        let (literals, globs) = rules::literals(&syntax);
        let finishing = policy.flows.iter().filter(|flow| flow.governed().contains(&NodeId::END));
        let workflow = policy.workflow.as_ref().filter(|it| it.step(NodeId::END).is_some());
        let flow_name = |name: &str| format!("{}: ", spell_name(name));
        Self {
            labels: (0..policy.labels.len()).map(|position| label(policy, position)).collect(),
            origins: policy.origins.iter().map(ToString::to_string).collect(),
            constants: constants(&syntax),
            finishing_flows: finishing
                .map(|flow| flow.name.as_deref().map(flow_name).unwrap_or_default())
                .chain(workflow.map(|_| "workflow: ".to_owned()))
                .collect(),
            tools,
            actions,
            literals,
            globs,
            nouns,
        }
    }

    /// Whether a stem can help to name an action or the thing that it acts on.
    pub fn knows(&self, word: &str) -> bool {
        self.nouns.contains(word)
            || words::among(word, terms::PEOPLE)
            || self.actions.iter().any(|action| action.is_paraphrased_by(word))
            || self.nouns.iter().any(|noun| words::are_alike(word, noun))
    }

    /// Whether a stem is a word of some tool's name, or the name of an argument.
    pub fn has_name(&self, word: &String) -> bool {
        self.actions.iter().any(|action| action.words.contains(word))
            || self
                .tools
                .iter()
                .flat_map(Tool::arguments)
                .any(|term| term.words == std::slice::from_ref(word) && term.sort != Sort::Text)
    }

    /// The terms of every tool, results included.
    pub fn terms(&self) -> impl Iterator<Item = &Term> {
        self.tools.iter().flat_map(|tool| tool.terms.iter().chain(&tool.results))
    }

    /// The strings that a term is known to take.
    pub fn values<'a>(&'a self, term: &'a Term) -> impl Iterator<Item = &'a String> {
        let compared = self.literals.get(&term.name).filter(|_| term.members.is_empty());
        term.members.iter().chain(compared.into_iter().flatten())
    }
}

fn label(policy: &Policy, position: usize) -> Label {
    let has = |node: &aura_ir::Node, test: &dyn Fn(&ClauseKind) -> bool| node.clauses.iter().any(|it| test(&it.kind));
    let clears = |kind: &ClauseKind| matches!(kind, ClauseKind::Clears { label, .. } if *label == position);
    let taints = |kind: &ClauseKind| {
        matches!(kind, ClauseKind::Taints { label, condition }
            if *label == position && matches!(condition.kind, aura_ir::ExprKind::Literal(_)))
    };
    let is_cleared = policy.nodes.iter().any(|node| has(node, &clears));
    let sources = policy.nodes.iter().filter(|node| is_cleared && node.kind == NodeKind::Tool && has(node, &taints));
    Label {
        name: policy.labels[position].to_string(),
        lasting_sources: sources.map(|it| spell_name(&it.name)).collect(),
    }
}

fn constants(syntax: &Syntax) -> Vec<Constant> {
    let constant = |(_, declaration): (u32, &aura_grammar::ast::Declaration)| {
        let DeclarationKind::Const { name, value, .. } = &declaration.kind else { return None };
        let is_list = matches!(value.kind, ExprKind::List(_));
        (is_list || matches!(value.kind, ExprKind::Number(_))).then(|| Constant {
            name: spell_name(&name.text),
            words: stems(&name.text),
            is_list,
        })
    };
    syntax.declarations().filter_map(constant).collect()
}
