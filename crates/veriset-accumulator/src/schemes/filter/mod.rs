//! The symmetric accumulators: the secure Bloom filter and Nyberg's.
//!
//! Their error rates hold only for members that were chosen without knowing the hash. Someone who does know it can
//! pick a few dozen members that between them mark every position of a chosen non-member. So a filter is either keyed,
//! or rebuilt under a fresh salt whenever its set changes.

mod shape;

use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use hmac::{Hmac, KeyInit, Mac};
use rayon::prelude::*;
use sha2::Sha256;
use subtle::ConstantTimeEq;
use zeroize::Zeroizing;

use crate::engine::{Direction, Engine, Entry, FALSE, Lazy, MALFORMED, Membership, Shared, Statement, Step, Work};
use crate::error::{Error, Result};
use crate::hash::{self, Id, Label, label};
use crate::kind::Kind;
use crate::progress::Progress;
use crate::scheme::{Request, Scheme, Sealed, SetUp};
use crate::secret::{Key, Secret};
use crate::wire::Reader;
use shape::Shape;

macro_rules! filter_scheme {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        ///
        /// Made with a secret it is keyed, and verifiers need the secret too. Made without, it is rebuilt under a fresh
        /// salt on every change. It needs no witnesses: see [`Public::contains`](crate::Public::contains).
        #[derive(Clone, Debug)]
        pub struct $name {
            error_bits: u16,
        }

        impl $name {
            /// A non-member passes with probability at most 2<sup>-bits</sup>. The default is 128. The range is 112
            /// to 512, or from 20 for a keyed filter.
            pub fn with_error_bits(bits: u16) -> Self {
                Self { error_bits: bits }
            }
        }

        impl Default for $name {
            fn default() -> Self {
                Self::with_error_bits(128)
            }
        }

        impl Scheme for $name {
            fn kind(&self) -> Kind {
                Kind::$name
            }

            fn generate_secret(&self, _: &dyn Progress) -> Result<Option<Secret>> {
                Secret::random_filter_key().map(Some)
            }
        }

        impl Sealed for $name {
            fn set_up(&self, request: Request<'_>) -> Result<SetUp> {
                set_up(Kind::$name, self.error_bits, request)
            }
        }
    };
}

filter_scheme! {
    /// The secure Bloom filter, with one independent index for each bit of security.
    Bloom
}

filter_scheme! {
    /// Nyberg's accumulator, for at most 16,384 elements. [`Bloom`] is smaller and much faster.
    Nyberg
}

struct Filter {
    shape: Shape,
    salt: [u8; 32],
    /// Position i is bit i % 8 of byte i / 8.
    marks: Arc<Vec<u8>>,
    marked: u64,
    seal: Option<Seal>,
}

/// What authenticates a keyed filter. The secret and the digest give a key, under which the note gives the tag.
#[derive(Clone)]
struct Seal {
    /// A hash of the shape, the salt and the marks.
    digest: [u8; 32],
    note: Vec<u8>,
    tag: [u8; 32],
    /// Known only where the filter was made, and good for no other digest.
    key: Option<Zeroizing<[u8; 32]>>,
}

fn set_up(kind: Kind, error_bits: u16, request: Request<'_>) -> Result<SetUp> {
    let key = request.secret.map(|secret| key_of(secret).ok_or(Error::WrongSecret)).transpose()?;
    let capacity = request.capacity_up_to(Shape::max_capacity(kind, error_bits))?;
    let shape = Shape::new(kind, capacity, error_bits, key.is_some())?;
    let empty = Filter::new(shape, [0; 32], vec![0; shape.bytes()]).sealed(key);
    Ok(SetUp { engine: Arc::new(empty), capacity, discarded: None })
}

