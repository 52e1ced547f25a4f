//! Checks one version against the one before, at the cost of what changed.

use bytes::Bytes;

use super::changes::{Found, Nodes, Opening, Stored, reveal, walk};
use super::item::Item;
use super::node::Value;
use super::past::DAMAGED;
use super::place::{Pages, Tree};
use super::steps::Steps;
use super::tree::{Body, Node};
use crate::codec::{Invalid, ensure};
use crate::scheme::Observer;
use crate::{Error, Result};

/// Given that `old` passed, establishes that `new` is a whole, ordered tree whose leaves date truly, and tells
/// `observer` of each change. Only tombstones up to `horizon` may vanish. Before version 0 comes [`Tree::empty`].
pub fn audit(
    pages: &dyn Pages,
    old: Tree,
    new: Tree,
    version: u64,
    horizon: u64,
    observer: Observer<'_>,
) -> Result<()> {
    if new.is(&old) {
        return Ok(());
    }
    let trees = [(version.saturating_sub(1), old), (version, new)];
    let mut nodes = Audited(Stored::new(pages, new.node_hash, true));
    walk(&mut nodes, Stored::sides(trees), b"", &mut |nodes, before, after| {
        let Some(after) = after else {
            let gone = before.map(Found::leaf).transpose()?.filter(|leaf| leaf.value == Value::Tombstone);
            let since = gone.ok_or(Invalid("a key vanished without a tombstone"))?.since;
            return Ok(ensure(since <= horizon, "a tombstone vanished that is later than the horizon")?);
        };
        ensure(after.leaf()?.since == version, "a changed leaf is dated to an earlier version")?;
        let change = reveal(nodes, before, Some(after))?.ok_or(Invalid("a leaf is dated anew without a change"))?;
        observer(change.key(), change.before(), change.after());
        Ok(())
    })?;
    if let Some(step) = new.step.filter(|_| new.hash != old.hash) {
        let mut steps = Steps::default();
        steps.add(pages, &new)?;
        match steps.check(pages, trees) {
            Err(Error::Invalid(_)) => return Err(pages.damaged(step.all, DAMAGED)),
            verdict => verdict?,
        }
    }
    Ok(())
}

/// Establishes that the store holds every page and value of `tree`, undamaged and in order, and tells `observer` of
/// each entry as of one that was added.
pub fn check_whole(pages: &dyn Pages, tree: Tree, version: u64, observer: Observer<'_>) -> Result<()> {
    let sides = Stored::sides([(0, Tree::empty(tree.node_hash)), (version, tree)]);
    let mut nodes = Audited(Stored::new(pages, tree.node_hash, true));
    let walked = walk(&mut nodes, sides, b"", &mut |_, _, found| {
        if let Some(item) = found.map(|found| Item::decode(&found.0)).transpose()?
            && let Some(value) = item.value(pages, &mut None)?
        {
            observer(item.leaf.key, None, Some(value));
        }
        Ok(())
    });
    walked.map(drop)
}

/// The walk trusts equal hashes, but where a node lies is not hashed. So wherever the new tree has an old subtree in
/// another place, that copy is checked too.
struct Audited<'a>(Stored<'a>);

impl Nodes for Audited<'_> {
    type Place = Node;
    const ARE_HASHED: bool = true;

    fn open(&mut self, node: Node) -> Result<Opening<Node>> {
        self.0.open(node)
    }

    fn long_value(&mut self, found: &Found, _: usize) -> Result<Bytes> {
        Ok(Bytes::copy_from_slice(Item::decode(&found.0)?.value(self.0.loader.pages, &mut None)?.unwrap_or_default()))
    }

    /// The old subtree has passed, which bounds the depth.
    fn same(&mut self, old: Node, new: Node) -> Result<()> {
        if old.is_placed() && old.place() == new.place() {
            return Ok(());
        }
        match (self.0.loader.body(old)?, self.0.loader.body(new)?) {
            (Body::Branch(old), Body::Branch(new)) => {
                old.children.into_iter().zip(new.children).try_for_each(|(old, new)| self.same(old, new))
            }
            (Body::Leaf(old), Body::Leaf(new)) => self.same_leaf(&Found(old), &Found(new)),
            _ => Err(Invalid("a leaf and a branch have one hash").into()),
        }
    }

    fn same_leaf(&mut self, old: &Found, new: &Found) -> Result<()> {
        if old.0 != new.0 {
            Item::decode(&new.0)?.value(self.0.loader.pages, &mut None)?;
        }
        Ok(())
    }
}
