//! Files, streams and lists behind one way of reading.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use rayon::prelude::*;

use crate::spool::Spool;
use crate::{Digester, Event, Sketch};
use veriset_base::{Error, Result};
use veriset_records::{Batch, Elements, Format, Options, Progress, Recipe, Summary};

/// Enough elements for a batched hash to reach its full speed.
const PIECE: usize = 4096;

/// The elements of a multiset: a file, a list in memory, or any opened [`Elements`].
pub struct Source<'a> {
    pub(crate) name: String,
    pub(crate) recipe: Recipe,
    format: Format,
    /// Opened to learn the recipe, and not yet read.
    opened: Option<Elements>,
    origin: Origin<'a>,
    /// How many elements there are, once that is known.
    count: Option<u64>,
}

enum Origin<'a> {
    Stream,
    File(PathBuf, Box<Options>),
    Stored(Box<dyn Pieces + 'a>),
}

/// Some consecutive elements of a source.
pub(crate) struct Piece<'a> {
    pub(crate) elements: &'a [&'a [u8]],
    /// The line of the element at an index.
    pub(crate) line: &'a dyn Fn(usize) -> u64,
}

/// Elements that can be read in any order, a numbered piece at a time.
pub(crate) trait Pieces: Send + Sync {
    fn count(&self) -> usize;
    fn visit(&self, number: usize, visit: &mut dyn FnMut(Piece<'_>) -> Result<()>) -> Result<()>;
}

impl<'a> Source<'a> {
    /// Opens a file, or standard input for `-`, and reads its header. Fails as [`Elements::open`] does, or if the file
    /// is a sketch.
    pub fn file(path: impl AsRef<Path>, options: &Options) -> Result<Self> {
        let path = path.as_ref();
        if Sketch::is_at(path) {
            return Err(Error::input(format!("{}: this is a sketch, not data", path.display()))
                .with_hint("give a sketch to --from, --expect or `veriset diff`"));
        }
        let mut source = Self::from(Elements::open(path, options)?);
        if path != Path::new("-") && path.is_file() {
            source.origin = Origin::File(path.to_owned(), Box::new(options.clone()));
        }
        Ok(source)
    }

    /// Byte strings in memory. They have the digest of a file with these lines.
    pub fn items<T: AsRef<[u8]> + Sync>(items: &'a [T]) -> Self {
        let origin = Origin::Stored(Box::new(items));
        Self {
            name: "the list".into(),
            recipe: Recipe::lines(),
            format: Format::Lines,
            opened: None,
            origin,
            count: Some(items.len() as u64),
        }
    }

    /// The format in which it is read.
    #[doc(hidden)]
    pub fn format(&self) -> Format {
        self.format
    }

    /// Copies a stream's elements to a temporary file, so that they can be read more than once.
    pub(crate) fn make_repeatable(&mut self, digester: &Digester) -> Result<()> {
        if matches!(self.origin, Origin::Stream) {
            let mut spool = Spool::new()?;
            self.for_each(digester, |piece| spool.push(&piece))?;
            self.origin = Origin::Stored(Box::new(spool));
        }
        Ok(())
    }

    /// How many elements there are. It is known once they have been read.
    pub(crate) fn count(&self) -> u64 {
        self.count.unwrap_or(0)
    }

    /// Reads on every thread, each with a state of its own, and returns the states.
    pub(crate) fn fold<S: Send>(
        &mut self,
        digester: &Digester,
        start: impl Fn() -> S + Sync,
        add: impl Fn(&mut S, Piece<'_>) -> Result<()> + Sync,
    ) -> Result<Vec<S>> {
        if let Origin::Stored(pieces) = &self.origin {
            let (threads, stop) = (rayon::current_num_threads().min(pieces.count()), AtomicBool::new(false));
            let work = |thread| {
                let mut state = start();
                for number in (thread..pieces.count()).step_by(threads).take_while(|_| !stop.load(Ordering::Relaxed)) {
                    let read = self.visit_stored(digester, &**pieces, number, |piece| add(&mut state, piece));
                    read.inspect_err(|_| stop.store(true, Ordering::Relaxed))?;
                }
                Ok(state)
            };
            return (0..threads).into_par_iter().map(work).collect();
        }
        let elements = self.open()?;
        let progress = elements.progress();
        let (states, summary) = elements
            .fold(start, |state, batch| self.visit_batch(digester, &progress, batch, |piece| add(state, piece)))?;
        self.finish(digester, summary).map(|()| states)
    }

    /// Maps pieces on every thread, and visits the results on this one, in order.
    pub(crate) fn map_in_order<T: Send>(
        &mut self,
        digester: &Digester,
        map: impl Fn(Piece<'_>) -> T + Sync,
        mut visit: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        if let Origin::Stored(pieces) = &self.origin {
            let round = 16 * rayon::current_num_threads();
            let work = |number| {
                let mut mapped = None;
                self.visit_stored(digester, &**pieces, number, |piece| {
                    mapped = Some(map(piece));
                    Ok(())
                })?;
                Ok(mapped)
            };
            return (0..pieces.count()).step_by(round).try_for_each(|first| {
                let numbers = first..pieces.count().min(first + round);
                numbers
                    .into_par_iter()
                    .map(work)
                    .collect::<Result<Vec<_>>>()?
                    .into_iter()
                    .flatten()
                    .try_for_each(&mut visit)
            });
        }
        let elements = self.open()?;
        let progress = elements.progress();
        let summary = elements
            .map_in_order(|batch| self.visit_batch(digester, &progress, batch, |piece| Ok(map(piece))), visit)?;
        self.finish(digester, summary)
    }

    /// Reads on this thread, in order.
    pub(crate) fn for_each(
        &mut self,
        digester: &Digester,
        mut visit: impl FnMut(Piece<'_>) -> Result<()>,
    ) -> Result<()> {
        if let Origin::Stored(pieces) = &self.origin {
            return (0..pieces.count())
                .try_for_each(|number| self.visit_stored(digester, &**pieces, number, &mut visit));
        }
        let elements = self.open()?;
        let progress = elements.progress();
        let summary = elements.for_each(|batch| self.visit_batch(digester, &progress, batch, &mut visit))?;
        self.finish(digester, summary)
    }

    pub(crate) fn changed(&self) -> Error {
        Error::unavailable(format!("{}: it changed while it was being compared", self.name))
    }

    fn open(&mut self) -> Result<Elements> {
        match (self.opened.take(), &self.origin) {
            (Some(elements), _) => Ok(elements),
            (None, Origin::File(path, options)) => Ok(Elements::open(path, options)?),
            (None, _) => Err(Error::unavailable(format!("{}: it cannot be read again", self.name))),
        }
    }

    fn visit_batch<T>(
        &self,
        digester: &Digester,
        progress: &Progress,
        batch: &Batch,
        visit: impl FnOnce(Piece<'_>) -> Result<T>,
    ) -> Result<T> {
        digester.tell(Event::Progress { name: &self.name, done: progress.done(), total: progress.total() })?;
        visit(Piece { elements: &batch.iter().collect::<Vec<_>>(), line: &|index| batch.line(index) })
    }

    fn visit_stored(
        &self,
        digester: &Digester,
        pieces: &dyn Pieces,
        number: usize,
        mut visit: impl FnMut(Piece<'_>) -> Result<()>,
    ) -> Result<()> {
        digester.tell(Event::Progress { name: &self.name, done: number as u64, total: Some(pieces.count() as u64) })?;
        pieces.visit(number, &mut visit)
    }

    fn finish(&mut self, digester: &Digester, summary: Summary) -> Result<()> {
        match self.count.replace(summary.count) {
            None => summary.notes.iter().try_for_each(|note| digester.tell(Event::Note(note))),
            Some(count) if count == summary.count => Ok(()),
            Some(_) => Err(self.changed()),
        }
    }
}

impl fmt::Debug for Source<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Source").field("name", &self.name).field("format", &self.format).finish_non_exhaustive()
    }
}

/// A stream, which can be read once. To diff it, its elements are copied to a temporary file.
impl From<Elements> for Source<'_> {
    fn from(elements: Elements) -> Self {
        let (name, recipe, format) = (elements.name().to_owned(), elements.recipe().clone(), elements.format());
        Self { name, recipe, format, opened: Some(elements), origin: Origin::Stream, count: None }
    }
}

impl<T: AsRef<[u8]> + Sync> Pieces for &[T] {
    fn count(&self) -> usize {
        self.len().div_ceil(PIECE)
    }

    fn visit(&self, number: usize, visit: &mut dyn FnMut(Piece<'_>) -> Result<()>) -> Result<()> {
        let elements: Vec<_> = self[number * PIECE..].iter().take(PIECE).map(AsRef::as_ref).collect();
        visit(Piece { elements: &elements, line: &|index| (number * PIECE + index + 1) as u64 })
    }
}
