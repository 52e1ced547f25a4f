//! What a dictionary's signed head records about how its entries were read.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;

use crate::error::{Error, Result, shown};
use crate::row::push_text;

/// One entry for the metadata map of a dictionary's head.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Metadata {
    /// One of [`Metadata::NAMES`].
    pub name: &'static str,
    /// The value.
    pub value: Vec<u8>,
    /// Whether a client that does not know this name would give wrong answers, and so must refuse the head.
    pub critical: bool,
}

impl Metadata {
    /// The family of the format: `lines`, `table`, `checksums`, `deb822` or `crl`. How a table was saved is not recorded.
    pub const FORMAT: &str = "format";
    /// The names of the key's columns, joined by tabs.
    pub const KEY_COLUMNS: &str = "key-columns";
    /// The name of the value's column, if the value is not the whole row.
    pub const VALUE_COLUMN: &str = "value-column";
    /// The normalization of keys, which [`normalize_key`] applies to a query.
    pub const NORMALIZE: &str = "normalize";
    /// Which certificates a revocation list speaks for, and until when.
    pub const CRL_COVERAGE: &str = "crl-coverage";
    /// Every name that this version writes and understands.
    pub const NAMES: &[&str] =
        &[Self::FORMAT, Self::KEY_COLUMNS, Self::VALUE_COLUMN, Self::NORMALIZE, Self::CRL_COVERAGE];

    pub(crate) fn new(name: &'static str, value: impl Into<Vec<u8>>) -> Self {
        Self { name, value: value.into(), critical: name == Self::NORMALIZE }
    }
}

/// The key to look up for a user's query, given the head's value for [`Metadata::NORMALIZE`], if it has one.
pub fn normalize_key<'a>(normalization: Option<&[u8]>, key: &'a [u8]) -> Result<Cow<'a, [u8]>> {
    match normalization {
        None => Ok(key.into()),
        Some(b"nfc") => {
            let mut normal = Vec::new();
            push_text(&mut normal, key, true);
            Ok(normal.into())
        }
        Some(other) => Err(Error::new(format_args!("the keys have the unknown normalization {}", shown(other)))
            .with_hint("upgrade veriset")),
    }
}

/// A key without its case, its spaces and its Unicode form. Keys that are equal in this way are worth a hint.
pub fn loose_key(key: &[u8]) -> Vec<u8> {
    match str::from_utf8(key) {
        Ok(text) => text.nfkd().flat_map(char::to_lowercase).filter(|c| !c.is_whitespace()).collect::<String>().into(),
        Err(_) => key.iter().filter(|byte| !byte.is_ascii_whitespace()).map(u8::to_ascii_lowercase).collect(),
    }
}
