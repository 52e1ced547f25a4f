//! What the requests share: the store, its newest version, threads and memory.

use std::sync::Arc;

use axum::body::Body;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::http::{HeaderValue, StatusCode};
use axum::response::Response;
use bytes::Bytes;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use veriset_base::{Error, Result};
use veriset_client::{Files, Record, Stored};

use crate::metrics::Metrics;
use crate::newest::{Newest, Version};
use crate::reply::{Outcome, Refusal};

/// Large requests and replies that are on their way take at most this much memory in all.
const BUFFERED_BYTES: usize = 512 << 20;
/// A reply up to this long is bounded by the number of connections, and is not counted.
const SMALL: usize = 16 << 10;

pub(crate) struct App {
    pub(crate) store: Arc<Files>,
    pub(crate) newest: Newest,
    pub(crate) metrics: Metrics,
    buffers: Arc<Semaphore>,
}

impl App {
    pub(crate) fn new(store: Arc<Files>) -> Result<Self> {
        let metrics = Metrics::new().map_err(|error| Error::unavailable(error.to_string()))?;
        Ok(Self { newest: Newest::find(&store)?, store, metrics, buffers: Arc::new(Semaphore::new(BUFFERED_BYTES)) })
    }

    /// While the store cannot be read, or a new version is being made ready, this is the last version that was.
    pub(crate) async fn newest(self: &Arc<Self>) -> Arc<Version> {
        match self.newest.at_a_glance() {
            Some(version) => version,
            None => self.look().await.unwrap_or_else(|_| self.newest.last_known()),
        }
    }

    /// The newest version, or why the store cannot be read.
    pub(crate) async fn look(self: &Arc<Self>) -> Outcome<Arc<Version>> {
        self.newest.look(|turn| self.clone().blocking(|app| app.newest.update(turn, &app.store))).await
    }

    /// A version's record. One beyond the newest that this server has seen may have been published since.
    pub(crate) fn record(&self, version: u64) -> Outcome<Arc<Record>> {
        if version <= self.newest.last_known().head.version() {
            return Ok(self.store.record(version)?);
        }
        self.store.find(version)?.ok_or_else(Refusal::not_found)
    }

    pub(crate) fn reply(&self, bytes: impl Into<Bytes>, cache_control: &'static str) -> Outcome {
        let mut bytes = bytes.into();
        if bytes.len() > SMALL {
            bytes = Bytes::from_owner(Counted { _room: self.reserve(bytes.len())?, bytes });
        }
        let mut response = Response::new(Body::from(bytes));
        response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/octet-stream"));
        response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static(cache_control));
        Ok(response)
    }

    pub(crate) fn reserve(&self, bytes: usize) -> Outcome<OwnedSemaphorePermit> {
        let room = self.buffers.clone().try_acquire_many_owned(bytes.try_into().unwrap_or(u32::MAX));
        room.map_err(|_| Refusal(StatusCode::SERVICE_UNAVAILABLE, "the server is busy".into()))
    }

    /// Runs what may wait or take long, off the threads that tend the connections. It is dropped if the connection
    /// ends before its turn.
    pub(crate) async fn blocking<T: Send + 'static>(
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
