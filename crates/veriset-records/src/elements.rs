//! A file as a multiset of byte strings.

use std::sync::atomic::{AtomicBool, Ordering};

use rayon::prelude::*;

use crate::batch::{Sink, Skipped};
use crate::chunks::Chunk;
use crate::plan::Plan;
use crate::source::{self, Opened};
use crate::{Batch, Error, Format, Input, Options, Progress, Recipe, Result};

/// An opened file, to be read as elements: each line's bytes, or each row's canonical encoding.
///
/// Memory is bounded by the number of threads and the longest row, whatever the size of the file.
pub struct Elements {
    name: String,
    format: Format,
    recipe: Recipe,
    progress: Progress,
    pub(crate) opened: Opened,
}

/// What a complete reading found.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Summary {
    /// How many elements or entries were given.
    pub count: u64,
    /// Remarks for the user, such as on skipped rows. Each starts with the file's name.
    pub notes: Vec<String>,
}

impl Elements {
    /// Opens the input and reads its header.
    pub fn open(input: impl Into<Input>, options: &Options) -> Result<Self> {
        Self::with_plan(input.into(), options, &Plan::new(options)?)
    }

    /// The input's name in messages.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The format in which it is read. An Arrow table counts as Parquet.
    pub fn format(&self) -> Format {
        self.format
    }

    /// How its elements are made.
    pub fn recipe(&self) -> &Recipe {
        &self.recipe
    }

    /// The names in the header or schema, trimmed, in the file's order and case. Lines and JSON have none.
    pub fn columns(&self) -> &[String] {
        &self.opened.header
    }

    /// A gauge that follows the reading.
    pub fn progress(&self) -> Progress {
        self.progress.clone()
    }

    /// Reads on all the threads of the current rayon pool. Each thread makes a state with `start` and passes it to
    /// `add` with every batch that it parses. Batches come in no particular order. The states are returned.
    ///
    /// Reading stops at the first error. Of several faults in the file, the earliest is reported.
    pub fn fold<S: Send, E: From<Error> + Send>(
        self,
        start: impl Fn() -> S + Sync,
        add: impl Fn(&mut S, &Batch) -> Result<(), E> + Sync,
    ) -> Result<(Vec<S>, Summary), E> {
        let stop = AtomicBool::new(false);
        let work = |_| {
            let mut state = start();
            let share = self.work(&stop, |batch| add(&mut state, batch));
            (state, share)
        };
        let (states, shares) = (0..rayon::current_num_threads()).into_par_iter().with_max_len(1).map(work).unzip();
        Ok((states, self.finish(shares)?))
    }

    /// Reads on this thread, and passes each batch to `visit` in the file's order.
    pub fn for_each<E: From<Error>>(self, visit: impl FnMut(&Batch) -> Result<(), E>) -> Result<Summary, E> {
        let share = self.work(&AtomicBool::new(false), visit);
        self.finish(vec![share])
    }

    pub(crate) fn with_plan(input: Input, options: &Options, plan: &Plan) -> Result<Self> {
        let format = source::format_of(&input, options);
        let Input { name, origin } = input;
        let mut progress = Progress::default();
        let opened = source::open(origin, format, options, plan, &mut progress)
            .map_err(|error| error.in_file(&name, source::unit_of(format)))?;
        Ok(Self { recipe: opened.recipe(format, plan), name, format, progress, opened })
    }

    fn work<E>(&self, stop: &AtomicBool, mut visit: impl FnMut(&Batch) -> Result<(), E>) -> Share<E> {
        let mut refusal = None;
        let read = self.drain(stop, &mut |batch| {
            visit(batch).map_err(|error| {
                refusal = Some(error);
                Error::new("stopped by the caller")
            })
        });
        Share { read, refusal }
    }

    fn drain(&self, stop: &AtomicBool, deliver: &mut dyn FnMut(&Batch) -> Result<()>) -> Result<(u64, Skipped)> {
        let (mut chunk, mut sink) = (Chunk::default(), Sink::new(deliver));
        let mut read = || {
            while !stop.load(Ordering::Relaxed) && self.opened.source.step(&mut chunk, &mut sink)? {}
            sink.flush()
        };
        read().inspect_err(|_| stop.store(true, Ordering::Relaxed))?;
        Ok((sink.count, sink.skipped))
    }

    fn finish<E: From<Error>>(self, shares: Vec<Share<E>>) -> Result<Summary, E> {
        let (mut count, mut skipped, mut faults) = (0, Skipped::default(), Vec::new());
        for share in shares {
            match (share.refusal, share.read) {
                (Some(refusal), _) => return Err(refusal),
                (None, Err(fault)) => faults.push(fault),
                (None, Ok((read, passed))) => {
                    count += read;
                    skipped.merge(passed);
                }
            }
        }
        // Pieces are taken in order and each is parsed to its end, so the earliest fault is among these.
        let mut notes = self.opened.notes;
        match faults.into_iter().min_by_key(|fault| fault.line().unwrap_or(u64::MAX)) {
            Some(fault) => Err(fault),
            None => self.opened.source.finish(count, &mut notes),
        }
        .map_err(|error| error.in_file(&self.name, source::unit_of(self.format)))?;
        notes.extend(skipped.note("empty row"));
        Ok(Summary { count, notes: notes.iter().map(|note| format!("{}: {note}", self.name)).collect() })
    }
}

/// One thread's part of a reading.
struct Share<E> {
    read: Result<(u64, Skipped)>,
    /// The caller's own error, if that stopped the thread.
    refusal: Option<E>,
}
