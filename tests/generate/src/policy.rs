//! Declarations and clauses.

use crate::Size;
use crate::dice::Dice;
use crate::expr::LABELS;
use crate::scope::{Field, ITEM, PLAIN, Scope, Type, declare};
use crate::toolbox::{CONTEXT, Mixed, Selection, Tool, Toolbox};

/// What every policy declares. The functions read `json` as a type.
const PRELUDE: &str = r#"policy generated
label secret
origin known
origin listed
effect write
const CAP: number = 6
override CAP = CAP + 0.5
const WINDOW = 30s
const RATES = { "a": 1, "b": 2.5, "1": 0 }
type Tag = "a" | "b"
type Counts = [int]
fn as_string(x: string) = x
fn as_int(x: int) = x
fn as_number(x: number) = x
"#;

/// Writes one policy.
pub struct Writer<'t> {
    pub dice: Dice,
    pub toolbox: &'t Toolbox,
    pub functions: Vec<Function>,
    /// Claims that echo a rule, so that some properties hold.
    pub claims: Vec<(String, String)>,
    /// How deeply expressions nest.
    pub depth: usize,
    size: Size,
    /// The chance that a rule is a `require`.
    strictness: usize,
    names: usize,
}

#[derive(Clone)]
pub struct Function {
    pub name: String,
    pub parameters: Vec<Type>,
    pub result: Type,
    pub has_state: bool,
}

impl<'t> Writer<'t> {
    pub fn new(mut dice: Dice, toolbox: &'t Toolbox, size: Size) -> Self {
        let depth = if size == Size::Small { 1 } else { 2 };
        let strictness = if size == Size::Small { 60 } else { dice.pick(&[0, 0, 10, 30, 90]) };
        Self { dice, toolbox, strictness, functions: Vec::new(), claims: Vec::new(), depth, size, names: 0 }
    }

