//! The holder's side.

use crate::engine::{MALFORMED, Statement};
use crate::hash::Id;
use crate::{Changes, Error, Kind, Membership, Progress, Public, Result, wire};

/// An unchecked claim that some elements are all members, or all non-members, of one state of a set.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Witness {
    pub(crate) kind: Kind,
    claim: Membership,
    /// The fingerprint of the public value that it is for.
    pub(crate) state: [u8; 32],
    /// Sorted; empty in a compact witness.
    pub(crate) ids: Vec<Id>,
    proof: Vec<u8>,
}

impl Witness {
    /// What the witness claims. Only [`Public::verify`] establishes it.
    pub fn claim(&self) -> Membership {
        self.claim
    }

    /// Brings the witness up to the last state of `changes`, without the set or the secret.
    ///
    /// The result is checked against the value that the changes end in, except for a filter, whose witness holds no
    /// proof. Changes are not signed: false ones can waste the holder's time, but deceive no verifier.
    ///
    /// Fails with [`Error::Overturned`] if the claim is no longer true, with [`Error::Unrelated`] or [`Error::Compact`]
    /// if a new witness is needed, and with [`Error::InvalidWitness`] if the witness or the changes are false.
    pub fn update(&self, changes: &Changes, progress: &dyn Progress) -> Result<Self> {
        if self.ids.is_empty() {
            return Err(Error::Compact);
        }
        let steps = changes.since(self.kind, &self.state)?;
        if steps.iter().any(|step| self.ids.iter().any(|id| step.ids.binary_search(id).is_ok())) {
            return Err(Error::Overturned);
        }
        let mut updated = Self { state: changes.after, ..self.clone() };
        let Some(latest) = &changes.latest else { return Ok(updated) };
        latest.check_subset(&self.ids)?;
        let per_step = updated.statements(&self.ids)?.len();
        progress.begin("updating", Some(steps.iter().map(|step| (per_step * step.ids.len()) as u64).sum()));
        for step in steps {
            let statements = updated.statements(&self.ids)?.into_iter();
            let proofs = statements.map(|statement| latest.engine.update(statement, step, progress));
            updated.proof = proofs.collect::<Result<Vec<_>>>()?.concat();
        }
        latest.verify_ids(&self.ids, &updated, None).map(|_| updated)
    }

    /// The one encoding of this witness.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut out = wire::WITNESS.begin(self.kind);
        out.push(u8::from(self.claim == Membership::Members));
        out.extend(self.state);
        wire::put_list(&mut out, &self.ids);
        out.extend(&self.proof);
        out
    }

    /// Decodes a witness, and fails as [`Public::from_bytes`] does. Its proof is examined only when it is verified.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let (kind, mut reader) = wire::WITNESS.open(bytes)?;
        let claim = if reader.flag()? { Membership::Members } else { Membership::NonMembers };
        Ok(Self { kind, claim, state: reader.array()?, ids: reader.ids()?, proof: reader.rest().to_vec() })
    }

    pub(crate) fn new(public: &Public, claim: Membership, ids: Vec<Id>, proof: Vec<u8>) -> Self {
        Self { kind: public.kind(), claim, state: public.fingerprint(), ids, proof }
    }

    /// Cuts the proof into its parts. `ids` are the witness's own, unless it is compact.
    pub(crate) fn statements<'a>(&'a self, ids: &'a [Id]) -> Result<Vec<Statement<'a>>> {
        let claim = self.claim;
        if self.ids.is_empty() || !self.kind.updates_singly() {
            return Ok(vec![Statement { claim, ids, proof: &self.proof }]);
        }
        if self.proof.is_empty() || !self.proof.len().is_multiple_of(ids.len()) {
            return Err(MALFORMED);
        }
        let parts = ids.chunks(1).zip(self.proof.chunks(self.proof.len() / ids.len()));
        Ok(parts.map(|(ids, proof)| Statement { claim, ids, proof }).collect())
    }
}
