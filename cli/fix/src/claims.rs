//! Patches for a violated property: the rule that would have stopped its counterexample.

use aura_contract::EventKind;
use aura_grammar::ast::{self, BinaryOp, ClauseKind, DeclarationKind, Expr, ExprKind, Generator};
use aura_grammar::statement::spell_name;
use aura_ir::property::Property;

use crate::patch::{Candidate, Draft};
use crate::syntax::{clauses, walk};
use crate::{Edit, edges};

/// Every patch worth trying, the smallest first.
pub fn candidates(draft: &Draft<'_>, property: &Property) -> Result<Vec<Candidate>, String> {
    let direct = direct(draft, property)?;
    let calls = counterexample(draft, property);
    // A negative number in the counterexample is most often the whole fault.
    let mut signs = Vec::new();
    for (tool, arguments) in &calls {
        let negative = arguments.iter().filter(|(_, value)| value.starts_with('-'));
        for (name, _) in negative {
            let sign =
                draft.new_rule(&spell_name(tool), "require", "positive", &format!("args.{} > 0", spell_name(name)));
            signs.extend(signs.iter().all(|it: &Candidate| it.title != sign.title).then_some(sign));
        }
    }
    let is_summed = draft.outcome.sources.iter().any(|file| file.text.contains("sum("));
    signs.retain(|_| is_summed);
    let both = signs.iter().flat_map(|sign| direct.iter().map(|rule| sign.and(rule))).collect::<Vec<_>>();
    Ok([signs, retries(draft, &calls), direct, both].concat())
}

/// The calls of the counterexample, each with its arguments as JSON.
fn counterexample(draft: &Draft<'_>, property: &Property) -> Vec<(String, Vec<(String, String)>)> {
    let report = draft.outcome.properties.iter().find(|report| report.name == property.name);
    let steps = report.and_then(|report| report.story.as_ref()).into_iter().flat_map(|story| &story.steps);
    let call = |kind: &EventKind<'_>| {
        let EventKind::Call { tool, args, .. } = kind else { return None };
        let members = aura_contract::json::members(args).ok()?.into_iter();
        Some((tool.to_string(), members.map(|(name, value)| (name.to_string(), value.to_owned())).collect()))
    };
    steps.filter_map(|step| call(&step.step.event.as_ref()?.kind)).collect()
}

/// Where the counterexample repeats a call, `retryable` may be what let it.
fn retries(draft: &Draft<'_>, calls: &[(String, Vec<(String, String)>)]) -> Vec<Candidate> {
    let repeated =
        draft.policy.nodes.iter().filter(|node| calls.iter().filter(|(tool, _)| node.name == *tool).count() > 1);
    let declarations =
        repeated.filter_map(|node| Some((node, draft.syntax.declaration_of(node).filter(|(file, _)| *file == 0)?.1)));
    let spent = declarations.flat_map(|(node, it)| clauses(it).iter().map(move |clause| (node, clause)));
    let unretried = |(node, clause): (&aura_ir::Node, &ast::Clause)| {
        let ClauseKind::Once { retryable: Some(word), .. } = &clause.kind else { return None };
        let range = draft.text[..word.start as usize].trim_end().len()..word.end as usize;
        Some(Candidate {
            title: format!("take `retryable` off `{}`", node.name),
            edits: vec![Edit { range, text: String::new() }],
        })
    };
    spent.filter_map(unretried).collect()
}

