//! Veriset, with a store on disk.

use std::hint::black_box;
use std::path::Path;

use anyhow::Result;
use veriset::dictionary::{Author, SecretKey, Trust, VerifiedHead};
use veriset_client::{Plan, Source};
use veriset_dictionary::scheme::Query;

use crate::{BATCH, KEYS, SAMPLE, entry, report, report_bulk, report_rate, sample, sorted_batch};

pub fn run(folder: &Path, keys: u64) -> Result<()> {
    let store = folder.join("store");
    let author = Author::new(&store, SecretKey::generate()?)?.state_folder(folder.join("state"));
    let trust = author.init("bench", "paged")?;
    let publish = |entries: std::ops::Range<u64>| -> Result<()> {
        let mut draft = author.merge()?;
        entries.clone().map(entry).try_for_each(|(key, value)| draft.insert(key, value))?;
        assert_eq!(draft.publish()?.head().entries(), entries.end);
        Ok(())
    };
    let (published, cost) = harness::measure(|| publish(0..keys));
    published?;
    report_bulk(keys, cost);
    if keys == KEYS {
        proofs(&store, &trust)?;
    }

    let (mut times, mut most) = (Vec::new(), 0);
    for i in keys..keys + 51 {
        let before = bytes_written()?;
        let (published, cost) = harness::measure(|| publish(i..i + 1));
        published?;
        times.push(cost.wall);
        most = most.max(bytes_written()? - before);
    }
    times.sort_by(f64::total_cmp);
    report("one-key", times[times.len() / 2]);
    report("written", most as f64 / 1024.0);
    Ok(())
}

fn proofs(store: &Path, trust: &Trust) -> Result<()> {
    let store = veriset_store::open_store(store.as_os_str())?;
    let head = VerifiedHead::new(store.newest(&Plan::default())?, trust)?;
    let prove = |keys: &[&[u8]]| store.prove(1, &Query::Keys(keys)).expect("a proof");

    let entries = sample(SAMPLE);
    let proofs: Vec<_> = entries.iter().map(|(key, _)| prove(&[key])).collect();
    report_rate("prove", SAMPLE, || entries.iter().for_each(|(key, _)| drop(black_box(prove(&[key])))));
    report_rate("verify", SAMPLE, || {
        for ((key, value), proof) in entries.iter().zip(&proofs) {
            assert_eq!(head.lookup(&[key], proof).expect("a good proof")[0].value(), Some(&value[..]));
        }
    });
    report("present", proofs.iter().map(|proof| proof.len() - 32).sum::<usize>() as f64 / SAMPLE as f64);
    report("absent", (KEYS..KEYS + SAMPLE).map(|i| prove(&[&entry(i).0]).len()).sum::<usize>() as f64 / SAMPLE as f64);

    let batch = sorted_batch();
    let keys: Vec<&[u8]> = batch.iter().map(|(key, _)| &key[..]).collect();
    let proof = prove(&keys);
    report_rate("batch", BATCH, || {
        let answers = head.lookup(&keys, &proof).expect("a good proof");
        assert!(answers.iter().zip(&batch).all(|(answer, (_, value))| answer.value() == Some(value)));
    });
    Ok(())
}

/// All that this process has passed to `write`, to the store and to the state folder alike.
fn bytes_written() -> Result<u64> {
    let counters = std::fs::read_to_string("/proc/self/io")?;
    Ok(counters.lines().find_map(|line| line.strip_prefix("wchar: ")).unwrap_or_default().parse()?)
}
