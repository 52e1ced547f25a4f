//! Progress, notes and cancellation.

use std::ops::ControlFlow;
use std::sync::Arc;

use veriset_base::Result;

use crate::cause::Cause;

/// What a [watcher](crate::Digester::watch) is told.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// A reading has come this far. A diff reads each side more than once.
    #[non_exhaustive]
    Progress {
        /// What is being read.
        name: &'a str,
        /// The work done, in a unit that depends on the source.
        done: u64,
        /// The whole work in that unit, where it is known.
        total: Option<u64>,
    },
    /// A remark for the user, such as on skipped rows.
    Note(&'a str),
    /// Says that a source is read with the types of the other side, or of a digest. Nothing is amiss.
    Typed(&'a str),
}

type Callback = dyn Fn(Event<'_>) -> ControlFlow<()> + Send + Sync;

#[derive(Clone, Default)]
pub(crate) struct Watcher(pub(crate) Option<Arc<Callback>>);

impl Watcher {
    pub(crate) fn tell(&self, event: Event<'_>) -> Result<()> {
        match &self.0 {
            Some(callback) if callback(event).is_break() => Err(Cause::Cancelled.into()),
            _ => Ok(()),
        }
    }
}
