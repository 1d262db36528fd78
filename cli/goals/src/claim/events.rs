//! Clauses about earlier calls: "without looking that order up first", "unless the tests passed since the last edit".

use super::Read;
use super::conditions::Reader;
use super::rewrite::has;
use super::target::{self, Target};
use super::values::quality_of;
use crate::lexicon::{Role, Sort, Tool};
use crate::logic::{Condition, duration, literal};
use crate::phrase::{Article, Item, Link, Mark, Noun, Scope, Test};

const ARRANGEMENT: &str = "its words are known, but not in this arrangement";

/// Flags by which a result says that the work itself went well.
const VERDICTS: &str = "passed ok success succeeded green";

impl<'a> Reader<'a> {
    /// That the calls which a clause names have happened.
    pub fn event(&mut self, link: Link, items: &'a [Item]) -> Read<Condition> {
        let hints: Vec<_> = target::nouns(self.items).collect();
        let role =
            if self.is_cause(items) || self.mood == super::Mood::Forbidden && matches!(link, Link::After | Link::If) {
                Role::Restricted
            } else {
                Role::Sufficient
            };
        let targets = target::each(&target::listed(items), &hints, role, self.lexicon)?;
        let cause =
            self.cause_clause().filter(|_| !self.is_cause(items)).map(|cause| self.moment(cause)).transpose()?;
        let (mut since, mut within, mut across) = (cause.clone(), String::new(), "");
        let mut excuse = None;
        let is_supposed = role == Role::Restricted && !has(items, Mark::Not);
        let is_dated = cause.is_some() || items.iter().any(|item| matches!(item, Item::Clause(Link::Since, _)));
        for item in items {
            match item {
                Item::Mark(Mark::Scope(Scope::Window(seconds))) if within.is_empty() => {
                    within = format!(" within {}", duration(*seconds))
                }
                Item::Mark(Mark::Fresh) if is_supposed || is_dated => {}
                // What is never done after a call has started is not done during it either.
                Item::Mark(Mark::While) if is_supposed || has(items, Mark::Ongoing) => {}
                Item::Mark(Mark::Ongoing | Mark::Begun) => {}
                Item::Mark(Mark::Scope(Scope::AllSessions)) => across = " across sessions",
                Item::Clause(Link::Since, inside) if since.is_none() => {
                    since = Some(self.moment(inside)?);
                    excuse = since.clone().filter(|_| self.target.is_end());
                }
                Item::Mark(Mark::Scope(Scope::Session | Scope::Succeeded))
                | Item::Test(Test::Is(..), true)
                | Item::Noun(_)
                | Item::Tool(_) => {}
                Item::Mark(
                    Mark::Not
                    | Mark::Be
                    | Mark::Comes
                    | Mark::Agent
                    | Mark::It
                    | Mark::Every
                    | Mark::Any
                    | Mark::Calls
                    | Mark::Failed,
                ) => {}
                Item::Mark(
                    Mark::For
                    | Mark::Preposition
                    | Mark::And
                    | Mark::Or
                    | Mark::Both
                    | Mark::Anything
                    | Mark::First
                    | Mark::Latest
                    | Mark::Comma,
                ) => {}
                _ => return Err(ARRANGEMENT.into()),
            }
        }
        let since = since.map(|(state, target)| format!(" since {state} {}", target.selector())).unwrap_or_default();
        let state = match () {
            () if has(items, Mark::Failed) => "failed",
            () if self.is_cause(items) => "started",
            () if has(items, Mark::Scope(Scope::Succeeded)) => "succeeded",
            () if has(items, Mark::Ongoing) => "running",
            () if has(items, Mark::Begun) => "started",
            () => "succeeded",
        };
        let is_bar = self.items.iter().filter(|item| super::is_condition(item)).count() == 1
            && !has(items, Mark::Scope(Scope::Succeeded))
            && within.is_empty();
        let mut conditions = Vec::new();
        for target in &targets {
            self.distance += target.distance;
            let source = format!("{state} {}{across}{since}{within}", target.selector());
            let mut spellings = Vec::new();
            for tool in target.tools().map(|tool| &self.lexicon.tools[tool]) {
                let tests = self.outcome(items, tool)?;
                let (demanded, supposed) =
                    self.keys_of_event(link, items, tool, cause.as_ref().map(|(_, cause)| cause))?;
                // "All tests pass" is one call's verdict, and "every order is looked up" is about this call's order.
                if has(items, Mark::Every) && !is_supposed && tests.is_empty() && demanded.is_empty() {
                    return Err("a property can demand that some earlier call was made, but not all".into());
                }
                let spell = |keys: Vec<String>| match (
                    [keys.join(" and "), tests.join(" and ")],
                    keys.is_empty(),
                    tests.is_empty(),
                ) {
                    (_, true, true) => source.clone(),
                    ([keys, tests], false, false) => format!("any({tests} for c in {source} if {keys})"),
                    (both, ..) => format!("any({} for c in {source})", both.concat()),
                };
                if has(items, Mark::Latest) {
                    let ([test], true) = (&tests[..], demanded.is_empty()) else { return Err(ARRANGEMENT.into()) };
                    let latest = format!("({source} and last({test} for c in {source}))");
                    spellings.push(Condition::plain(latest));
                    continue;
                }
                // "Never after" has to hold of a call that is still running too. Of a read it need not: nothing is read yet.
                let is_overlap = state == "succeeded"
                    && is_bar
                    && !tool.habits.taints
                    && tests.is_empty()
                    && !supposed.concat().contains("c.result");
                let fails = format!("not {}", spell(supposed));
                let fails = if is_overlap { fails.replacen("succeeded", "started", 1) } else { fails };
                spellings.push(Condition::Atom { holds: spell(demanded), fails });
            }
            spellings.dedup();
            let [condition] = &spellings[..] else {
                return Err("it may mean several tools that differ; name one".into());
            };
            conditions.push(condition.clone());
        }
        let happened = if has(items, Mark::And) { Condition::All(conditions) } else { Condition::Any(conditions) };
        // A turn with no edit needs no test since the last one.
        let excuse = excuse.map(|(state, target)| Condition::plain(format!("{state} {}", target.selector())).negated());
        Ok(Condition::Any(excuse.into_iter().chain([happened]).collect()))
    }

