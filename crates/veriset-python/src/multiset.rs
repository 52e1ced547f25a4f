//! Digests, sketches and diffs.

use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::types::PyList;
use veriset::Result;
use veriset::multiset::{self, Algorithm, Cause, Difference, Event, Side, Source, Sum, Term};
use veriset::records::{self, Input, Row};

use crate::data::{Data, Options, Pump};
use crate::job::{self, Control};
use crate::{exception, hints};

#[pyclass(frozen, module = "veriset._native")]
struct Secret(multiset::Secret);

#[pyclass(frozen, module = "veriset._native")]
struct Digest(multiset::Digest);

#[pyclass(frozen, module = "veriset._native")]
struct Sketch(multiset::Sketch);

/// The settings of one call.
#[pyclass(frozen, module = "veriset._native")]
struct Digester {
    digester: multiset::Digester,
    options: records::Options,
    threads: usize,
}

/// A [`Digester`] on the working thread.
struct Reader<'a> {
    digester: multiset::Digester,
    options: records::Options,
    control: &'a Control,
}

enum Operand {
    Data(Data),
    Files(Vec<PathBuf>),
    Sketch(Box<multiset::Sketch>),
}

#[derive(IntoPyObject)]
enum Element {
    Line(Vec<u8>),
    /// The column, kind and text of each cell.
    Row(Vec<(String, &'static str, String)>),
}

#[derive(IntoPyObject)]
struct Found(bool, u64, Option<Element>, Option<u64>, [u8; 32]);

/// The differences, how many elements only each side has, what explains them, the verdict, and whether it is "equal".
#[derive(IntoPyObject)]
struct Report(Vec<Found>, u64, u64, Vec<String>, String, bool);

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("ALGORITHMS", Algorithm::all().iter().map(|algorithm| algorithm.name()).collect::<Vec<_>>())?;
    module.add_class::<Secret>()?;
    module.add_class::<Digest>()?;
    module.add_class::<Sketch>()?;
    module.add_class::<Digester>()
}

#[pymethods]
impl Secret {
    #[new]
    fn new(material: &[u8]) -> PyResult<Self> {
        multiset::Secret::from_bytes(material).map(Self).map_err(exception)
    }

    #[staticmethod]
    fn read(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        job::run(py, move |_| multiset::Secret::read(path)).map(Self)
    }
}

#[pymethods]
impl Digest {
    #[new]
    fn new(token: &str) -> PyResult<Self> {
        token.parse::<multiset::Digest>().map(Self).map_err(exception)
    }

    fn token(&self) -> String {
        self.0.to_string()
    }

    fn algorithm(&self) -> &'static str {
        self.0.algorithm().name()
    }

    fn recipe(&self) -> &str {
        self.0.recipe()
    }

    fn is_keyed(&self) -> bool {
        self.0.is_keyed()
    }

    fn count(&self) -> i64 {
        self.0.count()
    }

    fn hex(&self) -> String {
        self.0.hex()
    }

    fn blank(&self) -> Self {
        Self(self.0.blank())
    }

    fn is_blank(&self) -> bool {
        self.0.is_blank()
    }

    fn matches(&self, other: &Self) -> PyResult<bool> {
        self.0.matches(&other.0).map_err(exception)
    }

    fn combine(&self, other: &Self, subtract: bool) -> PyResult<Self> {
        let mut sum = self.0.clone();
        if subtract { sum.subtract(&other.0) } else { sum.add(&other.0) }.map_err(exception)?;
        Ok(Self(sum))
    }
}

#[pymethods]
impl Sketch {
    #[new]
    fn new(py: Python<'_>, encoded: &[u8]) -> PyResult<Self> {
        py.detach(|| multiset::Sketch::from_bytes(encoded)).map(Self).map_err(exception)
    }

    #[staticmethod]
    fn read(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        job::run(py, move |_| multiset::Sketch::read(path)).map(Self)
    }

    fn encode(&self, py: Python<'_>) -> Vec<u8> {
        py.detach(|| self.0.to_bytes())
    }

