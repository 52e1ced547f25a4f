//! Groups and the handshake. The connection stays in Python, which can interrupt it and shut it down.

use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use pyo3::prelude::*;
use pyo3::types::PyBytes;
use veriset::handshake::{
    self, GroupFolder, Incoming, MemberOptions, Membership, Outgoing, Peer, Pseudonym, Socket, Suite,
};
use veriset::{Error, Result};

use crate::data::Bytes;
use crate::exception;
use crate::job::{self, lock};

#[pyclass(frozen, module = "veriset._native")]
struct Group(Arc<GroupFolder>);

#[pyclass(frozen, module = "veriset._native")]
struct Member {
    membership: Arc<Membership>,
    /// For its pseudonym and its groups, which never change.
    opened: handshake::Member,
}

#[pyclass(frozen, module = "veriset._native")]
struct Session {
    peer: Peer,
    incoming: Mutex<Incoming>,
    outgoing: Mutex<Outgoing>,
}

/// A Python object with `read(most)`, `write(data)` and `hang_up()`.
#[derive(Clone)]
struct Link(Arc<Py<PyAny>>);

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
    fn create(py: Python<'_>, folder: PathBuf, name: Option<String>, suite: String) -> PyResult<Self> {
        job::run(py, move |control| {
            let name = name.map_or_else(|| GroupFolder::default_name(&folder), Ok)?;
            let group = GroupFolder::create(&folder, suite.parse::<Suite>()?, &name, &|_| control.check().is_ok())?;
            Ok(Self(Arc::new(group)))
        })
    }

    /// The name and the id.
    fn describe(&self) -> (String, String) {
        describe(self.0.group())
    }

    fn invite(&self, py: Python<'_>, pseudonym: Option<String>, path: PathBuf) -> PyResult<String> {
        let group = self.0.clone();
        job::run(py, move |_| {
            let pseudonym = parsed(pseudonym)?.pop().unwrap_or_else(Pseudonym::random);
            group.invite_to_file(&pseudonym, path).map(|_| pseudonym.to_string())
        })
    }

    fn revoke(&self, py: Python<'_>, pseudonyms: Vec<String>, path: PathBuf, valid_for: Duration) -> PyResult<()> {
        let group = self.0.clone();
        job::run(py, move |control| {
            let pseudonyms = parsed(pseudonyms)?;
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
        refuse: Vec<String>,
        slots: usize,
        state: Option<PathBuf>,
    ) -> PyResult<Self> {
        job::run(py, move |control| {
            let mut options = MemberOptions::default();
            (options.revoked, options.refuse, options.slots, options.state) = (lists, parsed(refuse)?, slots, state);
            let membership = Membership::open(&credentials, &options)?;
            membership.notes().iter().for_each(|note| control.note(note));
            Ok(Self { opened: membership.member()?, membership: Arc::new(membership) })
        })
    }

    fn pseudonym(&self) -> &str {
        self.opened.pseudonym().as_str()
    }

    fn groups(&self) -> Vec<(String, String)> {
        self.opened.groups().map(describe).collect()
    }

    fn meet(
        &self,
        py: Python<'_>,
        link: Py<PyAny>,
        peer: Option<String>,
        timeout: Duration,
    ) -> PyResult<Option<Session>> {
        let (membership, link) = (self.membership.clone(), Link(link.into()));
        job::run(py, move |_| {
            let member = current(&membership, parsed(peer)?.first())?;
            member.check_lists()?;
            Ok(handshake::meet_over(member.prepare(), link.clone(), link, timeout)?.map(Session::from))
        })
    }

    /// `accept` gives the link of the next caller, or `None`. The result has the link of the one that matched.
    fn listen(
        &self,
        py: Python<'_>,
        accept: Py<PyAny>,
        peer: Option<String>,
        timeout: Option<Duration>,
    ) -> PyResult<Option<(Session, Py<PyAny>)>> {
        let (membership, accept) = (self.membership.clone(), Link(accept.into()));
        let met = job::run(py, move |control| {
            let peer = parsed(peer)?;
            membership.member()?.check_lists()?;
            let next = || {
                control.check()?;
                let caller = accept.call(|accept| accept.call0().map(|link| (!link.is_none()).then(|| link.unbind())));
                Ok(caller.map_err(Error::unavailable)?.map(|link| Link(link.into())))
            };
            handshake::first_match(next, || current(&membership, peer.first()), timeout, |_| {})
        })?;
        Ok(met.map(|(session, link)| (session.into(), link.0.clone_ref(py))))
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

impl From<handshake::Session> for Session {
    fn from(met: handshake::Session) -> Self {
        Self { peer: met.peer, incoming: met.incoming.into(), outgoing: met.outgoing.into() }
    }
}

impl Socket for Link {
    fn try_clone(&self) -> io::Result<Self> {
        Ok(self.clone())
    }

    fn hang_up(&self) {
        // It fails only if the connection is already gone.
        let _ = self.call(|link| link.call_method0("hang_up").map(drop));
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

fn parsed(names: impl IntoIterator<Item = String>) -> Result<Vec<Pseudonym>> {
    names.into_iter().map(|name| Ok(name.parse()?)).collect()
}

/// The member as of now, for meeting `peer` or else anyone.
fn current(membership: &Membership, peer: Option<&Pseudonym>) -> Result<handshake::Member> {
    let member = membership.member()?;
    Ok(peer.map(|peer| member.only_with(peer)).unwrap_or(member))
}

fn describe(group: &handshake::Group) -> (String, String) {
    (group.name().to_owned(), group.id().to_string())
}
