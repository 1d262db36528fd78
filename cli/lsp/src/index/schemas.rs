//! The places and descriptions of the tools and properties in a JSON file. The compiler keeps only their types.

use std::rc::Rc;

use aura_contract::json;
use aura_ir::Span;

use super::fields::{Field, Owner};
use super::{Index, Tool};

pub fn add(index: &mut Index, file: u32, text: &str, prefix: &str) {
    // This also bounds the depth.
    if json::check(text).is_ok() {
        Reader { index, file, text, prefix }.visit(text.trim(), None);
    }
}

struct Reader<'a> {
    index: &'a mut Index,
    file: u32,
    text: &'a str,
    prefix: &'a str,
}

impl Reader<'_> {
    fn visit(&mut self, value: &str, owner: Option<&Owner>) {
        if value.starts_with('[') {
            return json::elements(value).into_iter().flatten().for_each(|element| self.visit(element, owner));
        }
        let members = if value.starts_with('{') { json::members(value).unwrap_or_default() } else { return };
        let name = members.iter().find(|(key, _)| key == "name" && owner.is_none());
        let tool = name.and_then(|(_, raw)| Some((format!("{}{}", self.prefix, json::string(raw)?), self.span(raw))));
        for (key, inner) in &members {
            let is_result = key.starts_with("output");
            let own = tool.as_ref().map(|(name, _)| Owner { nodes: [name.into()].into(), is_result });
            match &**key {
                "properties" => self.properties(inner, owner),
                _ => self.visit(inner, own.as_ref().or(owner)),
            }
        }
        if let Some((name, span)) = tool {
            self.index.tools.entry(name).or_insert(Tool { span, description: description(value) });
        }
    }

    fn properties(&mut self, properties: &str, owner: Option<&Owner>) {
        let members = json::members(properties).unwrap_or_default();
        let siblings: Rc<[String]> = members.iter().map(|(name, _)| name.to_string()).collect();
        for (name, schema) in members {
            let before = &self.text[..json::offset_in(self.text, schema)];
            let through_key = before.trim_end().trim_end_matches(':').trim_end();
            let start = through_key.strip_suffix('"').and_then(|text| text.rfind('"')).unwrap_or(through_key.len());
            let (span, doc) = (self.span(&through_key[start..]), description(schema));
            let (siblings, own) = (siblings.clone(), owner.cloned());
            self.index.fields.push(Field { name: name.into_owned(), span, written: None, doc, siblings, owner: own });
            self.visit(schema, owner);
        }
    }

    fn span(&self, part: &str) -> Span {
        let start = json::offset_in(self.text, part);
        Span { file: self.file, start: start as u32, end: (start + part.len()) as u32 }
    }
}

fn description(object: &str) -> Option<String> {
    let (_, raw) = json::members(object).ok()?.into_iter().find(|(key, _)| key == "description")?;
    json::string(raw).map(Into::into)
}
