//! A digest and its token.
//!
//! The token is `veriset1:ALGORITHM:RECIPE[:key=ID]:COUNT:STATE:CHECK`. A change to any field's meaning takes a new
//! number in the first.

use std::fmt;
use std::str::FromStr;

use crate::Algorithm;
use veriset_base::{Error, Result};
use veriset_records::Recipe;

const PREFIX: &str = "veriset";
const VERSION: u32 = 1;
/// A longer recipe is cut and ends in its hash, which bounds a token and fixes the size of a sketch.
const MAX_LABEL: usize = 1800;

/// The digest of a multiset, with all that is needed to compare it safely and to go on from it.
///
/// [`Display`](fmt::Display) writes it as one token that needs no quoting in a shell, and [`FromStr`] reads that.
/// There is no `==`, because digests made in different ways are neither equal nor different: see
/// [`matches`](Self::matches).
#[derive(Clone)]
pub struct Digest {
    pub(crate) method: Method,
    pub(crate) count: i64,
    pub(crate) state: Vec<u8>,
}

/// How a digest was made. Only digests of one method can be compared or combined.
#[derive(Clone, Debug)]
pub(crate) struct Method {
    pub(crate) algorithm: Algorithm,
    pub(crate) recipe: String,
    pub(crate) key_id: Option<[u8; 8]>,
}

impl Digest {
    /// The multiset hash that made it.
    pub fn algorithm(&self) -> Algorithm {
        self.method.algorithm
    }

    /// How its input was read as elements, as the token spells it: `lines`, say, or `rows,price=decimal`.
    pub fn recipe(&self) -> &str {
        &self.method.recipe
    }

    /// Whether it was made with a secret.
    pub fn is_keyed(&self) -> bool {
        self.method.key_id.is_some()
    }

    /// The number of elements added, less the number removed.
    pub fn count(&self) -> i64 {
        self.count
    }

    /// The algorithm's own output in hexadecimal; for `muhash3072`, in the order that Bitcoin Core displays.
    pub fn hex(&self) -> String {
        hex::encode(self.method.algorithm.output(&self.state))
    }

    /// Whether both are digests of the same multiset. It is an error unless algorithm, recipe and secret agree.
    pub fn matches(&self, other: &Self) -> Result<bool> {
        self.method.require(&other.method)?;
        // Hashes compare in constant time, so a keyed digest does not leak to whoever supplies the other one.
        Ok((blake3::hash(&self.state) == blake3::hash(&other.state)) & (self.count == other.count))
    }

    /// Adds the elements of `other`. Keyed digests add without their secret. Fails, changing nothing, as
    /// [`matches`](Self::matches) does or if the count would overflow.
    pub fn add(&mut self, other: &Self) -> Result<()> {
        self.combine(other, false)
    }

    /// Removes the elements of `other`, which need not have been added. Fails as [`add`](Self::add) does.
    pub fn subtract(&mut self, other: &Self) -> Result<()> {
        self.combine(other, true)
    }

    pub(crate) fn empty(method: Method) -> Self {
        Self { state: method.algorithm.start(None).encoded(), method, count: 0 }
    }

    pub(crate) fn combine(&mut self, other: &Self, subtract: bool) -> Result<()> {
        self.method.require(&other.method)?;
        let count = if subtract { self.count.checked_sub(other.count) } else { self.count.checked_add(other.count) };
        let count = count.ok_or_else(|| Error::input("the count of elements does not fit in 64 bits"))?;
        let mut sum = self.method.algorithm.start(None);
        sum.combine(&self.state, false)?;
        sum.combine(&other.state, subtract)?;
        (self.state, self.count) = (sum.encoded(), count);
        Ok(())
    }

    /// Whether `text` starts as a token of any version does.
    #[doc(hidden)]
    pub fn resembles(text: &str) -> bool {
        version_of(text.trim()).is_some()
    }
}

impl Method {
    pub(crate) fn require(&self, other: &Self) -> Result<()> {
        if self.algorithm != other.algorithm {
            return Err(Error::input(format!("different algorithms: {} and {}", self.algorithm, other.algorithm))
                .with_hint("make both digests with the same --algorithm"));
        }
        if self.key_id != other.key_id {
            let both = self.key_id.is_some() && other.key_id.is_some();
            let cause = if both { "made with different secrets" } else { "only one side was made with a secret" };
            return Err(Error::input(cause).with_hint("give both sides the same --secret"));
        }
        if self.recipe != other.recipe {
            return Err(Error::input(format!("different recipes: `{}` and `{}`", self.recipe, other.recipe))
                .with_hint("read both sides with the same --format, --type, --columns and --normalize"));
        }
        Ok(())
    }
}

/// A recipe as a token holds it.
pub(crate) fn label(recipe: &Recipe) -> String {
    let mut label = recipe.label();
    if label.len() > MAX_LABEL {
        let hash = blake3::derive_key("veriset digest recipe v1", label.as_bytes());
        label.truncate(MAX_LABEL - 65);
        label = format!("{label}@{}", hex::encode(hash));
    }
    label
}

pub(crate) fn newer(what: &str, version: u32) -> Error {
    Error::input(format!("the {what} has format version {version}, which needs a newer Veriset"))
        .with_hint("upgrade veriset")
}

fn version_of(token: &str) -> Option<u32> {
    token.strip_prefix(PREFIX)?.split_once(':')?.0.parse().ok()
}

