//! The checks on a workflow.

use super::{assert_counts, assert_snapshot, findings};
use crate::support::report;

const STEPS: &str = "node a(..) node b(..) node c(..)";

#[test]
fn every_step_is_wired() {
    assert_counts(
        "unreachable",
        STEPS,
        &[
            (0, "workflow { start -> a  fork a -> b, c }"),
            (1, "workflow { start -> a  a -> b }"),
            (0, "workflow except c { start -> a  a -> b }"),
            (2, "workflow { start -> a  join a, b -> c }"),
            (0, "workflow { fork start -> a, b  join a, b -> c }"),
            (1, "workflow { start -> a, b  join a, b -> c }"),
            (0, "node d(..) { waive unreachable \"later\" } workflow { start -> a, b, c }"),
        ],
    );
    assert_counts(
        "dead_end",
        STEPS,
        &[(0, "workflow { start -> a, b, c }"), (1, "workflow { fork start -> a, b, c  a, b -> end }")],
    );
    assert_counts(
        "undefined_node",
        STEPS,
        &[
            (2, "workflow { start -> a, x  y -> b }"),
            (1, "node d { attests compensated by undo } workflow { start -> d }"),
            (0, "node d(..) { waive undefined_node \"later\" } workflow { start -> d  d -> x }"),
        ],
    );
}

#[test]
fn a_loop_needs_a_bound_a_limit_or_a_measure() {
    assert_counts(
        "unbounded_loop",
        "state { n: int? } node a(..) node b(..) node c { reads n attests decreasing n }",
        &[
            (1, "workflow { start -> a  a -> b  b -> a, end }"),
            (0, "workflow { start -> a  a -> b  b -> a at most 2 times  b -> end }"),
            (0, "workflow at most 9 steps { start -> a  a -> b  b -> a, end }"),
            (0, "workflow { start -> a  a -> c  c -> a, end }"),
            (1, "workflow { start -> a  a -> c, b  b, c -> a  a -> end }"),
            (1, "workflow { start -> a  a -> a on failure  a -> end }"),
            (1, "workflow { start -> a, end  a -> b  b -> a at most 2 times }"),
            (0, "workflow { start -> each a  a -> end }"),
            (1, "node d { attests decreasing m } workflow { start -> d  d -> d, end }"),
            (0, "node d(..) { waive unbounded_loop \"a person stops it\" } workflow { start -> d  d -> d, end }"),
        ],
    );
}

#[test]
fn keys_are_declared_and_agree_with_signatures() {
    assert_counts(
        "state_mismatch",
        "state { input n: int } workflow { start -> a }",
        &[
            (0, "node a { reads n writes n }"),
            (2, "node a { reads x writes y }"),
            (1, "node a(n: string) { reads n }"),
            (0, "node a(n: number) { reads n }"),
            (1, "node a { attests decreasing x }"),
        ],
    );
}

#[test]
fn a_key_is_written_on_every_way_to_its_reader() {
    let common = "state { k: int, o: int?, input i: int } node w { writes k } node x(..) node r { reads k, o, i }";
    assert_counts(
        "read_before_write",
        common,
        &[
            (0, "workflow { start -> w  w -> x  x -> r }"),
            (1, "workflow { start -> w, x  w, x -> r }"),
            (0, "workflow { fork start -> w, x  join w, x -> r }"),
            (1, "workflow { fork start -> w, x  w, x -> r }"),
            (1, "workflow { start -> w  w -> r on failure }"),
            (1, "workflow { start -> r  r -> w  w -> r }"),
            (1, "node own { reads k writes k } workflow { start -> own  own -> r }"),
            (0, "workflow { start -> w  x -> r }"),
        ],
    );
}

#[test]
fn parallel_writes_need_a_reducer() {
    let common = "state { k: int, m: [int] merged by append } node a { writes k, m } node b { writes k, m } node x(..)";
    assert_counts(
        "write_conflict",
        common,
        &[
            (1, "workflow { fork start -> a, b }"),
            (0, "workflow { start -> a, b }"),
            (1, "workflow { fork start -> a, x  x -> b }"),
            (0, "workflow { fork start -> a, x  join a, x -> b }"),
            (0, "node y(..) workflow { start -> y  fork y -> a, x  join a, x -> b  b -> y }"),
            (1, "workflow { fork start -> a, x  a, x -> b }"),
            (1, "workflow { start -> each a  a -> b }"),
            (0, "workflow { start -> each x  x -> a  a -> b }"),
            (1, "workflow { start -> each x  x -> a, b }"),
            (0, "workflow { start -> x  x -> a  x -> b on failure }"),
        ],
    );
}

