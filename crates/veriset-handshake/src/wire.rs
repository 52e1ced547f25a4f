//! The layout of the handshake's messages.
//!
//! ```text
//! first         header, offer
//! second        header, offer, tags
//! third         header, tags, Noise message 1
//! confirmation  header, Noise message 2
//!
//! header        version, step, κ: a byte each
//! offer         slots (4 bytes, big-endian), pseudonym (64), X25519 share (32), ν·slots field elements
//! tags          slots field elements, by the count in the sender's offer
//! ```
//!
//! Only the header, the count and the length are checked here. Damage to anything else ends as "no shared group".

use crate::channel::NOISE_LEN;
use crate::error::PeerError;
use crate::exchange::Share;
use crate::limits::MAX_SLOTS;
use crate::pseudonym::{Padded, Pseudonym};
use crate::suite::Suite;

const VERSION: u8 = 1;
const HEADER_LEN: usize = 3;
/// The header and the slot count, with which the first two messages start.
pub(crate) const FRAMING_LEN: usize = HEADER_LEN + 4;

#[derive(Clone, Copy)]
pub(crate) enum Step {
    First = 1,
    Second = 2,
    Third = 3,
    Confirmation = 4,
}

/// One side's message of round one.
pub(crate) struct Offer<'a> {
    pub(crate) bytes: &'a [u8],
    pub(crate) slots: usize,
    pub(crate) pseudonym: &'a Padded,
    pub(crate) share: &'a Share,
    pub(crate) numbers: &'a [u8],
}

pub(crate) fn message(step: Step, suite: Suite, parts: &[&[u8]]) -> Vec<u8> {
    [&[&[VERSION, step as u8, suite.level()][..]], parts].concat().concat()
}

/// An offer up to its numbers.
pub(crate) fn start_offer(slots: usize, pseudonym: &Pseudonym, share: &Share) -> Vec<u8> {
    [&(slots as u32).to_be_bytes()[..], &pseudonym.padded(), share].concat()
}

impl Suite {
    /// The length of the longest message of a handshake. A transport should refuse to buffer more.
    pub fn max_message_len(self) -> usize {
        FRAMING_LEN + Pseudonym::MAX_LEN + size_of::<Share>() + (self.folds() + 1) * MAX_SLOTS * self.element_len()
    }
}

pub(crate) fn first(message: &[u8], suite: Suite) -> Result<Offer<'_>, PeerError> {
    let (offer, rest) = offer(body(message, Step::First, suite)?, suite)?;
    exactly(rest, 0).map(|_| offer)
}

/// The offer and the tags.
pub(crate) fn second(message: &[u8], suite: Suite) -> Result<(Offer<'_>, &[u8]), PeerError> {
    let (offer, tags) = offer(body(message, Step::Second, suite)?, suite)?;
    exactly(tags, offer.slots * suite.element_len()).map(|tags| (offer, tags))
}

/// The tags and the Noise message.
pub(crate) fn third(message: &[u8], suite: Suite, slots: usize) -> Result<(&[u8], &[u8]), PeerError> {
    let tags_len = slots * suite.element_len();
    Ok(exactly(body(message, Step::Third, suite)?, tags_len + NOISE_LEN)?.split_at(tags_len))
}

pub(crate) fn confirmation(message: &[u8], suite: Suite) -> Result<&[u8], PeerError> {
    exactly(body(message, Step::Confirmation, suite)?, NOISE_LEN)
}

fn body(message: &[u8], step: Step, suite: Suite) -> Result<&[u8], PeerError> {
    if let Some(&version) = message.first().filter(|&&version| version != VERSION) {
        return Err(PeerError::Version(version));
    }
    match message.split_first_chunk::<HEADER_LEN>().ok_or(PeerError::Length)? {
        (&[_, found, _], _) if found != step as u8 => Err(PeerError::OutOfTurn),
        (&[_, _, level], _) if level != suite.level() => Err(PeerError::Suite(level, suite)),
        (_, body) => Ok(body),
    }
}

fn offer(body: &[u8], suite: Suite) -> Result<(Offer<'_>, &[u8]), PeerError> {
    let (count, rest) = body.split_first_chunk().ok_or(PeerError::Length)?;
    let slots = u32::from_be_bytes(*count) as usize;
    if !(1..=MAX_SLOTS).contains(&slots) {
        return Err(PeerError::Slots(slots as u32));
    }
    let (pseudonym, rest) = rest.split_first_chunk().ok_or(PeerError::Length)?;
    let (share, rest) = rest.split_first_chunk().ok_or(PeerError::Length)?;
    let (numbers, rest) =
        rest.split_at_checked(suite.folds() * slots * suite.element_len()).ok_or(PeerError::Length)?;
    Ok((Offer { bytes: &body[..body.len() - rest.len()], slots, pseudonym, share, numbers }, rest))
}

fn exactly(bytes: &[u8], length: usize) -> Result<&[u8], PeerError> {
    (bytes.len() == length).then_some(bytes).ok_or(PeerError::Length)
}
