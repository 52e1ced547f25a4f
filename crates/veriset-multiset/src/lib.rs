//! Multiset hashes and difference sketches.
