//! Authoring and reading dictionaries.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use pyo3::prelude::*;
use pyo3::types::PyBytes;
use veriset::dictionary::{self, Author, Client, Duplicates, Proof, SecretKey, Stage, read_secret_key};
use veriset::{Error, Result, arguments};

use crate::data::{Bytes, Data, Feed, Options};
use crate::exception;
use crate::job::{self, ALL_CORES, Control, lock};

/// How many keys are looked up, or entries listed, between two looks for an interruption.
const BATCH: usize = 10_000;

/// The store, the key file, the state folder, and the only dictionary to accept.
#[derive(FromPyObject)]
struct Signer(PathBuf, PathBuf, Option<PathBuf>, Option<PathBuf>);

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Plan {
    key: Vec<String>,
    value: Option<String>,
    merge: bool,
    duplicates: String,
    allow_empty: bool,
    valid_for: Option<Duration>,
}

/// The version, its entries, those added, changed and removed, whether it is new, and its expiry.
#[derive(IntoPyObject)]
struct Published(u64, u64, u64, u64, u64, bool, Option<SystemTime>);

/// The version, its entries, time, expiry, scheme and content digest.
#[derive(IntoPyObject)]
struct Head(u64, u64, SystemTime, Option<SystemTime>, String, [u8; 32]);

/// The key, its value and the version.
#[derive(IntoPyObject)]
struct Answer(Vec<u8>, Option<Vec<u8>>, u64);

/// A key, and its values before and after.
#[derive(IntoPyObject)]
struct Change(Vec<u8>, Option<Vec<u8>>, Option<Vec<u8>>);

#[derive(IntoPyObject)]
enum Item {
    Entry(Vec<u8>, Vec<u8>),
    Change(Change),
    Head(Head),
}

#[pyclass(frozen, module = "veriset._native")]
struct Version {
    version: dictionary::Version,
    /// A lookup takes microseconds, so it is not worth a hand-over to another thread.
    is_quick: bool,
}

type Items = Box<dyn Iterator<Item = Result<Item>> + Send>;

#[pyclass(frozen, module = "veriset._native")]
struct Cursor(Arc<Mutex<Items>>);

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("SCHEMES", dictionary::schemes())?;
    module.add_function(wrap_pyfunction!(init, module)?)?;
    module.add_function(wrap_pyfunction!(publish, module)?)?;
    module.add_function(wrap_pyfunction!(refresh, module)?)?;
    module.add_function(wrap_pyfunction!(rotate, module)?)?;
    module.add_function(wrap_pyfunction!(verify, module)?)?;
    module.add_class::<Version>()?;
    module.add_class::<Cursor>()
}

#[pyfunction]
fn init(py: Python<'_>, signer: Signer, name: String, scheme: String) -> PyResult<String> {
    job::run(py, move |_| {
        let Signer(store, secret, ..) = &signer;
        Ok(arguments::with_key(secret, store.as_os_str(), |key| signer.with(key)?.init(&name, &scheme))?.to_string())
    })
}

/// An iterator among `sources` gives a key, then its value, and so on.
#[pyfunction]
fn publish<'py>(
    signer: Signer,
    sources: Vec<Bound<'py, PyAny>>,
    delete: &Bound<'py, PyAny>,
    options: &Options,
    plan: Plan,
) -> PyResult<Published> {
    let duplicates = match &*plan.duplicates {
        "error" => Duplicates::Error,
        "first" => Duplicates::First,
        "last" => Duplicates::Last,
        "all" => Duplicates::All,
        other => {
            return Err(exception(Error::input(format!("duplicates is {other:?}, not error, first, last or all"))));
        }
    };
    let (py, options, mut pumps) = (delete.py(), options.0.clone(), Vec::new());
    let sources = sources.iter().map(|source| Data::take(source, &mut pumps)).collect::<PyResult<Vec<_>>>()?;
    let delete = Feed::of(delete, &mut pumps)?;
    job::run_fed(py, ALL_CORES, pumps, move |control| {
        let author = signer.author()?;
        let draft = if plan.merge { author.merge() } else { author.replace() }?;
        let mut draft = draft.duplicates(duplicates).allow_empty(plan.allow_empty).watch(|stage| {
            if let Stage::Note(text) = stage {
                control.note(text);
            }
            control.check()
        });
        if let Some(period) = plan.valid_for {
            draft = draft.valid_for(period);
        }
        let (mut inputs, mut feeds) = (Vec::new(), Vec::new());
        for source in sources {
            source.into_input(control).map_or_else(|feed| feeds.push(feed), |input| inputs.push(input));
        }
        draft.read(inputs, &options, &plan.key, plan.value.as_deref())?;
        for feed in feeds {
            feed.for_each(|items| items.as_chunks().0.iter().try_for_each(|[key, value]| draft.insert(key, value)))?;
        }
        delete.for_each(|keys| keys.iter().try_for_each(|key| draft.remove(key)))?;
        control.check()?;
        Ok(Published::new(&draft.publish()?, control))
    })
}

#[pyfunction]
fn refresh(py: Python<'_>, signer: Signer, valid_for: Option<Duration>) -> PyResult<Published> {
    job::run(py, move |control| Ok(Published::new(&signer.author()?.refresh(valid_for)?, control)))
}

#[pyfunction]
fn rotate(py: Python<'_>, signer: Signer, new_secret: PathBuf) -> PyResult<String> {
    job::run(py, move |control| {
        let author = signer.author()?;
        let rotated = arguments::with_key(&new_secret, signer.0.as_os_str(), |key| author.rotate(&key))?;
        rotated.warning().into_iter().for_each(|text| control.note(text));
        Ok(rotated.trust().to_string())
    })
}

