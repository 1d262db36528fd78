//! What the server tells a client, one feature to a module.

pub mod actions;
pub mod diagnostics;
pub mod formatting;
pub mod hover;
pub mod navigation;
pub mod outline;
pub mod rename;
pub mod verdicts;

use lsp_types::{TextDocumentIdentifier, TextDocumentPositionParams};

use crate::locations::path_of;
use crate::project::Project;
use crate::proofs::Proofs;
use crate::workspace::Workspace;

/// All that a feature may read.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub workspace: &'a Workspace,
    pub proofs: &'a Proofs,
}

/// A place in a policy.
#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    pub project: &'a Project,
    pub file: u32,
    pub offset: u32,
}

impl<'a> View<'a> {
    /// The policy that a document belongs to, and its position among the policy's files.
    pub fn file(self, document: &TextDocumentIdentifier) -> Option<(&'a Project, u32)> {
        self.workspace.project_of(&path_of(&document.uri)).map(|(project, file)| (&**project, file))
    }

    pub fn cursor(self, params: &TextDocumentPositionParams) -> Option<Cursor<'a>> {
        let (project, file) = self.file(&params.text_document)?;
        Some(Cursor { project, file, offset: project.offset(file, params.position) })
    }
}
