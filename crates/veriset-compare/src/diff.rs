//! The difference of two multisets.
//!
//! One reading of each side leaves the sketch of their difference, in which equal rows have cancelled. If it is
//! overfull, it says how large the next must be. Decoding gives hashes, and a last reading finds their rows.

use std::fmt;
use std::path::Path;

use veriset_multiset::sketch::SketchError;

use crate::sketch::Sniffed;
use crate::spill::Marks;
use crate::wanted::Wanted;
use crate::{Digest, Digester, Explanation, Sketch, Source, explain};
use veriset_base::{Error, Result};
use veriset_records::{Elements, Input, Options, Recipe};

/// A table for this many fits in a core's cache, so trying it first costs little more than a digest.
const FIRST_CAPACITY: usize = 4096;
/// Past this, about 130 MiB of table, the difference is worked out on disk.
const LARGEST_CAPACITY: usize = 1_500_000;

/// One of the two multisets of a diff. A [`Source`] or a [`Sketch`] converts to it.
#[derive(Debug)]
#[non_exhaustive]
pub enum Side<'a> {
    /// Elements that can be read.
    #[doc(hidden)]
    Source(Box<Source<'a>>),
    /// Elements that are elsewhere.
    #[doc(hidden)]
    Sketch(Box<Sketch>),
}

/// The difference of two sides, which is known in full and confirmed. Its rows are read on demand.
pub struct Diff<'a> {
    digester: Digester,
    /// `None` for a sketch.
    sources: [Option<Source<'a>>; 2],
    tallies: [Tally; 2],
    located: Located,
}

#[expect(clippy::large_enum_variant, reason = "there is one for each diff")]
enum Located {
    ByHash(Wanted),
    /// With the digest of the difference, which the marked rows must have.
    ByPosition([Marks; 2], Digest),
}

/// The counts of one side of a diff.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tally {
    /// All its elements. A sketch from which more was removed than added has a negative count.
    pub count: i64,
    /// Those that the other side lacks, each copy counted.
    pub extra: u64,
}

/// An element of which one side has more copies than the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Difference<'a> {
    /// Whether that side is the first.
    pub in_a: bool,
    /// How many more copies it has.
    pub count: u64,
    /// The element, unless only a sketch has it. For a row, see [`Row::decode`](veriset_records::Row::decode).
    pub element: Option<&'a [u8]>,
    /// The line, row or item number of its first copy on that side, unless that side is a sketch.
    pub line: Option<u64>,
    /// The element's BLAKE2s-256, keyed if the digester is.
    pub hash: [u8; 32],
}

impl Digester {
    /// Finds which elements two sides do not share, with no key column, no sorting and no memory for equal elements.
    ///
    /// With a sketch as a side, more differences than it can hold are an error of the kind
    /// [`Unavailable`](veriset_base::ErrorKind::Unavailable) whose hint names the capacity to try. Two sources may differ in
    /// any number of elements: past about a million, each element takes 40 bytes of a temporary file.
    pub fn diff<'a>(&self, a: impl Into<Side<'a>>, b: impl Into<Side<'a>>) -> Result<Diff<'a>> {
        match (a.into(), b.into()) {
            (Side::Source(a), Side::Source(b)) => self.diff_sources([*a, *b], FIRST_CAPACITY, LARGEST_CAPACITY),
            (Side::Sketch(a), Side::Source(b)) => self.diff_with_sketch(*a, *b, true),
            (Side::Source(a), Side::Sketch(b)) => self.diff_with_sketch(*b, *a, false),
            (Side::Sketch(mut a), Side::Sketch(b)) => {
                self.admit(&a.digest)?;
                let counts = [a.digest.count, b.digest.count];
                a.subtract(&b)?;
                Ok(self.located_by_hash([None, None], counts, a.decode()?))
            }
        }
    }

