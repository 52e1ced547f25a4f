//! Revocation lists and certificates, which their issuer signs after they are edited.

use std::collections::HashSet;
use std::sync::LazyLock;
use std::time::UNIX_EPOCH;

use base64::prelude::{BASE64_STANDARD, Engine};
use ed25519_dalek::{Signer, SigningKey};
use veriset_dictionary::memory::Dictionary;
use veriset_dictionary::{Fields, Head, MetadataEntry, crl};
use veriset_fuzz::Input;
use veriset_records::{Certificate, Coverage, Entries, Metadata, Options};
use x509_cert::crl::CertificateList;
use x509_cert::der::Decode;

use crate::{assert_json, entries, stream};

const ED25519: &[u8] = b"\x30\x05\x06\x03\x2b\x65\x70";
/// CN=CA
const NAME: &[u8] = b"\x30\x0d\x31\x0b\x30\x09\x06\x03\x55\x04\x03\x0c\x02CA";
/// A distribution point with the URI `u`.
const POINT: &[u8] = b"\xa0\x05\xa0\x03\x86\x01u";
const HOLD: u8 = 6;
const REMOVE: u8 = 8;

static KEY: LazyLock<SigningKey> = LazyLock::new(|| SigningKey::from_bytes(&[1; 32]));
/// The issuer's own, whose serial the complete list names.
pub static ISSUER: LazyLock<Vec<u8>> = LazyLock::new(|| make_certificate(&mut Input::new(&[])));
/// Of the complete list, with a distribution point.
pub static COVERAGE: LazyLock<Vec<u8>> =
    LazyLock::new(|| publish(&ISSUER, &[make_list(&mut Input::new(&[]), false, true)], None).unwrap().coverage);

pub fn lists(input: &mut Input<'_>) -> Option<()> {
    let (choice, in_pem) = (input.byte(), input.flag());
    let (with_delta, merge, scoped) = (choice & 1 != 0, choice & 2 != 0, choice & 6 != 0);
    let kinds = [(!merge).then_some(false), (with_delta || merge).then_some(true)];
    let lists: Vec<_> = kinds.into_iter().flatten().map(|is_delta| make_list(input, is_delta, scoped)).collect();
    let previous = merge.then(|| input.damage(&COVERAGE));
    let published = publish(&ISSUER, &lists, previous.as_deref());

    // The same lists in one file, which anybody may then change.
    let joined = if in_pem { lists.iter().flat_map(|list| pem("X509 CRL", list)).collect() } else { lists.concat() };
    let file = input.damage(&joined);
    let again = publish(&ISSUER, std::slice::from_ref(&file), previous.as_deref());
    if file == joined && lists.iter().all(|list| list.len() > 130) {
        assert_eq!(again, published);
    } else if again.is_some() && lists.len() == 1 {
        assert_eq!(again, published, "a signed list was changed");
    }

    let published = published?;
    Coverage::from_bytes(&published.coverage).unwrap();
    assert!(published.entries.iter().all(|[serial, _]| !published.removed.contains(serial)));
    published.entries.iter().for_each(|[_, value]| assert_json(value));
    if let ([list], false) = (&lists[..], merge)
        && let Ok(theirs) = <CertificateList>::from_der(list)
    {
        let revoked = theirs.tbs_cert_list.revoked_certificates.unwrap_or_default();
        let serials: HashSet<_> = revoked.iter().map(|entry| entry.serial_number.as_bytes()).collect();
        assert_eq!(serials.len(), published.entries.len());
    }
    Some(())
}

/// A certificate as the one in question and as an issuer, and a coverage from a head.
pub fn certificate(input: &mut Input<'_>) -> Option<()> {
    let (in_pem, signed) = (input.flag(), make_certificate(input));
    let file = input.damage(&if in_pem { pem("CERTIFICATE", &signed) } else { signed.clone() });
    let coverage = input.damage(&COVERAGE);
    readers_agree(&coverage, &input.damage(b"00:80:01"));
    let certificate = Certificate::all(&file).ok()?.swap_remove(0);
    assert_eq!(crl::serial_key(certificate.serial().as_bytes()).unwrap(), certificate.serial().as_bytes());
    assert!(certificate.serial().trim_start_matches('-').bytes().all(|digit| digit.is_ascii_hexdigit()));
    publish(
        &file,
        &[make_list(&mut Input::new(&[]), false, true)],
        Some(&coverage).filter(|_| !in_pem).map(|c| &c[..]),
    );
    Coverage::from_bytes(&coverage).ok()?.of(&certificate).ok()?;
    if coverage == *COVERAGE {
        assert_eq!(certificate.serial(), Certificate::all(&signed).unwrap()[0].serial(), "the issuer did not sign it");
    }
    Some(())
}

