//! What is published, and what is asked.

use std::fmt::{self, Display};

use veriset_base::{Error, Result, Setting, advice};

/// How a dictionary will be used.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Workload {
    /// How many keys it holds, up to 2⁴⁰.
    pub keys: u64,
    /// How many proofs are served for each version, from 10⁻⁶ to 10¹⁵.
    pub lookups_per_update: f64,
    /// How many keys each version adds, changes or removes. The default is 1.
    pub changes_per_version: u64,
    /// The share of the lookups, from 0 to 1, that are about an earlier version. The default is 1, as in the paper.
    pub historical: f64,
    /// The length of a key, from 8 to 1,024. The default is 28.
    pub key_bytes: usize,
    /// The length of a value, up to 16,384. The default is 28.
    pub value_bytes: usize,
}

impl Workload {
    /// A workload whose other fields have their defaults.
    pub fn new(keys: u64, lookups_per_update: f64) -> Self {
        Self { keys, lookups_per_update, changes_per_version: 1, historical: 1.0, key_bytes: 28, value_bytes: 28 }
    }

    pub(crate) fn check(&self) -> Result<()> {
        check_range("keys", self.keys, 1, 1 << 40)?;
        check_range("lookups_per_update", self.lookups_per_update, 1e-6, 1e15)?;
        check_range("changes_per_version", self.changes_per_version, 1, self.keys)?;
        check_range("historical", self.historical, 0.0, 1.0)?;
        check_range("key_bytes", self.key_bytes, 8, 1024)?;
        check_range("value_bytes", self.value_bytes, 0, 16_384)
    }
}

/// As in "100 keys, 1 change a version".
impl Display for Workload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plural = |count| if count == 1 { "" } else { "s" };
        let (keys, changes) = (self.keys, self.changes_per_version);
        write!(f, "{keys} key{}, {changes} change{} a version", plural(keys), plural(changes))
    }
}

pub(crate) fn check_range<T: PartialOrd + Display>(setting: &'static str, value: T, least: T, most: T) -> Result<()> {
    if least <= value && value <= most {
        return Ok(());
    }
    let advice = advice![Setting::any(setting), format!(" takes a number from {least} to {most}")];
    Err(Error::input(format_args!("{value} is out of range")).with_advice(advice))
}
