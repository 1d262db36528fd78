//! Turns the phrases of a clause into conditions on one tool's call. Whatever is left over refuses the reading.

use std::mem::{Discriminant, discriminant};

use aura_grammar::statement::spell_name;

use super::mood::Mood;
use super::rewrite::has;
use super::target::{self, Target};
use super::{Read, is_condition};
use crate::lexicon::{Lexicon, Tool};
use crate::logic::{Condition, Order};
use crate::phrase::{Article, Direction, Item, Link, Mark, Noun, Operand, Scope, Test};

/// The words for a value, or for several that are added up.
pub type Field = Vec<Vec<String>>;

/// Which of a claim's senses is being read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Variant {
    Plain,
    /// A figure bounds all calls together.
    Total,
    /// A limit can be reached.
    Reached,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Approval,
    Label,
    Event,
    Value,
    Cap,
    Floor,
    TotalCap,
    Total,
}

impl Kind {
    pub fn is_cap(self) -> bool {
        matches!(self, Self::Cap | Self::TotalCap)
    }

    pub fn is_total(self) -> bool {
        matches!(self, Self::Total | Self::TotalCap)
    }
}

/// A condition, and how it stood in its clause.
#[derive(Clone)]
pub struct Placed {
    pub condition: Condition,
    pub kind: Kind,
    pub at: usize,
    pub link: Option<Link>,
    /// The "and" or "or" before it.
    pub joint: Option<Mark>,
    pub family: Option<Discriminant<Test>>,
    pub follows_for: bool,
    pub is_at_most: bool,
    pub is_reached: bool,
    /// It compares with zero.
    pub is_sign: bool,
    /// It says where something goes.
    pub is_directed: bool,
}

impl Placed {
    /// What it says is equal to something, or lies in some place: its spelling up to that.
    fn subject(&self) -> Option<String> {
        let code = self.condition.code();
        let is_choice = [" == ", ".ends_with(", ".under(", ".in_domain("].iter().any(|test| code.contains(test));
        let is_plain =
            self.kind == Kind::Value && self.link.is_none() && !code.contains("not ") && !code.contains(" != ");
        let head = code.split('"').next()?.trim_end_matches(|char: char| char.is_ascii_digit() || char == '.');
        (is_choice && is_plain).then(|| head.to_owned())
    }
}

/// Reads one claim for one tool.
pub struct Reader<'a> {
    pub items: &'a [Item],
    pub mood: Mood,
    pub variant: Variant,
    pub target: &'a Target,
    pub tool: &'a Tool,
    pub lexicon: &'a Lexicon,
    pub distance: u32,
    /// Other senses that the words turned out to leave open.
    pub further: Vec<Variant>,
    pub notes: Vec<String>,
    /// What keeps a test on an absent or empty value from counting as a witness.
    pub presence: Vec<String>,
    /// A total as it is spelt at a call, and at any moment.
    pub standing: Option<(String, String)>,
    /// The tokens of the nouns that served as keys.
    pub keyed: Vec<usize>,
}

impl<'a> Reader<'a> {
    pub fn new(
        items: &'a [Item],
        mood: Mood,
        variant: Variant,
        target: &'a Target,
        tool: &'a Tool,
        lexicon: &'a Lexicon,
    ) -> Self {
        let (further, notes, presence, keyed) = Default::default();
        Self {
            items,
            mood,
            variant,
            target,
            tool,
            lexicon,
            distance: 0,
            further,
            notes,
            presence,
            standing: None,
            keyed,
        }
    }

