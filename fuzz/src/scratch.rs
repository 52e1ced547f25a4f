//! Files for the decoders that take a path. libFuzzer never unwinds, so `fuzz/run` is what removes them.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

static ROOT: LazyLock<PathBuf> = LazyLock::new(|| tempfile::TempDir::with_prefix("veriset-fuzz-").unwrap().keep());

pub fn file(name: &str, bytes: &[u8]) -> PathBuf {
    let path = ROOT.join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, bytes).unwrap();
    path
}

/// An empty folder, whatever had this name before.
pub fn folder(name: &str) -> PathBuf {
    let path = ROOT.join(name);
    if path.exists() {
        fs::remove_dir_all(&path).unwrap();
    }
    fs::create_dir(&path).unwrap();
    path
}

/// The first file under `path` that is not empty, as a lock file is.
pub fn find(path: &Path) -> Option<PathBuf> {
    match fs::read_dir(path) {
        Ok(mut entries) => entries.find_map(|entry| find(&entry.unwrap().path())),
        Err(_) => (path.metadata().unwrap().len() > 0).then(|| path.to_owned()),
    }
}

/// A text as PowerShell saves it.
pub fn utf16(text: &str) -> Vec<u8> {
    [0xfeff].into_iter().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect()
}
