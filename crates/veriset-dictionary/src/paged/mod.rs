//! The default scheme: a binary Merkle search tree, stored as a copy-on-write B+ tree.
//!
//! The hashes know nothing of pages. A leaf binds a key, its value or a tombstone, and the version since which that
//! has held; an interior node binds its children and the separator between them. A verifier takes each direction from
//! its own query, so one root gives one answer, even from a dishonest author. docs/formats/dictionary.md has the bytes.

mod audit;
mod changes;
mod hasher;
mod lanes;
mod layout;
mod memory;
mod node;
mod page;
mod place;
mod prove;
mod verify;
mod write;

pub use audit::{audit, check_whole};
pub use changes::prove_changes;
pub(crate) use changes::verify_changes;
#[doc(hidden)]
pub use memory::{MemoryAuthor, MemoryRepository};
pub use node::NodeHash;
pub use place::{Locator, Pages, Sink, Tree};
pub use prove::{prove_history, prove_keys, prove_range};
pub(crate) use verify::{Verifier, read_state, verify_range};
pub use write::apply;

/// The scheme's name in a head.
pub const NAME: &str = "paged";
