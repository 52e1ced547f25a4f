//! The Rust side of `bench/run python`: the same work as Python's, through the library alone.
//!
//! It answers each line of standard input with the seconds of one run and its result, so that the two sides can take
//! turns. The lines are `table`, `items` and `lookups`.

use std::error::Error;
use std::io::stdin;
use std::sync::Arc;
use std::time::Instant;

use arrow_array::{ArrayRef, Float64Array, Int64Array, RecordBatch, RecordBatchIterator, StringArray};
use veriset::dictionary::Client;
use veriset::multiset::{Digester, Source};
use veriset::records::{Elements, Input, Options};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [rows, lookups, store, trust] = &arguments[..] else {
        return Err("usage: baseline ROWS LOOKUPS STORE TRUST".into());
    };
    let (rows, lookups): (i64, i64) = (rows.parse()?, lookups.parse()?);
    let table = RecordBatch::try_from_iter([
        ("id", Arc::new(Int64Array::from_iter_values(0..rows)) as ArrayRef),
        ("name", Arc::new(StringArray::from_iter_values((0..rows).map(|row| format!("name-{row}"))))),
        ("price", Arc::new(Float64Array::from_iter_values((0..rows).map(|row| row as f64 / 4.0)))),
    ])?;
    let items: Vec<_> = (0..rows).map(|row| format!("{row:032}").into_bytes()).collect();
    let keys: Vec<_> = (0..lookups).map(|index| format!("name-{}", index * 7919 % rows)).collect();
    let version = Client::new(store, &trust.parse()?)?.without_state().newest()?;

    for request in stdin().lines() {
        let (request, start) = (request?, Instant::now());
        let result = match &*request {
            "table" => {
                let input = Input::arrow("table", RecordBatchIterator::new([Ok(table.clone())], table.schema()));
                Digester::new().digest(Elements::open(input, &Options::default())?.into())?.to_string()
            }
            "items" => Digester::new().digest(Source::items(&items))?.to_string(),
            "lookups" => {
                let lengths = keys.iter().map(|key| Ok(version.get(key)?.value().map_or(0, <[u8]>::len)));
                lengths.sum::<veriset::Result<usize>>()?.to_string()
            }
            other => return Err(format!("unknown request {other:?}").into()),
        };
        println!("{} {result}", start.elapsed().as_secs_f64());
    }
    Ok(())
}
