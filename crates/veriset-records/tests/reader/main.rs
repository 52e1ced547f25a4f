//! The reader, through its public interface.

#[cfg(feature = "arrow")]
mod arrow;
#[cfg(feature = "crl")]
mod crl;
mod entries;
mod escapes;
mod folders;
mod guards;
mod headers;
mod json;
mod limits;
mod lists;
mod model;
mod pieces;
mod recipe;
mod saving;
mod streams;
mod tables;
mod types;

use std::io::Cursor;

use veriset_records::{Elements, Entries, Error, Input, Options, Row, Summary};

/// Options from words such as `exact`, `null=NA` and `type=price=decimal`.
fn options(words: &str) -> Options {
    let mut options = Options::default();
    for word in words.split_whitespace() {
        match word.split_once('=').unwrap_or((word, "")) {
            ("format", name) => options.format = Some(name.parse().unwrap()),
            ("delimiter", text) => options.delimiter = Some(text.as_bytes()[0]),
            ("encoding", label) => options.encoding = Some(label.into()),
            ("skip-rows", count) => options.skip_rows = count.parse().unwrap(),
            ("no-header", _) => options.no_header = true,
            ("header", _) => options.header = true,
            ("allow-empty", _) => options.allow_empty = true,
            ("repeated-headers", word) => options.repeated_headers = word.parse().unwrap(),
            ("empty-keys", word) => options.empty_keys = word.parse().unwrap(),
            ("total-row", word) => options.total_row = word.parse().unwrap(),
            ("no-quotes", _) => options.no_quotes = true,
            ("escape", _) => options.escape = Some("backslash".parse().unwrap()),
            ("null", text) => options.nulls.push(text.into()),
            ("columns", names) => options.columns = names.split(',').map(String::from).collect(),
            ("nfc", _) => options.normalize = Some("nfc".parse().unwrap()),
            ("skip-empty-rows", _) => options.skip_empty_rows = true,
            ("exact", _) => options.exact = true,
            ("type", text) => options.types.extend(text.split_once('=').map(|(a, b)| (a.into(), b.parse().unwrap()))),
            _ => panic!("unknown option {word}"),
        }
    }
    options
}

fn input(name: &str, bytes: impl AsRef<[u8]>) -> Input {
    Input::stream(name, Cursor::new(bytes.as_ref().to_vec()))
}

fn drain(input: Input, words: &str) -> Result<(Vec<Vec<u8>>, Summary), Error> {
    let mut all = Vec::new();
    let summary = Elements::open(input, &options(words))?.for_each(|batch| {
        all.extend(batch.iter().map(<[u8]>::to_vec));
        Ok::<_, Error>(())
    })?;
    assert_eq!(summary.count, all.len() as u64);
    Ok((all, summary))
}

/// The elements, as a multiset.
#[track_caller]
fn elements(name: &str, bytes: impl AsRef<[u8]>, words: &str) -> Vec<Vec<u8>> {
    let mut all = drain(input(name, bytes), words).unwrap().0;
    all.sort();
    all
}

/// The rows as JSON, in order, with a space between them.
#[track_caller]
fn rows(name: &str, bytes: impl AsRef<[u8]>, words: &str) -> String {
    let all = drain(input(name, bytes), words).unwrap().0;
    all.iter().map(|element| Row::decode(element).unwrap().to_json()).collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn notes(name: &str, bytes: impl AsRef<[u8]>, words: &str) -> String {
    drain(input(name, bytes), words).unwrap().1.notes.join("\n")
}

#[track_caller]
fn assert_says(error: &Error, parts: &[&str]) {
    let said = format!("{error}\n{}", error.hint().unwrap_or_default());
    assert!(!error.is_io() && parts.iter().all(|part| said.contains(part)), "{said:?} lacks one of {parts:?}");
}

#[track_caller]
fn refused(name: &str, bytes: impl AsRef<[u8]>, words: &str, parts: &[&str]) {
    assert_says(&drain(input(name, bytes), words).expect_err("it was read"), parts);
}

/// The entries as `key=value`, in order.
fn entries(
    name: &str,
    bytes: impl AsRef<[u8]>,
    words: &str,
    key: &[&str],
    value: Option<&str>,
) -> Result<Vec<String>, Error> {
    let key: Vec<_> = key.iter().map(|name| name.to_string()).collect();
    let mut all = Vec::new();
    let summary = Entries::open(input(name, bytes), &options(words), &key, value)?.for_each(|entry| {
        all.push(format!("{}={}", String::from_utf8_lossy(entry.key), String::from_utf8_lossy(entry.value)));
        Ok::<_, Error>(())
    })?;
    assert_eq!(summary.count, all.len() as u64);
    Ok(all)
}

fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::Write::write_all(&mut encoder, bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

fn utf16(text: &str, unit: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(unit).collect()
}
