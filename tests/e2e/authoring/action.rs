//! What guards a repository: `aura diff --since`, the GitHub Action and the pre-commit hooks, all on real git.

use super::rig::{capped, commit, finish, has, program, python_tool, sh, text};
use crate::support::{Run, Scratch, repository};

const PAY: &str = "policy pay\nimport \"../cap.aura\"\nnode pay(amount: number) { require capped: args.amount <= CAP }\n\
                   prove small at pay: args.amount <= 1000\n";

/// A repository with two policies, and its first commit.
fn project() -> (Scratch, String) {
    let scratch = Scratch::with(&[
        ("my policies/pay.aura", PAY),
        ("cap.aura", "const CAP = 100\n"),
        ("tip.aura", &capped("tip", 5)),
    ]);
    let base = commit(&scratch);
    (scratch, base)
}

fn action(scratch: &Scratch, folder: &str, inputs: &[(&str, &str)]) -> Run {
    let inputs = inputs.iter().map(|(name, value)| (format!("INPUT_{name}"), value));
    finish(program(scratch, repository("deploy/action/check")).current_dir(scratch.path(folder)).envs(inputs))
}

#[test]
fn a_change_passes_only_if_no_policy_permits_more() {
    for (change, status, report) in [
        ("true", 0, "pay.aura: unchanged"),
        ("echo 'const CAP = 50' > cap.aura", 0, "narrower"),
        ("mv tip.aura moved.aura", 0, "equivalent"),
        ("echo 'policy other' > other.aura", 0, "other.aura: new"),
        ("echo 'const CAP = 500' > cap.aura", 1, "wider"),
        ("sed s/5/6/ tip.aura > moved.aura; rm tip.aura", 1, "wider"),
        ("sed s/5/6/ tip.aura > copy.aura", 1, "copy.aura: changed, compared with tip.aura"),
        ("ln -s nowhere '.#tip.aura'; printf '\\0\\5' > ._tip.aura", 0, "tip.aura: unchanged"),
        ("rm tip.aura", 1, "tip.aura: deleted"),
        ("rm -r 'my policies'", 1, "pay.aura: deleted"),
        ("echo 'const X = 1' > tip.aura", 1, "tip.aura: deleted"),
        ("echo 'policy' > tip.aura", 1, "tip.aura: broken"),
        ("grep -v prove my*/pay.aura > new; mv new my*/pay.aura", 1, "needs review"),
    ] {
        let (scratch, base) = project();
        sh(&scratch, change);
        has(&scratch.run(&["diff", "--since", &base]).exits(status).stdout, &[report]);
    }
}

#[test]
fn a_disguised_character_is_refused_only_where_it_can_be_corrected() {
    let policy = |space: &str| format!("policy p node run(line: string) {{ ask r: args.line == \"a{space}b\" }}");
    let scratch = Scratch::with(&[("p.aura", &policy("\u{a0}"))]);
    let base = commit(&scratch);
    has(&scratch.run(&["check", "p.aura"]).exits(1).transcript(), &["U+00A0"]);
    scratch.write("p.aura", policy("\\u00a0"));
    has(&scratch.run(&["diff", "--since", &base]).exits(0).stdout, &["equivalent"]);
}

#[test]
fn a_policy_is_compared_wherever_the_commit_had_it() {
    let submodule = "mkdir in; cp ../p in/p.aura; cd in; git init -q; git add -A; git commit -qm first";
    let linked = "mkdir -p ../v/1 ../v/2; cp ../p ../v/1/p.aura; sed s/5/6/ ../p > ../v/2/p.aura; ln -s ../v/1 in";
    let widen = "for file in */*.aura; do sed s/5/6/ ../p > \"$file\"; done";
    for (before, change, status, report) in [
        ("mkdir target; cp ../p target/p.aura", widen, 1, "wider"),
        (submodule, "true", 0, "in/p.aura: unchanged"),
        (submodule, widen, 1, "wider"),
        (submodule, "rm in/p.aura", 1, "in/p.aura: deleted"),
        (submodule, "rm -rf in/.git", 2, "fetch that commit"),
        (linked, "true", 0, "in/p.aura: unchanged"),
        (linked, "ln -sfn ../v/2 in", 1, "wider"),
        ("mkdir in; cp ../p \"in/$(printf 'caf\\351').aura\"", widen, 2, "not plain UTF-8"),
    ] {
        let scratch = Scratch::with(&[("p", &capped("p", 5)), ("policies/tip.aura", &capped("tip", 1))]);
        sh(&scratch, &format!("cd policies; {before}"));
        commit(&scratch);
        sh(&scratch, &format!("cd policies; {change}"));
        has(&scratch.run(&["diff", "--since", "HEAD", "policies"]).exits(status).transcript(), &[report]);
    }
}

#[test]
fn an_import_is_found_from_where_a_link_leads() {
    let (scratch, _) = project();
    sh(&scratch, "mkdir live; ln -s '../my policies' live/now; echo 'const CAP = 900' > live/cap.aura");
    commit(&scratch);
    scratch.write("cap.aura", "const CAP = 500");
    has(&scratch.run(&["diff", "--since", "HEAD", "live"]).exits(1).stdout, &["wider"]);
}

