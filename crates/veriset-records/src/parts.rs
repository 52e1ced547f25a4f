//! Several files, read one after another as one table.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use veriset_base::{Setting, advice};

use crate::batch::{Places, Sink};
use crate::chunks::Chunk;
use crate::error::{Error, Result};
use crate::input::{Input, Progress};
use crate::open;
use crate::options::Options;
use crate::plan::Plan;
use crate::recipe::Recipe;
use crate::shape::Shape;
use crate::source::{Opened, Source, unit_of};

struct Parts {
    queue: Mutex<Queue>,
    options: Options,
    plan: Plan,
    /// The name and the recipe of the first file, which the others must share.
    first: (String, Recipe),
    shapes: BTreeMap<String, Shape>,
    notes: Mutex<Vec<String>>,
    progress: Progress,
}

struct Queue {
    current: Option<Arc<Part>>,
    rest: std::vec::IntoIter<(usize, Input)>,
}

struct Part {
    number: usize,
    name: String,
    unit: &'static str,
    opened: Opened,
    recipe: Recipe,
    count: AtomicU64,
}

pub(crate) fn open(files: Vec<Input>, options: &Options, plan: &Plan, progress: &mut Progress) -> Result<Opened> {
    progress.total = Some(files.len() as u64);
    let mut rest = files.into_iter().enumerate();
    let next = rest.next().ok_or_else(|| Error::new("there are no files to read"))?;
    let (format, mut first) = (options.format_of(&next.1), Part::open(next, options, plan, &BTreeMap::new())?);
    let rest: Vec<_> = rest.collect();
    for input in rest.iter().filter_map(|(_, input)| input.try_clone()) {
        if first.opened.untyped.is_empty() {
            break;
        }
        let later = Part::open((0, input), options, plan, &BTreeMap::new())?.opened;
        first.opened.take_types(&later.shapes, &later.untyped);
    }
    first.recipe = first.opened.recipe(format, plan);
    let (header, shapes, untyped) =
        (first.opened.header.clone(), first.opened.shapes.clone(), first.opened.untyped.clone());
    let parts = Parts {
        first: (first.name.clone(), first.recipe.clone()),
        shapes: shapes.clone(),
        queue: Mutex::new(Queue { current: Some(Arc::new(first)), rest: rest.into_iter() }),
        options: options.clone(),
        plan: plan.clone(),
        notes: Mutex::default(),
        progress: progress.clone(),
    };
    Ok(Opened { header, shapes, untyped, ..Opened::new(parts) })
}

impl Part {
    /// Its columns that are all null take their types from `shapes`.
    fn open(
        (number, input): (usize, Input),
        options: &Options,
        plan: &Plan,
        shapes: &BTreeMap<String, Shape>,
    ) -> Result<Self> {
        let (name, format) = (input.name.clone(), options.format_of(&input));
        let unit = unit_of(format);
        let opened = open::file(input, options, plan, &mut Progress::default());
        let mut opened = opened.map_err(|error| error.in_file(&name, unit))?;
        opened.take_types(shapes, &BTreeSet::new());
        Ok(Self { number, name, unit, recipe: opened.recipe(format, plan), opened, count: AtomicU64::new(0) })
    }
}

impl Parts {
    fn current(&self, chunk: &mut Chunk, places: Option<&Places>) -> Result<Option<Arc<Part>>> {
        // A poisoned lock means that another thread's panic is on its way to the caller.
        let Ok(mut queue) = self.queue.lock() else { return Ok(None) };
        if queue.current.is_none()
            && let Some(next) = queue.rest.find(|(number, _)| places.is_none_or(|places| places.contains_key(number)))
        {
            chunk.part = next.0;
            let (part, (first, recipe)) = (Part::open(next, &self.options, &self.plan, &self.shapes)?, &self.first);
            if let Some(how) = recipe.difference(&part.recipe) {
                let cause = format!("{first} and {} are not parts of one table: {how}", part.name);
                return Err(Error::new(cause).with_advice(advice![
                    "name only the table's files, or read all alike with ",
                    Setting::any("format"),
                    " or ",
                    Setting::any("types"),
                ]));
            }
            queue.current = Some(Arc::new(part));
        }
        Ok(queue.current.clone())
    }

    fn close(&self, part: Part) -> Result<()> {
        let Part { name, unit, opened: Opened { source, mut notes, .. }, count, .. } = part;
        source.finish(count.into_inner(), &mut notes).map_err(|error| error.in_file(&name, unit))?;
        if let Ok(mut all) = self.notes.lock() {
            all.extend(notes.iter().map(|note| format!("{name}: {note}")));
        }
        self.progress.advance(1);
        Ok(())
    }
}

impl Source for Parts {
    fn step(&self, chunk: &mut Chunk, sink: &mut Sink<'_>) -> Result<bool> {
        while let Some(part) = self.current(chunk, sink.places)? {
            (chunk.part, sink.batch.part) = (part.number, part.number);
            let before = sink.count;
            let stepped = part.opened.source.step(chunk, sink).map_err(|error| error.in_file(&part.name, part.unit))?;
            sink.flush()?;
            part.count.fetch_add(sink.count - before, Ordering::Relaxed);
            if !stepped && let Ok(mut queue) = self.queue.lock() {
                queue.current.take_if(|current| Arc::ptr_eq(current, &part));
            }
            // The last thread to leave a file makes the checks that need all of it.
            if let Some(part) = Arc::into_inner(part).filter(|_| sink.places.is_none()) {
                self.close(part)?;
            }
            if stepped {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// A remark on one file usually holds for thousands, so only the first few are passed on.
    fn finish(&self, _: u64, notes: &mut Vec<String>) -> Result<()> {
        const MOST: usize = 5;
        let mut all = self.notes.lock().map(|mut all| std::mem::take(&mut *all)).unwrap_or_default();
        all.sort();
        let more = all.len().saturating_sub(MOST);
        notes.extend(all.into_iter().take(MOST));
        notes.extend((more > 0).then(|| format!("{more} more notes on its files are left out")));
        Ok(())
    }
}
