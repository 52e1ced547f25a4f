//! A multiset hash on any of the curves.

use super::blinding::Blinding;
use super::context::{Context, reserve, wipe};
use super::curve::{Batch, Curve, Hash, Sum};
use super::element::ElementHash;
use super::engine::{batch, engine};
use super::point::Point;
use crate::backend::{Backend, Portable};
use crate::error::Error;
use crate::key::Key;

/// How many elements are hashed, and then encoded, together.
pub(super) const CHUNK: usize = 1024;
/// A chunk ends early at this many bytes, so that an iterator of large owned elements is not held in memory.
const CHUNK_BYTES: usize = 4 << 20;

#[derive(Clone)]
pub(super) struct State<C: Curve> {
    sum: Sum<C>,
    key: Option<Key>,
    pub(super) context: Context,
}

impl<C: Curve> State<C> {
    pub(super) fn new(key: Option<&Key>) -> Self {
        let blinding = if key.is_some() { Blinding::On } else { Blinding::Off };
        let context = Context { backend: Backend::current(), blinding };
        Self { sum: Point::<C, Portable>::IDENTITY.words(), key: key.cloned(), context }
    }

    pub(super) fn decode(bytes: &[u8], key: Option<&Key>) -> Result<Self, Error> {
        let mut state = Self::new(key);
        state.sum = engine::<C>(state.context.backend).decompress(bytes)?;
        Ok(state)
    }

    pub(super) fn encode(&self, bytes: &mut [u8]) {
        engine::<C>(self.context.backend).compress(&self.sum, self.context.blinding, bytes);
    }

    pub(super) fn is_keyed(&self) -> bool {
        self.key.is_some()
    }

    pub(super) fn update(&mut self, element: &[u8], multiplicity: i64) {
        let engine = engine::<C>(self.context.backend);
        let point = engine.encode(&C::Hash::hash(self.key.as_ref(), element), self.context.blinding);
        engine.add(&mut self.sum, &point, multiplicity);
    }

    /// Takes the elements that `chunks` passes to its argument.
    pub(super) fn update_chunks(&mut self, chunks: &mut dyn FnMut(&mut Sink), multiplicity: i64) {
        let (mut hashes, mut running) = (Vec::new(), None::<Box<dyn Batch<C>>>);
        chunks(&mut |elements| {
            hashes.clear();
            reserve(&mut hashes, elements.len(), self.context.blinding);
            hashes.resize(elements.len(), C::Hash::ZEROS);
            C::Hash::hash_all(self.context.backend, self.key.as_ref(), elements, &mut hashes);
            running.get_or_insert_with(|| batch(self.context, hashes.len())).add(&hashes);
        });
        if self.context.blinding == Blinding::On {
            wipe(&mut hashes);
        }
        if let Some(mut batch) = running {
            engine::<C>(self.context.backend).add(&mut self.sum, &batch.finish(), multiplicity);
        }
    }

    pub(super) fn update_hashes(&mut self, hashes: &[Hash<C>], multiplicity: i64) {
        let mut batch = batch::<C>(self.context, hashes.len());
        hashes.chunks(CHUNK).for_each(|chunk| batch.add(chunk));
        engine::<C>(self.context.backend).add(&mut self.sum, &batch.finish(), multiplicity);
    }

    pub(super) fn combine(&mut self, other: &Self, multiplicity: i64) -> Result<(), Error> {
        if self.key != other.key {
            return Err(Error::KeyMismatch);
        }
        engine::<C>(self.context.backend).add(&mut self.sum, &other.sum, multiplicity);
        Ok(())
    }
}

/// What takes chunks of elements. Being dynamic, it keeps the arithmetic out of callers' generic code.
pub(super) type Sink<'a> = dyn FnMut(&[&[u8]]) + 'a;

pub(super) fn for_each_chunk(elements: &mut impl Iterator<Item: AsRef<[u8]>>, sink: &mut Sink) {
    let mut chunk = Vec::with_capacity(elements.size_hint().0.min(CHUNK));
    let mut more = true;
    while more {
        let mut bytes = 0;
        more = false;
        for element in &mut *elements {
            bytes += element.as_ref().len();
            chunk.push(element);
            if chunk.len() == CHUNK || bytes >= CHUNK_BYTES {
                more = true;
                break;
            }
        }
        if !chunk.is_empty() {
            sink(&chunk.iter().map(AsRef::as_ref).collect::<Vec<_>>());
            chunk.clear();
        }
    }
}
