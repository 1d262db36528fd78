//! Finds every way to cover a claim's tokens with phrases. A token that no phrase takes leaves no way at all.

mod item;
mod numbers;
mod pattern;
mod table;
mod values;

pub use self::item::{Article, Direction, Item, Link, Mark, Noun, Operand, Scope, Test, Unit};
pub use self::values::STATES;
use crate::lexicon::Lexicon;
use crate::text::{Kind, Token};
use crate::words;

/// How many coverings of one claim are considered.
const MAX_COVERINGS: usize = 4000;
/// What each phrase costs, so that one long phrase beats several short ones.
const PHRASE_COST: u32 = 2;

/// One phrase that starts at some token.
#[derive(Clone)]
struct Phrase {
    end: usize,
    items: Vec<Item>,
    penalty: u32,
}

/// Why there is no covering.
pub enum Gap {
    /// No phrase takes the token at this position.
    Word(usize),
    TooMany,
}

/// Every covering with its cost, the cheapest first.
pub fn coverings(tokens: &[Token], lexicon: &Lexicon) -> Result<Vec<(Vec<Item>, u32)>, Gap> {
    let mut ways: Vec<Vec<(Vec<Item>, u32)>> = vec![Vec::new(); tokens.len() + 1];
    ways[0].push((Vec::new(), 0));
    let mut furthest = 0;
    for at in 0..tokens.len() {
        let mut here = std::mem::take(&mut ways[at]);
        if here.is_empty() {
            continue;
        }
        if here.len() > MAX_COVERINGS {
            return Err(Gap::TooMany);
        }
        furthest = at;
        here.sort_by_key(|(_, cost)| *cost);
        here.dedup_by(|later, earlier| later.0 == earlier.0);
        for phrase in (Scanner { tokens, lexicon }).phrases(at) {
            let extend = |(items, cost): &(Vec<Item>, u32)| {
                ([&items[..], &phrase.items].concat(), cost + PHRASE_COST + phrase.penalty)
            };
            ways[phrase.end].extend(here.iter().map(extend));
        }
    }
    let mut all = ways.pop().unwrap_or_default();
    all.sort_by_key(|(_, cost)| *cost);
    if all.is_empty() { Err(Gap::Word(furthest)) } else { Ok(all) }
}

#[derive(Clone, Copy)]
struct Scanner<'a> {
    tokens: &'a [Token],
    lexicon: &'a Lexicon,
}

