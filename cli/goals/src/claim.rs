//! Reads one claim as properties. Phrases cover its words, clauses gather the phrases, and the mood says how the
//! conditions combine. Of all the ways through, those that are least far-fetched are its readings.

mod clauses;
mod conditions;
mod events;
mod literals;
mod mood;
mod nesting;
mod quantity;
mod rewrite;
mod sessions;
mod statements;
mod subjects;
mod target;
mod totals;
mod values;

use aura_contract::printing::quoted;

use self::conditions::{Reader, Variant};
use self::mood::Mood;
use self::rewrite::{has, without};
use self::target::Target;
use crate::lexicon::{Lexicon, Role};
use crate::phrase::{self, Article, Gap, Item, Link, Mark, Test};
use crate::reading::Reading;
use crate::text::Token;

const MAX_TOKENS: usize = 60;
/// How much more a covering may cost than the cheapest. Past this, words are being bent until they make some claim.
const MAX_DETOUR: u32 = 8;
/// How many arrangements of one claim's words are tried. Words with several senses multiply them.
const MAX_ATTEMPTS: usize = 200;
const TOO_MANY_WAYS: &str = "it can be read in too many ways";

type Read<T> = Result<T, String>;

/// What a claim leaves for the next one to refer to.
#[derive(Clone, Debug, Default)]
pub struct Topic {
    target: Option<Target>,
    field: Option<Vec<Vec<String>>>,
    /// It had conditions, which the next claim may be meant to share.
    is_qualified: bool,
    is_fronted: bool,
    /// Its subject had a test, as "a trainee" has.
    has_subject: bool,
    is_permission: bool,
}

/// The readings of a claim, all of which have to hold.
#[derive(Clone, Default)]
pub struct Understood {
    pub readings: Vec<Reading>,
    pub topic: Topic,
    distance: u32,
}

impl Understood {
    pub fn absorb(&mut self, other: Self) {
        for reading in other.readings {
            if !self.readings.iter().any(|it| it.claim == reading.claim && it.is_witness == reading.is_witness) {
                self.readings.push(reading);
            }
        }
        self.distance = self.distance.max(other.distance);
        if self.topic.target.is_none() {
            self.topic = other.topic;
        }
    }
}

/// Reads a claim, or says what stands in the way.
pub fn read(goal: &str, tokens: &[Token], earlier: &Topic, lexicon: &Lexicon) -> Read<Understood> {
    if tokens.len() > MAX_TOKENS {
        return Err(format!("a claim may have at most {MAX_TOKENS} words"));
    }
    let coverings = phrase::coverings(tokens, lexicon).map_err(|gap| match gap {
        Gap::Word(at) => format!("{} is not understood", quoted(&goal[tokens[at].place.clone()])),
        Gap::TooMany => TOO_MANY_WAYS.to_owned(),
    })?;
    let dearest = coverings.first().map_or(0, |(_, cost)| cost + MAX_DETOUR);
    let (mut best, mut refusal, mut attempts) = (None::<(Understood, u32)>, None, 0);
    for (items, cost) in coverings {
        if cost > best.as_ref().map_or(dearest, |(_, least)| dearest.min(*least)) {
            break;
        }
        let fits = |found: Understood| {
            let is_shown = |reading: &Reading| reading.is_witness || reading.claim.starts_with("reachable ");
            let falls_short = has(&items, Mark::Sweeping) && found.readings.iter().any(is_shown);
            if falls_short { Err(statements::ONLY_POSSIBLE.to_owned()) } else { Ok(found) }
        };
        for (items, nesting_cost) in nesting::nestings(&without(&items, &[Mark::Sweeping])) {
            attempts += 1;
            if attempts > MAX_ATTEMPTS {
                return Err(TOO_MANY_WAYS.to_owned());
            }
            match rewritten(&items, earlier, lexicon).and_then(fits) {
                Err(reason) => _ = refusal.get_or_insert(reason),
                Ok(found) => {
                    let cost = cost + nesting_cost + found.distance;
                    match &mut best {
                        Some((_, least)) if *least < cost => {}
                        Some((known, least)) if *least == cost => known.absorb(found),
                        _ => best = Some((found, cost)),
                    }
                }
            }
        }
    }
    best.map(|(found, _)| found).ok_or_else(|| refusal.unwrap_or_else(|| "its words do not make a claim".into()))
}

