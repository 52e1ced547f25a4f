//! Groups, pseudonyms and credentials.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use ed25519_dalek::VerifyingKey;
use veriset_bignum::{Int, Modulus, Residue};
use zeroize::Zeroizing;

use crate::hash::{Label, hash, hash_into};
use crate::text::{Kind, Reader, Writer};
use crate::{Error, Result, Suite, codec};

const CREDENTIAL: Kind = Kind { tag: "veriset-credential", noun: "credential" };

/// The name under which a member meets others: 1 to 64 bytes, without control characters or a space at either end.
///
/// It travels in the clear and links a member's handshakes, so choose one that says nothing. Any authority can issue
/// any pseudonym: it identifies someone only within a group. Pseudonyms are compared byte for byte.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Pseudonym(String);

/// A pseudonym filled up with zeros, as it is sent and hashed.
pub(crate) type Padded = [u8; Pseudonym::MAX_LEN];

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

/// One pseudonym's membership of one group. It is a secret, and is wiped on drop.
#[derive(Clone, Debug)]
pub struct Credential {
    group: Group,
    pseudonym: Pseudonym,
    pub(crate) sigma: Residue,
}

impl Pseudonym {
    /// The greatest length in bytes.
    pub const MAX_LEN: usize = 64;

    /// The text.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub(crate) fn padded(&self) -> Padded {
        std::array::from_fn(|i| self.0.as_bytes().get(i).copied().unwrap_or(0))
    }

    pub(crate) fn from_padded(padded: &Padded) -> Option<Self> {
        str::from_utf8(padded).ok()?.trim_end_matches('\0').parse().ok()
    }
}

impl FromStr for Pseudonym {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        check_name(text, "pseudonym").map(|()| Self(text.to_owned()))
    }
}

impl fmt::Display for Pseudonym {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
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
        check_name(name, "group's name")?;
        // Safe primes of 11 and 23 modulo 24 have this product. That they are safe cannot be checked without them.
        if n.bits() != suite.modulus_bits() || n.div_rem_small(24).1 != 13 {
            return Err(Error::InvalidModulus);
        }
        let bytes = n.to_be_bytes(suite.modulus_bits() / 8).expect("the length was checked");
        let id = GroupId(hash(Label::Group, &[&[suite.level()], &bytes, list_key.as_bytes(), name.as_bytes()]));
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
        hash_into(Label::FullDomain, &[&self.id.0, pseudonym], &mut bytes);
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

impl Credential {
    /// Reads and checks what [`Self::to_text`] wrote. A change to any field is noticed.
    ///
    /// Fails with [`Error::WrongKind`], [`Error::NewerFormat`], [`Error::Damaged`], [`Error::InvalidName`],
    /// [`Error::InvalidModulus`] or [`Error::InvalidCredential`].
    pub fn from_text(text: &str) -> Result<Self> {
        let mut reader = Reader::new(&CREDENTIAL, text)?;
        let name: String = reader.field("group")?;
        let (pseudonym, suite): (Pseudonym, Suite) = (reader.field("pseudonym")?, reader.field("suite")?);
        let n = Int::from_be_bytes(&reader.bytes("modulus", suite.modulus_bits() / 8)?);
        let list_key = VerifyingKey::from_bytes(&reader.array("revocation-key")?);
        let list_key = list_key.map_err(|_| reader.expected("a valid `revocation-key`"))?;
        let secret = reader.bytes("secret", suite.modulus_bits() / 8)?;
        reader.finish()?;
        let group = Group::new(suite, &name, &n, list_key)?;
        let sigma = group.0.ring.n.decode(&secret).ok_or(Error::InvalidCredential)?;
        Self::checked(group, pseudonym, sigma)
    }

    /// The text to store, where only its owner can read it.
    pub fn to_text(&self) -> Zeroizing<String> {
        let n = &self.group.0.ring.n;
        Writer::new(&CREDENTIAL)
            .field("group", self.group.name())
            .field("pseudonym", &self.pseudonym)
            .field("suite", self.group.suite())
            .bytes("modulus", &n.value().to_be_bytes(n.byte_length()).expect("n has its own length"))
            .bytes("revocation-key", self.group.0.list_key.as_bytes())
            .bytes("secret", &n.encode(&self.sigma))
            .finish()
    }

    /// The group.
    pub fn group(&self) -> &Group {
        &self.group
    }

    /// The member.
    pub fn pseudonym(&self) -> &Pseudonym {
        &self.pseudonym
    }

    pub(crate) fn checked(group: Group, pseudonym: Pseudonym, sigma: Residue) -> Result<Self> {
        let ring = &group.0.ring;
        let valid = ring.unblind(&sigma, &pseudonym.padded()) == ring.n.one();
        valid.then_some(Self { group, pseudonym, sigma }).ok_or(Error::InvalidCredential)
    }
}

pub(crate) fn check_name(name: &str, what: &'static str) -> Result<()> {
    let valid =
        (1..=Pseudonym::MAX_LEN).contains(&name.len()) && name.trim() == name && !name.contains(char::is_control);
    valid.then_some(()).ok_or(Error::InvalidName(what))
}