pub(crate) fn decode(kind: Kind, reader: &mut Reader<'_>, prover_capacity: Option<u64>) -> Result<Shared> {
    let (keyed, error_bits, capacity) = (reader.flag()?, u16::from_be_bytes(reader.array()?), reader.u64()?);
    let shape = Shape::new(kind, capacity, error_bits, keyed)?;
    let mut filter = Filter::new(shape, reader.array()?, reader.take(shape.bytes())?.to_vec());
    let padded = (shape.positions..8 * shape.bytes() as u64).any(|position| filter.is_marked(position));
    if padded || prover_capacity.is_some_and(|stated| stated != capacity) {
        return Err(reader.damaged());
    }
    if filter.marked > shape.max_marks {
        return Err(Error::Parameters("the filter is too full for its error rate"));
    }
    if keyed {
        filter.seal = Some(Seal { digest: filter.digest(), note: Vec::new(), tag: reader.array()?, key: None });
    }
    Ok(Arc::new(filter))
}

impl Filter {
    fn new(shape: Shape, salt: [u8; 32], marks: Vec<u8>) -> Self {
        let marked = marks.iter().map(|byte| u64::from(byte.count_ones())).sum();
        Self { shape, salt, marks: Arc::new(marks), marked, seal: None }
    }

    fn sealed(mut self, key: Option<&[u8; 32]>) -> Self {
        self.seal = key.map(|key| {
            let digest = self.digest();
            let key = seal_key(key, &digest);
            Seal { digest, note: Vec::new(), tag: blake3::keyed_hash(&key, &[]).into(), key: Some(key) }
        });
        self
    }

    fn is_marked(&self, position: u64) -> bool {
        self.marks[(position / 8) as usize] >> (position % 8) & 1 == 1
    }

    fn key<'a>(&self, secret: Option<&'a Secret>) -> Result<Option<&'a [u8; 32]>> {
        self.seal.as_ref().map(|_| secret.and_then(key_of).ok_or(Error::SecretNeeded)).transpose()
    }

    fn encode_unsealed(&self, keyed: bool, out: &mut Vec<u8>) {
        out.push(keyed.into());
        out.extend(self.shape.error_bits.to_be_bytes());
        out.extend(self.shape.capacity.to_be_bytes());
        out.extend(self.salt);
        out.extend_from_slice(&self.marks);
    }

    fn digest(&self) -> [u8; 32] {
        static DIGEST: Label = label!("filter digest");
        let mut bytes = vec![self.shape.kind as u8];
        self.encode_unsealed(true, &mut bytes);
        blake3::keyed_hash(&DIGEST, &bytes).into()
    }

    /// Marks the positions of `entries` on top of `marks`. Gives `None` if that is too full for the error rate.
    fn mark(&self, salt: [u8; 32], marks: &[u8], entries: &[Entry], work: Work<'_>) -> Result<Option<Shared>> {
        let key = self.key(work.secret)?;
        let mut marks: Vec<AtomicU8> = marks.iter().copied().map(AtomicU8::new).collect();
        work.progress.begin("accumulating", Some(entries.len() as u64));
        entries.par_chunks(64).try_for_each(|entries| {
            for entry in entries {
                self.shape.for_each_position(stream(key, &salt, &entry.id), |position| {
                    marks[(position / 8) as usize].fetch_or(1 << (position % 8), Relaxed);
                });
            }
            work.progress.tick(entries.len())
        })?;
        let filter = Self::new(self.shape, salt, marks.iter_mut().map(|byte| *byte.get_mut()).collect());
        Ok((filter.marked <= self.shape.max_marks).then(|| Arc::new(filter.sealed(key)) as Shared))
    }
}

impl Engine for Filter {
    fn kind(&self) -> Kind {
        self.shape.kind
    }

    fn encode(&self, out: &mut Vec<u8>) {
        self.encode_unsealed(self.seal.is_some(), out);
        out.extend(self.seal.iter().flat_map(|seal| seal.tag));
    }

