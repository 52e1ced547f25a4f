//! The stored pages of the scheme `paged`: their bytes, and what an audit makes of them.

use std::collections::{BTreeMap, HashSet};
use std::sync::Mutex;

use bytes::Bytes;
use veriset_dictionary::codec::put_number;
use veriset_dictionary::paged::{self, Editor, Io, Locator, Pages, Segment, Sink, Steps};
use veriset_dictionary::scheme::{Edit, Mode};
use veriset_dictionary::{Error, Result};

use crate::dishonest::Tree::Leaf;
use crate::dishonest::node;
use crate::refused;

pub const EMPTY: paged::Tree = paged::Tree::empty(paged::NodeHash::Framed);

const SEGMENT: Segment = Segment::Id(0);

#[derive(Clone, Default)]
pub struct Disk(pub Vec<u8>);

impl Pages for Disk {
    fn read(&self, at: Locator) -> Result<Bytes> {
        let bytes = self.0.get(at.offset as usize..).and_then(|rest| rest.get(..at.length as usize));
        let missing = || Error::Unavailable("missing".into());
        bytes.filter(|_| at.segment == SEGMENT).map(Bytes::copy_from_slice).ok_or_else(missing)
    }
}

impl Sink for Disk {
    fn room(&mut self, _: usize) -> Result<(Segment, &mut Vec<u8>)> {
        Ok((SEGMENT, &mut self.0))
    }

    fn has_room(&self, _: usize) -> bool {
        true
    }
}

impl Disk {
    pub fn apply(&mut self, old: paged::Tree, version: u64, mut edits: &[Edit], mode: Mode) -> Result<paged::Tree> {
        Editor::new(old, 0).apply(Io { pages: &self.clone(), sink: self }, version, &mut edits, mode, &mut |_, _, _| ())
    }

    pub fn audit(&self, old: paged::Tree, new: paged::Tree, version: u64) -> Result<()> {
        paged::audit(self, old, new, version, 0, &mut |_, _, _| ())
    }
}

#[test]
fn an_audit_finds_a_false_past() {
    let (mut disk, empty) = (Disk::default(), EMPTY);
    let mut build = |version, edits: &[Edit]| disk.apply(empty, version, edits, Mode::Merge).unwrap();
    let first = build(1, &[(b"a", Some(b"1"))]);
    let backdated = build(1, &[(b"a", Some(b"2"))]);
    let redated = build(2, &[(b"a", Some(b"1"))]);
    let without_a = build(2, &[(b"b", Some(b"1"))]);
    disk.audit(empty, first, 1).unwrap();
    refused(disk.audit(first, backdated, 2), "dated to an earlier version");
    refused(disk.audit(first, redated, 2), "without a change");
    refused(disk.audit(first, without_a, 2), "without a tombstone");
}

#[test]
fn damage_to_any_stored_byte_fails_the_audit_and_never_reaches_a_signature() {
    let entries: BTreeMap<_, _> =
        (0..70_u8).map(|i| ([i], vec![i; [40, 520].get(i as usize).map_or(1, |n| *n)])).collect();
    let edits: Vec<Edit> = entries.iter().map(|(key, value)| (&key[..], Some(&value[..]))).collect();
    let mut disk = Disk::default();
    let first = disk.apply(EMPTY, 1, &edits, Mode::Merge).unwrap();
    let boundary = disk.0.len();
    let second = disk.apply(first, 2, &[(&[69], None)], Mode::Merge).unwrap();
    let next = |disk: &mut Disk| disk.apply(second, 3, &edits[2..], Mode::Replace).map(|tree| tree.hash);
    let rightful = next(&mut disk.clone()).unwrap();
    for at in 0..disk.0.len() {
        let mut damaged = disk.clone();
        damaged.0[at] ^= 1 << (at % 8);
        let audited = if at < boundary { damaged.audit(EMPTY, first, 1) } else { damaged.audit(first, second, 2) };
        assert!(audited.is_err(), "byte {at} is not audited");
        assert!(next(&mut damaged.clone()).map_or(true, |hash| hash == rightful), "byte {at} was signed");
        // A merge copies what it does not read. Once the damage is mended, its version must be whole.
        if let Ok(third) = damaged.apply(second, 3, &[(&[0], None)], Mode::Merge) {
            damaged.0[at] = disk.0[at];
            assert!(damaged.audit(second, third, 3).is_ok(), "byte {at} was copied");
            damaged.0[at] ^= 1 << (at % 8);
        }
        // The prover may fail or give a proof that will not verify, but must not panic.
        let _ = paged::prove_range(&damaged, &second, b"", None, 100);
    }
}

/// A page of the first format, as docs/formats/store.md lays it out. `fields` are the separators and then the items.
fn page(level: u8, hashes: &[[u8; 32]], fields: &[Vec<u8>]) -> Vec<u8> {
    let mut header = vec![1, level, hashes.len() as u8 + 1];
    let mut offset = 3 + 2 * fields.len() + 32 * hashes.len();
    for field in fields {
        header.extend((offset as u16).to_le_bytes());
        offset += field.len();
    }
    [header, hashes.concat(), fields.concat()].concat()
}

/// The locator of something in segment 0.
fn locator(Locator { offset, length, .. }: Locator) -> Vec<u8> {
    let check = 1 + (offset + length) % 127;
    [&[0; 8][..], &offset.to_le_bytes(), &(length | (check << 25)).to_le_bytes()].concat()
}

fn store(disk: &mut Disk, hash: [u8; 32], page: &[u8]) -> paged::Tree {
    paged::Tree { hash, root: Some(disk.append(page).unwrap()), ..EMPTY }
}

