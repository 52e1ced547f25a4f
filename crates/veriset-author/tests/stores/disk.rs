//! A store in memory that knows which of its writes are durable. Like a bucket, it has no locks.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use bytes::Bytes;
use veriset_base::{Error, Result};
use veriset_client::Fetcher;
use veriset_store::{Listed, Storage, Store};

#[derive(Clone, Default)]
pub struct Disk(Arc<Mutex<State>>);

#[derive(Clone, Default)]
struct State {
    files: BTreeMap<String, Bytes>,
    /// What a power cut may leave of each file whose last change is not durable.
    unsynced: BTreeMap<String, Option<Bytes>>,
    syncs: usize,
}

/// What happens at one step of a process.
pub enum Event {
    /// That step and all later ones fail. If `true`, the step takes effect first.
    Crash(bool),
    /// That step alone fails, as on a disk that is full for a moment.
    Refusal,
    /// Another process does this first.
    Other(Box<dyn FnOnce() + Send>),
}

/// One process's use of a disk.
struct Process {
    disk: Disk,
    /// How many steps come before the event. Reads count only before another process.
    plan: Arc<Mutex<Option<(usize, Event)>>>,
}

/// Tells whether the event has happened.
pub struct Trial(Arc<Mutex<Option<(usize, Event)>>>);

impl Trial {
    pub fn has_happened(&self) -> bool {
        !matches!(*self.0.lock().unwrap(), Some((steps, _)) if steps != CRASHED)
    }
}

const CRASHED: usize = usize::MAX;

impl Disk {
    pub fn store(&self) -> Store {
        Store::new(Process { disk: self.clone(), plan: Arc::default() })
    }

    /// The store of a process to which `event` happens after so many steps.
    pub fn store_until(&self, steps: usize, event: Event) -> (Store, Trial) {
        let plan = Arc::new(Mutex::new(Some((steps, event))));
        (Store::new(Process { disk: self.clone(), plan: plan.clone() }), Trial(plan))
    }

    pub fn copy(&self) -> Self {
        Self(Arc::new(Mutex::new(self.0.lock().unwrap().clone())))
    }

    /// Undoes each change that is not durable, if `is_lost` says so.
    pub fn cut_power(&self, mut is_lost: impl FnMut(&str) -> bool) {
        let state = &mut *self.0.lock().unwrap();
        for (name, left) in std::mem::take(&mut state.unsynced).into_iter().filter(|(name, _)| is_lost(name)) {
            match left {
                Some(bytes) => state.files.insert(name, bytes),
                None => state.files.remove(&name),
            };
        }
    }

    /// How many syncs a folder would have needed.
    pub fn syncs(&self) -> usize {
        self.0.lock().unwrap().syncs
    }

    pub fn holds(&self, text: &[u8]) -> bool {
        self.0.lock().unwrap().files.values().any(|file| file.windows(text.len()).any(|bytes| bytes == text))
    }
}

impl State {
    fn settle(&mut self, folder: &str) {
        // The hints are renamed without their contents being synced, so no sync of a folder saves them.
        self.unsynced.retain(|name, _| !name.starts_with(&format!("{folder}/")));
        self.syncs += 1;
    }

    fn put(&mut self, name: &str, bytes: &[u8]) {
        self.files.insert(name.into(), Bytes::copy_from_slice(bytes));
        self.unsynced.remove(name);
        self.syncs += 1;
    }
}

fn folder_of(name: &str) -> &str {
    name.split_once('/').map_or("", |(folder, _)| folder)
}

impl Process {
    fn step<T>(&self, is_write: bool, action: impl FnOnce(&mut State) -> T) -> Result<T> {
        let (mut plan, act) = (self.plan.lock().unwrap(), || action(&mut self.disk.0.lock().unwrap()));
        match plan.take() {
            Some((0, Event::Other(other))) => other(),
            Some((0, Event::Refusal)) if is_write => return Err(Error::unavailable("no space left")),
            Some((steps @ (0 | CRASHED), Event::Crash(takes_effect))) if is_write || steps == CRASHED => {
                if takes_effect {
                    act();
                }
                *plan = Some((CRASHED, Event::Crash(false)));
                return Err(Error::unavailable("killed"));
            }
            Some((steps, event)) => {
                *plan = Some((steps - usize::from(is_write || matches!(event, Event::Other(_))), event))
            }
            None => {}
        }
        Ok(act())
    }
}

impl Fetcher for Process {
    fn get(&self, name: &str, _: usize) -> Result<Option<Bytes>> {
        self.step(false, |state| state.files.get(name).cloned())
    }
}

impl Storage for Process {
    fn prepare(&self) -> Result<()> {
        Ok(())
    }

    fn create(&self, name: &str, bytes: &[u8]) -> Result<bool> {
        let created = self.create_unsettled(name, bytes)?;
        self.settle(folder_of(name)).map(|()| created)
    }

    fn create_unsettled(&self, name: &str, bytes: &[u8]) -> Result<bool> {
        self.step(true, |state| {
            let is_new = !state.files.contains_key(name);
            if is_new {
                state.put(name, bytes);
                state.unsynced.insert(name.into(), None);
            }
            is_new
        })
    }

    fn settle(&self, folder: &str) -> Result<()> {
        self.step(true, |state| state.settle(folder))
    }

    fn replace(&self, name: &str, bytes: &[u8]) -> Result<()> {
        self.step(true, |state| {
            state.put(name, bytes);
            state.settle(folder_of(name));
        })
    }

    fn replace_unsynced(&self, name: &str, bytes: &[u8]) -> Result<()> {
        self.step(true, |state| {
            state.files.insert(name.into(), Bytes::copy_from_slice(bytes));
            state.unsynced.insert(name.into(), Some(Bytes::new()));
        })
    }

    fn swap(&self, name: &str, old: Option<&[u8]>, new: &[u8]) -> Result<bool> {
        self.step(true, |state| {
            let is_unchanged = state.files.get(name).map(|file| &file[..]) == old;
            if is_unchanged {
                state.put(name, new);
                state.settle(folder_of(name));
            }
            is_unchanged
        })
    }

    fn remove(&self, name: &str) -> Result<()> {
        self.step(true, |state| {
            if let Some(bytes) = state.files.remove(name) {
                state.unsynced.entry(name.into()).or_insert(Some(bytes));
            }
        })
    }

    fn list(&self, folder: &str) -> Result<Vec<Listed>> {
        self.step(false, |state| {
            let files = state.files.iter().filter(|(name, _)| folder_of(name) == folder);
            files
                .map(|(name, file)| Listed {
                    name: name.clone(),
                    bytes: file.len() as u64,
                    modified: SystemTime::UNIX_EPOCH,
                })
                .collect()
        })
    }
}

impl fmt::Display for Process {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "disk {:p}", Arc::as_ptr(&self.disk.0))
    }
}
