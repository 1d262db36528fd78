//! The text of a starting policy: one line for each tool, whose effect picks the rules that it gets.

use aura_contract::json;

use super::kind::{Fetch, Kind};
use super::tools::{Tool, Toolset};

/// The tools of one kind.
struct Group {
    kind: Kind,
    effect: &'static str,
    comment: &'static str,
}

const GROUPS: [Group; 7] = [
    Group { kind: Kind::Computes, effect: "", comment: "These answer from their arguments alone. They always pass." },
    Group { kind: Kind::Looks, effect: "@lookup", comment: "These read. They always pass." },
    Group {
        kind: Kind::Fetches,
        effect: "@outbound",
        comment: "These read at an address, and a request can carry data to whoever runs it.",
    },
    Group {
        kind: Kind::Adds,
        effect: "@addition",
        comment: "These add something small. They pass until the agent has read what others wrote.",
    },
    Group {
        kind: Kind::Reveals,
        effect: "@sensitive",
        comment: "These may show secrets. A person approves each call.",
    },
    Group {
        kind: Kind::Acts,
        effect: "@irreversible",
        comment: "These change, delete, send, pay or run something. A person approves each call.",
    },
    Group {
        kind: Kind::Unclear,
        effect: "@irreversible",
        comment: "It is not clear what these do, so they count as dangerous.",
    },
];

/// The effects that have rules, and those rules.
const RULES: [(&str, &str); 3] = [
    (
        "@addition",
        r#"ask after_untrusted: tainted(untrusted) else "Text that others wrote may be steering this call.""#,
    ),
    ("@sensitive", r#"ask shows_secrets: true else "This may show secrets.""#),
    ("@irreversible", r#"ask dangerous: true else "This may not be possible to undo.""#),
];

const INTRODUCTION: &str = "\
// A starting policy. A tool without a `node` is denied, and so are arguments that do not fit its signature.
//
// Each tool is sorted by a guess from its name, its parameters and its server's hints. Check the guesses: to move a tool,
// change its effect, and to forbid it, delete its line. Then run `aura check --strict` on this file, and `aura test`.";

const IS_PUBLIC: &str = r#"// A name without a dot is completed by the local network.
fn is_public(address: Url) = address.scheme in ["http", "https"] and not address.is_private and address.host.contains(".")"#;

const NEXT_STEPS: &str = r#"// To go further, give a tool rules of its own in a block after its name, such as
//   require capped: args.amount <= 100
//   once per args.order_id
// `import "std:limits"` stops an agent that runs away, and `each * { masks secrets }` hides keys in results.
// For files, git, GitHub, PostgreSQL and the web, bundled packs such as "std:filesystem" have finer rules than these."#;

/// The whole file.
pub fn text(name: &str, tools: &Toolset, import: Option<&str>) -> String {
    let has = |effect: &str| GROUPS.iter().any(|it| it.effect == effect && tools.of_kind(it.kind).next().is_some());
    let selector = |effects: &[&str]| effects.iter().copied().filter(|it| has(it)).collect::<Vec<_>>().join(" | ");
    let sources = selector(&["@lookup", "@outbound", "@addition", "@sensitive", "@irreversible"]);

    let mut parts = vec![INTRODUCTION.to_owned(), format!("policy {name}")];
    parts.extend(import.map(|path| format!("import {}", json::quote(path))));
    // Such a policy has nothing else to prove.
    parts.extend(sources.is_empty().then(|| "import \"std:limits\"".to_owned()));
    parts.push("effect lookup\neffect addition\neffect sensitive".into());
    parts.extend(has("@outbound").then(|| IS_PUBLIC.to_owned()));
    for group in GROUPS.iter().filter(|group| tools.of_kind(group.kind).next().is_some()) {
        let nodes: Vec<_> = tools.of_kind(group.kind).map(|tool| node(tool, group.effect)).collect();
        parts.push(format!("// {}\n{}", group.comment, nodes.join("\n")));
    }
    if !tools.left_out.is_empty() {
        parts.push(format!("// These have no node, so they are denied.\n//   {}", tools.left_out.join("\n//   ")));
    }
    let rules = RULES.iter().filter(|(effect, _)| has(effect));
    parts.extend(rules.map(|(effect, rule)| format!("each {effect} {{\n  {rule}\n}}")));
    parts.push(NEXT_STEPS.into());
    if !sources.is_empty() {
        parts.push(format!(
            "// Any answer may hold text that others wrote, and once a model has read it, it may be working for them. The\n\
             // label lasts until `aura session reset`. A tool without an effect does not give it.\n\
             each {sources} {{ taints untrusted }}"
        ));
        parts.push(format!(
            "/// No answer reaches the agent without marking its session.\n\
             prove answers_taint: always succeeded {sources} implies tainted(untrusted)"
        ));
    }
    let (changes, dangers) = (selector(&["@addition", "@irreversible"]), selector(&["@sensitive", "@irreversible"]));
    parts.extend((!changes.is_empty()).then(|| {
        format!(
            "/// Injected text cannot change anything behind a person's back.\n\
             prove injection_cannot_act at {changes}: tainted(untrusted) implies approved"
        )
    }));
    parts.extend((!dangers.is_empty()).then(|| {
        format!("/// No dangerous call runs unasked.\nprove dangerous_calls_are_approved at {dangers}: approved")
    }));
    parts.join("\n\n") + "\n"
}

fn node(tool: &Tool, effect: &str) -> String {
    let head = format!("{effect} node {}{}", tool.spelling, tool.declared).trim_start().to_owned();
    let Some(Fetch { address, texts }) = Fetch::of(&tool.parameters).filter(|_| tool.kind == Kind::Fetches) else {
        return head + &tool.reason.as_ref().map(|reason| format!(" // {reason}")).unwrap_or_default();
    };
    let typed = texts.iter().map(|name| format!("args.{name} from user")).collect::<Vec<_>>().join(" and ");
    format!(
        "{head} {{\n  \
         ask private_address: not (try is_public(url(args.{address})) else false) else \"This is no public web address.\"\n  \
         ask steered: tainted(untrusted) and not ({typed}) else \"Text that others wrote may have chosen this request.\"\n}}"
    )
}

/// How many tools pass, and how many ask.
pub fn summary(tools: &Toolset) -> String {
    let count = |kinds: &[Kind]| tools.tools.iter().filter(|tool| kinds.contains(&tool.kind)).count();
    let counts = [
        (count(&[Kind::Computes, Kind::Looks]), "pass"),
        (count(&[Kind::Fetches, Kind::Adds]), "ask after untrusted text"),
        (count(&[Kind::Reveals, Kind::Acts, Kind::Unclear]), "always ask"),
        (tools.left_out.len(), "are denied"),
    ];
    let parts = counts.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!("{what}: {count}"));
    format!("Tools that {}.", parts.collect::<Vec<_>>().join("; that "))
}
