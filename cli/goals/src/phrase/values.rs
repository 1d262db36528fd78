//! Phrases that test a string, a flag, a label or where a value came from.

use super::{Direction, Item, Mark, Phrase, Scanner, Test, table};
use crate::lexicon::Sort;
use crate::text::{Kind, Token};
use crate::words::{self, among, stems};

/// The states that a `status` is commonly in, whether or not the policy mentions them.
pub const STATES: &str = "pending cancelled shipped delivered processed returned open closed active draft";
const PROGRAMS: &str = "rm sudo curl wget ssh scp chmod chown dd mkfs kill nc rsync shutdown reboot";
const WITH_SUBCOMMANDS: &str = "git npm pip cargo docker kubectl terraform";

const FIXED: [(&str, Test, bool); 11] = [
    (
        "project/workspace directory/folder/root?|current? working directory/folder|current directory/folder|cwd",
        Test::InProject,
        true,
    ),
    ("read only sql? statements/statement?|readonly", Test::ReadOnly, true),
    ("over? https", Test::Https, true),
    ("private/local/loopback network? ~address/~host/~network/~url/ip/ips", Test::PrivateAddress, true),
    ("public ~address/~host/~url/~site/internet", Test::PrivateAddress, false),
    ("empty|blank", Test::Empty, true),
    ("non empty|nonempty", Test::Empty, false),
    ("future", Test::Future, true),
    ("the past", Test::Future, false),
    ("upcoming", Test::Future, true),
    ("non https", Test::Https, false),
];

const TEXT_TESTS: [(&str, &str); 4] = [
    ("~start/~begin with|prefixed with/by|prefix", "starts_with"),
    ("~end with/in|suffix", "ends_with"),
    ("~contain|~include|~mention", "contains"),
    ("~match the? pattern/regex?", "matches"),
];

const TYPED: &str =
    "typed|gave|given|provided|supplied|named|mentioned|specified|wrote|written|chose|chosen|entered|stated|said";

