//! Regular expressions, as policies and imported schemas write them: the `regex` crate's syntax, with ASCII `\d`, `\w`
//! and `\b`, so that a rule about digits is not passed by those of another script.

pub(crate) mod fixed;
mod needs;
mod work;

use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use regex_automata::meta::{Config, Regex};
use regex_automata::nfa::thompson::WhichCaptures;
use regex_syntax::ast::{self, Ast, ClassSet, ClassSetItem};
use regex_syntax::hir::{self, Dot, Hir, Look};
use serde::{Deserialize, Serialize};

use crate::builtin::EvalError;
use crate::limits::{MAX_PATTERN_AUTOMATON_BYTES, MAX_PATTERN_BYTES, MAX_PATTERN_DEPTH};

/// Bytes that a pattern reads before a fast automaton is built for it. That takes about twice as long to build as a plain
/// one, which a hook's process would never earn back.
const BYTES_BEFORE_FAST: usize = 2 << 10;

/// A regular expression that is known to be valid.
#[derive(Clone, Serialize, Deserialize)]
pub struct Pattern {
    source: String,
    whole: bool,
    #[serde(skip)]
    automata: Arc<Automata>,
}

/// Each is `None` only for a pattern that was deserialised from a damaged contract.
#[derive(Default)]
struct Automata {
    tree: OnceLock<Option<Hir>>,
    plain: OnceLock<Option<Regex>>,
    fast: OnceLock<Option<Regex>>,
    bytes_read: AtomicUsize,
    work_per_byte: OnceLock<u64>,
}

/// Why a text is no [`Pattern`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PatternError {
    /// It breaks the syntax.
    #[error("{message}")]
    Syntax {
        /// The cause.
        message: String,
        /// Where it lies in the pattern, in bytes.
        offset: usize,
    },
    /// Its text or its automaton is past a limit.
    #[error("the regular expression is too large")]
    TooLarge,
}

impl Pattern {
    /// A pattern that must match a whole string, as in `matches`.
    pub fn whole(source: &str) -> Result<Self, PatternError> {
        Self::new(source, true)
    }

    /// A pattern that may match anywhere in a string, as in JSON Schema.
    pub fn search(source: &str) -> Result<Self, PatternError> {
        Self::new(source, false)
    }

    fn new(source: &str, whole: bool) -> Result<Self, PatternError> {
        let fast = OnceLock::from(Some(compile(&tree(source, whole)?, Config::new()).ok_or(PatternError::TooLarge)?));
        Ok(Self { source: source.to_owned(), whole, automata: Arc::new(Automata { fast, ..Automata::default() }) })
    }

    /// Its text, as written.
    pub fn source(&self) -> &str {
        &self.source
    }

    /// The bytes that its automaton takes. It is 0 for a deserialised pattern that has read little.
    pub fn automaton_bytes(&self) -> usize {
        self.automata.fast.get().and_then(Option::as_ref).map_or(0, Regex::memory_usage)
    }

    /// A bound on the work of [`Self::is_match`], which depends on nothing but the source and the text.
    #[inline]
    pub fn cost(&self, text: &str) -> u64 {
        let per_byte = || self.tree().map_or(0, work::per_byte);
        self.automata.work_per_byte.get_or_init(per_byte).saturating_mul(text.len() as u64)
    }

    /// Whether `text` matches.
    pub fn is_match(&self, text: &str) -> Result<bool, EvalError> {
        match self.automata.fast.get() {
            Some(regex) => regex.as_ref().map(|regex| regex.is_match(text)),
            None => self.early_match(text),
        }
        .ok_or(EvalError)
    }

    fn tree(&self) -> Option<&Hir> {
        self.automata.tree.get_or_init(|| tree(&self.source, self.whole).ok()).as_ref()
    }

    /// Builds no more than the texts so far have called for.
    fn early_match(&self, text: &str) -> Option<bool> {
        let (Automata { plain, fast, bytes_read, .. }, bytes, tree) = (&*self.automata, text.len() + 1, self.tree()?);
        let regex = if bytes_read.fetch_add(bytes, Ordering::Relaxed) + bytes > BYTES_BEFORE_FAST {
            fast.get_or_init(|| compile(tree, Config::new()))
        } else if needs::are_met(tree, text) {
            let config = Config::new().hybrid(false).dfa(false).onepass(false).auto_prefilter(false);
            plain.get_or_init(|| compile(tree, config))
        } else {
            return Some(false);
        };
        Some(regex.as_ref()?.is_match(text))
    }

