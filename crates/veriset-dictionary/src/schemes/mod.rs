//! The 21 schemes of Crosby and Wallach.

use crate::scheme::{Scheme, Verify};

pub const NAMES: &[&str] = &[];

pub(crate) fn verifier(_scheme: &Scheme) -> Option<&'static dyn Verify> {
    None
}
