//! Multiset hashes that other systems deploy.
