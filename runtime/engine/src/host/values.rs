//! The imports that read the event and compute with values.

use aura_contract::abi::FAILED;
use aura_contract::parsed::{CALL_FOLDER, SESSION_FOLDER};
use aura_contract::{Builtin, Decimal, Text, Value};

use super::Host;
use super::heap::{item, narrow, truth};
use crate::budget::{self, Stop};

impl Host {
    #[inline]
    pub(super) fn add(&mut self, value: Option<Value>) -> Result<i32, Stop> {
        self.heap.add(value, &mut self.budget)
    }

    pub(super) fn args(&mut self) -> Result<i32, Stop> {
        if let Some(handle) = self.subject.args {
            return Ok(handle);
        }
        let slots = self.heap.values.get(self.subject.arguments.clone()).unwrap_or_default();
        let args = match self.subject.node.and_then(|node| self.plan.parameters(node)) {
            Some(parameters) => Some(parameters.assemble(slots)),
            None => slots.first().cloned(),
        };
        let handle = self.add(args)?;
        Ok(*self.subject.args.insert(handle))
    }

    pub(super) fn result(&mut self) -> Result<i32, Stop> {
        self.add(self.subject.payload.clone())
    }

    pub(super) fn context(&mut self) -> Result<i32, Stop> {
        if let Some(handle) = self.subject.context {
            return Ok(handle);
        }
        let context =
            self.scopes.session.facts()?.map_or_else(|| self.plan.empty_context.0.clone(), |facts| facts.context);
        let handle = self.add(Some(context))?;
        Ok(*self.subject.context.insert(handle))
    }

    pub(super) fn tool(&mut self) -> Result<i32, Stop> {
        let name = self.subject.tool.clone().or_else(|| Some(self.plan.node(self.subject.node?).name.clone()));
        self.add(name.map(Value::String))
    }

    pub(super) fn now(&mut self) -> Result<i32, Stop> {
        self.budget.charge(2 * budget::HANDLE)?;
        self.add(Some(Value::time(self.subject.now)))
    }

    pub(super) fn cwd(&mut self) -> Result<i32, Stop> {
        self.budget.charge(budget::ROW)?;
        let cwd = self.scopes.session.facts()?.and_then(|facts| facts.cwd);
        self.add(cwd.map(Value::String))
    }

    pub(super) fn entry(&mut self) -> Result<i32, Stop> {
        if let Some(handle) = self.subject.entry {
            return Ok(handle);
        }
        let at = (Text::new_static("at"), Value::time(self.subject.now));
        let payload = self.subject.payload.clone().unwrap_or_default();
        let entry = if self.subject.node.is_some() {
            let [args, context, node] = [self.args()?, self.context()?, self.tool()?];
            let of_session = self.scopes.session.facts()?.and_then(|facts| facts.cwd);
            let of_call = self.subject.folder.clone().or_else(|| of_session.clone());
            let folders = [(CALL_FOLDER, of_call), (SESSION_FOLDER, of_session)]
                .map(|(name, folder)| (Text::new_static(name), folder.map_or(Value::Null, Value::String)));
            let field =
                |name, handle| (Text::new_static(name), self.heap.get(handle).map_or(Value::Unreadable, Value::clone));
            let result = (Text::new_static("result"), payload);
            let fields = [field("args", args), at, field("context", context), field("node", node), result];
            Value::record(fields.into_iter().chain(folders))
        } else {
            Value::record([at, (Text::new_static("text"), payload)])
        };
        let handle = self.add(Some(entry))?;
        Ok(*self.subject.entry.insert(handle))
    }

    pub(super) fn box_number(&mut self, low: i64, high: i64) -> Result<i32, Stop> {
        let units = i128::from(high) << 64 | i128::from(low.cast_unsigned());
        self.add(Decimal::from_units(units).map(Value::Number))
    }

    pub(super) fn unbox_number(&mut self, handle: i32) -> Result<(i64, i64, i32), Stop> {
        Ok(match self.heap.get(handle)? {
            Value::Number(number) => (number.units() as i64, (number.units() >> 64) as i64, 1),
            _ => (0, 0, 0),
        })
    }

    pub(super) fn list_length(&mut self, handle: i32) -> Result<i32, Stop> {
        if let Value::List(elements) = self.heap.get(handle)? { narrow(elements.len()) } else { Ok(FAILED) }
    }

    pub(super) fn list_element(&mut self, handle: i32, index: i32) -> Result<i32, Stop> {
        let Value::List(elements) = self.heap.get(handle)? else { return Ok(FAILED) };
        self.add(item(elements, index).ok().cloned())
    }

    pub(super) fn mark(&mut self) -> Result<i32, Stop> {
        narrow(self.heap.stack.len())
    }

    /// Charging a value's whole weight here means that sharing cannot build a value whose walk is dearer than the
    /// event.
    pub(super) fn push(&mut self, handle: i32) -> Result<(), Stop> {
        let weight = if handle == FAILED { 0 } else { self.heap.get(handle)?.weight() };
        self.budget.charge(budget::HANDLE + weight as u64)?;
        self.heap.stack.push(handle);
        Ok(())
    }

    pub(super) fn unwind(&mut self, mark: i32) -> Result<(), Stop> {
        let height = self.heap.height(mark)?;
        self.heap.stack.truncate(height);
        Ok(())
    }

    pub(super) fn make_list(&mut self, mark: i32) -> Result<i32, Stop> {
        let elements = self.heap.take_above(mark)?;
        self.add(Some(Value::List(elements.into())))
    }

    pub(super) fn make_map(&mut self, mark: i32) -> Result<i32, Stop> {
        let parts = self.heap.take_above(mark)?;
        let entries = parts.chunks(2).map(|entry| match entry {
            [Value::String(key), value] => Some((key.clone(), value.clone())),
            _ => None,
        });
        self.add(entries.collect::<Option<Vec<_>>>().map(Value::map))
    }

    pub(super) fn matches(&mut self, handle: i32, pattern: i32) -> Result<i32, Stop> {
        let pattern = item(&self.plan.manifest.patterns, pattern)?;
        let Value::String(text) = self.heap.get(handle)? else { return Ok(FAILED) };
        self.budget.charge(pattern.cost(text))?;
        Ok(pattern.is_match(text).map_or(FAILED, truth))
    }

    pub(super) fn cast(&mut self, handle: i32, cast: i32) -> Result<i32, Stop> {
        let (value, shape) = (self.heap.get(handle)?, item(&self.plan.manifest.casts, cast)?);
        self.budget.charge(2 * value.weight() as u64)?;
        let mut work = 0;
        let cast = shape.cast_counting(value, &mut work);
        self.budget.charge(work)?;
        self.add(cast.ok())
    }

    #[inline]
    pub(super) fn builtin<const N: usize>(&mut self, builtin: Builtin, handles: [i32; N]) -> Result<i32, Stop> {
        let mut operands = [&Value::Null; N];
        for (operand, handle) in operands.iter_mut().zip(handles) {
            *operand = self.heap.get(handle)?;
        }
        self.budget.charge(builtin.cost(&operands))?;
        self.add(builtin.apply(&operands).ok())
    }
}
