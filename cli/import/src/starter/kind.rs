//! Guesses what a tool does. Where the signs disagree or say nothing, the guess is the one under which a person is asked.

use aura_contract::shape::{Extra, FieldShape, RecordShape};
use aura_contract::{Shape, Text, Value};
use aura_grammar::statement::is_identifier;

use super::parameters::{self, Parameter};
use super::words::{self, Vocabulary, split};

/// What a tool seems to do, in the order in which a policy lists them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// It answers from its arguments alone.
    Computes,
    /// It reads.
    Looks,
    /// It reads at an address that the agent picks.
    Fetches,
    /// It adds something small.
    Adds,
    /// It reads what may be a secret.
    Reveals,
    /// It changes, deletes, sends, pays or runs something.
    Acts,
    /// Nothing says.
    Unclear,
}

/// What an MCP server says of a tool.
#[derive(Clone, Copy, Debug)]
pub struct Hints {
    pub is_read_only: Option<bool>,
    pub is_destructive: Option<bool>,
    pub is_open_world: Option<bool>,
}

/// The kind of a tool, and the reason where a reader would not expect it. The reason has none of the tool's own text.
pub fn guess(name: &str, parameters: &RecordShape, hints: Option<Hints>) -> (Kind, Option<String>) {
    let (named, is_read_only) = (split(name), hints.and_then(|hints| hints.is_read_only));
    let is_destructive = hints.and_then(|hints| hints.is_destructive) == Some(true);
    if !name.is_ascii() {
        return (Kind::Unclear, Some("its name has letters that may pass for others".into()));
    }
    let look = named.iter().position(|word| words::LOOKS.get(word).is_some());
    let may_look = || named.iter().position(|word| words::MAY_LOOK.get(word).is_some());
    let look = look.or_else(|| may_look().filter(|_| is_read_only == Some(true)));
    let computes = words::COMPUTES.get(&named.concat()).is_some();
    let all = parameters::within(&parameters.fields, &parameters.conditions);

    if let Some(verb) = verb_of_change(&named, look, is_read_only == Some(true)) {
        let doubt = || format!("the server calls it read-only, but its name says `{verb}`");
        let kind =
            if parameters.extra == Extra::Refuse && is_addition(&named, &all, hints) { Kind::Adds } else { Kind::Acts };
        (kind, (is_read_only == Some(true)).then(doubt))
    } else if is_read_only == Some(false) || is_destructive {
        (Kind::Acts, (look.is_some() || computes).then(|| "the server says that it changes something".into()))
    } else if look.is_none() && !computes {
        (Kind::Unclear, is_read_only.map(|_| "only the server calls it read-only".into()))
    } else if let Some(reason) = all.iter().find_map(power) {
        (Kind::Acts, Some(reason))
    } else if is_read_only.is_none() && look.is_some_and(|look| named[look] == "download") {
        (Kind::Unclear, Some("it may write a file".into()))
    } else if is_read_only.is_none() && look.is_some_and(|look| may_have_other_verb(&named, look)) {
        (Kind::Unclear, Some("another word of its name may be a verb".into()))
    } else if let Some(word) = words::SECRETS.find_noun(&named) {
        (Kind::Reveals, Some(format!("its name says `{word}`")))
    } else if Fetch::of(parameters).is_some() {
        (Kind::Fetches, None)
    } else if all.iter().any(is_address) {
        (Kind::Unclear, Some("it takes addresses".into()))
    } else {
        (if computes { Kind::Computes } else { Kind::Looks }, None)
    }
}

/// The parameters of a tool that reads at one address.
pub struct Fetch<'a> {
    /// The one that holds the address.
    pub address: &'a Text,
    /// All that can carry text to it, that one included.
    pub texts: Vec<&'a Text>,
}

