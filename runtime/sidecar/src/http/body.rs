//! Reads a request's body within the limits on its size, its time and the memory of all open requests.

use std::time::Duration;

use aura_contract::limits::MAX_EVENT_BYTES;
use axum::body::Body;
use axum::http::StatusCode;
use futures_util::StreamExt;

use crate::limits::{BODY_TIMEOUT, MAX_OPEN_REQUEST_BYTES};
use crate::room::Share;

/// Why a body was not read whole.
#[derive(Debug, thiserror::Error)]
pub enum BodyError {
    /// With as much as was read.
    #[error("the body is larger than {} MB", MAX_EVENT_BYTES >> 20)]
    TooLarge(Vec<u8>),
    #[error("the body did not arrive within {} seconds", BODY_TIMEOUT.as_secs())]
    TooSlow,
    #[error("the open requests hold {} MB already", MAX_OPEN_REQUEST_BYTES >> 20)]
    Crowded,
    #[error("the body broke off")]
    Broken,
}

impl BodyError {
    pub fn status(&self) -> StatusCode {
        match self {
            Self::TooLarge(_) => StatusCode::PAYLOAD_TOO_LARGE,
            Self::TooSlow => StatusCode::REQUEST_TIMEOUT,
            Self::Crowded => StatusCode::TOO_MANY_REQUESTS,
            Self::Broken => StatusCode::BAD_REQUEST,
        }
    }
}

/// `share` grows as the bytes come, so a client that announces much and sends little takes no room from others.
pub async fn read(body: Body, share: &mut Share) -> Result<Vec<u8>, BodyError> {
    read_within(BODY_TIMEOUT, body, share).await
}

async fn read_within(patience: Duration, body: Body, share: &mut Share) -> Result<Vec<u8>, BodyError> {
    let whole = async {
        let (mut bytes, mut chunks) = (Vec::new(), body.into_data_stream());
        while let Some(chunk) = chunks.next().await {
            let chunk = chunk.map_err(|_| BodyError::Broken)?;
            if bytes.len() + chunk.len() > MAX_EVENT_BYTES {
                return Err(BodyError::TooLarge(bytes));
            } else if !share.grow(chunk.len()) {
                return Err(BodyError::Crowded);
            }
            bytes.extend_from_slice(&chunk);
        }
        Ok(bytes)
    };
    tokio::time::timeout(patience, whole).await.map_err(|_| BodyError::TooSlow)?
}

#[cfg(test)]
mod tests {
    use futures_util::stream;

    use super::*;
    use crate::room::Room;

    #[tokio::test]
    async fn bodies_share_their_room_until_their_requests_end() {
        let room = Room::new(10);
        let mut first = room.empty_share();
        assert_eq!(read("sixsix".into(), &mut first).await.unwrap(), b"sixsix");
        let refusal = read("sixsix".into(), &mut room.empty_share()).await.unwrap_err();
        assert_eq!(refusal.status(), StatusCode::TOO_MANY_REQUESTS);
        drop(first);
        assert!(read("ten in all".into(), &mut room.empty_share()).await.is_ok());
    }

    #[tokio::test]
    async fn a_body_that_stalls_is_refused() {
        let body = Body::from_stream(stream::iter([std::io::Result::Ok("{")]).chain(stream::pending()));
        let refusal = read_within(Duration::from_millis(1), body, &mut Room::new(10).empty_share()).await.unwrap_err();
        assert_eq!(refusal.status(), StatusCode::REQUEST_TIMEOUT);
    }
}
