//! Prints a tree with its grouping made explicit, so that tests can state trees briefly.

use aura_grammar::ast::*;

pub fn file(file: &File) -> Vec<String> {
    file.declarations.iter().map(declaration).collect()
}

fn join<T>(items: &[T], separator: &str, print: impl Fn(&T) -> String) -> String {
    items.iter().map(print).collect::<Vec<_>>().join(separator)
}

fn after<T>(words: &str, item: &Option<T>, print: impl Fn(&T) -> String) -> String {
    item.as_ref().map(|item| format!(" {words}{}", print(item))).unwrap_or_default()
}

fn flag(words: &str, span: &Option<Span>) -> String {
    after(words, span, |_| String::new())
}

fn name(name: &Name) -> String {
    name.text.clone()
}

fn string(string: &Str) -> String {
    format!("{:?}", string.value)
}

fn declaration(declaration: &Declaration) -> String {
    match &declaration.kind {
        DeclarationKind::Policy(policy) => format!("policy {}", policy.text),
        DeclarationKind::Import { path, prefix } => {
            format!("import {}{}", string(path), after("prefix ", prefix, string))
        }
        DeclarationKind::Const { name, ty: written, value } => {
            let written = written.as_ref().map(|written| format!(": {}", ty(written))).unwrap_or_default();
            format!("const {}{written} = {}", name.text, expr(value))
        }
        DeclarationKind::Override { name, value } => format!("override {} = {}", name.text, expr(value)),
        DeclarationKind::Type { name, ty: meaning } => format!("type {} = {}", name.text, ty(meaning)),
        DeclarationKind::Function(Function { name, params, body }) => {
            let params = params.as_ref().map_or("ERROR".to_owned(), |params| join(params, ", ", field));
            format!("fn {}({params}) = {}", name.text, expr(body))
        }
        DeclarationKind::Context(list) => format!("context {{{}}}", fields(list)),
        DeclarationKind::Label(label) => format!("label {}", label.text),
        DeclarationKind::Origin(origin) => format!("origin {}", origin.text),
        DeclarationKind::Effect(effect) => format!("effect {}", effect.text),
        DeclarationKind::Node(tool) => node(tool),
        DeclarationKind::Each { selector: nodes, clauses } => format!("each {}{}", selector(nodes), body(clauses)),
        DeclarationKind::Flow(flow) => {
            let missing = if flow.incomplete { " ERROR" } else { "" };
            format!("flow{} {{{}{missing}}}", after("", &flow.name, name), join(&flow.edges, "; ", edge))
        }
        DeclarationKind::Schema { path, name } => format!("import {} as {}", string(path), name.text),
        DeclarationKind::Calibration { name, path } => format!("calibration {} = {}", name.text, string(path)),
        DeclarationKind::Probe(Probe { name, params, result }) => {
            format!("probe {}({}){}", name.text, join(params, ", ", field), after("-> ", result, ty))
        }
        DeclarationKind::State { keys, .. } => format!("state {{{}}}", join(keys, "; ", state_key)),
        DeclarationKind::Workflow(Workflow { except, max_steps, edges, .. }) => {
            let limit = after("at most ", max_steps, |limit| format!("{} steps", expr(limit)));
            format!("workflow{}{limit} {{{}}}", after("except ", except, selector), join(edges, "; ", edge))
        }
        DeclarationKind::Prove(property) => format!("prove {}{}", property.name.text, claim(&property.claim)),
        DeclarationKind::Error => "ERROR".to_owned(),
    }
}

fn state_key(key: &StateKey) -> String {
    let (input, labels) =
        (key.input.map_or("", |_| "input "), join(&key.labels, "", |label| format!(" taints {}", label.text)));
    format!("{input}{}{}{labels}", field(&key.field), after("merged by ", &key.reducer, name))
}

fn node(node: &Node) -> String {
    let effects = join(&node.effects, "", |effect| format!("@{} ", effect.text));
    let targets = join(&node.targets, ", ", |target| match target {
        NodeTarget::Name(tool) => name(tool),
        NodeTarget::Glob(glob) => string(glob),
        NodeTarget::Rest(_) => "*".to_owned(),
    });
    let signature = match &node.signature {
        Signature::Absent => String::new(),
        Signature::Written(params) => format!("({})", fields(params)),
        Signature::Error(_) => "(ERROR)".to_owned(),
    };
    format!("{effects}node {targets}{signature}{}{}", after("-> ", &node.result, ty), body(&node.clauses))
}

fn body(clauses: &[Clause]) -> String {
    if clauses.is_empty() { String::new() } else { format!(" {{{}}}", join(clauses, "; ", clause)) }
}

