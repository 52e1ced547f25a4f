//! Watching and stopping long calls.

use std::ops::ControlFlow;

use crate::error::{Error, Result};

/// Watches a long call and may stop it. Pass `&()` to do neither.
pub trait Progress: Sync {
    /// A new stage begins, of about `total` steps if that is known. Its name is for people, and may change.
    fn begin(&self, _stage: &'static str, _total: Option<u64>) {}

    /// More steps of the current stage are done. Called from any thread; `Break` ends the call with
    /// [`Error::Cancelled`].
    fn advance(&self, _steps: u64) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }
}

impl Progress for () {}

impl dyn Progress + '_ {
    pub(crate) fn tick(&self, steps: usize) -> Result<()> {
        if self.advance(steps as u64).is_break() { Err(Error::Cancelled) } else { Ok(()) }
    }
}