    fn diff_with_sketch<'a>(&self, mut sketch: Sketch, mut source: Source<'a>, sketch_is_a: bool) -> Result<Diff<'a>> {
        self.check(&source, &sketch.digest).map_err(|error| error.about(format!("{} and the sketch", source.name)))?;
        source.make_repeatable(self)?;
        let sketched = sketch.digest.count;
        self.update(&mut sketch, &mut source, true)?;
        let (read, mut elements) = (source.count() as i64, sketch.decode()?);
        if sketch_is_a {
            return Ok(self.located_by_hash([None, Some(source)], [sketched, read], elements));
        }
        elements.iter_mut().for_each(|(_, count)| *count = -*count);
        Ok(self.located_by_hash([Some(source), None], [read, sketched], elements))
    }

    fn diff_sources<'a>(&self, mut sources: [Source<'a>; 2], mut capacity: usize, largest: usize) -> Result<Diff<'a>> {
        let [a, b] = &mut sources;
        if let Some(cause) = a.recipe.difference(&b.recipe) {
            return Err(Error::input(format!("{} and {} have different recipes: {cause}", a.name, b.name)));
        }
        loop {
            let [a, b] = &mut sources;
            let mut sketch = self.empty_sketch(a, capacity, None)?;
            for (source, subtract) in [(&mut *a, false), (&mut *b, true)] {
                source.make_repeatable(self)?;
                self.update(&mut sketch, source, subtract)?;
            }
            let (counts, digest) = ([a.count() as i64, b.count() as i64], sketch.digest.clone());
            match sketch.decode() {
                Ok(elements) => return Ok(self.located_by_hash(sources.map(Some), counts, elements)),
                Err(SketchError::Overfull { capacity_to_try, .. }) if capacity_to_try <= largest as u64 => {
                    capacity = capacity_to_try as usize;
                }
                Err(SketchError::Overfull { .. }) => {
                    let marks = Marks::find(self, &mut sources)?;
                    let tallies = [0, 1].map(|side| Tally { count: counts[side], extra: marks[side].extra() });
                    let located = Located::ByPosition(marks, digest);
                    return Ok(Diff { digester: self.clone(), sources: sources.map(Some), tallies, located });
                }
                Err(error) => return Err(error.into()),
            }
        }
    }

    fn located_by_hash<'a>(
        &self,
        sources: [Option<Source<'a>>; 2],
        counts: [i64; 2],
        elements: Vec<([u8; 32], i64)>,
    ) -> Diff<'a> {
        let mut tallies = counts.map(|count| Tally { count, extra: 0 });
        for &(_, count) in &elements {
            let extra = &mut tallies[usize::from(count < 0)].extra;
            *extra = extra.saturating_add(count.unsigned_abs());
        }
        Diff { digester: self.clone(), sources, tallies, located: Located::ByHash(Wanted::new(elements)) }
    }
}

impl Diff<'_> {
    /// Whether the sides hold the same multiset.
    pub fn is_equal(&self) -> bool {
        self.tallies.iter().all(|tally| tally.extra == 0)
    }

    /// The counts of the first side and of the second.
    pub fn tallies(&self) -> [Tally; 2] {
        self.tallies
    }

    /// Whether the elements that [`for_each`](Self::for_each) gives are rows, and not lines.
    pub fn has_rows(&self) -> bool {
        self.sources.iter().flatten().map(|source| &source.recipe).any(Recipe::is_rows)
    }

    /// Reads the sides again and visits each differing element once, on this thread: first those found in the first
    /// side, in its order, then those found in the second, then those that only a sketch has.
    ///
    /// The list is that of the sides as they were compared. If a file has since changed its number of elements or lost
    /// a differing one, this fails; but against a sketch, a lost element is visited with its hash alone.
    pub fn for_each(&mut self, mut visit: impl FnMut(Difference<'_>) -> Result<()>) -> Result<()> {
        match &self.located {
            Located::ByHash(wanted) => wanted.visit(&self.digester, &mut self.sources, &mut visit),
            Located::ByPosition(marks, digest) => {
                Marks::visit(marks, &self.digester, self.sources.iter_mut().flatten(), digest, &mut visit)
            }
        }
    }

    /// If both sides are tables and over a twentieth of each one's rows differ, reads them again to name the columns
    /// at fault, and the options that would settle those that are only spelled differently.
    pub fn explain(&mut self) -> Result<Option<Explanation>> {
        let is_widespread = self.tallies.iter().all(|tally| tally.extra > tally.count.unsigned_abs() / 20);
        match &mut self.sources {
            [Some(a), Some(b)] if is_widespread && a.recipe.is_rows() => {
                explain::explain(&self.digester, [a, b]).map(Some)
            }
            _ => Ok(None),
        }
    }
}

