//! The verifier's side.

use std::fmt;
use std::sync::Arc;

use crate::engine::{Membership, Shared, Statement, Work};
use crate::error::{Error, Result};
use crate::hash::{self, Id};
use crate::kind::Kind;
use crate::progress::Progress;
use crate::secret::Secret;
use crate::witness::Witness;
use crate::{schemes, wire};

/// An accumulator's parameters and value: all that a verifier needs.
///
/// It is not signed. Get it, or its [fingerprint](Public::fingerprint), from the set's keeper over a channel that you
/// trust, and never from whoever shows the witness.
#[derive(Clone)]
pub struct Public {
    pub(crate) engine: Shared,
    note: Arc<[u8]>,
    bytes: Arc<[u8]>,
}

impl Public {
    /// The scheme.
    pub fn kind(&self) -> Kind {
        self.engine.kind()
    }

    /// A hash of the parameters and the value.
    pub fn fingerprint(&self) -> [u8; 32] {
        *self.bytes.last_chunk().expect("the encoding ends in its checksum")
    }

    /// What the keeper attached by [`Accumulator::with_note`](crate::Accumulator::with_note), or nothing.
    pub fn note(&self) -> &[u8] {
        &self.note
    }

    /// Says, for people, who could forge a witness. The wording may change.
    pub fn trusts(&self) -> &'static str {
        self.engine.trusts()
    }

    /// Whether the accumulator was set up with a secret, kept or not. A verifier needs it only for a keyed filter.
    pub fn has_secret(&self) -> bool {
        self.engine.has_secret()
    }

    /// The most elements that one witness covers.
    pub fn subset_limit(&self) -> usize {
        self.engine.subset_limit()
    }

    /// For a filter, the `b` such that a non-member passes with probability 2<sup>-b</sup>, from its actual fill.
    pub fn error_bits(&self) -> Option<f64> {
        self.engine.error_bits()
    }

    /// Checks a witness for exactly these elements, in any order, and gives what it proves.
    ///
    /// Fails with [`Error::InvalidWitness`] or [`Error::OutOfDate`] if it proves nothing, with [`Error::NoElements`] or
    /// [`Error::SubsetTooLarge`] for too few or too many elements, and with [`Error::SecretNeeded`] for a keyed filter
    /// without its secret.
    pub fn verify(
        &self,
        elements: &[impl AsRef<[u8]>],
        witness: &Witness,
        secret: Option<&Secret>,
    ) -> Result<Membership> {
        self.engine.check_secret(secret)?;
        self.verify_ids(&hash::ids(elements)?, witness, secret)
    }

    /// Checks many witnesses, each for one element, and fails if any is invalid. The bilinear schemes need only two
    /// pairings for the lot.
    ///
    /// The errors are those of [`Public::verify`], and do not say which witness is at fault.
    pub fn verify_batch(
        &self,
        pairs: &[(impl AsRef<[u8]>, &Witness)],
        secret: Option<&Secret>,
        progress: &dyn Progress,
    ) -> Result<Vec<Membership>> {
        self.engine.check_secret(secret)?;
        let ids: Vec<[Id; 1]> = pairs.iter().map(|(element, _)| [hash::id(element.as_ref())]).collect();
        let mut statements = Vec::with_capacity(pairs.len());
        for (ids, (_, witness)) in ids.iter().zip(pairs) {
            statements.extend(self.statements(ids, witness)?);
        }
        progress.begin("verifying", Some(pairs.len() as u64));
        self.engine.verify_batch(&statements, Work { secret, progress })?;
        Ok(pairs.iter().map(|(_, witness)| witness.claim()).collect())
    }

    /// Asks a filter whether `element` is a member. The other schemes need a witness.
    ///
    /// Fails with [`Error::WitnessNeeded`] for those, and with [`Error::SecretNeeded`] for a keyed filter without its
    /// secret.
    pub fn contains(&self, element: impl AsRef<[u8]>, secret: Option<&Secret>) -> Result<bool> {
        self.engine.check_secret(secret)?;
        self.engine.contains(&hash::id(element.as_ref()), secret)
    }

    /// The one encoding of this value.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Decodes a value, and refuses weak or damaged parameters.
    ///
    /// Fails with [`Error::WrongFormat`], [`Error::NewerFormat`], [`Error::UnknownScheme`], [`Error::Damaged`] or
    /// [`Error::Parameters`].
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let (kind, mut reader) = wire::PUBLIC.open_sealed(bytes)?;
        let engine = schemes::decode(kind, &mut reader, None)?;
        let note = reader.bytes()?;
        reader.finish()?;
        Ok(Self { engine: engine.with_note(note).unwrap_or(engine), note: note.into(), bytes: bytes.into() })
    }

    pub(crate) fn new(engine: Shared, note: &[u8]) -> Self {
        let engine = engine.with_note(note).unwrap_or(engine);
        let mut bytes = wire::PUBLIC.begin(engine.kind());
        engine.encode(&mut bytes);
        wire::put_bytes(&mut bytes, note);
        Self { engine, note: note.into(), bytes: wire::seal(bytes).into() }
    }

    pub(crate) fn witness(&self, claim: Membership, ids: Vec<Id>, proof: Vec<u8>) -> Witness {
        Witness { kind: self.kind(), claim, state: self.fingerprint(), ids, proof }
    }

    pub(crate) fn check_subset(&self, ids: &[Id]) -> Result<()> {
        let limit = self.subset_limit();
        if ids.len() > limit { Err(Error::SubsetTooLarge { limit }) } else { Ok(()) }
    }

    pub(crate) fn verify_ids(&self, ids: &[Id], witness: &Witness, secret: Option<&Secret>) -> Result<Membership> {
        match self.statements(ids, witness)?[..] {
            [statement] => self.engine.verify(statement, secret)?,
            ref several => self.engine.verify_batch(several, Work { secret, progress: &() })?,
        }
        Ok(witness.claim())
    }

    fn statements<'a>(&self, ids: &'a [Id], witness: &'a Witness) -> Result<Vec<Statement<'a>>> {
        self.check_subset(ids)?;
        if witness.kind != self.kind() || witness.state != self.fingerprint() {
            return Err(Error::OutOfDate);
        }
        if !witness.ids.is_empty() && witness.ids != ids {
            return Err(Error::InvalidWitness("it is for other elements"));
        }
        witness.statements(ids)
    }
}

impl PartialEq for Public {
    fn eq(&self, other: &Self) -> bool {
        self.bytes == other.bytes
    }
}

impl Eq for Public {}

impl fmt::Debug for Public {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Public({}, {})", self.kind(), hex::encode(self.fingerprint()))
    }
}
