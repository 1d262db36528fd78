//! Parsed values: what is repeated is proved, and nothing is assumed of folders or links.

use aura_verify::prove::Outcome;

use super::{assert_claims, decide};
use crate::support::report;

const FILES: &str = r#"
    node read(file: string) { require inside: path(args.file).under("/srv") }
    node write(file: string) {
      require inside: path(args.file).under(cwd)
      require plain: not path(args.file).glob("**/.env*")
    }
    node edit(file: string) { require seen: any(path(c.args.file) == path(args.file) for c in started read) }
    node again(file: string) { require seen: any(c.args.file == args.file for c in started read) }
    node script(file: string) { require known: path(args.file).glob("scripts/*.sh") }
    node fixed(file: string) { require plain: args.file == "/srv/a" }
    node near(file: string) { require plain: args.file == "a" and cwd == "/srv" }"#;

const OTHERS: &str = r#"
    node fetch(address: string) {
      require site: url(args.address).scheme == "https" and url(args.address).in_domain("corp.example")
    }
    node send(to: string) { require own: email(args.to).domain == "corp.example" }
    node query(text: string) { require reads: sql(args.text).read_only }
    node bash(command: string) { require no_rm: not any(c.name == "rm" for c in shell(args.command).commands) }"#;

#[test]
fn a_claim_about_paths_holds_where_it_repeats_a_rule() {
    assert_claims(
        FILES,
        &[
            "at write: path(args.file).under(cwd) and not path(args.file).glob(\"**/.env*\")",
            "at edit: any(path(c.args.file) == path(args.file) for c in started read)",
            "at fixed: try path(args.file) == path(args.file) else true",
            "at edit: started read",
        ],
        &[
            "at write: path(args.file).under(\"/srv\")",
            "at read: path(args.file).name != \"a\"",
            "at near: path(args.file).under(cwd)",
            "at again: any(path(c.args.file) == path(args.file) for c in started read)",
        ],
    );
}

#[test]
fn nothing_is_proved_that_a_link_could_break() {
    for claim in [
        "at fixed: path(args.file).under(\"/srv\")",
        "always all(path(c.args.file).under(\"/srv\") for c in started read)",
        "at edit: any([path(c.args.file)] + [] == [path(args.file)] or false for c in started read)",
    ] {
        assert!(matches!(decide(FILES, claim), Outcome::Unknown { .. }), "{claim}");
    }
}

#[test]
fn other_parsed_values_are_functions_of_their_strings() {
    assert_claims(
        OTHERS,
        &[
            "at fetch: url(args.address).in_domain(\"corp.example\")",
            "always all(email(c.args.to).domain != \"evil.example\" for c in started send)",
            "at query: sql(args.text).read_only",
            "at bash: all(c.name != \"rm\" for c in shell(args.command).commands)",
        ],
        &[
            "at fetch: url(args.address).host == \"docs.corp.example\"",
            "at send: email(args.to).local != \"everyone\"",
            "at query: \"salaries\" not in sql(args.text).tables",
            "at bash: all(c.name != \"curl\" for c in shell(args.command).commands)",
        ],
    );
}

#[test]
fn guarded_nodes_have_witnesses_and_no_findings() {
    for (declarations, nodes) in [(FILES, "read write edit script"), (OTHERS, "fetch send query bash")] {
        let claims: Vec<_> = nodes.split(' ').map(|node| format!("reachable {node}")).collect();
        assert_claims(declarations, &claims.iter().map(String::as_str).collect::<Vec<_>>(), &[]);
        let findings = report(&format!("policy p {declarations}")).findings;
        assert!(findings.is_empty(), "{findings:#?}");
    }
}

#[test]
fn a_large_test_is_proved_only_where_it_is_repeated_of_the_same_input() {
    let names: Vec<_> = (0..60).map(|number| format!("secret{number}")).collect();
    let declarations = format!(
        r#"fn shows(line: string) = any(matches(c.text, "cat ({})") for c in shell(line).commands)
           node bash(command: string, other: string) {{ require quiet: not shows(args.command) }}"#,
        names.join("|")
    );
    assert_claims(&declarations, &["at bash: not shows(args.command)"], &["at bash: shows(args.command)"]);
    for claim in ["at bash: try not shows(args.other) else true", "at bash: not shows(args.command + \"1\")"] {
        assert!(!matches!(decide(&declarations, claim), Outcome::Proved { .. }), "{claim}");
    }
}