/// The patches that enforce the claim as it is stated.
pub fn direct(draft: &Draft<'_>, property: &Property) -> Result<Vec<Candidate>, String> {
    let Some(DeclarationKind::Prove(written)) = draft.syntax.around(property.span).map(|it| &it.kind) else {
        return Ok(Vec::new());
    };
    let source = Source { draft, file: property.span.file, name: &property.name };
    let (quote, name) = (|span| draft.quote(property.span.file, span), property.name.as_str());
    Ok(match &written.claim {
        ast::Claim::At { selector, condition } => source.at(&quote(selector.span), condition)?,
        ast::Claim::Always(condition) => source.always(condition)?,
        ast::Claim::Before(first, then) => {
            draft.rule(&quote(then.span), "require", name, &format!("succeeded {}", quote(first.span)))
        }
        ast::Claim::Excludes(one, other) => {
            let guard = |own: &ast::Selector, rival: &ast::Selector| {
                draft.rule(&quote(own.span), "require", name, &format!("not started {}", quote(rival.span)))
            };
            let (first, second) = (guard(one, other), guard(other, one));
            let both = first.iter().flat_map(|a| second.iter().map(|b| a.and(b))).collect::<Vec<_>>();
            [both, first, second].concat()
        }
        ast::Claim::LeadsTo(cause, effect) => {
            let (cause, effect) = (quote(cause.span), quote(effect.span));
            draft.rule(
                "end",
                "require",
                name,
                &format!("started {cause} implies succeeded {effect} since started {cause}"),
            )
        }
        ast::Claim::Terminates => edges::bounds(draft, None),
        ast::Claim::Ctl { .. } => {
            let report = draft.outcome.properties.iter().find(|report| report.name == property.name);
            edges::removals(draft, report.map_or(&[], |report| &report.path))
        }
        ast::Claim::Reachable(_) => return Err("only a wider policy could allow that call".into()),
        ast::Claim::Error => Vec::new(),
    })
}

/// A `sum`, `count`, `any` or `all` over earlier calls.
pub struct Query<'a> {
    function: &'a str,
    whole: &'a Expr,
    /// The entry's name, what is taken of it, and the filter.
    parts: Option<(&'a Expr, &'a Generator)>,
    events: &'a ast::Events,
    pub selector: &'a ast::Selector,
}

impl<'a> Query<'a> {
    pub fn of(whole: &'a Expr) -> Option<Self> {
        let ExprKind::Call { function, args, .. } = &whole.kind else { return None };
        let (parts, list) = match &args.first()?.kind {
            ExprKind::Comprehension { element, generators } if generators.len() == 1 => {
                (Some((&**element, &generators[0])), &generators[0].iterable)
            }
            _ => (None, &args[0]),
        };
        let ExprKind::Source(source) = &list.kind else { return None };
        let (ast::EventKind::Started(selector)
        | ast::EventKind::Succeeded(selector)
        | ast::EventKind::Running(selector)
        | ast::EventKind::Failed(selector)) = &source.events.kind
        else {
            return None;
        };
        Some(Self { function: &function.text, whole, parts, events: &source.events, selector })
    }

    /// A part of the query, said of the call in hand and not of an earlier one.
    fn of_this_call(&self, part: &Expr, draft: &Draft<'_>, file: u32) -> Option<String> {
        let entry = &self.parts?.1.variable.text;
        let (mut text, mut at) = (String::new(), part.span.start);
        let slice = |start, end| draft.outcome.sources.text(aura_ir::Span { file, start, end });
        for (expr, _) in walk(part) {
            let ExprKind::Field { base, field } = &expr.kind else { continue };
            if matches!(&base.kind, ExprKind::Name(name) if name.text == *entry) && base.span.start >= at {
                text += slice(at, base.span.start);
                at = ["args", "context"].contains(&field.text.as_str()).then_some(field.span.start)?;
            }
        }
        Some(text + slice(at, part.span.end))
    }

    /// What the call in hand adds to it.
    pub fn share(&self, draft: &Draft<'_>, file: u32) -> Option<String> {
        self.of_this_call(self.parts?.0, draft, file).filter(|_| self.function == "sum")
    }
}

/// The file that a property stands in.
struct Source<'a> {
    draft: &'a Draft<'a>,
    file: u32,
    name: &'a str,
}

