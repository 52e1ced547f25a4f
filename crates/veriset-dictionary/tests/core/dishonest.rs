//! Trees that no honest author makes, hashed by a plain reference written from docs/formats/dictionary.md.

use veriset_dictionary::VerifiedHead;
use veriset_dictionary::codec::{put_bytes, put_number};
use veriset_dictionary::memory::Dictionary;
use veriset_dictionary::scheme::Query;

use crate::heads::Line;
use crate::{mutations, refused};

#[derive(Clone)]
pub enum Tree {
    Leaf(&'static [u8], u64, Option<&'static [u8]>),
    Node(Box<Tree>, Vec<u8>, Box<Tree>),
}
use Tree::{Leaf, Node};

fn leaf(key: &'static [u8]) -> Tree {
    Leaf(key, 1, Some(b"v"))
}

pub fn node(left: Tree, separator: &[u8], right: Tree) -> Tree {
    Node(left.into(), separator.to_vec(), right.into())
}

fn purpose(name: &str) -> [u8; 32] {
    blake3::derive_key(&format!("veriset 2026-12 paged {name} v1"), b"")
}

impl Tree {
    pub fn encoding(&self) -> Vec<u8> {
        let (Leaf(key, since, value), mut out) = (self, Vec::new()) else { panic!() };
        put_bytes(&mut out, key);
        put_number(&mut out, *since);
        put_number(&mut out, value.map_or(0, |value| value.len() as u64 + 1));
        match value.unwrap_or_default() {
            short if short.len() <= 32 => out.extend(short),
            long => out.extend(blake3::keyed_hash(&purpose("value"), long).as_bytes()),
        }
        out
    }

    pub fn hash(&self) -> [u8; 32] {
        let Node(left, separator, right) = self else {
            return blake3::keyed_hash(&purpose("leaf"), &self.encoding()).into();
        };
        let mut framed = [&(separator.len() as u16).to_le_bytes()[..], separator].concat();
        framed.resize(framed.len().next_multiple_of(64), 0);
        blake3::keyed_hash(&purpose("framed node"), &[&framed[..], &left.hash(), &right.hash()].concat()).into()
    }

    fn prove(&self, wanted: &[u8]) -> Vec<u8> {
        let mut out = Vec::new();
        match self {
            Leaf(key, _, value) => {
                out.extend([&[0], &self.encoding()[..]].concat());
                out.extend(value.filter(|value| *key == wanted && value.len() > 32).unwrap_or_default());
            }
            Node(left, separator, right) => {
                put_bytes(&mut out, separator);
                let sides = match *wanted < **separator {
                    true => [left.prove(wanted), right.hash().to_vec()],
                    false => [left.hash().to_vec(), right.prove(wanted)],
                };
                out.extend(sides.concat());
            }
        }
        out
    }

    /// Every node, as a proof of the changes from the empty tree has them.
    fn open_all(&self) -> Vec<u8> {
        let Node(left, separator, right) = self else { return [&[0], &self.encoding()[..]].concat() };
        let mut out = Vec::new();
        put_bytes(&mut out, separator);
        [&out[..], &left.hash(), &right.hash(), &left.open_all(), &right.open_all()].concat()
    }
}

fn signed(trees: &[&Tree]) -> Line {
    let mut line = Line::new();
    trees.iter().for_each(|tree| _ = line.add(|fields| fields.root = tree.hash().to_vec()));
    line
}

#[test]
fn the_reference_agrees_with_the_author() {
    let keys: [&[u8]; 4] = [b"a", b"fifteen bytes:1", b"fifteen bytes:2", b"fifteen bytes:2+"];
    let values: [&[u8]; 4] = [b"", &[1; 32], &[2; 33], &[3; 600]];
    let mut dictionary = Dictionary::paged().unwrap();
    dictionary.publish(&[0, 1, 2, 3].map(|i| (keys[i], Some(values[i])))).unwrap();
    dictionary.publish(&[(b"a", None)]).unwrap();
    let [_, b, c, d] = [0, 1, 2, 3].map(|i| Leaf(keys[i], 1, Some(values[i])));
    let tree = node(node(Leaf(b"a", 2, None), b"f", b), keys[2], node(c, keys[3], d));
    assert_eq!(dictionary.heads()[2].fields().root, tree.hash());
    for key in keys.into_iter().chain([&b"z"[..]]) {
        assert_eq!(dictionary.repository.prove(2, &Query::Keys(&[key])).unwrap(), tree.prove(key));
    }
}