#[test]
fn the_action_does_not_pass_for_want_of_looking() {
    let (scratch, base) = project();
    sh(
        &scratch,
        "sed s/5/6/ tip.aura > new; mv new tip.aura; echo 'exec aura \"$@\"' > run; chmod +x run; ln -s run out",
    );
    has(&action(&scratch, "", &[("BASE", &base), ("AURA", "./run"), ("SARIF", "out")]).exits(1).stdout, &["wider"]);
    has(&text(&scratch, "run"), &["exec aura"]);
    action(&scratch, "", &[("BASE", &base), ("PATHS", "misspelt"), ("ALLOW_WIDENING", "true")]).exits(1);

    let head = commit(&scratch);
    let on_target = || {
        let event = [("GITHUB_EVENT_NAME", "pull_request_target"), ("PULL_REQUEST_HEAD", &head), ("INPUT_BASE", &base)];
        finish(program(&scratch, repository("deploy/action/check")).envs(event))
    };
    has(&on_target().exits(1).stdout, &["wider"]);
    sh(&scratch, &format!("git checkout -q {base}"));
    has(&on_target().exits(2).stdout, &["not the pull request's"]);
}

#[test]
fn a_link_does_not_hide_what_a_folder_held() {
    let (scratch, base) = project();
    sh(&scratch, "mv 'my policies' elsewhere; ln -s elsewhere 'my policies'; echo 'const CAP = 500' > cap.aura");
    for path in ["my policies", "my policies/pay.aura", "."] {
        let changes = scratch.run(&["diff", "--since", &base, path, "--format", "json"]).exits(1).json();
        assert_eq!(changes[0]["relation"], "wider");
    }
    has(&scratch.run(&["diff", "--since=--all"]).exits(2).stderr, &["names no commit"]);
    has(&scratch.run(&["diff", "--since", &base, "misspelt"]).exits(2).stderr, &["there is no policy"]);
}

#[test]
fn the_action_fails_a_pull_request_that_widens_from_a_shallow_checkout() {
    let (scratch, base) = project();
    sh(&scratch, "git checkout -qb change; echo 'const CAP = 500' > cap.aura");
    commit(&scratch);
    sh(&scratch, "git clone -q --depth 1 file://$PWD checkout");
    let run = |inputs: &[(&str, &str)]| action(&scratch, "checkout", inputs);
    has(&run(&[("BASE", &base)]).exits(1).stdout, &["wider", "::error::A policy was widened"]);
    has(&run(&[("BASE", &base), ("ALLOW_WIDENING", "true")]).exits(0).stdout, &["::warning::"]);
    run(&[("BASE", &base), ("PATHS", "tip.aura\n")]).exits(0);
    run(&[("BASE", &base), ("PATHS", "tip.aura\r\n  my policies\r\n")]).exits(1);
    run(&[("BASE", "")]).exits(0);
    has(&run(&[("BASE", "--upload-pack=false")]).exits(2).stdout, &["cannot be fetched"]);
    has(&run(&[("STRICT", "yes")]).exits(2).stdout, &["true or false"]);
}

#[test]
fn the_action_fails_on_a_fault_a_deletion_or_a_missing_test() {
    let (scratch, base) = project();
    has(&action(&scratch, "", &[("TEST", "true")]).exits(1).stdout, &["does not pass aura test"]);
    sh(&scratch, "rm tip.aura");
    has(&action(&scratch, "", &[("BASE", &base), ("PATHS", "tip.aura")]).exits(1).stdout, &["deleted"]);
    action(&scratch, "", &[("PATHS", "tip.aura")]).exits(1);
    scratch.write("cap.aura", "const CAP = 5000");
    action(&scratch, "", &[("SARIF", "aura.sarif"), ("BASE", &base), ("ALLOW_WIDENING", "true")]).exits(1);
    has(&text(&scratch, "aura.sarif"), &["violated_property", "my%20policies/pay.aura"]);
}

#[test]
fn the_action_fits_githubs_schema_and_passes_on_every_input() {
    let (scratch, path) = (Scratch::new(), repository("action.yml"));
    finish(python_tool(&scratch, "check-jsonschema").args(["--builtin-schema", "vendor.github-actions"]).arg(&path))
        .exits(0);
    let [action, script] = [path, repository("deploy/action/check")].map(|it| std::fs::read_to_string(it).unwrap());
    let inputs = action.split_once("\ninputs:\n").unwrap().1.split_once("\n\n").unwrap().0;
    for name in inputs.lines().filter_map(|line| line.strip_suffix(':')).map(str::trim) {
        let variable = format!("INPUT_{}", name.to_uppercase().replace('-', "_"));
        has(&action, &[&format!("{variable}: ${{{{ inputs.{name} ")]);
        has(&script, &[&variable]);
    }
}

#[test]
fn pre_commit_stops_a_commit_that_breaks_a_policy_through_its_import() {
    let hooks = Scratch::new();
    hooks.write(".pre-commit-hooks.yaml", std::fs::read(repository(".pre-commit-hooks.yaml")).unwrap());
    let (revision, (scratch, _)) = (commit(&hooks), project());
    let ids = ["aura-fmt", "aura-check", "aura-test"].map(|id| serde_json::json!({ "id": id }));
    let config = serde_json::json!({ "repos": [{ "repo": hooks.path(""), "rev": revision, "hooks": ids }] });
    scratch.write(".pre-commit-config.yaml", config.to_string());
    scratch.write(".gitignore", ".cache");
    for trace in ["tip.jsonl", "my policies/pay.jsonl"] {
        scratch.write(trace, r#"{"type":"call","id":"1","tool":"pay","args":{"amount":2},"expect":"allow"}"#);
    }
    commit(&scratch);
    finish(python_tool(&scratch, "pre-commit").arg("install")).exits(0);
    for (cap, status, report) in [
        ("const CAP = 5000\n", 1, "violated"),
        ("const CAP = 1\n", 1, "expected allow"),
        ("const   CAP=50\n", 1, "files were modified"),
        ("const CAP = 50\n", 0, "Passed"),
    ] {
        scratch.write("cap.aura", cap);
        has(&finish(program(&scratch, "git").args(["commit", "-am", "cap"])).exits(status).transcript(), &[report]);
    }
}
