//! The stored pages of the scheme `paged`: their bytes, and what an audit makes of them.

use std::collections::{BTreeMap, HashSet};
use std::sync::Mutex;

use bytes::Bytes;
use veriset_dictionary::paged::{self, Locator, Pages, Sink};
use veriset_dictionary::scheme::{Edit, Mode};
use veriset_dictionary::{Error, Result};

use crate::dishonest::Tree::Leaf;
use crate::dishonest::node;
use crate::refused;

const EMPTY: paged::Tree = paged::Tree::empty(paged::NodeHash::Framed);

#[derive(Clone, Default)]
struct Disk(Vec<u8>);

impl Pages for Disk {
    fn read(&self, at: Locator) -> Result<Bytes> {
        let bytes = self.0.get(at.offset as usize..).and_then(|rest| rest.get(..at.length as usize));
        let missing = || Error::Unavailable("missing".into());
        bytes.filter(|_| at.segment == 0).map(Bytes::copy_from_slice).ok_or_else(missing)
    }
}

impl Sink for Disk {
    fn append(&mut self, bytes: &[u8]) -> Result<Locator> {
        self.0.extend(bytes);
        Ok(Locator { segment: 0, offset: (self.0.len() - bytes.len()) as u32, length: bytes.len() as u32 })
    }
}

impl Disk {
    fn apply(&mut self, old: paged::Tree, version: u64, mut edits: &[Edit], mode: Mode) -> Result<paged::Tree> {
        paged::apply(&self.clone(), self, old, version, &mut edits, mode, &mut |_, _, _| ())
    }

    fn audit(&self, old: paged::Tree, new: paged::Tree, version: u64) -> Result<()> {
        paged::audit(self, old, new, version, &mut |_, _, _| ())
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

/// A page, as docs/formats/dictionary.md lays it out. `fields` are the separators and then the items.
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
    disk.apply(EMPTY, 1, &entries.map(|(key, value)| (key, Some(value))), Mode::Merge).unwrap();

    let [a, b, c] = entries.map(|(key, value)| Leaf(key, 1, Some(value)));
    let apart = locator(Locator { segment: 0, offset: 0, length: 513 });
    let items = [a.encoding(), [b.encoding(), vec![2; 512]].concat(), [c.encoding(), apart].concat()];
    let left = node(a, b"b", b);
    let hashes = [left.hash(), node(left, b"c", c).hash()];
    let fields = [&[b"b".to_vec(), b"c".to_vec()][..], &items].concat();
    assert_eq!(disk.0, [vec![3; 513], page(0, &hashes, &fields)].concat());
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
        let wide = page(0, &vec![[1; 32]; items - 1], &vec![leaf.encoding(); 2 * items - 1]);
        let tree = store(&mut disk, [1; 32], &wide);
        paged::prove_keys(&disk, &tree, &[b"a"])
    };
    prove(64).unwrap();
    refused(prove(65), "a page is damaged");

    let load = |length| {
        let tree = paged::Tree { hash: [1; 32], root: Some(Locator { segment: 0, offset: 0, length }), ..EMPTY };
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
    // More keys than two levels of pages can hold.
    let keys: Vec<_> = (0..10_000_u16).map(u16::to_be_bytes).collect();
    let edits: Vec<Edit> = keys.iter().map(|key| (&key[..], Some(&b"old"[..]))).collect();
    let mut disk = Disk::default();
    let first = disk.apply(EMPTY, 1, &edits, Mode::Merge).unwrap();
    let second = disk.apply(first, 2, &[(&keys[5000], Some(b"new"))], Mode::Merge).unwrap();
    let watched = Watched(&disk, Mutex::default());
    paged::audit(&watched, first, second, 2, &mut |_, _, _| ()).unwrap();
    assert_eq!(watched.1.into_inner().unwrap().len(), 2 * 3);
}
