//! The handshake over a stream of bytes.
//!
//! Both sides open with a greeting, which settles who initiates, so that either end may be a listener, a caller or a
//! pair of streams. Then each message goes behind its length in four big-endian bytes.

use std::io::{self, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream, ToSocketAddrs};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use crate::{Confirmed, FirstMessage, HandshakeError, PeerError, Session, Suite};
use veriset_base::{Error, Result};

const MAGIC: &[u8; 12] = b"veriset meet";
const VERSION: u8 = 1;
/// How long a refused connection is tried again, for scripts that start both sides at once.
const PATIENCE: Duration = Duration::from_secs(2);

/// A TCP port on which peers can be met.
#[derive(Debug)]
pub struct Listener {
    socket: TcpListener,
    address: SocketAddr,
}

/// Of two sides, the more eager one initiates; between equals, chance decides.
#[derive(Clone, Copy)]
enum Eagerness {
    Listener = 0,
    Streams = 1,
    Caller = 2,
}

pub(crate) struct Link {
    pub(crate) reader: Box<dyn Read + Send>,
    pub(crate) writer: Box<dyn Write + Send>,
}

/// Shuts a socket down when dropped, which also frees any thread that waits on it.
pub(crate) struct Hangup(Option<TcpStream>);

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

    /// Waits for one connection, for as long as that takes, and meets the caller. See [`connect`] for the rest.
    pub fn accept(&self, first: FirstMessage, timeout: Duration) -> Result<Option<Session>> {
        let (socket, _) = self.socket.accept().map_err(|error| Error::unavailable(error).about(self.address))?;
        meet_on(first, socket, Eagerness::Listener, timeout)
    }
}

/// Meets whoever listens on `HOST:PORT`. Connecting, and then the whole handshake, may each take up to `timeout`.
///
/// `None` means that no group is shared, or that the messages were tampered with. A peer that stalls or leaves is an
/// error of the kind `Unavailable`, and one that breaks the protocol an error of the kind `Verification`.
pub fn connect(first: FirstMessage, address: &str, timeout: Duration) -> Result<Option<Session>> {
    let (targets, start) = (resolve(address)?, Instant::now());
    loop {
        let mut failure = io::Error::from(io::ErrorKind::AddrNotAvailable);
        for target in &targets {
            match TcpStream::connect_timeout(target, timeout / targets.len() as u32) {
                Ok(socket) => return meet_on(first, socket, Eagerness::Caller, timeout),
                Err(error) if failure.kind() != io::ErrorKind::ConnectionRefused => failure = error,
                Err(_) => {}
            }
        }
        if failure.kind() != io::ErrorKind::ConnectionRefused || start.elapsed() >= PATIENCE.min(timeout) {
            return Err(Error::unavailable(format!("cannot connect to {address}: {failure}")));
        }
        thread::sleep(Duration::from_millis(50));
    }
}

/// Meets whoever is at the other end of two streams. See [`connect`] for the result.
///
/// After a timeout, a thread keeps the streams until its read or write returns.
pub fn meet_over(
    first: FirstMessage,
    reader: impl Read + Send + 'static,
    writer: impl Write + Send + 'static,
    timeout: Duration,
) -> Result<Option<Session>> {
    meet(first, Link { reader: Box::new(reader), writer: Box::new(writer) }, Hangup(None), Eagerness::Streams, timeout)
}

fn meet_on(first: FirstMessage, socket: TcpStream, eagerness: Eagerness, timeout: Duration) -> Result<Option<Session>> {
    socket.set_nodelay(true).map_err(lost)?;
    let link = Link {
        reader: Box::new(socket.try_clone().map_err(lost)?),
        writer: Box::new(socket.try_clone().map_err(lost)?),
    };
    meet(first, link, Hangup(Some(socket)), eagerness, timeout)
}

fn meet(
    first: FirstMessage,
    mut link: Link,
    hangup: Hangup,
    eagerness: Eagerness,
    timeout: Duration,
) -> Result<Option<Session>> {
    let (member, (done, result)) = (first.member().clone(), mpsc::channel());
    // One deadline for everything, so that a peer who drips bytes gains nothing. Streams have no timeouts of their own.
    spawn(move || drop(done.send(link.handshake(first, eagerness).map(|confirmed| (confirmed, link)))))?;
    let timed_out =
        |_| Error::unavailable(format!("timed out: the peer did not finish the handshake within {timeout:?}"));
    match result.recv_timeout(timeout).map_err(timed_out)?? {
        (Some(confirmed), link) => Ok(Some(Session::new(confirmed, link, hangup))),
        // A list that expired while we waited has silenced its group, so "none" would not be a verified answer.
        (None, _) => Ok(member.check_lists().map(|()| None)?),
    }
}

