//! What may stand at the marker, from the words before it.

use std::ops::Range;

use aura_grammar::statement::{Class, Word};

use super::site::Site;
use crate::index::Kind;
use crate::vocabulary::{CLAIMS, CLAUSES, DECLARATIONS, Entry, MODIFIERS, RELATIONS, SOURCES};

pub enum Wanted {
    Entries(&'static [Entry]),
    Words(&'static [&'static str]),
    Names(Kind),
    /// The imported tools that no node names yet.
    Tools,
    Imports,
    Checks,
    /// What begins an expression.
    Values,
    /// The fields and methods of the operand that has these words.
    Members(Range<usize>),
    /// The values of that operand, if it is an enum.
    Variants(Range<usize>),
}

use Wanted::{Checks, Entries, Imports, Members, Names, Tools, Values, Variants, Words};

const OPERATORS: Wanted = Words(&["and", "or", "implies", "in", "not in", "from", "for", "if", "then", "else"]);
const SELECTOR: [Wanted; 2] = [Names(Kind::Node), Names(Kind::Effect)];
const FACTS: &[&str] = &["pure", "idempotent", "compensated by", "decreasing", "remote", "deterministic"];

/// The likeliest first.
pub fn at(site: &Site) -> Vec<Wanted> {
    let before = site.before();
    let Some(previous) = before.last().filter(|_| before.iter().any(|word| word.class != Class::Effect)) else {
        return beginning(site);
    };
    let is_edge = matches!(site.parent, Some("flow" | "workflow"));
    if previous.is(".") {
        site.operand_before(site.at - 1).map(Members).into_iter().collect()
    } else if is_edge && site.outermost("if").is_none() {
        in_edge(site, previous)
    } else if let Some(wanted) = after_keyword(site) {
        wanted
    } else if is_in_types(site) {
        let takes_type = ["->", ":", "=", "["].iter().any(|sign| previous.is(sign));
        let in_state = (site.keyword() == "state").then_some(Words(&["input", "merged by", "taints"]));
        takes_type.then_some(Names(Kind::Type)).or(in_state).into_iter().collect()
    } else if site.keyword() == "prove" && !before.iter().any(|word| word.is("always") || word.is("at")) {
        in_claim(site, previous)
    } else if previous.ends_operand {
        after_operand(site)
    } else {
        compared(site).map(Variants).into_iter().chain([Values]).collect()
    }
}

fn beginning(site: &Site) -> Vec<Wanted> {
    match site.parent {
        None if site.at > 0 => vec![Words(&["node"]), Names(Kind::Effect)],
        None => vec![Entries(DECLARATIONS), Names(Kind::Effect)],
        Some("flow") => vec![Names(Kind::Node), Words(&["start"])],
        Some("workflow") => vec![Names(Kind::Node), Words(&["start", "fork", "join"])],
        // A long rule goes on with one of those words on its next line.
        Some(_) => vec![Entries(CLAUSES), Words(&["and", "or", "implies", "else"])],
    }
}

fn in_edge(site: &Site, previous: &Word) -> Vec<Wanted> {
    match previous.text {
        "most" if previous.is("most") => vec![Names(Kind::Constant)],
        "at" if previous.is("at") => vec![Words(&["most"])],
        "on" if previous.is("on") => vec![Words(&["failure"])],
        _ if site.at >= 2 && site.words[site.at - 2].is("most") => vec![Words(&["times"])],
        _ if previous.ends_operand => vec![Words(&["on failure", "at most", "if"])],
        _ => vec![Names(Kind::Node), Words(&["end"])],
    }
}

