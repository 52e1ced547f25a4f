//! Finds a source's newest head and decides whether to believe it.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use veriset_dictionary::scheme::Query;
use veriset_dictionary::signed::SignedHead;
use veriset_dictionary::{Error, Result, Trust, VerifiedHead};

use crate::state::Memory;
use crate::{Plan, Snapshot, Source, State};

pub struct Client {
    source: Arc<dyn Source>,
    trust: Trust,
    state: Option<State>,
    pub max_age: Option<Duration>,
}

impl Client {
    /// Without a `state` the client remembers nothing, and so notices no rollback and no fork.
    pub fn new(source: Arc<dyn Source>, trust: Trust, state: Option<&State>) -> Self {
        Self { source, trust, state: state.cloned(), max_age: None }
    }

    /// The newest version: signed under the trust line, a continuation of all that was seen before, and fresh.
    /// `at` and `query` only say what will be asked next, to save round trips.
    pub fn newest(&self, at: Option<u64>, query: Option<Query<'_>>) -> Result<Snapshot> {
        self.newest_for(Plan { at, query, ..Plan::default() })
    }

    /// As [`Client::newest`], for any plan. The client fills in what it knows.
    pub fn newest_for(&self, plan: Plan<'_>) -> Result<Snapshot> {
        let head = self.find_newest(plan)?;
        head.check_fresh(SystemTime::now(), self.max_age)?;
        Ok(Snapshot::new(self.source.clone(), head))
    }

    /// As [`Client::newest`], but an expired head passes.
    pub(crate) fn newest_of_any_age(&self) -> Result<VerifiedHead> {
        self.find_newest(Plan::default())
    }

    fn find_newest(&self, plan: Plan<'_>) -> Result<VerifiedHead> {
        let memory = self.state.as_ref().map(|state| state.client(&self.trust));
        // Read before asking, or a head that another process saves meanwhile would look like a rollback.
        let known = memory.as_ref().map(Memory::load).transpose()?.flatten();
        let plan = Plan { known: known.as_ref().map(|known| known.head().version()), ..plan };
        let head = VerifiedHead::new(self.source.newest(&plan)?, &self.trust)?;
        if let Some(memory) = &memory {
            self.remember(memory, known, &head)?;
        }
        Ok(head)
    }

    fn remember(&self, memory: &Memory, mut known: Option<SignedHead>, head: &VerifiedHead) -> Result<()> {
        if known.is_none() {
            self.check_earlier_lines(head)?;
        }
        loop {
            if let Some(known) = &known {
                memory.check(known, head, &*self.source)?;
                if known.head().version() == head.version() {
                    return Ok(());
                }
            }
            // The lock is never held while a mirror is asked, so a slow mirror stalls no other process.
            let lock = memory.lock()?;
            let current = memory.load()?;
            if current == known {
                return memory.save(head.anchor());
            }
            drop(lock);
            match current {
                // Another process has gone further. This head was new enough when it was asked for, but must be on
                // the same line, if this source can show it.
                Some(ahead) if ahead.head().version() > head.version() => {
                    return match memory.check(head.anchor(), &VerifiedHead::new(ahead, &self.trust)?, &*self.source) {
                        Err(Error::Unavailable(_)) => Ok(()),
                        verdict => verdict,
                    };
                }
                current => known = current,
            }
        }
    }

    /// A client that has moved to the trust line of a later key is still held to what it saw under the earlier ones,
    /// as far as that came after the rotation. What came before may be a thief's.
    fn check_earlier_lines(&self, head: &VerifiedHead) -> Result<()> {
        let Some(state) = &self.state else { return Ok(()) };
        for (_, key) in head.anchor().signers().into_iter().take_while(|(_, key)| key != self.trust.key()) {
            let memory = state.client(&Trust::new(self.trust.name(), key));
            if let Some(Ok(known)) = memory.load()?.map(|known| VerifiedHead::new(known, &self.trust)) {
                memory.check(known.anchor(), head, &*self.source)?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests;
