//! Random policies of the kinds that people write, with claims that follow from the rules or only just fail to.
//!
//! Every policy has the tools `a`, `b` and `c`, with one signature, so that one adversary can play them all.

use fastrand::Rng;

use super::query::{Query, SAME_KEY, pick};

const PREAMBLE: &str = "context { user: string }\norigin known\neffect costly\n\
    type Answer = { ok: bool, k: string, n: number }\n";
const TOOLS: [&str; 3] = ["a", "b", "c"];

/// The source of the policy for this seed, properties included.
pub fn policy(seed: u64) -> String {
    let themes = [budget, evidence, flow, labels, once, origins, arithmetic, effects, timing, flow, results, labels];
    let mut draft =
        Draft { rng: Rng::with_seed(seed), clauses: Default::default(), rest: Vec::new(), claims: Vec::new() };
    themes[seed as usize % themes.len()](&mut draft);
    if draft.rng.usize(..4) == 0 {
        // A second theme's rules restrict the sessions, and its claims would only repeat another seed's.
        let claims = draft.claims.len();
        pick(&mut draft.rng, &[once, labels, results, flow])(&mut draft);
        draft.claims.truncate(claims);
    }
    let node = |(name, clauses): (&&str, &Vec<String>)| {
        format!("node {name}(k: string, n: number) -> Answer {{\n{}}}\n", clauses.concat())
    };
    let proves = draft.claims.iter().enumerate().map(|(number, claim)| format!("prove p{number}{claim}\n"));
    let nodes = TOOLS.iter().zip(&draft.clauses).map(node);
    [PREAMBLE.to_owned()].into_iter().chain(nodes).chain(draft.rest).chain(proves).collect()
}

struct Draft {
    rng: Rng,
    clauses: [Vec<String>; 3],
    rest: Vec<String>,
    claims: Vec<String>,
}

impl Draft {
    fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        pick(&mut self.rng, options)
    }

    /// Adds a clause, in which `NAME` stands for a fresh name.
    fn clause(&mut self, tool: &str, clause: &str) {
        let clauses = &mut self.clauses[TOOLS.iter().position(|name| *name == tool).unwrap_or_default()];
        clauses.push(format!("  {}\n", clause.replace("NAME", &format!("r{}", clauses.len()))));
    }

    fn one_of(&mut self, tool: &str, clauses: &[&str]) {
        let clause = self.pick(clauses);
        self.clause(tool, clause);
    }

    /// Adds claims, each of which is what follows the name in a `prove`.
    fn claims(&mut self, claims: &[&str]) {
        self.claims.extend(claims.iter().copied().map(str::to_owned));
    }

    fn query(&mut self, state: &'static str, selector: &'static str) -> Query {
        Query::near(&mut self.rng, state, selector)
    }
}

fn budget(draft: &mut Draft) {
    let (query, limit) = (draft.query("started", "a"), draft.pick(&[2, 3, 4]));
    let (total, own) = draft.pick(&[("sum(c.args.n", "args.n"), ("count(c", "1")]);
    let is_keyed = draft.rng.usize(..4) == 0;
    let query = if is_keyed { Query { filter: SAME_KEY, ..query } } else { query };
    draft.clause("a", &format!("require NAME: {total} {query}) + {own} <= {limit}"));
    draft.one_of("a", &["require NAME: args.n > 0", "require NAME: args.n >= 0", "require NAME: args.n >= -1"]);
    for _ in 0..5 {
        let (other, bound) = (query.or_changed(&mut draft.rng), draft.pick(&["<=", "<=", "<=", "<=", "<"]));
        draft.claims.push(if other.filter == SAME_KEY {
            format!(" at a: {total} {other}) + {own} {bound} {limit}")
        } else {
            format!(": always {total} {other}) {bound} {limit}")
        });
    }
}

fn evidence(draft: &mut Draft) {
    let query = draft.query("succeeded", "a");
    let query = if draft.rng.bool() { Query { filter: SAME_KEY, ..query } } else { query };
    let form = draft.pick(&[
        "any(true §)",
        "any(true §)",
        "not any(true §)",
        "not any(true §)",
        "last(c §).args.n > 1",
        "all(c.args.n <= args.n §)",
        "(max(c.args.n §) ?? 0) > 1",
    ]);
    draft.clause("c", &format!("require NAME: {}", form.replace('§', &query.to_string())));
    for _ in 0..6 {
        let other = form.replace('§', &query.changed(&mut draft.rng).to_string());
        draft.claims.push(format!(" at c: {other}"));
    }
    draft.claims(&[": a before c", ": reachable c", ": a excludes c"]);
}

