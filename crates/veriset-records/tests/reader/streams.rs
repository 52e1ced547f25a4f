//! How a stream is read.

use std::io::{self, ErrorKind, Read};

use crate::*;

/// Gives a few bytes between signals, and like a terminal must not be read again once it has ended.
struct Terminal {
    rest: Cursor<Vec<u8>>,
    interrupted: bool,
    ended: bool,
}

impl Read for Terminal {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        assert!(!self.ended, "it was read after its end");
        self.interrupted = !self.interrupted;
        if self.interrupted {
            return Err(ErrorKind::Interrupted.into());
        }
        let length = self.rest.by_ref().take(7).read(buffer)?;
        self.ended = length == 0;
        Ok(length)
    }
}

#[test]
fn signals_and_short_reads_lose_nothing_and_the_end_is_read_once() {
    for count in [1, 254, 255, 256, 257, 1000] {
        let text = "A\n".to_owned() + &"a\n".repeat(count - 1);
        for bytes in [text.clone().into_bytes(), utf16(&format!("\u{feff}{text}"), u16::to_le_bytes)] {
            for name in ["f.txt", "f.csv"] {
                let terminal = Terminal { rest: Cursor::new(bytes.clone()), interrupted: false, ended: false };
                assert_eq!(drain(Input::stream(name, terminal), "").unwrap().0, elements(name, &text, ""));
            }
        }
    }
}

#[test]
fn progress_counts_the_bytes_as_they_are_stored() {
    let (path, packed) = (concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml"), gzip("a\n".repeat(1000)));
    let size = std::fs::metadata(path).unwrap().len();
    for (input, done, total) in [(path.into(), size, Some(size)), (input("f", &packed), packed.len() as u64, None)] {
        let opened = Elements::open(input, &options("")).unwrap();
        let progress = opened.progress();
        opened.for_each(|_| Ok::<_, Error>(())).unwrap();
        assert_eq!((progress.done(), progress.total()), (done, total));
    }
}

#[test]
fn a_skipped_line_may_be_longer_than_the_buffer() {
    const BUFFER: usize = 256 << 10;
    // One of these makes the CR the last byte of the buffer.
    for length in [BUFFER - 2, BUFFER - 1, BUFFER] {
        let text = "x".repeat(length) + "\r\na\r\n";
        assert_eq!(elements("f", &text, "skip-rows=1"), [b"a"]);
        assert_eq!(elements("f", text.replace('\n', ""), "skip-rows=1"), [b"a"]);
        assert_eq!(elements("f", &text, "skip-rows=1 exact"), [b"a\r"]);
    }
}

#[test]
fn skipped_lines_end_as_other_lines_do() {
    assert_eq!(elements("f", "a\rb\nc\n", "skip-rows=1"), [b"b", b"c"]);
    assert_eq!(elements("f", "a\rb\nc\n", "skip-rows=1 exact"), [b"c"]);
    assert_eq!(elements("f", "x\r".repeat(200_000) + "\nc\n", "skip-rows=1 exact"), [b"c"]);
    assert_eq!(elements("f", "a\n".repeat(150_000) + "c", "skip-rows=150000 exact"), [b"c"]);
    assert_eq!(elements("f.hex", "a\r62\n", "skip-rows=1 exact"), [b"b"]);
    assert_eq!(rows("f.csv", "title\ra\r1\r", "skip-rows=1 exact"), r#"{"a":"1"}"#);
    let long_key = format!("a\rb\nc\n{}\n", "x".repeat(5000));
    assert_eq!(entries("f", long_key, "skip-rows=1 exact", &[], None).unwrap_err().line(), Some(3));
}

#[test]
fn json_may_start_after_any_amount_of_white_space() {
    for length in [4094, 4095, 4096, 10_000] {
        let blank = " ".repeat(length) + "\r\n";
        assert_eq!(rows("f.json", format!("{blank}[{{}}]"), ""), "{}");
        refused("f.json", format!("{blank}[x]"), "", &["line 2:"]);
    }
}
