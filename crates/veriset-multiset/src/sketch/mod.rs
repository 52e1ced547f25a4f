//! Sketches from which the difference of two multisets can be read.
