//! One handshake on one connection, within a time limit.

use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpStream, ToSocketAddrs};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use veriset_base::{Error, Result};
use veriset_handshake::FirstMessage;

use crate::error::MeetError;
use crate::link::{Eagerness, Link, spawn};
use crate::session::{Hangup, Session};

/// The time limit to use without a reason for another.
pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(15);
/// How long a refused connection is tried again, for scripts that start both sides at once.
const PATIENCE: Duration = Duration::from_secs(2);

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
        std::thread::sleep(Duration::from_millis(50));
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
    meet(first, Link::new(reader, writer), Hangup(None), Eagerness::Streams, timeout)
}

pub(crate) fn meet_on(
    first: FirstMessage,
    socket: TcpStream,
    eagerness: Eagerness,
    timeout: Duration,
) -> Result<Option<Session>> {
    meet(first, Link::over_tcp(&socket)?, Hangup(Some(socket)), eagerness, timeout)
}

fn meet(
    first: FirstMessage,
    mut link: Link,
    hangup: Hangup,
    eagerness: Eagerness,
    limit: Duration,
) -> Result<Option<Session>> {
    let (suite, (done, result)) = (first.member().suite(), mpsc::channel());
    // One deadline for everything, so that a peer who drips bytes gains nothing. Streams have no timeouts of their own.
    spawn(move || drop(done.send((link.handshake(suite, || first, eagerness), link))))?;
    let (confirmed, link) = result.recv_timeout(limit).map_err(|_| MeetError::TimedOut { limit })?;
    Ok(confirmed?.map(|confirmed| Session::new(confirmed, link, hangup)))
}

pub(crate) fn resolve(address: &str) -> Result<Vec<SocketAddr>> {
    address.to_socket_addrs().map(Iterator::collect).map_err(|error| match error.kind() {
        io::ErrorKind::InvalidInput => {
            Error::input(error).about(address).with_hint("an address is HOST:PORT, as in 127.0.0.1:7300")
        }
        _ => Error::unavailable(error).about(address),
    })
}