    fn trusts(&self) -> &'static str {
        if self.has_secret() { "everyone who holds the key" } else { "whoever drew the salt" }
    }

    fn subset_limit(&self) -> usize {
        1 << 16
    }

    fn has_secret(&self) -> bool {
        self.seal.is_some()
    }

    fn matches(&self, secret: &Secret) -> bool {
        let (Some(key), Some(seal)) = (key_of(secret), &self.seal) else { return false };
        blake3::keyed_hash(&seal_key(key, &seal.digest), &seal.note).as_bytes().ct_eq(&seal.tag).into()
    }

    fn with_note(&self, note: &[u8]) -> Option<Shared> {
        let seal = self.seal.clone()?;
        let tag = seal.key.as_ref().map_or(seal.tag, |key| blake3::keyed_hash(key, note).into());
        let seal = Some(Seal { note: note.to_vec(), tag, ..seal });
        Some(Arc::new(Self { marks: self.marks.clone(), seal, ..*self }))
    }

    fn error_bits(&self) -> Option<f64> {
        Some(self.shape.actual_error_bits(self.marked))
    }

    fn contains(&self, id: &Id, secret: Option<&Secret>) -> Result<bool> {
        // No early exit, which would tell how many of a secret element's positions are marked.
        let mut all = true;
        self.shape.for_each_position(stream(self.key(secret)?, &self.salt, id), |at| all &= self.is_marked(at));
        Ok(all)
    }

    fn accumulate(&self, members: &[Entry], work: Work<'_>) -> Result<Shared> {
        // At full capacity about every second salt fills the filter a little too much; below it, hardly any does.
        let (mut salt, empty) = ([0; 32], vec![0; self.marks.len()]);
        loop {
            hash::fill_random(&mut salt)?;
            if let Some(filter) = self.mark(salt, &empty, members, work)? {
                return Ok(filter);
            }
        }
    }

    fn change(&self, way: Direction, changed: &[Entry], after: Lazy<'_>, work: Work<'_>) -> Result<(Shared, Vec<u8>)> {
        // Even a keyed filter takes a new salt on removal, since the old one showed the removed element's positions.
        let grown = match way == Direction::Add && self.has_secret() {
            true => self.mark(self.salt, &self.marks, changed, work)?,
            false => None,
        };
        Ok((grown.map_or_else(|| self.accumulate(&after(), work), Ok)?, Vec::new()))
    }

    fn prove(&self, _: Membership, _: &[Entry], _: Lazy<'_>, _: Work<'_>) -> Result<Vec<u8>> {
        Ok(Vec::new())
    }

    fn prove_all(&self, members: &[Entry], _: Work<'_>) -> Result<Vec<Vec<u8>>> {
        Ok(vec![Vec::new(); members.len()])
    }

    fn verify(&self, statement: Statement<'_>, secret: Option<&Secret>) -> Result<()> {
        if !statement.proof.is_empty() {
            return Err(MALFORMED);
        }
        for id in statement.ids {
            if self.contains(id, secret)? != (statement.claim == Membership::Members) {
                return Err(FALSE);
            }
        }
        Ok(())
    }

    fn update(&self, statement: Statement<'_>, _: &Step, _: &dyn Progress) -> Result<Vec<u8>> {
        Ok(statement.proof.to_vec())
    }
}

fn key_of(secret: &Secret) -> Option<&[u8; 32]> {
    if let Key::Filter(key) = &secret.0 { Some(key) } else { None }
}

/// The endless hash from which an element's positions are read.
fn stream(key: Option<&[u8; 32]>, salt: &[u8; 32], id: &Id) -> blake3::OutputReader {
    static POSITIONS: Label = label!("filter positions");
    let seed = Zeroizing::new(key.map_or(*id, |key| mac(key, &[b"veriset filter v1 seed", id])));
    blake3::Hasher::new_keyed(&POSITIONS).update(salt).update(&*seed).finalize_xof()
}

