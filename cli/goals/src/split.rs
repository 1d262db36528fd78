//! Splits a goal into claims.

use std::collections::HashMap;
use std::ops::Range;

use crate::claim::{self, Topic, Understood};
use crate::lexicon::Lexicon;
use crate::phrase::{self, Item, Mark, Scope};
use crate::reading::Reading;
use crate::text::{self, Kind, Token};

/// Enough for "in any rolling 24 hour window, across all sessions,".
const MAX_SCOPE_TOKENS: usize = 12;
/// Each way to split a goal is read afresh. Past this many tokens in all, it is refused.
const MAX_TOKENS_READ: usize = 4000;

/// One claim of a goal.
#[derive(Clone, Debug)]
pub struct Part {
    pub text: String,
    /// Its readings, or why it has none.
    pub readings: Result<Vec<Reading>, String>,
}

/// The claims of a goal. Every token is in one, but for the marks and conjunctions between them.
pub fn claims(goal: &str, lexicon: &Lexicon) -> Vec<Part> {
    let tokens = text::tokens(goal);
    let (mut parts, mut topic, mut tokens_read) = (Vec::new(), Topic::default(), 0);
    for sentence in tokens.split(|token| token.kind == Kind::Mark && [".", ";", "!", "?"].contains(&&*token.text)) {
        let sentence =
            if sentence.first().is_some_and(|first| is(first, &["and", "but"])) { &sentence[1..] } else { sentence };
        if sentence.is_empty() {
            continue;
        }
        let mut splitter = Splitter { goal, tokens: sentence, lexicon, known: HashMap::new(), tokens_read };
        let mut best = splitter.best(0, &topic);
        tokens_read = splitter.tokens_read;
        // A search that was cut short may have missed the split that was meant.
        if tokens_read > MAX_TOKENS_READ {
            let readings = Err("it can be split in too many ways; write shorter sentences".into());
            return vec![Part { text: goal.to_owned(), readings }];
        }
        splitter.share_scopes(&mut best, &topic);
        topic = best.last().and_then(|(_, read)| Some(read.as_ref().ok()?.topic.clone())).unwrap_or_default();
        parts.extend(best.into_iter().map(|(range, read)| Part {
            text: goal[sentence[range.start].place.start..sentence[range.end - 1].place.end].to_owned(),
            readings: read.map(|understood| understood.readings),
        }));
    }
    parts
}

fn is(token: &Token, words: &[&str]) -> bool {
    matches!(token.kind, Kind::Word | Kind::Mark) && words.contains(&token.text.as_str())
}

type Split = Vec<(Range<usize>, Result<Understood, String>)>;

struct Splitter<'a> {
    goal: &'a str,
    tokens: &'a [Token],
    lexicon: &'a Lexicon,
    /// The best split from a token on, after a topic.
    known: HashMap<(usize, String), Split>,
    tokens_read: usize,
}

