//! The `paged` dictionary beside commonware, nomt and jmt, with random 32-byte keys and values.
//!
//! Each job runs in a process of its own, so that its peak memory is its own, and reports its figures by name.

mod commonware_peer;
mod jmt_peer;
mod nomt_peer;
mod ours;
mod updates;

use std::collections::HashMap;
use std::process::Command;
use std::time::{Duration, Instant};

use harness::{row, table, verdict};

const KEYS: u64 = 1_000_000;
/// How many keys are proved and verified one at a time.
const SAMPLE: u64 = 100_000;
const BATCH: u64 = 10_000;

fn main() -> anyhow::Result<()> {
    if let [_, flag, name, keys] = &std::env::args().collect::<Vec<_>>()[..]
        && flag == "--job"
    {
        // The build folder is on a real disk, where a temporary folder may be in memory.
        let folder = tempfile::tempdir_in(std::env::current_exe()?.with_file_name(""))?;
        return match name.as_str() {
            "commonware" => commonware_peer::run(folder.path(), keys.parse()?),
            "nomt" => nomt_peer::run(folder.path(), keys.parse()?),
            "jmt" => jmt_peer::run(keys.parse()?),
            _ => ours::run(folder.path(), keys.parse()?),
        };
    }
    let [small, ours, large] = [KEYS / 10, KEYS, KEYS * 10].map(|keys| job("veriset", keys));
    let (nomt, jmt) = (job("nomt", KEYS), job("jmt", KEYS));

    table("1M keys", &["Figure", "veriset", "nomt", "jmt (in memory)"]);
    let figures = [
        ("bulk publish, keys per CPU second", "publish"),
        ("proofs made per CPU second", "prove"),
        ("proofs verified per CPU second", "verify"),
        ("keys verified per CPU second, 10,000 in one proof", "batch"),
        ("peak memory of the bulk publish, MiB", "memory"),
    ];
    for (label, name) in figures {
        let cell = |job: &HashMap<String, f64>| job.get(name).map_or("-".into(), |figure| format!("{figure:.0}"));
        row(&[&label, &cell(&ours), &cell(&nomt), &cell(&jmt)]);
    }

    table("By the number of keys", &["Keys", "Keys per CPU second", "Peak MiB", "One-key publish, ms"]);
    for (keys, job) in [("100k", &small), ("1M", &ours), ("10M", &large)] {
        let (rate, memory, one_key) = (job["publish"], job["memory"], 1e3 * job["one-key"]);
        row(&[&keys, &format!("{rate:.0}"), &format!("{memory:.0}"), &format!("{one_key:.1}")]);
    }

    table("Targets", &["Figure", "Target", "Measured", ""]);
    let at_least = |label: &str, target: f64, figure: f64| {
        row(&[&label, &format!("at least {target}"), &format!("{figure:.2}"), &verdict(figure >= target)]);
    };
    let at_most = |label: &str, target: f64, figure: f64| {
        let places = if target < 100.0 { 2 } else { 0 };
        row(&[&label, &format!("at most {target}"), &format!("{figure:.places$}"), &verdict(figure <= target)]);
    };
    at_least("bulk publish, durable, against nomt", 2.5, ours["publish"] / nomt["publish"]);
    at_least("cores busy in the bulk publish", 1.25, ours["cores"]);
    at_least("proofs made, against nomt", 3.0, ours["prove"] / nomt["prove"]);
    at_least("proofs verified, against jmt", 2.0, ours["verify"] / jmt["verify"]);
    at_least("proofs verified, against nomt", 0.8, ours["verify"] / nomt["verify"]);
    at_least("per key in a batch, against nomt's single proofs", 2.0, ours["batch"] / nomt["verify"]);
    at_least("per key in a batch, against nomt's multi-proof", 2.0, ours["batch"] / nomt["batch"]);
    at_most("mean proof of presence without head and value, bytes", 780.0, ours["present"]);
    at_most("mean proof of absence without head, bytes", 860.0, ours["absent"]);
    at_most("peak memory, against nomt", 0.33, ours["memory"] / nomt["memory"]);
    at_most("peak memory at 10M keys, against 1M", 2.0, large["memory"] / ours["memory"]);
    at_most("a one-key publish writes, KiB", 32.0, ours["written"]);
    at_most("time of a one-key publish at 1M keys, against 100k", 2.0, ours["one-key"] / small["one-key"]);
    at_most("CPU time of 10M keys, against 1M", 13.0, 10.0 * ours["publish"] / large["publish"]);
    at_most("CPU time of 1M keys, against 100k", 13.0, 10.0 * small["publish"] / ours["publish"]);
    Ok(())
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