impl<'a> Fetch<'a> {
    /// Unless there is no address, several, or a way to send text that a rule could not name.
    pub fn of(parameters: &'a RecordShape) -> Option<Self> {
        let mut addresses = parameters.fields.iter().filter(|field| holds_address(field));
        let (Some(address), None) = (addresses.next(), addresses.next()) else { return None };
        let texts: Vec<_> = parameters.fields.iter().filter(|it| holds_text(&it.shape)).map(|it| &it.name).collect();
        let is_free = matches!(&address.shape, Shape::String(string) if string.pattern.is_none());
        let is_plain = is_free && parameters.extra == Extra::Refuse && texts.iter().all(|name| is_identifier(name));
        is_plain.then_some(Self { address: &address.name, texts })
    }
}

/// `look` is the position of the word that says that the tool reads.
fn verb_of_change(named: &[String], look: Option<usize>, is_read_only: bool) -> Option<&'static str> {
    let is_verb = |at: usize| {
        let follows_join = at > 0 && words::JOINS.get(&named[at - 1]).is_some();
        follows_join || look.is_none_or(|look| at < look && !is_read_only)
    };
    let doubtful = || (0..named.len()).filter(|&at| is_verb(at)).find_map(|at| words::MAY_CHANGE.get(&named[at]));
    words::CHANGES.find(named).or_else(doubtful).or_else(|| words::ADDS.find(&named[..look.unwrap_or(named.len())]))
}

/// As `empty_list` and `find_and_shred` have, though no list of verbs knows them.
fn may_have_other_verb(named: &[String], look: usize) -> bool {
    let is_harmless = |word: &String| word.ends_with('s') || words::LOOKS.get(word).is_some();
    let joins_verb = |pair: &[String]| ["and", "or", "then"].contains(&pair[0].as_str()) && !is_harmless(&pair[1]);
    look > 0 && look + 1 == named.len() && words::LOOKED_AT.get(&named[look]).is_some()
        || named.windows(2).any(joins_verb)
}

fn is_addition(named: &[String], parameters: &[Parameter], hints: Option<Hints>) -> bool {
    // MCP takes a tool to be destructive, and to reach the outside world, unless it says otherwise.
    let is_contained = |hints: Hints| {
        hints.is_destructive == Some(false) && hints.is_open_world == Some(false) && hints.is_read_only != Some(true)
    };
    let is_other_verb = |word: &String| {
        words::ADDS.get(word).is_none() && words::CHANGES.get(word).or(words::MAY_CHANGE.get(word)).is_some()
    };
    let is_grave = |named: &[String]| {
        [words::GRAVE, words::SECRETS, words::PROGRAMS, words::ADDRESSES].iter().any(|it| it.find_noun(named).is_some())
    };
    words::ADDS.find(named).is_some()
        && hints.is_none_or(is_contained)
        && !named.iter().any(is_other_verb)
        && !is_grave(named)
        && !parameters.iter().any(|it| is_grave(&it.named) || is_address(it) || power(it).is_some())
}

/// How a parameter lets a tool do more than its name says.
fn power(parameter: &Parameter) -> Option<String> {
    let Parameter { named, shape, forms } = parameter;
    let (first, last) = (named.first()?, &named[named.len() - 1..]);
    if let Some(word) = noun_of(words::PROGRAMS, parameter) {
        return Some(format!("it takes a `{word}`"));
    }
    let verb = words::CHANGES.get(first).or(words::FLAGS.get(first));
    if let Some(verb) = verb.filter(|_| forms.iter().any(|form| matches!(form, Shape::Bool | Shape::Json))) {
        return Some(format!("it has a flag that says `{verb}`"));
    }
    if words::OUTPUTS.find(named).is_some() && words::PLACES.find_noun(last).is_some() && holds_text(shape) {
        return Some("it takes a place to write to".into());
    }
    let choices = forms.iter().flat_map(|form| if let Shape::OneOf(values) = form { &values[..] } else { &[] });
    let mut choices =
        choices.filter_map(|value| if let Value::String(text) = value { Some(split(text)) } else { None });
    let Some(switch) = words::SWITCHES.find_noun(last) else {
        // Under any name, a choice may tell the branches of a union apart. `out` is a verb only after another word.
        let verb = choices.find_map(|named| words::CHANGES.get(named.first()?).filter(|verb| *verb != "out"));
        return verb.map(|verb| format!("a parameter can choose `{verb}`"));
    };
    let changes = |named: Vec<String>| {
        let look = named.iter().position(|word| words::LOOKS.get(word).is_some());
        verb_of_change(&named, look, false).is_some()
    };
    // A `payment_method` is a thing, and an `http_method` chooses what is done.
    let is_free = (named.len() == 1 || words::REQUESTS.get(first).is_some()) && switch != "mode" && holds_text(shape);
    (is_free || choices.any(changes)).then(|| format!("its `{switch}` can choose a change"))
}

