//! One slot's part in a handshake. Real and dummy slots run the same code, and nothing here branches on a secret.

use subtle::{Choice, ConstantTimeEq};
use veriset_bignum::{Int, Power, Residue};
use zeroize::Zeroizing;

use crate::codec::Seed;
use crate::credential::Credential;
use crate::group::{GroupId, Ring};
use crate::hash::{Label, hash, random};
use crate::pseudonym::Padded;
use crate::suite::Suite;

pub(crate) struct Slot {
    pub(crate) ring: Ring,
    pub(crate) sigma: Residue,
    pub(crate) real: Choice,
    /// When its revocation list expires, in seconds since 1970.
    pub(crate) expires: u64,
    #[cfg(test)]
    pub(crate) exponentiations: std::sync::atomic::AtomicUsize,
}

impl Slot {
    pub(crate) fn real(credential: &Credential, expires: u64) -> Self {
        Self::new(credential.group().0.ring.clone(), credential.sigma.clone(), Choice::from(1), expires)
    }

    /// A slot with a random index, and a random odd modulus of the suite's length.
    pub(crate) fn dummy(suite: Suite) -> Self {
        let bits = suite.modulus_bits();
        let n = Int::random(bits - 2).shl(1).add(&Int::from(1).shl(bits - 1)).add(&Int::from(1));
        let ring = Ring::new(suite, GroupId(random()), &n);
        let sigma = ring.n.reduce(&Int::random(bits));
        Self::new(ring, sigma, Choice::from(0), u64::MAX)
    }

    fn new(ring: Ring, sigma: Residue, real: Choice, expires: u64) -> Self {
        Self {
            ring,
            sigma,
            real,
            expires,
            #[cfg(test)]
            exponentiations: 0.into(),
        }
    }

    pub(crate) fn index(&self) -> Seed {
        hash(Label::INDEX, &[&self.ring.id.0])
    }

    /// The power 2^t, for [`Self::finish_blinding`].
    pub(crate) fn start_blinding<'a>(&'a self, t: &'a Int) -> Power<'a> {
        #[cfg(test)]
        self.exponentiations.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
        Power::of_two(&self.ring.n, t)
    }

    /// θ = (±2^t·σ mod n) + k·n, with k uniform so that θ is as good as uniform below Π^ν.
    pub(crate) fn finish_blinding(&self, power: Power<'_>) -> Int {
        let Ring { n, multiples, .. } = &self.ring;
        let mut theta = n.mul(&power.finish(), &self.sigma);
        theta.conditional_assign(&n.neg(&theta), Choice::from(random::<1>()[0] & 1));
        theta.conditional_assign(&n.reduce(&Int::random(n.bits() + 128)), !self.real);
        // Scaling a fraction with 128 surplus bits draws k without the rejections whose number would depend on n.
        let precision = 64 * multiples.limbs().len() + 128;
        Int::random(precision).mul(multiples).shr(precision).mul(n.value()).add(&n.retrieve(&theta))
    }

    /// The power r = (θ³·Hₙ(peer))^2t, and θ modulo n, for [`Self::finish_agreeing`].
    pub(crate) fn start_agreeing<'a>(&'a self, theta: &Int, peer: &Padded, t: &'a Int) -> (Power<'a>, Residue) {
        let (n, theta) = (&self.ring.n, self.ring.n.reduce(theta));
        let mut base = self.ring.unblind(&theta, peer);
        n.square_assign(&mut base);
        #[cfg(test)]
        self.exponentiations.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
        (Power::new(n, base, t), theta)
    }

    /// r at the modulus's length, and whether θ is a unit. If it is not, r can be known without any credential: θ = 0
    /// gives r = 0.
    pub(crate) fn finish_agreeing(&self, power: Power<'_>, theta: &Residue) -> (Zeroizing<Vec<u8>>, Choice) {
        let n = &self.ring.n;
        (power.finish_retrieved().to_be_bytes(n.byte_length()).expect("r is below n"), n.is_unit(theta))
    }

    /// Whether this is a real group whose list, if it has one, is still valid.
    pub(crate) fn usable(&self, now: u64) -> Choice {
        self.real & !self.expires.saturating_sub(now).ct_eq(&0)
    }
}
