//! What an author that stays open carries from one version to the next.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use veriset_client::Record;

/// The checks of the store and the key are made again after this long.
const CHECK_EVERY: Duration = Duration::from_secs(60);
/// In a burst of versions the hints are written this often. Readers find the later records without them.
const HINT_EVERY: Duration = Duration::from_millis(100);

pub(crate) struct Open {
    /// How many bytes of the tree stay in memory.
    pub(crate) memory: usize,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The newest record, as of this author's last version.
    newest: Option<Arc<Record>>,
    /// When the store last passed all the checks, unless a publish has failed since.
    checked: Option<Instant>,
    hinted: Option<Instant>,
}

impl Open {
    pub(crate) fn new(memory: usize) -> Self {
        Self { memory, state: Mutex::default() }
    }

    /// The record to go on from without the full checks, and when those were made. Until [`Open::note`] there is none.
    pub(crate) fn resume(&self) -> Option<(Arc<Record>, Instant)> {
        let mut state = self.lock();
        state.newest.clone().zip(state.checked.take().filter(|checked| checked.elapsed() < CHECK_EVERY))
    }

    /// Hears of the newest record, and returns whether the hints are due.
    pub(crate) fn note(&self, newest: &Arc<Record>, checked: Instant) -> bool {
        let mut state = self.lock();
        (state.newest, state.checked) = (Some(newest.clone()), Some(checked));
        let is_due = state.hinted.is_none_or(|hinted| hinted.elapsed() >= HINT_EVERY);
        if is_due {
            state.hinted = Some(Instant::now());
        }
        is_due
    }

    /// The last record that it heard of, once.
    pub(crate) fn close(&self) -> Option<Arc<Record>> {
        std::mem::take(&mut *self.lock()).newest
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
