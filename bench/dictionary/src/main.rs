//! The `paged` dictionary beside commonware, nomt and jmt, with random 32-byte keys and values.
//!
//! Sections: `million`, `large`, `process`, `upkeep`.
//! Each job runs in a process of its own, so that its peak memory is its own, and reports its figures by name.

mod commonware_peer;
mod jmt_peer;
mod nomt_peer;
mod ours;
mod process;
mod tables;
mod updates;
mod upkeep;

use std::collections::HashMap;
use std::process::Command;
use std::time::{Duration, Instant};

use harness::selected;

const KEYS: u64 = 1_000_000;
/// How many keys are proved and verified one at a time.
const SAMPLE: u64 = 100_000;
const BATCH: u64 = 10_000;

fn main() -> anyhow::Result<()> {
    process::serve_if_asked();
    if let [_, flag, name, keys] = &std::env::args().collect::<Vec<_>>()[..]
        && flag == "--job"
    {
        let folder = scratch()?;
        return match name.as_str() {
            "commonware" => commonware_peer::run(folder.path(), keys.parse()?),
            "nomt" => nomt_peer::run(folder.path(), keys.parse()?),
            "jmt" => jmt_peer::run(keys.parse()?),
            "worn" => ours::run_worn(folder.path(), keys.parse()?),
            _ => ours::run(folder.path(), keys.parse()?),
        };
    }
    if selected("million") {
        tables::million();
    }
    if selected("large") {
        tables::large();
    }
    if selected("process") {
        process::run(scratch()?.path())?;
    }
    if selected("upkeep") {
        upkeep::run(scratch()?.path())?;
    }
    Ok(())
}

/// The build folder is on a real disk, where a temporary folder may be in memory.
fn scratch() -> std::io::Result<tempfile::TempDir> {
    tempfile::tempdir_in(std::env::current_exe()?.with_file_name(""))
}

fn job(name: &str, keys: u64) -> HashMap<String, f64> {
    let program = std::env::current_exe().expect("this program's path");
    let output = Command::new(program).args(["--job", name, &keys.to_string()]).output().expect("a child process");
    assert!(output.status.success(), "{name}: {}", String::from_utf8_lossy(&output.stderr));
    let figure = |line: &str| line.split_once(' ').and_then(|(name, figure)| Some((name.into(), figure.parse().ok()?)));
    String::from_utf8_lossy(&output.stdout).lines().filter_map(figure).collect()
}

fn report(name: &str, figure: f64) {
    println!("{name} {figure}");
}

/// Reports how many of `count` things `work` does per CPU second. A virtual machine has slow spells, so the runs go on
/// for three seconds however short each is.
fn report_rate<T>(name: &str, count: u64, mut work: impl FnMut() -> T) {
    let (start, mut least) = (Instant::now(), harness::best_of(3, &mut work).cpu);
    while start.elapsed() < Duration::from_secs(3) {
        least = least.min(harness::measure(&mut work).1.cpu);
    }
    report(name, count as f64 / least);
}

fn report_bulk(keys: u64, cost: harness::Cost) {
    report("publish", keys as f64 / cost.cpu);
    report("cores", cost.cpu / cost.wall);
    report("memory", harness::peak_memory() as f64 / f64::from(1 << 20));
}

/// Entry `i`, made on the spot so that the input takes no memory.
fn entry(i: u64) -> ([u8; 32], [u8; 32]) {
    (random_bytes(8 * i), random_bytes(8 * i + 4))
}

/// The random words for the counter `first` and the three after it.
fn random_bytes(first: u64) -> [u8; 32] {
    let mut bytes = [0; 32];
    for (word, counter) in bytes.chunks_mut(8).zip(first..) {
        word.copy_from_slice(&harness::random(counter).to_le_bytes());
    }
    bytes
}

/// The first entries, which lie at random places in the key order.
fn sample(count: u64) -> Vec<([u8; 32], [u8; 32])> {
    (0..count).map(entry).collect()
}

fn sorted_batch() -> Vec<([u8; 32], [u8; 32])> {
    let mut batch = sample(BATCH);
    batch.sort_unstable();
    batch
}
