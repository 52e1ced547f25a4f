//! Revocation lists that are put together here byte by byte, so that every check can be made to fail.

mod limits;
mod signatures;

use aws_lc_rs::signature::{Ed25519KeyPair, KeyPair};
use base64::prelude::{BASE64_STANDARD, Engine};
use veriset_records::{Certificate, Coverage, Metadata};

use crate::*;

const HOLD: u8 = 6;
const REMOVE: u8 = 8;
const ED25519: &[u8] = b"\x30\x05\x06\x03\x2b\x65\x70";
const KEY_USAGE: u8 = 15;
const BASIC_CONSTRAINTS: u8 = 19;
const DISTRIBUTION_POINTS: u8 = 31;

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

fn number(number: u8) -> Vec<u8> {
    extension(20, &[2, 1, number])
}

fn delta(base: u8, own: u8) -> Vec<u8> {
    [extension(27, &[2, 1, base]), number(own)].concat()
}

fn scope(fields: &[u8]) -> Vec<u8> {
    extension(28, &der(0x30, &[fields]))
}

fn point(uri: &str) -> Vec<u8> {
    der(0xa0, &[&der(0xa0, &[&der(0x86, &[uri.as_bytes()])])])
}

fn day(day: u8) -> Vec<u8> {
    der(0x17, &[format!("2403{day:02}000000Z").as_bytes()])
}

fn entry(serial: u8, reason: u8, more: &[u8]) -> Vec<u8> {
    der(0x30, &[&[2, 1, serial], &day(1), &der(0x30, &[&extension(21, &[0x0a, 1, reason]), more])])
}

fn pem(label: &str, der: &[u8]) -> String {
    let lines: Vec<_> = der.chunks(45).map(|part| BASE64_STANDARD.encode(part)).collect();
    format!("some text\n-----BEGIN {label}-----\n{}\n-----END {label}-----\n", lines.join("\n"))
}

struct Authority(Vec<u8>, Ed25519KeyPair);

impl Authority {
    fn new(name: &str, seed: u8) -> Self {
        let name = der(0x30, &[&der(0x31, &[&der(0x30, &[&[6, 3, 0x55, 4, 3], &der(0x0c, &[name.as_bytes()])])])]);
        Self(name, Ed25519KeyPair::from_seed_unchecked(&[seed; 32]).unwrap())
    }

    fn sign(&self, fields: &[&[u8]]) -> Vec<u8> {
        let body = der(0x30, fields);
        der(0x30, &[&body, ED25519, &der(3, &[&[0], self.1.sign(&body).as_ref()])])
    }

    fn certificate(&self, extensions: &[u8]) -> Vec<u8> {
        let key = der(0x30, &[ED25519, &der(3, &[&[0], self.1.public_key().as_ref()])]);
        let extensions = if extensions.is_empty() { Vec::new() } else { der(0xa3, &[&der(0x30, &[extensions])]) };
        let validity = der(0x30, &[&day(1), &day(30)]);
        self.sign(&[&[0xa0, 3, 2, 1, 2], &[2, 3, 0, 0x80, 1], ED25519, &self.0, &validity, &self.0, &key, &extensions])
    }

    fn list(&self, made: u8, entries: &[(u8, u8)], extensions: &[u8]) -> Vec<u8> {
        self.raw_list(
            made,
            &entries.iter().flat_map(|&(serial, reason)| entry(serial, reason, &[])).collect::<Vec<_>>(),
            extensions,
        )
    }

    fn raw_list(&self, made: u8, entries: &[u8], extensions: &[u8]) -> Vec<u8> {
        let extensions = der(0xa0, &[&der(0x30, &[extensions])]);
        self.sign(&[&[2, 1, 1], ED25519, &self.0, &day(made), &day(made + 7), &der(0x30, &[entries]), &extensions])
    }
}

#[derive(Debug, PartialEq)]
struct Published {
    /// Each serial and its reason.
    revoked: Vec<String>,
    removed: Vec<Vec<u8>>,
    coverage: Vec<u8>,
}

fn publish_onto(issuer: &[u8], files: &[&[u8]], previous: Option<&Published>, merge: bool) -> Result<Published, Error> {
    let mut options = Options::default();
    options.issuer = Some(issuer.to_vec());
    let inputs = files.iter().map(|file| input("f.crl", file)).collect();
    let opened = Entries::open_revocations(inputs, &options, previous.map(|old| &old.coverage[..]), merge)?;
    let coverage = opened.metadata().iter().find(|entry| entry.name == Metadata::CRL_COVERAGE).unwrap().value.clone();
    let (removed, mut revoked) = (opened.removed().to_vec(), Vec::new());
    opened.for_each(|entry| {
        let value: serde_json::Value = serde_json::from_slice(entry.value).unwrap();
        assert_eq!(value["date"], "2024-03-01T00:00:00Z");
        revoked.push(format!("{} {}", entry.key.escape_ascii(), value["reason"].as_str().unwrap()));
        Ok::<_, Error>(())
    })?;
    revoked.sort();
    Ok(Published { revoked, removed, coverage })
}

