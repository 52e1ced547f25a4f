//! Lookup proofs: the tree in preorder, pruned to the nodes that the searches visit.
//!
//! The prover and the verifier run the same search. The verifier demands that it visits every node of the proof, so
//! a version and a set of keys have exactly one proof, whichever repository made it.

use std::cmp::Ordering;

use super::hash::{Content, EMPTY, split_payload, value_hash};
use crate::codec::{Invalid, Reader, ensure, put_bytes};
use crate::schemes::design::Balancer;
use crate::schemes::forest::{Forest, Id, LEFT, NIL, Nodes, RIGHT};
use crate::schemes::hash::Hash;
use crate::{MAX_KEY, MAX_VALUE};

// The byte with which each subtree begins.
const NOTHING: u8 = 0;
const PRUNED: u8 = 1;
const PASSED: u8 = 2;
const FOUND: u8 = 3;
const TOWER: u8 = 4;
const SENTINEL: u8 = 5;

/// In a proof that has been read, a subtree of which only the hash is known.
const HIDDEN: Id = NIL - 1;
/// No tower is higher, since a rank has 32 bits.
const LEVELS: u64 = 33;
const TOO_PRUNED: Invalid = Invalid("the proof leaves out a node that it needs");

pub(super) fn prove(forest: &Forest<impl Nodes>, version: u32, keys: &[&[u8]], hash: impl Fn(Id) -> Hash) -> Vec<u8> {
    let root = forest.root_at(version);
    let look = |id| {
        let node = forest.nodes.at(id, version);
        (forest.key(node.entry), node.children)
    };
    let (mut visited, mut found) = (Vec::with_capacity(64), Vec::new());
    for key in keys {
        found.extend(search(forest.balancer, root, key, look, |id| visited.push(id)).expect("nothing is pruned"));
    }
    visited.sort_unstable();
    found.sort_unstable();

    let (mut out, mut stack) = (Vec::with_capacity(2048), Vec::with_capacity(64));
    stack.push(root);
    while let Some(id) = stack.pop() {
        if id == NIL {
            out.push(NOTHING);
            continue;
        }
        if visited.binary_search(&id).is_err() {
            out.push(PRUNED);
            out.extend_from_slice(&hash(id));
            continue;
        }
        let node = forest.nodes.at(id, version);
        match Content::of(forest, node) {
            Content::Entry(key, _) if found.binary_search(&id).is_ok() => {
                out.push(FOUND);
                put_bytes(&mut out, key);
                out.extend_from_slice(&forest.rank(node.entry).to_le_bytes()[..forest.balancer.rank_length()]);
                put_bytes(&mut out, split_payload(forest, node.entry).1);
            }
            Content::Entry(key, value) => {
                out.push(PASSED);
                put_bytes(&mut out, key);
                out.extend_from_slice(&value);
            }
            Content::Tower(key) => {
                out.push(TOWER);
                put_bytes(&mut out, key);
            }
            Content::Sentinel => out.push(SENTINEL),
        }
        stack.extend([node.children[RIGHT], node.children[LEFT]]);
    }
    out
}

/// Establishes what the tree with the hash `root`, and so many `entries`, holds for each of `keys`.
pub(super) fn verify(
    balancer: Balancer,
    root: &Hash,
    entries: u64,
    keys: &[&[u8]],
    proof: &[u8],
) -> Result<Vec<Option<Vec<u8>>>, Invalid> {
    let mut reader = Reader::new(proof);
    let most = if balancer == Balancer::SkipList { (entries + 1).saturating_mul(LEVELS) } else { entries };
    let (nodes, top, hash) = read_tree(balancer, most.min(HIDDEN.into()) as usize, &mut reader)?;
    reader.finish()?;
    ensure(hash == *root, "the proof does not lead to the head's root")?;

    let look = |id: Id| (nodes[id as usize].key, nodes[id as usize].children);
    let (mut visited, mut values) = (vec![false; nodes.len()], Vec::with_capacity(keys.len()));
    for key in keys {
        let found = search(balancer, top, key, look, |id| visited[id as usize] = true)?;
        let value = found.map(|id| nodes[id as usize].value.ok_or(Invalid("the proof leaves out a value")));
        values.push(value.transpose()?.map(<[u8]>::to_vec));
    }
    ensure(!visited.contains(&false), "the proof has a node that no key needs")?;
    let shown = nodes.iter().filter(|node| node.value.is_some()).count();
    ensure(shown == values.iter().flatten().count(), "the proof has a value that was not asked for")?;
    Ok(values)
}

