//! Credentials and revocation lists in files.

use std::path::Path;

use veriset_base::{Error, Result, files, secrets, text};
use veriset_handshake::{Credential, Error as HandshakeError, RevocationList};

/// Ample for a group's key or a bare credential of the largest suite, in UTF-16.
pub(crate) const SECRET_LIMIT: usize = 1 << 14;
/// A credential with a full list, in UTF-16 with CRLF.
const LIST_LIMIT: usize = 112 * RevocationList::MAX_ENTRIES + SECRET_LIMIT;

/// Reads a credential, however an editor has saved it, from a file, from standard input for `-`, or from an environment
/// variable for `env:NAME`. Fails if it is unreadable, damaged or of a newer format.
pub fn read_credential(source: impl AsRef<Path>) -> Result<Credential> {
    let source = source.as_ref();
    check_name(source).map_err(|error| error.with_hint("name the credential's file, or its variable as env:NAME"))?;
    // A buffer as large as the limit is set aside and wiped, so a small file gets a small limit.
    let limit = match source.metadata() {
        Ok(found) if found.is_file() => found.len().clamp(SECRET_LIMIT as u64, LIST_LIMIT as u64) as usize,
        _ => LIST_LIMIT,
    };
    let read = if files::is_file_name(source) { files::read_text } else { files::read_secret_text };
    Credential::from_text(&read(source, limit)?).map_err(in_file(source))
}

/// Stores a credential where only its owner can read it. Fails if the file exists.
pub fn write_credential(path: impl AsRef<Path>, credential: &Credential) -> Result<()> {
    check_name(path.as_ref())?;
    files::create_secret(path.as_ref(), credential.to_text().as_bytes())
}

/// Reads a revocation list from a file or `-`, and fails as [`read_credential`] does. Its signature is checked when it
/// is given to a member.
pub fn read_list(path: impl AsRef<Path>) -> Result<RevocationList> {
    let path = path.as_ref();
    check_name(path)?;
    let text = text::decode(&files::read(path, LIST_LIMIT as u64)?).unwrap_or_default();
    RevocationList::from_text(&text).map_err(in_file(path))
}

/// Stores a revocation list. It replaces an empty file or a list of the same group, and fails on any other file.
pub fn write_list(path: impl AsRef<Path>, list: &RevocationList) -> Result<()> {
    let path = path.as_ref();
    check_name(path)?;
    let occupied = path.metadata().is_ok_and(|found| found.is_file() && found.len() > 0);
    if occupied && !read_list(path).is_ok_and(|old| old.group_id() == list.group_id()) {
        let error = Error::input("exists, and is not a revocation list of this group").about(path.display());
        return Err(error.with_hint("choose another name"));
    }
    files::write(path, list.to_text().as_bytes())
}

/// Refuses the contents of a file in place of its name, without repeating them.
pub(crate) fn check_name(path: &Path) -> Result<()> {
    let name = path.as_os_str().as_encoded_bytes();
    // This also finds a credential's secret line alone, or the whole in base64. The shortest has 344 characters.
    let is_long_text = || name.len() >= 344 && !path.parent().is_some_and(Path::is_dir);
    if secrets::is_in(name) || is_long_text() {
        return Err(Error::input("the text of a secret or of a file was given in place of a name"));
    }
    Ok(())
}

pub(crate) fn in_file(path: &Path) -> impl Fn(HandshakeError) -> Error {
    move |error| Error::from(error).about(path.display())
}