    fn write(this: Py<Self>, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        job::run(py, move |_| this.get().0.write(path))
    }

    fn digest(&self) -> Digest {
        Digest(self.0.digest().clone())
    }

    fn capacity(&self) -> usize {
        self.0.capacity()
    }

    fn seed(&self) -> u64 {
        self.0.seed()
    }

    fn combine(&self, py: Python<'_>, other: &Self, subtract: bool) -> PyResult<Self> {
        let combined = py.detach(|| {
            let mut sum = self.0.clone();
            if subtract { sum.subtract(&other.0) } else { sum.add(&other.0) }.map(|()| Self(sum))
        });
        combined.map_err(exception)
    }
}

#[pymethods]
impl Digester {
    #[new]
    fn new(
        algorithm: &str,
        allow_weak: bool,
        secret: Option<PyRef<'_, Secret>>,
        options: &Options,
        threads: usize,
    ) -> PyResult<Self> {
        let algorithm = algorithm.parse::<Algorithm>().map_err(exception)?;
        let mut digester = multiset::Digester::new().algorithm(algorithm).allow_weak(allow_weak);
        if let Some(secret) = secret {
            digester = digester.secret(secret.0.clone());
        }
        Ok(Self { digester, options: options.0.clone(), threads })
    }

    fn digest(&self, data: &Bound<'_, PyAny>) -> PyResult<Digest> {
        let (py, mut pumps) = (data.py(), Vec::new());
        let data = Operand::take(data, &mut pumps)?;
        self.run(py, pumps, move |reader| Ok(Digest(reader.total(reader.digester.sum(), data)?.digest().clone())))
    }

    fn sketch(&self, data: &Bound<'_, PyAny>, capacity: usize, seed: Option<u64>) -> PyResult<Sketch> {
        let (py, mut pumps) = (data.py(), Vec::new());
        let data = Operand::take(data, &mut pumps)?;
        self.run(py, pumps, move |reader| {
            match reader.total(reader.digester.sum_of_sketches(capacity, seed), data)? {
                Term::Sketch(sketch) => Ok(Sketch(sketch)),
                Term::Digest(_) => unreachable!("a sum of sketches is a sketch"),
            }
        })
    }

    /// The exception for an overfull sketch has the attribute `capacity_to_try`.
    fn diff<'py>(&self, a: &Bound<'py, PyAny>, b: &Bound<'py, PyAny>, limit: Option<usize>) -> PyResult<Report> {
        let (py, mut pumps) = (a.py(), Vec::new());
        let (a, b) = (Operand::take(a, &mut pumps)?, Operand::take(b, &mut pumps)?);
        self.run(py, pumps, move |reader| Ok(reader.diff(a, b, limit.unwrap_or(usize::MAX))))?.or_else(|error| {
            let raised = exception(error.clone());
            if let Some(Cause::Overfull { capacity_to_try, .. }) = error.cause() {
                raised.value(py).setattr("capacity_to_try", capacity_to_try)?;
            }
            Err(raised)
        })
    }

    /// The elements that have these hashes.
    fn find(&self, data: &Bound<'_, PyAny>, hashes: Vec<[u8; 32]>) -> PyResult<Vec<([u8; 32], Element)>> {
        let (py, mut pumps) = (data.py(), Vec::new());
        let data = Operand::take(data, &mut pumps)?;
        self.run(py, pumps, move |reader| {
            let mut found = Vec::new();
            reader.for_each_part(data, |source| {
                let has_rows = source.has_rows();
                let part = reader.digester.find(source, &hashes)?;
                found.extend(part.iter().map(|(hash, element)| (*hash, Element::new(element, has_rows))));
                Ok(())
            })?;
            Ok(found)
        })
    }
}

