//! The accumulator part.
