//! What is known of where the strings in a value came from.

use std::mem::discriminant;

use aura_contract::Builtin;
use aura_contract::parsed::CALL_FOLDER;
use aura_ir::expr::{Comprehension, Step, Variable};
use aura_ir::{Expr, ExprKind, Type};

use crate::types::list_of;

#[derive(Clone, Default)]
pub struct Provenance {
    call: Owner,
    /// Tests that no `cd` has moved the commands whose arguments it holds.
    unmoved: Vec<Expr>,
    /// It holds arguments of commands for which there is no such test.
    may_be_moved: bool,
    /// It holds a word's text or a program, which are not rebased at all.
    is_unplaced: bool,
    holds_entries: bool,
    holds_commands: bool,
    /// Of a list whose elements differ in their folders, the list of those.
    pub folders: Option<Expr>,
}

/// Whose strings they are.
#[derive(Clone, Default)]
enum Owner {
    #[default]
    Nobody,
    /// Those of the call that ran in this folder.
    Call(Expr),
    Several,
}

/// Why a string has no one folder.
#[derive(Clone, Copy)]
pub enum Unknown {
    Calls,
    Commands,
    Unplaced,
}

impl Unknown {
    /// A label and a help.
    pub fn explain(self) -> (&'static str, &'static str) {
        match self {
            Self::Calls => (
                "this may come from several calls, each with its own folder",
                "apply `path` to each call's string before they are combined",
            ),
            Self::Commands => {
                ("a `cd` in the line may have moved this", "take a command's `.paths` in place of its `.args`")
            }
            Self::Unplaced => {
                ("a `cd` in the line may have moved this", "give `path` the `.paths` of a word or command")
            }
        }
    }
}

pub fn field(base: &Expr, name: &str) -> Expr {
    Expr::new(ExprKind::Field(base.clone(), name.into()), Type::Json, base.span)
}

impl Provenance {
    pub fn of_call(folder: Expr) -> Self {
        Self { call: Owner::Call(folder), ..Self::default() }
    }

    pub fn of_entry() -> Self {
        Self { holds_entries: true, ..Self::default() }
    }

    pub fn of_line(&self) -> Self {
        Self { holds_commands: true, ..self.clone() }
    }

    pub fn of_field(&self, base: &Expr, name: &str) -> Self {
        let mut inner = Self { folders: None, ..self.clone() };
        if self.holds_entries && matches!(name, "args" | "result" | "context") {
            inner = Self { holds_entries: false, ..inner }.merge(&Self::of_call(field(base, CALL_FOLDER)));
        }
        if self.holds_commands && name == "args" {
            let test = |kind| Expr::new(kind, Type::Bool, base.span);
            let is_there = test(ExprKind::Not(test(ExprKind::IsNull(field(base, "unmoved_args")))));
            inner.unmoved.push(test(ExprKind::Try(is_there, Expr::bool(false, base.span))));
        }
        inner.is_unplaced |= self.holds_commands && matches!(name, "text" | "program");
        inner
    }

    /// Of the element that `pick` takes from this list.
    pub fn of_element(&self, pick: impl FnOnce(&Expr) -> Expr) -> Self {
        self.folders.as_ref().map_or_else(|| self.clone(), |folders| self.in_folder(pick(folders)))
    }

    /// Of one element of this list, given its element of [`Self::folders`].
    pub fn in_folder(&self, folder: Expr) -> Self {
        let is_moved = ExprKind::Call(Builtin::Equal, vec![folder.clone(), Expr::bool(false, folder.span)]);
        let unmoved = self.may_be_moved.then(|| Expr::new(is_moved, Type::Bool, folder.span).negated());
        let unmoved = unmoved.into_iter().collect();
        Self { call: Owner::Call(folder), unmoved, may_be_moved: false, folders: None, ..self.clone() }
    }

