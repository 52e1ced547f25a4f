//! `/health` and `/metrics`.

use std::sync::Arc;

use axum::extract::State;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::response::IntoResponse;
use veriset_base::Error;

use crate::app::App;
use crate::reply::Outcome;

/// Fails while the store cannot be read. An expired head is the author's fault, and no reason to replace a server.
pub(crate) async fn health(State(app): State<Arc<App>>) -> Outcome {
    let newest = app.look().await?;
    let body = format!("{{\"status\":\"ok\",\"version\":{}}}\n", newest.head.version());
    Ok(([(CONTENT_TYPE, "application/json"), (CACHE_CONTROL, "no-store")], body).into_response())
}

pub(crate) async fn metrics(State(app): State<Arc<App>>) -> Outcome {
    let report = app.metrics.report(&app.newest().await.head).map_err(|error| Error::unavailable(error.to_string()))?;
    Ok(([(CONTENT_TYPE, prometheus::TEXT_FORMAT), (CACHE_CONTROL, "no-store")], report).into_response())
}
