//! RSA, bilinear and symmetric accumulators.
