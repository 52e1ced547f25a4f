//! The handshake part.