/// The modifiers of a source, against other ways to say much the same.
fn timing(draft: &mut Draft) {
    let states = ["started", "succeeded", "failed"];
    let (state, reset) = (draft.pick(&states), draft.pick(&states));
    draft.clause("c", &format!("require NAME: {state} a within 10s"));
    let (is_latest, since) = ("started a and last(started a | b).node == \"a\"", format!("started a since {reset} b"));
    let other = draft.pick(&states);
    draft.claims.extend([
        format!(" at c: any(now - c.at <= 10s for c in {other} a)"),
        format!(" at c: any(now - c.at < 10s for c in {state} a)"),
        format!(" at b: any(now - c.at <= 10s for c in {state} a) implies {other} a within 10s"),
        format!(": always {is_latest} implies {since}"),
        format!(": always {since} implies {is_latest}"),
        format!(": always {since} implies not running b"),
        format!(": always {state} a since said implies not said or last({state} a).at >= last(said).at"),
    ]);
}

fn once(draft: &mut Draft) {
    let (scope, retry) = (draft.pick(&["", " across sessions"]), draft.pick(&["", " retryable"]));
    draft.clause("a", &format!("once per args.k{scope}{retry}"));
    for state in ["started", "succeeded", "running", "failed"] {
        let query =
            Query { filter: SAME_KEY, scope: draft.pick(&["", " across sessions"]), ..Query::plain(state, "a") };
        draft.claims.push(format!(" at a: not any(true {query})"));
    }
    draft.claims(&[
        ": always count(c for c in succeeded a if c.args.k == \"x\") <= 1",
        ": always count(running a) <= 1",
    ]);
}

fn labels(draft: &mut Draft) {
    draft.one_of("a", &["taints private", "taints private if result.n < 0", "taints private if args.n > 1"]);
    draft.one_of("a", &["", "ensure NAME: result.n > 0"]);
    draft.one_of("b", &["", "clears private", "clears private", "clears private if result.ok"]);
    draft.one_of("c", &["require NAME: not tainted(private)", "ask NAME: tainted(private)"]);
    draft.claims(&[
            ": always tainted(private) implies succeeded a",
            ": always tainted(private) implies succeeded a or failed a",
            ": always tainted(private) implies started a",
": always not tainted(private)",
": always succeeded b and not failed a and last(succeeded a | b).node == \"b\" implies not tainted(private)",
            ": always succeeded a implies tainted(private)",
            ": always failed a implies tainted(private) or succeeded b",
            ": always succeeded a implies tainted(private) or succeeded b",
            ": always succeeded a since succeeded b implies tainted(private)",
            ": always succeeded b since started a implies not tainted(private)",
            ": always succeeded b since succeeded a implies failed a or not tainted(private)",
            ": always succeeded b and not failed a and not running a implies not tainted(private) or succeeded a since started b",
            " at c: approved or not succeeded a or succeeded b",
            " at c: approved or not tainted(private)",
            " at c: not tainted(private)",
        ],
    );
}

fn origins(draft: &mut Draft) {
    draft.one_of(
        "a",
        &["vouches result.k as known", "vouches result.k as known if result.ok", "vouches args.k as known"],
    );
    draft.one_of("b", &["", "taints untrusted", "taints untrusted"]);
    draft.one_of("c", &["require NAME: args.k from known", "require NAME: args.k from known | user"]);
    draft.claims(&[
            " at c: any(c.result.k == args.k for c in succeeded a)",
            " at c: any(c.args.k == args.k for c in succeeded a)",
            " at c: any(c.result.k == args.k and c.result.ok for c in succeeded a) or said",
            " at c: args.k from known | user",
            " at c: succeeded a or said",
            " at b: any(c.result.k == args.k and c.result.ok for c in succeeded a) and args.k != \"\" implies args.k from known",
            " at b: any(c.result.k == args.k for c in succeeded a) implies args.k from known",
            " at b: any(c.args.k == args.k for c in succeeded a) and args.k != \"\" implies args.k from known",
            " at b: args.k from known implies succeeded a",
        ],
    );
}

