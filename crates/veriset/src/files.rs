//! Small whole files: keys, proofs, witnesses and lists. Reads are bounded and writes are all or nothing.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use tempfile::NamedTempFile;
use zeroize::Zeroizing;

use crate::{Error, Result};

const NEVER_OVERWRITTEN: &str = "secret files are never overwritten; choose another name";
/// How each kind of secret file starts.
const SECRET_TAGS: [&str; 4] =
    ["VERISET-AUTHOR-SECRET-", "veriset-accumulator-secret", "veriset-group-key", "veriset-credential"];

/// Reads a file, or standard input for `-`, of at most `limit` bytes.
pub fn read(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    read_into(path, limit, &mut bytes)?;
    Ok(bytes)
}

/// Reads a small secret into a buffer that never moves and is wiped on drop.
pub fn read_secret(path: &Path, limit: usize) -> Result<Zeroizing<Vec<u8>>> {
    let mut bytes = Zeroizing::new(Vec::with_capacity(limit + 1));
    read_into(path, limit as u64, &mut bytes)?;
    Ok(bytes)
}

/// Reads a small text, such as a key, as any editor or shell may have saved it: UTF-8 or UTF-16, with a byte-order
/// mark or without, and with any line ending. Lines come back joined by `\n`, trimmed at both ends.
pub fn read_text(path: &Path, limit: usize) -> Result<Zeroizing<String>> {
    decode_text(&read_secret(path, limit)?).ok_or_else(|| Error::input(format!("{}: not a text file", path.display())))
}

/// Creates or replaces a file, durably. A crash leaves the old contents or the new.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    if holds_secret(path) {
        return Err(Error::input(format!("{}: holds a secret", path.display())).with_hint(NEVER_OVERWRITTEN));
    }
    let commit = || {
        // Renaming over a device or a pipe, such as /dev/stdout, would replace it instead of writing to it.
        if path.metadata().is_ok_and(|found| !found.is_file() && !found.is_dir()) {
            return std::fs::write(path, bytes);
        }
        stage(path, bytes, 0o666)?.persist(path)?;
        sync_folder(folder_of(path))
    };
    commit().map_err(|error| Error::file(path, error))
}

/// Creates a file that only its owner can read, durably, and never over an existing one.
pub fn create_secret(path: &Path, bytes: &[u8]) -> Result<()> {
    let commit = || {
        stage(path, bytes, 0o600)?.persist_noclobber(path)?;
        sync_folder(folder_of(path))
    };
    commit().map_err(|error| match error.kind() {
        io::ErrorKind::AlreadyExists => {
            Error::input(format!("{}: already exists", path.display())).with_hint(NEVER_OVERWRITTEN)
        }
        _ => Error::file(path, error),
    })
}

/// Whether `path` is a regular file with one of Veriset's secret keys or credentials in it.
pub fn holds_secret(path: &Path) -> bool {
    let small = path.metadata().is_ok_and(|found| found.is_file() && found.len() <= 1 << 16);
    small
        && read_text(&Path::new(".").join(path), 1 << 16)
            .is_ok_and(|text| SECRET_TAGS.iter().any(|tag| text.starts_with(tag)))
}

/// Refuses a regular file that is not empty and starts with none of `openings`, in any encoding. `noun` names what
/// would be written over it.
pub fn check_replaceable(path: &Path, noun: &str, openings: &[&str]) -> Result<()> {
    let mut start = Zeroizing::new(Vec::with_capacity(65));
    if path.is_file() {
        let read = File::open(path).and_then(|file| file.take(64).read_to_end(&mut start));
        read.map_err(|error| Error::file(path, error))?;
    }
    let letters = || start.iter().copied().filter(u8::is_ascii_graphic);
    if start.is_empty() || openings.iter().any(|opening| letters().take(opening.len()).eq(opening.bytes())) {
        return Ok(());
    }
    Err(Error::input(format!("{}: already exists, and holds no {noun}", path.display()))
        .with_hint(format!("choose another name for the {noun}")))
}

/// Makes the names in a folder durable.
pub fn sync_folder(folder: &Path) -> io::Result<()> {
    if cfg!(unix) { File::open(folder)?.sync_all() } else { Ok(()) }
}

fn read_into(path: &Path, limit: u64, bytes: &mut Vec<u8>) -> Result<()> {
    let length = if path == Path::new("-") {
        io::stdin().take(limit.saturating_add(1)).read_to_end(bytes)
    } else {
        File::open(path).and_then(|file| file.take(limit.saturating_add(1)).read_to_end(bytes))
    };
    if length.map_err(|error| Error::file(path, error))? as u64 > limit {
        return Err(Error::input(format!("{}: larger than the limit of {limit} bytes", path.display())));
    }
    Ok(())
}

pub(crate) fn decode_text(bytes: &[u8]) -> Option<Zeroizing<String>> {
    let mut text = Zeroizing::new(String::with_capacity(2 * bytes.len()));
    let mut utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        let (pairs, []) = bytes.as_chunks() else { return None };
        char::decode_utf16(pairs.iter().copied().map(unit)).try_for_each(|c| c.ok().map(|c| text.push(c)))
    };
    match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes)?,
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes)?,
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => text.push_str(str::from_utf8(rest).ok()?),
    }
    let mut clean = Zeroizing::new(String::with_capacity(text.len()));
    for line in text.trim().lines() {
        if !clean.is_empty() {
            clean.push('\n');
        }
        clean.push_str(line);
    }
    Some(clean)
}

#[cfg_attr(not(unix), allow(unused_variables))]
fn stage(path: &Path, bytes: &[u8], mode: u32) -> io::Result<NamedTempFile> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(mode));
    let mut file = builder.prefix(".veriset-").tempfile_in(folder_of(path))?;
    file.write_all(bytes)?;
    file.as_file().sync_all()?;
    Ok(file)
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_survives_powershell() {
        let saved: Vec<u8> = "\u{feff}one\r\ntwo\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_eq!(decode_text(&saved).unwrap().as_str(), "one\ntwo");
        assert_eq!(decode_text(b"\xef\xbb\xbfone\n").unwrap().as_str(), "one");
        assert!(decode_text(&saved[..saved.len() - 1]).is_none());
    }

    #[test]
    fn only_a_file_of_the_same_kind_is_replaceable() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("file");
        assert!(check_replaceable(&path, "witness", &["VSAW"]).is_ok());
        for (held, replaceable) in
            [(&b""[..], true), (b"VSAW\x01", true), (b"\xff\xfeV\0S\0A\0W\0", true), (b"VSA", false), (b"\0", false)]
        {
            std::fs::write(&path, held).unwrap();
            assert_eq!(check_replaceable(&path, "witness", &["{", "VSAW"]).is_ok(), replaceable, "{held:?}");
        }
    }

    #[test]
    fn secrets_are_private_and_never_overwritten() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("key");
        create_secret(&path, b"first").unwrap();
        assert_eq!(create_secret(&path, b"second").unwrap_err().kind(), crate::ErrorKind::Input);
        assert_eq!(read(&path, 5).unwrap(), b"first");
        assert!(read(&path, 4).is_err());
        #[cfg(unix)]
        assert_eq!(std::os::unix::fs::MetadataExt::mode(&path.metadata().unwrap()) & 0o777, 0o600);
    }
}
