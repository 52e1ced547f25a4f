//! Accumulators. Witnesses and lists of changes cross as the bytes of their files.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard};

use pyo3::prelude::*;
use veriset::accumulator::bundle::{self, Witnesses};
use veriset::accumulator::input::{self, List};
use veriset::accumulator::{self, AccumulatorError, Changes, Folder, Kind, Membership, Progress, Secret, Settings};
use veriset::{Error, Result};

use crate::data::{Bytes, Data, Options};
use crate::exception;
use crate::job::{self, ALL_CORES, Control};

#[pyclass(frozen, module = "veriset._native")]
struct Accumulator(Arc<Keeper>);

#[pyclass(frozen, module = "veriset._native")]
struct Public(accumulator::Public);

struct Keeper {
    set: RwLock<accumulator::Accumulator>,
    secret: Option<Secret>,
}

/// The scheme, capacity, error bits, subset limit and file of powers.
#[derive(FromPyObject)]
struct Choices(String, Option<u64>, Option<u16>, Option<usize>, Option<PathBuf>);

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(update_witness, module)?)?;
    module.add_class::<Accumulator>()?;
    module.add_class::<Public>()
}

#[pyfunction]
fn update_witness(py: Python<'_>, witness: Bytes, changes: Bytes) -> PyResult<Vec<u8>> {
    job::run(py, move |control| {
        let changes = Changes::from_bytes(&changes.0).map_err(|error| match error {
            AccumulatorError::Damaged(_) => Error::verification(error),
            _ => error.into(),
        })?;
        match bundle::decode(&witness.0)? {
            Witnesses::One(witness) => Ok(witness.update(&changes, control)?.to_bytes()),
            Witnesses::Each(_) => Err(Error::input("this is a file of many witnesses")
                .with_hint("update each by itself, or the file with `veriset acc update`")),
        }
    })
}

#[pymethods]
impl Accumulator {
    /// The file `secret` is made if there is none.
    #[new]
    fn new(data: &Bound<'_, PyAny>, options: &Options, choices: Choices, secret: Option<PathBuf>) -> PyResult<Self> {
        let (py, options, mut pumps) = (data.py(), options.0.clone(), Vec::new());
        let data = Data::take(data, &mut pumps)?;
        job::run_fed(py, ALL_CORES, pumps, move |control| {
            let mut settings = Settings::new(choices.0.parse::<Kind>()?);
            Choices(_, settings.capacity, settings.error_bits, settings.subset_limit, settings.powers) = choices;
            let (elements, note) = match data.into_input(control) {
                Err(feed) => (feed.collect()?, Vec::new()),
                Ok(input) => {
                    let list = checked(List::read(input, &options)?, control)?;
                    let note = list.note();
                    (list.elements, note)
                }
            };
            let new_file = secret.as_deref().filter(|path| !path.exists());
            let key = match new_file {
                None => secret.as_deref().map(accumulator::read_secret).transpose()?,
                Some(_) => {
                    let drawn = settings.scheme(control)?.generate_secret(control)?;
                    Some(drawn.ok_or(AccumulatorError::NoSecret(settings.kind))?)
                }
            };
            let set = settings.build(&elements, key.as_ref(), control)?.with_note(&note);
            control.check()?;
            new_file.zip(key.as_ref()).map(|(path, key)| accumulator::write_secret(path, key)).transpose()?;
            Ok(Self::of(set, key))
        })
    }

    #[staticmethod]
    fn open(py: Python<'_>, folder: PathBuf, secret: Option<PathBuf>) -> PyResult<Self> {
        job::run(py, move |_| {
            let secret = secret.as_deref().map(accumulator::read_secret).transpose()?;
            Ok(Self::of(Folder::open(folder)?.load()?, secret))
        })
    }

    fn save(&self, py: Python<'_>, folder: PathBuf) -> PyResult<()> {
        let keeper = self.0.clone();
        job::run(py, move |_| Folder::create(folder, &keeper.read()).map(drop))
    }

    /// With a folder, the change is made to what it holds now, under its lock.
    fn change(
        &self,
        data: &Bound<'_, PyAny>,
        options: &Options,
        adding: bool,
        folder: Option<PathBuf>,
    ) -> PyResult<Vec<u8>> {
        let (py, options, keeper, mut pumps) = (data.py(), options.0.clone(), self.0.clone(), Vec::new());
        let data = Data::take(data, &mut pumps)?;
        job::run_fed(py, ALL_CORES, pumps, move |control| {
            // No lock is held yet, since the iterator may itself look at this set.
            let public = keeper.read().public().clone();
            let (list, items) = match data.into_input(control) {
                Ok(input) => (Some(checked(List::read_for(&public, input, &options)?, control)?), Vec::new()),
                Err(feed) => (None, spelled(&public, &feed.collect()?)?),
            };
            let change = |set: &mut accumulator::Accumulator| {
                control.check()?;
                let (elements, secret) = (list.as_ref().map_or(&items, |list| &list.elements), keeper.secret.as_ref());
                let changed =
                    if adding { set.add(elements, secret, control) } else { set.remove(elements, secret, control) };
                changed.map_err(|error| match &list {
                    Some(list) => list.locate(error),
                    None => error.into(),
                })
            };
            let mut set = keeper.set.write().unwrap_or_else(PoisonError::into_inner);
            let Some(folder) = folder else { return Ok(change(&mut set)?.to_bytes()) };
            let folder = Folder::open(folder)?;
            let mut stored = folder.load()?;
            let changes = change(&mut stored)?;
            let encoded = changes.to_bytes();
            folder.save(&stored, changes)?;
            *set = stored;
            Ok(encoded)
        })
    }

