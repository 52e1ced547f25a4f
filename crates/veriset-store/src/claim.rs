//! The file `claims/N`. Whoever creates it has won version N; only then is that version signed.

use subtle::ConstantTimeEq;
use veriset_dictionary::codec::{Invalid, Reader, ensure, put_bytes};
use veriset_dictionary::{Head, Result, SecretKey};

use crate::record::{MAX_LOCATION, MAX_RECORD};
use crate::segments::Segments;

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

impl Claim {
    pub(crate) fn encode(&self, key: &SecretKey) -> Vec<u8> {
        let mut out = [&MAGIC[..], &[FORMAT]].concat();
        put_bytes(&mut out, self.head.as_bytes());
        put_bytes(&mut out, &self.location);
        self.segments.write(&mut out);
        let mac = key.derive(MAC_CONTEXT, &out);
        out.extend(*mac);
        out
    }

    /// Decodes a claim that the holder of `key` made.
    pub(crate) fn decode(bytes: &[u8], key: &SecretKey) -> Result<Self> {
        let (body, mac) = bytes.split_last_chunk::<32>().ok_or(Invalid("a claim is incomplete"))?;
        let mut reader = Reader::new(body);
        reader.format(MAGIC, FORMAT, "claim")?;
        ensure(key.derive(MAC_CONTEXT, body).ct_eq(mac).into(), "a claim was not made with this key")?;
        let claim = Self {
            head: Head::decode(reader.bytes(MAX_RECORD)?)?,
            location: reader.bytes(MAX_LOCATION)?.to_vec(),
            segments: Segments::read(&mut reader)?,
        };
        reader.finish()?;
        Ok(claim)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::world::{World, assert_invalid};

    #[test]
    fn a_claim_is_read_only_whole_and_with_the_key_that_made_it() {
        let world = World::new();
        let head = world.store("main").record(0).unwrap().head().clone();
        let claim = Claim { head, location: vec![7], segments: Segments::default() };
        let bytes = claim.encode(&world.key);
        let (body, mac) = bytes.split_at(bytes.len() - 32);
        assert_eq!(mac, blake3::derive_key("veriset 2026-12 version claim v1", &[&[1; 32][..], body].concat()));
        assert_eq!(Claim::decode(&bytes, &world.key), Ok(claim));
        assert_invalid(Claim::decode(&bytes, &SecretKey::from_seed(&[2; 32])), "not made with this key");
        for at in 0..bytes.len() {
            let mut changed = bytes.clone();
            changed[at] ^= 1;
            assert!(Claim::decode(&changed, &world.key).is_err() && Claim::decode(&bytes[..at], &world.key).is_err());
        }
    }
}