impl Source<'_> {
    fn quote(&self, expr: &Expr) -> String {
        self.draft.quote(self.file, expr.span)
    }

    fn at(&self, selector: &str, condition: &Expr) -> Result<Vec<Candidate>, String> {
        let parts = if let ExprKind::And(parts) = &condition.kind { &parts[..] } else { &[] };
        let mut candidates: Vec<_> = spent_key(condition)
            .map(|key| self.draft.clause(selector, &format!("once per {}", self.quote(key))))
            .into_iter()
            .collect();
        for part in parts.iter().chain([condition]) {
            candidates.extend(match self.occasion(part) {
                _ if !mentions_approval(part) => self.draft.rule(selector, "require", self.name, &self.quote(part)),
                Some(occasion) if occasion.is_empty() => self.draft.rule(selector, "ask", self.name, "true"),
                Some(occasion) => self.draft.rule(selector, "ask", self.name, &occasion.join(" and ")),
                None => Vec::new(),
            });
        }
        if candidates.is_empty() { Err("to ask less often would widen the policy".into()) } else { Ok(candidates) }
    }

    /// The conditions under which a claim can hold only by `approved`.
    fn occasion(&self, claim: &Expr) -> Option<Vec<String>> {
        let operand =
            |text: String| if text.contains(" or ") || text.contains(" implies ") { format!("({text})") } else { text };
        match &claim.kind {
            ExprKind::Name(name) if name.text == "approved" => Some(Vec::new()),
            _ if !mentions_approval(claim) => Some(vec![operand(self.opposite(claim))]),
            ExprKind::Or(parts) => {
                parts.iter().map(|part| self.occasion(part)).collect::<Option<Vec<_>>>().map(|it| it.concat())
            }
            ExprKind::Binary { op: BinaryOp::Implies, left, right, .. } if !mentions_approval(left) => {
                Some([vec![operand(self.quote(left))], self.occasion(right)?].concat())
            }
            ExprKind::Binary { op: BinaryOp::Implies, left, right, .. } if self.opposite(left) == "approved" => {
                self.occasion(right)
            }
            _ => None,
        }
    }

    fn opposite(&self, expr: &Expr) -> String {
        let flipped = [("<", ">="), ("<=", ">"), ("==", "!="), ("in", "not in")];
        let flip = |op: &str| flipped.iter().find_map(|&(a, b)| (a == op).then_some(b).or((b == op).then_some(a)));
        match &expr.kind {
            ExprKind::Not(inner) => self.quote(inner),
            ExprKind::Binary { op, left, right, .. } if let Some(op) = flip(op.symbol()) => {
                format!("{} {op} {}", self.quote(left), self.quote(right))
            }
            ExprKind::Call { .. } | ExprKind::Field { .. } | ExprKind::Name(_) | ExprKind::Source(_) => {
                format!("not {}", self.quote(expr))
            }
            _ => format!("not ({})", self.quote(expr)),
        }
    }

    fn always(&self, condition: &Expr) -> Result<Vec<Candidate>, String> {
        let (draft, file) = (self.draft, self.file);
        let candidates = match &condition.kind {
            ExprKind::And(parts) => Some(parts.iter().filter_map(|part| self.always(part).ok()).flatten().collect()),
            ExprKind::Binary { op: op @ (BinaryOp::Less | BinaryOp::LessEqual), left, right, .. } => {
                self.cap(left, op.symbol(), right)
            }
            ExprKind::Binary { op: BinaryOp::Greater, left, right, .. } => self.cap(right, "<", left),
            ExprKind::Binary { op: BinaryOp::GreaterEqual, left, right, .. } => self.cap(right, "<=", left),
            ExprKind::Binary { op: BinaryOp::Implies, left, right, .. } => self.consequence(left, right),
            ExprKind::Not(inner) => Query::of(inner)
                .filter(|query| query.function == "any")
                .and_then(|query| self.of_every_call(&query, "not ")),
            _ => Query::of(condition)
                .filter(|query| query.function == "all")
                .and_then(|query| self.of_every_call(&query, "")),
        };
        let pair = match &condition.kind {
            ExprKind::Not(inner) if let ExprKind::And(pair) = &inner.kind => {
                pair.iter().filter_map(selector_of).collect()
            }
            _ => Vec::new(),
        };
        if let [one, other] = pair[..] {
            let guard = |own: ast::Span, rival| {
                draft.new_rule(
                    &draft.quote(file, own),
                    "require",
                    self.name,
                    &format!("not started {}", draft.quote(file, rival)),
                )
            };
            return Ok(vec![guard(one, other).and(&guard(other, one))]);
        }
        candidates.ok_or_else(|| "no rule on a call enforces a claim of this form".into())
    }

    /// A total stays under its bound if each call counts itself and all that have started.
    fn cap(&self, total: &Expr, op: &str, bound: &Expr) -> Option<Vec<Candidate>> {
        let (draft, file) = (self.draft, self.file);
        let named = draft.syntax.declarations().find_map(|(file, it)| match (&it.kind, &total.kind) {
            (DeclarationKind::Function(it), ExprKind::Call { function, args, .. })
                if it.name.text == function.text && args.is_empty() =>
            {
                Some((file, &it.body))
            }
            _ => None,
        });
        let (home, body) = named.unwrap_or((file, total));
        let query = Query::of(body)?;
        let selector = draft.quote(home, query.selector.span);
        let earlier =
            match query.events.kind {
                ast::EventKind::Succeeded(_) | ast::EventKind::Failed(_) => draft
                    .quote(home, query.whole.span)
                    .replacen(&draft.quote(home, query.events.span), &format!("started {selector}"), 1),
                _ => self.quote(total),
            };
        let rule = match (query.function, op) {
            ("count" | "len", "<=") => format!("{earlier} < {}", self.quote(bound)),
            ("count" | "len", _) => format!("{earlier} + 1 < {}", self.quote(bound)),
            _ => format!("{earlier} + {} {op} {}", query.share(draft, home)?, self.quote(bound)),
        };
        let filter = query.parts.and_then(|(_, generator)| query.of_this_call(generator.filter.as_ref()?, draft, home));
        let rule = filter.map_or(rule.clone(), |filter| format!("{filter} implies {rule}"));
        let mut rules = draft.rule(&selector, "require", self.name, &rule);
        let sign = query
            .share(draft, home)
            .map(|share| draft.new_rule(&selector, "require", "positive", &format!("{share} > 0")));
        rules.extend(sign.iter().flat_map(|sign| rules.iter().map(|rule| sign.and(rule))).collect::<Vec<_>>());
        Some(rules)
    }

    fn of_every_call(&self, query: &Query<'_>, sign: &str) -> Option<Vec<Candidate>> {
        let ((test, generator), draft) = (query.parts?, self.draft);
        let test = query
            .of_this_call(test, draft, self.file)
            .map(|test| if sign.is_empty() { test } else { format!("{sign}({test})") })?;
        let rule = match &generator.filter {
            Some(filter) => format!("{} implies {test}", query.of_this_call(filter, draft, self.file)?),
            None => test,
        };
        Some(draft.rule(&draft.quote(self.file, query.selector.span), "require", self.name, &rule))
    }

    /// `started A implies …` is a prerequisite of `A`, or a label that `A` gives.
    fn consequence(&self, cause: &Expr, effect: &Expr) -> Option<Vec<Candidate>> {
        let selector = self.draft.quote(self.file, selector_of(cause)?);
        Some(match &effect.kind {
            ExprKind::Call { function, args, .. } if function.text == "tainted" => {
                vec![self.draft.clause(&selector, &format!("taints {}", self.quote(args.first()?)))]
            }
            _ => self.draft.rule(&selector, "require", self.name, &self.quote(effect)),
        })
    }
}

