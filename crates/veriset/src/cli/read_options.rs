//! The read options that every command shares.
