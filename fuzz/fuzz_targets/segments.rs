//! The pages of `paged`: damaged in an honest store, or laid out at will by a dishonest author.

#![no_main]

use std::collections::BTreeMap;

use bytes::Bytes;
use veriset_dictionary::codec::{Invalid, put_bytes, put_number};
use veriset_dictionary::paged::{self, Editor, Io, Locator, NodeHash, Pages, Sink, Tree};
use veriset_dictionary::scheme::{Edit, Mode};
use veriset_dictionary::{Result, VerifiedHead};
use veriset_fuzz::history::{self, History, Model, VERSIONS};
use veriset_fuzz::store::{ROLES, Stored};
use veriset_fuzz::{Input, choices, target};

target! {
    damaged: choices(&[ROLES.len(), VERSIONS, 4]),
    compacted: choices(&[ROLES.len(), VERSIONS]),
    dishonest: choices(&[3, 4]),
}

fn damaged(input: &mut Input<'_>) -> Option<()> {
    let (stored, role, version) = (Stored::of(0), *input.pick(&ROLES), VERSIONS - 1 - input.below(VERSIONS));
    let mut files = stored.files();
    files.edit_segment(input);
    if input.flag() {
        files.edit_segment(input);
    }
    stored.examine(files, role, version)
}

/// The same with packed records, and with versions that share their segments.
fn compacted(input: &mut Input<'_>) -> Option<()> {
    let (mut files, role, version) = (Stored::compacted(), *input.pick(&ROLES), VERSIONS - 1 - input.below(VERSIONS));
    files.0.retain(|(name, _)| !name.ends_with(".data"));
    files.edit_segment(input);
    Stored::of(0).examine(files, role, version)
}

/// Two versions whose hashes all fit, whatever their order, dates and shape. One root must still give one answer, and
/// a tree that passes the audit must be fit for every use.
fn dishonest(input: &mut Input<'_>) -> Option<()> {
    let mut forger = Forger::default();
    let trees = [1, 2].map(|version| forger.tree(input, version));
    let pages = &forger.segment;
    let heads = [0, 1].map(|i| History::paged().forge(i + 1, |fields| fields.root = trees[i].hash.to_vec()).unwrap());
    let proved = [0, 1].map(|i| prove_all(pages, &trees[i], &heads[i]));
    let changes = paged::prove_changes(pages, [(1, trees[0]), (2, trees[1])], b"")
        .and_then(|proof| heads[1].changes(&heads[0], b"", &proof));
    if let Ok(page) = &changes {
        for (key, before) in &proved[0] {
            let Some(after) = proved[1].get(key) else { continue };
            let listed = page.items.iter().find(|change| change.key() == key);
            let due = (before != after).then_some((before.as_deref(), after.as_deref()));
            assert_eq!(listed.map(|change| (change.before(), change.after())), due, "a lookup and the changes differ");
        }
    }

    let (mut model, mut old) = (Model::new(), Tree::empty(NodeHash::Framed));
    for (i, tree) in trees.into_iter().enumerate() {
        let mut observer = |key: &[u8], before: Option<&[u8]>, after: Option<&[u8]>| {
            let held = after.map_or(model.get(key).cloned(), |after| model.insert(key.to_vec(), after.to_vec()));
            model.retain(|own, _| own != key || after.is_some());
            assert_eq!(held.as_deref(), before);
        };
        if paged::audit(pages, old, tree, i as u64 + 1, 0, &mut observer).is_err() {
            return (i > 0).then_some(());
        }
        let due: BTreeMap<_, _> = (0..KEY_COUNT).map(key).map(|key| (key.clone(), model.get(&key).cloned())).collect();
        assert_eq!(proved[i], due, "the audit and the lookups differ");
        assert!(i == 0 || changes.is_ok());
        build_on(pages, tree, i as u64 + 2, input);
        old = tree;
    }
    Some(())
}

