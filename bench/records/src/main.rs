//! Digesting and comparing a table of 20 columns, against the `csv` crate, DuckDB and `psql`.

mod peers;
#[path = "../../digest/src/program.rs"]
mod program;

use std::io::{self, Write};
use std::path::Path;

use harness::{best_of, random, row, selected, table, verdict};
use program::{veriset, write_file};

const ROWS: u64 = 2_000_000;
/// The columns are these five, four times over.
const KINDS: [&str; 5] = ["integer", "decimal", "timestamp", "word", "phrase"];

fn main() {
    program::serve_if_asked();
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    write_file(&folder.join("large.csv"), |file| write_table(file, ROWS, 0));
    let types = (0..4).flat_map(|group| KINDS[..3].iter().map(move |kind| format!(" --type {kind}{group}={kind}")));
    let types: String = types.collect();
    if selected("csv") {
        against_parsing(folder, &types);
    }
    if selected("peers") {
        peers::measure_all(folder, &types);
    }
}

fn against_parsing(folder: &Path, types: &str) {
    write_file(&folder.join("small.csv"), |file| write_table(file, ROWS / 10, 0));
    let parse = best_of(5, || assert_eq!(parse(&folder.join("large.csv")), ROWS));
    let one = veriset(folder, 5, "digest large.csv --threads 1", 0);
    let two = veriset(folder, 5, "digest large.csv --threads 2", 0);
    let small = veriset(folder, 5, "digest small.csv --threads 2", 0);
    let typed = veriset(folder, 3, &format!("digest large.csv --threads 2{types}"), 0);
    assert_eq!(one.stdout, two.stdout);
    assert!(one.stdout.contains(&format!(":{ROWS}:")), "every row counts");

    table("2M rows of 20 columns", &["Work", "CPU s", "Against parsing", "Wall s", "Peak MiB"]);
    row(&[&"`csv` crate, parsing only", &format!("{:.2}", parse.cpu), &"", &format!("{:.2}", parse.wall), &""]);
    for (label, run) in [
        ("`digest`, one thread", &one),
        ("`digest`, two threads", &two),
        ("`digest`, a tenth of the rows", &small),
        ("`digest`, 12 columns typed", &typed),
    ] {
        let (cpu, wall) = (run.cost.cpu, run.cost.wall);
        let ratio = format!("{:.2}x", cpu / parse.cpu);
        row(&[&label, &format!("{cpu:.2}"), &ratio, &format!("{wall:.2}"), &format!("{:.1}", run.peak_mib)]);
    }

    let (cost, speedup) = (two.cost.cpu / parse.cpu, one.cost.wall / two.cost.wall);
    let growth = two.peak_mib / small.peak_mib;
    table("Targets", &["Target", "Measured", ""]);
    row(&[&"on two threads, at most 3x the CPU of parsing", &format!("{cost:.2}x"), &verdict(cost <= 3.0)]);
    row(&[&"uses both cores: two threads 1.7x one", &format!("{speedup:.2}x"), &verdict(speedup >= 1.7)]);
    row(&[&"no more memory at ten times the size, within 10%", &format!("{growth:.2}x"), &verdict(growth <= 1.1)]);
}

/// The crate's fastest ordinary use: one reused record of bytes, with no check for UTF-8.
fn parse(path: &Path) -> u64 {
    let mut reader = csv::ReaderBuilder::new().buffer_capacity(1 << 16).from_path(path).unwrap();
    let (mut record, mut rows) = (csv::ByteRecord::new(), 0);
    while reader.read_byte_record(&mut record).unwrap() {
        rows += 1;
    }
    rows
}

/// The first column is a key. One row in `every` has another last cell, unless that is zero.
fn write_table(file: &mut dyn Write, rows: u64, every: u64) -> io::Result<()> {
    const WORDS: [&str; 8] = ["red", "green", "blue", "pending", "shipped", "Zürich", "returned", "n/a"];
    let names: Vec<_> = (0..4).flat_map(|group| KINDS.map(|kind| format!("{kind}{group}"))).collect();
    writeln!(file, "{}", names.join(","))?;
    for n in 0..4 * rows {
        let r = random(n);
        let word = |shift: u32| WORDS[(r >> shift) as usize % WORDS.len()];
        let integer = if n % 4 == 0 { n / 4 * 7_654_321 % 10_000_000 } else { r % 10_000_000 };
        write!(file, "{integer},{}.{:02},", (r >> 8) % 1000, (r >> 20) % 100)?;
        write!(file, "2024-{:02}-{:02} {:02}:{:02}:00Z,", r % 12 + 1, r % 28 + 1, (r >> 30) % 24, (r >> 36) % 60)?;
        match r >> 61 {
            _ if n % 4 == 3 && (n / 4).checked_rem(every) == Some(0) => write!(file, "{},changed", word(40))?,
            0 => write!(file, "{},\"{}, \"\"{}\"\"\"", word(40), word(44), word(48))?,
            _ => write!(file, "{},{} {}", word(40), word(44), word(48))?,
        }
        file.write_all(if n % 4 == 3 { b"\n" } else { b"," })?;
    }
    Ok(())
}
