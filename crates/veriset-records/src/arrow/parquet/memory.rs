//! Memory that may not be there. A few bytes of Parquet can ask for a great deal, and a failed allocation aborts.

use std::hint::black_box;

use crate::{Error, Result};

/// Room for the small allocations around a large one.
const MARGIN: u64 = 4 << 20;

pub(super) fn zeroed(length: usize) -> Result<Vec<u8>> {
    let mut bytes = reserved(length)?;
    bytes.resize(length, 0);
    Ok(bytes)
}

/// Fails unless `bytes` more can be had now. It comes before code that cannot report a failed allocation.
pub(super) fn require(bytes: u64) -> Result<()> {
    reserved(bytes.saturating_add(MARGIN).try_into().unwrap_or(usize::MAX)).map(|room| drop(black_box(room)))
}

fn reserved(length: usize) -> Result<Vec<u8>> {
    #[cfg(test)]
    if length > tests::ROOM.get() {
        return Err(Error::out_of_memory(length));
    }
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(length).map(|()| bytes).map_err(|_| Error::out_of_memory(length))
}

#[cfg(test)]
pub(super) mod tests {
    use std::cell::Cell;

    use super::super::craft::refuses;
    use super::*;

    thread_local! {
        /// The largest allocation that succeeds on this thread.
        pub static ROOM: Cell<usize> = const { Cell::new(usize::MAX) };
    }

    /// Asserts that the most that `run` requires is exactly `bytes`, with a margin of 4 MiB.
    #[track_caller]
    pub fn needs<T>(bytes: u64, run: impl Fn() -> Result<T>) {
        ROOM.set(bytes as usize + (4 << 20) - 1);
        refuses(run(), "not enough memory");
        ROOM.set(bytes as usize + (4 << 20));
        run().unwrap();
        ROOM.set(usize::MAX);
    }

    #[test]
    fn memory_that_cannot_be_had_is_an_error() {
        assert_eq!(zeroed(3).unwrap(), [0; 3]);
        require(1).unwrap();
        refuses(zeroed(usize::MAX), "not enough memory");
        refuses(require(u64::MAX), "not enough memory");
    }
}