    pub fn note(&mut self, note: String) {
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    pub fn main_conditions(&mut self, field: Option<&Field>) -> Read<Vec<Placed>> {
        let conditions = self.conditions(self.items, field, None)?;
        let has_number = self.items.iter().any(|item| matches!(item, Item::Test(Test::Compare { .. }, _)));
        let is_unused = |noun: &Noun| {
            !self.keyed.contains(&noun.at)
                && (noun.article == Article::Same
                    || noun.article == Article::One && has_number && !self.is_action(noun))
        };
        let mut pending = vec![self.items];
        while let Some(items) = pending.pop() {
            if let Some(noun) = target::nouns(items).find(|it| is_unused(it)) {
                return Err(format!("nothing is counted or matched for each `{}`", noun.text));
            }
            pending.extend(
                items
                    .iter()
                    .filter_map(|item| if let Item::Clause(_, inside) = item { Some(&inside[..]) } else { None }),
            );
        }
        Ok(conditions)
    }

    pub fn conditions(&mut self, items: &'a [Item], field: Option<&Field>, link: Option<Link>) -> Read<Vec<Placed>> {
        let (mut field, mut is_field_used) = (field.cloned(), true);
        let (mut conditions, mut joint, mut follows_for) = (Vec::<Placed>::new(), None, false);
        let is_cut = |at: &usize| items[*at].is_any(&[Mark::And, Mark::Or]) && !target::joins_actions(items, *at);
        let mut scoped = Vec::new();
        let stretch =
            |at: usize| (0..at).rfind(is_cut).unwrap_or(0)..(at..items.len()).find(is_cut).unwrap_or(items.len());
        for (at, item) in items.iter().enumerate() {
            let mut placed = Placed {
                condition: Condition::plain("approved"),
                kind: Kind::Approval,
                at,
                link: None,
                joint,
                family: None,
                follows_for,
                is_at_most: false,
                is_reached: false,
                is_sign: false,
                is_directed: false,
            };
            match item {
                Item::Test(test, is_met) => {
                    let following = if let Some(Item::Field(field)) = items.get(at + 1) { Some(field) } else { None };
                    let bound = following.or(field.as_ref());
                    let range = stretch(at);
                    let mut found = self.test(test, items, at, range.clone(), bound);
                    if found.is_err() && following.is_none() && is_field_used && field.is_some() {
                        found = self.test(test, items, at, range.clone(), None);
                    }
                    let found = found?;
                    // In "a dose above 400 mg", both words name one value.
                    let is_unit = match (following.map(Vec::as_slice), field.as_deref()) {
                        (Some([unit]), Some([name])) if !is_field_used => {
                            self.term(unit)?.code == self.term(name)?.code
                        }
                        _ => false,
                    };
                    is_field_used |= is_unit || following.is_none() && found.uses_field;
                    if following.is_some() && !found.uses_field {
                        return Err("a value is named, and nothing is said of it".into());
                    }
                    scoped.extend(found.uses_scope.then_some(range));
                    (placed.condition, placed.kind) = (found.condition.signed(*is_met), found.kind);
                    placed.family = Some(discriminant(test));
                    placed.is_directed = matches!(test, Test::Literal(_, Direction::To) | Test::From(_) | Test::Https);
                    if let Test::Compare { order, operand, is_reached } = test {
                        (placed.is_at_most, placed.is_reached) = (*order == Some(Order::AtMost), *is_reached);
                        placed.is_sign = matches!(operand, Operand::Number(zero, _) if zero == "0");
                    }
                }
                Item::Field(named) => {
                    if !is_field_used {
                        return Err("a value is named, and nothing is said of it".into());
                    }
                    (field, is_field_used) = (Some(named.clone()), at > 0 && matches!(items[at - 1], Item::Test(..)));
                }
                Item::Clause(link, inside) => {
                    let inherits = matches!(link, Link::Relative | Link::Other | Link::Needs)
                        && !inside.iter().any(|it| matches!(it, Item::Field(_)));
                    (placed.condition, placed.kind) =
                        self.clause(*link, inside, field.as_ref().filter(|_| inherits))?;
                    is_field_used |= inherits && !matches!(placed.kind, Kind::Approval | Kind::Event | Kind::Label);
                    placed.link = Some(*link);
                }
                Item::Label { label, holds, is_event } => {
                    if *is_event && link.is_none() {
                        return Err("reading labelled data is no tool; name the tool, or say `after reading…`".into());
                    }
                    (placed.condition, placed.kind) = (self.label(*label, *is_event).signed(*holds), Kind::Label);
                }
                Item::Mark(mark @ (Mark::Approval | Mark::Unapproved)) => {
                    // "Approved vendors" are not approved calls.
                    let describes = |noun: &Noun| {
                        self.tool.arguments().any(|it| it.identifies(&noun.stem).is_some() && !it.is_identifier())
                    };
                    if matches!(items.get(at + 1), Some(Item::Noun(noun)) if noun.article == Article::None && describes(noun) && !self.tool.name.contains(&noun.stem))
                    {
                        return Err("a person approves calls, not values".into());
                    }
                    self.distance += if self.tool.habits.asks { 0 } else { 6 };
                    placed.condition = placed.condition.signed(*mark == Mark::Approval);
                }
                Item::Noun(_) | Item::Tool(_) if is_field_used => field = None,
                Item::Mark(mark @ (Mark::And | Mark::Or)) if is_cut(&at) => {
                    if conditions.is_empty() || joint.replace(*mark).is_some() {
                        return Err("an `and` or `or` joins nothing".into());
                    }
                }
                // The commas of a list stand for the "and" or "or" at its end.
                Item::Mark(Mark::Comma)
                    if conditions.last().is_some_and(|last| last.family.is_some())
                        && matches!(items.get(at + 1), Some(Item::Test(..))) =>
                {
                    joint = [Mark::Or, Mark::And].into_iter().find(|mark| has(&items[at..], *mark));
                }
                Item::Mark(Mark::For) => follows_for = true,
                Item::Mark(Mark::Be) => follows_for = false,
                Item::Mark(mark) => self.check(*mark, items, link)?,
                Item::Noun(_) | Item::Tool(_) => {}
            }
            if is_condition(item) {
                if let Some(last) = conditions.last().filter(|_| placed.joint.is_none()) {
                    check_neighbours(items, last, &placed, link)?;
                }
                // One value is not two things at once, so "EUR and USD" lists choices.
                if conditions.last().is_some_and(|last| last.subject().is_some() && last.subject() == placed.subject())
                {
                    placed.joint = Some(Mark::Or);
                }
                joint = None;
                conditions.push(placed);
            }
        }
        for (at, item) in items.iter().enumerate() {
            // A claim is about one session unless it says otherwise.
            let is_idle = *item == Item::Mark(Mark::Scope(Scope::Session)) && link.is_none();
            if matches!(item, Item::Mark(Mark::Scope(_))) && !is_idle && !scoped.iter().any(|range| range.contains(&at))
            {
                return Err("it says which calls to count, and gives no number for them".into());
            }
        }
        match () {
            () if !is_field_used => Err("a value is named, and nothing is said of it".into()),
            () if joint.is_some() => Err("an `and` or `or` joins nothing".into()),
            () => Ok(conditions),
        }
    }

    /// Refuses a word that means nothing where it stands.
    fn check(&self, mark: Mark, items: &[Item], link: Option<Link>) -> Read<()> {
        let fits = match mark {
            Mark::Person => has(items, Mark::Approval),
            Mark::Not
            | Mark::Every
            | Mark::Any
            | Mark::Agent
            | Mark::It
            | Mark::Preposition
            | Mark::Comma
            | Mark::Comes => true,
            Mark::And | Mark::Or | Mark::Scope(_) | Mark::Calls | Mark::Anything => true,
            Mark::Fresh | Mark::Ongoing | Mark::Begun | Mark::While | Mark::Singly => true,
            Mark::First | Mark::Regardless => self.mood != Mood::Possible || link.is_some(),
            Mark::Latest => self.mood != Mood::Possible && self.tool.terms.iter().all(|term| term.any_of.is_none()),
            // "Never, even if approved" forbids more than the approved calls.
            Mark::Even => {
                self.mood == Mood::Possible
                    || items.iter().filter(|item| is_condition(item)).count() == 1
                        && items.iter().any(|item| matches!(item, Item::Test(..)))
            }
            Mark::Both => link.is_some() || self.mood != Mood::Forbidden,
            Mark::Denied | Mark::Must | Mark::HaveTo | Mark::May | Mark::Only => link.is_none(),
            Mark::Finish => link.is_none() && self.target.is_end(),
            _ => false,
        };
        if fits { Ok(()) } else { Err("its words are known, but not in this arrangement".into()) }
    }

    fn label(&self, label: usize, is_event: bool) -> Condition {
        let label = &self.lexicon.labels[label];
        let held = Condition::plain(format!("tainted({})", spell_name(&label.name)));
        if !is_event || label.lasting_sources.is_empty() {
            return held;
        }
        // Clearing a label does not undo having read.
        Condition::Any(vec![held, Condition::plain(format!("succeeded {}", label.lasting_sources.join(" | ")))])
    }
}

/// Refuses two conditions in a row that may not be two tests of one call.
fn check_neighbours(items: &[Item], last: &Placed, next: &Placed, link: Option<Link>) -> Read<()> {
    let comma = (last.at..next.at).find(|&at| items[at].is(Mark::Comma));
    let is_adjacent = last.at + 1 == next.at;
    // "Needs a build that was tested", "needs a build without tests".
    let qualifies =
        next.link == Some(Link::Relative) || (last.link, next.link) == (Some(Link::Needs), Some(Link::Without));
    match next.link {
        _ if qualifies && is_adjacent && last.kind == Kind::Event && next.kind == Kind::Event => {
            Err("it ties two earlier calls to each other, which cannot be put as a property yet".into())
        }
        // "A chemist's approval".
        None if is_adjacent && link.is_some() && last.kind == Kind::Value && items[next.at].is(Mark::Approval) => {
            Err("a policy cannot tell who approves".into())
        }
        None if comma.is_some_and(|comma| has(&items[..comma], Mark::Not)) && !has(&items[last.at..], Mark::Even) => {
            Err("it is not clear what the negation covers".into())
        }
        _ => Ok(()),
    }
}
