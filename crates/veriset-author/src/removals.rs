//! Finds the removals that would miss the key that was meant, and so leave it published.

use veriset_base::{Error, Result, shown, unescaped};
use veriset_client::Version;

/// A sample of the keys that a draft was told to remove.
#[derive(Default)]
pub(crate) struct Removals {
    /// Those that may have been copied from the program's escaped output.
    escaped: Vec<Vec<u8>>,
    others: Vec<Vec<u8>>,
}

const SAMPLE: usize = 1000;
/// A search for a similar key takes many lookups.
const SEARCHES: usize = 10;

impl Removals {
    pub(crate) fn note(&mut self, key: &[u8]) {
        let sample = if key.contains(&b'\\') { &mut self.escaped } else { &mut self.others };
        if sample.len() < SAMPLE {
            sample.push(key.to_vec());
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.escaped.is_empty() && self.others.is_empty()
    }

    /// Refuses an absent key whose escapes stand for a present one. Removing any other absent key is no error, so that
    /// a list can be applied twice, but the result names the first that is like a present one.
    pub(crate) fn check(&self, base: &Version) -> Result<Option<String>> {
        let absent = |keys| Ok::<_, Error>(base.get_many(keys)?.into_iter().filter(|answer| answer.value().is_none()));
        for answer in absent(&self.escaped)? {
            if let Some(meant) = unescaped(answer.key())
                && base.get(&meant)?.value().is_some()
            {
                let cause =
                    format!("the key to remove, {}, is the escaped form of {}", shown(answer.key()), shown(meant));
                return Err(
                    Error::input(cause).with_hint("give keys as they are: from JSON output, or through `printf %b`")
                );
            }
        }
        for answer in absent(&self.others)?.take(SEARCHES) {
            if let Some(similar) = base.similar_key(answer.key())? {
                return Ok(Some(format!("{} was not there to remove, but {} is", shown(answer.key()), shown(similar))));
            }
        }
        Ok(None)
    }
}
