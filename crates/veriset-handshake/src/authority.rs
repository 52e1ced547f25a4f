//! Whoever runs a group: makes it, invites members and revokes them.

use std::fmt;
use std::time::SystemTime;

use ed25519_dalek::SigningKey;
use veriset_bignum::{Crt, Int, safe_prime_pair};
use zeroize::Zeroizing;

use crate::credential::Credential;
use crate::error::{Error, Result};
use crate::group::{Group, check_name};
use crate::hash::random;
use crate::pseudonym::Pseudonym;
use crate::revocation::RevocationList;
use crate::suite::Suite;
use crate::text::{Kind, Reader, Writer};

const AUTHORITY: Kind = Kind { tag: "veriset-group-key", noun: "group key", newest: 1 };

/// A group's secret keys. Their holder can make any credential, and so can impersonate and recognize every member.
pub struct Authority {
    group: Group,
    pub(crate) crt: Crt,
    /// −1/3 modulo p − 1 and q − 1.
    pub(crate) exponents: [Int; 2],
    list_key: SigningKey,
}

impl Authority {
    /// Makes a new group, on all cores. Finding its two safe primes takes seconds at the default suite, and varies a
    /// lot. `name` follows the rules for a [`Pseudonym`].
    ///
    /// `progress` is called often, from any thread, with the number of candidates tested; it returns whether to go on.
    ///
    /// Fails with [`Error::InvalidName`] or [`Error::Cancelled`].
    pub fn generate(suite: Suite, name: &str, progress: &(dyn Fn(u64) -> bool + Sync)) -> Result<Self> {
        check_name(name)?;
        let (p, q) = safe_prime_pair(suite.modulus_bits(), progress).map_err(|_| Error::Cancelled)?;
        Self::new(suite, name, [&p, &q], &Zeroizing::new(random()))
    }

    /// A new group on known safe primes, for benchmarks and fuzzers that need many groups.
    #[doc(hidden)]
    pub fn insecure_from_primes(suite: Suite, name: &str, p: &[u8], q: &[u8]) -> Result<Self> {
        Self::new(suite, name, [&Int::from_be_bytes(p), &Int::from_be_bytes(q)], &random())
    }

    /// Reads and checks what [`Self::to_text`] wrote.
    ///
    /// Fails with [`Error::WrongKind`], [`Error::NewerFormat`], [`Error::Damaged`], [`Error::InvalidName`] or
    /// [`Error::InvalidModulus`].
    pub fn from_text(text: &str) -> Result<Self> {
        let mut reader = Reader::new(&AUTHORITY, text)?;
        let (name, suite): (String, Suite) = (reader.field("group")?, reader.field("suite")?);
        let p = Int::from_be_bytes(&reader.bytes("p", suite.modulus_bits() / 16)?);
        let q = Int::from_be_bytes(&reader.bytes("q", suite.modulus_bits() / 16)?);
        let authority = Self::new(suite, &name, [&p, &q], &Zeroizing::new(reader.array("revocation-secret")?))?;
        if reader.array("id")? != authority.group.id().0 {
            return Err(reader.expected("the id of the group that the lines above describe"));
        }
        reader.finish().map(|()| authority)
    }

    /// The text to store, where only its owner can read it.
    pub fn to_text(&self) -> Zeroizing<String> {
        let [p, q] = self.crt.factors().each_ref().map(|factor| factor.value().to_be_bytes(factor.byte_length()));
        Writer::new(&AUTHORITY, 1, 0)
            .field("group", self.group.name())
            .field("suite", self.group.suite())
            .bytes("p", &p.expect("p has its own length"))
            .bytes("q", &q.expect("q has its own length"))
            .bytes("revocation-secret", self.list_key.as_bytes())
            .bytes("id", &self.group.id().0)
            .finish()
    }

    /// The group.
    pub fn group(&self) -> &Group {
        &self.group
    }

    /// The credential of `pseudonym`, which is the same each time. Hand it over in private.
    ///
    /// This does not know who is revoked: add that with [`Credential::with_list`]. It fails only with [`Error::Fault`].
    pub fn invite(&self, pseudonym: &Pseudonym) -> Result<Credential> {
        let sigma = self.crt.pow(&self.group.0.ring.hash(&pseudonym.padded()), self.exponents.each_ref());
        // A result that is wrong modulo one factor only would give the other away.
        Credential::checked(self.group.clone(), pseudonym.clone(), sigma).map_err(|_| Error::Fault)
    }

    /// The list that follows `previous`, with `pseudonyms` added. With none to add, this renews the list.
    ///
    /// Store the result before handing it out, and give it as `previous` next time: members refuse two different lists
    /// with one number, and a list that drops an entry.
    ///
    /// Fails if `previous` is not this group's own, or with [`Error::ListFull`].
    pub fn revoke(
        &self,
        previous: Option<&RevocationList>,
        pseudonyms: &[Pseudonym],
        expires: SystemTime,
    ) -> Result<RevocationList> {
        self.revoke_after(previous.as_slice(), pseudonyms, expires)
    }

    /// [`Self::revoke`] after several lists: the result has the entries of all, and a higher number than any. This is
    /// how an authority that was restored from a backup catches up with a list that its members hold.
    pub fn revoke_after(
        &self,
        previous: &[&RevocationList],
        pseudonyms: &[Pseudonym],
        expires: SystemTime,
    ) -> Result<RevocationList> {
        RevocationList::sign(&self.group, &self.list_key, previous, pseudonyms, expires)
    }

    fn new(suite: Suite, name: &str, [p, q]: [&Int; 2], seed: &[u8; 32]) -> Result<Self> {
        let has_form =
            |prime: &Int, form| 2 * prime.bits() == suite.modulus_bits() && prime.div_rem_small(24).1 == form;
        let crt =
            (has_form(p, 11) && has_form(q, 23)).then(|| Crt::new(p, q)).flatten().ok_or(Error::InvalidModulus)?;
        let list_key = SigningKey::from_bytes(seed);
        let group = Group::new(suite, name, crt.modulus().value(), list_key.verifying_key())?;
        // As p = 2 modulo 3, three times ⌊p/3⌋ is p − 2, which is −1 modulo p − 1.
        let exponents = crt.factors().each_ref().map(|factor| factor.value().div_rem_small(3).0);
        Ok(Self { group, crt, exponents, list_key })
    }
}

impl fmt::Debug for Authority {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Authority").field("group", &self.group).finish_non_exhaustive()
    }
}
