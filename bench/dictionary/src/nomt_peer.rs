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

use crate::updates::{self, Entry};
use crate::{BATCH, SAMPLE, entry, report_bulk, report_rate, sample, sorted_batch};

type Database = Nomt<Blake3Hasher>;

pub fn run(folder: &Path, keys: u64) -> Result<()> {
    let mut options = Options::new();
    options.path(folder.join("nomt"));
    options.commit_concurrency(2);
    options.page_cache_size(2048);
    let database = Database::open(options)?;
    let (committed, cost) = harness::measure(|| commit(&database, (0..keys).map(entry)));
    committed?;
    report_bulk(keys, cost);
    single_proofs(&database, &sample(SAMPLE), "prove", "verify");
    multi_proof(&database);

    let worn = updates::run(keys, |batch| commit(&database, batch.iter().copied()))?;
    single_proofs(&database, &worn, "worn-prove", "worn-verify");
    Ok(())
}

fn commit(database: &Database, entries: impl Iterator<Item = Entry>) -> Result<()> {
    let mut writes: Vec<_> = entries.map(|(key, value)| (key, KeyReadWrite::Write(Some(value.to_vec())))).collect();
    writes.sort_unstable_by_key(|(key, _)| *key);
    database.begin_session(SessionParams::default()).finish(writes)?.commit(database)
}

fn single_proofs(database: &Database, entries: &[Entry], prove_name: &str, verify_name: &str) {
    let (session, root) = (database.begin_session(SessionParams::default()), database.root().into_inner());
    let prove = |key: &[u8; 32]| session.prove(*key).expect("a proof");
    let proofs: Vec<_> = entries.iter().map(|(key, _)| prove(key)).collect();
    report_rate(prove_name, SAMPLE, || entries.iter().for_each(|(key, _)| drop(black_box(prove(key)))));
    report_rate(verify_name, SAMPLE, || {
        for (entry, proof) in entries.iter().zip(&proofs) {
            let verified = proof.verify::<Blake3Hasher>(entry.0.view_bits::<Msb0>(), root).expect("a good proof");
            assert!(verified.confirm_value(&leaf(entry)).expect("a key in scope"));
        }
    });
}

fn multi_proof(database: &Database) {
    let (session, root) = (database.begin_session(SessionParams::default()), database.root().into_inner());
    let batch = sorted_batch();
    let paths = batch.iter().map(|(key, _)| session.prove(*key).expect("a proof"));
    let proof = MultiProof::from_path_proofs(paths.collect());
    report_rate("batch", BATCH, || {
        let verified = verify_multi_proof::<Blake3Hasher>(&proof, root).expect("a good proof");
        let confirmed = |(i, entry)| verified.confirm_value_with_index(&leaf(entry), i).expect("a key in scope");
        assert!(batch.iter().enumerate().all(confirmed));
    });
}

fn leaf((key, value): &Entry) -> LeafData {
    LeafData { key_path: *key, value_hash: Blake3Hasher::hash_value(value) }
}
