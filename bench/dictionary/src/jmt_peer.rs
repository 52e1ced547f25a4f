//! jmt, over hash maps in memory. The keys are random already, so they serve as their own hashes.

use std::collections::HashMap;
use std::hint::black_box;

use anyhow::Result;
use jmt::storage::{LeafNode, Node, NodeKey, TreeReader};
use jmt::{JellyfishMerkleTree, KeyHash, SimpleHasher};

use crate::{SAMPLE, entry, report_bulk, report_rate, sample};

pub fn run(keys: u64) -> Result<()> {
    let (built, cost) = harness::measure(|| {
        let values = (0..keys).map(entry).map(|(key, value)| (KeyHash(key), Some(value.to_vec())));
        JellyfishMerkleTree::<_, Blake3>::new(&Maps::default()).put_value_set(values, 0)
    });
    report_bulk(keys, cost);
    let (root, update) = built?;
    let maps = Maps {
        nodes: update.node_batch.nodes().clone().into_iter().collect(),
        values: update.node_batch.values().iter().map(|((_, key), value)| (*key, value.clone())).collect(),
    };

    let tree = JellyfishMerkleTree::<_, Blake3>::new(&maps);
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

#[derive(Default)]
struct Maps {
    nodes: HashMap<NodeKey, Node>,
    values: HashMap<KeyHash, Option<Vec<u8>>>,
}

impl TreeReader for Maps {
    fn get_node_option(&self, key: &NodeKey) -> Result<Option<Node>> {
        Ok(self.nodes.get(key).cloned())
    }

    fn get_value_option(&self, _: u64, key: KeyHash) -> Result<Option<Vec<u8>>> {
        Ok(self.values.get(&key).cloned().flatten())
    }

    fn get_rightmost_leaf(&self) -> Result<Option<(NodeKey, LeafNode)>> {
        anyhow::bail!("only restoring a tree asks for this")
    }
}

struct Blake3(blake3::Hasher);

impl SimpleHasher for Blake3 {
    fn new() -> Self {
        Self(blake3::Hasher::new())
    }

    fn update(&mut self, data: &[u8]) {
        self.0.update(data);
    }

    fn finalize(self) -> [u8; 32] {
        self.0.finalize().into()
    }

    fn hash(data: impl AsRef<[u8]>) -> [u8; 32] {
        blake3::hash(data.as_ref()).into()
    }
}
