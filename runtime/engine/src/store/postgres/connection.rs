//! One connection, on a thread of its own.
//!
//! The client has no deadline for a server that stalls, and it panics inside an async runtime. Behind a channel, it can
//! be given up on, and used or dropped from anywhere.

use std::error::Error;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use foldhash::HashMap;
use postgres::types::ToSql;
use postgres::{Client, Config, Row, SimpleQueryMessage, Statement};
use tokio_postgres_rustls::MakeRustlsConnect;

pub(super) const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// Longer than the server's own `statement_timeout`, whose error says more.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(10);
/// A thread that was given up on lasts until its server answers or is gone. This bounds how many can pile up.
const MAX_THREADS: usize = 128;

pub(super) type Params = Vec<Box<dyn ToSql + Send + Sync>>;

/// The parameters of a statement.
macro_rules! params {
    ($($value:expr),* $(,)?) => { vec![$(Box::new($value) as Box<dyn postgres::types::ToSql + Send + Sync>),*] };
}
pub(super) use params;

/// The connection is of no further use.
#[derive(Debug, thiserror::Error)]
pub(super) enum ConnectionError {
    #[error("the database did not answer within {} seconds", .0.as_secs())]
    Silent(Duration),
    #[error("{0}")]
    Closed(String),
    #[error("{0}")]
    Refused(String),
}

impl From<postgres::Error> for ConnectionError {
    fn from(error: postgres::Error) -> Self {
        // A server's detail can quote stored values, so only its message is passed on.
        let text = match (error.as_db_error(), error.source()) {
            (Some(error), _) => error.message().to_owned(),
            (None, Some(cause)) => format!("{error}: {cause}"),
            (None, None) => error.to_string(),
        };
        let text = text.replace(char::is_control, " ");
        let is_fatal =
            error.as_db_error().is_none_or(|error| error.parsed_severity() != Some(postgres::error::Severity::Error));
        if is_fatal { Self::Closed(text) } else { Self::Refused(text) }
    }
}

pub(super) type Answered<T> = Result<T, ConnectionError>;

/// Where connections go. Each thread holds a reference, which is how they are counted.
pub(super) struct Server {
    pub config: Config,
    pub tls: MakeRustlsConnect,
}

/// What the thread has.
struct Session {
    client: Client,
    statements: HashMap<&'static str, Statement>,
}

type Job = Box<dyn FnOnce(&mut Session) + Send>;

/// Dropping it closes the connection, which rolls back its transaction.
pub(super) struct Connection(mpsc::Sender<Job>);

impl Connection {
    pub fn open(server: &Arc<Server>) -> Answered<Self> {
        if Arc::strong_count(server) > MAX_THREADS {
            return Err(ConnectionError::Refused("too many connections still wait for the database".into()));
        }
        let (server, (jobs, inbox), (report, outcome)) = (Arc::clone(server), mpsc::channel::<Job>(), mpsc::channel());
        let serve = move || match server.config.connect(server.tls.clone()) {
            Ok(client) => {
                _ = report.send(Ok(()));
                let mut session = Session { client, statements: HashMap::default() };
                inbox.into_iter().for_each(|job| job(&mut session));
            }
            Err(error) => _ = report.send(Err(error)),
        };
        let thread = std::thread::Builder::new().name("postgres".into()).spawn(serve);
        thread.map_err(|error| ConnectionError::Refused(error.to_string()))?;
        wait(&outcome, CONNECT_TIMEOUT).map(|()| Self(jobs))
    }

    /// Runs a statement, which is prepared the first time.
    pub fn query(&self, sql: &'static str, params: Params) -> Answered<Vec<Row>> {
        self.run(move |Session { client, statements }| {
            let statement = match statements.get(sql) {
                Some(statement) => statement,
                None => statements.entry(sql).or_insert(client.prepare(sql)?),
            };
            client.query(statement, &params.iter().map(|param| &**param as _).collect::<Vec<_>>())
        })
    }

    /// Runs several statements in one round trip, and gives the first column of the last row that any of them has. Only
    /// numbers may be spliced into `sql`.
    pub fn script(&self, sql: String) -> Answered<Option<String>> {
        self.run(move |session| {
            let last = session.client.simple_query(&sql)?.into_iter().rev().find_map(|message| match message {
                SimpleQueryMessage::Row(row) => Some(row),
                _ => None,
            });
            last.map_or(Ok(None), |row| Ok(row.try_get(0)?.map(str::to_owned)))
        })
    }

    fn run<R: Send + 'static>(
        &self,
        job: impl FnOnce(&mut Session) -> Result<R, postgres::Error> + Send + 'static,
    ) -> Answered<R> {
        let (report, outcome) = mpsc::channel();
        // If the thread has ended, `report` is dropped with the job.
        _ = self.0.send(Box::new(move |session| _ = report.send(job(session))));
        wait(&outcome, ANSWER_TIMEOUT)
    }
}

fn wait<R>(outcome: &mpsc::Receiver<Result<R, postgres::Error>>, timeout: Duration) -> Answered<R> {
    match outcome.recv_timeout(timeout) {
        Ok(outcome) => Ok(outcome?),
        Err(RecvTimeoutError::Timeout) => Err(ConnectionError::Silent(timeout)),
        Err(RecvTimeoutError::Disconnected) => Err(ConnectionError::Closed("connection closed".into())),
    }
}
