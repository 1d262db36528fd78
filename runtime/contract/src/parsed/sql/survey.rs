//! Walks statements for their verbs, their tables, and anything that could write.

use std::ops::ControlFlow;

use foldhash::{HashMap, HashSet};
use sqlparser::ast::{
    CopySource, Expr, FromTable, ObjectName, ObjectType, Query, Select, SetExpr, Statement, TableAlias, TableFactor,
    Visit, Visitor,
};

use super::functions;
use crate::builtin::EvalError;
use crate::parsed::refuse_if;

/// Reserved words that the parser can take for the name of a table, and so miss the real one.
const NEVER_TABLES: &[&str] = &["only", "table", "lateral", "select", "with", "from", "as", "using"];

#[derive(Default)]
pub struct Survey {
    pub kinds: Vec<String>,
    pub tables: Vec<String>,
    pub may_write: bool,
    pub hides_tables: bool,
    listed: HashSet<String>,
    /// The queries around the one being read.
    scopes: Vec<Scope>,
    /// The aliases of functions in `FROM`, with the columns that they declare.
    scalar_rows: HashMap<String, HashSet<String>>,
}

/// The `WITH` list of one query.
struct Scope {
    /// Each name's place in the list.
    names: HashMap<String, usize>,
    /// How many of them can be seen by now.
    visible: usize,
}

impl Survey {
    pub fn statement(&mut self, tree: &Statement, tokens: &[String]) -> Result<(), EvalError> {
        let tokens: Vec<_> = tokens.iter().map(String::as_str).collect();
        if !matches!(tree, Statement::Query(_)) && verb(tree).is_none() {
            self.kinds.extend(tokens.first().map(|verb| (*verb).to_owned()));
        }
        self.scalar_rows.clear();
        refuse_if(tree.visit(self).is_break())?;

        let has = |words: &[&str]| tokens.iter().any(|token| words.contains(token));
        let is_lock = |pair: &[&str]| matches!(pair, ["for", "update" | "share" | "no" | "key"]);
        self.may_write |= has(&["into"]) || tokens.windows(2).any(is_lock);
        self.hides_tables |= match tree {
            Statement::CreateTable(_) | Statement::AlterTable(_) => {
                has(&["references", "like", "inherit", "inherits", "partition", "rename", "schema"])
            }
            Statement::Drop { .. } | Statement::Truncate(_) => false,
            _ => has(&["table"]),
        };
        for window in tokens.windows(3) {
            // PostgreSQL reads `x.f` as `f(x)` if `x` has no such column.
            let [row, ".", field] = window else { continue };
            let (row, field) = (row.trim_matches('"'), field.trim_matches('"'));
            let lacks_field = |columns: &HashSet<String>| !columns.contains(field) && field != row;
            let may_call =
                matches!(row, ")" | "]") || row.starts_with('$') || self.scalar_rows.get(row).is_some_and(lacks_field);
            if may_call && !matches!(field, "*" | "key" | "value" | "ordinality") {
                self.call(&[field]);
            }
        }
        Ok(())
    }

    fn call(&mut self, name: &[&str]) {
        self.may_write |= !matches!(name, [name] | ["pg_catalog", name] if functions::is_harmless(name));
        self.hides_tables |= name.last().is_some_and(|name| functions::reads_tables(name));
    }

    fn function_row(&mut self, name: &str, alias: Option<&TableAlias>) {
        let columns = self.scalar_rows.entry(alias.map_or(name, |alias| &alias.name.value).to_owned());
        let declared = alias.iter().flat_map(|alias| &alias.columns).map(|column| column.name.value.clone());
        // Of two rows with one alias, either could be meant.
        columns.and_modify(HashSet::clear).or_insert_with(|| declared.collect());
    }

    fn table(&mut self, name: &[&str]) {
        self.hides_tables |= name.iter().any(|part| part.contains('.') || NEVER_TABLES.contains(part));
        let name = name.join(".").to_lowercase();
        if self.listed.insert(name.clone()) {
            self.tables.push(name);
        }
    }

    /// What a statement writes to is a table even if a `WITH` has the same name.
    fn target(&mut self, target: &TableFactor) {
        match target {
            TableFactor::Table { name, args: None, .. } => self.table(&parts(name)),
            _ => self.hides_tables = true,
        }
    }

    fn is_common_table(&self, name: &[&str]) -> bool {
        let [name] = name else { return false };
        self.scopes.iter().any(|scope| scope.names.get(*name).is_some_and(|place| *place < scope.visible))
    }
}

impl Visitor for Survey {
    type Break = ();

