//! The twelve Merkle tree schemes: three balancers, each in four repositories.
//!
//! An update is just the edits, with a rank for each new key of a treap or a skip list. The server makes the same
//! changes as the author did, and takes them if it arrives at the root in the signed head.

mod caches;
mod hash;
mod proof;

use zeroize::Zeroizing;

use self::caches::{Caches, Everywhere, Median, OneEach, Rehashed};
use self::hash::{split_payload, subtree_hash, value_hash};
use super::design::{Balancer, Storage};
use super::forest::{Copied, Forest, Nodes, Versioned};
use super::hash::Hash;
use super::roles::{Care, Rebuildable, Resumable, check_next, keys_of};
use super::update::{self, Held};
use crate::codec::{Invalid, Reader, ensure};
use crate::contents::Contents;
use crate::scheme::{Author, Edit, Edits, Mode, Observer, Query, Repository};
use crate::{Head, Result, SecretKey, VerifiedHead};

pub(super) fn author(balancer: Balancer, name: &str, key: &SecretKey) -> Box<dyn Resumable> {
    let (tree, pad) = (Tree::new(balancer), seed_pad(name, key));
    Box::new(TreeAuthor { tree, name: name.into(), pad, mask: [0; 32], update: Vec::new() })
}

pub(super) fn repository(balancer: Balancer, storage: Storage) -> Box<dyn Rebuildable> {
    match storage {
        Storage::PathCopy => Box::new(Tree::<Copied, OneEach<true>>::new(balancer)),
        Storage::NoCache => Box::new(Tree::<Versioned, OneEach<false>>::new(balancer)),
        Storage::CacheAll => Box::new(Tree::<Versioned, Everywhere>::new(balancer)),
        Storage::CacheMedian => Box::new(Tree::<Versioned, Median>::new(balancer)),
    }
}

pub(super) fn verify(balancer: Balancer, head: &Head, keys: &[&[u8]], proof: &[u8]) -> Result<Vec<Option<Vec<u8>>>> {
    Ok(proof::verify(balancer, read_root(balancer, head)?.0, head.entries(), keys, proof)?)
}

struct TreeAuthor {
    /// The smallest of the repositories.
    tree: Tree<Versioned, OneEach<false>>,
    name: String,
    /// The ranks come from a secret seed, so that whoever picks the keys cannot pick the shape. The seed is `pad`,
    /// which the secret key gives, XOR `mask`, which the head holds. A rotation changes both and keeps the seed.
    pad: Zeroizing<Hash>,
    mask: Hash,
    update: Vec<u8>,
}

impl Author for TreeAuthor {
    fn apply(&mut self, version: u64, edits: &mut dyn Edits, mode: Mode, observer: Observer<'_>) -> Result<Vec<u8>> {
        check_next(version, self.tree.forest.versions().into())?;
        let seed = Zeroizing::new(std::array::from_fn(|at| self.pad[at] ^ self.mask[at]));
        let (rank_length, mut ranks) = (self.tree.forest.balancer.rank_length(), Vec::new());
        let mut draft = update::write_edits(&self.tree, edits, mode, &mut |key, old, new| {
            if old.is_none() && rank_length > 0 {
                ranks.extend_from_slice(&blake3::keyed_hash(&seed, key).as_bytes()[..rank_length]);
            }
            observer(key, old, new);
        })?;
        draft.extend(ranks);

        let mut reader = Reader::new(&draft);
        let edits = update::read_edits(&self.tree, &mut reader, &mut |_, _, _| ())?;
        let root = self.tree.advance(&edits, reader, None)?;
        self.update = update::frame(&draft);
        Ok(if rank_length == 0 { root.to_vec() } else { [root, self.mask].concat() })
    }

    fn seal(&mut self, _: &Head, _: &SecretKey) -> Result<Vec<u8>> {
        Ok(self.update.clone())
    }

    fn rotate(&mut self, key: &SecretKey) {
        let pad = seed_pad(&self.name, key);
        self.mask = std::array::from_fn(|at| self.mask[at] ^ self.pad[at] ^ pad[at]);
        self.pad = pad;
    }
}

impl Resumable for TreeAuthor {
    fn draft(&self) -> &[u8] {
        &self.update
    }

    fn signatures_length(&self) -> usize {
        0
    }

    fn replay(&mut self, head: &Head, update: &[u8]) -> Result<()> {
        self.tree.take(head, update, Care::Unchecked, &mut |_, _, _| ())?;
        self.mask = *read_root(self.tree.forest.balancer, head)?.1;
        self.update = update.to_vec();
        Ok(())
    }
}

struct Tree<N, C> {
    forest: Forest<N>,
    caches: C,
    entries: u64,
    contents: Contents,
}

impl<N: Nodes, C: Caches> Tree<N, C> {
    fn new(balancer: Balancer) -> Self {
        Self { forest: Forest::new(balancer), caches: C::default(), entries: 0, contents: Contents::EMPTY }
    }

