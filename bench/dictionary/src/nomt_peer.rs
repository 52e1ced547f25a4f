//! nomt, on disk, with both cores and caches that hold everything.

use std::hint::black_box;
use std::path::Path;

use anyhow::Result;
use bitvec::order::Msb0;
use bitvec::view::BitView;
use nomt::hasher::{Blake3Hasher, ValueHasher};
use nomt::proof::{MultiProof, verify_multi_proof};
use nomt::trie::LeafData;
use nomt::{KeyReadWrite, Nomt, Options, SessionParams};

use crate::{BATCH, SAMPLE, entry, report_bulk, report_rate, sample, sorted_batch};

pub fn run(folder: &Path, keys: u64) -> Result<()> {
    let mut options = Options::new();
    options.path(folder.join("nomt"));
    options.commit_concurrency(2);
    options.page_cache_size(2048);
    let database = Nomt::<Blake3Hasher>::open(options)?;
    let (committed, cost) = harness::measure(|| {
        let write = |(key, value): (_, [u8; 32])| (key, KeyReadWrite::Write(Some(value.to_vec())));
        let mut writes: Vec<_> = (0..keys).map(entry).map(write).collect();
        writes.sort_unstable_by_key(|(key, _)| *key);
        database.begin_session(SessionParams::default()).finish(writes)?.commit(&database)
    });
    committed?;
    report_bulk(keys, cost);

    let (session, root) = (database.begin_session(SessionParams::default()), database.root().into_inner());
    let prove = |key: &[u8; 32]| session.prove(*key).expect("a proof");
    let leaf =
        |(key, value): &([u8; 32], [u8; 32])| LeafData { key_path: *key, value_hash: Blake3Hasher::hash_value(value) };
    let entries = sample(SAMPLE);
    let proofs: Vec<_> = entries.iter().map(|(key, _)| prove(key)).collect();
    report_rate("prove", SAMPLE, || entries.iter().for_each(|(key, _)| drop(black_box(prove(key)))));
    report_rate("verify", SAMPLE, || {
        for (entry, proof) in entries.iter().zip(&proofs) {
            let verified = proof.verify::<Blake3Hasher>(entry.0.view_bits::<Msb0>(), root).expect("a good proof");
            assert!(verified.confirm_value(&leaf(entry)).expect("a key in scope"));
        }
    });

    let batch = sorted_batch();
    let proof = MultiProof::from_path_proofs(batch.iter().map(|(key, _)| prove(key)).collect());
    report_rate("batch", BATCH, || {
        let verified = verify_multi_proof::<Blake3Hasher>(&proof, root).expect("a good proof");
        let confirmed = |(i, entry)| verified.confirm_value_with_index(&leaf(entry), i).expect("a key in scope");
        assert!(batch.iter().enumerate().all(confirmed));
    });
    Ok(())
}
