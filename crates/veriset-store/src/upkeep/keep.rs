//! Which versions to keep.

use std::str::FromStr;
use std::time::{Duration, SystemTime};

use veriset_base::{Error, Result};
use veriset_client::{Files, Stored, Version};

/// Which versions to keep. As text it is a number of versions, or a period such as `30d`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Keep {
    /// The newest versions. There must be at least one.
    Versions(u64),
    /// Every version that was the newest at some time in this period before now.
    Period(Duration),
    /// This version and all later ones.
    From(u64),
}

impl Keep {
    /// The oldest version to keep of those from `floor` up to `newest`, which `files` hold.
    pub fn oldest(self, files: &Files, newest: &Version, floor: u64, now: SystemTime) -> Result<u64> {
        let last = newest.head().version();
        let oldest = match self {
            Self::Versions(0) => return Err(Error::input("at least one version must be kept")),
            Self::Versions(count) => last.saturating_sub(count - 1),
            Self::From(version) if version > last => {
                return Err(Error::input(format!("there is no version {version}; the newest is {last}")));
            }
            Self::From(version) => version,
            Self::Period(period) => {
                // From the oldest on, so that a version with a wrong date keeps more and never less.
                let (start, mut oldest) = (now.checked_sub(period), floor);
                for head in newest.log_after(files.record(floor.min(last))?.log_after()) {
                    let head = head?;
                    if start.is_none_or(|start| head.time() > start) {
                        break;
                    }
                    oldest = head.version();
                }
                oldest
            }
        };
        Ok(oldest.max(floor).min(last))
    }
}

impl FromStr for Keep {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let read = match text.parse() {
            Ok(count) => (count > 0).then_some(Self::Versions(count)),
            Err(_) => veriset_base::period::positive(text).ok().map(Self::Period),
        };
        read.ok_or_else(|| Error::input("give a number of versions, from 1 on, or a period such as 12h, 30d or 8w"))
    }
}