impl Digester {
    fn run<T: Send + 'static>(
        &self,
        py: Python<'_>,
        pumps: Vec<Pump<'_>>,
        work: impl FnOnce(&Reader<'_>) -> Result<T> + Send + 'static,
    ) -> PyResult<T> {
        let (digester, options) = (self.digester.clone(), self.options.clone());
        job::run_fed(py, self.threads, pumps, move |control| {
            let watching = control.clone();
            let digester = digester.watch(move |event| {
                if let Event::Note(text) = event {
                    watching.note(text);
                }
                watching.flow()
            });
            work(&Reader { digester, options, control })
        })
    }
}

impl Reader<'_> {
    fn total(&self, mut sum: Sum<'_>, data: Operand) -> Result<Term> {
        self.for_each_part(data, |source| sum.add(source))?;
        sum.finish()
    }

    fn diff(&self, a: Operand, b: Operand, limit: usize) -> Result<Report> {
        let (mut items_a, mut items_b) = (Vec::new(), Vec::new());
        let mut diff = self.digester.diff(self.side(a, &mut items_a)?, self.side(b, &mut items_b)?)?;
        let (mut found, has_rows) = (Vec::new(), diff.has_rows());
        diff.for_first(limit, |Difference { in_a, count, element, line, hash, .. }| {
            found.push(Found(in_a, count, element.map(|element| Element::new(element, has_rows)), line, hash));
            Ok(())
        })?;
        let mut notes = Vec::new();
        if let Some(explanation) = diff.explain()? {
            notes.extend(explanation.columns.iter().map(ToString::to_string));
            notes.extend(explanation.advice.as_ref().map(hints::worded));
        }
        let [a, b] = diff.tallies();
        Ok(Report(found, a.extra, b.extra, notes, diff.verdict().to_string(), diff.is_equal()))
    }

    /// Visits files or a table whole, and an iterator a chunk at a time.
    fn for_each_part(&self, data: Operand, mut visit: impl FnMut(Source<'_>) -> Result<()>) -> Result<()> {
        match data {
            Operand::Files(paths) => {
                Input::together(paths).into_iter().try_for_each(|input| visit(Source::open(input, &self.options)?))
            }
            Operand::Data(data) => match data.into_input(self.control) {
                Ok(input) => visit(Source::open(input, &self.options)?),
                Err(feed) => feed.for_each(|items| visit(Source::items(items))),
            },
            Operand::Sketch(_) => Err(veriset::Error::input("this is a sketch, not data")),
        }
    }

    /// An iterator is gathered in `items`, since a diff reads each side more than once.
    fn side<'a>(&self, operand: Operand, items: &'a mut Vec<Vec<u8>>) -> Result<Side<'a>> {
        Ok(match operand {
            Operand::Sketch(sketch) => Side::Sketch(sketch),
            Operand::Files(paths) => Source::open(Input::files(paths), &self.options)?.into(),
            Operand::Data(Data::File(path)) => Side::open(path, &self.options)?,
            Operand::Data(data) => match data.into_input(self.control) {
                Ok(input) => Source::open(input, &self.options)?.into(),
                Err(feed) => {
                    *items = feed.collect()?;
                    Source::items(items.as_slice()).into()
                }
            },
        })
    }
}

impl Operand {
    /// A list holds paths. Elements come in an iterator.
    fn take<'py>(object: &Bound<'py, PyAny>, pumps: &mut Vec<Pump<'py>>) -> PyResult<Self> {
        if let Ok(sketch) = object.cast::<Sketch>() {
            Ok(Self::Sketch(Box::new(sketch.get().0.clone())))
        } else if object.is_instance_of::<PyList>() {
            object.extract().map(Self::Files)
        } else {
            Data::take(object, pumps).map(Self::Data)
        }
    }
}

impl Element {
    fn new(element: &[u8], is_row: bool) -> Self {
        match is_row.then(|| Row::decode(element)).flatten() {
            None => Self::Line(element.to_vec()),
            Some(row) => Self::Row(
                row.cells().iter().map(|cell| (cell.column.into(), cell.kind.name(), cell.text.into())).collect(),
            ),
        }
    }
}
