//! The form in which a dictionary holds its keys, which a query must be put in.

use std::borrow::Cow;

use unicode_normalization::{UnicodeNormalization, is_nfc};
use veriset_base::shown;

use crate::crl;
use crate::error::{Error, Result};
use crate::head::{HORIZON, Head, Metadata};

/// The name of the metadata entry that holds the keys' Unicode normalization.
pub const NORMALIZE: &str = "normalize";

impl Head {
    /// `key` as this version holds it: in its Unicode normal form, or spelled as a revocation list spells a serial.
    pub fn normal_key<'k>(&self, key: &'k [u8]) -> Result<Cow<'k, [u8]>> {
        if crl::holds_lists(self) { Ok(crl::serial_key(key)?.into()) } else { normalize(&self.fields().metadata, key) }
    }

    /// As [`Head::normal_key`], for a prefix or an end of a range.
    pub fn normal_bound<'k>(&self, key: &'k [u8]) -> Result<Cow<'k, [u8]>> {
        if crl::holds_lists(self) {
            Ok(crl::serial_prefix(key)?.into())
        } else {
            normalize(&self.fields().metadata, key)
        }
    }

    /// Fails if a critical metadata entry is neither one that this release honours nor among `understood`.
    pub fn check_understood(&self, understood: &[&str]) -> Result<()> {
        let is_known = |name: &str| [NORMALIZE, HORIZON].contains(&name) || understood.contains(&name);
        match self.fields().metadata.iter().find(|(name, entry)| entry.critical && !is_known(name)) {
            None => Ok(()),
            Some((name, _)) => Err(Error::Unavailable(format!(
                "version {} needs a newer Veriset, or a caller that understands the critical metadata entry {name:?}",
                self.version()
            ))),
        }
    }
}

/// `key` in the Unicode normal form that `metadata` names, if it names one.
pub fn normalize<'k>(metadata: &Metadata, key: &'k [u8]) -> Result<Cow<'k, [u8]>> {
    match metadata.get(NORMALIZE).map(|entry| &entry.value[..]) {
        None => Ok(key.into()),
        Some(b"nfc") => Ok(match str::from_utf8(key) {
            Ok(text) if !is_nfc(text) => text.nfc().collect::<String>().into_bytes().into(),
            _ => key.into(),
        }),
        Some(form) => Err(Error::Unavailable(format!("the keys' normal form {} needs a newer Veriset", shown(form)))),
    }
}