/// What can be proved of each key alone, which a range must not contradict.
fn prove_all(pages: &Segment, tree: &Tree, head: &VerifiedHead) -> BTreeMap<Vec<u8>, Option<Vec<u8>>> {
    let lookup = |key: Vec<u8>| {
        let answers = head.lookup(&[&key], &paged::prove_keys(pages, tree, &[&key]).ok()?).ok()?;
        Some((key, answers[0].value().map(<[u8]>::to_vec)))
    };
    let proved: BTreeMap<_, _> = (0..KEY_COUNT).map(key).filter_map(lookup).collect();
    for (from, limit) in [(key(0), usize::MAX), (key(2), 2)] {
        let proof = paged::prove_range(pages, tree, &from, None, limit);
        let Ok(page) = proof.and_then(|proof| head.range(&from, None, &proof)) else { continue };
        for (key, value) in proved.iter().filter(|(key, _)| history::within(key, &from, page.next.as_deref())) {
            let listed = page.items.iter().find(|answer| answer.key() == key);
            assert_eq!(listed.and_then(|answer| answer.value()), value.as_deref(), "a lookup and a range differ");
        }
    }
    proved
}

/// The author's own code makes the next version, which must pass too.
fn build_on(pages: &Segment, tree: Tree, version: u64, input: &mut Input<'_>) {
    let chosen =
        (0..=input.below(4)).map(|_| (key(input.byte() % KEY_COUNT), Some(&b"new"[..]).filter(|_| input.flag())));
    let chosen: BTreeMap<_, _> = chosen.collect();
    let edits: Vec<Edit<'_>> = chosen.iter().map(|(key, value)| (&key[..], *value)).collect();
    let (mut longer, mode) = (pages.clone(), *input.pick(&[Mode::Merge, Mode::Replace]));
    let io = Io { pages, sink: &mut longer };
    let next = Editor::new(tree, 0).apply(io, version, &mut &edits[..], mode, &mut |_, _, _| ()).unwrap();
    paged::audit(&longer, tree, next, version, 0, &mut |_, _, _| ()).unwrap();

    // So must the same version without its tombstones, and a copy of that on top of the first.
    let (source, mut copy) = (longer.clone(), pages.clone());
    let swept = Editor::new(next, 0).sweep(Io { pages: &source, sink: &mut longer }, version).unwrap();
    paged::audit(&longer, next, swept, version + 1, version, &mut |_, _, _| panic!("a sweep changed an entry"))
        .unwrap();
    let copied = Editor::new(tree, 0).adopt(Io { pages, sink: &mut copy }, &longer, swept, true).unwrap();
    assert_eq!(copied.hash, swept.hash);
    paged::check_whole(&copy, copied, version, &mut |_, _, _| ()).unwrap();
}

const KEY_COUNT: u8 = 24;

/// In order. The later ones are too long for a short separator.
fn key(number: u8) -> Vec<u8> {
    vec![number; [0, 1, 1, 70][usize::from(number.div_ceil(8))]]
}

#[derive(Clone, Default)]
struct Segment(Vec<u8>);

impl Pages for Segment {
    fn read(&self, at: Locator) -> Result<Bytes> {
        let bytes = self.0.get(at.offset as usize..).and_then(|rest| rest.get(..at.length as usize));
        Ok(Bytes::copy_from_slice(bytes.ok_or(Invalid("a page lies outside the segment"))?))
    }
}

impl Sink for Segment {
    fn room(&mut self, _: usize) -> Result<(paged::Segment, &mut Vec<u8>)> {
        Ok((paged::Segment::Id(0), &mut self.0))
    }

    fn has_room(&self, _: usize) -> bool {
        true
    }
}

/// Writes pages of the first format by docs/formats/store.md. Zeros give a sound tree.
#[derive(Default)]
struct Forger {
    segment: Segment,
    /// The pages so far, which a later page may point to again.
    written: Vec<(Item, Locator)>,
    next_key: u8,
    version: u64,
}

#[derive(Clone)]
struct Item {
    /// The numbers of its first and last key.
    keys: [u8; 2],
    hash: [u8; 32],
    bytes: Vec<u8>,
}

impl Forger {
    fn tree(&mut self, input: &mut Input<'_>, version: u64) -> Tree {
        (self.version, self.next_key) = (version, 0);
        let level = input.byte() % 3;
        let (item, at) = self.page(input, level);
        Tree { hash: item.hash, root: Some(at), node_hash: NodeHash::Framed, step: None }
    }

