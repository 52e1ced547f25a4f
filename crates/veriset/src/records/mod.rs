//! The records part.
