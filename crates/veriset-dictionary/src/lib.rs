//! Authenticated dictionaries: heads, schemes, proofs and verifiers.
