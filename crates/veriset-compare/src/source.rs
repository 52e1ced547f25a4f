//! Files, streams and lists behind one way of reading.

use std::fmt;
use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use rayon::prelude::*;
use veriset_base::{Error, Result};
use veriset_records::{Batch, Elements, Format, Input, Options, Progress, Recipe, Summary};

use crate::cause::Cause;
use crate::sketch::Sketch;
use crate::spool::{Piece, Pieces, Spool};
use crate::verdict::Origin;
use crate::watch::{Event, Watcher};

/// Enough elements for a batched hash to reach its full speed.
const PIECE: usize = 4096;

/// The elements of a multiset: a file, a list in memory, or any opened [`Elements`].
pub struct Source<'a> {
    pub(crate) name: String,
    pub(crate) recipe: Recipe,
    /// The names of the columns that are read, if a header or a schema gives them.
    pub(crate) columns: Vec<String>,
    pub(crate) origin: Origin,
    format: Format,
    /// Opened to learn the recipe, and not yet read.
    opened: Option<Elements>,
    supply: Supply<'a>,
    /// How many elements there are, once that is known.
    count: Option<u64>,
}

/// Where another reading gets the elements.
enum Supply<'a> {
    Stream,
    /// The lock is there only because an `Input` is not `Sync`.
    Files(Mutex<Input>, Box<Options>),
    Stored(Box<dyn Pieces + 'a>),
}

impl<'a> Source<'a> {
    /// Opens a file, a folder, or standard input for `-`. Fails as [`open`](Self::open) does.
    pub fn file(path: impl AsRef<Path>, options: &Options) -> Result<Self> {
        Self::open(path.as_ref().into(), options)
    }

    /// Opens an input and reads its header. Fails as [`Elements::open`] does, or if the input is a sketch.
    pub fn open(input: Input, options: &Options) -> Result<Self> {
        let again = input.try_clone();
        let files = input.try_clone().and_then(|input| input.into_files().ok()).unwrap_or_default();
        if let Some(sketch) = files.iter().find(|file| file.path().is_some_and(Sketch::is_at)) {
            let error = Error::input("this is a sketch, not data").about(sketch.name());
            return Err(error.with_hint("a sketch can be added as a digest is, expected, or given as a side of a diff"));
        }
        let mut source = Self::from(Elements::open(input, options)?);
        if let Some(input) = again {
            source.supply = Supply::Files(input.into(), Box::new(options.clone()));
        }
        Ok(source)
    }

    /// Byte strings in memory. They have the digest of a file with these lines.
    pub fn items<T: AsRef<[u8]> + Sync>(items: &'a [T]) -> Self {
        Self {
            name: "the list".into(),
            recipe: Recipe::lines(),
            columns: Vec::new(),
            origin: Origin { list: true, ..Origin::default() },
            format: Format::Lines,
            opened: None,
            supply: Supply::Stored(Box::new(items)),
            count: Some(items.len() as u64),
        }
    }

    /// The format in which it is read. An Arrow table counts as Parquet.
    pub fn format(&self) -> Format {
        self.format
    }

    /// Whether its elements are rows, and not lines.
    pub fn has_rows(&self) -> bool {
        self.recipe.is_rows()
    }

