//! Groups and the handshake. The connection stays in Python, which can interrupt it and shut it down.

use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use pyo3::prelude::*;
use pyo3::types::PyBytes;
use veriset::Result;
use veriset::handshake::{self, GroupFolder, Incoming, Outgoing, Peer, Pseudonym, Suite};

use crate::data::Bytes;
use crate::exception;
use crate::job::{self, lock};

#[pyclass(frozen, module = "veriset._native")]
struct Group(Arc<GroupFolder>);

#[pyclass(frozen, module = "veriset._native")]
struct Member(handshake::Member);

#[pyclass(frozen, module = "veriset._native")]
struct Session {
    peer: Peer,
    incoming: Mutex<Incoming>,
    outgoing: Mutex<Outgoing>,
}

/// A Python object with `read(most)` and `write(data)`.
struct Link(Py<PyAny>);

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Group>()?;
    module.add_class::<Member>()?;
    module.add_class::<Session>()
}

#[pymethods]
impl Group {
    #[new]
    fn new(py: Python<'_>, folder: PathBuf) -> PyResult<Self> {
        job::run(py, move |_| Ok(Self(Arc::new(GroupFolder::open(&folder)?))))
    }

    #[staticmethod]
    fn create(py: Python<'_>, folder: PathBuf, name: String, suite: String) -> PyResult<Self> {
        job::run(py, move |control| {
            let group = GroupFolder::create(&folder, suite.parse::<Suite>()?, &name, &|_| control.check().is_ok())?;
            Ok(Self(Arc::new(group)))
        })
    }

    /// The name and the id.
    fn describe(&self) -> (String, String) {
        describe(self.0.group())
    }

    fn invite(&self, py: Python<'_>, pseudonym: String, path: PathBuf) -> PyResult<()> {
        let group = self.0.clone();
        job::run(py, move |_| group.invite_to_file(&pseudonym.parse::<Pseudonym>()?, path).map(drop))
    }

    fn revoke(&self, py: Python<'_>, pseudonyms: Vec<String>, path: PathBuf, valid_for: Duration) -> PyResult<()> {
        let group = self.0.clone();
        job::run(py, move |control| {
            let pseudonyms = pseudonyms.iter().map(|text| Ok(text.parse()?)).collect::<Result<Vec<Pseudonym>>>()?;
            for stranger in pseudonyms.iter().filter(|pseudonym| !group.has_invited(pseudonym)) {
                control.note(&format!("{:?} was never invited from this folder", stranger.as_str()));
            }
            group.revoke_to_file(&pseudonyms, valid_for, path).map(drop)
        })
    }
}

#[pymethods]
impl Member {
    #[new]
    fn new(
        py: Python<'_>,
        credentials: Vec<PathBuf>,
        lists: Vec<PathBuf>,
        slots: usize,
        state: Option<PathBuf>,
    ) -> PyResult<Self> {
        job::run(py, move |_| handshake::load_member(&credentials, &lists, slots, state.as_deref()).map(Self))
    }

    fn pseudonym(&self) -> &str {
        self.0.pseudonym().as_str()
    }

    fn groups(&self) -> Vec<(String, String)> {
        self.0.groups().map(describe).collect()
    }

    fn meet(&self, py: Python<'_>, link: Py<PyAny>, timeout: Duration) -> PyResult<Option<Session>> {
        let (member, reader, writer) = (self.0.clone(), Link(link.clone_ref(py)), Link(link));
        job::run(py, move |_| {
            member.check_lists()?;
            let met = handshake::meet_over(member.prepare(), reader, writer, timeout)?;
            Ok(met.map(|met| Session { peer: met.peer, incoming: met.incoming.into(), outgoing: met.outgoing.into() }))
        })
    }
}

// These run on the calling thread, so that a signal interrupts the link's own wait.
#[pymethods]
impl Session {
    /// The pseudonym, the shared groups and the key's id.
    fn peer(&self) -> (&str, Vec<(String, String)>, [u8; 16]) {
        (self.peer.pseudonym().as_str(), self.peer.groups().iter().map(describe).collect(), self.peer.key_id())
    }

    fn send(&self, py: Python<'_>, data: Bytes) -> PyResult<()> {
        py.detach(|| lock(&self.outgoing).send(&data.0)).map_err(exception)
    }

    fn receive(&self, py: Python<'_>) -> PyResult<Vec<u8>> {
        py.detach(|| lock(&self.incoming).receive().map(|piece| piece.unwrap_or_default().to_vec())).map_err(exception)
    }

    fn end(&self, py: Python<'_>) -> PyResult<()> {
        py.detach(|| lock(&self.outgoing).end()).map_err(exception)
    }

    fn close(&self, py: Python<'_>) -> PyResult<()> {
        py.detach(|| lock(&self.incoming).close_with(&mut lock(&self.outgoing))).map_err(exception)
    }
}

impl Link {
    fn call<T>(&self, call: impl FnOnce(&Bound<'_, PyAny>) -> PyResult<T>) -> io::Result<T> {
        let outcome = Python::try_attach(|py| call(self.0.bind(py)).map_err(|error| error.value(py).to_string()));
        outcome.unwrap_or_else(|| Err("Python is shutting down".to_owned())).map_err(io::Error::other)
    }
}

impl Read for Link {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let data = self.call(|link| link.call_method1("read", (buffer.len(),))?.extract::<Bytes>())?;
        data.0.as_slice().read(buffer)
    }
}

impl Write for Link {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        self.call(|link| link.call_method1("write", (PyBytes::new(link.py(), data),)).map(|_| data.len()))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn describe(group: &handshake::Group) -> (String, String) {
    (group.name().to_owned(), group.id().to_string())
}
