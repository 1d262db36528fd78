//! The compiler, tested through its public interface.

mod diagnostics;
mod imports;
mod limits;
mod lowering;
mod meaning;
mod packs;
mod parsed;
mod support;
