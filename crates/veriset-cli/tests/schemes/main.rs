//! The paper's schemes from the command line.
#![cfg(feature = "schemes")]

mod advise;
#[path = "../common/mod.rs"]
mod common;
mod keys;
mod mirrors;
mod stores;
