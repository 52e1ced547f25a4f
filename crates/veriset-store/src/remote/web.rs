//! A dictionary on the web: the files of a static host, and the proof API where there is one.

use std::fmt::{self, Display};
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bytes::Bytes;
use reqwest::StatusCode;
use veriset_dictionary::paged::{Locator, Pages};
use veriset_dictionary::scheme::Query;
use veriset_dictionary::signed::SignedHead;
use veriset_dictionary::{Error, Result};

use super::cache::Cache;
use super::host::{Host, Request};
use crate::api::{self, Bundle, MAX_BATCH_BYTES, MAX_HEADS, MAX_REPLY, Question};
use crate::record::MAX_RECORD;
use crate::segments::MAX_SEGMENT;
use crate::storage::{LATEST, Part, Storage, segment_name};
use crate::{Plan, Source, Store};

pub(crate) struct StaticHost {
    host: Arc<Host>,
    cache: Cache,
}

impl StaticHost {
    pub(crate) fn new(host: Arc<Host>) -> Self {
        Self { host, cache: Cache::default() }
    }

    fn read_only(&self) -> Error {
        Error::Input(format!("{self}: a web host can only be read; write to a folder or an s3:// store"))
    }
}

/// A file, or `None` if the host has none. That never answers a question: at worst it hides the newest versions, as
/// a host always can.
fn file(host: &Host, name: &str, request: Request, limit: usize) -> Result<Option<Part>> {
    // Every client asks for the record after the newest. A bucket that may not be listed calls that forbidden, and
    // some hosts send a web page for any name.
    let record = name.starts_with("heads/");
    match host.fetch(name, request, limit)? {
        Ok(part) => Ok(Some(part).filter(|part| !(record && part.bytes.trim_ascii_start().starts_with(b"<")))),
        Err(StatusCode::NOT_FOUND | StatusCode::GONE) => Ok(None),
        Err(StatusCode::FORBIDDEN) if record => Ok(None),
        Err(StatusCode::RANGE_NOT_SATISFIABLE) => Ok(Some(Part::default())),
        Err(status) => Err(host.failed(name, format_args!("HTTP {status}"))),
    }
}

impl Pages for StaticHost {
    fn read(&self, at: Locator) -> Result<Bytes> {
        self.cache.read(self, at)
    }
}

impl Storage for StaticHost {
    fn get(&self, name: &str, limit: usize) -> Result<Option<Bytes>> {
        Ok(file(&self.host, name, Request::default(), limit)?.map(|part| part.bytes))
    }

    fn part(&self, segment: u64, range: Range<u64>) -> Result<Option<Part>> {
        // The limit is the whole file's, for the hosts that ignore ranges.
        file(&self.host, &segment_name(segment), Request { range: Some(range), ..Request::default() }, MAX_SEGMENT)
    }

    fn read_ahead(&self, segment: u64) -> Result<()> {
        self.cache.read_ahead(self, segment)
    }

    fn prepare(&self) -> Result<()> {
        Err(self.read_only())
    }

    fn create(&self, _: &str, _: &[u8]) -> Result<bool> {
        Err(self.read_only())
    }

    fn replace(&self, _: &str, _: &[u8]) -> Result<()> {
        Err(self.read_only())
    }

    fn remove(&self, _: &str) -> Result<()> {
        Err(self.read_only())
    }
}

impl Display for StaticHost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.host.fmt(f)
    }
}

/// Asks the proof API if the host has shown that it has one, and builds proofs from the files otherwise.
pub(crate) struct WebSource {
    host: Arc<Host>,
    files: Store,
    /// `None` for a static host. For a server, the answers that came with its last head.
    foreseen: Mutex<Option<Answers>>,
}

type Answers = Vec<(Vec<u8>, Vec<u8>)>;

impl WebSource {
    pub(crate) fn new(host: Arc<Host>) -> Self {
        Self { files: Store::new(Box::new(StaticHost::new(host.clone()))), host, foreseen: Mutex::default() }
    }

    /// Every question names its version, so an answer fits the client's head whichever server of several gives it.
    /// What a server turns down is put to its files, which also keeps a stranger's words out of our errors.
    fn ask(&self, question: Question<'_>) -> Result<Vec<u8>> {
        let (target, body) = match &mut *self.foreseen() {
            None => (String::new(), None),
            Some(answers) => {
                let (target, body) = question.request();
                let known = answers.iter().find(|(request, _)| *request == target.as_bytes() && body.is_none());
                if let Some((_, answer)) = known {
                    return Ok(answer.clone());
                }
                (target, body)
            }
        };
        if !target.is_empty() && body.as_ref().is_none_or(|body| body.len() <= MAX_BATCH_BYTES) {
            let request = Request { body: body.map(Bytes::from), ..Request::default() };
            if let Ok(reply) = self.host.fetch(&target, request, MAX_REPLY)? {
                return Ok(reply.bytes.into());
            }
        }
        question.answer(&self.files)
    }

    fn foreseen(&self) -> MutexGuard<'_, Option<Answers>> {
        self.foreseen.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Source for WebSource {
    fn newest(&self, plan: &Plan<'_>) -> Result<SignedHead> {
        let request = Request { plan: Some(api::write_plan(plan)), ..Request::default() };
        let reply = file(&self.host, LATEST, request, MAX_RECORD + MAX_REPLY)?.map(|part| part.bytes);
        if let Some(bundle) = reply.as_deref().and_then(|reply| reply.strip_prefix(Bundle::START)) {
            let bundle = Bundle::decode(bundle).map_err(|error| self.host.failed(LATEST, error))?;
            *self.foreseen() = Some(bundle.answers);
            return Ok(bundle.signed);
        }
        *self.foreseen() = None;
        let newest = self.files.find_newest_from(reply.as_deref())?;
        Ok(newest.ok_or_else(|| self.files.no_dictionary())?.signed.clone())
    }

    fn ancestor(&self, version: u64, newest: u64) -> Result<Vec<u8>> {
        self.ask(Question::Consistency { from: version, version: newest })
    }

    fn heads(&self, versions: Range<u64>) -> Result<Vec<Vec<u8>>> {
        let mut heads = Vec::new();
        for start in versions.clone().step_by(MAX_HEADS as usize) {
            let reply = self.ask(Question::Heads(start..versions.end.min(start + MAX_HEADS)))?;
            heads.extend(api::split(&reply, MAX_HEADS as usize, MAX_REPLY)?.into_iter().map(<[u8]>::to_vec));
        }
        Ok(heads)
    }

    fn prove(&self, version: u64, query: &Query<'_>) -> Result<Vec<u8>> {
        self.ask(Question::Prove { version, query: *query })
    }

    fn history(&self, version: u64, key: &[u8]) -> Result<Vec<u8>> {
        self.ask(Question::History { version, key })
    }
}
