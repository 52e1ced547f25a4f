//! The elliptic curve multiset hash of Maitin-Shepard, Tibouchi and Aranha: the sum of one point for each element.

#![forbid(unsafe_code)]

mod blinding;
mod context;
mod curve;
mod curves;
mod element;
mod encoding;
mod engine;
mod point;
mod state;
#[cfg(test)]
pub(crate) mod tests;
mod wide;

use std::fmt;

use blinding::Blinding;
use curve::Curve;
use element::{Blake2s256, ElementHash};
use state::{CHUNK, State, for_each_chunk};

use crate::backend::{Backend, Portable};
use crate::error::Error;
use crate::field::Field;
use crate::hash::MultisetHash;
use crate::key::Key;

macro_rules! hasher {
    ($(#[$attribute:meta])* $name:ident, $security_bits:literal) => {
        $(#[$attribute])*
        #[derive(Clone)]
        pub struct $name(State<curves::$name>);

        impl $name {
            /// Guards the elements against timing and cache attacks from here on. The digests stay the same.
            ///
            /// A keyed hash is always blinded. The time taken still depends on the elements' number, lengths and
            /// multiplicities, and on which of them are equal. Hashing panics if the operating system has no random
            /// numbers to give.
            #[must_use]
            pub fn blinded(mut self) -> Self {
                self.0.context.blinding = Blinding::On;
                self
            }

            /// Goes on with another back end than [`Backend::current`].
            #[must_use]
            pub fn with_backend(mut self, backend: Backend) -> Self {
                self.0.context.backend = backend;
                self
            }

            // Neither generic nor inlined, so that it is compiled in this crate, once.
            #[inline(never)]
            fn update_chunks(&mut self, chunks: &mut dyn FnMut(&mut state::Sink), multiplicity: i64) {
                self.0.update_chunks(chunks, multiplicity);
            }
        }

        impl crate::hash::Sealed for $name {}

        impl MultisetHash for $name {
            const NAME: &'static str = curves::$name::NAME;
            const SECURITY_BITS: u32 = $security_bits;
            const ENCODED_LEN: usize = <curves::$name as Curve>::Field::<Portable>::BYTES;

            fn with_key(key: Option<&Key>) -> Self {
                Self(State::new(key))
            }

            fn update(&mut self, element: &[u8], multiplicity: i64) {
                self.0.update(element, multiplicity);
            }

            fn update_all(&mut self, elements: impl IntoIterator<Item: AsRef<[u8]>>, multiplicity: i64) {
                let mut elements = elements.into_iter();
                self.update_chunks(&mut |sink| for_each_chunk(&mut elements, sink), multiplicity);
            }

            fn union(&mut self, other: &Self) -> Result<(), Error> {
                self.0.combine(&other.0, 1)
            }

            fn difference(&mut self, other: &Self) -> Result<(), Error> {
                self.0.combine(&other.0, -1)
            }

            fn encode(&self) -> Vec<u8> {
                let mut bytes = vec![0; Self::ENCODED_LEN];
                self.0.encode(&mut bytes);
                bytes
            }

            fn decode(bytes: &[u8], key: Option<&Key>) -> Result<Self, Error> {
                State::decode(bytes, key).map(Self)
            }
        }

        impl Default for $name {
            fn default() -> Self {
                Self::new()
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($name))
                    .field("keyed", &self.0.is_keyed())
                    .field("blinded", &(self.0.context.blinding == Blinding::On))
                    .finish_non_exhaustive()
            }
        }
    };
}

hasher!(
    /// `ecmh-gls254`: the elliptic curve multiset hash on GLS254, with digests of 32 bytes. It is by far the fastest.
    Gls254,
    126
);

impl Gls254 {
    /// The 32 bytes of [`encode`](MultisetHash::encode). The empty multiset gives zeros.
    pub fn digest(&self) -> [u8; 32] {
        let mut digest = [0; 32];
        self.0.encode(&mut digest);
        digest
    }

    /// Resumes an unkeyed hash from its [`digest`](Self::digest). Fails with [`Error::Invalid`] for other bytes.
    pub fn from_digest(digest: &[u8; 32]) -> Result<Self, Error> {
        Self::decode(digest, None)
    }

    /// Does [`update_all`](MultisetHash::update_all) for the elements whose [`hash_elements`] these are.
    pub fn update_hashes(&mut self, hashes: &[[u8; 32]], multiplicity: i64) {
        self.0.update_hashes(hashes, multiplicity);
    }
}

/// BLAKE2s-256 of each element, keyed if there is a key. Panics unless there is one hash for each element.
pub fn hash_elements(key: Option<&Key>, elements: &[impl AsRef<[u8]>], hashes: &mut [[u8; 32]]) {
    assert_eq!(elements.len(), hashes.len());
    for (elements, hashes) in elements.chunks(CHUNK).zip(hashes.chunks_mut(CHUNK)) {
        Blake2s256::hash_all(Backend::current(), key, &elements.iter().map(AsRef::as_ref).collect::<Vec<_>>(), hashes);
    }
}

#[cfg(feature = "sec2")]
pub(crate) mod sec2 {
    use super::*;

    hasher!(
        /// `ecmh-sect163k1`: digests of 21 bytes, and only 80 bits of security.
        Sect163k1,
        80
    );
    hasher!(
        /// `ecmh-sect193r1`: digests of 25 bytes, and only 96 bits of security.
        Sect193r1,
        96
    );
    hasher!(
        /// `ecmh-sect233k1`: the elliptic curve multiset hash with digests of 30 bytes and 112 bits of security.
        Sect233k1,
        112
    );
    hasher!(
        /// `ecmh-sect239k1`: the elliptic curve multiset hash with digests of 30 bytes and 115 bits of security.
        Sect239k1,
        115
    );
    hasher!(
        /// `ecmh-sect283k1`: the elliptic curve multiset hash with digests of 36 bytes and 128 bits of security.
        Sect283k1,
        128
    );
    hasher!(
        /// `ecmh-sect409k1`: the elliptic curve multiset hash with digests of 52 bytes and 192 bits of security.
        Sect409k1,
        192
    );
    hasher!(
        /// `ecmh-sect571k1`: the elliptic curve multiset hash with digests of 72 bytes and 256 bits of security.
        Sect571k1,
        256
    );
}