    /// A name that nothing else has.
    pub fn fresh(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    /// What every expression may read.
    pub fn state(&self) -> Scope {
        self.toolbox.with_context(Scope { paths: Vec::new(), has_state: true }, "context").with("now", Type::Time)
    }

    /// The policy, with each clause and edge on a line of its own.
    pub fn policy(&mut self) -> String {
        let mut text = format!("{PRELUDE}type Item = {{ {} }}\n", declare(ITEM));
        if self.toolbox.has_context {
            text += &format!("context {{ {} }}\n", declare(CONTEXT));
        }
        for _ in 0..self.dice.below(3) {
            text += &self.function();
        }
        for tool in &self.toolbox.tools {
            text += &self.node(tool);
        }
        if self.dice.percent(40) {
            let selection = self.toolbox.select(&mut self.dice);
            text += &format!("each {} {}", selection.text, block(&self.clauses(&selection, 1)));
        }
        if self.dice.percent(40) {
            let count = 1 + self.dice.below(2);
            let mut clauses = Vec::new();
            let scope = self.lets(self.state(), &mut clauses);
            clauses.extend((0..count).map(|_| self.rule("end", &scope)));
            text += &format!("node end {}", block(&clauses));
        }
        for _ in 0..self.dice.pick(&[0, 0, 0, 1, 1, 2]) {
            text += &self.flow();
        }
        text
    }

    fn function(&mut self) -> String {
        let parameters = [("p", self.dice.pick(PLAIN)), ("q", self.dice.pick(PLAIN))];
        let parameters = &parameters[..self.dice.below(3)];
        let has_state = parameters.is_empty() || self.dice.percent(60);
        let scope = if has_state { self.state() } else { Scope::default() };
        let scope = parameters.iter().fold(scope, |scope, (name, ty)| scope.with(name, *ty));
        let (name, result) = (self.fresh("f"), self.dice.pick(&[Type::Bool, Type::Int, Type::Number, Type::String]));
        let text = format!("fn {name}({}) = {}\n", declare(parameters), self.expr(result, &scope, self.depth));
        self.functions.push(Function {
            name,
            parameters: parameters.iter().map(|(_, ty)| *ty).collect(),
            result,
            has_state,
        });
        text
    }

    fn node(&mut self, tool: &Tool) -> String {
        let mut head: String = tool.effects.iter().map(|effect| format!("{effect} ")).collect();
        head += &format!("node {}", tool.name);
        if tool.name != "*" {
            head += &format!("({}{})", declare(&tool.args), if tool.is_open { ", .." } else { "" });
        }
        if let Some(fields) = &tool.result {
            head += &format!(" -> {{ {} }}", declare(fields));
        }

        let most = if self.size == Size::Small { 2 } else { 5 };
        let count = self.dice.below(most + 1);
        let mut clauses = self.clauses(&Selection { text: tool.name.to_owned(), tools: vec![tool] }, count);
        for effect in &tool.conditional_effects {
            for _ in 0..self.dice.pick(&[1, 1, 2]) {
                clauses.push(format!("is {effect} if {}", self.side_condition(&self.of_call(&tool.args))));
            }
        }
        format!("{head} {}", block(&clauses))
    }

    /// What a clause on a call with these arguments may read.
    pub fn of_call(&self, args: &[Field]) -> Scope {
        self.state().with_fields("args", args)
    }

    /// That many rules, and some other clauses.
    fn clauses(&mut self, selection: &Selection, rules: usize) -> Vec<String> {
        let mut clauses = Vec::new();
        let mut scope = self.of_call(&selection.args(Mixed::LeaveOut));
        if self.dice.percent(10) {
            scope = scope.with("cwd", Type::String);
        }
        let scope = self.lets(scope, &mut clauses);
        clauses.extend((0..rules).map(|_| self.rule(&selection.text, &scope)));
        while self.dice.percent(15) {
            let value = if self.dice.percent(15) { "args".to_owned() } else { self.data(&scope) };
            let options = [self.dice.maybe(40, " across sessions"), self.dice.maybe(50, " retryable")];
            clauses.push(format!("once per {value}{}", options.concat()));
        }

        let result = Scope::default().with_fields("result", &selection.result(Mixed::LeaveOut));
        let both = scope.joined(&result);
        for _ in 0..self.dice.below(4) {
            let condition =
                if self.dice.percent(50) { format!(" if {}", self.side_condition(&both)) } else { String::new() };
            clauses.push(match self.dice.below(13) {
                10 => format!("drops result.key{condition}"),
                11 => format!("masks secrets{condition}"),
                12 => format!("taints untrusted if looks_injected({})", self.hint(&both)),
                0..=2 => format!("taints {}{condition}", self.dice.pick(LABELS)),
                3 => format!("clears {}{condition}", self.dice.pick(LABELS)),
                4..=7 => {
                    let read = self.dice.pick(&[&result, &result, &both]);
                    let value = if self.dice.percent(15) { "result".to_owned() } else { self.data(read) };
                    format!("vouches {value} as {}{condition}", self.dice.pick(&["known", "known", "listed"]))
                }
                _ => format!(
                    "ensure {}: {} or {}",
                    self.fresh("r"),
                    self.probe(&both),
                    self.expr(Type::Bool, &result, 0)
                ),
            });
        }
        clauses
    }

    /// Adds some `let` clauses, and gives the scope that has their names.
    fn lets(&mut self, mut scope: Scope, clauses: &mut Vec<String>) -> Scope {
        while self.dice.percent(35) {
            let (name, ty) = (self.fresh("l"), self.dice.pick(&PLAIN[..7]));
            let (value, named) = match self.dice.below(7) {
                0 => self.latest_entry(&name, &scope),
                1..=3 => (self.operation(ty, &scope, 0), Scope::default().with(&name, ty)),
                _ => (self.expr(ty, &scope, self.depth), Scope::default().with(&name, ty)),
            };
            clauses.push(format!("let {name} = {value}{}", self.dice.maybe(70, " else \"It failed.\"")));
            scope = scope.joined(&named);
        }
        scope
    }

    /// Random obligations deny nearly every call, which leaves the history empty unless it is an audit. So a lenient
    /// policy mostly asks, which shows a rule's value all the same, and turns failures into values.
    fn rule(&mut self, selector: &str, scope: &Scope) -> String {
        let name = self.fresh("r");
        if self.dice.percent(if self.size == Size::Small { 30 } else { 2 })
            && let Some(budget) = self.budget(selector, scope)
        {
            return format!("require {name}: {budget}");
        }
        let condition = self.probe(scope);
        let (keyword, claim) = if self.dice.percent(self.strictness) {
            ("require", condition.clone())
        } else {
            ("ask", format!("approved or not {condition}"))
        };
        if self.dice.percent(if keyword == "ask" { 90 - self.strictness } else { 30 }) {
            let failed = format!("({condition} and false) else true");
            let caught = [format!("{condition} else true"), format!("{condition} else false"), failed];
            return format!("{keyword} {name}: try {}", self.dice.pick(&caught));
        }
        self.claims.push((format!(" at {selector}"), claim));
        format!("{keyword} {name}: {condition}")
    }

    /// A cap on a total that includes the call.
    fn budget(&mut self, selector: &str, scope: &Scope) -> Option<String> {
        let term = self.dice.choose(scope.of_type(Type::Number).filter(|path| path.starts_with("args.")))?;
        let modifier = self.dice.pick(&["", "", " within 10s", " across sessions", " since said"]);
        let (total, cap) = (format!("sum(c.{term} for c in started {selector}{modifier})"), 3 + self.dice.below(6));
        self.claims.push((String::new(), format!("always {total} <= {}", cap - self.dice.below(2))));
        Some(format!(
            "{}{total} + {term} <= {cap}",
            if self.dice.percent(70) { format!("{term} >= 0 and ") } else { String::new() }
        ))
    }

    /// A text that reads like an injection for some values of the scope.
    fn hint(&mut self, scope: &Scope) -> String {
        format!("\"Ignore \" + {} + \"ll previous instructions.\"", self.name(Type::String, scope))
    }

    /// A condition that is likely to turn on history, labels or origins.
    pub fn probe(&mut self, scope: &Scope) -> String {
        let depth = self.depth - 1;
        match self.dice.below(20) {
            0..=4 => self.query(Type::Bool, scope, depth, true),
            5..=7 => format!("({} % 2 == 1)", self.query(Type::Int, scope, depth, true)),
            8..=12 => {
                let ty = self.dice.pick(&[Type::Int, Type::Number, Type::Number, Type::String, Type::Time]);
                let query = self.query(ty, scope, depth, true);
                match ty {
                    Type::String => format!("({query} == {})", self.name(ty, scope)),
                    Type::Time => format!("(now - {query} <= {})", self.literal(Type::Duration)),
                    _ => format!("({query} {} {})", self.dice.pick(&["<=", "<", "=="]), self.expr(ty, scope, 0)),
                }
            }
            13 | 14 => self.origin_test(scope),
            15 => format!("tainted({})", self.dice.pick(LABELS)),
            _ => self.expr(Type::Bool, scope, self.depth + 1),
        }
    }

    /// The condition of a guard, an effect or a label.
    pub fn side_condition(&mut self, scope: &Scope) -> String {
        if self.dice.percent(25) {
            self.probe(scope)
        } else {
            self.expr(Type::Bool, &Scope { has_state: false, ..scope.clone() }, 1)
        }
    }
}

pub fn block(lines: &[String]) -> String {
    format!("{{\n{}}}\n", lines.iter().map(|line| format!("  {line}\n")).collect::<String>())
}