fn selector_of(expr: &Expr) -> Option<ast::Span> {
    let ExprKind::Source(source) = &expr.kind else { return None };
    match &source.events.kind {
        ast::EventKind::Started(it)
        | ast::EventKind::Succeeded(it)
        | ast::EventKind::Failed(it)
        | ast::EventKind::Running(it) => Some(it.span),
        ast::EventKind::Said => None,
    }
}

fn mentions_approval(expr: &Expr) -> bool {
    walk(expr).iter().any(|(it, _)| matches!(&it.kind, ExprKind::Name(name) if name.text == "approved"))
}

/// The `args.k` of a claim that no earlier call had the same `k`.
fn spent_key(claim: &Expr) -> Option<&Expr> {
    let is_at_most_one = |bound: &Expr| matches!(&bound.kind, ExprKind::Number(it) if it == "0" || it == "1");
    let query = match &claim.kind {
        ExprKind::Not(inner) => Query::of(inner)?,
        ExprKind::Binary { left, right, .. } if is_at_most_one(right) => {
            walk(left).into_iter().find_map(|(it, _)| Query::of(it))?
        }
        _ => return None,
    };
    let (element, generator) = query.parts.filter(|_| query.function != "sum")?;
    let ExprKind::Binary { op: BinaryOp::Equal, left, right, .. } = &generator.filter.as_ref().unwrap_or(element).kind
    else {
        return None;
    };
    let is_own = |side: &&Expr| {
        !walk(side)
            .iter()
            .any(|(it, _)| matches!(&it.kind, ExprKind::Name(name) if name.text == generator.variable.text))
    };
    let is_plain =
        matches!(&generator.iterable.kind, ExprKind::Source(it) if it.within.is_none() && it.since.is_none());
    [&**left, &**right].into_iter().find(is_own).filter(|_| is_plain)
}