    fn pre_visit_statement(&mut self, statement: &Statement) -> ControlFlow<()> {
        self.kinds.extend(verb(statement).map(str::to_owned));
        self.may_write |=
            !matches!(statement, Statement::Query(_) | Statement::Explain { .. } | Statement::ShowVariable { .. });
        match statement {
            Statement::Insert(insert) => match &insert.table {
                sqlparser::ast::TableObject::TableName(name) => self.table(&parts(name)),
                _ => return ControlFlow::Break(()),
            },
            Statement::Update(update) => self.target(&update.table.relation),
            Statement::Merge(merge) => self.target(&merge.table),
            Statement::Delete(delete) => {
                let (FromTable::WithFromKeyword(targets) | FromTable::WithoutKeyword(targets)) = &delete.from;
                targets.iter().for_each(|target| self.target(&target.relation));
            }
            Statement::Drop {
                object_type: ObjectType::Table | ObjectType::View | ObjectType::MaterializedView,
                names,
                ..
            } => {
                names.iter().for_each(|name| self.table(&parts(name)));
            }
            Statement::Truncate(truncate) => truncate.table_names.iter().for_each(|it| self.table(&parts(&it.name))),
            Statement::Copy { source: CopySource::Table { table_name: name, .. }, .. } => self.table(&parts(name)),
            Statement::CreateTable(table) => self.table(&parts(&table.name)),
            Statement::CreateView(view) => self.table(&parts(&view.name)),
            Statement::CreateIndex(index) => self.table(&parts(&index.table_name)),
            Statement::AlterTable(table) => self.table(&parts(&table.name)),
            Statement::Query(_)
            | Statement::Explain { .. }
            | Statement::Copy { .. }
            | Statement::ShowVariable { .. }
            | Statement::StartTransaction { .. }
            | Statement::Commit { .. }
            | Statement::Rollback { .. }
            | Statement::Savepoint { .. }
            | Statement::ReleaseSavepoint { .. } => {}
            _ => self.hides_tables = true,
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_query(&mut self, query: &Query) -> ControlFlow<()> {
        self.may_write |= !query.locks.is_empty();
        self.hides_tables |= matches!(*query.body, SetExpr::Table(_));
        let list = query.with.iter().flat_map(|with| &with.cte_tables);
        let names: HashMap<_, _> = list.enumerate().map(|(place, it)| (it.alias.name.value.clone(), place)).collect();
        let is_recursive = query.with.as_ref().is_some_and(|with| with.recursive);
        self.scopes.push(Scope { visible: if is_recursive { usize::MAX } else { 0 }, names });
        ControlFlow::Continue(())
    }

    fn post_visit_query(&mut self, _: &Query) -> ControlFlow<()> {
        self.scopes.pop();
        // The first queries directly inside another are those of its `WITH`, and each ends by coming into scope.
        if let Some(outer) = self.scopes.last_mut() {
            outer.visible = outer.visible.saturating_add(1);
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_select(&mut self, select: &Select) -> ControlFlow<()> {
        if select.into.is_some() {
            (self.may_write, self.hides_tables) = (true, true);
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_table_factor(&mut self, factor: &TableFactor) -> ControlFlow<()> {
        match factor {
            TableFactor::Table { name, args: None, .. } => {
                let name = parts(name);
                if !self.is_common_table(&name) {
                    self.table(&name);
                }
            }
            TableFactor::Table { name, alias, .. } | TableFactor::Function { name, alias, .. } => {
                let name = parts(name);
                self.hides_tables |= name.iter().any(|part| NEVER_TABLES.contains(part));
                self.call(&name);
                self.function_row(name.last().unwrap_or(&""), alias.as_ref());
            }
            TableFactor::UNNEST { alias, .. } => self.function_row("unnest", alias.as_ref()),
            TableFactor::Derived { .. } | TableFactor::NestedJoin { .. } => {}
            _ => (self.may_write, self.hides_tables) = (true, true),
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_expr(&mut self, expr: &Expr) -> ControlFlow<()> {
        if let Expr::Function(function) = expr {
            self.call(&parts(&function.name));
        }
        ControlFlow::Continue(())
    }
}

/// The verb of a statement that can stand inside another.
fn verb(statement: &Statement) -> Option<&'static str> {
    match statement {
        Statement::Insert(_) => Some("insert"),
        Statement::Update(_) => Some("update"),
        Statement::Delete(_) => Some("delete"),
        Statement::Merge(_) => Some("merge"),
        Statement::Query(query) => match *query.body {
            SetExpr::Insert(_) | SetExpr::Update(_) | SetExpr::Delete(_) | SetExpr::Merge(_) => None,
            _ => Some("select"),
        },
        _ => None,
    }
}

/// The lexer has already folded the parts that are not quoted.
fn parts(name: &ObjectName) -> Vec<&str> {
    name.0.iter().map(|part| part.as_ident().map_or(".", |ident| ident.value.as_str())).collect()
}