/// Half of all mistyped states are valid states, and would compare as "different".
fn check_of(body: &str) -> String {
    hex::encode(&blake3::hash(body.as_bytes()).as_bytes()[..4])
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Method { algorithm, recipe, key_id } = &self.method;
        let key = key_id.map_or_else(String::new, |id| format!(":key={}", hex::encode(id)));
        let body = format!("{PREFIX}{VERSION}:{algorithm}:{recipe}{key}:{}:{}", self.count, hex::encode(&self.state));
        write!(f, "{body}:{}", check_of(&body))
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Digest({self})")
    }
}

impl FromStr for Digest {
    type Err = Error;

    fn from_str(token: &str) -> Result<Self> {
        let token = token.trim();
        let invalid = |cause: &str| Error::input(format!("invalid digest: {cause}"));
        match version_of(token) {
            Some(VERSION) => {}
            Some(version @ 2..) => return Err(newer("digest", version)),
            _ => {
                return Err(invalid(&format!("it does not start with `{PREFIX}{VERSION}:`"))
                    .with_hint("give the whole token that `veriset digest` prints, not its `hex`"));
            }
        }
        let checked = token.rsplit_once(':').filter(|(body, check)| check_of(body) == *check);
        let (body, _) = checked.ok_or_else(|| invalid("its checksum is wrong, so it was cut short or mistyped"))?;
        let (algorithm, recipe, key, count, state) = match body.splitn(7, ':').collect::<Vec<_>>()[1..] {
            [algorithm, recipe, count, state] => (algorithm, recipe, None, count, state),
            [algorithm, recipe, key, count, state] => (algorithm, recipe, Some(key), count, state),
            _ => return Err(invalid("it has the wrong number of fields")),
        };
        if !(1..=MAX_LABEL).contains(&recipe.len())
            || !recipe.bytes().all(|b| b.is_ascii_alphanumeric() || b"._-%@+,=".contains(&b))
        {
            return Err(invalid("its recipe is malformed"));
        }
        let key_id = |key: &str| hex::FromHex::from_hex(key.strip_prefix("key=")?).ok();
        let key_id = key.map(|key| key_id(key).ok_or_else(|| invalid("its key is malformed"))).transpose()?;
        // The checksum is right, so the name is no typing mistake.
        let algorithm = algorithm.parse().map_err(|error: Error| error.with_hint("a newer Veriset may know it"))?;
        let digest = Self {
            method: Method { algorithm, recipe: recipe.to_owned(), key_id },
            count: count.parse().map_err(|_| invalid("its count is not a 64-bit number"))?,
            state: hex::decode(state).map_err(|_| invalid("its state is not hexadecimal"))?,
        };
        digest.algorithm().start(None).combine(&digest.state, false).map_err(|error| error.about("invalid digest"))?;
        if digest.to_string() != token {
            return Err(invalid("it is not spelled in the canonical way"));
        }
        Ok(digest)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sealed(body: &str) -> Result<Digest> {
        let body = body.replace("ZERO", &"00".repeat(32));
        format!("{body}:{}", check_of(&body)).parse()
    }

    #[test]
    fn a_token_with_a_right_checksum_is_still_read_strictly() {
        assert!(sealed("veriset1:ecmh-gls254:rows,a%20b=date:key=0011223344556677:-4:ZERO").unwrap().is_keyed());
        let long_recipe = format!("veriset1:ecmh-gls254:{}:0:ZERO", "x".repeat(MAX_LABEL + 1));
        let off_curve = format!("veriset1:ecmh-gls254:lines:0:{}", "ff".repeat(32));
        for (body, cause) in [
            ("veriset2:ecmh-gls254:lines:0:ZERO", "version 2"),
            ("veriset1", "number of fields"),
            ("veriset1:ecmh-gls254:lines:a:b:0:ZERO", "number of fields"),
            ("veriset1:insecure-adhash:lines:0:ZERO", "unknown algorithm"),
            ("veriset1:ecmh-gls254::0:ZERO", "recipe"),
            ("veriset1:ecmh-gls254:\x1b[2J:0:ZERO", "recipe"),
            (&long_recipe, "recipe"),
            ("veriset1:ecmh-gls254:lines:key=00:0:ZERO", "its key"),
            ("veriset1:ecmh-gls254:lines:9223372036854775808:ZERO", "count"),
            ("veriset1:ecmh-gls254:lines:0:zz", "hexadecimal"),
            ("veriset1:ecmh-gls254:lines:0:ZERO00", "32 bytes"),
            (&off_curve, "not a digest of"),
            ("veriset1:ecmh-gls254:lines:+0:ZERO", "canonical"),
            ("veriset01:ecmh-gls254:lines:0:ZERO", "canonical"),
        ] {
            let error = sealed(body).unwrap_err().to_string();
            assert!(error.contains(cause), "{body}: {error}");
        }
    }

    #[test]
    fn counts_are_compared_and_never_wrap() {
        let counting = |count: i64| sealed(&format!("veriset1:ecmh-gls254:lines:{count}:ZERO")).unwrap();
        assert!(!counting(0).matches(&counting(1)).unwrap());
        assert!(counting(i64::MAX).add(&counting(1)).is_err());
        assert!(counting(0).subtract(&counting(i64::MIN)).is_err());
    }
}