#[test]
fn an_ill_formed_tree_gives_no_answer() {
    let mut deep = leaf(b"");
    for depth in 1..=256 {
        deep = node(deep, &vec![1; depth], leaf(b"z"));
    }
    let cases: [(Tree, &[u8], &str); 7] = [
        (node(leaf(b"x"), b"m", leaf(b"y")), b"a", "leaf lies outside"),
        (node(leaf(b"a"), b"m", leaf(b"b")), b"x", "leaf lies outside"),
        (node(node(leaf(b"a"), b"m", leaf(b"n")), b"m", leaf(b"x")), b"a", "separator lies outside"),
        (node(leaf(b"a"), b"m", node(leaf(b"b"), b"m", leaf(b"x"))), b"x", "separator lies outside"),
        (Leaf(b"a", 0, None), b"a", "impossible version"),
        (Leaf(b"a", 2, None), b"a", "impossible version"),
        (deep, b"", "too deep"),
    ];
    for (tree, key, reason) in cases {
        let line = signed(&[&tree]);
        refused(line.verified(1).lookup(&[key], &tree.prove(key)), reason);
        refused(line.verified(1).changes(&line.verified(0), b"", &tree.open_all()), reason);
    }
    refused(Line::new().add(|fields| fields.root.push(0)).verified(1).lookup(&[b"a"], &[]), "not a hash");
}

#[test]
fn a_subtree_cannot_pass_for_a_leaf_or_for_nothing() {
    let tree = node(leaf(b"a"), b"m", leaf(b"x"));
    let head = signed(&[&tree]).verified(1);
    assert_eq!(head.lookup(&[b"a"], &tree.prove(b"a")).unwrap()[0].value(), Some(&b"v"[..]));
    for proof in [Vec::new(), tree.hash().to_vec(), tree.prove(b"x"), leaf(b"b").prove(b"a")] {
        refused(head.lookup(&[b"a"], &proof), "");
    }
}

#[test]
fn an_equal_subtree_under_another_interval_is_not_skipped() {
    // The shared subtree holds "g", which the old tree's path cannot reach and the new one's can.
    let shared = node(leaf(b"a"), b"b", leaf(b"g"));
    let (old, new) = (node(shared.clone(), b"f", leaf(b"x")), node(shared, b"m", leaf(b"x")));
    let line = signed(&[&old, &new]);
    let roots = [&old.open_all()[..66], &new.open_all()[..66]].concat();
    refused(line.verified(2).changes(&line.verified(1), b"", &roots), "ends too soon");
}

#[test]
fn a_history_has_every_step() {
    let trees = [Leaf(b"other", 1, None), Leaf(b"k", 2, Some(b"x")), Leaf(b"k", 3, None), Leaf(b"k", 4, Some(b"y"))];
    let line = signed(&[&trees[0], &trees[1], &trees[2], &trees[3], &trees[3]]);
    let step = |version: usize| [line.ancestor(version, 5), trees[version - 1].prove(b"k")].concat();
    let (head, first): (VerifiedHead, _) = (line.verified(5), trees[3].prove(b"k"));
    let proof = [first.clone(), step(3), step(2), step(1)].concat();
    let page = head.history(b"k", &proof).unwrap();
    let found: Vec<_> = page.items.iter().map(|answer| (answer.version(), answer.value())).collect();
    assert_eq!(found, [(4, Some(&b"y"[..])), (3, None), (2, Some(b"x"))]);
    assert!(page.next.is_none());
    refused(head.history(b"k", &[first.clone(), step(2), step(1)].concat()), "another version");
    refused(head.history(b"k", &[first, step(3)].concat()), "ends too soon");
    // Cut after a head, it is a shorter page, which says where to go on.
    for bad in mutations(&proof) {
        assert!(head.history(b"k", &bad).map_or(true, |page| proof.starts_with(&bad) && page.next.is_some()));
    }
}

#[test]
fn a_leaf_may_be_255_steps_from_the_root() {
    let tree = (1..=255).fold(leaf(b""), |left, depth| node(left, &vec![1; depth], leaf(b"z")));
    assert_eq!(signed(&[&tree]).verified(1).lookup(&[b""], &tree.prove(b"")).unwrap()[0].value(), Some(&b"v"[..]));
}

#[test]
fn a_lookup_of_no_keys_has_an_empty_body() {
    let tree = leaf(b"a");
    let head = signed(&[&tree]).verified(1);
    assert!(head.lookup(&[], &[]).unwrap().is_empty());
    refused(head.lookup(&[], &tree.hash()), "left over");
}

#[test]
fn changes_from_a_separator_on_open_nothing_to_its_left() {
    let tree = node(leaf(b"a"), b"m", leaf(b"x"));
    let line = signed(&[&tree]);
    let changes = |from: &[u8], proof: &[u8]| line.verified(1).changes(&line.verified(0), from, proof);
    let only_right = [&tree.open_all()[..66], &leaf(b"x").open_all()].concat();
    assert_eq!(changes(b"m", &only_right).unwrap().items[0].key(), b"x");
    refused(changes(b"m", &tree.open_all()), "does not match its hash");
    assert_eq!(changes(b"l", &tree.open_all()).unwrap().items[0].key(), b"x");
}
