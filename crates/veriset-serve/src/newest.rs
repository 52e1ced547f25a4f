//! The newest version as of each request, so that a client never sees the server behind its own store.

use std::path::PathBuf;
use std::sync::{Arc, PoisonError, RwLock};
use std::time::{Duration, Instant};

use bytes::Bytes;
use tokio::sync::{Mutex, OwnedMutexGuard};
use veriset_base::{Error, Result};
use veriset_client::layout::head_name;
use veriset_client::{Files, Record};
use veriset_dictionary::VerifiedHead;

use crate::reply::Outcome;

/// In between, it is enough to look for the next record. The search also notices a gap or a restored backup.
const SEARCH_EVERY: Duration = Duration::from_secs(1);
/// Requests go on without a look that has taken this long.
const LONGEST_WAIT: Duration = Duration::from_secs(3);

pub(crate) struct Newest {
    current: RwLock<Arc<Version>>,
    /// Held during a look.
    last_look: Arc<Mutex<Look>>,
    /// When the look that is under way began.
    began: RwLock<Option<Instant>>,
}

/// When a look at the store began, and how it went.
type Look = (Instant, Outcome<()>);

#[derive(Clone)]
pub(crate) struct Version {
    /// Signed by the key that it names. Whether that is the right key is for clients to say.
    pub(crate) head: VerifiedHead,
    /// The signed head's encoding.
    pub(crate) signed: Bytes,
    /// Where the next record will appear, if that is on a local disk.
    next: Option<PathBuf>,
    searched: Instant,
}

impl Newest {
    pub(crate) fn find(store: &Files) -> Result<Self> {
        let (now, version) = (Instant::now(), Version::new(store, &*store.newest_record()?)?);
        let last_look = Arc::new(Mutex::new((now, Ok(()))));
        Ok(Self { current: RwLock::new(Arc::new(version)), last_look, began: RwLock::default() })
    }

    pub(crate) fn last_known(&self) -> Arc<Version> {
        self.current.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// The newest version, if one `stat` can tell.
    pub(crate) fn at_a_glance(&self) -> Option<Arc<Version>> {
        let current = self.last_known();
        (current.searched.elapsed() < SEARCH_EVERY && !current.next.as_ref()?.exists()).then_some(current)
    }

    /// Has `start` run [`Self::update`], unless a look that began after this call has just done so. However many
    /// requests wait, the store sees one at a time.
    pub(crate) async fn look<F>(&self, start: impl FnOnce(OwnedMutexGuard<Look>) -> F) -> Outcome<Arc<Version>>
    where
        F: Future<Output = Outcome<()>>,
    {
        let asked = Instant::now();
        let looked = async {
            let last = self.last_look.clone().lock_owned().await;
            if last.0 > asked { last.1.clone() } else { start(last).await }
        };
        let due = self.began.read().unwrap_or_else(PoisonError::into_inner).unwrap_or(asked) + LONGEST_WAIT;
        let slow = || Err(Error::unavailable("the store is slow").into());
        tokio::time::timeout_at(due.into(), looked).await.unwrap_or_else(|_| slow()).map(|()| self.last_known())
    }

    /// Looks at the store, and notes in `last` how that went. It blocks.
    pub(crate) fn update(&self, mut last: OwnedMutexGuard<Look>, store: &Files) -> Outcome<()> {
        let began = Instant::now();
        *self.began.write().unwrap_or_else(PoisonError::into_inner) = Some(began);
        *last = (began, self.search(store).map_err(Into::into));
        *self.began.write().unwrap_or_else(PoisonError::into_inner) = None;
        last.1.clone()
    }

    fn search(&self, store: &Files) -> Result<()> {
        let current = self.last_known();
        if current.searched.elapsed() < SEARCH_EVERY && store.find(current.head.version() + 1)?.is_none() {
            return Ok(());
        }
        let record = store.newest_record()?;
        let version = match record.signed == *current.head.anchor() {
            true => Version { searched: Instant::now(), ..Version::clone(&current) },
            false => Version::new(store, &record)?,
        };
        *self.current.write().unwrap_or_else(PoisonError::into_inner) = Arc::new(version);
        Ok(())
    }
}

impl Version {
    fn new(store: &Files, record: &Record) -> Result<Self> {
        let head = VerifiedHead::new(record.signed.clone(), &record.head().trust())?;
        store.engine(&head.fields().scheme)?.serve(store, record)?;
        let next = store.fetcher().local_path().map(|path| path.join(head_name(record.version() + 1)));
        Ok(Self { head, signed: record.signed.encode().into(), next, searched: Instant::now() })
    }
}