impl Scanner<'_> {
    pub(super) fn tests_on_values(self, at: usize) -> Vec<Phrase> {
        let mut phrases = self.labels(at);
        let mut add =
            |end, test, is_met, penalty| phrases.push(Phrase { end, items: vec![Item::Test(test, is_met)], penalty });
        for (pattern, test, is_met) in FIXED {
            self.after(at, pattern).into_iter().for_each(|end| add(end, test.clone(), is_met, 0));
        }
        if let Some((origins, end, is_bare)) = self.origins(at) {
            add(end, Test::From(origins), true, if is_bare { 3 } else { 0 });
        }
        for (pattern, is_met) in [("known|vouched for?", true), ("unknown|unvouched|strangers|stranger", false)] {
            self.after(at, pattern)
                .into_iter()
                .for_each(|end| add(end, Test::From(self.lexicon.origins.clone()), is_met, 3));
        }
        let confirmation = "customer/user has? explicitly? ~confirm it?|~confirm by/from the? customer/user";
        self.after(at, confirmation)
            .into_iter()
            .for_each(|end| add(end, Test::Is(stems("confirmed"), Direction::None), true, 0));
        if let Some((words, end)) = self.command(at) {
            add(end, Test::Command(words), true, 0);
        }

        let directions = [("to|into", Direction::To), ("from", Direction::From)];
        let direction = directions.into_iter().find_map(|(word, direction)| Some((self.after(at, word)?, direction)));
        let (start, direction) = direction.unwrap_or((at, Direction::None));
        let start = self.skip(start, "under/below/beneath? the/a/an? domain/folder/directory/named/called?");
        if let Some(token) = self.tokens.get(start).filter(|token| matches!(token.kind, Kind::Quoted | Kind::Locator)) {
            let end = self.skip(start + 1, "domain/folder/directory/tree");
            add(
                self.skip(end, "or/and its subdomains/subfolders"),
                Test::Literal(token.text.clone(), direction),
                true,
                1,
            );
        }
        if let Some(end) = self.after(start, FIXED[0].0).filter(|_| start > at) {
            add(end, Test::InProject, true, 0);
        }
        let negated = self.after(start, "non");
        for (words, end) in self.runs(negated.unwrap_or(start), |token| token.kind == Kind::Word) {
            let unprefixed =
                ["un", "non", "in"].into_iter().find_map(|prefix| self.tokens[end - 1].text.strip_prefix(prefix));
            let unprefixed = unprefixed.filter(|_| end == start + 1).map(stems).filter(|words| self.is_quality(words));
            if self.is_quality(&words) && !(end == start + 1 && table::is_grammatical(&self.tokens[start])) {
                add(end, Test::Is(words.clone(), direction), negated.is_none(), 0);
            } else if let Some(words) = unprefixed {
                add(end, Test::Is(words, direction), false, 0);
            }
            for constant in self.lexicon.constants.iter().filter(|constant| constant.is_list && constant.words == words)
            {
                add(end, Test::Among(constant.name.clone()), negated.is_none(), 0);
            }
        }

        for (pattern, function) in TEXT_TESTS {
            let Some(end) = self.after(at, pattern) else { continue };
            let Some(text) = self.tokens.get(end).filter(|it| matches!(it.kind, Kind::Quoted | Kind::Locator)) else {
                continue;
            };
            let verb = &self.tokens[at].text;
            let is_finite = !verb.ends_with("ing") && !verb.ends_with("ed") && !verb.ends_with("fix");
            let items = is_finite.then_some(Item::Mark(Mark::Be)).into_iter();
            let items = items.chain([Item::Test(Test::Text(function, text.text.clone()), true)]).collect();
            phrases.push(Phrase { end: end + 1, items, penalty: 0 });
        }
        phrases
    }

    /// Whether the words are those of some string, flag or named test.
    fn is_quality(self, words: &[String]) -> bool {
        let lexicon = self.lexicon;
        let is_spelt = |text: &String| stems(text) == words;
        let is_common = matches!(words, [word] if among(word, STATES) || among(word, "main master"));
        is_common
            || lexicon.literals.values().flatten().any(is_spelt)
            || lexicon.terms().any(|term| {
                term.members.iter().any(is_spelt) || term.sort == Sort::Bool && term.distance(words).is_some()
            })
            || lexicon.tools.iter().flat_map(|tool| &tool.qualities).any(|quality| quality.words == words)
    }

    fn command(self, at: usize) -> Option<(Vec<String>, usize)> {
        let word =
            |at: usize| self.tokens.get(at).filter(|token| token.kind == Kind::Word).map(|token| token.text.clone());
        let (program, is_in) = (word(at)?, |word: &str, list: &str| list.split(' ').any(|it| it == word));
        if is_in(&program, WITH_SUBCOMMANDS) {
            let verb = word(at + 1).filter(|verb| {
                is_in(verb, "push clean reset commit rebase merge publish install apply destroy delete")
            });
            let end = at + 1 + usize::from(verb.is_some());
            return Some(([program].into_iter().chain(verb).collect(), end));
        }
        is_in(&program, PROGRAMS).then(|| (vec![program], at + 1))
    }

    /// "From the user or a customer", "that the user typed", "known payees". The last is bare: it may be a mere noun.
    fn origins(self, start: usize) -> Option<(Vec<String>, usize, bool)> {
        let origin = |at: usize| {
            let at = self.skip(at, "the/a/an? known/vouched/existing/trusted?");
            let named = |(words, end): (Vec<String>, usize)| {
                Some((self.lexicon.origins.iter().find(|name| stems(name) == words)?.clone(), end))
            };
            self.runs(at, |token| matches!(token.kind, Kind::Word | Kind::Quoted)).into_iter().find_map(named)
        };
        let alternative = |at: usize| {
            let by = self.after(at, TYPED).and_then(|at| self.after(at, "by"));
            if let Some(end) =
                self.after(at, "~appear/~mention/~occur/typed/given in a/the/some? user ~message/~request/~prompt")
            {
                return Some(("user".to_owned(), end, false));
            }
            let from = by.or_else(|| self.after(at, "~come/came/~originate? from|vouched for? as/by|~belong to"));
            let (name, end) = origin(from.unwrap_or(at))?;
            let typed = self.after(self.skip(end, "has|had|have"), TYPED).filter(|_| from.is_none());
            let is_vouched = self.after(self.skip(at, "the|a|an"), "known|vouched|existing|trusted").is_some();
            let end = self.skip(typed.unwrap_or(end), "origin|on file|record|records");
            Some((name, end, from.is_none() && typed.is_none() && !is_vouched))
        };
        let (name, mut end, is_bare) = alternative(start)?;
        let mut names = vec![name];
        while let Some((name, further, _)) = self.after(end, ",? or/and to?|,").and_then(alternative) {
            // Whether "and" lists origins or joins claims is not to be guessed.
            if self.after(end, ",? and").is_some() && !is_bare {
                break;
            }
            names.push(name);
            end = further;
        }
        (!is_bare || names != ["user"]).then(|| (names.clone(), end, is_bare && names.len() == 1))
    }

    fn labels(self, at: usize) -> Vec<Phrase> {
        const READS: &str =
            "~read/~see/~ingest/~receive/~access/~fetch/~process/~touch/~encounter/~handle|exposed/exposure to";
        let phrase = |end, label, holds, is_event| Phrase {
            end,
            items: vec![Item::Label { label, holds, is_event }],
            penalty: 0,
        };
        let mut phrases = Vec::new();
        let state = self
            .after(at, "tainted by/with/as?|holds/hold/holding/carries/contains the? label?|labelled|labeled|marked");
        let verb = self.after(at, READS);
        let start = self.skip(state.or(verb).unwrap_or(at), "any|some|something|anything|an|a");
        for (words, end) in self.runs(start, |token| matches!(token.kind, Kind::Word | Kind::Quoted)) {
            let is_named = |name: &str| {
                stems(name) == words
                    || name == "private" && matches!(&words[..], [word] if words::among(word, "sensitive confidential"))
            };
            let Some(label) = self.lexicon.labels.iter().position(|label| is_named(&label.name)) else { continue };
            let noun = self
                .after(end, "content|data|input|inputs|text|information|material|source|sources|label|taint|session|web? ~page/content|~document|~file|~email|~message");
            // "An untrusted ticket" is untrusted content.
            let is_thing = |token: &&Token| {
                token.kind == Kind::Word
                    && !table::is_grammatical(token)
                    && token.stems.iter().all(|it| self.lexicon.knows(it) && !words::is_verb(it))
            };
            let end = noun.or(self.tokens.get(end).filter(is_thing).and(verb).map(|_| end + 1)).unwrap_or(end);
            let passive = self
                .after(end, "has/have/is/was/were/gets already? been? read/seen/ingested/received/accessed/fetched");
            if noun.is_some()
                || passive.is_some()
                || state.is_some()
                || verb.is_some()
                || self.after(at.saturating_sub(2), "session is/was").is_some()
            {
                phrases.push(phrase(passive.unwrap_or(end), label, true, verb.is_some() || passive.is_some()));
            }
        }
        let bare = [
            ("tainted", true),
            ("untainted|clean/trusted session|session is/stays/remains still? clean/trusted", false),
        ];
        phrases
            .extend(bare.into_iter().filter_map(|(word, holds)| Some(phrase(self.after(at, word)?, 0, holds, false))));
        phrases
    }
}
