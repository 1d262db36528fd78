//! Evidence that the agent cannot write: probes and calibrations. Also the clause that keeps a field from the model.

mod drops;
mod placement;
mod score;

use std::collections::HashMap;
use std::sync::Arc;

use aura_contract::calibration::{Bound, Calibration};
use aura_contract::limits::MAX_PARAMETERS;
use aura_contract::probe::Probe;
use aura_contract::{Shape, Text};
use aura_grammar::ast::{self, DeclarationKind};
use aura_ir::expr::Variable;
use aura_ir::{Expr, Span};
use indexmap::IndexMap;

use crate::Code;
use crate::checker::Checker;
use crate::report::{duplicate, error, locate, past_limit, quote};

/// The probes and calibrations, each with its name in its declaration.
#[derive(Default)]
pub(crate) struct Evidence {
    pub probes: HashMap<Text, (Span, Arc<Probe>)>,
    /// `None` after an error.
    pub calibrations: IndexMap<Text, (Span, Option<Bound>)>,
    /// The list that each loop goes through, if there are calibrations.
    loops: HashMap<Variable, Expr>,
}

impl Evidence {
    pub fn into_calibrations(self) -> Vec<Calibration> {
        self.calibrations
            .into_iter()
            .filter_map(|(name, (_, bound))| Some(Calibration { name, bound: bound? }))
            .collect()
    }
}

impl Checker<'_> {
    pub fn declare_evidence(&mut self) {
        for (file, declaration) in self.declarations() {
            self.file = file;
            match &declaration.kind {
                DeclarationKind::Probe(probe) => self.declare_probe(probe),
                DeclarationKind::Calibration { name, path } => self.declare_calibration(name, path),
                _ => {}
            }
        }
        for (file, declaration) in self.declarations() {
            if let DeclarationKind::Function(ast::Function { name, .. }) = &declaration.kind
                && let Some(&(probe, _)) = self.evidence.probes.get(name.text.as_str())
                && self.loaded.key(file, declaration, name).0.is_none()
            {
                self.fail(duplicate("function", &name.text, locate(file, name.span), probe));
            }
        }
    }

    fn declare_probe(&mut self, ast::Probe { name, params, result }: &ast::Probe) {
        let span = self.at(name.span);
        if Self::is_built_in_function(&name.text) {
            let message = format!("{} is built in, so no probe can have that name", quote(&name.text));
            return self
                .fail(error(Code::ReservedName, message, span, "already taken").with_help("choose another name"));
        }
        if params.len() > MAX_PARAMETERS {
            let message = format!("a probe can have {MAX_PARAMETERS} parameters at most");
            return self.fail(past_limit(message, span, "pass a list"));
        }
        let (mut places, mut parameters) = (HashMap::new(), Vec::new());
        for ast::Field { name, ty } in params {
            if let Some(first) = places.insert(&name.text, self.at(name.span)) {
                self.fail(duplicate("parameter", &name.text, self.at(name.span), first));
            }
            parameters.push((Text::new(&name.text), self.written_type(ty).open));
        }
        let result = result.as_ref().map_or(Shape::Json, |ty| self.written_type(ty).open);
        let probe = Arc::new(Probe { name: Text::new(&name.text), parameters, result });
        if let Some((first, _)) = self.evidence.probes.insert(probe.name.clone(), (span, probe)) {
            self.fail(duplicate("probe", &name.text, span, first));
        }
    }

    fn declare_calibration(&mut self, name: &ast::Name, path: &ast::Str) {
        let (span, at) = (self.at(name.span), self.at(path.span));
        let bound = self.loaded.data(at).and_then(|(_, text)| {
            self.grow_by_bytes(text.len(), at).then_some(())?;
            let invalid = |cause| {
                error(
                    Code::InvalidCalibration,
                    format!("cannot use {}: {cause}", quote(&path.value)),
                    at,
                    "imported here",
                )
                .with_help("write the file with `aura calibrate … -o FILE`")
            };
            Bound::parse(text).map_err(|cause| self.fail(invalid(cause))).ok()
        });
        if let Some((first, _)) = self.evidence.calibrations.insert(Text::new(&name.text), (span, bound)) {
            self.fail(duplicate("calibration", &name.text, span, first));
        }
    }
}
