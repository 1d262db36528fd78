//! Asks an OpenAI-compatible model for the property that a claim means. The prover decides what it proposes.

use std::io::Read;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use aura_driver::files;
use aura_ir::SourceFiles;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

const CACHE_VERSION: u32 = 1;
const PATIENCE: Duration = Duration::from_secs(60);
const MAX_ANSWER_BYTES: u64 = 1 << 20;

const INSTRUCTIONS: &str = "You translate one claim about an agent into one property of an Aura policy. Answer with a \
single declaration and nothing else, or with NONE if no property says exactly what the claim says. Do not judge whether \
the claim is true, and do not weaken it. The forms are `prove goal at TOOL: EXPR` (it sees `args`, `context`, history \
and `approved`), `prove goal: always EXPR`, `prove goal: A before B`, `prove goal: A excludes B`, \
`prove goal: A leads_to B`, `prove goal: reachable A` and `prove goal: terminates`. Expressions are those of the \
policy's rules.";

/// A model's endpoint, and the folder that keeps its answers.
pub struct Resolver {
    /// It should follow no redirect, since the request holds the policy and the key.
    pub client: reqwest::blocking::Client,
    /// What comes before `/chat/completions`.
    pub url: String,
    /// The model's name.
    pub model: String,
    /// The bearer token.
    pub key: Option<String>,
    /// One file is kept here for each question.
    pub cache: PathBuf,
}

#[derive(Serialize, Deserialize)]
struct Cached {
    version: u32,
    model: String,
    claim: String,
    answer: String,
}

impl Resolver {
    /// The text that the model proposes for a claim of a goal. The same question is asked only once.
    pub(crate) fn propose(&self, goal: &str, claim: &str, sources: &SourceFiles) -> Result<String> {
        let policy: String = sources.iter().map(|file| format!("// File: {}\n{}\n", file.name, file.text)).collect();
        let question = format!("{policy}\nThe goal: {}\nThe claim to translate: {}", json!(goal), json!(claim));
        let messages = json!([{ "role": "system", "content": INSTRUCTIONS }, { "role": "user", "content": question }]);
        let request = json!({ "model": self.model, "temperature": 0, "messages": messages });
        let path = self.cache.join(format!("{}.json", &blake3::hash(request.to_string().as_bytes()).to_hex()[..32]));
        let answer = if path.exists() {
            let read = || anyhow::Ok(serde_json::from_slice::<Value>(&files::read(&path)?)?);
            let cached = read().with_context(|| format!("cannot read `{}`", path.display()))?;
            ensure!(cached["version"] == CACHE_VERSION, "`{}` was written by another version of Aura", path.display());
            serde_json::from_value::<Cached>(cached)?.answer
        } else {
            let cached = Cached {
                version: CACHE_VERSION,
                model: self.model.clone(),
                claim: claim.into(),
                answer: self.ask(&request)?,
            };
            let write = || files::write_atomically(&path, &serde_json::to_vec_pretty(&cached)?);
            std::fs::create_dir_all(&self.cache)
                .and_then(|()| write())
                .with_context(|| format!("cannot write `{}`", path.display()))?;
            cached.answer
        };
        let answer = answer.trim();
        let fenced =
            answer.strip_prefix("```").and_then(|it| it.strip_suffix("```")).and_then(|it| it.split_once('\n'));
        match fenced.map_or(answer, |(_, code)| code.trim()) {
            "NONE" => bail!("it knows no property for the claim"),
            property => Ok(property.to_owned()),
        }
    }

    fn ask(&self, request: &Value) -> Result<String> {
        let url = format!("{}/chat/completions", self.url.trim_end_matches('/'));
        let mut post = self.client.post(url).timeout(PATIENCE).json(request);
        if let Some(key) = &self.key {
            post = post.bearer_auth(key);
        }
        let response = post.send().map_err(reqwest::Error::without_url)?;
        ensure!(response.status().is_success(), "it answered {}", response.status());
        let answer: Value =
            serde_json::from_reader(response.take(MAX_ANSWER_BYTES)).context("its answer is not JSON")?;
        answer["choices"][0]["message"]["content"].as_str().map(String::from).context("its answer has no message")
    }
}
