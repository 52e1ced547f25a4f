//! What the signed and the accumulated tuples share: how a version follows from its edits, and how a head commits to it.
//!
//! The head names every generation's epoch. So a tuple signed ahead of time needs no end date, and a tuple of one
//! epoch can never be paired with another generation's tuple of the wrong one.

use std::sync::Arc;

use rayon::prelude::*;

use super::layout::{Layout, Reach, Step, Value};
use super::proof;
use crate::codec::{Invalid, Reader, ensure, put_bytes, put_number};
use crate::contents::Contents;
use crate::scheme::{Edit, Edits, Mode, Observer, Scheme};
use crate::schemes::hash::{Hash, Label, keyed, label};
use crate::schemes::roles::{Care, check_next};
use crate::schemes::update;
use crate::{Head, Result};

/// The newest version, as both the author and the repository know it.
pub(super) struct State {
    pub layout: Layout,
    generations: usize,
    pub scope: Hash,
    versions: u64,
    contents: Contents,
}

/// A head's root.
pub(super) struct Root<'a> {
    pub epochs: Vec<u64>,
    /// The hash of the update's draft.
    pub draft: &'a Hash,
    /// The stamps, or what the accumulators add.
    pub rest: &'a [u8],
}

/// An update whose edits have been made, with what is left of it to check.
pub(super) struct Incoming<'a> {
    pub step: &'a Step,
    pub reach: Reach,
    pub root: Root<'a>,
    pub draft: Reader<'a>,
    pub signatures: Reader<'a>,
}

impl State {
    pub fn new(generations: usize, name: &str, scheme: &Scheme) -> Self {
        let (layout, scope) = (Layout::new(generations), scope(name, scheme));
        Self { layout, generations, scope, versions: 0, contents: Contents::EMPTY }
    }

    /// Makes the next version for an author and returns its root. `finish` may add to the draft, and returns the rest
    /// of the root. A `new_key` starts everything afresh.
    pub fn lead(
        &mut self,
        version: u64,
        edits: &mut dyn Edits,
        mode: Mode,
        observer: Observer<'_>,
        new_key: bool,
        finish: impl FnOnce(&Self, &Step, &mut Vec<u8>) -> Result<Vec<u8>>,
    ) -> Result<(Vec<u8>, Drafted)> {
        check_next(version, self.versions)?;
        let mut draft = update::write_edits(&self.layout, edits, mode, observer)?;
        let edits = update::read_edits(&self.layout, &mut Reader::new(&draft), &mut |_, _, _| ())?;
        let reach = if version == 0 || new_key { Reach::Everything } else { self.layout.best_reach(edits.len()) };
        let step = self.advance(&edits, reach);
        let rest = match finish(self, &step, &mut draft) {
            Ok(rest) => rest,
            Err(error) => {
                self.layout.undo(step);
                return Err(error);
            }
        };
        self.versions += 1;

        let mut root = Vec::new();
        self.epochs().iter().for_each(|&epoch| put_number(&mut root, epoch));
        root.extend(draft_hash(&draft));
        root.extend(rest);
        Ok((root, Drafted { update: update::frame(&draft), written: step.deltas.len() }))
    }

    /// Makes the next version from its update. If `finish` refuses the rest of the update, nothing has changed.
    pub fn follow<T>(
        &mut self,
        head: &Head,
        update: &[u8],
        care: Care,
        observer: Observer<'_>,
        finish: impl FnOnce(&Self, Incoming<'_>) -> Result<T>,
    ) -> Result<(Step, T)> {
        let fields = head.fields();
        check_next(fields.version, self.versions)?;
        let root = Root::read(head, self.generations)?;
        let (draft, signatures) = update::split(update)?;
        ensure(draft_hash(draft) == *root.draft, "an update is not the one that its head names")?;
        let mut draft = Reader::new(draft);
        let edits = update::read_edits(&self.layout, &mut draft, observer)?;
        if care != Care::Unchecked {
            update::check_contents(&self.layout, &edits, &self.contents, head)?;
        }

        // When to merge is the author's choice, which the epochs show.
        let reach = match self.epochs().iter().zip(&root.epochs).rposition(|(old, new)| old != new) {
            _ if fields.version == 0 || fields.retired_key.is_some() => Reach::Everything,
            Some(oldest) => Reach::Generation(oldest),
            None => Reach::Nothing,
        };
        ensure(reach != Reach::Nothing || edits.is_empty(), "an update has edits but begins no epoch")?;
        let step = self.advance(&edits, reach);
        let outcome = match ensure(self.epochs() == root.epochs, "a head's epochs do not follow the ones before") {
            Ok(()) => finish(self, Incoming { step: &step, reach, root, draft, signatures }),
            Err(invalid) => Err(invalid.into()),
        };
        match outcome {
            Ok(finished) => {
                (self.versions, self.contents) = (self.versions + 1, fields.contents);
                Ok((step, finished))
            }
            Err(error) => {
                self.layout.undo(step);
                Err(error)
            }
        }
    }

    fn advance(&mut self, edits: &[Edit<'_>], reach: Reach) -> Step {
        let held = |bytes: &[u8]| Arc::new(Value { hash: proof::value_hash(bytes), bytes: bytes.into() });
        self.layout.advance(edits.iter().map(|&(key, value)| (Some(key.into()), value.map(held))).collect(), reach)
    }

    pub fn epochs(&self) -> &[u64] {
        &self.layout.clock.epochs
    }
}

/// An author's newest version, before it is signed.
#[derive(Default)]
pub(super) struct Drafted {
    pub update: Vec<u8>,
    /// How many generations it wrote.
    pub written: usize,
}

impl Drafted {
    pub fn replayed(update: &[u8], step: &Step) -> Result<Self> {
        Ok(Self { update: update::frame(update::split(update)?.0), written: step.deltas.len() })
    }
}

impl<'a> Root<'a> {
    pub fn read(head: &'a Head, generations: usize) -> Result<Self, Invalid> {
        let mut reader = Reader::new(&head.fields().root);
        let epochs = (0..generations).map(|_| reader.number()).collect::<Result<_, _>>()?;
        Ok(Self { epochs, draft: reader.array()?, rest: reader.rest() })
    }

    /// The epoch of the generation after this one, or 0 for the oldest.
    pub fn older(&self, generation: usize) -> u64 {
        self.epochs.get(generation + 1).copied().unwrap_or(0)
    }
}

/// The key under which a dictionary's tuples are hashed, so that none means anything in another.
pub(super) fn scope(name: &str, scheme: &Scheme) -> Hash {
    static SCOPE: Label = label!("tuple scope");
    let mut bytes = Vec::with_capacity(128);
    for part in [name.as_bytes(), scheme.name.as_bytes(), &scheme.parameters] {
        put_bytes(&mut bytes, part);
    }
    keyed(&SCOPE, &[&bytes])
}

pub(super) fn draft_hash(draft: &[u8]) -> Hash {
    static DRAFT: Label = label!("draft");
    keyed(&DRAFT, &[draft])
}

/// Maps `items` by public-key operations, on all cores if there are enough of them to pay for waking any.
pub(super) fn spread<T: Sync, U: Send>(items: &[T], work: impl Fn(&T) -> U + Send + Sync) -> Vec<U> {
    if items.len() < 64 { items.iter().map(work).collect() } else { items.par_iter().map(work).collect() }
}
