//! The encrypted conversation after a handshake.

use std::fmt;
use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use veriset_base::{Error, Result};
use veriset_handshake::{Confirmed, Error as HandshakeError, Peer, PeerError, Receiver, Sender};

use crate::error::MeetError;
use crate::link::{Link, spawn};

/// Four full records.
const CHUNK: usize = 4 * 65_519;

/// A confirmed peer, and the channel to it. The two directions can be borrowed by two threads.
///
/// End it with [`Self::close`] or [`Self::pipe`]. Dropping it cuts the connection, and the peer is told no more.
pub struct Session {
    /// Who is at the other end.
    pub peer: Peer,
    /// The data from the peer.
    pub incoming: Incoming,
    /// The data for the peer.
    pub outgoing: Outgoing,
    pub(crate) _hangup: Hangup,
}

/// Shuts a socket down when dropped, which also frees any thread that waits on it.
pub(crate) struct Hangup(pub(crate) Option<TcpStream>);

/// The data from the peer. It ends only when the peer says so: a cut connection is an error.
///
/// The errors of [`Read`] hold an [`Error`].
pub struct Incoming {
    stream: Box<dyn Read + Send>,
    receiver: Receiver,
    wire: Vec<u8>,
    data: Vec<u8>,
    /// How much of `data` has been handed out.
    taken: usize,
}

/// The data for the peer. Every write is sent at once.
///
/// The errors of [`Write`] hold an [`Error`].
pub struct Outgoing {
    stream: Box<dyn Write + Send>,
    sender: Sender,
    wire: Vec<u8>,
    ended: bool,
}

/// What the threads of a pipe report.
enum Event {
    Moved,
    Received,
    Answered,
    Acknowledged,
    Failed(Error),
}

impl Session {
    pub(crate) fn new(Confirmed { peer, sender, receiver, .. }: Confirmed, link: Link, hangup: Hangup) -> Self {
        let incoming = Incoming { stream: link.reader, receiver, wire: vec![0; CHUNK], data: Vec::new(), taken: 0 };
        let outgoing = Outgoing { stream: link.writer, sender, wire: Vec::new(), ended: false };
        Self { peer, incoming, outgoing, _hangup: hangup }
    }

    /// Ends our data, and waits until the peer has ended its own and has acknowledged ours. Fails if the peer has sent
    /// data that was not read. Like every call on a session but [`Self::pipe`], it has no time limit.
    pub fn close(mut self) -> Result<()> {
        self.incoming.close_with(&mut self.outgoing)
    }

    /// Copies `input` to the peer and the peer's data to `output`, both at once. Success means that both directions
    /// were complete, and that the peer has acknowledged ours. It fails if nothing moves for `idle`.
    ///
    /// Any member of a shared group can be the peer. If `input` is meant for one of them, meet with
    /// [`Member::only_with`](veriset_handshake::Member::only_with).
    ///
    /// After a failure, a thread keeps `input` until its read returns.
    pub fn pipe(
        self,
        input: impl Read + Send + 'static,
        output: impl Write + Send + 'static,
        idle: Option<Duration>,
    ) -> Result<()> {
        let Self { incoming, outgoing, _hangup, .. } = self;
        let (report, events) = mpsc::channel();
        // Nobody listens once the pipe has failed.
        let report = move |event| drop(report.send(event));
        let (report_too, (all_received, may_answer)) = (report.clone(), mpsc::channel());
        spawn(move || {
            // The acknowledgement is written here, where a peer that has stopped reading cannot outlast `idle`.
            let answered = outgoing.copy_from(input, &report).and_then(|mut outgoing| {
                report(Event::Moved);
                may_answer.recv().map_err(Error::unavailable)?;
                outgoing.acknowledge()
            });
            report(answered.map_or_else(Event::Failed, |()| Event::Answered));
        })?;
        spawn(move || {
            report_too(incoming.copy_to(output, &report_too).map_or_else(Event::Failed, |()| Event::Acknowledged))
        })?;

        let limit = idle.unwrap_or(Duration::MAX);
        let (mut answered, mut acknowledged) = (false, false);
        while !(answered && acknowledged) {
            match events.recv_timeout(limit) {
                Ok(Event::Moved) => {}
                // If the sending thread has failed, its own report follows.
                Ok(Event::Received) => _ = all_received.send(()),
                Ok(Event::Answered) => answered = true,
                Ok(Event::Acknowledged) => acknowledged = true,
                Ok(Event::Failed(error)) => return Err(error),
                Err(RecvTimeoutError::Timeout) => return Err(MeetError::Idle { limit }.into()),
                Err(RecvTimeoutError::Disconnected) => return Err(Error::unavailable("a thread of the pipe stopped")),
            }
        }
        Ok(())
    }
}

