//! One suite for all 22 schemes, and the traps that belong to each family.
#![cfg(feature = "schemes")]

mod accumulators;
mod formats;
mod lookups;
mod support;
mod trees;
mod tuples;
mod updates;
