//! The node and the arguments that a request stands for.

use std::collections::HashMap;

use aura_contract::{Shape, json};

use super::methods::{self, Governed};
use super::object::{FormError, Object, fold};
use crate::limits::MAX_NAME_BYTES;
use crate::text::{quoted, same_json};

/// Members of `params` that belong to the protocol and are no arguments.
const PROTOCOL_KEYS: &[&str] = &["_meta", "task", "inputResponses", "requestState"];

/// A request, as the contract sees it.
pub struct Intent {
    pub kind: Governed,
    /// The tool's name, or the method's.
    pub node: String,
    /// A JSON object.
    pub args: String,
}

impl Intent {
    pub fn read(kind: Governed, params: &Object) -> Result<Self, FormError> {
        if kind != Governed::Tool {
            let mut args = params.clone();
            args.retain(|key| !PROTOCOL_KEYS.contains(&key));
            return Ok(Self { kind, node: kind.method().to_owned(), args: args.to_string() });
        }
        let node = params.string("name")?.ok_or_else(|| FormError("`name` must be a string".into()))?;
        if node.len() > MAX_NAME_BYTES {
            return Err(FormError(format!("a tool's name has at most {MAX_NAME_BYTES} bytes")));
        } else if !methods::is_tool_name(&node) {
            return Err(FormError(format!("no tool may be called {}", quoted(&node))));
        }
        Ok(Self { kind, node, args: params.object("arguments")?.unwrap_or_default().to_string() })
    }

    /// Whether the other is the same request again.
    pub fn is(&self, other: &Self) -> bool {
        self.kind == other.kind && self.node == other.node && same_json(&self.args, &other.args)
    }

    /// Makes `params` say exactly what was decided, with each `null` that was read as a default replaced by it.
    pub fn write(&self, shape: &Shape, params: &mut Object) -> Result<(), FormError> {
        let args = shape.with_defaults(&self.args).unwrap_or_else(|| self.args.clone());
        if self.kind != Governed::Tool {
            let args = Object::parse(&args, "`params`")?;
            let protocol = params.members().filter(|(key, _)| PROTOCOL_KEYS.contains(key));
            *params = args.members().chain(protocol).map(|(key, value)| (key.into(), value.into())).collect();
        } else {
            params.set("name", json::quote(&self.node));
            if params.has("arguments") {
                params.set("arguments", args);
            }
        }
        Ok(())
    }
}

/// Refuses `{"path": "a", "Path": "b"}` under `node *`, where no declared parameter tells which is the real one.
pub fn refuse_lookalikes(args: &str, shape: &Shape) -> Result<(), FormError> {
    if matches!(shape, Shape::Record(_)) {
        return Ok(());
    }
    let mut seen = HashMap::new();
    for key in Object::parse(args, "`arguments`")?.keys() {
        if let Some(other) = seen.insert(fold(key), key.to_owned()) {
            return Err(FormError(format!("the key {} could be read as {}", quoted(key), quoted(&other))));
        }
    }
    Ok(())
}
