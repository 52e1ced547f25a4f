//! A head with its signature, and the rotations that lead to the key that made it.

use crate::codec::{Invalid, Reader, ensure, put_bytes, put_number};
use crate::head::{Head, MAX_HEAD};
use crate::key::{PublicKey, Signer, Trust};
use crate::{Error, Result};

/// Decoded, but not yet checked. The last link is the head itself; the others are every rotation before it or,
/// in a proof file, those since its maker's trust line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SignedHead(Vec<Link>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Link {
    head: Head,
    signature: [u8; 64],
    /// By the retired key, exactly when the head is a rotation.
    handover: Option<[u8; 64]>,
}

const HEAD_LABEL: &str = "veriset head v1";
const HANDOVER_LABEL: &str = "veriset handover v1";
/// Bounds the signatures that a stranger can make a client check.
const MAX_LINKS: usize = 1024;
/// No encoding is longer.
pub const MAX_SIGNED_HEAD: usize = MAX_LINKS * (MAX_HEAD + 256);

impl SignedHead {
    /// Signs the head that follows `previous`. A rotation needs the `retired` key too.
    pub fn sign(head: Head, previous: Option<&Self>, key: &dyn Signer, retired: Option<&dyn Signer>) -> Result<Self> {
        if head.fields().key != key.public_key() || head.fields().retired_key != retired.map(Signer::public_key) {
            return Err(Error::Input("this is not the dictionary's current secret key".into()));
        }
        let mut links: Vec<Link> = previous.into_iter().flat_map(Self::rotations).cloned().collect();
        let signature = key.sign_labelled(HEAD_LABEL, head.as_bytes())?;
        let handover = retired.map(|retired| retired.sign_labelled(HANDOVER_LABEL, head.as_bytes())).transpose()?;
        links.push(Link { head, signature, handover });
        Ok(Self(links))
    }

    /// The head, which nobody has checked.
    pub fn head(&self) -> &Head {
        &self.0.last().expect("signing and decoding both give at least one link").head
    }

    /// The rotations before the head, oldest first, and then the head.
    pub fn heads(&self) -> impl Iterator<Item = &Head> {
        self.0.iter().map(|link| &link.head)
    }

    /// Every key that the dictionary has had, oldest first, each with the first version that it signed.
    pub fn signers(&self) -> Vec<(u64, PublicKey)> {
        let first = self.0[0].head.fields();
        let later = self.rotations().map(|link| (link.head.version(), link.head.fields().key));
        [(first.last_rotation, first.retired_key.unwrap_or(first.key))].into_iter().chain(later).collect()
    }

    /// Whether it goes back to the dictionary's first key.
    pub fn is_whole(&self) -> bool {
        self.0[0].head.fields().last_rotation == 0
    }

    /// The same head without the rotations before `version`.
    pub(crate) fn since(&self, version: u64) -> Self {
        let dropped = self.0[..self.0.len() - 1].partition_point(|link| link.head.version() < version);
        Self(self.0[dropped..].to_vec())
    }

    /// Refuses a rotation to `key` that clients would refuse.
    pub fn check_can_rotate_to(&self, key: &PublicKey) -> Result<()> {
        let signers = self.signers();
        if signers.iter().any(|(_, used)| used == key) {
            return Err(Error::Input("the new key has already signed this dictionary".into()));
        }
        if signers.len() >= MAX_LINKS {
            return Err(Error::Input(format!("a dictionary can have at most {MAX_LINKS} keys")));
        }
        Ok(())
    }

    /// The encoding.
    pub fn encode(&self) -> Vec<u8> {
        let mut out = Vec::new();
        put_number(&mut out, self.0.len() as u64);
        for link in &self.0 {
            put_bytes(&mut out, link.head.as_bytes());
            out.extend(link.signature);
            out.extend(link.handover.iter().flatten());
        }
        out
    }

    /// Decodes one that fills `bytes`.
    pub fn decode(bytes: &[u8]) -> Result<Self> {
        let mut reader = Reader::new(bytes);
        let signed = Self::read(&mut reader)?;
        reader.finish()?;
        Ok(signed)
    }

    /// Decodes one from the front of `reader`.
    pub fn read(reader: &mut Reader<'_>) -> Result<Self> {
        let count = reader.length(MAX_LINKS)?;
        ensure(count > 0, "a signed head is empty")?;
        let link = |_| {
            let head = Head::decode(reader.bytes(MAX_HEAD)?)?;
            let signature = *reader.array()?;
            let handover = if head.fields().retired_key.is_some() { Some(*reader.array()?) } else { None };
            Ok(Link { head, signature, handover })
        };
        (0..count).map(link).collect::<Result<_>>().map(Self)
    }

    /// Establishes that the trusted key signed this head, or handed over to the key that did.
    ///
    /// The links before the trusted key are checked too, so that no byte of the encoding is free.
    pub(crate) fn check(&self, trust: &Trust) -> Result<(), Invalid> {
        ensure(self.0.iter().all(|link| link.head.fields().name == trust.name()), "this is another dictionary")?;
        let signers = self.signers();
        let untrusted = match self.is_whole() {
            true => "the head is not signed by the trusted key",
            false => "the head is not signed by the trusted key, or the proof was made under a later trust line",
        };
        ensure(signers.iter().any(|(_, key)| key == trust.key()), untrusted)?;
        let repeated = (1..signers.len()).any(|i| signers[..i].iter().any(|(_, key)| *key == signers[i].1));
        ensure(!repeated, "a retired key signs again")?;
        // Link i comes after the first i rotations, so after signers[i] took over.
        for (i, link) in self.0.iter().enumerate() {
            let (fields, bytes) = (link.head.fields(), link.head.as_bytes());
            let &(since, key) = signers.get(i).ok_or(Invalid("a head among the rotations is not one"))?;
            ensure(fields.last_rotation == since, "a rotation is missing")?;
            ensure(fields.retired_key.unwrap_or(fields.key) == key, "the key changed without a rotation")?;
            fields.key.verify(HEAD_LABEL, bytes, &link.signature)?;
            if let Some(handover) = &link.handover {
                key.verify(HANDOVER_LABEL, bytes, handover)?;
            }
        }
        Ok(())
    }

    /// Whether both have the same keys and rotations, for the versions that both tell of.
    ///
    /// Without this, the thief of a retired key could sign a head whose log holds the true past, rotation included.
    pub fn agrees_on_rotations(&self, other: &Self) -> bool {
        let (ours, theirs) = (self.signers(), other.signers());
        let (first, last) = (ours[0].0.max(theirs[0].0), self.head().version().min(other.head().version()));
        let [a, b] = [self, other].map(|signed| {
            signed.rotations().map(|link| &link.head).filter(move |head| (first + 1..=last).contains(&head.version()))
        });
        let start = |signers: &[(u64, PublicKey)]| signers.iter().find(|(since, _)| *since == first).copied();
        let is_redated =
            |(since, key): &(u64, PublicKey)| theirs.iter().any(|other| other.1 == *key && other.0 != *since);
        a.eq(b) && (first > last || start(&ours) == start(&theirs)) && !ours.iter().any(is_redated)
    }

    fn rotations(&self) -> impl Iterator<Item = &Link> {
        self.0.iter().filter(|link| link.handover.is_some())
    }
}
