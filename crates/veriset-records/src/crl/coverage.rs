//! Which certificates a published list speaks for.

use std::fmt::{self, Display};

use x509_cert::der::{Decode, Encode};
use x509_cert::name::Name;

use super::certificate::{Certificate, same_name};
use super::file::malformed;
use super::scope::{Number, Period, Scope};
use super::signature::{Signed, Strength};
use crate::error::{Error, Result};
use crate::row::{push_framed, take_framed};

const VERSION: u8 = 1;

/// The issuer, the scopes and the times of the revocation lists in a dictionary, as its signed head records them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Coverage {
    name: Name,
    /// The issuer's SubjectPublicKeyInfo.
    key: Vec<u8>,
    /// In order of distribution point.
    pub(super) scopes: Vec<Scope>,
}

/// Why a dictionary's lists say nothing about a certificate.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Uncovered(String);

impl Display for Uncovered {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Uncovered {}

impl Coverage {
    /// The period of the newest list that would name `certificate` if it had been revoked.
    ///
    /// The issuer's key must have signed the certificate: a name and a serial alone could be anybody's.
    pub fn of(&self, certificate: &Certificate) -> Result<Period, Uncovered> {
        self.check_issued(certificate)?;
        let unreadable = |error: Error| Uncovered(error.to_string());
        let mut periods = Vec::new();
        for scope in &self.scopes {
            if scope.includes(certificate).map_err(malformed).map_err(unreadable)? {
                periods.push(scope.period);
            }
        }
        let newest = periods.into_iter().max_by_key(|period| period.as_of);
        newest.ok_or_else(|| {
            Uncovered(
                "it is outside the lists' scope: another kind of certificate, or another distribution point".into(),
            )
        })
    }

    /// Establishes that the lists' issuer signed `certificate`, whatever scope it is in.
    pub fn check_issued(&self, certificate: &Certificate) -> Result<(), Uncovered> {
        let issuer = certificate.issuer();
        if !same_name(issuer, &self.name) {
            return Err(Uncovered(format!(
                "its issuer is {:?}, and the lists are from {:?}",
                issuer.to_string(),
                self.issuer()
            )));
        }
        let unreadable = |error: Error| Uncovered(error.to_string());
        let signed = Signed::parse(&certificate.der).map_err(malformed).map_err(unreadable)?;
        if !signed.is_by(&self.key, Strength::Legacy).map_err(unreadable)? {
            return Err(Uncovered("it was not signed by the key that signed the lists".into()));
        }
        Ok(())
    }

    /// The issuer's distinguished name, for display.
    pub fn issuer(&self) -> String {
        self.name.to_string()
    }

    /// Whether the same key signed both under the same name.
    pub fn has_issuer_of(&self, other: &Self) -> bool {
        same_name(&self.name, &other.name) && self.key == other.key
    }

    /// One scope for each list.
    pub fn scopes(&self) -> &[Scope] {
        &self.scopes
    }

    /// The list whose scope is written exactly as that of `other`.
    pub fn scope_like(&self, other: &Scope) -> Option<&Scope> {
        self.scopes.iter().find(|scope| scope.distribution == other.distribution)
    }

    /// Decodes the value of [`Metadata::CRL_COVERAGE`](crate::Metadata::CRL_COVERAGE).
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        match bytes {
            [VERSION, rest @ ..] => Self::parse(rest).filter(|coverage| coverage.to_bytes() == bytes),
            [version, ..] if *version > VERSION => {
                return Err(Error::newer("the revocation lists' coverage", *version));
            }
            _ => None,
        }
        .ok_or_else(|| Error::new("the lists' coverage is damaged"))
    }

    /// A version byte, then strings that each follow their length in LEB128: the issuer's name and key in DER, and for
    /// each scope its distribution point, its number in 20 bytes, and its two times in 8. What is absent is empty.
    pub(super) fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = vec![VERSION];
        push_framed(&mut bytes, &self.name.to_der().expect("the name was decoded from DER"));
        push_framed(&mut bytes, &self.key);
        for Scope { distribution, number, period } in &self.scopes {
            push_framed(&mut bytes, distribution);
            push_framed(&mut bytes, number.as_ref().map_or(&[], |number| &number.0));
            push_framed(&mut bytes, &period.as_of.to_be_bytes());
            push_framed(&mut bytes, period.until.map(i64::to_be_bytes).as_ref().map_or(&[], |time| time));
        }
        bytes
    }

    pub(super) fn of_issuer(issuer: &Certificate) -> Result<Self> {
        Ok(Self { name: issuer.subject().clone(), key: issuer.key()?, scopes: Vec::new() })
    }

    fn parse(mut rest: &[u8]) -> Option<Self> {
        let (name, key) = (Name::from_der(take_framed(&mut rest)?).ok()?, take_framed(&mut rest)?.to_vec());
        let time = |bytes: &[u8]| bytes.try_into().ok().map(i64::from_be_bytes);
        let mut scopes: Vec<Scope> = Vec::new();
        while !rest.is_empty() {
            let [distribution, number, as_of, until] = [(); 4].map(|()| take_framed(&mut rest));
            let (distribution, number) = (distribution?.to_vec(), number?.try_into().ok().map(Number));
            if scopes.last().is_some_and(|last| last.distribution >= distribution) {
                return None;
            }
            scopes.push(Scope { distribution, number, period: Period { as_of: time(as_of?)?, until: time(until?) } });
        }
        Some(Self { name, key, scopes })
    }
}
