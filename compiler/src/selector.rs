//! Resolves selectors. Each is worked out once, however many nodes or clauses write it.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use aura_contract::Text;
use aura_contract::manifest::NodeKind;
use aura_contract::monitor::CallState;
use aura_contract::selector::{NameSet, NodeId, Selector, Which, glob_matches};
use aura_grammar::ast::{self, ClauseKind, DeclarationKind, SelectorItem};
use aura_ir::{Span, Type};

use crate::Code;
use crate::checker::Checker;
use crate::names::Kind;
use crate::report::{error, plain, quote};
use crate::types::{join_or_json, measure};

/// What is known of the selectors so far.
#[derive(Default)]
pub(crate) struct Selectors {
    /// The effects that only some calls of a node have.
    conditional: HashMap<NodeId, NameSet>,
    by_items: HashMap<Vec<Item>, Arc<Selector>>,
    by_place: HashMap<Span, Option<Arc<Selector>>>,
    /// The type of a history entry, by its selector's address and whether it has a result.
    entries: HashMap<(*const Selector, bool), Type>,
}

/// One alternative, with its name resolved.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Item {
    Node(NodeId),
    Glob(Text),
    Effect(usize),
    All,
}

/// The effect that a selector names, if any.
pub(crate) fn named_effect(selector: &ast::Selector) -> Option<&ast::Name> {
    selector.items.iter().find_map(|item| if let SelectorItem::Effect(effect) = item { Some(effect) } else { None })
}

