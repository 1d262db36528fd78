//! Numbers, comparisons and spans of time.

use aura_contract::Decimal;

use super::{Item, Link, Mark, Operand, Phrase, Scanner, Scope, Test, Unit};
use crate::logic::Order::{self, Above, AtLeast, AtMost, Below, Equal};
use crate::text::Kind;

const SMALL: &str = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen \
    sixteen seventeen eighteen nineteen";
const TENS: &str = "twenty thirty forty fifty sixty seventy eighty ninety";
const ORDINALS: &str = "second third fourth fifth sixth seventh eighth ninth tenth eleventh";
const SCALES: [(&str, i64); 3] = [("thousand|grand", 1000), ("million", 1_000_000), ("billion", 1_000_000_000)];

const PERIODS: [(&str, &str, u64); 7] = [
    ("second|seconds|s|sec|secs", "", 1),
    ("minute|minutes|m|min|mins", "", 60),
    ("hour|hours|h|hr|hrs", "hourly", 3600),
    ("day|days|d", "daily", 86_400),
    ("week|weeks", "weekly", 7 * 86_400),
    ("month|months", "monthly", 30 * 86_400),
    ("year|years", "yearly|annually|annual", 365 * 86_400),
];

const UNITS: [(&str, Unit); 4] = [
    ("$|dollars|dollar|euros|euro|pounds|usd|eur|gbp|bucks", Unit::Money),
    ("cents|cent", Unit::Cents),
    ("times|time|x", Unit::Times),
    ("characters/chars/letters long?", Unit::Characters),
];

const COMPARISONS: [(&str, Order); 5] = [
    ("</under/below/beneath|strictly under/below|strictly? less/fewer/lower/smaller/cheaper/shorter than", Below),
    (
        "<=|≤|at most|up to and? including?|a? maximum/max of?|no/not more/greater/higher/larger/bigger/longer than|\
         less/fewer/lower/smaller than or equal to|at or below/under|not exceeding|equal to or less than",
        AtMost,
    ),
    ("=|==|exactly|precisely|equal to?|equals|equalling|the? same as|identical to", Equal),
    (
        ">=|≥|at least|a? minimum/min of?|no/not less/fewer/lower/smaller/shorter than|~reach|~hit|as much/many as|\
         more/greater/higher/larger than or equal to|at or above/over|equal to or more/greater than",
        AtLeast,
    ),
    (
        ">|over|above|beyond|past|~exceed|~surpass|~top|~cross|in excess of|strictly over/above|more often than|\
         strictly? more/greater/higher/larger/bigger/longer than|more expensive than",
        Above,
    ),
];

const SIGNS: [(&str, Order, bool); 6] = [
    ("strictly? positive", Above, true),
    ("non positive|nonpositive", AtMost, true),
    ("negative", Below, true),
    ("non negative|nonnegative", AtLeast, true),
    ("non zero|nonzero", Equal, false),
    ("free of charge", Equal, true),
];

fn compare(order: Option<Order>, operand: Operand) -> Test {
    Test::Compare { order, operand, is_reached: false }
}

