//! jmt, in memory. The keys are random already, so they serve as their own hashes.

use std::hint::black_box;

use harness::jmt::{self, KeyHash, Maps};

use crate::{SAMPLE, entry, report_bulk, report_rate, sample};

pub fn run(keys: u64) -> anyhow::Result<()> {
    let ((root, update), cost) =
        harness::measure(|| jmt::build((0..keys).map(entry).map(|(key, value)| (KeyHash(key), value.to_vec()))));
    report_bulk(keys, cost);
    let maps = Maps::new(&update);

    let tree = maps.tree();
    let prove = |key: &[u8; 32]| tree.get_with_proof(KeyHash(*key), 0).expect("a proof").1;
    let entries = sample(SAMPLE);
    let proofs: Vec<_> = entries.iter().map(|(key, _)| prove(key)).collect();
    report_rate("prove", SAMPLE, || entries.iter().for_each(|(key, _)| drop(black_box(prove(key)))));
    report_rate("verify", SAMPLE, || {
        for ((key, value), proof) in entries.iter().zip(&proofs) {
            proof.verify_existence(root, KeyHash(*key), value).expect("a good proof");
        }
    });
    Ok(())
}
