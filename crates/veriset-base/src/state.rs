//! Where clients, authors and group members keep what they have seen.

use std::path::PathBuf;

use crate::{Error, Result};

/// `VERISET_STATE_DIR`, or else the user's own state folder.
pub fn folder() -> Result<PathBuf> {
    let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let usual = || {
        let base = variable("XDG_STATE_HOME").or_else(|| variable("LOCALAPPDATA"));
        Some(base.or_else(|| Some(std::env::home_dir()?.join(".local/state")))?.join("veriset"))
    };
    let found = variable("VERISET_STATE_DIR").or_else(usual);
    found.ok_or_else(|| Error::input("there is no home folder; set VERISET_STATE_DIR"))
}
