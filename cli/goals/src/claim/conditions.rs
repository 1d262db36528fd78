//! Turns the phrases of a clause into conditions on one tool's call. Whatever is left over refuses the reading.

use std::mem::{Discriminant, discriminant};

use aura_grammar::statement::spell_name;

use super::mood::{self, Mood};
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

    fn conditions(&mut self, items: &'a [Item], field: Option<&Field>, link: Option<Link>) -> Read<Vec<Placed>> {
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
                    is_field_used |= following.is_none() && found.uses_field;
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
                Item::Mark(Mark::For) => follows_for = true,
                Item::Mark(Mark::Be) => follows_for = false,
                Item::Mark(mark) => self.check(*mark, items, link)?,
                Item::Noun(_) | Item::Tool(_) => {}
            }
            if is_condition(item) {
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

    fn clause(&mut self, link: Link, items: &'a [Item], field: Option<&Field>) -> Read<(Condition, Kind)> {
        let negations = items.iter().filter(|item| item.is(Mark::Not)).count();
        let is_negative = matches!(link, Link::Without | Link::Unless | Link::Before | Link::Other);
        let cuts = (0..items.len())
            .filter(|&at| items[at].is_any(&[Mark::And, Mark::Or]) && !target::joins_actions(items, at));
        let cuts: Vec<_> = cuts.collect();
        if link == Link::Since {
            return Err("`since` has to follow an earlier call".into());
        }
        if negations > 1 {
            return Err("it has two negations in one clause".into());
        }
        let (condition, kind) = match self.state(link, items, field) {
            Ok(state) => state,
            Err(reason) if cuts.is_empty() && !items.iter().any(Item::is_name) => return Err(reason),
            Err(_) if cuts.is_empty() => (self.event(link, items)?, Kind::Event),
            // "Needs approval and a look-up" has parts of two kinds.
            Err(reason) => {
                let is_mixed = cuts.iter().any(|&cut| items[cut] != items[cuts[0]]);
                if negations > 0 || is_mixed {
                    return Err(reason);
                }
                let (first, second) = (&items[..cuts[0]], &items[cuts[0] + 1..]);
                let ((first, kind), (second, _)) =
                    (self.clause(link, first, field)?, self.clause(link, second, field)?);
                let parts = [first, second].map(|part| part.signed(!is_negative)).into();
                (if items[cuts[0]].is(Mark::And) { Condition::All(parts) } else { Condition::Any(parts) }, kind)
            }
        };
        let is_event_negated = kind == Kind::Event && negations == 1;
        Ok((condition.signed(is_negative == is_event_negated), kind))
    }

    /// A clause about the call itself: "unless the order is delivered".
    fn state(&mut self, link: Link, items: &'a [Item], field: Option<&Field>) -> Read<(Condition, Kind)> {
        let own = |noun: &Noun| {
            let is_action =
                self.lexicon.actions_named(std::slice::from_ref(&noun.stem), crate::lexicon::Role::Restricted);
            self.tool.concerns(&noun.stem)
                || crate::words::stems(&self.tool.name).contains(&noun.stem)
                || is_action.is_some_and(|(actions, _)| actions.iter().any(|it| it.tools().eq(self.target.tools())))
        };
        let is_own_tool = |item: &Item| !matches!(item, Item::Tool(tool) if !self.target.tools().any(|it| it == *tool));
        let approval = items.iter().position(|item| item.is(Mark::Approval));
        let is_past = matches!(link, Link::After | Link::Before)
            && items.iter().any(|it| matches!(it, Item::Test(Test::Compare { .. }, _)));
        // What follows "approval" says which calls need it, and belongs to the claim.
        let rest = approval
            .map(|at| items[at + 1..].split(|item| item.is_any(&[Mark::And, Mark::Or])).next().unwrap_or_default());
        let runs_on = rest.is_some_and(|rest| rest.iter().any(|item| item.is_name() || is_condition(item)));
        // In "without running the tests twice", the number is not about this call.
        let is_other = |target: &Target| target.tools().any(|tool| !self.target.tools().any(|own| own == tool));
        let named = target::each(&[items], &[], crate::lexicon::Role::Sufficient, self.lexicon);
        let is_loose = items.iter().any(|it| matches!(it, Item::Test(Test::Compare { .. }, _)))
            && !items.iter().any(|it| matches!(it, Item::Field(_)));
        let is_elsewhere = is_loose
            && named.is_ok_and(|targets| targets.iter().all(is_other))
            && !target::nouns(items).any(|it| self.is_action(it));
        if is_elsewhere || !target::nouns(items).all(own) || !items.iter().all(is_own_tool) || runs_on || is_past {
            return Err("its words are known, but not in this arrangement".into());
        }
        let (distance, mut conditions) = (self.distance, self.conditions(items, field, Some(link))?);
        let is_subject = link == Link::If && !self.items.iter().any(|item| item.is_name() && self.names_action(item));
        let kind = match conditions.first() {
            Some(first) => first.kind,
            None if is_subject
                && items.iter().any(|it| {
                    matches!(it, Item::Tool(_)) || matches!(it, Item::Noun(noun) if self.is_action(noun))
                })
                && !has(items, Mark::Not) =>
            {
                Kind::Value
            }
            None => {
                self.distance = distance;
                return Err("a clause says nothing".into());
            }
        };
        if let Some(not) = items.iter().position(|item| item.is(Mark::Not)) {
            let mut covered = conditions.iter_mut().filter(|placed| placed.at > not);
            let (Some(only), None) = (covered.next(), covered.next()) else {
                return Err("it is not clear what the negation covers".into());
            };
            only.condition = only.condition.clone().negated();
        }
        Ok((mood::demand(conditions)?, kind))
    }

    fn names_action(&self, item: &Item) -> bool {
        !matches!(item, Item::Noun(noun) if self.tool.concerns(&noun.stem))
    }
}
