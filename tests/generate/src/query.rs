//! Comprehensions and their aggregates, shaped to reach every plan for a history query: tests of the entry alone,
//! equalities that become keys, remainders that must be scanned, and inner loops.

use crate::policy::Writer;
use crate::scope::{PLAIN, Scope, Type};
use crate::toolbox::{Mixed, Selection};

/// The loops and filters of a comprehension.
struct Loops {
    text: String,
    /// What its own variables give.
    own: Scope,
}

impl<'t> Writer<'t> {
    /// A comprehension or an aggregate of one, over history or over a list.
    pub fn query(&mut self, ty: Type, scope: &Scope, depth: usize, over_history: bool) -> String {
        if over_history && let Some(query) = self.query_of_entries(ty, scope, depth) {
            return query;
        }
        let loops = self.loops(scope, depth, over_history);
        let term = |this: &mut Self, ty| format!("{} {}", this.term(ty, &loops.own, scope, depth), loops.text);
        match (ty, self.dice.below(10)) {
            (Type::List(element), _) => format!("[{}]", term(self, *element)),
            (Type::Bool, 0..=3) => format!("any({} {})", self.conditions(&loops.own, scope, depth), loops.text),
            (Type::Bool, 4) => format!("all({} {})", self.conditions(&loops.own, scope, depth), loops.text),
            (Type::Bool, 5) => {
                let (premise, rest) =
                    (self.conditions(&loops.own, scope, depth), self.condition(&loops.own, scope, depth));
                format!("all({premise} implies {rest} {})", loops.text)
            }
            (Type::Bool, 6..=8) => {
                let ty = self.dice.pick(PLAIN);
                format!("({} {}in [{}])", self.key(ty, scope, depth), self.dice.maybe(20, "not "), term(self, ty))
            }
            (Type::Int, 0..=2) => {
                let ty = self.dice.pick(PLAIN);
                format!("count({})", term(self, ty))
            }
            (Type::Int, 3) => format!("len(distinct({}))", term(self, Type::String)),
            (Type::Int | Type::Number, 0..=5) => format!("sum({})", term(self, ty)),
            (Type::Int | Type::Number | Type::Time | Type::Duration, 0..=8) => {
                format!("({}({}) ?? {})", self.dice.pick(&["min", "max"]), term(self, ty), self.literal(ty))
            }
            _ => format!("last({})", term(self, ty)),
        }
    }

    /// Now and then, a query whose elements are the entries themselves.
    fn query_of_entries(&mut self, ty: Type, scope: &Scope, depth: usize) -> Option<String> {
        let variable = self.fresh("c");
        let (source, entry) = self.source(&variable);
        let filter = if self.dice.percent(70) {
            format!(" if {}", self.conditions(&entry, scope, depth))
        } else {
            String::new()
        };
        let entries = format!("{variable} for {variable} in {source}{filter}");
        Some(match (self.dice.below(20), ty) {
            (0 | 1, Type::Bool) => format!("({}{source})", self.dice.pick(&["not ", "true and "])),
            (0 | 1, Type::Int) => format!("count({source})"),
            (2 | 3, Type::Int) => format!("count({entries})"),
            (4..=7, _) => {
                let path = self.dice.choose(entry.of_type(ty))?.strip_prefix(&variable)?;
                // A monitor keeps only the fields that are read, however the entry gets to its reader.
                match self.dice.below(8) {
                    0 => format!("(try last({entries}) else last({source})){path}"),
                    1 => format!(
                        "(if {} then last({entries}) else last({source})){path}",
                        self.expr(Type::Bool, scope, 0)
                    ),
                    2 => format!("[{entries}][0]{path}"),
                    3 => format!("last(entry{variable}{path} for entry{variable} in [{entries}])"),
                    _ => format!("last({}){path}", if filter.is_empty() { source } else { entries }),
                }
            }
            _ => return None,
        })
    }

    /// The latest of some entries, and what that name gives when it stands for it.
    pub fn latest_entry(&mut self, name: &str, scope: &Scope) -> (String, Scope) {
        let variable = self.fresh("c");
        let (source, entry) = self.source(&variable);
        let filter = self.condition(&entry, scope, 0);
        let paths = entry.paths.into_iter().map(|(path, ty)| (path.replacen(&variable, name, 1), ty)).collect();
        (format!("last({variable} for {variable} in {source} if {filter})"), Scope { paths, has_state: false })
    }

    /// A source, and what a variable over it gives.
    fn source(&mut self, variable: &str) -> (String, Scope) {
        let field = |name: &str| format!("{variable}.{name}");
        let entry = Scope::default().with(&field("at"), Type::Time);
        let (mut text, entry) = if self.dice.percent(8) {
            ("said".to_owned(), entry.with(&field("text"), Type::String))
        } else {
            let state = self.dice.pick(&[
                "started",
                "started",
                "started",
                "succeeded",
                "succeeded",
                "succeeded",
                "running",
                "failed",
            ]);
            let selection = self.selection();
            let mut entry = self
                .toolbox
                .with_context(entry, &field("context"))
                .with_fields(&field("args"), &selection.args(Mixed::ReadAsJson));
            if state == "succeeded" {
                entry = entry.with_fields(&field("result"), &selection.result(Mixed::ReadAsJson));
            }
            if self.dice.percent(25) {
                entry = entry.with(&format!("{}.lower()", field("node")), Type::String);
            }
            (format!("{state} {}", selection.text), entry)
        };
        text += self.dice.maybe(25, " across sessions");
        match self.dice.below(14) {
            0 => text += " since said",
            1..=4 => {
                let state = self.dice.pick(&["started", "started", "succeeded", "succeeded", "failed"]);
                text += &format!(" since {state} {}", self.selection().text);
            }
            _ => {}
        }
        if self.dice.percent(30) {
            text += self.dice.pick(&[" within 10s", " within 10s", " within WINDOW", " within (30s + 30s)"]);
        }
        (text, entry)
    }

