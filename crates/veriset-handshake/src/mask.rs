//! Hides the first two messages, which hold the pseudonyms, from eavesdroppers.
//!
//! A mask needs no authentication of its own: the handshake covers every byte under it, so a changed byte or a replaced
//! share ends as "no shared group".

use zeroize::Zeroizing;

use crate::exchange::Exchange;
use crate::hash::{Label, hash, hash_into};
use crate::wire::FRAMING_LEN;

/// One side of an X25519 exchange before a handshake, which keeps the pseudonyms from anyone who only listens.
///
/// Each side sends its [`share`](Self::share), and gives the peer's to [`agree`](Self::agree). The crate's example
/// shows how. Leave this out only on a connection that is encrypted already.
pub struct Masking(pub(crate) Exchange);

/// The one-time cover of a handshake's first or second message.
pub struct Mask(Zeroizing<[u8; 32]>);

impl Masking {
    /// Draws a secret, for one handshake.
    pub fn random() -> Self {
        Self(Exchange::new())
    }

    /// What to send to the peer.
    pub fn share(&self) -> [u8; 32] {
        self.0.share()
    }

    /// The mask of the message that we send, and that of the message that the peer sends.
    pub fn agree(self, theirs: &[u8; 32]) -> (Mask, Mask) {
        let (secret, ours) = (self.0.agree(theirs), self.share());
        let mask = |from: &[u8], to: &[u8]| Mask(Zeroizing::new(hash(Label::MASK, &[&*secret, from, to])));
        (mask(&ours, theirs), mask(theirs, &ours))
    }
}

impl Mask {
    /// Covers a message, or uncovers a covered one. Its header and its number of slots stay readable.
    pub fn apply(self, mut message: Vec<u8>) -> Vec<u8> {
        let covered = message.get_mut(FRAMING_LEN..).unwrap_or_default();
        let mut stream = Zeroizing::new(vec![0; covered.len()]);
        hash_into(Label::MASK, &[&*self.0], &mut stream);
        covered.iter_mut().zip(stream.iter()).for_each(|(byte, key)| *byte ^= key);
        message
    }
}
