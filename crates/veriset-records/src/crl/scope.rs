//! Which of its issuer's certificates one list speaks for, and how new it is.

use std::cmp::Ordering;
use std::fmt::{self, Display};

use x509_cert::der::{self, Decode};
use x509_cert::ext::pkix::name::DistributionPointName::FullName;
use x509_cert::ext::pkix::name::GeneralName;
use x509_cert::ext::pkix::{BasicConstraints, CrlDistributionPoints, IssuingDistributionPoint};

use super::certificate::Certificate;

/// What one list covers, with its number and its times. It displays as what it covers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Scope {
    /// The IssuingDistributionPoint in DER, or nothing if the list covers all of its issuer's certificates.
    pub(super) distribution: Vec<u8>,
    pub(super) number: Option<Number>,
    pub(super) period: Period,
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

/// A CRL number, big-endian.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Number(pub(super) [u8; 20]);

impl Number {
    pub(super) fn new(magnitude: &[u8]) -> Option<Self> {
        let mut bytes = [0; 20];
        bytes[20usize.checked_sub(magnitude.len())?..].copy_from_slice(magnitude);
        Some(Self(bytes))
    }
}

/// The certificates of one kind that name one distribution point, or all of that kind.
struct Part {
    is_ca: bool,
    point: Option<GeneralName>,
}

impl Part {
    fn contains(&self, other: &Self) -> bool {
        self.is_ca == other.is_ca && (self.point.is_none() || self.point == other.point)
    }
}

impl Scope {
    /// When the list was made, and when the next is due.
    pub fn period(&self) -> Period {
        self.period
    }

    /// `Less` if this list is older than `other`. An issuer may number each scope on its own, so between scopes the
    /// numbers only break a tie of the dates.
    pub fn age(&self, other: &Self) -> Ordering {
        let by_number = self.number.zip(other.number).map_or(Ordering::Equal, |(own, other)| own.cmp(&other));
        let by_date = self.period.as_of.cmp(&other.period.as_of);
        if self.distribution == other.distribution { by_number.then(by_date) } else { by_date.then(by_number) }
    }

    /// Whether both lists cover the certificates of some kind and distribution point.
    pub fn overlaps(&self, other: &Self) -> bool {
        let others = other.parts();
        self.parts().iter().any(|own| others.iter().any(|other| own.contains(other) || other.contains(own)))
    }

    /// Whether `others` together cover every certificate that this list covers.
    pub fn is_within<'a>(&self, others: impl IntoIterator<Item = &'a Self>) -> bool {
        let others: Vec<Part> = others.into_iter().flat_map(Self::parts).collect();
        self.parts().iter().all(|own| others.iter().any(|other| other.contains(own)))
    }

    /// RFC 5280, section 6.3.3 (b).
    pub(super) fn includes(&self, certificate: &Certificate) -> der::Result<bool> {
        if self.distribution.is_empty() {
            return Ok(true);
        }
        let is_ca = certificate.extension::<BasicConstraints>()?.is_some_and(|constraints| constraints.ca);
        let mut own = vec![Part { is_ca, point: None }];
        for point in certificate.extension::<CrlDistributionPoints>()?.unwrap_or_default().0 {
            if let (Some(FullName(names)), None, None) = (point.distribution_point, point.reasons, point.crl_issuer) {
                own.extend(names.into_iter().map(|name| Part { is_ca, point: Some(name) }));
            }
        }
        Ok(self.parts().iter().any(|part| own.iter().any(|own| part.contains(own))))
    }

    /// A scope that is damaged, or under which an absence would not mean "not revoked", has none.
    fn parts(&self) -> Vec<Part> {
        let encoded = if self.distribution.is_empty() { &[0x30, 0] } else { &self.distribution[..] };
        let Ok(scope) = IssuingDistributionPoint::from_der(encoded) else { return Vec::new() };
        if scope.only_some_reasons.is_some() || scope.indirect_crl || scope.only_contains_attribute_certs {
            return Vec::new();
        }
        let points = match scope.distribution_point {
            None => vec![None],
            Some(FullName(names)) => names.into_iter().map(Some).collect(),
            Some(_) => Vec::new(),
        };
        let mut parts = Vec::new();
        for (is_ca, is_left_out) in [(false, scope.only_contains_ca_certs), (true, scope.only_contains_user_certs)] {
            if !is_left_out {
                parts.extend(points.iter().map(|point| Part { is_ca, point: point.clone() }));
            }
        }
        parts
    }
}

impl Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = self.parts();
        f.write_str(match [false, true].map(|is_ca| parts.iter().any(|part| part.is_ca == is_ca)) {
            [true, false] => "end entities' certificates",
            [false, true] => "authorities' certificates",
            _ => "all certificates",
        })?;
        match parts.first().and_then(|part| part.point.as_ref()) {
            None => Ok(()),
            Some(GeneralName::UniformResourceIdentifier(uri)) => {
                write!(f, " of {}", veriset_base::shown(uri.as_bytes()))
            }
            Some(_) => f.write_str(" of one distribution point"),
        }
    }
}
