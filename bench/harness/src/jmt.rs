//! The peer `jmt` with BLAKE3, over hash maps in memory that hold one version.

use std::collections::HashMap;

use anyhow::Result;
use jmt::storage::{LeafNode, Node, NodeKey, TreeReader, TreeUpdateBatch};
use jmt::{JellyfishMerkleTree, RootHash, SimpleHasher};

pub use jmt::KeyHash;

/// Makes version 0, which [`Maps::new`] then stores.
pub fn build(entries: impl Iterator<Item = (KeyHash, Vec<u8>)>) -> (RootHash, TreeUpdateBatch) {
    let entries = entries.map(|(key, value)| (key, Some(value)));
    Maps::default().tree().put_value_set(entries, 0).expect("maps in memory do not fail")
}

#[derive(Default)]
pub struct Maps {
    nodes: HashMap<NodeKey, Node>,
    values: HashMap<KeyHash, Option<Vec<u8>>>,
}

impl Maps {
    pub fn new(update: &TreeUpdateBatch) -> Self {
        Self {
            nodes: update.node_batch.nodes().clone().into_iter().collect(),
            values: update.node_batch.values().iter().map(|((_, key), value)| (*key, value.clone())).collect(),
        }
    }

    pub fn tree(&self) -> JellyfishMerkleTree<'_, Self, Blake3> {
        JellyfishMerkleTree::new(self)
    }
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

pub struct Blake3(blake3::Hasher);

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
