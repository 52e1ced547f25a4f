//! Random updates of existing keys. Every system gets them from this one driver.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use crate::{KEYS, SAMPLE, entry, random_bytes, report, sample};

/// A key and its value.
pub type Entry = ([u8; 32], [u8; 32]);

pub const BATCH_SIZES: [usize; 4] = [32_768, 10_000, 1_000, 100];
/// The one size that is measured on a store of more than `KEYS` keys.
pub const LARGE_STORE_BATCH: usize = 10_000;

/// How many updates a store takes, at least, before the first measurement.
const WEAR: u64 = 2_000_000;
const WARM_UP: Duration = Duration::from_secs(2);
const MEASURED: Duration = Duration::from_secs(6);

/// Wears a store that holds `entry(0..keys)`, then measures each batch size. `commit` must make one batch durable
/// before it returns. A batch's keys are distinct and in random order.
///
/// For batch size B it reports updates per CPU second (`rate-B`) and per second (`clock-B`), and the bytes written to
/// disk per update (`bytes-B`). `worn-memory` is the peak from the first update on, in MiB.
///
/// Returns the first `SAMPLE` entries with their current values.
pub fn run(keys: u64, mut commit: impl FnMut(&[Entry]) -> Result<()>) -> Result<Vec<Entry>> {
    // This resets the peak to what is resident now.
    std::fs::write("/proc/self/clear_refs", "5")?;
    let mut updates = Updates::new(keys);
    while updates.count < WEAR {
        commit(updates.draw(BATCH_SIZES[0]))?;
    }
    for &size in if keys > KEYS { &[LARGE_STORE_BATCH][..] } else { &BATCH_SIZES } {
        let mut commit_for = |period: Duration| -> Result<f64> {
            let (start, before) = (Instant::now(), updates.count);
            while start.elapsed() < period {
                commit(updates.draw(size))?;
            }
            Ok((updates.count - before) as f64)
        };
        commit_for(WARM_UP)?;
        let before = bytes_written()?;
        let (count, cost) = harness::measure(|| commit_for(MEASURED));
        let count = count?;
        report(&format!("rate-{size}"), count / cost.cpu);
        report(&format!("clock-{size}"), count / cost.wall);
        report(&format!("bytes-{size}"), (bytes_written()? - before) as f64 / count);
    }
    report("worn-memory", harness::peak_memory() as f64 / f64::from(1 << 20));
    Ok(updates.sample)
}

/// A seeded stream of batches. Drawing is timed with the commits, so that no background work escapes the clock.
struct Updates {
    keys: u64,
    /// The next state of `harness::random`, far from those that `entry` uses.
    counter: u64,
    /// How many updates have been drawn.
    count: u64,
    /// One bit for each key that is in `batch`.
    drawn: Vec<u64>,
    batch: Vec<Entry>,
    /// The first entries as the updates have left them.
    sample: Vec<Entry>,
}

impl Updates {
    fn new(keys: u64) -> Self {
        assert!(keys >= SAMPLE, "a store needs at least {SAMPLE} keys");
        let drawn = vec![0; keys.div_ceil(64) as usize];
        Self { keys, counter: 1 << 62, count: 0, drawn, batch: Vec::new(), sample: sample(SAMPLE) }
    }

    fn draw(&mut self, size: usize) -> &[Entry] {
        self.batch.clear();
        self.drawn.fill(0);
        while self.batch.len() < size {
            let (i, value) = (harness::random(self.counter) % self.keys, random_bytes(self.counter + 1));
            self.counter += 5;
            let (word, bit) = (&mut self.drawn[i as usize / 64], 1 << (i % 64));
            if *word & bit != 0 {
                continue;
            }
            *word |= bit;
            self.batch.push((entry(i).0, value));
            if let Some((_, current)) = self.sample.get_mut(i as usize) {
                *current = value;
            }
        }
        self.count += size as u64;
        &self.batch
    }
}

/// All that this process has sent to the disk, in whole pages.
fn bytes_written() -> Result<u64> {
    let counters = std::fs::read_to_string("/proc/self/io")?;
    Ok(counters.lines().find_map(|line| line.strip_prefix("write_bytes: ")).context("no write_bytes")?.parse()?)
}
