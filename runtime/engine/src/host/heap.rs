//! The values that code holds handles to. A handle is a position here; the constants stay from event to event.

use aura_contract::Value;
use aura_contract::abi::{FAILED, FALSE, NULL, TRUE};

use super::{RETAINED, recycle};
use crate::budget::{self, Budget, Stop};

pub(crate) struct Heap {
    pub values: Vec<Value>,
    permanent: usize,
    /// The handles of which lists, maps and keys are being built.
    pub stack: Vec<i32>,
}

impl Heap {
    pub fn new(constants: &[Value]) -> Self {
        let fixed = [Value::Null, Value::Bool(false), Value::Bool(true)];
        let values: Vec<_> = fixed.iter().chain(constants).cloned().collect();
        Self { permanent: values.len(), values, stack: Vec::new() }
    }

    pub fn clear(&mut self) {
        self.values.truncate(self.permanent);
        self.values.shrink_to(self.permanent + RETAINED);
        recycle(&mut self.stack);
    }

    #[inline]
    pub fn get(&self, handle: i32) -> Result<&Value, Stop> {
        item(&self.values, handle)
    }

    /// A handle to the value, or [`FAILED`] if there is none.
    #[inline]
    pub fn add(&mut self, value: Option<Value>, budget: &mut Budget) -> Result<i32, Stop> {
        let Some(value) = value else { return Ok(FAILED) };
        if let Some(handle) = fixed_handle(&value) {
            return Ok(handle);
        }
        budget.charge(budget::HANDLE)?;
        self.values.push(value);
        narrow(self.values.len() - 1)
    }

    /// The height that a mark stands for.
    pub fn height(&self, mark: i32) -> Result<usize, Stop> {
        usize::try_from(mark).ok().filter(|height| *height <= self.stack.len()).ok_or(Stop::Limit)
    }

    /// Takes the values above the mark off the stack.
    pub fn take_above(&mut self, mark: i32) -> Result<Vec<Value>, Stop> {
        let height = self.height(mark)?;
        self.stack.drain(height..).map(|handle| item(&self.values, handle).cloned()).collect()
    }
}

pub(super) fn truth(holds: bool) -> i32 {
    if holds { TRUE } else { FALSE }
}

pub(super) fn fixed_handle(value: &Value) -> Option<i32> {
    match value {
        Value::Null => Some(NULL),
        Value::Bool(holds) => Some(truth(*holds)),
        Value::Unreadable => Some(FAILED),
        _ => None,
    }
}

/// The item at a position that code gave. Generated code gives no bad one, so that is a trap.
#[inline]
pub(super) fn item<T>(items: &[T], position: i32) -> Result<&T, Stop> {
    match items.get(position.cast_unsigned() as usize) {
        Some(item) => Ok(item),
        None => Err(Stop::Limit),
    }
}

/// A position that code gave, checked against its list.
pub(super) fn position<T>(items: &[T], position: i32) -> Result<usize, Stop> {
    item(items, position).map(|_| position.cast_unsigned() as usize)
}

pub(super) fn narrow(number: usize) -> Result<i32, Stop> {
    i32::try_from(number).map_err(|_| Stop::Limit)
}
