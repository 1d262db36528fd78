//! What a model can read in the blocks of a result.

use aura_contract::json;
use base64::Engine;
use base64::engine::general_purpose::STANDARD_PAD_INDIFFERENT;

use super::methods::Governed;
use super::object::{FormError, Object};

const LINK_KEYS: [&str; 4] = ["name", "title", "description", "uri"];

/// In the order of the blocks.
#[derive(Default)]
pub struct Texts {
    /// Of the blocks, and of the resources in them.
    pub own: Vec<String>,
    /// The blobs that are text.
    pub blobs: Vec<String>,
    /// What links say.
    pub links: Vec<String>,
}

impl Texts {
    pub fn of(kind: Governed, result: &Object) -> Result<Self, FormError> {
        let mut texts = Self::default();
        match kind {
            Governed::Tool | Governed::Sampling => texts.add_all(result, "content")?,
            Governed::Resource => texts.add_all(result, "contents")?,
            Governed::Prompt => {
                for message in result.elements("messages")? {
                    let message = Object::parse(message, "a message")?;
                    message.refuse_lookalikes(&["content"])?;
                    texts.add_all(&message, "content")?;
                }
            }
        }
        Ok(texts)
    }

    pub fn of_block(block: &str) -> Result<Self, FormError> {
        let mut texts = Self::default();
        texts.add(block).map(|()| texts)
    }

    /// Takes in the block, or list of blocks, under `key`.
    fn add_all(&mut self, parent: &Object, key: &str) -> Result<(), FormError> {
        match parent.get(key) {
            Some(block) if block.starts_with('{') => self.add(block),
            _ => parent.elements(key)?.into_iter().try_for_each(|block| self.add(block)),
        }
    }

    fn add(&mut self, block: &str) -> Result<(), FormError> {
        let block = Object::parse(block, "a content block")?;
        let resource = block.object("resource")?.unwrap_or_default();
        for part in [&block, &resource] {
            part.refuse_lookalikes(&["text", "blob", "resource"])?;
            self.own.extend(part.string("text")?);
            self.blobs.extend(part.get("blob").and_then(|blob| String::from_utf8(decode_blob(blob)?).ok()));
        }
        if block.string_at(&["type"]).is_some_and(|kind| kind == "resource_link") {
            self.links.extend(LINK_KEYS.into_iter().filter_map(|key| block.string_at(&[key])));
        }
        Ok(())
    }
}

/// The bytes that a blob's JSON stands for. Servers send text as a blob too, and clients decode it leniently.
pub fn decode_blob(raw: &str) -> Option<Vec<u8>> {
    STANDARD_PAD_INDIFFERENT.decode(json::string(raw)?.replace(['\r', '\n'], "")).ok()
}
