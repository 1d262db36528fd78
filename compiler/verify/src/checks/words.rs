//! Names, lists and paths as reports spell them.

use aura_contract::Text;
use aura_ir::policy::Flow;

/// How many items a list shows, and how many steps a path shows at each end.
const SHOWN: usize = 5;

/// A name in backticks, made safe for a terminal.
pub(crate) fn quoted(name: &str) -> String {
    format!("`{}`", name.escape_debug())
}

/// `a`, `a and b`, `a, b and c`, and so on up to `… and 7 more`.
pub(crate) fn listed(items: impl IntoIterator<Item = String>) -> String {
    let mut items: Vec<_> = items.into_iter().collect();
    if items.len() > SHOWN + 1 {
        let more = format!("{} more", items.len() - SHOWN);
        items.splice(SHOWN.., [more]);
    }
    match items.split_last() {
        Some((last, others)) if !others.is_empty() => format!("{} and {last}", others.join(", ")),
        _ => items.concat(),
    }
}

/// `a -> b -> c`, without the middle of a long path.
pub(crate) fn route(names: &[Text]) -> String {
    let mut steps: Vec<_> = names.iter().map(Text::as_str).collect();
    if steps.len() > 2 * SHOWN + 1 {
        steps.splice(SHOWN..steps.len() - SHOWN, ["…"]);
    }
    quoted(&steps.join(" -> "))
}

pub(crate) fn flow_name(flow: &Flow) -> String {
    flow.name.as_ref().map_or("the flow".into(), |name| format!("the flow {}", quoted(name)))
}
