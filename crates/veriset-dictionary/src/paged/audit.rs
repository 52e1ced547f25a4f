//! Checks one version against the one before, at the cost of what changed.

use super::changes::{Found, Stored, reveal, walk};
use super::node::NodeHash;
use super::page::Page;
use super::place::{Locator, Pages, Tree};
use crate::Result;
use crate::codec::{Invalid, ensure};
use crate::log::Hash;
use crate::scheme::Observer;

/// Given that `old` passed, establishes that `new` is a whole, ordered tree whose leaves date truly, and tells
/// `observer` of each change. Before version 0 comes [`Tree::empty`].
pub fn audit(pages: &dyn Pages, old: Tree, new: Tree, version: u64, observer: Observer<'_>) -> Result<()> {
    if new == old {
        return Ok(());
    }
    let mut stored = Stored { pages, proof: None };
    let roots = stored.roots([(version.saturating_sub(1), old), (version, new)])?;
    walk(&mut stored, roots, b"", &mut |stored, before, after| {
        let leaf = after.map(Found::leaf).ok_or(Invalid("a key vanished without a tombstone"))??;
        ensure(leaf.since == version, "a changed leaf is dated to an earlier version")?;
        let change = reveal(stored, before, after)?.ok_or(Invalid("a leaf is dated anew without a change"))?;
        observer(change.key(), change.before(), change.after());
        Ok(())
    })?;
    // The walk trusts equal hashes, but where a page lies is not hashed: the pages need a pass of their own. It comes
    // second because only an ordered tree is sure not to reach one page by many paths.
    let Some(root) = new.root else { return Ok(()) };
    let old_root = old.root.map(|root| Page::load(pages, root)).transpose()?;
    check_page(pages, new.node_hash, &Page::load(pages, root)?, (new.hash, root), b"", old_root.as_ref())
}

/// Establishes that the store holds every page and value of `tree`, whose root the caller signed, undamaged.
pub fn check_whole(pages: &dyn Pages, tree: Tree) -> Result<()> {
    let Some(root) = tree.root else { return Ok(()) };
    check_page(pages, tree.node_hash, &Page::load(pages, root)?, (tree.hash, root), b"", None)
}

/// Checks `page`, and all under it that the old tree does not hold in the very same place.
fn check_page(
    pages: &dyn Pages,
    node_hash: NodeHash,
    page: &Page,
    (hash, at): (Hash, Locator),
    low: &[u8],
    old_root: Option<&Page>,
) -> Result<()> {
    let damaged = |reason| pages.damaged(at, reason);
    page.check(node_hash, &hash).map_err(damaged)?;
    let mut twin = None;
    for i in 0..page.count {
        let low = if i == 0 { low } else { page.separator(i)? };
        let key = if page.level == 0 { page.leaf(i)?.key } else { low };
        if holds(pages, old_root, &mut twin, page.level, key, page.item(i)?)? {
            continue;
        }
        if page.level == 0 {
            page.check_item(i).map_err(damaged)?;
            page.value(pages, i)?;
        } else {
            check_page(pages, node_hash, &page.load_child(pages, i)?, page.child(i)?, low, old_root)?;
        }
    }
    Ok(())
}

/// Whether the old tree has `item` at `level` on the way to `key`. `twin` remembers the last old page of that level.
fn holds(
    pages: &dyn Pages,
    root: Option<&Page>,
    twin: &mut Option<Page>,
    level: u8,
    key: &[u8],
    item: &[u8],
) -> Result<bool> {
    let has_it = |page: &Page| Ok::<_, Invalid>(page.item(page.find(key)?)? == item);
    if twin.as_ref().map_or(Ok(false), has_it)? {
        return Ok(true);
    }
    let Some(mut page) = root.filter(|root| root.level >= level).cloned() else { return Ok(false) };
    while page.level > level {
        page = page.load_child(pages, page.find(key)?)?;
    }
    Ok(has_it(twin.insert(page))?)
}