impl Side<'_> {
    /// Opens a file, a pipe, or standard input for `-`, as a sketch if it is one and otherwise as a source. Fails
    /// as [`Sketch::read`] or [`Source::file`] does.
    pub fn open(path: impl AsRef<Path>, options: &Options) -> Result<Self> {
        let path = path.as_ref();
        Ok(match Sniffed::open(path)? {
            Sniffed::Sketch(sketch) => Self::Sketch(sketch),
            Sniffed::OtherFile => Source::file(path, options)?.into(),
            Sniffed::OtherStream(name, stream) => {
                Source::from(Elements::open(Input::stream(name, stream), options)?).into()
            }
        })
    }
}

impl fmt::Debug for Diff<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Diff").field("tallies", &self.tallies).finish_non_exhaustive()
    }
}

impl<'a> From<Source<'a>> for Side<'a> {
    fn from(source: Source<'a>) -> Self {
        Self::Source(Box::new(source))
    }
}

impl From<Sketch> for Side<'_> {
    fn from(sketch: Sketch) -> Self {
        Self::Sketch(Box::new(sketch))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    /// The first sketch decodes; a larger one does; none is allowed to.
    const ROUTES: [(usize, usize); 3] = [(FIRST_CAPACITY, 0), (1, LARGEST_CAPACITY), (1, 0)];

    #[test]
    fn every_route_gives_the_model() {
        for seed in 0..6 {
            let mut random = StdRng::seed_from_u64(seed);
            let mut draw =
                || (0..random.random_range(0..9000)).map(|_| random.random_range(0..2000).to_string()).collect();
            let sides: [Vec<String>; 2] = [draw(), draw()];
            let mut excess = BTreeMap::new();
            for (items, sign) in sides.iter().zip([1, -1]) {
                items.iter().for_each(|item| *excess.entry(item).or_insert(0i64) += sign);
            }
            let mut expected = Vec::new();
            for (items, in_a) in sides.iter().zip([true, false]) {
                for (item, line) in items.iter().zip(1..) {
                    if excess[item] != 0 && (excess[item] > 0) == in_a {
                        let count = excess.insert(item, 0).unwrap().unsigned_abs();
                        expected.push((in_a, count, item.clone().into_bytes(), line));
                    }
                }
            }
            for (first, largest) in ROUTES {
                let sources = sides.each_ref().map(|items| Source::items(items));
                let mut diff = Digester::new().diff_sources(sources, first, largest).unwrap();
                assert_eq!(matches!(diff.located, Located::ByPosition(..)), (first, largest) == (1, 0));
                let mut found = Vec::new();
                diff.for_each(|d| {
                    found.push((d.in_a, d.count, d.element.unwrap().to_vec(), d.line.unwrap()));
                    Ok(())
                })
                .unwrap();
                assert_eq!(found, expected);
                let extra = |in_a| expected.iter().filter(|found| found.0 == in_a).map(|found| found.1).sum::<u64>();
                assert_eq!(diff.tallies().map(|tally| tally.extra), [extra(true), extra(false)]);
            }
        }
    }

    #[test]
    fn a_file_that_changes_between_readings_gives_no_answer() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("lines");
        let lines: String = (0..500).map(|n| format!("{n}\n")).collect();
        for (first, largest) in ROUTES {
            for changed in [lines.replace("499", "x"), lines.clone() + "more\n"] {
                std::fs::write(&path, &lines).unwrap();
                let sources = [Source::file(&path, &Options::default()).unwrap(), Source::items(&["0"])];
                let mut diff = Digester::new().diff_sources(sources, first, largest).unwrap();
                std::fs::write(&path, changed).unwrap();
                assert!(diff.for_each(|_| Ok(())).unwrap_err().to_string().contains("changed while"));
            }
        }
    }
}