    /// The same files, opened without [`Options::exact`], unless they cannot be read again.
    pub(crate) fn without_exact(&self) -> Option<Result<Source<'static>>> {
        let Supply::Files(input, options) = &self.supply else { return None };
        let mut options = Options::clone(options);
        options.exact = false;
        Some(Source::open(input.lock().ok()?.try_clone()?, &options))
    }

    /// Copies a stream's elements to a temporary file, so that they can be read more than once.
    pub(crate) fn make_repeatable(&mut self, watcher: &Watcher) -> Result<()> {
        if matches!(self.supply, Supply::Stream) {
            let mut spool = Spool::new()?;
            self.for_each(watcher, |piece| spool.push(&piece))?;
            self.supply = Supply::Stored(Box::new(spool));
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
        watcher: &Watcher,
        start: impl Fn() -> S + Sync,
        add: impl Fn(&mut S, Piece<'_>) -> Result<()> + Sync,
    ) -> Result<Vec<S>> {
        if let Supply::Stored(pieces) = &self.supply {
            let (threads, stop) = (rayon::current_num_threads().min(pieces.count()), AtomicBool::new(false));
            let work = |thread| {
                let mut state = start();
                for number in (thread..pieces.count()).step_by(threads).take_while(|_| !stop.load(Ordering::Relaxed)) {
                    let read = self.visit_stored(watcher, &**pieces, number, |piece| add(&mut state, piece));
                    read.inspect_err(|_| stop.store(true, Ordering::Relaxed))?;
                }
                Ok(state)
            };
            return (0..threads).into_par_iter().map(work).collect();
        }
        let elements = self.reopen()?;
        let progress = elements.progress();
        let (states, summary) = elements
            .fold(start, |state, batch| self.visit_batch(watcher, &progress, batch, |piece| add(state, piece)))?;
        self.finish(watcher, summary).map(|()| states)
    }

    /// Maps pieces on every thread, and visits the results on this one, in order.
    pub(crate) fn map_in_order<T: Send>(
        &mut self,
        watcher: &Watcher,
        map: impl Fn(Piece<'_>) -> T + Sync,
        mut visit: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        if let Supply::Stored(pieces) = &self.supply {
            let round = 16 * rayon::current_num_threads();
            let work = |number| {
                let mut mapped = None;
                self.visit_stored(watcher, &**pieces, number, |piece| {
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
        let elements = self.reopen()?;
        let progress = elements.progress();
        let summary = elements
            .map_in_order(|batch| self.visit_batch(watcher, &progress, batch, |piece| Ok(map(piece))), visit)?;
        self.finish(watcher, summary)
    }

    /// Reads on this thread, in order.
    pub(crate) fn for_each(&mut self, watcher: &Watcher, mut visit: impl FnMut(Piece<'_>) -> Result<()>) -> Result<()> {
        if let Supply::Stored(pieces) = &self.supply {
            return (0..pieces.count())
                .try_for_each(|number| self.visit_stored(watcher, &**pieces, number, &mut visit));
        }
        let elements = self.reopen()?;
        let progress = elements.progress();
        let summary = elements.for_each(|batch| self.visit_batch(watcher, &progress, batch, &mut visit))?;
        self.finish(watcher, summary)
    }

    pub(crate) fn changed(&self) -> Error {
        Cause::Changed { name: self.name.clone() }.into()
    }

    fn reopen(&mut self) -> Result<Elements> {
        match (self.opened.take(), &self.supply) {
            (Some(elements), _) => Ok(elements),
            (None, Supply::Files(input, options)) => Ok(Elements::open(
                input.lock().ok().and_then(|input| input.try_clone()).ok_or_else(|| self.changed())?,
                options,
            )?),
            (None, _) => Err(Error::unavailable(format!("{}: it cannot be read again", self.name))),
        }
    }

    fn visit_batch<T>(
        &self,
        watcher: &Watcher,
        progress: &Progress,
        batch: &Batch,
        visit: impl FnOnce(Piece<'_>) -> Result<T>,
    ) -> Result<T> {
        watcher.tell(Event::Progress { name: &self.name, done: progress.done(), total: progress.total() })?;
        visit(Piece { elements: &batch.iter().collect::<Vec<_>>(), line: &|index| batch.line(index) })
    }

    fn visit_stored(
        &self,
        watcher: &Watcher,
        pieces: &dyn Pieces,
        number: usize,
        mut visit: impl FnMut(Piece<'_>) -> Result<()>,
    ) -> Result<()> {
        watcher.tell(Event::Progress { name: &self.name, done: number as u64, total: Some(pieces.count() as u64) })?;
        pieces.visit(number, &mut visit)
    }

    fn finish(&mut self, watcher: &Watcher, summary: Summary) -> Result<()> {
        (self.origin.columns, self.origin.empty_rows) = (summary.columns, summary.empty_rows as i64);
        match self.count.replace(summary.count) {
            None => summary.notes.iter().try_for_each(|note| watcher.tell(Event::Note(note))),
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
        let typed = matches!(format, Format::Parquet | Format::Json | Format::Jsonl);
        let (columns, origin) = (elements.selected().to_vec(), Origin { file: true, typed, ..Origin::default() });
        Self { name, recipe, columns, origin, format, opened: Some(elements), supply: Supply::Stream, count: None }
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
