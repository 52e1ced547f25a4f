//! The file of an author's secret key, as the command line's `--secret` takes it.

use std::path::Path;

use super::SecretKey;
use crate::{Error, Result, files};

/// Reads a key file, however an editor or a shell has saved it. The path `-` is standard input.
///
/// # Errors
/// If the file cannot be read, or holds no key of a format that this release knows.
pub fn read_secret_key(path: impl AsRef<Path>) -> Result<SecretKey> {
    let path = path.as_ref();
    SecretKey::from_text(&files::read_secret_text(path, 1024)?)
        .map_err(|error| Error::from(error).about(path.display()))
}

/// Draws a key and saves it, durably, in a new file that only its owner can read.
///
/// # Errors
/// If the file exists already or cannot be written.
pub fn create_secret_key(path: impl AsRef<Path>) -> Result<SecretKey> {
    let key = SecretKey::generate()?;
    files::create_secret(path.as_ref(), key.to_text().as_bytes())?;
    Ok(key)
}