fn rewritten(items: &[Item], earlier: &Topic, lexicon: &Lexicon) -> Read<Understood> {
    let mut outcome = Err("its words do not make a claim".to_owned());
    for forms in rewrite::rewrites(items) {
        outcome = forms.iter().try_fold(Understood::default(), |mut all, form| {
            // The call that is being decided is new, and about to start.
            all.absorb(understand(&without(form, &[Mark::Fresh, Mark::Ongoing, Mark::Begun]), earlier, lexicon)?);
            Ok(all)
        });
        if outcome.is_ok() {
            break;
        }
    }
    outcome
}

fn is_condition(item: &Item) -> bool {
    matches!(
        item,
        Item::Test(..) | Item::Label { .. } | Item::Clause(..) | Item::Mark(Mark::Approval | Mark::Unapproved)
    )
}

fn understand(items: &[Item], earlier: &Topic, lexicon: &Lexicon) -> Read<Understood> {
    let mood = Mood::of(items)?;
    let whole = |readings| Understood { readings, ..Understood::default() };
    if let Some(readings) =
        [sessions::exclusion, sessions::tainting, sessions::ending].iter().find_map(|read| read(items, mood, lexicon))
    {
        return readings.map(whole);
    }
    let inside = items.iter().find_map(|item| match item {
        Item::Clause(Link::If, inside) => target::each(&target::listed(inside), &[], Role::Restricted, lexicon).ok(),
        _ => None,
    });
    let role = if mood == Mood::Possible { Role::Sufficient } else { Role::Restricted };
    let is_named = items.iter().any(Item::is_name);
    let named = if has(items, Mark::Finish) {
        if is_named {
            Err("it speaks both of a tool and of the end".into())
        } else {
            Ok(vec![Target::of_tools([0], lexicon)])
        }
    } else {
        target::each(&target::listed(items), &[], role, lexicon)
    };
    let first = items.iter().find(|item| item.is_name() || is_condition(item));
    let verb = items.iter().position(|item| item.is_any(&[Mark::May, Mark::Be, Mark::Must, Mark::Not]));
    let subject = &items[..verb.unwrap_or(0)];
    let topic = |target: &Target| Topic {
        target: Some(target.clone()),
        field: items.iter().find_map(|item| if let Item::Field(field) = item { Some(field.clone()) } else { None }),
        is_qualified: items.iter().any(is_condition),
        is_fronted: matches!(first, Some(Item::Clause(..))),
        has_subject: subject.iter().any(is_condition),
        is_permission: mood == Mood::Possible,
    };
    // "A trainee can pay and can refund", "it can pay and can refund without approval".
    let is_shared = subject.iter().all(|item| item.is(Mark::It))
        && (earlier.has_subject || subject.is_empty() && earlier.is_permission && items.iter().any(is_condition));
    if mood == Mood::Possible && (is_shared || earlier.is_fronted || earlier.is_qualified && named.is_err()) {
        return Err("it may or may not share the conditions of the claim before it".into());
    }
    let attempt = |targets: Vec<Target>, field: Option<&Vec<Vec<String>>>| {
        let targets = if mood == Mood::Possible { targets } else { vec![Target::union(targets)] };
        targets.iter().try_fold(Understood::default(), |mut all, target| {
            let (readings, distance) = properties(items, mood, target, field, lexicon)?;
            all.absorb(Understood { readings, topic: topic(target), distance: distance + target.distance });
            Ok(all)
        })
    };
    let refusal = match named {
        Ok(targets) => return attempt(targets, None),
        Err(refusal) if is_named => refusal,
        Err(_) => "it does not say which tool it is about".to_owned(),
    };

    // The action is left unsaid. Any nouns are then things that it acts on.
    let fits = |target: &Target| {
        let concerns = |tool: usize| target::nouns(items).all(|noun| lexicon.tools[tool].concerns(&noun.stem));
        target.tools().all(concerns) && !items.iter().any(|item| matches!(item, Item::Tool(_)) || item.is(Mark::Finish))
    };
    let is_specific = |item: &Item| {
        matches!(
            item,
            Item::Field(_) | Item::Test(Test::Command(_) | Test::ReadOnly | Test::Https | Test::PrivateAddress, _)
        ) || matches!(item, Item::Test(Test::Literal(..), _)) && mood != Mood::Possible
    };
    let is_scoped = items.iter().any(|item| matches!(item, Item::Mark(Mark::Scope(_))))
        || target::nouns(items).any(|it| it.article == Article::Same);
    let is_sum = |item: &Item| matches!(item, Item::Test(Test::Compare { .. }, _)) && (!is_named || is_scoped);
    let is_general = !is_named && (has(items, Mark::Anything) || has(items, Mark::Calls));
    let mut outcome = Err(refusal);
    let candidates =
        [inside.map(Target::union), is_general.then(|| Target::everything(lexicon)), earlier.target.clone()];
    for target in candidates.into_iter().flatten().filter(fits) {
        outcome = attempt(vec![target], earlier.field.as_ref());
        if outcome.is_ok() {
            break;
        }
    }
    if outcome.is_err() && items.iter().any(|item| is_specific(item) || is_sum(item)) {
        let suits = |tool: &usize| {
            let target = Target::of_tools([*tool], lexicon);
            let is_argument =
                |words: &Vec<String>| lexicon.tools[*tool].arguments().any(|term| term.distance(words).is_some());
            let has_fields =
                items.iter().all(|item| !matches!(item, Item::Field(field) if !field.iter().all(is_argument)));
            // A quotation that is no path or address is a command, or else could be any argument of any tool.
            let is_word =
                |item: &Item| matches!(item, Item::Test(Test::Literal(text, _), _) if !text.contains(['/', '.']));
            let is_aimed = !items.iter().any(is_word)
                || items.iter().any(|it| matches!(it, Item::Field(_)))
                || lexicon.tools[*tool].arguments().any(|it| it.has("command cmd"));
            has_fields && is_aimed && fits(&target) && properties(items, mood, &target, None, lexicon).is_ok()
        };
        let target = Target::of_tools((1..lexicon.tools.len()).filter(suits), lexicon);
        let is_measured = |tool: usize| {
            lexicon.tools[tool].main_number().is_some_and(|it| it.money_rank().is_some()) && !has(items, Mark::Calls)
        };
        if !target.parts.is_empty() && (items.iter().any(is_specific) || target.tools().all(is_measured)) {
            outcome = attempt(vec![target], None);
        }
    }
    outcome.map(|found| Understood { distance: found.distance + 3, ..found })
}