#[test]
fn a_repeated_effect_is_protected() {
    let common = "state { input id: string } node undo(..) workflow { start -> a  a -> a at most 2 times  a -> undo }";
    assert_counts(
        "repeatable_effect",
        common,
        &[
            (1, "@billable node a { reads id }"),
            (0, "@billable node a { reads id once per args.id }"),
            (0, "@billable node a { reads id attests idempotent by id }"),
            (1, "@billable node a { writes id attests idempotent by id }"),
            (1, "@billable node a { attests idempotent }"),
            (0, "@irreversible node a { attests compensated by undo }"),
            (1, "@irreversible node a { attests compensated by a }"),
            (1, "@irreversible node a { attests compensated by other }"),
        ],
    );
    assert_counts(
        "repeatable_effect",
        "workflow { start -> a }",
        &[
            (0, "@billable node a(..)"),
            (1, "@billable node a { retries 1 }"),
            (1, "@irreversible node a { attests idempotent }"),
        ],
    );
    assert_counts(
        "unsafe_reentry",
        "state { input id: string } workflow { start -> a }",
        &[
            (0, "node a(..)"),
            (1, "node a { retries 1 }"),
            (0, "node a { retries 1 attests pure }"),
            (0, "node a { retries 1 attests idempotent }"),
            (0, "node a { reads id retries 1 once per args.id retryable }"),
            (1, "node a { attests idempotent by id }"),
        ],
    );
}

#[test]
fn a_deterministic_call_to_a_model_is_pinned() {
    assert_counts(
        "unpinned_model",
        "workflow { start -> a }",
        &[
            (0, "node a { attests deterministic }"),
            (1, "node a { attests remote attests deterministic seed 1 }"),
            (1, "node a { attests remote attests deterministic seed 1 temperature 0.2 }"),
            (1, "node a { attests remote attests deterministic temperature 0 }"),
            (0, "node a { attests remote attests deterministic seed 1 temperature 0 }"),
        ],
    );
}

#[test]
fn some_guard_holds_in_every_state() {
    let common = "state { n: number, s: \"x\" | \"y\", o: int? } node a { writes n, s, o } node b(..) node c(..)";
    assert_counts(
        "guards_not_exhaustive",
        common,
        &[
            (0, "workflow { start -> a  a -> b if state.n < 3  a -> c if state.n >= 3 }"),
            (1, "workflow { start -> a  a -> b if state.n < 3  a -> c if state.n > 3 }"),
            (0, "workflow { start -> a  a -> b if state.n < 3  a -> c }"),
            (0, "workflow { start -> a  a -> b if state.s == \"x\"  a -> c if state.s == \"y\" }"),
            (1, "workflow { start -> a  a -> b if state.o == 1  a -> c if state.o != null and state.o != 1 }"),
            (0, "workflow { start -> a  a -> b if succeeded a  a -> c on failure }"),
            (1, "workflow { start -> a  a -> b if failed b }"),
        ],
    );
}

#[test]
fn a_label_does_not_reach_a_guarded_argument() {
    let common = "state { page: string taints untrusted, note: string, input to: string }
        node fetch { writes page } node digest { reads page writes note }
        node scrub { reads note writes note clears untrusted } node reset { writes note }";
    let line = |send: &str, edges: &str| format!("{send} workflow {{ start -> fetch  fetch -> digest  {edges} }}");
    let send = "@outbound node send { reads note }";
    let sometimes = "node send { reads note is @outbound if args.note != \"\" is @billable if args.note == \"a\" }";
    let both = sometimes.replace("@billable", "@irreversible");
    let vet = "node vet { reads note writes note clears untrusted if args.note == \"\" }";
    assert_counts(
        "tainted_state",
        common,
        &[
            (1, &line(send, "digest -> send")),
            (0, &line(send, "digest -> scrub  scrub -> send")),
            (1, &line(send, "digest -> scrub, send  scrub -> send")),
            (1, &line(send, "digest -> scrub  scrub -> send on failure")),
            (0, &line(send, "digest -> reset  reset -> send")),
            (1, &line("@outbound node send { reads note clears untrusted }", "digest -> send")),
            (1, &line(&format!("{send} {vet}"), "digest -> vet  vet -> send")),
            (0, &line(send, "start -> send")),
            (1, &line(send, "fork start -> send")),
            (0, &line("@outbound node send { reads to }", "digest -> send")),
            (0, &line("@outbound node send { reads note ask seen: true }", "digest -> send")),
            (1, &line("@outbound node send { reads note ask seen: tainted(untrusted) }", "digest -> send")),
            (1, &line("node send { reads note require known: args.note from user }", "digest -> send")),
            (1, &line(&format!("{sometimes} each @billable {{ ask seen: true }}"), "digest -> send")),
            (0, &line(&format!("{sometimes} each @outbound {{ ask seen: true }}"), "digest -> send")),
            (1, &line(&format!("{both} each @outbound {{ ask seen: true }}"), "digest -> send")),
            (
                0,
                &line(
                    &format!("{both} each @outbound {{ ask a: true }} each @irreversible {{ ask b: true }}"),
                    "digest -> send",
                ),
            ),
        ],
    );
}

