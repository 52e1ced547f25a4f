//! Key confirmation and the encrypted channel, by Noise.
//!
//! A record is a big-endian length of two bytes and that much ciphertext. Data records are never empty. The first
//! empty record ends a direction's data; the second acknowledges the end of the other direction.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use snow::{Builder, HandshakeState, StatelessTransportState};

use crate::error::{Error, PeerError, Result};
use crate::hash::random;

const PATTERN: &str = "Noise_NNpsk0_25519_ChaChaPoly_SHA256";
const TAG_LEN: usize = 16;
const MAX_DATA: usize = u16::MAX as usize - TAG_LEN;
/// Each Noise handshake message: a public key, and the tag of an empty payload.
pub(crate) const NOISE_LEN: usize = 32 + TAG_LEN;

#[cfg(test)]
thread_local! {
    /// The ephemeral secret of the next Noise handshake that this thread starts, if it is not to be random.
    pub(crate) static NOISE_SECRET: std::cell::Cell<Option<[u8; 32]>> = const { std::cell::Cell::new(None) };
}

#[derive(Clone, Copy)]
pub(crate) enum Role {
    Initiator = 1,
    Responder = 2,
}

/// Turns data into the bytes to send. It can be used on another thread than its [`Receiver`].
pub struct Sender {
    shared: Arc<Shared>,
    records: u64,
    state: State,
}

/// Turns received bytes, cut anywhere, back into data. Its first error is final.
pub struct Receiver {
    shared: Arc<Shared>,
    records: u64,
    state: State,
    /// Less than one record.
    pending: Vec<u8>,
}

struct Shared {
    keys: StatelessTransportState,
    peer_ended: AtomicBool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Open,
    Ended,
    Acknowledged,
    Failed,
}

impl Sender {
    /// Appends the records of `data` to `wire`. Fails after [`Self::end`].
    pub fn seal(&mut self, data: &[u8], wire: &mut Vec<u8>) -> Result<()> {
        self.advance(State::Open, State::Open)?;
        data.chunks(MAX_DATA).for_each(|data| self.record(data, wire));
        Ok(())
    }

    /// Appends the record that ends our data. Without it, the peer takes the close of the connection for a cut.
    pub fn end(&mut self, wire: &mut Vec<u8>) -> Result<()> {
        self.advance(State::Open, State::Ended).map(|()| self.record(&[], wire))
    }

    /// Appends the record that tells the peer that all of its data has arrived. Fails unless both we and the peer
    /// have ended.
    pub fn acknowledge(&mut self, wire: &mut Vec<u8>) -> Result<()> {
        if !self.shared.peer_ended.load(Ordering::Acquire) {
            return Err(Error::ChannelState);
        }
        self.advance(State::Ended, State::Acknowledged).map(|()| self.record(&[], wire))
    }

    fn advance(&mut self, from: State, to: State) -> Result<()> {
        if self.state != from {
            return Err(Error::ChannelState);
        }
        self.state = to;
        Ok(())
    }

    /// Appends one record, whatever the state.
    pub(crate) fn record(&mut self, data: &[u8], wire: &mut Vec<u8>) {
        wire.extend(((data.len() + TAG_LEN) as u16).to_be_bytes());
        let start = wire.len();
        wire.resize(start + data.len() + TAG_LEN, 0);
        self.shared
            .keys
            .write_message(self.records, data, &mut wire[start..])
            .expect("it fits, and 2^64 records are never sent");
        self.records += 1;
    }
}

impl Receiver {
    /// Takes the next bytes from the peer, and appends the data of every record that they complete to `data`. Only
    /// authenticated data is ever appended, even when a later record fails.
    pub fn open(&mut self, mut wire: &[u8], data: &mut Vec<u8>) -> Result<()> {
        while self.state != State::Failed && !wire.is_empty() {
            let length = self.pending.first_chunk().map_or(0, |length| usize::from(u16::from_be_bytes(*length)));
            let (taken, rest) = wire.split_at(wire.len().min(2 + length - self.pending.len()));
            self.pending.extend_from_slice(taken);
            wire = rest;
            if let Some((length, record)) = self.pending.split_first_chunk()
                && record.len() == usize::from(u16::from_be_bytes(*length))
            {
                let start = data.len();
                data.resize(start + record.len(), 0);
                let opened = self.shared.keys.read_message(self.records, record, &mut data[start..]).ok();
                self.state = match (self.state, opened) {
                    (State::Open, Some(1..)) => State::Open,
                    (State::Open, Some(0)) => State::Ended,
                    (State::Ended, Some(0)) => State::Acknowledged,
                    _ => State::Failed,
                };
                data.truncate(start + opened.filter(|_| self.state == State::Open).unwrap_or(0));
                self.shared.peer_ended.store(self.ended(), Ordering::Release);
                self.records += 1;
                self.pending.clear();
            }
        }
        if self.state == State::Failed { Err(PeerError::Forged.into()) } else { Ok(()) }
    }

    /// Whether all of the peer's data has arrived.
    pub fn ended(&self) -> bool {
        matches!(self.state, State::Ended | State::Acknowledged)
    }

    /// Whether the peer has said that all of our data has arrived.
    pub fn acknowledged(&self) -> bool {
        self.state == State::Acknowledged
    }

    /// Call this when the connection closes. It fails unless the peer had ended its data.
    pub fn closed(&self) -> Result<()> {
        match self.state {
            State::Failed => Err(PeerError::Forged.into()),
            State::Ended | State::Acknowledged if self.pending.is_empty() => Ok(()),
            _ => Err(PeerError::Truncated.into()),
        }
    }
}

pub(crate) fn noise(role: Role, key: &[u8; 32], prologue: &[u8]) -> Box<HandshakeState> {
    #[cfg(test)]
    let fixed = NOISE_SECRET.take();
    let builder = Builder::new(PATTERN.parse().expect("the pattern is valid"));
    #[cfg(test)]
    let builder = fixed.iter().fold(builder, |builder, secret| builder.fixed_ephemeral_key_for_testing_only(secret));
    let built = builder.psk(0, key).and_then(|builder| builder.prologue(prologue)).and_then(|builder| match role {
        Role::Initiator => builder.build_initiator(),
        Role::Responder => builder.build_responder(),
    });
    Box::new(built.expect("the pattern's primitives are compiled in"))
}

pub(crate) fn write_noise(noise: &mut HandshakeState) -> [u8; NOISE_LEN] {
    let mut message = [0; NOISE_LEN];
    noise.write_message(&[], &mut message).expect("it is our turn, and the operating system supplies random bytes");
    message
}

/// A responder about to answer itself under a random key. Its message looks like a real one and takes as long.
pub(crate) fn decoy() -> Box<HandshakeState> {
    let key = random();
    let [mut initiator, mut responder] = [Role::Initiator, Role::Responder].map(|role| noise(role, &key, &[]));
    responder.read_message(&write_noise(&mut initiator), &mut []).expect("both have the same key");
    responder
}

pub(crate) fn split(noise: HandshakeState) -> (Sender, Receiver) {
    let keys = noise.into_stateless_transport_mode().expect("both messages have passed");
    let shared = Arc::new(Shared { keys, peer_ended: false.into() });
    let sender = Sender { shared: shared.clone(), records: 0, state: State::Open };
    (sender, Receiver { shared, records: 0, state: State::Open, pending: Vec::new() })
}
