//! `/health`, and `/metrics` in Prometheus's text format.

use std::fmt::Write;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use axum::body::HttpBody;
use axum::extract::State;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};

use super::App;
use super::reply::Outcome;

/// The labels are fixed, so that no client can make the series grow.
const ENDPOINTS: [&str; 13] = [
    "key",
    "proof",
    "latest",
    "batch",
    "range",
    "changes",
    "history",
    "consistency",
    "head",
    "heads",
    "health",
    "metrics",
    "file",
];
const BOUNDS_IN_MICROSECONDS: [u64; 7] = [100, 1000, 10_000, 100_000, 1_000_000, 10_000_000, u64::MAX];

#[derive(Clone, Copy)]
pub(super) struct Endpoint(usize);

impl Endpoint {
    pub(super) fn of(path: &str) -> Self {
        let last = path.rsplit('/').next().unwrap_or_default();
        Self(ENDPOINTS.iter().position(|name| *name == last).unwrap_or(ENDPOINTS.len() - 1))
    }
}

#[derive(Default)]
pub(super) struct Metrics {
    pub(super) connections: AtomicU64,
    /// By endpoint and by the status's first digit, from 2.
    requests: [[AtomicU64; 4]; ENDPOINTS.len()],
    durations: [AtomicU64; BOUNDS_IN_MICROSECONDS.len()],
    nanoseconds: AtomicU64,
    bytes: AtomicU64,
}

impl Metrics {
    pub(super) fn record(&self, endpoint: Endpoint, reply: &Response, took: Duration) {
        let class = usize::from(reply.status().as_u16() / 100).clamp(2, 5) - 2;
        self.requests[endpoint.0][class].fetch_add(1, Relaxed);
        let nanoseconds = took.as_nanos() as u64;
        self.durations[BOUNDS_IN_MICROSECONDS.partition_point(|bound| *bound < nanoseconds / 1000)]
            .fetch_add(1, Relaxed);
        self.nanoseconds.fetch_add(nanoseconds, Relaxed);
        self.bytes.fetch_add(reply.body().size_hint().lower(), Relaxed);
    }
}

/// Fails while the store cannot be read. An expired head is the author's fault, and no reason to replace a server.
pub(super) async fn health(State(app): State<Arc<App>>) -> Outcome {
    let newest = app.look().await?;
    let body = format!("{{\"status\":\"ok\",\"version\":{}}}\n", newest.head.version());
    Ok(([(CONTENT_TYPE, "application/json"), (CACHE_CONTROL, "no-store")], body).into_response())
}

pub(super) async fn metrics(State(app): State<Arc<App>>) -> Outcome {
    let (newest, metrics, mut out) = (app.newest().await, &app.metrics, String::new());
    let mut family = |name: &str, kind: &str, help: &str, samples: Vec<(String, f64)>| {
        let _ = writeln!(out, "# HELP veriset_{name} {help}\n# TYPE veriset_{name} {kind}");
        samples.iter().for_each(|(suffix, value)| _ = writeln!(out, "veriset_{name}{suffix} {value}"));
    };
    let (head, one) = (&newest.head, |value: f64| vec![(String::new(), value)]);
    let seconds = |time: SystemTime| time.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs_f64();
    let load = |counter: &AtomicU64| counter.load(Relaxed) as f64;
    family("version", "gauge", "The newest version.", one(head.version() as f64));
    family("entries", "gauge", "The keys present in the newest version.", one(head.entries() as f64));
    family("head_timestamp_seconds", "gauge", "When the newest version was made.", one(seconds(head.time())));
    let expiry = head.expiry().map(seconds).map_or(Vec::new(), one);
    family("head_expiry_timestamp_seconds", "gauge", "When the newest version expires, if it does.", expiry);
    family("connections", "gauge", "Open connections.", one(load(&metrics.connections)));
    family("response_bytes_total", "counter", "Bytes in the bodies of replies.", one(load(&metrics.bytes)));

    let mut requests = Vec::new();
    for (endpoint, classes) in ENDPOINTS.iter().zip(&metrics.requests) {
        let sample = |(class, count)| (format!("{{endpoint=\"{endpoint}\",status=\"{class}xx\"}}"), load(count));
        requests.extend((2..).zip(classes).filter(|(class, _)| *class != 3).map(sample));
    }
    family("requests_total", "counter", "Requests answered.", requests);

    let (mut durations, mut count) = (Vec::new(), 0.0);
    for (&bound, bucket) in BOUNDS_IN_MICROSECONDS.iter().zip(&metrics.durations) {
        count += load(bucket);
        let bound = if bound == u64::MAX { "+Inf".into() } else { (bound as f64 / 1e6).to_string() };
        durations.push((format!("_bucket{{le=\"{bound}\"}}"), count));
    }
    durations.extend([("_sum".into(), load(&metrics.nanoseconds) / 1e9), ("_count".into(), count)]);
    family("request_duration_seconds", "histogram", "From a request's head to its reply's.", durations);
    Ok(([(CONTENT_TYPE, "text/plain; version=0.0.4"), (CACHE_CONTROL, "no-store")], out).into_response())
}
