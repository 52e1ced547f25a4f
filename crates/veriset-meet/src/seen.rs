//! A member's memory of the newest revocation list of each group, so that an older one is refused.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::load::create_private_folder;
use crate::{Group, HandshakeError, MemberBuilder, RevocationList};
use veriset_base::{Error, Result, files};

const TAG: &str = "veriset-seen-list";

/// Checks the lists of `builder` against the folder `state`, and records them if all pass.
pub(crate) fn remember(builder: &MemberBuilder, state: &Path) -> Result<()> {
    let folder = &state.join("revocation");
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
    let (given, hash) = (list.number(), blake3::hash(list.to_text().as_bytes()));
    let mut seen = Vec::new();
    match File::open(&path).and_then(|file| file.take(256).read_to_end(&mut seen)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Some((path, encode(given, hash)))),
        read => read.map_err(|error| Error::file(&path, error))?,
    };
    let (number, seen_hash) = decode(&String::from_utf8_lossy(&seen)).map_err(|error| error.about(path.display()))?;
    let name = group.name();
    if number > given {
        let error =
            format!("the revocation list of the group {name:?} is number {given}, but {number} was seen before");
        return Err(Error::stale(error).with_hint("use the newest list"));
    }
    if number == given && seen_hash != hash {
        return Err(HandshakeError::ConflictingLists(name.to_owned(), number).into());
    }
    Ok((number < given).then(|| (path, encode(given, hash))))
}

fn encode(number: u64, hash: blake3::Hash) -> String {
    format!("{TAG} 1\n{number}\n{hash}\n")
}

fn decode(text: &str) -> Result<(u64, blake3::Hash)> {
    let mut lines = text.lines();
    let version = lines.next().and_then(|line| line.strip_prefix(TAG)?.strip_prefix(' ')?.parse().ok());
    if let Some(newer @ 2..) = version {
        return Err(HandshakeError::NewerFormat("record of the last revocation list seen", newer).into());
    }
    let mut parse = || Some((lines.next()?.parse().ok()?, lines.next()?.parse().ok()?));
    parse().filter(|&(number, hash)| encode(number, hash) == text).ok_or_else(|| {
        Error::input("damaged record of the last revocation list seen")
            .with_hint("deleting it forgets which revocation lists of one group have been seen")
    })
}
