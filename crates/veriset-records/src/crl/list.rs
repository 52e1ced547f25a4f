//! One revocation list whose signature has been checked.
//!
//! The list is walked field by field, because decoding it as a whole would hold every entry in memory at several
//! times its size.

use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::ops::Range;

use x509_cert::der::asn1::{AnyRef, IntRef, UintRef};
use x509_cert::der::oid::ObjectIdentifier;
use x509_cert::der::oid::db::rfc5280 as id;
use x509_cert::der::{self, Decode, Reader, SliceReader, Tag, Tagged};
use x509_cert::ext::Extensions;
use x509_cert::ext::pkix::name::DistributionPointName;
use x509_cert::ext::pkix::{CrlReason, IssuingDistributionPoint};
use x509_cert::name::Name;
use x509_cert::spki::AlgorithmIdentifierRef;
use x509_cert::time::Time;

use super::certificate::{Certificate, early_seconds, same_name, seconds};
use super::file::malformed;
use super::scope::{Number, Period, Scope};
use super::signature::{Signed, Strength};
use crate::error::{Error, Result};

pub(super) struct List {
    /// The name of its file.
    pub(super) name: String,
    pub(super) scope: Scope,
    /// For a delta, the number of the oldest complete list that it extends.
    pub(super) base: Option<Number>,
    der: Vec<u8>,
    entries: Range<usize>,
}

pub(super) struct Revoked<'a> {
    /// In two's complement.
    pub(super) serial: &'a [u8],
    pub(super) date: i64,
    pub(super) reason: Option<CrlReason>,
}

struct Body<'a> {
    algorithm: AlgorithmIdentifierRef<'a>,
    issuer: Name,
    period: Period,
    entries: &'a [u8],
    extensions: Extensions,
}

impl List {
    /// Checks a list, and also returns which of `issuers` signed it.
    pub(super) fn verify(der: Vec<u8>, name: &str, issuers: &[Certificate]) -> Result<(Self, usize)> {
        let signed = Signed::parse(&der).map_err(malformed)?;
        let body = Body::parse(signed.body).map_err(malformed)?;
        let signer = find_signer(&signed, &body, issuers)?;

        let mut scope = Scope { distribution: Vec::new(), number: None, period: body.period };
        let mut base = None;
        check_distinct(&body.extensions)?;
        for extension in &body.extensions {
            let value = extension.extn_value.as_bytes();
            match extension.extn_id {
                id::ID_CE_CRL_NUMBER => scope.number = Some(number(value)?),
                id::ID_CE_DELTA_CRL_INDICATOR => base = Some(number(value)?),
                id::ID_CE_ISSUING_DISTRIBUTION_POINT => scope.distribution = check_scope(value)?.to_vec(),
                id::ID_CE_AUTHORITY_KEY_IDENTIFIER => {}
                other if extension.critical => return Err(unknown_critical(other)),
                _ => {}
            }
        }
        if base.is_some() && scope.number <= base {
            return Err(Error::new("the delta has no number, or none above that of its base"));
        }
        let start = body.entries.first().map_or(0, |first| std::ptr::from_ref(first).addr() - der.as_ptr().addr());
        let entries = start..start + body.entries.len();
        Ok((Self { name: name.to_owned(), scope, base, der, entries }, signer))
    }

    /// `Less` if this list is older than `other`. Of two with one number and one date, the shorter came first.
    pub(super) fn age(&self, other: &Self) -> Ordering {
        self.scope.age(&other.scope).then(self.entries.len().cmp(&other.entries.len()))
    }

    pub(super) fn error(&self, cause: &str) -> Error {
        Error::new(cause).in_file(&self.name, "entry")
    }

    /// Calls `visit` with each entry and its number.
    pub(super) fn for_each<'a>(&'a self, mut visit: impl FnMut(Revoked<'a>, u64) -> Result<()>) -> Result<()> {
        let mut reader = SliceReader::new(&self.der[self.entries.clone()]).map_err(malformed)?;
        let mut number = 0;
        while !reader.is_finished() {
            number += 1;
            let visited = self.entry(&mut reader).and_then(|entry| visit(entry, number));
            visited.map_err(|error| error.at(number).in_file(&self.name, "entry"))?;
        }
        Ok(())
    }

