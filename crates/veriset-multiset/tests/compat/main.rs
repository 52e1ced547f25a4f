//! The deployed multiset hashes, and the difference sketch.
#![cfg(feature = "full")]

mod laws;
mod sketch;
mod vectors;
