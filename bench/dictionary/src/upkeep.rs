//! What a store comes to after years of versions, once it is pruned or compacted.

use std::ops::Range;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use harness::{row, table};
use veriset::dictionary::{Author, Keep, MaxRemoved, SecretKey, Trust, compact, stats};

use crate::ours::publish;
use crate::tables::{at_most, targets};
use crate::{BATCH, KEYS, entry, random_bytes};

const NOW: Duration = Duration::ZERO;

pub fn run(folder: &Path) -> Result<()> {
    let open = |name: &str| -> Result<(Author, Trust)> {
        let author = Author::new(folder.join(name), SecretKey::generate()?)?.state_folder(folder.join("state"));
        let trust = author.init("bench", "paged")?;
        Ok((author.stay_open(Author::DEFAULT_MEMORY), trust))
    };
    let size = |name: &str| stats(folder.join(name)).map(|stats| stats.bytes as f64);
    let report = |label: &str, name: &str, seconds: Option<f64>| -> Result<()> {
        let (stats, seconds) =
            (stats(folder.join(name))?, seconds.map_or("-".into(), |seconds| format!("{seconds:.2}")));
        row(&[&label, &format!("{:.1}", stats.bytes as f64 / f64::from(1 << 20)), &stats.files, &seconds]);
        Ok(())
    };
    table("Upkeep", &["Store", "MiB", "Files", "Seconds"]);

    // In each version a hundredth of the keys get new values, and a thousandth give way to new keys.
    let ((author, _), (fresh, _), moved) = (open("worn")?, open("fresh")?, KEYS / 1000);
    publish(&author, (0..KEYS).map(entry))?;
    for round in 0..100 {
        let (mut draft, first) = (author.merge()?, round * moved);
        (first..first + moved).try_for_each(|i| draft.remove(entry(i).0))?;
        let updated = (0..BATCH).map(|i| first + moved + (i * 97 + round) % (KEYS - moved));
        for i in updated.chain(KEYS + first..KEYS + first + moved) {
            draft.insert(entry(i).0, random_bytes(!round ^ i << 8))?;
        }
        draft.publish()?;
    }
    publish(&fresh, (100 * moved..KEYS + 100 * moved).map(entry))?;
    report("1M keys, published once", "fresh", None)?;
    report("after 100 versions of 10,000 updates, 1,000 removals and 1,000 new keys", "worn", None)?;
    let (pruned, cost) = harness::measure(|| author.prune(Keep::Versions(1), NOW, |_| Ok(())));
    pruned?;
    report("after `prune --keep 1`", "worn", Some(cost.wall))?;

    // The size after every tenth version, and the CPU time of those ten and their prune.
    let ((author, _), mut rounds) = (open("churn")?, Vec::new());
    for round in 0..100 {
        let (done, cost) = harness::measure(|| -> Result<()> {
            for version in 10 * round..10 * round + 10 {
                let mut draft = author.replace()?.max_removed(MaxRemoved::Percent(100.0));
                (version * BATCH..(version + 1) * BATCH)
                    .map(entry)
                    .try_for_each(|(key, value)| draft.insert(key, value))?;
                draft.publish()?;
            }
            Ok(author.prune(Keep::Versions(10), NOW, |_| Ok(())).map(drop)?)
        });
        rounds.push([done.and_then(|()| Ok(size("churn")?))?, cost.cpu]);
        if [9, 99].contains(&round) {
            let label =
                format!("10,000 new keys in each of {} versions, pruned to 10 after every tenth", 10 * round + 10);
            report(&label, "churn", Some(cost.wall))?;
        }
    }
    let median = |figure: usize, range: Range<usize>| {
        let mut figures = Vec::from_iter(rounds[range].iter().map(|round| round[figure]));
        figures.sort_by(f64::total_cmp);
        figures[figures.len() / 2]
    };

    let (author, trust) = open("small")?;
    publish(&author, (0..BATCH).map(entry))?;
    (1..10_000).try_for_each(|i| publish(&author, [(entry(i).0, random_bytes(!i))].into_iter()))?;
    report("10,000 keys, after 10,000 versions of one update", "small", None)?;
    let (compacted, cost) = harness::measure(|| compact(folder.join("small"), &trust, NOW, |_| Ok(())));
    report("after `compact`", "small", Some(cost.wall))?;

    targets("Targets for upkeep");
    at_most("size after `prune --keep 1`, against a fresh publish", 1.2, size("worn")? / size("fresh")?);
    at_most("size in versions 900 to 1,000, against 50 to 150", 1.1, median(0, 90..100) / median(0, 5..15));
    at_most("CPU time of a version then, prunes included", 1.1, median(1, 90..100) / median(1, 5..15));
    at_most("files after 10,000 small versions, compacted", 500.0, compacted?.stats.files as f64);
    Ok(())
}
