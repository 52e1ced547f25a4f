//! Writes the versions that are kept into new segments, and all records into packs.
//!
//! The oldest version is written whole and each later one as its changes. The newest is then laid out afresh too, so
//! that reading it is as quick as reading a first version.

use std::sync::Arc;

use veriset_base::{Error, Result};
use veriset_client::layout::{HEADER, MAX_SEGMENT, Segments, segment_name};
use veriset_client::{Files, Pack, Record, Stored, Version};
use veriset_dictionary::Head;
use veriset_dictionary::paged::{self, Editor, Io, Pages, Segment, Tree};

use crate::check::{Checking, Progress, about_version, base_of, check_contents, records};
use crate::segments::{Packer, Unwritten, create, random_id, write_segments};
use crate::store::Store;

/// How much of a tree stays in memory from one version to the next.
const EDITOR_BYTES: usize = 64 << 20;
const PACK_RECORDS: usize = 1024;
const PACK_BYTES: usize = 4 << 20;

pub(super) struct Repack<'a> {
    source: &'a Files,
    target: &'a Store,
    oldest: u64,
    /// Whether the source is a stranger, whose versions must pass an audit.
    audits: bool,
    pages: Unwritten<'a>,
    editor: Option<Editor>,
    first: Option<Tree>,
    layout: u64,
    /// The last record that was taken, with its new place. It is not in a pack yet, unless `is_packed`.
    last: Option<Arc<Record>>,
    is_packed: bool,
    waiting: Vec<Vec<u8>>,
    pub(super) packs: Vec<Pack>,
    reused: usize,
}

impl<'a> Repack<'a> {
    /// `reused` are packs of the target whose versions have lost their pages already.
    pub(super) fn new(source: &'a Files, target: &'a Store, oldest: u64, layout: u64, reused: &[Pack]) -> Result<Self> {
        Ok(Self {
            audits: !std::ptr::eq(source, &**target),
            pages: Unwritten::new(target),
            last: reused.last().map(|pack| target.record(pack.end() - 1)).transpose()?,
            is_packed: true,
            packs: reused.to_vec(),
            reused: reused.len(),
            editor: None,
            first: None,
            waiting: Vec::new(),
            source,
            target,
            oldest,
            layout,
        })
    }

    /// Takes the versions up to `newest` that it does not have yet.
    pub(super) fn extend(
        &mut self,
        packer: &mut Packer<'_, '_>,
        newest: &Version,
        progress: Progress<'_>,
    ) -> Result<()> {
        for record in records(self.source, newest, self.last.clone(), self.audits) {
            let record = record?;
            progress(Checking { version: record.version(), newest: newest.head().version(), bytes: 0 })?;
            let location = match record.version() {
                version if version < self.oldest => None,
                _ if record.is_withdrawn() => Some(Vec::new()),
                _ => Some(
                    self.copy(packer, &record).map_err(|error| about_version(error, self.source, &record))?.location(),
                ),
            };
            self.pack_last()?;
            let placed = Record::clone(&record).placed(location, Segments::default(), self.layout);
            (self.last, self.is_packed) = (Some(Arc::new(placed)), false);
        }
        Ok(())
    }

    /// Lays out the newest version, writes the last pack, and returns the newest record.
    pub(super) fn finish(&mut self, packer: &mut Packer<'_, '_>) -> Result<Arc<Record>> {
        let (Some(last), Some(first)) = (self.last.take(), self.first) else {
            return Err(Error::unavailable("there is no version to keep").about(self.source));
        };
        self.editor = None;
        let tidy = Editor::tidy(Io { pages: &self.pages, sink: packer }, first, last.tree()?)?;
        let newest = Arc::new(Record::clone(&last).placed(Some(tidy.location()), Segments::default(), self.layout));
        self.last = Some(newest.clone());
        self.pack_last()?;
        self.write_pack().map(|()| newest)
    }

    /// Removes the packs that it has written.
    pub(super) fn abandon(&self) {
        for pack in &self.packs[self.reused..] {
            let _ = self.target.storage().remove(&segment_name(Segment::Id(pack.id)));
        }
    }

