//! Credentials and revocation lists in files.

use std::path::Path;
use std::{fs, io};

use crate::{Credential, HandshakeError, Member, MemberBuilder, RevocationList, seen};
use veriset_base::{Error, Result, files};

/// Ample for the largest suite in UTF-16.
pub(crate) const SECRET_LIMIT: usize = 1 << 14;
/// A full list, in UTF-16 with CRLF.
const LIST_LIMIT: u64 = 112 * RevocationList::MAX_ENTRIES as u64 + 1024;

/// Reads a credential, however an editor has saved it. Fails if it is unreadable, damaged or of a newer format.
pub fn read_credential(path: impl AsRef<Path>) -> Result<Credential> {
    let path = path.as_ref();
    Credential::from_text(&files::read_text(path, SECRET_LIMIT)?).map_err(in_file(path))
}

/// Stores a credential where only its owner can read it. Fails if the file exists.
pub fn write_credential(path: impl AsRef<Path>, credential: &Credential) -> Result<()> {
    files::create_secret(path.as_ref(), credential.to_text().as_bytes())
}

/// Reads a revocation list, and fails as [`read_credential`] does. Its signature is checked when it is given to a
/// [`Member`].
pub fn read_list(path: impl AsRef<Path>) -> Result<RevocationList> {
    let path = path.as_ref();
    let text = veriset_base::text::decode(&files::read(path, LIST_LIMIT)?).unwrap_or_default();
    RevocationList::from_text(&text).map_err(in_file(path))
}

/// Stores a revocation list. It replaces an empty file or a list of the same group, and fails on any other file.
pub fn write_list(path: impl AsRef<Path>, list: &RevocationList) -> Result<()> {
    let path = path.as_ref();
    let occupied = path.metadata().is_ok_and(|found| found.is_file() && found.len() > 0);
    if occupied && !read_list(path).is_ok_and(|old| old.group_id() == list.group_id()) {
        let error = Error::input("exists, and is not a revocation list of this group").about(path.display());
        return Err(error.with_hint("choose another name"));
    }
    files::write(path, list.to_text().as_bytes())
}

/// Builds a member from files, as `veriset meet` does.
///
/// The newest list of each group is remembered in the folder `state`, or for `None` in `VERISET_STATE_DIR` or the
/// user's state folder. An older one is then refused as stale. Without lists, no state is touched.
///
/// A forged or forked list is an error of the kind `Verification`, an expired one is `Stale`, and files that are
/// damaged or do not go together are `Input`.
pub fn load_member(
    credentials: &[impl AsRef<Path>],
    lists: &[impl AsRef<Path>],
    slots: usize,
    state: Option<&Path>,
) -> Result<Member> {
    let mut builder = None;
    for path in credentials.iter().map(AsRef::as_ref) {
        let credential = read_credential(path)?;
        let start = || MemberBuilder::new(credential.pseudonym().clone(), credential.group().suite());
        builder.get_or_insert_with(start).add_credential(credential).map_err(in_file(path))?;
    }
    let mut builder = builder.ok_or(HandshakeError::NoCredentials)?;
    for path in lists.iter().map(AsRef::as_ref) {
        builder.add_list(read_list(path)?).map_err(in_file(path))?;
    }
    let member = builder.build(slots)?;
    if !lists.is_empty() {
        seen::remember(&builder, &state.map_or_else(veriset_base::state::folder, |state| Ok(state.to_owned()))?)?;
    }
    Ok(member)
}

pub(crate) fn in_file(path: &Path) -> impl Fn(HandshakeError) -> Error {
    move |error| Error::from(error).about(path.display())
}

pub(crate) fn create_private_folder(path: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}
