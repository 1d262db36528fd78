//! String tests as lazily built DFAs that step one code point at a time.

use std::collections::BTreeSet;
use std::sync::Arc;

use aura_contract::{Pattern, Text};
use regex_automata::hybrid::LazyStateID;
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson::{self, WhichCaptures};
use regex_automata::util::start;
use regex_automata::{Anchored, MatchKind};
use regex_syntax::hir::{Class, Dot, Hir, HirKind, Repetition};

use super::TooComplexError;
use super::memo::Memo;

/// Bytes that one NFA may take, and that one search may spend on its DFA's states.
const MEMORY_LIMIT: usize = 32 << 20;

/// Ranges of code points, with both ends included.
pub(super) type CharSet = Vec<(char, char)>;

/// What a machine recognises. Texts are alternatives, so that a long deny-list is one machine.
#[derive(Debug)]
pub(super) enum Language<'a> {
    Prefixes(Vec<&'a Text>),
    Suffixes(Vec<&'a Text>),
    Parts(Vec<&'a Text>),
    Pattern(&'a Pattern),
}

/// A compiled [`Language`].
pub(super) struct Machine {
    dfa: DFA,
    /// Whether a string belongs as soon as any prefix of it matches.
    is_open_ended: bool,
    /// Code points that no set here tells apart lead to the same states.
    pub(super) char_sets: BTreeSet<CharSet>,
}

/// A machine in one search, with the answer that is wanted of it.
pub(super) struct Run {
    pub(super) machine: Arc<Machine>,
    cache: Cache,
    wanted: bool,
}

/// Where a [`Run`] stands after some text.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum State {
    /// The answer depends on what follows.
    Open(LazyStateID),
    /// The answer is the wanted one, whatever follows.
    Won,
    /// The answer is the other one, whatever follows.
    Lost,
}

impl Machine {
    fn cached(language: &Language) -> Result<Arc<Self>, TooComplexError> {
        static COMPILED: Memo<Result<Arc<Machine>, TooComplexError>> = Memo::new();
        COMPILED.answer(language, || Self::compile(language).map(Arc::new))
    }

    fn compile(language: &Language) -> Result<Self, TooComplexError> {
        let one_of =
            |texts: &[&Text]| Hir::alternation(texts.iter().map(|text| Hir::literal(text.as_bytes())).collect());
        let anything = Repetition { min: 0, max: None, greedy: true, sub: Box::new(Hir::dot(Dot::AnyChar)) };
        let hir = match language {
            Language::Prefixes(texts) => one_of(texts),
            Language::Suffixes(texts) | Language::Parts(texts) => {
                Hir::concat(vec![Hir::repetition(anything), one_of(texts)])
            }
            Language::Pattern(pattern) => pattern.hir(),
        };

        let nfa = thompson::Config::new().which_captures(WhichCaptures::None).nfa_size_limit(Some(MEMORY_LIMIT));
        let nfa = thompson::Compiler::new().configure(nfa).build_from_hir(&hir).map_err(|_| TooComplexError)?;
        // Clearing a full cache would renumber the states that a search holds, so it fails instead.
        let dfa =
            DFA::config().match_kind(MatchKind::All).cache_capacity(MEMORY_LIMIT).minimum_cache_clear_count(Some(0));
        let dfa = DFA::builder().configure(dfa).build_from_nfa(nfa).map_err(|_| TooComplexError)?;
        let is_open_ended = matches!(language, Language::Prefixes(_) | Language::Parts(_));
        Ok(Self { dfa, is_open_ended, char_sets: char_sets(&hir)? })
    }
}

fn char_sets(hir: &Hir) -> Result<BTreeSet<CharSet>, TooComplexError> {
    let mut sets = BTreeSet::new();
    let mut pending = vec![hir];
    while let Some(hir) = pending.pop() {
        pending.extend(hir.kind().subs());
        match hir.kind() {
            HirKind::Literal(literal) => {
                let text = str::from_utf8(&literal.0).map_err(|_| TooComplexError)?;
                sets.extend(text.chars().map(|char| vec![(char, char)]));
            }
            HirKind::Class(class) => {
                let class = match class {
                    Class::Unicode(class) => class.clone(),
                    Class::Bytes(class) => class.to_unicode_class().ok_or(TooComplexError)?,
                };
                sets.insert(class.iter().map(|range| (range.start(), range.end())).collect());
            }
            HirKind::Look(_) => {
                let word = vec![('0', '9'), ('A', 'Z'), ('_', '_'), ('a', 'z')];
                sets.extend([vec![('\n', '\n')], vec![('\r', '\r')], word]);
            }
            _ => {}
        }
    }
    Ok(sets)
}

impl Run {
    pub(super) fn new(language: &Language, wanted: bool) -> Result<Self, TooComplexError> {
        let machine = Machine::cached(language)?;
        Ok(Self { cache: machine.dfa.create_cache(), machine, wanted })
    }

    /// The bytes that its states take so far.
    pub(super) fn memory(&self) -> usize {
        self.cache.memory_usage()
    }

    pub(super) fn start(&mut self) -> Result<State, TooComplexError> {
        let anchored = start::Config::new().anchored(Anchored::Yes);
        let id = self.machine.dfa.start_state(&mut self.cache, &anchored).map_err(|_| TooComplexError)?;
        self.settle(id)
    }

    pub(super) fn step(&mut self, state: State, char: char) -> Result<State, TooComplexError> {
        let State::Open(mut id) = state else { return Ok(state) };
        for byte in char.encode_utf8(&mut [0; 4]).bytes() {
            id = self.machine.dfa.next_state(&mut self.cache, id, byte).map_err(|_| TooComplexError)?;
        }
        self.settle(id)
    }

    /// Whether a string that ends here gets the wanted answer.
    pub(super) fn accepts(&mut self, state: State) -> Result<bool, TooComplexError> {
        match state {
            State::Open(id) => Ok(self.matches_here(id)? == self.wanted),
            settled => Ok(settled == State::Won),
        }
    }

    fn settle(&mut self, id: LazyStateID) -> Result<State, TooComplexError> {
        let belongs = if id.is_dead() {
            false
        } else if self.machine.is_open_ended && self.matches_here(id)? {
            true
        } else {
            return Ok(State::Open(id));
        };
        Ok(if belongs == self.wanted { State::Won } else { State::Lost })
    }

    fn matches_here(&mut self, id: LazyStateID) -> Result<bool, TooComplexError> {
        Ok(self.machine.dfa.next_eoi_state(&mut self.cache, id).map_err(|_| TooComplexError)?.is_match())
    }
}
