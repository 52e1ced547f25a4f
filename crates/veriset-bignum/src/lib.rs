//! The arithmetic of RSA groups, as Veriset's accumulators and handshake need it: a small safe wrapper over AWS-LC.
//!
//! A function takes time that depends only on the *widths* of its arguments, in 64-bit limbs, unless its name ends in
//! `vartime` or its documentation says otherwise. Every value is wiped on drop, and `Debug` shows widths only.
//!
//! This crate serves its siblings. Use it through them: its interface may change in any release.
//!
//! ```
//! use veriset_bignum::{Int, Modulus};
//!
//! let n = Modulus::new(&Int::from(3233)).unwrap();
//! let message = n.reduce(&Int::from(65));
//! let sealed = n.pow_vartime(&message, &Int::from(17));
//! assert_eq!(n.retrieve(&sealed), Int::from(2790));
//! assert_eq!(n.pow(&sealed, &Int::from(413)), message);
//! ```

#[cfg(not(target_pointer_width = "64"))]
compile_error!("the RSA accumulators and the handshake need a 64-bit target");

mod coprime;
mod crt;
#[allow(unsafe_code)]
mod ffi;
mod int;
mod limbs;
mod modulus;
mod power;
mod prime;

pub use crt::Crt;
pub use int::Int;
pub use modulus::{Modulus, Residue};
pub use power::Power;
pub use prime::{Cancelled, SafePrimeForm, is_prime, is_safe_prime, next_safe_prime, safe_prime, safe_prime_pair};
