//! The keeper's secret in a file.

use std::path::Path;

use crate::Secret;
use veriset_base::{Error, Result, files};

/// Reads a secret file, however an editor has saved it. Fails if it is unreadable, damaged or of a newer format.
pub fn read_secret(path: impl AsRef<Path>) -> Result<Secret> {
    let path = path.as_ref();
    Secret::from_text(&files::read_secret_text(path, 4096)?).map_err(|error| Error::from(error).about(path.display()))
}

/// Creates a secret file that only its owner can read. Fails if the file exists.
pub fn write_secret(path: impl AsRef<Path>, secret: &Secret) -> Result<()> {
    let mut text = secret.to_text();
    text.push('\n');
    files::create_secret(path.as_ref(), text.as_bytes())
}