    /// The calls of a source, which unlike those of an `each` may be the ends of turns.
    fn selection(&mut self) -> Selection<'t> {
        if self.dice.percent(4) {
            Selection { text: "end".to_owned(), tools: Vec::new() }
        } else {
            self.toolbox.select(&mut self.dice)
        }
    }

    fn loops(&mut self, scope: &Scope, depth: usize, over_history: bool) -> Loops {
        let mut loops = Loops { text: String::new(), own: Scope::default() };
        for level in 0..self.dice.pick(&[1, 1, 1, 1, 1, 2, 2, 3]) {
            let variable = self.fresh("c");
            let is_history =
                if level == 0 { over_history } else { scope.has_state && level == 1 && self.dice.percent(20) };
            let (list, bound) = if is_history {
                self.source(&variable)
            } else if level > 0 && self.dice.percent(85) {
                self.elements(&variable, &loops.own)
            } else {
                self.elements(&variable, scope)
            };
            loops.own = loops.own.joined(&bound);
            loops.text += &format!("{}for {variable} in {list}", if level == 0 { "" } else { " " });
            if self.dice.percent(if level == 0 { 65 } else { 40 }) {
                loops.text += &format!(" if {}", self.conditions(&loops.own, scope, depth));
            }
        }
        loops
    }

    /// A list, and what a variable over it gives.
    fn elements(&mut self, variable: &str, scope: &Scope) -> (String, Scope) {
        let bound = |ty| Scope::default().with(variable, ty);
        let lists = scope.paths.iter().filter_map(|(path, ty)| match ty {
            Type::List(element) => Some((path.clone(), **element)),
            Type::Json if path.ends_with("names") => Some((path.clone(), Type::Json)),
            _ => None,
        });
        match (self.dice.choose(lists), self.dice.below(10)) {
            (Some((path, element)), 0..=6) => (path, bound(element)),
            (_, 7) => {
                let (left, right) =
                    (self.name(Type::List(&Type::String), scope), self.name(Type::List(&Type::Int), scope));
                let pair = Scope::default().with_fields(variable, &[("left", Type::String), ("right", Type::Int)]);
                (format!("zip({left}, {right})"), pair)
            }
            (_, 0..=3) => (self.operation(Type::List(&Type::Int), scope, 0), bound(Type::Int)),
            _ => (self.operation(Type::List(&Type::String), scope, 0), bound(Type::String)),
        }
    }

    /// `a and b`, without brackets.
    fn conditions(&mut self, own: &Scope, outer: &Scope, depth: usize) -> String {
        let parts = 0..self.dice.pick(&[1, 1, 1, 1, 1, 2, 2, 3]);
        parts.map(|_| self.condition(own, outer, depth)).collect::<Vec<_>>().join(" and ")
    }

    fn condition(&mut self, own: &Scope, outer: &Scope, depth: usize) -> String {
        match self.dice.below(20) {
            0..=10 => self.equality(own, outer, depth),
            11..=16 => self.expr(Type::Bool, own, depth.min(1)),
            17 => self.comparison(own, outer, 0),
            18 => self.expr(Type::Bool, outer, depth.min(1)),
            _ => self.expr(Type::Bool, &own.joined(outer), depth),
        }
    }

    /// An equality between something of the entry and something of the call.
    fn equality(&mut self, own: &Scope, outer: &Scope, depth: usize) -> String {
        let path = self.dice.choose(&own.paths).filter(|_| self.dice.percent(25));
        let mut sides = match path.map(|(path, ty)| (path, *ty, self.dice.choose(outer.of_type(*ty)))) {
            Some((path, Type::Json, _)) => [path.clone(), self.key(Type::String, outer, depth)],
            Some((path, _, Some(other))) => [path.clone(), other.clone()],
            _ if self.dice.percent(8) => [own, outer].map(|scope| format!("path({})", self.input(scope))),
            _ => {
                let ty = self.dice.pick(&PLAIN[..7]);
                [self.key(ty, own, 0), self.key(ty, outer, depth)]
            }
        };
        self.dice.shuffle(&mut sides);
        format!("({})", sides.join(" == "))
    }

    /// Mostly a name, and otherwise something that may fail.
    fn key(&mut self, ty: Type, scope: &Scope, depth: usize) -> String {
        match self.dice.below(10) {
            0 | 1 => self.operation(ty, scope, 0),
            2 => self.expr(ty, scope, depth.min(1)),
            _ => self.name(ty, scope),
        }
    }

    /// An element, which is mostly of the entry alone.
    fn term(&mut self, ty: Type, own: &Scope, outer: &Scope, depth: usize) -> String {
        if self.dice.percent(88) { self.key(ty, own, depth) } else { self.expr(ty, &own.joined(outer), depth) }
    }
}
