//! Messages as lines on a pipe.

use std::io;

use aura_contract::limits::MAX_EVENT_BYTES;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

use super::backlog::{Backlog, Queued};
use crate::mcp::message::{INVALID_REQUEST, Message, MessageError};
use crate::mcp::rejection::Rejection;

const BUFFER_BYTES: usize = 64 << 10;

#[derive(Debug, PartialEq, Eq)]
pub enum Line {
    /// Without its LF or CRLF.
    Whole(Vec<u8>),
    /// The start of a line that is too long.
    Oversize(Vec<u8>),
}

/// The next line, or `None` at the end. It never holds more than `limit` bytes.
pub async fn next_line(pipe: &mut (impl AsyncBufRead + Unpin), limit: usize) -> io::Result<Option<Line>> {
    let mut line = Vec::new();
    if pipe.take(limit as u64 + 1).read_until(b'\n', &mut line).await? == 0 {
        return Ok(None);
    }
    if line.pop_if(|last| *last == b'\n').is_some() || line.len() <= limit {
        line.pop_if(|last| *last == b'\r');
        return Ok(Some(Line::Whole(line)));
    }
    line.truncate(BUFFER_BYTES);
    let mut rest = Vec::new();
    while pipe.take(BUFFER_BYTES as u64).read_until(b'\n', &mut rest).await? > 0 && !rest.ends_with(b"\n") {
        rest.clear();
    }
    Ok(Some(Line::Oversize(line)))
}

/// The reading end of a pipe.
pub struct Inlet<R>(BufReader<R>);

impl<R: AsyncRead + Unpin> Inlet<R> {
    pub fn new(pipe: R) -> Self {
        Self(BufReader::with_capacity(BUFFER_BYTES, pipe))
    }

    /// `None` when the pipe closes or breaks.
    pub async fn next(&mut self) -> Option<Result<Message, Rejection>> {
        loop {
            return Some(match next_line(&mut self.0, MAX_EVENT_BYTES).await.ok()?? {
                Line::Oversize(start) => Err(Rejection::oversize(&start)),
                Line::Whole(line) if line.trim_ascii().is_empty() => continue,
                // Some readers would take it for two lines, so its sender may have meant something else.
                Line::Whole(line) if line.trim_ascii_end().contains(&b'\r') => {
                    Err(Rejection::new(&line, MessageError::new(INVALID_REQUEST, "the line holds a carriage return")))
                }
                Line::Whole(line) => Message::parse(&line),
            });
        }
    }
}

/// The writing end of a pipe, which closes when this is dropped and all is written.
pub struct Outlet {
    queue: mpsc::UnboundedSender<Queued>,
    backlog: Backlog,
}

impl Outlet {
    /// Also returns the task that writes, which ends when the pipe closes, and fails when it breaks.
    pub fn open(mut pipe: impl AsyncWrite + Unpin + Send + 'static) -> (Self, JoinHandle<io::Result<()>>) {
        let (queue, mut lines) = mpsc::unbounded_channel::<Queued>();
        let writer = tokio::spawn(async move {
            while let Some(mut line) = lines.recv().await {
                line.text.push('\n');
                pipe.write_all(line.text.as_bytes()).await?;
                pipe.flush().await?;
            }
            io::Result::Ok(())
        });
        (Self { queue, backlog: Backlog::new() }, writer)
    }

    /// Queues a message, unless the reader has gone or has fallen too far behind.
    pub fn send(&self, message: Message) -> bool {
        self.backlog.admit(message, |line| self.queue.send(line).is_ok())
    }
}

#[cfg(test)]
mod tests {
    use super::{Line, next_line};

    #[tokio::test]
    async fn lines_are_read_up_to_the_limit() {
        let mut pipe = "a\r\n\n12345678\n123456789 and on\nlast".as_bytes();
        let whole = |text: &str| Some(Line::Whole(text.into()));
        for line in
            [whole("a"), whole(""), whole("12345678"), Some(Line::Oversize("123456789".into())), whole("last"), None]
        {
            assert_eq!(next_line(&mut pipe, 8).await.unwrap(), line);
        }
    }
}