impl Checker<'_> {
    /// Finds every `is`, which has to be known before an effect can be selected.
    pub fn index_effects(&mut self) {
        let own = self.nodes.blocks.iter().map(|(_, syntax, ids)| (self.effects_given(&syntax.clauses), ids.clone()));
        let mut given: Vec<_> = own.collect();
        for (file, declaration) in self.declarations() {
            let DeclarationKind::Each { selector, clauses } = &declaration.kind else { continue };
            let effects = self.effects_given(clauses);
            self.file = file;
            if effects != NameSet::default()
                && named_effect(selector).is_none()
                && let Some(selector) = self.selector(selector)
                && self.grow(selector.members.len(), self.at(declaration.span))
            {
                given.push((effects, selector.members.iter().map(|(id, _)| *id).collect()));
            }
        }
        for (effects, ids) in given {
            for id in ids {
                let known = self.selectors.conditional.entry(id).or_default();
                *known = known.union(effects);
            }
        }
    }

    fn effects_given(&self, clauses: &[ast::Clause]) -> NameSet {
        let given = clauses.iter().filter_map(|clause| match &clause.kind {
            ClauseKind::Is { effect, .. } => self.names.effects.get_index_of(effect.text.as_str()),
            _ => None,
        });
        given.map(NameSet::of).fold(NameSet::default(), NameSet::union)
    }

    /// The calls that a selector takes. `None` after an error.
    pub fn selector(&mut self, selector: &ast::Selector) -> Option<Arc<Selector>> {
        let span = self.at(selector.span);
        if self.is_oversized() {
            return None;
        } else if let Some(known) = self.selectors.by_place.get(&span) {
            return known.clone();
        }
        let items: Vec<_> = selector.items.iter().map(|item| self.alternative(item)).collect();
        let known = self.union(items.iter().flatten().cloned().collect(), span);
        let is_empty = known.as_ref().is_some_and(|known| known.members.is_empty());
        let mut is_sound = !items.contains(&None) && !is_empty;
        for (written, item) in selector.items.iter().zip(items) {
            // An effect is declared, so it is no slip that no node has it, as long as the selector takes something.
            if let Some(item) = item.filter(|item| is_empty || !matches!(item, Item::Effect(_)))
                && self.union(vec![item], span).is_some_and(|taken| taken.members.is_empty())
            {
                self.report_empty(written);
                is_sound = false;
            }
        }
        let resolved = known.filter(|_| is_sound);
        self.selectors.by_place.insert(span, resolved.clone());
        resolved
    }

    fn alternative(&mut self, written: &SelectorItem) -> Option<Item> {
        match written {
            SelectorItem::Name(name) => self.node_named(name).map(Item::Node),
            SelectorItem::Glob(glob) => Some(Item::Glob(Text::new(&glob.value))),
            SelectorItem::Effect(effect) => self.position_of(Kind::Effect, effect).map(Item::Effect),
            SelectorItem::All(_) => Some(Item::All),
        }
    }

    fn report_empty(&mut self, written: &SelectorItem) {
        let (message, help) = match written {
            SelectorItem::Glob(glob) => (
                format!("the glob {} matches no node", quote(&glob.value)),
                "a glob selects among declared nodes, and `*` in it stands for any text".to_owned(),
            ),
            // A misspelt effect on a node has been reported, and may be the reason.
            SelectorItem::Effect(_) if self.report.has(Code::UnknownEffect) => return,
            SelectorItem::Effect(effect) => (
                format!("no node has the effect `@{}`", plain(&effect.text)),
                format!("write `@{0}` before a `node`, or `is @{0} if …` in one", plain(&effect.text)),
            ),
            SelectorItem::All(_) => ("`*` matches no node".into(), "declare a node; `*` leaves out `end`".into()),
            SelectorItem::Name(_) => return,
        };
        let span = self.at(written.span());
        self.fail_unknown(error(Code::EmptySelector, message, span, "selects nothing").with_help(help));
    }

    fn union(&mut self, mut items: Vec<Item>, span: Span) -> Option<Arc<Selector>> {
        items.sort();
        items.dedup();
        if let Some(known) = self.selectors.by_items.get(&items) {
            return Some(known.clone());
        }
        let mut members = BTreeMap::new();
        for item in &items {
            if !self.grow_by_steps(if matches!(item, Item::Node(_)) { 0 } else { self.nodes.all.len() }, span) {
                return None;
            }
            let taken = self.members(item);
            if !self.grow(taken.len(), span) {
                return None;
            }
            for (id, which) in taken {
                let earlier = members.remove(&id);
                members.insert(id, earlier.into_iter().fold(which, either));
            }
        }
        let selector = Arc::new(Selector { members: members.into_iter().collect() });
        self.selectors.by_items.insert(items, selector.clone());
        Some(selector)
    }

    fn members(&self, item: &Item) -> Vec<(NodeId, Which)> {
        let tools = self.nodes.iter().filter(|(_, node)| node.kind != NodeKind::End);
        let which = |id, node: &aura_ir::Node| match item {
            Item::Glob(glob) if node.kind == NodeKind::Other && glob != "*" => {
                let declared = !glob.contains('*') && self.nodes.by_name.contains_key(glob);
                (!declared).then(|| Which::Some { effects: NameSet::default(), globs: vec![glob.clone()] })
            }
            Item::Glob(glob) => glob_matches(glob, &node.name).then_some(Which::All),
            Item::Effect(effect) if !node.effects.contains(*effect) => {
                let sometimes = self.selectors.conditional.get(&id).is_some_and(|effects| effects.contains(*effect));
                sometimes.then(|| Which::Some { effects: NameSet::of(*effect), globs: Vec::new() })
            }
            _ => Some(Which::All),
        };
        match item {
            Item::Node(id) => vec![(*id, Which::All)],
            _ => tools.filter_map(|(id, node)| Some((id, which(id, node)?))).collect(),
        }
    }

    /// The type of the selected calls in history.
    pub fn entry_type(&mut self, state: CallState, selector: &Arc<Selector>, span: Span) -> Type {
        let has_result = state == CallState::Succeeded;
        let key = (Arc::as_ptr(selector), has_result);
        if let Some(known) = self.selectors.entries.get(&key) {
            return known.clone();
        }
        let nodes: Vec<_> = selector.members.iter().map(|(id, _)| self.nodes.get(*id)).collect();
        let mut names: Vec<_> = nodes.iter().map(|declared| declared.node.name.clone()).collect();
        names.sort();
        let any_name = nodes.iter().any(|declared| declared.node.kind == NodeKind::Other);
        let joined = |types: Vec<&Type>| if types.contains(&&Type::Never) { Type::Never } else { join_or_json(&types) };
        let mut fields = vec![
            ("args".into(), joined(nodes.iter().map(|declared| &declared.args).collect())),
            ("at".into(), Type::Time),
            ("context".into(), self.context.ty.clone()),
            ("node".into(), if any_name { Type::String } else { Type::Enum(names.into()) }),
        ];
        if has_result {
            fields.push(("result".into(), joined(nodes.iter().map(|declared| &declared.result).collect())));
        }
        let width = |ty: &Type| if let Type::Record(fields) = ty { fields.len() } else { 1 };
        let types = || nodes.iter().flat_map(|declared| [&declared.args, &declared.result]);
        let (widths, sizes) = (types().map(width).sum(), types().map(|ty| measure(ty).0).sum());
        self.grow(widths, span);
        self.grow_by_steps(sizes, span);
        self.selectors.entries.entry(key).or_insert(Type::Record(fields.into())).clone()
    }
}

/// The calls that one or the other takes.
fn either(later: Which, earlier: Which) -> Which {
    match (earlier, later) {
        (Which::Some { effects, mut globs }, Which::Some { effects: more_effects, globs: more_globs }) => {
            globs.extend(more_globs);
            Which::Some { effects: effects.union(more_effects), globs }
        }
        _ => Which::All,
    }
}
