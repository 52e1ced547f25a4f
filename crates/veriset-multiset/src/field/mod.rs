//! Binary fields.

// Addition in these fields is exclusive or.
#![allow(clippy::suspicious_arithmetic_impl)]

mod base;
pub(crate) mod moduli;
#[cfg(any(test, feature = "sec2"))]
mod polynomial;
mod quadratic;
mod tables;
#[cfg(test)]
mod tests;
mod traits;

pub(crate) use base::Base;
#[cfg(any(test, feature = "sec2"))]
pub(crate) use polynomial::Polynomial;
pub(crate) use quadratic::Quadratic;
pub(crate) use traits::{Field, invert_all};