/// A node of a proof.
struct Opened<'a> {
    key: Option<&'a [u8]>,
    value: Option<&'a [u8]>,
    children: [Id; 2],
}

/// Returns the nodes, at `most` so many, the top one, and its hash. It takes no stack however deep the tree.
fn read_tree<'a>(
    balancer: Balancer,
    most: usize,
    reader: &mut Reader<'a>,
) -> Result<(Vec<Opened<'a>>, Id, Hash), Invalid> {
    let mut nodes: Vec<Opened<'a>> = Vec::with_capacity(32);
    // The unfinished nodes, each with its left child's hash once that is done.
    let mut above: Vec<(Id, Content<'a>, Option<Hash>)> = Vec::with_capacity(32);
    loop {
        let (mut id, mut hash) = match reader.byte()? {
            NOTHING => (NIL, EMPTY),
            PRUNED => {
                let hash = *reader.array()?;
                ensure(hash != EMPTY, "an empty subtree is given as a pruned one")?;
                (HIDDEN, hash)
            }
            tag => {
                let (content, value) = read_content(balancer, tag, reader)?;
                ensure(nodes.len() < most, "the proof has more nodes than the dictionary")?;
                above.push((nodes.len() as Id, content, None));
                nodes.push(Opened { key: content.key(), value, children: [NIL; 2] });
                continue;
            }
        };
        while let Some(&(parent, content, Some(left))) = above.last() {
            above.pop();
            nodes[parent as usize].children[RIGHT] = id;
            (id, hash) = (parent, content.hash(&left, &hash));
        }
        let Some((parent, _, left)) = above.last_mut() else { return Ok((nodes, id, hash)) };
        (nodes[*parent as usize].children[LEFT], *left) = (id, Some(hash));
    }
}

fn read_content<'a>(
    balancer: Balancer,
    tag: u8,
    reader: &mut Reader<'a>,
) -> Result<(Content<'a>, Option<&'a [u8]>), Invalid> {
    Ok(match (tag, balancer) {
        (PASSED, _) => (Content::Entry(reader.bytes(MAX_KEY)?, *reader.array()?), None),
        (FOUND, _) => {
            let (key, rank, value) =
                (reader.bytes(MAX_KEY)?, reader.take(balancer.rank_length())?, reader.bytes(MAX_VALUE)?);
            (Content::Entry(key, value_hash(rank, value)), Some(value))
        }
        (TOWER, Balancer::SkipList) => (Content::Tower(reader.bytes(MAX_KEY)?), None),
        (SENTINEL, Balancer::SkipList) => (Content::Sentinel, None),
        _ => return Err(Invalid("the proof has a node of an unknown kind")),
    })
}

/// Finds the node that holds the value of `key`, and reports each node that the answer rests on.
fn search<'a>(
    balancer: Balancer,
    mut id: Id,
    key: &[u8],
    look: impl Fn(Id) -> (Option<&'a [u8]>, [Id; 2]),
    mut visit: impl FnMut(Id),
) -> Result<Option<Id>, Invalid> {
    // In a skip list, the nearest node passed on the right. It holds the next key.
    let mut successor = NIL;
    while id != NIL {
        ensure(id != HIDDEN, TOO_PRUNED.0)?;
        visit(id);
        let (held, [left, right]) = look(id);
        if balancer != Balancer::SkipList {
            id = match Some(key).cmp(&held) {
                Ordering::Less => left,
                Ordering::Equal => return Ok(Some(id)),
                Ordering::Greater => right,
            };
        } else if right < HIDDEN && look(right).0 <= Some(key) {
            id = right;
        } else if left == NIL && held == Some(key) {
            return Ok(Some(id));
        } else {
            // A pruned right child is taken to be beyond the key. If that is a lie, then so is the successor shown.
            successor = if right == NIL { successor } else { right };
            id = left;
        }
    }
    match successor {
        NIL => {}
        HIDDEN => return Err(TOO_PRUNED),
        _ => visit(successor),
    }
    Ok(None)
}
