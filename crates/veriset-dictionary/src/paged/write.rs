//! The author: merges sorted edits into the old tree, rewriting only the pages that they change.

use super::layout::{Layout, Subtree};
use super::node::{Interval, Leaf, SHORT_VALUE, less, separator};
use super::page::{INLINE_VALUE, Page};
use super::place::{Pages, Sink, Tree};
use crate::scheme::{Edits, Mode, Observer};
use crate::{Error, MAX_KEY, MAX_VALUE, Result};

/// Makes the tree of `version` from `old`. Every old page that is read is checked against its hash first, so a store
/// cannot slip anything under the author's next signature.
pub fn apply(
    pages: &dyn Pages,
    sink: &mut dyn Sink,
    old: Tree,
    version: u64,
    edits: &mut dyn Edits,
    mode: Mode,
    observer: Observer<'_>,
) -> Result<Tree> {
    let leaves =
        Leaves { layout: Layout::new(sink, old.node_hash), version, last_key: None, item: Vec::new(), changes: 0 };
    let mut writer = Writer { pages, edits, mode, observer, leaves };
    match old.root {
        Some(at) => writer.rewrite(&Page::load(pages, at)?, Subtree { low: Vec::new(), hash: old.hash, at }, None)?,
        None => {
            writer.insert_below(Interval::ALL)?;
            writer.leaves.layout.close(0, None)?;
        }
    }
    if writer.leaves.changes == 0 { Ok(old) } else { writer.leaves.layout.finish() }
}

struct Writer<'a, 'o> {
    pages: &'a dyn Pages,
    edits: &'a mut dyn Edits,
    mode: Mode,
    observer: Observer<'o>,
    leaves: Leaves<'a>,
}

impl Writer<'_, '_> {
    fn rewrite(&mut self, page: &Page, old: Subtree, high: Option<&[u8]>) -> Result<()> {
        page.check(self.leaves.layout.node_hash, &old.hash).map_err(|reason| self.pages.damaged(old.at, reason))?;
        let (interval, changes) = (Interval { low: &old.low, high }, self.leaves.changes);
        if page.level == 0 {
            (0..page.count)
                .try_for_each(|i| page.check_item(i))
                .map_err(|reason| self.pages.damaged(old.at, reason))?;
            self.rewrite_leaves(page, interval)?;
        } else {
            self.rewrite_children(page, interval)?;
        }
        self.leaves.layout.close(page.level, (self.leaves.changes == changes).then_some(old))
    }

    fn rewrite_children(&mut self, page: &Page, interval: Interval<'_>) -> Result<()> {
        for i in 0..page.count {
            let low = if i == 0 { interval.low } else { page.separator(i)? };
            let high = if i + 1 == page.count { interval.high } else { Some(page.separator(i + 1)?) };
            let (hash, at) = page.child(i)?;
            let child = Subtree { low: low.to_vec(), hash, at };
            let edited = self.edits.peek().is_some_and(|(key, _)| Interval { low, high }.ends_after(key));
            if edited || self.mode == Mode::Replace {
                self.rewrite(&page.load_child(self.pages, i)?, child, high)?;
            } else {
                self.leaves.layout.keep(page.level - 1, child)?;
            }
        }
        Ok(())
    }

    fn rewrite_leaves(&mut self, page: &Page, interval: Interval<'_>) -> Result<()> {
        self.leaves.last_key = None;
        for i in 0..page.count {
            let leaf = page.leaf(i)?;
            self.insert_below(Interval { high: Some(leaf.key), ..interval })?;
            let edit = self.edits.peek().filter(|(key, _)| *key == leaf.key);
            let edited = edit.is_some();
            // `Some(None)` is a removal.
            match edit.map(|(_, value)| value).or((self.mode == Mode::Replace).then_some(None)) {
                Some(new) if !leaf.value.is(new) => {
                    (self.observer)(leaf.key, page.value(self.pages, i)?.as_deref(), new);
                    self.leaves.push_new(interval.low, leaf.key, new)?;
                }
                _ => self.leaves.push(interval.low, leaf.key, page.item(i)?)?,
            }
            if edited {
                self.edits.advance()?;
            }
        }
        self.insert_below(interval)
    }

    /// Adds the edits below the interval's end as new keys. Removing a key that never was leaves no trace.
    fn insert_below(&mut self, interval: Interval<'_>) -> Result<()> {
        while let Some((key, value)) = self.edits.peek().filter(|(key, _)| interval.ends_after(key)) {
            if value.is_some() {
                self.leaves.push_new(interval.low, key, value)?;
                (self.observer)(key, None, value);
            }
            self.edits.advance()?;
        }
        Ok(())
    }
}

/// The leaves that replace one old leaf page.
struct Leaves<'a> {
    layout: Layout<'a>,
    version: u64,
    last_key: Option<Vec<u8>>,
    item: Vec<u8>,
    changes: u64,
}

impl Leaves<'_> {
    fn push_new(&mut self, low: &[u8], key: &[u8], value: Option<&[u8]>) -> Result<()> {
        if key.len() > MAX_KEY || value.is_some_and(|value| value.len() > MAX_VALUE) {
            return Err(Error::Input("a key is limited to 4 KiB and a value to 16 MiB".into()));
        }
        let mut item = std::mem::take(&mut self.item);
        item.clear();
        Leaf::write(&mut item, key, self.version, value);
        match value {
            Some(value) if value.len() > INLINE_VALUE => item.extend(self.layout.sink.append(value)?.to_bytes()),
            Some(value) if value.len() > SHORT_VALUE => item.extend_from_slice(value),
            _ => {}
        }
        self.changes += 1;
        self.push(low, key, &item)?;
        self.item = item;
        Ok(())
    }

    /// `low` is the separator before the old page, which its first leaf inherits.
    fn push(&mut self, low: &[u8], key: &[u8], item: &[u8]) -> Result<()> {
        let before = match &self.last_key {
            Some(last) if less(last, key) => separator(last, key),
            None if !less(key, low) => low,
            _ => return Err(Error::Input("the edits are not in key order".into())),
        };
        self.layout.push_leaf(before, item)?;
        let last = self.last_key.get_or_insert_default();
        last.clear();
        last.extend_from_slice(key);
        Ok(())
    }
}
