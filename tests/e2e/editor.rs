//! The formatter. The language server's tests are in `editors/vscode/test`, where its client library is.

mod fmt;
mod layout;
mod meaning;
