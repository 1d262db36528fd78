//! Arguments, results and contexts, as JSON text.

use crate::dice::Dice;
use crate::scope::{Field, ITEM, Type};
use crate::toolbox::JSON_FIELDS;

const STRINGS: &[&str] = &["a", "a", "a", "a", "b", "b", "b", "1", "1", "A", "2", "a b", "", "2026-03-01"];
const TIMES: &[&str] = &["2026-03-01", "2026-03-01T01:00:00+01:00", "2026-03-01 09:00:30", "2026-03-01T09:00:10Z"];
/// At and past the ends of the range, and on the boundaries between machine words.
const LARGE: &[&str] =
    &["99999999999999999999", "-99999999999999999999", "1e20", "-1e400", "18446744073709551616", "19"];
const FINE: &[&str] = &["1e-18", "5e-19", "18.446744073709551616", "-9.223372036854775808", "2.4999999999999999999"];

/// Writes JSON, some share of which is unusual.
pub struct Json<'d> {
    pub dice: &'d mut Dice,
    /// The chance, in a thousand, that a value is extreme; and again, that it does not fit.
    pub wildness: usize,
}

impl Json<'_> {
    /// An object with these fields, and if it `is_open`, sometimes one more.
    pub fn object(&mut self, fields: &[Field], is_open: bool) -> String {
        let mut members = Vec::new();
        for (name, ty) in fields {
            let is_absent = matches!(ty, Type::Optional(_) | Type::Json) && self.dice.percent(12);
            if !is_absent {
                members.push(format!("\"{name}\":{}", self.field(name, *ty)));
            }
        }
        if is_open && self.dice.percent(25) {
            members.push(format!("\"more\":{}", self.value(Type::Json)));
        }
        if self.is_wild() {
            match self.dice.below(4) {
                0 => members.push("\"unknown\":null".to_owned()),
                1 => members.push("\"key\":\"b\"".to_owned()),
                2 => return self.value(Type::Json),
                _ => members.retain(|_| self.dice.percent(60)),
            }
        }
        self.dice.shuffle(&mut members);
        format!("{{{}}}", members.join(","))
    }

    /// A `json` field mostly holds what its name suggests.
    fn field(&mut self, name: &str, ty: Type) -> String {
        match name {
            _ if ty != Type::Json || self.dice.percent(12) => self.value(ty),
            "key" => self.value(Type::String),
            "n" => self.value(Type::Int),
            "names" => self.value(Type::List(&Type::String)),
            _ => self.value(ty),
        }
    }

    fn value(&mut self, ty: Type) -> String {
        let ty = if self.dice.percent(20) && self.is_wild() { Type::Json } else { ty };
        match ty {
            Type::Int | Type::Number | Type::Duration if self.is_wild() => self.dice.pick(LARGE).to_owned(),
            Type::Number if self.is_wild() => self.dice.pick(FINE).to_owned(),
            Type::Bool => self.dice.percent(50).to_string(),
            Type::Int => self.dice.pick(&["0", "1", "1", "1", "2", "2", "2.0", "3", "-1"]).to_owned(),
            Type::Number => self.dice.pick(&["0", "1", "1.0", "2", "2.5", "0.5", "4", "-1.5"]).to_owned(),
            Type::Duration => self.dice.pick(&["0", "0.5", "10", "30"]).to_owned(),
            Type::String => format!("\"{}\"", self.dice.pick(STRINGS)),
            Type::Enum => format!("\"{}\"", self.dice.pick(&["a", "b"])),
            Type::Time => format!("\"{}\"", self.dice.pick(TIMES)),
            Type::Item => self.object(ITEM, false),
            Type::Optional(_) if self.dice.percent(20) => "null".to_owned(),
            Type::Optional(inner) => self.value(*inner),
            Type::List(element) => {
                let elements: Vec<_> = (0..self.dice.pick(&[0, 1, 1, 2, 2, 3])).map(|_| self.value(*element)).collect();
                format!("[{}]", elements.join(","))
            }
            Type::Map(value) => {
                let keys = self.dice.some(&["a", "b", "1"], 70).into_iter();
                format!(
                    "{{{}}}",
                    keys.map(|key| format!("\"{key}\":{}", self.value(*value))).collect::<Vec<_>>().join(",")
                )
            }
            Type::Json if self.dice.percent(25) => self.object(JSON_FIELDS, false),
            Type::Json => {
                let kinds =
                    [Type::String, Type::Int, Type::Number, Type::Optional(&Type::Bool), Type::List(&Type::Int)];
                let kind = self.dice.pick(&kinds);
                self.value(kind)
            }
        }
    }

    fn is_wild(&mut self) -> bool {
        self.dice.below(1000) < self.wildness
    }
}
