//! A bounded set of connections, each lent for one transaction.

use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use postgres::Row;

use super::address::Address;
use super::connection::{Answered, Connection, ConnectionError, Params, Server};
use super::schema;
use crate::StoreError;
use crate::error::Stored;

const MAX_CONNECTIONS: usize = 16;
const LONGEST_WAIT: Duration = Duration::from_secs(5);

/// Whatever the server's defaults: a statement sees all that was committed before it, a commit is durable, no wait is
/// endless, and a client that stalls loses its locks. Plans are made once, perhaps while the tables are still empty, so
/// they are told to use the indexes.
pub(super) const BEGIN: &str = "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL synchronous_commit = on;
    SET LOCAL lock_timeout = '5s'; SET LOCAL statement_timeout = '8s';
    SET LOCAL idle_in_transaction_session_timeout = '10s';
    SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off; SET LOCAL jit = off;";

pub(super) struct Pool(Arc<Shared>);

struct Shared {
    server: Arc<Server>,
    stock: Mutex<Stock>,
    returned: Condvar,
}

struct Stock {
    idle: Vec<Connection>,
    lent: usize,
}

impl Pool {
    /// Connects, and makes the tables if there are none.
    pub fn open(address: Address) -> Result<Self, String> {
        let server = Arc::new(Server { tls: address.trust.connector()?, config: address.config });
        let first = Connection::open(&server).and_then(|first| schema::install(&first).map(|()| first));
        let stock = Stock { idle: vec![first.map_err(|error| error.to_string())?], lent: 0 };
        Ok(Self(Arc::new(Shared { server, stock: Mutex::new(stock), returned: Condvar::new() })))
    }

    pub fn lease(&self) -> Stored<Lease> {
        let is_empty = |stock: &mut Stock| stock.lent == MAX_CONNECTIONS;
        let (mut stock, wait) = self.0.returned.wait_timeout_while(self.0.stock(), LONGEST_WAIT, is_empty)?;
        if wait.timed_out() {
            return Err(StoreError::Failed(format!("all {MAX_CONNECTIONS} connections to the database stayed busy")));
        }
        stock.lent += 1;
        Ok(Lease { pool: Arc::clone(&self.0), state: State::Unbegun(stock.idle.pop()) })
    }
}

impl Shared {
    fn stock(&self) -> MutexGuard<'_, Stock> {
        self.stock.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// One transaction. It begins with its first statement, and rolls back unless it is ended.
pub(super) struct Lease {
    pool: Arc<Shared>,
    state: State,
}

enum State {
    Unbegun(Option<Connection>),
    Begun(Connection),
    /// After an error, the server would answer `COMMIT` by quietly rolling back.
    Failed(StoreError),
}

impl Lease {
    /// As [`Connection::query`].
    pub fn query(&mut self, sql: &'static str, params: Params) -> Stored<Vec<Row>> {
        if matches!(self.state, State::Unbegun(_)) {
            self.script("")?;
        }
        self.step(|_, connection| match connection {
            Some(connection) => Ok((connection.query(sql, params)?, connection)),
            None => Err(ConnectionError::Closed("connection closed".into())),
        })
    }

    /// As [`Connection::script`].
    pub fn script(&mut self, sql: &str) -> Stored<Option<String>> {
        let is_begun = matches!(self.state, State::Begun(_));
        let sql = if is_begun { sql.to_owned() } else { format!("{BEGIN} {sql}") };
        self.step(|server, connection| {
            if let Some(connection) = connection {
                match connection.script(sql.clone()) {
                    // The server may have restarted while the connection lay idle.
                    Err(ConnectionError::Closed(_)) if !is_begun => {}
                    answer => return Ok((answer?, connection)),
                }
            }
            let connection = Connection::open(server)?;
            schema::check(&connection)?;
            Ok((connection.script(sql)?, connection))
        })
    }

    /// Commits or rolls back. A statement after this begins another transaction.
    pub fn end(&mut self, is_wanted: bool) -> Stored<()> {
        if !matches!(self.state, State::Unbegun(_)) {
            self.script(if is_wanted { "COMMIT" } else { "ROLLBACK" })?;
        }
        if let State::Begun(connection) | State::Unbegun(Some(connection)) = self.take() {
            self.state = State::Unbegun(Some(connection));
        }
        Ok(())
    }

    fn take(&mut self) -> State {
        std::mem::replace(&mut self.state, State::Unbegun(None))
    }

    fn step<R>(
        &mut self,
        step: impl FnOnce(&Arc<Server>, Option<Connection>) -> Answered<(R, Connection)>,
    ) -> Stored<R> {
        let outcome = match self.take() {
            State::Failed(error) => Err(error),
            State::Unbegun(connection) => step(&self.pool.server, connection).map_err(|error| self.failure(&error)),
            State::Begun(connection) => step(&self.pool.server, Some(connection)).map_err(|error| self.failure(&error)),
        };
        let (answer, connection) = outcome.inspect_err(|error| self.state = State::Failed(error.clone()))?;
        self.state = State::Begun(connection);
        Ok(answer)
    }

    fn failure(&self, error: &ConnectionError) -> StoreError {
        if matches!(error, ConnectionError::Silent(_)) {
            // The others lead to the same server, and each would cost an event the same wait.
            self.pool.stock().idle.clear();
        }
        StoreError::Failed(error.to_string())
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let (state, mut stock) = (self.take(), self.pool.stock());
        stock.lent -= 1;
        if let State::Unbegun(connection) = state {
            stock.idle.extend(connection);
        }
        self.pool.returned.notify_one();
    }
}
