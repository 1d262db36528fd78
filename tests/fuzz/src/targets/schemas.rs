//! A line that is a tool list or a JSON Schema, and then a value on each line to decode against it.

use aura_compiler::tools;
use aura_contract::{Shape, json};

use crate::built::{self, Built};
use crate::{DEEP_STACK, Target, repository};

pub const TARGET: Target =
    Target { name: "schemas", seeds, vocabulary: &["compiler/src/tools"], run, stack_bytes: DEEP_STACK };

const TAKES_TOOLS: &str = "policy p import \"it.json\" node \"*\"";
const TAKES_TYPE: &str = "policy p import \"it.json\" as It node take(it: It) -> [It]";

fn run(input: &[u8]) -> bool {
    let Ok(text) = str::from_utf8(input) else { return false };
    let (document, values) = text.split_once('\n').unwrap_or((text, ""));
    let build = |policy, file| Built::of(built::compile(&built::sources(policy, &[("it.json", file)])));
    let wrapped = format!(r#"[{{"name":"t","inputSchema":{document},"outputSchema":{document}}}]"#);
    let list = if tools::import(document).is_ok() { document } else { &wrapped };
    let (with_tools, with_type) = (build(TAKES_TOOLS, list), build(TAKES_TYPE, document));
    if let Some(built) = &with_tools {
        for tool in tools::import(list.trim_start_matches('\u{feff}')).unwrap() {
            let Some(node) = built.manifest.nodes.iter().skip(1).find(|node| node.name == tool.name) else { continue };
            let (imported, stored) = (tool.signature.unwrap(), &node.signature);
            for value in values.lines() {
                decode(&imported.args, &stored.args, value);
                decode(&imported.result, &stored.result, value);
            }
        }
    }
    if let Some(built) = &with_type {
        let shape = &built.manifest.nodes[1].signature.result;
        values.lines().for_each(|value| decode(shape, shape, &format!("[{value}]")));
    }
    with_tools.is_some() || with_type.is_some()
}

/// Every way to read a value must agree with the strict one, before and after its shape is stored in a contract.
fn decode(imported: &Shape, stored: &Shape, text: &str) {
    let (strict, lenient) = (stored.decode(text), stored.decode_leniently(text));
    assert!(imported.decode(text) == strict, "the stored shape differs on {text}");
    stored.decode_written(text);
    if let Ok(value) = Shape::Json.decode(text)
        && value.is_readable()
    {
        // Its numbers have been rounded.
        assert!(stored.cast(&value).is_ok() == stored.decode(&value.to_json()).is_ok(), "a cast differs on {text}");
    }
    let Ok(value) = strict else { return };
    json::check(text).expect("malformed JSON fits");
    assert!(value == lenient, "the lenient reading differs on {text}");
    if let Some(filled) = stored.with_defaults(text) {
        assert!(stored.decode(&filled).as_ref() == Ok(&value), "the tool would get another value: {filled}");
    }
}

fn seeds() -> Vec<Vec<u8>> {
    const VALUES: &str =
        "{\"x\":1}\n{\"x\":\"a\",\"a\":null}\n{\"x\":[1,2.5,{\"a\":true}]}\n{\"x\":null}\n{}\n\"ab\"\n7\n[]";
    let one_line = |text: String| serde_json::from_str::<serde_json::Value>(&text).ok().filter(|it| it.is_object());
    let files = repository::texts(&["tests/cases", "compiler/tests", "compiler/verify/tests"], ".json");
    let documents = files.into_iter().chain(repository::literals(&["compiler/src/tools/tests.rs"]));
    let both =
        |document| [format!("{document}\n{VALUES}"), format!("{{\"properties\":{{\"x\":{document}}}}}\n{VALUES}")];
    documents.filter_map(one_line).flat_map(both).map(String::into_bytes).collect()
}
