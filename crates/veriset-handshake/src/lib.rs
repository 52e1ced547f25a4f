//! Affiliation-hiding secret handshakes.