    fn copy(&mut self, packer: &mut Packer<'_, '_>, record: &Record) -> Result<Tree> {
        let (tree, base) = (record.tree()?, base_of(record.head(), self.last.as_deref()));
        let editor = self.editor.get_or_insert_with(|| Editor::new(Tree::empty(tree.node_hash), EDITOR_BYTES));
        if self.first.is_some() {
            packer.begin_version()?;
        }
        let copy = editor.adopt(Io { pages: &self.pages, sink: packer }, self.source, tree, base.is_some())?;
        packer.show(&mut self.pages)?;
        if self.audits {
            audit(&self.pages, base, record.head(), copy)?;
        }
        // The newest version shares pages with the first that had any.
        if self.first.is_none_or(|first| first.root.is_none()) {
            self.first = Some(copy);
        }
        Ok(copy)
    }

    fn pack_last(&mut self) -> Result<()> {
        let Some(last) = self.last.as_ref().filter(|_| !self.is_packed).map(|last| last.encode()) else {
            return Ok(());
        };
        let lengths = || self.waiting.iter().chain([&last]).map(Vec::len);
        let padded = lengths().max().unwrap_or(0) * (self.waiting.len() + 1);
        if self.waiting.len() == PACK_RECORDS || padded > PACK_BYTES.min(2 * lengths().sum::<usize>() + (64 << 10)) {
            self.write_pack()?;
        }
        self.waiting.push(last);
        Ok(())
    }

    fn write_pack(&mut self) -> Result<()> {
        let Some(stride) = self.waiting.iter().map(Vec::len).max() else { return Ok(()) };
        if stride > MAX_SEGMENT - HEADER.len() {
            return Err(Error::input("a record of over 16 MiB cannot be packed"));
        }
        let (first, count) = (self.packs.last().map_or(0, Pack::end), self.waiting.len() as u32);
        let (pack, mut bytes) = (Pack { id: random_id()?, first, count, stride: stride as u32 }, HEADER.to_vec());
        for mut record in self.waiting.drain(..) {
            record.resize(stride, 0);
            bytes.extend(record);
        }
        self.packs.push(pack);
        create(self.target.storage(), Segment::Id(pack.id), &bytes)
    }
}

/// A version in new segments.
pub struct Moved {
    /// Where it lies.
    pub location: Vec<u8>,
    /// The segments, which are durable.
    pub segments: Segments,
    /// The layout of the older pages that it points to.
    pub layout: u64,
}

/// Writes the tree of `head`, which lies at `location` in `source`, into `target`, on top of the version before it.
/// That may lie in any layout. With `audits`, the version must pass an audit too.
pub fn move_version(source: &dyn Pages, head: &Head, location: &[u8], target: &Store, audits: bool) -> Result<Moved> {
    let (packed, tree) = (target.packed(), Tree::open(head, location)?);
    let previous = target.record(head.version().saturating_sub(1))?;
    let base = base_of(head, Some(&previous));
    // Versions that were made during a compaction lie on the layout before it, which is about to go.
    let mut onto = match previous.layout < packed.layout {
        true => target.record(packed.versions() - 1)?,
        false => previous.clone(),
    };
    if onto.is_withdrawn() {
        onto = target.record(onto.version().saturating_sub(1))?;
    }
    let (mut editor, is_next) = (Editor::new(onto.tree()?, 0), base.is_some_and(|base| *base == *onto));
    let written = write_segments(target.storage(), None, |packer| {
        let mut pages = Unwritten::new(target);
        packer.begin_version()?;
        let copy = editor.adopt(Io { pages: &pages, sink: packer }, source, tree, is_next)?;
        if audits {
            packer.show(&mut pages)?;
            audit(&pages, base, head, copy)?;
        }
        Ok(copy.location())
    })?;
    Ok(Moved { location: written.result, segments: written.segments, layout: onto.layout })
}

fn audit(pages: &dyn Pages, base: Option<&Record>, head: &Head, tree: Tree) -> Result<()> {
    check_contents(head, base, |observer| {
        Ok(match base {
            Some(base) => paged::audit(pages, base.tree()?, tree, head.version(), head.horizon(), observer),
            None => paged::check_whole(pages, tree, head.version(), observer),
        }?)
    })
}
