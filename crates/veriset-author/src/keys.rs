//! Secret keys and trust lines, as users give them.

use std::ffi::OsStr;
use std::path::Path;

use veriset_base::{Error, ErrorKind, Result, advice, files};
use veriset_dictionary::{SecretKey, Trust};

/// Reads a key file, however an editor or a shell has saved it. The path `-` is standard input, and `env:NAME` is an
/// environment variable.
///
/// # Errors
/// If the file cannot be read, lies inside a store, or holds no key of a format that this release knows.
pub fn read_secret_key(path: impl AsRef<Path>) -> Result<SecretKey> {
    let path = path.as_ref();
    SecretKey::from_text(&files::read_secret_text(path, 1024)?)
        .map_err(|error| Error::from(error).about(path.display()))
}

/// Draws a key and saves it, durably, in a new file that only its owner can read.
///
/// # Errors
/// If the file exists already or cannot be written.
pub fn create_secret_key(path: impl AsRef<Path>) -> Result<SecretKey> {
    let key = SecretKey::generate()?;
    files::create_secret(path.as_ref(), key.to_text().as_bytes())?;
    Ok(key)
}

/// Runs `action` with the key in `path`, which is made first if there is none and removed again if `action` refuses
/// to use it. The file must not lie inside `store`.
pub fn with_key_file<T>(path: &Path, store: &OsStr, action: impl FnOnce(SecretKey) -> Result<T>) -> Result<T> {
    files::refuse_secret_as_name(path)?;
    if files::is_file_name(path) && files::is_inside(path, Path::new(store)) {
        return Err(files::inside_store(path));
    }
    if !is_new_file(path) {
        return action(read_secret_key(path)?);
    }
    action(create_secret_key(path)?).map_err(|error| {
        // After a refusal nothing depends on the key. After any other failure a claimed version may need it.
        if matches!(error.kind(), ErrorKind::Input | ErrorKind::Stale) {
            let _ = std::fs::remove_file(path);
            return error;
        }
        let earlier = error.advice().map(|advice| advice.clone().and("; ")).unwrap_or_default();
        error.with_advice(advice![earlier, format!("the new key {} is kept, so try again with it", path.display())])
    })
}

pub(crate) fn is_new_file(path: &Path) -> bool {
    files::is_file_name(path) && !path.exists()
}

/// Reads a trust line from `argument` itself, or from the file that it names.
///
/// # Errors
/// If it is neither. The message does not quote it, since it may be a secret key.
pub fn read_trust(argument: impl AsRef<OsStr>) -> Result<Trust> {
    let (path, text) = (Path::new(argument.as_ref()), veriset_base::text::decode(argument.as_ref().as_encoded_bytes()));
    // Whatever looks like a line is one, so that no file that has been given its name can stand in for it.
    let is_hash = |part: &str| part.len() == 8 && part.bytes().all(|byte| byte.is_ascii_hexdigit());
    let read = if let Some(line) =
        text.filter(|text| text.split('+').nth(1).is_some_and(is_hash) && text.matches('+').count() > 1)
    {
        line.parse::<Trust>().map_err(Error::from)
    } else if path.exists() || path == Path::new("-") {
        files::read_text(path, 4096)?.parse::<Trust>().map_err(|error| Error::from(error).about(path.display()))
    } else {
        Err(Error::input("the trust is neither a file nor a trust line, which looks like NAME+HASH+KEY"))
    };
    read.map_err(|error| error.with_hint("`init` gave the trust line; get it from the author, never from a mirror"))
}