fn ca() -> Authority {
    Authority::new("CA", 1)
}

fn publish(files: &[&[u8]]) -> Result<Published, Error> {
    publish_onto(&ca().certificate(&[]), files, None, false)
}

#[test]
fn der_and_pem_in_any_dress_are_read() {
    let list = ca().list(2, &[(5, 1), (0xfb, HOLD)], &number(1));
    let expected = publish(&[&list]).unwrap();
    assert_eq!(expected.revoked, ["-05 certificateHold", "05 keyCompromise"]);
    let text = pem("CERTIFICATE", &ca().certificate(&[])) + &pem("X509 CRL", &list);
    let wide = utf16(&format!("\u{feff}{}", text.replace('\n', "\r\n")), u16::to_le_bytes);
    let joined =
        [b"friendlyName: Zo\xeb\n\xef\xbb\xbf", &pem("X509 CRL", &list).as_bytes()[10..], text.as_bytes()].concat();
    for file in [joined, text.clone().into_bytes(), wide.clone(), gzip(&list), list.repeat(2)] {
        assert_eq!(publish_onto(&wide, &[&file], None, false).unwrap(), expected);
    }
    assert_says(&publish(&[&text.as_bytes()[..text.len() - 30]]).unwrap_err(), &["PEM"]);
    assert_says(&publish(&[b"hello"]).unwrap_err(), &["neither DER nor PEM"]);
    let first_version = ca().sign(&[ED25519, &ca().0, &day(2)]);
    assert!(publish(&[&first_version]).unwrap().revoked.is_empty());
}

#[test]
fn no_certificate_is_passed_over_for_the_next() {
    let good = pem("CERTIFICATE", &ca().certificate(&[]));
    assert_eq!(Certificate::all(good.repeat(2).as_bytes()).unwrap().len(), 2);
    for first in [
        good.replace("CERTIFICATE", "TRUSTED CERTIFICATE"),
        good.replace("-----BEGIN", "----BEGIN"),
        good.replace("-----BEGIN", "  -----BEGIN"),
    ] {
        assert_says(&Certificate::all((first + &good).as_bytes()).unwrap_err(), &["PEM"]);
    }
}

#[test]
fn only_the_issuers_own_list_is_accepted() {
    let list = ca().list(2, &[(5, 1)], &number(1));
    for at in 0..list.len() {
        let mut changed = list.clone();
        changed[at] ^= 1;
        assert!(publish(&[&changed]).is_err() && publish(&[&list[..at]]).is_err(), "byte {at}");
    }
    assert!(publish(&[&[&list[..], &[0]].concat()]).is_err());
    let (namesake, stranger) = (Authority::new("CA", 2), Authority::new("Other", 1));
    assert_says(&publish(&[&namesake.list(2, &[], &number(1))]).unwrap_err(), &["signature"]);
    assert_says(&publish(&[&stranger.list(2, &[], &number(1))]).unwrap_err(), &["CN=Other"]);
    let other_algorithm = ca().sign(&[b"\x30\x05\x06\x03\x2b\x65\x71", &ca().0, &day(2)]);
    assert_says(&publish(&[&other_algorithm]).unwrap_err(), &["signature"]);
    assert!(publish(&[&ca().sign(&[&[2, 1, 2], ED25519, &ca().0, &day(2)])]).is_err());

    let bundle = [namesake.certificate(&[]), ca().certificate(&[])].concat();
    assert_eq!(publish_onto(&bundle, &[&list], None, false).unwrap(), publish(&[&list]).unwrap());
    let mixed = publish_onto(&bundle, &[&list, &namesake.list(2, &[], &number(1))], None, false);
    assert_says(&mixed.unwrap_err(), &["different issuers"]);
    let signs_certificates_only = ca().certificate(&extension(KEY_USAGE, &[3, 2, 2, 4]));
    assert_says(&publish_onto(&signs_certificates_only, &[&list], None, false).unwrap_err(), &["key usage"]);
    refused("f.crl", &list, "", &["`issuer`"]);
}