/// The noun for what a parameter holds as text, as in `sql_query` but not in `statement_id`.
fn noun_of(nouns: Vocabulary, Parameter { named, shape, .. }: &Parameter) -> Option<&'static str> {
    let is_label = words::LABELS.find_noun(&named[named.len().saturating_sub(1)..]).is_some();
    nouns.find_noun(named).filter(|_| !is_label && holds_text(shape))
}

fn is_address(parameter: &Parameter) -> bool {
    let is_formatted = |form: &&Shape| matches!(form, Shape::String(string) if string.format.as_deref().and_then(|it| words::ADDRESS_FORMATS.get(it)).is_some());
    noun_of(words::ADDRESSES, parameter).is_some() || parameter.forms.iter().any(is_formatted)
}

fn holds_address(field: &FieldShape) -> bool {
    parameters::within(std::slice::from_ref(field), &[]).iter().any(is_address)
}

fn holds_text(shape: &Shape) -> bool {
    !matches!(required(shape), Shape::Bool | Shape::Number(_) | Shape::Time | Shape::Duration | Shape::OneOf(_))
}

fn required(shape: &Shape) -> &Shape {
    if let Shape::Optional(inner) = shape { inner } else { shape }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::Kind::{self, *};
    use crate::starter::Toolset;

    fn kind(name: &str, properties: &Value, annotations: &Value) -> Kind {
        let schema = json!({ "type": "object", "properties": properties, "required": ["x"] });
        let mut tool = json!({ "name": name, "inputSchema": schema, "annotations": annotations });
        tool["inputSchema"]["required"] = properties.as_object().unwrap().keys().cloned().collect();
        Toolset::listed(&tool.to_string()).unwrap().tools[0].kind
    }

    #[test]
    fn a_name_says_what_a_tool_does() {
        for (expected, names) in [
            (Computes, "think sequential_thinking"),
            (Looks, "get_order getLatestRelease list-merge-requests crm.contacts.search ListCommits get_post"),
            (Looks, "list_files_and_folders find_and_read github_list_issues"),
            (Unclear, "empty_list increment_count find_and_shred get_file_then_zap download_file"),
            (Adds, "create_note add_label"),
            (Reveals, "get_api_key list_secrets get-env"),
            (Acts, "get_or_create_user search_and_post findReplace post_list mark_read URLDelete read_then_email"),
            (Acts, "create_payment add_user_to_channel create_or_update_file refund create_issue"),
            (Unclear, "frobnicate status getaway get_größe"),
        ] {
            for name in names.split(' ') {
                assert_eq!(kind(name, &json!({}), &Value::Null), expected, "{name}");
            }
        }
    }

    #[test]
    fn a_name_that_passes_for_another_gets_no_node() {
        let list = json!([{ "name": "get_order" }, { "name": "g\u{435}t_order" }, { "name": "get\u{ad}_order" }]);
        let tools = Toolset::listed(&list.to_string()).unwrap();
        assert_eq!((tools.tools.len(), tools.left_out.len()), (1, 2));
    }

    #[test]
    fn a_hint_can_tighten_or_break_a_tie_but_never_decides_alone() {
        let (read_only, writing) = (json!({ "readOnlyHint": true }), json!({ "readOnlyHint": false }));
        for (name, hints, expected) in [
            ("delete_everything", &read_only, Acts),
            ("create_note", &read_only, Acts),
            ("frobnicate", &read_only, Unclear),
            ("git_status", &read_only, Looks),
            ("pull_request_read", &read_only, Looks),
            ("task_list", &read_only, Looks),
            ("get_order", &writing, Acts),
            ("get_order", &json!({ "readOnlyHint": true, "destructiveHint": true }), Acts),
            ("create_note", &writing, Acts),
            ("create_note", &json!({ "destructiveHint": false, "openWorldHint": false }), Adds),
            ("git_status", &json!({ "readOnlyHint": "true" }), Acts),
            ("get_order", &json!({ "readOnlyHint": "false" }), Acts),
            ("get_order", &json!({ "destructiveHint": 1 }), Acts),
        ] {
            assert_eq!(kind(name, &json!({}), hints), expected, "{name} {hints}");
        }
    }

    #[test]
    fn a_parameter_can_make_more_of_a_look() {
        let text = json!({ "type": "string" });
        for (properties, expected) in [
            (json!({ "sql": text }), Acts),
            (json!({ "request": { "type": "object", "properties": { "sql": text } } }), Acts),
            (json!({ "markAsRead": { "type": "boolean" } }), Acts),
            (json!({ "include_deleted": { "type": "boolean" }, "destination": text }), Looks),
            (json!({ "url": text, "output_path": text }), Acts),
            (json!({ "statement_id": text, "statement_date": text }), Looks),
            (json!({ "sql_query": text }), Acts),
            (json!({ "http_method": text }), Acts),
            (json!({ "payment_method": text, "direction": { "enum": ["in", "out"] } }), Looks),
            (json!({ "actions": { "type": "array", "items": { "enum": ["read", "archive"] } } }), Acts),
            (json!({ "url": text }), Fetches),
            (json!({ "url_to_read": text }), Fetches),
            (json!({ "page": { "type": "string", "format": "uri" } }), Fetches),
            (json!({ "imageURLs": { "type": "array", "items": text } }), Unclear),
            (json!({ "url": text, "method": { "enum": ["GET", "POST"] } }), Acts),
            (json!({ "url": text, "method": text }), Acts),
            (json!({ "method": { "enum": ["get", "get_comments", "download_run_log"] } }), Looks),
        ] {
            assert_eq!(kind("get_data", &properties, &Value::Null), expected, "{properties}");
        }
    }

    #[test]
    fn a_parameter_counts_wherever_its_schema_puts_it() {
        let (text, number) = (json!({ "type": "string" }), json!({ "type": "number" }));
        let record = |name: &str, schema: &Value| json!({ "type": "object", "properties": { name: schema } });
        let again = json!({ "$ref": "#/$defs/tree" });
        for (inner, expected) in [
            (record("sql", &text), Acts),
            (record("kind", &json!({ "const": "delete" })), Acts),
            (record("force", &json!({ "type": ["boolean", "string"] })), Acts),
            (record("page", &json!({ "anyOf": [{ "type": "string", "format": "uri" }, number] })), Unclear),
            (record("title", &text), Looks),
        ] {
            let mut tree = inner.clone();
            tree["properties"]["next"] = again.clone();
            for mut schema in [
                json!({ "oneOf": [record("id", &number), inner] }),
                record("x", &json!({ "anyOf": [number, inner] })),
                record("x", &json!({ "type": "object", "additionalProperties": inner })),
                record("x", &json!({ "type": "array", "prefixItems": [number, inner] })),
                record("x", &again),
            ] {
                schema["$defs"] = json!({ "tree": tree });
                let tool = json!({ "name": "get_data", "inputSchema": schema }).to_string();
                assert_eq!(Toolset::listed(&tool).unwrap().tools[0].kind, expected, "{tool}");
            }
        }
    }
}