#[pyfunction]
fn verify(
    py: Python<'_>,
    proof: Bytes,
    keys: Vec<Bytes>,
    trust: PathBuf,
    at: Option<u64>,
    max_age: Option<Duration>,
) -> PyResult<Vec<Answer>> {
    job::run(py, move |_| {
        let proof = at.into_iter().fold(Proof::new(&proof.0), Proof::at);
        let proof = max_age.into_iter().fold(proof, Proof::max_age);
        Ok(answers(&dictionary::verify(proof, &arguments::trust(trust.as_os_str())?, &keys)?))
    })
}

#[pymethods]
impl Version {
    #[new]
    fn new(
        py: Python<'_>,
        source: OsString,
        trust: PathBuf,
        max_age: Option<Duration>,
        remember: bool,
        state: Option<PathBuf>,
    ) -> PyResult<Self> {
        job::run(py, move |_| {
            let client =
                max_age.into_iter().fold(Client::new(&source, &arguments::trust(trust.as_os_str())?)?, Client::max_age);
            let client = state.into_iter().fold(client, Client::state_folder);
            let version = if remember { client } else { client.without_state() }.newest()?;
            let is_quick = !source.to_string_lossy().contains("://") && version.head().scheme() == "paged";
            Ok(Self { version, is_quick })
        })
    }

    fn head(&self) -> Head {
        Head::new(self.version.head())
    }

    fn at(&self, py: Python<'_>, version: u64) -> PyResult<Self> {
        Ok(Self { version: self.ask(py, move |own, _| own.at(version))?, is_quick: self.is_quick })
    }

    fn get<'py>(&self, py: Python<'py>, key: Bytes) -> PyResult<Option<Bound<'py, PyBytes>>> {
        let answer = match self.is_quick {
            true => py.detach(|| self.version.get(key)).map_err(exception),
            false => self.ask(py, move |own, _| own.get(key)),
        };
        Ok(answer?.value().map(|value| PyBytes::new(py, value)))
    }

    fn get_many(&self, py: Python<'_>, keys: Vec<Bytes>) -> PyResult<Vec<Option<Vec<u8>>>> {
        self.ask(py, move |own, control| {
            let mut values = Vec::with_capacity(keys.len());
            for batch in keys.chunks(BATCH) {
                control.check()?;
                values.extend(own.get_many(batch)?.iter().map(|answer| answer.value().map(Vec::from)));
            }
            Ok(values)
        })
    }

    fn prove(&self, py: Python<'_>, keys: Vec<Bytes>) -> PyResult<Vec<u8>> {
        self.ask(py, move |own, _| Ok(own.prove(&keys)?.1))
    }

    fn history(&self, py: Python<'_>, key: Bytes) -> PyResult<Vec<Answer>> {
        self.ask(py, move |own, _| Ok(answers(&own.history(key)?)))
    }

    fn range(&self, start: Bytes, stop: Option<Bytes>) -> Cursor {
        Cursor::new(self.version.range(&start.0, stop.as_ref().map(Bytes::as_ref)), Item::entry)
    }

    fn prefix(&self, prefix: Bytes) -> Cursor {
        Cursor::new(self.version.prefix(&prefix.0), Item::entry)
    }

    fn changes(&self, base: &Self) -> Cursor {
        Cursor::new(self.version.changes_from(&base.version), |change| {
            Item::Change(Change(change.key().into(), change.before().map(Vec::from), change.after().map(Vec::from)))
        })
    }

    fn log(&self) -> Cursor {
        Cursor::new(self.version.log(), |head| Item::Head(Head::new(&head)))
    }
}

impl Version {
    fn ask<T: Send + 'static>(
        &self,
        py: Python<'_>,
        question: impl FnOnce(dictionary::Version, &Control) -> Result<T> + Send + 'static,
    ) -> PyResult<T> {
        let version = self.version.clone();
        job::run(py, move |control| question(version, control))
    }
}

#[pymethods]
impl Cursor {
    /// The next items, or none at the end. After an exception some are lost, so the cursor must be dropped.
    fn fetch(&self, py: Python<'_>) -> PyResult<Vec<Item>> {
        let items = self.0.clone();
        job::run(py, move |_| lock(&items).by_ref().take(BATCH).collect())
    }
}

impl Cursor {
    fn new<T: 'static>(items: impl Iterator<Item = Result<T>> + Send + 'static, convert: fn(T) -> Item) -> Self {
        Self(Arc::new(Mutex::new(Box::new(items.fuse().map(move |item| item.map(convert))))))
    }
}

impl Signer {
    fn author(&self) -> Result<Author> {
        self.with(read_secret_key(&self.1)?)
    }

    fn with(&self, key: SecretKey) -> Result<Author> {
        let Self(store, _, state, trust) = self;
        let author = state.iter().fold(Author::new(store, key)?, Author::state_folder);
        Ok(match trust {
            Some(trust) => author.only(&arguments::trust(trust.as_os_str())?),
            None => author,
        })
    }
}

impl Published {
    fn new(done: &dictionary::Published, control: &Control) -> Self {
        done.warning().into_iter().for_each(|text| control.note(text));
        let head = done.head();
        Self(head.version(), head.entries(), done.added(), done.changed(), done.removed(), done.is_new(), head.expiry())
    }
}

impl Head {
    fn new(head: &dictionary::VerifiedHead) -> Self {
        Self(head.version(), head.entries(), head.time(), head.expiry(), head.scheme().into(), *head.content_digest())
    }
}

impl Item {
    fn entry(answer: dictionary::Answer) -> Self {
        Self::Entry(answer.key().into(), answer.value().unwrap_or_default().into())
    }
}

fn answers(answers: &[dictionary::Answer]) -> Vec<Answer> {
    answers.iter().map(|answer| Answer(answer.key().into(), answer.value().map(Vec::from), answer.version())).collect()
}
