//! The proof API.

use std::sync::Arc;
use std::time::Duration;

use axum::body::HttpBody;
use axum::extract::{Request, State};
use axum::http::header::VARY;
use axum::http::{HeaderValue, StatusCode, Uri};
use veriset_base::Error;
use veriset_client::Source;
use veriset_client::layout::cache_control;
use veriset_dictionary::scheme::Query;
use veriset_dictionary::{MAX_KEY, Proof, sorted_keys};

use crate::app::App;
use crate::files;
use crate::newest::Version;
use crate::reply::{Outcome, Refusal};
use veriset_client::api::{self, Bundle, MAX_BATCH_BYTES, MAX_BATCH_KEYS, MAX_HEADS, MAX_REPLY, PLAN_HEADER};
use veriset_client::api::{Parameters, Question};

/// For what depends on which version is the newest.
const CHANGING: &str = "no-cache";

pub(crate) async fn head(State(app): State<Arc<App>>) -> Outcome {
    let newest = app.newest().await;
    app.reply(newest.signed.clone(), CHANGING).map(|reply| with_version(reply, &newest))
}

pub(crate) async fn heads(State(app): State<Arc<App>>, uri: Uri) -> Outcome {
    let parameters = Parameters::parse(uri.query().unwrap_or_default())?;
    let versions = parameters.required("from")?..parameters.required("to")?;
    if versions.end.checked_sub(versions.start).is_none_or(|count| count > MAX_HEADS) {
        return Err(Error::input(format!("`to` must be from 0 to {MAX_HEADS} above `from`")).into());
    }
    app.blocking(|app| app.reply(app.answer(&Question::Heads(versions))?, cache_control("v1"))).await
}

pub(crate) async fn question(State(app): State<Arc<App>>, uri: Uri) -> Outcome {
    let (version, name) = version_and_name(&uri)?;
    let quick = name == "key" && app.is_quick(version, uri.query());
    app.work(quick, move |app| {
        let (parameters, (_, name)) = (Parameters::parse(uri.query().unwrap_or_default())?, version_and_name(&uri)?);
        let keys = parameters.keys();
        let question = match name {
            "consistency" => Question::Consistency { from: parameters.required("from")?, version },
            "history" => {
                Question::History { version, key: parameters.bytes("key").ok_or_else(|| api::missing("key"))? }
            }
            _ => Question::Prove {
                version,
                query: parameters.query(name.as_bytes(), &keys)?.ok_or_else(Refusal::not_found)?,
            },
        };
        app.reply(app.answer(&question)?, cache_control("v1"))
    })
    .await
}

pub(crate) async fn batch(State(app): State<Arc<App>>, request: Request, timeout: Duration) -> Outcome {
    let too_large = || Refusal::too_large("a batch is limited to 1 MiB");
    let (version, body) = (version_and_name(request.uri())?.0, request.into_body());
    let length = body.size_hint().upper().unwrap_or(MAX_BATCH_BYTES as u64);
    if length > MAX_BATCH_BYTES as u64 {
        return Err(too_large());
    }
    let room = app.reserve(length as usize)?;
    let body = tokio::time::timeout(timeout, axum::body::to_bytes(body, MAX_BATCH_BYTES)).await;
    let body = body.map_err(|_| Refusal(StatusCode::REQUEST_TIMEOUT, "the body came too slowly".into()))?;
    let body = body.map_err(|_| too_large())?;
    app.blocking(move |app| {
        let wrong = |_| format!("a batch is at most {MAX_BATCH_KEYS} keys of {MAX_KEY} bytes, each behind its length");
        let keys = api::split(&body, MAX_BATCH_KEYS, MAX_KEY).map_err(|error| Error::input(wrong(error)))?;
        let proof = app.answer(&Question::Prove { version, query: Query::Keys(&sorted_keys(&keys)?) })?;
        drop(room);
        app.reply(proof, "no-store")
    })
    .await
}

/// A proof file, which `veriset verify` checks with nothing but the trust line.
pub(crate) async fn proof_file(State(app): State<Arc<App>>, uri: Uri) -> Outcome {
    let newest = app.newest().await;
    let quick = app.is_quick(newest.head.version(), uri.query());
    app.work(quick, move |app| {
        let parameters = Parameters::parse(uri.query().unwrap_or_default())?;
        let (keys, top) = (parameters.keys(), newest.head.version());
        let query = parameters.query(b"key", &keys)?.ok_or_else(Refusal::not_found)?;
        let (version, mut head, mut ancestor) =
            (parameters.number("at")?.unwrap_or(top), newest.head.clone(), Vec::new());
        let body = app.answer(&Question::Prove { version, query })?;
        if version != top {
            ancestor = app.answer(&Question::Consistency { from: version, version: top })?;
            head = head.ancestor(version, &ancestor)?;
        }
        app.reply(Proof::encode(&head, &ancestor, &keys, &body), CHANGING).map(|reply| with_version(reply, &newest))
    })
    .await
}

