//! Whole runs of `aura check` and `gebra verify` on one workflow of 1,000 nodes, once their verdicts are seen to agree.

use std::path::{Path, PathBuf};
use std::process::Output;

use anyhow::{Context, Result, ensure};
use serde_json::{Map, Value, json};

use crate::product::Product;
use crate::report::{Bar, Report};
use crate::timing::{Contender, race, time};

const ROUNDS: usize = 3;
const NODES: usize = 1_000;
/// `make bench` installs it beside the folder that holds `aura`.
const GEBRA: &str = "../gebra/bin/gebra";
/// The properties that gebra decides, each with Aura's checks for it.
const PROPERTIES: [(&str, &[&str]); 5] = [
    ("graph-well-formed", &["unreachable", "dead_end", "undefined_node"]),
    ("termination-witness", &["unbounded_loop"]),
    ("dataflow-completeness", &["read_before_write"]),
    ("effect-safety", &["repeatable_effect"]),
    ("determinism-replay", &["unpinned_model"]),
];
/// The edges of one stage, by the positions of its nodes: a fork and join, a loop, and two ways that meet.
const EDGES: [(usize, usize); 9] = [(0, 1), (0, 2), (1, 3), (2, 3), (3, 4), (4, 5), (7, 9), (8, 9), (9, 10)];
const STAGE: usize = 10;

pub fn run(product: &Product, report: &mut Report) -> Result<()> {
    let (faulty, sound) = (files(product, NODES, true)?, files(product, NODES, false)?);
    for ((document, policy), has_faults) in [(&faulty, true), (&sound, false)] {
        let verdicts = [faults_by_gebra(product, document)?, faults_by_aura(product, policy)?];
        ensure!(verdicts == [[has_faults; 5]; 2], "gebra and Aura fail these properties: {verdicts:?}");
    }

    let (_, longer) = files(product, 10 * NODES, false)?;
    let contender = |name: &str, run: fn(&Product, &Path) -> Result<Output>, file: &Path| {
        let file = file.to_owned();
        Contender::new(name, 1, move || {
            time(|| run(product, &file)?.status.success().then_some(()).context("a run failed"))
        })
    };
    let rows = race(
        ROUNDS,
        vec![
            contender("`gebra verify`, 1,000 nodes", verify, &sound.0),
            contender("`aura check`, 1,000 nodes", check, &sound.1),
            contender("`aura import gebra`, 1,000 nodes", import, &sound.0),
            contender("`aura check`, 10,000 nodes", check, &longer),
        ],
    )?;
    report.times("A workflow with forks, joins, choices and bounded loops", &rows);
    report.ratio("gebra's time to verify 1,000 nodes over Aura's", rows[0].1 / rows[1].1, Bar::AtLeast(10.0), None);
    let version = product.command(GEBRA).arg("--version").output()?.stdout;
    report.note(format!("Measured with {}.", String::from_utf8_lossy(&version).trim()));
    Ok(())
}

fn verify(product: &Product, document: &Path) -> Result<Output> {
    let output = product.command(GEBRA).args(["verify", "--format", "json"]).arg(document).output();
    output.context("gebra is missing: `make bench` installs it")
}

fn check(product: &Product, policy: &Path) -> Result<Output> {
    product.run(&[&"check", &"--format", &"json", &policy])
}

fn import(product: &Product, document: &Path) -> Result<Output> {
    product.run(&[&"import", &"gebra", &document])
}

fn faults_by_gebra(product: &Product, document: &Path) -> Result<[bool; 5]> {
    let report: Value = serde_json::from_slice(&verify(product, document)?.stdout)?;
    let results = report["properties"].as_array().context("gebra gave no verdicts")?;
    Ok(PROPERTIES.map(|(name, _)| !results.iter().any(|it| it["property"] == name && it["result"] == "pass")))
}

fn faults_by_aura(product: &Product, policy: &Path) -> Result<[bool; 5]> {
    let report: Value = serde_json::from_slice(&check(product, policy)?.stdout)?;
    let findings = report["diagnostics"].as_array().context("Aura gave no findings")?;
    Ok(PROPERTIES.map(|(_, codes)| findings.iter().any(|finding| codes.iter().any(|code| finding["code"] == *code))))
}

/// The document, and the policy that it is imported as.
fn files(product: &Product, nodes: usize, has_faults: bool) -> Result<(PathBuf, PathBuf)> {
    let name = format!("{}_{nodes}", if has_faults { "faulty" } else { "sound" });
    let document = product.write(&format!("{name}.json"), &document(nodes, has_faults).to_string())?;
    let imported = import(product, &document)?;
    ensure!(imported.status.success(), "the import failed: {}", String::from_utf8_lossy(&imported.stderr));
    Ok((document, product.write(&format!("{name}.aura"), &String::from_utf8(imported.stdout)?)?))
}

/// Stages in a row. Each node writes a key of its own, and reads that of its stage's first node or of the stage before.
/// The faults, one for each property, are in the last stage.
fn document(count: usize, has_faults: bool) -> Value {
    let (id, key) = (|n: usize| format!("n{n}"), |n: usize| format!("k{n}"));
    let mut state: Map<_, _> = (0..count).map(|n| (key(n), json!("int"))).collect();
    state.insert("request".into(), json!({ "type": "str", "optional": true }));
    let (mut nodes, mut edges) = (Vec::new(), Vec::new());
    for n in 0..count {
        let (first, is_faulty) = (n - n % STAGE, has_faults && n + STAGE >= count);
        let read = match n % STAGE {
            0 => n.checked_sub(1).map_or("request".into(), key),
            9 if is_faulty => key(n - 1),
            _ => key(first),
        };
        let mut facts = match n % STAGE {
            1 => json!({ "effect": ["network"], "deterministic": { "seed": 1, "temperature": u8::from(is_faulty) } }),
            4 if is_faulty => json!({ "effect": ["billable"] }),
            4 => json!({ "effect": ["billable"], "idempotent": { "key": read } }),
            _ => json!({ "pure": true }),
        };
        (facts["input"], facts["output"]) = (json!([read]), json!([key(n)]));
        nodes.push(json!({ "id": id(n), "annotations": facts }));

        let onward = EDGES.iter().filter(|(from, to)| first + from == n && first + to < count);
        edges.extend(onward.map(|(_, to)| json!({ "from": id(n), "to": id(first + to) })));
        let (test, yes, no) = match n % STAGE {
            5 if is_faulty => ("it failed".into(), n - 1, n + 1),
            5 => (format!("it failed and {} < 3", key(n)), n - 1, n + 1),
            6 => ("it is urgent".into(), n + 1, n + 2),
            _ => continue,
        };
        let (condition, paths) = (format!("'yes' if {test} else 'no'"), json!({ "yes": id(yes), "no": id(no) }));
        edges.push(json!({ "from": id(n), "kind": "conditional", "condition": condition, "path_map": paths }));
    }
    nodes.extend(has_faults.then(|| json!({ "id": "orphan" })));
    json!({ "ir_version": "1.0", "entry": id(0), "finish": id(count - 1), "state": state, "nodes": nodes, "edges": edges })
}
