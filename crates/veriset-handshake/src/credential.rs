//! A member's secret for one group.

use ed25519_dalek::VerifyingKey;
use veriset_bignum::{Int, Residue};
use zeroize::Zeroizing;

use crate::error::{Error, Result};
use crate::group::Group;
use crate::pseudonym::Pseudonym;
use crate::revocation::RevocationList;
use crate::suite::Suite;
use crate::text::{Kind, Reader, Writer};

/// Version 2 is version 1 followed by the fields of a revocation list.
const CREDENTIAL: Kind = Kind { tag: "veriset-credential", noun: "credential", newest: 2 };

/// One pseudonym's membership of one group. It is a secret, and is wiped on drop.
#[derive(Clone, Debug)]
pub struct Credential {
    group: Group,
    pseudonym: Pseudonym,
    pub(crate) sigma: Residue,
    list: Option<RevocationList>,
}

impl Credential {
    /// Reads and checks what [`Self::to_text`] wrote. A change to any field is noticed.
    ///
    /// Fails with [`Error::WrongKind`], [`Error::NewerFormat`], [`Error::Damaged`], [`Error::InvalidName`],
    /// [`Error::InvalidModulus`], [`Error::ListFull`] or [`Error::InvalidCredential`].
    pub fn from_text(text: &str) -> Result<Self> {
        let mut reader = Reader::new(&CREDENTIAL, text)?;
        let name: String = reader.field("group")?;
        let (pseudonym, suite): (Pseudonym, Suite) = (reader.field("pseudonym")?, reader.field("suite")?);
        let n = Int::from_be_bytes(&reader.bytes("modulus", suite.modulus_bits() / 8)?);
        let list_key = VerifyingKey::from_bytes(&reader.array("revocation-key")?);
        let list_key = list_key.map_err(|_| reader.expected("a valid `revocation-key`"))?;
        let secret = reader.bytes("secret", suite.modulus_bits() / 8)?;
        let list = if reader.version == 2 { Some(RevocationList::read(&mut reader)?) } else { None };
        reader.finish()?;
        let group = Group::new(suite, &name, &n, list_key)?;
        let sigma = group.0.ring.n.decode(&secret).ok_or(Error::InvalidCredential)?;
        let credential = Self::checked(group, pseudonym, sigma)?;
        match list {
            Some(list) => credential.with_list(list).map_err(|_| Error::InvalidCredential),
            None => Ok(credential),
        }
    }

    /// The text to store, where only its owner can read it.
    pub fn to_text(&self) -> Zeroizing<String> {
        let n = &self.group.0.ring.n;
        let (version, entries) = self.list.as_ref().map_or((1, 0), |list| (2, list.count()));
        let writer = Writer::new(&CREDENTIAL, version, entries)
            .field("group", self.group.name())
            .field("pseudonym", &self.pseudonym)
            .field("suite", self.group.suite())
            .bytes("modulus", &n.value().to_be_bytes(n.byte_length()).expect("n has its own length"))
            .bytes("revocation-key", self.group.0.list_key.as_bytes())
            .bytes("secret", &n.encode(&self.sigma));
        match &self.list {
            Some(list) => list.write(writer).finish(),
            None => writer.finish(),
        }
    }

    /// Makes it carry its group's revocation list, so that a new member refuses those who were revoked earlier. The
    /// entries of that list apply even after it has expired.
    ///
    /// Fails with [`Error::ForeignList`] or [`Error::ForgedList`].
    pub fn with_list(mut self, list: RevocationList) -> Result<Self> {
        list.verify(&self.group)?;
        self.list = Some(list);
        Ok(self)
    }

    /// The revocation list that it carries.
    pub fn list(&self) -> Option<&RevocationList> {
        self.list.as_ref()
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
        valid.then_some(Self { group, pseudonym, sigma, list: None }).ok_or(Error::InvalidCredential)
    }
}