    /// An expression, anchored at both ends, for exactly the strings that match.
    pub fn hir(&self) -> Hir {
        let hir = parse(&self.source).unwrap_or_else(|_| Hir::fail());
        let anything =
            || Hir::repetition(hir::Repetition { min: 0, max: None, greedy: true, sub: Hir::dot(Dot::AnyChar).into() });
        anchored(if self.whole { hir } else { Hir::concat(vec![anything(), hir, anything()]) })
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        (&self.source, self.whole) == (&other.source, other.whole)
    }
}

impl fmt::Debug for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple(if self.whole { "Whole" } else { "Search" }).field(&self.source).finish()
    }
}

/// What to search a text for.
fn tree(source: &str, whole: bool) -> Result<Hir, PatternError> {
    parse(source).map(|hir| if whole { anchored(hir) } else { hir })
}

fn compile(hir: &Hir, config: Config) -> Option<Regex> {
    let config = config.which_captures(WhichCaptures::Implicit).nfa_size_limit(Some(MAX_PATTERN_AUTOMATON_BYTES));
    Regex::builder().configure(config).build_from_hir(hir).ok()
}

/// Anchors are added to the tree, since flags or a comment in the text could disarm them.
fn anchored(hir: Hir) -> Hir {
    Hir::concat(vec![Hir::look(Look::Start), hir, Hir::look(Look::End)])
}

fn parse(source: &str) -> Result<Hir, PatternError> {
    if source.len() > MAX_PATTERN_BYTES {
        return Err(PatternError::TooLarge);
    }
    let syntax = |kind: &dyn fmt::Display, span: &ast::Span| PatternError::Syntax {
        message: kind.to_string(),
        offset: span.start.offset,
    };
    let mut parser = ast::parse::ParserBuilder::new().nest_limit(MAX_PATTERN_DEPTH).build();
    let mut ast = parser.parse(source).map_err(|error| syntax(error.kind(), error.span()))?;
    restrict(&mut ast);
    hir::translate::Translator::new().translate(source, &ast).map_err(|error| syntax(error.kind(), error.span()))
}

/// Rewrites `\d`, `\w`, `\b` and their relatives to mean ASCII.
fn restrict(ast: &mut Ast) {
    use ast::AssertionKind::{EndLine, EndText, StartLine, StartText};
    match ast {
        Ast::ClassPerl(class) => {
            if let Some(item) = ascii_class(class) {
                let class = ast::ClassBracketed { span: class.span, negated: false, kind: ClassSet::Item(item) };
                // Folding case would add the Kelvin sign and the long s.
                *ast = without(ast::Flag::CaseInsensitive, Ast::class_bracketed(class));
            }
        }
        Ast::Assertion(assertion) if !matches!(assertion.kind, StartLine | EndLine | StartText | EndText) => {
            *ast = without(ast::Flag::Unicode, ast.clone());
        }
        Ast::ClassBracketed(class) => restrict_set(&mut class.kind),
        Ast::Repetition(repetition) => restrict(&mut repetition.ast),
        Ast::Group(group) => restrict(&mut group.ast),
        Ast::Alternation(alternation) => alternation.asts.iter_mut().for_each(restrict),
        Ast::Concat(concat) => concat.asts.iter_mut().for_each(restrict),
        _ => {}
    }
}

fn restrict_set(set: &mut ClassSet) {
    match set {
        ClassSet::Item(item) => restrict_item(item),
        ClassSet::BinaryOp(operation) => {
            restrict_set(&mut operation.lhs);
            restrict_set(&mut operation.rhs);
        }
    }
}

fn restrict_item(item: &mut ClassSetItem) {
    match item {
        ClassSetItem::Perl(class) => {
            if let Some(ascii) = ascii_class(class) {
                *item = ascii;
            }
        }
        ClassSetItem::Bracketed(class) => restrict_set(&mut class.kind),
        ClassSetItem::Union(union) => union.items.iter_mut().for_each(restrict_item),
        _ => {}
    }
}

fn ascii_class(class: &ast::ClassPerl) -> Option<ClassSetItem> {
    let kind = match class.kind {
        ast::ClassPerlKind::Digit => ast::ClassAsciiKind::Digit,
        ast::ClassPerlKind::Word => ast::ClassAsciiKind::Word,
        ast::ClassPerlKind::Space => return None,
    };
    Some(ClassSetItem::Ascii(ast::ClassAscii { span: class.span, kind, negated: class.negated }))
}