impl Scanner<'_> {
    fn phrases(self, at: usize) -> Vec<Phrase> {
        let mut phrases = table::phrases(self, at);
        let is_number = |at: usize| self.tokens.get(at).is_some_and(|token| token.kind == Kind::Number);
        // `1 000` is one number or two, and what is unclear must not be taken apart into words that are clear.
        if is_number(at) && at > 0 && is_number(at - 1) {
            return Vec::new();
        }
        if let Some(unclear) = phrases.iter().find(|phrase| phrase.items == [Item::Mark(Mark::Unclear)]) {
            return vec![unclear.clone()];
        }
        phrases.extend(self.quantities(at));
        phrases.extend(self.tests_on_values(at));
        // A word such as "cap" has its usual sense, unless only a name makes a claim of it.
        let is_usual = |end: usize| {
            phrases.iter().any(|it| {
                it.end == end && it.penalty == 0 && it.items.iter().any(|it| it.is_any(&[Mark::Limit, Mark::Minimum]))
            })
        };
        let noun = self.nouns(at).map(|noun| Phrase { penalty: 2 * u32::from(is_usual(noun.end)), ..noun });
        phrases.extend(noun);
        phrases.extend(self.participle(at));
        for (words, end) in self.fields(at) {
            let addends =
                self.after(end, "plus|+|and").into_iter().flat_map(|at| self.fields(self.skip(at, "the|its")));
            let is_sum = self.after(end, "and").is_none();
            for (second, end) in addends.filter(|(_, end)| is_sum || self.after(*end, "together|combined").is_some()) {
                let items = vec![Item::Field(vec![words.clone(), second])];
                phrases.push(Phrase { end: self.skip(end, "together|combined"), items, penalty: 0 });
            }
            phrases.push(Phrase { end, items: vec![Item::Field(vec![words])], penalty: 0 });
        }
        table::in_context(self, at, phrases)
    }

    fn nouns(self, start: usize) -> Option<Phrase> {
        let articles = [
            ("per|same|identical", Article::Same),
            ("one single?|single|given|particular|individual|specific", Article::One),
            ("that|this|those", Article::That),
        ];
        let own = articles.into_iter().find_map(|(pattern, article)| Some((self.after(start, pattern)?, article)));
        let is_before = |pattern| start > 0 && self.after(start - 1, pattern) == Some(start);
        let (at, mut article) = own.unwrap_or_else(|| match () {
            () if start > 1 && self.after(start - 2, "for/to each/every") == Some(start) => (start, Article::One),
            () if is_before("a|an|any|each|every|no") => (start, Article::Any),
            () if is_before("the|its|their|his|her") => (start, Article::The),
            () => (start, Article::None),
        });
        let token = self.tokens.get(at).filter(|token| matches!(token.kind, Kind::Word | Kind::Quoted))?;
        let is_exact = token.kind == Kind::Quoted || token.stems.len() > 1;
        let is_named = |name: &str| name == token.text || token.kind == Kind::Word && name.to_lowercase() == token.text;
        if is_exact && let Some(tool) = self.lexicon.tools.iter().position(|tool| is_named(&tool.name)) {
            let scope =
                matches!(article, Article::One | Article::Same).then_some(Item::Mark(Mark::Scope(Scope::OneCall)));
            let is_fit = self.after(start, "same|identical").is_none();
            return is_fit.then(|| Phrase {
                end: at + 1,
                items: scope.into_iter().chain([Item::Tool(tool)]).collect(),
                penalty: 0,
            });
        }
        let next = self.tokens.get(at + 1).filter(|next| next.kind == Kind::Word);
        let joined = next.and_then(|next| words::compound(token.stems.last()?, &next.text));
        let (stems, end) = joined.map_or((token.stems.clone(), at + 1), |whole| (vec![whole], at + 2));
        if token.kind == Kind::Quoted
            || table::is_grammatical(token)
            || !stems.iter().all(|stem| self.lexicon.knows(stem))
        {
            return None;
        }
        if matches!(article, Article::Any | Article::The) && is_plural(&token.text) {
            article = Article::None;
        }
        let noun = |stem| Item::Noun(Noun { stem, text: token.text.clone(), article, at });
        (!stems.is_empty()).then(|| Phrase { end, items: stems.into_iter().map(noun).collect(), penalty: 0 })
    }

    /// "A shipped order" is an order that was shipped.
    fn participle(self, at: usize) -> Option<Phrase> {
        let Phrase { end, items, .. } = self.nouns(at).filter(|_| self.tokens[at].text.ends_with("ed"))?;
        let mut thing = self.nouns(end)?;
        thing.items.push(Item::Clause(Link::Relative, items));
        Some(Phrase { penalty: 2 * PHRASE_COST, ..thing })
    }

    /// The runs of tokens from `at` that name some value of the policy: `order total`, `total of the order`.
    fn fields(self, at: usize) -> Vec<(Vec<String>, usize)> {
        let mut fields = self.runs(at, |token| token.kind != Kind::Number && token.kind != Kind::Mark);
        for (own, end) in fields.clone() {
            let owners = self
                .after(end, "of the/that/an/a/its?")
                .into_iter()
                .flat_map(|at| self.runs(at, |it| it.kind == Kind::Word));
            fields.extend(owners.map(|(owner, end)| ([owner, own.clone()].concat(), end)));
        }
        // `to` and `from` are fields only in quotation marks.
        let is_glue = |end: usize| end == at + 1 && table::is_grammatical(&self.tokens[at]);
        fields.retain(|(words, end)| !is_glue(*end) && self.lexicon.terms().any(|term| term.distance(words).is_some()));
        fields
    }

    /// The stems of the next one to four tokens, while they are of the wanted kind.
    fn runs(self, at: usize, is_wanted: impl Fn(&Token) -> bool) -> Vec<(Vec<String>, usize)> {
        let mut stems = Vec::new();
        let tokens = self.tokens.iter().zip(1..).skip(at).take(4).take_while(|(token, _)| is_wanted(token));
        let run = |(token, end): (&Token, usize)| {
            stems.extend(token.stems.iter().skip(usize::from(token.text.starts_with("context."))).cloned());
            (stems.clone(), end)
        };
        tokens.map(run).filter(|(stems, _)| !stems.is_empty()).collect()
    }
}

/// Whether a word looks like a plural.
pub fn is_plural(word: &str) -> bool {
    word.ends_with('s') && !word.ends_with("ss") && !word.ends_with("us")
}
