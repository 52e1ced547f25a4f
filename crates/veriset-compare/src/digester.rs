//! Digests and sketches of sources.

use std::fmt;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use veriset_multiset::sketch::Table;
use veriset_multiset::{Backend, Gls254, Key, MultisetHash, hash_elements};

use crate::digest::{Method, label};
use crate::{Algorithm, Digest, Secret, Sketch, Source};
use veriset_base::{Error, Result};

/// Threads have a sketch table each while these fit in this many bytes, and otherwise take turns.
const TABLES_BYTES: usize = 16 << 20;

/// Makes digests, sketches and diffs. It works on all the threads of the current rayon pool.
#[derive(Clone, Default)]
pub struct Digester {
    algorithm: Algorithm,
    allow_weak: bool,
    secret: Option<Secret>,
    watcher: Option<Arc<Watcher>>,
}

type Watcher = dyn Fn(Event<'_>) -> ControlFlow<()> + Send + Sync;

/// What a [watcher](Digester::watch) is told.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// A reading has come this far. A diff reads each side more than once.
    #[non_exhaustive]
    Progress {
        /// What is being read.
        name: &'a str,
        /// The work done, in a unit that depends on the source.
        done: u64,
        /// The whole work in that unit, where it is known.
        total: Option<u64>,
    },
    /// A remark for the user, such as on skipped rows.
    Note(&'a str),
}

impl Digester {
    /// A digester for `ecmh-gls254`, without a secret.
    pub fn new() -> Self {
        Self::default()
    }

    /// Chooses the algorithm of digests. Sketches and diffs work with the default only.
    #[must_use]
    pub fn algorithm(self, algorithm: Algorithm) -> Self {
        Self { algorithm, ..self }
    }

    /// Permits an algorithm that [is weak](Algorithm::is_weak).
    #[must_use]
    pub fn allow_weak(self, allow_weak: bool) -> Self {
        Self { allow_weak, ..self }
    }

    /// Keys everything with a secret, without which nobody can test a guess of the data against a digest.
    #[must_use]
    pub fn secret(self, secret: Secret) -> Self {
        Self { secret: Some(secret), ..self }
    }

    /// Has `watcher` called from the working threads, every few thousand elements and with each note. If it returns
    /// [`ControlFlow::Break`], the call under way fails with [`ErrorKind::Unavailable`](veriset_base::ErrorKind::Unavailable).
    #[must_use]
    pub fn watch(self, watcher: impl Fn(Event<'_>) -> ControlFlow<()> + Send + Sync + 'static) -> Self {
        Self { watcher: Some(Arc::new(watcher)), ..self }
    }

    /// The digest of a source. Fails if it cannot be read to its end, or the algorithm is weak and not allowed.
    pub fn digest(&self, mut source: Source<'_>) -> Result<Digest> {
        let mut digest = self.empty_digest(&source)?;
        let start = || self.algorithm.start(self.key());
        let states = source.fold(self, start, |state, piece| {
            state.insert(piece.elements);
            Ok(())
        })?;
        let mut sum = self.algorithm.start(None);
        states.iter().try_for_each(|state| sum.combine(&state.encoded(), false))?;
        (digest.state, digest.count) = (sum.encoded(), source.count() as i64);
        Ok(digest)
    }

    /// The sketch of a source, for up to `capacity` distinct differing elements.
    ///
    /// Sketches that are to be added or compared with each other need the same capacity and seed. Without a seed a
    /// random one is drawn, so that nobody can have chosen elements to make decoding fail.
    ///
    /// Fails as [`digest`](Self::digest) does, for a capacity outside 1 to 10,000,000, or with another algorithm than
    /// the default.
    pub fn sketch(&self, mut source: Source<'_>, capacity: usize, seed: Option<u64>) -> Result<Sketch> {
        let mut sketch = self.empty_sketch(&source, capacity, seed)?;
        self.update(&mut sketch, &mut source, false)?;
        Ok(sketch)
    }

    /// Fails unless a digest of `source` could be compared with `other`. It reads nothing.
    #[doc(hidden)]
    pub fn check(&self, source: &Source<'_>, other: &Digest) -> Result<()> {
        self.empty_digest(source)?.method.require(&other.method)
    }

    /// Fails unless `digest` has this digester's algorithm, and its secret if it has one.
    #[doc(hidden)]
    pub fn admit(&self, digest: &Digest) -> Result<()> {
        self.check_settings()?;
        let key_id = self.key().map(Key::id).or(digest.method.key_id);
        Method { algorithm: self.algorithm, key_id, ..digest.method.clone() }.require(&digest.method)
    }

    pub(crate) fn empty_sketch(&self, source: &Source<'_>, capacity: usize, seed: Option<u64>) -> Result<Sketch> {
        if self.algorithm != Algorithm::default() {
            return Err(Error::input(format!(
                "sketches and diffs use {}, not {}",
                Algorithm::default(),
                self.algorithm
            )));
        }
        Ok(Sketch { digest: self.empty_digest(source)?, table: Table::new(capacity, seed.map_or_else(random, Ok)?)? })
    }

    /// Adds a source's elements to a sketch, or subtracts them. A failure spoils the sketch.
    pub(crate) fn update(&self, sketch: &mut Sketch, source: &mut Source<'_>, subtract: bool) -> Result<()> {
        let mut digest = self.empty_digest(source)?;
        sketch.digest.method.require(&digest.method)?;
        let copies = (TABLES_BYTES / Table::encoded_len(sketch.capacity())).clamp(1, rayon::current_num_threads());
        let mut others =
            (1..copies).map(|_| Table::new(sketch.capacity(), sketch.seed())).collect::<Result<Vec<_>, _>>()?;
        let tables: Vec<_> = others.iter_mut().chain([&mut sketch.table]).map(Mutex::new).collect();
        let workers = AtomicUsize::new(0);
        let start =
            || (Gls254::with_key(self.key()), Vec::new(), &tables[workers.fetch_add(1, Ordering::Relaxed) % copies]);
        let states = source.fold(self, start, |(sum, hashes, table), piece| {
            self.hash(piece.elements, hashes);
            sum.update_hashes(hashes, 1);
            table.lock().unwrap_or_else(PoisonError::into_inner).update(hashes, if subtract { -1 } else { 1 });
            Ok(())
        })?;
        let mut sum = Gls254::with_key(self.key());
        states.into_iter().try_for_each(|(share, ..)| sum.union(&share)).map_err(Error::input)?;
        others.iter().try_for_each(|other| sketch.table.union(other))?;
        (digest.state, digest.count) = (sum.encode(), source.count() as i64);
        sketch.digest.combine(&digest, subtract)
    }

    /// Sets `hashes` to the hashes by which a sketch knows these elements.
    pub(crate) fn hash(&self, elements: &[&[u8]], hashes: &mut Vec<[u8; 32]>) {
        hashes.resize(elements.len(), [0; 32]);
        hash_elements(self.key(), elements, hashes);
    }

    pub(crate) fn key(&self) -> Option<&Key> {
        self.secret.as_ref().map(|secret| &secret.0)
    }

    pub(crate) fn tell(&self, event: Event<'_>) -> Result<()> {
        match &self.watcher {
            Some(watcher) if watcher(event).is_break() => Err(Error::unavailable("cancelled")),
            _ => Ok(()),
        }
    }

    fn empty_digest(&self, source: &Source<'_>) -> Result<Digest> {
        self.check_settings()?;
        let key_id = self.key().map(Key::id);
        Ok(Digest::empty(Method { algorithm: self.algorithm, recipe: label(&source.recipe), key_id }))
    }

    fn check_settings(&self) -> Result<()> {
        Backend::from_env().map_err(Error::input)?;
        if self.algorithm.is_weak() && !self.allow_weak {
            let (name, bits) = (self.algorithm, self.algorithm.security_bits());
            return Err(Error::input(format!(
                "{name} has only {bits} bits of security, and 112 are the least accepted"
            ))
            .with_hint("give --allow-weak to use it anyway"));
        }
        Ok(())
    }
}

impl fmt::Debug for Digester {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Digester")
            .field("algorithm", &self.algorithm)
            .field("secret", &self.secret)
            .finish_non_exhaustive()
    }
}

pub(crate) fn random() -> Result<u64> {
    getrandom::u64().map_err(|error| Error::unavailable(format!("no randomness is to be had: {error}")))
}
