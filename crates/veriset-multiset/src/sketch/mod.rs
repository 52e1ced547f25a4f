//! Difference sketches: which elements two multisets do not share, from a summary whose size ignores those they do.
//!
//! A [`Sketch`] is an invertible Bloom table of element hashes beside their [`Gls254`] digest. Both are linear, so the
//! sketch of one multiset less that of another is the sketch of their difference. The table proposes that difference
//! and the digest confirms it: [`Sketch::decode`] gives the whole answer or none.
//!
//! ```
//! use veriset_multiset::sketch::Sketch;
//!
//! let mut here = Sketch::new(10, 2024, None)?;
//! here.update_all(&["apple", "pear", "pear", "pear"], 1);
//!
//! let mut there = Sketch::from_bytes(&here.to_bytes(), None)?;
//! there.update_all(&["pear", "apple"], -1);
//! assert_eq!(there.decode()?, [(here.hash_of(b"pear"), 2)]);
//! # Ok::<(), veriset_multiset::sketch::SketchError>(())
//! ```

#![forbid(unsafe_code)]

mod cell;
mod strata;
mod table;

#[doc(hidden)]
pub use table::Table;

use crate::{Gls254, Key, MultisetHash, hash_elements};

/// The largest capacity. A large sketch takes about 82 bytes for each unit of capacity.
pub const MAX_CAPACITY: usize = 10_000_000;

/// Why a sketch could not be made, combined or decoded.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SketchError {
    /// The capacity is zero or above [`MAX_CAPACITY`].
    #[error("a sketch's capacity is from 1 to {MAX_CAPACITY}")]
    Capacity,
    /// Two sketches do not have the same capacity, seed and key.
    #[error("the sketches were not made with the same {0}")]
    Mismatch(&'static str),
    /// The difference has too many distinct elements for this capacity.
    #[error("the sketch is overfull: about {estimate} distinct elements differ")]
    #[non_exhaustive]
    Overfull {
        /// Their estimated number, with a standard error of about 12%.
        estimate: u64,
        /// A capacity that will very likely do.
        capacity_to_try: u64,
    },
    /// The bytes are not a sketch, or its table and its digest disagree.
    #[error("the sketch is damaged: {0}")]
    Damaged(&'static str),
}

/// A summary of a multiset from which it can be recovered, as hashes, while it has few distinct elements.
#[derive(Clone, Debug)]
pub struct Sketch {
    table: Table,
    digest: Gls254,
    key: Option<Key>,
}

impl Sketch {
    /// The sketch of the empty multiset, able to decode `capacity` distinct elements, whatever their multiplicities.
    ///
    /// The seed picks each element's cells. Whoever knows it before choosing elements can make decoding fail, though
    /// not err.
    pub fn new(capacity: usize, seed: u64, key: Option<&Key>) -> Result<Self, SketchError> {
        Ok(Self { table: Table::new(capacity, seed)?, digest: Gls254::with_key(key), key: key.cloned() })
    }

    /// The number of distinct elements that this sketch was sized for.
    pub fn capacity(&self) -> usize {
        self.table.capacity()
    }

    /// The seed that it was made with.
    pub fn seed(&self) -> u64 {
        self.table.seed()
    }

    /// The multiset hash of the same elements.
    pub fn digest(&self) -> &Gls254 {
        &self.digest
    }

    /// The hash by which [`decode`](Self::decode) names `element`: its BLAKE2s-256, keyed if the sketch is.
    pub fn hash_of(&self, element: &[u8]) -> [u8; 32] {
        let mut hash = [[0; 32]];
        hash_elements(self.key.as_ref(), &[element], &mut hash);
        hash[0]
    }

    /// Adds `multiplicity` copies of each element, or removes them if it is negative.
    pub fn update_all(&mut self, elements: &[impl AsRef<[u8]>], multiplicity: i64) {
        const BATCH: usize = 4096;
        let mut hashes = vec![[0; 32]; elements.len().min(BATCH)];
        for batch in elements.chunks(BATCH) {
            let hashes = &mut hashes[..batch.len()];
            hash_elements(self.key.as_ref(), batch, hashes);
            self.table.update(hashes, multiplicity);
            self.digest.update_hashes(hashes, multiplicity);
        }
    }

    /// Adds the multiplicities of `other`. Changes nothing unless capacity, seed and key are the same.
    pub fn union(&mut self, other: &Self) -> Result<(), SketchError> {
        self.check_key(other)?;
        self.table.union(&other.table)?;
        self.digest.union(&other.digest).map_err(|_| SketchError::Mismatch("key"))
    }

    /// Subtracts the multiplicities of `other`. Fails as [`union`](Self::union) does.
    pub fn difference(&mut self, other: &Self) -> Result<(), SketchError> {
        self.check_key(other)?;
        self.table.difference(&other.table)?;
        self.digest.difference(&other.digest).map_err(|_| SketchError::Mismatch("key"))
    }

    /// The [hash](Self::hash_of) and the multiplicity of every element whose multiplicity is not zero, ordered by hash.
    ///
    /// The answer is checked against the digest. Multiplicities must be below 2^60 in size, or that check fails.
    pub fn decode(self) -> Result<Vec<([u8; 32], i64)>, SketchError> {
        self.table.decode(&self.digest.digest())
    }

    /// The digest, then the table. The length depends on the capacity alone. The bytes hold neither the key nor a
    /// version, which are for the container to name.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = self.digest.encode();
        self.table.write(&mut bytes);
        bytes
    }

    /// Resumes from what [`to_bytes`](Self::to_bytes) returned.
    pub fn from_bytes(bytes: &[u8], key: Option<&Key>) -> Result<Self, SketchError> {
        let (digest, table) = bytes.split_at_checked(32).ok_or(SketchError::Damaged("it is cut short"))?;
        let digest = Gls254::decode(digest, key).map_err(|_| SketchError::Damaged("its digest is invalid"))?;
        Ok(Self { table: Table::read(table)?, digest, key: key.cloned() })
    }

    fn check_key(&self, other: &Self) -> Result<(), SketchError> {
        (self.key == other.key).then_some(()).ok_or(SketchError::Mismatch("key"))
    }
}

impl From<SketchError> for veriset_base::Error {
    fn from(error: SketchError) -> Self {
        match error {
            SketchError::Overfull { estimate, capacity_to_try, .. } => {
                let error = Self::unavailable(format!("the sketch is overfull: about {estimate} rows differ"));
                if capacity_to_try <= MAX_CAPACITY as u64 {
                    error.with_hint(format!("make it again with --sketch {capacity_to_try}"))
                } else {
                    error.with_hint(format!("no sketch holds over {MAX_CAPACITY}: compare the files themselves"))
                }
            }
            SketchError::Mismatch(_) => {
                Self::input(error).with_hint("sketches combine only if made with the same --sketch and --seed")
            }
            SketchError::Damaged(_) => Self::input(error).with_hint("copy it again, as a binary file"),
            _ => Self::input(error),
        }
    }
}
