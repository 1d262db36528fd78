//! Turns Aura sources into a typed [`Policy`]: loads imports, resolves names, checks types and lowers every form. It does
//! no I/O of its own.
//!
//! ```
//! let compiled = aura_compiler::compile_text("policy demo  node pay(amount: number) { require small: args.amont < 5 }");
//! assert!(compiled.policy.is_none());
//! assert_eq!(compiled.diagnostics[0].help.as_deref(), Some("did you mean `amount`?"));
//! ```

mod checker;
mod clauses;
mod code;
mod context;
mod definitions;
mod evidence;
mod expr;
mod flows;
pub mod insight;
pub mod limits;
mod load;
mod names;
mod nodes;
mod order;
mod packs;
mod patterns;
mod properties;
mod report;
mod selector;
mod size;
pub mod tools;
mod types;
mod workflow;

use aura_contract::manifest::Sources;
use aura_ir::{Diagnostic, Policy, SourceFiles};

pub use code::Code;
pub use load::{Earlier, Files};
pub use packs::pack_names;

/// What came of compiling a policy.
#[derive(Clone, Debug)]
pub struct Compilation {
    /// The files that were read, which spans refer to.
    pub sources: SourceFiles,
    /// The policy, unless there are diagnostics.
    pub policy: Option<Policy>,
    /// The errors, in the order of the text.
    pub diagnostics: Vec<Diagnostic>,
}

/// Compiles the policy whose root file has the name `root`.
pub fn compile(root: &str, files: &dyn Files) -> Compilation {
    let mut report = report::Report::default();
    let loaded = load::load(root, files, &mut report);
    let (policy, diagnostics) = checker::check(&loaded, report, None);
    Compilation { sources: loaded.sources, policy, diagnostics }
}

/// Compiles a policy of one file, which is called `policy.aura`.
pub fn compile_text(text: &str) -> Compilation {
    const NAME: &str = "policy.aura";
    compile(NAME, &Sources { files: vec![(NAME.into(), text.to_owned())] })
}