#[test]
fn what_cannot_be_interpreted_is_refused() {
    for (entries, extensions, cause) in [
        (vec![], extension(99, &[5, 0]), "critical extension 2.5.29.99"),
        (entry(1, 1, &extension(99, &[5, 0])), number(1), "entry 1: the critical extension"),
        (entry(1, 1, &extension(29, &[0x30, 0])), number(1), "indirect"),
        (entry(1, 1, &extension(21, &[0x0a, 1, REMOVE])), number(1), "repeated"),
        (entry(1, REMOVE, &[]), number(1), "only in a delta"),
        (der(0x30, &[&der(2, &[&[1; 65]]), &day(1)]), number(1), "64 bytes"),
        (vec![], [number(1), number(2)].concat(), "repeated"),
        (vec![], scope(&[0x84, 1, 0xff]), "indirect"),
        (vec![], scope(&[0x83, 2, 6, 0x40]), "only some reasons"),
        (vec![], scope(&[0x85, 1, 0xff]), "attribute"),
        (vec![], scope(&der(0xa0, &[&der(0xa1, &[&ca().0[4..]])])), "relative"),
        (vec![], delta(1, 2), "no complete list"),
        (vec![], delta(2, 2), "none above"),
    ] {
        assert_says(&publish(&[&ca().raw_list(2, &entries, &extensions)]).unwrap_err(), &["f.crl", cause]);
    }
}

#[test]
fn a_delta_is_merged_with_its_base() {
    let base = ca().list(2, &[(1, 1), (2, HOLD), (3, HOLD)], &number(5));
    let older = ca().list(3, &[(4, 4)], &delta(5, 6));
    let newer = ca().list(4, &[(2, REMOVE), (3, 1), (4, 4)], &delta(4, 7));
    let together = publish(&[&newer, &base, &older]).unwrap();
    assert_eq!(together.revoked, ["01 keyCompromise", "03 keyCompromise", "04 superseded"]);

    let (issuer, before) = (ca().certificate(&[]), publish(&[&base]).unwrap());
    let merge = |file: &[u8], onto| publish_onto(&issuer, &[file], Some(onto), true);
    let merged = merge(&newer, &before).unwrap();
    assert_eq!((&merged.revoked[..], &merged.removed[..]), (&together.revoked[1..], &[b"02".to_vec()][..]));
    assert_eq!(merged.coverage, together.coverage);

    assert_says(&merge(&base, &before).unwrap_err(), &["leave out", "merge"]);
    assert_says(&publish_onto(&issuer, &[&newer], Some(&before), false).unwrap_err(), &["no complete list"]);
    assert_says(&publish(&[&base, &ca().list(5, &[], &delta(6, 8))]).unwrap_err(), &["newer complete list"]);
    assert_says(&publish(&[&base, &ca().list(5, &[(9, 1), (9, REMOVE)], &delta(5, 8))]).unwrap_err(), &["repeated"]);
    let elsewhere = ca().list(5, &[], &[delta(5, 8), scope(&point("a"))].concat());
    assert_says(&publish(&[&base, &elsewhere]).unwrap_err(), &["no complete list"]);
    let namesake = Authority::new("CA", 2);
    let foreign =
        publish_onto(&namesake.certificate(&[]), &[&namesake.list(5, &[], &delta(5, 8))], Some(&before), true);
    assert_says(&foreign.unwrap_err(), &["no complete list"]);

    let overlapping = publish(&[&base, &ca().list(3, &[(2, 1)], &scope(&point("a")))]).unwrap();
    assert_says(&merge(&newer, &overlapping).unwrap_err(), &["several scopes"]);

    let next = ca().list(6, &[(2, HOLD)], &number(9));
    assert_eq!(publish(&[&next, &newer, &base]).unwrap(), publish(&[&next]).unwrap());
}

#[test]
fn of_a_repeated_serial_the_earliest_revocation_counts() {
    let later = der(0x30, &[&[2, 1, 7], &day(2)]);
    for entries in
        [[later.clone(), entry(7, HOLD, &[]), entry(7, 1, &[])], [entry(7, 1, &[]), later, entry(7, HOLD, &[])]]
    {
        let complete = ca().raw_list(3, &entries.concat(), &number(1));
        assert_eq!(publish(&[&complete]).unwrap().revoked, ["07 keyCompromise"]);
        let (base, delta) = (ca().list(2, &[], &number(1)), ca().raw_list(3, &entries.concat(), &delta(1, 2)));
        assert_eq!(publish(&[&base, &delta]).unwrap().revoked, ["07 keyCompromise"]);
    }
}