fn clause(clause: &Clause) -> String {
    let rule = |keyword, rule: &Rule| {
        format!("{keyword} {}: {}{}", rule.name.text, expr(&rule.condition), after("else ", &rule.message, string))
    };
    match &clause.kind {
        ClauseKind::Require(inner) => rule("require", inner),
        ClauseKind::Ask(inner) => rule("ask", inner),
        ClauseKind::Ensure(inner) => rule("ensure", inner),
        ClauseKind::Once { key, across_sessions, retryable } => {
            format!(
                "once per {}{}{}",
                expr(key),
                flag("across sessions", across_sessions),
                flag("retryable", retryable)
            )
        }
        ClauseKind::Let { name, value, message } => {
            format!("let {} = {}{}", name.text, expr(value), after("else ", message, string))
        }
        ClauseKind::Is { effect, condition } => format!("is @{} if {}", effect.text, expr(condition)),
        ClauseKind::Taints { label, condition } => format!("taints {}{}", label.text, after("if ", condition, expr)),
        ClauseKind::Vouches { value, origin, condition } => {
            format!("vouches {} as {}{}", expr(value), origin.text, after("if ", condition, expr))
        }
        ClauseKind::Clears { label, condition } => format!("clears {}{}", label.text, after("if ", condition, expr)),
        ClauseKind::Waive { check, reason } => format!("waive {} {}", check.text, string(reason)),
        ClauseKind::Drops { paths, condition } => {
            format!("drops {}{}", join(paths, ", ", |path| join(path, ".", name)), after("if ", condition, expr))
        }
        ClauseKind::Masks { condition } => format!("masks secrets{}", after("if ", condition, expr)),
        ClauseKind::Step(clause) => step_clause(clause),
        ClauseKind::Error => "ERROR".to_owned(),
    }
}

fn step_clause(clause: &StepClause) -> String {
    let access = |word, is_inferred, keys| {
        format!("{}{word} {}", if is_inferred { "inferred " } else { "" }, join(keys, ", ", name))
    };
    match clause {
        StepClause::Reads { is_inferred, keys } => access("reads", *is_inferred, keys),
        StepClause::Writes { is_inferred, keys } => access("writes", *is_inferred, keys),
        StepClause::Retries(times) => format!("retries {}", expr(times)),
        StepClause::Attests(Attestation::Pure) => "attests pure".to_owned(),
        StepClause::Attests(Attestation::Remote) => "attests remote".to_owned(),
        StepClause::Attests(Attestation::Idempotent(key)) => format!("attests idempotent{}", after("by ", key, name)),
        StepClause::Attests(Attestation::CompensatedBy(node)) => format!("attests compensated by {}", node.text),
        StepClause::Attests(Attestation::Decreasing(key)) => format!("attests decreasing {}", key.text),
        StepClause::Attests(Attestation::Deterministic { seed, temperature }) => {
            format!("attests deterministic{}{}", after("seed ", seed, expr), after("temperature ", temperature, expr))
        }
    }
}

fn edge(edge: &Edge) -> String {
    let bound = after("at most ", &edge.at_most, |bound| format!("{} times", expr(bound)));
    let options = format!("{}{bound}{}", flag("on failure", &edge.on_failure), after("if ", &edge.guard, expr));
    let kind = match &edge.kind {
        EdgeKind::Plain => String::new(),
        EdgeKind::Fork(branch) => format!("fork{} ", after("", branch, |branch| format!("{}:", branch.text))),
        EdgeKind::Join => "join ".to_owned(),
    };
    let targets: Vec<_> = edge.to.iter().zip(&edge.fans_out).collect();
    let targets = join(&targets, ", ", |(to, each)| format!("{}{}", if **each { "each " } else { "" }, to.text));
    format!("{kind}{} -> {targets}{options}", join(&edge.from, ", ", name))
}

fn claim(claim: &Claim) -> String {
    match claim {
        Claim::At { selector: nodes, condition } => format!(" at {}: {}", selector(nodes), expr(condition)),
        Claim::Always(condition) => format!(": always {}", expr(condition)),
        Claim::Before(a, b) => format!(": {} before {}", selector(a), selector(b)),
        Claim::Excludes(a, b) => format!(": {} excludes {}", selector(a), selector(b)),
        Claim::LeadsTo(a, b) => format!(": {} leads_to {}", selector(a), selector(b)),
        Claim::Reachable(nodes) => format!(": reachable {}", selector(nodes)),
        Claim::Terminates => ": terminates".to_owned(),
        Claim::Ctl { flow, formula: claim } => {
            format!(": ctl{} {}", after("", flow, |flow| format!("{}:", flow.text)), formula(claim))
        }
        Claim::Error => ": ERROR".to_owned(),
    }
}

