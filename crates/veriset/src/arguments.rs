//! A dictionary's trust line and key file, as the command line and the Python package take them.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crate::dictionary::{SecretKey, Trust, create_secret_key, read_secret_key};
use crate::{Error, ErrorKind, Result, files};

/// A trust line, from itself or from a file that holds it. A bad one is not quoted: it may be a secret key.
pub fn trust(argument: &OsStr) -> Result<Trust> {
    let (text, path) = (argument.to_string_lossy(), Path::new(argument));
    // Whatever looks like a line is one, so that no file that has been given its name can stand in for it.
    let is_hash = |part: &str| part.len() == 8 && part.bytes().all(|byte| byte.is_ascii_hexdigit());
    let is_line = matches!(text.splitn(3, '+').collect::<Vec<_>>()[..], [_, hash, _] if is_hash(hash));
    let read = if is_line {
        text.trim_start_matches('\u{feff}').parse::<Trust>().map_err(Error::from)
    } else if path.exists() || argument == "-" {
        files::read_text(path, 4096)?.parse::<Trust>().map_err(|error| Error::from(error).about(path.display()))
    } else {
        Err(Error::input("--trust is neither a file nor a trust line, which looks like NAME+HASH+KEY"))
    };
    read.map_err(|error| error.with_hint("`init` gave the trust line; get it from the author, never from a mirror"))
}

/// Runs `action` on `store` with the key in `path`, which is made first if there is none.
pub fn with_key<T>(path: &Path, store: &OsStr, action: impl FnOnce(SecretKey) -> Result<T>) -> Result<T> {
    if resolved(path).starts_with(resolved(Path::new(store))) {
        return Err(Error::input(format!("{}: the secret key would lie inside the store", path.display()))
            .with_hint("everything in a store gets published; keep the key somewhere else"));
    }
    if path.exists() || path == Path::new("-") {
        return action(read_secret_key(path)?);
    }
    action(create_secret_key(path)?).map_err(|error| {
        // After a refusal nothing depends on the key. After any other failure a claimed version may need it.
        if matches!(error.kind(), ErrorKind::Input | ErrorKind::Stale) {
            let _ = std::fs::remove_file(path);
            return error;
        }
        let earlier = error.hint().map(|hint| format!("{hint}; ")).unwrap_or_default();
        error.with_hint(format!("{earlier}the new key {} is kept, so try again with it", path.display()))
    })
}

/// `path` with its links and dots resolved, as far as it exists.
fn resolved(path: &Path) -> PathBuf {
    let path = Path::new(".").join(path);
    let existing = |part: &Path| Some(part.canonicalize().ok()?.join(path.strip_prefix(part).ok()?));
    path.ancestors().find_map(existing).unwrap_or_else(|| path.clone())
}
