//! The file `claims/N`. Whoever creates it has won version N; only then is that version signed.
//!
//! If a claim's data is lost before anything was signed, the version is claimed again as `claims/N.1`, and so on.

use subtle::ConstantTimeEq;
use veriset_base::Result;
use veriset_client::layout::{MAX_LOCATION, MAX_RECORD, Segments};
use veriset_dictionary::codec::{Invalid, Reader, ensure, put_bytes};
use veriset_dictionary::{Head, Signer};
use veriset_store::Storage;

/// Everything that a record says, unsigned. Any holder of the key can finish it, and gets the very same record.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Claim {
    pub(crate) head: Head,
    pub(crate) location: Vec<u8>,
    pub(crate) segments: Segments,
}

const MAGIC: &[u8; 3] = b"VSC";
const FORMAT: u8 = 1;
/// The MAC keeps a store from making up a claim for the author to sign, and convinces nobody else of anything.
const MAC_CONTEXT: &str = "veriset 2026-12 version claim v1";
/// A store can copy a claim to every later name, so the search has to end somewhere.
const MAX_ROUNDS: u32 = 100;

impl Claim {
    /// The last claim for `version`, if there is one, and how many there are.
    pub(crate) fn find(storage: &dyn Storage, version: u64, key: &dyn Signer) -> Result<(Option<Self>, u32)> {
        let (mut last, mut rounds) = (None, 0);
        while let Some(bytes) = storage.get(&name(version, rounds), MAX_RECORD)? {
            (last, rounds) = (Some(bytes), rounds + 1);
            ensure(rounds <= MAX_ROUNDS, "one version has too many claims")?;
        }
        let claim = last.map(|bytes| Self::decode(&bytes, key)).transpose()?;
        let is_filed_rightly = claim.as_ref().is_none_or(|claim| claim.head.version() == version);
        ensure(is_filed_rightly, "a claim is filed under another version")?;
        Ok((claim, rounds))
    }

    /// Tries to claim the version, after `rounds` claims whose data was lost. After an error the claim may exist, so
    /// its segments stay.
    pub(crate) fn win(&self, storage: &dyn Storage, rounds: u32, key: &dyn Signer) -> Result<bool> {
        let (name, bytes) = (name(self.head.version(), rounds), self.encode(key)?);
        if storage.create(&name, &bytes)? {
            return Ok(true);
        }
        match storage.get(&name, MAX_RECORD)? {
            // A request that was retried finds the claim of its own first try.
            Some(found) if found == bytes => return Ok(true),
            Some(_) => crate::segments::abandon(self.segments, storage),
            None => {}
        }
        Ok(false)
    }

    fn encode(&self, key: &dyn Signer) -> Result<Vec<u8>> {
        let mut out = [&MAGIC[..], &[FORMAT]].concat();
        put_bytes(&mut out, self.head.as_bytes());
        put_bytes(&mut out, &self.location);
        self.segments.write(&mut out);
        out.extend(mac(key, &out)?);
        Ok(out)
    }

    /// Decodes a claim that the holder of `key` made.
    fn decode(bytes: &[u8], key: &dyn Signer) -> Result<Self> {
        let (body, given) = bytes.split_last_chunk::<32>().ok_or(Invalid("a claim is incomplete"))?;
        let mut reader = Reader::new(body);
        reader.format(MAGIC, FORMAT, "claim")?;
        ensure(mac(key, body)?.ct_eq(given).into(), "a claim was not made with this key")?;
        let claim = Self {
            head: Head::decode(reader.bytes(MAX_RECORD)?)?,
            location: reader.bytes(MAX_LOCATION)?.to_vec(),
            segments: Segments::read(&mut reader)?,
        };
        reader.finish()?;
        Ok(claim)
    }
}

/// A key outside this process does not give its seed, so the hash of a signature that is never shown stands in.
fn mac(key: &dyn Signer, body: &[u8]) -> Result<[u8; 32]> {
    Ok(match key.secret_key() {
        Some(secret) => *secret.derive(MAC_CONTEXT, body),
        None => blake3::derive_key(MAC_CONTEXT, &key.sign_labelled("veriset claim v1", body)?),
    })
}

fn name(version: u64, round: u32) -> String {
    if round == 0 { format!("claims/{version}") } else { format!("claims/{version}.{round}") }
}

#[cfg(test)]
mod tests {
    use veriset_dictionary::scheme::Scheme;
    use veriset_dictionary::{Fields, SecretKey, Trust};

    use super::*;

    #[test]
    fn a_claim_is_read_only_whole_and_with_the_key_that_made_it() {
        let key = SecretKey::from_seed(&[1; 32]);
        let first = Fields::first(&Trust::new("t", key.public()), Scheme::paged(), vec![], std::time::UNIX_EPOCH);
        let claim = Claim { head: Head::new(&first).unwrap(), location: vec![7], segments: Segments::default() };
        let bytes = claim.encode(&key).unwrap();
        let (body, mac) = bytes.split_at(bytes.len() - 32);
        assert_eq!(mac, blake3::derive_key("veriset 2026-12 version claim v1", &[&[1; 32][..], body].concat()));
        assert_eq!(Claim::decode(&bytes, &key), Ok(claim));
        let other = Claim::decode(&bytes, &SecretKey::from_seed(&[2; 32]));
        assert!(other.unwrap_err().to_string().contains("not made with this key"));
        for at in 0..bytes.len() {
            let mut changed = bytes.clone();
            changed[at] ^= 1;
            assert!(Claim::decode(&changed, &key).is_err() && Claim::decode(&bytes[..at], &key).is_err());
        }
    }
}
