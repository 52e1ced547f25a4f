//! Credentials and revocation lists in files, and the memory of which lists have been seen.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::{Credential, Group, HandshakeError, Member, MemberBuilder, RevocationList};
use crate::{Error, Result, files};

/// Ample for the largest suite in UTF-16.
pub(super) const SECRET_LIMIT: usize = 1 << 14;
/// A full list, in UTF-16 with CRLF.
const LIST_LIMIT: u64 = 112 * RevocationList::MAX_ENTRIES as u64 + 1024;
const SEEN: &str = "veriset-seen-list 1";

/// Reads and checks a credential.
pub fn read_credential(path: &Path) -> Result<Credential> {
    Credential::from_text(&files::read_text(path, SECRET_LIMIT)?).map_err(in_file(path))
}

/// Stores a credential where only its owner can read it, and never over an existing file.
pub fn write_credential(path: &Path, credential: &Credential) -> Result<()> {
    files::create_secret(path, credential.to_text().as_bytes())
}

/// Reads a revocation list. Its signature is checked when it is given to a [`Member`].
pub fn read_list(path: &Path) -> Result<RevocationList> {
    let text = files::decode_text(&files::read(path, LIST_LIMIT)?).unwrap_or_default();
    RevocationList::from_text(&text).map_err(in_file(path))
}

/// Stores a revocation list. It replaces an empty file or a list of the same group, and nothing else.
pub fn write_list(path: &Path, list: &RevocationList) -> Result<()> {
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
        remember(&builder, &state.map_or_else(crate::state::folder, |state| Ok(state.to_owned()))?.join("revocation"))?;
    }
    Ok(member)
}

pub(super) fn in_file(path: &Path) -> impl Fn(HandshakeError) -> Error {
    move |error| Error::from(error).about(path.display())
}

pub(super) fn create_private_folder(path: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

fn remember(builder: &MemberBuilder, folder: &Path) -> Result<()> {
    let locked = create_private_folder(folder).and_then(|()| File::create(folder.join("lock")));
    let _lock = locked.and_then(|file| file.lock().map(|()| file)).map_err(|error| {
        Error::unavailable(error).about(folder.display()).with_hint("VERISET_STATE_DIR chooses another state folder")
    })?;
    let updates: Vec<_> = builder.lists().map(|(group, list)| update(folder, group, list)).collect::<Result<_>>()?;
    updates.iter().flatten().try_for_each(|(path, record)| files::write(path, record.as_bytes()))
}

/// The file and the record to write, if `list` is newer than any seen before.
fn update(folder: &Path, group: &Group, list: &RevocationList) -> Result<Option<(PathBuf, String)>> {
    let path = folder.join(hex::encode(blake3::derive_key("veriset handshake 1 state file", group.id().as_bytes())));
    let record = format!("{SEEN}\n{}\n{}\n", list.number(), blake3::hash(list.to_text().as_bytes()));
    let mut seen = String::new();
    match File::open(&path).and_then(|file| file.take(256).read_to_string(&mut seen)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Some((path, record))),
        read => read.map_err(|error| Error::file(&path, error))?,
    };
    let number = match seen.lines().collect::<Vec<_>>()[..] {
        [SEEN, number, digest] if digest.len() == 64 => number.parse::<u64>().ok(),
        _ => None,
    };
    let number = number.ok_or_else(|| {
        let error = Error::input("damaged, or written by a newer release of Veriset").about(path.display());
        error.with_hint("deleting it forgets which revocation lists of one group have been seen")
    })?;
    if number > list.number() {
        let (name, given) = (group.name(), list.number());
        let error =
            format!("the revocation list of the group {name:?} is number {given}, but {number} was seen before");
        return Err(Error::stale(error).with_hint("use the newest list"));
    }
    if number == list.number() && seen != record {
        return Err(HandshakeError::ConflictingLists(group.name().to_owned(), number).into());
    }
    Ok((number < list.number()).then_some((path, record)))
}
