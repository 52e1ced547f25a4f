//! The scheme's roles without a store. An update message is the new root's place and the version's new pages.

use bytes::Bytes;

use super::audit::audit;
use super::changes::prove_changes;
use super::node::NodeHash;
use super::place::{Locator, Pages, Sink, Tree};
use super::prove::{prove_keys, prove_range};
use super::write::apply;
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
        let segment = self.0.get(at.segment as usize).filter(|segment| range.end <= segment.len());
        Ok(segment.ok_or(Invalid("a page lies outside the segments"))?.slice(range))
    }
}

pub(super) struct Segment {
    pub(super) id: u64,
    pub(super) bytes: Vec<u8>,
}

impl Sink for Segment {
    fn append(&mut self, bytes: &[u8]) -> Result<Locator> {
        let end = u32::try_from(self.bytes.len() + bytes.len())
            .map_err(|_| Error::Input("a version in memory is limited to 4 GiB".into()))?;
        self.bytes.extend_from_slice(bytes);
        Ok(Locator { segment: self.id, offset: end - bytes.len() as u32, length: bytes.len() as u32 })
    }
}

/// An author that keeps its pages in memory.
#[derive(Default)]
pub struct MemoryAuthor {
    segments: Segments,
    tree: Option<Tree>,
}

impl Author for MemoryAuthor {
    fn apply(&mut self, version: u64, edits: &mut dyn Edits, mode: Mode, observer: Observer<'_>) -> Result<Vec<u8>> {
        let mut segment = Segment { id: self.segments.0.len() as u64, bytes: Vec::new() };
        let old = self.tree.unwrap_or(EMPTY);
        let tree = self.tree.insert(apply(&self.segments, &mut segment, old, version, edits, mode, observer)?);
        self.segments.0.push(segment.bytes.into());
        Ok(tree.hash.to_vec())
    }

    fn seal(&mut self, _: &Head, _: &SecretKey) -> Result<Vec<u8>> {
        let mut update = Vec::new();
        put_bytes(&mut update, &self.tree.unwrap_or(EMPTY).location());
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
        audit(&self.segments, old, tree, head.version(), &mut |key, old, new| tally.record(key, old, new))?;
        Ok(ensure(tally.apply_to(&contents)? == head.fields().contents, "a head misstates the contents")?)
    }
}

impl Repository for MemoryRepository {
    fn accept(&mut self, head: &VerifiedHead, update: &[u8]) -> Result<()> {
        ensure(head.version() == self.versions.len() as u64, "an update is not for the next version")?;
        let mut reader = Reader::new(update);
        let tree = Tree::open(head, reader.bytes(Locator::LENGTH)?)?;
        let end = tree.root.filter(|root| root.segment == head.version());
        let end = end.map_or(0, |root| u64::from(root.offset) + u64::from(root.length));
        ensure(end == reader.rest().len() as u64, "an update does not end with its root page")?;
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