#[test]
fn a_label_is_gone_at_a_join_once_a_branch_has_replaced_it() {
    let common = "state { page: string } node fetch { writes page taints private } node other(..) node last(..)
        node scrub { reads page writes page clears private } @outbound node send { reads page }";
    let workflow = |edges: &str| format!("workflow {{ start -> fetch  {edges} }}");
    assert_counts(
        "tainted_state",
        common,
        &[
            (0, &workflow("fork fetch -> scrub, other  join scrub, other -> send")),
            (0, &workflow("fork fetch -> scrub, other  scrub -> last  join last, other -> send")),
            (1, &workflow("fork fetch -> last, other  join last, other -> send")),
            (1, &workflow("fork fetch -> scrub, other  scrub -> last on failure  join last, other -> send")),
            (1, &workflow("fork start -> other  join fetch, other -> send")),
            // The offer of `scrub` can wait while `fetch` writes the key again.
            (1, &workflow("fork fetch -> scrub, other  other -> fetch  join scrub, other -> send")),
            (1, &workflow("fork start -> scrub  join fetch, scrub -> send")),
            (1, "workflow { start -> each fetch  fetch -> send on failure }"),
            (1, &(workflow("start -> each post") + "@outbound node post { reads page writes page taints private }")),
        ],
    );
}

#[test]
fn every_finding_has_a_witness_and_a_basis() {
    let policy = "state { input id: string, k: int, page: string taints untrusted }
node a { inferred reads k writes page, nothing attests remote attests deterministic }
@billable @outbound node b { reads page writes k }
node c { writes k } node d(..)
workflow { start -> a  fork a -> b, c  b -> b  c -> end if state.k > 0  c -> ghost }";
    for check in [
        "undefined_node",
        "unreachable",
        "dead_end",
        "unbounded_loop",
        "state_mismatch",
        "read_before_write",
        "guards_not_exhaustive",
        "repeatable_effect",
        "unsafe_reentry",
        "unpinned_model",
        "write_conflict",
        "tainted_state",
    ] {
        let (found, text) = findings(check, policy);
        assert!(
            !found.is_empty() && found.iter().all(|it| it.basis.is_some() && it.witness.is_some()),
            "{check}\n{text}"
        );
    }
    for check in ["read_before_write", "write_conflict", "tainted_state", "guards_not_exhaustive"] {
        assert_snapshot(check, &[policy]);
    }
}

#[test]
fn what_passes_says_on_what_basis() {
    let grounds = report(
        "policy p state { input id: string }
        @billable node a { reads id once per args.id } @billable node b { reads id attests decreasing id attests idempotent by id }
        @irreversible node c(..)
        workflow { start -> a  a -> a at most 2 times  a -> b  b -> b, c  c -> end }",
    )
    .grounds;
    let said = Vec::from_iter(grounds.iter().map(|ground| format!("{}: {}", ground.basis.name(), ground.reason)));
    assert_eq!(
        said,
        [
            "enforced: the loop `a -> a` ends: a run takes `a -> a` at most 2 times",
            "attested: the loop `b -> b` ends: `b` says that `id` decreases",
            "enforced: `a` is `@billable`, and has `once per`",
            "attested: `b` is `@billable`, and says that it is idempotent by `id`",
            "decided: `c` is `@irreversible`, and runs at most once in a run",
        ]
    );
}

#[test]
fn a_wide_fork_and_long_branches_are_decided() {
    let all = |line: &dyn Fn(usize) -> String| String::from_iter((0..3000).map(line));
    let source = format!(
        "state {{ k: int }} node first {{ writes k }} node last {{ reads k writes k }} {}
        workflow {{ start -> first {} {} join {} x3000 -> last  fork first -> x0 }} node x3000(..)",
        all(&|n| format!("node n{n}(..) node x{n}(..)\n")),
        all(&|n| format!("fork first -> n{n}\n")),
        all(&|n| format!("x{n} -> x{}\n", n + 1)),
        all(&|n| format!("n{n}, ")),
    );
    assert_eq!(report(&format!("policy p {source}")).findings, []);
}
