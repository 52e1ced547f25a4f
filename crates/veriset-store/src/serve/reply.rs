//! Replies, refusals, and the threads and memory that requests share.

use std::borrow::Cow;
use std::sync::Arc;

use axum::body::Body;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE, RETRY_AFTER};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use tokio::sync::OwnedSemaphorePermit;
use veriset_dictionary::Error;

use super::App;

pub(super) const TEXT: &str = "text/plain; charset=utf-8";
/// A reply up to this long is bounded by the number of connections, and is not counted.
const SMALL: usize = 16 << 10;

pub(super) type Outcome<T = Response> = Result<T, Refusal>;

#[derive(Clone)]
pub(super) struct Refusal(pub(super) StatusCode, pub(super) Cow<'static, str>);

impl Refusal {
    pub(super) fn not_found() -> Self {
        Self(StatusCode::NOT_FOUND, "there is no such file, version or endpoint here".into())
    }

    pub(super) fn too_large(why: &'static str) -> Self {
        Self(StatusCode::PAYLOAD_TOO_LARGE, why.into())
    }
}

/// The store's errors name paths and buckets, which are not for strangers. `veriset audit` shows them.
impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        match error {
            Error::Input(why) => Self(StatusCode::BAD_REQUEST, why.into()),
            Error::Invalid(_) => Self(StatusCode::INTERNAL_SERVER_ERROR, "the store is damaged".into()),
            _ => Self(StatusCode::SERVICE_UNAVAILABLE, "the store is incomplete or out of reach".into()),
        }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let mut response = (self.0, [(CACHE_CONTROL, "no-store")], format!("{}\n", self.1)).into_response();
        if self.0 == StatusCode::SERVICE_UNAVAILABLE {
            response.headers_mut().insert(RETRY_AFTER, 1.into());
        }
        response
    }
}

impl App {
    pub(super) fn reply(&self, bytes: impl Into<Bytes>, cache_control: &'static str) -> Outcome {
        let mut bytes = bytes.into();
        if bytes.len() > SMALL {
            bytes = Bytes::from_owner(Counted { _room: self.reserve(bytes.len())?, bytes });
        }
        let mut response = Response::new(Body::from(bytes));
        response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/octet-stream"));
        response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static(cache_control));
        Ok(response)
    }

    pub(super) fn reserve(&self, bytes: usize) -> Outcome<OwnedSemaphorePermit> {
        let room = self.buffers.clone().try_acquire_many_owned(bytes.try_into().unwrap_or(u32::MAX));
        room.map_err(|_| Refusal(StatusCode::SERVICE_UNAVAILABLE, "the server is busy".into()))
    }

    /// Runs what may wait or take long, off the threads that tend the connections. It is dropped if the connection
    /// ends before its turn.
    pub(super) async fn blocking<T: Send + 'static>(
        self: Arc<Self>,
        work: impl FnOnce(&Self) -> Outcome<T> + Send + 'static,
    ) -> Outcome<T> {
        let (sender, receiver) = tokio::sync::oneshot::channel();
        tokio::task::spawn_blocking(move || sender.is_closed() || sender.send(work(&self)).is_ok());
        receiver.await.map_err(|_| Refusal(StatusCode::INTERNAL_SERVER_ERROR, "the request broke off".into()))?
    }
}

struct Counted {
    bytes: Bytes,
    _room: OwnedSemaphorePermit,
}

impl AsRef<[u8]> for Counted {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}
