//! The handshake over a stream of bytes.
//!
//! Both sides open with a greeting, which settles who initiates and carries the share that masks the pseudonyms. Then
//! each message goes behind its length in four big-endian bytes.

use std::io::{self, Read, Write};
use std::net::TcpStream;

use veriset_base::{Error, Result};
use veriset_handshake::{Confirmed, Error as HandshakeError, FirstMessage, Masking, PeerError, Suite};

use crate::error::MeetError;

const MAGIC: &[u8; 12] = b"veriset meet";
const VERSION: u8 = 2;

/// A greeting past the magic: version, suite, eagerness and share.
type Greeting = [u8; 35];

/// Of two sides, the more eager one initiates; between equals, chance decides.
#[derive(Clone, Copy)]
pub(crate) enum Eagerness {
    Listener = 0,
    Streams = 1,
    Caller = 2,
}

pub(crate) struct Link {
    pub(crate) reader: Box<dyn Read + Send>,
    pub(crate) writer: Box<dyn Write + Send>,
}

impl Link {
    pub(crate) fn new(reader: impl Read + Send + 'static, writer: impl Write + Send + 'static) -> Self {
        Self { reader: Box::new(reader), writer: Box::new(writer) }
    }

    pub(crate) fn over_tcp(socket: &TcpStream) -> Result<Self> {
        socket.set_nodelay(true).map_err(lost)?;
        Ok(Self::new(socket.try_clone().map_err(lost)?, socket.try_clone().map_err(lost)?))
    }

    /// `prepare` is called only for a peer that has greeted properly.
    pub(crate) fn handshake(
        &mut self,
        suite: Suite,
        prepare: impl FnOnce() -> FirstMessage,
        eagerness: Eagerness,
    ) -> Result<Option<Confirmed>> {
        let (masking, mut ours) = (Masking::random(), [0; size_of::<Greeting>()]);
        ours[..3].copy_from_slice(&[VERSION, suite.level(), eagerness as u8]);
        ours[3..].copy_from_slice(&masking.share());
        let theirs = self.greet(&ours, suite)?;
        let [_, _, _, their_share @ ..] = theirs;
        let ((our_mask, their_mask), first) = (masking.agree(&their_share), prepare());
        let member = first.member().clone();

        let confirmed = if ours > theirs {
            let (initiator, message) = first.initiate(&[ours, theirs].concat());
            self.send(&our_mask.apply(message))?;
            let (confirming, message) = initiator.reply(&their_mask.apply(self.receive(suite)?))?;
            self.send(&message)?;
            confirming.finish(&self.receive(suite)?)?
        } else {
            let message = their_mask.apply(self.receive(suite)?);
            let (responder, message) = first.respond(&[theirs, ours].concat(), &message)?;
            self.send(&our_mask.apply(message))?;
            let (confirmed, message) = responder.finish(&self.receive(suite)?)?;
            self.send(&message)?;
            confirmed
        };
        if confirmed.is_none() {
            // A list that expired while we waited has silenced its group, so "none" would not be a verified answer.
            member.check_lists()?;
        }
        Ok(confirmed)
    }

    fn greet(&mut self, ours: &Greeting, suite: Suite) -> Result<Greeting> {
        self.write(&[&MAGIC[..], ours].concat())?;
        for &expected in MAGIC {
            if self.read()? != [expected] {
                return Err(MeetError::NotAHandshake.into());
            }
        }
        // Another version's greeting may be shorter than ours.
        let [version] = self.read()?;
        if version != VERSION {
            return Err(MeetError::Version { theirs: version, ours: VERSION }.into());
        }
        let mut theirs = [version; size_of::<Greeting>()];
        self.reader.read_exact(&mut theirs[1..]).map_err(lost)?;
        if theirs == *ours {
            return Err(MeetError::Echo.into());
        }
        if theirs[1] != suite.level() {
            return Err(HandshakeError::from(PeerError::Suite(theirs[1], suite)).into());
        }
        Ok(theirs)
    }

    fn send(&mut self, message: &[u8]) -> Result<()> {
        self.write(&[&(message.len() as u32).to_be_bytes(), message].concat())
    }

    fn receive(&mut self, suite: Suite) -> Result<Vec<u8>> {
        let (length, limit) = (u32::from_be_bytes(self.read()?) as usize, suite.max_message_len());
        if length > limit {
            return Err(MeetError::Oversized { length, limit }.into());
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

pub(crate) fn spawn(work: impl FnOnce() + Send + 'static) -> Result<()> {
    let spawned = std::thread::Builder::new().spawn(work);
    spawned.map(drop).map_err(|error| Error::unavailable(format!("cannot start a thread: {error}")))
}

pub(crate) fn lost(error: io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::UnexpectedEof => MeetError::Closed.into(),
        _ => Error::unavailable(format!("the connection failed during the handshake: {error}")),
    }
}
