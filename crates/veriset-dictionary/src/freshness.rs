//! When an authentic head is too old to answer.

use std::time::{Duration, SystemTime};

use veriset_base::Result;

use crate::cause::Cause;
use crate::crl;
use crate::head::Head;
use crate::verified::VerifiedHead;

/// How far an author's clock may be ahead of a reader's that limits a head's age.
const CLOCK_SKEW: Duration = Duration::from_secs(300);

/// What a reader demands of a head's age. By default, only that it has not expired.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Freshness {
    /// Refuses a head that is older than this, or is dated over five minutes ahead.
    pub max_age: Option<Duration>,
    /// Accepts a head that has expired, and revocation lists that are out of date. `max_age` still holds.
    pub allow_stale: bool,
}

impl Freshness {
    /// Fails if `newest`, the newest head that a source or a proof shows, has expired or is too old at `now`.
    pub fn check(self, newest: &Head, now: SystemTime) -> Result<()> {
        let version = newest.version();
        if let Some(late) = self.overdue(newest.expiry(), now) {
            return Err(Cause::Expired { version, late }.into());
        }
        match (now.duration_since(newest.time()), self.max_age) {
            (Ok(age), Some(limit)) if age > limit => Err(Cause::TooOld { version, age }.into()),
            (Err(ahead), Some(_)) if ahead.duration() > CLOCK_SKEW => {
                Err(Cause::DatedAhead { version, ahead: ahead.duration() }.into())
            }
            _ => Ok(()),
        }
    }

    /// Fails if `newest` holds revocation lists of which one should have been replaced by `now`.
    pub fn check_lists(self, newest: &Head, now: SystemTime) -> Result<()> {
        match self.overdue(crl::stale_after(newest)?, now) {
            Some(late) if !late.is_zero() => Err(Cause::ListsOutOfDate { version: newest.version(), late }.into()),
            _ => Ok(()),
        }
    }

    fn overdue(self, due: Option<SystemTime>, now: SystemTime) -> Option<Duration> {
        now.duration_since(due.filter(|_| !self.allow_stale)?).ok()
    }
}

impl VerifiedHead {
    /// Fails for version 0, and for a version that only rotations separate from it. Every dictionary has such an empty
    /// version, so it must answer only a reader who names it.
    pub fn check_published(&self) -> Result<()> {
        let version = self.version();
        if self.rotations() == version { Err(Cause::Unpublished { version }.into()) } else { Ok(()) }
    }
}
