//! Writes that survive a crash: a file has its old contents or its new ones, and its name is on the disk.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use tempfile::NamedTempFile;

/// How the name of a file starts while it is being written.
pub const PARTIAL: &str = ".veriset-partial-";

/// Who may read a new file or folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Whoever the umask allows, such as a web server under another account.
    Public,
    /// Only the owner.
    Owner,
}

/// Creates or replaces a file.
pub fn replace(path: &Path, bytes: &[u8], access: Access) -> io::Result<()> {
    stage(parent(path), bytes, access)?.persist(path)?;
    sync_folder(parent(path))
}

/// Creates a file, or returns `false` if there is one. Of several processes that try at once, one gets `true`.
pub fn create(path: &Path, bytes: &[u8], access: Access) -> io::Result<bool> {
    // The folder is synced also when another process made the file: the caller is about to build on it.
    let created = create_unsettled(path, bytes, access)?;
    sync_folder(parent(path)).map(|()| created)
}

/// As [`create`], but until its folder is synced a power cut may take the file away, though never a part of it.
pub fn create_unsettled(path: &Path, bytes: &[u8], access: Access) -> io::Result<bool> {
    match stage(parent(path), bytes, access)?.persist_noclobber(path) {
        Err(failure) if failure.error.kind() == ErrorKind::AlreadyExists => Ok(false),
        other => Ok(other.map(|_| true)?),
    }
}

/// As [`replace`] with no sync at all, so a power cut may leave the file empty.
pub fn replace_unsynced(path: &Path, bytes: &[u8], access: Access) -> io::Result<()> {
    Ok(stage_unsynced(parent(path), bytes, access)?.persist(path).map(drop)?)
}

/// Creates a folder and those above it, unless they exist.
#[cfg_attr(not(unix), allow(unused_mut))]
pub fn create_folder(path: &Path, access: Access) -> io::Result<()> {
    if path.is_dir() {
        return Ok(());
    }
    if parent(path) != path {
        create_folder(parent(path), access)?;
    }
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, if access == Access::Owner { 0o700 } else { 0o777 });
    match builder.create(path) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists || !path.is_dir() => Err(error),
        _ => sync_folder(parent(path)),
    }
}

/// Writes `bytes` to the disk under a temporary name in `folder`, for a caller that renames several files together.
pub fn stage(folder: &Path, bytes: &[u8], access: Access) -> io::Result<NamedTempFile> {
    let file = stage_unsynced(folder, bytes, access)?;
    file.as_file().sync_all().map(|()| file)
}

#[cfg_attr(not(unix), allow(unused_variables))]
fn stage_unsynced(folder: &Path, bytes: &[u8], access: Access) -> io::Result<NamedTempFile> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(match access {
        Access::Public => 0o666,
        Access::Owner => 0o600,
    }));
    let mut file = builder.prefix(PARTIAL).tempfile_in(folder)?;
    // The lock tells `sweep` that the writer is alive. Where locks do not work, `sweep` cannot take one either.
    let _ = file.as_file().lock();
    file.as_file_mut().write_all(bytes)?;
    Ok(file)
}

/// Removes the temporary files that killed processes left in `folder`, as far as it can. They may hold secrets.
pub fn sweep(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        // An empty one holds nothing, and its writer may be about to lock it.
        let is_candidate = entry.file_name().as_encoded_bytes().starts_with(PARTIAL.as_bytes())
            && entry.metadata().is_ok_and(|found| found.is_file() && found.len() > 0);
        if is_candidate && File::open(entry.path()).is_ok_and(|file| file.try_lock().is_ok()) {
            let _ = fs::remove_file(entry.path());
        }
    }
}

/// Puts the names in a folder on the disk.
pub fn sync_folder(folder: &Path) -> io::Result<()> {
    if cfg!(unix) { File::open(folder)?.sync_all() } else { Ok(()) }
}

/// The folder that holds `path`.
pub fn parent(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sweep_removes_only_what_a_dead_writer_left() {
        let folder = tempfile::tempdir().unwrap();
        let live = stage(folder.path(), b"secret", Access::Owner).unwrap();
        let (file, dead) = stage(folder.path(), b"secret", Access::Owner).unwrap().keep().unwrap();
        drop(file);
        let users_own = folder.path().join(".veriset-secret");
        fs::write(&users_own, "secret").unwrap();
        sweep(folder.path());
        assert_eq!([live.path().exists(), dead.exists(), users_own.exists()], [true, false, true]);
    }
}
