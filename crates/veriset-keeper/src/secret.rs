//! The keeper's secret in a file.

use std::path::Path;

use veriset_accumulator::Secret;
use veriset_base::{Error, Result, durable, files};

use crate::error::KeeperError;
use crate::folder::holds_accumulator;

/// Reads a secret from a file, however an editor has saved it, from standard input for `-`, or from the variable NAME
/// for `env:NAME`.
///
/// Fails if it is unreadable, damaged, of a newer format, or inside an accumulator's folder.
pub fn read_secret(source: impl AsRef<Path>) -> Result<Secret> {
    let source = source.as_ref();
    check_outside(source)?;
    let text = files::read_secret_text(source, 4096)?;
    Secret::from_text(&text).map_err(|error| Error::from(error).about(source.display()))
}

/// Creates a secret file that only its owner can read. Fails if it exists, or is inside an accumulator's folder.
pub fn write_secret(path: impl AsRef<Path>, secret: &Secret) -> Result<()> {
    check_outside(path.as_ref())?;
    let mut text = secret.to_text();
    text.push('\n');
    files::create_secret(path.as_ref(), text.as_bytes())
}

pub(crate) fn check_outside(source: &Path) -> Result<()> {
    files::refuse_secret_as_name(source)?;
    // A link counts both where it is and where it leads.
    let places = [files::resolved(source), files::resolved(durable::parent(source))];
    if files::is_file_name(source) && places.iter().flat_map(|place| place.ancestors()).any(holds_accumulator) {
        return Err(KeeperError::SecretInside { file: source.to_owned() }.into());
    }
    Ok(())
}
