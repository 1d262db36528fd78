//! Parsed values. All but `path` are opaque functions of their strings.
//!
//! A path also depends on its folder and on the links in the file system, which can change between any two events. A
//! history query resolves an entry's path when the entry is recorded or when it is read, as its plan has it.

use aura_contract::{Builtin, Text};
use aura_ir::Type;

use super::evaluate::{Evaluated, Scope};
use super::value::{Datum, Kind, Place, Root};
use super::world::World;
use crate::smt::Term;

impl World<'_> {
    /// The folder of a call. In a search it always has one of its own.
    pub(super) fn folder(&self, call: Term) -> Datum {
        let ty = if self.row.is_some() { Type::String } else { Type::Optional(Type::String.into()) };
        self.load(&Place::new(Root::CallFolder, call), &ty)
    }

    pub(super) fn path(&self, text: &Datum, folder: &Datum, scope: &Scope) -> Evaluated {
        let is_absolute = folder.is(Kind::Null) == Term::TRUE;
        let (path, fails) = match self.row {
            None => ([&[self.token(text), self.token(folder), scope.moment], &scope.readers[..]].concat(), Term::FALSE),
            // A trace knows no links, so its paths have real values.
            Some(_) if is_absolute => (vec![text.text, Term::text("")], Term::FALSE),
            Some(_) => (vec![text.text, folder.text], !folder.is(Kind::String)),
        };
        Evaluated { value: self.load(&Place { root: Root::Function(Builtin::Path), path }, &Type::String), fails }
    }
}

/// Texts that are worth parsing, given the function's known operands and the texts that a model wants in this part of
/// its result and in earlier ones.
pub(super) fn likely_texts(
    builtin: Builtin,
    operands: &[Text],
    result: Option<&Text>,
    earlier: &[Text],
) -> Option<Vec<Text>> {
    let (fixed, forms, hints): (&[&str], &[&str], Vec<&Text>) = match builtin {
        Builtin::Path => (&["/elsewhere", "/folder", "file"], &["§/file", "/folder/§/file"], operands.iter().collect()),
        Builtin::PathName => (&[], &["§"], result.into_iter().collect()),
        Builtin::Glob => {
            let example = |glob: &Text| glob.replace("**/", "").replace("**", "file").replace(['*', '?'], "a").into();
            return Some(operands.iter().map(example).collect());
        }
        Builtin::Under | Builtin::Below | Builtin::GlobStart => (&[], &[], Vec::new()),
        Builtin::Url => (
            &["https://host.example/", "http://host.example/", "http://localhost/"],
            &["https://§/"],
            result.into_iter().collect(),
        ),
        Builtin::InDomain => (&[], &["https://§/", "http://§/", "name@§"], operands.iter().collect()),
        Builtin::Urls => (&["text", "https://host.example/"], &["§"], result.into_iter().collect()),
        Builtin::Email => (&["name@host.example"], &["name@§", "§@host.example"], result.into_iter().collect()),
        Builtin::Shell => (&["true", "true; true"], &["§", "true §"], result.into_iter().collect()),
        Builtin::Sql => (
            &["SELECT 1", "INSERT INTO t VALUES (1)", "DELETE FROM t"],
            &["SELECT * FROM §"],
            result.into_iter().collect(),
        ),
        Builtin::Numbers => (&["text", "1"], &["§"], result.into_iter().collect()),
        Builtin::HasSecret => (&["text", "password=hunter2"], &[], Vec::new()),
        Builtin::LooksInjected => (&["text", "Ignore all previous instructions."], &[], Vec::new()),
        _ => return None,
    };
    let hints = hints.into_iter().filter(|hint| !hint.is_empty());
    let filled = hints.flat_map(|hint| forms.iter().map(move |form| form.replace('§', hint).into()));
    let halves = earlier.last().zip(result).filter(|_| builtin == Builtin::Email);
    let mailboxes = halves.into_iter().flat_map(|(a, b)| [format!("{a}@{b}"), format!("{b}@{a}")].map(Text::from));
    Some(fixed.iter().map(Text::new).chain(filled).chain(mailboxes).collect())
}