/// Where a keyword is followed by a name of one kind, or by a list of them.
fn after_keyword(site: &Site) -> Option<Vec<Wanted>> {
    let mut lead = site.before();
    let is_outermost = site.open_brackets(site.at).is_empty();
    while let [rest @ .., _, separator] = lead
        && (separator.is("|") || separator.is(",") && is_outermost)
    {
        lead = rest;
    }
    let (word, earlier) = lead.split_last()?;
    if word.is("(") && earlier.last().is_some_and(|function| function.text == "tainted") {
        return Some(vec![Names(Kind::Label)]);
    }
    Some(match (word.class == Class::Keyword).then_some(word.text)? {
        "started" | "running" | "succeeded" | "failed" | "each" | "except" => SELECTOR.into(),
        "at" | "before" | "excludes" | "leads_to" | "reachable" if site.keyword() == "prove" => SELECTOR.into(),
        "from" => vec![Names(Kind::Origin)],
        "as" if site.keyword() == "vouches" => vec![Names(Kind::Origin)],
        "taints" | "clears" => vec![Names(Kind::Label)],
        "is" => vec![Names(Kind::Effect)],
        "override" => vec![Names(Kind::Constant)],
        "by" if earlier.last().is_some_and(|word| word.text == "compensated") => vec![Names(Kind::Node)],
        "reads" | "writes" | "decreasing" | "by" if site.keyword() != "state" => vec![Names(Kind::StateKey)],
        "node" => vec![Tools],
        "import" => vec![Imports],
        "waive" => vec![Checks],
        "most" => vec![Names(Kind::Constant)],
        "workflow" => vec![Words(&["except", "at most"])],
        "since" => vec![Entries(SOURCES)],
        "attests" => vec![Words(FACTS)],
        "inferred" => vec![Words(&["reads", "writes"])],
        "once" => vec![Words(&["per"])],
        "across" => vec![Words(&["sessions"])],
        "masks" => vec![Words(&["secrets"])],
        "drops" => vec![Words(&["result"])],
        // A new name follows.
        "for" | "as" | "by" => Vec::new(),
        _ if earlier.is_empty() && word.text != "vouches" => Vec::new(),
        _ => return None,
    })
}

fn is_in_types(site: &Site) -> bool {
    match site.keyword() {
        "node" | "type" | "context" | "probe" | "state" => true,
        "fn" | "const" => site.outermost("=").is_none(),
        _ => false,
    }
}

fn in_claim(site: &Site, previous: &Word) -> Vec<Wanted> {
    match (site.outermost("ctl"), previous.ends_operand) {
        (Some(_), true) => vec![Words(&["and", "or", "implies", "U"])],
        (Some(_), false) => {
            vec![Names(Kind::Node), Words(&["start", "end", "not", "AG", "AF", "AX", "EG", "EF", "EX"])]
        }
        (None, true) if site.at == 2 => vec![Words(&["at"])],
        (None, true) => vec![Entries(RELATIONS)],
        (None, false) => [Entries(CLAIMS)].into_iter().chain(SELECTOR).collect(),
    }
}

fn after_operand(site: &Site) -> Vec<Wanted> {
    let is_source = |word: &Word| SOURCES.iter().any(|source| word.is(crate::vocabulary::word(source)));
    let follows_source =
        site.before().iter().rev().take_while(|word| !matches!(word.class, Class::Open | Class::Close)).any(is_source);
    let ending: &[&str] = match site.keyword() {
        "vouches" => &["as"],
        "once" => &["across sessions", "retryable"],
        "import" => return vec![Words(&["prefix", "as"])],
        _ => &[],
    };
    follows_source.then_some(Entries(MODIFIERS)).into_iter().chain([Words(ending), OPERATORS]).collect()
}

/// The operand that the marker is compared with, as in `a == _`, `a ?? _` and `a in ["x", _]`.
fn compared(site: &Site) -> Option<Range<usize>> {
    let previous = site.before().last()?;
    let mut operator = site.at - 1;
    if previous.is("[") || previous.is(",") {
        operator = site.open_brackets(site.at).last()?.checked_sub(1).filter(|before| site.words[*before].is("in"))?;
        operator -= usize::from(operator > 0 && site.words[operator - 1].is("not"));
    } else if !["==", "!=", "??"].iter().any(|sign| previous.is(sign)) {
        return None;
    }
    site.operand_before(operator)
}