impl Link {
    fn handshake(&mut self, first: FirstMessage, eagerness: Eagerness) -> Result<Option<Confirmed>> {
        let suite = first.member().suite();
        let [ours, theirs] = self.greet(suite, eagerness)?;
        if ours > theirs {
            let (initiator, message) = first.initiate(&[ours, theirs].concat());
            self.send(&message)?;
            let (confirming, message) = initiator.reply(&self.receive(suite)?)?;
            self.send(&message)?;
            Ok(confirming.finish(&self.receive(suite)?)?)
        } else {
            let (responder, message) = first.respond(&[theirs, ours].concat(), &self.receive(suite)?)?;
            self.send(&message)?;
            let (confirmed, message) = responder.finish(&self.receive(suite)?)?;
            self.send(&message).map(|()| confirmed)
        }
    }

    /// Our greeting and the peer's, past the magic: version, suite, eagerness and 16 random bytes.
    fn greet(&mut self, suite: Suite, eagerness: Eagerness) -> Result<[[u8; 19]; 2]> {
        let mut ours = [0; 19];
        ours[..3].copy_from_slice(&[VERSION, suite.level(), eagerness as u8]);
        getrandom::fill(&mut ours[3..]).map_err(Error::unavailable)?;
        self.write(&[&MAGIC[..], &ours].concat())?;
        for &expected in MAGIC {
            if self.read()? != [expected] {
                return Err(Error::verification("the peer sent something other than a Veriset handshake"));
            }
        }
        // Another version's greeting may be shorter than ours.
        let mut theirs = [self.read::<1>()?[0]; 19];
        if theirs[0] != VERSION {
            return Err(HandshakeError::from(PeerError::Version(theirs[0])).into());
        }
        theirs[1..].copy_from_slice(&self.read::<18>()?);
        match theirs {
            _ if theirs == ours => Err(Error::verification("the peer echoes our own messages")),
            [_, level, ..] if level != suite.level() => {
                Err(HandshakeError::from(PeerError::Suite(level, suite)).into())
            }
            _ => Ok([ours, theirs]),
        }
    }

    fn send(&mut self, message: &[u8]) -> Result<()> {
        self.write(&[&(message.len() as u32).to_be_bytes(), message].concat())
    }

    fn receive(&mut self, suite: Suite) -> Result<Vec<u8>> {
        let (length, limit) = (u32::from_be_bytes(self.read()?) as usize, suite.max_message_len());
        if length > limit {
            return Err(Error::verification(format!(
                "the peer announced a message of {length} bytes; the limit is {limit}"
            )));
        }
        let mut message = vec![0; length];
        self.reader.read_exact(&mut message).map_err(lost).map(|()| message)
    }

    fn read<const N: usize>(&mut self) -> Result<[u8; N]> {
        let mut bytes = [0; N];
        self.reader.read_exact(&mut bytes).map_err(lost).map(|()| bytes)
    }

    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.writer.write_all(bytes).and_then(|()| self.writer.flush()).map_err(lost)
    }
}

impl Drop for Hangup {
    fn drop(&mut self) {
        // It fails only if the connection is already gone.
        let _ = self.0.as_ref().map(|socket| socket.shutdown(Shutdown::Both));
    }
}

pub(crate) fn spawn(work: impl FnOnce() + Send + 'static) -> Result<()> {
    thread::Builder::new()
        .spawn(work)
        .map(drop)
        .map_err(|error| Error::unavailable(format!("cannot start a thread: {error}")))
}

fn resolve(address: &str) -> Result<Vec<SocketAddr>> {
    address.to_socket_addrs().map(Iterator::collect).map_err(|error| match error.kind() {
        io::ErrorKind::InvalidInput => {
            Error::input(error).about(address).with_hint("an address is HOST:PORT, as in 127.0.0.1:7300")
        }
        _ => Error::unavailable(error).about(address),
    })
}

fn lost(error: io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::UnexpectedEof => Error::unavailable("the peer closed the connection during the handshake"),
        _ => Error::unavailable(format!("the connection failed during the handshake: {error}")),
    }
}
