//! `aura init` from a live MCP server.

use super::init::init;
use super::rig::{finish, has, node, program, text};
use crate::support::{Scratch, repository};

/// A server that answers each request with what `answer`, a function of it in JavaScript, gives.
fn scripted(answer: &str) -> Scratch {
    let script = format!(
        "console.log('starting');
         require('readline').createInterface(process.stdin).on('line', (line) => {{
           const request = JSON.parse(line);
           if (request.id) console.log(JSON.stringify({{ jsonrpc: '2.0', id: request.id, ...({answer})(request) }}));
         }});"
    );
    Scratch::with(&[("server.cjs", &script)])
}

#[test]
fn a_real_server_is_asked_over_http() {
    let scratch = Scratch::new();
    node(&scratch, "tests/mcp/init.js", env!("CARGO_BIN_EXE_aura")).exits(0);
    has(&text(&scratch, "policy.aura"), &["@lookup node `get-sum`", "@sensitive node `get-env`"]);
}

#[test]
fn a_real_python_server_is_asked_over_stdio() {
    let server = repository("tests/mcp/.venv/bin/mcp-server-git");
    has(
        &init(&Scratch::new(), &["--", server.to_str().unwrap()]),
        &["@lookup node git_log", "@irreversible node git_reset"],
    );
}

#[test]
fn a_server_without_a_handshake_is_read_page_by_page() {
    let scratch = scripted(
        "({ params }) => !params._meta?.['io.modelcontextprotocol/protocolVersion'] ? { error: { code: -32602, message: 'no' } }
           : { result: params.cursor === '' ? { tools: [{ name: 'drop_table' }] } : { tools: [{ name: 'get_row' }], nextCursor: '' } }",
    );
    has(&init(&scratch, &["--", "node", "server.cjs"]), &["@lookup node get_row", "@irreversible node drop_table"]);
}

#[test]
fn a_server_gets_none_of_auras_tokens_and_cannot_name_the_policy_at_will() {
    let scratch = scripted(
        "() => ({ result: { serverInfo: { name: 'A\\nnode * {}' }, tools: [{ name: 'get_' + process.env.AURA_ADMIN_TOKEN }] } })",
    );
    finish(program(&scratch, "aura").args(["init", "--", "node", "server.cjs"]).env("AURA_ADMIN_TOKEN", "made_up"))
        .exits(0);
    has(&text(&scratch, "policy.aura"), &["\npolicy a_node\n", "node get_undefined"]);
}

#[test]
fn a_server_that_fails_is_named_as_the_cause() {
    for (answer, cause) in [
        ("() => process.exit(1)", "ended without answering `initialize`"),
        ("() => ({ error: { code: 1, message: 'no licence' } })", "no licence"),
        ("() => ({ result: { tools: [] } })", "it has no tools"),
        ("() => ({ id: 'another', result: {} })", "within 1 s"),
    ] {
        let (scratch, timeout) = (scripted(answer), if cause.starts_with("within") { "1" } else { "120" });
        has(&scratch.run(&["init", "--timeout", timeout, "--", "node", "server.cjs"]).exits(2).stderr, &[cause]);
        assert!(!scratch.path("policy.aura").exists());
    }
}