#[test]
fn the_author_writes_the_pages_of_the_description() {
    let entries: [(&[u8], &[u8]); 3] = [(b"a", &[1; 32]), (b"b", &[2; 512]), (b"c", &[3; 513])];
    let mut disk = Disk::default();
    let first = disk.apply(EMPTY, 1, &entries.map(|(key, value)| (key, Some(value))), Mode::Merge).unwrap();

    let [a, b, c] = entries.map(|(key, value)| Leaf(key, 1, Some(value)));
    let apart = locator(Locator { segment: SEGMENT, offset: 0, length: 513 });
    let (a, b, c) = (a.encoding(), [b.encoding(), vec![2; 512]].concat(), [c.encoding(), apart].concat());
    let page = [&[4, b'c', 4, b'b', 2][..], &a, &[2], &b, &[2], &c].concat();
    assert_eq!(disk.0, [&[3; 513][..], &page].concat());

    // The next version points to the left half of that page, and ends with the leaf that it replaced.
    let (start, kept) = (disk.0.len(), 4 + a.len() + b.len());
    let second = disk.apply(first, 2, &[(b"c", None)], Mode::Merge).unwrap();
    let left = node(Leaf(b"a", 1, Some(entries[0].1)), b"b", Leaf(b"b", 1, Some(entries[1].1))).hash();
    let mut pointer = [&[0xf1][..], &left, &[2, 0]].concat();
    [515, kept as u64].into_iter().for_each(|number| put_number(&mut pointer, number));
    pointer.push(((1 + 515 + kept + 2 + 1) % 127) as u8);
    let page = [&[4, b'c'][..], &pointer, &[2], &Leaf(b"c", 2, None).encoding()].concat();
    assert_eq!(disk.0[start..], [&page[..], &[8 + 1, 1], &c[2..]].concat());
    let at = |length: usize| Locator { segment: SEGMENT, offset: start as u32, length: length as u32 };
    assert_eq!(second.location(), [page.len(), disk.0.len() - start, page.len()].map(at).map(locator).concat());
}

#[test]
fn an_audit_checks_the_bytes_of_a_page_that_no_proof_uses() {
    let [a, b] = [b"a", b"b"].map(|key| Leaf(key, 1, Some(b"v")));
    let root = node(a.clone(), b"b", b.clone()).hash();
    let audit = |stored_root, after_a: &[u8]| {
        let fields = [b"b".to_vec(), [&a.encoding(), after_a].concat(), b.encoding()];
        let mut disk = Disk::default();
        let tree = store(&mut disk, root, &page(0, &[stored_root], &fields));
        disk.audit(EMPTY, tree, 1)
    };
    audit(root, b"").unwrap();
    refused(audit([7; 32], b""), "a page does not match its hash");
    refused(audit(root, b"x"), "left over");
}

#[test]
fn a_page_has_at_most_40_levels_64_items_and_65_535_bytes() {
    let (leaf, mut disk) = (Leaf(b"a", 1, Some(b"v")), Disk::default());
    let mut tree = store(&mut disk, leaf.hash(), &page(0, &[], &[leaf.encoding()]));
    for level in 1..=41 {
        disk.audit(EMPTY, tree, 1).unwrap();
        let child = [tree.hash.to_vec(), locator(tree.root.unwrap())].concat();
        tree = store(&mut disk, tree.hash, &page(level, &[], &[child]));
    }
    refused(disk.audit(EMPTY, tree, 1), "a page is damaged");

    let mut prove = |items: usize| {
        let tree =
            store(&mut disk, [1; 32], &page(0, &vec![[1; 32]; items - 1], &vec![leaf.encoding(); 2 * items - 1]));
        paged::prove_keys(&disk, &tree, &[b"a"])
    };
    refused(prove(64), "does not match its hash");
    refused(prove(65), "a page is damaged");

    let load = |length| {
        let tree = paged::Tree { hash: [1; 32], root: Some(Locator { segment: SEGMENT, offset: 0, length }), ..EMPTY };
        paged::prove_keys(&Disk::default(), &tree, &[b"a"])
    };
    assert_eq!(load(65_535), Err(Error::Unavailable("missing".into())));
    refused(load(65_536), "a page is damaged");
}

#[test]
fn an_audit_reads_only_the_pages_above_a_change() {
    struct Watched<'a>(&'a Disk, Mutex<HashSet<Locator>>);
    impl Pages for Watched<'_> {
        fn read(&self, at: Locator) -> Result<Bytes> {
            self.1.lock().unwrap().insert(at);
            self.0.read(at)
        }
    }
    let keys: Vec<_> = (0..10_000_u16).map(u16::to_be_bytes).collect();
    let edits: Vec<Edit> = keys.iter().map(|key| (&key[..], Some(&b"old"[..]))).collect();
    let mut disk = Disk::default();
    let first = disk.apply(EMPTY, 1, &edits, Mode::Merge).unwrap();
    let second = disk.apply(first, 2, &[(&keys[5000], Some(b"new"))], Mode::Merge).unwrap();
    let watched = Watched(&disk, Mutex::default());
    paged::audit(&watched, first, second, 2, 0, &mut |_, _, _| ()).unwrap();
    let read: u32 = watched.1.lock().unwrap().drain().map(|at| at.length).sum();
    assert!(read < 10_000, "{read} of {} bytes", disk.0.len());

    let mut steps = Steps::default();
    steps.add(&watched, &second).unwrap();
    let trees = [(1, first), (2, second)];
    assert_eq!(steps.prove_changes(&watched, trees, b""), paged::prove_changes(&disk, trees, b""));
    assert_eq!(watched.1.into_inner().unwrap(), [second.step.unwrap().all].into());
}