/// `(?-flag:inner)`.
fn without(flag: ast::Flag, inner: Ast) -> Ast {
    let span = *inner.span();
    let items =
        [ast::FlagsItemKind::Negation, ast::FlagsItemKind::Flag(flag)].map(|kind| ast::FlagsItem { span, kind });
    let kind = ast::GroupKind::NonCapturing(ast::Flags { span, items: items.into() });
    Ast::group(ast::Group { span, kind, ast: inner.into() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_whole_strings_with_ascii_classes() {
        for (source, matching, other) in [
            ("a|b", "b", "ab"),
            ("a|ab", "ab", "abb"),
            ("(?m)^a$", "a", "a\nb"),
            ("(?x) a b # both", "ab", "abc"),
            ("a.*?", "abc", "ab\n"),
            (r"\d+", "07", "٠٧"),
            (r"\D", "٧", "7"),
            (r"[\w-]+", "a_-9", "é"),
            (r"[^\w]", "é", "e"),
            (r"[^[\D]]", "7", "٧"),
            (r"[\pN--\d]", "٧", "7"),
            (r"(?i)\w", "K", "\u{212a}"),
            (r".\b.", "éa", "ea"),
            (r"(.\B.)+", "é-", "a-"),
            (r"\s\p{Greek}", "\u{a0}α", " a"),
        ] {
            let pattern = Pattern::whole(source).unwrap();
            let loaded: Pattern = serde_json::from_value(serde_json::to_value(&pattern).unwrap()).unwrap();
            for pattern in std::iter::repeat_n(&loaded, BYTES_BEFORE_FAST).chain([&pattern]) {
                assert_eq!((pattern.is_match(matching), pattern.is_match(other)), (Ok(true), Ok(false)), "{source}");
            }
            assert!(loaded.automata.plain.get().is_some() && loaded.automata.fast.get().is_some());
        }
    }

    #[test]
    fn a_search_and_its_tree_match_anywhere() {
        let pattern = Pattern::search(r"^a|\d").unwrap();
        let tree = Regex::builder().build_from_hir(&pattern.hir()).unwrap();
        for (text, expected) in [("ab", true), ("ba", false), ("x\n1\ny", true), ("", false)] {
            assert_eq!((pattern.is_match(text), tree.is_match(text)), (Ok(expected), expected), "{text}");
        }
    }

    #[test]
    fn a_repetition_that_can_start_anywhere_costs_its_length() {
        for (source, work) in [("(a|b)*c", 4), ("[a-f]{64}", 4), ("(a|b)*a(a|b){1000}", 1004), (".*(a{10}b){10}", 114)]
        {
            assert_eq!(Pattern::whole(source).unwrap().cost("ab"), 2 * work, "{source}");
        }
        let spelled = format!("a{}", "(ab|.)".repeat(100));
        for (source, work) in [
            ("a.{100}", 104),
            (&spelled, 104),
            (&format!("a{}", "[ab]".repeat(100)), 104),
            ("(^)?a.{100}", 104),
            ("(^|b)a.{100}", 104),
            ("^.{0,10000}$", 4),
            ("^a+$|^b{100}$", 4),
            ("^([a-z]{4})*([a-z]{2}==|[a-z]{3}=)?$", 4),
        ] {
            assert_eq!(Pattern::search(source).unwrap().cost("a"), work, "{source}");
        }
    }

    #[test]
    fn refuses_bad_and_oversized_patterns() {
        let unopened = PatternError::Syntax { message: "unopened group".to_owned(), offset: 1 };
        assert_eq!(Pattern::whole("a)|(b"), Err(unopened));
        assert_eq!(Pattern::whole("(a{1000}){1000}"), Err(PatternError::TooLarge));
        assert_eq!(Pattern::whole(&"a".repeat(MAX_PATTERN_BYTES + 1)), Err(PatternError::TooLarge));
        assert!(Pattern::whole(&format!("{}{}", "(".repeat(5000), ")".repeat(5000))).is_err());
    }

    #[test]
    fn compiles_again_after_deserialising() {
        let json = serde_json::to_string(&Pattern::whole("a+").unwrap()).unwrap();
        let read = |json: &str| serde_json::from_str::<Pattern>(json).unwrap();
        assert_eq!((read(&json).is_match("aa"), read(&json).is_match("aab")), (Ok(true), Ok(false)));
        assert_eq!(read(&json.replace("a+", "(")).is_match("("), Err(EvalError));
    }
}
