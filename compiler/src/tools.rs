//! Imports tool lists: an MCP `tools/list` answer, or OpenAI or Anthropic definitions. Each JSON Schema becomes a
//! shape that enforces all of it, or an error.

mod arrays;
mod document;
mod graph;
mod link;
mod objects;
mod regex;
mod scalars;
#[cfg(test)]
mod tests;

use std::collections::HashSet;

use aura_contract::json::excerpt;
use aura_contract::limits::MAX_PARAMETERS;
use aura_contract::manifest::Signature;
use aura_contract::schema::SchemaDigests;
use aura_contract::shape::{Check, Extra, RecordShape};
use aura_contract::{Shape, Text};

use self::document::Json;
use self::graph::Role;
use crate::patterns::Patterns;

/// One tool of a list.
#[derive(Clone, Debug, PartialEq)]
pub struct ImportedTool {
    /// Its name.
    pub name: Text,
    /// Its arguments, which are a [`Shape::Record`], and its result. A schema that cannot be enforced matters only to
    /// a policy that takes the tool, so it does not fail the list.
    pub signature: Result<Signature, ToolsError>,
    /// The byte at which its name stands.
    pub offset: usize,
}

/// Something wrong with a tool list.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct ToolsError {
    /// The cause.
    pub message: String,
    /// The byte at which it lies.
    pub offset: usize,
}

type Imported<T> = Result<T, ToolsError>;

/// The work that all schemas may take together, besides what their length allows each of them.
const SHARED_WORK: usize = 5_000_000;

/// The tools that `text` lists, in order.
pub fn import(text: &str) -> Result<Vec<ImportedTool>, ToolsError> {
    Importer::default().list(text)
}

/// Imports files under shared limits, so that many moderate schemas cost no more than one may.
pub(crate) struct Importer {
    pub patterns: Patterns,
    /// What is left of the work.
    work: usize,
}

impl Default for Importer {
    fn default() -> Self {
        Self { patterns: Patterns::default(), work: SHARED_WORK }
    }
}

impl Importer {
    /// As [`import`].
    pub fn list(&mut self, text: &str) -> Imported<Vec<ImportedTool>> {
        let document = Json::parse(text)?;
        let (mut tools, mut names) = (Vec::new(), HashSet::new());
        for entry in entries(&document)? {
            let Some(tool) = tool(entry, self)? else { continue };
            if !names.insert(tool.name.clone()) {
                let message = format!("the tool `{}` is listed twice", excerpt(&tool.name));
                return Err(ToolsError { message, offset: tool.offset });
            }
            tools.push(tool);
        }
        Ok(tools)
    }

    /// The values that a JSON Schema accepts, by its own rules alone. They are read as `json`.
    pub fn schema(&mut self, text: &str) -> Imported<Shape> {
        let document = Json::parse(text)?;
        Ok(graph::checked(Check::AnyOf(vec![self.shape(&document, Role::Condition)?])))
    }

    fn shape<'a>(&mut self, schema: &'a Json<'a>, role: Role) -> Imported<Shape> {
        // A plain schema takes less than its length, and so is imported whatever the others have taken.
        self.work += 2 * schema.text.len();
        let allowed = self.work.min(graph::SPARE_WORK + schema.text.len());
        let mut left = allowed;
        let shapes = graph::build(schema, role, &mut self.patterns, &mut left);
        self.work -= allowed - left;
        link::link(&shapes?, &mut self.work).ok_or_else(|| schema.error(graph::TOO_COMPLEX))
    }
}

fn entries<'a>(document: &'a Json<'a>) -> Imported<&'a [Json<'a>]> {
    let answer = document.get("result").filter(|_| document.get("name").is_none()).unwrap_or(document);
    match answer.get("tools") {
        Some(tools) => tools.array().map_err(|_| tools.error("`tools` must be an array")),
        None if answer.get("name").or(answer.get("function")).is_some() => Ok(std::slice::from_ref(answer)),
        None if answer.get("error").is_some() => Err(answer.error("this is a server's error, not its list of tools")),
        None => answer.array().map_err(|_| {
            answer.error("this is no tool list: expected an object with `tools`, an array of tools, or one tool")
        }),
    }
}

/// `None` for a tool that the model's provider hosts, which has no name to call it by.
fn tool<'a>(entry: &'a Json<'a>, importer: &mut Importer) -> Imported<Option<ImportedTool>> {
    let definition = entry.get("function").unwrap_or(entry);
    let is_builtin = entry.get("type").is_some_and(|kind| kind.string().is_ok_and(|kind| kind != "function"));
    let Some(name) = definition.get("name") else {
        let is_hosted = is_builtin && entry.get("properties").is_none();
        return if is_hosted { Ok(None) } else { Err(entry.error("a tool must be an object with a `name`")) };
    };
    let offset = name.offset;
    let text = name.string().ok().filter(|text| !text.is_empty());
    let name = Text::from(text.ok_or_else(|| name.error("a tool's `name` must be a string that is not empty"))?);
    let signature = signature(definition, is_builtin, importer).map_err(|ToolsError { message, offset }| {
        let path = definition.path_to(offset);
        let place = if path.is_empty() { path } else { format!(", at `{path}`") };
        ToolsError { message: format!("in the tool `{}`{place}: {message}", excerpt(&name)), offset }
    });
    Ok(Some(ImportedTool { name, signature, offset }))
}

fn signature<'a>(definition: &'a Json<'a>, is_builtin: bool, importer: &mut Importer) -> Imported<Signature> {
    let find = |keys: &[&str]| keys.iter().find_map(|key| definition.get(key));
    let (input, output) =
        (find(&["inputSchema", "input_schema", "parameters"]), find(&["outputSchema", "output_schema"]));
    let args = match input {
        Some(schema) => arguments(schema, importer)?,
        None if is_builtin => return Err(definition.error("the list has no schema for it, so declare its parameters")),
        None => Shape::Record(RecordShape { fields: Vec::new(), extra: Extra::Refuse, conditions: Vec::new() }.into()),
    };
    let result = output.map(|schema| importer.shape(schema, Role::Result)).transpose()?;
    let schemas = SchemaDigests::new(input.map(|schema| schema.text), output.map(|schema| schema.text));
    Ok(Signature { args, result: result.unwrap_or(Shape::Json), schemas })
}

fn arguments<'a>(schema: &'a Json<'a>, importer: &mut Importer) -> Imported<Shape> {
    let conditions = match importer.shape(schema, Role::Arguments)? {
        Shape::Record(record) if record.fields.len() > MAX_PARAMETERS => {
            return Err(schema.error(format!("a tool can have at most {MAX_PARAMETERS} parameters")));
        }
        record @ Shape::Record(_) => return Ok(record),
        Shape::OneOf(values) if values.is_empty() => return Err(schema.error("the arguments must be an object")),
        Shape::Map(item) if *item == Shape::Json => Vec::new(),
        other => vec![other],
    };
    Ok(Shape::Record(RecordShape { fields: Vec::new(), extra: Extra::Keep, conditions }.into()))
}