/// The file `latest` or, for a client that sends its plan, the newest head with all that the plan needs.
pub(crate) async fn latest(State(app): State<Arc<App>>, request: Request) -> Outcome {
    let ours = |plan: &&str| plan.split('&').next() == Some("v=1");
    let plan = request.headers().get(PLAN_HEADER).and_then(|plan| plan.to_str().ok()).filter(ours).map(str::to_owned);
    let mut reply = match plan {
        None => files::file(State(app), request).await?,
        Some(plan) => {
            let newest = app.newest().await;
            let quick = app.is_quick(newest.head.version(), Some(&plan));
            app.work(quick, move |app| bundle(app, &newest, &Parameters::parse(&plan)?)).await?
        }
    };
    reply.headers_mut().insert(VARY, HeaderValue::from_static(PLAN_HEADER));
    Ok(reply)
}

/// What cannot be answered is left out. The client finds out why when it asks for that alone.
fn bundle(app: &App, newest: &Version, plan: &Parameters<'_>) -> Outcome {
    let (top, at, keys) = (newest.head.version(), plan.number("at")?, plan.keys());
    let query = plan.query(plan.bytes("ask").unwrap_or_default(), &keys)?;
    let history = plan.bytes("key").filter(|_| plan.bytes("ask") == Some(b"history"));
    let base = if let Some(Query::Changes { base, .. }) = query { Some(base) } else { None };
    let earlier = [plan.number("known")?, at, base].into_iter().flatten().filter(|from| *from < top);
    let questions = earlier
        .map(|from| Question::Consistency { from, version: top })
        .chain(query.map(|query| Question::Prove { version: at.unwrap_or(top), query }))
        .chain(history.map(|key| Question::History { version: at.unwrap_or(top), key }));
    let answered = |question: Question<'_>| match question.request() {
        (request, None) => Some((request, app.answer(&question).ok()?)),
        _ => None,
    };
    let answers: Vec<_> = questions.filter_map(answered).collect();
    app.reply(Bundle::encode(&newest.signed, &answers), CHANGING).map(|reply| with_version(reply, newest))
}

fn version_and_name(uri: &Uri) -> Outcome<(u64, &str)> {
    let parts = uri.path().strip_prefix("/v1/versions/").and_then(|rest| rest.split_once('/'));
    parts.and_then(|(version, name)| Some((api::decimal(version)?, name))).ok_or_else(Refusal::not_found)
}

fn with_version(mut reply: axum::response::Response, newest: &Version) -> axum::response::Response {
    reply.headers_mut().insert("veriset-version", newest.head.version().into());
    reply
}

impl App {
    /// Whether this is one key of the newest version in a local folder, which costs less than a change of threads.
    fn is_quick(&self, version: u64, parameters: Option<&str>) -> bool {
        let head = &self.newest.last_known().head;
        let mut keys = 0;
        let plain = parameters.unwrap_or_default().split('&').all(|pair| match pair.split_once('=') {
            Some(("key", _)) => std::mem::replace(&mut keys, 1) == 0,
            Some(("known", known)) => api::decimal(known) == Some(version),
            _ => matches!(pair, "v=1" | "ask=key"),
        });
        plain && version == head.version() && head.fields().scheme.is_paged() && self.store.is_local()
    }

    async fn work(self: Arc<Self>, quick: bool, work: impl FnOnce(&Self) -> Outcome + Send + 'static) -> Outcome {
        if quick { work(&self) } else { self.blocking(work).await }
    }

    fn answer(&self, question: &Question<'_>) -> Outcome<Vec<u8>> {
        let newest_needed = match *question {
            Question::Heads(ref versions) => versions.end.saturating_sub(1),
            Question::Consistency { from, version } => version.max(from),
            Question::Prove { version, query: Query::Changes { base, .. } } => version.max(base),
            Question::History { version, .. } | Question::Prove { version, .. } => version,
        };
        let record = self.record(newest_needed)?;
        let scheme = &record.head().fields().scheme;
        match *question {
            Question::Prove { version, query: query @ Query::Keys(_) } => {
                Ok(self.store.prove_within(version, &query, MAX_REPLY)?)
            }
            Question::Prove { .. } if !scheme.is_paged() => {
                Ok(scheme.require_paged("a range or changes").map(|()| Vec::new())?)
            }
            _ => Ok(question.answer(&*self.store)?),
        }
    }
}