    /// What a clause says of an earlier call's result.
    fn outcome(&mut self, items: &[Item], tool: &Tool) -> Read<Vec<String>> {
        let mut tests = Vec::new();
        let is_verdict =
            |term: &&crate::lexicon::Term| term.sort == Sort::Bool && !term.is_optional && term.has(VERDICTS);
        let verdict = tool.results.iter().find(is_verdict).map(|term| format!("c.{}", term.code));
        let verdict = verdict.or_else(|| {
            tool.results.iter().find(|term| term.name == "exit_code").map(|term| format!("c.{} == 0", term.code))
        });
        if has(items, Mark::Failed) && verdict.is_some() {
            return Err("`failed` may mean that the tool failed, or that its result says so".into());
        }
        tests.extend(verdict.filter(|_| has(items, Mark::Scope(Scope::Succeeded))));
        for item in items {
            let Item::Test(Test::Is(words, _), _) = item else { continue };
            let terms = tool.results.iter().chain(tool.arguments()).filter(|term| !term.is_list);
            let (term, (value, _)) = terms
                .into_iter()
                .find_map(|term| Some((term, quality_of(term, words, self.lexicon)?)))
                .ok_or(ARRANGEMENT)?;
            self.distance += 1;
            tests.push(
                value.map_or_else(
                    || format!("c.{}", term.code),
                    |value| format!("c.{} == {}", term.code, literal(&value)),
                ),
            );
        }
        Ok(tests)
    }