    /// Commits the next version and returns its root, or changes nothing if that is not the one `expected`.
    fn advance(&mut self, edits: &[Edit<'_>], ranks: Reader<'_>, expected: Option<&Hash>) -> Result<Hash, Invalid> {
        let mut rehashed = Vec::with_capacity(64);
        let outcome = self.edit(edits, ranks).and_then(|entries| {
            let root = self.rehash(&mut rehashed);
            ensure(expected.is_none_or(|expected| *expected == root), "an update does not lead to its head's root")?;
            Ok((entries, root))
        });
        let (entries, root) = outcome.inspect_err(|_| self.forest.roll_back())?;
        self.entries = entries;
        self.caches.commit(&rehashed, self.median_depth());
        self.forest.commit();
        Ok(root)
    }

    /// Returns the new number of entries.
    fn edit(&mut self, edits: &[Edit<'_>], mut ranks: Reader<'_>) -> Result<u64, Invalid> {
        let (length, mut entries) = (self.forest.balancer.rank_length(), self.entries);
        for &(key, value) in edits {
            let Some(value) = value else {
                self.forest.remove(key);
                entries -= 1;
                continue;
            };
            if let Some(entry) = self.forest.find(key) {
                let rank = self.forest.rank(entry).to_le_bytes();
                self.forest.replace(key, &[&value_hash(&rank[..length], value), value]);
            } else {
                let mut rank = [0; 4];
                rank[..length].copy_from_slice(ranks.take(length)?);
                self.forest.insert(key, &[&value_hash(&rank[..length], value), value], u32::from_le_bytes(rank));
                entries += 1;
            }
        }
        ranks.finish().map(|()| entries)
    }

    fn rehash(&self, rehashed: &mut Vec<Rehashed>) -> Hash {
        let nodes = &self.forest.nodes;
        let known = |id| (!nodes.is_changed(id)).then(|| self.caches.newest(id));
        subtree_hash(&self.forest, self.forest.root(), |id| nodes.newest(id), known, |node| rehashed.push(node))
    }

    /// Half the depth of a typical key: log2 n in a red-black tree, 1.4 times that in a treap, twice in a skip list.
    fn median_depth(&self) -> usize {
        let tenths = match self.forest.balancer {
            Balancer::RedBlack => 5,
            Balancer::Treap => 7,
            Balancer::SkipList => 10,
        };
        self.entries.max(1).ilog2() as usize * tenths / 10
    }
}

impl<N: Nodes, C: Caches> Held for Tree<N, C> {
    fn get(&self, key: &[u8]) -> Option<&[u8]> {
        self.forest.find(key).map(|entry| split_payload(&self.forest, entry).1)
    }

    fn keys(&self) -> Vec<&[u8]> {
        let newest = self.forest.versions().checked_sub(1);
        let entries = newest.map(|version| self.forest.entries_at(version)).unwrap_or_default();
        entries.into_iter().filter_map(|entry| self.forest.key(entry)).collect()
    }
}

impl<N: Nodes, C: Caches> Repository for Tree<N, C> {
    fn accept(&mut self, head: &VerifiedHead, update: &[u8]) -> Result<()> {
        self.take(head, update, Care::Full, &mut |_, _, _| ())
    }

    fn prove(&self, version: u64, query: &Query<'_>) -> Result<Vec<u8>> {
        let (forest, caches) = (&self.forest, &self.caches);
        let keys = keys_of(query, version, forest.versions().into())?;
        let version = version as u32;
        let is_newest = version + 1 == forest.versions();
        let known = |id| if is_newest { Some(caches.newest(id)) } else { caches.earlier(id, version) };
        let hash = |id| subtree_hash(forest, id, |id| forest.nodes.at(id, version), known, drop);
        Ok(proof::prove(forest, version, keys, hash))
    }

    fn memory(&self) -> usize {
        self.forest.memory() + self.caches.memory()
    }
}

impl<N: Nodes, C: Caches> Rebuildable for Tree<N, C> {
    fn take(&mut self, head: &Head, update: &[u8], care: Care, observer: Observer<'_>) -> Result<()> {
        check_next(head.version(), self.forest.versions().into())?;
        let (root, _) = read_root(self.forest.balancer, head)?;
        let (draft, signatures) = update::split(update)?;
        signatures.finish()?;
        let mut draft = Reader::new(draft);
        let edits = update::read_edits(self, &mut draft, observer)?;
        if care != Care::Unchecked {
            update::check_contents(self, &edits, &self.contents, head)?;
        }
        self.advance(&edits, draft, Some(root))?;
        self.contents = head.fields().contents;
        Ok(())
    }
}

/// The tree's hash, and the mask of the seed.
fn read_root(balancer: Balancer, head: &Head) -> Result<(&Hash, &Hash), Invalid> {
    match (head.fields().root.as_chunks(), balancer.rank_length()) {
        (([hash], []), 0) => Ok((hash, &[0; 32])),
        (([hash, mask], []), 1..) => Ok((hash, mask)),
        _ => Err(Invalid("a head's root is not that of a tree")),
    }
}

fn seed_pad(name: &str, key: &SecretKey) -> Zeroizing<Hash> {
    key.derive("veriset 2026-12 schemes v1 rank seed", name.as_bytes())
}
