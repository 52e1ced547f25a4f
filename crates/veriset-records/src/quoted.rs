//! Finds quoted cells that run over several lines, in text that is being read as lines.
//!
//! Read as lines, two tables whose rows swapped the second lines of such cells would be equal.

use std::collections::BTreeMap;
use std::sync::Mutex;

use crate::chunks::Chunk;
use crate::scan::{Marks, count_lines};

/// What each piece that has quotation marks shows at its two ends, by the piece's index.
#[derive(Default)]
pub(crate) struct QuotedCells(Mutex<BTreeMap<u64, Ends>>);

struct Ends {
    /// Whether its first quotation mark that is not doubled could close a cell of an earlier piece.
    closes: Option<bool>,
    /// The line of a cell that it leaves open.
    open: Option<u64>,
}

impl QuotedCells {
    /// The line of the first such cell that lies within this piece.
    pub(crate) fn within(&self, chunk: &Chunk) -> Option<u64> {
        let bytes = &chunk.bytes[..];
        memchr::memchr(b'"', bytes)?;
        let is_boundary = |at: usize| matches!(bytes.get(at), None | Some(b',' | b';' | b'\t' | b'|' | b'\n' | b'\r'));
        let is_doubled = |at: usize| bytes.get(at + 1) == Some(&b'"');
        let line_of = |at: usize| chunk.line + count_lines(&bytes[..at]);

        let (mut open, mut line_ended) = (None, false);
        let mut marks = Marks::new(bytes, *b"\"\n\r");
        while let Some(at) = marks.next() {
            match open {
                _ if bytes[at] != b'"' => line_ended = true,
                Some(_) if is_doubled(at) => _ = marks.next(),
                Some(_) if !line_ended => open = None,
                Some(start) if is_boundary(at + 1) => return Some(line_of(start)),
                _ => (open, line_ended) = ((at == 0 || is_boundary(at - 1)).then_some(at), false),
            }
        }

        let mut quotes = memchr::memchr_iter(b'"', bytes);
        let mut first = quotes.next();
        while first.is_some_and(is_doubled) {
            first = quotes.nth(1);
        }
        let ends = Ends { closes: first.map(|at| is_boundary(at + 1)), open: open.map(line_of) };
        self.0.lock().ok()?.insert(chunk.index, ends);
        None
    }

    /// The line of the first such cell that runs from one piece into another. Every piece must have been seen.
    pub(crate) fn across(&self) -> Option<u64> {
        let mut open = None;
        for ends in self.0.lock().ok()?.values() {
            match ends.closes {
                Some(true) if open.is_some() => return open,
                Some(_) => open = ends.open,
                None => {}
            }
        }
        None
    }
}