fn flow(draft: &mut Draft) {
    let mut edges = vec![("start", "a"), ("a", "b"), (draft.pick(&["a", "b"]), "c")];
    edges.extend((0..draft.rng.usize(..4)).map(|_| (draft.pick(&TOOLS), draft.pick(&TOOLS))));
    edges.extend(draft.rng.bool().then(|| (draft.pick(&TOOLS), "end")));
    edges.sort_unstable();
    edges.dedup();
    let mut text = format!("flow f{} {{\n", draft.rest.len());
    for (from, to) in edges {
        let failure = if from == to || from == "start" { "" } else { draft.pick(&["", "", "", " on failure"]) };
        let bound = if to <= from { draft.pick(&["", " at most 1 times", " at most 2 times"]) } else { "" };
        let guard = if to == "end" { "" } else { draft.pick(&["", "", "", "", " if args.n > 0"]) };
        text += &format!("  {from} -> {to}{failure}{bound}{guard}\n");
    }
    draft.rest.push(text + "}\n");
    for _ in 0..7 {
        let mut tools = TOOLS;
        draft.rng.shuffle(&mut tools);
        let ([one, other, _], most) = (tools, draft.rng.usize(1..4));
        let claim = match draft.rng.usize(..8) {
            0 | 1 => format!(": {} before {}", one.min(other), one.max(other)),
            2 => format!(": {one} {} {other}", draft.pick(&["excludes", "leads_to"])),
            3 | 4 => format!(": always count(started {one}{}) <= {most}", draft.pick(&["", " since succeeded end"])),
            5 => format!(" at {one}: not running {}", draft.pick(&TOOLS)),
            6 => format!(" at {one}: {}", draft.pick(&["args.n > 0", "not failed a", "failed a or failed b"])),
            _ => format!(": reachable {one}"),
        };
        draft.claims.push(claim);
    }
}

fn arithmetic(draft: &mut Draft) {
    let terms = ["args.n", "args.n + 1", "args.n * 2", "args.n * 0.5", "args.n / 2", "abs(args.n)", "round(args.n, 0)"];
    let (term, order, bound) = (draft.pick(&terms), draft.pick(&["<", "<=", ">", ">="]), draft.pick(&["0", "1", "2"]));
    let test = format!("{term} {order} {bound}");
    let rule =
        draft.pick(&["require NAME: §", "require NAME: §", "require NAME: try § else true", "ask NAME: not (§)"]);
    draft.clause("a", &rule.replace('§', &test));
    let excuse = if rule.starts_with("ask") { "approved or " } else { "" };
    for _ in 0..6 {
        let claim = match draft.rng.usize(..5) {
            0 | 1 => format!("{} {order} {bound}", draft.pick(&terms)),
            2 => format!("{term} {} {bound}", draft.pick(&["<", "<=", ">", ">=", "!="])),
            3 => format!("{term} {order} {}", draft.pick(&["-1", "0", "1", "2", "3"])),
            _ => draft
                .pick(&["args.n + args.n - args.n == args.n", "args.n * 0.5 * 2 == args.n", "args.n == args.n"])
                .into(),
        };
        draft.claims.push(format!(" at a: {excuse}{claim}"));
    }
    draft.claims(&[" at b: try args.n * 0.5 * 2 <= args.n else true"]);
}

fn effects(draft: &mut Draft) {
    draft.one_of("a", &["is @costly if args.n > 1", "is @costly if args.n >= 1", "is @costly if args.k == \"x\""]);
    draft.one_of("b", &["is @costly if true", "is @costly if args.n > 2", "is @costly if started a"]);
    let rule = draft.pick(&["require few: count(started @costly) < 2", "ask seen: true", "require small: args.n <= 2"]);
    draft.rest.push(format!("each @costly {{ {rule} }}\n"));
    draft.claims(&[
        ": always count(started @costly) <= 2",
        ": always count(started a) <= 2",
        ": always count(c for c in started a if (try c.args.n > 1 else false)) <= 2",
        " at @costly: approved",
        " at @costly: args.n <= 2",
        " at a: approved or args.n <= 1",
        " at a: args.n <= 2",
        " at b: approved or args.n <= 2",
        " at b: started a implies approved",
    ]);
}

fn results(draft: &mut Draft) {
    draft.one_of(
        "a",
        &[
            "ensure NAME: result.n <= args.n",
            "ensure NAME: result.ok",
            "ensure NAME: not succeeded a",
            "ensure NAME: running a",
        ],
    );
    draft.one_of(
        "a",
        &["", "require NAME: args.n <= 2", "ensure NAME: count(running a) == 1", "ensure NAME: not started b"],
    );
    draft.claims(&[
        ": always all(c.result.n <= 2 for c in succeeded a)",
        ": always all(c.result.n <= c.args.n for c in succeeded a)",
        ": always all(c.result.ok for c in succeeded a)",
        ": always count(succeeded a) <= 1",
        ": always count(started a) <= 1",
        ": always not succeeded a",
        ": always succeeded a implies count(started a) > 1",
        ": always not (succeeded a and started b)",
        ": always not (succeeded a since started b and started b)",
        ": always count(started a) == count(succeeded a) + count(failed a) + count(running a)",
        ": always count(started a) == count(succeeded a) + count(failed a)",
    ]);
}
