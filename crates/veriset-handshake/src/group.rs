//! Groups, as their members know them.

use std::fmt;
use std::sync::Arc;

use ed25519_dalek::VerifyingKey;
use veriset_bignum::{Int, Modulus, Residue};

use crate::codec;
use crate::error::{Error, Result};
use crate::hash::{Label, hash, hash_into};
use crate::pseudonym::{Padded, is_name};
use crate::suite::Suite;

/// The hash of a group's suite, modulus, revocation key and name. It is shown in hexadecimal.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct GroupId(pub(crate) [u8; 32]);

/// What a group's members know about it. The name is its authority's choice, and only the id is unique.
#[derive(Clone)]
pub struct Group(pub(crate) Arc<Parameters>);

pub(crate) struct Parameters {
    suite: Suite,
    name: String,
    pub(crate) ring: Ring,
    pub(crate) list_key: VerifyingKey,
}

/// The part of a group that a handshake computes with.
#[derive(Clone)]
pub(crate) struct Ring {
    pub(crate) id: GroupId,
    pub(crate) n: Modulus,
    /// ⌊Π^ν / n⌋, at a width that depends on the suite only.
    pub(crate) multiples: Int,
}

impl GroupId {
    /// The hash itself.
    pub fn as_bytes(&self) -> &[u8; 32] {
        &self.0
    }
}

impl fmt::Display for GroupId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}

impl fmt::Debug for GroupId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "GroupId({self})")
    }
}

impl Group {
    /// The name that its authority gave it.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// Its unique id.
    pub fn id(&self) -> GroupId {
        self.0.ring.id
    }

    /// Its security level.
    pub fn suite(&self) -> Suite {
        self.0.suite
    }

    pub(crate) fn new(suite: Suite, name: &str, n: &Int, list_key: VerifyingKey) -> Result<Self> {
        check_name(name)?;
        // Safe primes of 11 and 23 modulo 24 have this product. That they are safe cannot be checked without them.
        if n.bits() != suite.modulus_bits() || n.div_rem_small(24).1 != 13 {
            return Err(Error::InvalidModulus);
        }
        let bytes = n.to_be_bytes(suite.modulus_bits() / 8).expect("the length was checked");
        let id = GroupId(hash(Label::GROUP, &[&[suite.level()], &bytes, list_key.as_bytes(), name.as_bytes()]));
        Ok(Self(Arc::new(Parameters { suite, name: name.to_owned(), ring: Ring::new(suite, id, n), list_key })))
    }
}

impl PartialEq for Group {
    fn eq(&self, other: &Self) -> bool {
        self.id() == other.id()
    }
}

impl Eq for Group {}

impl fmt::Debug for Group {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Group").field("name", &self.name()).field("id", &self.id()).finish_non_exhaustive()
    }
}

impl Ring {
    /// `n` is odd and has the suite's length.
    pub(crate) fn new(suite: Suite, id: GroupId, n: &Int) -> Self {
        let bound = codec::number_bound(suite);
        let width = (bound.bits() - suite.modulus_bits() + 1).div_ceil(64);
        let multiples = bound.div_rem_vartime(n).0.with_width(width).expect("n has its top bit set");
        Self { id, n: Modulus::new(n).expect("n is odd"), multiples }
    }

    /// The full-domain hash Hₙ. The id binds n, and with it everything else that a credential says about its group.
    pub(crate) fn hash(&self, pseudonym: &Padded) -> Residue {
        let mut bytes = vec![0; self.n.byte_length() + 16];
        hash_into(Label::FULL_DOMAIN, &[&self.id.0, pseudonym], &mut bytes);
        self.n.reduce(&Int::from_be_bytes(&bytes))
    }

    /// x³·Hₙ(pseudonym), which is 1 for that pseudonym's secret.
    pub(crate) fn unblind(&self, x: &Residue, pseudonym: &Padded) -> Residue {
        let mut result = x.clone();
        self.n.square_assign(&mut result);
        self.n.mul_assign(&mut result, x);
        self.n.mul_assign(&mut result, &self.hash(pseudonym));
        result
    }
}

pub(crate) fn check_name(name: &str) -> Result<()> {
    if is_name(name) { Ok(()) } else { Err(Error::InvalidName("group's name")) }
}
