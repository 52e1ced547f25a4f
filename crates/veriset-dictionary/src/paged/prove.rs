//! The repository: copies a pruned tree out of the pages. It checks no hash; that is the verifier's work.

use std::ops::Range;

use super::node::{Interval, less};
use super::page::{Page, middle};
use super::place::{PROOF_PAGE_BYTES, Pages, Tree};
use crate::codec::{ensure, put_bytes};
use crate::{Error, Result};

/// Bounds what one request can make a repository allocate.
const MAX_PROOF: usize = 1 << 30;

/// Proves the value or absence of each of `keys`, which ascend strictly.
pub fn prove_keys(pages: &dyn Pages, tree: &Tree, keys: &[&[u8]]) -> Result<Vec<u8>> {
    let mut prover = Prover { pages, out: Vec::with_capacity(1024), since: None };
    prover.lookup(tree, keys)?;
    Ok(prover.out)
}

/// Proves a first page of the entries in [`from`, `to`), of at most `limit` leaves.
pub fn prove_range(pages: &dyn Pages, tree: &Tree, from: &[u8], to: Option<&[u8]>, limit: usize) -> Result<Vec<u8>> {
    let range = Interval { low: from, high: to };
    let Some(root) = tree.root.filter(|_| range.ends_after(from)) else { return Ok(Vec::new()) };
    let (page, prover) = (Page::load(pages, root)?, Prover { pages, out: Vec::new(), since: None });
    let mut scan = Scan { prover, range, leaves_left: limit, end: None };
    scan.node(&page, 0..page.count)?;
    let mut proof = Vec::with_capacity(scan.prover.out.len() + 64);
    put_bytes(&mut proof, &scan.end.unwrap_or_default());
    proof.append(&mut scan.prover.out);
    Ok(proof)
}

/// Proves a first page of `key`'s history up to `tree`'s version. `earlier(v)` gives the tree of version `v`, and
/// the proof that its head is in the log of the head that this page starts from.
pub fn prove_history(
    pages: &dyn Pages,
    (mut version, mut tree): (u64, Tree),
    key: &[u8],
    mut earlier: impl FnMut(u64) -> Result<(Tree, Vec<u8>)>,
) -> Result<Vec<u8>> {
    let mut prover = Prover { pages, out: Vec::new(), since: None };
    while prover.out.len() < PROOF_PAGE_BYTES {
        prover.lookup(&tree, &[key])?;
        let Some(since @ 2..) = prover.since.take() else { break };
        ensure(since <= version, "a leaf dates from an impossible version")?;
        version = since - 1;
        let ancestor;
        (tree, ancestor) = earlier(version)?;
        prover.out.extend(ancestor);
    }
    Ok(prover.out)
}

struct Prover<'a> {
    pages: &'a dyn Pages,
    out: Vec<u8>,
    /// Of the last leaf that was asked for and found.
    since: Option<u64>,
}

impl Prover<'_> {
    fn lookup(&mut self, tree: &Tree, keys: &[&[u8]]) -> Result<()> {
        let Some(root) = tree.root.filter(|_| !keys.is_empty()) else { return Ok(()) };
        let page = Page::load(self.pages, root)?;
        self.node(&page, 0..page.count, keys)
    }

    fn node(&mut self, page: &Page, items: Range<usize>, keys: &[&[u8]]) -> Result<()> {
        match (items.len(), page.level) {
            _ if keys.is_empty() => self.prune(page, items),
            (1, 0) => self.leaf(page, items.start, |key| keys.binary_search(&key).is_ok()),
            (1, _) => {
                let child = page.load_child(self.pages, items.start)?;
                self.node(&child, 0..child.count, keys)
            }
            _ => {
                let split = middle(&items);
                let separator = page.separator(split)?;
                put_bytes(&mut self.out, separator);
                let (left, right) = keys.split_at(keys.partition_point(|key| less(key, separator)));
                self.node(page, items.start..split, left)?;
                self.node(page, split..items.end, right)
            }
        }
    }

    #[inline]
    fn prune(&mut self, page: &Page, items: Range<usize>) -> Result<()> {
        self.out.extend_from_slice(&page.hash(items)?);
        Ok(())
    }

    fn leaf(&mut self, page: &Page, i: usize, wanted: impl FnOnce(&[u8]) -> bool) -> Result<()> {
        let leaf = page.leaf(i)?;
        self.out.push(0);
        self.out.extend_from_slice(leaf.encoding);
        if wanted(leaf.key) {
            self.since = Some(leaf.since);
            self.out.extend_from_slice(page.long_value(self.pages, i)?.as_deref().unwrap_or_default());
        }
        if self.out.len() > MAX_PROOF {
            return Err(Error::Input("one proof is limited to 1 GiB; ask for fewer keys".into()));
        }
        Ok(())
    }
}

struct Scan<'a> {
    prover: Prover<'a>,
    range: Interval<'a>,
    leaves_left: usize,
    /// The separator at which the page filled up.
    end: Option<Vec<u8>>,
}

impl Scan<'_> {
    fn node(&mut self, page: &Page, items: Range<usize>) -> Result<()> {
        if items.len() == 1 && page.level == 0 {
            self.leaves_left = self.leaves_left.saturating_sub(1);
            return self.prover.leaf(page, items.start, |key| self.range.contains(key));
        }
        if items.len() == 1 {
            let child = page.load_child(self.prover.pages, items.start)?;
            return self.node(&child, 0..child.count);
        }
        let split = middle(&items);
        let (separator, left, right) = (page.separator(split)?, items.start..split, split..items.end);
        put_bytes(&mut self.prover.out, separator);
        let opened_left = less(self.range.low, separator);
        if opened_left {
            self.node(page, left)?
        } else {
            self.prover.prune(page, left)?
        }
        if self.end.is_some() || !self.range.ends_after(separator) {
            return self.prover.prune(page, right);
        }
        if opened_left && (self.leaves_left == 0 || self.prover.out.len() >= PROOF_PAGE_BYTES) {
            self.end = Some(separator.to_vec());
            return self.prover.prune(page, right);
        }
        self.node(page, right)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::paged::apply;
    use crate::paged::memory::{EMPTY, Segment, Segments};
    use crate::scheme::{Edit, Mode};

    #[test]
    fn a_proof_may_reach_2_to_the_30_bytes_and_no_further() {
        let mut edits: &[Edit<'_>] = &[(b"a", Some(b"1"))];
        let mut segment = Segment { id: 0, bytes: Vec::new() };
        let tree = apply(&Segments::default(), &mut segment, EMPTY, 1, &mut edits, Mode::Merge, &mut |_, _, _| ());
        let (tree, pages) = (tree.unwrap(), Segments(vec![segment.bytes.into()]));
        let length = prove_keys(&pages, &tree, &[b"a"]).unwrap().len();
        let ending_at = |end: usize| {
            // Zeros that are never touched take no memory.
            let mut out = vec![0; end];
            out.truncate(end - length);
            Prover { pages: &pages, out, since: None }.lookup(&tree, &[b"a"])
        };
        assert_eq!(ending_at(1 << 30), Ok(()));
        assert!(matches!(ending_at((1 << 30) + 1), Err(Error::Input(message)) if message.contains("1 GiB")));
    }
}
