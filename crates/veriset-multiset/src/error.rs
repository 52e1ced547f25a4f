/// Why a multiset hash could not be set up, decoded or combined.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An encoding has the wrong length.
    #[error("a digest of {algorithm} has {expected} bytes, not {found}")]
    #[non_exhaustive]
    Length {
        /// The hash's [`NAME`](crate::MultisetHash::NAME).
        algorithm: &'static str,
        /// The length of every encoding.
        expected: usize,
        /// The length that was given.
        found: usize,
    },
    /// The bytes are not the encoding of any multiset.
    #[error("not a digest of {algorithm}: {cause}")]
    #[non_exhaustive]
    Invalid {
        /// The hash's [`NAME`](crate::MultisetHash::NAME).
        algorithm: &'static str,
        /// What is wrong with the bytes.
        cause: &'static str,
    },
    /// Two hashes have different keys, or only one of them has a key.
    #[error("the digests were not made with the same key")]
    KeyMismatch,
    /// A back end was asked for that does not exist or that this CPU cannot run.
    #[error("no back end {name:?} runs on this CPU; VERISET_BACKEND can be one of {available}")]
    #[non_exhaustive]
    Backend {
        /// The name that was given.
        name: String,
        /// The names of the back ends that run here.
        available: String,
    },
}
