//! Waiting for a member among any number of other callers.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use veriset_base::{Error, Result};
use veriset_handshake::{Error as HandshakeError, FirstMessage, Member, PeerError};

use crate::error::MeetError;
use crate::link::{Eagerness, Link, lost, spawn};
use crate::meeting::{DEFAULT_TIMEOUT, meet_on, resolve};
use crate::session::{Hangup, Session};

/// How many handshakes run at once. When there are this many, the oldest is dropped.
const MAX_CALLERS: usize = 64;
/// How often a listener looks for new callers.
const POLL: Duration = Duration::from_millis(5);

/// A TCP port on which peers can be met.
#[derive(Debug)]
pub struct Listener {
    socket: TcpListener,
    address: SocketAddr,
}

/// A caller's connection, for [`first_match`].
pub trait Socket: Read + Write + Send + Sized + 'static {
    /// Another handle on the same connection.
    fn try_clone(&self) -> io::Result<Self>;

    /// Ends the connection, so that reads and writes on all its handles return.
    fn hang_up(&self);
}

/// The connections whose handshakes are running, oldest first. Dropping it hangs up on them.
struct Callers<S: Socket>(BTreeMap<u64, S>);

impl Listener {
    /// Listens on `HOST:PORT`. Port 0 takes any free one. Fails if the address is malformed or cannot be had.
    pub fn bind(address: &str) -> Result<Self> {
        let bound = TcpListener::bind(&*resolve(address)?).and_then(|socket| Ok((socket.local_addr()?, socket)));
        let (address, socket) =
            bound.map_err(|error| Error::unavailable(format!("cannot listen on {address}: {error}")))?;
        Ok(Self { socket, address })
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Meets callers until one matches. See [`first_match`] for the arguments and the result.
    pub fn wait_for_match(
        &mut self,
        member: impl FnMut() -> Result<Member>,
        timeout: Option<Duration>,
        turned_away: impl FnMut(Option<&Error>),
    ) -> Result<Option<Session>> {
        let accept = || match self.socket.accept() {
            // Some systems pass the listener's mode on. Only a connection that is already gone refuses these.
            Ok((socket, _)) => Ok(socket.set_nonblocking(false).and(socket.set_nodelay(true)).ok().map(|()| socket)),
            Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::ConnectionAborted) => Ok(None),
            Err(error) => Err(self.failed(error)),
        };
        self.socket.set_nonblocking(true).map_err(|error| self.failed(error))?;
        let met = first_match(accept, member, timeout, turned_away);
        self.socket.set_nonblocking(false).map_err(|error| self.failed(error))?;
        Ok(met?.map(|(session, socket)| Session { _hangup: Hangup(Some(socket)), ..session }))
    }

    /// Waits for one connection, for as long as that takes, and meets that caller, whoever it is. See
    /// [`connect`](crate::connect) for the rest.
    pub fn accept(&self, first: FirstMessage, timeout: Duration) -> Result<Option<Session>> {
        let (socket, _) = self.socket.accept().map_err(|error| self.failed(error))?;
        meet_on(first, socket, Eagerness::Listener, timeout)
    }

    fn failed(&self, error: io::Error) -> Error {
        Error::unavailable(error).about(self.address)
    }
}

/// Meets callers, several at once, until one matches. Strangers, and connections that stall or send garbage, are turned
/// away and do not end the wait. [`Listener::wait_for_match`] does this on a TCP port.
///
/// - `accept` gives the next caller, or at once `None` if there is none yet. Its error ends the wait.
/// - `member` is asked for each caller, so that the newest revocation lists apply.
/// - `turned_away` is told of each caller that failed, with `None` if it shared no group.
/// - `timeout` limits the whole wait. Without one it lasts until a Veriset peer has been turned away, and then
///   [`DEFAULT_TIMEOUT`] more.
///
/// When the time is up, the result is that of the last such peer: `None`, or an error such as another suite. If there
/// was none, it is [`MeetError::TimedOut`].
pub fn first_match<S: Socket>(
    mut accept: impl FnMut() -> Result<Option<S>>,
    mut member: impl FnMut() -> Result<Member>,
    timeout: Option<Duration>,
    mut turned_away: impl FnMut(Option<&Error>),
) -> Result<Option<(Session, S)>> {
    let (limit, mut since) = (timeout.unwrap_or(DEFAULT_TIMEOUT), timeout.map(|_| Instant::now()));
    let (mut callers, mut count, (done, results)) = (Callers::<S>(BTreeMap::new()), 0, mpsc::channel());
    let mut outcome = Err(MeetError::TimedOut { limit }.into());
    while since.is_none_or(|since| since.elapsed() < limit) {
        let mut pause = POLL;
        if callers.0.len() == MAX_CALLERS {
            callers.0.values().take(1).for_each(Socket::hang_up);
        } else if let Some(socket) = accept()? {
            let mut link = Link::new(socket.try_clone().map_err(lost)?, socket.try_clone().map_err(lost)?);
            (count, pause) = (count + 1, Duration::ZERO);
            callers.0.insert(count, socket);
            let (member, done) = (member()?, done.clone());
            spawn(move || {
                let result = link.handshake(member.suite(), || member.prepare(), Eagerness::Listener);
                // Nobody listens once another caller has matched.
                drop(done.send((count, result, link)));
            })?;
        }

        let Ok((number, result, link)) = results.recv_timeout(pause) else { continue };
        let socket = callers.0.remove(&number).expect("each caller reports once");
        let failure = match result {
            Ok(Some(confirmed)) => return Ok(Some((Session::new(confirmed, link, Hangup(None)), socket))),
            other => other.err(),
        };
        socket.hang_up();
        turned_away(failure.as_ref());
        if failure.as_ref().is_none_or(is_from_a_peer) {
            since.get_or_insert_with(Instant::now);
            outcome = failure.map_or(Ok(None), Err);
        }
    }
    outcome
}

/// Whether a caller that failed in this way was an honest Veriset peer, and not a stray connection.
fn is_from_a_peer(error: &Error) -> bool {
    matches!(error.cause(), Some(MeetError::Version { .. }))
        || matches!(error.cause(), Some(HandshakeError::Peer(PeerError::Suite(..)) | HandshakeError::ExpiredList(_)))
}

impl Socket for TcpStream {
    fn try_clone(&self) -> io::Result<Self> {
        Self::try_clone(self)
    }

    fn hang_up(&self) {
        // It fails only if the connection is already gone.
        let _ = self.shutdown(Shutdown::Both);
    }
}

impl<S: Socket> Drop for Callers<S> {
    fn drop(&mut self) {
        self.0.values().for_each(Socket::hang_up);
    }
}
