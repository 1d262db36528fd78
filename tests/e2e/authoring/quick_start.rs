//! The README's quick start, followed to the letter.

use super::rig::{finish, has, program};
use crate::support::{Scratch, repository};

#[test]
fn five_commands_lead_from_a_real_server_to_a_proved_and_enforced_policy() {
    let readme = std::fs::read_to_string(repository("README.md")).unwrap();
    let section = readme.split_once("\n## Quick start\n").unwrap().1;
    let block = section.split_once("```sh\n").unwrap().1.split_once("```").unwrap().0;
    let commands: Vec<_> = block.lines().collect();
    assert!(commands.len() <= 5 && !block.contains(['&', '|', ';']), "{block}");

    // `npx` finds the server here, and so needs no network.
    let scratch = Scratch::with(&[("package.json", "{}")]);
    std::os::unix::fs::symlink(repository("tests/mcp/node_modules"), scratch.path("node_modules")).unwrap();
    let run = |name: &str, arguments: [&str; 2]| {
        finish(program(&scratch, name).args(arguments).env("npm_config_offline", "true")).exits(0).stdout
    };
    let (last, others) = commands.split_last().unwrap();
    let printed: String = others.iter().map(|command| run("sh", ["-c", command])).collect();
    has(&printed, &["proved", "1 of 1 trace passed"]);

    let manifest = scratch.run(&["inspect", "policy.wasm", "--format", "json"]).exits(0).json().remove(0);
    let properties = manifest["assurance"]["properties"].as_array().unwrap();
    assert!(!properties.is_empty() && properties.iter().all(|property| property["verdict"] == "proved"));
    run("node", [repository("tests/mcp/quickstart.js").to_str().unwrap(), last]);
}
