//! Finds the key that a user probably meant.

use unicode_normalization::UnicodeNormalization;
use veriset_base::Result;
use veriset_dictionary::MAX_KEY;

use crate::version::{Version, prefix_end};

/// Bounds the search, which a dictionary of near misses could otherwise prolong.
const MAX_STEPS: usize = 400;

impl Version {
    /// A present key that differs from `key` only by case, spaces, escapes or Unicode form, if one can be found cheaply.
    ///
    /// On a local disk the dictionary is searched. From afar only the other Unicode forms and the key without its
    /// outer spaces are tried, so that most absent keys cost no further request.
    pub fn similar_key(&self, key: impl AsRef<[u8]>) -> Result<Option<Vec<u8>>> {
        let Ok(text) = str::from_utf8(key.as_ref()) else { return Ok(None) };
        let (trimmed, local) = (text.trim(), self.is_local());
        let mut guesses = vec![trimmed.to_owned(), trimmed.nfc().collect(), trimmed.nfd().collect()];
        if local {
            guesses.extend([trimmed.to_lowercase(), trimmed.to_uppercase()]);
        }
        guesses.extend(veriset_base::unescaped(text.as_bytes()).and_then(|bytes| String::from_utf8(bytes).ok()));
        guesses.retain(|guess| guess != text && guess.len() <= MAX_KEY);
        if let Some(found) = self
            .get_many(&guesses)?
            .into_iter()
            .find(|answer| answer.value().is_some() && answer.key() != text.as_bytes())
        {
            return Ok(Some(found.key().to_vec()));
        }
        if local && self.head().fields().scheme.is_paged() { self.search(text) } else { Ok(None) }
    }

    /// Spells the key out letter by letter, in either case and with or without spaces, following only the prefixes
    /// that some key has.
    fn search(&self, text: &str) -> Result<Option<Vec<u8>>> {
        let (target, letters) = (loose(text), text.nfc().filter(|c| !c.is_whitespace()));
        let letters: Vec<char> = letters.collect();
        let mut open = vec![(String::new(), 0)];
        for _ in 0..MAX_STEPS {
            let Some((prefix, used)) = open.pop().filter(|(prefix, _)| prefix.len() <= MAX_KEY) else { break };
            let page = self.page(prefix.as_bytes(), prefix_end(prefix.as_bytes()).as_deref(), 8)?;
            let alike =
                |key: &&[u8]| *key != text.as_bytes() && str::from_utf8(key).is_ok_and(|key| loose(key) == target);
            if let Some(found) = page.items.iter().map(|answer| answer.key()).find(alike) {
                return Ok(Some(found.to_vec()));
            }
            if page.next.is_none() {
                continue;
            }
            open.push((format!("{prefix} "), used));
            let cases =
                letters.get(used).map(|letter| [letter.to_lowercase().to_string(), letter.to_uppercase().to_string()]);
            let mut spellings: Vec<String> =
                cases.into_iter().flatten().flat_map(|letter| [letter.nfd().collect(), letter]).collect();
            spellings.dedup();
            open.extend(spellings.into_iter().map(|letter| (prefix.clone() + &letter, used + 1)));
        }
        Ok(None)
    }
}

/// A key without its case, its spaces and its Unicode form.
fn loose(key: &str) -> String {
    key.nfkd().flat_map(char::to_lowercase).filter(|c| !c.is_whitespace()).collect()
}