fn seal_key(key: &[u8; 32], digest: &[u8; 32]) -> Zeroizing<[u8; 32]> {
    Zeroizing::new(mac(key, &[b"veriset filter v1 seal", digest]))
}

fn mac(key: &[u8; 32], parts: &[&[u8]]) -> [u8; 32] {
    let mut mac = Hmac::<Sha256>::new_from_slice(key).expect("HMAC takes keys of any length");
    parts.iter().for_each(|part| mac.update(part));
    mac.finalize().into_bytes().into()
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;
    use crate::Accumulator;

    /// The shape and the salt of a Bloom filter, as its public file gives them.
    fn filter_of(accumulator: &Accumulator) -> Filter {
        let (kind, mut reader) = crate::wire::PUBLIC.open(accumulator.public().as_bytes()).unwrap();
        let (keyed, bits) = (reader.flag().unwrap(), u16::from_be_bytes(reader.array().unwrap()));
        let shape = Shape::new(kind, reader.u64().unwrap(), bits, keyed).unwrap();
        Filter::new(shape, reader.array().unwrap(), Vec::new())
    }

    fn positions(filter: &Filter, key: Option<&[u8; 32]>, element: &str) -> HashSet<u64> {
        let mut found = HashSet::new();
        let stream = stream(key, &filter.salt, &hash::id(element.as_bytes()));
        filter.shape.for_each_position(stream, |position| _ = found.insert(position));
        found
    }

    /// Elements that between them mark every position of "target", found with full knowledge of the hash.
    fn craft(accumulator: &Accumulator, secret: Option<&Secret>) -> Vec<String> {
        let (filter, key) = (&filter_of(accumulator), secret.and_then(key_of));
        let mut missing = positions(filter, key, "target");
        let mut crafted = Vec::new();
        for candidate in (0..).map(|i| format!("crafted {i}")) {
            let (before, marks) = (missing.len(), positions(filter, key, &candidate));
            missing.retain(|position| !marks.contains(position));
            if missing.len() < before {
                crafted.push(candidate);
            }
            if missing.is_empty() {
                break;
            }
        }
        crafted
    }

    fn empty(secret: Option<&Secret>) -> Accumulator {
        Accumulator::with_capacity(&Bloom::default(), 300, &[""; 0], secret, &()).unwrap()
    }

    #[test]
    fn a_set_crafted_under_one_key_fails_under_another() {
        let (known, other) = (Secret::random_filter_key().unwrap(), Secret::random_filter_key().unwrap());
        let (mut exposed, mut safe) = (empty(Some(&known)), empty(Some(&other)));
        let crafted = craft(&exposed, Some(&known));
        exposed.add(&crafted, Some(&known), &()).unwrap();
        assert!(exposed.public().contains("target", Some(&known)).unwrap());
        safe.add(&crafted, Some(&other), &()).unwrap();
        assert!(!safe.public().contains("target", Some(&other)).unwrap());
    }

    #[test]
    fn a_set_crafted_for_the_published_salt_or_for_no_key_fails() {
        let secret = Secret::random_filter_key().unwrap();
        for secret in [None, Some(&secret)] {
            let mut accumulator = empty(secret);
            let crafted = craft(&accumulator, None);
            accumulator.add(&crafted, secret, &()).unwrap();
            assert!(!accumulator.public().contains("target", secret).unwrap());
        }
    }

    #[test]
    fn a_keyed_filter_takes_a_new_salt_on_removal() {
        let secret = Secret::random_filter_key().unwrap();
        let mut accumulator = empty(Some(&secret));
        let salt = |accumulator: &Accumulator| filter_of(accumulator).salt;
        accumulator.add(&["a", "b"], Some(&secret), &()).unwrap();
        let before = salt(&accumulator);
        accumulator.remove(&["a"], Some(&secret), &()).unwrap();
        assert_ne!(salt(&accumulator), before);
    }
}
