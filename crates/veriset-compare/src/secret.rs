//! The secret of a keyed digest.

use std::path::Path;

use veriset_base::{Error, Result, Setting, advice, files, text};
use veriset_multiset::Key;
use zeroize::Zeroizing;

const MIN_BYTES: usize = 16;
const MAX_FILE_BYTES: usize = 64 << 10;
const HOW_TO_MAKE: &str = "make one with: (umask 077; head -c 32 /dev/urandom | base64 > digest.key)";

/// The secret of keyed digests. It is wiped on drop and never printed.
#[derive(Clone, Debug)]
pub struct Secret(pub(crate) Key);

impl Secret {
    /// Derives the secret from at least 16 bytes, which must be random: a digest lets anyone test guesses of them.
    ///
    /// Text counts without its byte-order mark, its kind of line ending and the white space at its ends, so a key
    /// survives editors and shells, and a file's bytes give the same secret as [`Secret::read`].
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let text = text::decode(bytes);
        let material = text.as_ref().map_or(bytes, |text| text.as_bytes());
        if material.len() < MIN_BYTES {
            return Err(Error::input(format!("a secret needs at least {MIN_BYTES} bytes")).with_hint(HOW_TO_MAKE));
        }
        let mut hasher = Zeroizing::new(blake3::Hasher::new_derive_key("veriset digest secret v1"));
        let key = Zeroizing::new(hasher.update(material).finalize());
        Ok(Self(Key::from_bytes(key.as_bytes())))
    }

    /// Reads the secret from a file, from standard input for `-`, or from the environment variable in `env:NAME`.
    ///
    /// Fails if it cannot be read, or has under 16 bytes or over 64 KiB. The message never repeats a `source` that
    /// could be the secret itself.
    pub fn read(source: impl AsRef<Path>) -> Result<Self> {
        let source = source.as_ref();
        // Any text that is long enough is a valid secret.
        if files::is_file_name(source) && source.as_os_str().len() >= MIN_BYTES && !source.exists() {
            let advice =
                advice!["name a file, or put the secret in a variable and give ", Setting::text("secret", "env:NAME")];
            return Err(
                Error::input("there is no file with the name that was given for the secret").with_advice(advice)
            );
        }
        let bytes = files::read_secret(source, MAX_FILE_BYTES)?;
        Self::from_bytes(&bytes).map_err(|error| error.about(source.display()))
    }
}
