//! Requests to one web host.

use std::fmt::{self, Display};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use reqwest::header::{CACHE_CONTROL, CONTENT_RANGE, HeaderMap, HeaderValue, LOCATION, RANGE};
use reqwest::{Client, Method, StatusCode, Url, redirect};
use veriset_dictionary::{Error, Result};

use super::transfer::{self, Failure, Patience, check_length};
use crate::api::{PLAN_HEADER, parse_content_range, record_limit};
use crate::storage::{CHECKPOINT, LATEST, Part};

const MAX_REDIRECTS: usize = 5;

pub(crate) struct Host {
    /// Its path ends in a slash. Its user, password and query go with every request, and are never shown.
    base: Url,
    patience: Patience,
    clients: Arc<Clients>,
}

#[derive(Clone, Default)]
pub(super) struct Request {
    pub(super) range: Option<Range<u64>>,
    pub(super) plan: Option<String>,
    pub(super) body: Option<Bytes>,
}

impl Host {
    pub(crate) fn new(url: &str) -> Result<Self> {
        let mut base = Url::parse(url).map_err(|error| Error::Input(format!("this is not a valid URL: {error}")))?;
        base.set_path(&format!("{}/", base.path().trim_end_matches('/')));
        base.set_fragment(None);
        Ok(Self { base, patience: Patience::from_env()?, clients: Arc::default() })
    }

    /// A reply of at most `limit` bytes, or the status with which the host turned the request down.
    pub(super) fn fetch(&self, target: &str, request: Request, limit: usize) -> Result<Result<Part, StatusCode>> {
        let (name, query) = target.split_once('?').map_or((target, None), |(name, query)| (name, Some(query)));
        let mut url = self.base.clone();
        url.set_path(&format!("{}{name}", self.base.path()));
        let queries: Vec<_> = [query, self.base.query()].into_iter().flatten().collect();
        url.set_query(Some(&*queries.join("&")).filter(|_| !queries.is_empty()));

        let range_length = request.range.as_ref().map(|range| (range.end - range.start) as usize);
        let is_record = name == LATEST || name.starts_with("heads/");
        let mut headers = HeaderMap::new();
        let value = |text: String| HeaderValue::try_from(text).expect("digits and escaped text are visible ASCII");
        headers.extend(request.range.map(|range| (RANGE, value(format!("bytes={}-{}", range.start, range.end - 1)))));
        if let Some(plan) = request.plan {
            headers.insert(PLAN_HEADER, value(plan));
        }
        if matches!(name, LATEST | CHECKPOINT) {
            headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-cache"));
        }
        let call =
            Call { clients: self.clients.clone(), url, headers, body: request.body, limit, range_length, is_record };
        transfer::run(|| call.clone().send(self.patience)).map_err(|why| self.failed(name, why))
    }

    pub(super) fn failed(&self, name: &str, why: impl Display) -> Error {
        Error::Unavailable(format!("{self}/{name}: {why}"))
    }
}

impl Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.base.origin().ascii_serialization(), self.base.path().trim_end_matches('/'))
    }
}

#[derive(Clone)]
struct Call {
    clients: Arc<Clients>,
    url: Url,
    headers: HeaderMap,
    body: Option<Bytes>,
    limit: usize,
    /// How many bytes were asked for, if not all.
    range_length: Option<usize>,
    is_record: bool,
}

impl Call {
    async fn send(mut self, patience: Patience) -> Result<Result<Part, StatusCode>, Failure> {
        let mut clock = patience.start(self.body.as_ref().map_or(0, Bytes::len));
        for _ in 0..=MAX_REDIRECTS {
            let method = if self.body.is_some() { Method::POST } else { Method::GET };
            let mut request = self.clients.get(&self.url)?.request(method, self.url.clone());
            if let Some(body) = &self.body {
                request = request.body(body.clone());
            }
            let mut response = clock.wait(request.headers(self.headers.clone()).send()).await?.map_err(broken)?;
            let header = |name| response.headers().get(name).and_then(|value| value.to_str().ok());
            let (offset, total) = match response.status().as_u16() {
                200 => (0, None),
                206 if self.headers.contains_key(RANGE) => header(CONTENT_RANGE)
                    .and_then(parse_content_range)
                    .ok_or_else(|| Failure::Lasting("the reply has no valid Content-Range".into()))?,
                301..=303 | 307 | 308 => {
                    self.url = follow(&self.url, header(LOCATION))?;
                    continue;
                }
                408 | 429 | 500 | 502..=504 => return Err(Failure::Passing(format!("HTTP {}", response.status()))),
                _ => return Ok(Err(response.status())),
            };
            let limit = self.range_length.filter(|_| response.status() == 206).unwrap_or(self.limit).min(self.limit);
            check_length(response.content_length().unwrap_or(0), limit)?;
            while let Some(chunk) = clock.wait(response.chunk()).await?.map_err(broken)? {
                clock.receive(&chunk, limit)?;
                if self.is_record {
                    check_length(clock.body().len() as u64, record_limit(clock.body()))?;
                }
            }
            let bytes = clock.into_body();
            return Ok(Ok(if response.status() == 200 { Part::whole(bytes) } else { Part { offset, bytes, total } }));
        }
        Err(Failure::Lasting("too many redirects".into()))
    }
}

/// Leaves out the URL, which may hold credentials.
fn broken(error: reqwest::Error) -> Failure {
    Failure::passing(&error.without_url())
}

/// Where a redirect leads. A user and password survive only a relative one, which stays on the host.
fn follow(from: &Url, location: Option<&str>) -> Result<Url, Failure> {
    let to = location.and_then(|location| from.join(location).ok());
    to.filter(|to| to.scheme() == "https" || (to.scheme(), from.scheme()) == ("http", "http"))
        .ok_or_else(|| Failure::Lasting("a redirect leads nowhere, or away from https".into()))
}

/// Loading the system's certificates takes longer than a whole lookup nearby, and fails where there are none. So
/// plain HTTP has a client without them.
#[derive(Default)]
struct Clients([OnceLock<Result<Client, String>>; 2]);

impl Clients {
    fn get(&self, url: &Url) -> Result<&Client, Failure> {
        let secure_proxy = |name| std::env::var(name).is_ok_and(|proxy| proxy.starts_with("https://"));
        let tls = url.scheme() == "https"
            || ["http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"].into_iter().any(secure_proxy);
        let client = self.0[usize::from(tls)].get_or_init(|| {
            let agent = concat!("veriset/", env!("CARGO_PKG_VERSION"));
            let builder = Client::builder().user_agent(agent).redirect(redirect::Policy::none());
            let built = if tls { builder } else { builder.tls_certs_only([]) }.build();
            built.map_err(|error| transfer::cause(&error))
        });
        client.as_ref().map_err(|why| Failure::Lasting(why.clone()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn redirects_keep_credentials_at_home_and_never_leave_https() {
        let from = Url::parse("https://user:secret@a.example/store/latest").unwrap();
        let to = |location| follow(&from, Some(location)).ok().map(String::from);
        assert_eq!(to("/moved").as_deref(), Some("https://user:secret@a.example/moved"));
        assert_eq!(to("//b.example/x").as_deref(), Some("https://b.example/x"));
        assert_eq!([to("http://a.example/x"), to("file:///x")], [None, None]);
    }
}
