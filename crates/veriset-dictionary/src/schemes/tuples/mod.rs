//! The nine tuple schemes.

pub(super) mod accumulated;
mod archive;
mod layout;
pub(super) mod listing;
mod proof;
pub(super) mod signed;
mod state;
