//! What a keeper publishes so that holders can update their witnesses.

use crate::hash::Id;
use crate::{Error, Kind, Public, Result, wire};

/// A run of additions and removals, with all that [`Witness::update`](crate::Witness::update) needs.
///
/// It holds an unkeyed hash of each changed element, so anyone who can guess the element can recognise it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Changes {
    kind: Kind,
    steps: Vec<Step>,
    /// The fingerprint of the last state.
    pub(crate) after: [u8; 32],
    /// The last state itself, except for filters, which are large and have no proofs to check.
    pub(crate) latest: Option<Public>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Direction {
    Add,
    Remove,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Step {
    pub(crate) before: [u8; 32],
    pub(crate) direction: Direction,
    /// Sorted, and never empty.
    pub(crate) ids: Vec<Id>,
    /// Group elements, as each scheme defines.
    pub(crate) aid: Vec<u8>,
}

impl Changes {
    /// The [fingerprints](Public::fingerprint) of the set before and after.
    pub fn fingerprints(&self) -> [[u8; 32]; 2] {
        [self.steps.first().map_or(self.after, |step| step.before), self.after]
    }

    /// Appends the changes that came next, or fails with [`Error::Unrelated`] if they start from another state.
    pub fn append(&mut self, next: Self) -> Result<()> {
        if self.kind != next.kind || self.after != next.fingerprints()[0] {
            return Err(Error::Unrelated);
        }
        self.steps.extend(next.steps);
        (self.after, self.latest) = (next.after, next.latest);
        Ok(())
    }

    /// The one encoding of these changes.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut out = wire::CHANGES.begin(self.kind);
        wire::put_length(&mut out, self.steps.len());
        for step in &self.steps {
            out.extend(step.before);
            out.push(u8::from(step.direction == Direction::Add));
            wire::put_list(&mut out, &step.ids);
            wire::put_bytes(&mut out, &step.aid);
        }
        match &self.latest {
            Some(latest) => wire::put_bytes(&mut out, latest.as_bytes()),
            None => out.extend(self.after),
        }
        wire::seal(out)
    }

    /// Decodes changes, and fails as [`Public::from_bytes`] does.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let (kind, mut reader) = wire::CHANGES.open_sealed(bytes)?;
        let mut steps = Vec::new();
        for _ in 0..reader.u64()? {
            let before = reader.array()?;
            let direction = if reader.flag()? { Direction::Add } else { Direction::Remove };
            steps.push(Step { before, direction, ids: reader.ids()?, aid: reader.bytes()?.to_vec() });
        }
        let latest = if kind.is_symmetric() { None } else { Some(Public::from_bytes(reader.bytes()?)?) };
        let after = latest.as_ref().map_or_else(|| reader.array(), |latest| Ok(latest.fingerprint()))?;
        if steps.iter().any(|step| step.ids.is_empty()) || latest.as_ref().is_some_and(|latest| latest.kind() != kind) {
            return Err(reader.damaged());
        }
        reader.finish()?;
        Ok(Self { kind, steps, after, latest })
    }

    pub(crate) fn new(step: Option<Step>, latest: &Public) -> Self {
        let (kind, after) = (latest.kind(), latest.fingerprint());
        Self { kind, steps: step.into_iter().collect(), after, latest: (!kind.is_symmetric()).then(|| latest.clone()) }
    }

    /// The steps since the set was last in the state `fingerprint`.
    pub(crate) fn since(&self, kind: Kind, fingerprint: &[u8; 32]) -> Result<&[Step]> {
        let first = match self.after == *fingerprint {
            true => Some(self.steps.len()),
            false => self.steps.iter().rposition(|step| step.before == *fingerprint),
        };
        first.filter(|_| kind == self.kind).map(|first| &self.steps[first..]).ok_or(Error::Unrelated)
    }
}