#[test]
fn coverage_is_by_key_kind_and_distribution_point() {
    let made = |published: &Published, certificate: Vec<u8>| {
        let period =
            Coverage::from_bytes(&published.coverage).unwrap().of(&Certificate::all(&certificate).unwrap()[0]).ok()?;
        assert_eq!(period.until, Some(period.as_of + 7 * 86_400));
        Some((period.as_of - 1_709_251_200) / 86_400 + 1)
    };
    let at = |uri, more: &[u8]| {
        ca().certificate(&extension(DISTRIBUTION_POINTS, &der(0x30, &[&der(0x30, &[&point(uri), more])])))
    };
    let (leaf, authority) =
        (|| ca().certificate(&[]), || ca().certificate(&extension(BASIC_CONSTRAINTS, &[0x30, 3, 1, 1, 0xff])));
    assert_eq!(Certificate::all(&leaf()).unwrap()[0].serial(), "8001");

    let whole = publish(&[&ca().list(2, &[], &number(1))]).unwrap();
    assert_eq!([leaf(), authority(), at("a", &[])].map(|certificate| made(&whole, certificate)), [Some(2); 3]);
    assert_eq!(made(&whole, Authority::new("CA", 2).certificate(&[])), None);
    assert_eq!(made(&whole, Authority::new("Other", 1).certificate(&[])), None);

    for (flag, expected) in [(0x81, [Some(2), None]), (0x82, [None, Some(2)])] {
        let one_kind = publish(&[&ca().list(2, &[], &scope(&[flag, 1, 0xff]))]).unwrap();
        assert_eq!([made(&one_kind, leaf()), made(&one_kind, authority())], expected);
    }

    let parts = publish(&[
        &ca().list(2, &[(1, 1)], &scope(&point("a"))),
        &ca().list(3, &[(1, 1), (2, 1)], &scope(&point("b"))),
    ])
    .unwrap();
    assert_eq!(parts.revoked.len(), 2);
    let certificates = [
        at("a", &[]),
        at("b", &[]),
        at("c", &[]),
        leaf(),
        at("a", &[0x81, 2, 6, 0x40]),
        at("a", &[0xa2, 3, 0x86, 1, b'x']),
    ];
    assert_eq!(certificates.map(|certificate| made(&parts, certificate)), [Some(2), Some(3), None, None, None, None]);

    assert!(Coverage::from_bytes(&parts.coverage[..parts.coverage.len() - 1]).is_err());
    assert!(
        Coverage::from_bytes(&[&whole.coverage[..], &whole.coverage[whole.coverage.len() - 40..]].concat()).is_err()
    );
    assert_says(&Coverage::from_bytes(&[2]).unwrap_err(), &["coverage", "version 2", "newer Veriset"]);
}

#[test]
fn what_does_not_bear_on_revocation_is_passed_over() {
    let optional = der(0x30, &[&[6, 3, 0x55, 0x1d, 99], &der(4, &[&[5, 0]])]);
    let (hold_instruction, invalidity_date) = (extension(23, &[6, 1, 0x2a]), extension(24, &day(1)));
    let entries = entry(1, 1, &[optional.clone(), hold_instruction, invalidity_date].concat());
    let list = ca().raw_list(2, &entries, &[optional, extension(35, &[0x30, 0])].concat());
    assert_eq!(publish(&[&list]).unwrap().revoked, ["01 keyCompromise"]);
}

#[test]
fn a_list_names_its_columns_and_notes_what_it_lacks() {
    let mut options = Options::default();
    options.issuer = Some(ca().certificate(&[]));
    let lists = [ca().list(1, &[], &number(1)), ca().sign(&[ED25519, &ca().0, &day(2)])].concat();
    let opened = Elements::open(input("f.crl", lists), &options).unwrap();
    assert_eq!(opened.columns(), ["serial", "date", "reason"]);
    let notes = opened.for_each(|_| Ok::<_, Error>(())).unwrap().notes.join("\n");
    assert!(notes.contains("passed over a list in f.crl") && notes.contains("no next update"), "{notes}");
}

#[test]
fn an_issuers_spaces_do_not_count_and_a_revocation_may_date_from_1950() {
    let issuer = Authority::new("Test CA", 1).certificate(&[]);
    let early = der(0x30, &[&[2, 1, 7], &der(0x17, &[b"500101000000Z"])]);
    let list = Authority::new(" test   CA ", 1).raw_list(2, &early, &number(1));
    let mut options = Options::default();
    options.issuer = Some(issuer.clone());
    let mut values = String::new();
    let read = Entries::open(input("f.crl", list), &options, &[], None).unwrap().for_each(|entry| {
        values += str::from_utf8(entry.value).unwrap();
        Ok::<_, Error>(())
    });
    assert!(read.is_ok() && values.contains("1950-01-01T00:00:00Z"), "{values}");
    let other = Authority::new("TestCA", 1).list(2, &[], &number(1));
    assert_says(&publish_onto(&issuer, &[&other], None, false).unwrap_err(), &["not the subject"]);
}
