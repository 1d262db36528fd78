//! `drops result.a.b`. A misspelt field would reach the model, so a path is checked against the result's type.

use aura_contract::Text;
use aura_contract::rewrite::Rewrite;
use aura_grammar::ast::{self, Name};
use aura_ir::Type;
use aura_ir::policy::ClauseKind;

use crate::Code;
use crate::checker::Checker;
use crate::expr::Part;
use crate::report::{error, plain, quote};
use crate::types::{describe, field_of};

impl<'a> Checker<'a> {
    /// One clause for each path, and where its first expression is.
    pub fn drops(
        &mut self,
        paths: &[Vec<Name>],
        condition: Option<&'a ast::Expr>,
        clause: &ast::Clause,
    ) -> Vec<(ClauseKind, ast::Span)> {
        let span = condition.map_or(clause.span, |condition| condition.span);
        let condition = self.result_condition(Part::Precaution, condition, clause);
        self.grow_by_code(&condition, paths.len(), false, self.at(span));
        let rewrites = paths.iter().filter_map(|path| self.dropped_path(path)).map(Rewrite::Drop);
        rewrites.map(|rewrite| (ClauseKind::Rewrite { rewrite, condition: condition.clone() }, span)).collect()
    }

    fn dropped_path(&mut self, path: &[Name]) -> Option<Vec<Text>> {
        let (root, fields) = path.split_first()?;
        if root.text != "result" || fields.is_empty() {
            let help = match root.text.as_str() {
                "result" => "name a field, or withhold all of it with `ensure`".to_owned(),
                field => format!("write `result.{}`", plain(field)),
            };
            let fault = error(Code::OutOfScope, "`drops` takes a field of `result`", self.at(root.span), "not a field");
            self.fail(fault.with_help(help));
            return None;
        }
        let mut ty = self.nodes.get(self.scope.node?).result.clone();
        for field in fields {
            ty = self.field_type(&ty, field)?;
        }
        Some(fields.iter().map(|field| Text::new(&field.text)).collect())
    }

    fn field_type(&mut self, ty: &Type, field: &Name) -> Option<Type> {
        let message = format!("the result has no field {} there", quote(&field.text));
        let fault = error(Code::UnknownField, message, self.at(field.span), "unknown field");
        let fault = match ty {
            Type::Json | Type::Never => return Some(ty.clone()),
            Type::Map(value) => return Some((**value).clone()),
            Type::List(inner) | Type::Optional(inner) => return self.field_type(inner, field),
            Type::Record(fields) => match field_of(fields, &field.text) {
                Some(ty) => return Some(ty.clone()),
                None => {
                    let (names, help) = (fields.iter().map(|(name, _)| name.as_str()), "add it to the result's type");
                    self.report.suggest(fault, &field.text, names, Some(help.to_owned()))
                }
            },
            other => fault.with_note(format!("what comes before it is {}", describe(other))),
        };
        self.fail(fault);
        None
    }
}