impl Scanner<'_> {
    pub(super) fn quantities(self, at: usize) -> Vec<Phrase> {
        let mut phrases = Vec::new();
        // "Within five minutes of logging in".
        let since = self.after(at, "within").and_then(|_| self.window(at));
        if let Some((seconds, end)) = since.and_then(|(seconds, end)| Some((seconds, self.after(end, "of|after")?))) {
            let items = [Mark::Link(Link::After), Mark::Scope(Scope::Window(seconds))].map(Item::Mark).into();
            phrases.push(Phrase { end, items, penalty: 0 });
        }
        if let Some(end) = self.after(at, "~overlap") {
            let twice = compare(Some(AtLeast), Operand::Number("2".into(), Unit::Times));
            phrases.push(Phrase {
                end,
                items: vec![Item::Test(twice, true), Item::Mark(Mark::Scope(Scope::Running))],
                penalty: 0,
            });
        }
        let mut add = |end, item, penalty| phrases.push(Phrase { end, items: vec![item], penalty });
        if let Some((seconds, end)) = self.window(at) {
            add(end, Item::Mark(Mark::Scope(Scope::Window(seconds))), 0);
        }
        let comparisons = COMPARISONS.iter().filter_map(|(pattern, order)| Some((self.after(at, pattern)?, *order)));
        if let Some((start, order)) = comparisons.max_by_key(|(end, _)| *end) {
            let is_reached = self.after(at, "up to").is_some();
            for (operand, end) in self.operands(start) {
                add(end, Item::Test(Test::Compare { order: Some(order), operand, is_reached }, true), 0);
            }
        }
        let on_fields =
            [("within", AtMost, true), ("~match", Equal, true), ("~differ/different from|!=|≠", Equal, false)];
        for (pattern, order, is_met) in on_fields {
            for (operand, end) in self.after(at, pattern).map(|at| self.operands(at)).unwrap_or_default() {
                if !matches!(operand, Operand::Number(_, Unit::Seconds(_))) {
                    add(end, Item::Test(compare(Some(order), operand), is_met), 0);
                }
            }
        }
        for (operand, end) in self.operands(at) {
            let after = [
                ("or less/fewer/under/below/lower|and under/below", AtMost),
                ("or more/over/above/higher/greater|and over/above/up|+", AtLeast),
            ];
            let after = after.into_iter().find_map(|(pattern, order)| Some((self.after(end, pattern)?, order)));
            match (after, &operand) {
                (Some((end, order)), Operand::Number(..)) => {
                    add(end, Item::Test(compare(Some(order), operand), true), 0)
                }
                // "No one" and "for one card" have no number in them.
                (None, _) if at > 0 && self.after(at - 1, "no/any/some/each/every/for/in/on/per one") == Some(end) => {}
                // Nor has any other bare "one", unless it counts what follows.
                (None, _)
                    if self.after(at, "one") == Some(end)
                        && self.nouns(end).is_none()
                        && self.after(end, "at a time|tool|call|per").is_none() => {}
                (None, Operand::Number(..)) => add(end, Item::Test(compare(None, operand), true), 1),
                // "Goes to the traveller", "is the held price".
                (_, Operand::Field(_))
                    if at > 0 && self.after(at - 1, "to/is/are/be/always the/its/their").is_some() =>
                {
                    add(end, Item::Test(compare(Some(Equal), operand), true), 5);
                }
                (_, Operand::Field(_)) => {}
            }
        }
        for (low, end) in
            self.after(at, "between|from|in the range of?").map(|at| self.operands(at)).unwrap_or_default()
        {
            for (high, end) in self.after(end, "and|to").map(|at| self.operands(at)).unwrap_or_default() {
                add(self.skip(end, "inclusive"), Item::Test(Test::Between(low.clone(), high), true), 0);
            }
        }
        for (pattern, order, is_met) in SIGNS {
            let test = compare(Some(order), Operand::Number("0".into(), Unit::None));
            self.after(at, pattern).into_iter().for_each(|end| add(end, Item::Test(test.clone(), is_met), 0));
        }
        let ordinal = self.tokens.get(at).and_then(|token| ORDINALS.split(' ').position(|word| word == token.text));
        let repeats = [
            ordinal.map(|position| (self.skip(at + 1, "time"), position + 2, Unit::Times)),
            self.after(at, "again|~reuse|repeatedly|multiple/several times?").map(|end| (end, 2, Unit::Times)),
            self.after(at, "~duplicate|double|~repeat").map(|end| (end, 2, Unit::Copies)),
        ];
        for (end, count, unit) in repeats.into_iter().flatten() {
            add(end, Item::Test(compare(Some(AtLeast), Operand::Number(count.to_string(), unit)), true), 0);
        }
        phrases.extend(self.totals(at));
        phrases
    }

    /// "Over a total of 1000", "within the 1000 budget".
    fn totals(self, at: usize) -> Vec<Phrase> {
        let comparisons = COMPARISONS.into_iter().chain([("within", AtMost)]);
        let longest = comparisons
            .filter_map(|(pattern, order)| Some((self.after(at, pattern)?, order)))
            .max_by_key(|(end, _)| *end);
        let Some((start, order)) = longest else { return Vec::new() };
        let named = self.after(start, "a/the/its? combined? total/sum/budget of");
        let phrase = |(operand, end): (Operand, usize)| {
            let end = self.after(end, "budget").or(named.map(|_| end))?;
            let items = vec![Item::Test(compare(Some(order), operand), true), Item::Mark(Mark::Scope(Scope::Total))];
            Some(Phrase { end, items, penalty: 0 })
        };
        self.operands(named.unwrap_or(start))
            .into_iter()
            .filter(|(it, _)| matches!(it, Operand::Number(..)))
            .filter_map(phrase)
            .collect()
    }

    fn operands(self, at: usize) -> Vec<(Operand, usize)> {
        let times = [("once", "1"), ("twice", "2"), ("thrice", "3")];
        let times = times
            .into_iter()
            .filter_map(|(word, count)| Some((Operand::Number(count.into(), Unit::Times), self.after(at, word)?)));
        let mut operands: Vec<_> = times.collect();
        // "The 200 limit", "a threshold of 200".
        let is_framed = self.after(at, "the|its|a");
        let framed = is_framed.and_then(|at| self.number(self.skip(at, "limit/cap/threshold/maximum of")));
        if let Some((number, end)) = self.number(at).or(framed) {
            let units = UNITS.into_iter().chain(PERIODS.map(|(pattern, _, seconds)| (pattern, Unit::Seconds(seconds))));
            let unit = units.into_iter().find_map(|(pattern, unit)| Some((unit, self.after(end, pattern)?)));
            // A field such as `keep_days` takes the unit's word for its own.
            let bare = unit.is_none_or(|(unit, _)| matches!(unit, Unit::Seconds(_))).then_some((Unit::None, end));
            operands.extend(unit.into_iter().chain(bare).map(|(unit, end)| {
                (
                    Operand::Number(number.to_string(), unit),
                    if framed.is_some() { self.skip(end, "limit|cap|threshold|mark") } else { end },
                )
            }));
        }
        let start = self.skip(at, "the|its|their|that|his|her");
        operands.extend(self.fields(start).into_iter().map(|(words, end)| (Operand::Field(words), end)));
        // "The traveller's budget" is the context's, whoever the context is about.
        let is_person =
            |words: &[String]| self.lexicon.terms().any(|it| it.code.starts_with("context.") && it.words == words);
        for (_, end) in
            self.runs(start, |token| token.kind == Kind::Word).into_iter().filter(|(words, _)| is_person(words))
        {
            operands.extend(
                self.fields(end).into_iter().filter(|(it, _)| is_person(it)).map(|(it, end)| (Operand::Field(it), end)),
            );
        }
        for (words, end) in self.runs(start, |token| token.kind != Kind::Number && token.kind != Kind::Mark) {
            let constants = self.lexicon.constants.iter().filter(|it| !it.is_list && it.words == words);
            operands.extend(constants.map(|it| (Operand::Number(it.name.clone(), Unit::None), end)));
        }
        operands
    }

    /// A number in digits, in words, or in both.
    fn number(self, start: usize) -> Option<(Decimal, usize)> {
        let (mut total, mut at) = (Decimal::ZERO, start);
        let mut scales = &SCALES[..];
        while let Some((group, end)) = self.below_a_thousand(at, at == start) {
            let scale =
                scales.iter().enumerate().find_map(|(rank, (word, size))| Some((rank, *size, self.after(end, word)?)));
            let Some((rank, size, end)) = scale else { return Some((total.checked_add(group)?, end)) };
            (total, scales) = (total.checked_add(group.checked_mul(size.into())?)?, &scales[..rank]);
            at = self.after(end, "and").filter(|&at| self.below_a_hundred(at).is_some()).unwrap_or(end);
        }
        (at > start).then_some((total, at))
    }

    fn below_a_thousand(self, at: usize, is_first: bool) -> Option<(Decimal, usize)> {
        let token = self.tokens.get(at)?;
        let (count, end) = match token.kind {
            Kind::Number if is_first => (Decimal::parse_padded(&token.text).ok()?, at + 1),
            _ if is_first && self.after(at, "a hundred/thousand/million/grand").is_some() => (1.into(), at + 1),
            _ if is_first
                && self.after(at, "a single").is_some()
                && at > 0
                && self.after(at - 1, "most|than|only").is_some() =>
            {
                (1.into(), at + 2)
            }
            _ => self.below_a_hundred(at).map(|(count, end)| (count.into(), end))?,
        };
        let Some(end) = self.after(end, "hundred") else { return Some((count, end)) };
        let (rest, end) = self.below_a_hundred(self.skip(end, "and")).unwrap_or((0, end));
        Some((count.checked_mul(100.into())?.checked_add(rest.into())?, end))
    }

    fn below_a_hundred(self, at: usize) -> Option<(i64, usize)> {
        let find = |list: &str, at: usize| {
            let token = self.tokens.get(at).filter(|token| token.kind == Kind::Word)?;
            list.split(' ').zip(0..).find(|(word, _)| *word == token.text).map(|(_, value): (_, i64)| value)
        };
        let Some(tens) = find(TENS, at) else { return Some((find(SMALL, at)?, at + 1)) };
        let ones = find(SMALL, at + 1).filter(|ones| (1..10).contains(ones));
        Some((20 + 10 * tens + ones.unwrap_or(0), at + 1 + usize::from(ones.is_some())))
    }

    /// "Per day", "in any rolling 24-hour window", "hourly".
    fn window(self, start: usize) -> Option<(u64, usize)> {
        if let Some(window) =
            PERIODS.iter().find_map(|(_, adverb, seconds)| Some((*seconds, self.after(start, adverb)?)))
        {
            return Some(window);
        }
        let lead = self.after(start, "per|a|an|each|every|in|within|over|during|on|for any/each/every");
        let at = lead.unwrap_or(start);
        let at = self.skip(at, "the/any/a/an/each/every? one/single/same/given? last/past/previous/rolling/sliding? period/span/window? of?");
        if let Some(end) = self.after(at, "half an? hour") {
            return Some((1800, end));
        }
        let (count, at) =
            self.number(at).map_or(Some((1, at)), |(count, end)| Some((u64::try_from(count.to_i64()?).ok()?, end)))?;
        let (seconds, end) =
            PERIODS.iter().find_map(|(pattern, _, seconds)| Some((*seconds, self.after(at, pattern)?)))?;
        // "The 24-hour total".
        lead.or(self.after(end, "total|sum|limit|cap|spend|budget|quota"))?;
        Some((count.checked_mul(seconds)?, self.skip(end, "rolling? window/period/span/interval")))
    }
}