fn names_a_path(items: &[Item]) -> bool {
    items.iter().any(|item| match item {
        Item::Clause(_, inside) => names_a_path(inside),
        item => matches!(item, Item::Test(Test::Literal(text, _), _) if text.starts_with('/')),
    })
}

/// The properties that say this of those calls, in each sense that the words leave open.
fn properties(
    items: &[Item],
    mood: Mood,
    target: &Target,
    field: Option<&Vec<Vec<String>>>,
    lexicon: &Lexicon,
) -> Read<(Vec<Reading>, u32)> {
    let (mut readings, mut distance, mut variants) = (Vec::new(), 0, vec![Variant::Plain]);
    let (mut done, is_about_places) = (0, names_a_path(items));
    while let Some(&variant) = variants.get(done) {
        done += 1;
        let (mut by_tool, mut is_whole) = (Vec::new(), true);
        for tool in target.tools() {
            let mut reader = Reader::new(items, mood, variant, target, &lexicon.tools[tool], lexicon);
            match reader.statements(field) {
                Ok(statements) => by_tool.push((tool, statements)),
                // "Never reads outside /srv" does not speak of a tool that reads and takes no arguments.
                Err(_) if is_about_places && lexicon.tools[tool].arguments().next().is_none() => is_whole = false,
                Err(refusal) => return Err(refusal),
            }
            distance = distance.max(reader.distance);
            reader.further.retain(|further| !variants.contains(further));
            variants.extend(reader.further.drain(..).take(2));
        }
        if is_whole && by_tool.iter().all(|(_, statements)| *statements == by_tool[0].1) {
            let statements = by_tool.into_iter().take(1).flat_map(|(_, statements)| statements);
            readings.extend(statements.map(|statement| statement.at(&target.selector())));
            continue;
        }
        for (tool, statements) in by_tool {
            let selector =
                lexicon.tools[tool].selector.as_ref().ok_or("it means different things for different tools")?;
            readings.extend(statements.into_iter().map(|statement| statement.at(selector)));
        }
    }
    if readings.is_empty() { Err("it names no tool of the policy".into()) } else { Ok((readings, distance)) }
}
