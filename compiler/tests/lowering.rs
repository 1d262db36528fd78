//! What later passes rely on in the form of a lowered policy.

use aura_contract::selector::{NameSet, NodeId, Which};
use aura_ir::property::Claim;
use aura_ir::query::Query;
use aura_ir::{Expr, Policy};

use crate::support::policy;

fn first_rule(policy: &Policy) -> &Expr {
    policy.nodes[1].clauses[0].kind.expressions()[0]
}

#[test]
fn history_queries_keep_the_form_that_is_indexed() {
    for condition in [
        "succeeded b",
        "any(c.result.ok for c in succeeded b)",
        "sum(c.result.total for c in succeeded b if c.args.id == args.id) < 5",
        "args.id in [c.result.id for c in succeeded b]",
        "(max(c.at for c in started b) ?? now) < now",
        "last(c for c in earlier if c.args.id == args.id).result.ok",
        "all(c.args.id != \"\" for c in recent(5m))",
    ] {
        let policy = policy(&format!(
            "node a(id: string) {{ require r: {condition}  let earlier = succeeded b else \"None.\" }}
             node b(id: string)  fn recent(window: duration) = started b within window"
        ));
        let rule = first_rule(&policy);
        assert!(rule.mentions(&|part| matches!(Query::of(part), Some(Query::Aggregate { .. }))), "{condition}");
        assert!(Query::scans(rule).is_empty(), "{condition}");
    }
}

#[test]
fn selectors_follow_conditional_effects_and_other_tools() {
    let policy = policy(
        r#"effect write  node a(x: bool)  @write node b()  node delete_c()  node *
           each a { is @write if args.x }
           prove p: reachable @write | "delete_*"
           prove q: reachable * | @write"#,
    );
    let sometimes = Which::Some { effects: NameSet::of(3), globs: Vec::new() };
    let globbed = Which::Some { effects: NameSet::default(), globs: vec!["delete_*".into()] };
    let [Claim::Reachable(some), Claim::Reachable(all)] = [0, 1].map(|at| &policy.properties[at].claim) else {
        panic!()
    };
    assert_eq!(*some, [(NodeId(1), sometimes), (NodeId(2), Which::All), (NodeId(3), Which::All), (NodeId(4), globbed)]);
    assert_eq!(*all, [1, 2, 3, 4].map(|id| (NodeId(id), Which::All)));
}

#[test]
fn short_properties_are_their_long_forms() {
    for (short, long) in [
        (": a before b", " at b: succeeded a"),
        (": a excludes b", ": always not (started a and started b)"),
        (": a leads_to b", " at end: not started a or succeeded b since started a"),
    ] {
        let policy = policy(&format!("node a()  node b()  prove short{short}  prove long{long}"));
        let spelt = |position: usize| match &policy.properties[position].claim {
            Claim::At(all) => {
                all.iter().map(|(id, _, test)| format!("{id:?} {}", policy.canonical(test, &[]))).collect()
            }
            Claim::Always(test) => policy.canonical(test, &[]),
            other => panic!("{other:?}"),
        };
        assert_eq!(spelt(0), spelt(1));
    }
}

#[test]
fn one_type_is_closed_as_an_argument_and_open_as_a_result() {
    let policy = policy("type T = { inner: [{ x: int }] }  node a(t: T) -> T");
    let signature = &policy.nodes[1].signature;
    assert!(signature.args.decode(r#"{"t": {"inner": [{"x": 1}]}}"#).is_ok());
    assert!(signature.args.decode(r#"{"t": {"inner": [{"x": 1, "y": 2}]}}"#).is_err());
    assert_eq!(
        signature.result.decode(r#"{"inner": [{"x": 1, "y": 2}]}"#).unwrap().to_json(),
        r#"{"inner":[{"x":1}]}"#
    );
}

#[test]
fn each_pair_is_an_edge_with_its_targets_guard() {
    let policy =
        policy("const N = 2  node a(x: int)  node b(x: json)  flow { start, a -> a, b at most N times if args.x > 0 }");
    let edges = policy.flows[0].edges.iter().map(|edge| (edge.from.map(|id| id.0), edge.to.0, edge.at_most));
    assert_eq!(
        edges.collect::<Vec<_>>(),
        [(None, 1, Some(2)), (None, 2, Some(2)), (Some(1), 1, Some(2)), (Some(1), 2, Some(2))]
    );
    let casts = |edge: &aura_ir::policy::Edge| {
        edge.guard.as_ref().unwrap().0.mentions(&|part| matches!(part.kind, aura_ir::ExprKind::Cast(..)))
    };
    assert_eq!(policy.flows[0].edges.iter().map(casts).collect::<Vec<_>>(), [false, true, false, true]);
}
