//! Which certificates a published list speaks for.

use std::cmp::Ordering;
use std::fmt::{self, Display};
use std::io::Cursor;

use x509_cert::der::oid::AssociatedOid;
use x509_cert::der::{self, Decode, Encode};
use x509_cert::ext::pkix::name::DistributionPointName::FullName;
use x509_cert::ext::pkix::{BasicConstraints, CrlDistributionPoints, IssuingDistributionPoint, KeyUsage};
use x509_cert::name::Name;
use x509_cert::time::Time;

use super::file::{self, malformed};
use super::signature::{Signed, Strength};
use crate::input::Origin;
use crate::row::{push_framed, take_framed};
use crate::{Error, Progress, Result};

const VERSION: u8 = 1;

/// An X.509 certificate. Nothing about it has been verified.
#[derive(Clone, Debug)]
pub struct Certificate {
    der: Vec<u8>,
    parsed: x509_cert::Certificate,
}

impl Certificate {
    /// Every certificate of a file in DER or PEM, in order. It is an error if there is none, or a malformed one.
    pub fn all(file: &[u8]) -> Result<Vec<Self>> {
        let origin = Origin::Stream(Box::new(Cursor::new(file.to_vec())));
        let parse = |der: Vec<u8>| Ok(Self { parsed: Decode::from_der(&der).map_err(malformed)?, der });
        file::read(origin, "CERTIFICATE", &mut Progress::default())?.into_iter().map(parse).collect()
    }

    /// The serial number as OpenSSL prints it, which is the certificate's key in a published list.
    pub fn serial(&self) -> String {
        super::serial_key(self.parsed.tbs_certificate().serial_number().as_bytes())
    }

    /// The end of its validity, in seconds since 1970. An issuer may drop it from lists made after that.
    #[doc(hidden)]
    pub fn expires(&self) -> i64 {
        seconds(self.parsed.tbs_certificate().validity().not_after)
    }

    pub(super) fn subject(&self) -> &Name {
        self.parsed.tbs_certificate().subject()
    }

    pub(super) fn key(&self) -> Result<Vec<u8>> {
        self.parsed.tbs_certificate().subject_public_key_info().to_der().map_err(malformed)
    }

    pub(super) fn may_sign_lists(&self) -> Result<bool> {
        Ok(self.extension::<KeyUsage>().map_err(malformed)?.is_none_or(|usage| usage.crl_sign()))
    }

    fn extension<'a, T: Decode<'a, Error = der::Error> + AssociatedOid>(&'a self) -> der::Result<Option<T>> {
        Ok(self.parsed.tbs_certificate().get_extension()?.map(|(_, value)| value))
    }
}

/// The issuer, the scopes and the times of the revocation lists in a dictionary, as its signed head records them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Coverage {
    name: Name,
    /// The issuer's SubjectPublicKeyInfo.
    key: Vec<u8>,
    /// In order of distribution point.
    pub(super) scopes: Vec<Scope>,
}

/// When a list was made and when the next is due, in seconds since 1970.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Period {
    /// The list's `thisUpdate`.
    pub as_of: i64,
    /// Its `nextUpdate`, if it has one.
    pub until: Option<i64>,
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

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Scope {
    /// The IssuingDistributionPoint in DER, or nothing if the list covers all of its issuer's certificates.
    pub(super) distribution: Vec<u8>,
    pub(super) number: Option<Number>,
    pub(super) period: Period,
}

/// A CRL number, big-endian.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Number([u8; 20]);

impl Number {
    pub(super) fn new(magnitude: &[u8]) -> Option<Self> {
        let mut bytes = [0; 20];
        bytes[20usize.checked_sub(magnitude.len())?..].copy_from_slice(magnitude);
        Some(Self(bytes))
    }
}

impl Coverage {
    /// The period of the newest list that would name `certificate` if it had been revoked.
    ///
    /// The issuer's key must have signed the certificate: a name and a serial alone could be anybody's.
    pub fn of(&self, certificate: &Certificate) -> Result<Period, Uncovered> {
        let issuer = certificate.parsed.tbs_certificate().issuer();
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
        let mut periods = Vec::new();
        for scope in &self.scopes {
            periods.extend(scope.includes(certificate).map_err(malformed).map_err(unreadable)?.then_some(scope.period));
        }
        let newest = periods.into_iter().max_by_key(|period| period.as_of);
        newest.ok_or_else(|| {
            Uncovered(
                "it is outside the lists' scope: another kind of certificate, or another distribution point".into(),
            )
        })
    }

    /// The issuer's distinguished name, for display.
    pub fn issuer(&self) -> String {
        self.name.to_string()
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

    pub(super) fn has_issuer_of(&self, other: &Self) -> bool {
        same_name(&self.name, &other.name) && self.key == other.key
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

impl Scope {
    /// `Less` if this list is older than `other`, which has the same scope.
    pub(super) fn age(&self, other: &Self) -> Ordering {
        let by_number = self.number.zip(other.number).map_or(Ordering::Equal, |(own, other)| own.cmp(&other));
        by_number.then(self.period.as_of.cmp(&other.period.as_of))
    }

    /// RFC 5280, section 6.3.3 (b).
    fn includes(&self, certificate: &Certificate) -> der::Result<bool> {
        if self.distribution.is_empty() {
            return Ok(true);
        }
        let scope = IssuingDistributionPoint::from_der(&self.distribution)?;
        let is_ca = certificate.extension::<BasicConstraints>()?.is_some_and(|constraints| constraints.ca);
        let is_whole = scope.only_some_reasons.is_none() && !scope.indirect_crl && !scope.only_contains_attribute_certs;
        if !is_whole || if is_ca { scope.only_contains_user_certs } else { scope.only_contains_ca_certs } {
            return Ok(false);
        }
        let Some(point) = &scope.distribution_point else { return Ok(true) };
        let points = certificate.extension::<CrlDistributionPoints>()?.unwrap_or_default();
        Ok(points.0.iter().filter(|own| own.reasons.is_none() && own.crl_issuer.is_none()).any(|own| {
            matches!((point, &own.distribution_point),
                (FullName(names), Some(FullName(own))) if own.iter().any(|name| names.contains(name)))
        }))
    }
}

/// Names are compared without their case or string types. It is the signature that tells two issuers apart.
pub(super) fn same_name(a: &Name, b: &Name) -> bool {
    a == b || a.to_string().to_lowercase() == b.to_string().to_lowercase()
}

/// X.509's times end with the year 9999, so they fit.
pub(super) fn seconds(time: Time) -> i64 {
    time.to_unix_duration().as_secs() as i64
}