    /// What ties an earlier call to this one: where the call is demanded, and where it is only supposed.
    fn keys_of_event(
        &mut self,
        link: Link,
        items: &[Item],
        source: &Tool,
        cause: Option<&Target>,
    ) -> Read<(Vec<String>, Vec<String>)> {
        let links = self.tool.links(source);
        let nouns: Vec<&Noun> = target::nouns(items).chain(target::nouns(self.items)).collect();
        let refers = link == Link::Relative || has(items, Mark::It) || has(self.items, Mark::It);
        let is_definite = |noun: &Noun| {
            matches!(noun.article, Article::That | Article::Same)
                || noun.article == Article::One && links.iter().any(|it| it.1.identifies(&noun.stem).is_some())
        };
        if let Some(cause) = cause.filter(|_| self.target.is_end() || links.is_empty()) {
            let is_linked = cause.tools().any(|tool| !self.lexicon.tools[tool].links(source).is_empty());
            if is_linked
                && (refers || target::nouns(items).any(|noun| is_definite(noun) || noun.article == Article::The))
            {
                return Err("it ties two earlier calls to each other, which cannot be put as a property yet".into());
            }
        }
        let (mut demanded, mut supposed) = (Vec::new(), Vec::new());
        let spell = |(theirs, own): &(&crate::lexicon::Term, &crate::lexicon::Term)| {
            format!("c.{} == {}", theirs.code, own.code)
        };
        for noun in &nouns {
            let is_own = target::nouns(items).any(|it| it.at == noun.at);
            let linked = links
                .iter()
                .filter_map(|link| Some((link.1.identifies(&noun.stem)?, link)))
                .min_by_key(|(distance, _)| *distance);
            let linked = linked.map(|(_, link)| link).or_else(|| {
                links.first().filter(|_| {
                    is_definite(noun)
                        || is_own && noun.article == Article::The && links.len() == 1 && links[0].1.is_identifier()
                })
            });
            let Some(linked) = linked else {
                if is_own && is_definite(noun) {
                    return Err(format!("no argument says which `{}` both calls are about", noun.text));
                }
                continue;
            };
            self.keyed.push(noun.at);
            let is_shared = nouns.iter().filter(|it| it.stem == noun.stem).count() > 1 && noun.article != Article::None;
            demanded.extend(
                (refers || is_definite(noun) || is_shared || is_own && noun.article == Article::The)
                    .then(|| spell(linked)),
            );
            supposed.extend(
                (refers || noun.article != Article::None && (!is_own || noun.article != Article::Any))
                    .then(|| spell(linked)),
            );
        }
        let names_a_thing = links.iter().find(|(_, own)| !own.has("text body content"));
        demanded.extend(names_a_thing.filter(|_| refers && demanded.is_empty()).map(spell));
        for keys in [&mut demanded, &mut supposed] {
            keys.sort();
            keys.dedup();
        }
        Ok((demanded, supposed))
    }

    /// The events after `since`.
    fn moment(&self, items: &[Item]) -> Read<(&'static str, Target)> {
        let is_plain = |item: &Item| {
            item.is_name()
                || item.is_any(&[
                    Mark::Be,
                    Mark::Agent,
                    Mark::It,
                    Mark::Any,
                    Mark::Every,
                    Mark::Calls,
                    Mark::Failed,
                    Mark::Preposition,
                    Mark::Or,
                    Mark::Anything,
                    Mark::Fresh,
                    Mark::Begun,
                    Mark::Latest,
                ])
        };
        if !items.iter().all(is_plain) {
            return Err(ARRANGEMENT.into());
        }
        let targets = target::each(&target::listed(items), &[], Role::Restricted, self.lexicon)?;
        Ok((if has(items, Mark::Failed) { "failed" } else { "started" }, Target::union(targets)))
    }

    /// In "after an edit, never deploy without testing", the edit: the test has to be newer than it.
    fn cause_clause(&self) -> Option<&'a [Item]> {
        let clause = |(at, item): (usize, &'a Item)| {
            if let Item::Clause(link, inside) = item { Some((at, *link, &inside[..])) } else { None }
        };
        let is_event = |inside: &[Item]| {
            let targets = target::each(
                &target::listed(inside),
                &target::nouns(self.items).collect::<Vec<_>>(),
                Role::Sufficient,
                self.lexicon,
            );
            inside.iter().any(Item::is_name)
                && !has(inside, Mark::Approval)
                && targets.is_ok_and(|it| Target::union(it).parts != self.target.parts)
        };
        let events: Vec<_> =
            self.items.iter().enumerate().filter_map(clause).filter(|(.., inside)| is_event(inside)).collect();
        let is_picked = |at: usize| at > 0 && self.items[at - 1].is(Mark::Only);
        let is_given =
            |(at, link, _): &&(usize, Link, &[Item])| matches!(link, Link::After | Link::If) && !is_picked(*at);
        let (.., cause) = events.iter().find(is_given).filter(|_| !events.iter().all(|event| is_given(&event)))?;
        Some(cause)
    }

    fn is_cause(&self, items: &[Item]) -> bool {
        self.cause_clause().is_some_and(|cause| std::ptr::eq(cause, items))
    }
}
