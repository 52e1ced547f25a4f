//! The newest revocation list of each group, kept in a member's state folder.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use veriset_base::durable::{self, Access};
use veriset_base::{Error, Result, files};
use veriset_handshake::{Error as HandshakeError, Group, RevocationList};

use crate::error::MeetError;
use crate::stored::{in_file, read_list};

const LOCK: &str = "lock";
const SEEN_TAG: &str = "veriset-seen-list";

#[derive(Debug)]
pub(crate) struct KeptLists(PathBuf);

/// What releases before the lists were kept recorded of one.
pub(crate) struct Seen {
    pub(crate) number: u64,
    pub(crate) hash: blake3::Hash,
}

impl KeptLists {
    pub(crate) fn new(state: &Path) -> Self {
        Self(std::path::absolute(state).unwrap_or_else(|_| state.to_owned()).join("revocation"))
    }

    /// The group's kept list, verified.
    pub(crate) fn list(&self, group: &Group) -> Result<Option<RevocationList>> {
        let path = self.list_path(group);
        if !self.exists(&path)? {
            return Ok(None);
        }
        match read_list(&path) {
            Ok(list) if list.verify(group).is_ok() => Ok(Some(list)),
            Err(error) if error.cause::<io::Error>().is_some() => Err(error),
            Err(error) if matches!(error.cause(), Some(HandshakeError::NewerFormat(..))) => {
                Err(error.with_hint("if no newer Veriset has run here, this state file is damaged: delete it"))
            }
            _ => Err(MeetError::DamagedState { path }.into()),
        }
    }

    /// The record that an earlier release left. It is never written any more, and a kept list supersedes it.
    pub(crate) fn seen(&self, group: &Group) -> Result<Option<Seen>> {
        let path = self.seen_path(group);
        if !self.exists(&path)? {
            return Ok(None);
        }
        let text = match files::read_text(&path, 256) {
            Err(error) if error.cause::<io::Error>().is_some() => return Err(error),
            text => text.unwrap_or_default(),
        };
        let lines: Vec<_> = text.lines().collect();
        let version = lines.first().and_then(|line| line.strip_prefix(SEEN_TAG)?.strip_prefix(' ')?.parse().ok());
        let seen = match (version, &lines[..]) {
            (Some(newer @ 2..), _) => {
                return Err(in_file(&path)(HandshakeError::NewerFormat(
                    "record of the last revocation list seen",
                    newer,
                )));
            }
            (Some(1), [_, number, hash]) => number.parse().ok().zip(hash.parse().ok()),
            _ => None,
        };
        let (number, hash) = seen.ok_or(MeetError::DamagedState { path })?;
        Ok(Some(Seen { number, hash }))
    }

    /// Keeps other processes from storing lists until the file is dropped.
    pub(crate) fn lock(&self) -> Result<File> {
        let open = || {
            durable::create_folder(&self.0, Access::Owner)?;
            let file = File::options().create(true).truncate(false).write(true).open(self.0.join(LOCK))?;
            file.lock().map(|()| file)
        };
        let lock = open().map_err(|error| self.unusable(error))?;
        durable::sweep(&self.0);
        Ok(lock)
    }

    pub(crate) fn store(&self, lock: &File, group: &Group, list: &RevocationList) -> Result<()> {
        let stored = durable::replace(&self.list_path(group), list.to_text().as_bytes(), Access::Owner);
        stored.and_then(|()| lock.set_len(self.changes() + 1)).map_err(|error| self.unusable(error))
    }

    /// How many lists have been stored: the length of the lock file. Asking takes the same time for any number of
    /// groups.
    pub(crate) fn changes(&self) -> u64 {
        self.0.join(LOCK).metadata().map_or(0, |found| found.len())
    }

    pub(crate) fn list_path(&self, group: &Group) -> PathBuf {
        self.seen_path(group).with_extension("list")
    }

    pub(crate) fn seen_path(&self, group: &Group) -> PathBuf {
        self.0.join(hex::encode(blake3::derive_key("veriset handshake 1 state file", group.id().as_bytes())))
    }

    /// A file that cannot be looked at is an error: taking it for none would let revoked members in.
    fn exists(&self, path: &Path) -> Result<bool> {
        match path.try_exists() {
            Err(error) if error.kind() == ErrorKind::NotADirectory => Ok(false),
            found => found.map_err(|error| self.unusable(error)),
        }
    }

    fn unusable(&self, error: io::Error) -> Error {
        Error::unavailable(error).about(self.0.display()).with_hint("VERISET_STATE_DIR chooses another state folder")
    }
}
