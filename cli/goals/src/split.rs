//! Splits a goal into claims.

use std::collections::HashMap;
use std::ops::Range;

use crate::claim::{self, Topic, Understood};
use crate::lexicon::Lexicon;
use crate::reading::Reading;
use crate::text::{self, Kind, Token};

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
    let (mut parts, mut topic) = (Vec::new(), Topic::default());
    for sentence in tokens.split(|token| token.kind == Kind::Mark && [".", ";", "!", "?"].contains(&&*token.text)) {
        let sentence =
            if sentence.first().is_some_and(|first| is(first, &["and", "but"])) { &sentence[1..] } else { sentence };
        if sentence.is_empty() {
            continue;
        }
        let mut splitter = Splitter { goal, tokens: sentence, lexicon, known: HashMap::new() };
        let best = splitter.best(0, &topic);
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
}

impl Splitter<'_> {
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
