//! `slow_query`: a history query whose cost grows with the whole history.

use aura_contract::selector::NodeId;
use aura_ir::query::{Index, Query};
use aura_ir::{Check, Diagnostic};

use super::{Checker, Finding};

pub(super) fn check(checker: &Checker, id: NodeId) -> Vec<Finding> {
    let clauses = checker.policy.node(id).clauses.iter().flat_map(|clause| clause.kind.expressions());
    let scans = clauses.chain(checker.guards(id)).flat_map(Query::scans).filter(Index::is_unbounded);
    scans.map(|index| Finding::new(Check::SlowQuery, id, describe(&index))).collect()
}

fn describe(index: &Index) -> Diagnostic {
    let (message, label) = ("this query scans the whole history", "every call reads every one of these entries");
    let cause = if index.has_remainder {
        "its filter compares each entry with the present by something other than `==`"
    } else {
        "a running `count`, `sum`, `min`, `max`, `last`, `any` or `all` of the entries alone cannot answer it"
    };
    Diagnostic::finding(Check::SlowQuery, message, index.history.span, label)
        .with_note(cause)
        .with_help("narrow it by a key, as in `if c.args.id == args.id`, or by a window, as in `within 1h`")
}
