//! The dictionary part.