    fn entry<'a>(&self, reader: &mut SliceReader<'a>) -> Result<Revoked<'a>> {
        let parts = |parts: &mut SliceReader<'a>| -> der::Result<(IntRef<'a>, i64, Option<Extensions>)> {
            Ok((parts.decode()?, early_seconds(parts.decode()?)?, parts.decode()?))
        };
        let (serial, date, extensions) = reader.sequence(parts).map_err(malformed)?;
        if serial.as_bytes().len() > 64 {
            return Err(Error::new("the serial is longer than the limit of 64 bytes"));
        }
        let (extensions, mut reason) = (extensions.unwrap_or_default(), None);
        check_distinct(&extensions)?;
        for extension in &extensions {
            match extension.extn_id {
                id::ID_CE_CRL_REASONS => {
                    reason = Some(CrlReason::from_der(extension.extn_value.as_bytes()).map_err(malformed)?)
                }
                id::ID_CE_CERTIFICATE_ISSUER => return Err(indirect()),
                id::ID_CE_INVALIDITY_DATE | id::ID_CE_HOLD_INSTRUCTION_CODE => {}
                other if extension.critical => return Err(unknown_critical(other)),
                _ => {}
            }
        }
        if reason == Some(CrlReason::RemoveFromCRL) && self.base.is_none() {
            return Err(Error::new("removeFromCRL may occur only in a delta, and this list is complete"));
        }
        Ok(Revoked { serial: serial.as_bytes(), date, reason })
    }
}

impl<'a> Body<'a> {
    fn parse(bytes: &'a [u8]) -> der::Result<Self> {
        AnyRef::from_der(bytes)?.sequence(|fields| {
            // Version 1 has no number, and version 2 has the number 1.
            if fields.decode::<Option<u8>>()?.is_some_and(|version| version != 1) {
                return Err(Tag::Integer.value_error().into());
            }
            let (algorithm, issuer) = (fields.decode()?, fields.decode()?);
            let period =
                Period { as_of: seconds(fields.decode()?), until: fields.decode::<Option<Time>>()?.map(seconds) };
            let mut next: Option<AnyRef<'a>> = fields.decode()?;
            let entries = next.take_if(|field| field.tag() == Tag::Sequence).map(AnyRef::value);
            if entries.is_some() {
                next = fields.decode()?;
            }
            let extensions = match next {
                None => Vec::new(),
                Some(field) => {
                    field.tag().assert_eq(der::TagNumber(0).context_specific(true))?;
                    Extensions::from_der(field.value())?
                }
            };
            Ok(Self { algorithm, issuer, period, entries: entries.unwrap_or_default(), extensions })
        })
    }
}

fn find_signer(signed: &Signed<'_>, body: &Body<'_>, issuers: &[Certificate]) -> Result<usize> {
    let mut is_named = false;
    for (index, issuer) in issuers.iter().enumerate().filter(|(_, issuer)| same_name(issuer.subject(), &body.issuer)) {
        is_named = true;
        if body.algorithm == signed.algorithm && signed.is_by(&issuer.key()?, Strength::Current)? {
            if !issuer.may_sign_lists()? {
                return Err(Error::new(
                    "the key usage of the issuer's certificate does not allow signing revocation lists",
                ));
            }
            return Ok(index);
        }
    }
    Err(if is_named {
        Error::new("the list's signature does not verify under the issuer's key")
            .with_hint("the list was changed, or another key of the same name signed it")
    } else {
        Error::new(format_args!(
            "the list was issued by {:?}, which is not the subject of the issuer's certificate",
            body.issuer.to_string()
        ))
    })
}

/// Refuses the scopes under which absence from this list would not mean "not revoked".
fn check_scope(value: &[u8]) -> Result<&[u8]> {
    let scope = IssuingDistributionPoint::from_der(value).map_err(malformed)?;
    if scope.indirect_crl {
        return Err(indirect());
    }
    let cause = if scope.only_some_reasons.is_some() {
        "the list is partial: it holds only some reasons for revocation"
    } else if scope.only_contains_attribute_certs {
        "the list is for attribute certificates"
    } else if let Some(DistributionPointName::NameRelativeToCRLIssuer(_)) = scope.distribution_point {
        "the list names its distribution point relative to its issuer"
    } else {
        return Ok(value);
    };
    Err(Error::new(format_args!("{cause}, which is not supported")))
}

fn check_distinct(extensions: &Extensions) -> Result<()> {
    let mut seen = BTreeSet::new();
    match extensions.iter().find(|extension| extensions.len() > 1 && !seen.insert(extension.extn_id)) {
        Some(repeated) => Err(Error::new(format_args!("the extension {} is repeated", repeated.extn_id))),
        None => Ok(()),
    }
}

fn number(value: &[u8]) -> Result<Number> {
    Number::new(UintRef::from_der(value).map_err(malformed)?.as_bytes())
        .ok_or_else(|| Error::new("the list's number is longer than 20 bytes"))
}

fn indirect() -> Error {
    Error::new("the list is indirect: it speaks for other issuers, which is not supported")
}

fn unknown_critical(id: ObjectIdentifier) -> Error {
    Error::new(format_args!("the critical extension {id} is unknown, so the list cannot be relied on"))
}