/// What a reader without X.509 makes of a coverage, and of a serial that a user typed.
fn readers_agree(coverage: &[u8], serial: &[u8]) {
    static FIRST: LazyLock<Fields> = LazyLock::new(|| Dictionary::paged().unwrap().heads()[0].fields().clone());
    let metadata = [(crl::COVERAGE.into(), MetadataEntry { critical: false, value: coverage.to_vec() })].into();
    let due = Head::new(&Fields { metadata, ..FIRST.clone() })
        .and_then(|head| crl::current(&head))
        .map(|current| current.until);
    if let (Ok(due), Ok(coverage)) = (due, Coverage::from_bytes(coverage)) {
        let seconds = due.map(|due| due.duration_since(UNIX_EPOCH).unwrap().as_secs() as i64);
        assert_eq!(seconds, coverage.scopes().iter().filter_map(|scope| scope.period().until).min());
    }
    if let Ok(key) = crl::serial_key(serial) {
        assert_eq!(crl::serial_key(&key).unwrap(), key);
    }
}

#[derive(Debug, PartialEq)]
struct Published {
    entries: Vec<[Vec<u8>; 2]>,
    removed: Vec<Vec<u8>>,
    coverage: Vec<u8>,
}

/// With a `previous` coverage, the lists are merged.
fn publish(issuer: &[u8], files: &[Vec<u8>], previous: Option<&[u8]>) -> Option<Published> {
    let (mut options, inputs) = (Options::default(), files.iter().map(|file| stream(file)).collect());
    options.issuer = Some(issuer.to_vec());
    let opened = Entries::open_revocations(inputs, &options, previous, previous.is_some()).ok()?;
    let coverage = opened.metadata().iter().find(|entry| entry.name == Metadata::CRL_COVERAGE).unwrap().value.clone();
    Some(Published { coverage, removed: opened.removed().to_vec(), entries: entries(opened).ok()? })
}

/// Each part is edited before it is framed, so that an edit may change its length.
fn make_list(input: &mut Input<'_>, is_delta: bool, scoped: bool) -> Vec<u8> {
    let entry = |serial: &[u8], reason| {
        der(0x30, &[&der(2, &[serial]), &day(1), &der(0x30, &[&extension(21, &[0x0a, 1, reason])])])
    };
    let (entries, numbers) = match is_delta {
        true => {
            ([entry(&[2], REMOVE), entry(&[3], 4)], [extension(27, &[2, 1, 1]), extension(20, &[2, 1, 2])].concat())
        }
        false => ([entry(&[0, 0x80], 1), entry(&[2], HOLD)], extension(20, &[2, 1, 1])),
    };
    let entries = der(0x30, &[&input.damage(&entries.concat())]);
    let scope =
        if scoped { extension(28, &der(0x30, &[&input.damage(&[POINT, b"\x82\x01\xff"].concat())])) } else { vec![] };
    let extensions = der(0xa0, &[&der(0x30, &[&input.damage(&[numbers, scope].concat())])]);
    sign(&input.damage(&[&[2, 1, 1], ED25519, NAME, &day(1), &day(8), &entries, &extensions].concat()))
}

fn make_certificate(input: &mut Input<'_>) -> Vec<u8> {
    let key = der(0x30, &[ED25519, &der(3, &[&[0], KEY.verifying_key().as_bytes()])]);
    let points = extension(31, &der(0x30, &[&der(0x30, &[&input.damage(POINT)])]));
    let extensions = [extension(15, &[3, 2, 1, 6]), extension(19, b"\x30\x03\x01\x01\xff"), points].concat();
    let (validity, extensions) =
        (der(0x30, &[&day(1), &day(30)]), der(0xa3, &[&der(0x30, &[&input.damage(&extensions)])]));
    let fields = [&[0xa0, 3, 2, 1, 2, 2, 2, 0, 0x80], ED25519, NAME, &validity, NAME, &key, &extensions];
    sign(&input.damage(&fields.concat()))
}

fn sign(fields: &[u8]) -> Vec<u8> {
    let body = der(0x30, &[fields]);
    der(0x30, &[&body, ED25519, &der(3, &[&[0], &KEY.sign(&body).to_bytes()])])
}

fn der(tag: u8, parts: &[&[u8]]) -> Vec<u8> {
    let body = parts.concat();
    let length = match body.len() {
        length @ ..128 => vec![length as u8],
        length @ ..256 => vec![0x81, length as u8],
        length => vec![0x82, (length >> 8) as u8, length as u8],
    };
    [&[tag][..], &length, &body].concat()
}

/// A critical extension under the arc 2.5.29.
fn extension(id: u8, value: &[u8]) -> Vec<u8> {
    der(0x30, &[&[6, 3, 0x55, 0x1d, id, 1, 1, 0xff], &der(4, &[value])])
}

/// Of March 2024.
fn day(day: u8) -> Vec<u8> {
    der(0x17, &[format!("2403{day:02}000000Z").as_bytes()])
}

fn pem(label: &str, der: &[u8]) -> Vec<u8> {
    let lines: Vec<_> = der.chunks(48).map(|part| BASE64_STANDARD.encode(part)).collect();
    format!("text\n-----BEGIN {label}-----\n{}\n-----END {label}-----\n", lines.join("\n")).into()
}
