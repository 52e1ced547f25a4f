//! How a file was saved does not change what is read.

use crate::*;

fn savings(text: &str) -> Vec<Vec<u8>> {
    let marked = format!("\u{feff}{text}");
    vec![
        marked.clone().into(),
        text.replace('\n', "\r\n").into(),
        text.replace('\n', "\r").into(),
        text.replacen('\n', "\r\n", 1).into(),
        text.trim_end().into(),
        utf16(&marked.replace('\n', "\r\n"), u16::to_le_bytes),
        utf16(&marked, u16::to_be_bytes),
        gzip(text),
        gzip(utf16(&marked, u16::to_le_bytes)),
        [gzip(&text.as_bytes()[..5]), gzip(&text.as_bytes()[5..])].concat(),
    ]
}

#[test]
fn every_text_format_is_read_however_it_is_saved() {
    let checksums = format!("{0}  Zoë\n{0}  b\n", "ab".repeat(32));
    for (format, text) in [
        ("lines", "Zoë\n\n😀 b\n"),
        ("hex", "00ff\n0A\n"),
        ("csv", "id,name\n1,\"Zoë, 😀\"\n2,b\n"),
        ("tsv", "id\tname\n1\tZoë, 😀\n2\tb\n"),
        ("jsonl", "{\"a\":\"Zoë\"}\n{\"a\":2}\n"),
        ("json", "[\n{\"a\":\"Zoë\"},\n{\"a\":2}\n]\n"),
        ("checksums", &checksums),
        ("deb822", "Package: a\nDescription: Zoë\n more\n\nPackage: b\n"),
    ] {
        let words = format!("format={format}");
        let clean = elements("-", text, &words);
        assert!(clean.len() >= 2);
        for saved in savings(text) {
            assert_eq!(elements("-", &saved, &words), clean, "{format}: {}", saved.escape_ascii());
        }
    }
}

#[test]
fn the_format_comes_from_the_extension() {
    assert_eq!(rows("dir.json/A.CSV.GZ", gzip("a\n1\n"), ""), r#"{"a":"1"}"#);
    assert_eq!(rows("a.ndjson", "{\"a\":1}", ""), r#"{"a":1}"#);
    assert_eq!(elements("csv", "a,b\n", ""), [b"a,b"]);
    refused("a.txt", "a,b\n", "type=a=integer", &["`types` needs a table", "`format` = \"csv\""]);
}

#[test]
fn lines_are_a_multiset_of_their_bytes() {
    let [aac, bbc, c] = ["a\na\nc\n", "b\nb\nc\n", "c\n"].map(|text| elements("f", text, ""));
    assert!(aac != bbc && bbc != c && aac != c);
    assert_eq!(elements("f", " a \n\n", ""), [&b""[..], b" a "]);
    assert!(notes("f", "a\r\n\r\n", "").contains("blank line") && notes("f", "a\r\n", "").is_empty());
    assert!(elements("f", "", "").is_empty());
    assert_eq!(elements("f", "title\na\n", "skip-rows=1"), [b"a"]);
}

#[test]
fn exact_keeps_every_byte() {
    assert_eq!(elements("f", b"\xef\xbb\xbfa\r\nb\rc\xff", "exact"), [&b"b\rc\xff"[..], b"\xef\xbb\xbfa\r"]);
    assert_eq!(elements("f", gzip("a\r\n"), "exact"), [b"a\r"]);
}

#[test]
fn hex_lines_are_the_bytes_they_spell() {
    assert_eq!(elements("f.hex", "6A6b\n 0x00 \n\n", ""), [&b""[..], b"\0", b"jk"]);
    refused("f.hex", "00\nabc\n", "", &["f.hex: line 2", "hexadecimal"]);
    refused("f.hex", "zz\n", "", &["line 1"]);
}

#[test]
fn other_encodings_must_be_named() {
    for name in ["f.txt", "f.csv"] {
        refused(name, b"name\nZo\xeb\n", "", &["line 2", "not UTF-8", "`encoding`"]);
        let clean = elements(name, "name\nZoë€\n", "");
        assert_eq!(elements(name, b"name\nZo\xeb\x80\n", "encoding=cp1252"), clean);
        assert_eq!(elements(name, "\u{feff}name\nZoë€\n", "encoding=latin-1"), clean);
        let unmarked = utf16("name\nZoë€\n", u16::to_le_bytes);
        refused(name, &unmarked, "", &["`encoding` = \"utf-16le\""]);
        assert_eq!(elements(name, &unmarked, "encoding=utf-16le"), clean);
    }
    refused("f.csv", b"n\xe4me\n1\n", "", &["line 1", "`encoding`"]);
    refused("f", utf16("a\nb\n", u16::to_be_bytes), "", &["`encoding` = \"utf-16be\""]);
    refused("f", b"\xff\xfea\0\n\0\x00\xd8b\0", "", &["line 2", "not valid UTF-16LE"]);
    refused("f", b"\xff\xfea\0b", "", &["not valid UTF-16LE"]);
    refused("f", "a", "encoding=klingon", &["not a known encoding"]);
}

#[test]
fn damaged_and_foreign_files_are_refused() {
    let whole = gzip("a\nb\n".repeat(1000));
    refused("f", &whole[..whole.len() - 3], "", &["gzip"]);
    let mut flipped = whole.clone();
    flipped[whole.len() - 6] ^= 1;
    refused("f", flipped, "", &["gzip"]);
    for foreign in [&gzip(&whole)[..], b"PK\x03\x04\x14\0", b"\xfd7zXZ\0"] {
        refused("f.csv", foreign, "", &["unpack"]);
    }
    refused("f.csv", b"\xff\xfe\0\0a\0\0\0", "", &["UTF-32"]);
    assert_says(&Elements::open("no/such/file", &options("")).err().unwrap(), &["no/such/file"]);
}

#[test]
fn normalization_is_opt_in() {
    for (name, text) in [("f", "Zoë"), ("f.csv", "a\nZoë"), ("f.json", r#"{"a":"Zoë","b":[{"ë":"ë"}]}"#)] {
        let decomposed = text.replace('ë', "e\u{308}");
        assert_ne!(elements(name, &decomposed, ""), elements(name, text, ""));
        assert_eq!(elements(name, &decomposed, "nfc"), elements(name, text, ""));
    }
}