impl Incoming {
    /// Waits for the next piece of data, which is never empty, or gives `None` at its end. The pieces need not be
    /// those that the peer sent.
    ///
    /// A cut connection is an error of the kind `Unavailable`, and altered data one of the kind `Verification`.
    pub fn receive(&mut self) -> Result<Option<&[u8]>> {
        Ok(Some(self.take_up_to(usize::MAX)?).filter(|piece| !piece.is_empty()))
    }

    /// [`Session::close`], for a caller that has taken the two directions out of the session.
    pub fn close_with(&mut self, outgoing: &mut Outgoing) -> Result<()> {
        outgoing.end()?;
        if self.receive()?.is_some() {
            return Err(Error::input("the session was closed before all of the peer's data had been read"));
        }
        outgoing.acknowledge()?;
        self.await_acknowledgement()
    }

    fn take_up_to(&mut self, most: usize) -> Result<&[u8]> {
        while most > 0 && self.taken == self.data.len() && !self.receiver.ended() {
            self.data.clear();
            self.taken = 0;
            self.pull()?;
        }
        let start = self.taken;
        self.taken += most.min(self.data.len() - start);
        Ok(&self.data[start..self.taken])
    }

    fn pull(&mut self) -> Result<()> {
        // A failed channel fails again at once, without waiting for more bytes.
        self.receiver.open(&[], &mut self.data)?;
        match read_some(&mut self.stream, &mut self.wire).map_err(cut)? {
            0 => Err(HandshakeError::from(PeerError::Truncated).into()),
            length => Ok(self.receiver.open(&self.wire[..length], &mut self.data)?),
        }
    }

    fn await_acknowledgement(&mut self) -> Result<()> {
        while !self.receiver.acknowledged() {
            self.pull()?;
        }
        Ok(())
    }

    fn copy_to(mut self, mut output: impl Write, report: impl Fn(Event)) -> Result<()> {
        while let Some(piece) = self.receive()? {
            let written = output.write_all(piece).and_then(|()| output.flush());
            written.map_err(|error| Error::unavailable(format!("cannot write the peer's data: {error}")))?;
            report(Event::Moved);
        }
        drop(output);
        report(Event::Received);
        self.await_acknowledgement()
    }
}

impl Outgoing {
    /// Sends `data`. Fails after [`Self::end`], or if the connection is cut.
    pub fn send(&mut self, data: &[u8]) -> Result<()> {
        data.chunks(CHUNK).try_for_each(|data| self.put(|sender, wire| sender.seal(data, wire)))
    }

    /// Tells the peer that our data is complete. Doing so again does nothing.
    pub fn end(&mut self) -> Result<()> {
        if self.ended {
            return Ok(());
        }
        self.ended = true;
        self.put(Sender::end)
    }

    fn acknowledge(&mut self) -> Result<()> {
        self.put(Sender::acknowledge)
    }

    fn put(&mut self, records: impl FnOnce(&mut Sender, &mut Vec<u8>) -> Result<(), HandshakeError>) -> Result<()> {
        self.wire.clear();
        records(&mut self.sender, &mut self.wire)?;
        self.stream.write_all(&self.wire).and_then(|()| self.stream.flush()).map_err(cut)
    }

    fn copy_from(mut self, mut input: impl Read, report: impl Fn(Event)) -> Result<Self> {
        let (mut buffer, unreadable) =
            (vec![0; CHUNK], |error| Error::unavailable(format!("cannot read the data to send: {error}")));
        while let length @ 1.. = read_some(&mut input, &mut buffer).map_err(unreadable)? {
            self.send(&buffer[..length])?;
            report(Event::Moved);
        }
        self.end().map(|()| self)
    }
}

impl Read for Incoming {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.take_up_to(buffer.len()).map_err(io::Error::other)?.read(buffer)
    }
}

impl Write for Outgoing {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        self.send(data).map(|()| data.len()).map_err(io::Error::other)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for Hangup {
    fn drop(&mut self) {
        if let Some(socket) = &self.0 {
            // It fails only if the connection is already gone.
            let _ = socket.shutdown(Shutdown::Both);
        }
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Session").field("peer", &self.peer).finish_non_exhaustive()
    }
}

impl fmt::Debug for Incoming {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Incoming").field("ended", &self.receiver.ended()).finish_non_exhaustive()
    }
}

impl fmt::Debug for Outgoing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Outgoing").field("ended", &self.ended).finish_non_exhaustive()
    }
}

fn read_some(stream: &mut impl Read, buffer: &mut [u8]) -> io::Result<usize> {
    loop {
        match stream.read(buffer) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            result => return result,
        }
    }
}

fn cut(error: io::Error) -> Error {
    Error::from(HandshakeError::from(PeerError::Truncated)).about(error)
}
