//! What a dictionary's signed head records about how its entries were read.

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
    /// The normalization of keys, which a client must apply to its query too.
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
