//! Expressions of a given type. Every compound one is in brackets, so it can stand anywhere.

use crate::policy::Writer;
use crate::scope::{PLAIN, Scope, Type};

/// The origins of every generated policy.
const ORIGINS: &[&str] = &["user", "known", "known", "listed", "user | known", "known | listed"];

/// The labels of every generated policy.
pub const LABELS: &[&str] = &["untrusted", "untrusted", "private", "secret"];

impl Writer<'_> {
    pub fn expr(&mut self, ty: Type, scope: &Scope, depth: usize) -> String {
        let Some(depth) = depth.checked_sub(1).filter(|_| !self.dice.percent(15)) else { return self.leaf(ty, scope) };
        let made = match self.dice.below(20) {
            0..=6 if scope.has_state => Some(self.query(ty, scope, depth, true)),
            7 | 8 => Some(self.query(ty, scope, depth, false)),
            9..=12 => self.of_any_type(ty, scope, depth),
            _ => None,
        };
        made.unwrap_or_else(|| self.operation(ty, scope, depth))
    }

    /// A name where there is one, and otherwise a literal.
    pub fn name(&mut self, ty: Type, scope: &Scope) -> String {
        if let Some(path) = self.dice.choose(scope.of_type(ty)) {
            return path.clone();
        }
        match (ty, self.json_of(ty, scope)) {
            (Type::String | Type::Int | Type::Number, Some(json)) => format!("as_{ty}({json})"),
            _ => self.literal(ty),
        }
    }

    /// A `json` path whose value mostly has that type.
    fn json_of<'s>(&mut self, ty: Type, scope: &'s Scope) -> Option<&'s String> {
        let field = if ty == Type::String { ".key" } else { ".n" };
        let likely = self.dice.choose(scope.of_type(Type::Json).filter(|path| path.ends_with(field)));
        likely.or_else(|| self.dice.choose(scope.of_type(Type::Json)))
    }

    fn leaf(&mut self, ty: Type, scope: &Scope) -> String {
        if ty == Type::Bool && self.dice.percent(80) {
            return self.comparison(scope, scope, 0);
        }
        if self.dice.percent(80) { self.name(ty, scope) } else { self.literal(ty) }
    }

    pub fn literal(&mut self, ty: Type) -> String {
        let pool: &[&str] = match ty {
            Type::Bool => &["true", "false"],
            Type::Int => &["0", "1", "1", "2", "2", "3", "5", "(-1)"],
            Type::Number => &["0.5", "1", "2.5", "4", "10", "(-1.5)", "CAP"],
            Type::Time => &[r#"time("2026-03-01T09:00:30Z")"#, r#"time("2026-03-01")"#],
            Type::Duration => &["0s", "500ms", "10s", "30s", "1m"],
            Type::List(Type::String) => &[r#"["a"]"#, r#"["a", "b"]"#, "keys(RATES)"],
            Type::List(_) => &["[1]", "[0, 2]", "range(3)"],
            _ => &[r#""a""#, r#""a""#, r#""b""#, r#""1""#, r#""get_a""#],
        };
        self.dice.pick(pool).to_owned()
    }

    /// A comparison whose sides read these scopes.
    pub fn comparison(&mut self, left: &Scope, right: &Scope, depth: usize) -> String {
        let ty = self.dice.pick(&[Type::Int, Type::Int, Type::Number, Type::String, Type::String, Type::Time]);
        let ty = if left.of_type(ty).next().is_some() { ty } else { Type::Int };
        let operators: &[_] = if ty == Type::String { &["==", "!="] } else { &["==", "!=", "<", "<=", ">", ">="] };
        let first = if depth == 0 { self.name(ty, left) } else { self.expr(ty, left, depth) };
        let second = match self.expr(ty, right, depth) {
            second if second == first => self.literal(ty),
            second => second,
        };
        format!("({first} {} {second})", self.dice.pick(operators))
    }

    /// The forms that exist for every type, if the scope has what they need.
    fn of_any_type(&mut self, ty: Type, scope: &Scope, depth: usize) -> Option<String> {
        let other = self.expr(ty, scope, depth);
        let paths = scope.paths.iter();
        Some(match self.dice.below(7) {
            0 => format!(
                "(if {} then {} else {other})",
                self.expr(Type::Bool, scope, depth),
                self.expr(ty, scope, depth)
            ),
            1 => format!("(try {} else {other})", self.expr(ty, scope, depth + 1)),
            2 => {
                let (path, _) =
                    self.dice.choose(paths.filter(|(_, it)| matches!(it, Type::Optional(it) if **it == ty)))?;
                format!("({path} ?? {other})")
            }
            3 => {
                let present = |(path, it): &(String, Type)| {
                    if let Type::Optional(it) = it { Some((path.clone(), **it)) } else { None }
                };
                let (path, inner) = self.dice.choose(paths.filter_map(present))?;
                let narrowed = self.expr(ty, &scope.clone().with(&path, inner), depth);
                match self.dice.below(4) {
                    0 if ty == Type::Bool => format!("({path} != null and {narrowed})"),
                    1 if ty == Type::Bool => format!("({path} == null or {narrowed})"),
                    _ => format!("(if {path} != null then {narrowed} else {other})"),
                }
            }
            4 => {
                let (path, _) = self.dice.choose(paths.filter(|(_, it)| matches!(it, Type::List(it) if **it == ty)))?;
                if self.dice.percent(50) {
                    format!("last({path})")
                } else {
                    format!("{path}[{}]", self.name(Type::Int, scope))
                }
            }
            5 if matches!(ty, Type::String | Type::Int | Type::Number) => format!("as_{ty}({})", self.json(scope)?),
            _ => {
                let callable = self.functions.iter().filter(|it| it.result == ty && (scope.has_state || !it.has_state));
                let function = self.dice.choose(callable)?.clone();
                let arguments: Vec<_> = function.parameters.iter().map(|ty| self.expr(*ty, scope, depth)).collect();
                format!("{}({})", function.name, arguments.join(", "))
            }
        })
    }

    pub fn json(&mut self, scope: &Scope) -> Option<String> {
        let path = self.dice.choose(scope.of_type(Type::Json))?;
        Some(format!("{path}{}", self.dice.pick(&["", "", "", "", "", ".key", ".n", "[0]"])))
    }

    /// An operator or a function that gives that type. A capital letter after `$` stands for an operand.
    pub fn operation(&mut self, ty: Type, scope: &Scope, depth: usize) -> String {
        if let Some(test) = (ty == Type::Bool).then(|| self.test(scope, depth)).flatten() {
            return test;
        }
        let templates: &[&str] = match ty {
            Type::Bool if self.dice.percent(12) => &[
                "path($p).under(cwd)",
                "path($p).under($p)",
                r#"path($p).under("a")"#,
                r#"path($p).glob("**/a")"#,
                "path($p).glob($p)",
                "(path($p) == path($p))",
                r#"url("https://" + $s + ".example").in_domain("a.example")"#,
                r#"url("http://" + $s).is_private"#,
                r#"sql("select " + $s).read_only"#,
                "shell($s).is_simple",
                r#"all(path(word).under(cwd) for it in shell($p + "; cd b; rm /work/a").commands for word in it.args)"#,
            ],
            Type::Bool if self.dice.percent(10) => &[
                "contains_words($S, $S)",
                r#"has_secret("AKIA" + $s.upper() + "QZ7T4WX2M5RB3KD")"#,
                "fits($S, Tag)",
                "fits([$N, $I], Counts)",
                r#"fits({ "key": $S, "n": $N }, Item)"#,
                "({ \"a\": $I } == { \"a\": $I })",
            ],
            Type::Number if self.dice.percent(12) => &[
                "sum(numbers($S + \" for 2.50\"))",
                "jackknife([$N, $N, 1, 2, 4], 0.25).high",
                "jackknife($C + $C, 0.4).low",
                "min($N, $N)",
                "max($I, $N, 1)",
                "round($N / 3, $I)",
                "($D / $D)",
            ],
            Type::Duration if self.dice.percent(25) => &["($D * $N)", "($D / $i)", "abs(-$D)"],
            Type::String if self.dice.percent(12) => {
                &["path($p).text", "path($p).name", r#"email($s + "@A.example").local"#, "shell($s).commands[0].name"]
            }
            Type::List(Type::String) if self.dice.percent(12) => {
                &[r#"urls($s + ".example/x")"#, r#"sql("table " + $s).tables"#, r#"shell("cd b; a >" + $s).writes"#]
            }
            Type::Bool => &[
                "($B and $B)",
                "($B and $B and $B)",
                "($B or $B)",
                "($B implies $B)",
                "(not $B)",
                "($B == $B)",
                "($I % 2 == 0)",
                "($S in $L)",
                "($I not in $C)",
                "($S in $M)",
                "($L == $L)",
                "($D <= $D)",
                "starts_with($S, $S)",
                "$S.ends_with($S)",
                "contains($S, $S)",
                r#"$S.matches(r"[ab]|\d+")"#,
            ],
            Type::Int => &[
                "($I + $I)",
                "($I - $I)",
                "($I * $I)",
                "($I % $i)",
                "(-$I)",
                "abs($I)",
                "len($S)",
                "len($L)",
                "sum($C)",
                "len($M)",
            ],
            Type::Number => &[
                "($N + $N)",
                "($N - $I)",
                "($N * $N)",
                "($N / $i)",
                "round($N, 0)",
                "number($s)",
                "$M[$s]",
                "sum(values($M))",
                "$I",
            ],
            Type::Time => &["($T + $D)", "($T - $D)", "$T", "time($s)"],
            Type::Duration => &["($T - $T)", "($D + $D)"],
            Type::List(Type::String) => &["[$S, $S]", "($L + $L)", "distinct($L)", r#"split($S, " ")"#, "keys($M)"],
            Type::List(_) => &["[$I, $I]", "($C + $C)", "distinct($C)", "range($I % 4)"],
            _ => &["($S + $S)", "lower($S)", "$S.upper()", "trim($S)", r#"{ "a": $S, "b": "a", "1": "b" }[$s]"#],
        };
        let mut pieces = self.dice.pick(templates).split('$');
        let mut text = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let (hole, rest) = piece.split_at(1);
            text += &self.operand(hole, scope, depth);
            text += rest;
        }
        text
    }

    /// A small letter is a plain name: a literal there would fail on every call, or on none.
    fn operand(&mut self, hole: &str, scope: &Scope, depth: usize) -> String {
        let ty = match hole {
            "i" => return self.dice.choose(scope.of_type(Type::Int)).map_or("2", String::as_str).to_owned(),
            "s" => return self.name(Type::String, scope),
            "p" => return self.input(scope),
            "M" => {
                return self
                    .dice
                    .choose(scope.of_type(Type::Map(&Type::Number)))
                    .map_or("RATES", String::as_str)
                    .to_owned();
            }
            "B" => Type::Bool,
            "I" => Type::Int,
            "N" => Type::Number,
            "T" => Type::Time,
            "D" => Type::Duration,
            "L" => Type::List(&Type::String),
            "C" => Type::List(&Type::Int),
            _ => Type::String,
        };
        self.expr(ty, scope, depth)
    }

    /// A string of one call, so that `path` knows its folder.
    pub fn input(&mut self, scope: &Scope) -> String {
        let inputs = scope.of_type(Type::String).filter(|path| path.contains("args.") || path.contains("result."));
        self.dice.choose(inputs).map_or(r#""a""#, String::as_str).to_owned()
    }

    /// The conditions that need something particular of the scope.
    fn test(&mut self, scope: &Scope, depth: usize) -> Option<String> {
        Some(match self.dice.below(12) {
            0..=3 => self.comparison(scope, scope, depth + 1),
            4 if scope.has_state => format!("tainted({})", self.dice.pick(LABELS)),
            5 if scope.has_state => self.origin_test(scope),
            6 => {
                let (json, ty) = (self.json(scope)?, self.dice.pick(&PLAIN[..7]));
                match self.dice.below(4) {
                    0 => format!("({json} == null)"),
                    1 => format!("({json} <= {})", self.expr(Type::Number, scope, depth)),
                    2 => format!("(({json} ?? 1) > 1)"),
                    _ => format!("({json} {} {})", self.dice.pick(&["==", "!="]), self.expr(ty, scope, depth)),
                }
            }
            7 => format!("({} == \"a\")", self.dice.choose(scope.of_type(Type::Enum))?),
            _ => return None,
        })
    }

    pub fn origin_test(&mut self, scope: &Scope) -> String {
        format!("({} from {})", self.data(scope), self.dice.pick(ORIGINS))
    }

    /// A value of any type, for `from`, `vouches` and `once per`.
    pub fn data(&mut self, scope: &Scope) -> String {
        let is_data = |(_, ty): &&(String, Type)| !matches!(ty, Type::Bool | Type::Duration);
        match (self.dice.below(10), self.dice.choose(scope.paths.iter().filter(is_data))) {
            (0..=3, Some((path, _))) => path.clone(),
            (4 | 5, _) => {
                let ty = self.dice.pick(&[Type::String, Type::Number, Type::List(&Type::String)]);
                self.expr(ty, scope, 1)
            }
            _ => self.name(Type::String, scope),
        }
    }
}
