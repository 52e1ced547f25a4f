//! Finds a source's newest head and decides whether to believe it.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use veriset_dictionary::scheme::Query;
use veriset_dictionary::signed::SignedHead;
use veriset_dictionary::{Result, Trust, VerifiedHead};

use crate::state::Memory;
use crate::{Plan, Snapshot, Source, State};

pub struct Client {
    source: Arc<dyn Source>,
    trust: Trust,
    memory: Option<Memory>,
    pub max_age: Option<Duration>,
}

impl Client {
    /// Without a `state` the client remembers nothing, and so notices no rollback and no fork.
    pub fn new(source: Arc<dyn Source>, trust: Trust, state: Option<&State>) -> Self {
        Self { source, memory: state.map(|state| state.client(&trust)), trust, max_age: None }
    }

    /// The newest version: signed under the trust line, a continuation of all that was seen before, and fresh.
    /// `at` and `query` only say what will be asked next, to save round trips.
    pub fn newest(&self, at: Option<u64>, query: Option<Query<'_>>) -> Result<Snapshot> {
        let head = self.newest_of_any_age(at, query)?;
        head.check_fresh(SystemTime::now(), self.max_age)?;
        Ok(Snapshot::new(self.source.clone(), head))
    }

    /// As [`Client::newest`], but an expired head passes.
    pub fn newest_of_any_age(&self, at: Option<u64>, query: Option<Query<'_>>) -> Result<VerifiedHead> {
        // Read before asking, or a head that another process saves meanwhile would look like a rollback.
        let known = self.memory.as_ref().map(Memory::load).transpose()?.flatten();
        let plan = Plan { known: known.as_ref().map(|known| known.head().version()), at, query };
        let head = VerifiedHead::new(self.source.newest(&plan)?, &self.trust)?;
        if let Some(memory) = &self.memory {
            self.remember(memory, known, &head)?;
        }
        Ok(head)
    }

    fn remember(&self, memory: &Memory, mut known: Option<SignedHead>, head: &VerifiedHead) -> Result<()> {
        loop {
            if let Some(known) = &known {
                memory.check(known, head, &*self.source)?;
                if known.head().version() == head.version() {
                    return Ok(());
                }
            }
            // The lock is never held while a mirror is asked, so a slow mirror stalls no other process.
            let _lock = memory.lock()?;
            match memory.load()? {
                current if current == known => return memory.save(head.anchor()),
                // Another process has gone further. This head was new enough when it was asked for.
                Some(current) if current.head().version() > head.version() => return Ok(()),
                current => known = current,
            }
        }
    }
}