    /// Of a comprehension with this head. Outside it, nothing can speak of its variables.
    pub fn of_list(&self, list: &Comprehension, current: &Expr) -> Self {
        let own: Vec<_> = list.steps.iter().filter_map(Step::variable).collect();
        let is_inner = |expr: &Expr| {
            expr.mentions(&|it| matches!(it.kind, ExprKind::Variable(variable) if own.contains(&variable)))
        };
        let has_inner_call = matches!(&self.call, Owner::Call(folder) if is_inner(folder));
        if !has_inner_call && !self.unmoved.iter().any(is_inner) {
            return Self { folders: None, ..self.clone() };
        }
        let folders = self.folder(current).ok().map(|head| {
            let span = head.span;
            let folders = Comprehension { steps: list.steps.clone(), head };
            Expr::new(ExprKind::Comprehension(folders), list_of(Type::Json), span)
        });
        Self {
            call: if has_inner_call { Owner::Several } else { self.call.clone() },
            may_be_moved: self.may_be_moved || !self.unmoved.is_empty(),
            unmoved: Vec::new(),
            folders,
            ..self.clone()
        }
    }

    pub fn merge(mut self, other: &Self) -> Self {
        self.unmoved.extend(other.unmoved.iter().cloned());
        Self {
            call: match (self.call, &other.call) {
                (call, Owner::Nobody) => call,
                (Owner::Nobody, call) => call.clone(),
                (Owner::Call(ours), Owner::Call(theirs)) if is_same(&ours, theirs, &mut Vec::new()) => {
                    Owner::Call(ours)
                }
                _ => Owner::Several,
            },
            unmoved: self.unmoved,
            may_be_moved: self.may_be_moved || other.may_be_moved,
            is_unplaced: self.is_unplaced || other.is_unplaced,
            holds_entries: self.holds_entries || other.holds_entries,
            holds_commands: self.holds_commands || other.holds_commands,
            folders: None,
        }
    }

    /// The second operand of [`Builtin::Path`] for this string.
    pub fn folder(&self, current: &Expr) -> Result<Expr, Unknown> {
        match &self.call {
            Owner::Nobody => self.unless_moved(current.clone()),
            Owner::Call(folder) => self.unless_moved(folder.clone()),
            Owner::Several => Err(Unknown::Calls),
        }
    }

    /// `folder`, or `false` if a `cd` has moved this string.
    pub fn unless_moved(&self, folder: Expr) -> Result<Expr, Unknown> {
        let span = folder.span;
        match self {
            Self { is_unplaced: true, .. } => Err(Unknown::Unplaced),
            Self { may_be_moved: true, .. } => Err(Unknown::Commands),
            Self { unmoved, .. } if unmoved.is_empty() => Ok(folder),
            Self { unmoved, .. } => {
                let test = Expr::new(ExprKind::And(unmoved.clone()), Type::Bool, span);
                Ok(Expr::new(ExprKind::If(test, folder, Expr::bool(false, span)), Type::Json, span))
            }
        }
    }
}

/// Whether two expressions are sure to have one value. `renamed` pairs the variables that they bind.
fn is_same(a: &Expr, b: &Expr, renamed: &mut Vec<(Variable, Variable)>) -> bool {
    let has_same_form = match (&a.kind, &b.kind) {
        (ExprKind::Variable(ours), ExprKind::Variable(theirs)) => ours == theirs || renamed.contains(&(*ours, *theirs)),
        (ExprKind::Literal(ours), ExprKind::Literal(theirs)) => ours == theirs,
        (ExprKind::Field(_, ours), ExprKind::Field(_, theirs)) => ours == theirs,
        (ExprKind::Call(ours, _), ExprKind::Call(theirs, _)) => ours == theirs,
        (ExprKind::Comprehension(ours), ExprKind::Comprehension(theirs)) => {
            let steps = || ours.steps.iter().zip(&theirs.steps);
            renamed.extend(steps().filter_map(|(ours, theirs)| ours.variable().zip(theirs.variable())));
            steps().all(|pair| match pair {
                (Step::History(ours), Step::History(theirs)) => {
                    ours.source == theirs.source && ours.filter.len() == theirs.filter.len()
                }
                (ours, theirs) => discriminant(ours) == discriminant(theirs),
            })
        }
        (
            ExprKind::Cast(..) | ExprKind::Matches(..) | ExprKind::Map(_) | ExprKind::Tainted(_) | ExprKind::From(..),
            _,
        ) => std::ptr::eq(&raw const **a, &raw const **b),
        (ours, theirs) => discriminant(ours) == discriminant(theirs),
    };
    let (ours, theirs) = (a.kind.children(), b.kind.children());
    has_same_form && ours.len() == theirs.len() && ours.into_iter().zip(theirs).all(|(a, b)| is_same(a, b, renamed))
}