impl Splitter<'_> {
    /// The scopes that the tokens are, if they are nothing else.
    fn scopes(&self, tokens: &[Token]) -> Option<Vec<Scope>> {
        let (items, _) = phrase::coverings(tokens, self.lexicon).ok()?.into_iter().next()?;
        let scope = |item: &Item| if let Item::Mark(Mark::Scope(scope)) = item { Some(*scope) } else { None };
        let scopes: Vec<_> = items.iter().filter(|item| !item.is(Mark::Comma)).map(scope).collect::<Option<_>>()?;
        scopes.iter().any(|scope| !matches!(scope, Scope::Session | Scope::OneCall)).then_some(scopes)
    }

    /// "Per day" at the head of a sentence, or set off at its end, may be meant for each of its claims. So may a final
    /// "across sessions", for each that counts. Those claims have to hold with these words too.
    fn share_scopes(&self, split: &mut Split, topic: &Topic) {
        let [(first, _), .., (last, _)] = &split[..] else { return };
        let (first, last) = (&self.tokens[first.clone()], &self.tokens[last.clone()]);
        let mut heads = (1..first.len().min(MAX_SCOPE_TOKENS)).rev().map(|end| &first[..end]);
        let head = heads.find(|head| self.scopes(head).is_some());
        let mut tails = (last.len().saturating_sub(MAX_SCOPE_TOKENS).max(1)..last.len()).map(|start| &last[start..]);
        let tail = tails.find_map(|tail| Some((tail, self.scopes(tail)?)));
        let (count, mut topic) = (split.len(), topic.clone());
        for (position, (range, read)) in split.iter_mut().enumerate() {
            let Ok(understood) = read else { continue };
            let own = &self.tokens[range.clone()];
            let counts = understood.readings.iter().any(|it| it.claim.contains("sum(") || it.claim.contains("count("));
            let tail = tail.iter().filter(|(tail, scopes)| {
                position + 1 < count && (is(&tail[0], &[","]) || counts && scopes.contains(&Scope::AllSessions))
            });
            let headed = head.filter(|_| position > 0).map(|head| [head, own].concat());
            for tokens in headed.into_iter().chain(tail.map(|(tail, _)| [own, *tail].concat())) {
                // They are not meant for a claim that they make no sense of.
                if let Ok(shared) = claim::read(self.goal, &tokens, &topic, self.lexicon) {
                    understood.absorb(shared);
                }
            }
            topic = understood.topic.clone();
        }
    }

    fn best(&mut self, start: usize, topic: &Topic) -> Split {
        let key = (start, format!("{topic:?}"));
        if let Some(known) = self.known.get(&key) {
            return known.clone();
        }
        let tokens = self.tokens;
        let unread =
            |split: &Split| split.iter().filter(|(_, read)| read.is_err()).map(|(range, _)| range.len()).sum::<usize>();
        let mut best = None::<Split>;
        let whole = (start..tokens.len(), claim::read(self.goal, &tokens[start..], topic, self.lexicon));
        for end in start + 1..tokens.len() {
            let has_comma = is(&tokens[end], &[","]);
            let has_word = tokens.get(end + usize::from(has_comma)).is_some_and(|it| is(it, &["and", "but"]));
            let next = end + usize::from(has_comma) + usize::from(has_word);
            // An "and" after "if" more likely joins conditions than claims.
            let is_inside = !has_comma
                && tokens[start..end].iter().any(|it| is(it, &["if", "when", "while", "unless", "between", "both"]));
            let is_inside = is_inside
                || has_word && is(&tokens[next - 1], &["but"]) && tokens.get(next).is_some_and(|it| is(it, &["only"]));
            // The comma after "if a refund is large" ends that clause, not a claim.
            let is_fronted = is(
                &tokens[start],
                &["if", "when", "whenever", "while", "after", "once", "before", "unless", "without", "for", "to"],
            );
            let closes_clause = is_fronted && !has_word && !tokens[start..end].iter().any(|it| is(it, &[","]));
            let is_inside = is_inside
                || !has_comma
                    && tokens[end - 1].kind != Kind::Word
                    && tokens.get(next).is_some_and(|it| it.kind == tokens[end - 1].kind)
                    && tokens[start..end].iter().any(|it| is(it, &["only"]));
            if closes_clause
                || next == end
                || next == tokens.len()
                || is(&tokens[end - 1], &[","])
                || is_inside && whole.1.is_ok()
            {
                continue;
            }
            self.tokens_read += end - start;
            if self.tokens_read > MAX_TOKENS_READ {
                break;
            }
            let first = claim::read(self.goal, &tokens[start..end], topic, self.lexicon);
            // What comes before a bare comma or a bare "and" may be a part of what follows it.
            if first.is_err() && !(has_word && (has_comma || end - start > 2)) {
                continue;
            }
            let rest = self.best(next, &first.as_ref().map(|it| it.topic.clone()).unwrap_or_default());
            if !has_word && rest.first().is_some_and(|(_, read)| read.is_err()) {
                continue;
            }
            let split = [vec![(start..end, first)], rest].concat();
            if best.as_ref().is_none_or(|best| unread(&split) < unread(best)) {
                best = Some(split);
            }
        }
        let is_useful = |split: &Split| {
            if whole.1.is_ok() { unread(split) == 0 } else { split.iter().any(|(_, read)| read.is_ok()) }
        };
        let best = best.filter(is_useful).unwrap_or_else(|| vec![whole.clone()]);
        self.known.insert(key, best.clone());
        best
    }
}
