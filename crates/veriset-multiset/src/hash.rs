use std::fmt::Debug;

use crate::error::Error;
use crate::key::Key;

/// Keeps other crates from implementing [`MultisetHash`], so that it can grow.
pub trait Sealed {}

/// A hash of a multiset of byte strings.
///
/// A multiplicity is any integer: removing an element that was never inserted succeeds, and a later insertion cancels
/// it. Equal encodings mean equal multisets, and nothing more: a digest proves no membership, and anyone who has an
/// unkeyed one can extend it.
pub trait MultisetHash: Sealed + Clone + Debug + Send + Sync + 'static {
    /// The algorithm's name, such as `ecmh-gls254`.
    const NAME: &'static str;
    /// The rated strength against collisions: the best known attack takes about `2^SECURITY_BITS` steps or more.
    const SECURITY_BITS: u32;
    /// The length of what [`encode`](Self::encode) returns.
    const ENCODED_LEN: usize;

    /// The hash of the empty multiset, keyed if there is a key.
    fn with_key(key: Option<&Key>) -> Self;

    /// The hash of the empty multiset.
    fn new() -> Self {
        Self::with_key(None)
    }

    /// The keyed hash of the empty multiset. Without the key nobody can compute an element's share of the digest.
    ///
    /// A keyed hash on a binary curve is blinded, and panics if the operating system has no random numbers to give.
    fn keyed(key: &Key) -> Self {
        Self::with_key(Some(key))
    }

    /// Adds `multiplicity` copies of `element`, or removes them if it is negative.
    fn update(&mut self, element: &[u8], multiplicity: i64);

    /// Does [`update`](Self::update) for each element, faster. A call has a fixed cost of a few microseconds.
    fn update_all(&mut self, elements: impl IntoIterator<Item: AsRef<[u8]>>, multiplicity: i64) {
        elements.into_iter().for_each(|element| self.update(element.as_ref(), multiplicity));
    }

    /// Adds one copy of `element`.
    fn insert(&mut self, element: &[u8]) {
        self.update(element, 1);
    }

    /// Removes one copy of `element`.
    fn remove(&mut self, element: &[u8]) {
        self.update(element, -1);
    }

    /// Adds one copy of each element.
    fn insert_all(&mut self, elements: impl IntoIterator<Item: AsRef<[u8]>>) {
        self.update_all(elements, 1);
    }

    /// Removes one copy of each element.
    fn remove_all(&mut self, elements: impl IntoIterator<Item: AsRef<[u8]>>) {
        self.update_all(elements, -1);
    }

    /// Adds the multiplicities of `other`. Fails with [`Error::KeyMismatch`], changing nothing, if the keys differ.
    fn union(&mut self, other: &Self) -> Result<(), Error>;

    /// Subtracts the multiplicities of `other`. Fails as [`union`](Self::union) does.
    fn difference(&mut self, other: &Self) -> Result<(), Error>;

    /// The whole state but for the key, in its one canonical form: equal multisets give equal bytes.
    fn encode(&self) -> Vec<u8>;

    /// Resumes from what [`encode`](Self::encode) returned, and refuses any other bytes.
    ///
    /// The bytes name neither the algorithm nor the key: store [`NAME`](Self::NAME) and [`Key::id`] beside them. The
    /// encoding of a name never changes.
    fn decode(bytes: &[u8], key: Option<&Key>) -> Result<Self, Error>;
}
