//! The RSA accumulator's arithmetic, for protocols that build on it, such as the accumulated dictionary schemes.
//!
//! It keeps no set, and so cannot refuse to remove a non-member or to add a member twice. Prefer
//! [`Accumulator`](crate::Accumulator), which does.

mod fixed_base;
mod group;
#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
mod ifma;
mod powers;
mod prime;
mod secret;

pub use group::{Group, Value};
pub(crate) use group::{MODULUS_BYTES, product};
pub(crate) use prime::Method;
pub use prime::Prime;
pub use secret::SecretKey;
