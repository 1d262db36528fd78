//! Hides secrets in whatever is shown, logged or exported.

pub use aura_contract::secrets::{MASK, mask_json as json, mask_text as text};
