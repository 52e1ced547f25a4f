//! Every format that the reader takes, and what is read back from a dictionary of them.

#![no_main]

mod cells;
mod crl;
mod parquet;
mod published;
mod text;
mod typed;

use std::io::Cursor;

use cells::{cell, row};
use crl::{certificate, lists};
use published::published;
use text::text;
use typed::typed;
use veriset_fuzz::{choices, target, texts};
use veriset_records::{Elements, Error, Input, Options, Row};

use self::parquet::parquet;

target! {
    @first {
        // A Parquet page and a file of revocation lists may each state 128 MiB, and a vector may then double.
        veriset_fuzz::memory::allow(257 << 20);
        self::parquet::let_the_decoder_panic();
    };
    text: text::seeds(),
    cell: texts(cells::CELLS),
    row: texts(&[b"\x01a\x01\x02hi\x01b\x00\x00\x01c\x02\x017"]),
    lists: choices(&[8, 2]),
    certificate: choices(&[2]),
    parquet: choices(&[self::parquet::FILES]),
    published: choices(&[4]),
    typed: texts(typed::ROWS),
}

fn stream(bytes: &[u8]) -> Input {
    Input::stream("input", Cursor::new(bytes.to_vec()))
}

/// An element behind its line.
type Numbered = (u64, Vec<u8>);

/// A few bytes can honestly stand for billions of rows, so many rows count as an error.
fn read(bytes: &[u8], options: &Options) -> Result<Vec<Numbered>, Box<dyn std::error::Error>> {
    let (file, mut all) = (Elements::open(stream(bytes), options)?, Vec::new());
    let (is_rows, mut size) = (file.recipe().is_rows(), 0);
    assert_eq!(veriset_records::Recipe::from_bytes(&file.recipe().to_bytes()).unwrap(), *file.recipe());
    let summary = file.for_each(|batch| {
        size += batch.iter().map(|element| element.len() + 100).sum::<usize>();
        if size > 1 << 20 {
            return Err(Box::<dyn std::error::Error>::from("too much"));
        }
        all.extend(batch.iter().enumerate().map(|(index, element)| (batch.line(index), element.to_vec())));
        Ok(())
    })?;
    assert_eq!(summary.count, all.len() as u64);
    for (_, element) in all.iter().filter(|_| is_rows) {
        assert_json(Row::decode(element).expect("a row decodes").to_json().as_bytes());
    }
    Ok(all)
}

#[track_caller]
fn assert_json(json: &[u8]) {
    let fault = serde_json::from_slice::<serde_json::Value>(json).err();
    assert!(fault.as_ref().is_none_or(is_serdes_limit), "{fault:?} in {}", json.escape_ascii());
}

/// Whether `serde_json` refused valid JSON.
fn is_serdes_limit(fault: &serde_json::Error) -> bool {
    ["number out of range", "recursion limit"].iter().any(|limit| fault.to_string().contains(limit))
}

/// The entries of an opened file, in its order.
fn entries(opened: veriset_records::Entries) -> Result<Vec<[Vec<u8>; 2]>, Error> {
    let mut all = Vec::new();
    let summary = opened.for_each(|entry| {
        all.push([entry.key, entry.value].map(<[u8]>::to_vec));
        Ok::<_, Error>(())
    })?;
    assert_eq!(summary.count, all.len() as u64);
    Ok(all)
}
