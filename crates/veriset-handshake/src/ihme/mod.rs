//! Index-hiding message encoding (IHME): messages pooled into one polynomial, each at a secret index.
//!
//! Whoever knows an index can decode its message. If the messages are uniform in the field, the encoding is uniform
//! too, and says nothing about the indices; if they are not, anyone can test a guess at an index. Decoding at an
//! unused index gives some value, never an error.
//!
//! ```
//! use veriset_handshake::ihme::{Encoding, F128, Field, Interpolator};
//!
//! let element = |seed: &[u8]| F128::reduce_bytes(blake3::hash(seed).as_bytes());
//! let indices = [element(b"chess"), element(b"choir")];
//! let messages = [b"a", b"b", b"c", b"d"].map(|seed| element(seed)); // two folds for each index
//!
//! let encoding = Encoding::new(&indices, &messages, 2)?;
//! assert_eq!(encoding.decode(indices[1])[..], messages[2..]);
//! assert_eq!(Interpolator::new(&indices)?.encode(&messages, 2)?, encoding);
//! # Ok::<(), veriset_handshake::Error>(())
//! ```
//!
//! | In the paper | Here |
//! |---|---|
//! | Algorithm 1, Björck and Pereyra's | [`interpolate`] |
//! | Algorithm 2, with deferred inversion | [`interpolate_deferred`] |
//! | Algorithms 7 and 3, the inverse Vandermonde matrix | [`Interpolator`] |
//! | Algorithm 4, Horner's | [`evaluate`] |
//! | Algorithm 8, batch reduction | [`reduce_fractions`] |
//! | Section 3.7, ν-fold interleaving | [`Encoding`], [`split`], [`join`] |

mod encoding;
mod field;
mod interpolation;

pub use encoding::{Encoding, Interpolator, join, split};
// For the benchmarks.
#[doc(hidden)]
pub use field::{F80, F1104};
pub use field::{F112, F128, F192, F256, Field};
pub use interpolation::{evaluate, interpolate, interpolate_deferred, reduce_fractions};

pub(crate) use encoding::{join_limbs, message_count};
