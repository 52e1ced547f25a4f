//! The multiset part.
