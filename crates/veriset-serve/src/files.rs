//! The store's files, as a static host gives them. Nothing else in its folder is ever served.

use std::ops::Range;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::{ACCEPT_RANGES, CONTENT_RANGE, CONTENT_TYPE, RANGE};
use axum::http::{HeaderValue, StatusCode};
use axum::response::IntoResponse;
use http_range_header::{SyntacticallyCorrectRange as Wanted, parse_range_header};
use veriset_client::Part;
use veriset_client::api::decimal;
use veriset_client::layout::{CHECKPOINT, LATEST, MAX_RECORD, MAX_SEGMENT, PACKED, cache_control, segment_named};

use crate::app::App;
use crate::reply::{Outcome, Refusal};

pub(crate) async fn file(State(app): State<Arc<App>>, request: Request) -> Outcome {
    let name = request.uri().path().trim_start_matches('/').to_owned();
    let wanted = request.headers().get(RANGE).and_then(|value| one_range(value.to_str().ok()?));
    app.blocking(move |app| {
        let part = read(app, &name, wanted)?.ok_or_else(Refusal::not_found)?;
        let mut response = match wanted {
            None => app.reply(part.bytes, cache_control(&name))?,
            Some(wanted) => partial(app, &name, &part, wanted)?,
        };
        response.headers_mut().insert(ACCEPT_RANGES, HeaderValue::from_static("bytes"));
        if name == CHECKPOINT {
            response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("text/plain; charset=utf-8"));
        }
        Ok(response)
    })
    .await
}

/// Anything but one valid range is ignored, as HTTP allows.
fn one_range(header: &str) -> Option<Wanted> {
    let [wanted] = parse_range_header(header).ok()?.into_ranges().try_into().ok()?;
    Some(wanted)
}

/// What a file of `total` bytes has of the range.
fn within(wanted: Wanted, total: u64) -> Range<u64> {
    match wanted {
        Wanted::Indexed(first, last) => first.min(total)..last.saturating_add(1).min(total),
        Wanted::FromStart(first) => first.min(total)..total,
        Wanted::FromLast(length) => total.saturating_sub(length)..total,
    }
}

fn partial(app: &App, name: &str, part: &Part, wanted: Wanted) -> Outcome {
    let total = part.total.unwrap_or(part.end());
    let range = within(wanted, total);
    let Some(bytes) = part.slice(range.clone()).filter(|bytes| !bytes.is_empty()) else {
        let refusal = Refusal(StatusCode::RANGE_NOT_SATISFIABLE, "the range starts past the end".into());
        return Ok((part.total.map(|total| [(CONTENT_RANGE, format!("bytes */{total}"))]), refusal).into_response());
    };
    let header = [(CONTENT_RANGE, format!("bytes {}-{}/{total}", range.start, range.end - 1))];
    Ok((StatusCode::PARTIAL_CONTENT, header, app.reply(bytes, cache_control(name))?).into_response())
}

fn read(app: &App, name: &str, wanted: Option<Wanted>) -> Outcome<Option<Part>> {
    let storage = app.store.fetcher();
    let limit = match name.split_once('/') {
        None => matches!(name, LATEST | CHECKPOINT | PACKED).then_some(MAX_RECORD),
        _ if segment_named(name).is_some() => {
            if let (Some(segment), Some(wanted @ (Wanted::Indexed(..) | Wanted::FromStart(_)))) =
                (segment_named(name), wanted)
            {
                let range = within(wanted, MAX_SEGMENT as u64 + 1);
                return Ok(
                    storage.part(segment, range.start.min(MAX_SEGMENT as u64)..range.end.min(MAX_SEGMENT as u64))?
                );
            }
            Some(MAX_SEGMENT)
        }
        Some(("heads", version)) => decimal(version).map(|_| MAX_RECORD),
        // A scheme's own files have names that start with their version.
        Some((_, file)) => {
            let Some(version) = file.split('.').next().and_then(decimal) else { return Ok(None) };
            let record = app.record(version)?;
            let files = app.store.engine(&record.head().fields().scheme)?.files(&record);
            files.into_iter().find(|(own, _)| own == name).map(|(_, limit)| limit)
        }
    };
    Ok(limit.map(|limit| storage.get(name, limit)).transpose()?.flatten().map(Part::whole))
}
