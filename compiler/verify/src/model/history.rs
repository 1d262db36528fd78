//! Sources, labels and origins, as tests on the events before a moment.

use std::sync::Arc;

use aura_contract::manifest::{UNTRUSTED, USER};
use aura_contract::monitor::{CallState, Events};
use aura_contract::selector::{NameSet, NodeId, Selector, Which, glob_matches};
use aura_contract::{Pattern, Text};
use aura_ir::expr::{HistoryLoop, Source};

use super::catalog::Tool;
use super::evaluate::Scope;
use super::value::{Contents, Datum, Kind};
use super::world::{Attribute, Derived, Rules, Symbol};
use crate::smt::{Order, Term};
use crate::strings::StringTest;

impl Rules<'_> {
    pub(super) fn derived(self, derived: Derived, operands: &[Term]) -> Term {
        let (side, derived) = self.side.borrowed.get(&derived).map_or((self.position, derived), |first| (0, *first));
        self.world.apply(Symbol::Derived(side, derived), operands)
    }

    /// Whether the event came before the scope's moment, in its session or, if asked, in any.
    pub(super) fn is_earlier(self, event: Term, scope: &Scope, across_sessions: bool) -> Term {
        let is_visible = || {
            if across_sessions { Term::TRUE } else { self.world.get(Attribute::Session, event).equals(scope.session) }
        };
        event.below(scope.moment).and(is_visible)
    }

    pub(super) fn is_call_of(self, event: Term, nodes: &[NodeId]) -> Term {
        self.side.tool_set(nodes.iter().copied()).has(self.world.get(Attribute::Tool, event))
    }

    pub(super) fn has_succeeded(self, call: Term, scope: &Scope) -> Term {
        self.world.finish(call).below(scope.moment) & self.world.succeeds(call)
    }

    /// Whether a call of this tool is among those of its node that are meant.
    pub(crate) fn takes(self, which: &Which, tool: Tool, call: Term) -> Term {
        let Which::Some { effects, globs } = which else { return Term::TRUE };
        let fits = |glob: &Text| match self.world.catalog.name(tool) {
            Some(name) => Term::bool(glob_matches(glob, name)),
            None => self.name_fits(call, glob),
        };
        Term::any(
            globs.iter().map(fits).chain(effects.iter().map(|effect| self.derived(Derived::Effect(effect), &[call]))),
        )
    }

    fn name_fits(self, call: Term, glob: &str) -> Term {
        let name = self.world.get(Attribute::Name, call);
        let parts: Vec<_> = glob.split('*').map(regex_syntax::escape).collect();
        let unknown = |_| self.world.opaque(&format!("glob {glob}"), &[name]).is_some();
        Pattern::whole(&parts.join("(?s:.*)")).map_or_else(unknown, |pattern| name.passes(StringTest::Matches(pattern)))
    }

    /// The test for being one of these events, in its state, at the scope's moment.
    fn membership(self, events: &Events<Arc<Selector>>, scope: &Scope, across_sessions: bool) -> impl Fn(Term) -> Term {
        let members = if let Events::Calls(_, selector) = events { &selector.members[..] } else { &[] };
        let (whole, partial): (Vec<_>, Vec<_>) = members.iter().partition(|(_, which)| *which == Which::All);
        let (world, whole) = (self.world, self.side.tool_set(whole.into_iter().map(|(node, _)| *node)));
        move |event| {
            let is_taken = |(node, which): &&(NodeId, Which)| {
                Term::any(
                    self.side
                        .tools(*node)
                        .iter()
                        .map(|tool| world.is(event, *tool).and(|| self.takes(which, *tool, event))),
                )
            };
            let is_selected = || whole.has(world.get(Attribute::Tool, event)) | Term::any(partial.iter().map(is_taken));
            let has_finished = || world.finish(event).below(scope.moment);
            self.is_earlier(event, scope, across_sessions).and(|| match events {
                Events::Said => world.is(event, Tool::MESSAGE),
                Events::Calls(CallState::Started, _) => is_selected(),
                Events::Calls(CallState::Running, _) => is_selected().and(|| !has_finished()),
                Events::Calls(CallState::Succeeded, _) => is_selected().and(|| self.has_succeeded(event, scope)),
                Events::Calls(CallState::Failed, _) => is_selected().and(|| has_finished() & !world.succeeds(event)),
            })
        }
    }

    /// The test for being in the source.
    pub(super) fn listing(self, source: &Source, scope: &Scope) -> impl Fn(Term) -> Term {
        let world = self.world;
        let is_member = self.membership(&source.events, scope, source.across_sessions);
        // A call that still runs finishes at or after the moment, so nothing has started since it.
        let cut = source.since.as_ref().map(|since| {
            let ends = |event| if matches!(since, Events::Said) { event } else { world.finish(event) };
            let latest = world.pick(&self.membership(since, scope, source.across_sessions), Order::Greatest(&ends));
            latest.is_some().choose(ends(latest), Term::NONE)
        });
        move |event| {
            is_member(event).and(|| {
                let age = || {
                    world.get(Attribute::Clock, scope.moment)
                        - world.get(Attribute::Clock, self.listed_at(source, event))
                };
                let is_recent = source.within.map(|window| age().at_most(Term::integer(window.units())));
                Term::all(cut.map(|cut| cut.below(event)).into_iter().chain(is_recent))
            })
        }
    }

    /// The moment at which a call entered that state, or a message was said.
    pub(super) fn entered(self, state: Option<CallState>, event: Term) -> Term {
        if matches!(state, Some(CallState::Succeeded | CallState::Failed)) { self.world.finish(event) } else { event }
    }

    /// The moment that orders an entry in the source.
    pub(super) fn listed_at(self, source: &Source, event: Term) -> Term {
        self.entered(state(source), event)
    }

    pub(super) fn with_entry(self, history: &HistoryLoop, event: Term, scope: &Scope) -> Scope {
        let state = state(&history.source);
        let token = self.world.opaque(
            "entry",
            &[event, Term::integer(state.map_or(-1, |state| state as i8)), Term::integer(self.side.reading as u64)],
        );
        scope
            .read_by(event)
            .with(history.variable, &Datum::compound(Kind::Object, token, Contents::Event(event, state)))
    }

    /// A label is held from its latest gain, until a call that started after that gain clears it.
    pub(super) fn is_tainted(self, label: usize, scope: &Scope) -> Term {
        let (world, tainting, clearing) = (self.world, &self.side.tainting[label], &self.side.clearing[label]);
        let is_earlier = |call, nodes| self.is_earlier(call, scope, false).and(|| self.is_call_of(call, nodes));
        let gains = |call| {
            is_earlier(call, tainting)
                .and(|| world.answer(call).below(scope.moment) & self.derived(Derived::Gains(label), &[call]))
        };
        if clearing.is_empty() {
            return world.exists(&gains);
        }
        let latest = world.pick(&gains, Order::Greatest(&|call| world.answer(call)));
        let gained = world.answer(latest);
        let clears = |call| {
            is_earlier(call, clearing).and(|| {
                gained.below(call) & self.has_succeeded(call, scope) & self.derived(Derived::Clears(label), &[call])
            })
        };
        latest.is_some().and(|| !world.exists(&clears))
    }

    pub(super) fn is_from(self, value: &Datum, origins: NameSet, scope: &Scope) -> Term {
        let belongs = |kind, atom| Term::any(origins.iter().map(|origin| self.belongs(origin, kind, atom, scope)));
        let is_traced = |leaf: &Datum| {
            let is_text = (leaf.is(Kind::String) | leaf.is(Kind::Time)) & !leaf.text.equals(Term::text(""));
            leaf.is(Kind::Null)
                | is_text.and(|| belongs(Kind::String, leaf.text))
                | leaf.is(Kind::Number).and(|| belongs(Kind::Number, leaf.number))
        };
        !self.any_leaf(value, true, &|leaf| !is_traced(leaf))
    }

    pub(super) fn belongs(self, origin: usize, kind: Kind, atom: Term, scope: &Scope) -> Term {
        let world = self.world;
        world.exists(&|event| {
            self.is_earlier(event, scope, false).and(|| match origin {
                USER => world.is(event, Tool::MESSAGE).and(|| world.apply(Symbol::Typed(kind), &[event, atom])),
                _ => self.is_call_of(event, &self.side.vouching[origin]).and(|| {
                    self.has_succeeded(event, scope) & self.derived(Derived::Vouches(origin, kind), &[event, atom])
                }),
            })
        })
    }

    /// Whether the agent wrote the string or number while untrusted.
    pub(super) fn is_suspect(self, kind: Kind, atom: Term, scope: &Scope) -> Term {
        let launders = |call| self.world.is_call(call) & self.derived(Derived::Launders(kind), &[call, atom]);
        let can_be = Term::bool(!self.side.tainting[UNTRUSTED].is_empty());
        can_be.and(|| self.world.exists(&|call| self.is_earlier(call, scope, false).and(|| launders(call))))
    }
}

fn state(source: &Source) -> Option<CallState> {
    if let Events::Calls(state, _) = source.events { Some(state) } else { None }
}