    fn prove(&self, py: Python<'_>, elements: Vec<Bytes>, compact: bool) -> PyResult<Vec<u8>> {
        let keeper = self.0.clone();
        job::run(py, move |control| {
            let (set, secret) = (keeper.read(), keeper.secret.as_ref());
            let elements = spelled(set.public(), &elements)?;
            let witness = match compact {
                true => set.prove_compact(&elements, secret, control),
                false => set.prove(&elements, secret, control),
            };
            Ok(witness?.to_bytes())
        })
    }

    fn prove_all(&self, py: Python<'_>) -> PyResult<Vec<(Vec<u8>, Vec<u8>)>> {
        let keeper = self.0.clone();
        job::run(py, move |control| {
            let set = keeper.read();
            let witnesses = set.prove_all(keeper.secret.as_ref(), control)?;
            Ok(witnesses.iter().map(|(element, witness)| (element.to_vec(), witness.to_bytes())).collect())
        })
    }

    fn public(&self, py: Python<'_>) -> Public {
        py.detach(|| Public(self.0.read().public().clone()))
    }

    fn count(&self, py: Python<'_>) -> usize {
        py.detach(|| self.0.read().len())
    }

    fn members(&self, py: Python<'_>) -> Vec<Vec<u8>> {
        py.detach(|| self.0.read().elements().map(Vec::from).collect())
    }

    fn contains(&self, py: Python<'_>, element: Bytes) -> PyResult<bool> {
        let found = py.detach(|| {
            let set = self.0.read();
            input::typed(set.public(), &element.0).map(|element| set.contains(element))
        });
        found.map_err(exception)
    }
}

#[pymethods]
impl Public {
    #[new]
    fn new(py: Python<'_>, encoded: Bytes) -> PyResult<Self> {
        job::run(py, move |_| Ok(Self(accumulator::Public::from_bytes(&encoded.0)?)))
    }

    fn encode(&self) -> &[u8] {
        self.0.as_bytes()
    }

    fn scheme(&self) -> &'static str {
        self.0.kind().name()
    }

    fn fingerprint(&self) -> [u8; 32] {
        self.0.fingerprint()
    }

    fn is_hex(&self) -> bool {
        input::is_hex(&self.0)
    }

    /// Whether each element is a member.
    fn verify(
        &self,
        py: Python<'_>,
        elements: Vec<Bytes>,
        witness: Option<Bytes>,
        secret: Option<PathBuf>,
    ) -> PyResult<Vec<bool>> {
        let public = self.0.clone();
        job::run(py, move |control| {
            let secret = secret.as_deref().map(accumulator::read_secret).transpose()?;
            let (elements, secret) = (spelled(&public, &elements)?, secret.as_ref());
            let claims = match witness.map(|witness| bundle::decode(&witness.0)).transpose()? {
                None => {
                    let ask = |element| control.check().and_then(|()| Ok(public.contains(element, secret)?));
                    return elements.iter().map(ask).collect();
                }
                Some(Witnesses::One(witness)) => vec![public.verify(&elements, &witness, secret)?; elements.len()],
                Some(Witnesses::Each(each)) => {
                    let witnesses: HashMap<_, _> = each.iter().map(|(element, witness)| (element, witness)).collect();
                    let pairs = elements.iter().map(|element| Some((element, *witnesses.get(element)?)));
                    let pairs: Option<Vec<_>> = pairs.collect();
                    let pairs = pairs.ok_or_else(|| Error::verification("an element has no witness in this file"))?;
                    public.verify_batch(&pairs, secret, control)?
                }
            };
            Ok(claims.into_iter().map(|claim| claim == Membership::Members).collect())
        })
    }
}

impl Accumulator {
    fn of(set: accumulator::Accumulator, secret: Option<Secret>) -> Self {
        Self(Arc::new(Keeper { set: RwLock::new(set), secret }))
    }
}

impl Keeper {
    fn read(&self) -> RwLockReadGuard<'_, accumulator::Accumulator> {
        self.set.read().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Progress for Control {
    fn advance(&self, _steps: u64) -> ControlFlow<()> {
        self.flow()
    }
}

fn checked(list: List, control: &Control) -> Result<List> {
    list.notes.iter().for_each(|note| control.note(note));
    list.check_distinct().map(|()| list)
}

/// Elements as the set spells them. Another spelling of a member would be proved absent.
fn spelled(public: &accumulator::Public, words: &[impl AsRef<[u8]>]) -> Result<Vec<Vec<u8>>> {
    words.iter().map(|word| input::typed(public, word.as_ref())).collect()
}