    fn page(&mut self, input: &mut Input<'_>, level: u8) -> (Item, Locator) {
        let choice = input.byte();
        if let Some(old) = choice.checked_sub(0xe0).and_then(|index| self.written.get(usize::from(index))) {
            self.next_key = old.0.keys[1] + 1;
            return old.clone();
        }
        let mut item = |_| if level == 0 { self.leaf(input) } else { self.page(input, level - 1).0 };
        let items: Vec<Item> = (0..=choice % 4).map(&mut item).collect();
        let mut separator = |item: &Item| key(item.keys[0].wrapping_sub(rarely(input)) % KEY_COUNT);
        let separators: Vec<_> = items[1..].iter().map(&mut separator).collect();
        let mut hashes = vec![[0; 32]; separators.len()];
        let hash = subtree_hash(&items, &separators, &mut hashes);

        let fields: Vec<&[u8]> =
            separators.iter().chain(items.iter().map(|item| &item.bytes)).map(|f| &f[..]).collect();
        let (mut page, mut offset) = (vec![1, level, items.len() as u8], 3 + 2 * fields.len() + 32 * hashes.len());
        for field in &fields {
            page.extend((offset as u16).to_le_bytes());
            offset += field.len();
        }
        let at = self.segment.append(&[&page, hashes.as_flattened(), &fields.concat()].concat()).unwrap();
        let keys = [items[0].keys[0], items[items.len() - 1].keys[1]];
        let written = (Item { keys, hash, bytes: [&hash[..], &location(at)].concat() }, at);
        self.written.push(written.clone());
        written
    }

    fn leaf(&mut self, input: &mut Input<'_>) -> Item {
        let (number, choice) = (self.next_key.wrapping_add(rarely(input)) % KEY_COUNT, input.byte());
        self.next_key = number + 1;
        let since = (self.version ^ u64::from(choice >> 6)) as u8;
        let length = [Some(1), Some(0), Some(33), Some(513), None][usize::from(choice % 8) % 5];
        let (value, mut bytes) = (vec![since; length.unwrap_or(0)], Vec::new());
        put_bytes(&mut bytes, &key(number));
        put_number(&mut bytes, since.into());
        put_number(&mut bytes, length.map_or(0, |length| length as u64 + 1));
        bytes.extend(if value.len() > 32 { keyed(&label("value"), &value).to_vec() } else { value.clone() });
        let hash = keyed(&label("leaf"), &bytes);
        match value.len() {
            ..=32 => {}
            33..=512 => bytes.extend(value),
            _ => bytes.extend(location(self.segment.append(&value).unwrap())),
        }
        Item { keys: [number; 2], hash, bytes }
    }
}

/// Zero for most bytes, since a tree in which everything is wrong is refused at its root.
fn rarely(input: &mut Input<'_>) -> u8 {
    input.byte().saturating_sub(u8::MAX - KEY_COUNT)
}

fn subtree_hash(items: &[Item], separators: &[Vec<u8>], slots: &mut [[u8; 32]]) -> [u8; 32] {
    if let [only] = items {
        return only.hash;
    }
    let split = items.len().div_ceil(2);
    let left = subtree_hash(&items[..split], &separators[..split - 1], &mut slots[..split - 1]);
    let right = subtree_hash(&items[split..], &separators[split..], &mut slots[split..]);
    let (separator, children) = (&separators[split - 1], [left, right].concat());
    let mut framed = [&(separator.len() as u16).to_le_bytes()[..], separator].concat();
    framed.resize(framed.len().next_multiple_of(64), 0);
    slots[split - 1] = keyed(&label("framed node"), &[framed, children].concat());
    slots[split - 1]
}

fn location(at: Locator) -> Vec<u8> {
    at.to_bytes().to_vec()
}

fn label(purpose: &str) -> [u8; 32] {
    blake3::derive_key(&format!("veriset 2026-12 paged {purpose} v1"), b"")
}

fn keyed(key: &[u8; 32], bytes: &[u8]) -> [u8; 32] {
    blake3::keyed_hash(key, bytes).into()
}
