//! What a clause can do to a result before the model sees it.

mod apply;

use serde::{Deserialize, Serialize};

pub use self::apply::{RewriteError, apply};
use crate::Text;

/// One change to a result.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rewrite {
    /// Removes the field at this path, which is not empty. A path goes through each element of a list.
    Drop(Vec<Text>),
    /// Replaces whatever looks like a secret.
    MaskSecrets,
}
