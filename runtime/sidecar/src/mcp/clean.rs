//! Applies `drops` and `masks` to every part of a result, since a client may show its model any of them.
//!
//! A secret is known wherever it stands. A dropped field is known only in the value, so under `drops` nothing else
//! passes but images, audio and the protocol's own frame.

use std::borrow::Cow;

use aura_contract::json;
use aura_contract::rewrite::{self, Rewrite, RewriteError};
use aura_contract::secrets::{MASK, scrub_json, scrub_text};
use aura_engine::Contract;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::blocks::decode_blob;
use super::object::{FormError, Object};
use super::result::{Outcome, replace_text, wrapped};

/// The members that say what a result or a block is, and hold none of its data.
const FRAME: &[&str] =
    &["type", "mimeType", "uri", "role", "model", "stopReason", "isError", "resultType", "ttlMs", "cacheScope"];

/// Why a result must be withheld.
#[derive(Debug, thiserror::Error)]
pub enum CleanError {
    #[error(transparent)]
    Rewrite(#[from] RewriteError),
    /// It does not say which, since that could quote the result.
    #[error("the policy rewrites the result, but a part of it is malformed")]
    Form,
}

impl From<FormError> for CleanError {
    fn from(_: FormError) -> Self {
        Self::Form
    }
}

struct Cleaner<'a> {
    rewrites: &'a [Rewrite],
    drops: bool,
    masks: bool,
    is_error: bool,
}

/// Cleans the `result` from which `outcome` was read.
pub fn result(rewrites: &[Rewrite], result: &mut Object, outcome: &Outcome) -> Result<(), CleanError> {
    if rewrites.is_empty() {
        return Ok(());
    }
    let drops = rewrites.iter().any(|rewrite| matches!(rewrite, Rewrite::Drop(_)));
    let masks = rewrites.contains(&Rewrite::MaskSecrets);
    let cleaner = Cleaner { rewrites, drops, masks, is_error: outcome.is_error };
    if let Some(structured) = result.get("structuredContent") {
        let clean = cleaner.structured(structured, outcome)?;
        // The text may tell in its own words what the value has lost.
        if clean != structured || drops && !outcome.is_error {
            let is_text = structured != outcome.value || outcome.value.starts_with('"');
            let inner = wrapped(&clean).filter(|_| is_text).unwrap_or(&clean);
            replace_text(result, json::string(inner).as_deref().unwrap_or(inner))?;
            result.set("structuredContent", clean);
        }
    }
    *result = cleaner.object(result)?.ok_or(CleanError::Form)?;
    Ok(())
}

/// Cleans a JSON-RPC error.
pub fn error(rewrites: &[Rewrite], error: &mut Object) -> Result<(), CleanError> {
    let members =
        error.members().map(|(key, raw)| Ok((key.to_owned(), rewrite::apply(rewrites, raw, true)?.into_owned())));
    *error = members.collect::<Result<_, RewriteError>>()?;
    Ok(())
}

/// A server's progress or log message does not say which tool it is about. So it is cleaned as an error of every node.
pub fn report(contract: &Contract, params: &mut Object) {
    let mut rewrites = Vec::new();
    for rewrite in contract.manifest().nodes.iter().flat_map(|node| &node.rewrites) {
        if !rewrites.contains(rewrite) {
            rewrites.push(rewrite.clone());
        }
    }
    for key in ["message", "data"] {
        let clean =
            |raw: &str| rewrite::apply(&rewrites, raw, true).map_or_else(|_| json::quote(MASK), Cow::into_owned);
        if let Some(clean) = params.get(key).filter(|_| !rewrites.is_empty()).map(clean) {
            params.set(key, clean);
        }
    }
}

/// A tool as its client is to see it. Clients refuse a result that breaks the `outputSchema`, as a clean one may.
pub fn listing(contract: &Contract, raw: &str) -> Result<String, FormError> {
    let mut tool = Object::parse(raw, "a tool")?;
    let is_rewritten = !possible(contract, &tool.string("name")?.unwrap_or_default()).is_empty();
    Ok(if is_rewritten && tool.remove(&["outputSchema"]) { tool.to_string() } else { raw.to_owned() })
}

/// Whatever the contract may do to a result of this tool.
pub fn possible<'a>(contract: &'a Contract, tool: &str) -> &'a [Rewrite] {
    let node = contract.route(tool).and_then(|(node, _)| contract.manifest().nodes.get(node.index()));
    node.map_or(&[], |node| &node.rewrites)
}

impl Cleaner<'_> {
    /// A policy may mean the whole, or what a wrapper such as `{"result": …}` holds.
    fn structured(&self, structured: &str, outcome: &Outcome) -> Result<String, CleanError> {
        let mut whole = structured.to_owned();
        if let Ok([(key, inner)]) = json::members(structured).as_deref()
            && (key == "result" || structured != outcome.value)
            && let clean = rewrite::apply(self.rewrites, inner, self.is_error)?
            && clean != *inner
        {
            whole = Object::from([(&**key, clean.into_owned())]).to_string();
        }
        Ok(rewrite::apply(self.rewrites, &whole, self.is_error)?.into_owned())
    }

    /// A result, a message, a block or a resource, unless nothing of it may pass.
    fn object(&self, object: &Object) -> Result<Option<Object>, CleanError> {
        let kind = object.string("type")?.unwrap_or_default();
        let mut members = Vec::new();
        for (key, raw) in object.members() {
            let clean = match key {
                "data" if matches!(&*kind, "image" | "audio") => Some(raw.to_owned()),
                "blob" | "uri" if self.drops && (key == "blob" || kind == "resource_link") => None,
                "blob" => self.blob(raw),
                "text" | "structuredContent" => Some(rewrite::apply(self.rewrites, raw, self.is_error)?.into_owned()),
                "content" | "contents" | "messages" | "resource" => self.parts(raw)?,
                _ if self.drops && !FRAME.contains(&key) => continue,
                _ if self.masks => Some(masked_member(key, raw)?),
                _ => Some(raw.to_owned()),
            };
            let Some(clean) = clean else { return Ok(None) };
            members.push((key.to_owned(), clean));
        }
        Ok(Some(members.into_iter().collect()))
    }

    /// One object, or a list of them.
    fn parts(&self, raw: &str) -> Result<Option<String>, CleanError> {
        let one = |raw| Ok(self.object(&Object::parse(raw, "a block")?)?.map(|object| object.to_string()));
        match json::elements(raw) {
            Ok(all) => {
                let kept =
                    all.into_iter().filter_map(|raw| one(raw).transpose()).collect::<Result<Vec<_>, CleanError>>()?;
                Ok(Some(format!("[{}]", kept.join(","))))
            }
            Err(_) if raw == "null" => Ok(Some(raw.to_owned())),
            Err(_) => one(raw),
        }
    }

    fn blob(&self, raw: &str) -> Option<String> {
        let bytes = decode_blob(raw)?;
        let text = String::from_utf8_lossy(&bytes);
        match scrub_text(&text) {
            clean if clean == text => Some(raw.to_owned()),
            clean => str::from_utf8(&bytes).is_ok().then(|| json::quote(&STANDARD.encode(&*clean))),
        }
    }
}

/// A member's name can show that its value is a secret.
fn masked_member(key: &str, raw: &str) -> Result<String, FormError> {
    let member = Object::parse(&scrub_json(&Object::from([(key, raw.to_owned())]).to_string()), "a member")?;
    Ok(member.members().map(|(_, clean)| clean).collect())
}