fn formula(whole: &Formula) -> String {
    let letter = |quantifier: &Quantifier| if *quantifier == Quantifier::All { 'A' } else { 'E' };
    match &whole.kind {
        FormulaKind::Atom(atom) => name(atom),
        FormulaKind::Not(p) => format!("(not {})", formula(p)),
        FormulaKind::And(chain) => format!("({})", join(chain, " and ", formula)),
        FormulaKind::Or(chain) => format!("({})", join(chain, " or ", formula)),
        FormulaKind::Implies(p, q) => format!("({} implies {})", formula(p), formula(q)),
        FormulaKind::Next(paths, p) => format!("({}X {})", letter(paths), formula(p)),
        FormulaKind::Finally(paths, p) => format!("({}F {})", letter(paths), formula(p)),
        FormulaKind::Globally(paths, p) => format!("({}G {})", letter(paths), formula(p)),
        FormulaKind::Until(paths, p, q) => format!("{}[{} U {}]", letter(paths), formula(p), formula(q)),
        FormulaKind::Error => "ERROR".to_owned(),
    }
}

fn ty(whole: &Type) -> String {
    match &whole.kind {
        TypeKind::Named(named) => name(named),
        TypeKind::List(element) => format!("[{}]", ty(element)),
        TypeKind::Map(value) => format!("map[{}]", ty(value)),
        TypeKind::Record(list) => format!("{{{}}}", fields(list)),
        TypeKind::Enum(members) => format!("({})", join(members, " | ", string)),
        TypeKind::Optional(inner) => format!("{}?", ty(inner)),
        TypeKind::Error => "ERROR".to_owned(),
    }
}

fn fields(list: &Fields) -> String {
    let missing = if list.incomplete { "ERROR" } else { "" };
    format!("{}{}{missing}", join(&list.fields, ", ", field), flag("..", &list.open))
}

fn field(field: &Field) -> String {
    format!("{}: {}", field.name.text, ty(&field.ty))
}

fn expr(whole: &Expr) -> String {
    match &whole.kind {
        ExprKind::Null => "null".to_owned(),
        ExprKind::Bool(value) => value.to_string(),
        ExprKind::Number(text) => text.clone(),
        ExprKind::Duration { amount, unit } => format!("<{amount} of {}ms>", unit.milliseconds()),
        ExprKind::String(value) => format!("{value:?}"),
        ExprKind::Name(variable) => name(variable),
        ExprKind::List(elements) => format!("[{}]", join(elements, ", ", expr)),
        ExprKind::Map(entries) => {
            format!("{{{}}}", join(entries, ", ", |(key, value)| format!("{}: {}", expr(key), expr(value))))
        }
        ExprKind::Comprehension { element, generators } => {
            format!("[{} {}]", expr(element), join(generators, " ", generator))
        }
        ExprKind::Field { base, field } => format!("{}.{}", expr(base), field.text),
        ExprKind::Index { base, index } => format!("{}[{}]", expr(base), expr(index)),
        ExprKind::Call { function, args, method } => {
            format!("{}{}({})", if *method { "method " } else { "" }, function.text, join(args, ", ", expr))
        }
        ExprKind::Negate(operand) => format!("(-{})", expr(operand)),
        ExprKind::Not(operand) => format!("(not {})", expr(operand)),
        ExprKind::And(chain) => format!("({})", join(chain, " and ", expr)),
        ExprKind::Or(chain) => format!("({})", join(chain, " or ", expr)),
        ExprKind::Binary { op, left, right, .. } => format!("({} {} {})", expr(left), op.symbol(), expr(right)),
        ExprKind::From { value, origins } => format!("({} from {})", expr(value), join(origins, " | ", name)),
        ExprKind::If { condition, then, otherwise } => {
            format!("(if {} then {} else {})", expr(condition), expr(then), expr(otherwise))
        }
        ExprKind::Try { body, fallback } => format!("(try {} else {})", expr(body), expr(fallback)),
        ExprKind::Source(source) => {
            let modifiers = [
                flag("across sessions", &source.across_sessions),
                after("since ", &source.since, events),
                after("within ", &source.within, expr),
            ];
            format!("({}{})", events(&source.events), modifiers.concat())
        }
        ExprKind::Error => "ERROR".to_owned(),
    }
}

fn generator(generator: &Generator) -> String {
    format!("for {} in {}{}", generator.variable.text, expr(&generator.iterable), after("if ", &generator.filter, expr))
}

fn events(events: &Events) -> String {
    match &events.kind {
        EventKind::Started(nodes) => format!("started {}", selector(nodes)),
        EventKind::Running(nodes) => format!("running {}", selector(nodes)),
        EventKind::Succeeded(nodes) => format!("succeeded {}", selector(nodes)),
        EventKind::Failed(nodes) => format!("failed {}", selector(nodes)),
        EventKind::Said => "said".to_owned(),
    }
}

fn selector(selector: &Selector) -> String {
    join(&selector.items, " | ", |item| match item {
        SelectorItem::Name(node) => name(node),
        SelectorItem::Glob(glob) => string(glob),
        SelectorItem::Effect(effect) => format!("@{}", effect.text),
        SelectorItem::All(_) => "*".to_owned(),
    })
}
