//! Keeps a store small: rewrites what it keeps, and deletes the rest once nobody can still be reading it.

mod compact;
mod garbage;
mod keep;
mod repack;

pub use compact::{Compacted, DEFAULT_GRACE, Stats, compact, stats};
pub(crate) use compact::{collect_in_turn, compact_from, compact_in_turn, has_outgrown};
pub use keep::Keep;
pub use repack::{Moved, move_version};
