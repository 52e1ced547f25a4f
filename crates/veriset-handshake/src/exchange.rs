//! An X25519 exchange beside round one, which keeps the key from everybody but the two who made the offers.
//!
//! Without it the key would rest on the shared groups alone. An authority that can take logarithms in its own group,
//! as a weak modulus allows, could then work out whether that group is the only one that two of its members share, and
//! by spoiling tags test for any other. Replacing a share changes the session, and with it every group's tags.

use curve25519_dalek::MontgomeryPoint;
use zeroize::Zeroizing;

use crate::hash::random;

pub(crate) type Share = [u8; 32];

/// One side's secret, for one handshake. It is boxed so that taking a first message out of a pool leaves no copy there.
pub(crate) struct Exchange(pub(crate) Box<Zeroizing<[u8; 32]>>);

impl Exchange {
    pub(crate) fn new() -> Self {
        Self(Box::new(Zeroizing::new(random())))
    }

    pub(crate) fn share(&self) -> Share {
        MontgomeryPoint::mul_base_clamped(**self.0).0
    }

    /// Any share will do. One of small order gives zero, but only the peer can send it, who could as well tell its own
    /// secret.
    pub(crate) fn agree(&self, theirs: &Share) -> Zeroizing<[u8; 32]> {
        Zeroizing::new(Zeroizing::new(MontgomeryPoint(*theirs).mul_clamped(**self.0)).0)
    }
}
