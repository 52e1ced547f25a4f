//! Input past a limit is refused, and is not read to its end.

use std::io::{self, Read, repeat};

use crate::*;

// The limits as the manual states them.
const MAX_KEY: usize = 4 << 10;
const MAX_ROW: usize = 16 << 20;
const MAX_HEADER: usize = 1 << 20;
const MAX_COLUMNS: usize = 65_536;
const MAX_NESTING: usize = 128;

struct TooFar;

impl Read for TooFar {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        panic!("it was read far past the limit")
    }
}

#[test]
fn an_endless_record_is_refused() {
    for (format, start, filler, limit) in [
        ("lines", "a\n", b'x', "line 2: the line is longer than the limit of 16 MiB"),
        ("csv", "a,b\n1,2\n3,", b'x', "line 3: the row is longer"),
        ("csv", "a,b\n1,2\n3,\"", b'\n', "line 3: a quote is never closed"),
        ("csv", "", b',', "1 MiB"),
        ("jsonl", "{}\n{\"a\":\"", b'x', "line 2: the row is longer"),
        ("json", "[{\"a\":\"", b'x', "16 MiB"),
        ("json", "[{\"a\":", b'[', "128 levels"),
        ("deb822", "A: ", b'x', "16 MiB"),
        ("checksums", "", b'0', "16 MiB"),
    ] {
        let endless = Input::stream("f", start.as_bytes().chain(repeat(filler).take(17 << 20)).chain(TooFar));
        assert_says(&drain(endless, &format!("format={format}")).unwrap_err(), &[limit]);
    }
}

#[test]
fn a_line_or_row_may_have_16_mib() {
    let long = "x".repeat(MAX_ROW);
    assert_eq!(elements("f", format!("{long}\r\nb\n"), "").len(), 2);
    refused("f", format!("{long}x\n"), "", &["16 MiB"]);
    assert_eq!(elements("f.csv", format!("a\n{long}\r\nb\n"), "").len(), 2);
    refused("f.csv", format!("a,b\n,{long}\n"), "", &["line 2", "16 MiB"]);
    assert_eq!(elements("f.jsonl", format!("{{\"a\":\"{}\"}}\r\n{{}}", &long[8..]), "").len(), 2);
    refused("f.jsonl", format!("{{\"a\":\"{}\"}}", &long[7..]), "", &["16 MiB"]);
}

#[test]
fn a_title_and_header_may_have_1_mib() {
    let table = |length: usize| format!("\n{}\n1\n", "n".repeat(length - 2));
    assert_eq!(elements("f.csv", table(MAX_HEADER), "").len(), 1);
    refused("f.csv", table(MAX_HEADER + 1), "", &["limit of 1 MiB"]);
}

#[test]
fn each_other_limit_is_exact() {
    let long = "x".repeat(MAX_ROW);
    assert_says(
        &entries("f.csv", format!("a,b\n1,{}\n", &long[2..]), "", &["a"], None).unwrap_err(),
        &["value", "16 MiB"],
    );

    assert!(entries("f", &long[..MAX_KEY], "", &[], None).is_ok());
    assert_says(&entries("f", &long[..=MAX_KEY], "", &[], None).unwrap_err(), &["line 1", "4 KiB"]);

    let nested = |levels: usize| format!("{{\"a\":{}{}}}", "[".repeat(levels - 1), "]".repeat(levels - 1));
    assert_eq!(rows("f.json", format!("[{}]", nested(MAX_NESTING)), ""), nested(MAX_NESTING));
    refused("f.jsonl", nested(MAX_NESTING + 1), "", &["128 levels"]);

    let wide = |columns: usize| vec!["x"; columns].join(",");
    assert_eq!(elements("f.csv", wide(MAX_COLUMNS), "no-header").len(), 1);
    refused("f.csv", wide(MAX_COLUMNS + 1), "no-header", &["65536 columns"]);
    let members: Vec<_> = (0..=MAX_COLUMNS).map(|i| format!("\"{i}\":0")).collect();
    refused("f.jsonl", format!("{{{}}}", members.join(",")), "", &["65536 columns"]);
}

#[test]
fn long_names_do_not_inflate_a_batch() {
    let text = format!("{}\n{}", "n".repeat(10_000), "1\n".repeat(5000));
    let small = |batch: &veriset_records::Batch| {
        assert!(batch.iter().map(<[u8]>::len).sum::<usize>() < 1 << 20);
        Ok::<_, Error>(())
    };
    assert_eq!(Elements::open(input("f.csv", text), &options("")).unwrap().for_each(small).unwrap().count, 5000);
}
