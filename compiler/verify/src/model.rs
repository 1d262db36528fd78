//! What a policy means, as formulas about a history.
//!
//! There is no state and no transition. A history is a set of numbered events, each with attributes (tool, session,
//! arguments, when and how it finished), and a *moment* is a number too: it sees the events below it. Sources, labels,
//! origins, `once`, flows and the workflow are all spelt as picks and sums over those events. One fact ties them down: every call in
//! the history passed its rules at the moment at which it started. A question is asked at the *horizon*, the moment
//! after the history.
//!
//! A [`World`] is *open* for proofs, and then stands for every history of any length, or *closed* for a search, and
//! then has a fixed row of events. The formulas are built by the same code.
//!
//! # Two policies
//!
//! A [`Catalog`] of two policies numbers their tools by name. A world over it has the histories that both permit, and
//! [`World::rules`] gives either side's view. Equal queries are equal terms, and others are compared entry by entry, so
//! no monitors have to be matched. To compare verdicts, ask for `rules(0).admits(..)`, `rules(1).asks(..)` and so on at
//! the horizon. Whether arguments *fit* is assumed, not tested: a caller has to compare signatures itself, as well as
//! the names that `node *` refuses for their letter case.

mod builtins;
mod catalog;
mod decision;
mod evaluate;
mod flow_graph;
mod flows;
mod history;
mod inputs;
mod lists;
mod opaque;
mod parsed;
mod spelling;
mod structure;
mod theory;
mod value;
mod workflow;
mod world;

pub(crate) use catalog::{Catalog, Side, Tool};
pub(crate) use inputs::{string_tests, unwrapped};
pub(crate) use opaque::decimal;
pub(crate) use value::{Kind, Part, Place, Root};
pub(crate) use world::{Attribute, Derived, Row, Symbol, World};
