//! The scheme's roles without a store. An update message is the new root's place and the version's new pages.

use bytes::Bytes;

use super::audit::audit;
use super::changes::prove_changes;
use super::editor::{Editor, Io};
use super::node::NodeHash;
use super::place::{Locator, Pages, Segment, Sink, Tree};
use super::prove::{prove_keys, prove_range};
use crate::codec::{Invalid, Reader, ensure, put_bytes};
use crate::contents::{Contents, Tally};
use crate::scheme::{Author, Edits, Mode, Observer, Query, Repository};
use crate::{Error, Head, Result, SecretKey, VerifiedHead};

pub(super) const EMPTY: Tree = Tree::empty(NodeHash::Framed);

/// One segment for each version.
#[derive(Default)]
pub(super) struct Segments(pub(super) Vec<Bytes>);

impl Pages for Segments {
    fn read(&self, at: Locator) -> Result<Bytes> {
        let range = at.offset as usize..at.offset as usize + at.length as usize;
        let segment = if let Segment::Version(version) = at.segment { self.0.get(version as usize) } else { None };
        let segment = segment.filter(|segment| range.end <= segment.len());
        Ok(segment.ok_or(Invalid("a page lies outside the segments"))?.slice(range))
    }
}

struct Update {
    version: u64,
    bytes: Vec<u8>,
}

impl Sink for Update {
    fn room(&mut self, most: usize) -> Result<(Segment, &mut Vec<u8>)> {
        if self.bytes.len() + most > i32::MAX as usize {
            return Err(Error::Input("a version in memory is limited to 2 GiB".into()));
        }
        Ok((Segment::Version(self.version), &mut self.bytes))
    }

    fn has_room(&self, length: usize) -> bool {
        self.bytes.len() + length <= crate::MAX_VALUE
    }
}

/// An author that keeps its pages in memory.
pub struct MemoryAuthor {
    segments: Segments,
    editor: Editor,
}

impl Default for MemoryAuthor {
    fn default() -> Self {
        Self { segments: Segments::default(), editor: Editor::new(EMPTY, usize::MAX) }
    }
}

impl Author for MemoryAuthor {
    fn apply(&mut self, version: u64, edits: &mut dyn Edits, mode: Mode, observer: Observer<'_>) -> Result<Vec<u8>> {
        let mut update = Update { version: self.segments.0.len() as u64, bytes: Vec::new() };
        let tree =
            self.editor.apply(Io { pages: &self.segments, sink: &mut update }, version, edits, mode, observer)?;
        self.segments.0.push(update.bytes.into());
        Ok(tree.hash.to_vec())
    }

    fn seal(&mut self, _: &Head, _: &SecretKey) -> Result<Vec<u8>> {
        let mut update = Vec::new();
        put_bytes(&mut update, &self.editor.tree().location());
        update.extend_from_slice(self.segments.0.last().map_or(&[], |segment| segment));
        Ok(update)
    }
}

/// A repository that keeps its pages in memory.
#[derive(Default)]
pub struct MemoryRepository {
    segments: Segments,
    versions: Vec<(Tree, Contents)>,
}

impl MemoryRepository {
    fn tree(&self, version: u64) -> Result<(u64, Tree)> {
        let found = self.versions.get(version as usize).map(|(tree, _)| (version, *tree));
        found.ok_or_else(|| Error::Input(format!("there is no version {version}")))
    }

    fn check(&self, head: &VerifiedHead, tree: Tree) -> Result<()> {
        let (old, contents) = self.versions.last().copied().unwrap_or((EMPTY, Contents::EMPTY));
        let mut tally = Tally::default();
        audit(&self.segments, old, tree, head.version(), 0, &mut |key, old, new| tally.record(key, old, new))?;
        Ok(ensure(tally.apply_to(&contents)? == head.fields().contents, "a head misstates the contents")?)
    }
}

impl Repository for MemoryRepository {
    fn accept(&mut self, head: &VerifiedHead, update: &[u8]) -> Result<()> {
        ensure(head.version() == self.versions.len() as u64, "an update is not for the next version")?;
        let mut reader = Reader::new(update);
        let tree = Tree::open(head, reader.bytes(3 * Locator::LENGTH)?)?;
        let end = tree
            .step
            .map(|step| step.all)
            .or(tree.root)
            .filter(|last| last.segment == Segment::Version(head.version()));
        let end = end.map_or(0, |last| u64::from(last.offset) + u64::from(last.length));
        ensure(end == reader.rest().len() as u64, "an update does not end where its version does")?;
        self.segments.0.push(Bytes::copy_from_slice(reader.rest()));
        self.check(head, tree).inspect_err(|_| drop(self.segments.0.pop()))?;
        self.versions.push((tree, head.fields().contents));
        Ok(())
    }

    fn memory(&self) -> usize {
        self.segments.0.iter().map(Bytes::len).sum::<usize>() + size_of_val(&self.versions[..])
    }

    fn prove(&self, version: u64, query: &Query<'_>) -> Result<Vec<u8>> {
        let (pages, new) = (&self.segments, self.tree(version)?);
        match *query {
            Query::Keys(keys) => prove_keys(pages, &new.1, keys),
            Query::Range { from, to, limit } => prove_range(pages, &new.1, from, to, limit),
            Query::Changes { base, from } => prove_changes(pages, [self.tree(base)?, new], from),
        }
    }
}
