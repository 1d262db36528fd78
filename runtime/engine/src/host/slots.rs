//! Shows a call's parameters to code, in the layout that [`aura_contract::abi`] gives.

use aura_contract::Value;
use aura_contract::abi::{KIND_NUMBER, KIND_OTHER, SLOT_BYTES, SLOT_CONTENTS, SLOT_HANDLE, SLOT_KIND, STRING_BYTES};

use super::Host;
use super::heap::{fixed_handle, narrow};
use crate::budget::Stop;

impl Host {
    /// Fills the slot of every parameter, so that none shows what an earlier event left there.
    pub(super) fn fill_slots(&self, memory: &mut [u8]) -> Result<(), Stop> {
        let Some(parameters) = self.subject.node.and_then(|node| self.plan.parameters(node)) else { return Ok(()) };
        let Some(slots) = memory.as_chunks_mut().0.get_mut(..parameters.fields.len()) else { return Err(Stop::Limit) };
        let arguments = self.heap.values.get(self.subject.arguments.clone()).unwrap_or_default();
        let first = narrow(self.subject.arguments.start)?;
        for (index, slot) in slots.iter_mut().enumerate() {
            let value = arguments.get(index).unwrap_or(&Value::Unreadable);
            fill(slot, fixed_handle(value).unwrap_or(first + index as i32), value);
        }
        Ok(())
    }
}

#[inline]
fn fill(slot: &mut [u8; SLOT_BYTES], handle: i32, value: &Value) {
    const HALF: usize = STRING_BYTES / 2;
    let contents = &mut slot[SLOT_CONTENTS..];
    let kind = match value {
        Value::Number(number) => {
            contents[..size_of::<i128>()].copy_from_slice(&number.units().to_le_bytes());
            KIND_NUMBER
        }
        Value::String(text) => {
            let text = text.as_bytes();
            if text.len() <= STRING_BYTES {
                contents[..text.len()].copy_from_slice(text);
            } else {
                contents[..HALF].copy_from_slice(&text[..HALF]);
                contents[HALF..].copy_from_slice(&text[text.len() - HALF..]);
            }
            text.len().min(STRING_BYTES) as i32
        }
        _ => KIND_OTHER,
    };
    slot[SLOT_HANDLE..SLOT_KIND].copy_from_slice(&handle.to_le_bytes());
    slot[SLOT_KIND..SLOT_CONTENTS].copy_from_slice(&kind.to_le_bytes());
}
