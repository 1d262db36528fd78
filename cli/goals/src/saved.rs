//! The goals under `[[proofs]]` in `aura.toml`.

use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use aura_driver::files;
use serde::Deserialize;
use toml_edit::{Array, ArrayOfTables, DocumentMut, Item, Table, value};

use crate::{GoalReport, Status};

const NAME: &str = "aura.toml";
const VERSION: i64 = 1;

/// One saved goal.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Proof {
    /// In English.
    pub goal: String,
    /// Its policy, from the folder of `aura.toml`.
    pub policy: Option<String>,
    /// The properties that have to hold.
    #[serde(default)]
    pub properties: Vec<String>,
    /// The properties that have to have a counterexample.
    #[serde(default)]
    pub witnesses: Vec<String>,
    /// The claims whose properties came from the resolver.
    #[serde(default)]
    pub proposed: Vec<String>,
}

/// A project's `aura.toml`, which need not exist yet.
pub struct Project {
    /// The file.
    pub path: PathBuf,
    /// Its goals.
    pub proofs: Vec<Proof>,
    text: String,
}

#[derive(Deserialize)]
struct Contents {
    #[serde(default)]
    proofs: Vec<Proof>,
}

impl Project {
    /// The nearest one at or above a folder, within its repository; else a new one in that folder.
    pub fn find(folder: &Path) -> Result<Self> {
        let repository = folder.ancestors().position(|it| it.join(".git").exists()).unwrap_or(0);
        let found = folder.ancestors().take(repository + 1).map(|it| it.join(NAME)).find(|path| path.exists());
        let Some(path) = found else {
            return Ok(Self { path: folder.join(NAME), proofs: Vec::new(), text: format!("version = {VERSION}\n") });
        };
        let read = || {
            let text = files::text(files::read(&path)?)?;
            let located = |span: Option<Range<usize>>, message: &str| {
                let before = &text.as_bytes()[..span.map_or(0, |span| span.start.min(text.len()))];
                anyhow!("line {}: {message}", before.split(|byte| *byte == b'\n').count())
            };
            let document = text.parse::<DocumentMut>().map_err(|error| located(error.span(), error.message()))?;
            let version = document.get("version").map(Item::as_integer);
            ensure!(
                version.is_none_or(|it| it == Some(VERSION)),
                "its `version` is not {VERSION}, so it needs another version of Aura"
            );
            if let Some((name, _)) = document.iter().find(|(name, item)| *name != "proofs" && holds_goal(item)) {
                bail!("a goal stands under `{name}`, where nothing decides it: write `[[proofs]]`");
            }
            let contents = toml::from_str::<Contents>(&text).map_err(|error| located(error.span(), error.message()))?;
            Ok((contents.proofs, text))
        };
        let (proofs, text) = read().with_context(|| format!("cannot read `{}`", path.display()))?;
        Ok(Self { path, proofs, text })
    }

    /// The folder that its paths start in.
    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    /// Adds a goal, or replaces what was saved of it. All else in the file stays as it is.
    pub fn save(&self, report: &GoalReport, policy: &Path) -> Result<()> {
        if report.claims.iter().any(|claim| claim.status() == Status::Unresolved) {
            bail!("the goal is not saved, since a claim of it is unresolved");
        }
        let whole = |path: &Path| std::fs::canonicalize(path).or_else(|_| std::path::absolute(path));
        let (policy, folder) = (whole(policy)?, whole(self.folder())?);
        let shared = policy.components().zip(folder.components()).take_while(|(a, b)| a == b).count();
        let down = policy.components().skip(shared).map(|part| part.as_os_str().to_string_lossy());
        let policy = folder.components().skip(shared).map(|_| "..".into()).chain(down).collect::<Vec<_>>().join("/");

        // A proof can take long enough for someone to edit the file.
        let is_unchanged = Self::find(self.folder())?.text == self.text;
        ensure!(is_unchanged, "`{}` was edited meanwhile, so it is left as it is", self.path.display());
        let mut document: DocumentMut = self.text.parse()?;
        let proofs = document.entry("proofs").or_insert(Item::ArrayOfTables(ArrayOfTables::new()));
        let proofs = proofs.as_array_of_tables_mut().context("`proofs` has to be written as `[[proofs]]`")?;
        let known = self
            .proofs
            .iter()
            .position(|it| it.goal == report.goal && it.policy.as_ref().is_none_or(|it| *it == policy));
        let position = known.unwrap_or(proofs.len());
        proofs.extend(known.is_none().then(Table::new));
        let table = proofs.get_mut(position).context("`proofs` has changed")?;
        table["goal"] = value(&report.goal);
        table["policy"] = value(policy);
        let readings = |is_witness: bool| {
            let readings = report.claims.iter().flat_map(|claim| &claim.readings);
            readings.filter(|it| it.is_witness == is_witness).map(|it| &it.property).collect::<Array>()
        };
        let proposed =
            report.claims.iter().filter(|claim| claim.is_proposed).map(|claim| &claim.text).collect::<Array>();
        for (key, mut list) in [("properties", readings(false)), ("witnesses", readings(true)), ("proposed", proposed)]
        {
            list.iter_mut().for_each(|item| item.decor_mut().set_prefix("\n  "));
            list.set_trailing_comma(true);
            list.set_trailing("\n");
            if list.is_empty() { _ = table.remove(key) } else { table[key] = value(list) }
        }
        let text = aura_fix::in_style_of(&self.text, &document.to_string());
        files::write_atomically(&self.path, text.as_bytes())
            .with_context(|| format!("cannot write `{}`", self.path.display()))
    }
}

fn holds_goal(item: &Item) -> bool {
    let mut tables = item.as_array_of_tables().into_iter().flatten().chain(item.as_table());
    tables.any(|table| table.contains_key("goal"))
}
