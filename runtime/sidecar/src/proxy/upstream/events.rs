//! Reads server-sent events in linear time and bounded memory.

use std::time::Duration;

use aura_contract::limits::MAX_EVENT_BYTES;
use tokio::io::AsyncBufRead;

use crate::mcp::message::Message;
use crate::mcp::rejection::Rejection;
use crate::proxy::lines::{Line, next_line};

/// Where a stream has got to, so that it can be taken up again.
#[derive(Default)]
pub struct Position {
    pub last_id: Option<Vec<u8>>,
    /// How long the server wants a client to wait before that.
    pub retry: Option<Duration>,
}

/// The message of the next event that has one. `None` when the stream ends or breaks, also within an event.
pub async fn next_message(
    stream: &mut (impl AsyncBufRead + Unpin),
    position: &mut Position,
) -> Option<Result<Message, Rejection>> {
    let (mut data, mut id, mut is_oversize, mut is_message) = (Vec::new(), None, false, true);
    loop {
        let line = match next_line(stream, MAX_EVENT_BYTES).await.ok()?? {
            Line::Whole(line) => line,
            Line::Oversize(start) => {
                is_oversize = true;
                start
            }
        };
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line);
        if line.is_empty() {
            position.last_id = id.take().or(position.last_id.take());
            match is_message && !data.trim_ascii().is_empty() {
                true if is_oversize => return Some(Err(Rejection::oversize(&data))),
                true => return Some(Message::parse(&data)),
                false => (data, is_oversize, is_message) = (Vec::new(), false, true),
            }
            continue;
        }
        let mut parts = line.splitn(2, |byte| *byte == b':');
        let (field, value) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
        let value = value.strip_prefix(b" ").unwrap_or(value);
        match field {
            b"data" if data.len() + value.len() > MAX_EVENT_BYTES => is_oversize = true,
            b"data" => data.extend(value.iter().chain(b"\n")),
            b"id" => id = Some(value.to_vec()),
            b"event" => is_message = value == b"message" || value.is_empty(),
            b"retry" => {
                position.retry = str::from_utf8(value).ok().and_then(|ms| ms.parse().ok()).map(Duration::from_millis)
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Position, next_message};

    #[tokio::test]
    async fn only_whole_message_events_count() {
        let text = "\u{feff}: alive\n\nid: 1\nretry: 5\ndata:\n\nevent: other\ndata: x\n\nid: 2\r\ndata: {\"jsonrpc\":\"2.0\",\r\n\
                    data:\"method\":\"m\"}\r\n\r\nid: 3\ndata: {}\n";
        let (mut stream, mut position) = (text.as_bytes(), Position::default());
        let message = next_message(&mut stream, &mut position).await.unwrap().ok().unwrap();
        assert_eq!(message.encode(), r#"{"jsonrpc":"2.0","method":"m"}"#);
        assert!(next_message(&mut stream, &mut position).await.is_none());
        assert_eq!((position.last_id.unwrap(), position.retry.unwrap().as_millis()), (b"2".to_vec(), 5));
    }
}
